"""The one writer of a run's searches and their results. People's records need no lock, and go around it."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fewcall.errors import InputError
from fewcall.methods.base import NOTHING_FOUND
from fewcall.run import recordings
from fewcall.run.access import Database
from fewcall.run.clock import SurveyClock
from fewcall.run.copies import find_copies
from fewcall.run.database import Connection, count_change, is_run, set_meta, transaction
from fewcall.run.efforts import read_searched
from fewcall.run.folders import roots_for
from fewcall.run.records import link_records
from fewcall.run.rows import FileResult, ListedFile, StoredSearch
from fewcall.run.searches import COPIES, add_search, drop_search, make_current, read_searches

if TYPE_CHECKING:
    from fewcall.detector import Detector

_LOCK = "scan.lock"


class MixedResults(InputError):
    """A scan would put results of different detectors, settings or recordings in one run."""


@contextmanager
def write_run(folder: Path) -> Iterator["RunWriter"]:
    """Create or open a run, and keep other writers out until the block ends or the process dies."""
    if folder.is_file() or (
        folder.is_dir()
        and not is_run(folder)
        and any((folder / name).exists() for name in ("detections.csv", "effort.csv", COPIES))
    ):
        raise InputError(f"{folder} is not a run, and a scan would overwrite it. Choose a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    # SQLite's own lock is portable, and the system releases it when its holder is killed.
    with closing(
        sqlite3.connect(":memory:", timeout=0, isolation_level=None, check_same_thread=False)
    ) as lock:
        try:
            lock.execute("ATTACH ? AS held", (str(folder / _LOCK),))
            lock.execute("PRAGMA held.journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise InputError(f"Another scan is writing to {folder}. Let it finish, or stop it.") from None
            raise InputError(f"Cannot write to {folder}: {error}. Choose another folder.") from error
        with Database(folder, create=True).connect() as db:
            # A power cut may lose the last commits, which the next scan repeats, but damages nothing.
            db.execute("PRAGMA synchronous = NORMAL")
            writer = RunWriter(folder, db)
            try:
                yield writer
            except KeyboardInterrupt:
                writer.find_copies()
                raise
            writer.find_copies()


class RunWriter:
    """`searches` are those that `save` adds to: the scan's, until `begin_workbench_search` names others."""

    def __init__(self, folder: Path, db: Connection):
        self.folder = folder
        self.db = db
        self.searches = self._stored("scan")
        self._copies_found_at = db.total_changes

    def begin_scan(
        self,
        detectors: Sequence["Detector"],
        *,
        threshold: float | None = None,
        channel: int | None = None,
        time_expansion: float | None = None,
        restart: bool = False,
    ) -> list[str]:
        """Make the scan's searches current, and return the labels that showed the workbench's until now.

        Refuses other detectors or settings than those of the scan so far, unless `restart` drops its results.
        """
        lowest = {one.label: one.threshold if threshold is None else threshold for one in detectors}
        difference = _difference(self.searches, detectors, lowest, channel, time_expansion)
        if difference and not restart and next(read_searched(self.db, self.searches), None):
            raise MixedResults(
                f"{self.folder} was scanned with {difference}, and results cannot be mixed. "
                "Scan into a new folder, or add --replace to drop its results (marks and verdicts are kept)."
            )
        displaced = [one.label for one in self._stored("workbench") if one.current and one.label in lowest]
        held = {} if difference or restart else {search.label: search for search in self.searches}
        with transaction(self.db):
            for search in () if held else self.searches:
                drop_search(self.db, search)
            for detector in sorted(detectors, key=lambda detector: detector.label):
                if kept := held.get(detector.label):
                    make_current(self.db, kept.label, "scan")
                    if not kept.path.exists():
                        detector.save(kept.path)
                    continue
                add_search(
                    *(self.db, self.folder, detector, "scan"),
                    lowest=lowest[detector.label],
                    threshold=lowest[detector.label],
                    channel=channel,
                    time_expansion=time_expansion,
                )
        self.searches = self._stored("scan")
        return displaced

    def begin_workbench_search(
        self,
        detectors: Sequence["Detector"],
        *,
        lowest: float,
        channel: int | None,
        time_expansion: float | None,
    ) -> None:
        """Replace the workbench's searches for these labels alone. The same ones go on where they stopped."""
        held, replaced = {one.label: one for one in self._stored("workbench")}, []
        with transaction(self.db):
            for detector in detectors:
                old, wanted = held.get(detector.label), (detector.fingerprint, channel, time_expansion)
                if old and (old.fingerprint, old.channel, old.time_expansion) == wanted:
                    make_current(self.db, detector.label, "workbench")
                    continue
                if old:
                    drop_search(self.db, old)
                    replaced.append(old.path)
                add_search(
                    *(self.db, self.folder, detector, "workbench"),
                    lowest=lowest,
                    threshold=detector.threshold,
                    channel=channel,
                    time_expansion=time_expansion,
                )
        for path in replaced:
            path.unlink(missing_ok=True)
        labels = {detector.label for detector in detectors}
        self.searches = [one for one in self._stored("workbench") if one.label in labels]

    def use_clock(self, clock: SurveyClock) -> None:
        with transaction(self.db):
            recordings.set_clock(self.db, clock)

    def find_copies(self) -> None:
        """So that each recording counts once. It also runs when the writer closes."""
        if self._copies_found_at != self.db.total_changes:
            with transaction(self.db):
                find_copies(self.db)
            self._copies_found_at = self.db.total_changes

    def list_files(self, root: Path, listed: Iterable[ListedFile]) -> None:
        """Note what is in `root` now. New and changed files are pending; missing ones keep their results."""
        with transaction(self.db):
            set_meta(self.db, "roots", roots_for(self.folder, root))
            recordings.list_files(self.db, listed)

    def save(self, results: Iterable[FileResult]) -> None:
        """Commit the events of listed files together with their effort, replacing any earlier result."""
        with transaction(self.db):
            changed = [self._save(result) for result in results]
            if any(changed):
                count_change(self.db)

    def _save(self, result: FileResult) -> bool:
        db = self.db
        [(file,)] = db.execute("SELECT id FROM files WHERE path = ?", (result.path,))
        query = "SELECT search FROM efforts WHERE file = ? AND status = 'failed' AND cause = ?"
        failed_alike = {search for (search,) in db.execute(query, (file, result.cause))}
        if result.status == "failed" and all(search.id in failed_alike for search in self.searches):
            return False  # nothing changes, so the tables need not be written again
        if result.facts:
            recordings.describe_file(db, file, result.facts)
        for search in self.searches:
            status, seconds = result.status, result.seconds * (search.label in result.found)
            if status == "partial" and seconds and len(result.found) < len(self.searches):
                status = "ok"  # it is another detector that could not hear it
            channel = result.facts.channel if result.facts else None
            heard, cause, stretches = result.heard.get(search.label), result.cause, None
            if heard and heard.fault:
                status = status if status == "partial" else heard.fault
                cause, stretches = f"{cause} {heard.cause}".strip(), json.dumps(heard.stretches.tolist())
            db.execute(
                "INSERT OR REPLACE INTO efforts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (
                    *(file, search.id, status, seconds, cause, result.notes, channel),
                    *(heard.seconds if heard else seconds, stretches),
                ),
            )
            db.execute("DELETE FROM events WHERE file = ? AND search = ?", (file, search.id))
            found = result.found.get(search.label, NOTHING_FOUND)
            db.executemany(
                f"INSERT INTO events VALUES (NULL, {file}, {search.id}, ?, ?, ?, ?, ?)",
                found[np.argsort(found["start"], kind="stable")].tolist(),
            )
        link_records(db, file)
        return True

    def _stored(self, origin: str) -> list[StoredSearch]:
        return [search for search in read_searches(self.db, self.folder) if search.origin == origin]


def _difference(
    held: Sequence[StoredSearch],
    detectors: Sequence["Detector"],
    lowest: dict[str, float],
    channel: int | None,
    time_expansion: float | None,
) -> str:
    fingerprints = {detector.label: detector.fingerprint for detector in detectors}
    if {search.label for search in held} != fingerprints.keys():
        return f"other detectors ({', '.join(search.label for search in held)})"
    for search in held:
        if search.fingerprint != fingerprints[search.label]:
            return f"other examples or another model for '{search.label}'"
        if search.lowest != lowest[search.label]:
            return f"threshold {search.lowest:g} for '{search.label}'"
        for option, old, new in (
            ("--channel", search.channel, channel),
            ("--time-expansion", search.time_expansion, time_expansion),
        ):
            if old != new:
                return f"no {option}" if old is None else f"{option} {old:g}"
    return ""
