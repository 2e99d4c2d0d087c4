"""fewcall scan"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fewcall.cli import options
from fewcall.cli.console import ProgressBar, count, duration, say, say_notes
from fewcall.cli.learn import load_detectors
from fewcall.errors import InputError

if TYPE_CHECKING:
    from fewcall.survey import Effort, Inventory, Overview

_FILES_NAMED = 10


def scan(
    folder: Annotated[
        Path,
        typer.Argument(metavar="FOLDER", help="A folder of recordings, or a text file with a path a line."),
    ],
    detector: Annotated[
        list[Path] | None,
        typer.Option("--detector", metavar="NAME.fewcall", help="What to find. Repeatable."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="RUN", help="The folder for the results.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only list hours, dates, rates and bad files by site.")
    ] = False,
    site_level: Annotated[
        int | None,
        typer.Option(min=0, help="Which folder level names the site; 0 for none. Default: the first place."),
    ] = None,
    utc_offset: Annotated[
        str | None, typer.Option(metavar="+H[:MM]", help="Give times in this zone. Default: each recorder's.")
    ] = None,
    recorder_utc_offset: Annotated[
        str | None, typer.Option(metavar="+H[:MM]", help="The zone of recorders that do not state theirs.")
    ] = None,
    name_pattern: Annotated[
        str | None, typer.Option(metavar="PATTERN", help="The time in other names, such as %d%m%y_%H%M.")
    ] = None,
    triggered: Annotated[
        bool | None,
        typer.Option("--triggered/--not-triggered", help="Each file is one trigger, so give no rates."),
    ] = None,
    label: options.Labels = None,
    threshold: options.Threshold = None,
    channel: options.Channel = None,
    time_expansion: options.TimeExpansion = None,
    method: Annotated[
        str | None, typer.Option(help="The folder of the detectors' trained model, if it has moved.")
    ] = None,
    replace: Annotated[
        bool,
        typer.Option(
            "--replace", help="Drop results of other detectors or settings. Keeps marks and verdicts."
        ),
    ] = False,
    workers: options.Workers = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Search on this Dask scheduler's workers.")
    ] = None,
    block_seconds: options.BlockSeconds = None,
) -> None:
    """Search a season's folders. The same command again resumes."""
    from fewcall import survey

    if dry_run:
        with ProgressBar("Reading headers", 1) as bar:
            inventory = survey.inventory(
                folder,
                site_level=site_level,
                utc_offset=utc_offset,
                recorder_utc_offset=recorder_utc_offset,
                name_pattern=name_pattern,
                channel=channel,
                time_expansion=time_expansion,
                on_progress=_feed(bar),
            )
        _print_inventory(inventory)
        raise typer.Exit(1 if inventory.total.unreadable else 0)
    if not detector or output is None:
        raise InputError("Give --detector NAME.fewcall and -o RUN, or --dry-run for an inventory.")

    detectors = load_detectors(detector, method, label)
    say_notes(note for one in detectors for note in one.notes)
    try:
        with ProgressBar("Scanning", 1) as bar:
            overview = survey.scan(
                folder,
                detectors,
                output,
                threshold=threshold,
                channel=channel,
                time_expansion=time_expansion,
                site_level=site_level,
                utc_offset=utc_offset,
                recorder_utc_offset=recorder_utc_offset,
                name_pattern=name_pattern,
                triggered=triggered,
                replace=replace,
                workers=workers,
                scheduler=scheduler,
                block_s=block_seconds,
                on_progress=_feed(bar),
                on_note=say,
            )
    except KeyboardInterrupt:
        say("Stopped. Finished recordings are kept: the same command resumes.")
        raise typer.Exit(130) from None
    _print_overview(overview, output)
    raise typer.Exit(1 if overview.unread else 0)


def _feed(bar: ProgressBar) -> Callable[[float, float], None]:
    def advance(amount: float, total: float) -> None:
        bar.total = total
        bar.advance(amount)

    return advance


def _print_overview(overview: "Overview", run: Path) -> None:
    for line in _name_files(overview.unread):
        say(line)
    say_notes(overview.warnings)
    sites = [site for site in overview.sites if site]
    named = f" at {count(len(sites), 'site')} ({', '.join(sites[:3])}{', ...' * (len(sites) > 3)})"
    say(f"{count(overview.recordings, 'recording')}{named if sites else ''}.")
    for label, number in overview.detections.items():
        seconds = overview.searched_s[label]
        found = f"{count(number, 'detection') if number else 'none found'} in {duration(seconds)}"
        say(f"{label}: {found if seconds or number else 'nothing could be searched'}.")
    if overview.unread:
        say(f"{overview.unread_title}: {count(len(overview.unread), 'recording')}. See effort.csv.")
    say(f"Wrote {run / 'detections.csv'} and {run / 'effort.csv'}.")


def _print_inventory(inventory: "Inventory") -> None:
    from fewcall.report.history import NO_SITE
    from fewcall.scan.overview import describe_offsets

    totals = [(site or NO_SITE, own) for site, own in inventory.sites.items()]
    rows = [("Site", "Files", "Bad", "Hours", "From", "To", "Rates in Hz (files)", "Clocks (files)")]
    rows += [
        (
            *(name, f"{own.recordings:,}", f"{own.unreadable:,}", f"{own.seconds / 3600:,.2f}"),
            f"{own.first:%Y-%m-%d %H:%M}" if own.first else "-",
            f"{own.last:%Y-%m-%d %H:%M}" if own.last else "-",
            ", ".join(f"{rate} ({number:,})" for rate, number in own.rates.most_common()) or "-",
            describe_offsets(own.offsets) or "-",
        )
        for name, own in totals + [("All", inventory.total)] * (len(totals) > 1)
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (f"{cell:{side}{width}}" for cell, side, width in zip(row, "<>>><<<<", widths, strict=True))
        print("  ".join(cells).rstrip())
    for one in inventory.files:
        if one.status in ("failed", "truncated"):
            print(f"{one.file}: {one.cause or one.notes}")
    say_notes(inventory.warnings)


def _name_files(efforts: Sequence["Effort"]) -> list[str]:
    lines = [f"{one.file}: {one.cause or 'It has not been searched.'}" for one in efforts[:_FILES_NAMED]]
    return lines + [f"... and {len(efforts) - _FILES_NAMED:,} more."] * (len(efforts) > _FILES_NAMED)
