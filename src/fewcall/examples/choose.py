"""Which marks are examples, and which are counter-examples."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeAlias

from fewcall.errors import InputError
from fewcall.events import Band, Event, Mark
from fewcall.files import PathLike
from fewcall.tables import MarkTable, read_mark_table

# A table's path, or marks as Mark objects, Events, (start, end) or (start, end, low_hz, high_hz).
MarksLike: TypeAlias = PathLike | Iterable[object]
DCASE_CLASS = "Q"  # the column of a five-shot table, which names no animal
CHECKED_LABELS = {"checked", "nocall", "no call", "no calls"}  # these mark a stretch, not a call
MAX_LABELS = 100


@dataclass
class Selection:
    """Marks by their part in learning. Those read from `table` are in the time that editors show.

    `labels` are those of the examples. There is none if the marks have no name.
    """

    examples: list[Mark] = field(default_factory=list)
    counter_examples: list[Mark] = field(default_factory=list)
    unsure: list[Mark] = field(default_factory=list)
    labels: tuple[str, ...] = ()
    table: Path | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def label(self) -> str:
        return self.labels[0] if len(self.labels) == 1 else ""


def select_marks(
    marks: MarksLike,
    *,
    label: str | Sequence[str] | None = None,
    counter_label: str | Sequence[str] | None = None,
    label_column: str | None = None,
    known: Sequence[str] = (),
) -> Selection:
    """Pick the marks of the labels that `label` names, or of all. It names marks that have no label.

    The `known` labels are a detector's own, so the marks may lack them.
    """
    if isinstance(marks, str | os.PathLike):
        path = Path(marks)
        table = read_mark_table(path, label_column=label_column).without_points()
    else:
        path, table = None, MarkTable(as_marks(marks), [], [], "", [])
    nameless = {""}
    if table.format == "dcase":
        table = replace(table, negative=[])  # NEG rows only say that another animal called
        nameless.add(DCASE_CLASS)
    where = str(path or "The list of marks")
    labels = Counter(mark.label for mark in table.marks or table.negative)
    if not labels:
        raise InputError(f"{where} holds no marks. Mark at least one call, and five if you can.")

    counter_labels = {find_label(name, labels, where) for name in as_names(counter_label)}
    rest = Counter({name: number for name, number in labels.items() if name not in counter_labels})
    wanted, notes = as_names(label), [*table.notes]
    if wanted and (set(rest) - nameless or len(wanted) > 1):
        present = {name.casefold() for name in labels}
        sought = [name for name in wanted if name not in known or name.casefold() in present] or wanted
        chosen = sorted({find_label(name, labels, where) for name in sought})
    else:
        chosen = _every_label(rest, where, notes, can_ignore_labels=bool(path))
    taught = {*chosen, *(known if len(known) > 1 or len(wanted) > 1 else ())}
    for name in counter_labels & taught - {""}:
        raise InputError(f"{where}: {name!r} cannot label both the examples and the counter-examples.")

    notes += [
        f"{where} also has the label {other!r}, which is not taken as {name!r}. "
        "If they mean the same call, spell them alike."
        for name in chosen
        for other in rest
        if other.casefold() == name.casefold() and (other > name or other not in chosen)
    ]
    concerned = {*chosen, *(name for name in taught if not wanted or name in wanted)}
    return Selection(
        [mark for mark in table.marks if mark.label in chosen and mark.label in rest],
        [mark for mark in table.marks if mark.label in counter_labels]
        + [mark for mark in table.negative if mark.label in concerned],
        [mark for mark in table.unsure if mark.label in concerned],
        tuple(wanted if len(chosen) == 1 and chosen[0] in nameless else chosen),
        path,
        notes,
    )


def _every_label(labels: Counter[str], where: str, notes: list[str], *, can_ignore_labels: bool) -> list[str]:
    if len(labels) <= 1:
        return [next(iter(labels), "")]
    named = sorted(name for name in labels if name.casefold() not in ("", *CHECKED_LABELS))
    as_one = ", or take all as one with --label-column none" * can_ignore_labels
    if not named or (len(named) == 1 and "" in labels):
        raise InputError(f"{where} has several labels: {_listed(labels)}. Choose with --label{as_one}.")
    check_label_count(len(named), f"Choose some with --label{as_one}.")
    if "" in labels:
        notes.append(f"{where}: marks without a label were left out ({labels['']:,}).")
    if len(named) > 1 and all(labels[name] == 1 for name in named):
        notes.append(
            f"{where}: every mark has a label of its own, so each is learned as another call. "
            f"If they are one call, label them alike{as_one}."
        )
    return named


def check_label_count(number: int, remedy: str) -> None:
    if number > MAX_LABELS:
        raise InputError(f"There are {number:,} labels, and the limit is {MAX_LABELS}. {remedy}")


def as_names(labels: str | Iterable[str] | None) -> list[str]:
    return [labels] if isinstance(labels, str) else list(dict.fromkeys(labels or ()))


def as_marks(items: Iterable[object], noun: str = "mark") -> list[Mark]:
    """Marks from Python values, each with an origin that messages can name."""
    if isinstance(items, str | os.PathLike):
        raise InputError(
            f"Give each {noun} as a value, not in {items}; or choose them from the table by label."
        )
    return [_as_mark(item, f"{noun} {number}") for number, item in enumerate(items, 1)]


def _as_mark(item: object, origin: str) -> Mark:
    if isinstance(item, Mark):
        return item if item.origin else replace(item, origin=origin)
    if isinstance(item, Event):
        return Mark(item.start, item.end, item.label, None, item.file or None, item.channel, origin)
    try:
        start, end, *band = map(float, item)  # type: ignore[call-overload]
        return Mark(start, end, band=Band(*band) if band else None, origin=origin)
    except (TypeError, ValueError):
        raise InputError(
            f"{origin} is {item!r}. Give a fewcall.Mark, (start, end) or (start, end, low_hz, high_hz)."
        ) from None


def find_label(wanted: str, labels: Counter[str], where: str) -> str:
    if wanted in labels:
        return wanted
    alike = [label for label in labels if label.casefold() == wanted.strip().casefold()]
    if len(alike) != 1:
        raise InputError(f"{where} has no label {wanted!r}. Choose from: {_listed(labels)}.")
    return alike[0]


def _listed(labels: Counter[str], most: int = 30) -> str:
    names = [f"{label!r} ({number})" for label, number in labels.most_common(most)]
    return ", ".join(names) + (f" and {len(labels) - most} more" if len(labels) > most else "")
