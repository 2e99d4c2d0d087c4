"""What a finished training leaves in its folder."""

import json
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from fewcall.files import atomic_path, atomic_text
from fewcall.methods.segment.model import DESCRIPTION_FILE, ENCODER_FILE, describe
from fewcall.training.segment.export import to_int8, to_onnx
from fewcall.training.segment.trainer import Trainer

_CALIBRATION_EPISODES, _CALIBRATION_WINDOWS = 24, 8


def write_model(trainer: Trainer, folder: Path, *, int8: bool = True) -> None:
    trainer.keep_best()
    rng = np.random.default_rng(trainer.seed)
    batches = []
    for _ in range(_CALIBRATION_EPISODES):
        windows = np.concatenate(trainer.episodes.draw(rng, augment=False))
        batches.append(rng.permutation(windows)[:_CALIBRATION_WINDOWS])
    graph = to_onnx(trainer.encoder, batches[0])
    facts = {
        "seed": trainer.seed,
        "episodes": trainer.step,
        "earlier_episodes": trainer.history.earlier_episodes,
        "selected_episode": trainer.history.best_step,
        "classes": len(trainer.corpus.classes),
        "int8": int8,
    }
    with atomic_path(folder / ENCODER_FILE) as partial:
        partial.write_bytes(to_int8(graph, batches) if int8 else graph)
    with atomic_text(folder / DESCRIPTION_FILE) as stream:
        print(json.dumps(describe(trainer.recipe, trainer.corpus.frontend, facts), indent=1), file=stream)
    if trainer.step:
        _plot_history(trainer, folder / "loss.png")


def _plot_history(trainer: Trainer, path: Path) -> None:
    history = trainer.history
    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.subplots()
    episodes, span = np.arange(1, trainer.step + 1), max(trainer.step // 50, 1)
    axes.plot(episodes, history.losses, color="0.8", linewidth=0.5)
    axes.plot(episodes[span - 1 :], np.convolve(history.losses, np.ones(span) / span, "valid"), color="C0")
    axes.set(title=trainer.recipe.name, xlabel="Episode", ylabel="Training loss", yscale="log")
    if history.scores:
        right = axes.twinx()
        right.plot(list(history.scores), list(history.scores.values()), "o-", color="C1")
        right.axvline(history.best_step, color="C1", linestyle=":")
        by_events = trainer.recipe.training.select == "event-f"
        right.set_ylabel("Validation event F" if by_events else "Held-out episode accuracy", color="C1")
        right.set_ylim(0, 1)
    with atomic_path(path) as partial:
        figure.savefig(partial, dpi=120)
