"""What a scan's worker does: search some small recordings, or one span of a long one."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from fewcall.detector import Detector
from fewcall.errors import InputError
from fewcall.run.rows import ListedFile
from fewcall.scan.search import Plan, SearchedSpan
from fewcall.spans import Span

_loading = threading.Lock()


class SavedDetector(NamedTuple):
    """A run's copy of a detector. `model` is the folder of its own trained model."""

    path: Path
    fingerprint: str
    thresholds: tuple[tuple[str, float], ...]  # by label
    model: Path | None


@dataclass(frozen=True)
class Job:
    """All that a worker needs to know of a scan."""

    root: Path
    detectors: tuple[SavedDetector, ...]
    channel: int | None = None
    time_expansion: float | None = None
    block_s: float | None = None


def search_task(job: Job, files: Sequence[ListedFile], span: Span | None) -> list[SearchedSpan]:
    """Search `span` of each recording, or with None its first."""
    with _loading:
        plan = _plan(job)
    return [plan.search(file, span) for file in files]


@lru_cache(maxsize=2)
def _plan(job: Job) -> Plan:
    detectors = []
    for saved in job.detectors:
        if not saved.path.is_file():
            raise InputError(
                f"A worker cannot see {saved.path}. "
                "Workers need the run and the recordings at the same paths."
            )
        detector = Detector.load(saved.path, method=saved.model)
        if detector.fingerprint != saved.fingerprint:
            raise InputError(
                f"A worker would give other scores for '{detector.labels[0]}'. "
                "Install the same fewcall everywhere."
            )
        for call, settings in zip(detector.by_label.values(), saved.thresholds, strict=True):
            call.label, call.threshold = settings  # the run may have renamed the label since it made the copy
        detectors.append((detector, None))
    return Plan(job.root, detectors, job.channel, detectors[0][0].channel, job.time_expansion, job.block_s)
