"""Whether the animal is about at all. Where it is not, even the best match is another sound."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewcall.audio.source import Audio
from fewcall.methods.base import Clip, spread_examples
from fewcall.methods.frame.scoring import logistic

REACH_FRAMES = 2048  # how far on each side other proposals bear on a score

# Weights in log odds.
_BEST, _LIKELY_SHARE, _AS_ALIKE, _DOUBT, _CROWDING, _BIAS = 1.0, 2.1, 4.5, 1.8, 2.3, 6.6
_LONE_EXAMPLE = 2.5  # its true calls score low too
_ENOUGH_EXAMPLES = 5  # to know how alike the calls are
_CLEAR = 1.5  # the evidence that sets a clear call apart from a doubtful one
_CROWDED = 0.5
_MOST_UNHEARD = 4
_SURELY_STAYS_S, _MAY_STAY_S = 600, 1200
_MOST_SOUGHT = 8


class Expectation(NamedTuple):
    """What the examples foretell. See `Lesson.spacing` and `Lesson.crowding`."""

    n_examples: int
    spacing: float
    crowding: float


def from_sounds(
    times: NDArray, log_odds: NDArray, remoteness: NDArray, expected: Expectation, n_frames: int
) -> NDArray:
    """The chance at each proposal, from those around it, in a recording of `n_frames`."""
    weights = np.exp(2 * log_odds.clip(-4, 7))
    total = sum_nearby(times, weights)
    likely_share = (sum_nearby(times, logistic(log_odds)) + 1) / (sum_nearby(times, np.ones(len(times))) + 3)
    doubtful = sum_nearby(times, logistic(log_odds + _CLEAR) - logistic(log_odds - _CLEAR))
    return logistic(
        _BEST * np.log(total) / 2
        + _LIKELY_SHARE * np.log(likely_share)
        + _as_alike(sum_nearby(times, weights * remoteness) / total, expected)
        - _DOUBT * np.log(_suspicion(expected.crowding, n_frames) * doubtful + 2)
        - _CROWDING * expected.crowding
        + _BIAS
    )


def sum_nearby(times: NDArray, values: NDArray) -> NDArray:
    """For proposals in time order: the sum of `values` within REACH_FRAMES of each."""
    totals = np.r_[0, np.cumsum(values)]
    firsts, stops = (np.searchsorted(times, times + side * REACH_FRAMES) for side in (-1, 1))
    return totals[stops] - totals[firsts]


def _as_alike(remoteness: NDArray, expected: Expectation) -> NDArray | float:
    """Whether the best proposals lie as near the examples as those lie to each other."""
    if expected.n_examples == 1:
        return _LONE_EXAMPLE
    trust = min((expected.n_examples - 1) / (_ENOUGH_EXAMPLES - 1), 1)
    # Bounded, because another individual may lie far from examples that all came from one.
    return _AS_ALIKE * (trust * (np.log(expected.spacing) - remoteness).clip(-2, 0.5)).clip(-1.2)


def _suspicion(crowding: float, n_frames: int) -> float:
    """How much each doubtful sound counts against the animal."""
    # A short recording holds few of them, however busy its place is.
    unheard = np.clip(2 * REACH_FRAMES / n_frames, 1, _MOST_UNHEARD)
    # Where impostors are rare, they are more likely the animal itself, far away.
    return float(unheard * min(np.exp(2 * (crowding - _CROWDED)), 1))


def marked_times(clips: Sequence[Clip], audio: Audio, start_s: float, stop_s: float) -> NDArray:
    """The examples that were marked in this very audio and bear on the span, in seconds."""
    times = []
    for clip, mark in spread_examples(clips, _MOST_SOUGHT):
        time_s = clip.first_sample / clip.audio.rate + mark.start
        if start_s - _MAY_STAY_S < time_s < stop_s + _MAY_STAY_S and clip.lies_in(audio, mark):
            times.append(time_s)
    return np.array(times)


def from_marks(times_s: NDArray, marked_s: NDArray) -> NDArray:
    """A person's mark settles the question for some minutes on each side."""
    away_s = abs(times_s[:, None] - marked_s).min(axis=1, initial=_MAY_STAY_S)
    return np.interp(away_s, [_SURELY_STAYS_S, _MAY_STAY_S], [1, 0])
