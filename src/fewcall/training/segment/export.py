"""From a trained encoder to the ONNX graph that detection runs."""

import copy
from collections.abc import Sequence

import torch

from fewcall.features.stft import Frames
from fewcall.training.graphs import quantise, trace
from fewcall.training.segment.encoders import Encoder

_QUANTISED = ["Conv", "Relu", "LeakyRelu", "Add", "MaxPool", "AveragePool"]


def to_onnx(encoder: Encoder, windows: Frames) -> bytes:
    """A float32 graph for any number and length of windows, traced on the given ones."""
    encoder = copy.deepcopy(encoder).cpu().to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    return trace(encoder, {"windows": torch.from_numpy(windows[:1])}, {0: "count", 1: "frames"})


def to_int8(graph: bytes, batches: Sequence[Frames]) -> bytes:
    """Quantise the convolutional layers, with ranges measured on `batches` of windows."""
    feeds = ({"windows": batch} for batch in batches)
    return quantise(graph, feeds, _QUANTISED, lambda node: node.name.startswith("/layers/"))
