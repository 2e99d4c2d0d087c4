"""Speed and peak memory of whole fewcall processes beside BirdNET 2.4, as Markdown tables (Linux and macOS).

python benchmarks/speed.py          an hour and ten hours of 48 kHz WAV, dense with a 0.18 s call
python benchmarks/speed.py --grid   other calls, rates, formats, lengths, examples and interfaces
python benchmarks/speed.py --outdoors  an hour of real soundscape, for one bird and for ten
python benchmarks/speed.py --tables scoring and evaluating a million events
python benchmarks/speed.py --training  `train` with ten times the audio, and ten times the episodes
"""

import argparse
import compileall
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
import soundfile
import soxr
from accuracy_surveys import find_surveys
from birdnet import birdnet_speed
from markdown_table import print_table

import fewcall
from fewcall import Detector, Mark, read_events
from fewcall.audio import open_recording
from fewcall.matching import match

FEWCALL = [sys.executable, "-m", "fewcall"]
SLOTS = 120  # calls in the pattern that a recording repeats
# A child starts with its parent's peak memory, so a small process does the starting.
LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss)
sys.exit(code)
"""
IN_PYTHON = """
import sys, fewcall
events = fewcall.Detector.from_examples(sys.argv[1], sys.argv[2]).detect(sys.argv[1])
with open(sys.argv[3], "w", newline="") as stream:
    fewcall.write_events(events, stream)
