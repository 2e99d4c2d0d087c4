"""What the workbench has open. Its work is kept in a run, which `report` and `export` read like any other."""

import threading
import weakref
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from fewcall.errors import InputError
from fewcall.examples.choose import MAX_LABELS
from fewcall.run.browsing import highest_channel
from fewcall.run.database import count_change, get_meta, set_meta
from fewcall.run.rows import Filter, StoredSearch
from fewcall.run.run import Run
from fewcall.run.searches import drop_search, rename_label
from fewcall.scan.labels import whole_copies

FORMAT = 2
SETTINGS = "workbench"
UNNAMED = "call"
LONGEST_LABEL = 200


@dataclass(frozen=True)
class Settings:
    """`labels` were named on the page, and `starts` gives the saved detector that a label started from."""

    labels: list[str] = field(default_factory=list)
    starts: dict[str, str] = field(default_factory=dict)
    channel: int | None = None
    time_expansion: float | None = None
    method: str = "frame"


class Workspace:
    """Any thread may use it. Whoever stores something, or needs to see no change half made, holds `changing`.

    `scans` has the scan's search of each label, and `scanned_with` its detector, which may have several.
    `channel` is the one shown, taught from and searched.
    """

    settings: Settings
    scans: dict[str, StoredSearch]
    scanned_with: dict[str, Path]
    scanned_channel: int

    def __init__(self, folder: Path, name: str, *, audio: Path | None = None) -> None:
        self.name = name
        self.run = Run(folder, audio=audio)
        self.changing = threading.RLock()
        self._renamed: dict[str, str] = {}
        # SQLite rewrites its files whenever the last connection closes, which would slow every verdict.
        held = ExitStack()
        weakref.finalize(self, held.close)
        get_meta(held.enter_context(self.run.database.connect()), SETTINGS)
        self.load()

    def load(self) -> None:
        """Catch up with the run, which a scan may have changed."""
        kept = self.run.recall(SETTINGS) or {"format": FORMAT}
        if kept.pop("format") > FORMAT:
            raise InputError(f"{self.run.folder} was made by a newer fewcall. Upgrade fewcall to open it.")
        self.settings = Settings(**kept)
        self.scans = {one.label: one for one in self.run.all_searches() if one.origin == "scan"}
        wholes = whole_copies(self.scans.values())
        self.scanned_with = {label: wholes.get(label, scan.path) for label, scan in self.scans.items()}
        scan = next(iter(self.scans.values()), None)
        with self.run.snapshot() as db:
            self.scanned_channel = (scan.channel or highest_channel(db, scan.id)) if scan else 1

    @property
    def channel(self) -> int:
        return self.settings.channel or self.scanned_channel

    @property
    def time_expansion(self) -> float | None:
        return next(iter(self.scans.values()), self.settings).time_expansion

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys([*self.scans, *self.settings.labels, *self.run.labels])) or [UNNAMED]

    def together_with(self, label: str) -> list[str]:
        """The labels that make one detector, itself among them: as in the scan, or all those begun here."""
        return [one for one in self.labels if self.scanned_with.get(one) == self.scanned_with.get(label)]

    def is_named_by_file(self, label: str) -> bool:
        """Whether it must keep its name, by which a scan or a saved detector of several labels knows it."""
        starts = self.settings.starts
        return label in self.scans or (label in starts and [*starts.values()].count(starts[label]) > 1)

    def present_name(self, label: str | None) -> str | None:
        """What another tab has renamed `label` to, or itself; None if there is no such label."""
        labels = self.labels
        return next((one for one in (label, self._renamed.get(label or "")) if one in labels), None)

    def holds_work(self, label: str | None = None) -> bool:
        return any(label in (None, own) for own in self.run.searches) or self._has_records(label)

    def configure(self, **changes: Any) -> None:
        self.run.remember(SETTINGS, _as_kept(replace(self.settings, **changes)))
        self.load()

    def add_labels(self, *names: str) -> str:
        """Returns the first. A label that is still unnamed and unused gives way to it."""
        wanted, labels = [*map(_checked, names)], self.labels
        if new := [one for one in dict.fromkeys(wanted) if one not in labels]:
            named = {*wanted, *self.settings.starts}
            kept = [one for one in labels if one != UNNAMED or one in named or self.holds_work(one)]
            if len(kept) + len(new) > MAX_LABELS:
                raise InputError(
                    f"That makes {len(kept) + len(new):,} labels, and the limit is {MAX_LABELS}."
                )
            self._renamed |= dict.fromkeys(set(labels) - set(kept), wanted[0])
            self.configure(labels=[*kept, *new])
        return wanted[0]

    def rename(self, old: str, new: str) -> str:
        new, labels = _checked(new), self.labels
        self._require_own(old)
        if new != old and new in labels:
            raise InputError(f"There is a label '{new}' already. Choose another name.")
        settings = replace(
            self.settings,
            labels=[new if one == old else one for one in labels],
            starts={new if one == old else one: start for one, start in self.settings.starts.items()},
        )
        with self.run.change() as db:
            if new != old:
                rename_label(db, old, new)
            set_meta(db, SETTINGS, _as_kept(settings))
        self._renamed = {was: new if now == old else now for was, now in self._renamed.items()} | {old: new}
        self.load()
        return new

    def remove_label(self, label: str) -> str:
        """With its search, which can be made again. Returns a label that is left."""
        self._require_own(label)
        if self._has_records(label):
            raise InputError(f"'{label}' has marks or verdicts. Delete them first.")
        settings = replace(
            self.settings,
            labels=[one for one in self.labels if one != label],
            starts={one: start for one, start in self.settings.starts.items() if one != label},
        )
        search = self.run.searches.get(label)
        with self.run.change() as db:
            if search:
                drop_search(db, search)
            set_meta(db, SETTINGS, _as_kept(settings))
            count_change(db)
        if search:
            search.path.unlink(missing_ok=True)
        self.load()
        return self.labels[0]

    def _require_own(self, label: str) -> None:
        if self.is_named_by_file(label):
            raise InputError(
                "The labels of a scan, or of a saved detector that has several, cannot be changed."
            )

    def _has_records(self, label: str | None) -> bool:
        where = Filter(label=label)
        return bool(self.run.records(where) or self.run.records(where, set_aside=True))


def _as_kept(settings: Settings) -> dict[str, Any]:
    return {"format": FORMAT, **asdict(settings)}


def _checked(label: str) -> str:
    if not 0 < len(label := label.strip()) <= LONGEST_LABEL or not label.isprintable():
        raise InputError(f"Give the call a name of 1 to {LONGEST_LABEL} characters, on one line.")
    return label
