"""Find and Improve: learn from the records and search the open recordings, in the background."""

import logging
import math
import threading
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile

import numpy as np

from fewcall.cores import one_blas_thread, usable_cores
from fewcall.errors import AudioError, FewcallError, InputError
from fewcall.merging import best_labels
from fewcall.methods import load_method
from fewcall.methods.base import NOTHING_FOUND, Found
from fewcall.run.browsing import read_state
from fewcall.run.efforts import read_unfinished
from fewcall.run.identity import size_and_time
from fewcall.run.rows import FileResult, ListedFile
from fewcall.run.writer import RunWriter, write_run
from fewcall.scan.search import Plan, SearchedSpan, join_spans
from fewcall.searching import MAX_WORKERS, even_spans
from fewcall.spans import WHOLE, Span
from fewcall.workbench.recordings import CHANGED, catch_up
from fewcall.workbench.teaching import drop_unused_detectors, learn
from fewcall.workbench.workspace import Workspace

_WARM_UP_DELAY_S = 1.0  # the first view is drawn by then
_FILES_A_WORKER = 2


@dataclass
class Live:
    """A recording being searched. The run takes a recording whole, so until then its events wait here."""

    file: ListedFile
    labels: tuple[str, ...]
    stored_s: float  # how far a cancelled search of it came
    duration_s: float = 0.0
    spans: list[tuple[Span, Future[SearchedSpan | None]]] = field(default_factory=list)
    steps: list[tuple[str, float, Found]] = field(
        default_factory=list
    )  # as they come, for any label and span

    def found(self, label: str) -> Found:
        """A lone label's events only ever grow at the end. Rivals may take a sound from one another."""
        parts = {one: [NOTHING_FOUND] for one in self.labels}
        for one, _, found in self.steps[:]:
            parts[one].append(found)
        every = {one: np.concatenate(own) for one, own in parts.items()}
        return (best_labels(every) if len(every) > 1 else every)[label]

    @property
    def done_bytes(self) -> float:
        done_s = sum(seconds for _, seconds, _ in self.steps[:]) / len(self.labels)
        return self.file.size * done_s / (self.duration_s or 1)


