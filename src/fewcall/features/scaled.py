"""A spectrogram scaled to the call, so that a bat and a whale look alike to the network."""

import math
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from fewcall.audio.source import Audio

Array: TypeAlias = NDArray[np.float32]

N_BANDS = 64
LOWEST = 1 / 6  # of the centre frequency
KNEE = 0.5  # bands are evenly spaced in log(frequency / centre + KNEE)
USABLE = 0.485  # of the sample rate; recorders filter out what lies above
_BAND_GROUPS = 4
_SAMPLES_AT_ONCE = 1 << 19  # keeps a batch of transforms in the processor's cache
_FAST_SIZES = np.array(sorted(a << b for a in (1, 3, 5, 9, 15, 25) for b in range(1, 24)))


@dataclass(frozen=True)
class Scale:
    """Frame k covers [k, k + 1) * hop_s; the bands run from a sixth of `centre_hz` to `top_hz`."""

    hop_s: float
    centre_hz: float
    top_hz: float

    @property
    def window_s(self) -> float:
        """Long enough to resolve the bands, unless that would blur neighbouring frames."""
        sharp = min(48 / self.centre_hz, 2.5 * self.hop_s)
        return max(sharp, min(6 / self.centre_hz, 5 * self.hop_s))

    @property
    def band_step(self) -> float:
        return float(np.log((self.top_hz / self.centre_hz + KNEE) / (LOWEST + KNEE))) / (N_BANDS - 1)

    def hertz(self, bands: NDArray) -> NDArray:
        return ((LOWEST + KNEE) * np.exp(bands * self.band_step) - KNEE) * self.centre_hz

    def bands(self, hertz: NDArray) -> NDArray:
        return np.log((hertz / self.centre_hz + KNEE) / (LOWEST + KNEE)) / self.band_step


def hann(size: int) -> Array:
    return (np.sin(np.pi * (np.arange(size) + 0.5) / size) ** 2).astype(np.float32)


class Spectrogram:
    """Band power on a scale's grid, straight from audio at `rate`, with no resampling."""

    def __init__(self, scale: Scale, rate: int) -> None:
        wanted = max(scale.window_s * rate, 4)
        self._size = int(_FAST_SIZES[np.argmin(abs(np.log(_FAST_SIZES / wanted)))])
        self._window = hann(self._size)
        self._hop = scale.hop_s * rate
        self.fewest_samples = max(self._size, math.ceil(self._hop))  # that make a frame
        self._pool = int(np.ceil(self._hop / (0.6 * self._size)))
        # Padding short windows lets the bands follow a smooth spectrum, not a few coarse bins.
        self._n_fft = self._size * max(1, min(4, round(24 * rate / scale.centre_hz / self._size)))

        centres = scale.hertz(np.arange(N_BANDS))
        self.n_live = int((centres <= USABLE * rate * 1.001).sum())
        bins = np.fft.rfftfreq(self._n_fft, 1 / rate)
        reach = np.maximum(np.gradient(centres), bins[1])
        weights = (1 - abs(bins[:, None] - centres) / reach).clip(0)
        weights[:, self.n_live :] = 0
        weights /= weights.sum(axis=0).clip(1e-9) * self._pool
        self._n_bins = int(np.flatnonzero(weights.any(axis=1)).max(initial=0)) + 1
        weights = weights.repeat(2, axis=0).astype(np.float32)  # for real and imaginary parts
        # A band draws on few bins, so a product for each group of bands skips most of the zeros.
        self._filters = []
        for group in np.split(weights, _BAND_GROUPS, axis=1):
            used = np.flatnonzero(group.any(axis=1))
            parts = slice(used[0], used[-1] + 1) if len(used) else slice(0)
            self._filters.append((parts, group[parts].copy()))

    def n_frames(self, audio: Audio) -> int:
        return int(audio.n_samples / self._hop + 0.5) if audio.n_samples >= self._size else 0

    def power(self, audio: Audio, first: int, stop: int) -> Array:
        """Mean power density in frames [first, stop), shape (n_frames, N_BANDS)."""
        at_once = max(1, _SAMPLES_AT_ONCE // self._n_fft)
        frames_at_once = max(1, at_once // self._pool)
        squares = np.zeros((stop - first, 2 * self._n_bins), np.float32)  # of real and imaginary parts
        for frame in range(first, stop, frames_at_once):
            rows = squares[frame - first : frame - first + frames_at_once]
            steps = np.arange(frame * self._pool, (frame + len(rows)) * self._pool)
            starts = np.rint((steps + 0.5) * (self._hop / self._pool) - self._size / 2).astype(np.int64)
            # Windows stay inside the recording, since padding would look like a click.
            starts = np.minimum(np.maximum(starts, 0), audio.n_samples - self._size)
            for i in range(0, len(starts), at_once):
                parts = self._spectra(audio, starts[i : i + at_once]).reshape(len(rows), -1, rows.shape[1])
                rows += np.einsum("fwb,fwb->fb", parts, parts)
        return np.hstack([squares[:, parts] @ weights for parts, weights in self._filters])

    def _spectra(self, audio: Audio, starts: NDArray) -> Array:
        samples = audio.read(int(starts[0]), int(starts[-1]) + self._size)
        windows = sliding_window_view(samples, self._size)[starts - starts[0]]
        windows *= self._window
        # With a norm, NumPy stays in single precision.
        return np.fft.rfft(windows, self._n_fft, norm="ortho").view(np.float32)[:, : 2 * self._n_bins]
