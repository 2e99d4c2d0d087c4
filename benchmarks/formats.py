"""CPU time of reading audio, and of writing and reading tables: python benchmarks/formats.py"""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import av
import numpy as np
import soundfile
from markdown_table import print_table

from fewcall.audio import open_recording
from fewcall.events import Event
from fewcall.tables import FORMATS, Source, read_events, write_events
from fewcall.tables.write import LABEL_FORMATS

RATE = 48_000
SECONDS = 120
READ_SAMPLES, OVERLAP_SAMPLES = 100_000, 2000
WRITTEN_ROWS, READ_ROWS = 1_000_000, 200_000
SUBTYPES = {"WAV, 16-bit": "PCM_16", "WAV, 24-bit": "PCM_24", "WAV, float": "FLOAT"}


def cpu_seconds(work: Callable[..., object], *arguments: object) -> float:
    began = time.process_time()
    work(*arguments)
    return time.process_time() - began


def save_recordings(folder: Path) -> dict[str, Path]:
    sound = np.random.default_rng(0).normal(0, 0.02, SECONDS * RATE).astype(np.float32)
    paths = {name: folder / f"{subtype}.wav" for name, subtype in SUBTYPES.items()}
    paths |= {"FLAC": folder / "a.flac", "MP3": folder / "a.mp3", "Ogg Vorbis": folder / "a.ogg"}
    for name, path in paths.items():
        with soundfile.SoundFile(path, "w", RATE, 1, SUBTYPES.get(name)) as file:
            for second in np.split(sound, SECONDS):
                file.write(second)
    paths["M4A"] = folder / "a.m4a"
    with av.open(str(paths["M4A"]), "w") as container:
        track = container.add_stream("aac", rate=RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(sound[None], format="fltp", layout="mono")
        frame.sample_rate, frame.pts = RATE, 0
        container.mux(track.encode(frame) + track.encode(None))
    return paths


def read_as_a_search_does(path: Path) -> None:
    with open_recording(path) as recording:
        for start in range(0, recording.n_samples, READ_SAMPLES - OVERLAP_SAMPLES):
            recording.read(start, min(start + READ_SAMPLES, recording.n_samples))


def read_in_one_pass(path: Path) -> None:
    if path.suffix == ".m4a":
        with av.open(str(path)) as container:
            for frame in container.decode(audio=0):
                frame.to_ndarray()
    else:
        for _ in soundfile.blocks(path, 1 << 20, dtype="float32"):
            pass


def audio_rows(folder: Path) -> Iterator[list[str]]:
    for name, path in save_recordings(folder).items():
        best = (
            min(cpu_seconds(read, path) for _ in range(3))
            for read in (read_as_a_search_does, read_in_one_pass)
        )
        yield [name, *(f"{1000 * seconds / SECONDS:.2f}" for seconds in best)]


def write_table(path: Path | str, format: str, rows: int) -> None:
    sources = {f"site/{n}.wav": Source(Path(f"site/{n}.wav"), 60.0) for n in range(rows // 50)}
    if format in LABEL_FORMATS:
        sources = dict([sources.popitem()])
    each = range(rows // len(sources))
    calls = [(n * 1.1, n * 1.1 + 0.2, "owl", 0.5 + n % 50 / 100, 800.0 + n % 50, 2400.0, 1) for n in each]
    with open(path, "w", encoding="utf-8", newline="") as stream:
        write_events(
            (Event(file, *call) for file in sources for call in calls), stream, format=format, sources=sources
        )


def table_rows(folder: Path) -> Iterator[list[str]]:
    for format in FORMATS:
        writing = cpu_seconds(write_table, os.devnull, format, WRITTEN_ROWS) / WRITTEN_ROWS
        write_table(folder / "table", format, READ_ROWS)
        reading = cpu_seconds(read_events, folder / "table") / READ_ROWS
        yield [format, f"{writing * 1e6:.1f}", f"{reading * 1e6:.1f}"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table(
            "CPU milliseconds for each second of 48 kHz audio",
            ["Audio", "fewcall", "The decoder alone"],
            audio_rows(Path(scratch)),
        )
        print_table(
            "CPU seconds for each million rows", ["Table", "Writing", "Reading"], table_rows(Path(scratch))
        )
