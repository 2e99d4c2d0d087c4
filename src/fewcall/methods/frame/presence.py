"""Whether the animal is about at all. Where it is not, even the best match is another sound."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fewcall.audio.source import Audio
from fewcall.methods.base import Clip, spread_examples
from fewcall.methods.frame.scoring import COMPANY_FRAMES, doubt, logistic, sum_nearby

# Weights in log odds.
_BEST, _AS_ALIKE, _DOUBT, _CROWDING, _BIAS = 1.2, 4.2, 2.6, 2.0, 5.8
_CROWDED = 0.5
_USUAL_SPACING = 1.5  # for a lone example
_SURELY_STAYS_S, _MAY_STAY_S = 600, 1200
_MOST_SOUGHT = 8
_MOST_UNHEARD = 4


def from_sounds(
    times: NDArray, log_odds: NDArray, remoteness: NDArray, *, spacing: float, crowding: float, n_frames: int
) -> NDArray:
    """The chance at each proposal, from those around it.

    It rises with the best of them, and when those lie as near the examples as the examples lie to each
    other. It falls with the number of doubtful ones, and with the evidence that impostors usually get.
    """
    weights = np.exp(2 * log_odds.clip(-4, 7))
    total = sum_nearby(times, weights)
    usual = np.log(spacing if np.isfinite(spacing) else _USUAL_SPACING)
    as_alike = (usual - sum_nearby(times, weights * remoteness) / total).clip(-2, 0.5)
    # A short recording holds few doubtful sounds however busy its place is.
    unheard = np.clip(2 * COMPANY_FRAMES / n_frames, 1, _MOST_UNHEARD)
    # Where impostors are rare, the doubtful sounds are more likely the animal itself, far away.
    suspect = min(np.exp(2 * (crowding - _CROWDED)), 1)
    best, doubtful = np.log(total) / 2, np.log(unheard * suspect * doubt(times, log_odds) + 2)
    return logistic(_BEST * best + _AS_ALIKE * as_alike - _DOUBT * doubtful - _CROWDING * crowding + _BIAS)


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
