"""A run's report: one page, and the tables that occupancy models take."""

import os
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fewcall.errors import InputError
from fewcall.examples.choose import MarksLike, as_marks, as_names
from fewcall.files import PathLike, atomic_text
from fewcall.report.activity import Activity, tally
from fewcall.report.counts import COUNTS, CountRow, count_by_night, count_by_site, write_counts
from fewcall.report.history import History, make_history
from fewcall.report.stale import remove_stale, tables_of
from fewcall.report.true_calls import TrueCalls
from fewcall.run.folders import file_name_for
from fewcall.run.records import read_records
from fewcall.run.rows import Filter
from fewcall.run.run import Run
from fewcall.scan.overview import mention, summarise, warn_of_set_aside
from fewcall.scan.tables import write_csv
from fewcall.validation.precision import Estimate
from fewcall.validation.sample import Sample, load_sample, run_estimate
from fewcall.validation.stretches import Recall, run_recall

PAGE, UNREAD = "report.html", "not-searched.csv"
MOST_HISTORY_CELLS = 5_000_000


@dataclass(frozen=True)
class Report:
    """`tables` lists each label's history and effort matrix, which `histories` holds by label.

    `counts` are the rows by site, night and label that `count_tables` hold.
    """

    page: Path
    tables: list[Path]
    histories: dict[str, History]
    warnings: list[str]
    counts: list[CountRow]
    count_tables: list[Path]


def report(
    run: Run | PathLike,
    output: PathLike | None = None,
    *,
    label: str | Sequence[str] | None = None,
    threshold: float | None = None,
    occasion_days: int = 1,
    calendar_days: bool = False,
    confirmed_only: bool = False,
    best: int | None = None,
    marks: MarksLike | None = None,
) -> Report:
    """Write the page to `output` (an .html file or a folder; default: the run), and the tables beside it.

    Dates are nights, from noon to noon, unless `calendar_days`.
    Marks and confirmed calls count at any score, and rejected detections never.
    With `confirmed_only`, a history's 1 needs a confirmed call, and a 0 needs a no for every detection,
    or for the `best` few of each site and night. `marks` are of fully marked recordings or stretches,
    as for `evaluate`; they give the recall by which counts are corrected, in place of the workbench's.
    """
    from fewcall.report.page import UNREAD_LISTED, Subject, render_page

    run = run if isinstance(run, Run) else Run(run)
    page = Path(output or run.folder)
    if page.suffix.lower() not in (".html", ".htm"):
        if page.is_file():
            raise InputError(f"{page} is neither a folder nor a page. Give a name that ends in .html.")
        page /= PAGE
    if occasion_days < 1:
        raise InputError("An occasion is at least one day long.")
    if best is not None and (best < 1 or not confirmed_only):
        raise InputError(
            "--best goes with --confirmed, and says how many verdicts settle a night: 1 or more."
        )
    thresholds = {one: run.threshold(one, threshold) for one in as_names(label) or run.labels}

    date_begins = 0 if calendar_days else 12
    searches = {own: search for own, search in run.searches.items() if own in thresholds}
    if not isinstance(marks, str | os.PathLike | None):
        marks = as_marks(marks)  # each label reads them
    marked = [] if marks is None else _labels_marked(marks, searches)
    samples = {one: load_sample(run, one) for one in thresholds}
    edges = {one: sample.strata.edges if sample else () for one, sample in samples.items()}
    with run.snapshot() as db:
        overview = summarise(db, [*searches.values()])
        if not overview.sites:
            raise InputError(f"{run.folder} holds no recordings yet. Run `fewcall scan` again.")
        records = {one: read_records(db, Filter(label=one)) for one in thresholds}
        activities = {
            one: tally(
                db,
                [searches[one]] if one in searches else [],
                records[one],
                at,
                overview.sites,
                date_begins,
                edges[one],
            )
            for one, at in thresholds.items()
        }
        # All labels share their occasions, so that the histories line up.
        spoken = read_records(db, Filter(verdicts=("yes",)))
        everything = tally(db, [*searches.values()], spoken, None, overview.sites, date_begins)

    dates = everything.date[everything.dated]
    occasions = range(dates.min(), dates.max() + 1, occasion_days) if len(dates) else range(0)
    if len(occasions) * len(overview.sites) > MOST_HISTORY_CELLS:
        raise InputError(
            f"{len(overview.sites):,} sites by {len(occasions):,} occasions is too large a history. "
            "Give --occasion-days, or scan again with another --site-level."
        )
    warnings = [*mention([one.file for one in overview.unread], overview.unread_title), *overview.warnings]
    warnings += warn_of_set_aside(run, [*thresholds])
    if marks is not None:
        unmarked = [f"'{one}'" for one in searches if one not in marked]
        warnings += mention(unmarked, "The marks hold no call of these labels, and give them no recall")
    others = {one.label: one for one in run.all_searches() if not one.current and one.origin == "scan"}
    warnings += [
        f"The detections of '{one}' are by {searches[one].description}. The scan's are kept too: "
        "choose them in the workbench, or run the scan again."
        for one in searches
        if one in others
    ]
    if len(dates) and not np.all(everything.dated):
        warnings.append(
            "Recordings without a clock time count in the totals, but not by date or in histories."
        )

    earlier = tables_of(page)
    subjects: list[Subject] = []
    nights: list[CountRow] = []
    sites: list[CountRow] = []
    uses = Counter(file_name_for(one).casefold() for one in run.labels)
    for one, activity in activities.items():
        name, at = file_name_for(one), thresholds[one]
        name += f"-{run.labels.index(one) + 1}" if uses[name.casefold()] > 1 else ""
        paths = page.with_name(f"history-{name}.csv"), page.with_name(f"history-effort-{name}.csv")
        recall = run_recall(run, one, at)
        if marks is not None and one in marked:
            recall = _recall_of_marks(run, one, at, marks, warnings)
        history = make_history(activity, occasions, confirmed_only=confirmed_only, best=best)
        estimate = run_estimate(run, one, at)
        true_calls = _true_calls(run, activity, samples[one], estimate, at, recall)
        subjects.append(
            Subject(
                one,
                searches.get(one),
                at,
                records[one],
                activity,
                history,
                paths,
                estimate,
                recall,
                true_calls,
            )
        )
        nights += count_by_night(one, activity, true_calls)
        sites += count_by_site(one, activity, true_calls)

    for subject in subjects:
        subject.history.write(*subject.tables)
    count_tables = write_counts(page.with_name(COUNTS), nights, sites, "day" if calendar_days else "night")
    if len(overview.unread) > UNREAD_LISTED:
        rows = ((one.file, one.status, one.cause) for one in overview.unread)
        write_csv(page.with_name(UNREAD), ("file", "status", "cause"), rows)
    html = render_page(
        *(run, overview, everything, subjects, warnings),
        occasion_days=occasion_days,
        confirmed_only=confirmed_only,
        best=best,
        count_tables=count_tables,
        unread_table=UNREAD,
    )
    with atomic_text(page) as stream:
        stream.write(html)
    warnings += remove_stale(page, earlier)
    tables = [path for one in subjects for path in one.tables]
    return Report(page, tables, {one.label: one.history for one in subjects}, warnings, nights, count_tables)


