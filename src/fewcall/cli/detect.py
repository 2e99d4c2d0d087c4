"""`fewcall detect`."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fewcall.cli import options
from fewcall.cli.console import ProgressBar, count, duration, say, say_notes
from fewcall.cli.learn import Examples, make_detectors
from fewcall.cli.output import check_output, check_picture, text_output
from fewcall.errors import InputError

if TYPE_CHECKING:
    from fewcall.events import Event
    from fewcall.searching import Search, Step, Target
    from fewcall.tables import Source

MOST_PLOTTED = 100_000


def detect(
    audio: Annotated[
        list[Path], typer.Argument(metavar="AUDIO", help="Recordings to search, or folders of them.")
    ],
    examples: Examples = None,
    detector: Annotated[
        list[Path] | None,
        typer.Option(
            "--detector", metavar="FILE", help="A saved detector. Repeatable. --examples are added to one."
        ),
    ] = None,
    output: options.Output = None,
    format: Annotated[
        str | None,
        typer.Option(
            "--format", metavar="FORMAT", help="csv (the default), raven, audacity, kaleidoscope or textgrid."
        ),
    ] = None,
    measure: options.Measure = False,
    plot: options.Plot = None,
    threshold: options.Threshold = None,
    label: options.Labels = None,
    counter_label: options.CounterLabels = None,
    label_column: options.LabelColumn = None,
    exhaustive: options.Exhaustive = False,
    method: options.MethodName = None,
    channel: options.Channel = None,
    time_expansion: options.TimeExpansion = None,
    workers: options.Workers = None,
    block_seconds: options.BlockSeconds = None,
) -> None:
    """Find calls, from marked examples or saved detectors."""
    from fewcall.detector import check_together
    from fewcall.inputs import list_inputs
    from fewcall.listening import explain_nothing_found
    from fewcall.measuring import MEASUREMENTS
    from fewcall.searching import search_together
    from fewcall.tables import FORMATS, write_events
    from fewcall.tables.destination import check_holds_measurements, check_table_path, choose_format
    from fewcall.tables.write import LABEL_FORMATS

    if (format := choose_format(format, output)) not in FORMATS:
        raise InputError(f"There is no format {format!r}. Choose from {', '.join(FORMATS)}.")
    if measure:
        check_holds_measurements(format)
    check_picture(plot, output)
    saved = list(dict.fromkeys(detector or []))
    if len(saved) > 1 and (examples or plot):
        raise InputError(f"{'--examples' if examples else '--plot'} goes with one --detector, not several.")
    sources = sorted(list_inputs(audio, time_expansion=time_expansion), key=lambda source: source.name)
    if format in LABEL_FORMATS and len(sources) > 1:
        raise InputError(
            f"{LABEL_FORMATS[format]} belong to one recording. Give one, or use `scan` and `export`."
        )
    learned = make_detectors(
        audio,
        examples,
        saved,
        method,
        label=label,
        counter_label=counter_label,
        label_column=label_column,
        exhaustive=exhaustive,
        channel=channel,
        time_expansion=time_expansion,
    )
    check_together(learned, channel)
    inputs = [*learned[0].inputs, *saved, *filter(None, (one.path for one in sources))]
    for path in (output, plot):
        check_output(path, inputs)
    if output:
        check_table_path(output, format)

    # Progress goes by bytes, which are known without opening every file first.
    sizes = {one: os.path.getsize(one.name) if os.path.isfile(one.name) else 0 for one in sources}
    targets = [target for number, one in enumerate(learned) for target in one.targets(threshold, number)]
    said = [note for one in learned for note in one.notes]
    tally = _Tally(len(sources), targets, said, keep_events=plot is not None)
    with text_output(output) as stream, ProgressBar("Searching", sum(sizes.values())) as bar:
        steps = search_together(
            targets,
            sources,
            measure=measure,
            usual_channel=learned[0].channel,
            channel=channel,
            workers=workers,
            block_s=block_seconds,
            on_progress=lambda search, seconds: bar.advance(
                sizes[search.source] * seconds / search.duration_s
            ),
        )
        with closing(steps):
            events = tally.follow(steps)
            first = list(islice(events, 1))  # if nothing can be read, not even a header is written
            write_events(
                chain(first, events),
                stream,
                format=format,
                sources=tally.sources,
                extra_columns=MEASUREMENTS if measure else (),
            )
    unfound = [one for one in targets if not tally.counts[one.label]]
    hints = [hint for one in unfound for hint in explain_nothing_found(one.clips, tally.highest_rate)]
    say_notes(dict.fromkeys(hints))
    say(tally.summary())
    if plot:
        from fewcall.plot import plot_detector

        shown = tally.shown
        assert shown is not None
        with shown.source.open(shown.channel) as (recording, _):
            plot_detector(plot, learned[0], recording, tally.shown_events)
    raise typer.Exit(1 if tally.n_failed or tally.incomplete else 0)


class _Tally:
    """Reports on each recording as its events pass by, and keeps the first that has any for the picture."""

    def __init__(
        self, n_recordings: int, targets: "list[Target]", said: list[str], *, keep_events: bool
    ) -> None:
        self.sources: dict[str, Source] = {}
        self.shown: Search | None = None
        self.shown_events: list[Event] = []
        self.n_failed = 0
        self._n_recordings = n_recordings
        self._said = said
        self._keep_events = keep_events
        self._targets = targets
        self.counts = Counter({target.label: 0 for target in targets})
        self._searched_for: set[str] = set()
        self.incomplete = False  # a recording was not searched for some label
        self.highest_rate = 0
        self._heard_s = 0.0
        self._n_unheard = 0

    def follow(self, steps: "Iterable[Step]") -> "Iterator[Event]":
        from fewcall.audio import Recording
        from fewcall.tables import Source

        for search, events, finished in steps:
            if isinstance(search.audio, Recording) and search.searched_s:
                self.sources.setdefault(search.source.name, Source.of(search.audio))
                if self.shown is None or (events and not self.shown.n_events):
                    self.shown = search
            if self._keep_events and search is self.shown and len(self.shown_events) < MOST_PLOTTED:
                self.shown_events += events
            yield from events
            if finished:
                self._report(search)
        if not self.sources:
            raise InputError("None of the recordings could be searched, so no table was written.")

    def _report(self, search: "Search") -> None:
        from fewcall.searching import flood_warning

        self.counts.update(search.counts)
        say_notes(note for note in search.notes if note not in self._said)
        if search.heard and search.audio:
            self._heard_s += search.heard.seconds
            self._n_unheard += not search.heard.seconds
            self.highest_rate = max(self.highest_rate, search.audio.rate)
        if search.error:
            if self._n_recordings == 1 and not search.searched_s:
                raise search.error
            self.n_failed += 1
            reached = f" after {search.searched_s:g} s" if search.searched_s else ""
            cause, name = str(search.error), search.source.name
            if search.audio and cause.startswith(search.audio.name):  # recorders repeat bare names
                cause = name + cause.removeprefix(search.audio.name)
            say(f"Not searched{reached}: {cause}")
        else:
            for sentence in search.unsearched(self._targets):
                self.incomplete = True
                say(sentence)
        if search.searched_s:
            self._searched_for |= {
                one.label for n, one in enumerate(self._targets) if n not in search.out_of_band
            }
        for label, number in search.counts.items():
            if warning := flood_warning(number, search.events_s[label], search.searched_s):
                named = f"{label!r}: " if len(self.counts) > 1 else ""
                say(f"Warning: {search.source.name}: {named}{warning}")

    def summary(self) -> str:
        n_events = self.counts.total()
        found = count(n_events, "call") if n_events else "no calls"
        if len(self.counts) > 1:
            each = (
                f"{label}: {f'{number:,}' if label in self._searched_for else 'not searched'}"
                for label, number in self.counts.items()
            )
            found += f" ({', '.join(each)})"
        text = f"Found {found} in {duration(self._heard_s)} of audio."
        if not (self._heard_s or n_events):
            text = "There was no audio in which a call could be heard."
        elif self._n_unheard:
            text += f" {self._n_unheard} of {count(self._n_recordings, 'recording')} were dead or too short."
        if self.n_failed:
            text += f" {self.n_failed} of {count(self._n_recordings, 'recording')} could not be searched."
        return text
