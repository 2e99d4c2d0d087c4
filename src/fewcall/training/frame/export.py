"""Writing a trained network as the ONNX graphs that detection runs."""

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import onnx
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
from fewcall.training.frame.scenes import OFFSET, ONSET, SURE, from_bytes
from fewcall.training.graphs import quantise, trace

Step = Callable[..., tuple[Tensor, ...]]
IN_INT8 = ("propose", "describe")


def steps(network: FrameNetwork, levels: Tensor, boxes: Tensor) -> dict[str, tuple[Step, tuple[Tensor, ...]]]:
    """Each graph's function, with its inputs for one scene. Their second axis may have any length."""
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

    in_band, scores = torch.ones(*boxes.shape[:2], N_BANDS), torch.full(boxes.shape[:2], 0.5)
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


def export(
    network: FrameNetwork, folder: Path, training: dict[str, Any], episodes: tuple[Tensor, Tensor]
) -> None:
    """`episodes` set the ranges of the layers that run in int8."""
    network = network.cpu().eval()
    scenes = [steps(network, *scene) for scene in marked_scenes(*episodes)]
    for name, (step, inputs) in scenes[0].items():
        graph = _trace(network, step, inputs)
        if name in IN_INT8:
            feeds = (_named([x.numpy() for x in scene[name][1]]) for scene in scenes)
            graph = quantise(graph, feeds, ["Conv", "Relu", "Add"], _is_in_int8)
        _write_graph(folder, name, graph)
    _write_card(folder, training, crowding=False)


def export_crowding(network: Crowding, folder: Path, training: dict[str, Any]) -> None:
    def crowding(*inputs: Tensor) -> tuple[Tensor]:
        return (network(*summarise(*inputs)).mean(1),)

    inputs = torch.rand(1, 5, DESCRIPTION), torch.rand(1, 3), torch.ones(1, 1, 2)
    _write_graph(folder, "crowding", _trace(network, crowding, inputs))
    _write_card(folder, training, crowding=True)


def marked_scenes(level_bytes: Tensor, calls: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
    """The levels and boxes of each episode that has enough calls to play every part."""
    for levels, own in zip(from_bytes(level_bytes), calls, strict=True):
        if len(boxes := own[own[:, SURE] > 0][:10, [ONSET, OFFSET]]) >= 5:
            yield levels[None], boxes[None]


def _is_in_int8(node: onnx.NodeProto) -> bool:
    """The encoders, and the proposer's context layers with the sums between them.

    The first layers stay exact: there, int8 costs a third of a point of F.
    """
    in_encoder = "/encoder" in node.name and "/encoder.0" not in node.name
    return in_encoder or any("/context" in name for name in (node.name, *node.input))


def _trace(network: nn.Module, step: Step, inputs: tuple[Tensor, ...]) -> bytes:
    return trace(_Graph(network, step), _named(inputs), {1: "length"})


def _named(inputs: Sequence[Any]) -> dict[str, Any]:
    return {f"input_{i}": given for i, given in enumerate(inputs)}


def _write_graph(folder: Path, name: str, graph: bytes) -> None:
    with atomic_path(folder / f"{name}.onnx") as path:
        path.write_bytes(graph)


def _write_card(folder: Path, training: dict[str, Any], *, crowding: bool) -> None:
    card = {"kind": "frame", "format": 1, "crowding": crowding, "training": training}
    with atomic_text(folder / "model.json") as stream:
        stream.write(json.dumps(card, indent=2) + "\n")
