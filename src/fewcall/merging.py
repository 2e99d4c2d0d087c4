"""One row for each sound: its best label, and one of the detectors that share that label."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewcall.events import Event
from fewcall.matching import bands_meet, same_call
from fewcall.methods.base import NOTHING_FOUND, Found, as_found

SHARED_BAND = 0.5  # of the narrower band; with less, two labels at one time are two animals


class Entrant(NamedTuple):
    """One label of one detector. The labels of a detector compete, and those of separate ones do not."""

    label: str
    detector: int = 0
    threshold: float = 0.0


def winners(found: Found, owners: NDArray, entrants: Sequence[Entrant]) -> NDArray[np.bool_]:
    """Which events stay. `found` is in order of start, and `owners` has the number of each one's entrant.

    A sound's label is settled before the thresholds apply, so a higher one never hands it to another.
    """
    labels = np.unique([one.label for one in entrants], return_inverse=True)[1][owners]
    detectors = np.array([one.detector for one in entrants])[owners]
    low, high = found["low_hz"], found["high_hz"]

    def compete(one: NDArray, other: NDArray) -> NDArray:
        shared = np.minimum(high[one], high[other]) - np.maximum(low[one], low[other])
        narrower = np.minimum(high[one] - low[one], high[other] - low[other])
        rivals = (detectors[one] == detectors[other]) & (labels[one] != labels[other])
        return rivals & (shared >= SHARED_BAND * narrower)

    def repeat(one: NDArray, other: NDArray) -> NDArray:
        twins = (detectors[one] != detectors[other]) & (labels[one] == labels[other])
        return twins & bands_meet(low[one], high[one], low[other], high[other])

    kept = np.ones(len(found), bool)
    if len({one.detector for one in entrants}) < len(entrants):
        _keep_best(found, kept, compete)
    kept &= found["score"] >= np.array([one.threshold for one in entrants])[owners]
    if len({one.label for one in entrants}) < len(entrants):
        _keep_best(found, kept, repeat)
    return kept


def by_label(found: Mapping[int, Found], entrants: Sequence[Entrant]) -> dict[str, Found]:
    """The `winners` of a whole recording, from the events of each entrant that searched it."""
    events = np.concatenate([NOTHING_FOUND, *found.values()])
    owners = np.repeat(np.array([*found], int), [len(own) for own in found.values()])
    order = np.lexsort((owners, events["start"]))
    events, owners = events[order], owners[order]
    kept = winners(events, owners, entrants)
    return {
        label: events[kept & np.array([one.label == label for one in entrants])[owners]]
        for label in dict.fromkeys(entrants[number].label for number in found)
    }


def best_labels(found: Mapping[str, Found]) -> dict[str, Found]:
    """`by_label` for the labels of one detector."""
    return by_label(dict(enumerate(found.values())), [*map(Entrant, found)]) if found else {}


class Contest:
    """The `winners` of a recording that arrives span by span."""

    def __init__(self, entrants: Sequence[Entrant]) -> None:
        self._entrants = entrants
        self._waiting: list[tuple[Event, int]] = []

    def settle(self, found: Mapping[int, list[Event]], reached_s: float) -> list[Event]:
        """Take each entrant's events up to `reached_s`, and give those that no later one can displace."""
        if len(self._entrants) == 1:
            return [event for event in found.get(0, ()) if event.score >= self._entrants[0].threshold]
        self._waiting += [(event, number) for number, own in found.items() for event in own]
        self._waiting.sort(key=lambda one: (one[0].start, one[1]))
        rows = as_found([(e.start, e.end, e.score, e.low_hz, e.high_hz) for e, _ in self._waiting])
        following_s = np.minimum(np.r_[rows["start"][1:], math.inf], reached_s)
        gaps = np.flatnonzero(np.maximum.accumulate(rows["end"]) <= following_s)
        settled = gaps[-1] + 1 if len(gaps) else 0
        ready, self._waiting = self._waiting[:settled], self._waiting[settled:]
        kept = winners(rows[:settled], np.array([number for _, number in ready], int), self._entrants)
        return [ready[index][0] for index in np.flatnonzero(kept)]


def _keep_best(found: Found, kept: NDArray, clash: Callable[[NDArray, NDArray], NDArray]) -> None:
    """From the best score down, each event that is still `kept` drops those of the same call that `clash`."""
    starts, ends = found["start"], found["end"]
    pairs, one, step = [np.empty((0, 2), int)], np.flatnonzero(kept), 1
    while len(one := one[one + step < len(found)]):
        one = one[starts[one + step] < ends[one]]
        other = one + step
        same = kept[other] & same_call(starts[one], ends[one], starts[other], ends[other]) & clash(one, other)
        pairs.append(np.column_stack([one[same], other[same]]))
        step += 1
    rivals = np.concatenate(pairs)
    later_wins = found["score"][rivals[:, 1]] > found["score"][rivals[:, 0]]
    rivals[later_wins] = rivals[later_wins, ::-1]
    better = rivals[:, 0]
    for winner, loser in rivals[np.lexsort((better, -found["score"][better]))].tolist():
        if kept[winner]:
            kept[loser] = False
