"""Choosing the reader for a file, by its contents. Decoders are imported only when a file needs them."""

import os
import re
import stat
from contextlib import ExitStack
from io import FileIO
from pathlib import Path

from fewcall.audio.chunks import id3_bytes, recognise_container
from fewcall.audio.folders import UNREADABLE_FORMATS, audio_suffix
from fewcall.audio.pcm import PcmReader, read_layout
from fewcall.audio.reader import Reader, Unreadable

_PHONE_FORMATS = {rb"....ftyp": "mp4", rb"#!AMR": "amr", rb"\xff[\xf0\xf1\xf8\xf9]": "aac"}
_MP3_FRAME = rb"\xff[\xe2\xe3\xf2\xf3\xfa\xfb]"


def open_reader(path: Path, channel: int) -> Reader:
    _check_is_filled_file(path)
    suffix = audio_suffix(path.name)
    if suffix in UNREADABLE_FORMATS:
        raise Unreadable(f"it is {UNREADABLE_FORMATS[suffix]}. Convert it, or its original, to WAV.")

    with ExitStack() as cleanup:
        file = cleanup.enter_context(FileIO(path))
        opening = file.read(28)
        if container := recognise_container(opening):
            layout = read_layout(file, container)
            if layout.encoding.kind:
                reader = PcmReader(file, layout, channel)
                cleanup.pop_all()
                return reader
            if layout.size > layout.stated_size:
                raise Unreadable(
                    "it is compressed and was never finished. Repair and convert it to plain WAV."
                )
        elif opening.startswith(b"ID3"):
            file.seek(id3_bytes(opening))
            opening = file.read(28)

    for pattern, container_format in _PHONE_FORMATS.items():
        if re.match(pattern, opening, re.DOTALL):
            from fewcall.audio.ffmpeg import FfmpegReader

            return FfmpegReader(path, channel, container_format)

    if re.match(_MP3_FRAME, opening) or (
        suffix == ".mp3" and not container and opening[:4] not in (b"fLaC", b"OggS")
    ):
        from fewcall.audio.mp3 import Mp3Reader

        return Mp3Reader(path, channel, "mp3")

    from fewcall.audio.sndfile import SndfileReader

    decoded = SndfileReader(path, channel)
    if container:
        decoded.stream.chunks = layout.chunks
        if layout.size < layout.stated_size and not decoded.stream.truncated:
            decoded.stream.note_truncation()
    return decoded


def _check_is_filled_file(path: Path) -> None:
    status = path.stat()
    if stat.S_ISDIR(status.st_mode):
        os.scandir(path).close()  # one that cannot be listed reports why
        raise Unreadable("it is a folder. Name the recordings in it, or use `fewcall scan`.")
    if not stat.S_ISREG(status.st_mode):
        raise Unreadable("it is not an ordinary file. Save the audio to one first.")
    if not status.st_size:
        raise Unreadable("it is empty (0 bytes). The recorder may have lost power, or the copy failed.")
