"""A comparison's tables and picture."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from fewcall.dcase.comparison import Comparison
from fewcall.dcase.score import RATES, score_task
from fewcall.files import atomic_path, atomic_text

TABLES, PICTURE = ("subsets.csv", "differences.csv", "files.csv"), "comparison.png"


def write_comparison(comparison: Comparison, folder: Path) -> None:
    """Rates are fractions."""
    methods, figures = list(comparison.results), comparison.figures
    subsets, differences, files = (folder / name for name in TABLES)
    _write(
        subsets,
        ["method", "subset", "f", "low", "high"],
        ((method, figure, *comparison.f(method, figure)) for method in methods for figure in figures),
    )
    _write(
        differences,
        ["method", "against", "subset", "difference", "low", "high"],
        (
            (method, other, figure, *comparison.difference(method, other, figure))
            for other, method in combinations(methods, 2)
            for figure in figures
        ),
    )
    _write(
        files,
        ["method", "seed", "subset", "file", "tp", "fp", "fn", *RATES, "searched_s", "cpu_s", "error"],
        _file_rows(comparison),
    )
    _plot(comparison, folder / PICTURE)


def _file_rows(comparison: Comparison) -> Iterator[Sequence[object]]:
    for method, runs in comparison.results.items():
        for seed, run in enumerate(runs):
            for task, found, _, error, searched_s, cpu_s in run:
                counts = score_task(task, found)
                figures = [getattr(counts, name) for name in ("tp", "fp", "fn", *RATES)]
                yield method, seed, task.subset, task.name, *figures, searched_s, cpu_s, error


def _write(path: Path, headings: list[str], rows: Iterable[Sequence[object]]) -> None:
    with atomic_text(path) as stream:
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(headings)
        writer.writerows(
            [round(cell, 5) if isinstance(cell, float) else cell for cell in row] for row in rows
        )


def _plot(comparison: Comparison, path: Path) -> None:
    methods, figures = list(comparison.results), comparison.figures
    height = 1.5 + len(figures) * (0.2 + 0.1 * len(methods))
    picture = Figure(figsize=(9, height), layout="constrained")
    axes = picture.subplots()
    for number, method in enumerate(methods):
        f, low, high = 100 * np.array([comparison.f(method, figure) for figure in figures]).T
        rows = np.arange(len(figures)) + 0.7 * ((number + 0.5) / len(methods) - 0.5)
        # The colours repeat after ten, and the markers do not repeat with them.
        axes.plot(f, rows, "osD"[number % 3], color=f"C{number}", label=method, markersize=5, clip_on=False)
        axes.hlines(rows, low, high, color=f"C{number}")
    axes.axhline(len(comparison.subsets) - 0.5, color="0.6", linewidth=0.8)
    axes.set_yticks(range(len(figures)), figures, parse_math=False)
    axes.set(xlabel="F (%), with its 95% interval", xlim=(0, 100), ylim=(len(figures) - 0.5, -0.5))
    axes.grid(axis="x", color="0.9")
    picture.legend(loc="outside right upper")
    with atomic_path(path) as partial:
        picture.savefig(partial, dpi=120)
