"""People's records: marks and verdicts alike.

A record stands by itself. Detections come and go with each search, and are linked to the records
by `matching.same_call`. A new record takes the place of those that it repeats or contradicts.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal, get_args

import numpy as np

from fewcall.errors import InputError
from fewcall.matching import overlap, qualifying_pairs, same_call
from fewcall.run.database import Connection, count_change
from fewcall.run.detections import get_detections
from fewcall.run.filters import HEARD, RECORDS, clock_of, of_records
from fewcall.run.rows import Change, Detection, Filter, Record, Verdict

_IDENTICAL = 0.9999
_COLUMNS = f"""f.path, r.start, r.end, r.label, r.verdict, r.low_hz, r.high_hz, r.score, r.fingerprint,
               r.sample, r.id, r.event, f.site, {clock_of("r")}, NOT {HEARD}"""


class RecordConflict(InputError):
    """A record changed, or a detection was replaced, since the caller last saw it."""


def read_records(db: Connection, where: Filter, *, set_aside: bool = False) -> list[Record]:
    """Those that count, or else those set aside; from the least to the most recently changed."""
    condition, values = of_records(where)
    return _select(db, f"{condition} AND {HEARD} != ?", [*values, set_aside])


def records_as_detections(db: Connection, where: Filter, *, alone: bool = False) -> list[Detection]:
    """Records as rows of a table, by file and start; with `alone`, only those on which no detection lies.

    A verdict has the score that it was given at, and a mark has 1.
    """
    condition, values = of_records(where)
    channel = """SELECT channel FROM efforts WHERE file = f.id AND channel NOT NULL
                 AND search IN (SELECT id FROM searches WHERE current AND label = r.label)"""
    shown = "SELECT json_extract(value, '$.channel') FROM meta WHERE key = 'workbench'"
    query = f"""
        SELECT 0, f.path, r.start, r.end, r.label, coalesce(r.score, 1.0), coalesce(r.low_hz, 0.0),
               coalesce(r.high_hz, f.rate / 2.0, 0.0), coalesce(({channel}), ({shown}), 1), f.site,
               {clock_of("r")}, f.offset_s, r.verdict, r.sample, iif(r.score IS NULL, 'mark', 'verdict')
        {RECORDS} WHERE {condition} AND {HEARD} {"AND r.event IS NULL" * alone}
        ORDER BY f.path, r.start, r.id
    """
    return list(map(Detection._make, db.execute(query, values)))


def change_records(db: Connection, changes: Sequence[Change]) -> list[Change]:
    """Add, alter or remove records, and return all that changed, the overruled included.

    Making the returned changes the other way round undoes them.
    Raises RecordConflict if a record is no longer as its `before` says.
    """
    revision = count_change(db, "records_revision")
    removed = [before and _take_out(db, before) for before, _ in changes]
    ids = [after and insert_record(db, after, revision) for _, after in changes]
    touched = {(one.file, one.label) for change in changes for one in change if one}
    overruled = settle(db, touched, set(filter(None, ids)))
    added = [next(iter(_select(db, "r.id = ?", [id_])), None) for id_ in ids]
    made = [*zip(removed, added, strict=True), *((one, None) for one in overruled if one.id not in ids)]
    return [change for change in made if any(change)]


def judge(
    db: Connection,
    detection: int,
    verdict: Verdict | None,
    sample: str | None,
    expect: Verdict | Literal["any"] | None,
) -> list[Change]:
    """See `Run.judge`. A mark that lies on the detection keeps its own box."""
    if not (found := get_detections(db, [detection])):
        raise RecordConflict("A later search replaced this detection, so the verdict was not stored.")
    [call] = found
    if expect not in ("any", call.verdict):
        raise RecordConflict(f"This detection is now {call.verdict or 'unjudged'}: it changed elsewhere.")
    before = next(iter(_select(db, "r.event = ?", [detection])), None)
    if verdict is None:
        return change_records(db, [(before, None)])
    if before and before.is_mark:
        return change_records(db, [(before, before._replace(verdict=verdict, sample=sample))])
    [(fingerprint,)] = db.execute(
        "SELECT fingerprint FROM searches WHERE current AND label = ?", [call.label]
    )
    after = Record(
        *(call.file, call.start, call.end, call.label, verdict, call.low_hz, call.high_hz),
        *(call.score, fingerprint, sample, before.id if before else None),
    )
    return change_records(db, [(before, after)])


def give_label(db: Connection, record: Record, label: str) -> list[Change]:
    """Say yes for `label` on a stored record's box, and withdraw any third label's yes on that very box."""
    yeses = read_records(db, Filter(file=record.file, verdicts=("yes",)))
    changes: list[Change] = [
        (one, None) for one in yeses if one.label not in (label, record.label) and _same_box(one, record)
    ]
    if not any(
        one.label == label
        and same_call(one.start, one.end, record.start, record.end)
        and not _in_other_bands(one, record)
        for one in yeses
    ):
        changes.append((None, record._replace(label=label, verdict="yes", sample=None, id=None)))
    return change_records(db, changes)


def take_back(db: Connection, label: str) -> None:
    """Count the label's records that were set aside: the user says that the files hold the same sounds."""
    aside = read_records(db, Filter(label=label), set_aside=True)
    db.executemany(
        "UPDATE records SET signature = (SELECT signature FROM files WHERE id = file) WHERE id = ?",
        [(one.id,) for one in aside],
    )
    count_change(db, "records_revision")
    settle(db, {(one.file, label) for one in aside})


