"""What marks and verdicts teach: the examples and counter-examples of the next detector."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from fewcall.detector import Detector
from fewcall.errors import InputError
from fewcall.events import Band, Mark
from fewcall.matching import same_call
from fewcall.run.rows import Record, StoredSearch, Verdict
from fewcall.run.searches import COPIES
from fewcall.scan.labels import split_labels
from fewcall.workbench.recordings import catch_up_with_records, opened
from fewcall.workbench.starting import bare_name, starting_detector, starting_marks
from fewcall.workbench.workspace import Workspace

MOST_FROM_VERDICTS = 250  # of each kind
LEARNED = "learned-"  # begins the name of a copy that has several labels


class Teaching(NamedTuple):
    """Marks whose `file` is the recording's name in the run. `notes` tell of records that cannot teach."""

    examples: Sequence[Mark] = ()
    counter_examples: Sequence[Mark] = ()
    notes: Sequence[str] = ()

    @property
    def digest(self) -> str:
        kinds = [
            sorted(repr((mark.file, mark.start, mark.end, mark.band)) for mark in own) for own in self[:2]
        ]
        return hashlib.sha256(repr(kinds).encode()).hexdigest()


def gather(workspace: Workspace, label: str) -> dict[str, Teaching]:
    """For `label`, and for each label that makes one detector with it and has an example."""
    causes, records = catch_up_with_records(workspace), defaultdict(list)
    for record in workspace.run.records():
        records[record.label].append(record)
    taught = {one: _teaching(records[one], causes) for one in workspace.together_with(label)}
    return {
        one: own
        for one, own in taught.items()
        if one == label or own.examples or starting_detector(workspace, one)
    }


def _teaching(records: Sequence[Record], causes: Mapping[str, str]) -> Teaching:
    """Every mark, and the verdicts that the detector got most wrong. `causes` has the unusable files."""

    def teachers(verdict: Verdict) -> list[Mark]:
        own = [one for one in records if one.verdict == verdict and one.file not in causes]
        marks = sorted((one for one in own if one.is_mark), key=lambda one: one[:3])
        judged = [one for one in own if not one.is_mark]
        judged.sort(key=lambda one: one.score or 0.0, reverse=verdict == "no")
        return [as_mark(one) for one in marks + judged[:MOST_FROM_VERDICTS]]

    unusable = [one.file for one in records if one.file in causes]
    notes = [
        f"Marks and verdicts that cannot teach for now: {len(unusable):,}. {file}: {causes[file]}"
        for file in unusable[:1]
    ]
    return Teaching(teachers("yes"), teachers("no"), notes)


def as_mark(record: Record) -> Mark:
    """A detection's band is the detector's guess, so only a drawn one teaches."""
    drawn = record.is_mark and record.low_hz is not None and record.high_hz is not None
    band = Band(record.low_hz or 0.0, record.high_hz or 0.0) if drawn else None
    origin = f"{record.file} at {record.start:.2f} s"
    return Mark(record.start, record.end, record.label, band, record.file, origin=origin)


def on_disk(workspace: Workspace, mark: Mark) -> Mark:
    """A mark on one of the run's recordings, with its full path and the channel on show."""
    with opened(workspace, mark.file or "") as recording:
        return replace(mark, file=str(recording.path), channel=recording.channel)


def learn(workspace: Workspace, label: str) -> tuple[Detector, list[Detector]]:
    """The detector of `label` and its rivals, and each label's part of it. The run notes what taught them."""
    taught, folder = gather(workspace, label), workspace.run.folder
    starts = {one: starting_detector(workspace, one) for one in taught}
    if not (taught[label].examples or starts[label]):
        notes = taught[label].notes
        raise InputError(" ".join(["There is no example to learn from. Mark a call first.", *notes]))
    detector = _learn(workspace, taught, starts)
    parts, whole = split_labels([detector]), None
    if len(parts) > 1:
        detector.save(folder / (whole := f"{COPIES}/{LEARNED}{detector.fingerprint}.fewcall"))
    for part in parts:
        start = starts[part.label]
        learned = {
            "digest": _digest(taught, part.label),
            "start": start and start.relative_to(folder).as_posix(),
            "whole": whole,
            "name": part.label,
        }
        workspace.run.remember(f"learned:{part.fingerprint}", learned | _describe(part))
    return detector, parts


