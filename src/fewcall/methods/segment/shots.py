"""What the marked clips give: windows of the call, labelled background and the call's typical lengths."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fewcall.features.stft import Frames
from fewcall.methods.base import Clip, spread_examples
from fewcall.methods.runs import uncovered
from fewcall.methods.segment.frontend import Frontend
from fewcall.methods.segment.negative_search import MEDIAN_FRAMES, Shot
from fewcall.methods.segment.windows import Spans, Window, frame_spans

# Bounds on time and memory, far above what five shots give.
_MOST_WINDOWS, _MOST_GAP_FRAMES, _MOST_SEARCH_SHOTS = 2000, 150_000, 20


@dataclass(frozen=True)
class Lengths:
    """In frames: the shortest shot as marked, the longest widened one, and the shortest labelled gap."""

    shortest_shot: float
    longest_shot: int
    shortest_gap: int


class Shots:
    def __init__(self, clips: Sequence[Clip], frontend: Frontend) -> None:
        self._clips, self._frontend = clips, frontend
        self._per_s, self._margin_s = frontend.stft.frames_per_s, frontend.settings.margin_s
        # The examples fix the gain, so that shots and queries always share it.
        self.gain = frontend.gain(max(float(np.abs(clip.audio.samples).max()) for clip in clips))
        examples = [mark for clip in clips for mark in clip.examples]
        longest = int(np.diff(frame_spans(examples, self._per_s, self._margin_s)).max())
        gaps = np.concatenate([self._gaps(clip) for clip in clips])
        self.lengths = Lengths(
            shortest_shot=min(mark.end - mark.start for mark in examples) * self._per_s,
            longest_shot=longest,
            # With no labelled gap, one is taken to last as long as a call.
            shortest_gap=int(np.diff(gaps).min()) if len(gaps) else longest,
        )

    def windows(self, window: Window, *, counter: bool = False) -> Iterator[Frames]:
        """Features of each example's windows, or each counter-example's: shape (windows, frames, columns)."""
        marks = [clip.counter_examples if counter else clip.examples for clip in self._clips]
        most = max(_MOST_WINDOWS // max(sum(map(len, marks)), 1), 1)
        for clip, own in zip(self._clips, marks, strict=True):
            features = self._frontend.features(clip.audio, self.gain)
            for span in frame_spans(own, self._per_s, self._margin_s):
                indices = window.slide(span[None])
                yield features.take(indices[:: -(-len(indices) // most)])

    def gap_frames(self) -> Frames:
        """Features of the known background before and between the unwidened shots, joined end to end."""
        parts = [np.empty((0, sum(self._frontend.widths)), np.float32)]
        for clip in self._clips:
            features, room = (
                self._frontend.features(clip.audio, self.gain),
                _MOST_GAP_FRAMES // len(self._clips),
            )
            for first, last in self._gaps(clip):
                if room > 0:
                    parts.append(features.read(first, min(last, first + room)))
                    room -= last - first
        return np.concatenate(parts)

    def for_search(self, reach: int) -> list[Shot]:
        shots = []
        for clip, mark in spread_examples(self._clips, _MOST_SEARCH_SHOTS):
            n_frames = self._frontend.stft.n_frames(clip.audio)
            spans = np.vstack([frame_spans([mark], self._per_s, margin) for margin in (0, self._margin_s)])
            spans[:, 0] = np.minimum(spans[:, 0], n_frames - 1)
            first, last = np.clip(spans[1] + np.array([-1, 1]) * (reach + MEDIAN_FRAMES), 0, n_frames)
            power = self._frontend.mel_power(clip.audio, self.gain, first, last)
            shots.append(Shot(power, *(slice(*span) for span in spans - first)))
        return shots

    def _gaps(self, clip: Clip) -> Spans:
        known = min(int(clip.exhaustive_s * self._per_s), self._frontend.stft.n_frames(clip.audio))
        return uncovered(frame_spans(clip.examples + clip.unsure, self._per_s), 0, known)
