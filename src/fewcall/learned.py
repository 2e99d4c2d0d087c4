"""One label of a detector, as its method has learned it."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from fewcall.cores import one_blas_thread
from fewcall.events import Band, Mark
from fewcall.examples.check import ROLES
from fewcall.examples.cut import Excerpt
from fewcall.listening import call_length_s
from fewcall.methods.base import Clip, Method


class LearnedCall:
    """Its attributes are those of a `Detector` of one label. Its counter-examples include rivals' marks."""

    def __init__(self, excerpts: Sequence[Excerpt], method: Method, label: str) -> None:
        self.excerpts = tuple(excerpts)
        self.label = label
        self.threshold = method.threshold
        self.validation: dict[str, Any] | None = None
        self._model_hash = method.model_hash
        with one_blas_thread():
            self.searcher = method.learn(self.clips)
        self.notes = list(self.searcher.notes)
        self.self_test: str = getattr(self.searcher, "self_test", "")

    @property
    def clips(self) -> list[Clip]:
        return [excerpt.clip for excerpt in self.excerpts]

    @property
    def examples(self) -> list[Mark]:
        return marks_in(self.excerpts, "examples")

    @property
    def counter_examples(self) -> list[Mark]:
        return marks_in(self.excerpts, "counter_examples")

    @property
    def band(self) -> Band:
        return self.searcher.band

    @property
    def length_s(self) -> float:
        """The examples' median."""
        return call_length_s(self.clips)

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(self._model_hash.encode())
        for clip in self.clips:
            numbers = [clip.audio.rate, clip.audio.n_samples, clip.exhaustive_s]
            for role in ROLES:
                numbers.append(len(marks := getattr(clip, role)))
                numbers += [x for mark in marks for x in (mark.start, mark.end, *(mark.band or (0, 0)))]
            digest.update(repr([float(number) for number in numbers]).encode())
            digest.update(clip.audio.samples.data)
        return digest.hexdigest()[:16]


def joint_fingerprint(parts: Iterable[object]) -> str:
    return hashlib.sha256(repr([*parts]).encode()).hexdigest()[:16]


def marks_in(excerpts: Iterable[Excerpt], role: str) -> list[Mark]:
    """As they lie in their recordings, of which `file` gives the bare name."""
    return [one.in_recording(mark) for one in excerpts for mark in getattr(one.clip, role)]


def usual_channel(excerpts: Iterable[Excerpt]) -> int:
    """That with most examples, or with the loudest."""
    peaks: dict[int, list[float]] = defaultdict(list)
    for one in excerpts:
        peaks[one.channel] += [peak(one.clip, mark) for mark in one.clip.examples]
    return max(peaks, key=lambda channel: (len(peaks[channel]), sum(peaks[channel])))


def peak(clip: Clip, mark: Mark) -> float:
    rate = clip.audio.rate
    return float(abs(clip.audio.samples[round(mark.start * rate) : round(mark.end * rate)]).max(initial=0))