def _learn(workspace: Workspace, taught: dict[str, Teaching], starts: dict[str, Path | None]) -> Detector:
    examples = [on_disk(workspace, mark) for own in taught.values() for mark in own.examples]
    counters = [on_disk(workspace, mark) for own in taught.values() for mark in own.counter_examples]
    labels, expansion = [*taught], workspace.time_expansion
    saved = {}
    for label, path in starts.items():
        if path and path not in saved:
            saved[path] = Detector.load(path)
            if len(saved[path].labels) == 1:
                saved[path].label = label  # it may have been renamed
    if not saved:
        method = workspace.settings.method
        return Detector.from_examples(
            None, examples, label=labels, counter_examples=counters, method=method, time_expansion=expansion
        )
    detector = Detector.join([*saved.values()]) if len(saved) > 1 else next(iter(saved.values()))
    if examples or counters:
        detector = detector.with_marks(None, examples, counters, label=labels, time_expansion=expansion)
    return detector if set(detector.labels) <= set(labels) else detector.only(*labels)


def _digest(taught: Mapping[str, Teaching], label: str) -> str:
    """Of all the records that shape a label's detections, whatever the labels are called."""
    rivals = sorted(own.digest for one, own in taught.items() if one != label and any(own[:2]))
    own = taught[label].digest
    return hashlib.sha256(repr([own, *rivals]).encode()).hexdigest() if rivals else own


def is_learned(workspace: Workspace, label: str, taught: Mapping[str, Teaching]) -> bool:
    """Whether the current detector knows what is `taught` and no more, and searched the channel on show."""
    searches = workspace.run.searches
    if not taught.keys() <= searches.keys():
        return False
    search = searches[label]
    learned = workspace.run.recall(f"learned:{search.fingerprint}") or {"digest": Teaching().digest}
    channel = workspace.scanned_channel if search.origin == "scan" else search.channel or 1
    return learned["digest"] == _digest(taught, label) and channel == workspace.channel


def whole_detector(workspace: Workspace, search: StoredSearch) -> tuple[Path, str]:
    """The run's copy of the detector that made a search, with all its labels, and this one's name in it."""
    if search.origin == "scan":
        return workspace.scanned_with.get(search.label, search.path), search.label
    learned = workspace.run.recall(f"learned:{search.fingerprint}") or {}
    if learned.get("whole"):
        return workspace.run.folder / learned["whole"], learned["name"]
    return search.path, search.label


def found_together(workspace: Workspace, search: StoredSearch) -> dict[str, StoredSearch]:
    """The current searches that one detector made, by their labels' names in its file."""
    whole, _ = whole_detector(workspace, search)
    made = ((whole_detector(workspace, one), one) for one in workspace.run.searches.values())
    return {name: one for (path, name), one in made if path == whole}


def drop_unused_detectors(workspace: Workspace) -> None:
    used = {whole_detector(workspace, search)[0] for search in workspace.run.all_searches()}
    for path in set((workspace.run.folder / COPIES).glob(f"{LEARNED}*")) - used:
        path.unlink(missing_ok=True)


def what_was_learned(workspace: Workspace, search: StoredSearch) -> dict[str, Any]:
    """The band and length of the call, and the detector's self-test and notes."""
    learned = workspace.run.recall(f"learned:{search.fingerprint}") or {}
    described = learned if "self_test" in learned else _describe_saved(search.path)
    return {name: described[name] for name in ("band", "length", "self_test", "notes")}


def count_taught(workspace: Workspace, label: str, teaching: Teaching) -> tuple[int, int]:
    """The next detector's examples and counter-examples. Records overrule the starting detector's."""
    newer = defaultdict(list)
    for mark in (*teaching.examples, *teaching.counter_examples):
        newer[bare_name(mark.file or "")].append((mark.start, mark.end))
    times = {name: np.array(own).T for name, own in newer.items()}

    def stands(mark: Mark) -> bool:
        return mark.file not in times or not same_call(mark.start, mark.end, *times[mark.file or ""]).any()

    first = starting_marks(workspace, label)
    return (
        len(teaching.examples) + sum(map(stands, first.examples)),
        len(teaching.counter_examples) + sum(map(stands, first.counter_examples)),
    )


def _describe(detector: Detector) -> dict[str, Any]:
    length = median(mark.end - mark.start for mark in detector.examples)
    band = [*map(float, detector.band)]
    return {"band": band, "length": length, "self_test": detector.self_test, "notes": detector.notes}


@lru_cache(maxsize=16)
def _describe_saved(detector: Path) -> dict[str, Any]:
    return _describe(Detector.load(detector))
