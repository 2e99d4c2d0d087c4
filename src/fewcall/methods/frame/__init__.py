"""The default method: a spectrogram scaled to the examples, a proposer of calls, and a judge of them."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from fewcall.methods.base import Clip
from fewcall.methods.frame.format_1 import Format1Model
from fewcall.methods.frame.model import FORMAT, Model
from fewcall.methods.frame.searcher import FrameSearcher

BUNDLED = Path(__file__).parent / "weights"
_PIPELINE = "4"  # raised when code outside the networks changes the scores


class FrameMethod:
    name = "frame"
    threshold = 0.5
    lowest_threshold = 0.05
    least_context_s = 0.0

    def __init__(self, folder: Path | None = None, model_format: int = FORMAT) -> None:
        self.folder = folder
        self._model = _bundled() if folder is None else (Format1Model if model_format == 1 else Model)(folder)
        self.model_hash = f"{self._model.hash}-{_PIPELINE}"

    def learn(self, clips: Sequence[Clip]) -> FrameSearcher:
        return FrameSearcher(self._model, clips)


@cache
def _bundled() -> Model:
    return Model(BUNDLED)