def insert_record(db: Connection, record: Record, revision: int, signature: str | None = None) -> int:
    """Returns its id. `settle` must follow. The signature is its file's, unless given."""
    if record.verdict not in get_args(Verdict):
        raise InputError(f"'{record.verdict}' is not a verdict. Choose from: {', '.join(get_args(Verdict))}.")
    if not 0 <= record.start < record.end < float("inf"):
        raise InputError(f"A stretch from {record.start:g} to {record.end:g} s is impossible.")
    if record.id is not None and _select(db, "r.id = ?", [record.id]):
        raise RecordConflict("That was put back in another tab, so it was left as it is now.")
    added = db.execute(
        """INSERT INTO records (start, end, label, verdict, low_hz, high_hz, score, fingerprint, sample, id,
                                revision, signature, file)
           SELECT ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, coalesce(?, signature), id FROM files WHERE path = ?""",
        (*record[1:11], revision, signature, record.file),
    )
    if not added.rowcount or added.lastrowid is None:
        raise InputError(f"{record.file} is not a recording of this run.")
    return added.lastrowid


def settle(db: Connection, places: Iterable[tuple[str, str]], new: set[int] | None = None) -> list[Record]:
    """Link the records of each (file, label) afresh, then remove and return those overruled.

    Only the `new` ids overrule, or with None any record that is newer than another.
    """
    overruled: list[Record] = []
    for path, label in sorted(places):
        [(file,)] = db.execute("SELECT id FROM files WHERE path = ?", (path,))
        link_records(db, file, label)
        records = read_records(db, Filter(file=path, label=label))
        times = np.array([(one.start, one.end) for one in records]).reshape(-1, 2)
        gone: set[int] = set()
        for newer, older in sorted(zip(*qualifying_pairs(times, times), strict=True), reverse=True):
            may_overrule = newer > older and newer not in gone and (new is None or records[newer].id in new)
            if may_overrule and _overrules(records[newer], records[older]):
                gone.add(older)
        if gone:
            overruled += [records[index] for index in sorted(gone)]
            db.executemany("DELETE FROM records WHERE id = ?", [(records[index].id,) for index in gone])
            link_records(db, file, label)
    return overruled


def link_records(db: Connection, file: int, label: str | None = None) -> None:
    """Give each of a file's records the current detection of the same call, closest pairs first."""
    by_label = defaultdict(list)
    query = f"""SELECT r.label, r.start, r.end, r.id, {HEARD} {RECORDS}
                WHERE r.file = ? AND r.label = coalesce(?, r.label) ORDER BY r.revision DESC, r.id DESC"""
    for own, *row in db.execute(query, (file, label)).fetchall():
        by_label[own].append(row)
    for own, rows in by_label.items():
        db.execute("UPDATE records SET event = NULL WHERE file = ? AND label = ?", (file, own))
        records = np.array(rows, float)
        query = """SELECT start, end, id FROM events WHERE file = ? AND end > ? AND start < ?
                   AND search = (SELECT id FROM searches WHERE current AND label = ?)"""
        events = np.array(db.execute(query, (file, records[:, 0].min(), records[:, 1].max(), own)).fetchall())
        if not len(events):
            continue
        mine, theirs = qualifying_pairs(records, events)
        shared = overlap(*records[mine, :2].T, *events[theirs, :2].T)
        # A changed file may hold other sound, which only the very same event rules out.
        shared[(records[mine, 3] == 0) & (shared < _IDENTICAL)] = 0
        links: dict[int, int] = {}
        taken: set[int] = set()
        for at in np.lexsort((mine, -shared, -records[mine, 3])):
            record, event = int(records[mine[at], 2]), int(events[theirs[at], 2])
            if shared[at] and record not in links and event not in taken:
                links[record] = event
                taken.add(event)
        db.executemany(
            """UPDATE records SET event = ?, signature = (SELECT signature FROM files WHERE id = file)
               WHERE id = ?""",
            [(event, record) for record, event in links.items()],
        )


def link_label(db: Connection, label: str) -> None:
    """After the label's current search has changed."""
    for (file,) in db.execute("SELECT DISTINCT file FROM records WHERE label = ?", (label,)).fetchall():
        link_records(db, file, label)


def _overrules(newer: Record, older: Record) -> bool:
    """Of two records that are the same call by their times."""
    if not newer.is_mark:
        return newer.detection is None or older.detection is None  # else they are on two detections
    if not older.is_mark:
        return True
    # People box calls that overlap, and look-alikes above or below a call.
    repeats = overlap(newer.start, newer.end, older.start, older.end) > _IDENTICAL
    return bool(repeats or newer.verdict != older.verdict) and not _in_other_bands(newer, older)


def _same_box(one: Record, other: Record) -> bool:
    return (one.start, one.end) == (other.start, other.end) and not _in_other_bands(one, other)


def _in_other_bands(one: Record, other: Record) -> bool:
    highest_low = max(one.low_hz or 0, other.low_hz or 0)
    return highest_low >= min(one.high_hz or np.inf, other.high_hz or np.inf)


def _take_out(db: Connection, before: Record) -> Record:
    stored = _select(db, "r.id = ?", [before.id])
    if [one.statement for one in stored] != [before.statement]:
        raise RecordConflict(
            "That was changed elsewhere, perhaps in another tab, so it was left as it is now."
        )
    db.execute("DELETE FROM records WHERE id = ?", (before.id,))
    return stored[0]


def _select(db: Connection, condition: str, values: Sequence[object]) -> list[Record]:
    query = f"SELECT {_COLUMNS} {RECORDS} WHERE {condition} ORDER BY r.revision, r.id"
    return [Record._make((*row, bool(aside))) for *row, aside in db.execute(query, values)]