class Finder:
    """Runs one search at a time, for `label` and the `labels` that it competes with. `number` counts them."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._cancelled = threading.Event()
        self._thread: threading.Thread | None = None
        self._warmed = False
        self._live: deque[Live] = deque()
        self._stored_bytes = self._total_bytes = 0
        self.label: str | None = None
        self.labels: list[str] = []
        self.number = 0
        self.running = False
        self.problem = ""

    @property
    def done(self) -> float | None:
        """The share searched, or None while learning."""
        done_bytes = self._stored_bytes + sum(live.done_bytes for live in self._live.copy())
        return min(done_bytes / self._total_bytes, 1.0) if self._total_bytes else None

    def live(self, label: str) -> dict[str, Live]:
        return {live.file.path: live for live in self._live.copy() if label in live.labels}

    def warm_up(self) -> None:
        """Load the model soon, once, while the user marks. Find reports any fault."""
        if self._warmed:
            return
        self._warmed = True

        def load() -> None:
            with suppress(FewcallError):
                load_method(self._workspace.settings.method)

        timer = threading.Timer(_WARM_UP_DELAY_S, load)
        timer.daemon = True
        timer.start()

    def start(self, label: str, first_file: str | None) -> None:
        self.require_idle()
        self.number += 1
        self._stored_bytes = self._total_bytes = 0
        self.labels = self._workspace.together_with(label)
        self.label, self.running, self.problem = label, True, ""
        self._cancelled.clear()
        thread = threading.Thread(target=self._work, args=(label, first_file), daemon=True)
        thread.start()
        self._thread = thread

    def cancel(self) -> None:
        """Returns once what was found so far is stored."""
        self._cancelled.set()
        self.wait()

    def wait(self, at_most_s: float | None = None) -> None:
        if self._thread:
            self._thread.join(at_most_s)

    def require_idle(self) -> None:
        if self.running:
            raise InputError(f"A search for '{self.label}' is running. Let it finish, or cancel it.")

    def _work(self, label: str, first_file: str | None) -> None:
        workspace = self._workspace
        try:
            channel, expansion = workspace.channel, workspace.time_expansion
            detector, parts = learn(workspace, label)
            if self._cancelled.is_set():
                return
            # Searching once this low lets the slider act without another search.
            lowest = min(detector.method.lowest_threshold or 1.0, detector.threshold)
            with write_run(workspace.run.folder) as writer, one_blas_thread():
                with workspace.changing:
                    writer.begin_workbench_search(
                        parts,
                        lowest=lowest,
                        channel=channel if channel > 1 else None,
                        time_expansion=expansion,
                    )
                    drop_unused_detectors(workspace)
                wanted = [(detector, writer.searches[0].lowest)]
                self._search_all(
                    writer, Plan(workspace.run.audio_folder, wanted, None, channel, expansion), first_file
                )
        except (FewcallError, OSError) as error:
            self.problem = str(error)
        except Exception as error:
            logging.exception("The search failed")
            self.problem = f"The search failed unexpectedly: {error!r}."
        finally:
            self._live.clear()
            self.running = False

    def _search_all(self, writer: RunWriter, plan: Plan, first_file: str | None) -> None:
        waiting = sorted(
            read_unfinished(writer.db, writer.searches), key=lambda file: file.path != first_file
        )
        self._total_bytes = sum(file.size for file in waiting) or 1
        workers = min(usable_cores(), MAX_WORKERS)
        with ThreadPoolExecutor(workers, "fewcall") as pool:
            try:
                for file in takewhile(lambda _: not self._cancelled.is_set(), waiting):
                    # All cores take the first recording, which is the one on show.
                    cores = workers if file is waiting[0] else math.ceil(workers / len(waiting))
                    self._begin(writer, plan, pool, file, cores)
                    while len(self._live) > _FILES_A_WORKER * workers:
                        self._store_oldest(writer)
                while self._live:
                    self._store_oldest(writer)
            finally:
                self._cancelled.set()  # after a failure, so that the workers stop

    def _begin(
        self, writer: RunWriter, plan: Plan, pool: ThreadPoolExecutor, file: ListedFile, cores: int
    ) -> None:
        stored = self._workspace.run.file(file.path)
        if stored.scanned and catch_up(self._workspace, stored) == CHANGED:
            writer.save([FileResult(file.path, "failed", cause=CHANGED)])
            return
        state = read_state(writer.db, writer.searches[0].id, file.path)
        size, modified_ns = size_and_time(plan.root / file.path)
        labels = tuple(target.label for target in plan.targets)
        live = Live(
            file._replace(size=size, modified_ns=modified_ns), labels, state.seconds if state else 0.0
        )
        spans = [WHOLE]
        with suppress(AudioError), plan.open(file) as (audio, _):  # the search reports the cause
            live.duration_s = audio.n_samples / audio.rate
            shortest = [target.searcher.span_s for target in plan.targets]
            spans = even_spans(
                live.duration_s, None if None in shortest else max(filter(None, shortest)), cores
            )

        def search(span: Span) -> SearchedSpan | None:
            if self._cancelled.is_set():
                return None
            return plan.search(
                live.file, span, on_found=lambda *step: live.steps.append(step), stop=self._cancelled
            )

        live.spans = [(span, pool.submit(search, span)) for span in spans]
        self._live.append(live)

    def _store_oldest(self, writer: RunWriter) -> None:
        """The start of a cancelled recording is worth judging; its effort says that it is only the start."""
        live, searched = self._live[0], list[SearchedSpan]()
        for span, future in live.spans:
            if (one := future.result()) is None:
                if searched and searched[-1].stopped_at_s is None:
                    searched[-1].stopped_at_s = span.start_s
                break
            searched.append(one)
        result = join_spans(searched) if searched else None
        with self._workspace.changing:
            if result and (result.seconds > live.stored_s or result.status == "failed"):
                writer.save([result])
            self._stored_bytes += self._live.popleft().file.size
