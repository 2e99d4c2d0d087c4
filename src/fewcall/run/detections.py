"""Reading detections: streamed, by id, by score or at random."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import islice, pairwise, starmap
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fewcall.run.clock import day_to_date, night_of
from fewcall.run.database import Connection
from fewcall.run.filters import (
    COPIES,
    EVENTS,
    clock_of,
    elapsed_of,
    events_for_a_few,
    night_number,
    of_events,
)
from fewcall.run.rows import Detection, Filter

Order: TypeAlias = Literal["file", "best", "worst"]

_IN_TIME = "f.path, e.start, e.id"
_ORDERS = {"file": _IN_TIME, "best": f"e.score DESC, {_IN_TIME}", "worst": f"e.score, {_IN_TIME}"}
_CHOSEN = "FROM {ids} j CROSS JOIN events e ON e.id = j.value CROSS JOIN files f ON f.id = e.file"
_DETECTIONS = f"""
    SELECT e.id, f.path, e.start, e.end, s.label, e.score, e.low_hz, e.high_hz, x.channel, f.site,
           {clock_of("e")}, f.offset_s, r.verdict, r.sample, 'detector'
    {{events}} CROSS JOIN searches s ON s.id = e.search
    CROSS JOIN efforts x ON x.file = e.file AND x.search = e.search LEFT JOIN records r ON r.event = e.id
"""
_ROWS_AT_ONCE = 1 << 17
_IDS_TRIED = 5000


def read_detections(
    db: Connection, where: Filter, *, order: Order = "file", limit: int = -1, offset: int = 0
) -> Iterator[Detection]:
    condition, values = of_events(where)
    chosen = f"WHERE {condition} ORDER BY {_ORDERS[order]} LIMIT ? OFFSET ?"
    if order == "file":
        query = f"{_DETECTIONS.format(events=EVENTS)} {chosen}"
    else:
        # Sorting bare ids first spares looking up the rest of the rows that miss the limit.
        source = EVENTS if limit < 0 else events_for_a_few(where)
        events = _CHOSEN.format(ids=f"(SELECT e.id AS value {source} {chosen})")
        query = f"{_DETECTIONS.format(events=events)} ORDER BY {_ORDERS[order]}"
    return map(Detection._make, db.execute(query, (*values, limit, offset)))


def get_detections(db: Connection, ids: Sequence[int]) -> list[Detection]:
    """Those of the current searches that have these ids, in the order given."""
    query = f"{_DETECTIONS.format(events=_CHOSEN.format(ids='json_each(?)'))} WHERE s.current ORDER BY j.key"
    return list(starmap(Detection, db.execute(query, [json.dumps([int(id_) for id_ in ids])])))


def count_detections(db: Connection, where: Filter) -> int:
    condition, values = of_events(where)
    return int(db.execute(f"SELECT count(*) {EVENTS} WHERE {condition}", values).fetchone()[0])


def read_columns(db: Connection, where: Filter, *columns: str) -> NDArray[np.void]:
    """Of id, start, end, score, low_hz and high_hz, as a structured array by file and start."""
    condition, values = of_events(where)
    query = f"SELECT {', '.join(f'e.{name}' for name in columns)} {EVENTS} WHERE {condition}"
    return np.fromiter(db.execute(f"{query} ORDER BY f.path, e.id", values), _dtype(columns))


def draw_ids(db: Connection, where: Filter, n: int, rng: "np.random.Generator") -> list[int]:
    """Up to `n` at random, without replacement. In a large run, trying random ids spares reading them all."""
    (last,) = db.execute("SELECT coalesce(max(id), 0) FROM events").fetchone()
    if last > _IDS_TRIED > 10 * n:
        condition, values = of_events(where)
        tried = json.dumps((rng.choice(last, _IDS_TRIED, replace=False) + 1).tolist())
        query = f"SELECT e.id {_CHOSEN.format(ids='json_each(?)')} WHERE {condition} ORDER BY j.key LIMIT ?"
        if len(found := db.execute(query, [tried, *values, n]).fetchall()) == n:
            return [id_ for (id_,) in found]
    ids = read_columns(db, where, "id")["id"]
    return rng.choice(ids, min(n, len(ids)), replace=False).tolist()


def stream_unjudged(db: Connection, search: int) -> Iterator[NDArray[np.void]]:
    """A search's detections that have no yes or no, in arrays of bounded size: file id, start and score.

    Here a start includes a trigger's gaps.
    """
    has_gaps = db.execute("SELECT 1 FROM gaps").fetchone()
    judged = "SELECT event FROM records WHERE event NOT NULL AND verdict != 'unsure'"
    query = f"""SELECT file, {elapsed_of("e") if has_gaps else "start"}, score FROM events e
                WHERE search = ? AND +id NOT IN ({judged}) AND +file NOT IN ({COPIES})"""
    rows = db.execute(query, (search,))
    while len(batch := np.fromiter(islice(rows, _ROWS_AT_ONCE), _dtype(("file", "start", "score")))):
        yield batch


def count_and_length(db: Connection, search: int) -> tuple[int, float]:
    """How many detections a search has, and their seconds in all."""
    query = f"SELECT count(*), total(end - start) FROM events WHERE search = ? AND +file NOT IN ({COPIES})"
    number, seconds = db.execute(query, (search,)).fetchone()
    return number, seconds


def count_by_score(db: Connection, search: int, edges: Sequence[float]) -> list[int]:
    """How many of a search's detections score from each edge up to the next."""
    # One count on the index for each step takes a tenth of the time of GROUP BY.
    query = """SELECT (SELECT count(*) FROM events WHERE search = ?
                       AND score >= json_extract(value, '$[0]') AND score < json_extract(value, '$[1]'))
               FROM json_each(?)"""
    counts = [number for (number,) in db.execute(query, (search, json.dumps(list(pairwise(edges)))))]
    copied = db.execute(f"SELECT score FROM events WHERE file IN ({COPIES}) AND search = ?", (search,))
    return (counts - np.histogram([score for (score,) in copied], edges)[0]).tolist()


