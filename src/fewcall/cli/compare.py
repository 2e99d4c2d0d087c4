"""fewcall dcase compare"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fewcall.cli.console import ProgressBar, print_table, say, say_notes
from fewcall.cli.dcase import say_failure
from fewcall.cli.options import Workers
from fewcall.cli.train import DeviceName, Float, Steps, require_training_extra, train_recipe
from fewcall.errors import InputError

if TYPE_CHECKING:
    from fewcall.dcase import Task
    from fewcall.dcase.comparison import Comparison
    from fewcall.dcase.predict import Prediction
    from fewcall.intervals import Interval
    from fewcall.methods.base import Method
    from fewcall.methods.segment.settings import Recipe


def compare(
    folder: Annotated[
        Path, typer.Argument(help="Development_Set, or a folder of SUBSET/NAME.csv beside their recordings.")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The folder for results and trained models.")
    ],
    methods: Annotated[
        list[str] | None,
        typer.Option("--method", metavar="METHOD", help="A method or a trained model's folder. Repeatable."),
    ] = None,
    recipes: Annotated[
        list[str] | None,
        typer.Option(
            "--train",
            metavar="RECIPE",
            help="A recipe to train first, or a paper's table: zhang-2021, sun-2024. Repeatable.",
        ),
    ] = None,
    subsets: Annotated[
        list[str] | None,
        typer.Option(
            "--subset", metavar="NAME", help="Score only subsets with this in their name. Repeatable."
        ),
    ] = None,
    data: Annotated[Path | None, typer.Option(help="What to train on. Default: Training_Set.")] = None,
    steps: Steps = None,
    seeds: Annotated[int, typer.Option(min=1, max=1000, help="How often to train each recipe.")] = 1,
    device: DeviceName = None,
    in_float: Float = False,
    workers: Workers = None,
) -> None:
    """Compare methods by F and speed, training any recipes first. The same command resumes."""
    from dataclasses import asdict

    from fewcall.dcase.comparison import Comparison
    from fewcall.dcase.comparison_files import write_comparison
    from fewcall.dcase.kept import fingerprint
    from fewcall.dcase.tasks import split_folders
    from fewcall.methods import load_method

    if not (methods or recipes):
        raise InputError("There is nothing to compare. Give --method or --train, once for each.")
    if not recipes and (data or steps or seeds > 1 or device or in_float):
        raise InputError("--data, --steps, --seeds, --device and --float go with --train. Leave them out.")
    own_training, validation = split_folders(folder)
    scored, data = validation or folder, data or (own_training if validation else None)
    if output.is_file() or output.resolve().is_relative_to(scored.resolve()):
        raise InputError(f"{output} cannot hold the results. Give a folder outside {scored}.")
    tasks = _tasks(scored, subsets or [""])
    chosen, published = _recipes(recipes or [], data)
    loaded = {name: load_method(name) for name in methods or []}

    results = {name: [_predict(name, method, tasks, output, workers)] for name, method in loaded.items()}
    for name, recipe in chosen.items():
        assert data
        # Other data or settings get another folder, so a changed command never takes up a stale model.
        mark = fingerprint(sorted(data.rglob("*")), asdict(recipe), steps, in_float, scored.resolve())
        results[name] = []
        for seed in range(seeds):
            model = output / "models" / f"{recipe.name}-{mark[:8]}" / f"seed-{seed}"
            if not (model / "model.json").is_file():
                train_recipe(
                    recipe,
                    data,
                    model,
                    cache=output / "features",
                    validation=scored,
                    steps=steps,
                    seed=seed,
                    device=device,
                    in_float=in_float,
                )
            results[name].append(_predict(name, load_method(model), tasks, output, workers))

    comparison = Comparison(tasks, results)
    write_comparison(comparison, output)
    _print(comparison, published)
    say_notes(
        f"These recordings also helped to train or choose the weights of {name}, which flatters its score."
        for name, recipe in chosen.items()
        if recipe.training.select == "event-f" or recipe.training.validation_shots
    )
    say(f"The figures for each subset and file, every difference and a picture are in {output}.")
    raise typer.Exit(1 if any(one.error for runs in results.values() for run in runs for one in run) else 0)


def _tasks(folder: Path, subsets: list[str]) -> "list[Task]":
    from fewcall.dcase import find_tasks

    tasks = [task for task in find_tasks(folder) if task.annotations.exists()]
    names = dict.fromkeys(task.subset for task in tasks)
    for part in subsets:
        if not any(part in name for name in names):
            raise InputError(f"No subset has {part!r} in its name. Choose from {', '.join(names)}.")
    tasks = [task for task in tasks if any(part in task.subset for part in subsets)]
    # Every table is read here, so that a faulty one stops the command before days of training.
    if not sum((task.pos[:, 1] > task.cut_s).sum() for task in tasks):
        raise InputError(f"{folder} has no POS row after the shots to score. Give fully labelled recordings.")
    return tasks


def _recipes(given: list[str], data: Path | None) -> "tuple[dict[str, Recipe], dict[str, float]]":
    """The recipes, and the papers' F, by the names under which they are shown."""
    from fewcall.methods.segment.papers import PAPERS
    from fewcall.methods.segment.recipe import load_recipe

    if given:
        require_training_extra()
        if data is None:
            raise InputError("--train needs labelled recordings. Give Development_Set, or --data.")
    recipes: dict[str, Recipe] = {}
    published = {}
    for entry in given:
        for source in PAPERS.get(entry, [entry]):
            recipe = load_recipe(source)
            name = f"{recipe.name} (trained)"  # `resnet12` is a bundled method too
            if recipes.setdefault(name, recipe) != recipe:
                raise InputError(f"Two different recipes are called {recipe.name}. Rename one file.")
            if entry in PAPERS:
                published[name] = PAPERS[entry][source]
    return recipes, published


def _predict(
    name: str, method: "Method", tasks: "list[Task]", output: Path, workers: int | None
) -> "list[Prediction]":
    from fewcall.dcase.kept import predict_once

    predictions = []
    with ProgressBar(name, len(tasks)) as bar:
        for prediction in predict_once(tasks, method, output / "predictions", workers=workers):
            if prediction.error:
                say_failure(prediction.task, prediction.error)
            predictions.append(prediction)
            bar.advance(1)
    return predictions


def _print(comparison: "Comparison", published: dict[str, float]) -> None:
    from fewcall.dcase.comparison import MEAN, OFFICIAL

    names = list(comparison.results)
    by_subset = (
        [subset, *(_percent(comparison.f(name, subset)) for name in names)] for subset in comparison.subsets
    )
    print_table([["F (95%)", *names], *by_subset])
    rows = [["method", "official F", "mean F", "lead over the first", "× real time", "paper's F"]]
    for name in names:
        lead = _percent(comparison.difference(name, names[0], MEAN), "+") if name != names[0] else "-"
        speed = comparison.speed(name)
        rows.append(
            [
                name,
                *(_percent(comparison.f(name, figure)) for figure in (OFFICIAL, MEAN)),
                lead,
                f"{speed:,.1f}" if speed else "-",
                f"{published[name]:.2f}" if name in published else "-",
            ]
        )
    print()
    print_table(rows if published else [row[:-1] for row in rows])


def _percent(interval: "Interval", sign: str = "") -> str:
    value, low, high = (f"{100 * (number or 0):{sign}.1f}" for number in interval)
    return f"{value} ({low} to {high})"
