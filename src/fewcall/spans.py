"""Searching one span of a recording: the step that `detect`, `scan`, `dcase` and the workbench share."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fewcall.audio.blocks import CachedAudio
from fewcall.audio.hearing import Hearing, Stretches
from fewcall.audio.source import Audio
from fewcall.cores import one_blas_thread
from fewcall.errors import AudioError
from fewcall.measuring.calls import measure_sounds, unmeasured
from fewcall.methods.base import NOTHING_FOUND, Found, Searcher

LEAST_SPAN_S = 0.01
_LEAD_SAMPLES = 1 << 22  # by which a searcher may be ahead and still go on; well within the shared blocks


class Span(NamedTuple):
    """An event belongs to the span in which it starts. Without `stop_s` it runs to the recording's end."""

    start_s: float = 0.0
    stop_s: float | None = None


WHOLE = Span()


@dataclass
class SpanResult:
    """What one searcher found. It falls short of the span's end only after an error, or when stopped.

    `flat` has the stretches, up to where it came, in which the level stands still.
    `measurements`, if they were asked for, has a row for each event.
    """

    reached_s: float
    found: Found
    error: AudioError | None = None
    flat: Stretches = field(default_factory=lambda: np.empty((0, 2)))
    measurements: np.ndarray | None = None


def split(duration_s: float, span_s: float | None) -> list[Span]:
    """Equal spans of about `span_s`, or with None a single one."""
    number = max(1, math.floor(duration_s / max(span_s, LEAST_SPAN_S) + 0.5)) if span_s else 1
    edges = [duration_s * index / number for index in range(number)]
    return list(map(Span, edges, [*edges[1:], None]))


def search_span(
    audio: Audio,
    searchers: Sequence[tuple[Searcher, float]],
    span: Span = WHOLE,
    *,
    on_found: Callable[[int, float, Found], None] | None = None,
    stop: threading.Event | None = None,
    measure: bool = False,
    pool: Executor | None = None,
) -> list[SpanResult]:
    """Run each searcher from its threshold up, and decode the audio once for all.

    They run on the calling thread, or side by side on the threads of `pool`.

    `on_found` is told of each further stretch that a searcher has done: the searcher's number, the stretch's
    length in seconds and its events.
    """
    end_s = span.stop_s or audio.n_samples / audio.rate
    hearing = Hearing(audio, zeros_are_quiet=getattr(audio, "triggered", False))
    shared = CachedAudio(hearing) if len(searchers) > 1 or measure else hearing
    results = [SpanResult(span.start_s, NOTHING_FOUND) for _ in searchers]
    parts: list[list[Found]] = [[NOTHING_FOUND] for _ in searchers]

    def steps(index: int) -> Iterator[tuple[float, Found]]:
        searcher, threshold = searchers[index]
        try:
            for reached_s, found in searcher.search(
                shared, threshold=threshold, start_s=span.start_s, stop_s=span.stop_s
            ):
                yield min(reached_s, end_s), found
            yield end_s, NOTHING_FOUND
        except AudioError as error:
            results[index].error = error

    running = {index: steps(index) for index in range(len(searchers))}
    with one_blas_thread():
        while running:
            # Those furthest behind go next, so that all read the same stretch.
            last_s = min(results[index].reached_s for index in running) + _LEAD_SAMPLES / audio.rate * bool(
                pool
            )
            behind = [index for index in running if results[index].reached_s <= last_s]
            taken = (pool.map if pool else map)(lambda index: next(running[index], None), behind)
            for index, step in zip(behind, taken, strict=True):
                if step is None:
                    del running[index]
                    continue
                reached_s, found = step
                if on_found:
                    on_found(index, reached_s - results[index].reached_s, found)
                results[index].reached_s = reached_s
                parts[index].append(found)
            if stop and stop.is_set():
                break
    for result, own in zip(results, parts, strict=True):
        result.found = np.concatenate(own)
        boxes = np.column_stack([result.found[name] for name in ("start", "end", "low_hz", "high_hz")])
        result.measurements = unmeasured(boxes) if measure else None
        try:
            result.flat = hearing.flat(span.start_s, result.reached_s)
            if measure:
                result.measurements = measure_sounds(shared, boxes)
        except AudioError as error:
            result.error = result.error or error
    return results
