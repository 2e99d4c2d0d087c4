"""The support set: the examples as the networks see them, and sounds known not to be the call."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from fewcall.features.scaled import Array
from fewcall.matching import same_call
from fewcall.methods.frame.boxes import lengths, overlap_over_union, overlaps
from fewcall.methods.frame.grid import GridClip
from fewcall.methods.frame.model import Model, Sounds, join
from fewcall.methods.frame.proposing import Patch, Proposer, cut_patch, representatives

TILE = 2048  # frames
_MOST_EXAMPLES, _MOST_COUNTER_EXAMPLES, _MOST_UNMARKED = 48, 96, 32


class Support:
    def __init__(
        self, model: Model, centre_hz: float, examples: Sequence[Patch], clips: Sequence[GridClip] = ()
    ) -> None:
        """Negatives come from the counter-examples and the fully marked stretches of `clips`."""
        self.proposer, self._centre_hz = Proposer(model, examples), centre_hz
        self._model, described = model, self.proposer.examples
        self._examples = described.where(representatives(model, described, _MOST_EXAMPLES))
        # The judge needs a negative to look at, and ignores one whose score is zero.
        self._negatives = described.where(np.array([0]))._replace(scores=np.zeros(1, np.float32))
        known = [self._negatives, *self._hardest_unmarked(clips)]
        if countered := [sounds for clip in clips for sounds in self._countered(clip)]:
            sounds = join(countered)
            known.append(sounds.where(representatives(model, sounds, _MOST_COUNTER_EXAMPLES)))
        self._negatives = join(known)

    def judge(self, sounds: Sounds) -> Array:
        """See `Model.judge`."""
        return self._model.judge(sounds, self._examples, self._negatives, self._centre_hz)

    def _countered(self, clip: GridClip) -> Iterator[Sounds]:
        """The counter-examples as the proposer boxes them, which may differ from how a person did."""
        for box in clip.counter_examples:
            if sounds := self.proposer.sounds(clip.levels, int(box[0]), int(box[1]) + 1):
                same = overlap_over_union(box[None], sounds.boxes)[0] > 0.5
                same &= ~same_call(*sounds.boxes.T[..., None], *clip.examples.T).any(axis=1)
                if same.any():
                    yield sounds.where(same)
                    continue
            yield self.proposer.describe_marks([cut_patch(self._model, clip.levels, box)])

    def _hardest_unmarked(self, clips: Sequence[GridClip]) -> list[Sounds]:
        """Of the proposals in the stretches where every call was marked, the best that touch no mark."""
        hardest: list[Sounds] = []
        logits: NDArray = np.empty(0)
        for clip in clips:
            known = min(clip.exhaustive_frames, clip.levels.n_frames)
            marked = np.vstack([clip.examples, clip.unsure])
            for first in range(0, known, TILE):
                if sounds := self.proposer.sounds(clip.levels, first, min(first + TILE, known)):
                    clear = overlaps(sounds.boxes, marked).sum(axis=1) < 0.2 * lengths(sounds.boxes)
                    clear &= sounds.boxes[:, 1] < known
                    logits = np.r_[logits, self.judge(sounds)[clear]]
                    best = np.argsort(-logits)[:_MOST_UNMARKED]
                    hardest, logits = [join([*hardest, sounds.where(clear)]).where(best)], logits[best]
        return hardest


def example_patches(model: Model, clips: Sequence[GridClip]) -> list[Patch]:
    return [
        cut_patch(model, clip.levels, box, in_band)
        for clip in clips
        for box, in_band in zip(clip.examples, clip.in_band, strict=True)
    ]
