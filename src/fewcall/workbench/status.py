"""The summary that the page polls. Its stamps change when something is worth fetching again."""

import secrets
from collections import Counter
from typing import Any

from fewcall.run.browsing import read_coverage, read_state
from fewcall.run.database import get_meta
from fewcall.run.rows import Filter, StoredSearch
from fewcall.workbench.editing import as_item
from fewcall.workbench.finder import Finder
from fewcall.workbench.recordings import CHANGED, MISSING, catch_up, signature
from fewcall.workbench.teaching import count_taught, found_together, gather, is_learned
from fewcall.workbench.workspace import Workspace


class Status:
    def __init__(self, workspace: Workspace, finder: Finder) -> None:
        self._workspace = workspace
        self._finder = finder
        self._results = None
        self._signatures: dict[str, str | None] = {}  # of the recordings shown so far
        self._work: dict[str, tuple[str, dict[str, Any]]] = {}
        self._searched: dict[str, dict[str, Any]] = {}
        self.note_change()

    def note_change(self) -> None:
        self._change = secrets.token_hex(4)

    def describe(self, label: str, file: str | None, known_revision: str | None) -> dict[str, Any]:
        """The records come along unless the page has `known_revision` of them."""
        workspace, finder, run = self._workspace, self._finder, self._workspace.run
        # Read first: a search that is over has stored all that is read below.
        running, live = finder.running, finder.live(label).get(file or "")
        with run.snapshot() as db:
            file = file if read_state(db, None, file) else None
        cause = catch_up(workspace, file) if file else ""
        if file and self._signatures.get(file, "unseen") != (now := signature(workspace, file)):
            self._signatures[file] = now
            self.note_change()
        with run.snapshot() as db:
            results, records = get_meta(db, "revision"), get_meta(db, "records_revision")
        if results != self._results:
            self._results, self._searched = results, {}
            workspace.load()
        revision = f"{results} {records} {self._change} {running} {label}"
        if self._work.get(label, ("",))[0] != revision:
            self._work[label] = revision, self._summarise_work(label)
        if label not in self._searched:
            self._searched[label] = self._summarise_searches(label)
        summary, search = self._work[label][1] | self._searched[label], run.searches.get(label)
        with run.snapshot() as db:
            state = read_state(db, search and search.id, file)
        return summary | {
            "revision": revision,
            "results": f"{results} {label}",
            "here": f"{label} {file} {state and state.newest} {live and finder.number}",
            "shown": {
                "file": file,
                "signature": self._signatures.get(file or ""),
                "channel": workspace.channel,
            },
            "remarks": [cause]
            if cause in (CHANGED, MISSING)
            else [state.cause, state.notes]
            if state
            else [],
            **(dict.fromkeys(("records", "other_records")) if revision == known_revision else {}),
            "threshold": search.threshold if search else 0.5,
            "search": {
                "running": running and label in finder.labels,
                "busy_with": finder.label if running and label not in finder.labels else None,
                "number": finder.number,
                "done": finder.done,
                "problem": finder.problem if label in finder.labels else "",
                "file": live and file,
            },
        }

    def _summarise_work(self, label: str) -> dict[str, Any]:
        workspace, run = self._workspace, self._workspace.run
        taught, records = gather(workspace, label), run.records()
        teaching = taught[label]
        examples, counter_examples = count_taught(workspace, label, teaching)
        aside = Counter(one.file for one in run.records(Filter(label=label), set_aside=True))
        return {
            "name": workspace.name,
            "folder": str(run.folder),
            "writable": run.database.writable,
            "named_by_file": workspace.is_named_by_file(label),
            "label": label,
            "labels": workspace.labels,
            "rivals": [one for one in taught if one != label],
            "examples": examples,
            "counter_examples": counter_examples,
            "improvable": examples > 0 and not is_learned(workspace, label, taught),
            "notes": teaching.notes,
            "set_aside": aside.most_common(),
            "records": [as_item(one) for one in records if one.label == label],
            "other_records": [as_item(one) for one in records if one.label != label],
        }

    def _summarise_searches(self, label: str) -> dict[str, Any]:
        run = self._workspace.run
        searches = [one for one in run.all_searches() if one.label == label]
        current = next((one for one in searches if one.current), None)
        with run.snapshot() as db:
            coverage = {one.id: read_coverage(db, one.id) for one in searches}
            files = coverage[current.id] if current else read_coverage(db, None)

        def describe(search: StoredSearch) -> dict[str, Any]:
            named = {
                name: getattr(search, name) for name in ("id", "origin", "fingerprint", "lowest", "taught")
            }
            return named | {"waiting": coverage[search.id].waiting}

        return {
            "detector": current and describe(current),
            "searches": [describe(one) for one in searches],
            "saved_labels": len(found_together(self._workspace, current)) if current else 0,
            "files": files._asdict(),
        }
