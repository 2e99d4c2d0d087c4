"""`fewcall dcase predict` and `fewcall dcase score`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fewcall.cli.console import ProgressBar, count, say, say_notes
from fewcall.cli.options import MethodName, Output, Threshold, Workers
from fewcall.cli.output import check_output, text_output

if TYPE_CHECKING:
    import numpy as np

    from fewcall.dcase import Task

dcase = typer.Typer(no_args_is_help=True, help="The five-shot protocol of DCASE task 5, and its scorer.")
Folder = Annotated[Path, typer.Argument(help="Holds SUBSET/NAME.csv, each beside its recording.")]


def say_failure(task: "Task", error: Exception) -> None:
    say(f"No predictions for {task.subset}/{task.name}: {error}")


@dcase.command()
def predict(
    folder: Folder,
    output: Output = None,
    method: MethodName = None,
    threshold: Threshold = None,
    workers: Workers = None,
    scores: Annotated[
        bool, typer.Option("--scores", help="Add a Score column, which the official scorer refuses.")
    ] = False,
) -> None:
    """Learn each recording's first five POS events, and find those after them."""
    from fewcall.dcase import find_tasks, predict_tasks, write_predictions
    from fewcall.methods import load_method

    tasks = find_tasks(folder)
    check_output(output, [task.annotations for task in tasks])
    loaded = load_method(method or "frame")
    n_failed = n_events = 0

    def predictions() -> "Iterator[tuple[Task, np.ndarray]]":
        nonlocal n_failed, n_events
        for task, found, notes, error, *_ in predict_tasks(
            tasks, loaded, threshold=threshold, workers=workers
        ):
            say_notes(notes)
            if error:
                say_failure(task, error)
            n_failed += error is not None
            n_events += len(found)
            bar.advance(1)
            yield task, found

    with text_output(output) as stream, ProgressBar("Predicting", len(tasks)) as bar:
        write_predictions(predictions(), stream, scores=scores)
    say(f"Found {count(n_events, 'event')} in {len(tasks) - n_failed} of {count(len(tasks), 'recording')}.")
    raise typer.Exit(1 if n_failed else 0)


@dcase.command()
def score(
    folder: Folder,
    predictions: Annotated[Path, typer.Argument(help="A CSV of Audiofilename,Starttime,Endtime.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with rates as fractions.")] = False,
) -> None:
    """Score predictions as the official scorer does."""
    import json

    from fewcall.dcase import find_tasks, read_predictions, score_tasks

    tasks = find_tasks(folder)
    scores = score_tasks(tasks, read_predictions(predictions, tasks))
    if as_json:
        print(json.dumps(scores.as_json(), indent=2))
        return
    width = max(map(len, [*scores.subsets, "overall (harmonic)"]))
    print(f"{'subset':{width}} {'TP':>7} {'FP':>7} {'FN':>7} {'precision':>9} {'recall':>7} {'F':>7}")
    for name, one in scores.subsets.items():
        print(
            f"{name:{width}} {one.tp:7} {one.fp:7} {one.fn:7} "
            f"{one.precision:9.1%} {one.recall:7.1%} {one.f:7.1%}"
        )
    precision, recall, f = scores.overall.values()
    print(f"{'overall (harmonic)':{width + 24}} {precision:9.1%} {recall:7.1%} {f:7.1%}")
    print(f"{'mean':{width + 42}} {scores.mean_f:7.1%}")
