"""Accuracy by source on five-shot tasks in DCASE layout, as Markdown tables.

    python benchmarks/accuracy.py [--parts dcase,detect,...] [--sources mouse,fly] [--method NAME_OR_PATH]

F is pooled within each source and then averaged over the sources.
"""

import argparse
import os
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from itertools import groupby
from pathlib import Path
from statistics import fmean

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import ablation
import numpy as np
from markdown_table import print_table

from fewcall import BandError, Detector
from fewcall.audio import ArrayAudio, open_recording
from fewcall.cores import usable_cores
from fewcall.dcase import Task, find_tasks, predict_task, score_task
from fewcall.dcase.predict import learn_task
from fewcall.matching import Counts, match
from fewcall.methods import load_method

PARTS = ("dcase", "detect", "apart", "transfer", "alarms", "elsewhere", "review", "shots", "ablation")
FORESTS = ("monitorasom_warbler", "qut_noisy_pitta")
STRANGERS = (
    "bengalese_finch_repo",
    "mouse_amvoc",
    "orangutan_sed_great_ape",
    "dcase_hb_mosquito",
    "nips4bplus",
)
EUROPE = ("nips4bplus",)
NOT_EUROPEAN = (*FORESTS, "maad_spinetail", "bengalese_finch_repo", "orangutan_sed_great_ape")
ONE_CALL_TYPE = ("mouse_amvoc", "fly_songexplorer", "monitorasom_warbler")
VERDICTS = 20
REVIEW_FLOOR = 0.05  # the lowest score that a reviewer is shown
MANY_SHOTS, MANY_SHOTS_LEAST_CALLS = 20, 25
RANDOM_DRAWS = 2

Column = dict[str, Counts]


@cache
def audio_of(task: Task) -> ArrayAudio:
    with open_recording(task.audio) as recording:
        return ArrayAudio(recording.read(0, recording.n_samples), recording.rate, task.name)


def thinned(tasks: Sequence[Task], every: int) -> list[Task]:
    """Each source's first task, and then one in `every`."""
    return [task for _, own in groupby(tasks, lambda task: task.subset) for task in [*own][::every]]


