"""Predictions kept on disk, one file for each method and recording, so that a comparison resumes."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from fewcall import __version__
from fewcall.dcase.predict import Prediction, predict_tasks
from fewcall.dcase.tasks import Task
from fewcall.files import atomic_text
from fewcall.methods.base import Method


def predict_once(
    tasks: Sequence[Task], method: Method, folder: Path, *, workers: int | None = None
) -> Iterator[Prediction]:
    """As `predict_tasks`, but what `folder` holds is not searched again. Failures are tried anew."""
    paths = {
        task: folder / f"{fingerprint([task.audio, task.annotations], method.model_hash, __version__)}.json"
        for task in tasks
    }
    kept = {task: _read(task, path) for task, path in paths.items()}
    fresh = predict_tasks([task for task in tasks if not kept[task]], method, workers=workers)
    with closing(fresh):
        for task in tasks:
            yield kept[task] or _write(next(fresh), paths[task])


def fingerprint(files: Sequence[Path], *facts: object) -> str:
    """Changes when one of the files or facts does."""
    states = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.is_file()]
    return hashlib.sha256(repr((states, facts)).encode()).hexdigest()[:16]


def _read(task: Task, path: Path) -> Prediction | None:
    try:
        saved = json.loads(path.read_bytes())
        found = np.array(saved["found"], float).reshape(-1, 5)
        return Prediction(task, found, [], searched_s=saved["searched_s"], cpu_s=saved["cpu_s"])
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _write(prediction: Prediction, path: Path) -> Prediction:
    if not prediction.error:
        with atomic_text(path) as stream:
            times = {"searched_s": prediction.searched_s, "cpu_s": prediction.cpu_s}
            json.dump({"found": prediction.found.tolist(), **times}, stream)
    return prediction
