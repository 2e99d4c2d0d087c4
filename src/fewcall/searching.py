"""Searching recordings on several cores, with the results in order and memory flat."""

import math
import threading
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, NamedTuple

from fewcall.audio.hearing import Stretches
from fewcall.audio.recording import check_reading
from fewcall.audio.source import Audio
from fewcall.audio.timeline import Timeline
from fewcall.cores import one_blas_thread, usable_cores
from fewcall.errors import AudioError, BandError, InputError
from fewcall.events import Event
from fewcall.inputs import AudioInput, recording_notes
from fewcall.listening import Heard, call_length_s, check_time_base, heard_in
from fewcall.measuring.calls import Gaps, MeasuredEvent
from fewcall.merging import Contest, Entrant
from fewcall.methods.base import Clip, Found, Searcher
from fewcall.spans import WHOLE, Span, SpanResult, search_span, split

MAX_WORKERS = 8  # each holds a block in memory, and one disk feeds no more
# Megabytes that all spans under way may take, and that one takes: its shared audio, and each target's tiles.
SPANS_MB, SPAN_MB, TARGET_MB = 600, 100, 5
SPANS_AHEAD = 3  # for each worker
SHORTEST_SPAN, LONGEST_SPAN = 0.25, 4  # as multiples of the searcher's own
FLOOD_SHARE, FLOOD_LEAST_S, FLOOD_LEAST_EVENTS = 0.6, 10.0, 20


class Target(NamedTuple):
    """What to search for. `clips` are what the searcher learned from.

    The targets of one `detector` compete for each sound, with scores from `lowest` up.
    """

    searcher: Searcher
    label: str
    threshold: float
    clips: Sequence[Clip] = ()
    detector: int = 0
    lowest: float | None = None

    @property
    def search(self) -> tuple[Searcher, float]:
        return self.searcher, self.threshold if self.lowest is None else self.lowest

    @property
    def entrant(self) -> Entrant:
        return Entrant(self.label, self.detector, self.threshold)


@dataclass(eq=False)
class Search:
    """How the search of one recording stands. `audio` is None if it could not be opened.

    `heard` is known once it is finished. `out_of_band` has the targets, by number, that it cannot hold;
    if that is all of them, the first one's cause is the `error`.
    """

    source: AudioInput
    audio: Audio | None = None
    channel: int = 1
    searched_s: float = 0.0
    counts: Counter[str] = field(default_factory=Counter)
    events_s: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    error: AudioError | None = None
    out_of_band: dict[int, BandError] = field(default_factory=dict)
    flat: list[Stretches] = field(default_factory=list)
    heard: Heard | None = None
    gaps: Gaps = field(default_factory=Gaps)
    closing: ExitStack = field(default_factory=ExitStack)

    @property
    def n_events(self) -> int:
        return self.counts.total()

    @property
    def notes(self) -> list[str]:
        fault = [f"{self.source.name}: {self.heard.cause}"] if self.heard and self.heard.fault else []
        return recording_notes(self.source, self.audio) + fault

    def unsearched(self, targets: Sequence[Target]) -> list[str]:
        """A sentence for each target that it cannot hold."""
        return [
            f"{self.source.name}: Not searched for {targets[number].label!r}: {error}"
            for number, error in sorted(self.out_of_band.items())
        ]

    @property
    def duration_s(self) -> float:
        return self.audio.n_samples / self.audio.rate if self.audio else 0.0


class Step(NamedTuple):
    search: Search
    events: list[Any]  # Events, or MeasuredEvents
    finished: bool


def total_length(found: Found) -> float:
    return float((found["end"] - found["start"]).sum())


def flood_warning(n_events: int, events_s: float, searched_s: float) -> str | None:
    """A sentence for when detections, lasting `events_s` in all, fill too much audio to be calls."""
    if n_events < FLOOD_LEAST_EVENTS or searched_s < FLOOD_LEAST_S or events_s < FLOOD_SHARE * searched_s:
        return None
    return (
        f"Detections cover {min(events_s / searched_s, 1):.0%} of the audio, so they may be wind, rain or a "
        "chorus. Listen to a few; if they are wrong, add them as counter-examples or raise the threshold."
    )


