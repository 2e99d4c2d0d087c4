"""The animal to be found, its neighbours, and the person who marks it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from fewcall.training.frame.chance import Rng, happens, log_uniform
from fewcall.training.frame.recordings import RealSound
from fewcall.training.frame.regimes import Regime
from fewcall.training.frame.sites import Neighbour
from fewcall.training.frame.voices import Spread, Voice


@dataclass(frozen=True)
class Labeller:
    """How a person boxes calls; margins and jitter are shares of a call's length."""

    before: float
    after: float
    jitter: float
    fixed_frames: float  # above zero when points are widened to one length
    faintest: float  # the least visibility that is always marked

    def box(self, rng: Rng, start: float, frames: float) -> tuple[float, float]:
        if self.fixed_frames:
            middle = start + frames / 2 + self.fixed_frames * rng.normal(0, 0.7 * self.jitter)
            return middle - self.fixed_frames / 2, middle + self.fixed_frames / 2
        unit = min(frames, 25)
        onset = start - unit * (self.before + rng.normal(0, 0.7 * self.jitter)) - 0.2
        offset = start + frames + unit * (self.after + rng.normal(0, self.jitter)) + 0.2
        return onset, max(offset, onset + 1.2)


@dataclass(frozen=True, eq=False)
class Animal:
    """One individual, as heard from one place."""

    voices: list[Voice]
    level_db: float
    level_spread_db: float
    gap: float  # frames
    gap_spread: float
    bout: float  # calls


@dataclass(frozen=True, eq=False)
class Species:
    typical: Animal
    individuality: float  # how far individuals differ, in renditions' spreads
    labeller: Labeller
    song: list[tuple[Voice, float]]  # unmarked sounds that come between its calls, with their relative level
    echo: tuple[float, float] | None  # delay in frames, and level

    def another(self, rng: Rng) -> Animal:
        typical = self.typical
        level_db = typical.level_db + rng.normal(0, 5) if happens(rng, 0.5) else _call_level_db(rng)
        return replace(
            typical,
            voices=[voice.individual(rng, self.individuality) for voice in typical.voices],
            level_db=max(level_db, 5),
            gap=typical.gap * log_uniform(rng, 0.6, 1.7),
        )


def invent_species(rng: Rng, regime: Regime, real: RealSound, marked_frames: float) -> Species:
    labeller = _invent_labeller(rng, marked_frames, 0.4 if regime.cycles_a_frame < 3 else 0.07)
    frames = marked_frames / (1 + labeller.before + labeller.after)
    if labeller.fixed_frames:
        frames = marked_frames * log_uniform(rng, 0.12, 1.1)
    pitch = rng.normal(0, 0.13 if happens(rng, 0.85) else 0.45)
    voice = _some_voice(rng, real, frames, min(pitch, math.log(regime.top * 0.88)), 0.33)
    gap = marked_frames * (log_uniform(rng, 0.12, 1.5) if happens(rng, 0.5) else log_uniform(rng, 1.5, 9))
    level_db, song = _call_level_db(rng), []
    voices, style = [voice], rng.random()
    if style < 0.16:  # several call types under one label
        for _ in range(rng.integers(1, 4)):
            other = _some_voice(rng, real, frames * log_uniform(rng, 0.5, 2), rng.normal(0, 0.25), 0.33)
            voices.append(voice.sibling(rng) if happens(rng, 0.7) else other)
    elif style < 0.27:  # no two calls alike
        spread = Spread(rng.uniform(0.3, 0.7), rng.uniform(0.04, 0.16), 0.04, 3, rng.uniform(0.4, 1))
        voices = [replace(voice, spread=spread)]
    elif style < 0.38 and not labeller.fixed_frames:  # a drone that lasts as long as it likes
        drone = Voice.invent(rng, 3, voice.pitch)
        spread = Spread(rng.uniform(0.4, 0.8), log_uniform(rng, 0.01, 0.08), log_uniform(rng, 0.01, 0.05), 4)
        voices = [replace(drone.steadied(), frames=frames * rng.uniform(1, 2.2), spread=spread)]
        labeller = replace(labeller, before=0, after=0, jitter=0.03)
        gap = log_uniform(rng, 2, 25)
    if happens(rng, 0.6 if 0.27 <= style < 0.38 else 0.27):
        for _ in range(rng.integers(1, 7)):
            if happens(rng, 0.55):
                syllable = voices[0].look_alike(rng)
            else:
                syllable = _some_voice(rng, real, frames * log_uniform(rng, 0.3, 2), rng.normal(0, 0.3), 0.4)
            song.append((syllable, rng.normal(0, 5) + rng.uniform(0, 25) * happens(rng, 0.3)))
        gap = marked_frames * log_uniform(rng, 0.08, 0.8)
    typical = Animal(
        voices, level_db, log_uniform(rng, 1, 8), gap, log_uniform(rng, 0.05, 0.8), log_uniform(rng, 2, 25)
    )
    echo = (frames * log_uniform(rng, 0.8, 5), -rng.uniform(6, 28)) if happens(rng, 0.15) else None
    return Species(typical, log_uniform(rng, 0.7, 3), labeller, song, echo)


