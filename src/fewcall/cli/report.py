"""fewcall report"""

from pathlib import Path
from typing import Annotated

import typer

from fewcall.cli import options
from fewcall.cli.console import say, say_notes

RunFolder = Annotated[Path, typer.Argument(metavar="RUN", help="The folder that `fewcall scan` made.")]
RunThreshold = Annotated[
    float | None, typer.Option("--threshold", help="Lowest score to count. Default: the run's.")
]
AudioFolder = Annotated[
    Path | None,
    typer.Option("--audio", metavar="FOLDER", help="Where the recordings are, if they have moved."),
]


def report(
    run: RunFolder,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="OUT", help="The page, or a folder for it. Default: in RUN."),
    ] = None,
    label: options.Labels = None,
    threshold: RunThreshold = None,
    occasion_days: Annotated[
        int, typer.Option(min=1, help="Nights or days in one occasion of the detection history.")
    ] = 1,
    calendar_days: Annotated[
        bool, typer.Option("--calendar-days", help="Count from midnight to midnight, not from noon to noon.")
    ] = False,
    confirmed: Annotated[
        bool, typer.Option("--confirmed", help="In the history, only a confirmed call counts as detected.")
    ] = False,
    best: Annotated[
        int | None,
        typer.Option(metavar="N", help="With --confirmed, a night is 0 once its N best are rejected."),
    ] = None,
    marks: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="Fully marked recordings or stretches, to correct for misses."),
    ] = None,
    audio: AudioFolder = None,
) -> None:
    """Summarise a run in one HTML page, with detection histories for occupancy models."""
    from fewcall import survey

    made = survey.report(
        survey.Run(run, audio=audio),
        output,
        label=label,
        threshold=threshold,
        occasion_days=occasion_days,
        calendar_days=calendar_days,
        confirmed_only=confirmed,
        best=best,
        marks=marks,
    )
    say_notes(made.warnings)
    for path in (made.page, *made.count_tables, *made.tables):
        say(f"Wrote {path}.")