class Benchmark:
    def __init__(self, options: argparse.Namespace) -> None:
        self.everything = find_tasks(options.data)
        wanted = options.sources.split(",")
        chosen = [task for task in self.everything if any(word in task.subset for word in wanted)]
        self.tasks = thinned(chosen, options.every)
        self.method = load_method(options.method)
        self.threshold = self.method.threshold if options.threshold is None else options.threshold
        self.by_task = options.by_task
        self.pool = ThreadPoolExecutor(options.workers)
        self.first_shots = cache(lambda task, n: self.learn(task, task.pos[:n]))
        self.plain = cache(lambda task, n: self.detect(self.first_shots(task, n), task))

    def learn(self, task: Task, shots: np.ndarray) -> Detector:
        """As `fewcall learn` does: unmarked audio is not known to be background."""
        return Detector.from_examples(audio_of(task), shots[:, :2], method=self.method)

    def detect(self, detector: Detector, task: Task, threshold: float | None = None) -> np.ndarray:
        return self.search(detector, audio_of(task), threshold)

    def search(self, detector: Detector, audio: ArrayAudio, threshold: float | None = None) -> np.ndarray:
        events = detector.detect(audio, threshold=threshold or self.threshold, workers=1)
        return np.array([(event.start, event.end, event.score) for event in events]).reshape(-1, 3)

    def each(self, work: Callable[[Task], object], tasks: Sequence[Task]) -> dict[str, list]:
        """Results by row of the table. Tasks whose call the method cannot hear are left out."""

        def attempt(task: Task) -> object:
            try:
                return work(task)
            except BandError:
                return None

        rows: dict[str, list] = {}
        for task, result in zip(tasks, self.pool.map(attempt, tasks), strict=True):
            if result is not None:
                rows.setdefault(task.audio.stem if self.by_task else task.subset, []).append(result)
        return rows

    def column(self, work: Callable[[Task], Counts], tasks: Sequence[Task] | None = None) -> Column:
        rows = self.each(work, self.tasks if tasks is None else tasks)
        return {row: sum(results, Counts()) for row, results in rows.items()}

    def dcase(self) -> Column:
        return self.column(lambda task: score_task(task, predict_task(task, self.method, self.threshold)))

    def after_cut(self, n_shots: int) -> Column:
        def work(task: Task) -> Counts:
            found = self.plain(task, n_shots)
            return score_task(task, found[found[:, 0] >= task.cut_s])

        return self.column(work)

    def transfer(self) -> Column:
        def work(task: Task) -> Counts:
            circle = [other for other in self.tasks if other.subset == task.subset]
            following = circle[(circle.index(task) + 1) % len(circle)]
            return match(
                following.pos, self.detect(self.first_shots(task, 5), following), following.unk
            ).counts

        return self.column(work, [task for task in self.tasks if task.subset in ONE_CALL_TYPE])

    def apart(self) -> Column:
        """What follows the fifth call is searched as a recording of its own, which holds no mark."""

        def work(task: Task) -> Counts:
            audio = audio_of(task)
            rest = ArrayAudio(audio.samples[round(task.cut_s * audio.rate) :], audio.rate)
            return score_task(
                task, self.search(self.first_shots(task, 5), rest) + np.array([1, 1, 0]) * task.cut_s
            )

        return self.column(work)

    def alarms(
        self, strangers: Sequence[str] = STRANGERS, places: Sequence[str] = FORESTS, file_s: int = 3600
    ) -> dict[str, list[float]]:
        """Each stranger's false alarms an hour, by source, with the places cut into files of `file_s`."""
        files = [
            ArrayAudio(
                audio.samples[first : first + file_s * audio.rate], audio.rate, f"{audio.name} {first}"
            )
            for audio in (audio_of(task) for task in self.everything if task.subset in places)
            for first in range(0, audio.n_samples, file_s * audio.rate)
        ]

        def work(task: Task) -> float | None:
            alarms = seconds = 0.0
            for audio in files:
                with suppress(BandError):
                    alarms += len(self.search(self.first_shots(task, 5), audio))
                    seconds += audio.n_samples / audio.rate
            return 3600 * alarms / seconds if seconds else None

        return self.each(work, [task for task in self.tasks if task.subset in strangers])

    def print_alarms(self) -> None:
        self.print_rates("in two forests without the animal", self.alarms())

    def print_elsewhere(self) -> None:
        self.print_rates("in the forests, cut into 10 s files", self.alarms(file_s=10))
        self.print_rates("among European birds", self.alarms(NOT_EUROPEAN, EUROPE))

    def print_rates(self, where: str, rates: dict[str, list[float]]) -> None:
        if not rates:
            return
        pooled = [rate for row in rates.values() for rate in row]
        rows = [
            [name, len(row), fmean(row), float(np.median(row)), max(row)]
            for name, row in (*rates.items(), ("**all detectors**", pooled))
        ]
        headings = ["Detector's source", "Detectors", "Mean", "Median", "Worst"]
        print_table(f"False alarms an hour {where}", headings, rows)

    def review(self, task: Task) -> np.ndarray:
        """Errors after the cut: all of them before the round, and on the unreviewed rest before and after."""
        detector, before = self.first_shots(task, 5), self.plain(task, 5)
        calls, unsure = (rows[rows[:, 1] > task.cut_s, :2] for rows in (task.pos, task.unk))
        shown = self.detect(detector, task, REVIEW_FLOOR)
        shown = shown[shown[:, 0] >= task.cut_s]
        shown = shown[np.argsort(np.abs(shown[:, 2] - self.threshold), kind="stable")[:VERDICTS], :2]
        verdicts = match(calls, shown, unsure)
        right = verdicts.reference >= 0
        # A second box on a call is not a look-alike, and no reviewer would reject it as one.
        on_a_call = np.array([match(calls, box[None]).counts.tp for box in shown], bool)
        improved = detector.with_marks(audio_of(task), shown[right], shown[~on_a_call & ~verdicts.forgiven])
        rest = np.delete(calls, verdicts.reference[right], axis=0)
        settled = np.vstack([unsure, shown[~right], calls[verdicts.reference[right]]])

        def errors(found: np.ndarray, references: np.ndarray, forgiven: np.ndarray) -> int:
            counts = match(references, found[found[:, 0] >= task.cut_s], forgiven).counts
            return counts.fp + counts.fn

        after = self.detect(improved, task)
        return np.array(
            [errors(before, calls, unsure), errors(before, rest, settled), errors(after, rest, settled)]
        )

    def print_review(self) -> None:
        totals = {name: np.sum(row, axis=0) for name, row in self.each(self.review, self.tasks).items()}
        totals["**all**"] = np.sum(list(totals.values()), axis=0)
        rows = [
            [name, every, rest, left, *(100 * (1 - left / n) if n else None for n in (rest, every))]
            for name, (every, rest, left) in totals.items()
        ]
        print_table(
            f"False alarms plus misses, and one review of the {VERDICTS} detections nearest the threshold",
            [
                "Source",
                "All, before",
                "Unreviewed, before",
                "Unreviewed, after",
                "Unreviewed removed %",
                "All removed %",
            ],
            rows,
        )

    def print_ablation(self) -> None:
        """Rescores the default method with each part of its score switched off."""
        if self.method.name != "frame":
            return
        exhaustive = cache(lambda task: learn_task(task, self.method))

        def after_cut(task: Task, detector: Detector) -> Counts:
            found = self.detect(detector, task)
            return score_task(task, found[found[:, 0] >= task.cut_s])

        rows = []
        for name in ablation.variants():
            columns = [
                self.column(lambda task: after_cut(task, exhaustive(task))),
                self.column(lambda task: after_cut(task, self.first_shots(task, 5))),
                self.transfer(),
            ]
            alarms = [rate for row in self.alarms().values() for rate in row]
            means = (fmean(100.0 * c.f for c in column.values()) if column else None for column in columns)
            rows.append([name, *means, fmean(alarms) if alarms else None])
        print_table("Mean F without each part", ["", "Exhaustive", "`detect`", "Transfer", "Alarms"], rows)

    def print_shots(self) -> None:
        def at_random(task: Task) -> Counts:
            total = Counts()
            for seed in range(RANDOM_DRAWS):
                drawn = np.sort(np.random.default_rng([seed, len(task.pos)]).choice(len(task.pos), 5, False))
                found = self.detect(self.learn(task, task.pos[drawn]), task)
                total += match(
                    np.delete(task.pos, drawn, 0), found, np.vstack([task.unk, task.pos[drawn]])
                ).counts
            return total

        def after_many(n_shots: int) -> Column:
            def work(task: Task) -> Counts:
                cut_s, found = task.pos[MANY_SHOTS - 1, 1], self.plain(task, n_shots)
                return match(task.pos[task.pos[:, 1] > cut_s], found[found[:, 0] >= cut_s], task.unk).counts

            return self.column(work, [task for task in self.tasks if len(task.pos) >= MANY_SHOTS_LEAST_CALLS])

        print_f(
            f"F through `detect` by number of examples. * Tasks with {MANY_SHOTS_LEAST_CALLS} calls or more, "
            f"scored after call {MANY_SHOTS}",
            {f"First {n}": self.after_cut(n) for n in (1, 2, 5)}
            | {"Random 5": self.column(at_random)}
            | {f"First {n}*": after_many(n) for n in (5, MANY_SHOTS)},
        )