def _labels_marked(marks: MarksLike, searched: Collection[str]) -> list[str]:
    """Those whose recall the marks give. A lone label takes marks without a name too."""
    from fewcall.evaluation.truth import read_marked

    if len(searched) == 1:
        return [*searched]
    held = {label.casefold() for label in read_marked(marks, None).labels}
    if not (marked := [label for label in searched if label.casefold() in held]):
        raise InputError(f"Say which --label the marks give the recall of: {', '.join(searched)}.")
    return marked


def _recall_of_marks(run: Run, label: str, threshold: float, marks: MarksLike, warnings: list[str]) -> Recall:
    from fewcall.evaluation import evaluate

    result = evaluate(marks, run, label=label, threshold=threshold)
    warnings += [note for note in result.notes if note not in warnings]
    recall = Recall(*map(list, zip(*result.stretches, strict=True)))
    if not recall.interval:
        warnings.append(f"The marked calls of '{label}' lie in too few stretches to give a recall.")
    return recall


def _true_calls(
    run: Run,
    activity: Activity,
    sample: Sample | None,
    estimate: Estimate | None,
    threshold: float,
    recall: Recall | None,
) -> TrueCalls | None:
    """None unless precision is known: from the sample, or because every detection was judged."""
    if not activity.counts.seconds.any() or (activity.counts.waiting.any() and not estimate):
        return None
    sampled = dict(zip(sample.ids, sample.progress(run).answers, strict=False)) if sample else {}
    usable = recall if recall and recall.interval and recall.interval.value else None
    return TrueCalls(activity, sampled, sample.strata.edges if sample else (), threshold, usable)
