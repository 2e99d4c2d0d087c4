"""When two stretches are the same call, and which detections are right: the DCASE rule, used throughout.

Intervals are arrays of shape (n, 2) or wider: start and end in seconds. A detection can match a reference
when their intersection over union (IoU) is strictly above 0.3, and as many pairs as possible are matched.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fewcall.errors import InputError

MIN_IOU = 0.3
PAIRS_AT_ONCE = 200_000
MAX_PAIRS = 20_000_000


@dataclass(frozen=True)
class Counts:
    """True positives, false positives and misses. A rate with nothing to count is 0."""

    tp: int = 0
    fp: int = 0
    fn: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(self.tp + other.tp, self.fp + other.fp, self.fn + other.fn)

    @property
    def precision(self) -> float:
        return self.tp and self.tp / (self.tp + self.fp)

    @property
    def recall(self) -> float:
        return self.tp and self.tp / (self.tp + self.fn)

    @property
    def f(self) -> float:
        return self.tp and self.tp / (self.tp + (self.fp + self.fn) / 2)


class Matching(NamedTuple):
    """For each detection: the index of its reference or -1, and whether an unsure reference forgives it."""

    reference: NDArray[np.intp]
    forgiven: NDArray[np.bool_]
    counts: Counts


def overlap(start: ArrayLike, end: ArrayLike, starts: ArrayLike, ends: ArrayLike) -> NDArray[np.float64]:
    """Intersection over union, element by element."""
    shared = np.minimum(end, ends) - np.maximum(start, starts)
    spanned = np.maximum(end, ends) - np.minimum(start, starts)
    return np.divide(shared, spanned, out=np.zeros(np.shape(shared)), where=shared > 0)


def same_call(start: ArrayLike, end: ArrayLike, starts: ArrayLike, ends: ArrayLike) -> NDArray[np.bool_]:
    """The one rule by which marks, verdicts and detections are taken to be about the same sound."""
    return overlap(start, end, starts, ends) > MIN_IOU


def match(references: np.ndarray, detections: np.ndarray, unsure: np.ndarray | None = None) -> Matching:
    """Match detections to references, then the leftovers to `unsure`, each of which forgives one."""
    forgiven = np.zeros(len(detections), bool)
    if unsure is None or not len(unsure):
        reference = _pair_up(references, detections)
    else:
        reference = _pair_up_officially(references, detections)
        forgiven[reference < 0] = _pair_up(unsure, detections[reference < 0]) >= 0
    tp = int((reference >= 0).sum())
    return Matching(
        reference, forgiven, Counts(tp, len(detections) - tp - int(forgiven.sum()), len(references) - tp)
    )


def pair_up(references: np.ndarray, detections: np.ndarray, n_detections: int) -> NDArray[np.intp]:
    """Each detection's reference or -1, choosing as many as possible of the `qualifying_pairs`."""
    from scipy.sparse import csr_matrix  # slow to import, and `detect` needs only `same_call`
    from scipy.sparse.csgraph import maximum_bipartite_matching

    partner = np.full(n_detections, -1, np.intp)
    if len(references):
        graph = csr_matrix((np.ones(len(references), bool), (references, detections)))
        chosen = maximum_bipartite_matching(graph, perm_type="column")
        partner[chosen[chosen >= 0]] = np.flatnonzero(chosen >= 0)
    return partner


def _pair_up(references: np.ndarray, detections: np.ndarray) -> NDArray[np.intp]:
    return pair_up(*qualifying_pairs(references, detections), len(detections))


def _pair_up_officially(references: np.ndarray, detections: np.ndarray) -> NDArray[np.intp]:
    """Of equally large matchings, the one that DCASE's scorer picks. What it leaves may be forgiven.

    That is Hopcroft and Karp's from a greedy start, with every choice taken in the order of the pairs.
    """
    partner = np.full(len(detections), -1, np.intp)
    rows, columns = qualifying_pairs(references, detections)
    order = np.lexsort((columns, rows))
    options: dict[int, list[int]] = defaultdict(list)
    for reference, detection in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        options[detection].append(reference)
    holder: dict[int, int] = {}
    for detection, own in options.items():
        if (free := next((reference for reference in own if reference not in holder), None)) is not None:
            holder[free] = detection
    while _augment(options, holder):
        pass
    partner[list(holder.values())] = list(holder)
    return partner


def _augment(options: dict[int, list[int]], holder: dict[int, int]) -> bool:
    """Add pairs along the shortest paths from spare detections to free references, if there are any."""
    held = {detection: reference for reference, detection in holder.items()}
    layer = [detection for detection in options if detection not in held]
    claims: dict[int, list[int]] = {}
    free: list[int] = []
    while layer and not free:
        reached: dict[int, list[int]] = defaultdict(list)
        for detection in layer:
            for reference in options[detection]:
                if reference not in claims:
                    reached[reference].append(detection)
        claims |= reached
        free = [reference for reference in reached if reference not in holder]
        layer = [holder[reference] for reference in reached if reference in holder]
    tried: set[int] = set()
    for end in free:
        path = [(end, -1)]  # each reference, and the detection that gives it up
        while path:
            taker = next((one for one in claims[path[-1][0]] if one not in tried), None)
            if taker is None:
                path.pop()
                continue
            tried.add(taker)
            if taker in held:
                path.append((held[taker], taker))
                continue
            for reference, former in reversed(path):
                holder[reference], taker = taker, former
            break
    return bool(free)


def bands_meet(low: ArrayLike, high: ArrayLike, other_low: ArrayLike, other_high: ArrayLike) -> NDArray:
    """Whether two frequency bands have anything in common."""
    return np.minimum(high, other_high) >= np.maximum(low, other_low)


def qualifying_pairs(
    references: np.ndarray, detections: np.ndarray, shifts: tuple[ArrayLike, ArrayLike] = (0.0, 0.0)
) -> tuple[np.ndarray, np.ndarray]:
    """The indices of the references and detections that are the same call.

    `shifts`, in seconds for each of either, set those of different recordings far apart.
    """
    if not (len(references) and len(detections)):
        return np.empty(0, np.intp), np.empty(0, np.intp)
    # Only detections that start near a reference, measured in its length, can reach the IoU.
    starts, ends = np.add(detections[:, 0], shifts[1]), np.add(references[:, 1], shifts[0])
    order = np.argsort(starts, kind="stable")
    first = np.searchsorted(starts[order], ends - (references[:, 1] - references[:, 0]) * 1.01 / MIN_IOU)
    number = np.maximum(np.searchsorted(starts[order], ends) - first, 0)
    before = np.cumsum(number) - number
    if number.sum() > MAX_PAIRS + 10 * (len(references) + len(detections)):
        raise InputError(
            "Thousands of these events overlap one another. Check that the times are in seconds."
        )
    cuts = np.flatnonzero(np.diff(before // PAIRS_AT_ONCE, prepend=-1, append=-1))
    pairs = []
    for low, high in pairwise(cuts):
        rows = np.repeat(np.arange(low, high), number[low:high])
        columns = order[first[rows] + np.arange(len(rows)) + before[low] - before[rows]]
        one, other = references[rows], detections[columns]
        qualifies = same_call(one[:, 0], one[:, 1], other[:, 0], other[:, 1])
        pairs.append((rows[qualifies], columns[qualifies]))
    return np.concatenate([rows for rows, _ in pairs]), np.concatenate([columns for _, columns in pairs])
