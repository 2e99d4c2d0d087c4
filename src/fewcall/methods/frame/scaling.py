"""Choosing the time scale and the band from the examples."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from fewcall.audio.source import ArrayAudio
from fewcall.events import Mark
from fewcall.features.floor import across_bands
from fewcall.features.scaled import USABLE, Scale, hann
from fewcall.methods.base import Clip

_MOST_MEASURED = 40
_MOST_WINDOWS = 400
_TOP_OVER_CENTRE = 4


def choose_scale(clips: Sequence[Clip]) -> Scale:
    """The spectrogram that suits the examples, centred where they stand out."""
    examples = [(clip.audio, mark) for clip in clips for mark in clip.examples]
    duration = _typical(np.array([mark.end - mark.start for _, mark in examples]))
    measured = examples[:: -(-len(examples) // _MOST_MEASURED)]
    highest = USABLE * max(audio.rate for audio, _ in examples)
    lowest = min(max(2 / duration, 8.0), highest / 8)
    hertz = np.geomspace(lowest, highest, 400)

    excess = np.array([_excess_db(audio, mark, duration, hertz) for audio, mark in measured])
    # Each example has one vote, so a loud stray mark cannot draw the band away.
    excess = (excess / excess.max(axis=1, keepdims=True).clip(3)).mean(axis=0)
    weight = ((excess - 0.5 * excess.max()).clip(0) ** 2 + 1e-12) * hertz**0.3
    share = np.cumsum(weight) / weight.sum()
    centre = float(hertz[np.searchsorted(share, 0.5)])
    return scale_for(duration, centre, highest)


def scale_for(duration_s: float, centre_hz: float, highest_hz: float) -> Scale:
    hop_s = duration_s / _frames_per_call(duration_s)
    return Scale(hop_s, centre_hz, min(_TOP_OVER_CENTRE * centre_hz, highest_hz))


def _typical(durations: NDArray) -> float:
    median = np.median(durations)
    return float(np.exp(np.log(durations.clip(median / 3, median * 3)).mean()))


def _frames_per_call(duration_s: float) -> float:
    """Long sounds are mostly phrases of several notes, and need more frames to show them."""
    return float(np.interp(np.log(duration_s), np.log([0.2, 1.2]), [9, 17]))


def _excess_db(audio: ArrayAudio, mark: Mark, typical_s: float, hertz: NDArray) -> NDArray:
    """How far the mark's spectrum rises above that of its surroundings; zero outside its box."""
    size = int(2 ** np.clip(np.round(np.log2(min(typical_s / 4, 0.1) * audio.rate)), 5, 12))
    samples = np.pad(audio.samples, (0, size)) if audio.n_samples < size else audio.samples
    windows = sliding_window_view(samples, size)
    n_fft = max(size, 256)

    def spectra(start_s: float, stop_s: float) -> NDArray:
        count = int(np.clip((stop_s - start_s) * audio.rate / (size / 2), 3, _MOST_WINDOWS))
        centres = np.linspace(start_s, stop_s, count + 2)[1:-1] * audio.rate
        chosen = windows[(centres - size / 2).astype(int).clip(0, len(windows) - 1)]
        power = np.abs(np.fft.rfft(chosen * hann(size), n_fft)) ** 2
        return sliding_window_view(np.pad(power, ((0, 0), (2, 2)), "edge"), 5, axis=1).mean(axis=-1)

    reach = 4 * max(typical_s, mark.end - mark.start)
    around = spectra(max(0, mark.start - reach), min(len(samples) / audio.rate, mark.end + reach))
    inside = spectra(mark.start, mark.end).mean(axis=0)
    least = inside.mean() * 1e-7 + 1e-20
    background = np.quantile(around, 0.4, axis=0)
    if len(samples) / audio.rate < 2.5 * (mark.end - mark.start):  # a clip of little but the call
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
