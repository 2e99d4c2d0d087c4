"""The picture of which labels are taken for which."""

import numpy as np
from matplotlib.figure import Figure

from fewcall.evaluation import LabelsEvaluation
from fewcall.files import PathLike
from fewcall.plot import DPI, drawable, save_figure

CELL_INCHES, MOST_INCHES, LONGEST_NAME = 0.5, 20, 30


def plot_confusion(path: PathLike, evaluation: LabelsEvaluation) -> None:
    """Each cell has its count, and is shaded by its share of its row."""
    counts = evaluation.confusion
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    cell = min(CELL_INCHES, MOST_INCHES / len(counts))
    points = min(10, 22 * cell)
    figure = Figure((3 + cell * len(counts),) * 2, DPI, layout="constrained")
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(counts).tolist():
        colour = "white" if shares[row, column] > 0.55 else "black"
        axes.text(column, row, f"{counts[row, column]:,}", ha="center", va="center", c=colour, size=points)
    names = [drawable(label[:LONGEST_NAME]) or "(no label)" for label in evaluation.by_label]
    places = range(len(counts))
    axes.set_xticks(places, [*names, "(missed)"], rotation=90, parse_math=False, size=points)
    axes.set_yticks(places, [*names, "(not marked)"], parse_math=False, size=points)
    for draw_line in (axes.axhline, axes.axvline):
        draw_line(len(names) - 0.5, color="grey", linewidth=0.8)
    axes.set(xlabel="Detected as", ylabel="Marked as")
    save_figure(figure, path)
