"""fewcall train"""

from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fewcall.cli.console import ProgressBar, count, say, say_notes
from fewcall.errors import InputError

if TYPE_CHECKING:
    from fewcall.methods.segment.settings import Recipe

CHECKPOINT_FILE = "checkpoint.pt"


class Device(StrEnum):
    cpu = "cpu"
    cuda = "cuda"


Steps = Annotated[int | None, typer.Option(min=1, help="Steps to train. Default: the recipe's.")]
DeviceName = Annotated[Device | None, typer.Option(help="Where to train. Default: cuda if there is one.")]
Float = Annotated[bool, typer.Option("--float", help="Export in float32: exact, but slower than int8.")]


def train(
    recipe: Annotated[
        str, typer.Argument(help="frame, lif-protonet, resnet12, another built-in recipe, or a recipe file.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The model's folder, for --method.")],
    data: Annotated[
        Path | None,
        typer.Option(help="Development_Set or a DCASE training folder; for frame, unlabelled recordings."),
    ] = None,
    steps: Steps = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31, help="Seed of every random choice.")] = 0,
    device: DeviceName = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from the folder's checkpoint.")] = False,
    start_from: Annotated[
        Path | None, typer.Option(help="A trained model's folder, whose weights to go on from.")
    ] = None,
    validation: Annotated[
        Path | None, typer.Option(help="Five-shot tasks that choose the checkpoint. Default: Validation_Set.")
    ] = None,
    cache: Annotated[
        Path | None, typer.Option(help="Where to keep features. Default: OUTPUT/features.")
    ] = None,
    in_float: Float = False,
) -> None:
    """Train a network, for --method."""
    require_training_extra()
    if output.is_file():
        raise InputError(f"{output} is a file. Give a folder for the model.")
    checkpoint = output / CHECKPOINT_FILE
    if resume and not checkpoint.is_file():
        raise InputError(f"{output} has no checkpoint to resume. Leave out --resume to start afresh.")
    if not resume and (checkpoint.exists() or (output / "model.json").exists()):
        raise InputError(f"{output} already holds a model. Go on with --resume, or choose another folder.")
    if start_from and not (start_from / CHECKPOINT_FILE).is_file():
        raise InputError(f"{start_from} has no {CHECKPOINT_FILE}. Give a folder that `fewcall train` made.")
    if recipe == "frame":
        from fewcall.training.frame import train_frame

        if validation or cache:
            raise InputError("frame takes no --validation or --cache. Leave them out.")
        weights = start_from and start_from / CHECKPOINT_FILE
        train_frame(
            output,
            data=data,
            steps=steps,
            seed=seed,
            device=device,
            resume=resume,
            start_from=weights,
            int8=not in_float,
        )
        return

    from fewcall.methods.segment.recipe import load_recipe

    chosen = load_recipe(recipe)
    if data is None:
        raise InputError(f"{chosen.name} trains on labelled recordings. Give their folder with --data.")
    train_recipe(
        chosen,
        data,
        output,
        cache=cache or output / "features",
        validation=validation,
        steps=steps,
        seed=seed,
        device=device,
        start_from=start_from,
        in_float=in_float,
    )


def require_training_extra() -> None:
    if not (find_spec("torch") and find_spec("onnx")):
        raise InputError(
            "Training needs torch and onnx. Install fewcall with its train extra: fewcall[train]."
        )


def train_recipe(
    recipe: "Recipe",
    data: Path,
    output: Path,
    *,
    cache: Path,
    validation: Path | None,
    steps: int | None,
    seed: int,
    device: Device | None,
    in_float: bool,
    start_from: Path | None = None,
) -> None:
    """Train a segment-level network, from the checkpoint in `output` if there is one."""
    from fewcall.training.segment.outputs import write_model
    from fewcall.training.segment.prepare import prepare

    checkpoint = output / CHECKPOINT_FILE
    if not (steps or recipe.training.epochs or start_from or checkpoint.is_file()):
        raise InputError(f"{recipe.name} has no epochs of its own. Give --start-from or --steps.")
    say(f"Reading {data}")
    trainer, notes = prepare(recipe, data, cache=cache, validation=validation, seed=seed, device=device)
    say_notes(notes)
    if checkpoint.is_file():
        trainer.resume(checkpoint)
    elif start_from:
        trainer.start_from(start_from / CHECKPOINT_FILE)
    left = max((steps or trainer.per_epoch * recipe.training.epochs) - trainer.step, 0)
    say(f"Training {recipe.name} on {len(trainer.corpus.classes)} classes for up to {count(left, 'episode')}")
    with ProgressBar("Training", left) as bar:
        for step in trainer.run(steps, checkpoint):
            bar.advance(1)
            if step in trainer.history.scores:
                say(f"Episode {step:,}: {trainer.recipe.training.select} {trainer.history.scores[step]:.3f}")
    write_model(trainer, output, int8=not in_float)
    kept = trainer.history.earlier_episodes + trainer.history.best_step
    say(f"Kept the weights of episode {kept:,}. Use them with --method {output}")
