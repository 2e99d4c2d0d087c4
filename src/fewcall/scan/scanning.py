"""Searching a survey's recordings into a run, from wherever the last scan stopped."""

import os
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from fewcall.audio.recording import check_reading
from fewcall.cores import usable_cores
from fewcall.detector import Detector, check_together
from fewcall.errors import InputError
from fewcall.files import PathLike
from fewcall.listening import explain_nothing_found
from fewcall.run.clock import SurveyClock, offset_seconds
from fewcall.run.database import count_change, get_meta, set_meta
from fewcall.run.efforts import read_unfinished
from fewcall.run.identity import signature
from fewcall.run.recordings import read_clock, read_files
from fewcall.run.rows import ListedFile
from fewcall.run.writer import MixedResults, RunWriter, write_run
from fewcall.scan.dispatch import Dispatcher
from fewcall.scan.labels import in_order, save_for_workers, split_labels
from fewcall.scan.listing import check_name_pattern, list_recordings, with_sites
from fewcall.scan.overview import Overview, summarise
from fewcall.scan.pools import DaskPool, LocalPool, Pool
from fewcall.scan.tables import DETECTIONS, EFFORT, update_tables
from fewcall.scan.worker import Job

_FILES_COMPARED = 20
_BYTES_WORTH_A_WORKER = 4 << 20


def scan(
    source: PathLike,
    detectors: Detector | PathLike | Sequence[Detector | PathLike],
    run: PathLike,
    *,
    threshold: float | None = None,
    channel: int | None = None,
    time_expansion: float | None = None,
    site_level: int | None = None,
    utc_offset: str | None = None,
    recorder_utc_offset: str | None = None,
    name_pattern: str | None = None,
    triggered: bool | None = None,
    replace: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    block_s: float | None = None,
    on_progress: Callable[[float, float], None] = lambda amount, total: None,
    on_note: Callable[[str], None] = lambda note: None,
) -> Overview:
    """Search every recording that `run` does not hold yet, and write its detections.csv and effort.csv.

    Workers are separate processes, so a script must call this under `if __name__ == "__main__":`.

    Parameters
    ----------
    source
        A folder, or a text file with one recording's path on each line.
    threshold, channel, time_expansion
        As in `Detector.detect`. Changing these or the detectors needs `replace`, which drops the
        scan's results and keeps the marks and verdicts.
    site_level
        The folder level that names the site, from 1; 0 for none. Default: the first that names a place.
    utc_offset, recorder_utc_offset
        The zone to give times in, and the zone of recorders that state none, such as "+2" or "-3:30".
    name_pattern
        The time in the recordings' paths, in strftime's codes, such as "%d%m%y_%H%M".
    triggered
        Each file is one trigger of many, so its length is not the time that the recorder listened.
        The run remembers all from `site_level` to here, and changing them searches nothing again.
    workers, scheduler
        How many local processes to use (default: the cores), or else a Dask scheduler's address.
    on_progress
        Told of each further amount of work done, and of the total.
    """
    folder = Path(run)
    loaded = _load(detectors, threshold, channel)
    clock = (offset_seconds(utc_offset), offset_seconds(recorder_utc_offset), name_pattern)
    check_reading(channel=channel, time_expansion=time_expansion)
    if workers is not None and scheduler is not None:
        raise InputError("--workers counts local processes. With --scheduler, the cluster sets the number.")
    root, listed = list_recordings(Path(source), site_level=site_level, leave_out=folder)
    check_name_pattern(name_pattern, listed)

    by_label = split_labels(loaded)

    with write_run(folder) as writer:
        begin = partial(writer.begin_scan, by_label, channel=channel, time_expansion=time_expansion)
        try:
            _check_same_survey(writer, root)
            displaced = begin()
        except MixedResults:
            if not replace:
                raise
            for name in (DETECTIONS, EFFORT):
                (folder / name).unlink(missing_ok=True)
            displaced = begin(restart=True)
        for label in displaced:
            on_note(f"Reports and exports now use this scan's detections of '{label}', not the workbench's.")
        kept = zip(read_clock(writer.db), clock, strict=True)
        writer.use_clock(SurveyClock._make(old if new is None else new for old, new in kept))
        if triggered not in (None, get_meta(writer.db, "triggered")):
            set_meta(writer.db, "triggered", triggered)
            count_change(writer.db)
        writer.list_files(root, _with_remembered_sites(writer, listed, site_level))
        for path in folder.glob(".partial-*.csv"):  # left by a kill
            path.unlink(missing_ok=True)

        saved = save_for_workers(loaded, writer)
        unfinished = read_unfinished(writer.db, writer.searches)
        if len(unfinished) < len(listed):
            on_note(f"Resuming: {len(listed) - len(unfinished):,} of {len(listed):,} recordings are done.")
        if unfinished:
            job = Job(root, saved, channel, time_expansion, block_s)
            total = sum(file.size for file in unfinished)
            with closing(_open_pool(scheduler, workers, total, on_note)) as pool:
                for results in Dispatcher(job, unfinished, pool, lambda amount: on_progress(amount, total)):
                    writer.save(results)
        writer.find_copies()
        overview = summarise(writer.db, writer.searches)
        update_tables(writer, overview, on_note)
    for detector in by_label:
        if overview.searched_s[detector.label] and not overview.detections[detector.label]:
            overview.warnings.extend(
                explain_nothing_found(detector.clips, max(one.rate or 0 for one in overview.efforts))
            )
    return overview


def _load(
    given: Detector | PathLike | Sequence[Detector | PathLike], threshold: float | None, channel: int | None
) -> list[Detector]:
    listed = [given] if isinstance(given, Detector | str | os.PathLike) else given
    loaded = [one if isinstance(one, Detector) else Detector.load(one) for one in listed]
    if not loaded:
        raise InputError("Give at least one --detector. `fewcall learn` makes one from your marks.")
    check_together(loaded, channel)
    return in_order(loaded, threshold)


def _with_remembered_sites(
    writer: RunWriter, listed: list[ListedFile], site_level: int | None
) -> list[ListedFile]:
    if site_level is not None:
        set_meta(writer.db, "site_level", site_level)
        return listed
    level = get_meta(writer.db, "site_level")
    return listed if level is None else with_sites(listed, level)


def _check_same_survey(writer: RunWriter, root: Path) -> None:
    """Names repeat from site to site, so another folder must show by its contents that it is the old one."""
    roots = get_meta(writer.db, "roots")
    if roots is None or roots[-1] == str(root):
        return
    known = [one for one in read_files(writer.db) if one.signature]
    compared = known[:: max(1, len(known) // _FILES_COMPARED)]
    if compared and not any(
        (root / one.path).is_file() and signature(root / one.path) == one.signature for one in compared
    ):
        raise MixedResults(
            f"{writer.folder} holds the results of other recordings, from {roots[-1]}. "
            "Scan into a new folder."
        )


def _open_pool(scheduler: str | None, workers: int | None, size: int, on_note: Callable[[str], None]) -> Pool:
    if scheduler is not None:
        return DaskPool(scheduler, on_note)
    return LocalPool(workers or min(usable_cores(), 1 + size // _BYTES_WORTH_A_WORKER))
