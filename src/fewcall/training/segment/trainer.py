"""The episodic training loop, with checkpoints."""

import copy
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fewcall.dcase import Task, predict_task, score_tasks
from fewcall.errors import InputError
from fewcall.files import atomic_path
from fewcall.methods import MODEL_FORMATS
from fewcall.methods.segment import SegmentMethod
from fewcall.methods.segment.model import Model
from fewcall.methods.segment.recipe import recipe_from_tables
from fewcall.methods.segment.settings import Recipe
from fewcall.training.segment.corpus import Corpus
from fewcall.training.segment.devices import detection_encoder, forward
from fewcall.training.segment.encoders import Encoder
from fewcall.training.segment.episodes import Episodes, hold_out_quarter
from fewcall.training.segment.losses import episode_loss
from fewcall.training.segment.optimisers import OPTIMISERS, learning_rate
from fewcall.training.segment.widening import widen_into

_SAVE_EVERY_S = 60.0
_HELD_OUT_EPISODES = 50
# Independent streams of random numbers. Each episode has its own, so a resumed run repeats an unbroken one.
_SPLIT, _TRAIN, _HELD_OUT = range(3)


@dataclass
class History:
    """Each episode's loss; the selection score by episode; and the weights that scored best."""

    losses: list[float] = field(default_factory=list)
    scores: dict[int, float] = field(default_factory=dict)
    best_weights: dict[str, Tensor] | None = None
    earlier_episodes: int = 0  # of the models that it started from

    @property
    def best_step(self) -> int:
        return max(self.scores, key=self.scores.__getitem__, default=len(self.losses))


