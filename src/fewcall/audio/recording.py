"""One channel of an audio file, in real time."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from fewcall.audio.metadata import read_metadata, stated_time_expansion
from fewcall.audio.reader import Reader, Unreadable
from fewcall.audio.recognise import open_reader
from fewcall.audio.source import Samples
from fewcall.audio.timeline import Timeline
from fewcall.errors import AudioError, InputError
from fewcall.events import Band, Mark

MAX_RATE = 10_000_000
LOUDEST = 2.0**31  # float files are sometimes scaled like integers; beyond that lies only damage
ULTRASONIC_RATE = 192_000  # no file that has been slowed down plays this fast
_NOT_NUMBERS = "Some of its samples are not numbers, and were read as silence."


class Recording:
    """An `Audio` on disk. Get one from `open_recording`, and close it or use it in a `with` block.

    Attributes
    ----------
    rate, duration_s
        In real time, that is, after undoing `time_expansion`.
    recorded_at
        When the recorder says that it began, with a zone only if it gave one.
    truncated
        The file ends before it should. `n_samples` counts only what is there.
    triggered
        The recorder kept only what set off its trigger, so it listened for longer than there is sound.
    """

    def __init__(self, path: Path, reader: Reader, channel: int, time_expansion: float | None) -> None:
        stream = reader.stream
        self._reader = reader
        self.path = path
        self.name = path.name
        self.channel = channel
        self.channels = stream.channels
        self.n_samples = stream.n_samples
        self.truncated = stream.truncated
        is_direct = (time_expansion or 1) > 1 and stream.rate >= ULTRASONIC_RATE
        time_expansion = None if is_direct else time_expansion
        self.rate = round(stream.rate * (time_expansion or stated_time_expansion(stream)))
        if not self.n_samples:
            raise Unreadable("it has a header but no audio. The recorder may have lost power as it began.")
        if not 1 <= self.rate <= MAX_RATE:
            raise Unreadable(f"its sample rate comes to {self.rate} Hz. Check the file and --time-expansion.")
        self.time_expansion = self.rate / stream.rate

        self._metadata = metadata = read_metadata(path.stem, stream)
        self.recorded_at = metadata.start
        self.notes = (*stream.notes, *metadata.notes)
        self.triggered = metadata.named_triggered or metadata.trigger_was_set or metadata.file_a_trigger
        if is_direct and self.time_expansion == 1:
            self.notes += (
                f"At {stream.rate:,} Hz it is a direct recording, so no time expansion was undone.",
            )
        if self.time_expansion != 1:
            self.notes += (
                f"It plays {self.time_expansion:g} times slower than life. CSV results are in real time; "
                "marks, and tables for other programs, are in the time that those programs show.",
            )

    @property
    def duration_s(self) -> float:
        return self.n_samples / self.rate

    @cached_property
    def timeline(self) -> Timeline:
        """Finding the gaps of a triggered AudioMoth file takes one pass over it."""
        has_codes = self._metadata.named_triggered or self._metadata.trigger_was_set
        return Timeline.of_audiomoth(self) if has_codes else Timeline()

    @property
    def listened_s(self) -> float | None:
        """How long the recorder listened, gaps included; None if the file is just one trigger of many."""
        # The AudioMoth app expands a file either to whole seconds, or to one file for each trigger.
        expanded_whole = self._metadata.trigger_was_set and not self.n_samples % self.rate
        if not self.triggered or self._metadata.named_triggered or expanded_whole or len(self.timeline.gaps):
            return float(self.timeline.elapsed_s(self.duration_s))
        return None

    @property
    def start_time(self) -> datetime | None:
        """What to add an event's start to, for its clock time; None where that would be wrong."""
        return None if self._metadata.named_triggered or len(self.timeline.gaps) else self.recorded_at

    def time_at(self, seconds: float) -> datetime | None:
        """The clock time of a moment in the file."""
        elapsed = timedelta(seconds=float(self.timeline.elapsed_s(seconds)))
        return self.recorded_at and self.recorded_at + elapsed

    def read(self, start: int, stop: int) -> Samples:
        if not 0 <= start <= stop <= self.n_samples:
            raise ValueError(f"samples {start} to {stop} lie outside the {self.n_samples} of {self.name}")
        with _reported(self.path):
            samples = self._reader.read(start, stop)
        if self._reader.may_hold_non_numbers and len(samples):
            self._silence_non_numbers(samples)
        return samples

    def in_real_time(self, mark: Mark) -> Mark:
        """A mark that was made on this file as it plays, with the time expansion undone."""
        factor = self.time_expansion
        band = mark.band and Band(mark.band.low_hz * factor, mark.band.high_hz * factor)
        return replace(mark, start=mark.start / factor, end=mark.end / factor, band=band)

    def close(self) -> None:
        self._reader.close()

    def let_go(self) -> None:
        """Between reads, let the user move or delete a WAV file, which Windows forbids while it is open."""
        self._reader.let_go()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _silence_non_numbers(self, samples: Samples) -> None:
        if not -LOUDEST <= samples.min() <= samples.max() <= LOUDEST:
            samples[~(np.abs(samples) <= LOUDEST)] = 0
            if _NOT_NUMBERS not in self.notes:
                self.notes += (_NOT_NUMBERS,)


def open_recording(
    path: str | os.PathLike[str], *, channel: int = 1, time_expansion: float | None = None
) -> Recording:
    """Open one channel of an audio file, which is recognised by its contents and never altered.

    `channel` counts from 1. `time_expansion` overrides the factor in the file's metadata.
    Raises AudioError, with the cause, if the file holds no audio that can be read.
    """
    check_reading(time_expansion=time_expansion)
    path = Path(path)
    with _reported(path), ExitStack() as on_failure:
        reader = open_reader(path.absolute(), channel)
        on_failure.callback(reader.close)
        recording = Recording(path, reader, channel, time_expansion)
        on_failure.pop_all()
    return recording


def check_reading(*, channel: int | None = None, time_expansion: float | None = None) -> None:
    """Refuse options with which no recording can be read."""
    if channel is not None and channel < 1:
        raise InputError(f"There is no channel {channel}. Channels count from 1.")
    if time_expansion is not None and not 0 < time_expansion <= 1000:
        raise InputError(f"A time expansion of {time_expansion:g} is impossible. Bat detectors often use 10.")


@contextmanager
def _reported(path: Path) -> Iterator[None]:
    try:
        yield
    except Unreadable as error:
        raise AudioError(f"{path}: {error}") from error
    except FileNotFoundError as error:
        raise AudioError(
            f"{path}: there is no such file. Check the name, and that its drive is there."
        ) from error
    except OSError as error:
        raise AudioError(f"{path}: it cannot be read ({error.strerror or error}).") from error
