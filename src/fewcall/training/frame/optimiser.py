"""Muon for the hidden layers' matrices and AdamW for the rest."""

from typing import Any

import torch
from torch import Tensor, nn

_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_MOMENTUM, _DECAY = 0.95, 0.04


class Optimiser:
    """torch's Muon takes no convolutions."""

    def __init__(self, network: nn.Module) -> None:
        self._all = list(network.parameters())
        self._matrices = [p for p in self._all if _is_matrix(p)]
        self._shapes = [p.flatten(1).shape for p in self._matrices]
        rows, columns = (max(sizes) for sizes in zip(*self._shapes, strict=True))
        device = self._all[0].device
        # One padded tensor, because checkpoints store it so.
        self._momentum = torch.zeros(len(self._matrices), rows, columns, device=device)
        self._adam = torch.optim.AdamW(
            [p for p in self._all if not _is_matrix(p)], betas=(0.9, 0.98), weight_decay=0.01, fused=True
        )

    @torch.no_grad()
    def step(self, rate: float) -> None:
        nn.utils.clip_grad_norm_(self._all, 1.0)
        for padded, matrix, (rows, columns) in zip(self._momentum, self._matrices, self._shapes, strict=True):
            assert matrix.grad is not None
            gradient = matrix.grad.flatten(1)
            momentum = padded[:rows, :columns].lerp_(gradient, 1 - _MOMENTUM)
            update = _orthogonalised(gradient.lerp(momentum, _MOMENTUM))
            # This scale gives the update the size of AdamW's, so that one rate serves both.
            size = 0.2 * max(rows, columns) ** 0.5
            matrix.mul_(1 - rate * _DECAY).sub_(update.reshape(matrix.shape), alpha=rate * size)
        self._adam.param_groups[0]["lr"] = rate
        self._adam.step()
        for parameter in self._all:
            parameter.grad = None

    def state_dict(self) -> dict[str, Any]:
        return {"momentum": self._momentum, "adam": self._adam.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._momentum.copy_(state["momentum"])
        self._adam.load_state_dict(state["adam"])


def _is_matrix(parameter: Tensor) -> bool:
    return parameter.ndim > 1 and min(parameter.flatten(1).shape) > 8


def _orthogonalised(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
