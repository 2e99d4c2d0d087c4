"""The first network: for every frame, whether a call like the examples is there, and its box."""

import torch
from torch import Tensor, nn

from fewcall.features.scaled import N_BANDS
from fewcall.training.frame import layers
from fewcall.training.frame.layers import convolution, masked_mean

_PHASE_EDGES = (-0.3, 0, 0.25, 0.5, 0.75, 1, 1.3)
_PHASES = len(_PHASE_EDGES) - 1
_WIDTH = 64


class Proposer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.Sequential(
            # ONNX Runtime's int8 convolution is several times quicker when channels come in fours.
            convolution(4, 16, (3, 4), stride=(1, 2), padding=(1, 1)),
            convolution(16, 24, (3, 3), stride=(1, 2), padding=(1, 1)),
            convolution(24, 32, (3, 3), stride=(1, 2), padding=(2, 1), dilation=(2, 1)),
        )
        self.key = nn.Conv2d(32, 16, 1)
        self.gate = nn.Sequential(nn.Conv1d(2, 16, 16, 8, 4), nn.ReLU(), nn.Conv1d(16, 2, 3, padding=1))
        self.gather = convolution(64 + 2 * _PHASES + 2 + 8, _WIDTH, (1, 1))
        self.context = nn.ModuleList(
            convolution(_WIDTH, _WIDTH, (1, 3), padding=(0, reach), dilation=(1, reach))
            for reach in (1, 2, 4, 8, 16, 32, 2)
        )
        self.outputs = nn.Conv2d(_WIDTH, 4, 1)

    def encode(self, levels: Tensor, mean: Tensor) -> tuple[Tensor, Tensor]:
        """Keys to compare (batch, time, 128), and features pooled over bands (batch, 64, time)."""
        levels, masking = levels.split(N_BANDS, 2)
        spectra = layers.profile(mean)
        loudest = (levels * layers.emphasis(spectra)[:, None]).amax(2)
        peak = nn.functional.max_pool1d(loudest[:, None], 17, 1, 8).transpose(1, 2)
        shown = spectra[:, :1].expand_as(levels)
        key_gate, pool_gate = self.gate(spectra).sigmoid().unbind(1)
        with layers.half_precision(levels):
            maps = self.encoder(layers.images([levels, layers.near_peak(levels, peak), masking, shown]))
            keys = self.key(maps)
        # Laid out so that ONNX Runtime works along long rows, not rows of 8.
        keys = keys.transpose(1, 2).flatten(2) * key_gate.repeat(1, 16)[:, None]
        weights = pool_gate.to(maps.dtype).repeat(1, levels.shape[1])[:, None]
        weighted = (maps.flatten(2) * weights).reshape(maps.shape).mean(3)
        return layers.unit(keys), torch.cat([weighted, maps.amax(3)], 1).float()

    @staticmethod
    def prototypes(keys: Tensor, boxes: Tensor) -> Tensor:
        """Each example's keys before, during and after it: (batch, n_examples, phases, 128)."""
        return layers.unit(layers.resample(keys, boxes, _PHASE_EDGES), 1e-3)

    def forward(
        self, keys: Tensor, pooled: Tensor, prototypes: Tensor, lengths: Tensor, present: Tensor
    ) -> Tensor:
        """Logits of call and centredness, then frames to onset and offset: (batch, 4, time)."""
        batch, n_frames, _ = keys.shape
        likeness = (prototypes.flatten(1, 2) @ keys.transpose(1, 2)).reshape(batch, -1, _PHASES, n_frames)
        edges = layers.constant(_PHASE_EDGES, keys)
        lags = (((edges[1:] + edges[:-1]) / 2 - 0.5) * lengths[..., None]).round().long()
        lagged = (torch.arange(n_frames, device=keys.device) + lags[..., None]).clamp(0, n_frames - 1)
        in_order = likeness.gather(3, lagged)[:, :, 1:-1].mean(2, keepdim=True)
        likeness = torch.cat([likeness, in_order], 2)
        mask = present[..., None, None]

        log_lengths = lengths.log()
        typical = masked_mean(log_lengths, present, 1)
        inner = prototypes[:, :, 1:-1]
        task = [
            typical - 2.5,
            3 * masked_mean((log_lengths - typical[:, None]).abs(), present, 1),
            2 * masked_mean(inner, mask, 1).square().sum(2).mean(1) - 1,
            1 / present.sum(1),
            (log_lengths - 9 * (1 - present)).amax(1) - typical,
            (log_lengths + 9 * (1 - present)).amin(1) - typical,
            *(2 * masked_mean(prototypes[:, :, :: _PHASES - 1], mask, 1).square().sum(2) - 1).unbind(1),
        ]
        features = [
            pooled,
            3 * (likeness - 2 * (1 - mask)).amax(1),
            3 * masked_mean(likeness, mask, 1),
            torch.stack(task, 1)[..., None].expand(-1, -1, n_frames),
        ]
        with layers.half_precision(keys):
            hidden = self.gather(layers.channels_last(torch.cat(features, 1)[:, :, None]))
            for layer in self.context:
                hidden = hidden + layer(hidden)
        outputs = self.outputs(hidden.float())[:, :, 0]
        reach = ((0.5 * outputs[:, 2:]).clamp(-4, 3.5) + typical[:, None, None] - 0.7).exp()
        return torch.cat([outputs[:, :2] - 2, reach], 1)


def proposals(outputs: Tensor) -> tuple[Tensor, Tensor]:
    """Scores (batch, time), zero but at their peaks, and a box for every frame (batch, time, 2)."""
    scores = (outputs[:, :1].sigmoid() * outputs[:, 1:2].sigmoid()).sqrt()
    pool = nn.functional.avg_pool1d
    drift = torch.arange(scores.shape[2], device=scores.device) + 0.5
    edges = torch.stack([drift - outputs[:, 2], drift + outputs[:, 3]], 1)
    weights = scores + 1e-4
    boxes = pool(edges * weights, 3, 1, 1) / pool(weights, 3, 1, 1)
    peaks = scores * (scores >= nn.functional.max_pool1d(scores, 3, 1, 1))
    return peaks[:, 0], boxes.transpose(1, 2)
