"""Each label's share of a detector's excerpts, with its rivals' marks as counter-examples."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import median
from typing import NamedTuple

from fewcall.events import Band, Mark
from fewcall.examples.cut import ALL_LABELS, WIDE_CONTEXT, Excerpt
from fewcall.matching import bands_meet
from fewcall.methods.base import even_steps

# Every counter-example slows learning and searching, so a label takes those that it could mistake.
MOST_RIVAL_MARKS, MOST_OF_ONE_RIVAL = 40, 8
LENGTH_RATIO = 3.0  # methods look for nothing much longer or shorter than their examples

Placed = tuple[Excerpt, Mark]


class _Kind(NamedTuple):
    examples: list[Placed]
    length_s: float
    band: Band

    def distance(self, other: "_Kind") -> float:
        ratios = (self.length_s / other.length_s, sum(self.band) / sum(other.band))
        return sum(abs(math.log(ratio)) for ratio in ratios)


def share_out(
    excerpts: Sequence[Excerpt], labels: Sequence[str], least_context_s: float
) -> dict[str, list[Excerpt]]:
    """What each label learns from. The samples are views, so they are held once for all labels."""
    examples = defaultdict(list)
    for excerpt in excerpts:
        for mark in excerpt.clip.examples:
            examples[mark.label].append((excerpt, mark))
    kinds = {label: _kind(examples[label]) for label in sorted(examples)}
    shares = {}
    for label in labels:
        own, rivals = kinds[label], defaultdict(list)
        for excerpt, mark in _rival_marks(label, kinds, excerpts):
            rivals[excerpt].append(mark)
        context_s = max(WIDE_CONTEXT * own.length_s, least_context_s)
        shares[label] = [
            piece for one in excerpts for piece in _seen_by(label, one, rivals[one]).pieces(context_s)
        ]
    return shares


def _kind(examples: list[Placed]) -> _Kind:
    from fewcall.methods.call_spectrum import CallSpectrum  # loads SciPy, which a lone label does without

    clips = [replace(excerpt.clip, examples=(mark,)) for excerpt, mark in examples]
    return _Kind(examples, median(mark.end - mark.start for _, mark in examples), CallSpectrum.of(clips).band)


def _rival_marks(label: str, kinds: dict[str, _Kind], excerpts: Sequence[Excerpt]) -> list[Placed]:
    """From the most similar labels first.

    A label in another band is no rival: its marks may well hold an unmarked call of this one.
    """
    own, spoken_of = kinds[label], defaultdict(list)
    for excerpt in excerpts:
        clip = excerpt.clip
        for mark in (*clip.examples, *clip.counter_examples, *clip.unsure):
            if mark.label == label:
                spoken_of[clip.audio.name].append(excerpt.in_recording(mark))

    def could_be_mistaken(excerpt: Excerpt, mark: Mark) -> bool:
        placed = excerpt.in_recording(mark)
        return 1 / LENGTH_RATIO < (mark.end - mark.start) / own.length_s < LENGTH_RATIO and not any(
            _coincide(one, placed) for one in spoken_of[excerpt.clip.audio.name]
        )

    chosen: list[Placed] = []
    for rival in sorted(kinds.values(), key=own.distance):
        if rival is not own and bands_meet(*own.band, *rival.band) and len(chosen) < MOST_RIVAL_MARKS:
            marks = [placed for placed in rival.examples if could_be_mistaken(*placed)]
            chosen += [marks[index] for index in even_steps(len(marks), MOST_OF_ONE_RIVAL)]
    return chosen[:MOST_RIVAL_MARKS]


def _coincide(one: Mark, other: Mark) -> bool:
    """Neighbouring syllables are often marked with a slight overlap."""
    shared_s = min(one.end, other.end) - max(one.start, other.start)
    return shared_s > 0.2 * min(one.end - one.start, other.end - other.start)


def _seen_by(label: str, excerpt: Excerpt, rivals: list[Mark]) -> Excerpt:
    clip = excerpt.clip
    examples, counter_examples, unsure = (
        [mark for mark in marks if mark.label in (label, ALL_LABELS)]
        for marks in (clip.examples, clip.counter_examples, clip.unsure)
    )
    # A common label may well go on unmarked before a rare one's last mark.
    known_s = min(clip.exhaustive_s, max((mark.end for mark in examples), default=0.0))
    own = replace(
        clip,
        examples=tuple(examples),
        counter_examples=tuple(sorted(counter_examples + rivals, key=lambda mark: mark.start)),
        unsure=tuple(unsure),
        exhaustive_s=known_s,
    )
    return replace(excerpt, clip=own)
