"""The five-shot protocol: learn from a recording's first five calls, and find those after them."""

import threading
import time
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from fewcall.audio import open_recording
from fewcall.cores import usable_cores
from fewcall.dcase.tasks import SHOTS, Task
from fewcall.detector import Detector
from fewcall.errors import FewcallError
from fewcall.events import Mark
from fewcall.methods.base import NOTHING_FOUND, Method, as_rows
from fewcall.searching import MAX_WORKERS
from fewcall.spans import Span, search_span

# The tables are in the time of the file's header, whatever else its metadata says.
NO_EXPANSION = 1.0


class Prediction(NamedTuple):
    """`cpu_s` went on learning the shots and on searching the `searched_s` seconds after the cut."""

    task: Task
    found: np.ndarray
    notes: list[str]
    error: FewcallError | None = None
    searched_s: float = 0.0
    cpu_s: float = 0.0


def learn_task(task: Task, method: Method | str, *, exhaustive: bool = True) -> Detector:
    """A detector that knows the five shots and the UNK rows up to the cut, and no later label."""

    def marks(rows: np.ndarray) -> list[Mark]:
        name = task.annotations.name
        return [Mark(start, end, origin=f"{name}, line {line:.0f}") for start, end, line in rows.tolist()]

    unsure = task.unk[task.unk[:, 0] < task.cut_s]
    unsure[:, 1] = np.minimum(unsure[:, 1], task.cut_s)
    return Detector.from_examples(
        task.audio,
        marks(task.pos[:SHOTS]),
        unsure=marks(unsure) if exhaustive else (),
        exhaustive=exhaustive,
        method=method,
        time_expansion=NO_EXPANSION,
    )


def predict_task(task: Task, method: Method | str, threshold: float | None = None) -> np.ndarray:
    """The events that start at or after the cut, as rows of start, end, score, low and high hertz."""
    return _predict(task, method, threshold).found


def predict_tasks(
    tasks: Sequence[Task], method: Method, *, threshold: float | None = None, workers: int | None = None
) -> Generator[Prediction, None, None]:
    """Each task's prediction, in order. One that fails carries its error, and the others go on."""

    def attempt(task: Task) -> Prediction:
        try:
            return _predict(task, method, threshold, abandoned)
        except FewcallError as error:
            return Prediction(task, as_rows(NOTHING_FOUND), [], error)

    abandoned = threading.Event()
    with ThreadPoolExecutor(workers or min(usable_cores(), MAX_WORKERS)) as pool:
        try:
            yield from pool.map(attempt, tasks)
        finally:
            abandoned.set()


def _predict(
    task: Task, method: Method | str, threshold: float | None, abandoned: threading.Event | None = None
) -> Prediction:
    began = time.thread_time()
    detector = learn_task(task, method)
    searchers = [(detector.searcher, detector.checked_threshold(threshold))]
    with open_recording(task.audio, time_expansion=NO_EXPANSION) as audio:
        [result] = search_span(audio, searchers, Span(task.cut_s), stop=abandoned)
    if result.error:
        raise result.error
    found = result.found
    for edge in ("start", "end"):
        found[edge] = found[edge].round(6)
    rows, searched_s = as_rows(found[found["start"] >= task.cut_s]), max(result.reached_s - task.cut_s, 0)
    return Prediction(task, rows, detector.notes, searched_s=searched_s, cpu_s=time.thread_time() - began)
