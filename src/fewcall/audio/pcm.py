"""Uncompressed WAV, RF64, Wave64 and AIFF, read straight from the file whatever its header claims."""

import math
import struct
import threading
from io import FileIO
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewcall.audio.chunks import AIFF, Chunk, ChunkFile, Container
from fewcall.audio.reader import Reader, Stream, Unreadable, check_channel
from fewcall.audio.source import Samples

_PIECE_BYTES = 1 << 19  # stays in the processor's cache between being read and being converted
_MARGIN = 16  # spare bytes around a piece let 24-bit samples be viewed as 32-bit ones
_KEPT_CHUNKS = (b"fmt ", b"COMM", b"ds64", b"guan", b"wamd", b"bext")
_SIZE_IN_DS64 = 0xFFFFFFFF
_SIZES_OF_STREAMS = (0xFFFFFFFF, 0x7FFFFFFF, 0x7FFFF000)  # written by programs that cannot go back
_WAVE_KINDS = {1: "i", 3: "f"}
_WAVE_EXTENSIBLE = 0xFFFE
_AIFF_KINDS = {b"": ">i", b"NONE": ">i", b"twos": ">i", b"sowt": "<i", b"fl32": ">f", b"fl64": ">f"}
_WIDTHS = {"u": (1,), "i": (1, 2, 3, 4), "f": (4, 8)}


class Encoding(NamedTuple):
    rate: int
    channels: int
    width: int  # bytes a sample
    kind: str  # NumPy's letter; empty for a compressed encoding
    byte_order: str


class Layout(NamedTuple):
    encoding: Encoding
    start: int
    size: int
    stated_size: int
    chunks: dict[bytes, bytes]


def read_layout(file: FileIO, container: Container) -> Layout:
    """Find how the audio is encoded, where it lies, and the metadata on either side of it."""
    source = ChunkFile(file, container)  # type: ignore[arg-type]
    chunks: dict[bytes, bytes] = {}

    def keep(chunk: Chunk) -> None:
        if chunk.name in _KEPT_CHUNKS and chunk.name not in chunks:
            chunks[chunk.name] = source.contents(chunk)
        elif chunk.name == b"LIST" and source.bytes_at(chunk.start, 4) == b"INFO":
            chunks[b"INFO"] = source.contents(chunk)

    for chunk in source.walk(container.first_chunk):
        if chunk.name == container.audio_chunk:
            break
        keep(chunk)
    else:
        raise Unreadable("its header is damaged or cut short, and no audio follows it. Copy it again.")

    start, stated_size = chunk.start, chunk.size
    if container is AIFF:
        skipped = 8 + int.from_bytes(source.bytes_at(start, 4), "big")
        start, stated_size = start + skipped, max(0, stated_size - skipped)
    elif stated_size == _SIZE_IN_DS64 and b"ds64" in chunks:
        stated_size = int.from_bytes(chunks[b"ds64"][8:16], "little")
    end = source.audio_end(start, stated_size)
    for chunk in source.walk(end):
        keep(chunk)

    try:
        if container is AIFF:
            encoding = _aiff_encoding(chunks[b"COMM"])
        else:
            encoding = _wave_encoding(chunks[b"fmt "], container.byte_order)
    except (KeyError, struct.error, OverflowError, ZeroDivisionError) as error:
        raise Unreadable("its header does not say how the audio is encoded. Copy it again.") from error
    if not encoding.rate or not encoding.channels:
        raise Unreadable("its header is damaged: it gives no sample rate or no channels. Copy it again.")
    return Layout(encoding, start, max(0, end - start), stated_size, chunks)


def _wave_encoding(fmt: bytes, byte_order: str) -> Encoding:
    tag, channels, rate, _, frame_bytes, bits = struct.unpack_from(byte_order + "HHIIHH", fmt)
    if tag == _WAVE_EXTENSIBLE:
        (tag,) = struct.unpack_from(byte_order + "H", fmt, 24)
    width = -(-bits // 8)
    if bits == 24 and frame_bytes == 4 * channels:  # padded, on a side that the header does not give
        return Encoding(rate, channels, 4, "", byte_order)
    kind = "u" if (tag, width) == (1, 1) else _WAVE_KINDS.get(tag, "")
    return Encoding(rate, channels, width, kind if width in _WIDTHS.get(kind, ()) else "", byte_order)


def _aiff_encoding(comm: bytes) -> Encoding:
    channels, _, bits, exponent, mantissa = struct.unpack_from(">HIHHQ", comm)
    rate = round(math.ldexp(mantissa, exponent - 16383 - 63))  # an 80-bit float
    order_and_kind = _AIFF_KINDS.get(comm[18:22], ">")
    kind, width = order_and_kind[1:], -(-bits // 8)
    return Encoding(rate, channels, width, kind if width in _WIDTHS.get(kind, ()) else "", order_and_kind[0])


class PcmReader(Reader):
    def __init__(self, file: FileIO, layout: Layout, channel: int) -> None:
        encoding = layout.encoding
        check_channel(channel, encoding.channels)
        self._file = file
        self._lock = threading.Lock()
        self._start = layout.start
        self._frame_bytes = encoding.width * encoding.channels
        self._channel_offset = encoding.width * (channel - 1)
        self._encoding = encoding
        self.may_hold_non_numbers = encoding.kind == "f"
        self.stream = _describe(layout, self._frame_bytes)

    def read(self, start: int, stop: int) -> Samples:
        samples = np.empty(stop - start, np.float32)
        step = max(1, _PIECE_BYTES // self._frame_bytes)
        raw = np.empty(min(step, len(samples)) * self._frame_bytes + 2 * _MARGIN, np.uint8)
        for at in range(0, len(samples), step):
            piece = samples[at : at + step]
            self._fill(raw[_MARGIN : _MARGIN + len(piece) * self._frame_bytes], start + at)
            self._convert(raw, piece)
        return samples

    def close(self) -> None:
        with self._lock:
            self._file.close()

    def let_go(self) -> None:
        self.close()

    def _fill(self, raw: NDArray[np.uint8], first_sample: int) -> None:
        space = raw.data
        with self._lock:
            if self._file.closed:
                self._file = FileIO(self._file.name)
            self._file.seek(self._start + first_sample * self._frame_bytes)
            while len(space):
                count = self._file.readinto(space)
                if not count:
                    raise Unreadable("it became shorter while it was being read. Try again.")
                space = space[count:]

    def _convert(self, raw: NDArray[np.uint8], out: Samples) -> None:
        _, _, width, kind, byte_order = self._encoding
        offset = _MARGIN + self._channel_offset
        if width == 3:
            width, offset = 4, offset - (byte_order == "<")
        values = np.ndarray(len(out), f"{byte_order}{kind}{width}", raw, offset, (self._frame_bytes,))
        if self._encoding.width == 3:
            values = values & -256
        with np.errstate(all="ignore"):  # a damaged float file can hold anything
            out[:] = values
        if kind == "u":
            out -= 128
        if kind != "f":
            out *= 2.0 ** (1 - 8 * width)


def _describe(layout: Layout, frame_bytes: int) -> Stream:
    stream = Stream(layout.encoding.rate, layout.encoding.channels, layout.size // frame_bytes)
    stream.chunks = layout.chunks
    stated = layout.stated_size // frame_bytes
    if layout.stated_size in _SIZES_OF_STREAMS and stream.n_samples < stated:
        stated = 0
    if stream.n_samples < stated:
        stream.note_truncation(stated)
    elif stream.n_samples > stated:
        stream.note_undercount(stated, "is over 4 GiB" if layout.size >> 32 else "was not finished")
    return stream
