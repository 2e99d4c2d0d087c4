"""Trials: detectors of invented species search real recordings, where all that they find is an impostor."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from fewcall.audio.source import ArrayAudio
from fewcall.cores import one_blas_thread, usable_cores
from fewcall.features import floor
from fewcall.features.scaled import N_BANDS, USABLE, Array, Scale, Spectrogram
from fewcall.methods.frame import scoring
from fewcall.methods.frame.lesson import TILE, Lesson, learn
from fewcall.methods.frame.levels import Levels
from fewcall.methods.frame.marked import Marked
from fewcall.methods.frame.model import Model
from fewcall.methods.frame.scaling import scale_for
from fewcall.training.frame.chance import Rng, happens, log_uniform
from fewcall.training.frame.recordings import RealSound, sample_real_sound
from fewcall.training.frame.regimes import Regime
from fewcall.training.frame.scenes import OFFSET, ONSET, SURE, make_support

SPECIES_A_NICHE = 12
_QUIETEST = -1.0  # the impostor level of a call that nothing resembles
_EXAMPLE_COUNTS = (1, 2, 3, 5, 5, 5, 5, 5, 5, 8, 12)
_CHORUS_FRAMES, _STRETCH_FRAMES = 4 * TILE, 384
_BUSIEST_SHARE = 1 / 3
_MOST_SECONDS_HEARD = 500
_SHORTEST_SOUNDSCAPE_S = 8  # a shorter clip was cut around a sound, and overstates how common it is
_STRETCHES_FOR_SCENES = 16


class Trial(NamedTuple):
    examples: Array  # descriptions
    negatives: Array  # the proposer's scores
    niche: tuple[float, float]  # hop in seconds, centre in hertz
    level: float


def run_trials(model: Model, recordings: list[ArrayAudio], niches: int, seed: int) -> list[Trial]:
    def in_niche(number: int) -> list[Trial]:
        return list(_try_niche(np.random.default_rng([seed, 2, number]), model, recordings))

    with one_blas_thread(), ThreadPoolExecutor(usable_cores()) as pool:
        return [trial for trials in pool.map(in_niche, range(niches)) for trial in trials]


def _try_niche(rng: Rng, model: Model, recordings: list[ArrayAudio]) -> Iterator[Trial]:
    """Several species of one pitch and length, which share the cost of the spectrograms."""
    duration_s, scale = _invent_niche(rng)
    regime = Regime.at(rng, scale.hop_s * scale.centre_hz, scale.top_hz / scale.centre_hz)
    real = sample_real_sound(rng, recordings, regime.cycles_a_frame, _STRETCHES_FOR_SCENES)
    chorus = _chorus(rng, recordings, scale)
    for _ in range(SPECIES_A_NICHE):
        lesson = learn(model, [_mark_a_scene(rng, regime, real, duration_s / scale.hop_s)])
        yield Trial(
            lesson.examples.descriptions[lesson.typical],
            lesson.negatives.scores,
            (scale.hop_s, scale.centre_hz),
            _impostor_level(lesson, chorus, scale),
        )


def _invent_niche(rng: Rng) -> tuple[float, Scale]:
    """Any call from a whale's to a bat's, but mostly where birds, frogs and insects crowd together."""
    while True:
        crowded = happens(rng, 0.6)
        duration_s = log_uniform(rng, 0.025, 1) if crowded else log_uniform(rng, 0.001, 8)
        centre_hz = log_uniform(rng, 1500, 10_000) if crowded else log_uniform(rng, 30, 120_000)
        rate = max(rng.choice([22_050, 32_000, 44_100, 48_000]), centre_hz * log_uniform(rng, 2.5, 6))
        scale = scale_for(duration_s, centre_hz, USABLE * rate)
        if 0.4 < scale.hop_s * centre_hz < 1000:
            return duration_s, scale


def _mark_a_scene(rng: Rng, regime: Regime, real: RealSound, frames: float) -> Marked:
    _, _, power, calls = make_support(rng, regime, real, (frames, frames))
    boxes, sure = calls[:, [ONSET, OFFSET]].astype(np.float64), calls[:, SURE] > 0
    examples = boxes[sure][: rng.choice(_EXAMPLE_COUNTS)]
    exhaustive_frames = int(examples.max()) * happens(rng, 0.3)
    in_band = np.ones((len(examples), N_BANDS))
    return Marked(_held(floor.levels(power)), examples, in_band, boxes[:0], boxes[~sure], exhaustive_frames)


def _chorus(rng: Rng, recordings: list[ArrayAudio], scale: Scale) -> Levels:
    """Stretches that are busy near the centre frequency, joined; none if no recording reaches so high."""
    able = [
        audio
        for audio in recordings
        if USABLE * audio.rate > scale.centre_hz and audio.n_samples >= _SHORTEST_SOUNDSCAPE_S * audio.rate
    ]
    seconds = np.array([audio.n_samples / audio.rate for audio in able])
    wanted = min(_CHORUS_FRAMES / _BUSIEST_SHARE, min(_MOST_SECONDS_HEARD, 2 * seconds.sum()) / scale.hop_s)
    stretches = [np.empty((0, N_BANDS), np.float32)]
    while wanted > 0:
        audio = able[rng.choice(len(able), p=seconds / seconds.sum())]
        # Played faster or slower, a few birds stand for many.
        speed = log_uniform(rng, max(0.8, scale.centre_hz / (USABLE * audio.rate)), 1.25)
        spectrogram = Spectrogram(scale, round(audio.rate * speed))
        n_frames = spectrogram.n_frames(audio)
        first = int(rng.integers(max(1, n_frames - _STRETCH_FRAMES)))
        stop = min(n_frames, first + _STRETCH_FRAMES)
        if n_frames >= 30:
            stretches.append(floor.levels(spectrogram.power(audio, first, stop)))
        wanted -= max(stop - first, 1)
    centre = int(scale.bands(np.array(scale.centre_hz)))
    stretches.sort(key=lambda levels: -_busyness(levels[:, max(centre - 6, 0) : centre + 7]))
    return _held(np.concatenate(stretches)[:_CHORUS_FRAMES])


def _busyness(levels: Array) -> float:
    """The share of frames in which a sound begins or ends."""
    smooth = ndimage.uniform_filter(levels, 3)
    return float((abs(smooth[5:] - smooth[:-5]).max(axis=1) > 0.5).sum() / max(len(levels), 1))


def _impostor_level(lesson: Lesson, chorus: Levels, scale: Scale) -> float:
    """A soft maximum of the evidence that impostors get, in a minute."""
    found = (lesson.listener.sounds(chorus, first, first + TILE) for first in range(0, chorus.n_frames, TILE))
    total = sum(np.exp(2 * scoring.evidence(lesson, sounds)[0]).sum() for sounds in found if sounds)
    minutes = max(chorus.n_frames, 1) * scale.hop_s / 60
    return float(np.log(total / minutes + np.exp(2 * _QUIETEST)) / 2)


def _held(levels: Array) -> Levels:
    return Levels(lambda first, stop: levels[first:stop], len(levels))
