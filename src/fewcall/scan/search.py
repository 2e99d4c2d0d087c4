"""Searching a listed recording span by span, and joining the spans into its result."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from fewcall.audio import Recording
from fewcall.audio.hearing import Stretches
from fewcall.audio.source import Audio
from fewcall.audio.timeline import Timeline
from fewcall.detector import Detector
from fewcall.errors import AudioError, BandError
from fewcall.inputs import AudioInput
from fewcall.listening import call_length_s, check_time_base, heard_in
from fewcall.merging import Entrant, by_label
from fewcall.methods.base import Found
from fewcall.run.identity import read_facts, size_and_time
from fewcall.run.rows import Facts, FileResult, ListedFile, Status
from fewcall.searching import Target, flood_warning, total_length
from fewcall.spans import WHOLE, Span, search_span, split

SPAN_SAMPLES = 1 << 24  # about six minutes at 48 kHz
_CHANGED = "It changed or vanished while it was being read. Scan again once it is in place."

# For each further stretch searched: the label, the seconds, and its events before labels compete.
OnFound = Callable[[str, float, Found], None]


@dataclass
class SearchedSpan:
    """The search of one span, which came as far as `stopped_at_s` if it was cancelled.

    If the recording was split in this search, `rest` lists its other spans. The dictionaries go by the
    numbers of the `entrants`.
    """

    file: ListedFile
    start_s: float = 0.0
    rest: list[Span] = field(default_factory=list)
    facts: Facts | None = None
    entrants: Sequence[Entrant] = ()
    found: dict[int, Found] = field(default_factory=dict)
    out_of_band: dict[int, str] = field(default_factory=dict)
    notes: Sequence[str] = ()
    flat: dict[int, Stretches] = field(default_factory=dict)
    call_s: dict[int, float] = field(default_factory=dict)
    error: str = ""
    stopped_at_s: float | None = None
    took_s: float = 0.0


@dataclass(frozen=True)
class Plan:
    """How to search the recordings in `root`: with each detector from a threshold up, or with None its own.

    Without `channel`, that is `usual_channel` where a recording has it.
    """

    root: Path
    detectors: Sequence[tuple[Detector, float | None]]
    channel: int | None = None
    usual_channel: int = 1
    time_expansion: float | None = None
    block_s: float | None = None

    @cached_property
    def targets(self) -> list[Target]:
        return [
            target
            for number, (detector, threshold) in enumerate(self.detectors)
            for target in detector.targets(threshold, number)
        ]

    def open(self, file: ListedFile) -> AbstractContextManager[tuple[Audio, int]]:
        source = AudioInput(self.root / file.path, file.path, time_expansion=self.time_expansion)
        return source.open(self.channel, usual_channel=self.usual_channel)

    def search(
        self,
        file: ListedFile,
        span: Span | None,
        *,
        on_found: OnFound | None = None,
        stop: threading.Event | None = None,
    ) -> SearchedSpan:
        """Search `span`, or with None the recording's first. A bad recording raises nothing."""
        began = time.perf_counter()
        searched = SearchedSpan(file, span.start_s if span else 0.0)
        try:
            with self.open(file) as (recording, _):
                assert isinstance(recording, Recording)
                span, *searched.rest = [span] if span else self._split(recording)
                self._search(recording, span, searched, on_found, stop)
        except Exception as error:  # whatever one file does, the scan goes on
            searched.error = describe_failure(error, self.root / file.path)
        searched.took_s = time.perf_counter() - began
        return searched

    def _split(self, recording: Recording) -> list[Span]:
        shortest = [target.searcher.span_s for target in self.targets]
        if None in shortest:
            return [WHOLE]
        span_s = self.block_s or max(SPAN_SAMPLES / recording.rate, *filter(None, shortest))
        return split(recording.duration_s, span_s)

    def _search(
        self,
        recording: Recording,
        span: Span,
        searched: SearchedSpan,
        on_found: OnFound | None,
        stop: threading.Event | None,
    ) -> None:
        searched.facts = read_facts(recording, with_gaps=not span.start_s)
        searched.entrants = [target.entrant for target in self.targets]
        fitting = []
        for number, target in enumerate(self.targets):
            try:
                check_time_base(target.clips, recording, self.time_expansion)
                fitting.append(number)
            except BandError as error:
                searched.out_of_band[number] = describe_failure(error, recording.path)

        def tell(index: int, seconds: float, found: Found) -> None:
            if on_found:
                on_found(self.targets[fitting[index]].label, seconds, found)

        searchers = [self.targets[number].search for number in fitting]
        results = search_span(recording, searchers, span, on_found=tell, stop=stop)
        stops = []
        for number, result in zip(fitting, results, strict=True):
            searched.found[number], searched.flat[number] = result.found, result.flat
            searched.call_s[number] = call_length_s(self.targets[number].clips)
            if isinstance(result.error, BandError):
                searched.out_of_band[number] = describe_failure(result.error, recording.path)
            elif result.error:
                raise result.error
            elif result.reached_s < (span.stop_s or recording.duration_s):
                stops.append(result.reached_s)
        searched.stopped_at_s = min(stops, default=None)
        searched.notes = recording.notes
        if size_and_time(recording.path) != (searched.file.size, searched.file.modified_ns):
            searched.error = _CHANGED


