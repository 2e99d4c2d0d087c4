"""Changes to marks and verdicts as the page makes them: checked against the recordings, then stored."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from fewcall.errors import InputError
from fewcall.examples.check import place_marks
from fewcall.examples.choose import Selection
from fewcall.run import records
from fewcall.run.clock import night_of, to_datetime
from fewcall.run.database import Connection
from fewcall.run.rows import Change, Detection, Record, Verdict
from fewcall.validation.sample import load_sample
from fewcall.workbench.recordings import CHANGED, catch_up, require_usable
from fewcall.workbench.teaching import as_mark, on_disk
from fewcall.workbench.workspace import Workspace

MOST_MARKS = 5000


def change(workspace: Workspace, changes: Sequence[Change]) -> list[Change]:
    """Store all or none. Only a box that is new or was moved needs its recording to be there."""
    drawn = [
        after
        for before, after in changes
        if after and (after.id is None if before is None else _box(before) != _box(after))
    ]
    for file in {record.file for record in drawn}:
        require_usable(workspace, file)
    if drawn:  # checked as learning will, so that a bad one is refused now
        marks = [on_disk(workspace, as_mark(record)) for record in drawn]
        place_marks(Selection(marks), [], time_expansion=workspace.time_expansion)
    if added := Counter(after.label for before, after in changes if after and after.is_mark and not before):
        totals = added + Counter(one.label for one in workspace.run.records() if one.is_mark)
        if (total := max(totals[label] for label in added)) > MOST_MARKS:
            raise InputError(f"That makes {total:,} marks, and the limit is {MOST_MARKS:,}.")
    return workspace.run.change_records(changes)


def judge(
    workspace: Workspace, detection: int, verdict: Verdict | None, expect: Verdict | None
) -> list[Change]:
    run, sample = workspace.run, None
    for one in run.get([detection]):
        sample = _sample_asking_for(workspace, one) if verdict else None
    return run.judge(detection, verdict, sample=sample, expect=expect)


def relabel_detection(
    workspace: Workspace, detection: int, label: str, expect: Verdict | None
) -> list[Change]:
    """A yes for `label`, and a no for the detection's own if that is another: both, or neither."""
    sample, own = None, None
    for one in workspace.run.get([detection]):
        sample, own = _sample_asking_for(workspace, one), one.label
    with workspace.run.change() as db:
        changes = records.judge(db, detection, "yes" if label == own else "no", sample, expect)
        return _with_label(db, changes, label)


def relabel_record(workspace: Workspace, record: Record, label: str) -> list[Change]:
    """Likewise. An example that no search has found only moves, as nothing there needs rejecting."""
    moves = record.is_mark and record.verdict == "yes" and record.detection is None
    after = record._replace(label=label) if moves else record
    with workspace.run.change() as db:
        changes = records.change_records(
            db, [(record, after._replace(verdict="yes" if after.label == label else "no"))]
        )
        return _with_label(db, changes, label)


def _with_label(db: Connection, changes: list[Change], label: str) -> list[Change]:
    _, stored = changes[0]
    assert stored
    return changes + records.give_label(db, stored, label)


def _sample_asking_for(workspace: Workspace, detection: Detection) -> str | None:
    """None if it was hand-picked. Refuses a detection that may no longer fit its recording."""
    if catch_up(workspace, detection.file) == CHANGED:
        raise InputError(f"{detection.file}: {CHANGED}")
    sample = load_sample(workspace.run, detection.label)
    return sample.name if sample and detection.id in sample.ids else None


def as_item(one: Record | Detection) -> dict[str, Any]:
    """As the page knows it. Only a record has a `verdict`, and its id is text, apart from detections' ids."""
    item = {"id": one.id, "file": one.file, "start": one.start, "end": one.end, "score": one.score}
    item |= {
        "label": one.label,
        "low": one.low_hz,
        "high": one.high_hz,
        "site": one.site,
        **clock_fields(one.clock),
    }
    if isinstance(one, Record):
        item |= {"id": f"r{one.id}", "verdict": one.verdict, "detection": one.detection}
        item |= {"fingerprint": one.fingerprint, "sample": one.sample}
    return item


def as_item_pairs(changes: Sequence[Change]) -> list[list[dict[str, Any] | None]]:
    return [[one and as_item(one) for one in change] for change in changes]


def clock_fields(clock: float | None) -> dict[str, str | None]:
    """The page gives every moment as its night and its time of day, on the survey's clock."""
    if clock is None:
        return {"night": None, "clock": None}
    return {"night": str(night_of(clock)), "clock": to_datetime(clock).time().isoformat("seconds")}


def _box(record: Record) -> tuple[Any, ...]:
    return record.file, record.start, record.end, record.low_hz, record.high_hz
