"""How loud the call's band is around the edges of boxes, in steps much finer than a frame."""

from functools import cache, partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from fewcall.audio.source import Audio
from fewcall.events import Band
from fewcall.features.scaled import USABLE, Array, Scale, hann

STEPS = np.arange(-12, 13) / 6  # frames from an edge, towards the inside of its box
INWARDS = np.array([1, -1])  # at the onset and at the offset
_WIDER = 1.15  # calls begin and end a little outside the band that holds most of their energy
_LEAST_CYCLES, _MOST_BINS = 4, 32
_BIN_STEP = 1.5  # the width of a Hann window's bin
_SAMPLES_AT_ONCE = 1 << 18
_RANGE_DB = 80  # keeps digital silence finite


class FineSpectra:
    """Short windows, heard only at the frequencies of `band`. Those are the same at every sample rate."""

    def __init__(self, scale: Scale, band: Band) -> None:
        low, high = band.low_hz / _WIDER, band.high_hz * _WIDER
        self.hop_s = scale.hop_s
        self._window_s = min(max(scale.hop_s / 3, _LEAST_CYCLES / scale.centre_hz), _MOST_BINS / (high - low))
        self.hertz = np.linspace(low, high, int((high - low) * self._window_s / _BIN_STEP) + 2)
        self._waves = cache(partial(_waves, self.hertz, self._window_s))

    def fit(self, audio: Audio, edges_s: NDArray) -> NDArray[np.bool_]:
        """Which edges have all their windows inside the recording."""
        reach_s = STEPS[-1] * self.hop_s + self._window_s
        return (edges_s >= reach_s) & (edges_s <= audio.n_samples / audio.rate - reach_s)

    def around(self, audio: Audio, boxes: NDArray) -> Array:
        """Power at both edges of boxes in seconds, shape (n, 2, STEPS, hertz)."""
        return self.power(audio, boxes[..., None] + INWARDS[:, None] * STEPS * self.hop_s)

    def power(self, audio: Audio, times_s: NDArray) -> Array:
        """With an axis more than `times_s`, for `hertz`. Windows that stick out are moved inside."""
        waves = self._waves(audio.rate)
        size = len(waves)
        starts = np.rint(times_s.ravel() * audio.rate - size / 2).astype(int).clip(0, audio.n_samples - size)
        order = np.argsort(starts)
        parts = np.empty((len(starts), waves.shape[1]), np.float32)
        for nearby in np.split(order, np.flatnonzero(np.diff(starts[order] // _SAMPLES_AT_ONCE)) + 1):
            first, last = starts[nearby[[0, -1]]].tolist()
            windows = sliding_window_view(audio.read(first, last + size), size)
            parts[nearby] = windows[starts[nearby] - first] @ waves
        parts *= parts
        return (parts[:, ::2] + parts[:, 1::2]).reshape(*times_s.shape, -1)


def _waves(hertz: NDArray, window_s: float, rate: int) -> Array:
    """Windowed cosines and sines, shape (samples, 2 * hertz). For a few bins they beat the FFT."""
    size = max(int(window_s * rate), 1)
    waves = np.exp(2j * np.pi / rate * np.outer(np.arange(size), hertz)) * (hertz <= USABLE * rate)
    return (waves * hann(size)[:, None] / size).astype(np.complex64).view(np.float32)


def rise_db(power: Array, weights: NDArray) -> NDArray:
    """For `FineSpectra.around`: how far each step stands above the quiet outside its edge."""
    # Squared once more, power favours a whistle's few bins over the noise in all the others.
    loudness = np.square(power, dtype=np.float64) @ weights**2
    least = loudness.max(axis=-1, keepdims=True) * 10 ** (-_RANGE_DB / 5) + 1e-300
    level = 5 * np.log10(loudness + least)
    outside = np.sort(level[..., STEPS <= 0])
    quiet = outside[..., : outside.shape[-1] // 2 + 1].mean(axis=-1, keepdims=True)
    # An echo or a box that falls short can fill one side, but seldom both. Noise itself differs by less.
    return level - np.minimum(quiet, quiet.min(axis=-2, keepdims=True) + 3)
