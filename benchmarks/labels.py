"""Several labels in one detector, against one detector for each.

    python benchmarks/labels.py finch       six syllables of one song, through `fewcall detect`
    python benchmarks/labels.py survey      the 24 NIPS4Bplus species, scored as in `accuracy.py five`
    python benchmarks/labels.py memory      50 made-up labels

Each label has five marks, without frequencies.
"""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import soundfile
from accuracy_surveys import find_surveys
from grading import as_rows, f_score, grade, pooled, recall
from markdown_table import print_table

from fewcall import Detector, Mark, read_events

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
SHOTS = 5


def fewcall(*arguments: object) -> tuple[float, float]:
    """Run a command, and give its CPU seconds and peak megabytes."""
    process = subprocess.Popen(
        [sys.executable, "-m", "fewcall", *map(str, arguments)], stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"fewcall {' '.join(map(str, arguments))} failed.")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def write_marks(path: Path, rows: Iterable[tuple[float, float, str]]) -> Path:
    with path.open("w", newline="") as stream:
        csv.writer(stream).writerows([("start", "end", "label"), *rows])
    return path


def finch(data: Path, folder: Path) -> None:
    """The tasks are one recording under six names. The marked syllables count neither way."""
    tables = sorted((data / "dev" / "bengalese_finch_repo").glob("*.csv"))
    calls = {}
    for table in tables:
        with table.open() as stream:
            rows = [(row["Starttime"], row["Endtime"]) for row in csv.DictReader(stream) if row["Q"] == "POS"]
        calls[table.stem[-1]] = np.array(sorted(np.array(rows, float).tolist()))
    marks = write_marks(
        folder / "marks.csv", [(*call, label) for label in calls for call in calls[label][:SHOTS]]
    )

    def detect(*options: str) -> list:
        fewcall(
            "detect", tables[0].with_suffix(".flac"), "--examples", marks, "-o", folder / "out.csv", *options
        )
        return read_events(folder / "out.csv")

    rows = []
    apart = [event for label in calls for event in detect("--label", label)]
    for name, events in (
        ("One at a time", apart),
        ("At once", detect()),
        ("At once, --exhaustive", detect("--exhaustive")),
    ):
        each = [
            grade(as_rows([one for one in events if one.label == label]), own[SHOTS:], own[:SHOTS])
            for label, own in calls.items()
        ]
        rows.append([name, f_score(pooled(each), 0), len(events), *(f_score(one, 0) for one in each)])
    print_table("Labelled F of the finch's syllables", ["Labels", "F", "Rows", *calls], rows)


def survey(data: Path, folder: Path) -> None:
    """Figures are means over the labels. Each is scored in the recordings that hold none of its marks."""
    surveys = {
        str(n): one for n, one in enumerate(find_surveys(data / "surveys")) if one.source == "nips4bplus"
    }
    marks = {
        label: [
            Mark(*call, label, file=str(path)) for path, own in one.calls.items() for call in own.tolist()
        ][:SHOTS]
        for label, one in surveys.items()
    }
    paths = sorted({path for one in surveys.values() for path in [*one.calls, *one.empty]})
    hours = {path: soundfile.info(path).duration / 3600 for path in paths}

    def figures(detectors: list[Detector]) -> np.ndarray:
        found = defaultdict(list)
        for event in (event for detector in detectors for event in detector.detect(paths, workers=1)):
            found[event.label, Path(event.file)].append(event)
        rows = []
        for label, one in surveys.items():
            unmarked = [path for path in one.calls if all(mark.file != str(path) for mark in marks[label])]
            inside = [
                grade(as_rows(found[label, path]), one.calls[path], one.doubtful[path]) for path in unmarked
            ]
            outside = [grade(as_rows(found[label, path])) for path in one.empty]
            alarms = sum(len(own.scores) for own in outside) / sum(hours[path] for path in one.empty)
            calls, present = pooled(inside + outside), 100 * np.mean([own.right.any() for own in inside])
            rows.append((f_score(calls, 0), recall(calls, 0), present, alarms))
        return np.mean(rows, axis=0)

    apart = figures([Detector.from_examples(None, own) for own in marks.values()])
    together = figures([Detector.from_examples(None, [mark for own in marks.values() for mark in own])])
    print_table(
        f"{len(surveys)} labels of NIPS4Bplus",
        ["Labels", "F", "Recall", "Found", "Alarms an hour"],
        [["One at a time", *apart], ["At once", *together]],
    )


def memory(data: Path, folder: Path, n_labels: int = 50, rate: int = 48_000, seconds: int = 600) -> None:
    """Sweeps of 50 to 500 ms between 1 and 12 kHz, one each second."""
    chance = np.random.default_rng(0)
    kinds = [(chance.uniform(0.05, 0.5), *chance.uniform(1000, 12_000, 2)) for _ in range(n_labels)]
    (folder / "audio").mkdir()
    audio, marks = folder / "audio" / "sweeps.flac", []
    # A second at a time, because a child's peak memory starts from this process's.
    with soundfile.SoundFile(audio, "w", rate, 1) as file:
        for second in range(seconds):
            length_s, first_hz, last_hz = kinds[second % n_labels]
            hertz, samples = (
                np.linspace(first_hz, last_hz, round(length_s * rate)),
                chance.normal(0, 0.01, rate),
            )
            call = 0.1 * np.hanning(len(hertz)) ** 0.3 * np.sin(2 * np.pi * hertz.cumsum() / rate)
            samples[rate // 4 :][: len(call)] += call
            file.write(samples)
            marks.append((second + 0.25, second + 0.25 + length_s, f"kind {second % n_labels}"))
    table, saved = write_marks(folder / "marks.csv", marks[: SHOTS * n_labels]), folder / "all.fewcall"
    commands = {
        "learn": ("learn", audio, "--examples", table, "-o", saved),
        "detect, eight workers": (
            "detect",
            audio,
            "--detector",
            saved,
            "-o",
            folder / "out.csv",
            "--workers",
            8,
        ),
        "scan, one worker": ("scan", audio.parent, "--detector", saved, "-o", folder / "run", "--workers", 1),
    }
    rows = [[name, *fewcall(*arguments)] for name, arguments in commands.items()]
    print_table(f"{n_labels} labels, {seconds} s at {rate:,} Hz", ["Command", "CPU seconds", "Peak MB"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (finch, survey, memory)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--data", type=Path, default=DATA)
    given = parser.parse_args()
    for name in given.parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](given.data, Path(scratch))
