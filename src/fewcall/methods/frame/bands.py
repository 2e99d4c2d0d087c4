"""Each sound's own lowest and highest band, measured where the describer says that it lies."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fewcall.features.scaled import N_BANDS, Array, Scale
from fewcall.methods.base import Clip
from fewcall.methods.frame.model import MARGIN

_SLACK = 8  # bands by which the describer may be wrong
_DEPTH = 1.1  # 22 dB below the peak still belongs to the sound
_CLEAR = 0.4  # a sound must stand 8 dB above its surroundings to be measured
_FEWEST_BOXES = 3
_WIDEST_MARGIN = 6  # bands; a looser box only says where to look


def measure_bands(crops: Array, expected: Array) -> Array:
    """Shape (n, 2), from crops of shape (n, columns, N_BANDS). A faint sound keeps its expected bands."""
    expected = np.sort(expected, axis=1)
    smooth = (crops[:, :-1] + crops[:, 1:]) / 2
    # The quieter side shows the noise, even when a neighbour or an echo fills the other.
    beside = np.minimum(smooth[:, : MARGIN - 1].max(axis=1), smooth[:, 1 - MARGIN :].max(axis=1))
    bands = np.arange(N_BANDS)
    allowed = (bands >= expected[:, :1] - _SLACK) & (bands <= expected[:, 1:] + _SLACK)
    spectrum = smooth[:, MARGIN:-MARGIN].max(axis=1)
    rise = (spectrum - beside.clip(np.median(beside, axis=1, keepdims=True))) * allowed
    highest = rise.max(axis=1, keepdims=True)
    within = rise > np.maximum(highest - _DEPTH, np.maximum(0.5 * highest, _CLEAR))
    measured = np.column_stack([within.argmax(axis=1), N_BANDS - 1 - within[:, ::-1].argmax(axis=1)])
    edges = np.where(highest > 1.5 * _CLEAR, measured, expected)
    return (edges + np.array([-1.5, 1.5])).astype(np.float32)


def band_margins(clips: Sequence[Clip], measured: Array, scale: Scale) -> NDArray:
    """What to add to a sound's two bands to box it as the examples were. `measured` has a row for each."""
    marks = [mark for clip in clips for mark in clip.examples]
    boxed = [i for i, mark in enumerate(marks) if mark.band]
    if len(boxed) < _FEWEST_BOXES:
        return np.zeros(2)
    offsets = scale.bands(np.array([marks[i].band for i in boxed])) - measured[boxed]
    margins = np.median(offsets, axis=0)
    steady = np.median(abs(offsets - margins), axis=0) < abs(margins)
    return margins * (steady & (abs(margins) <= _WIDEST_MARGIN))


def to_hertz(bands: NDArray, margins: NDArray, scale: Scale, n_live: int) -> NDArray:
    """Shape (n, 2). A sound too narrow for the margins keeps its own bands."""
    moved = bands + margins
    moved = np.where(moved[:, 1:] > moved[:, :1], moved, bands)
    return scale.hertz(moved.clip([0, 1], [n_live - 2, n_live - 1]))
