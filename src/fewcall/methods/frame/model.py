"""The trained networks, as ONNX graphs that each do one step."""

import hashlib
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewcall.errors import InputError
from fewcall.features.scaled import Array
from fewcall.methods.runtime import load_graph

FORMAT = 2
GRAPHS = ("crop", "mean", "prototypes", "propose", "describe", "judge")
# What training and detection must agree on.
MARGIN = 4  # a crop's columns on each side of its box
MOST_PROTOTYPES = 12
WEAKEST_PROPOSAL = 0.04


class Sounds(NamedTuple):
    """Described proposals or marks."""

    boxes: NDArray[np.float64]  # in frames, shape (n, 2)
    scores: Array  # the proposer's
    descriptions: Array
    bands: Array  # lowest and highest, shape (n, 2)

    def where(self, chosen: NDArray) -> "Sounds":
        return Sounds(*(column[chosen] for column in self))


def join(parts: list[Sounds]) -> Sounds:
    return Sounds(*map(np.concatenate, zip(*parts, strict=True)))


class Model:
    """Graphs take and give arrays without their batch axis, and run on the calling thread."""

    files: ClassVar = {name: name for name in GRAPHS}
    learned_views = slice(256, 1024)  # of a description

    def __init__(self, folder: Path) -> None:
        digest = hashlib.sha256()
        self._sessions = {}
        for name, file in self.files.items():
            path = folder / f"{file}.onnx"
            try:
                graph = path.read_bytes()
                # A memory pattern would be planned anew for each number of proposals.
                session = load_graph(graph, enable_mem_pattern=False, log_severity_level=3)
            except Exception as error:  # ONNX Runtime's errors share no other base
                raise InputError(f"{path} is missing or damaged. Copy or train the model again.") from error
            digest.update(graph)
            self._sessions[name] = session, [given.name for given in session.get_inputs()]
        self.hash = digest.hexdigest()[:16]

    def run(self, graph: str, *inputs: NDArray) -> list[Array]:
        session, names = self._sessions[graph]
        feed = {
            name: np.ascontiguousarray(x[None], np.float32) for name, x in zip(names, inputs, strict=True)
        }
        return [output[0] for output in session.run(None, feed)]

    def judge(self, sounds: Sounds, examples: Sounds, negatives: Sounds, centre_hz: float) -> Array:
        """Each sound's logit, which is zero at the default threshold."""
        known = negatives.descriptions, negatives.scores, np.array([centre_hz])
        return self.run("judge", sounds.descriptions, sounds.scores, examples.descriptions, *known)[0]


def as_scores(logits: NDArray) -> NDArray:
    """The logistic function of half the log odds, so that scores near 0 and 1 can still be told apart."""
    return 0.5 + 0.5 * np.tanh(logits / 4)
