"""fewcall dcase sweep"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fewcall.cli.console import ProgressBar, say
from fewcall.cli.dcase import say_failure
from fewcall.cli.options import MethodName, Output, Plot
from fewcall.cli.output import check_output, check_picture, text_output
from fewcall.errors import AudioError

if TYPE_CHECKING:
    from fewcall.dcase import Task


def sweep(
    folder: Annotated[
        Path, typer.Argument(help="Holds SUBSET/NAME.csv, fully labelled, beside its recording.")
    ],
    method: MethodName = None,
    output: Output = None,
    plot: Plot = None,
) -> None:
    """Score a method at every threshold and shortest duration."""
    from fewcall.dcase import find_tasks
    from fewcall.dcase import sweep as grid
    from fewcall.methods import load_method

    tasks = [task for task in find_tasks(folder) if task.annotations.exists()]
    check_picture(plot, output)
    check_output(output, [task.annotations for task in tasks])
    loaded = load_method(method or "frame")
    failed = []

    def on_task(task: "Task", error: AudioError | None) -> None:
        if error:
            failed.append(task)
            say_failure(task, error)
        bar.advance(1)

    with ProgressBar("Sweeping", len(tasks)) as bar:
        scores = grid.sweep(tasks, loaded, on_task)
    with text_output(output) as stream:
        stream.write(",".join([*grid.Point._fields, "precision", "recall", "f", "mean_f"]) + "\n")
        for point, each in scores.items():
            stream.write(
                ",".join(f"{value:.5g}" for value in (*point, *each.overall.values(), each.mean_f)) + "\n"
            )
    default, best = grid.default_point(loaded), max(scores, key=lambda point: scores[point].overall["f"])
    if plot:
        grid.plot_sweep(scores, default, plot)
    for title, point in (("Default", default), ("Best on these labels, so optimistic", best)):
        figures = f"F {100 * scores[point].overall['f']:.2f}, mean F {100 * scores[point].mean_f:.2f}"
        say(f"{title}: {figures} at threshold {point.threshold:g}, keeping events of {point.rule} or more")
    raise typer.Exit(1 if failed else 0)