class Trainer:
    """`tasks` are the validation recordings, for a recipe that selects by event F."""

    def __init__(
        self, recipe: Recipe, corpus: Corpus, *, seed: int, device: torch.device, tasks: Sequence[Task] = ()
    ) -> None:
        self.recipe, self.corpus, self.seed, self.device = recipe, corpus, seed, device
        self._settings, self._tasks = recipe.training, tasks
        classes = list(corpus.classes.values())
        if self._settings.select == "episode-accuracy":
            classes, held_out = hold_out_quarter(classes, np.random.default_rng([seed, _SPLIT]))
            self._held_out = Episodes(corpus, held_out, recipe)
        self.episodes = Episodes(corpus, classes, recipe)
        self.per_epoch = self.episodes.per_epoch()
        torch.manual_seed(seed)
        self.encoder = Encoder(recipe.encoder).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._optimiser = OPTIMISERS[self._settings.optimiser](self.encoder)
        self.history = History()

    @property
    def step(self) -> int:
        return len(self.history.losses)

    def run(self, steps: int | None, checkpoint: Path) -> Iterator[int]:
        """Train until episode `steps`, or by the recipe's epochs and patience. Yields after each episode."""
        last = steps or self._settings.epochs * self.per_epoch
        saved_at = time.monotonic()
        # Reading a loss waits for CUDA, so they are read in bulk.
        unread: list[Tensor] = []
        for step in range(self.step + 1, last + 1):
            if steps is None and self._out_of_patience():
                break
            unread.append(self._train_episode(step, last))
            epoch_over = step % self.per_epoch == 0
            save_due = step == last or time.monotonic() - saved_at > _SAVE_EVERY_S
            if epoch_over or save_due:
                self.history.losses += torch.stack(unread).tolist()
                unread = []
                if not np.isfinite(self.history.losses[-1]):
                    raise InputError(f"The loss overflowed by episode {step}. Lower training.learning_rate.")
            if epoch_over:
                self._evaluate()
            if save_due or (epoch_over and steps is None and self._out_of_patience()):
                self._save(checkpoint)
                saved_at = time.monotonic()
            yield step

    def keep_best(self) -> None:
        """End the training: give the encoder the weights that the recipe selects."""
        if self.step and self.step not in self.history.scores:
            self._evaluate()
        if self.history.best_weights is not None:
            self.encoder.load_state_dict(self.history.best_weights)

    def method(self) -> SegmentMethod:
        """Detection with the encoder as it stands, on this device."""
        example = self.episodes.draw(np.random.default_rng(0), augment=False)[0]
        encode = detection_encoder(self.encoder, self.device, example)
        return SegmentMethod(Model(self.recipe.name, self.recipe, self.corpus.frontend, encode))

    def start_from(self, checkpoint: Path) -> None:
        """Take another training's weights, widened to fit, and go on to episodes that it has not met."""
        identity, saved = _read(checkpoint)
        earlier = History(**saved["history"])
        self.history.earlier_episodes = earlier.earlier_episodes + len(earlier.losses)
        if identity["recipe"]["features"] != asdict(self.recipe.features):
            raise InputError(f"{checkpoint} was trained on other features. Give both recipes the same.")
        try:
            widen_into(self.encoder, earlier.best_weights or saved["encoder"])
        except ValueError:
            raise InputError(
                f"{checkpoint} does not fit {self.recipe.name}. Start from the same kind of encoder, "
                "with as many channels or a whole fraction of them."
            ) from None

    def resume(self, checkpoint: Path) -> None:
        identity, saved = _read(checkpoint)
        for name, value in self._identity().items():
            if identity.get(name) != value:
                raise InputError(
                    f"{checkpoint} was made with another {name}. Use the same, or another output."
                )
        self.encoder.load_state_dict(saved["encoder"])
        self._optimiser.load_state_dict(saved["optimiser"])
        self.history = History(**saved["history"])

    def _identity(self) -> dict[str, Any]:
        data = (
            len(self.corpus.features),
            {name: len(each.events) for name, each in self.corpus.classes.items()},
        )
        return {
            "fewcall format": MODEL_FORMATS["segment"],
            "recipe": asdict(self.recipe),
            "seed": self.seed,
            "data set": data,
        }

    def _save(self, checkpoint: Path) -> None:
        state = {"encoder": self.encoder.state_dict(), "optimiser": self._optimiser.state_dict()}
        with atomic_path(checkpoint) as partial, partial.open("wb") as file:
            torch.save({"identity": self._identity(), "history": vars(self.history), **state}, file)

    def _loss(self, episodes: Episodes, rng: np.random.Generator, *, training: bool) -> tuple[Tensor, Tensor]:
        episode = episodes.draw(rng, augment=training)
        embeddings = forward(
            self.encoder.train(training), episode.reshape(-1, *episode.shape[2:]), self.device
        )
        return episode_loss(embeddings.unflatten(0, episode.shape[:2]), self._settings)

    def _train_episode(self, step: int, last: int) -> Tensor:
        rng = np.random.default_rng([self.seed, _TRAIN, self.history.earlier_episodes + step])
        torch.manual_seed(int(rng.integers(2**62)))
        loss, _ = self._loss(self.episodes, rng, training=True)
        loss.backward()
        self._optimiser.descend(learning_rate(self._settings, step, last=last, per_epoch=self.per_epoch))
        return loss.detach()

    @torch.no_grad()
    def _evaluate(self) -> None:
        if self._settings.select == "last":
            return
        if self._settings.select == "event-f":
            method = self.method()
            found = {task.name: predict_task(task, method) for task in self._tasks}
            score = score_tasks(self._tasks, found).overall["f"]
        else:
            rng = np.random.default_rng([self.seed, _HELD_OUT])
            # A first epoch that was cut short has no rival, so a few episodes do.
            count = min(self.step, self.per_epoch, _HELD_OUT_EPISODES)
            accuracies = [self._loss(self._held_out, rng, training=False)[1] for _ in range(count)]
            score = float(torch.stack(accuracies).mean())
        self.history.scores[self.step] = float(score)
        if self.history.best_step == self.step:
            self.history.best_weights = copy.deepcopy(self.encoder.state_dict())

    def _out_of_patience(self) -> bool:
        patience = self._settings.patience
        return bool(patience) and self.step - self.history.best_step >= patience * self.per_epoch


def _read(checkpoint: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    try:
        saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
        identity, tables = saved["identity"], saved["identity"]["recipe"]
        # Settings that are newer than the checkpoint take their defaults.
        recipe = recipe_from_tables(tables["name"], tables, origin=str(checkpoint))
        return identity | {"recipe": asdict(recipe)}, saved
    except Exception as error:  # torch raises whatever its unpickler meets
        raise InputError(f"{checkpoint} cannot be read. Train afresh into another folder.") from error
