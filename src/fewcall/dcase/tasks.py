"""DCASE's folders and tables: FOLDER/SUBSET/NAME.csv beside its recording, and one table of predictions."""

import csv
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TextIO

import numpy as np

from fewcall.audio import AUDIO_SUFFIXES
from fewcall.errors import InputError
from fewcall.files import PathLike
from fewcall.tables.grid import Grid
from fewcall.tables.numbers import Numbers
from fewcall.tables.read import read_grid

SHOTS = 5
HEADER = ("Audiofilename", "Starttime", "Endtime")
SCORE = "Score"  # a fourth column, which the official scorer refuses


@dataclass(frozen=True, eq=False)
class Task:
    """One recording and its annotations, which are read on first use. Either file may be missing."""

    subset: str
    annotations: Path
    audio: Path

    @property
    def name(self) -> str:
        return self.audio.name

    @property
    def pos(self) -> np.ndarray:
        """Shape (n, 3), in order of start: start and end in seconds, and the line in the table."""
        return self._rows["POS"]

    @property
    def unk(self) -> np.ndarray:
        return self._rows["UNK"]

    @property
    def cut_s(self) -> float:
        """The end of the fifth shot."""
        if len(self.pos) < SHOTS:
            raise InputError(
                f"{self.annotations} has {len(self.pos)} POS rows, and the protocol needs {SHOTS} shots. "
                "Add rows, or remove the recording."
            )
        return float(self.pos[SHOTS - 1, 1])

    @cached_property
    def _rows(self) -> dict[str, np.ndarray]:
        grid = read_grid(self.annotations)
        titles = _titles(grid)
        # Some copies of the data call the column Q_something.
        verdicts = [at for at, title in enumerate(titles) if title.partition("_")[0] == "q"]
        if len(verdicts) != 1 or not {"starttime", "endtime"} <= set(titles):
            raise InputError(
                f"{self.annotations} needs the header {','.join(HEADER)},Q. Correct its first line."
            )
        rows = np.column_stack([_times(grid), grid.lines])
        order = np.argsort(rows[:, 0], kind="stable")
        labels = np.array([cell[:4].upper() for cell in grid.cells(verdicts[0])], str)[order]
        return {label: rows[order][labels == label] for label in ("POS", "UNK")}


def split_folders(data: Path) -> tuple[Path, Path | None]:
    """The training and validation folders of the official layout, or `data` itself and None."""
    if not data.is_dir():
        raise InputError(f"{data} is not a folder. Give Development_Set, or a folder of labelled recordings.")
    for root in (data, data / "Development_Set"):
        if (root / "Training_Set").is_dir():
            validation = root / "Validation_Set"
            return root / "Training_Set", validation if validation.is_dir() else None
    return data, None


def find_tasks(folder: PathLike) -> list[Task]:
    """Every annotated recording in FOLDER/SUBSET, by subset and name."""
    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the one that holds SUBSET/NAME.csv.")
    subsets = [path for path in _visible(folder) if path.is_dir()]
    if not subsets:
        raise InputError(
            f"{folder} has no subfolders. Give the folder above the subsets: FOLDER/SUBSET/NAME.csv."
        )
    tasks: dict[str, Task] = {}
    for subset in subsets:
        files = _visible(subset)
        tables = {path.stem: path for path in files if path.suffix.lower() == ".csv"}
        if not tables:
            raise InputError(
                f"The subset {subset} has no NAME.csv annotations. Add them, or remove the folder."
            )
        # Sorted by name, so WAV outranks a FLAC or MP3 copy.
        recordings = {path.stem: path for path in files if path.suffix.lower() in AUDIO_SUFFIXES}
        for stem in sorted(tables.keys() | recordings.keys()):
            task = Task(
                subset.name,
                tables.get(stem, subset / f"{stem}.csv"),
                recordings.get(stem, subset / f"{stem}.wav"),
            )
            if (other := tasks.setdefault(stem, task)) is not task:
                raise InputError(
                    f"{other.audio} and {task.audio} share a name, so predictions would mix. Rename one."
                )
    return list(tasks.values())


def read_predictions(path: PathLike, tasks: Sequence[Task]) -> dict[str, np.ndarray]:
    """Start and end, shape (n, 2), by `Task.name`. Reversed times are kept: they are false positives."""
    grid = read_grid(Path(path))
    if _titles(grid) not in ([title.lower() for title in titles] for titles in (HEADER, (*HEADER, SCORE))):
        raise InputError(
            f"{path} must have exactly the header {','.join(HEADER)}, with or without {SCORE} after it. "
            "Correct its first line."
        )
    known = {task.audio.stem: task.name for task in tasks if task.annotations.exists()}
    numbers: dict[str, int] = {}
    number_of_row = np.array([numbers.setdefault(name, len(numbers)) for name in grid.cells(0)], int)
    order = np.argsort(number_of_row, kind="stable")
    groups = np.split(order, np.cumsum(np.bincount(number_of_row))[:-1])
    times = _times(grid)
    predictions: dict[str, np.ndarray] = {}
    for name, rows in zip(numbers, groups, strict=False):
        task_name = known.get(name.rpartition(".")[0]) or known.get(name)
        if task_name is None:
            raise grid.origin.error(
                f"no subset has annotations for {name!r}. Name each recording without its folder.",
                grid.lines[rows[0]],
            )
        predictions[task_name] = np.vstack([predictions.get(task_name, times[:0]), times[rows]])
    return predictions


def write_predictions(
    predictions: Iterable[tuple[Task, np.ndarray]], stream: TextIO, *, scores: bool = False
) -> None:
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow((*HEADER, SCORE) if scores else HEADER)
    for task, found in predictions:
        writer.writerows((task.name, *row) for row in found[:, : 2 + scores].round(6).tolist())


def _visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))


def _titles(grid: Grid) -> list[str]:
    titles = [heading.title.strip().lower() for heading in grid.headings]
    while titles and not titles[-1]:  # spreadsheets add empty columns
        titles.pop()
    return titles


def _times(grid: Grid) -> np.ndarray:
    width = len(grid.headings)
    if max(map(len, grid.rows), default=0) > width:
        for line, row in zip(grid.lines, grid.rows, strict=True):
            if "".join(row[width:]).strip():
                raise grid.origin.error(
                    f"this row has {len(row)} cells under {width} headings. Correct it.", line
                )
    columns = {title: grid.cells(_titles(grid).index(title.lower())) for title in HEADER[1:]}
    numbers = Numbers(grid.origin, grid.delimiter, list(columns.values()))
    values = [numbers.column(cells, grid.lines, title, unit="s") for title, cells in columns.items()]
    times = np.array(values, float).T
    if len(empty := np.flatnonzero(np.isnan(times).any(axis=1))):
        raise grid.origin.error("a time is missing. Fill it in, or delete the row.", grid.lines[empty[0]])
    return times
