"""The open recordings as they are on disk now, which may no longer be as the run knows them."""

import os
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from pathlib import Path, PureWindowsPath

from fewcall.audio import Recording, open_recording
from fewcall.errors import AudioError, InputError
from fewcall.run import identity
from fewcall.run.browsing import paths_beyond
from fewcall.run.database import count_change
from fewcall.run.recordings import StoredFile, describe_file, read_files
from fewcall.scan.search import describe_failure
from fewcall.workbench.workspace import Workspace

MISSING = "It is missing. Check that its drive is connected."
CHANGED = "It has changed since the scan, so its detections may not fit it. Scan it again."
_MOST_PASSED_OVER = 1000


@contextmanager
def opened(workspace: Workspace, file: str) -> Iterator[Recording]:
    """On the work's channel, if it has that. Only the run's own recordings open, so no other is served."""
    parts = PureWindowsPath(file)
    if parts.root or ".." in parts.parts:
        raise InputError(f"{file} lies outside {workspace.run.audio_folder}.")
    path = workspace.run.audio_path(file)
    shared = _shared(path, identity.size_and_time(path), workspace.channel, workspace.time_expansion)
    try:
        yield shared.recording
    finally:
        shared.recording.let_go()


def nearest_readable(
    workspace: Workspace, file: str = "", *, backwards: bool = False
) -> tuple[str | None, list[str]]:
    """The next recording that opens, or with no `file` the first; and those passed over."""
    passed: list[str] = []
    with workspace.run.snapshot() as db:
        paths = list(islice(paths_beyond(db, file, backwards=backwards), _MOST_PASSED_OVER))
    for path in paths:
        try:
            with opened(workspace, path):
                return path, passed
        except (AudioError, InputError):
            passed.append(path)
    return None, passed


def signature(workspace: Workspace, file: str) -> str | None:
    """None if it cannot be read."""
    path = os.path.join(workspace.run.audio_folder, file)
    try:
        return _signature(path, identity.size_and_time(path))
    except OSError:
        return None


def catch_up(workspace: Workspace, file: str | StoredFile) -> str:
    """Tell the run what a recording is now, and return why it cannot be worked on, if so.

    A change sets its records aside. Only a scan may drop a scan's results, so that is left to the next one.
    """
    run = workspace.run
    stored = run.file(file) if isinstance(file, str) else file
    if (now := signature(workspace, stored.path)) is None:
        return MISSING
    if stored.signature in (None, now) and stored.duration_s:
        return ""
    if stored.signature not in (None, now) and (stored.scanned or not run.database.writable):
        return CHANGED
    try:
        with opened(workspace, stored.path) as recording:
            facts = identity.read_facts(recording)
    except AudioError as error:
        return describe_failure(error, run.audio_folder / stored.path)
    if run.database.writable:
        with workspace.changing, run.change() as db:
            describe_file(db, stored.id, facts)
            count_change(db)
    return ""


def catch_up_with_records(workspace: Workspace) -> dict[str, str]:
    """`catch_up` on every recording that has records. Returns the causes, by file."""
    with workspace.run.snapshot() as db:
        files = list(read_files(db, with_records=True))
    return {file.path: cause for file in files if (cause := catch_up(workspace, file))}


def require_usable(workspace: Workspace, file: str) -> None:
    if cause := catch_up(workspace, file):
        raise InputError(f"{file}: {cause}")


@lru_cache(maxsize=1 << 16)
def _signature(path: str, version: object) -> str:
    return identity.signature(Path(path))


class _Shared:
    """Closes its recording once neither the cache nor a request holds it."""

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        weakref.finalize(self, recording.close)


@lru_cache(maxsize=8)
def _shared(path: Path, version: object, channel: int, expansion: float | None) -> _Shared:
    first = _Shared(open_recording(path, time_expansion=expansion))
    if not 1 < channel <= first.recording.channels:
        return first
    return _Shared(open_recording(path, channel=channel, time_expansion=expansion))
