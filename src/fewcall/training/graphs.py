"""From a torch module to an ONNX graph, and from that to int8."""

import io
import tempfile
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path

import onnx
import torch
from numpy.typing import NDArray
from onnxruntime import quantization
from torch import Tensor, nn


def trace(module: nn.Module, inputs: dict[str, Tensor], free_axes: dict[int, str]) -> bytes:
    """A float32 graph, in which the `free_axes` of every input may have any length."""
    graph = io.BytesIO()
    # The tracing exporter announces its retirement, but its successor needs a further package.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            graph,  # type: ignore[arg-type]
            input_names=list(inputs),
            dynamic_axes={name: {i: f"{name}_{axis}" for i, axis in free_axes.items()} for name in inputs},
            opset_version=17,
            dynamo=False,
        )
    return graph.getvalue()


def quantise(
    graph: bytes,
    feeds: Iterable[dict[str, NDArray]],
    operators: list[str],
    chosen: Callable[[onnx.NodeProto], bool],
) -> bytes:
    """Turn to int8 the `operators` that are `chosen`, with ranges measured on `feeds`."""
    unread = iter(feeds)

    class Reader(quantization.CalibrationDataReader):
        def get_next(self) -> dict[str, NDArray] | None:
            return next(unread, None)

    with tempfile.TemporaryDirectory() as folder:
        exact, prepared, quantised = (Path(folder) / f"{name}.onnx" for name in ("exact", "prepared", "int8"))
        exact.write_bytes(graph)
        quantization.quant_pre_process(exact, prepared, skip_symbolic_shape=True)
        quantization.quantize_static(
            prepared,
            quantised,
            Reader(),
            quant_format=quantization.QuantFormat.QOperator,
            nodes_to_quantize=[node.name for node in onnx.load(prepared).graph.node if chosen(node)],
            op_types_to_quantize=operators,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
            per_channel=True,
            # Seven-bit weights cannot overflow AVX2's 16-bit sums.
            reduce_range=True,
        )
        return quantised.read_bytes()