def count_by_site_and_night(db: Connection, where: Filter) -> dict[tuple[str, date | None], int]:
    condition, values = of_events(where)
    # Counting file by file needs no sorting, and few files hold more than one night.
    night = night_number("e")
    counts: Counter[tuple[str, int]] = Counter()
    # Beside min(), SQLite takes the other columns from the row that has the least.
    query = f"""SELECT f.id, f.site, {night}, min(e.start),
                       f.clock + f.skipped_s + coalesce(f.duration_s, 1e9), count(*)
                {EVENTS} WHERE {condition} GROUP BY f.id"""
    for file, site, first_night, _, ends, number in db.execute(query, values).fetchall():
        if not first_night or night_of(ends) == day_to_date(first_night):
            counts[site, first_night] += number
        else:
            query = f"SELECT f.site, {night} {EVENTS} WHERE {condition} AND f.id = ?"
            counts.update(db.execute(query, [*values, file]))
    return {(site, day_to_date(day) if day else None): number for (site, day), number in counts.items()}


def best_by_site_and_night(db: Connection, where: Filter, n: int) -> list[Detection]:
    condition, values = of_events(where)
    sites = "SELECT site, row_number() OVER (ORDER BY site) AS place FROM files GROUP BY site"
    # SQLite's window functions take three times as long as sorting the scores here.
    query = f"""
        SELECT e.id, (e.search << 48) + (s.place << 24) + {night_number("e")}, e.score
        FROM files f CROSS JOIN ({sites}) s ON s.site = f.site CROSS JOIN events e ON e.file = f.id
        WHERE {condition}
    """
    rows = np.fromiter(db.execute(query, values), [("id", int), ("group", int), ("score", float)])
    rows = rows[np.lexsort((-rows["score"], rows["group"]))]
    place = np.arange(len(rows)) - np.searchsorted(rows["group"], rows["group"])
    return get_detections(db, rows["id"][place < n].tolist())


def ids_starting_at(db: Connection, label: str, places: Sequence[tuple[str, float]]) -> list[int | None]:
    """The label's detection at each (file, start)."""
    starts = defaultdict(list)
    for file, start in places:
        starts[file].append(start)
    ids: dict[tuple[str, float], int] = {}
    for file, own in starts.items():
        condition, values = of_events(Filter(label=label, file=file))
        query = f"SELECT e.start, e.id {EVENTS} WHERE {condition} AND e.start IN ({','.join('?' * len(own))})"
        ids |= {(file, start): id_ for start, id_ in db.execute(query, [*values, *own])}
    return [ids.get(place) for place in places]


def _dtype(columns: Sequence[str]) -> np.dtype[np.void]:
    return np.dtype([(name, np.int64 if name in ("id", "file") else np.float64) for name in columns])
