"""The optimisers and learning-rate schedules that a recipe can choose."""

import torch
from torch import nn

from fewcall.methods.segment.settings import TrainingSettings
from fewcall.training.frame.optimiser import Optimiser

_WARM_UP_EPISODES, _FALLING_SHARE = 80, 0.7


class Adam(torch.optim.Adam):
    """The papers' choice."""

    def __init__(self, encoder: nn.Module) -> None:
        super().__init__(encoder.parameters())

    def descend(self, rate: float) -> None:
        self.param_groups[0]["lr"] = rate
        self.step()
        self.zero_grad()


class Muon(Optimiser):
    """The optimiser of `frame`."""

    def descend(self, rate: float) -> None:
        self.rate.fill_(rate)
        self.step()


OPTIMISERS: dict[str, type[Adam | Muon]] = {"adam": Adam, "muon": Muon}


def learning_rate(settings: TrainingSettings, step: int, *, last: int, per_epoch: int) -> float:
    """The rate for episode `step`, counted from 1, of a training that ends with episode `last`."""
    if settings.schedule == "stepped":
        return settings.learning_rate * settings.decay ** ((step - 1) // (settings.decay_epochs * per_epoch))
    rising, falling = step / min(_WARM_UP_EPISODES, last / 10), (last + 1 - step) / (_FALLING_SHARE * last)
    return settings.learning_rate * min(rising, 1, falling)
