"""The trained networks, as ONNX graphs that each do one step."""

import hashlib
import json
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fewcall.errors import InputError
from fewcall.features.scaled import Array
from fewcall.methods.runtime import load_graph

BUNDLED = Path(__file__).parent / "weights"
GRAPHS = ("crop", "portray", "prototypes", "propose", "describe", "judge")
MARGIN = 4  # a crop's columns on each side of its box
# A description begins with these unit vectors; all but the first are learned.
VIEWS = (256, 288, 48, 48, 48, 48, 48)
NEIGHBOUR_FRAMES = 512  # proposals further apart than this say nothing about each other


class Model:
    """Graphs take and give arrays without their batch axis, and run on the calling thread."""

    def __init__(self, folder: Path) -> None:
        digest = hashlib.sha256()
        self._sessions = {}
        self.knows_crowding = json.loads((folder / "model.json").read_bytes()).get("crowding", False)
        for name in GRAPHS + ("crowding",) * bool(self.knows_crowding):
            path = folder / f"{name}.onnx"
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


@cache
def bundled_model() -> Model:
    return Model(BUNDLED)