"""


@dataclass(frozen=True)
class Case:
    name: str
    call_s: float = 0.18
    rate: int = 48_000
    hertz: float = 4000
    seconds: float = 1200
    suffix: str = "wav"
    dense: bool = True
    examples: int = 5
    detectors: int = 1
    through: str = "detect"
    method: str = "frame"
    workers: int | None = None


HEADLINE = [
    Case("1 minute", seconds=60),
    Case("1 hour", seconds=3600),
    Case("1 hour, one worker", seconds=3600, workers=1),
    Case("1 hour without calls", seconds=3600, dense=False),
    Case("10 hours", seconds=36_000),
]
GRID = [
    Case("0.18 s, 48 kHz"),
    Case("3 ms, 384 kHz", 0.003, 384_000, 45_000, 60),
    Case("3 ms, 384 kHz, no calls", 0.003, 384_000, 45_000, 60, dense=False),
    Case("50 ms, 384 kHz", 0.05, 384_000, 60_000, 120),
    Case("50 ms, 48 kHz", 0.05, seconds=600),
    Case("0.2 s, 22 kHz", 0.2, 22_050),
    Case("1 s, 22 kHz", 1, 22_050, 1000, 3600),
    Case("1 s, 2 kHz", 1, 2000, 150, 3600),
    Case("10 s, 48 kHz", 10, 48_000, 600, 3600),
    Case("FLAC", suffix="flac"),
    Case("MP3", suffix="mp3", seconds=600),
    Case("5 seconds", seconds=5),
    Case("1 example", examples=1),
    Case("500 examples", examples=500),
    Case("Python", through="python"),
    Case("`scan`", through="scan"),
    Case("`scan`, ten detectors", through="scan", detectors=10, seconds=300),
    Case("`template`", method="template", seconds=300),
    Case("`lif-protonet`", method="lif-protonet", seconds=120),
    Case("`resnet12`", method="resnet12", seconds=20),
]


class Usage(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float  # of the largest process


def measure(*command: object) -> Usage:
    """Run as a user would: fewcall itself must keep BLAS from spinning."""
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    launch = [sys.executable, "-c", LAUNCHER, *map(str, command)]
    result = subprocess.run(launch, capture_output=True, text=True, env=environment)
    if result.returncode:
        sys.exit(result.stderr)
    wall_s, cpu_s, peak = map(float, result.stdout.split())
    return Usage(wall_s, cpu_s, peak * (1 if sys.platform == "darwin" else 1024) / 1e6)


@cache
def pattern(call_s: float, rate: int, hertz: float, dense: bool) -> np.ndarray:
    """Noise; if dense, a falling call every three call lengths, and a rising look-alike after every third."""
    rng = np.random.default_rng(0)
    length = round(call_s * rate)
    samples = rng.normal(0, 0.01, 3 * length * SLOTS)
    along = np.linspace(0, 1, length)

    def add(first: int, contour: np.ndarray) -> None:
        phase = 2 * np.pi * np.cumsum(hertz * rng.normal(1, 0.02) * contour) / rate
        voice = (np.sin(phase) + 0.2 * np.sin(2 * phase)) * np.sin(np.pi * along).clip(0) ** 0.5
        samples[first : first + length] += rng.uniform(0.03, 0.2) * voice

    for slot in range(SLOTS if dense else 0):
        add((3 * slot) * length + length // 4, 0.8 + 0.5 * (1 - along) ** 2)
        if slot % 3 == 2:
            add((3 * slot + 1) * length + 3 * length // 4, 0.75 + 0.4 * along)
    return samples.astype(np.float32)


def record(case: Case, path: Path, seconds: float, dense: bool) -> np.ndarray:
    """Write a recording, and give the starts and ends of its calls."""
    samples, total = pattern(case.call_s, case.rate, case.hertz, dense), round(seconds * case.rate)
    samples = (samples * 32767).astype(np.int16)
    path.parent.mkdir(exist_ok=True)
    with soundfile.SoundFile(path, "w", case.rate, 1) as file:
        for first in range(0, total, len(samples)):
            file.write(samples[: total - first])
    length = round(case.call_s * case.rate)
    starts = np.arange(length // 4, total - length if dense else 0, 3 * length)
    return np.column_stack([starts, starts + length]) / case.rate


def decoding_speed(path: Path) -> float:
    started = time.process_time()
    with open_recording(path) as audio:
        for first in range(0, audio.n_samples, 1 << 18):
            audio.read(first, min(first + (1 << 18), audio.n_samples))
        return audio.duration_s / (time.process_time() - started)


def run(case: Case, folder: Path, birdnet: float) -> list[object]:
    audio, marks, found = (
        folder / "audio" / f"night.{case.suffix}",
        folder / "marks.csv",
        folder / "detections.csv",
    )
    calls = shots = record(case, audio, case.seconds, case.dense)
    marked = audio
    if not case.dense:
        shots = record(case, marked := folder / "marked.wav", 3 * case.call_s * SLOTS, True)
    marks.write_text("file,start,end\n" + "".join(f"{marked},{a},{b}\n" for a, b in shots[: case.examples]))
    if case.through == "scan":
        found = folder / "run" / "detections.csv"
        command = [*FEWCALL, "scan", audio.parent, "-o", found.parent]
        for number in range(case.detectors):
            path = folder / f"{number}.fewcall"
            Detector.from_examples(marked, shots[5 * number :][:5], label=str(number)).save(path)
            command += ["--detector", path]
    elif case.through == "python":
        command = [sys.executable, "-c", IN_PYTHON, audio, marks, found]
    else:
        command = [*FEWCALL, "detect", audio, "--examples", marks, "--method", case.method, "-o", found]
    used = measure(*command, *(["--workers", case.workers] if case.workers else []))
    events = read_events(found)
    first_detector = np.array([event[1:3] for event in events if event.label in ("0", "call")])
    speed = case.seconds / used.cpu_s
    return [
        *(case.name, f"{case.seconds:,.0f}", f"{used.wall_s:.2f}", f"{used.cpu_s:.2f}", f"{speed:,.0f}"),
        *(speed / birdnet, f"{decoding_speed(audio):,.0f}", f"{used.peak_mb:.0f}", f"{len(events):,}"),
        100.0 * match(calls, first_detector).counts.f if case.dense else None,
    ]


def print_cases(cases: list[Case]) -> None:
    birdnet = birdnet_speed(np.tile(pattern(0.18, 48_000, 4000, True), 4))
    rows = []
    for case in cases:
        with tempfile.TemporaryDirectory() as folder:
            rows.append(run(case, Path(folder), birdnet))
    headings = [
        "Audio s",
        "Wall s",
        "CPU s",
        "Speed",
        "× BirdNET",
        "Decoding alone",
        "Peak MB",
        "Events",
        "F",
    ]
    title = f"Speed is seconds of audio for each second of CPU. BirdNET's network alone: {birdnet:.0f}."
    print_table(title, ["Case", *headings], rows)
    print(f"\n`fewcall --help`: {min(measure(*FEWCALL, '--help').wall_s for _ in range(5)):.2f} s.")


def print_outdoors(surveys: Path, n_birds: int = 10) -> None:
    """The Doñana soundscapes, repeated for an hour, and every other one of the NIPS4Bplus labels."""
    recordings = sorted((surveys / "donana").glob("*.ogg"))
    samples = np.concatenate(
        [soxr.resample(*soundfile.read(path, dtype="float32"), 48_000) for path in recordings]
    )
    birdnet, rows = birdnet_speed(samples[: 240 * 48_000]), []
    birds = [survey for survey in find_surveys(surveys) if survey.source == "nips4bplus"][::2][:n_birds]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (audio := folder / "audio").mkdir()
        soundfile.write(audio / "hour.wav", np.resize(samples, 3600 * 48_000), 48_000, "PCM_16")
        options = []
        for number, bird in enumerate(birds):
            marks = [Mark(*call, file=str(path)) for path in bird.calls for call in bird.calls[path].tolist()]
            Detector.from_examples(None, marks[:5], label=str(number)).save(folder / f"{number}.fewcall")
            options.append(("--detector", folder / f"{number}.fewcall"))
        alone = [measure(*FEWCALL, "detect", audio, *option, "--workers", 1) for option in options]
        scan = measure(*FEWCALL, "scan", audio, *chain(*options), "--workers", 1, "-o", folder / "run")
    alone.sort(key=lambda used: used.cpu_s)
    for case, used in {
        "One bird, geometric mean": Usage(*map(geometric_mean, zip(*alone, strict=True))),
        "The quickest": alone[0],
        "The slowest": alone[-1],
        f"{n_birds} birds in one `scan`": scan,
    }.items():
        rows.append(
            [case, used.cpu_s, round(3600 / used.cpu_s), 3600 / used.cpu_s / birdnet, round(used.peak_mb)]
        )
    print_table(f"BirdNET's speed: {birdnet:.0f}.", ["Case", "CPU s", "Speed", "× BirdNET", "Peak MB"], rows)


def print_tables(n_events: int = 1_000_000) -> None:
    starts = 2.0 * np.arange(n_events)
    shifted = starts + np.random.default_rng(0).normal(0, 0.3, n_events).clip(0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "subset").mkdir()
        truth, predictions, detections = folder / "subset/a.csv", folder / "dcase.csv", folder / "found.csv"
        header = "Audiofilename,Starttime,Endtime"
        truth.write_text(f"{header},Q\n" + "".join(f"a.wav,{s:.3f},{s + 1:.3f},POS\n" for s in starts))
        predictions.write_text(f"{header}\n" + "".join(f"a.wav,{s:.3f},{s + 1:.3f}\n" for s in shifted))
        scored = (f"a.wav,{s:.3f},{s + 1:.3f},owl,{(i % 90 + 10) / 100}\n" for i, s in enumerate(shifted))
        detections.write_text("file,start,end,label,score\n" + "".join(scored))
        rows = [
            ["`dcase score`", *measure(*FEWCALL, "dcase", "score", folder, predictions)],
            ["`evaluate`", *measure(*FEWCALL, "evaluate", truth, detections)],
        ]
    print_table(
        f"{n_events:,} detections against as many marks", ["Command", "Wall s", "CPU s", "Peak MB"], rows
    )


def print_training() -> None:
    """A narrow network, so that the cost of the data shows beside that of the episodes."""
    case, rows = Case("training", rate=22_050), []
    with tempfile.TemporaryDirectory() as name:
        folder, recipe = Path(name), Path(name) / "narrow.toml"
        recipe.write_text('extends = "lif-protonet"\n[encoder]\nchannels = [8, 16, 8, 8]\n')
        for hours, steps in ((1, 10), (1, 100), (10, 10)):
            for number in range(10 * hours):
                audio = folder / "data" / f"{number}.wav"
                calls = "".join(
                    f"{audio.name},{a:.3f},{b:.3f},POS\n" for a, b in record(case, audio, 360, True)
                )
                audio.with_suffix(".csv").write_text(f"Audiofilename,Starttime,Endtime,bird{number}\n{calls}")
            options = "--data", audio.parent, "--steps", steps, "--device", "cpu"
            used = measure(*FEWCALL, "train", recipe, *options, "-o", folder / f"{hours}-{steps}")
            rows.append([str(hours), steps, *used])
    print_table("`train`", ["Hours of audio", "Episodes", "Wall s", "CPU s", "Peak MB"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--grid", action="store_true")
    parser.add_argument("--outdoors", action="store_true", help="needs ../shared/data/surveys")
    parser.add_argument("--tables", action="store_true")
    parser.add_argument("--training", action="store_true")
    parser.add_argument(
        "--only", default="", help="the cases whose names hold any of these words, split by ;"
    )
    options = parser.parse_args()
    compileall.compile_dir(Path(fewcall.__file__).parent, quiet=1)  # as installing it would
    if options.tables:
        print_tables()
    elif options.outdoors:
        print_outdoors(Path(__file__).resolve().parents[2] / "shared/data/surveys")
    elif options.training:
        print_training()
    else:
        words = options.only.split(";")
        print_cases(
            [case for case in (GRID if options.grid else HEADLINE) if any(w in case.name for w in words)]
        )


if __name__ == "__main__":
    main()
