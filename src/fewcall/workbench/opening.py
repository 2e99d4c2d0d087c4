"""From the path that a user gave to the run that keeps the work on it."""

from pathlib import Path

from fewcall.detector import Detector
from fewcall.errors import InputError
from fewcall.methods import METHOD_NAMES, load_method
from fewcall.run.database import is_run
from fewcall.run.folders import work_folder
from fewcall.run.recordings import audio_root, read_files, read_paths
from fewcall.run.rows import ListedFile
from fewcall.run.searches import COPIES
from fewcall.run.writer import RunWriter, write_run
from fewcall.scan.listing import list_recordings
from fewcall.workbench.recordings import catch_up, catch_up_with_records
from fewcall.workbench.starting import starting_detector
from fewcall.workbench.workspace import Workspace


def open_workspace(
    source: Path,
    *,
    output: Path | None = None,
    audio: Path | None = None,
    detector: Path | None = None,
    method: str | None = None,
    channel: int | None = None,
    time_expansion: float | None = None,
) -> Workspace:
    """Open a run as it is, or a recording or folder with the work done on it before."""
    if method and method not in METHOD_NAMES:
        load_method(method)
        method = str(Path(method).resolve())
    start = Detector.load(detector) if detector else None
    if is_run(source):
        if output:
            raise InputError(f"{source} is a run, and keeps its own marks and verdicts. Leave out -o.")
        workspace = Workspace(source, source.resolve().name, audio=audio)
    else:
        if audio:
            raise InputError(f"--audio is for a run whose recordings have moved, and {source} is not a run.")
        workspace = _open_recordings(source, output)

    held = {"method": workspace.settings.method, "time_expansion": workspace.time_expansion}
    given = {"method": method, "time_expansion": time_expansion}
    changes = {name: value for name, value in given.items() if value not in (None, held[name])}
    if changes and workspace.holds_work():
        raise _done_without(workspace, next(iter(changes)).replace("_", "-"))
    if changes:
        workspace.configure(**changes)
    if start:
        _start_from(workspace, start)
    if channel and channel != workspace.settings.channel:
        workspace.configure(channel=channel)
    catch_up_with_records(workspace)
    return workspace


def _start_from(workspace: Workspace, start: Detector) -> None:
    """A detector of other animals adds its labels to the work."""
    kept = {starting_detector(workspace, label) for label in workspace.labels}
    if start.fingerprint in (Detector.load(path).fingerprint for path in kept if path):
        return
    if any(workspace.holds_work(label) or workspace.is_named_by_file(label) for label in start.labels):
        raise _done_without(workspace, "detector")
    copy = f"{COPIES}/start-{start.fingerprint}.fewcall"
    channel = workspace.settings.channel if workspace.holds_work() or start.channel == 1 else start.channel
    workspace.add_labels(*start.labels)
    start.save(workspace.run.folder / copy)
    starts = workspace.settings.starts | {label.strip(): copy for label in start.labels}
    workspace.configure(labels=workspace.labels, starts=starts, channel=channel)


def _done_without(workspace: Workspace, option: str) -> InputError:
    return InputError(
        f"{workspace.run.folder} holds work that was done without this --{option}. "
        "Leave it out, or open the recordings with -o NEW_FOLDER to start afresh."
    )


def _open_recordings(source: Path, output: Path | None) -> Workspace:
    root, listed = list_recordings(source)
    folder = output or work_folder(source)
    with write_run(folder) as writer:
        if _is_of_other_recordings(writer, root, listed):
            raise InputError(
                f"{folder} holds the work on other recordings than {source}. Choose another folder with -o."
            )
        now = {file.path: file[1:3] for file in listed}
        spoken_of = read_files(writer.db, with_records=True)
        lost_sizes = {one.size for one in spoken_of if now.get(one.path) != (one.size, one.modified_ns)}
        scanned = bool(writer.searches)
        if not scanned:  # else listing is the scan's, which knows the sites
            writer.list_files(root, listed)
        unseen = [one.path for one in read_files(writer.db) if one.size in lost_sizes and not one.scanned]
    workspace = Workspace(folder, source.resolve().name or str(source), audio=root if scanned else None)
    # Records follow a renamed recording, which still has its size, once that has been looked at.
    for path in filter(now.__contains__, unseen):
        catch_up(workspace, path)
    return workspace


def _is_of_other_recordings(writer: RunWriter, root: Path, listed: list[ListedFile]) -> bool:
    """Whether its recordings still exist, and are not these. Names alone cannot tell, as they repeat."""
    known = read_paths(writer.db)
    if not known:
        return False
    old_root = audio_root(writer.db, writer.folder)
    still_there = any((old_root / path).is_file() for path in known[:20])
    shared = not {file.path for file in listed}.isdisjoint(known)
    return still_there and not (shared and old_root.samefile(root))
