"""The files that the page hands over. The browser saves them, so the server writes nowhere else."""

import shutil
from pathlib import Path

from fewcall.detector import Detector
from fewcall.errors import InputError
from fewcall.files import atomic_text
from fewcall.report.calls import Calls
from fewcall.report.exporting import export
from fewcall.run.folders import file_name_for
from fewcall.run.recordings import read_files, read_paths
from fewcall.run.records import records_as_detections
from fewcall.run.rows import Filter, StoredSearch
from fewcall.run.run import Run
from fewcall.scan.labels import split_labels
from fewcall.tables import FORMATS, Source, write_events
from fewcall.tables.write import LABEL_FORMATS
from fewcall.validation.sample import run_estimate
from fewcall.workbench.teaching import found_together, whole_detector
from fewcall.workbench.workspace import Workspace


def write_detector(workspace: Workspace, label: str, folder: Path) -> Path:
    """The detector that made the label's detections, with each of its labels' threshold and precision."""
    run = workspace.run
    whole, _ = whole_detector(workspace, run.search_of(label))
    searches = found_together(workspace, run.search_of(label))
    detector = Detector.load(whole)
    if len(detector.labels) == 1:
        detector.label, searches = label, {label: run.search_of(label)}
    # Else the model has changed since.
    unchanged = [
        searches[part.label]
        for part in split_labels([detector])
        if part.label in searches and part.fingerprint == searches[part.label].fingerprint
    ]
    detector = _renamed(detector, {name: search.label for name, search in searches.items()})
    for search in unchanged:
        _give_threshold(run, search, detector)
    path = folder / f"{_name(workspace, label if len(detector.labels) == 1 else None)}.fewcall"
    detector.save(path)
    return path


def _renamed(detector: Detector, names: dict[str, str]) -> Detector:
    if all(old == new for old, new in names.items()):
        return detector
    labels = {names.get(one, one) for one in detector.labels}
    if len(labels) < len(detector.labels):
        raise InputError(
            "The detector still has a removed label, whose name another has taken. Improve first."
        )
    excerpts = [one.relabelled(lambda mark: names.get(mark.label, mark.label)) for one in detector.excerpts]
    return Detector(excerpts, detector.method, [*labels])


def _give_threshold(run: Run, search: StoredSearch, detector: Detector) -> None:
    call = detector.by_label[search.label]
    # Some methods find other events at another threshold, and the sample says nothing of those.
    same_events = detector.method.lowest_threshold is not None or search.threshold == search.lowest
    found = run_estimate(run, search.label, search.threshold) if same_events else None
    if found or search.threshold != call.threshold:
        call.threshold, call.validation = search.threshold, found._asdict() if found else None
    if call.validation and search.channel not in (None, detector.channel):
        call.validation["channel"] = search.channel


def _name(workspace: Workspace, label: str | None) -> str:
    return file_name_for(label or Path(workspace.name).stem)


def count_rows(run: Run, label: str | None) -> dict[str, int]:
    """Of the tables of calls, and of the table of records. Here and below, None is every label."""
    thresholds = {one: run.threshold(one) for one in run.labels if label in (None, one)}
    return {
        "calls": Calls(run, Filter(), thresholds).count(),
        "records": len(run.records(Filter(label=label))),
    }


def write_table(workspace: Workspace, label: str | None, table: str, folder: Path) -> Path:
    run, stem = workspace.run, folder / _name(workspace, label)
    if table == "marks":
        return _write_records(run, label, Path(f"{stem}-marks{FORMATS['raven']}"))
    if table not in FORMATS:
        raise InputError(f"There is no table '{table}'. Choose from: marks, {', '.join(FORMATS)}.")
    with run.snapshot() as db:
        several = (
            len({*read_paths(db, limit=2), *(one.path for one in read_files(db, with_records=True))}) > 1
        )
    if table in LABEL_FORMATS and several:
        stem.mkdir()
        export(run, stem, format=table, label=label, per_file=True)
        return Path(shutil.make_archive(f"{stem}-{table}", "zip", stem))
    path = Path(f"{stem}-detections{FORMATS[table]}")
    export(run, path, format=table, label=label)
    return path


def _write_records(run: Run, label: str | None, path: Path) -> Path:
    """Each as it was drawn or judged. The column `verdict` is one that every reader of marks here knows."""
    with run.snapshot() as db:
        calls = records_as_detections(db, Filter(label=label))
        spoken_of = {call.file for call in calls}
        files = {one.path: one for one in read_files(db, with_records=True) if one.path in spoken_of}
    sources = {
        name: Source(run.audio_folder / name, (file.duration_s or 0.0) * file.time_expansion)
        for name, file in files.items()
    }
    rows = ((*call[1:9], files[call.file].time_expansion, call.verdict, call.source) for call in calls)
    with atomic_text(path) as stream:
        write_events(rows, stream, format="raven", sources=sources, extra_columns=("verdict", "source"))
    return path
