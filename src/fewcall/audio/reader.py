"""What reading one kind of file yields, before any recorder's metadata is applied."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

from fewcall.audio.source import Samples


class Unreadable(Exception):
    """The cause and remedy of a failure, to which `Recording` adds the file's name."""


@dataclass
class Stream:
    """What a file says of its audio, corrected to what it really holds."""

    rate: int
    channels: int
    n_samples: int
    truncated: bool = False
    notes: list[str] = field(default_factory=list)
    comment: str = ""
    chunks: dict[bytes, bytes] = field(default_factory=dict)  # RIFF metadata, by chunk name

    def note_truncation(self, promised_samples: int | None = None) -> None:
        self.truncated = True
        promised = (
            f" of the {promised_samples / self.rate:.1f} s that it promises" if promised_samples else ""
        )
        self.notes.append(f"The file is cut short: it holds {self.n_samples / self.rate:.1f} s{promised}.")

    def note_undercount(self, stated_samples: int, cause: str = "was not finished") -> None:
        self.notes.append(
            f"The file {cause}, so its header counts {stated_samples / self.rate:.1f} s; "
            f"all {self.n_samples / self.rate:.1f} s were read."
        )


class Reader(ABC):
    """Random access to one channel of a file, from any number of threads."""

    stream: Stream
    may_hold_non_numbers = True

    @abstractmethod
    def read(self, start: int, stop: int) -> Samples: ...

    @abstractmethod
    def close(self) -> None: ...

    def let_go(self) -> None:  # noqa: B027
        """Hold no handle on the file until the next read, if that is cheap."""


def check_channel(channel: int, channels: int) -> None:
    if not 1 <= channel <= channels:
        held = "only one" if channels == 1 else f"channels 1 to {channels}"
        raise Unreadable(f"there is no channel {channel}; it has {held}. Choose another with --channel.")
