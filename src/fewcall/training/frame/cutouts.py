"""Finding the calls of a recording's chief animal, with no labels, and telling which are alike."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, signal

from fewcall.features.scaled import N_BANDS, Array
from fewcall.training.frame.chance import Rng, from_db, happens
from fewcall.training.frame.regimes import Regime

_AUDIBLE_DB, _CLEAR_DB = 11, 17
_LENGTHS = (3, 90)  # frames


@dataclass(frozen=True, eq=False)
class Cutout:
    first: int  # its frame in the stretch
    power: Array  # with a peak of 1
    peak_db: float
    band: float  # where its energy is centred
    shape: Array

    @property
    def frames(self) -> int:
        return len(self.power)

    def likeness(self, other: "Cutout") -> float:
        """From 0 to 1. Renditions of one stereotyped call reach 0.85."""
        return float(self.shape @ other.shape) - 0.15 * abs(np.log(self.frames / other.frames))


@dataclass(frozen=True, eq=False)
class Repertoire:
    """A stretch of a recording, and the sounds in the bands of its chief animal."""

    excess: Array  # power beyond that of the noise
    cutouts: list[Cutout]  # in time order
    doubtful: list[Cutout]  # too faint, short or long to serve as calls

    def choose_call(self, rng: Rng) -> tuple[list[Cutout], list[Cutout]]:
        """Sounds to go under one label, led by a typical one, and sounds that clearly differ from them.

        The label stands for one call type, or for all that the animal says.
        """
        seed = self.cutouts[rng.integers(len(self.cutouts))]
        others = [(seed.likeness(other), other) for other in self.cutouts if other is not seed]
        if happens(rng, 0.3):
            kin = [c for like, c in others if like > 0.35 and abs(c.peak_db - seed.peak_db) < 18]
            return [seed, *kin], []
        least = rng.uniform(0.68, 0.85)
        kin = [other for like, other in others if like > least]
        return [seed, *kin], [other for like, other in others if like < least - 0.18]


def find_repertoire(rng: Rng, level_db: Array, regime: Regime) -> Repertoire | None:
    smooth = ndimage.gaussian_filter(level_db, 0.7)
    chief = _chief_bands(smooth, regime.band_of(0))
    # Closing small gaps makes phrases of notes, as some people mark them.
    envelope = ndimage.grey_closing(smooth[:, chief].max(axis=1), int(rng.choice([1, 1, 1, 3, 5, 9])))
    excess = (from_db(level_db) - 3).clip(0)
    sounding = ndimage.gaussian_filter(ndimage.maximum_filter(smooth > 9, 3).astype(np.float32), 0.8)
    cutouts: list[Cutout] = []
    doubtful: list[Cutout] = []
    for first, stop in _segment(envelope, rng.uniform(14, 24)):
        power = excess[first:stop] * sounding[first:stop] + np.float32(1e-6)
        peak = power[:, chief].max()
        spectrum = np.sqrt(power[:, chief]).sum(axis=0)
        band = float(spectrum @ np.arange(N_BANDS)[chief] / spectrum.sum())
        power = (power / peak).clip(max=1)
        cutout = Cutout(first, power, float(envelope[first:stop].max()), band, _shape(power))
        whole = first > 0 and stop < len(envelope) and _LENGTHS[0] <= stop - first <= _LENGTHS[1]
        is_clear = whole and cutout.peak_db > max(_CLEAR_DB, envelope.max() - 28)
        (cutouts if is_clear else doubtful).append(cutout)
    return Repertoire(excess, cutouts, doubtful) if cutouts else None


def _chief_bands(smooth: Array, centre: float) -> slice:
    bands = np.arange(N_BANDS)
    activity = ndimage.gaussian_filter1d(((smooth - _AUDIBLE_DB).clip(0) ** 2).mean(axis=0), 1.5)
    peak = int((activity * np.exp(-0.5 * ((bands - centre) / 12) ** 2)).argmax())
    quiet = bands[activity < 0.2 * activity[peak]]
    return slice(quiet[quiet < peak].max(initial=0), quiet[quiet > peak].min(initial=N_BANDS) + 1)


def _segment(envelope: Array, depth_db: float) -> list[tuple[int, int]]:
    """Each peak of the envelope, out to where it has fallen by `depth_db`, or to its valley or the noise."""
    peaks, facts = signal.find_peaks(np.r_[0, envelope, 0], height=_AUDIBLE_DB, prominence=7)
    drop = np.minimum(np.minimum(0.8 * facts["prominences"], facts["peak_heights"] - 8), depth_db)
    bases = (drop, facts["left_bases"], facts["right_bases"])
    *_, onsets, offsets = signal.peak_widths(np.r_[0, envelope, 0], peaks, 1, bases)
    taken: NDArray = np.zeros(len(envelope), bool)
    spans = []
    for i in np.argsort(-facts["peak_heights"]):
        first, stop = int(np.ceil(onsets[i])) - 1, int(offsets[i])
        if first < stop and not taken[first:stop].any():
            taken[first:stop] = True
            spans.append((first, stop))
    return sorted(spans)


def _shape(power: Array) -> Array:
    columns = ndimage.gaussian_filter(power**0.3, (len(power) / 12, 0.8))
    shape = columns[np.linspace(0, len(power) - 1, 8).round().astype(int)].ravel()
    return shape / np.linalg.norm(shape)
