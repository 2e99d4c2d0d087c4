"""Pictures: the examples as understood, the detections on a spectrogram, and scores by threshold."""

import math
import warnings
from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle, pairwise
from statistics import median

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Rectangle
from matplotlib.ticker import FixedLocator

from fewcall.audio.source import Audio
from fewcall.detector import Detector
from fewcall.evaluation import Evaluation
from fewcall.events import Band, Event, Mark
from fewcall.features.picture import DB_PER_LEVEL, spectrogram
from fewcall.files import PathLike, atomic_path
from fewcall.learned import LearnedCall

EXAMPLE, COUNTER_EXAMPLE, DETECTION = "#0072b2", "#d55e00", "#009e73"
LABEL_COLOURS = (DETECTION, EXAMPLE, COUNTER_EXAMPLE, "#cc79a7", "#e69f00", "#56b4e9", "#882255", "#999933")
MOST_LABELS, MOST_EXAMPLES, MOST_COUNTER_EXAMPLES = 12, 7, 3
STRIPS, STRIP_CALLS = 3, 60
SCORE_WIDTH = 0.024  # of a strip
WIDTH_INCHES, DPI = 12, 120
_ROUND_KHZ = [digit * 10.0**power for power in range(-3, 3) for digit in (1, 2, 5)]