def search_together(
    targets: Sequence[Target],
    sources: Sequence[AudioInput],
    *,
    measure: bool = False,
    channel: int | None = None,
    usual_channel: int = 1,
    workers: int | None = None,
    block_s: float | None = None,
    on_progress: Callable[[Search, float], None] | None = None,
) -> Generator[Step, None, None]:
    """Yield each recording's events span by span. Its last step is `finished`, even after an error.

    The audio is decoded once for all targets, and for `measure`. A sound that several find is one event,
    as `merging` decides.
    `on_progress` is told of each further stretch searched, in seconds, from the workers' threads.
    """
    check_reading(channel=channel)
    if not sources:
        raise InputError("There is no audio to search. Give at least one recording or array.")
    if workers is not None and workers < 1:
        raise InputError(f"{workers} workers cannot search. Leave the number out to use every core.")
    workers = workers or min(usable_cores(), MAX_WORKERS)
    at_once = spans_at_once(workers, len(targets))
    cores_each = math.ceil(at_once / len(sources))
    call_s = min(call_length_s(target.clips) for target in targets)
    spans_s = [target.searcher.span_s for target in targets]
    own_s = None if None in spans_s else max(filter(None, spans_s))
    contest = Contest([target.entrant for target in targets])
    abandoned = threading.Event()
    pending: deque[tuple[Search, Future[dict[int, SpanResult]] | None, bool]] = deque()

    def work(search: Search, audio: Audio, span: Span, numbers: list[int]) -> dict[int, SpanResult]:
        def tell(_target: int, seconds: float, _: Found) -> None:
            if on_progress:
                on_progress(search, seconds / len(numbers))

        searchers = [targets[number].search for number in numbers]
        pool = target_pool if at_once < workers else None
        results = search_span(
            audio, searchers, span, on_found=tell, stop=abandoned, measure=measure, pool=pool
        )
        return dict(zip(numbers, results, strict=True))

    def collect() -> Step:
        search, future, finished = pending[0]
        results = future.result() if future else {}
        results = {} if search.error else _take_results(search, results, len(targets))
        events = contest.settle(
            {number: _as_events(own, search, targets[number].label) for number, own in results.items()},
            math.inf if finished else search.searched_s,
        )
        if measure and events:
            events = _with_gaps(events, search)
        for event in events:
            search.counts[event.label] += 1
            search.events_s[event.label] += event.end - event.start
        if finished and search.searched_s:
            try:
                timeline = getattr(search.audio, "timeline", Timeline())
                search.heard = heard_in(search.flat, search.searched_s, timeline, call_s)
            except AudioError as error:
                search.error = search.error or error
        pending.popleft()
        if finished:
            search.closing.close()
        return Step(search, events, finished)

    search = None
    try:
        with (
            one_blas_thread(),
            ThreadPoolExecutor(workers, "fewcall") as target_pool,
            ThreadPoolExecutor(at_once, "fewcall") as pool,
        ):
            try:
                for source in sources:
                    search = Search(source)
                    try:
                        opening = source.open(channel, usual_channel=usual_channel)
                        search.audio, search.channel = search.closing.enter_context(opening)
                        _check_time_bases(search, search.audio, targets)
                    except AudioError as error:
                        search.error = error
                    duration_s = search.duration_s
                    spans = (
                        split(duration_s, block_s)
                        if own_s and block_s
                        else even_spans(duration_s, own_s, cores_each)
                    )
                    for span in spans:
                        future = None
                        if search.audio and not search.error:
                            numbers = [n for n in range(len(targets)) if n not in search.out_of_band]
                            future = pool.submit(work, search, search.audio, span, numbers)
                        pending.append((search, future, span.stop_s is None))
                        if len(pending) >= SPANS_AHEAD * at_once:
                            yield collect()
                while pending:
                    yield collect()
            finally:
                abandoned.set()
                pool.shutdown(cancel_futures=True)
    finally:
        for unfinished in filter(None, [search, *(entry[0] for entry in pending)]):
            unfinished.closing.close()


def _check_time_bases(search: Search, audio: Audio, targets: Sequence[Target]) -> None:
    for number, target in enumerate(targets):
        try:
            check_time_base(target.clips, audio, search.source.time_expansion)
        except BandError as error:
            search.out_of_band[number] = error
    if len(search.out_of_band) == len(targets):
        raise search.out_of_band[0]


def _take_results(search: Search, results: dict[int, SpanResult], n_targets: int) -> dict[int, SpanResult]:
    """Note how far a span came, and give the results of the targets that the recording can hold."""
    for number, result in results.items():
        if isinstance(result.error, BandError):
            search.out_of_band.setdefault(number, result.error)
    results = {number: result for number, result in results.items() if number not in search.out_of_band}
    if len(search.out_of_band) == n_targets:
        search.error = search.out_of_band[0]
    elif results:
        shortest = min(results.values(), key=attrgetter("reached_s"))
        search.searched_s = shortest.reached_s
        search.error = next((result.error for result in results.values() if result.error), None)
        search.flat.append(shortest.flat)
    return results


def _as_events(result: SpanResult, search: Search, label: str) -> list[Any]:
    slower = getattr(search.audio, "time_expansion", search.source.time_expansion or 1.0)
    events = [
        Event(search.source.name, start, end, label, score, low_hz, high_hz, search.channel, slower)
        for start, end, score, low_hz, high_hz in result.found.tolist()
    ]
    if result.measurements is None:
        return events
    return [
        MeasuredEvent(*event, *more) for event, more in zip(events, result.measurements.tolist(), strict=True)
    ]


def _with_gaps(events: list[Any], search: Search) -> list[Any]:
    search.gaps.add(events)
    try:
        gaps = search.gaps.before(events, search.audio)
    except AudioError as error:  # a triggered file is read once more, for what it skipped
        search.error = search.error or error
        return events
    return [event._replace(gap_s=gap_s) for event, gap_s in zip(events, gaps.tolist(), strict=True)]


def spans_at_once(workers: int, n_targets: int) -> int:
    """As many as memory allows. If that is fewer than the workers, they share out each span's targets."""
    fitting = workers if n_targets == 1 else SPANS_MB // (SPAN_MB + TARGET_MB * n_targets)
    return max(1, min(workers, fitting))


def even_spans(duration_s: float, own_s: float | None, cores: int) -> list[Span]:
    """For a searcher whose `span_s` is `own_s`.

    Each cut repeats some work, so spans are long, but as many as keep all of `cores` busy to the end.
    """
    if own_s is None:
        return [WHOLE]
    rounds = math.ceil(duration_s / (cores * LONGEST_SPAN * own_s))
    return split(duration_s, max(duration_s / (cores * max(rounds, 1)), SHORTEST_SPAN * own_s))
