"""fewcall export"""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from fewcall.cli import options
from fewcall.cli.console import count, say, say_notes
from fewcall.cli.report import AudioFolder, RunFolder, RunThreshold


def export(
    run: RunFolder,
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="OUT", help="The table, or the folder for tables or clips."),
    ],
    format: Annotated[
        str | None, typer.Option(help="csv (the default), raven, audacity, kaleidoscope, textgrid or clips.")
    ] = None,
    per_file: Annotated[bool, typer.Option("--per-file", help="One table for each recording.")] = False,
    label: options.Labels = None,
    site: Annotated[str | None, typer.Option(help="Only this site.")] = None,
    first_night: Annotated[
        datetime | None,
        typer.Option("--from", formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help="First night."),
    ] = None,
    last_night: Annotated[
        datetime | None, typer.Option("--to", formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help="Last night.")
    ] = None,
    threshold: RunThreshold = None,
    verdict: Annotated[
        str, typer.Option(help="kept (all but the rejected), yes, no, unsure, unjudged or all.")
    ] = "kept",
    gap: Annotated[
        float | None, typer.Option(min=0, metavar="SECONDS", help="Join calls this close into bouts.")
    ] = None,
    best: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Each label's N highest scores.")
    ] = None,
    random: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="N of each label, at random.")
    ] = None,
    share: Annotated[
        float | None, typer.Option(min=0, max=1, help="This share of each label, at random.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives another random choice.")] = 0,
    pad: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="Sound kept around a clip's call.")
    ] = 1.0,
    measure: options.Measure = False,
    audio: AudioFolder = None,
) -> None:
    """Write a run's detections for Raven, Audacity, Kaleidoscope or Praat, as CSV, or as clips."""
    from fewcall import survey
    from fewcall.tables.destination import choose_format

    format = choose_format(format, output)
    done = survey.export(
        survey.Run(run, audio=audio),
        output,
        format=format,
        per_file=per_file,
        label=label,
        site=site,
        first_night=first_night.date() if first_night else None,
        last_night=last_night.date() if last_night else None,
        threshold=threshold,
        verdict=verdict,
        gap_s=gap,
        best=best,
        random=random,
        share=share,
        seed=seed,
        pad_s=pad,
        measure=measure,
    )
    for own, detector in done.detectors.items():
        say(f"'{own}': detections of {detector}.")
    for message in done.unread:
        say(message)
    say_notes(done.notes)
    what = count(done.rows, "clip" if format == "clips" else "detection" if gap is None else "bout")
    tables = f" in {count(done.files, 'table')}" if format != "clips" and output.is_dir() else ""
    say(f"Wrote {what}{tables} to {output}.")
    raise typer.Exit(1 if done.unread else 0)
