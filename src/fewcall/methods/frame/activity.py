"""Where anything rises above the noise in a call's bands. The proposer is spared the rest."""

import numpy as np
from numpy.typing import NDArray

from fewcall.features.scaled import Array
from fewcall.methods.frame.model import MARGIN

_BAND_SLACK = 4  # for other individuals
_FEWEST_FRAMES = 300  # in which to measure the noise
_SPREADS = 3.5  # how far a sound must rise, in steps from the 5% to the 25% quantile
_SURELY_SOUND = 0.6  # 12 dB above the floor, so that a chorus is never taken for noise
_QUIET_KEPT = 12  # frames on each side of a sound


def call_bands(mean_spectrogram: Array) -> slice:
    """From the lowest to the highest band in which the examples are strong."""
    spectrum = mean_spectrogram[MARGIN:-MARGIN].max(axis=0)
    # Blank marks have a negative peak, of which half is more than the whole.
    strong = np.flatnonzero(spectrum >= min(0.5 * spectrum.max(), spectrum.max()))
    return slice(max(strong[0] - _BAND_SLACK, 0), min(strong[-1] + _BAND_SLACK + 1, len(spectrum)))


def active_frames(levels: Array) -> NDArray:
    """The indices of the frames near a sound, given the levels (n_frames, n_bands) in the call's bands."""
    if len(levels) < _FEWEST_FRAMES:
        return np.arange(len(levels))
    by_band = np.ascontiguousarray(levels.T)
    loudest = (by_band[:, :-2] + by_band[:, 1:-1] + by_band[:, 2:]).max(axis=0) / 3
    quietest, quiet = np.sort(loudest)[[len(loudest) // 20, len(loudest) // 4]]
    sounding = loudest > min(quiet + _SPREADS * (quiet - quietest), _SURELY_SOUND)
    return np.flatnonzero(
        np.convolve(sounding, np.ones(2 * _QUIET_KEPT + 1))[_QUIET_KEPT - 1 : 1 - _QUIET_KEPT]
    )
