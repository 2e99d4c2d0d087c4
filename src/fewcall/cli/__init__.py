"""The `fewcall` command. Each module parses, calls and prints, and imports heavy things late."""

import gc
import io
import os
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from fewcall import __version__
from fewcall.cli import (
    compare,
    dcase,
    demo,
    detect,
    evaluate,
    export,
    learn,
    report,
    scan,
    sweep,
    train,
    validate,
)
from fewcall.cli.console import say
from fewcall.cli.open import open_workbench
from fewcall.cli.repeats import refuse_repeats
from fewcall.errors import FewcallError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    demo.demo,
    detect.detect,
    learn.learn,
    evaluate.evaluate,
    scan.scan,
    validate.validate,
    report.report,
    export.export,
):
    app.command()(command)
app.command("open")(open_workbench)
app.command()(train.train)
dcase.dcase.command()(sweep.sweep)
dcase.dcase.command()(compare.compare)
app.add_typer(dcase.dcase, name="dcase")
refuse_repeats(app, dcase.dcase)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"fewcall {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Mark five examples of an animal's sound and find every other one."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. Returns 0, 1 if some recordings were not read, or 2 for unusable input."""
    # fewcall spreads its own work over the cores; BLAS threads would only spin beside it.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(100_000)  # imports and long tables make many objects, and hardly any garbage
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Tables are UTF-8 with their own line ends, whatever the console's code page.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    try:
        app(arguments, prog_name="fewcall")
    except SystemExit as stop:
        return int(stop.code or 0)
    except FewcallError as error:
        say(f"Error: {error}")
        return 2
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        say(f"Error: {where}{error.strerror or error}.")
        return 2
    return 0