def invent_neighbours(rng: Rng, species: Species, regime: Regime, real: RealSound) -> list[Neighbour]:
    target = species.typical.voices[0]
    neighbours = []
    for _ in range(rng.choice([0, 1, 2, 3, 5, 8], p=[0.12, 0.2, 0.24, 0.2, 0.16, 0.08])):
        kind = rng.random()
        if kind < 0.13 and len(species.typical.voices) == 1:
            voices = [target.look_alike(rng)]
        else:
            in_band = kind < 0.52
            pitch = rng.normal(target.pitch, 0.2) if in_band else rng.uniform(-1.6, math.log(regime.top))
            frames = log_uniform(rng, 4, 30) if happens(rng, 0.5) else log_uniform(rng, 1, 120)
            voices = [_some_voice(rng, real, frames, pitch, 0.45)]
            if frames < 30 and happens(rng, 0.3):
                voices += [voices[0].sibling(rng) for _ in range(rng.integers(1, 6))]
        level_db = (
            species.typical.level_db + rng.normal(-2, 8) if happens(rng, 0.4) else _call_level_db(rng) - 3
        )
        gap = voices[0].frames * log_uniform(rng, 0.1, 4)
        neighbours.append(
            Neighbour(voices, level_db, gap, log_uniform(rng, 1, 12), log_uniform(rng, 30, 450))
        )
    return neighbours


def _call_level_db(rng: Rng) -> float:
    """Peak level over the mean noise. Most calls in the field are faint."""
    return 5 + 42 * rng.random() ** 1.5


def _some_voice(rng: Rng, real: RealSound, frames: float, pitch: float, real_share: float) -> Voice:
    if real.call_types and happens(rng, real_share):
        choices = (real.call_types[i] for i in rng.integers(len(real.call_types), size=3))
        cutouts = min(choices, key=lambda group: abs(np.log(len(group[0].power) / frames)))
        return Voice.invent(rng, frames, pitch, cutouts)
    return Voice.invent(rng, frames, pitch)


def _invent_labeller(rng: Rng, marked_frames: float, points_share: float) -> Labeller:
    looseness = rng.uniform(-0.08, 0.05) if happens(rng, 0.55) else log_uniform(rng, 0.04, 0.4)
    return Labeller(
        before=looseness * rng.uniform(0.2, 1),
        after=looseness * rng.uniform(0.5, 1.5),
        jitter=log_uniform(rng, 0.01, 0.1) + 0.2 * max(looseness, 0),
        fixed_frames=marked_frames * happens(rng, points_share),
        faintest=log_uniform(rng, 2, 5),
    )
