"""Options that several commands share."""

import math
from pathlib import Path
from typing import Annotated

import typer


def _fraction(value: float | None) -> float | None:
    if value is not None and not 0 <= value <= 1:
        raise typer.BadParameter("give a score from 0 to 1.")
    return value


def positive(value: float | None) -> float | None:
    if value is not None and not 0 < value < math.inf:
        raise typer.BadParameter("give a number above 0.")
    return value


Label = Annotated[
    str | None, typer.Option("--label", metavar="LABEL", help="The label to use, if the marks have several.")
]
Labels = Annotated[
    list[str] | None,
    typer.Option("--label", metavar="LABEL", help="Only this label. Repeatable. Default: all."),
]
CounterLabels = Annotated[
    list[str] | None,
    typer.Option("--not", metavar="LABEL", help="Marks with this label are counter-examples. Repeatable."),
]
Exhaustive = Annotated[bool, typer.Option("--exhaustive", help="Every call up to the last mark was marked.")]
MethodName = Annotated[
    str | None,
    typer.Option(
        "--method",
        metavar="METHOD",
        help="frame (the default), lif-protonet, resnet12, template, or a trained model's folder.",
    ),
]
Threshold = Annotated[
    float | None,
    typer.Option(
        "--threshold",
        metavar="SCORE",
        callback=_fraction,
        help="Lowest score to report, 0-1. Default: the detector's.",
    ),
]
Channel = Annotated[
    int | None,
    typer.Option("--channel", metavar="N", min=1, help="Channel to analyse, from 1. Default: the marks'."),
]
TimeExpansion = Annotated[
    float | None,
    typer.Option(
        "--time-expansion",
        metavar="FACTOR",
        callback=positive,
        help="How many times the recorder slowed the sound, such as 10.",
    ),
]
Workers = Annotated[
    int | None, typer.Option("--workers", metavar="N", min=1, help="Cores to use. Default: all.")
]
BlockSeconds = Annotated[
    float | None,
    typer.Option(
        "--block-seconds",
        metavar="SECONDS",
        callback=positive,
        help="Length of the spans that the cores share. The results do not depend on it.",
    ),
]
Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="FILE", help="The table to write. Default: standard output."),
]
LabelColumn = Annotated[
    str | None,
    typer.Option(
        "--label-column", metavar="NAME", help="The column or tier that holds the labels, or 'none'."
    ),
]
Measure = Annotated[
    bool, typer.Option("--measure", help="Add each call's duration, frequencies, level and more as columns.")
]
Plot = Annotated[
    Path | None, typer.Option("--plot", metavar="FILE", help="Draw a picture too: .png, .pdf or .svg.")
]
