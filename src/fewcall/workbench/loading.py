"""Loading a table of marks into the work: under the right labels, on the right recordings, and once."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from fewcall.errors import InputError
from fewcall.examples.check import ROLES, place_marks
from fewcall.examples.choose import MAX_LABELS, Selection, select_marks
from fewcall.matching import overlap, qualifying_pairs
from fewcall.run.migration import MARKS_OF_FORMAT_1
from fewcall.run.rows import Change, Record, Verdict
from fewcall.tables import read_mark_table
from fewcall.workbench import editing
from fewcall.workbench.locating import locate
from fewcall.workbench.recordings import catch_up, signature
from fewcall.workbench.workspace import UNNAMED, Workspace

_VERDICTS: tuple[Verdict, ...] = ("yes", "no", "unsure")  # of ROLES
_NAMELESS = ("", "POS", UNNAMED)
_REPEAT = 0.9  # the overlap from which a mark is one that is there already, as another program saved it
_NOT = "not "  # "not owl" is how people, and format 1, label the look-alikes of an owl
_LOADED = "loaded"

Into: TypeAlias = Literal["own", "examples", "counter-examples"]


@dataclass(frozen=True)
class Choices:
    """What the user has said of a table; None where they have not been asked.

    `labels` are the table's labels to load, or if empty all of them, and `as_one` ignores its labels.
    A lone one that is not the call on show goes `into` a label of its "own", or among that call's
    "examples" or "counter-examples".
    """

    labels: Sequence[str] | None = None
    counter_labels: Sequence[str] = ()
    as_one: bool = False
    into: Into | None = None
    same_recordings: bool | None = None


class Undecided(InputError):
    """The user must choose first. `question` is for the page, and the message for the command line."""

    def __init__(self, message: str, **question: Any) -> None:
        super().__init__(message)
        self.question = question


class Loaded(NamedTuple):
    """`label` is the one to show."""

    label: str
    changes: list[Change]
    notes: list[str]

    @property
    def added(self) -> int:
        return sum(after is not None for _, after in self.changes)


def load_table(
    workspace: Workspace, label: str, table: Path, choices: Choices, *, shown: str | None, once: bool = False
) -> Loaded:
    """Add a table's marks that are not there yet. `label` and `shown` are the call and recording on show.

    With `once`, marks that were ever loaded are left out, so that deleted ones do not come back.
    """
    selection = _select(table, label, choices)
    names = _target_labels(workspace, label, selection, choices)
    records = _as_records(workspace, selection, names, choices, shown)
    known = set(workspace.run.recall(_LOADED) or ())
    digests = [_digest(workspace, one) for one in records]
    if once:
        records = [one for one, digest in zip(records, digests, strict=True) if digest not in known]
    if once and _loaded_in_format_1(workspace, records):
        if gone := len(_not_there_yet(workspace, records)):
            selection.notes.append(
                f"An earlier fewcall loaded this table, so its other marks count as deleted: {gone:,}. "
                "To have them, use Load marks on the page."
            )
        records = []
    changes: list[Change] = []
    if records := _not_there_yet(workspace, records):
        workspace.add_labels(*sorted({one.label for one in records}, key=[*names.values()].index))
        changes = editing.change(workspace, [(None, one) for one in records])
    workspace.run.remember(_LOADED, sorted(known.union(digests)))
    if overruled := sum(before is not None for before, _ in changes):
        selection.notes.append(f"They overrule earlier marks or verdicts: {overruled:,}.")
    label = label if label in names.values() else next(iter(names.values()))
    return Loaded(workspace.present_name(label) or workspace.labels[0], changes, selection.notes)


def _select(table: Path, label: str, choices: Choices) -> Selection:
    column = "none" if choices.as_one else None
    read = read_mark_table(table, label_column=column).without_points()
    labels = Counter(mark.label for mark in read.marks or read.negative)
    opposites = {_NOT + one for one in (*labels, label)}
    offered = Counter(
        {one: n for one, n in labels.items() if one not in {*opposites, *choices.counter_labels}}
    )
    # Such labels may well be numbers or remarks.
    doubtful = "" in offered or len(offered) > MAX_LABELS or len(offered) == offered.total() > 2
    if len(offered) > 1 and doubtful and choices.labels is None:
        raise Undecided(f"{table} has several labels. Choose with --label.", labels=offered.most_common())
    counter_labels = [
        one for one in labels if one in {_NOT + own for own in choices.labels or offered or [label]}
    ]
    selection = select_marks(
        table,
        label=choices.labels or (None if labels.keys() & opposites <= {*counter_labels} else [*offered]),
        counter_label=[*choices.counter_labels, *counter_labels],
        label_column=column,
    )
    if not choices.labels and read.format != "dcase":
        # A label without an example teaches no detector, but its noes are someone's work all the same.
        bare = {mark.label for mark in (*read.negative, *read.unsure)} - {"", *labels}
        selection.counter_examples += [mark for mark in read.negative if mark.label in bare]
        selection.unsure += [mark for mark in read.unsure if mark.label in bare]
        selection.labels += tuple(sorted(bare))
    return selection


def _target_labels(
    workspace: Workspace, label: str, selection: Selection, choices: Choices
) -> dict[str, str]:
    """From the table's labels to the work's."""
    named, labels = selection.label, workspace.labels
    # Letter case tells labels apart only where the table itself uses both spellings.
    spellings = {one.casefold(): one for one in labels if one not in selection.labels}
    known = {one: one if one in labels else spellings.pop(one.casefold(), None) for one in selection.labels}
    if len(known) > 1:
        return {one: own or one.strip() for one, own in known.items()}
    if named in _NAMELESS or not named.isprintable() or known[named] == label:
        return {named: label}
    if choices.into == "counter-examples":
        selection.examples, selection.counter_examples, selection.unsure = [], selection.examples, []
    if choices.into in ("examples", "counter-examples"):
        return {named: label}
    if known[named] or choices.into == "own" or (label == UNNAMED and not workspace.holds_work(label)):
        return {named: known[named] or named}
    raise Undecided(f"These are marks of '{named}', not '{label}'.", other_label=named)


def _as_records(
    workspace: Workspace, selection: Selection, names: dict[str, str], choices: Choices, shown: str | None
) -> list[Record]:
    table, root = selection.table, workspace.run.audio_folder
    assert table
    marks = [mark for role in ROLES for mark in getattr(selection, role)]
    files, doubtful = locate(workspace, (mark.file for mark in marks), table, shown)
    if doubtful:
        name, file = next(iter(doubtful.items()))
        doubt = f"{table.name} marks {name}, which is in another folder than {root / file}."
        if choices.same_recordings is None:
            message = f"{doubt} If they are the same recording, load the table on the page."
            raise Undecided(message, doubt=doubt, recordings=len(doubtful))
        if choices.same_recordings:
            files |= doubtful
            selection.notes.append(f"{doubt} They were taken as the same recording.")
    files = {name: file for name, file in files.items() if not catch_up(workspace, file)}
    elsewhere = [mark.file or "the one on show" for mark in marks if mark.file not in files]
    if len(elsewhere) == len(marks):
        raise InputError(
            f"{table} marks other recordings, such as {elsewhere[0]}. Open the folder that holds them, "
            "or make a detector with `fewcall learn` and give it with --detector."
        )
    if elsewhere:
        selection.notes.append(
            f"Left out {len(elsewhere)} on recordings that are not open, such as {elsewhere[0]}."
        )
    for role in ROLES:
        own = (mark for mark in getattr(selection, role) if mark.file in files)
        setattr(selection, role, [replace(mark, file=str(root / files[mark.file])) for mark in own])
    paths = {str(root / file): file for file in files.values()}
    placed = place_marks(selection, [], time_expansion=workspace.time_expansion)
    _adopt_channel(workspace, {one.channel for one in placed}, selection)
    return [
        Record(paths[mark.file], mark.start, mark.end, label, verdict, *(mark.band or (None, None)))
        for one in placed
        for role, verdict in zip(ROLES, _VERDICTS, strict=True)
        for mark in getattr(one, role)
        for label in _spoken_of(mark.label, names)
    ]


def _spoken_of(label: str, names: dict[str, str]) -> list[str]:
    """A counter-example whose label names none of the calls is one for them all."""
    own = names.get(label) or names.get(label.removeprefix(_NOT))
    return [own] if own else [*names.values()]


def _adopt_channel(workspace: Workspace, channels: set[int], selection: Selection) -> None:
    if max(channels) in (1, workspace.channel):
        return
    if workspace.settings.channel or workspace.holds_work():
        selection.notes.append(
            f"They were made on channel {max(channels)}, and channel {workspace.channel} is on show."
        )
    else:
        workspace.configure(channel=max(channels))


def _not_there_yet(workspace: Workspace, records: list[Record]) -> list[Record]:
    """A mark is there if one that says the same has all but the same times."""
    new: dict[tuple[str, str, Verdict], list[Record]] = defaultdict(list)
    old: dict[tuple[str, str, Verdict], list[Record]] = defaultdict(list)
    for group, own in ((new, records), (old, workspace.run.records())):
        for one in own:
            group[one.file, one.label, one.verdict].append(one)
    repeats = set()
    for key in new.keys() & old.keys():
        mine, theirs = (np.array([(one.start, one.end) for one in group[key]]) for group in (new, old))
        rows, columns = qualifying_pairs(mine, theirs)
        repeats |= {new[key][at] for at in rows[overlap(*mine[rows].T, *theirs[columns].T) > _REPEAT]}
    return [one for one in records if one not in repeats]


def _loaded_in_format_1(workspace: Workspace, records: list[Record]) -> bool:
    old = {
        (own, round(start, 5), round(end, 5))
        for own, start, end in workspace.run.recall(MARKS_OF_FORMAT_1) or ()
    }
    return any(_place(workspace, one) in old for one in records)


def _place(workspace: Workspace, record: Record) -> tuple[str | None, float, float]:
    return signature(workspace, record.file), round(record.start, 5), round(record.end, 5)


def _digest(workspace: Workspace, record: Record) -> str:
    """Of a table's row, whatever its recording or its label is called later."""
    return hashlib.sha256(repr((*_place(workspace, record), record.verdict)).encode()).hexdigest()[:12]
