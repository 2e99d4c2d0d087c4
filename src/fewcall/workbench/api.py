"""What the page can ask for and change. Each method answers one address, with JSON, bytes or a file."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from fewcall.errors import InputError
from fewcall.methods.base import NOTHING_FOUND, Found, as_rows
from fewcall.run.browsing import count_files, read_cancelled
from fewcall.run.database import Connection
from fewcall.run.detections import count_by_score, read_columns
from fewcall.run.records import take_back
from fewcall.run.rows import Filter
from fewcall.validation.precision import STEPS, score_steps
from fewcall.workbench import downloads, editing, queues, recall, validation, viewing
from fewcall.workbench.finder import Finder
from fewcall.workbench.loading import Undecided, load_table
from fewcall.workbench.parameters import Parameters
from fewcall.workbench.recordings import catch_up_with_records
from fewcall.workbench.status import Status
from fewcall.workbench.teaching import what_was_learned
from fewcall.workbench.workspace import Workspace

RECORDINGS_LISTED = 200
_PROGRESS_EVERY_S = 0.4
_PLACE = "place"

Handler = Callable[[Parameters], Any]


class Download(NamedTuple):
    name: str
    content: bytes


class Api:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.run = workspace, workspace.run
        self.finder = Finder(workspace)
        self._status = Status(workspace, self.finder)

    def routes(self) -> list[tuple[str, str, Handler]]:
        workspace, run = self.workspace, self.run
        reading: dict[str, Handler] = {
            "status": self.status,
            "place": lambda _: run.recall(_PLACE),
            "recordings": self.recordings,
            "recording": lambda given: viewing.recording(workspace, given),
            "spectrogram": self.spectrogram,
            "sound": lambda given: viewing.sound(workspace, given),
            "detections": self.detections,
            "detections/others": self.other_detections,
            "scores": self.scores,
            "learned": lambda given: what_was_learned(workspace, run.search_of(self._label(given))),
            "sites": self.sites,
            "queue": self.queue,
            "presence": self.presence,
            "validation": self.validation,
            "measured": self.measured,
            "recall": self.recall,
            "export": self.export,
            "export/rows": lambda given: downloads.count_rows(run, self._exported(given)),
            "detector": self.detector,
        }
        changing: dict[str, Handler] = {
            "records": self.change_records,
            "records/table": self.load_table,
            "records/take-back": self.take_back,
            "verdicts": self.judge,
            "relabel": self.relabel,
            "label": self.rename,
            "labels": lambda given: workspace.add_labels(given.sent.text("label")),
            "labels/remove": self.remove_label,
            "channel": self.choose_channel,
            "search": lambda given: self.finder.start(self._label(given), given.sent.optional_text("first")),
            "search/current": self.choose_search,
            "threshold": self.choose_threshold,
            "validation": self.draw_sample,
            "recall": self.deal_stretches,
            "recall/move": self.move_stretch,
        }
        return [
            *(("GET", path, answer) for path, answer in reading.items()),
            *(("POST", path, self._one_at_a_time(answer)) for path, answer in changing.items()),
            ("POST", "search/cancel", lambda _: self.finder.cancel()),
            ("POST", "place", lambda given: run.remember(_PLACE, given.sent.text("place")[:4000])),
        ]

    def _one_at_a_time(self, change: Handler) -> Handler:
        def answer(given: Parameters) -> Any:
            with self.workspace.changing:
                self._status.note_change()
                return change(given)

        return answer

    def _label(self, given: Parameters, named: str | None = None) -> str:
        """The label `named`, or else the page's, under its present name. No other is taken in its place."""
        wanted = named or given.optional_text("label")
        if label := self.workspace.present_name(wanted) if wanted else self.workspace.labels[0]:
            return label
        raise InputError(f"There is no longer a label '{wanted}'. Reload the page.")

    def _exported(self, given: Parameters) -> str | None:
        return None if given.optional_text("all") else self._label(given)

    def status(self, given: Parameters) -> dict[str, Any]:
        """A `patient` request waits a little for a running search, so that its end is shown at once."""
        if given.optional_text("patient"):
            self.finder.wait(_PROGRESS_EVERY_S)
        with self.workspace.changing:
            label = self.workspace.present_name(given.optional_text("label")) or self.workspace.labels[0]
            return self._status.describe(label, given.optional_text("file"), given.optional_text("revision"))

    def recordings(self, given: Parameters) -> dict[str, Any]:
        label, text = self._label(given), given.optional_text("containing") or ""
        search = self.run.searches.get(label)
        searched = (search.id, label, search.threshold) if search else (None, label, 0.0)
        with self.run.snapshot() as db:
            listed, total = count_files(db, *searched, containing=text, limit=RECORDINGS_LISTED)
        return {"recordings": [one._asdict() for one in listed], "total": total}

    def spectrogram(self, given: Parameters) -> bytes:
        self.finder.warm_up()
        return viewing.picture(self.workspace, given)

    def detections(self, given: Parameters) -> bytes:
        """One recording's, as rows of id, start, end, score, low, high and the label's number from 0.

        Those not yet stored have id 0.
        """
        label, file = self._label(given), given.text("file")
        number = self.workspace.labels.index(label)
        if search := given.optional_number("search", 1, 1e9):
            live = self.finder.live(label).get(file) if search == self.finder.number else None
            found = live.found(label)[int(given.number("skip", 0, 1e9)) :] if live else NOTHING_FOUND
            return _rows(np.zeros(len(found)), found, number)
        with self.run.snapshot() as db:
            return _stored_rows(db, Filter(label=label, file=file), number)

    def other_detections(self, given: Parameters) -> bytes:
        """Likewise for the other labels, each from its threshold up."""
        own, file, searches = self._label(given), given.text("file"), self.run.searches
        with self.run.snapshot() as db:
            return b"".join(
                _stored_rows(db, Filter(label=label, file=file, min_score=searches[label].threshold), number)
                for number, label in enumerate(self.workspace.labels)
                if label != own and label in searches
            )

    def scores(self, given: Parameters) -> list[int]:
        """How many detections have each step of score."""
        label = self._label(given)
        if (search := self.run.searches.get(label)) is None:
            return []
        with self.run.snapshot() as db:
            steps = np.array(count_by_score(db, search.id, [*(np.arange(STEPS + 1) - 1e-9) / STEPS, 2]))
        for live in self.finder.live(label).values():
            if not live.stored_s:
                steps += np.bincount(score_steps(live.found(label)["score"]), minlength=STEPS + 1)
        return steps.tolist()

    def sites(self, _: Parameters) -> dict[str, Any]:
        nights = self.run.nights()
        return {"sites": self.run.sites(), "nights": nights and [str(night) for night in nights]}

    def queue(self, given: Parameters) -> list[dict[str, Any]]:
        label, order = self._label(given), given.text("order")
        found = queues.queue(self.workspace, label, order, given.filter(), given.number("threshold", 0, 1))
        # A running search is about to replace the detections of a recording that it once left unfinished.
        replaced: set[str] = set()
        if self.finder.running and order != "judged" and (search := self.run.searches.get(label)):
            with self.run.snapshot() as db:
                replaced = read_cancelled(db, search.id)
        return [editing.as_item(one) for one in found if one.file not in replaced]

    def presence(self, given: Parameters) -> list[dict[str, Any]]:
        return queues.presence(
            self.workspace, self._label(given), given.filter(), given.number("threshold", 0, 1)
        )

    def validation(self, given: Parameters) -> dict[str, Any]:
        return {"sample": validation.summary(self.run, self._label(given), given.number("wanted", 0, 1))}

    def measured(self, given: Parameters) -> list[str]:
        """The labels whose precision estimate Improve would void."""
        labels = self.workspace.together_with(self._label(given))
        return [label for label in labels if validation.is_begun(self.run, label)]

    def recall(self, given: Parameters) -> dict[str, Any]:
        return {"recall": recall.summary(self.run, self._label(given), given.number("threshold", 0, 1))}

    def export(self, given: Parameters) -> Download:
        label, table = self._exported(given), given.text("table")
        return _download(lambda folder: downloads.write_table(self.workspace, label, table, folder))

    def detector(self, given: Parameters) -> Download:
        return _download(lambda folder: downloads.write_detector(self.workspace, self._label(given), folder))

    def change_records(self, given: Parameters) -> list[Any]:
        changes = given.sent.changes(cache(partial(self._label, given)))
        return editing.as_item_pairs(editing.change(self.workspace, changes))

    def judge(self, given: Parameters) -> list[Any]:
        sent = given.sent
        detection = int(sent.number("id", 1, 2**53))
        changes = editing.judge(self.workspace, detection, sent.verdict("verdict"), sent.verdict("expect"))
        return editing.as_item_pairs(changes)

    def relabel(self, given: Parameters) -> list[Any]:
        """Give a `record`, or else the detection with this `id`, the label `to`."""
        sent = given.sent
        label = self._label(given, sent.text("to"))
        if record := sent.record(partial(self._label, given)):
            return editing.as_item_pairs(editing.relabel_record(self.workspace, record, label))
        detection = int(sent.number("id", 1, 2**53))
        return editing.as_item_pairs(
            editing.relabel_detection(self.workspace, detection, label, sent.verdict("expect"))
        )

    def load_table(self, given: Parameters) -> dict[str, Any]:
        """The body is the table. If the user must choose first, the answer is the `question`."""
        with TemporaryDirectory() as folder:
            table = Path(folder) / (PureWindowsPath(given.text("name").replace("\0", "")).name or "table")
            table.write_bytes(given.body)
            shown = given.optional_text("file") or viewing.first_file(self.workspace)
            try:
                loaded = load_table(self.workspace, self._label(given), table, given.choices(), shown=shown)
            except Undecided as undecided:
                return {"question": undecided.question}
            except InputError as error:
                raise InputError(str(error).replace(str(table), table.name)) from None
        notes = [note.replace(str(table), table.name) for note in loaded.notes]
        return {"label": loaded.label, "changes": editing.as_item_pairs(loaded.changes), "notes": notes}

    def take_back(self, given: Parameters) -> None:
        label = self._label(given)
        catch_up_with_records(self.workspace)
        with self.run.change() as db:
            take_back(db, label)

    def rename(self, given: Parameters) -> str:
        self.finder.require_idle()
        return self.workspace.rename(self._label(given), given.sent.text("label"))

    def remove_label(self, given: Parameters) -> str:
        self.finder.require_idle()
        return self.workspace.remove_label(self._label(given))

    def choose_channel(self, given: Parameters) -> None:
        self.finder.require_idle()
        self.workspace.configure(channel=int(given.sent.number("channel", 1, 1024)))

    def choose_search(self, given: Parameters) -> None:
        self.finder.require_idle()
        label, origin = self._label(given), given.sent.text("origin")
        held = {one.label for one in self.run.all_searches() if one.origin == origin}
        for one in (label, *held.intersection(self.workspace.together_with(label))):
            self.run.choose_search(one, origin)

    def choose_threshold(self, given: Parameters) -> None:
        self.run.choose_threshold(self._label(given), given.sent.number("threshold", 0, 1))

    def draw_sample(self, given: Parameters) -> None:
        self.finder.require_idle()
        validation.begin_or_enlarge(self.run, self._label(given))

    def deal_stretches(self, given: Parameters) -> None:
        self.finder.require_idle()
        recall.begin(self.run, self._label(given))

    def move_stretch(self, given: Parameters) -> None:
        shown, step = given.sent.number("shown", 0, 1e6), given.sent.number("step", -1, 1)
        recall.move(self.run, self._label(given), int(shown), int(step))


def _stored_rows(db: Connection, where: Filter, label: int) -> bytes:
    found = read_columns(db, where, "id", *NOTHING_FOUND.dtype.names or ())
    return _rows(found["id"], found, label)


def _rows(ids: np.ndarray, found: Found, label: int) -> bytes:
    return np.column_stack([ids, as_rows(found), np.full(len(found), label)]).tobytes()


def _download(write: Callable[[Path], Path]) -> Download:
    with TemporaryDirectory() as folder:
        path = write(Path(folder))
        return Download(path.name, path.read_bytes())
