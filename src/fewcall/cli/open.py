"""fewcall open"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fewcall.cli.console import count, say, say_notes
from fewcall.cli.options import Channel, CounterLabels, Labels, MethodName, TimeExpansion
from fewcall.errors import InputError

if TYPE_CHECKING:
    import socket


def open_workbench(
    path: Annotated[Path, typer.Argument(help="A recording, a folder of recordings, or a scan's run.")],
    examples: Annotated[Path | None, typer.Option("--examples", help="A table of marks to load.")] = None,
    labels: Labels = None,
    counter_labels: CounterLabels = None,
    detector: Annotated[
        Path | None, typer.Option("--detector", help="A saved detector to start from.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", help="The folder that keeps the work. Default: PATH.workbench."),
    ] = None,
    audio: Annotated[Path | None, typer.Option("--audio", help="Where a run's recordings are now.")] = None,
    method: MethodName = None,
    channel: Channel = None,
    time_expansion: TimeExpansion = None,
    port: Annotated[
        int, typer.Option("--port", min=0, max=65535, help="Default: any free one.", show_default=False)
    ] = 0,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the address.")] = False,
) -> None:
    """Mark calls, find the others, judge them and measure precision, in the browser."""
    import contextlib
    import secrets
    from collections import Counter
    from urllib.parse import urlencode

    _check(path, channel, time_expansion)
    if not examples and (labels or counter_labels):
        raise InputError("--label and --not choose among the marks of --examples. Name the call on the page.")
    token, ticket = secrets.token_urlsafe(18), secrets.token_urlsafe(18)
    with _listen(port) as listener:
        # The address works at once: a browser that comes early waits in the socket's queue.
        origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
        print(f"{origin}/{token}/", flush=True)

        from fewcall.workbench.loading import Choices, load_table
        from fewcall.workbench.opening import open_workspace
        from fewcall.workbench.server import serve
        from fewcall.workbench.viewing import first_file

        workspace = open_workspace(
            path,
            output=output,
            audio=audio,
            detector=detector,
            method=method,
            channel=channel,
            time_expansion=time_expansion,
        )
        if examples:
            # One recording given with its marks is theirs, wherever it lay when they were made.
            choices = Choices(
                labels or (), counter_labels or (), into="own", same_recordings=path.is_file() or None
            )
            shown = first_file(workspace)
            loaded = load_table(workspace, workspace.labels[0], examples, choices, shown=shown, once=True)
            number = len({after.label for _, after in loaded.changes if after})
            which = count(number, "label") if number > 1 else f"'{loaded.label}'"
            say(f"Loaded {count(loaded.added, 'new mark')} of {which} from {examples}.")
            say_notes(loaded.notes)
            if loaded.added:
                workspace.run.remember("place", urlencode({"label": loaded.label}))
        for file, number in Counter(one.file for one in workspace.run.records(set_aside=True)).most_common(5):
            say(f"{file} has changed since you worked on it. Marks and verdicts set aside: {number:,}.")
        say(f"Marks and verdicts are kept in {workspace.run.folder}. Press Ctrl-C to stop.")
        if not no_browser:
            _show_in_browser(f"{origin}/{ticket}")
        with contextlib.suppress(KeyboardInterrupt):
            serve(workspace, listener, token, ticket=None if no_browser else ticket)


def _check(path: Path, channel: int | None, time_expansion: float | None) -> None:
    """Refuse a bad recording before an address is printed or a folder is made for it."""
    if not path.is_dir():
        from fewcall.audio import open_recording

        open_recording(path, channel=channel or 1, time_expansion=time_expansion).close()


def _listen(port: int) -> "socket.socket":
    import socket

    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(
            f"Port {port} is in use or not allowed. Choose another, or leave out --port."
        ) from error
    # Inherited by each connection. Without it, every small answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _show_in_browser(address: str) -> None:
    import threading
    import webbrowser

    # Some browsers' commands return only when they are closed.
    threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
