"""Cutting the marks out of their recordings, with as much context as the memory budget allows."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import median

import numpy as np

from fewcall.audio.source import ArrayAudio, Audio, Samples
from fewcall.errors import InputError
from fewcall.events import Mark
from fewcall.examples.check import MAX_MARK_SAMPLES, ROLES, MarkedAudio
from fewcall.inputs import AudioInput
from fewcall.matching import bands_meet, same_call
from fewcall.methods.base import Clip

SAMPLE_BUDGET = 24_000_000  # 96 MB for all clips; only one very long mark may pass it
MAX_KEPT_MARKS = 1000
MAX_SAMPLES = MAX_MARK_SAMPLES + SAMPLE_BUDGET
BACKGROUND_BUDGET = 12_000_000
# Context on each side of a mark, in call durations. Many marks bring enough background between them.
WIDE_CONTEXT, NARROW_CONTEXT, LEAST_CONTEXT = 32.0, 4.0, 0.5
FEW_MARKS = 10
BITS = 24
READ_SAMPLES = 1 << 20

# Among several labels, a mark's label says which one it speaks of, and this one stands for all.
ALL_LABELS = ""

SampleRange = tuple[int, int]
ByLabel = dict[str, float]  # of a lone label, only ALL_LABELS


@dataclass(frozen=True, eq=False)
class Excerpt:
    """A clip, and its channel in the recording that `clip.audio.name` names."""

    clip: Clip
    channel: int

    def in_recording(self, mark: Mark) -> Mark:
        audio = self.clip.audio
        moved = _moved(mark, self.clip.first_sample / audio.rate)
        return replace(moved, file=audio.name, channel=self.channel)

    def as_marked(self) -> MarkedAudio:
        """Ready to be cut again."""
        audio = self.clip.audio
        marked = MarkedAudio(
            AudioInput(audio, audio.name), self.channel, audio.name, audio.rate, audio.n_samples
        )
        marked.first_sample = self.clip.first_sample
        self._copy_marks(marked, 0.0, several=False)
        return marked

    def relabelled(self, rename: Callable[[Mark], str]) -> "Excerpt":
        marks = {
            role: tuple(replace(mark, label=rename(mark)) for mark in getattr(self.clip, role))
            for role in ROLES
        }
        return replace(self, clip=replace(self.clip, **marks))  # type: ignore[arg-type]

    def pieces(self, context_s: float) -> list["Excerpt"]:
        """The stretches near its marks, and that which is fully marked, as views of the same samples."""
        if not (self.clip.examples or self.clip.counter_examples):
            return []
        marked, samples = self.as_marked(), self.clip.audio.samples
        spans = [
            *_spans(marked, {ALL_LABELS: context_s}),
            (0, math.floor(self.clip.exhaustive_s * marked.rate)),
        ]
        return [
            _excerpt(marked, samples[start:stop], start) for start, stop in _merged(spans) if stop > start
        ]

    def rejoin(self, marked: MarkedAudio, *, several: bool = False) -> bool:
        """Move the marks back onto `marked` if this was cut from it. Names repeat, so the samples decide."""
        own, first = self.clip.audio, self.clip.first_sample
        stop = first + own.n_samples
        if (own.name, own.rate) != (marked.name, marked.rate) or stop > marked.n_samples:
            return False
        middle = own.n_samples // 2
        probe = own.samples[middle : middle + READ_SAMPLES]
        with marked.source.open(marked.channel) as (audio, _):
            theirs = audio.read(first + middle, first + middle + len(probe))
        if not np.allclose(probe, theirs, rtol=0, atol=1e-4 * _peak(own.samples)):
            return False
        self._copy_marks(marked, first / own.rate, several=several)
        return True

    def _copy_marks(self, marked: MarkedAudio, offset_s: float, *, several: bool) -> None:
        newer = [(role, mark) for role in ROLES[:2] for mark in getattr(marked, role)]
        times = np.array([(mark.start, mark.end) for _, mark in newer]).reshape(-1, 2)
        for role in ROLES:
            for mark in (_moved(mark, offset_s) for mark in getattr(self.clip, role)):
                same = [newer[index] for index in np.flatnonzero(same_call(mark.start, mark.end, *times.T))]
                if not any(not several or _overrules(*new, role, mark) for new in same):
                    getattr(marked, role).append(mark)
        if self.clip.exhaustive_s:
            marked.exhaustive.append((offset_s, offset_s + self.clip.exhaustive_s))


def cut_excerpts(
    recordings: Sequence[MarkedAudio], least_context_s: float, *, several: bool = False
) -> tuple[list[Excerpt], list[str]]:
    """The excerpts, with touching ones merged, and notes for the user.

    With `several` labels, each has the context that suits its own length.
    """
    for marked in recordings:
        marked.examples = _distinct(marked.examples, several)
        marked.counter_examples = _distinct(marked.counter_examples, several)
    lengths = defaultdict(list)
    for mark in (mark for marked in recordings for mark in marked.examples):
        for label in {ALL_LABELS, mark.label if several else ALL_LABELS}:
            lengths[label].append(mark.end - mark.start)
    calls_s = {label: median(own) for label, own in lengths.items()}
    most_s = SAMPLE_BUDGET / 6 / max(marked.rate for marked in recordings)
    floors_s = {label: min(LEAST_CONTEXT * call_s, most_s) for label, call_s in calls_s.items()}
    notes = _thin(recordings, floors_s)
    if _samples_needed(recordings, floors_s) > MAX_SAMPLES:
        raise InputError(
            f"Even one mark of each label is over the {MAX_SAMPLES:,} samples that a detector holds. "
            "Mark shorter calls, or choose fewer labels with --label."
        )
    contexts_s = _contexts(recordings, calls_s, floors_s, least_context_s)

    spare = min(BACKGROUND_BUDGET, max(0, SAMPLE_BUDGET - _samples_needed(recordings, contexts_s)))
    background_share = spare // max(1, sum(len(marked.exhaustive) for marked in recordings))
    excerpts = []
    for marked in recordings:
        spans = _spans(marked, contexts_s)
        for start_s, stop_s in marked.exhaustive:
            stop = min(math.ceil(stop_s * marked.rate), marked.n_samples)
            spans.append((max(round(start_s * marked.rate), stop - background_share), stop))
        with marked.source.open(marked.channel) as (audio, _):
            excerpts += [
                _excerpt(marked, _quantised(audio, start, stop), start)
                for start, stop in _merged(spans)
                if stop > start
            ]
    return excerpts, notes


def _contexts(
    recordings: Sequence[MarkedAudio], calls_s: ByLabel, floors_s: ByLabel, least_s: float
) -> ByLabel:
    n_marks = Counter(
        _label_among(calls_s, mark) for one in recordings for mark in one.examples + one.counter_examples
    )
    contexts_s = {}
    for label, call_s in calls_s.items():
        durations = WIDE_CONTEXT * math.sqrt(FEW_MARKS / max(n_marks[label], FEW_MARKS))
        contexts_s[label] = max(max(NARROW_CONTEXT, durations) * call_s, least_s)
    while _samples_needed(recordings, contexts_s) > SAMPLE_BUDGET and contexts_s != floors_s:
        contexts_s = {label: max(0.8 * own, floors_s[label]) for label, own in contexts_s.items()}
    return contexts_s


def _label_among(labels: ByLabel, mark: Mark) -> str:
    return mark.label if mark.label in labels else ALL_LABELS


def _overrules(role: str, mark: Mark, old_role: str, old: Mark) -> bool:
    """Among several labels, whether a mark replaces an older one at the same time."""
    if mark.band and old.band and not bands_meet(*mark.band, *old.band):
        return False
    if role == "examples":
        return old_role == "examples" or old.label in (mark.label, ALL_LABELS)
    return mark.label in (old.label, ALL_LABELS)


def peak_exponent(samples: Samples) -> int:
    """The power of two that full scale stands for when these samples are stored as integers."""
    return max(math.frexp(_peak(samples))[1], -100)


def _peak(samples: Samples) -> float:
    return float(max(samples.max(), -samples.min()))


def _distinct(marks: list[Mark], several: bool) -> list[Mark]:
    by_time = {(round(mark.start, 7), round(mark.end, 7), mark.label * several): mark for mark in marks}
    return [by_time[times] for times in sorted(by_time)]


def _moved(mark: Mark, offset_s: float) -> Mark:
    return replace(mark, start=mark.start + offset_s, end=mark.end + offset_s, file=None, channel=None)


def _merged(spans: Iterable[SampleRange]) -> list[SampleRange]:
    merged: list[SampleRange] = []
    for start, stop in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(stop, merged[-1][1]))
        else:
            merged.append((start, stop))
    return merged


def _spans(marked: MarkedAudio, contexts_s: ByLabel) -> list[SampleRange]:
    def around(mark: Mark) -> SampleRange:
        context_s = contexts_s[_label_among(contexts_s, mark)]
        start = math.floor((mark.start - context_s) * marked.rate)
        return max(0, start), min(marked.n_samples, math.ceil((mark.end + context_s) * marked.rate))

    return _merged(map(around, marked.examples + marked.counter_examples))


def _samples_needed(recordings: Sequence[MarkedAudio], contexts_s: ByLabel) -> int:
    return sum(stop - start for marked in recordings for start, stop in _spans(marked, contexts_s))


def _thin(recordings: Sequence[MarkedAudio], contexts_s: ByLabel) -> list[str]:
    """When the marks alone pass the budget, keep an even spread of them and call the others unsure.

    The labels with most marks give way first.
    """
    groups = defaultdict(list)
    for marked in recordings:
        for role in ROLES[:2]:
            for mark in getattr(marked, role):
                groups[role, _label_among(contexts_s, mark)].append((marked, mark))
    examples = [(marked, mark) for marked in recordings for mark in marked.examples]
    largest = {role: max(len(pairs) for key, pairs in groups.items() if key[0] == role) for role, _ in groups}
    total = kept = sum(map(len, groups.values()))
    share = 1.0
    while kept > sum(role == "examples" for role, _ in groups):
        room = min(SAMPLE_BUDGET / _samples_needed(recordings, contexts_s), MAX_KEPT_MARKS / kept)
        if room >= 1:
            break
        share *= min(0.98, room)
        kept = 0
        for marked in recordings:
            marked.examples, marked.counter_examples = [], []
        for (role, _), pairs in groups.items():
            number = min(max(int(share * largest[role]), role == "examples"), len(pairs))
            for index in range(number):
                marked, mark = pairs[(2 * index + 1) * len(pairs) // (2 * number)]
                getattr(marked, role).append(mark)
            kept += number
    if kept == total:
        return []
    used = {id(mark) for marked in recordings for mark in marked.examples}
    for marked, mark in examples:
        if id(mark) not in used:
            marked.unsure.append(mark)
    return [
        f"The marks are more than a detector keeps, so {kept:,} of the {total:,} were used, evenly spread."
    ]


def _excerpt(marked: MarkedAudio, samples: Samples, start: int) -> Excerpt:
    start_s, stop_s = start / marked.rate, (start + len(samples)) / marked.rate
    length_s = len(samples) / marked.rate

    def inside(marks: list[Mark]) -> tuple[Mark, ...]:
        moved = (_moved(mark, -start_s) for mark in marks if mark.start < stop_s and mark.end > start_s)
        return tuple(replace(mark, start=max(mark.start, 0.0), end=min(mark.end, length_s)) for mark in moved)

    known_s = 0.0  # a clip can only say that it is fully marked from its start
    for first_s, last_s in sorted(marked.exhaustive):
        if first_s <= start_s + known_s + 1 / marked.rate:
            known_s = max(known_s, min(last_s - start_s, length_s))
    clip = Clip(
        ArrayAudio(samples, marked.rate, marked.name),
        inside(marked.examples),
        inside(marked.counter_examples),
        inside(marked.unsure),
        known_s,
        marked.first_sample + start,
    )
    return Excerpt(clip, marked.channel)


def _quantised(audio: Audio, start: int, stop: int) -> Samples:
    """The samples on the grid that a detector file stores exactly. 16- and 24-bit audio is on it already."""
    samples = np.empty(stop - start, np.float32)
    for first in range(start, stop, READ_SAMPLES):
        last = min(first + READ_SAMPLES, stop)
        samples[first - start : last - start] = audio.read(first, last)
    shift = BITS - 1 - peak_exponent(samples)
    top = 2 ** (BITS - 1) - 1
    np.rint(np.ldexp(samples, shift, out=samples), out=samples)
    np.ldexp(np.clip(samples, -top, top, out=samples), -shift, out=samples)
    samples += 0.0  # no negative zeros, which integers cannot store
    samples.flags.writeable = False
    return samples