def join_spans(spans: Sequence[SearchedSpan]) -> FileResult:
    """One recording's result, the same however it was split. If cancelled, up to the first gap."""
    spans = sorted(spans, key=lambda span: span.start_s)
    path, facts = spans[0].file.path, spans[0].facts
    errors = [span.error for span in spans if span.error]
    if errors or facts is None or any(_without_gaps(span.facts) != _without_gaps(facts) for span in spans):
        return FileResult(path, "failed", cause=errors[0] if errors else _CHANGED)

    entrants = spans[0].entrants
    unfit = {number: cause for span in spans for number, cause in span.out_of_band.items()}
    # The shortest call last, as it is the one by which a label's effort goes.
    fit = sorted(spans[0].found.keys() - unfit, key=lambda number: -spans[0].call_s[number])
    labels = {entrants[number].label: number for number in fit}
    out_of_band = {entrants[number].label: cause for number, cause in sorted(unfit.items())}
    notes = [
        f"Not every detector of '{label}' could search it: {out_of_band.pop(label)}"
        for label in sorted(labels.keys() & out_of_band)
    ]
    causes = [f"Not searched for '{label}': {cause}" for label, cause in sorted(out_of_band.items())]
    if not labels:
        return FileResult(path, "failed", facts=facts, cause=" ".join(causes))

    stops = [span.stopped_at_s for span in spans if span.stopped_at_s is not None]
    seconds = min(stops, default=facts.duration_s)
    spans = [span for span in spans if span.start_s < seconds] or spans[:1]
    every = {number: np.concatenate([span.found[number] for span in spans]) for number in sorted(fit)}
    found = by_label(every, entrants)
    notes[:0] = dict.fromkeys(note for span in spans for note in span.notes)
    if stops:
        found = {
            label: own[own["start"] < seconds] for label, own in found.items()
        }  # some labels came further
        causes.append(f"The search was cancelled {seconds / facts.duration_s:.0%} of the way through it.")
    elif facts.truncated:
        causes.append(f"It is cut short: only its first {seconds:.1f} s were there to search.")
    timeline = Timeline(np.reshape(facts.gaps, (-1, 2)))
    heard = {
        label: heard_in(
            [_before(span.flat[number], seconds) for span in spans],
            seconds,
            timeline,
            spans[0].call_s[number],
        )
        for label, number in labels.items()
    }
    for label, events in found.items():
        if flood := flood_warning(len(events), total_length(events), seconds):
            notes.append(f"'{label}': {flood}")
    status: Status = "partial" if out_of_band or stops else "truncated" if facts.truncated else "ok"
    return FileResult(path, status, seconds, found, facts, " ".join(causes), " ".join(notes), heard)


def _before(stretches: Stretches, stop_s: float) -> Stretches:
    return stretches[stretches[:, 0] < stop_s].clip(max=stop_s)


def _without_gaps(facts: Facts | None) -> Facts | None:
    """Only a recording's first span looks for them."""
    return facts and facts._replace(gaps=(), timed=None)


def describe_failure(error: Exception, path: Path) -> str:
    """The cause as a sentence without the file's own path, which changes when the survey moves."""
    if "\\udc" in str(path) and not os.path.lexists(path):
        return "Its name is not valid UTF-8 text. Rename it."
    if isinstance(error, OSError):
        return f"It cannot be read ({error.strerror})."
    if not isinstance(error, AudioError):
        return f"Reading or searching it failed unexpectedly: {error!r}."
    text = str(error).removeprefix(f"{path}: ").removeprefix(f"{path.name}: ")
    return text if text.startswith(path.name) else text[:1].upper() + text[1:]
