"""From a recipe and a data folder to a trainer that is ready to run."""

from dataclasses import replace
from pathlib import Path

from fewcall.dcase import find_tasks
from fewcall.dcase.tasks import split_folders
from fewcall.errors import InputError
from fewcall.methods.segment.settings import Recipe
from fewcall.training.device import choose_device
from fewcall.training.segment.annotations import read_training_folder, shots_as_class
from fewcall.training.segment.corpus import load_corpus
from fewcall.training.segment.trainer import Trainer


def prepare(
    recipe: Recipe,
    data: Path,
    *,
    cache: Path,
    validation: Path | None = None,
    seed: int = 0,
    device: str | None = None,
) -> tuple[Trainer, list[str]]:
    """The trainer, and notes for the user. `validation` replaces the data's own Validation_Set."""
    chosen_device, settings = choose_device(device), recipe.training
    training, own_validation = split_folders(data)
    validation = validation or own_validation
    recordings, notes = read_training_folder(training)
    tasks = []
    if validation and (settings.select == "event-f" or settings.validation_shots):
        tasks = find_tasks(validation)
    elif settings.validation_shots:
        raise InputError(f"{recipe.name} trains on validation shots, and {data} has none. Give --validation.")
    elif settings.select == "event-f":
        recipe = replace(recipe, training=replace(settings, select="episode-accuracy"))
        notes.append("With no validation recordings, the checkpoint is chosen by episode accuracy.")
    if settings.validation_shots:
        recordings += map(shots_as_class, tasks)
    corpus = load_corpus(recordings, recipe, cache)
    return Trainer(recipe, corpus, seed=seed, device=chosen_device, tasks=tasks), notes + corpus.notes
