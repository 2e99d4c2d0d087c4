"""From format 1, which had one set of detectors, kept marks apart from verdicts, and forked on Improve."""

import filecmp
import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from fewcall.audio import open_recording
from fewcall.detector_file import read_detector
from fewcall.errors import AudioError
from fewcall.run.copies import find_copies
from fewcall.run.database import Connection, count_change, create_tables, get_meta, read_format, set_meta
from fewcall.run.filters import RECORDS
from fewcall.run.folders import FIRST_DETECTOR
from fewcall.run.identity import read_facts
from fewcall.run.recordings import audio_root, describe_file, read_files
from fewcall.run.records import insert_record, settle
from fewcall.run.rows import Record
from fewcall.run.searches import COPIES

# Format 1 kept no note of the tables that it had loaded, so the workbench tells them by these.
MARKS_OF_FORMAT_1 = "marks_of_format_1"
SignedRecord = tuple[Record, str | None]  # with the signature of its recording


def upgrade_format_1(db: Connection, folder: Path) -> None:
    """Within the caller's transaction. The events, which are nearly all of a run, stay where they are."""
    heard = list(_records_of_format_1(db))
    marks = [(signature, one.start, one.end) for one, signature in heard if one.is_mark]
    workbench = get_meta(db, "workbench")
    db.execute("ALTER TABLE files RENAME TO old_files")
    db.execute("ALTER TABLE events RENAME COLUMN detector TO search")
    create_tables(db)
    _upgrade_results(db, "workbench" if workbench else "scan")
    _upgrade_samples(db)
    for table in ("old_files", "detectors", "skips", "verdicts"):
        db.execute(f"DROP TABLE {table}")
    db.execute("UPDATE meta SET key = substr(key, 6) WHERE key LIKE 'kept:learned:%'")
    db.execute("DELETE FROM meta WHERE key LIKE 'kept:%' OR key IN ('marks', 'settings')")
    if marks:
        set_meta(db, MARKS_OF_FORMAT_1, marks)
    if workbench:
        label = workbench.pop("label")
        starts = {label: FIRST_DETECTOR} if (folder / FIRST_DETECTOR).is_file() else {}
        set_meta(db, "workbench", workbench | {"format": 2, "labels": [label], "starts": starts})
    _add(db, heard)
    find_copies(db)
    _describe_unsearched(db, folder, (workbench or {}).get("time_expansion"))


def bring_back_fork(db: Connection, folder: Path, fork_db: Connection, fork: Path) -> None:
    """Add what was marked and judged in `fork`. It began with a copy of the run's, which may be stale."""
    with (fork / FIRST_DETECTOR).open("rb") as stream:
        label = read_detector(stream, str(fork / FIRST_DETECTOR)).label  # the fork may have renamed it
    query = "SELECT key FROM meta WHERE key LIKE '%learned:%'"
    learned = {key.rpartition(":")[2] for (key,) in fork_db.execute(query)}
    _note_start(db, folder, fork, learned)
    old = read_format(fork_db) == 1
    heard = []
    for record, signature in _records_of_format_1(fork_db) if old else _records_of_format_2(fork_db):
        query = """SELECT path FROM files WHERE path = ?1 OR signature = ?2
                   ORDER BY signature IS ?2 DESC, path = ?1 DESC, path LIMIT 1"""
        home = db.execute(query, (record.file, signature)).fetchone()
        if home and (record.is_mark or record.fingerprint in learned):
            heard.append((record._replace(file=home[0], label=label), signature))
    # Verdicts that the run got after a rescan with the fork's detector are the newer ones.
    query = "SELECT id FROM records WHERE fingerprint IN (SELECT value FROM json_each(?))"
    newer = db.execute(query, [json.dumps([*learned])]).fetchall()
    _add(db, heard, newer)


def _note_start(db: Connection, folder: Path, fork: Path, learned: set[str]) -> None:
    """If the run is scanned with the fork's detector, its verdicts must still be open to withdrawal."""
    for copy in (folder / COPIES).glob("*.fewcall"):
        if filecmp.cmp(copy, fork / FIRST_DETECTOR, shallow=False):
            for fingerprint in learned:
                set_meta(db, f"learned:{fingerprint}", {"digest": "", "start": f"{COPIES}/{copy.name}"})


def _add(db: Connection, heard: list[SignedRecord], newer: list[tuple[int]] | None = None) -> None:
    """Later ones overrule earlier ones, and the records with the ids `newer` overrule them all."""
    revision = count_change(db, "records_revision")
    for record, signature in heard:
        insert_record(db, record, revision, signature)
    revision = count_change(db, "records_revision")
    db.executemany(f"UPDATE records SET revision = {revision} WHERE id = ?", newer or ())
    settle(db, {(record.file, record.label) for record, _ in heard})


def _records_of_format_1(db: Connection) -> Iterator[SignedRecord]:
    """Verdicts from the oldest, then marks, which outranked them."""
    for *row, signature in db.execute(
        """SELECT f.path, v.start, v.end, v.label, v.verdict, v.low_hz, v.high_hz, v.score, v.fingerprint,
                  v.sample, iif(v.event, f.signature, v.signature)
           FROM verdicts v JOIN files f ON f.id = v.file ORDER BY v.id"""
    ):
        yield Record(*row), signature
    for label, boxes in (get_meta(db, "marks") or {}).items():
        for _, file, start, end, low, high, counter, signature in boxes:
            yield Record(file, start, end, label, "no" if counter else "yes", low, high), signature


