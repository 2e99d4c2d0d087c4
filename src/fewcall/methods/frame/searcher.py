"""Searching a recording, tile by tile."""

import math
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache, partial

import numpy as np
from numpy.typing import NDArray

from fewcall.audio.source import Audio
from fewcall.errors import BandError
from fewcall.events import Band
from fewcall.features.scaled import N_BANDS, USABLE, Spectrogram
from fewcall.methods.base import NOTHING_FOUND, Clip, Found, as_found
from fewcall.methods.frame.bands import band_margins, to_hertz
from fewcall.methods.frame.boxes import non_maximum_suppression
from fewcall.methods.frame.cross_validation import choose_focus
from fewcall.methods.frame.edges import Edges
from fewcall.methods.frame.grid import GridClip, on_grid
from fewcall.methods.frame.levels import Levels
from fewcall.methods.frame.model import Model, as_scores
from fewcall.methods.frame.self_test import self_test
from fewcall.methods.frame.support import TILE, Support, example_patches

_TILES_A_SPAN = 32
_RIVAL_FRAMES = 192  # how far away a proposal can start and still compete for the same call


class FrameSearcher:
    def __init__(self, model: Model, clips: Sequence[Clip]) -> None:
        self._model, self._clips = model, clips
        trial = choose_focus(model, clips)
        self._focus, self.scale = trial.focus, trial.focus.scale
        self.span_s = _TILES_A_SPAN * TILE * self.scale.hop_s
        self._spectrogram = cache(partial(Spectrogram, self.scale))
        self._supports = {N_BANDS: self._learn(trial.clips)}
        bands = self._supports[N_BANDS].proposer.examples.bands
        self.band = Band(*self.scale.hertz(np.median(bands, axis=0).clip(0, N_BANDS - 1)).tolist())
        self._band_margins = band_margins(clips, bands, self.scale)
        self.edges = Edges(clips, self.scale, self.band)
        self.self_test, self.notes = self_test(clips, trial)

    def _learn(self, clips: list[GridClip]) -> Support:
        return Support(self._model, self.scale.centre_hz, example_patches(self._model, clips), clips)

    def _support(self, n_live: int) -> Support:
        """For a recording too slow for the top bands, the examples are learned again without them."""
        if n_live not in self._supports:
            self._supports[n_live] = self._learn(on_grid(self._clips, self._focus, n_live))
        return self._supports[n_live]

    def search(
        self, audio: Audio, *, threshold: float, start_s: float = 0.0, stop_s: float | None = None
    ) -> Iterator[tuple[float, Found]]:
        if self.scale.centre_hz > USABLE * audio.rate:
            raise BandError(
                f"{audio.name} holds sound up to {audio.rate / 2:,.0f} Hz, but most of the call lies near "
                f"{self.scale.centre_hz:,.0f} Hz or above. Search recordings made at a higher sample rate."
            )
        spectrogram = self._spectrogram(audio.rate)
        support, levels = self._support(spectrogram.n_live), Levels.of(audio, spectrogram)
        duration_s, tile_s = audio.n_samples / audio.rate, TILE * self.scale.hop_s
        stop_s = duration_s if stop_s is None else min(stop_s, duration_s)
        if levels.n_frames < 0.8 * support.proposer.lengths.min():
            yield stop_s, NOTHING_FOUND
            return
        judged = lru_cache(3)(partial(_judge_tile, support, levels))
        for tile in range(int(start_s / tile_s), math.ceil(stop_s / tile_s)):
            found = _calls(np.vstack([judged(tile + other) for other in (-1, 0, 1)]), tile * TILE)
            found[:, :2] = (found[:, :2] * self.scale.hop_s).clip(0, duration_s)
            found = self.edges.refine(audio, found, (tile * tile_s, (tile + 1) * tile_s))
            found[:, 3:] = to_hertz(found[:, 3:], self._band_margins, self.scale, spectrogram.n_live)
            wanted = (found[:, 0] >= start_s) & (found[:, 0] < stop_s) & (found[:, 2] >= threshold)
            yield min((tile + 1) * tile_s, stop_s), as_found(found[wanted])


def _judge_tile(support: Support, levels: Levels, tile: int) -> NDArray:
    """Onset, offset, logit and two bands for each proposal that peaks in the tile."""
    first = tile * TILE
    sounds = support.proposer.sounds(levels, first, first + TILE) if 0 <= first < levels.n_frames else None
    return (
        np.column_stack([sounds.boxes, support.judge(sounds), sounds.bands]) if sounds else np.empty((0, 5))
    )


def _calls(judged: NDArray, first: int) -> NDArray:
    """The proposals that start in the tile at frame `first` and beat their rivals, in order, with scores."""
    judged = judged[(judged[:, 0] > first - _RIVAL_FRAMES) & (judged[:, 0] < first + TILE + _RIVAL_FRAMES)]
    onsets = judged[:, 0].clip(0)
    inside = (onsets >= first) & (onsets < first + TILE)
    calls = judged[inside & non_maximum_suppression(judged[:, :2], judged[:, 2])]
    calls[:, 2] = as_scores(calls[:, 2])
    return calls[np.argsort(calls[:, 0])]
