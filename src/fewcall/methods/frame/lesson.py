"""What the marks teach: the examples as the networks see them, and sounds known not to be the call."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewcall.features.scaled import Array, Scale
from fewcall.methods.frame.boxes import lengths, overlap_over_union, overlaps
from fewcall.methods.frame.levels import Levels
from fewcall.methods.frame.marked import Marked
from fewcall.methods.frame.model import Model
from fewcall.methods.frame.sounds import Listener, Sounds, crop, distances, join

TILE = 2048
UNKNOWN_CROWDING = 0.0  # low, because a false absence is harder to notice than a false alarm
_MOST_PROTOTYPES, _MOST_EXAMPLES, _MOST_BACKGROUND = 10, 32, 32
_ENCODER_REACH = 16
_MARKED_SCORE = 0.6  # stands in for the proposer's score of a sound that a person marked
_FEWEST_TO_COMPARE, _MOST_ODD = 4, 5
_ODD_SCORE, _AGREEING_SCORE = 0.1, 0.5


class _Seen(NamedTuple):
    """A mark and the levels around it."""

    box: NDArray
    crop: Array
    first: int
    frames: Array


@dataclass(frozen=True)
class Lesson:
    listener: Listener
    examples: Sounds
    typical: NDArray  # which examples stand for them all
    negatives: Sounds
    seen: list[_Seen]  # the examples

    def logits(self, sounds: Sounds) -> Array:
        """For sounds in time order: the judge's logit alone and among its neighbours, shape (n, 2)."""
        times = sounds.boxes.mean(axis=1)
        return self.listener.model.run(
            "judge",
            sounds.descriptions,
            sounds.scores,
            times - times[0],
            self.examples.descriptions[self.typical],
            self.negatives.descriptions,
            self.negatives.scores,
        )[0]

    @cached_property
    def spacing(self) -> float:
        """The usual distance from an example to the nearest other one; infinite for a lone example."""
        apart = distances(self.examples, self.examples)
        np.fill_diagonal(apart, np.inf)
        return float(np.median(apart.min(axis=1)))

    def crowding(self, scale: Scale) -> float:
        """The evidence that the best impostors of a minute are expected to get, in a busy place."""
        model, niche = self.listener.model, np.array([[scale.hop_s, scale.centre_hz]])
        if not model.knows_crowding:
            return UNKNOWN_CROWDING
        return float(
            model.run("crowding", self.examples.descriptions[self.typical], self.negatives.scores, niche)[0]
        )

    def odd_examples(self) -> list[int]:
        """The few examples that the others would not propose, when those do find each other."""
        if len(self.seen) < _FEWEST_TO_COMPARE:
            return []
        listener, found = self.listener, np.zeros(len(self.seen))
        for i, example in enumerate(self.seen):
            others = self.typical[:_MOST_PROTOTYPES] != i
            scores, boxes = listener.model.run(
                "propose",
                example.frames,
                listener.portrait,
                listener.prototypes[others],
                listener.lengths[others],
            )
            found[i] = (
                scores * (overlap_over_union(example.box[None] - example.first, boxes)[0] > 0.3)
            ).max()
        odd = np.flatnonzero((found < _ODD_SCORE) & (np.median(found) > _AGREEING_SCORE))
        return odd[np.argsort(found[odd])][:_MOST_ODD].tolist()


def learn(model: Model, clips: Sequence[Marked]) -> Lesson:
    seen = [example for clip in clips for example in _see(model, clip.levels, clip.examples)]
    countered = [counter for clip in clips for counter in _see(model, clip.levels, clip.counter_examples)]
    in_band = np.concatenate([clip.in_band for clip in clips])
    (portrait,) = model.run("portray", np.array([example.crop for example in seen]), in_band)
    examples = _described(Listener(model, portrait, np.empty(0, np.float32), np.empty(0)), seen)
    typical = _representatives(examples, _MOST_EXAMPLES)
    leading = [seen[i] for i in typical[:_MOST_PROTOTYPES]]
    prototypes = [model.run("prototypes", e.frames, e.box[None] - e.first, portrait)[0] for e in leading]
    listener = Listener(
        model, portrait, np.concatenate(prototypes), lengths(np.array([e.box for e in leading]))
    )

    # The judge needs a negative to look at, and ignores one whose score is zero.
    background = examples.where(np.array([0]))._replace(scores=np.zeros(1, np.float32))
    for clip in clips:
        for sounds in _unmarked(listener, clip):
            background = join([background, sounds])
            background = background.where(np.argsort(-background.scores)[:_MOST_BACKGROUND])
    as_proposed = [sounds for clip in clips for sounds in _countered(listener, clip)]
    negatives = join([background, *as_proposed, _described(listener, countered)]) if countered else background
    return Lesson(listener, examples, typical, negatives, seen)


def _see(model: Model, levels: Levels, boxes: NDArray) -> Iterator[_Seen]:
    for box in boxes:
        reach = lengths(box) / 2 + _ENCODER_REACH
        first, frames = levels.around(box[0] - reach, box[1] + reach)
        yield _Seen(box, crop(model, levels, box[None])[0], first, frames)


def _described(listener: Listener, seen: list[_Seen]) -> Sounds:
    crops, boxes = np.array([mark.crop for mark in seen]), np.array([mark.box for mark in seen])
    return listener.describe(crops, boxes, np.full(len(seen), _MARKED_SCORE, np.float32))


def _representatives(examples: Sounds, count: int) -> NDArray:
    """Up to `count` examples, each in turn the one that best stands for those not yet covered."""
    apart = np.sqrt(distances(examples, examples))
    nearest = np.full(len(apart), np.inf, np.float32)
    chosen: list[int] = []
    for _ in range(min(count, len(apart))):
        left_over = np.minimum(apart, nearest).sum(axis=1)
        left_over[chosen] = np.inf
        chosen.append(int(left_over.argmin()))
        nearest = np.minimum(nearest, apart[chosen[-1]])
    return np.array(chosen)


def _countered(listener: Listener, clip: Marked) -> Iterator[Sounds]:
    """The counter-examples as the proposer boxes them, which may differ from how a person did."""
    for box in clip.counter_examples:
        if sounds := listener.sounds(clip.levels, int(box[0]), int(box[1]) + 1):
            same = overlap_over_union(box[None], sounds.boxes)[0] > 0.5
            yield sounds.where(same & ~(overlap_over_union(sounds.boxes, clip.examples) > 0.3).any(axis=1))


def _unmarked(listener: Listener, clip: Marked) -> Iterator[Sounds]:
    """Proposals in the stretch where every call was marked, which touch no mark."""
    known = min(clip.exhaustive_frames, clip.levels.n_frames)
    marked = np.vstack([clip.examples, clip.unsure])
    for first in range(0, known, TILE):
        if sounds := listener.sounds(clip.levels, first, min(first + TILE, known)):
            clear = overlaps(sounds.boxes, marked).sum(axis=1) < 0.2 * lengths(sounds.boxes)
            yield sounds.where(clear & (sounds.boxes[:, 1] < known))
