"""Several methods' F on the same recordings, with 95% intervals and paired differences.

The bootstrap draws recordings within each subset, and then tenths of each drawn recording, so that a subset
with one recording has an interval too. Every method meets the same draws. The subsets stay as they are, so
the intervals do not speak for other animals.
"""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from fewcall.dcase.predict import Prediction
from fewcall.dcase.score import FLOOR, outcome_times
from fewcall.dcase.tasks import Task
from fewcall.intervals import TAIL, Interval

MEAN, OFFICIAL = "(mean)", "(official)"  # in brackets, since a subset may be called mean
_DRAWS, _STRETCHES = 2000, 10

# For each method, each seed's predictions, in the order of the tasks.
Results: TypeAlias = Mapping[str, Sequence[Sequence[Prediction]]]
Floats: TypeAlias = NDArray[np.float64]


class Comparison:
    """A figure is F on one subset, or the MEAN or OFFICIAL F over them; always the mean over the seeds."""

    def __init__(self, tasks: Sequence[Task], results: Results) -> None:
        self.results = results
        subset_of = np.array([task.subset for task in tasks])
        self.subsets = list(dict.fromkeys(task.subset for task in tasks))
        self.figures = [*self.subsets, MEAN, OFFICIAL]
        members = [np.flatnonzero(subset_of == subset) for subset in self.subsets]
        rng = np.random.default_rng(0)
        weights = [_weights(len(own), rng) for own in members]
        # Shape (figures, 1 + draws); the first column is the data as they are.
        self._draws: dict[str, Floats] = {}
        for name, runs in results.items():
            by_seed = np.array([_figures(run, members, weights) for run in runs])
            self._draws[name] = (by_seed.mean(axis=0) + _seed_noise(by_seed[..., 0], rng)).clip(0, 1)

    def f(self, method: str, figure: str) -> Interval:
        return _interval(self._draws[method][self.figures.index(figure)])

    def difference(self, method: str, other: str, figure: str) -> Interval:
        """By how much `method` leads `other`."""
        return _interval((self._draws[method] - self._draws[other])[self.figures.index(figure)])

    def speed(self, method: str) -> float | None:
        """Seconds of sound searched in a second of one core, learning included."""
        predictions = [one for run in self.results[method] for one in run]
        cpu_s = sum(one.cpu_s for one in predictions)
        return sum(one.searched_s for one in predictions) / cpu_s if cpu_s else None


def _weights(recordings: int, rng: np.random.Generator) -> Floats:
    """Shape (1 + draws, recordings, stretches): how often each stretch counts."""
    copies = rng.multinomial(recordings, np.full(recordings, 1 / recordings), _DRAWS)
    drawn = rng.multinomial(copies * _STRETCHES, np.full(_STRETCHES, 1 / _STRETCHES))
    return np.concatenate([np.ones_like(drawn[:1]), drawn]).astype(float)


def _counts(prediction: Prediction) -> Floats:
    """Shape (stretches, 3): TP, FP and FN from the cut to the last call. The ends take what lies beyond."""
    task = prediction.task
    edges = np.linspace(task.cut_s, task.pos[:, 1].max(), _STRETCHES + 1)[1:-1]
    stretches = (np.searchsorted(edges, times) for times in outcome_times(task, prediction.found))
    return np.column_stack([np.bincount(own, minlength=_STRETCHES) for own in stretches]).astype(float)


def _figures(run: Sequence[Prediction], members: list[NDArray[np.intp]], weights: list[Floats]) -> Floats:
    counts = np.array([_counts(prediction) for prediction in run])
    tp, fp, fn = np.transpose(
        [np.tensordot(weight, counts[own]) for own, weight in zip(members, weights, strict=True)], (2, 0, 1)
    )
    f = np.divide(tp, tp + (fp + fn) / 2, out=np.full_like(tp, FLOOR), where=tp > 0)
    return np.vstack([f, f.mean(axis=0), 1 / (1 / f).mean(axis=0)])


def _seed_noise(values: Floats, rng: np.random.Generator) -> Floats:
    """The error of a mean over seeds, by Student's t: a bootstrap of so few would understate it."""
    seeds = len(values)
    if seeds == 1:
        return np.zeros(1)
    t = rng.permutation(stdtrit(seeds - 1, (np.arange(_DRAWS) + 0.5) / _DRAWS))
    return np.outer(values.std(axis=0, ddof=1) / seeds**0.5, np.r_[0, t])


def _interval(draws: Floats) -> Interval:
    return Interval(float(draws[0]), *np.quantile(draws[1:], [TAIL, 1 - TAIL]).tolist())
