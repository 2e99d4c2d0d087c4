"""The third network: from the examples alone, how well other sounds in a busy place will score."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from fewcall.methods.frame.model import VIEWS
from fewcall.training.frame.impostors import Trial
from fewcall.training.frame.judge import DESCRIPTION, PAIR, compare
from fewcall.training.frame.layers import masked_mean

# The picture and the placed view have too many numbers to learn from a few thousand trials.
_SUMMARY = DESCRIPTION - VIEWS[0] - VIEWS[1]
_WIDTH = 32
_MEMBERS = 4
_EPOCHS, _BATCH = 20, 128


class _Member(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.example = nn.Sequential(nn.Dropout(0.2), nn.Linear(_SUMMARY, _WIDTH), nn.GELU())
        self.level = nn.Sequential(
            nn.Linear(2 * _WIDTH + PAIR + 4, 64), nn.GELU(), nn.Linear(64, 64), nn.GELU(), nn.Linear(64, 1)
        )

    def forward(self, examples: Tensor, present: Tensor, task: Tensor) -> Tensor:
        each = self.example(examples)
        most = (each - 9 * (1 - present)).amax(1)
        return self.level(torch.cat([masked_mean(each, present, 1), most, task], 1))


class Crowding(nn.Module):
    """Several small networks, to be averaged, because the trials are few and noisy."""

    def __init__(self) -> None:
        super().__init__()
        self.members = nn.ModuleList(_Member() for _ in range(_MEMBERS))
        self.centre: Tensor
        self.spread: Tensor
        self.register_buffer("centre", torch.zeros(_SUMMARY))
        self.register_buffer("spread", torch.ones(_SUMMARY))

    def forward(self, summaries: Tensor, present: Tensor, task: Tensor) -> Tensor:
        """Each member's impostor level, shape (batch, members)."""
        summaries = (summaries - self.centre) / self.spread
        return torch.cat([member(summaries, present[..., None], task) for member in self.members], 1)


def summarise(examples: Tensor, negatives: Tensor, niche: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Crowding's inputs for a batch of one. `niche` holds the hop and the centre frequency."""
    present = torch.ones_like(examples[..., 0])
    index = torch.arange(examples.shape[1], device=examples.device)
    others = (index[:, None] != index).float().reshape(1, -1, 1)
    task = [
        masked_mean(compare(examples, examples).flatten(1, 2), others, 1),
        2 / present.sum(1, keepdim=True),
        (negatives.amax(1, keepdim=True) > 0).float(),
        (niche[:, 0] / torch.tensor([0.02, 3000.0])).log(),
    ]
    return examples[..., -_SUMMARY:], present, torch.cat(task, 1)


def fit_crowding(trials: Sequence[Trial]) -> Crowding:
    inputs = [
        summarise(*(torch.tensor(x).float()[None] for x in (one.examples, one.negatives, [one.niche])))
        for one in trials
    ]
    summaries, present, tasks = (
        pad_sequence([part[0] for part in parts], batch_first=True) for parts in zip(*inputs, strict=True)
    )
    levels = torch.tensor([trial.level for trial in trials])[:, None]

    network, seen = Crowding(), summaries[present > 0]
    network.centre, network.spread = seen.mean(0), 3 * seen.std(0) + 0.01
    batches = [batch for _ in range(_EPOCHS) for batch in torch.randperm(len(trials)).split(_BATCH)]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.3)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, total_steps=len(batches))
    for batch in batches:
        # False alarms grow exponentially with the level, so too low a guess costs more than too high a one.
        short = (levels[batch] - network(summaries[batch], present[batch], tasks[batch])).clamp(max=6)
        optimiser.zero_grad()
        (short.exp() - short).mean().backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
    return network.eval()
