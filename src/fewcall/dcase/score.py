"""The official DCASE scorer's figures, quirks included, but with references always taken in start order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, harmonic_mean
from typing import Any

import numpy as np

from fewcall.dcase.tasks import Task
from fewcall.matching import Counts, match

FLOOR = 0.00001  # the official stand-in for zero, which a harmonic mean could not take
RATES = ("precision", "recall", "f")


@dataclass(frozen=True)
class Scores:
    """Counts summed within each subset. All rates are fractions."""

    subsets: dict[str, Counts]

    @property
    def overall(self) -> dict[str, float]:
        """The official figures: harmonic means over the subsets."""
        return {rate: harmonic_mean([_rates(one)[rate] for one in self.subsets.values()]) for rate in RATES}

    @property
    def mean_f(self) -> float:
        return fmean(_rates(counts)["f"] for counts in self.subsets.values())

    def as_json(self) -> dict[str, Any]:
        subsets = {name: vars(counts) | _rates(counts) for name, counts in self.subsets.items()}
        return {"overall": self.overall, "mean_f": self.mean_f, "subsets": subsets}


def score_task(task: Task, predictions: np.ndarray | None) -> Counts:
    """Predictions before the cut are false; with none at all, even the shots count as missed."""
    return Counts(*map(len, outcome_times(task, predictions)))


def outcome_times(task: Task, predictions: np.ndarray | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """When each true positive, false positive and miss starts."""
    if predictions is None or not len(predictions):
        return np.empty(0), np.empty(0), task.pos[:, 0]
    pos, unk = (rows[rows[:, 1] > task.cut_s] for rows in (task.pos, task.unk))
    reference, forgiven, _ = match(pos, predictions, unk)
    hits = reference[reference >= 0]
    return pos[hits, 0], predictions[(reference < 0) & ~forgiven, 0], np.delete(pos[:, 0], hits)


def score_tasks(tasks: Sequence[Task], predictions: Mapping[str, np.ndarray]) -> Scores:
    """`predictions` holds start and end, shape (n, 2) or wider, by `Task.name`."""
    subsets: dict[str, Counts] = {}
    for task in tasks:
        if task.annotations.exists():
            counts = score_task(task, predictions.get(task.name))
            subsets[task.subset] = subsets.get(task.subset, Counts()) + counts
    return Scores(subsets)


def _rates(counts: Counts) -> dict[str, float]:
    if not counts.tp:
        return dict.fromkeys(RATES, FLOOR)
    return {"precision": max(counts.precision, FLOOR), "recall": counts.recall, "f": counts.f}