def _records_of_format_2(db: Connection) -> Iterator[SignedRecord]:
    for *row, signature in db.execute(
        f"""SELECT f.path, r.start, r.end, r.label, r.verdict, r.low_hz, r.high_hz, r.score, r.fingerprint,
                   r.sample, r.signature {RECORDS} ORDER BY r.revision, r.id"""
    ):
        yield Record(*row), signature


def _upgrade_results(db: Connection, origin: str) -> None:
    settings = get_meta(db, "settings") or {}
    db.execute(
        """INSERT INTO files (id, path, site, size, modified_ns, present, signature, duration_s, rate,
                              time_expansion, recorded, clock, offset_s)
           SELECT id, path, site, size, modified_ns, present, signature,
                  iif(status = 'partial' AND id NOT IN (SELECT file FROM skips), NULL, nullif(seconds, 0)),
                  iif(signature IS NULL, NULL, rate), time_expansion, recorded, clock, offset_s
           FROM old_files"""
    )
    # Format 1 dropped the row of a missing recording that had only marks.
    for boxes in (get_meta(db, "marks") or {}).values():
        db.executemany(
            """INSERT OR IGNORE INTO files (path, size, modified_ns, present, signature)
               VALUES (?, 0, 0, 0, ?)""",
            [(box[1], box[-1]) for box in boxes],
        )
    for search, label, fingerprint, lowest, copy in db.execute("SELECT * FROM detectors").fetchall():
        threshold = max(lowest, get_meta(db, f"kept:threshold:{label}:{fingerprint}") or 0.0)
        db.execute(
            """INSERT INTO searches (id, label, origin, fingerprint, lowest, threshold, copy, channel,
                                     time_expansion, current) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 1)""",
            (
                *(search, label, origin, fingerprint, lowest, threshold, copy),
                *(settings.get("channel"), settings.get("time_expansion")),
            ),
        )
    db.execute(
        """INSERT INTO efforts (file, search, status, seconds, cause, notes, channel, heard_s)
           SELECT f.id, d.id, iif(s.file IS NULL AND f.id IN (SELECT file FROM skips), 'ok', f.status),
                  iif(s.file IS NULL, f.seconds, 0), f.cause, f.notes, f.channel,
                  iif(s.file IS NULL, f.seconds, 0)
           FROM old_files f CROSS JOIN detectors d LEFT JOIN skips s ON s.file = f.id AND s.detector = d.id
           WHERE f.status != 'pending'"""
    )
    # Format 1 counted these as effort, and only noted them.
    db.execute(
        """UPDATE efforts SET status = 'dead', heard_s = 0, heard = '[]', cause = notes, notes = ''
           WHERE seconds > 0 AND notes LIKE '%Every sample is zero.%'"""
    )
    db.execute(
        """UPDATE files SET timed = 0
           WHERE id IN (SELECT id FROM old_files WHERE notes LIKE '%It is a triggered recording%')"""
    )
    # A fork that was stopped as it began holds a scan's events, and no detector.
    if not db.execute("SELECT 1 FROM detectors").fetchone():
        db.execute("DELETE FROM events")


def _upgrade_samples(db: Connection) -> None:
    """A sample left out what was judged before it. If any of that was wrong, it flatters, and goes."""
    detectors = db.execute("SELECT * FROM detectors").fetchall()
    for search, label, fingerprint, lowest, _ in detectors:
        plan: dict[str, Any] | None = get_meta(db, f"kept:sample:{fingerprint}:{lowest}")
        if plan is None or (len(detectors) > 1 and plan["label"] != label):  # two may share a fingerprint
            continue
        rejected = db.execute(
            """SELECT f.path, e.start FROM verdicts v JOIN events e ON e.id = v.event
               JOIN old_files f ON f.id = e.file WHERE e.search = ? AND v.verdict != 'yes'
               AND v.id < (SELECT coalesce(min(id), 1e18) FROM verdicts WHERE sample = ?)""",
            (search, plan["name"]),
        ).fetchall()
        if not plan["left_out"] or set(rejected) <= {(file, start) for file, start, _ in plan["drawn"]}:
            kept = {name: plan[name] for name in ("name", "audio", "strata", "drawn", "size")}
            plan = kept | {"format": 2, "lowest": lowest, "signatures": {}}
            db.execute("INSERT INTO samples VALUES (?, ?, ?)", (label, fingerprint, json.dumps(plan)))


def _describe_unsearched(db: Connection, folder: Path, time_expansion: float | None) -> None:
    """Marks on a recording that was never searched need its clock time to count in a history."""
    root = audio_root(db, folder)
    for file in [one for one in read_files(db, with_records=True) if one.duration_s is None]:
        with (
            suppress(AudioError),
            open_recording(root / file.path, time_expansion=time_expansion) as recording,
        ):
            describe_file(db, file.id, read_facts(recording))
