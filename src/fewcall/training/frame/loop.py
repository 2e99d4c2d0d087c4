"""The training loop, with checkpoints."""

import sys
import time
from dataclasses import asdict, dataclass
from pathlib import Path

import torch

from fewcall.cores import usable_cores
from fewcall.errors import InputError
from fewcall.files import atomic_path
from fewcall.methods.frame.model import Model
from fewcall.training.device import choose_device
from fewcall.training.frame.crowding import fit_crowding
from fewcall.training.frame.export import export, export_crowding
from fewcall.training.frame.impostors import SPECIES_A_NICHE, run_trials
from fewcall.training.frame.objective import LOSS_NAMES, FrameNetwork, losses
from fewcall.training.frame.optimiser import Optimiser
from fewcall.training.frame.recordings import load_recordings
from fewcall.training.frame.supply import MOST_WORKERS, FreshEpisodes, Pool

DEFAULT_STEPS = 12_000
_CHECKPOINT_FORMAT = 1
_STEPS_A_CHECKPOINT = 200
_STEPS_IN_POOL = 1500
_CALIBRATION_EPISODES = 40
_STEPS_A_NICHE, _MOST_NICHES = 40, 1000


@dataclass(frozen=True)
class Plan:
    steps: int
    seed: int
    batch: int
    fresh: int  # new episodes a step
    rate: float
    real_recordings: int

    def rate_at(self, step: int) -> float:
        return self.rate * min((step + 1) / 60, 1, 0.01 + (1 - step / self.steps) / 0.7)


def train_frame(
    output: Path,
    *,
    data: Path | None = None,
    steps: int | None = None,
    seed: int = 0,
    device: str | None = None,
    resume: bool = False,
) -> None:
    """Train into the folder `output`. `data` holds unlabelled recordings, for backgrounds and cut-outs."""
    processor = choose_device(device)
    recordings = load_recordings(data) if data else []
    on_gpu = processor.type == "cuda"
    batch, fresh, rate = (160, 20, 4e-3) if on_gpu else (8, 2, 2e-3)
    plan = Plan(steps or DEFAULT_STEPS, seed, batch, fresh, rate, len(recordings))

    torch.manual_seed(seed)
    network = FrameNetwork().to(processor)
    optimiser = Optimiser(network)
    checkpoint = output / "checkpoint.pt"
    first = _restore(checkpoint, plan, network, optimiser) if resume else 0
    torch.manual_seed(seed + first)
    if on_gpu:
        torch.backends.cudnn.benchmark = True
        torch.set_float32_matmul_precision("high")
    supply = torch.utils.data.DataLoader(
        FreshEpisodes(recordings, plan.fresh, seed),
        batch_size=None,
        sampler=range(first, plan.steps),
        num_workers=min(MOST_WORKERS, usable_cores() - 1) if on_gpu else 0,
        pin_memory=on_gpu,
    )
    pool = Pool(_STEPS_IN_POOL * plan.fresh, processor)
    began, recent = time.monotonic(), []
    for step, episodes in enumerate(supply, first):
        pool.add(episodes)
        parts = losses(network, *pool.draw(plan.batch))
        parts.sum().backward()
        optimiser.step(plan.rate_at(step))
        recent.append(parts.detach())
        if (step + 1) % _STEPS_A_CHECKPOINT == 0 or step + 1 == plan.steps:
            _save(checkpoint, plan, step + 1, network, optimiser)
            means = zip(LOSS_NAMES, torch.stack(recent).mean(0).tolist(), strict=True)
            figures = ", ".join(f"{name} {loss:.3f}" for name, loss in means)
            print(
                f"Step {step + 1} of {plan.steps}, {time.monotonic() - began:.0f} s: {figures}",
                file=sys.stderr,
            )
            recent = []
    export(network, output, asdict(plan), FreshEpisodes(recordings, _CALIBRATION_EPISODES, seed)[0])
    if recordings:
        niches = min(max(plan.steps // _STEPS_A_NICHE, 1), _MOST_NICHES)
        print(f"Trying {niches * SPECIES_A_NICHE:,} invented calls on the recordings", file=sys.stderr)
        torch.manual_seed(seed)
        trials = run_trials(Model(output), recordings, niches, seed)
        export_crowding(fit_crowding(trials), output, asdict(plan))


def _save(checkpoint: Path, plan: Plan, step: int, network: FrameNetwork, optimiser: Optimiser) -> None:
    state = {"format": _CHECKPOINT_FORMAT, "plan": asdict(plan), "step": step}
    with atomic_path(checkpoint) as path:
        torch.save(state | {"network": network.state_dict(), "optimiser": optimiser.state_dict()}, path)


def _restore(checkpoint: Path, plan: Plan, network: FrameNetwork, optimiser: Optimiser) -> int:
    if not checkpoint.is_file():
        raise InputError(f"There is no {checkpoint} to resume from. Train without --resume.")
    state = torch.load(checkpoint, map_location="cpu", weights_only=True)
    if state.get("format") != _CHECKPOINT_FORMAT or "plan" not in state:
        raise InputError(
            f"{checkpoint} is not a checkpoint of this version of frame. Train into another folder."
        )
    if state["plan"]["seed"] != plan.seed or state["step"] > plan.steps:
        raise InputError(
            f"{checkpoint} is at step {state['step']} with seed {state['plan']['seed']}. "
            "Resume with that seed and at least that many steps."
        )
    network.load_state_dict(state["network"])
    optimiser.load_state_dict(state["optimiser"])
    return state["step"]
