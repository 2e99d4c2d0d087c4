"""MP3, whose length is counted frame by frame, because the file may state none or a wrong one."""

from collections import Counter
from typing import Any

import av
import numpy as np

from fewcall.audio.ffmpeg import DAMAGED, FfmpegReader
from fewcall.audio.reader import Unreadable

_FRAME_SAMPLES = 1152  # at most
_CHANCE_FRAMES = 20  # damaged bytes can pass for a few frames of any kind
_SYNC, _VERSION_AND_RATE, _MONO = 0xFFE0_0000, 0x0018_0C00, 0xC0  # bits of a frame's header


class Mp3Reader(FfmpegReader):
    _warm_up_samples = 1 << 16  # a frame borrows bits from those before it, and from many at a low bit rate

    def _count_samples(self) -> None:
        formats: Counter[tuple[int, bool]] = Counter()
        last, is_frame, broken = None, True, False
        try:
            for packet in self._container.demux(self._track):
                if packet.size and packet.pts is not None:
                    last, header = packet, int.from_bytes(memoryview(packet)[:4])
                    broken |= not is_frame  # what merely follows the last frame does no harm
                    is_frame = header & _SYNC == _SYNC
                    formats[header & _VERSION_AND_RATE, header & _MONO == _MONO] += is_frame
        except av.FFmpegError as error:
            raise Unreadable(DAMAGED) from error
        if sum(count > _CHANCE_FRAMES for count in formats.values()) > 1:
            raise Unreadable("its sample rate or channels change part-way. Convert it to WAV or FLAC.")
        if last is not None:
            self._end_at(last, is_frame)
        if broken:
            self.stream.notes.append(
                "Some bytes between its frames are not audio; if sound was lost there, later times are early."
            )

    def _end_at(self, last: Any, is_frame: bool) -> None:
        is_whole = bool(av.CodecContext.create("mp3", "r").parse(bytes(last)))
        held = self.stream.n_samples = max(0, self._sample_at(last.pts + is_whole * last.duration))
        # An encoder that states its delay states the length too. Otherwise FFmpeg only guesses it.
        stated = self._sample_at(self._first_tick + (self._track.duration or 0)) if self._first_tick else 0
        if held < stated - _FRAME_SAMPLES:
            self.stream.note_truncation(stated)
        elif stated and held < stated + 2 * _FRAME_SAMPLES:
            self.stream.n_samples = min(held, stated)  # the rest is padding
        elif is_frame and not is_whole:
            self.stream.note_truncation()

    def _frames(self, decoder: Any, packet: Any) -> list[av.AudioFrame]:
        """A frame that cannot be decoded is silence, so that the others keep their places."""
        try:
            if frames := decoder.decode(packet):
                return frames
        except av.FFmpegError:
            pass
        source = self._track.codec_context
        silence = np.zeros((source.channels, round(packet.duration * self._samples_a_tick)), np.float32)
        frame = av.AudioFrame.from_ndarray(silence, "fltp", source.layout.name)
        frame.sample_rate = source.sample_rate
        return [frame]
