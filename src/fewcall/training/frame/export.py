"""Writing a trained network as the ONNX graphs that detection runs."""

import io
import json
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from fewcall.features.scaled import N_BANDS
from fewcall.files import atomic_path, atomic_text
from fewcall.methods.frame.boxes import lengths
from fewcall.training.frame import layers
from fewcall.training.frame.crowding import Crowding, summarise
from fewcall.training.frame.judge import DESCRIPTION
from fewcall.training.frame.objective import FrameNetwork
from fewcall.training.frame.proposer import proposals

Step = Callable[..., tuple[Tensor, ...]]


def steps(
    network: FrameNetwork, n_frames: int = 200, n_boxes: int = 7
) -> dict[str, tuple[Step, tuple[Tensor, ...]]]:
    """Each graph's function, with sample inputs whose second axis may have any length."""
    proposer = network.proposer

    def crop(levels: Tensor, boxes: Tensor) -> tuple[Tensor]:
        return (layers.crop(levels, boxes),)

    def portray(crops: Tensor, in_band: Tensor) -> tuple[Tensor]:
        return (layers.portrait(crops, in_band, torch.ones_like(in_band[..., 0])),)

    def prototypes(levels: Tensor, boxes: Tensor, portrait: Tensor) -> tuple[Tensor]:
        return (proposer.prototypes(proposer.encode(levels, portrait)[0], boxes),)

    def propose(
        levels: Tensor, portrait: Tensor, prototypes: Tensor, lengths: Tensor
    ) -> tuple[Tensor, Tensor]:
        return proposals(
            proposer(*proposer.encode(levels, portrait), prototypes, lengths, torch.ones_like(lengths))
        )

    def describe(crops: Tensor, lengths: Tensor, portrait: Tensor) -> tuple[Tensor, Tensor]:
        return network.describer(crops, lengths, portrait)

    def judge(
        sounds: Tensor, scores: Tensor, times: Tensor, examples: Tensor, *negatives: Tensor
    ) -> tuple[Tensor]:
        return (
            network.judge(sounds, scores, times, examples, torch.ones_like(examples[..., 0]), *negatives),
        )

    levels, in_band = torch.rand(1, n_frames, N_BANDS), torch.ones(1, n_boxes, N_BANDS)
    boxes = (torch.rand(1, 2 * n_boxes) * n_frames).sort().values.reshape(1, -1, 2)
    scores = torch.rand(1, n_boxes)
    with torch.no_grad():
        (crops,) = crop(levels, boxes)
        (portrait,) = portray(crops, in_band)
        (keys,) = prototypes(levels, boxes, portrait)
        sounds, _ = describe(crops, lengths(boxes), portrait)
    return {
        "crop": (crop, (levels, boxes)),
        "portray": (portray, (crops, in_band)),
        "prototypes": (prototypes, (levels, boxes, portrait)),
        "propose": (propose, (levels, portrait, keys, lengths(boxes))),
        "describe": (describe, (crops, lengths(boxes), portrait)),
        "judge": (
            judge,
            (sounds, scores, boxes.mean(2), sounds[:, :3], sounds[:, 3:], scores[:, 3:]),
        ),
    }


class _Graph(nn.Module):
    def __init__(self, network: nn.Module, step: Step) -> None:
        super().__init__()
        self.network, self.step = network, step

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return self.step(*inputs)


def export(network: FrameNetwork, folder: Path, training: dict[str, Any]) -> None:
    network = network.cpu().eval()
    for name, (step, inputs) in steps(network).items():
        _write_graph(folder / f"{name}.onnx", _Graph(network, step), inputs)
    _write_card(folder, training, crowding=False)


def export_crowding(network: Crowding, folder: Path, training: dict[str, Any]) -> None:
    def crowding(*inputs: Tensor) -> tuple[Tensor]:
        return (network(*summarise(*inputs)).mean(1),)

    inputs = torch.rand(1, 5, DESCRIPTION), torch.rand(1, 3), torch.ones(1, 1, 2)
    _write_graph(folder / "crowding.onnx", _Graph(network, crowding), inputs)
    _write_card(folder, training, crowding=True)


def _write_graph(path: Path, graph: _Graph, inputs: tuple[Tensor, ...]) -> None:
    names, written = [f"input_{i}" for i in range(len(inputs))], io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            graph.eval(),
            inputs,
            written,  # type: ignore[arg-type]
            input_names=names,
            dynamic_axes={given: {1: f"{given}_length"} for given in names},
            opset_version=17,
            dynamo=False,
        )
    with atomic_path(path) as partial:
        partial.write_bytes(written.getvalue())


def _write_card(folder: Path, training: dict[str, Any], *, crowding: bool) -> None:
    card = {"kind": "frame", "format": 1, "crowding": crowding, "training": training}
    with atomic_text(folder / "model.json") as stream:
        stream.write(json.dumps(card, indent=2) + "\n")
