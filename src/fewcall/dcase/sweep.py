"""Liu et al.'s grid of thresholds and shortest durations, for any method.

The best point is chosen on the labels that score it, so it flatters. No default comes from here.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from fewcall.audio import open_recording
from fewcall.audio.source import Audio
from fewcall.dcase.predict import NO_EXPANSION, learn_task
from fewcall.dcase.score import Scores, score_task
from fewcall.dcase.tasks import SHOTS, Task
from fewcall.errors import AudioError
from fewcall.files import atomic_path
from fewcall.matching import Counts
from fewcall.methods.base import NOTHING_FOUND, Found, Method, Searcher, as_rows
from fewcall.methods.segment import SegmentMethod
from fewcall.methods.segment.searcher import Scan, SegmentSearcher
from fewcall.methods.template import TemplateSearcher


class Point(NamedTuple):
    threshold: float
    shortest_of_shot: float
    shortest_s: float

    @property
    def rule(self) -> str:
        return (
            f"{self.shortest_of_shot:g} × shortest shot"
            if self.shortest_of_shot
            else f"{self.shortest_s:g} s"
        )


_RULES = [(share, 0.0) for share in (0.2, 0.3, 0.4, 0.5)] + [(0.0, s) for s in (0.05, 0.1, 0.15, 0.2)]


def default_point(method: Method) -> Point:
    if not isinstance(method, SegmentMethod):
        return Point(method.threshold, 0.0, 0.0)
    post = method.model.recipe.post
    return Point(method.threshold, post.shortest_of_shot, post.shortest_s)


def grid(default: Point) -> list[Point]:
    """Every threshold with each of Liu et al.'s shortest durations, and with the method's own."""
    rules = dict.fromkeys([*_RULES, default[1:]])
    return [Point(step / 20, *rule) for rule in rules for step in range(20)]


def sweep(
    tasks: Sequence[Task], method: Method, on_task: Callable[[Task, AudioError | None], None]
) -> dict[Point, Scores]:
    """Scores at every point of the grid and at the default. The method runs once over each recording."""
    default = default_point(method)
    subsets: dict[Point, dict[str, Counts]] = {
        point: defaultdict(Counts) for point in [*grid(default), default]
    }
    for task in tasks:
        error = None
        try:
            with open_recording(task.audio, time_expansion=NO_EXPANSION) as audio:
                found_at = _search(task, method, audio)
                counts = {point: score_task(task, found_at(point)) for point in subsets}
        except AudioError as failure:
            counts, error = dict.fromkeys(subsets, score_task(task, None)), failure
        for point, own in subsets.items():
            own[task.subset] += counts[point]
        on_task(task, error)
    return {point: Scores(dict(own)) for point, own in subsets.items()}


def _search(task: Task, method: Method, audio: Audio) -> Callable[[Point], np.ndarray]:
    """Do the costly half of a search, and give the function that finishes it for any point."""
    searcher = learn_task(task, method).searcher
    if isinstance(searcher, SegmentSearcher):
        scan, post = Scan(searcher, audio, task.cut_s, None), searcher.model.recipe.post
        probabilities = list(scan.probabilities())

        def found_at(point: Point) -> np.ndarray:
            own = replace(post, shortest_of_shot=point.shortest_of_shot, shortest_s=point.shortest_s)
            return _rows(scan.events(probabilities, point.threshold, own))

        return found_at
    above, shortest_shot = _by_threshold(searcher, audio, task.cut_s), np.diff(task.pos[:SHOTS, :2]).min()

    def long_enough(point: Point) -> np.ndarray:
        rows = above(point.threshold)
        return rows[rows[:, 1] - rows[:, 0] >= max(point.shortest_of_shot * shortest_shot, point.shortest_s)]

    return long_enough


def _by_threshold(searcher: Searcher, audio: Audio, cut_s: float) -> Callable[[float], np.ndarray]:
    if isinstance(searcher, TemplateSearcher):
        scores = list(searcher.scores(audio, cut_s))
        return cache(lambda threshold: _rows(searcher.events(scores, audio, threshold, cut_s)))
    # A lower threshold only adds to frame's events.
    rows = _rows(searcher.search(audio, threshold=0.0, start_s=cut_s))
    return lambda threshold: rows[rows[:, 2] >= threshold]


def _rows(steps: Iterable[tuple[float, Found]]) -> np.ndarray:
    return as_rows(np.concatenate([NOTHING_FOUND, *(found for _, found in steps)])).round(6)


def plot_sweep(scores: dict[Point, Scores], default: Point, path: Path) -> None:
    """Official precision against recall: a curve over the thresholds for each shortest duration."""
    figure = Figure(figsize=(7, 5), layout="constrained")
    axes = figure.subplots()

    def draw(points: list[Point], style: str, label: str, size: int) -> None:
        recall, precision = (
            [scores[point].overall[rate] for point in points] for rate in ("recall", "precision")
        )
        axes.plot(recall, precision, style, label=label, markersize=size)

    for rule, points in groupby(grid(default), lambda point: point.rule):
        draw(list(points), ".-", rule, 4)
    draw([default], "k*", "default", 12)
    axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1), title="Thresholds from 0 to 0.95")
    figure.legend(title="Shortest event kept", loc="outside right upper")
    with atomic_path(path) as partial:
        figure.savefig(partial, dpi=120)
