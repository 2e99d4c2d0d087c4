"""Precision at any threshold, from a stratified random sample of judged detections.

Precision is the share of right detections among all those at or above a threshold, not the
chance that one with exactly that score is right. Its interval holds for the searched audio and for more of
the same kind. Thresholds count in steps of 0.001.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fewcall.intervals import TAIL

STEPS = 1000
LEAST_ANSWERS = 10  # a figure from fewer would be quoted without its interval
_LEAST_HEARD = 0.8  # of the detections must lie in bands with a verdict


def score_steps(scores: ArrayLike) -> NDArray[np.intp]:
    """The highest threshold, in steps, that keeps each score."""
    return np.searchsorted(np.arange(1, STEPS + 1) / STEPS, np.asarray(scores), side="right")


@dataclass(frozen=True)
class Strata:
    """The detections that a sample is drawn from, and their score bands.

    `counts[s]` detections have score step `s`. Band `h` holds steps `edges[h] <= s < edges[h + 1]`
    and gets `shares[h]` of the sample.
    """

    counts: Sequence[int]
    edges: Sequence[int]
    shares: Sequence[float]


class Answer(NamedTuple):
    """A sampled detection. `right` is None where the listener was unsure or passed it over."""

    score: float
    right: bool | None


class Estimate(NamedTuple):
    """Precision of the `detections` at or above `threshold`, of which `judged` were sampled.

    `low` and `high` bound the 95% interval. `precision` is None while the verdicts are too few.
    """

    threshold: float
    precision: float | None
    low: float
    high: float
    judged: int
    detections: int


def percent(share: float) -> str:
    """Rounded, but never to a 0% or 100% that does not hold."""
    return f"{min(max(share, 0.01), 0.99) if 0 < share < 1 else share:.0%}"


def percent_range(low: float, high: float) -> str:
    """Rounded outwards, so that rounding never claims more than the sample does."""
    return f"{math.floor(100 * low + 1e-9)}–{math.ceil(100 * high - 1e-9)}%"


def stratify(scores: ArrayLike, *, threshold: float) -> Strata:
    """Two bands below the working threshold and three above it, narrower at the top.

    Half of the sample is shared equally, so that every threshold gets an estimate. The other half
    follows the sizes of the upper bands, which narrows the interval at the working threshold.
    """
    steps = score_steps(scores)
    lowest, top = int(steps.min()), int(steps.max()) + 1
    middle = min(max(int(score_steps(threshold)), lowest), top - 1)
    below = [lowest, (lowest + middle) // 2]
    above = [middle + round(part * (top - middle)) for part in (0.0, 0.5, 0.8, 1.0)]
    edges = sorted({*below, *above})
    counts = np.bincount(steps, minlength=STEPS + 1)
    kept = np.array([counts[low:high].sum() * (low >= middle) for low, high in pairwise(edges)])
    return Strata(counts.tolist(), edges, (0.5 / len(kept) + 0.5 * kept / kept.sum()).tolist())


def draw(strata: Strata, scores: ArrayLike, *, size: int, rng: "np.random.Generator") -> NDArray[np.intp]:
    """Indices of up to `size` of `scores`, at random within each band.

    The bands take turns, so a listener who stops early still leaves a stratified sample.
    To enlarge a sample, draw again from the scores that it does not hold yet.
    """
    steps = score_steps(scores)
    chosen, turns = [], []
    for (low, high), share in zip(pairwise(strata.edges), strata.shares, strict=True):
        members = np.flatnonzero((steps >= low) & (steps < high))
        chosen.append(rng.choice(members, min(size, len(members)), replace=False))
        turns.append((np.arange(len(chosen[-1])) + rng.random(len(chosen[-1]))) / share)
    return np.concatenate(chosen)[np.argsort(np.concatenate(turns))[:size]]


def estimate(strata: Strata, sample: Sequence[Answer], threshold: float) -> Estimate:
    """Weight each band's share of right answers by its detections at or above `threshold`.

    An unsure answer counts as wrong for the lower limit and as right for the upper one.
    """
    first = math.ceil(round(threshold * STEPS, 6))
    steps = score_steps([one.score for one in sample])
    answers = np.array([{True: 0, False: 1, None: 2}[one.right] for one in sample], dtype=np.intp)
    bands = [(max(low, first), high) for low, high in pairwise(strata.edges)]
    sizes = np.array([sum(strata.counts[low:high]) for low, high in bands])
    right, wrong, unsure = np.array(
        [np.bincount(answers[(steps >= low) & (steps < high)], minlength=3) for low, high in bands]
    ).T
    detections, judged = int(sizes.sum()), int((right + wrong + unsure).sum())
    heard = right + wrong > 0
    if (right + wrong).sum() < LEAST_ANSWERS or sizes[heard].sum() < _LEAST_HEARD * detections:
        return Estimate(threshold, None, 0.0, 1.0, judged, detections)
    precision = np.average(right[heard] / (right + wrong)[heard], weights=sizes[heard])
    low = _lower_limit(sizes, right, wrong + unsure)
    high = 1 - _lower_limit(sizes, wrong, right + unsure)
    return Estimate(threshold, float(np.clip(precision, low, high)), low, high, judged, detections)


def threshold_for(strata: Strata, sample: Sequence[Answer], wanted: float) -> Estimate | None:
    """The lowest threshold whose whole interval reaches the `wanted` precision, or None if none does."""
    for step in np.unique(score_steps([one.score for one in sample if one.right])):
        found = estimate(strata, sample, int(step) / STEPS)
        if found.low >= wanted:
            return found
    return None


def _lower_limit(sizes: NDArray[np.intp], hits: NDArray[np.intp], misses: NDArray[np.intp]) -> float:
    """Of the share of hits in bands of the given sizes.

    Each band's share has a beta distribution. As in the Clopper-Pearson limit, one more miss is assumed, in
    the band where it weighs most. A beta distribution with their weighted mean and variance gives the limit.
    There is no finite-population correction: three right out of three must not make a detector certain.
    """
    from scipy.special import betaincinv

    weights = sizes / sizes.sum()
    seen = np.maximum(hits + misses, 1).astype(float)
    seen[np.argmax(weights * hits / (seen * (seen + 1)))] += 1
    rates = hits / seen
    mean = weights @ rates
    if not mean:
        return 0.0
    # Other audio would fill the bands differently, which the second term allows for.
    variance = weights**2 @ (rates * (1 - rates) / (seen + 1)) + weights @ (rates - mean) ** 2 / sizes.sum()
    strength = max(mean * (1 - mean) / variance - 1, 1e-3)
    return float(betaincinv(mean * strength, (1 - mean) * strength, TAIL))
