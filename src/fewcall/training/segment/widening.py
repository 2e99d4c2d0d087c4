"""Starting an encoder from a narrower one, which is far cheaper to train."""

import torch
from torch import Tensor, nn

from fewcall.training.segment.encoders import Encoder, Residual


def widen_into(encoder: Encoder, weights: dict[str, Tensor]) -> None:
    """Repeat the channels of `weights` to fill the encoder, whose distances then equal the narrow one's.

    Raises ValueError unless the layers are the same and each width is a multiple of the narrow one.
    """
    own = encoder.state_dict()
    if own.keys() != weights.keys() or any(
        wide % narrow
        for name in own
        for wide, narrow in zip(own[name].shape, weights[name].shape, strict=True)
    ):
        raise ValueError("The encoders differ")
    encoder.load_state_dict({name: _repeated(weights[name], own[name].shape) for name in own})

    # Each copy of an output channel adds to every distance.
    last = [layer for layer in encoder.layers if isinstance(layer, Residual | nn.BatchNorm2d)][-1]
    norms = [last.path[-1], last.shortcut[-1]] if isinstance(last, Residual) else [last]
    final = [name for name in own if name.endswith("running_mean")][-1]
    with torch.no_grad():
        for parameter in (parameter for norm in norms for parameter in norm.parameters()):
            parameter.mul_((len(weights[final]) / len(own[final])) ** 0.5)


def _repeated(narrow: Tensor, shape: torch.Size) -> Tensor:
    copies = [wide // size for wide, size in zip(shape, narrow.shape, strict=True)]
    if narrow.ndim < 2:
        return narrow.repeat(copies) if copies else narrow
    # The copies of an input share its weight unevenly, so that training can draw them apart.
    shares = torch.rand(shape[0], copies[1], narrow.shape[1], *shape[2:]) + 0.5
    return narrow.repeat(copies) * (shares / shares.sum(1, keepdim=True)).flatten(1, 2)
