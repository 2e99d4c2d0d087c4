"""The DCASE template-matching baseline: normalised cross-correlation of spectrograms."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from fewcall.audio.source import Audio
from fewcall.features.stft import Frames, Stft
from fewcall.features.tiles import Tiles
from fewcall.methods.base import FIXED_SCALE_CONTEXT_S, NOTHING_FOUND, Clip, Found, as_found, spread_examples
from fewcall.methods.call_spectrum import CallSpectrum
from fewcall.methods.runs import cut_at_lulls, find_runs

MOST_TEMPLATES = 20
# Bins dropped at each edge of a template, which lets it slide up and down by as many.
_PLAY = 2
# With one example there is no second template to set the threshold.
_LONE_CORRELATION = 0.5
# Medians over time are local to a tile, which bounds memory: a minute, or less at high rates.
_TILE_FRAMES, _TILE_VALUES = 2400, 3_000_000


class TemplateMethod:
    name = "template"
    model_hash = "template-1"
    threshold = 0.5
    lowest_threshold = None
    least_context_s = FIXED_SCALE_CONTEXT_S

    def learn(self, clips: Sequence[Clip]) -> "TemplateSearcher":
        return TemplateSearcher(clips)


class TemplateSearcher:
    """Scores are correlations, stretched so that the best one between two templates becomes 0.5."""

    span_s = None

    def __init__(self, clips: Sequence[Clip]) -> None:
        examples = spread_examples(clips, MOST_TEMPLATES)
        rate = min(clip.audio.rate for clip, _ in examples)
        self._stft = Stft(rate, rate // 10, rate // 10 // 4)
        self._spectrum = CallSpectrum.of(clips)
        self.band = self._spectrum.band
        self._templates: list[Frames] = []
        self._spacings: list[int] = []
        spectrogram_of = lru_cache(1)(lambda audio: _spectrogram(self._stft, audio))
        for clip, mark in examples:
            spectrogram = spectrogram_of(clip.audio)
            start, end = mark.start * self._stft.frames_per_s, mark.end * self._stft.frames_per_s
            first = min(math.floor(start + 1), spectrogram.n_frames - 1)
            self._templates.append(spectrogram.read(first, math.ceil(end + 1))[:, _PLAY:-_PLAY])
            self._spacings.append(math.floor(end + 1) - math.floor(start))
        pairs = [(a, b) for a, b in permutations(self._templates, 2) if len(a) <= len(b)]
        best = max((float(correlate(b, a).max()) for a, b in pairs), default=_LONE_CORRELATION)
        # Identical examples correlate at 1, which rounding would let nothing reach.
        self._correlation_needed = float(np.clip(best, 0.001, 0.999))
        self.notes = self._notes(clips)

    def search(
        self, audio: Audio, *, threshold: float, start_s: float = 0.0, stop_s: float | None = None
    ) -> Iterator[tuple[float, Found]]:
        return self.events(self.scores(audio, start_s, stop_s), audio, threshold, start_s, stop_s)

    def scores(self, audio: Audio, start_s: float, stop_s: float | None = None) -> Iterator[Frames]:
        """The half of a search that does not depend on the threshold, which a sweep does only once."""
        self._spectrum.require_held_by(audio)
        last = self._frame_at(_stop_s(audio, stop_s))
        yield from self._scores(_spectrogram(self._stft, audio), self._frame_at(start_s), last)

    def events(
        self,
        blocks: Iterable[Frames],
        audio: Audio,
        threshold: float,
        start_s: float,
        stop_s: float | None = None,
    ) -> Iterator[tuple[float, Found]]:
        per_s, duration_s = self._stft.frames_per_s, audio.n_samples / audio.rate
        origin, stop_s = self._frame_at(start_s), _stop_s(audio, stop_s)
        for first, scores in cut_at_lulls(blocks, threshold=threshold, lull=max(self._spacings) + 1):
            marked = self._mark_peaks(scores, threshold)
            found = as_found(
                [(a - 1, b - 1, marked[a:b].max(), *self.band) for a, b in find_runs(marked > 0).tolist()]
            )
            for edge in ("start", "end"):
                found[edge] = np.clip((found[edge] + origin + first) / per_s, start_s, duration_s)
            yield min((origin + first + len(scores) - 1) / per_s, stop_s), found[found["start"] < stop_s]
        yield stop_s, NOTHING_FOUND

    def _frame_at(self, seconds: float) -> int:
        return math.ceil(seconds * self._stft.frames_per_s + 1)

    def _scores(self, spectrogram: Tiles, first: int, last: int) -> Iterator[Frames]:
        """Blocks of shape (frames, templates): the score of each template laid down at each frame."""
        longest = max(map(len, self._templates))
        step = max(spectrogram.tile_frames, 2 * longest)
        last = min(last, spectrogram.n_frames)
        for start in range(first, last, step):
            count = min(step, last - start)
            frames = spectrogram.read(start, start + count + longest - 1)
            scores = np.zeros((count, len(self._templates)), np.float32)
            for column, template in enumerate(self._templates):
                correlation = correlate(frames, template)[:count]
                scores[: len(correlation), column] = np.interp(
                    correlation, [0, self._correlation_needed, 1], [0, 0.5, 1]
                )
            yield scores

    def _mark_peaks(self, scores: Frames, threshold: float) -> Frames:
        """For each frame, the score of the best peak that covers it, or 0."""
        from scipy.signal import find_peaks  # takes half a second to import

        marked = np.zeros(len(scores) + max(map(len, self._templates)), np.float32)
        for column, template, spacing in zip(scores.T, self._templates, self._spacings, strict=True):
            for peak in find_peaks(np.pad(column, 1), height=threshold, distance=spacing)[0] - 1:
                covered = marked[peak : peak + max(len(template) - 1, 1)]
                np.maximum(covered, column[peak], out=covered)
        return marked

    def _notes(self, clips: Sequence[Clip]) -> list[str]:
        notes = []
        n_examples = sum(len(clip.examples) for clip in clips)
        if n_examples > MOST_TEMPLATES:
            notes.append(f"Template matching uses {MOST_TEMPLATES} of the {n_examples} examples.")
        if any(clip.counter_examples for clip in clips):
            notes.append("Template matching ignores counter-examples; --method frame uses them.")
        if np.median([len(template) for template in self._templates]) <= 1:
            notes.append("These calls are shorter than template matching's 25 ms frames. Use --method frame.")
        return notes


def correlate(frames: Frames, template: Frames) -> NDArray[np.float64]:
    """Zero-mean normalised cross-correlation wherever `template` fits, at the best frequency offset.

    Both have shape (frames, bins). Where either is constant, the correlation is 0.
    """
    length, bins = template.shape
    count = len(frames) - length + 1
    if count <= 0:
        return np.empty(0)
    centred = template - template.mean()
    template_energy = np.square(centred, dtype=np.float64).sum()
    best = np.full(count, -1.0)
    for offset in range(frames.shape[1] - bins + 1):
        strip = frames[:, offset : offset + bins]
        products = centred @ strip.T
        covariance = sum(products[lag, lag : lag + count] for lag in range(length))
        total = np.convolve(strip.sum(axis=1), np.ones(length), "valid")
        squares = np.convolve(np.einsum("tf,tf->t", strip, strip), np.ones(length), "valid")
        norm = np.sqrt(np.maximum(squares - total**2 / template.size, 0) * template_energy)
        best = np.maximum(best, np.divide(covariance, norm, out=np.zeros(count), where=norm > 0))
    return best


def _stop_s(audio: Audio, stop_s: float | None) -> float:
    return min(math.inf if stop_s is None else stop_s, audio.n_samples / audio.rate)


def _spectrogram(stft: Stft, audio: Audio) -> Tiles:
    """Magnitudes less each bin's median over its tile and each frame's median over frequency."""

    def compute(first: int, last: int) -> Frames:
        magnitudes = stft.magnitudes(audio, first, last)
        magnitudes -= np.median(magnitudes, axis=0) + np.median(magnitudes, axis=1, keepdims=True)
        return magnitudes

    tile_frames = min(_TILE_FRAMES, _TILE_VALUES // len(stft.frequencies))
    return Tiles(compute, n_frames=stft.n_frames(audio), tile_frames=tile_frames)
