"""fewcall validate"""

from pathlib import Path
from typing import Annotated

import typer

from fewcall.cli import options
from fewcall.cli.console import count, say
from fewcall.cli.report import AudioFolder, RunFolder, RunThreshold
from fewcall.errors import InputError


def validate(
    run: RunFolder,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FOLDER", help="Write the sample's clips and tables here."),
    ] = None,
    verdicts: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Import the verdicts of a filled-in table.")
    ] = None,
    label: options.Labels = None,
    size: Annotated[int | None, typer.Option(help="How many detections to export. Default: 100.")] = None,
    pad: Annotated[float, typer.Option(metavar="SECONDS", help="Sound kept around each call.")] = 1.0,
    threshold: RunThreshold = None,
    audio: AudioFolder = None,
) -> None:
    """Export a random sample to judge in Excel or Raven, import the verdicts, and print precision."""
    from fewcall import survey
    from fewcall.validation.precision import percent, percent_range

    if output and verdicts:
        raise InputError("Give -o to export the sample, or --verdicts to import it, but not both.")
    opened = survey.Run(run, audio=audio)
    labels = list(dict.fromkeys(label or ()))
    if output:
        if len(labels) > 1:
            raise InputError("A sample is of one label. Give one --label, and export each to its own folder.")
        one = labels[0] if labels else None
        workbook, raven = survey.export_sample(opened, output, label=one, size=size, pad_s=pad)
        say(f"Wrote the clips, {workbook} for Excel and {raven} for Raven.")
        say("Write yes, no or unsure in each row of one table, from the top, and import it with --verdicts.")
        return
    if verdicts:
        judged, given, changed, blank = survey.import_verdicts(opened, verdicts)
        labels = labels or [judged]
        say(
            f"Stored {count(given, 'verdict')} on '{judged}'."
            + f" {changed} replaced another." * bool(changed)
        )
        if blank:
            say(f"{count(blank, 'row')} had none. One that comes before a verdict counts as unsure.")
    for own in labels or opened.searches:
        _, at, precision, recall = survey.accuracy(opened, own, threshold=threshold)
        print(f"{own}, from a score of {at:g}:")
        if precision and precision.precision is not None:
            limits = f"95% interval {percent_range(precision.low, precision.high)}"
            basis = f"{precision.judged:,} of {count(precision.detections, 'detection')} judged"
            print(f"  precision {percent(precision.precision)} ({limits}; {basis})")
        else:
            print(
                "  precision unknown: judge a sample, in the workbench or from `fewcall validate -o FOLDER`"
            )
        if recall and recall.value is not None:
            limits = f"95% interval {percent_range(recall.low, recall.high)}"
            print(f"  recall {percent(recall.value)} ({limits})")
        else:
            print("  recall unknown: mark stretches in the workbench, or see `fewcall evaluate`")
