"""Onsets and offsets, placed as the user placed theirs.

The networks know an edge to about half a frame. A person, or a segmenting program, puts it where the
sound passes some level above the quiet beside it, give or take a margin. Level and margin are learned
from the marks, for onsets and offsets apart. Where none reproduce the marks, that edge is left alone.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fewcall.audio.source import Audio
from fewcall.events import Band
from fewcall.features.scaled import Scale
from fewcall.matching import same_call
from fewcall.methods.base import Clip, spread_examples
from fewcall.methods.frame.boxes import lengths
from fewcall.methods.frame.loudness import INWARDS, STEPS, FineSpectra, rise_db

LEAST_SCORE = 0.3  # weaker candidates are many, and mostly have no clear edge
_FEWEST_MARKS, _MOST_MARKS = 3, 40
_LEVELS_DB = np.geomspace(1.5, 40, 20)
_CERTAIN_DB = 4  # a step this far from the level is surely inside or outside the call
_EVIDENCE = 2.5  # the log odds that such a step is worth
_MARGIN_COST = 0.4  # a wide margin suggests that the marks follow something other than the level
_WORST_MISFIT, _WORST_OF_ONE_LENGTH = 0.4, 0.1  # frames
_NOISE_FRAMES = np.linspace(-100, 100, 100)  # around a mark


class Edges:
    """`refined` says whether onsets, and whether offsets, are moved at all."""

    def __init__(self, clips: Sequence[Clip], scale: Scale, band: Band) -> None:
        self._spectra = spectra = FineSpectra(scale, band)
        self.refined = np.zeros(2, bool)
        marks = [
            (clip.audio, box)
            for clip, mark in spread_examples(clips, _MOST_MARKS)
            if spectra.fit(clip.audio, box := np.array([mark.start, mark.end])).all()
        ]
        if len(marks) < _FEWEST_MARKS:
            return
        nearby = [spectra.power(audio, box.mean() + _NOISE_FRAMES * scale.hop_s) for audio, box in marks]
        power = np.array([spectra.around(audio, box) for audio, box in marks])
        # A bin that some clip is too slow to hold would seem free of noise.
        held = power.any(axis=(1, 2)).all(axis=0)
        noise = np.quantile(np.vstack(nearby), 0.2, axis=0).astype(np.float64) + 1e-8 * power.max() + 1e-60
        self._weights = held * noise.min() / noise
        crossings = _crossings(rise_db(power, self._weights), _LEVELS_DB[:, None, None, None])
        margins = np.median(crossings, axis=1)
        misfits = abs(crossings - margins[:, None]).clip(max=1).mean(axis=1) + _MARGIN_COST * abs(margins)
        # A level that the examples only just reach would fail on a quieter call, so the next must do too.
        best = (misfits[:-1] + misfits[1:]).argmin(axis=0)
        self._levels_db, self._margins = _LEVELS_DB[best, None], margins[best, [0, 1]]
        # Marks of one length are more likely points that were widened than calls that never vary.
        marked_s = lengths(np.array([box for _, box in marks]))
        widened = np.ptp(marked_s) < 0.01 * marked_s.mean()
        self.refined = misfits[best, [0, 1]] < (_WORST_OF_ONE_LENGTH if widened else _WORST_MISFIT)

    def refine(self, audio: Audio, calls: NDArray, onsets_s: tuple[float, float]) -> NDArray:
        """Rows of start, end, score and more, in order of start. No onset leaves the range `onsets_s`."""
        if not self.refined.any():
            return calls
        clear = self._spectra.fit(audio, calls[:, :2]) & self.refined
        chosen = np.flatnonzero((calls[:, 2] >= LEAST_SCORE) & clear.any(axis=1))
        if not len(chosen):
            return calls
        boxes = calls[chosen, :2]
        crossings = _crossings(rise_db(self._spectra.around(audio, boxes), self._weights), self._levels_db)
        moved = boxes + INWARDS * (crossings - self._margins) * self._spectra.hop_s
        # A call that stays under the level has its crossing at the last steps.
        sound = clear[chosen] & (crossings < STEPS[-3]) & self._spectra.fit(audio, moved)
        sound[:, 0] &= (moved[:, 0] > onsets_s[0]) & (moved[:, 0] < onsets_s[1])
        moved = np.where(sound, moved, boxes)
        calls = calls.copy()
        calls[chosen, :2] = np.where(same_call(*boxes.T, *moved.T)[:, None], moved, boxes)
        return calls[np.argsort(calls[:, 0], kind="stable")]


def _crossings(rise: NDArray, level_db: NDArray) -> NDArray:
    """Where each row of `rise` passes the level, in frames from its edge.

    It is the mean of all steps, each weighted by how well it parts the quiet ones from the loud, and
    by its nearness to the edge. So a click outside the call, or a dip within it, moves it little.
    """
    loud = ((rise - level_db) / level_db.clip(max=_CERTAIN_DB)).clip(-1, 1)
    odds = np.exp(_EVIDENCE * (loud / 2 - loud.cumsum(axis=-1))) / (1 + STEPS**2)
    return odds @ STEPS / odds.sum(axis=-1)
