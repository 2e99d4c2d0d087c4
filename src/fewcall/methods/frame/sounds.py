"""Proposing sounds that may be the call, and describing them for the judge."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewcall.features.scaled import Array
from fewcall.methods.frame.bands import measure_bands
from fewcall.methods.frame.boxes import is_repeat, lengths
from fewcall.methods.frame.levels import Levels
from fewcall.methods.frame.model import VIEWS, Model

WEAKEST_PROPOSAL = 0.1
_PROPOSER_REACH = 96  # frames on each side that the proposer looks at
_DESCRIBED_AT_ONCE = 16
_SAME = 0.05  # the distance between two boxes on one sound


class Sounds(NamedTuple):
    boxes: NDArray[np.float64]  # in frames, shape (n, 2)
    scores: Array  # the proposer's
    descriptions: Array
    bands: Array  # lowest and highest, shape (n, 2)

    def where(self, chosen: NDArray) -> "Sounds":
        return Sounds(*(column[chosen] for column in self))


def join(parts: list[Sounds]) -> Sounds:
    return Sounds(*map(np.concatenate, zip(*parts, strict=True)))


def distances(rows: Sounds, columns: Sounds) -> Array:
    """Squared distances between the learned views of each pair of sounds."""
    a, b = (sounds.descriptions[:, VIEWS[0] : sum(VIEWS)] for sounds in (rows, columns))
    return ((a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T).clip(0) + _SAME


def crop(model: Model, levels: Levels, boxes: NDArray) -> Array:
    reach = lengths(boxes) / 2 + 1
    first, frames = levels.around((boxes[:, 0] - reach).min(), (boxes[:, 1] + reach).max())
    return model.run("crop", frames, boxes - first)[0]


@dataclass(frozen=True)
class Listener:
    """The networks, attending to one call."""

    model: Model
    portrait: Array
    prototypes: Array
    lengths: NDArray  # of the prototypes' examples, in frames

    def propose(self, levels: Levels, first: int, stop: int) -> tuple[NDArray, Array]:
        """The boxes and scores of the proposals that peak in frames [first, stop)."""
        begin, frames = levels.around(first - _PROPOSER_REACH, stop + _PROPOSER_REACH)
        scores, frame_boxes = self.model.run("propose", frames, self.portrait, self.prototypes, self.lengths)
        # Digital silence is level and flat, and nothing in it is a sound.
        peaks = np.flatnonzero(scores > WEAKEST_PROPOSAL)
        peaks = peaks[frames[peaks].any(axis=1)]
        scores, boxes = scores[peaks], frame_boxes[peaks].astype(np.float64) + begin
        kept = ~is_repeat(boxes, scores) & (peaks + begin >= first) & (peaks + begin < stop)
        return boxes[kept], scores[kept]

    def describe(self, crops: Array, boxes: NDArray, scores: Array) -> Sounds:
        batches = [slice(i, i + _DESCRIBED_AT_ONCE) for i in range(0, len(boxes), _DESCRIBED_AT_ONCE)]
        parts = [self.model.run("describe", crops[i], lengths(boxes[i]), self.portrait) for i in batches]
        descriptions, bands = map(np.concatenate, zip(*parts, strict=True))
        return Sounds(boxes, scores, descriptions, measure_bands(crops, bands))

    def sounds(self, levels: Levels, first: int, stop: int) -> Sounds | None:
        """The described proposals that peak in frames [first, stop), in time order, if there are any."""
        boxes, scores = self.propose(levels, first, stop)
        if not len(boxes):
            return None
        order = np.argsort(boxes.sum(axis=1))
        return self.describe(crop(self.model, levels, boxes[order]), boxes[order], scores[order])
