"""Proposing sounds that may be the call, and describing them for the judge."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewcall.features.scaled import N_BANDS, Array
from fewcall.methods.frame.activity import active_frames, call_bands
from fewcall.methods.frame.bands import measure_bands
from fewcall.methods.frame.boxes import is_repeat, lengths
from fewcall.methods.frame.levels import Levels
from fewcall.methods.frame.model import MOST_PROTOTYPES, WEAKEST_PROPOSAL, Model, Sounds

_PROPOSER_REACH, _ENCODER_REACH = 96, 16  # frames on each side that they look at
_DESCRIBED_AT_ONCE = 64
_MARK_SCORE = 0.2  # stands in for the proposer's score of a box that a person drew


class Patch(NamedTuple):
    """A mark, and the levels around it."""

    box: NDArray
    crop: Array
    first: int
    frames: Array
    in_band: NDArray


def cut_patch(model: Model, levels: Levels, box: NDArray, in_band: NDArray | None = None) -> Patch:
    reach = lengths(box) / 2 + _ENCODER_REACH
    first, frames = levels.around(box[0] - reach, box[1] + reach)
    crop = model.run("crop", frames, box[None] - first)[0][0]
    return Patch(box, crop, first, frames, np.ones(N_BANDS) if in_band is None else in_band)


class Proposer:
    """The proposer and describer, conditioned on examples. The most representative ones are prototypes."""

    def __init__(self, model: Model, examples: Sequence[Patch]) -> None:
        self.model = model
        crops, in_band = np.array([e.crop for e in examples]), np.array([e.in_band for e in examples])
        (self._mean_spectrogram,) = model.run("mean", crops, in_band)
        self._bands = call_bands(self._mean_spectrogram)
        self.examples = self.describe_marks(examples)
        leading = [examples[i] for i in representatives(model, self.examples, MOST_PROTOTYPES)]
        self.lengths = lengths(np.array([e.box for e in leading]))
        self._prototypes = np.concatenate(
            [
                model.run("prototypes", e.frames, e.box[None] - e.first, self._mean_spectrogram)[0]
                for e in leading
            ]
        )

    def sounds(self, levels: Levels, first: int, stop: int) -> Sounds | None:
        """The described proposals that peak in frames [first, stop), in time order, if there are any."""
        boxes, scores = self._propose(levels, first, stop)
        if not len(boxes):
            return None
        order = np.argsort(boxes.sum(axis=1))
        boxes, reach = boxes[order], lengths(boxes[order]) / 2 + 1
        begin, frames = levels.around((boxes[:, 0] - reach).min(), (boxes[:, 1] + reach).max())
        return self._describe(self.model.run("crop", frames, boxes - begin)[0], boxes, scores[order])

    def describe_marks(self, marks: Sequence[Patch]) -> Sounds:
        crops, boxes = np.array([mark.crop for mark in marks]), np.array([mark.box for mark in marks])
        return self._describe(crops, boxes, np.full(len(marks), _MARK_SCORE, np.float32))

    def _propose(self, levels: Levels, first: int, stop: int) -> tuple[NDArray, Array]:
        begin, frames = levels.around(first - _PROPOSER_REACH, stop + _PROPOSER_REACH)
        active = active_frames(frames[:, self._bands])
        if not len(active):
            return np.empty((0, 2)), np.empty(0, np.float32)
        known = self._mean_spectrogram, self._prototypes, self.lengths
        scores, boxes = self.model.run("propose", frames[active], *known)
        peaks = np.flatnonzero(scores > WEAKEST_PROPOSAL)
        # Digital silence is level and flat, and nothing in it is a sound.
        peaks = peaks[np.ptp(frames[active[peaks], :N_BANDS], axis=1) > 0]
        places = begin + active[peaks]
        scores, boxes = scores[peaks], boxes[peaks].astype(np.float64) + (places - peaks)[:, None]
        kept = ~is_repeat(boxes, scores) & (places >= first) & (places < stop)
        return boxes[kept], scores[kept]

    def _describe(self, crops: Array, boxes: NDArray, scores: Array) -> Sounds:
        batches = [slice(i, i + _DESCRIBED_AT_ONCE) for i in range(0, len(boxes), _DESCRIBED_AT_ONCE)]
        mean = self._mean_spectrogram
        parts = [self.model.run("describe", crops[i], lengths(boxes[i]), mean) for i in batches]
        descriptions, bands = map(np.concatenate, zip(*parts, strict=True))
        return Sounds(boxes, scores, descriptions, measure_bands(crops[..., :N_BANDS], bands))


def representatives(model: Model, sounds: Sounds, count: int) -> NDArray:
    """Up to `count` of the sounds, each in turn the one that best stands for those not yet covered."""
    if len(sounds.boxes) <= count:
        return np.arange(len(sounds.boxes))
    views = sounds.descriptions[:, model.learned_views]
    squares = (views * views).sum(axis=1)
    apart = np.sqrt((squares[:, None] + squares - 2 * views @ views.T).clip(0))
    nearest = np.full(len(apart), np.inf, np.float32)
    chosen: list[int] = []
    for _ in range(count):
        left_over = np.minimum(apart, nearest).sum(axis=1)
        left_over[chosen] = np.inf
        chosen.append(int(left_over.argmin()))
        nearest = np.minimum(nearest, apart[chosen[-1]])
    return np.array(chosen)
