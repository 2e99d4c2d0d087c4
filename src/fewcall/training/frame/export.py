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
from fewcall.methods.frame.model import FORMAT
from fewcall.training.frame import layers
from fewcall.training.frame.episodes import from_bytes
from fewcall.training.frame.judge import Match
from fewcall.training.frame.objective import FrameNetwork
from fewcall.training.frame.proposer import proposals
from fewcall.training.frame.scenes import OFFSET, ONSET, SURE
from fewcall.training.graphs import quantise, trace

Step = Callable[..., tuple[Tensor, ...]]
IN_INT8 = ("propose", "describe")
_EVEN_ODDS = -0.75  # the judge's logit that is to score 0.5, the default threshold


def steps(network: FrameNetwork, levels: Tensor, boxes: Tensor) -> dict[str, tuple[Step, tuple[Tensor, ...]]]:
    """Each graph's function, with its inputs for one scene. Their second axis may have any length."""
    proposer = network.proposer

    def crop(levels: Tensor, boxes: Tensor) -> tuple[Tensor]:
        return (layers.crop(levels, boxes),)

    def mean(crops: Tensor, in_band: Tensor) -> tuple[Tensor]:
        return (layers.mean_spectrogram(crops, in_band, torch.ones_like(in_band[..., 0])),)

    def prototypes(levels: Tensor, boxes: Tensor, mean: Tensor) -> tuple[Tensor]:
        return (proposer.prototypes(proposer.encode(levels, mean)[0], boxes),)

    def propose(levels: Tensor, mean: Tensor, prototypes: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        encoded = proposer.encode(levels, mean)
        return proposals(proposer(*encoded, prototypes, lengths, torch.ones_like(lengths)))

    def describe(crops: Tensor, lengths: Tensor, mean: Tensor) -> tuple[Tensor, Tensor]:
        return network.describer(crops, lengths, mean)

    def judge(
        sounds: Tensor,
        scores: Tensor,
        examples: Tensor,
        negatives: Tensor,
        their_scores: Tensor,
        centre_hz: Tensor,
    ) -> tuple[Tensor]:
        both = torch.cat([sounds, negatives], 1), torch.cat([scores, their_scores], 1)
        match = network.judge.match(*both, examples, torch.ones_like(examples[..., 0]), centre_hz)
        own, theirs = (
            Match(*(part[:, : sounds.shape[1]] for part in match)),
            match.state[:, sounds.shape[1] :],
        )
        known = (their_scores > 0).float()
        logits = network.judge.contrast(sounds, own, negatives, theirs, known)
        # The linear model learns less of what is peculiar to simulated scenes, so it gets half the say.
        return (logits + (own.linear - network.judge.matched(own.state)[..., 0]) / 2 - _EVEN_ODDS,)

    in_band, scores = torch.ones(*boxes.shape[:2], N_BANDS), torch.full(boxes.shape[:2], 0.5)
    with torch.no_grad():
        (crops,) = crop(levels, boxes)
        (picture,) = mean(crops[:, :5], in_band[:, :5])
        (keys,) = prototypes(levels, boxes[:, :5], picture)
        sounds, _ = describe(crops, lengths(boxes), picture)
        judged = sounds, scores, sounds[:, :3], sounds[:, 3:], scores[:, 3:], torch.full((1, 1), 4000.0)
    return {
        "crop": (crop, (levels, boxes)),
        "mean": (mean, (crops, in_band)),
        "prototypes": (prototypes, (levels, boxes, picture)),
        "propose": (propose, (levels, picture, keys, lengths(boxes[:, :5]))),
        "describe": (describe, (crops, lengths(boxes), picture)),
        "judge": (judge, judged),
    }


class _Graph(nn.Module):
    def __init__(self, network: nn.Module, step: Step) -> None:
        super().__init__()
        self.network, self.step = network, step

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return self.step(*inputs)


def export(
    network: FrameNetwork,
    folder: Path,
    training: dict[str, Any],
    episodes: list[Tensor],
    *,
    int8: bool = True,
) -> None:
    """`episodes` set the ranges of the layers that run in int8."""
    network = network.cpu().eval()
    scenes = [steps(network, *scene) for scene in marked_scenes(episodes)]
    for name, (step, inputs) in scenes[0].items():
        graph = trace(_Graph(network, step), _named(inputs), {1: "length"})
        if int8 and name in IN_INT8:
            feeds = (_named([x.numpy() for x in scene[name][1]]) for scene in scenes)
            graph = quantise(graph, feeds, ["Conv", "Relu", "Add"], _is_in_int8)
        with atomic_path(folder / f"{name}.onnx") as path:
            path.write_bytes(graph)
    with atomic_text(folder / "model.json") as stream:
        stream.write(json.dumps({"kind": "frame", "format": FORMAT, "training": training}, indent=2) + "\n")


def marked_scenes(episodes: list[Tensor]) -> Iterator[tuple[Tensor, Tensor]]:
    """The levels and boxes of each episode that has enough calls to play every part."""
    for levels, calls in zip(from_bytes(episodes[0]), episodes[1], strict=True):
        if len(boxes := calls[calls[:, SURE] > 0][:20, [ONSET, OFFSET]]) >= 5:
            yield levels[None], boxes[None]


def _is_in_int8(node: onnx.NodeProto) -> bool:
    """The encoders, and the proposer's context layers with the sums between them.

    The describer's first layer stays exact: with five channels, int8 is no quicker.
    """
    in_encoder = "/encoder" in node.name and "/describer/encoder/encoder.0" not in node.name
    return in_encoder or any("/context" in name for name in (node.name, *node.input))


def _named(inputs: Sequence[Any]) -> dict[str, Any]:
    return {f"input_{i}": given for i, given in enumerate(inputs)}
