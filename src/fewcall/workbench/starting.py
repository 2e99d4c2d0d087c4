"""The saved detector that a label started from, and the marks that it already holds."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fewcall.detector_file import read_detector
from fewcall.events import Mark
from fewcall.examples.cut import ALL_LABELS
from fewcall.learned import marks_in
from fewcall.matching import qualifying_pairs
from fewcall.run.detections import read_columns
from fewcall.run.recordings import read_paths
from fewcall.run.rows import Filter
from fewcall.workbench.workspace import Workspace


class StartingMarks(NamedTuple):
    """Their `file` is a bare name."""

    examples: Sequence[Mark] = ()
    counter_examples: Sequence[Mark] = ()


def starting_detector(workspace: Workspace, label: str) -> Path | None:
    """The saved detector that the records add to, if there is one. It may have other labels too.

    If the scan's was itself learned here, it is what that started from, so that a record can be withdrawn.
    """
    folder = workspace.run.folder
    if scan := workspace.scans.get(label):
        learned = workspace.run.recall(f"learned:{scan.fingerprint}") or {}
        if "start" not in learned:
            return workspace.scanned_with[label]
        return learned["start"] and folder / learned["start"]
    start = workspace.settings.starts.get(label)
    return folder / start if start else None


def starting_marks(workspace: Workspace, label: str) -> StartingMarks:
    start = starting_detector(workspace, label)
    if not start or not start.is_file():
        return StartingMarks()
    several, marks = _marks_in(start, start.stat().st_mtime_ns)
    return StartingMarks(
        *([one for one in own if not several or one.label in (label, ALL_LABELS)] for own in marks)
    )


def starting_detections(workspace: Workspace, label: str) -> set[int]:
    """The detections that are the starting detector's own marks."""
    first, by_name = starting_marks(workspace, label), defaultdict(list)
    for mark in (*first.examples, *first.counter_examples):
        by_name[mark.file].append((mark.start, mark.end))
    ids: set[int] = set()
    with workspace.run.snapshot() as db:
        for path in read_paths(db) if by_name else ():
            if marks := by_name.get(bare_name(path)):
                found = read_columns(db, Filter(label=label, file=path), "id", "start", "end")
                _, same = qualifying_pairs(np.array(marks), np.column_stack([found["start"], found["end"]]))
                ids.update(found["id"][same].tolist())
    return ids


def bare_name(path: str) -> str:
    return path.rpartition("/")[2]


@lru_cache(maxsize=128)
def _marks_in(detector: Path, version: int) -> tuple[bool, StartingMarks]:
    """Whether it has several labels, and the marks of them all."""
    with detector.open("rb") as stream:
        contents = read_detector(stream, str(detector))
    marks = StartingMarks(*(marks_in(contents.excerpts, role) for role in StartingMarks._fields))
    return len(contents.labels) > 1, marks
