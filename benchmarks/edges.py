"""Errors of the default method's onsets, offsets and frequency limits, as Markdown tables.

python benchmarks/edges.py [--sources finch,mouse] [--first 5]
"""

import argparse
import os
import warnings
from collections import defaultdict
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
from grading import as_rows, audio_of
from markdown_table import print_table

from fewcall import Detector
from fewcall.audio import ArrayAudio
from fewcall.dcase import Task, find_tasks
from fewcall.events import Band, Mark
from fewcall.matching import Counts, match

SHOTS = 5
BAT_RATE = 384_000
# Seconds, first and last hertz, and how sharply the sweep flattens. No real bat here has frequency labels.
BATS = {
    "Hockey stick, 5 ms": (0.005, 80e3, 45e3, 3),
    "Steep sweep, 3 ms": (0.003, 100e3, 30e3, 1.5),
    "Steep sweep, 1 ms": (0.001, 100e3, 60e3, 1),
    "Constant, 30 ms": (0.03, 83e3, 82e3, 1),
}


def edge_errors(task: Task, first: int) -> dict[str, tuple[np.ndarray, Counts]]:
    """Milliseconds at both edges of the calls that were found and were no examples."""
    audio, shots = audio_of(task.audio), np.arange(first, first + SHOTS)
    detector = Detector.from_examples(audio, task.pos[shots, :2])
    results = {}
    for way in ("refined", "networks alone"):
        found = as_rows(detector.detect(audio, workers=1))
        reference, _, counts = match(task.pos, found, task.unk)
        scored = (reference >= 0) & ~np.isin(reference, shots)
        results[way] = 1000 * abs(found[scored, :2] - task.pos[reference[scored], :2]), counts
        detector.searcher.edges.refined[:] = False
    return results


def print_edges(tasks: list[Task], first: int) -> None:
    by_row = defaultdict(list)
    for task in tasks:
        for way, result in edge_errors(task, first).items():
            by_row[f"{task.subset}, {way}"].append(result)
    rows = []
    for name, results in by_row.items():
        errors, counts = np.vstack([one[0] for one in results]), sum((one[1] for one in results), Counts())
        quantiles = np.quantile(errors, [0.5, 0.95], axis=0).ravel()
        rows.append([name, len(errors), *(f"{ms:.2f}" for ms in quantiles), 100.0 * counts.f])
    headings = ["", "Calls", "Onset", "Offset", "Onset, 95%", "Offset, 95%", "F"]
    print_table("Median error, ms", headings, rows)


def bat_pass(call_s: float, first_hz: float, last_hz: float, bend: float) -> tuple[ArrayAudio, np.ndarray]:
    """Forty calls in noise, and the start, end, lowest and highest hertz of each."""
    rng = np.random.default_rng(0)
    samples, calls = rng.normal(0, 0.01, round(260 * call_s * BAT_RATE)), []
    for number in range(40):
        along = np.linspace(0, 1, round(call_s * BAT_RATE * rng.uniform(0.85, 1.15)))
        hertz = rng.normal(1, 0.03) * (last_hz + (first_hz - last_hz) * (1 - along) ** bend)
        voice = np.sin(2 * np.pi * hertz.cumsum() / BAT_RATE) * np.sin(np.pi * along).clip(0) ** 0.5
        start = round((3 + 6 * number + rng.uniform()) * call_s * BAT_RATE)
        samples[start : start + len(voice)] += rng.uniform(0.05, 0.3) * voice
        calls.append((start / BAT_RATE, (start + len(voice)) / BAT_RATE, hertz.min(), hertz.max()))
    return ArrayAudio(samples.astype(np.float32), BAT_RATE), np.array(calls)


def print_bands() -> None:
    rows = []
    for name, shape in BATS.items():
        audio, calls = bat_pass(*shape)
        boxes = [Mark(start, end, band=Band(low, high)) for start, end, low, high in calls[:SHOTS].tolist()]
        rows.append([name])
        for marks in (calls[:SHOTS, :2], boxes):
            events = Detector.from_examples(audio, marks).detect(audio, workers=1)
            found = np.array([(event.start, event.end, event.low_hz, event.high_hz) for event in events])
            reference = match(calls, found).reference
            errors = abs(found - calls[reference])[reference >= SHOTS, 2:]
            rows[-1] += (np.median(errors, axis=0) / 1000).tolist()
    headings = ["", "Low", "High", "Low, from boxes", "High, from boxes"]
    print_table("Median error of synthetic bats' frequency limits, kHz", headings, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    data = Path(__file__).resolve().parents[2] / "shared/data"
    parser.add_argument("--data", type=Path, default=data, help="the folder that holds dev/")
    parser.add_argument("--sources", default="", help="parts of the sources' names; default: all")
    parser.add_argument("--first", type=int, default=0, help="how many calls come before the five examples")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    words = options.sources.split(",")
    tasks = [task for task in find_tasks(options.data / "dev") if any(word in task.subset for word in words)]
    print_edges([task for task in tasks if len(task.pos) > options.first + SHOTS], options.first)
    print_bands()


if __name__ == "__main__":
    main()
