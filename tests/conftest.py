import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import csv
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from hypothesis import settings

from fewcall import Detector
from fewcall.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

CALL_S = 0.2
CALL_STARTS = (1.0, 2.7, 4.1, 6.0, 7.6, 10.2, 12.5, 14.0, 16.3, 18.4)


@pytest.fixture(scope="session")
def shared():
    """The folder of real recordings beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("the real recordings are not at ../shared")
    return folder


@pytest.fixture(scope="session")
def make_audio():
    """make_audio(starts, seconds, rate, seed): noise with a 0.2 s sweep from 2 to 3.5 kHz at each start."""

    def make(starts=CALL_STARTS, seconds=20.0, rate=16_000, seed=0):
        samples = np.random.default_rng(seed).normal(0, 0.01, round(seconds * rate))
        t = np.arange(round(CALL_S * rate)) / rate
        call = 0.2 * np.sin(2 * np.pi * (2000 * t + 750 * t**2 / CALL_S)) * np.sin(np.pi * t / CALL_S) ** 0.5
        for start in starts:
            first = round(start * rate)
            samples[first : first + len(t)] += call[: len(samples) - first]
        return samples.astype(np.float32)

    return make


@pytest.fixture(scope="session")
def chorus(tmp_path_factory, make_audio):
    """chorus.wav at 32 kHz, with eight `calls` of each label, and marks.csv with the first four of each.

    "up" and "steep" are alike. The last four of "high", at 11 kHz, sound at the same time as "up".
    """
    folder, rate = tmp_path_factory.mktemp("chorus"), 32_000
    ups = [0.5 + 2 * number for number in range(8)]
    calls = {"high": [at + 1.3 for at in ups[:4]] + ups[4:], "steep": [at + 0.7 for at in ups], "up": ups}
    samples, n = make_audio(ups, 17, rate), round(CALL_S * rate)
    for label, sweep in (("high", (11_000, 11_500)), ("steep", (1700, 4100))):
        call = 0.2 * np.hanning(n) ** 0.25 * np.sin(2 * np.pi * np.linspace(*sweep, n).cumsum() / rate)
        for start in calls[label]:
            samples[round(start * rate) :][:n] += call
    audio, marks, saved = folder / "chorus.wav", folder / "marks.csv", folder / "chorus.fewcall"
    soundfile.write(audio, samples, rate, "PCM_16")
    rows = (f"{at},{at + CALL_S},{label}\n" for label, starts in calls.items() for at in starts[:4])
    marks.write_text("start,end,label\n" + "".join(rows))
    detector = Detector.from_examples(audio, marks)
    detector.save(saved)
    return SimpleNamespace(
        audio=audio, marks=marks, saved=saved, detector=detector, calls=calls, samples=samples, rate=rate
    )


@pytest.fixture
def scene(tmp_path, make_audio):
    """dusk.wav (20 s, ten calls) in tmp_path, and owl.csv with the first five marked "owl"."""
    samples, rate = make_audio(), 16_000
    calls = [(start, round(start + CALL_S, 6)) for start in CALL_STARTS]
    audio, marks = tmp_path / "dusk.wav", tmp_path / "owl.csv"
    soundfile.write(audio, samples, rate, "PCM_16")
    marks.write_text("start,end,label\n" + "".join(f"{start},{end},owl\n" for start, end in calls[:5]))
    return SimpleNamespace(audio=audio, marks=marks, calls=calls, samples=samples, rate=rate)


@pytest.fixture
def cli(capsys):
    """cli("detect", path, ...) runs a command in this process and gives its .code, .out and .err."""

    def run(*arguments):
        capsys.readouterr()
        code = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, out=out, err=err)

    return run


def read_rows(path, delimiter=","):
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream, delimiter=delimiter))


@pytest.fixture(scope="session")
def rows():
    return read_rows


class ThreadPool:
    """Stands in for worker processes, which take a second to start."""

    deaths = (BrokenExecutor,)

    def __init__(self, workers):
        self.executor = ThreadPoolExecutor(workers)
        self.size = lambda: workers
        self.recover = lambda: None
        self.close = lambda: self.executor.shutdown(cancel_futures=True)


@pytest.fixture
def thread_pool():
    return ThreadPool


@pytest.fixture
def threads(monkeypatch):
    monkeypatch.setattr("fewcall.scan.scanning.LocalPool", ThreadPool)
