"""Models in format 1, which see no masking, and whose judge itself hears a sound's neighbours."""

from typing import ClassVar

from numpy.typing import NDArray

from fewcall.features.scaled import N_BANDS, Array
from fewcall.methods.frame.model import GRAPHS, Model, Sounds


class Format1Model(Model):
    files: ClassVar = {name: name for name in GRAPHS} | {"mean": "portray"}
    learned_views = slice(256, 784)

    def run(self, graph: str, *inputs: NDArray) -> list[Array]:
        first = inputs[0] if graph == "judge" else inputs[0][..., :N_BANDS]
        return super().run(graph, first, *inputs[1:])

    def judge(self, sounds: Sounds, examples: Sounds, negatives: Sounds, centre_hz: float) -> Array:
        times = sounds.boxes.mean(axis=1) - sounds.boxes[0, 0]
        known = examples.descriptions, negatives.descriptions, negatives.scores
        (logits,) = self.run("judge", sounds.descriptions, sounds.scores, times, *known)
        return logits.mean(axis=1)
