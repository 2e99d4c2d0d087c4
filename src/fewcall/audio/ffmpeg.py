"""What phones record (M4A, 3GP, AAC, AMR), decoded by PyAV. MP3 builds on this."""

import threading
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np

from fewcall.audio.blocks import BLOCK_SAMPLES, BlockReader
from fewcall.audio.reader import Stream, Unreadable, check_channel
from fewcall.audio.source import Samples

_SLACK_SAMPLES = 8192  # more than any codec's frame
DAMAGED = "it is damaged, or its recorder never finished saving it. Convert it to WAV, or copy it again."


class FfmpegReader(BlockReader):
    _warm_up_samples = _SLACK_SAMPLES

    def __init__(self, path: Path, channel: int, container_format: str) -> None:
        super().__init__()
        self._channel, self._is_mp4 = channel, container_format == "mp4"
        self._demuxing = threading.Lock()
        try:
            # With both named, FFmpeg cannot take the name for an address or the file for a playlist.
            self._container = av.open(f"file:{path}", format=container_format)
        except av.FFmpegError as error:
            raise Unreadable(DAMAGED) from error
        try:
            self._describe()
            self._count_samples()
        except BaseException:
            self.close()
            raise

    def decode(self, start: int) -> Samples:
        # A new decoder each time, because AAC's synthetic noise depends on all that came before.
        source = self._track.codec_context
        decoder: Any = av.CodecContext.create(source.name, "r")
        decoder.extradata, decoder.sample_rate, decoder.layout = (
            source.extradata,
            source.sample_rate,
            source.layout,
        )
        decoder.options = {"flags2": "skip_manual"}  # the packets' times already allow for the padding
        as_float = av.AudioResampler("fltp", source.layout, source.sample_rate)
        pieces: list[Samples] = []
        first_sample = start
        try:
            for packet in self._packets(start):
                if not pieces:
                    first_sample = self._sample_at(packet.pts or 0)
                for frame in self._frames(decoder, packet):
                    for converted in as_float.resample(frame):
                        plane: Any = converted.planes[self._channel - 1]
                        pieces.append(np.frombuffer(plane, np.float32, converted.samples))
        except (av.FFmpegError, ValueError):
            pass  # what came before the damage is still good
        late = np.zeros(min(max(0, first_sample - start), BLOCK_SAMPLES), np.float32)
        return np.concatenate([late, *pieces])[max(0, start - first_sample) :][:BLOCK_SAMPLES]

    def close(self) -> None:
        super().close()
        with self._demuxing:
            self._container.close()

    def _frames(self, decoder: Any, packet: av.Packet) -> list[av.AudioFrame]:
        return decoder.decode(packet)

    def _describe(self) -> None:
        if not self._container.streams.audio:
            raise Unreadable("it has no sound track.")
        self._track = track = self._container.streams.audio[0]
        codec = track.codec_context
        if not (codec and codec.sample_rate and codec.channels and track.time_base):
            raise Unreadable(DAMAGED)
        check_channel(self._channel, codec.channels)
        self._samples_a_tick = Fraction(
            track.time_base.numerator * codec.sample_rate, track.time_base.denominator
        )
        self._first_tick = track.start_time or 0
        # MP4 keeps the frames that prime the decoder before time zero; bare streams cannot seek there.
        self._earliest_tick = -(1 << 31) if self._is_mp4 else 0
        self.stream = Stream(codec.sample_rate, codec.channels, 0)

    def _count_samples(self) -> None:
        track = self._track
        stated = round(track.duration * self._samples_a_tick) if self._is_mp4 and track.duration else None
        held = self.stream.n_samples = self.decodable_samples(stated)
        if stated and held < stated - _SLACK_SAMPLES:
            self.stream.note_truncation(stated)
        elif stated and held < stated + _SLACK_SAMPLES:
            self.stream.n_samples = min(held, stated)  # the last frame is padded

    def _sample_at(self, tick: int) -> int:
        return round((tick - self._first_tick) * self._samples_a_tick)

    def _packets(self, start: int) -> list[av.Packet]:
        """The packets of the block at `start`, and a few on either side."""
        packets: list[av.Packet] = []
        first = self._first_tick + int((start - self._warm_up_samples) / self._samples_a_tick)
        last = self._first_tick + int((start + BLOCK_SAMPLES + _SLACK_SAMPLES) / self._samples_a_tick)
        with self._demuxing:
            try:
                self._container.seek(max(first, self._earliest_tick), stream=self._track)
                for packet in self._container.demux(self._track):
                    if packet.pts is None or packet.pts > last:
                        break
                    packets.append(packet)
            except (av.FFmpegError, OverflowError):
                pass
        return packets
