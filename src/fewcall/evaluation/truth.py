"""What a person marked, and how much audio they checked for it."""

import os
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from fewcall.errors import InputError
from fewcall.events import Mark
from fewcall.examples.choose import CHECKED_LABELS, DCASE_CLASS, MarksLike, as_marks, find_label
from fewcall.tables.entries import Entries, Entry, as_rows, listed
from fewcall.tables.labels import merge_spellings
from fewcall.tables.read import read_entries


@dataclass
class Truth:
    """Rows of `Entries`. A recording in `checked` is fully marked: in its `stretches`, if it has any."""

    label: str
    calls: np.ndarray
    unsure: np.ndarray
    stretches: np.ndarray
    checked: list[str]
    labels: set[str]
    table: Path | None
    notes: list[str] = field(default_factory=list)


@dataclass
class Marked:
    """A table of marks of any labels. `labels` counts its calls."""

    table: Path | None
    entries: Entries
    says_checked: np.ndarray
    is_call: np.ndarray
    labels: Counter[str]

    @property
    def nameless(self) -> set[str]:
        return {"", DCASE_CLASS} if self.entries.format == "dcase" else {""}


def read_marked(marks: MarksLike, label_column: str | None) -> Marked:
    if isinstance(marks, str | os.PathLike):
        table, (_, entries) = Path(marks), read_entries(Path(marks), label_column, bands=False)
        merge_spellings(entries)
    else:
        table, entries = None, Entries("", as_rows(map(_as_entry, as_marks(marks))))
    rows = entries.rows
    for edge in ("start", "end"):
        rows[edge] *= rows["time_expansion"]
    says_checked = among(rows["label"], {one for one in set(rows["label"]) if one.lower() in CHECKED_LABELS})
    is_call = ~says_checked & among(rows["verdict"], {"", "yes"})
    return Marked(table, entries, says_checked, is_call, Counter(rows["label"][is_call].tolist()))


def choose_truth(marked: Marked, label: str | None, likely_label: str) -> Truth:
    """The marks of `label`, else of the only one there is, else of `likely_label`."""
    labels, where = marked.labels, str(marked.table or "The list of marks")
    if label is not None and set(labels) - marked.nameless:
        chosen = find_label(label, labels, where)
    elif len(labels) <= 1:
        chosen = next(iter(labels), "")
    elif likely_label in labels:
        chosen = likely_label
    else:
        raise InputError(f"{where} has several labels: {listed(list(labels))}. Choose one with --label.")
    truth = truth_of(marked, chosen)
    truth.label = (label or "") if chosen in marked.nameless else chosen
    return truth


def truth_of(marked: Marked, label: str) -> Truth:
    rows, is_call, notes = marked.entries.rows, marked.is_call, list(marked.entries.notes)
    own, lasts = rows["label"] == label, rows["end"] > rows["start"]
    counted = own & is_call & lasts
    calls, points = rows if counted.all() else rows[counted], rows[own & is_call & ~lasts]
    if len(points) and not len(calls):
        where = marked.table or "The list of marks"
        raise InputError(f"{where}: its marks have no duration. Mark each call from start to end.")
    if len(points):
        reach_s = np.median(calls["end"] - calls["start"]) / 2
        points["start"], points["end"] = points["start"] - reach_s, points["end"] + reach_s
        notes.append(f"Points have no duration, so they count neither way: {len(points)}.")
    return Truth(
        label,
        calls,
        np.concatenate([rows[own & (rows["verdict"] == "unsure")], points]),
        rows[marked.says_checked & lasts],
        list(dict.fromkeys([*rows["file"].tolist(), *marked.entries.without_calls])) or [""],
        set(marked.labels),
        marked.table,
        notes,
    )


def among(texts: np.ndarray, wanted: set[str]) -> np.ndarray:
    return np.fromiter(map(wanted.__contains__, texts), bool, len(texts))


def _as_entry(mark: Mark) -> Entry:
    return Entry(
        mark.origin, mark.start, mark.end, mark.label, file=mark.file or "", channel=mark.channel or 0
    )
