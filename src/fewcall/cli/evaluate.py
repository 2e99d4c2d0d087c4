"""`fewcall evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fewcall.cli import options
from fewcall.cli.console import print_table, say, say_notes
from fewcall.cli.output import check_output, check_picture

if TYPE_CHECKING:
    from fewcall.evaluation import EdgeErrors, Evaluation, Figures, LabelsEvaluation


def evaluate(
    marks: Annotated[Path, typer.Argument(help="A table in which every call is marked.")],
    detections: Annotated[Path, typer.Argument(help="The table that `detect` wrote, or a run.")],
    examples: Annotated[
        Path | None,
        typer.Option(metavar="MARKS", help="Leave out these calls, which the detector learned from."),
    ] = None,
    all_checked: Annotated[
        bool, typer.Option("--all-checked", help="Recordings without marks were checked, and hold no calls.")
    ] = False,
    threshold: options.Threshold = None,
    label: Annotated[str | None, typer.Option(help="Score only this label.")] = None,
    label_column: options.LabelColumn = None,
    plot: options.Plot = None,
) -> None:
    """Score detections against fully marked recordings or stretches."""
    from fewcall.evaluation.detections import open_detections
    from fewcall.evaluation.evaluating import evaluate_one
    from fewcall.evaluation.labels import evaluate_each
    from fewcall.evaluation.truth import read_marked

    check_picture(plot)
    check_output(plot, filter(None, [marks, detections, examples]))
    source, marked = open_detections(detections), read_marked(marks, label_column)
    if label is None and len(marked.labels) > 1 and len(source.labels) > 1:
        return _show_labels(evaluate_each(marked, source, examples, threshold, all_checked), plot)
    result = evaluate_one(marked, source, label, examples, threshold, all_checked)
    say_notes(result.notes)
    print("threshold  right  wrong  missed  precision  recall      F")
    for threshold, one in result.by_threshold.items():
        print(
            f"{threshold:9.2f} {one.tp:6} {one.fp:6} {one.fn:7} "
            f"{one.precision:10.3f} {one.recall:7.3f} {one.f:6.3f}"
        )
    _print_edges({"all": result}, f"errors in ms, at {result.threshold:g}")
    _print_sites(result)
    best, lowest = result.best_threshold, min(result.by_threshold)
    if result.counts.tp:
        say(f"F is highest at a threshold of {best:.2f}.")
    if best == lowest > 0.1 and result.counts.fn:
        say("To see lower thresholds, search again with --threshold 0.1.")
    if plot:
        from fewcall.plot import plot_evaluation

        plot_evaluation(plot, result)


def _print_sites(result: "Evaluation") -> None:
    rows = [*result.by_site.items()] if len(result.by_site) > 1 else []
    rows.append(("all", result.overall))
    _print_figures([(site or "(no site)", one) for site, one in rows], f"site, at {result.threshold:g}")


def _print_figures(rows: "list[tuple[str, Figures]]", title: str) -> None:
    width = max(len(title), *(len(name) for name, _ in rows))
    print(f"\n{title:{width}}  right  wrong  missed  {'precision (95%)':21}  recall (95%)")
    for name, one in rows:
        precision, recall = (
            "-" if value is None else f"{value:.3f} ({low:.3f}-{high:.3f})"
            for value, low, high in (one.precision, one.recall)
        )
        counts = f"{one.counts.tp:6} {one.counts.fp:6} {one.counts.fn:7}"
        print(f"{name:{width}} {counts}  {precision:21}  {recall}")


def _show_labels(result: "LabelsEvaluation", plot: Path | None) -> None:
    say_notes(result.notes)
    named = {label or "(no label)": one for label, one in result.by_label.items()}
    rows = [["label", "threshold", "F", "best threshold", "F there"]]
    for label, one in named.items():
        best = (
            f"{one.best_threshold:.2f} {one.by_threshold[one.best_threshold].f:.3f}"
            if one.counts.tp
            else "- -"
        )
        rows.append([label, f"{one.threshold:g}", f"{one.overall.counts.f:.3f}", *best.split()])
    print_table([*rows, ["all", "", f"{result.counts.f:.3f}", "", ""]])
    _print_figures([(label, one.overall) for label, one in named.items()], "label")
    _print_edges(named, "errors in ms")
    matrix = zip([*named, "(not marked)"], result.confusion.tolist(), strict=True)
    cells = [["marked \\ detected", *named, "(missed)"], *([name, *map(str, own)] for name, own in matrix)]
    cells[-1][-1] = "-"
    print()
    print_table(cells)
    if plot:
        from fewcall.confusion_plot import plot_confusion

        plot_confusion(plot, result)


def _print_edges(results: "dict[str, Evaluation]", title: str) -> None:
    def cells(errors: "EdgeErrors | None") -> list[str]:
        if errors is None:
            return ["-"] * 3
        return [f"{1000 * one:.2f}" for one in (errors.median, errors.percentile_95)] + [
            f"{1000 * errors.bias:+.2f}"
        ]

    headings = [title, "onset median", "95%", "bias", "offset median", "95%", "bias"]
    print()
    print_table([headings, *([name, *cells(one.onset), *cells(one.offset)] for name, one in results.items())])