def plot_detector(
    path: PathLike, detector: Detector, audio: Audio | None = None, events: Sequence[Event] = ()
) -> None:
    """Draw the examples and, if `audio` is given, its events: all of them by score, and a few stretches."""
    calls = [*detector.by_label.values()]
    call_s = median(call.length_s for call in calls)
    strips = _strips(events, audio.n_samples / audio.rate, STRIP_CALLS * call_s) if audio else []
    shown = calls[:MOST_LABELS]
    heights = [2.6 if len(calls) == 1 else 1.9] * len(shown) + [1.5 + 1.8 * len(strips)] * bool(audio)
    figure = Figure((WIDTH_INCHES, sum(heights)), DPI, layout="constrained")
    parts = figure.subfigures(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    if len(shown) < len(calls):
        figure.suptitle(f"Examples of the first {len(shown)} of {len(calls)} labels", fontsize=10)
    for part, call in zip(parts, shown, strict=False):
        _draw_examples(part, call)
    if audio:
        band = Band(min(call.band.low_hz for call in calls), max(call.band.high_hz for call in calls))
        _draw_events(parts[-1], audio, events, strips, band, detector.labels)
    save_figure(figure, path)


def plot_evaluation(path: PathLike, evaluation: Evaluation) -> None:
    figure = Figure((6, 4), DPI, layout="constrained")
    axes = figure.subplots()
    for rate, name, colour in (
        ("precision", "Precision", EXAMPLE),
        ("recall", "Recall", COUNTER_EXAMPLE),
        ("f", "F", "black"),
    ):
        values = [getattr(counts, rate) for counts in evaluation.by_threshold.values()]
        axes.plot(list(evaluation.by_threshold), values, ".-", color=colour, label=name)
    axes.set(xlabel="Threshold", xlim=(0, 1.02), ylim=(0, 1.02))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower left", frameon=False)
    save_figure(figure, path)


def save_figure(figure: Figure, path: PathLike) -> None:
    with atomic_path(path) as partial, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a letter that the font lacks is drawn as a box
        figure.savefig(partial)


def drawable(text: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def _title(part: SubFigure, text: str) -> None:
    part.suptitle(drawable(text), x=0.005, ha="left", fontsize=12, fontweight="bold", parse_math=False)


def _draw_examples(part: SubFigure, call: LearnedCall) -> None:
    panels = []
    for role, most, colour in (
        ("examples", MOST_EXAMPLES, EXAMPLE),
        ("counter_examples", MOST_COUNTER_EXAMPLES, COUNTER_EXAMPLE),
    ):
        marks = [(one, mark, colour) for one in call.excerpts for mark in getattr(one.clip, role)]
        panels += marks[:most]
    title = f"{call.label}: examples ({len(call.examples)})"
    if call.counter_examples:
        title += f" and, in red, counter-examples ({len(call.counter_examples)})"
    _title(part, title)
    row = part.subplots(1, max(len(panels), 5), sharey=True)
    for axes, (excerpt, mark, colour) in zip(row, panels, strict=False):
        audio, margin_s = excerpt.clip.audio, mark.end - mark.start
        _draw_whole_spectrum(axes, audio, mark.start - margin_s, mark.end + margin_s, call.band)
        _draw_box(axes, mark, mark.band or call.band, colour)
        axes.set_title(
            drawable(mark.origin if len(mark.origin) <= 30 else "…" + mark.origin[-29:]),
            fontsize=8,
            parse_math=False,
        )
        axes.set_xticks([])
        axes.set_xlabel(f"{_short(margin_s)} at {excerpt.in_recording(mark).start:.3f} s", fontsize=8)
    for axes in row[len(panels) :]:
        axes.set_axis_off()
    row[0].set_ylabel("kHz")
    row[0].set_ylim(0, max(excerpt.clip.audio.rate for excerpt, _, _ in panels) / 2000)


def _draw_whole_spectrum(axes: Axes, audio: Audio, start_s: float, stop_s: float, band: Band) -> None:
    """So that a wrong choice of band is seen. The axis is stretched, to leave the call room however low."""
    view, nyquist = _view(band, audio.rate), audio.rate / 2
    edges = sorted({0.0, view.high_hz, min(4 * view.high_hz, nyquist), nyquist})
    for low_hz, high_hz in pairwise(edges):
        _draw_sound(axes, audio, start_s, stop_s, Band(low_hz, high_hz), 200)
    for image in axes.images:
        image.set_clim(axes.images[0].get_clim())
    knee = band.high_hz / 1000
    axes.set_yscale("function", functions=(lambda khz: np.arcsinh(khz / knee), lambda y: knee * np.sinh(y)))
    axes.yaxis.set_major_locator(FixedLocator([0, *(khz for khz in _ROUND_KHZ if khz > knee / 3)]))
    axes.yaxis.set_major_formatter("{x:g}")


def _draw_events(
    part: SubFigure,
    audio: Audio,
    events: Sequence[Event],
    strips: list[tuple[float, float]],
    band: Band,
    labels: Sequence[str],
) -> None:
    _title(part, f"{audio.name}: detections ({len(events):,})")
    view = _view(band, audio.rate)
    if events:  # the boxes often reach past where most of the energy lies
        low_hz, high_hz = np.median([(event.low_hz, event.high_hz) for event in events], axis=0)
        view = Band(min(view.low_hz, 0.9 * low_hz), min(max(view.high_hz, 1.1 * high_hz), audio.rate / 2))
    overview, *rows = part.subplots(1 + len(strips), height_ratios=[0.5] + [1] * len(strips))
    colours = defaultdict(lambda: DETECTION, zip(labels, cycle(LABEL_COLOURS)))
    for label in dict.fromkeys(event.label for event in events):
        points = [(event.start, event.score) for event in events if event.label == label]
        overview.plot(*zip(*points, strict=True), ".", color=colours[label], rasterized=True)
    overview.set(xlim=(0, audio.n_samples / audio.rate), ylim=(0, 1.08), ylabel="Score")
    overview.tick_params(labelsize=8)
    for axes, (start_s, stop_s) in zip(rows, strips, strict=True):
        overview.axvspan(start_s, stop_s, color="0.88", zorder=0)
        _draw_sound(axes, audio, start_s, stop_s, view, WIDTH_INCHES * DPI)
        free_from_s = start_s
        for event in (event for event in events if event.end > start_s and event.start < stop_s):
            _draw_box(axes, event, Band(event.low_hz, event.high_hz), colours[event.label])
            middle = (max(event.start, start_s) + min(event.end, stop_s)) / 2
            if middle >= free_from_s:
                free_from_s = middle + SCORE_WIDTH * (stop_s - start_s)
                place = {"transform": axes.get_xaxis_transform(), "ha": "center", "va": "bottom"}
                text = f"{drawable(event.label[:6])}\n" * (len(labels) > 1) + f"{event.score:.2f}"
                axes.text(middle, 1, text, color=colours[event.label], fontsize=7, parse_math=False, **place)
        axes.set_ylabel("kHz")
    rows[-1].set_xlabel("Seconds")


def _strips(events: Sequence[Event], duration_s: float, length_s: float) -> list[tuple[float, float]]:
    """The whole recording if it is short; else where the best, the middling and the weakest events lie."""
    if duration_s <= STRIPS * length_s:
        number = min(STRIPS, math.ceil(STRIPS * duration_s / length_s))
        return list(pairwise(np.linspace(0, duration_s, number + 1).tolist()))
    ranked = sorted(events, key=lambda event: event.score)
    starts: list[float] = []
    for place in np.linspace(1, 0, STRIPS):
        if ranked:
            event = ranked[round(place * (len(ranked) - 1))]
            starts.append(min(max(0, event.start - length_s / 2), duration_s - length_s))
            ranked = [other for other in ranked if abs(other.start - event.start) > length_s]
    return [(start, start + length_s) for start in sorted(starts or [0.0])]


def _view(band: Band, rate: int) -> Band:
    width = max(band.high_hz - band.low_hz, 0.4 * band.high_hz)
    high_hz = min(band.high_hz + 0.8 * width, rate / 2)
    return Band(max(0.0, min(band.low_hz, high_hz) - 0.8 * width), high_hz)


def _draw_sound(axes: Axes, audio: Audio, start_s: float, stop_s: float, view: Band, columns: int) -> None:
    levels = spectrogram(audio, start_s, stop_s, view, columns=columns, rows=180)
    quiet, loud = np.percentile(levels[levels > 0] if levels.any() else levels, [35, 99.9])
    extent = (start_s, stop_s, view.low_hz / 1000, view.high_hz / 1000)
    darkest = max(loud, quiet + 20 / DB_PER_LEVEL)
    axes.imshow(levels, "gray_r", aspect="auto", extent=extent, vmin=quiet, vmax=darkest)
    axes.set(xlim=extent[:2], ylim=extent[2:])
    axes.ticklabel_format(axis="x", useOffset=False)
    axes.tick_params(labelsize=8)


def _draw_box(axes: Axes, call: Mark | Event, band: Band, colour: str) -> None:
    corner, height = (call.start, band.low_hz / 1000), (band.high_hz - band.low_hz) / 1000
    axes.add_patch(Rectangle(corner, call.end - call.start, height, fill=False, color=colour, linewidth=1.2))


def _short(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.1 else f"{seconds * 1000:.3g} ms"
