"""Messages and progress, on standard error; and tables for people to read."""

import sys
import threading
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from rich.progress import Progress

BAR_DELAY_S = 0.7
LOG_INTERVAL_S = 30.0


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def say_notes(notes: Iterable[str]) -> None:
    for note in notes:
        say(f"Note: {note}")


def print_table(rows: list[list[str]]) -> None:
    """On standard output: the first column aligned left, and the others right."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        print("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip())


def count(number: int, noun: str) -> str:
    """As in "1 call" and "1,200 calls"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    """As in "42.0 s", "3.5 min" and "1,200.0 h"."""
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 3600 else f"{seconds / 3600:,.1f} h"


class ProgressBar:
    """A bar with the time left on a terminal, or an occasional line in a log. Quick work shows neither.

    `advance` may be called from any thread.
    """

    def __init__(self, description: str, total: float) -> None:
        self.total = total
        self._description = description
        self._done = 0.0
        self._started = self._logged = time.monotonic()
        self._bar: Progress | None = None
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def advance(self, amount: float) -> None:
        with self._lock:
            self._done += amount
            now = time.monotonic()
            if now - self._started < BAR_DELAY_S or not 0 < self._done < self.total:
                return
            if self._bar or sys.stderr.isatty():
                self._bar = self._bar or self._start_bar()
                self._bar.update(self._bar.task_ids[0], completed=self._done, total=self.total)
            elif now - self._logged >= LOG_INTERVAL_S:
                self._logged = now
                share = self._done / self.total
                left_s = (now - self._started) * (1 - share) / share
                say(f"{self._description}: {share:.0%}, about {duration(left_s)} left")

    def _start_bar(self) -> "Progress":
        from rich.console import Console
        from rich.progress import Progress

        bar = Progress(
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=sys.stdout.isatty(),
            refresh_per_second=4,
        )
        bar.add_task(self._description, total=self.total, completed=int(self._done))
        bar.start()
        return bar
