"""The training loop, with checkpoints."""

import sys
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch

from fewcall.cores import usable_cores
from fewcall.errors import InputError
from fewcall.files import atomic_path
from fewcall.training.device import choose_device
from fewcall.training.frame.export import export
from fewcall.training.frame.objective import LOSS_NAMES, FrameNetwork
from fewcall.training.frame.optimiser import Optimiser
from fewcall.training.frame.recordings import Collection, load_recordings
from fewcall.training.frame.steps import Stepper
from fewcall.training.frame.supply import MOST_WORKERS, FreshEpisodes, Pool

DEFAULT_STEPS = 12_000
_CHECKPOINT_FORMAT = 3
_STEPS_IN_POOL = 5000
_CALIBRATION_EPISODES = 4  # in each of several regimes


@dataclass(frozen=True)
class Plan:
    steps: int
    seed: int
    batch: int
    fresh: int  # new episodes a step
    rate: float
    real_recordings: int
    earlier_steps: int  # of the model that it started from

    def rate_at(self, step: int) -> float:
        return self.rate * min(
            (step + 1) / min(200, self.steps / 20), 1, 0.01 + (1 - step / self.steps) / 0.7
        )


def train_frame(
    output: Path,
    *,
    data: Path | None = None,
    steps: int | None = None,
    seed: int = 0,
    device: str | None = None,
    resume: bool = False,
    start_from: Path | None = None,
    int8: bool = True,
) -> None:
    """Train into the folder `output`. `data` holds unlabelled recordings, for backgrounds and real calls.

    `start_from` is a checkpoint whose weights to go on from.
    """
    processor = choose_device(device)
    on_gpu, checkpoint = processor.type == "cuda", output / "checkpoint.pt"
    earlier = _load(checkpoint) if resume else _load(start_from) if start_from else None
    first = _resumed_step(checkpoint, earlier, seed, steps or DEFAULT_STEPS) if earlier and resume else 0
    collection = Collection(load_recordings(data) if data else [])
    batch, fresh, rate = (64, 8, 2.5e-3) if on_gpu else (12, 4, 1.8e-3)
    before = earlier["plan"]["earlier_steps"] + earlier["step"] - first if earlier else 0
    plan = Plan(steps or DEFAULT_STEPS, seed, batch, fresh, rate, len(collection.recordings), before)

    torch.manual_seed(seed + before + first)
    network = FrameNetwork().to(processor)
    optimiser = Optimiser(network)
    if earlier:
        network.load_state_dict(earlier["network"])
    if earlier and resume and "optimiser" in earlier:
        optimiser.load_state_dict(earlier["optimiser"])
    if on_gpu:
        torch.backends.cudnn.benchmark = True
        torch.set_float32_matmul_precision("high")
    supply = torch.utils.data.DataLoader(
        FreshEpisodes(collection, plan.fresh, seed),
        batch_size=None,
        sampler=range(before + first, before + plan.steps),
        num_workers=min(MOST_WORKERS, max(usable_cores() - 1, 1)) if on_gpu else 0,
        prefetch_factor=8 if on_gpu else None,
        pin_memory=on_gpu,
    )
    pool = Pool(min(_STEPS_IN_POOL, plan.steps) * plan.fresh, processor)
    stepper, began, recent = Stepper(network, optimiser), time.monotonic(), []
    for step, episodes in enumerate(supply, first + 1):
        pool.add(episodes)
        recent.append(stepper(pool.draw(plan.batch), plan.rate_at(step - 1)))
        if step % (1000 if on_gpu else 200) == 0 or step == plan.steps:
            _save(checkpoint, plan, step, network, optimiser)
            means = zip(LOSS_NAMES, torch.stack(recent).nanmean(0).tolist(), strict=True)
            figures = ", ".join(f"{name} {loss:.3f}" for name, loss in means)
            print(
                f"Step {step} of {plan.steps}, {time.monotonic() - began:.0f} s: {figures}", file=sys.stderr
            )
            recent = []
    export(network, output, asdict(plan), calibration_episodes(seed), int8=int8)


def calibration_episodes(seed: int) -> list[torch.Tensor]:
    episodes = FreshEpisodes(Collection([]), _CALIBRATION_EPISODES, seed)
    return [torch.cat(parts) for parts in zip(*(episodes[i] for i in range(8)), strict=True)]


def _save(checkpoint: Path, plan: Plan, step: int, network: FrameNetwork, optimiser: Optimiser) -> None:
    state = {
        "format": _CHECKPOINT_FORMAT,
        "plan": asdict(plan),
        "step": step,
        "network": network.state_dict(),
    }
    if step < plan.steps:  # a finished run's rate is near zero, and its momentum of no further use
        state["optimiser"] = optimiser.state_dict()
    with atomic_path(checkpoint) as path:
        torch.save(state, path)


def _load(checkpoint: Path) -> dict[str, Any]:
    if not checkpoint.is_file():
        raise InputError(f"There is no {checkpoint} to go on from.")
    state = torch.load(checkpoint, map_location="cpu", weights_only=True)
    if state.get("format") != _CHECKPOINT_FORMAT or "plan" not in state:
        raise InputError(
            f"{checkpoint} is not a checkpoint of this version of frame, so training cannot go on from it. "
            "Train into another folder."
        )
    return state


def _resumed_step(checkpoint: Path, state: dict[str, Any], seed: int, steps: int) -> int:
    if state["plan"]["seed"] != seed or state["step"] > steps:
        raise InputError(
            f"{checkpoint} is at step {state['step']} with seed {state['plan']['seed']}. "
            "Resume with that seed and at least that many steps."
        )
    return state["step"]
