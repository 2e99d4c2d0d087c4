"""Reading a DCASE training folder: which recordings it holds, and the events of each class in them."""

from dataclasses import dataclass, replace
from pathlib import Path

from fewcall.audio import find_recordings
from fewcall.dcase import Task
from fewcall.errors import InputError
from fewcall.events import Mark
from fewcall.tables import read_mark_table

_DCASE_HEADER = "Audiofilename,Starttime,Endtime and a column of POS, NEG or UNK for each class"


@dataclass(frozen=True)
class Annotated:
    """Each mark's label is its class. Nothing is known of the recording past `known_s`, if that is set."""

    audio: Path
    events: list[Mark]
    unsure: list[Mark]
    known_s: float | None = None


def read_training_folder(folder: Path) -> tuple[list[Annotated], list[str]]:
    """Every recording that has a CSV beside it, and notes on those that have none."""
    recordings, unlabelled = [], []
    for audio in find_recordings(folder):
        tables = [table for table in map(audio.with_suffix, (".csv", ".CSV")) if table.is_file()]
        if tables:
            recordings.append(_read(audio, tables[0]))
        else:
            unlabelled.append(audio.name)
    if not recordings:
        raise InputError(f"{folder} holds no recording with a CSV of the same name, with {_DCASE_HEADER}.")
    return recordings, [f"Left out, with no CSV beside them: {', '.join(unlabelled)}."] if unlabelled else []


def shots_as_class(task: Task) -> Annotated:
    """A validation recording up to its cut, with the five shots as a class of their own."""
    label = f"{task.subset}/{task.name}"
    shots = [Mark(start, end, label) for start, end, _ in task.pos[:5]]
    unsure = [Mark(start, end, label) for start, end, _ in task.unk if start < task.cut_s]
    return Annotated(task.audio, shots, unsure, task.cut_s)


def _read(audio: Path, path: Path) -> Annotated:
    table = read_mark_table(path)
    if table.format != "dcase" and table.marks:
        raise InputError(f"{path} is not a DCASE training table. It needs {_DCASE_HEADER}.")

    def classed(marks: list[Mark]) -> list[Mark]:
        # CALL stands for the subset's one class, and Q for one that belongs to this recording alone.
        names = {"CALL": audio.parent.name, "Q": f"{audio.parent.name}/{audio.stem}"}
        return [replace(mark, label=names.get(mark.label, mark.label)) for mark in marks]

    return Annotated(audio, classed(table.marks), classed(table.unsure))