def print_f(title: str, columns: dict[str, Column], *, in_full: bool = False) -> None:
    """With `in_full`, each F is followed by its precision and recall."""
    rates = {"f": "", "precision": "P", "recall": "R"} if in_full else {"f": ""}
    values = [
        {row: 100.0 * getattr(counts, rate) for row, counts in column.items()}
        for column in columns.values()
        for rate in rates
    ]
    names = dict.fromkeys(row for column in values for row in column)
    rows = [[name, *(column.get(name) for column in values)] for name in names]
    rows.append(["**mean**", *(fmean(column.values()) if column else None for column in values)])
    print_table(
        title, ["Source", *(short or heading for heading in columns for short in rates.values())], rows
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, default=Path(__file__).resolve().parents[2] / "shared/data/dev")
    parser.add_argument("--parts", default=",".join(PARTS), help="any of %(default)s")
    parser.add_argument("--sources", default="", help="parts of the sources' names; default: all")
    parser.add_argument("--every", type=int, default=1, help="score one task in this many of each source")
    parser.add_argument("--method", default="frame")
    parser.add_argument("--threshold", type=float)
    parser.add_argument("--by-task", action="store_true", help="a row for each task, not each source")
    parser.add_argument("--workers", type=int, default=usable_cores())
    options = parser.parse_args()
    parts = options.parts.split(",")
    if set(parts) - set(PARTS):
        parser.error(f"choose the parts from {', '.join(PARTS)}")

    benchmark = Benchmark(options)
    five_shot = {
        "dcase": ("F `dcase predict`", benchmark.dcase),
        "detect": ("F `detect`", lambda: benchmark.after_cut(5)),
        "apart": ("F apart", benchmark.apart),
        "transfer": ("F transfer", benchmark.transfer),
    }
    if columns := {heading: work() for part, (heading, work) in five_shot.items() if part in parts}:
        print_f("F, precision (P) and recall (R) from the first five calls", columns, in_full=True)
    for part in ("alarms", "elsewhere", "review", "shots", "ablation"):
        if part in parts:
            getattr(benchmark, f"print_{part}")()
    print(f"\n{time.process_time():.0f} s of CPU", file=sys.stderr)


if __name__ == "__main__":
    main()
