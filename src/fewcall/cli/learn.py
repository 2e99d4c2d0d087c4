"""`fewcall learn`, and the learning that `detect` shares."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fewcall.cli import options
from fewcall.cli.console import count, say, say_notes
from fewcall.cli.output import check_output, check_picture
from fewcall.errors import InputError

if TYPE_CHECKING:
    from fewcall.detector import Detector

Examples = Annotated[
    Path | None,
    typer.Option("--examples", metavar="MARKS", help="A table of marks, or a folder of one-call clips."),
]
SavedDetectors = Annotated[
    list[Path] | None,
    typer.Option(
        "--detector", metavar="FILE", help="A saved detector to add --examples to. Several are joined."
    ),
]


def learn(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="NAME.fewcall", help="The file to write.")
    ],
    audio: Annotated[
        list[Path] | None,
        typer.Argument(metavar="AUDIO", help="The marked recordings, unless the marks name them."),
    ] = None,
    examples: Examples = None,
    detector: SavedDetectors = None,
    label: options.Labels = None,
    counter_label: options.CounterLabels = None,
    label_column: options.LabelColumn = None,
    exhaustive: options.Exhaustive = False,
    method: options.MethodName = None,
    threshold: options.Threshold = None,
    channel: options.Channel = None,
    time_expansion: options.TimeExpansion = None,
    plot: options.Plot = None,
) -> None:
    """Learn calls from marks, and save the detector."""
    from fewcall.tables.destination import protect_marks

    check_picture(plot, output)
    [learned] = make_detectors(
        audio or [],
        examples,
        detector or [],
        method,
        join=True,
        label=label,
        counter_label=counter_label,
        label_column=label_column,
        exhaustive=exhaustive,
        channel=channel,
        time_expansion=time_expansion,
    )
    for path in (output, plot):
        check_output(path, [*learned.inputs, *(audio or ()), *(detector or ())])
    protect_marks(output)
    for call in learned.by_label.values():
        if threshold is not None and threshold != call.threshold:
            call.threshold, call.validation = threshold, None
    learned.save(output)
    say(f"Saved {output}.")
    if plot:
        from fewcall.plot import plot_detector

        plot_detector(plot, learned)


def make_detectors(
    audio: list[Path],
    examples: Path | None,
    saved: list[Path],
    method: str | None,
    *,
    join: bool = False,
    **reading: Any,
) -> "list[Detector]":
    """Load or learn, and say how the marks were understood. `reading` holds `from_examples`'s options."""
    if examples is None and not saved:
        raise InputError("Give the marked calls with --examples MARKS, or a saved detector with --detector.")
    if examples is None and any(reading[name] for name in ("counter_label", "label_column", "exhaustive")):
        raise InputError("--not, --label-column and --exhaustive describe marks. Give those with --examples.")
    if examples and examples.suffix.lower() == ".fewcall":
        raise InputError(f"{examples} is a detector, not a table of marks. Give it with --detector.")
    from fewcall.detector import Detector

    detectors = load_detectors(saved, method, None if examples else reading["label"])
    if join and len(detectors) > 1:
        detectors = [Detector.join(detectors)]
    if examples and detectors:
        detectors = [detectors[0].with_marks(audio, examples, **reading)]
    elif examples:
        detectors = [Detector.from_examples(audio, examples, method=method or "frame", **reading)]
    for detector in detectors:
        _describe(detector)
    return detectors


def load_detectors(paths: list[Path], method: str | None, labels: list[str] | None) -> "list[Detector]":
    """`labels` narrows them. A lone detector of one label is renamed instead."""
    from collections import Counter

    from fewcall.detector import Detector
    from fewcall.examples.choose import find_label

    detectors = [Detector.load(path, method=method) for path in dict.fromkeys(paths)]
    if not labels:
        return detectors
    if len(labels) == 1 and [len(one.labels) for one in detectors] == [1]:
        if detectors[0].label != labels[0]:
            say_notes([f"--label renames {detectors[0].label!r} to {labels[0]!r}."])
        detectors[0].label = labels[0]
        return detectors
    known = Counter[str]()
    for detector in detectors:
        known.update({label: len(call.examples) for label, call in detector.by_label.items()})
    where = str(paths[0]) if len(detectors) == 1 else "This set of detectors"
    chosen = {find_label(label, known, where) for label in labels}
    narrowed = [(one, chosen.intersection(one.labels)) for one in detectors]
    say_notes(
        f"--label leaves out the detector of {', '.join(map(repr, one.labels))}."
        for one, own in narrowed
        if not own
    )
    return [one.only(*own) for one, own in narrowed if own]


def _describe(detector: "Detector") -> None:
    for label, call in detector.by_label.items():
        known = count(len(call.examples), "example")
        if call.counter_examples:
            known += f" and {count(len(call.counter_examples), 'counter-example')}"
        low_hz, high_hz = call.band
        say(f"{label!r} from {known}: about {call.length_s:.3g} s long, {low_hz:,.0f} to {high_hz:,.0f} Hz.")
        if call.self_test:
            say("  " * (len(detector.labels) > 1) + call.self_test)
    say_notes(detector.notes)
