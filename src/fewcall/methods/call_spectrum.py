"""Which frequencies the examples occupy, for the methods whose spectrogram does not follow the call."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fewcall.audio.source import Audio
from fewcall.errors import BandError
from fewcall.events import Band, Mark
from fewcall.features.stft import Stft
from fewcall.methods.base import Clip, spread_examples


@dataclass(frozen=True, eq=False)
class CallSpectrum:
    """`share_below[i]` of what the examples add to their surroundings lies at or under `hz[i]`."""

    hz: NDArray[np.floating]
    share_below: NDArray[np.floating]

    @classmethod
    def of(cls, clips: Sequence[Clip]) -> "CallSpectrum":
        examples = spread_examples(clips, 20)
        rate = max(clip.audio.rate for clip, _ in examples)
        typical_s = float(np.median([mark.end - mark.start for _, mark in examples]))
        size = 2 ** int(np.clip(math.log2(max(typical_s * rate, 1)), 5, 10))
        stft = Stft(rate, size, size // 2)
        prominences = [_prominence(stft, clip, mark) for clip, mark in examples]
        return cls(stft.frequencies, np.median(np.cumsum(prominences, axis=1), axis=0))

    def quantile_hz(self, share: float) -> float:
        return float(self.hz[np.searchsorted(self.share_below, share)])

    @property
    def band(self) -> Band:
        half_bin = float(self.hz[1]) / 2
        low, high = self.quantile_hz(0.05) - half_bin, self.quantile_hz(0.95) + half_bin
        return Band(max(low, 0.0), min(high, float(self.hz[-1])))

    def require_held_by(self, audio: Audio) -> None:
        middle_hz = self.quantile_hz(0.5)
        if middle_hz > audio.rate / 2:
            raise BandError(
                f"{audio.name} holds sound up to {audio.rate / 2:,.0f} Hz, but the call lies around "
                f"{middle_hz:,.0f} Hz. Search recordings with a higher sample rate."
            )


def _prominence(stft: Stft, clip: Clip, mark: Mark) -> NDArray[np.float64]:
    """How far each bin of one example stands above its surroundings; sums to 1."""
    n_frames = stft.n_frames(clip.audio)
    first = min(round(mark.start * stft.frames_per_s), n_frames - 1)
    last = min(max(round(mark.end * stft.frames_per_s), first + 1), first + 4000, n_frames)
    context = max(last - first, 100)
    start = max(first - context, 0)
    power = stft.magnitudes(clip.audio, start, min(last + context, n_frames)).astype(np.float64) ** 2
    call = power[first - start : last - start].mean(axis=0)
    around = np.quantile(power, 0.3, axis=0) + 1e-5 * call.max() + 1e-30
    # Steady noise averages under three times its 30th percentile.
    weight = np.maximum(call / around - 6, 0)
    if not weight.any():
        weight = call + 1e-30
    if mark.band is not None:
        boxed = (stft.frequencies >= mark.band.low_hz) & (stft.frequencies <= mark.band.high_hz)
        weight = (weight + 1e-9 * weight.max()) * boxed if boxed.any() else weight
    return weight / weight.sum()
