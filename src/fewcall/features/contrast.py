"""How far marked sounds stand above their surroundings, frequency by frequency."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from fewcall.audio.source import Audio
from fewcall.events import Mark
from fewcall.features.floor import across_bands
from fewcall.features.scaled import USABLE, hann

_MOST_WINDOWS = 400


def typical_duration(marks: Sequence[Mark]) -> float:
    durations = np.array([mark.end - mark.start for mark in marks])
    median = np.median(durations)
    return float(np.exp(np.log(durations.clip(median / 3, median * 3)).mean()))


def frequencies_for(duration_s: float, rate: int) -> NDArray:
    """Where a call of that length could lie."""
    highest = USABLE * rate
    return np.geomspace(min(max(2 / duration_s, 8.0), highest / 8), highest, 400)


def fills_clip(audio: Audio, mark: Mark) -> bool:
    """Whether the audio holds little but the call."""
    return audio.n_samples / audio.rate < 2.5 * (mark.end - mark.start)


def contrast_db(audio: Audio, mark: Mark, typical_s: float, hertz: NDArray) -> NDArray:
    """How far the mark's spectrum rises above that of its surroundings; zero outside its box."""
    size = int(2 ** np.clip(np.round(np.log2(min(typical_s / 4, 0.1) * audio.rate)), 5, 12))
    size, duration_s = min(size, audio.n_samples), audio.n_samples / audio.rate
    n_fft = max(size, 256)

    def spectra(start_s: float, stop_s: float) -> NDArray:
        count = int(np.clip((stop_s - start_s) * audio.rate / (size / 2), 3, _MOST_WINDOWS))
        centres = np.linspace(start_s, stop_s, count + 2)[1:-1] * audio.rate
        starts = (centres - size / 2).astype(int).clip(0, audio.n_samples - size).tolist()
        windows = np.array([audio.read(start, start + size) for start in starts])
        power = np.abs(np.fft.rfft(windows * hann(size), n_fft)) ** 2
        return sliding_window_view(np.pad(power, ((0, 0), (2, 2)), "edge"), 5, axis=1).mean(axis=-1)

    reach = 4 * max(typical_s, mark.end - mark.start)
    around = spectra(max(0, mark.start - reach), min(duration_s, mark.end + reach))
    inside = spectra(mark.start, mark.end).mean(axis=0)
    least = inside.mean() * 1e-7 + 1e-20
    background = np.quantile(around, 0.4, axis=0)
    if fills_clip(audio, mark):
        background = np.quantile(around, 0.1, axis=0)
        background = np.minimum(background, across_bands(background, len(background) // 8))
    excess = 10 * np.log10((inside + least) / (background + least))
    bins = np.fft.rfftfreq(n_fft, 1 / audio.rate)
    # The lowest bins are few and full of rumble, so their chance rises count for less.
    excess = np.interp(hertz, bins, excess, right=0).clip(0) * hertz / np.hypot(hertz, bins[3])
    if mark.band is not None:
        boxed = (hertz >= mark.band.low_hz) & (hertz <= mark.band.high_hz)
        if boxed.any():
            return (excess + 0.1) * boxed
    return excess
