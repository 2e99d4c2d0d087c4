"""A run's detections as other programs' tables, or as clips."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from itertools import groupby
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from fewcall.audio import Recording
from fewcall.errors import InputError
from fewcall.examples.choose import as_names
from fewcall.files import PathLike, atomic_text
from fewcall.measuring import MEASUREMENTS, measure_recording
from fewcall.report.calls import VERDICT_CHOICES, Calls
from fewcall.report.clips import check_empty, cut_clips
from fewcall.report.selection import Chosen, best_of, join_bouts, random_of
from fewcall.run.clock import night_of
from fewcall.run.efforts import read_effort, read_searched
from fewcall.run.recordings import read_files
from fewcall.run.rows import Filter
from fewcall.run.run import Run
from fewcall.scan.overview import mention, warn_of_set_aside
from fewcall.scan.tables import protect_run
from fewcall.tables import FORMATS, Source, write_events
from fewcall.tables.destination import check_holds_measurements, check_table_path, choose_format
from fewcall.tables.write import LABEL_FORMATS, Row

EXPORT_FORMATS = (*FORMATS, "clips")
MOST_CLIPS_UNASKED = 10_000


@dataclass
class Exported:
    """`unread` holds a message for each recording that could not be read for clips or measurements.

    `detectors` describes, by label, the one whose detections were written.
    """

    rows: int = 0
    files: int = 0
    notes: list[str] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    detectors: dict[str, str] = field(default_factory=dict)


class _Covered(NamedTuple):
    file: str
    seconds: float
    time_expansion: float
    clock: float | None
    skipped_s: float = 0.0
    heard: bool = True


def export(
    run: Run | PathLike,
    output: PathLike,
    *,
    format: str | None = None,
    per_file: bool = False,
    label: str | Sequence[str] | None = None,
    site: str | None = None,
    first_night: date | None = None,
    last_night: date | None = None,
    threshold: float | None = None,
    verdict: str = "kept",
    gap_s: float | None = None,
    best: int | None = None,
    random: int | None = None,
    share: float | None = None,
    seed: int = 0,
    pad_s: float = 1.0,
    measure: bool = False,
) -> Exported:
    """Write the chosen detections and records to the table `output`, or to a folder of tables or clips.

    Parameters
    ----------
    format
        "csv", "raven", "audacity", "kaleidoscope", "textgrid" or "clips". Default: by the name, else "csv".
    per_file
        One table for each searched recording. Audacity's labels and TextGrids are always so.
    verdict
        "kept" (all but the rejected), "yes", "no", "unsure", "unjudged" or "all".
        A yes is kept at any score, also where no detection lies.
    gap_s
        Join calls at most this far apart into bouts.
    best, random, share
        Of each label, only this many with the highest scores, or this many or this share at random.
    pad_s
        The sound kept before and after the call in a clip.
    measure
        Add acoustic measurements as columns.
    """
    run, output = run if isinstance(run, Run) else Run(run), Path(output)
    format = choose_format(format, output)
    _check_choice("format", format, EXPORT_FORMATS)
    _check_choice("verdict", verdict, VERDICT_CHOICES)
    if site is not None:
        _check_choice("site", site, run.sites())
    if sum(amount is not None for amount in (best, random, share)) > 1:
        raise InputError("Give only one of --best, --random and --share.")
    if not all(0 <= (x or 0) < math.inf for x in (gap_s, pad_s, best, random)) or not 0 <= (share or 0) <= 1:
        raise InputError("Gaps, padding and numbers cannot be negative, and a share lies from 0 to 1.")
    if first_night and last_night and first_night > last_night:
        raise InputError(f"The first night, {first_night}, is after the last, {last_night}.")
    if measure:
        check_holds_measurements(format)
        if gap_s is not None:
            raise InputError("--measure describes single calls, and --gap joins them. Give one of the two.")
    protect_run(run.folder, output)

    labels = as_names(label) or run.labels
    where = Filter(site=site, first_night=first_night, last_night=last_night)
    calls = Calls(run, where, {one: run.threshold(one, threshold) for one in labels}, verdict)

    def stream(calls: Calls) -> Iterator[Chosen]:
        return ((one, 1) for one in calls) if gap_s is None else join_bouts(calls, gap_s)

    def few(calls: Calls) -> list[Chosen]:
        n = best or random or 0
        if share is not None:
            total = calls.count() if gap_s is None else sum(1 for _ in stream(calls))
            n = math.ceil(round(share * total, 6))
        if gap_s is not None:
            return best_of(stream(calls), n) if best else random_of(stream(calls), n, seed)
        return [(one, 1) for one in (calls.best(n) if best else calls.random(n, seed))]

    chosen: Iterable[Chosen] = stream(calls)
    if (best, random, share) != (None, None, None):
        chosen = [one for own in labels for one in few(calls.of(own))]
        chosen.sort(key=lambda one: (one[0].file, one[0].start))
    elif format == "clips" and any(n >= MOST_CLIPS_UNASKED for n, _ in enumerate(stream(calls))):
        raise InputError(
            f"That would be over {MOST_CLIPS_UNASKED:,} clips. Choose some with --best, --random or --share."
        )

    covered, notes = _covered_recordings(run, labels, where)
    detectors = {own: search.description for own, search in run.searches.items() if own in labels}
    done = Exported(notes=notes, detectors=detectors)
    columns = ("site", "time", "night", "verdict", "source", *(() if gap_s is None else ("calls",)))
    slower = {one.file: one.time_expansion for one in covered}
    chosen = (one for one in chosen if one[0].file in slower)  # a running scan may add recordings meanwhile

    def as_row(one: Chosen) -> tuple[Any, ...]:
        call, calls = one
        return (
            *call.as_row(slower[call.file]),
            call.verdict,
            call.source,
            *(() if gap_s is None else (calls,)),
        )

    def completed(rows: Iterable[Row], columns: Sequence[str]) -> tuple[Iterable[Row], Sequence[str]]:
        if not measure:
            return rows, columns
        return _measured(run, rows, calls.thresholds, done.unread), (*columns, *MEASUREMENTS)

    if format == "clips":
        check_empty(output)
        cut = cut_clips(run, chosen, output, pad_s=pad_s, unread=done.unread)
        listed = ((*as_row(one), name, round(start_s, 6)) for one, name, start_s in cut)
        rows, headings = completed(listed, (*columns, "clip", "start_in_clip"))
        _write_table(rows, output / "clips.csv", "csv", {}, headings, done)
        done.files += done.rows
    else:
        if (
            format in ("raven", "kaleidoscope")
            and covered
            and not (run.audio_folder / covered[0].file).exists()
        ):
            done.notes.append(
                f"The recordings are not in {run.audio_folder}. Give their folder with --audio."
            )
        root = run.audio_folder
        rows, headings = completed(map(as_row, chosen), columns)
        sources = {one.file: Source(root / one.file, one.seconds * one.time_expansion) for one in covered}
        several = output.suffix.lower() != FORMATS[format].lower() or len(covered) > 1
        if per_file or (format in LABEL_FORMATS and several):
            sources = {one.file: sources[one.file] for one in covered if _reaches(one, where)}
            unheard = {one.file for one in covered if not one.heard}
            _write_per_file(rows, output, format, sources, unheard, headings, done)
        else:
            check_table_path(output, format)
            _write_table(rows, output, format, sources, headings, done)
    return done


def _measured(
    run: Run, rows: Iterable[Row], thresholds: Mapping[str, float], unread: list[str]
) -> Iterator[Row]:
    """A gap is to the previous call that is kept, whether or not the export has that one."""
    for file, own in groupby(rows, lambda row: row[0]):
        yield from measure_recording(
            own,
            partial(_open_channel, run, file),
            among=(call.as_row(1.0) for call in Calls(run, Filter(file=file), thresholds)),
            on_error=lambda error: unread.append(f"Not measured: {error}"),
        )


def _open_channel(run: Run, file: str, channel: int) -> Recording:
    return run.open_audio(file, channel=channel)


def _covered_recordings(run: Run, labels: Sequence[str], where: Filter) -> tuple[list[_Covered], list[str]]:
    """Those that were searched or have records, by path; and notes on what the export cannot hold."""
    searches = [search for search in run.searches.values() if search.label in labels]
    with run.snapshot() as db:
        efforts = [one for one in read_effort(db, searches) if where.site in (None, one.site)]
        with_records = {one.path: one for one in read_files(db, with_records=True)}
        covered = {
            one.path: _Covered(
                one.path, one.seconds, one.time_expansion, one.clock, one.skipped_s, bool(one.heard_s)
            )
            for one in read_searched(db, searches)
            if where.site in (None, one.site)
        }
    spoken = {one.file for one in run.records(where) if one.label in labels}
    for file in (with_records[path] for path in spoken & with_records.keys()):
        whole = _Covered(file.path, file.duration_s or 0.0, file.time_expansion, file.clock)
        covered[file.path] = whole._replace(skipped_s=covered.get(file.path, whole).skipped_s)
    unread = [one.file for one in efforts if one.unread]
    notes = mention(unread, "Not searched in full, so their calls are missing")
    return sorted(covered.values()), [*notes, *warn_of_set_aside(run, labels)]


def _check_choice(what: str, value: str, choices: Iterable[str]) -> None:
    if value not in choices:
        raise InputError(f"There is no {what} '{value}'. Choose from: {', '.join(filter(None, choices))}.")


def _reaches(effort: _Covered, where: Filter) -> bool:
    """Whether a recording has audio in the chosen nights; an empty table would say that it held no calls."""
    if effort.clock is None:
        return where.first_night is None and where.last_night is None
    first, last = night_of(effort.clock), night_of(effort.clock + effort.seconds + effort.skipped_s - 1e-6)
    return last >= (where.first_night or last) and first <= (where.last_night or first)


def _write_table(
    rows: Iterable[Sequence[Any]],
    path: Path,
    format: str,
    sources: dict[str, Source],
    columns: Sequence[str],
    done: Exported,
) -> None:
    with atomic_text(path) as stream:
        done.rows += write_events(rows, stream, format=format, sources=sources, extra_columns=columns)
    done.files += 1


def _write_per_file(
    rows: Iterable[Sequence[Any]],
    folder: Path,
    format: str,
    sources: dict[str, Source],
    unheard: set[str],
    columns: Sequence[str],
    done: Exported,
) -> None:
    """Tables mirror the recordings' folders. ".fewcall" in their names keeps them off a user's marks."""
    if folder.is_file() or folder.suffix.lower() in (".txt", ".csv", ".textgrid"):
        raise InputError(f"This makes one table for each recording. Give a folder, not {folder}.")
    stems = {file: str(PurePosixPath(file).with_suffix("")) for file in sources}
    uses = Counter(stem.casefold() for stem in stems.values())

    def write(file: str, own: Iterable[Sequence[Any]]) -> None:
        stem = stems.pop(file)
        name = f"{stem if uses[stem.casefold()] == 1 else file}.fewcall{FORMATS[format]}"
        _write_table(own, folder / name, format, {file: sources[file]}, columns, done)

    for file, own in groupby(rows, lambda row: row[0]):
        write(file, own)
    for file in sorted(stems.keys() - unheard):  # an empty table says that there were no calls
        write(file, ())
