"""The animal to be found, its neighbours, and the person who marks it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from fewcall.training.frame.chance import Rng, happens, log_uniform
from fewcall.training.frame.cutouts import Cutout, Repertoire
from fewcall.training.frame.playback import Playback
from fewcall.training.frame.recordings import RealSound
from fewcall.training.frame.regimes import Regime
from fewcall.training.frame.sites import Neighbour
from fewcall.training.frame.voices import Spread, Variety, Voice

_SPECIES_IN_BAND, _SPECIES_APART = 8, 5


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
        onset = start - frames * self.before - unit * rng.normal(0, 0.7 * self.jitter) - 0.2
        offset = start + frames + frames * self.after + unit * rng.normal(0, self.jitter) + 0.2
        return onset, max(offset, onset + 1.2)


@dataclass(frozen=True, eq=False)
class Animal:
    """One individual, as heard from one place."""

    voices: list[Voice] | Playback
    level_db: float
    level_spread_db: float
    gap: float  # frames
    gap_spread: float
    bout: float  # calls


@dataclass(frozen=True, eq=False)
class Species:
    typical: Animal
    variety: Variety
    labeller: Labeller
    song: list[tuple[Voice, float]]  # unmarked sounds that come between its calls, with their relative level
    echo: tuple[float, float] | None  # delay in frames, and level
    frames: float
    pitch: float
    real: RealSound  # all but the recording that it came from

    def another(self, rng: Rng) -> Animal:
        typical = self.typical
        level_db = typical.level_db + rng.normal(0, 6) if happens(rng, 0.6) else _call_level_db(rng)
        return replace(
            typical,
            voices=_individual(rng, typical.voices, self.variety),
            level_db=max(level_db, 5),
            gap=typical.gap * log_uniform(rng, 0.5, 2),
        )


def invent_species(rng: Rng, regime: Regime, real: RealSound) -> Species:
    marked_frames = log_uniform(rng, 7, 12) if happens(rng, 0.4) else log_uniform(rng, 7, 22)
    labeller = _invent_labeller(rng, marked_frames, 0.4 if regime.cycles_a_frame < 3 else 0.05)
    frames = marked_frames / (1 + labeller.before + labeller.after)
    if labeller.fixed_frames:
        frames = marked_frames * log_uniform(rng, 0.12, 1.1)
    pitch = min(rng.normal(0, 0.12 if happens(rng, 0.85) else 0.45), math.log(regime.top * 0.88))
    gap = marked_frames * (log_uniform(rng, 0.12, 1.5) if happens(rng, 0.45) else log_uniform(rng, 1.5, 9))
    voices: list[Voice] | Playback
    song: list[tuple[Voice, float]] = []
    if real.repertoires and happens(rng, 0.35):
        recording, repertoire, calls, unlike = _real_call(rng, real, frames, 6)
        real = real.without(recording)
        if len(calls) >= 6 and not labeller.fixed_frames and happens(rng, 0.5):
            voices = Playback.invent(rng, repertoire, calls, unlike, frames, pitch)
        else:
            voices = [Voice.invent(rng, frames, pitch, calls)]
            if happens(rng, 0.4):
                song = [(voices[0].led_by(other, []), rng.normal(0, 4)) for other in unlike[:8]]
    else:
        voices, is_drone = _invent_voices(rng, frames, pitch, may_drone=not labeller.fixed_frames)
        if is_drone:
            labeller, gap = replace(labeller, jitter=0.03), log_uniform(rng, 2, 25)
        # Whoever marks varied calls wants all that the animal says.
        is_one_type = len(voices) == 1 and not voices[0].spread.improvises
        if is_one_type and happens(rng, 0.6 if is_drone else 0.4):
            song = _invent_song(rng, real, voices[0])
    if song:
        gap = marked_frames * log_uniform(rng, 0.08, 0.8)
    spreads = log_uniform(rng, 1, 8), gap, log_uniform(rng, 0.05, 0.8), log_uniform(rng, 2, 25)
    echo = (frames * log_uniform(rng, 0.8, 5), -rng.uniform(6, 28)) if happens(rng, 0.12) else None
    typical = Animal(voices, _call_level_db(rng), *spreads)
    return Species(typical, Variety.invent(rng), labeller, song, echo, frames, pitch, real)


def _invent_voices(rng: Rng, frames: float, pitch: float, *, may_drone: bool) -> tuple[list[Voice], bool]:
    """One label's call types, and whether they are a drone that lasts as long as it likes."""
    voice, style = Voice.invent(rng, frames, pitch), rng.random()
    if style < 0.16:  # several call types under one label
        others = [
            voice.other_call(rng)
            if happens(rng, 0.75)
            else Voice.invent(rng, frames * log_uniform(rng, 0.5, 2), rng.normal(0, 0.25))
            for _ in range(rng.integers(1, 4))
        ]
        return [voice, *others], False
    if style < 0.36:  # no two calls alike
        spread = Spread(rng.uniform(0.3, 0.7), rng.uniform(0.04, 0.16), 0.04, 3, rng.uniform(0.4, 1))
        return [replace(voice, spread=spread)], False
    if style < 0.47 and may_drone:
        drone = Voice.invent(rng, 3, pitch).steadied()
        spread = Spread(rng.uniform(0.4, 0.8), log_uniform(rng, 0.01, 0.08), log_uniform(rng, 0.01, 0.05), 4)
        return [replace(drone, frames=frames * rng.uniform(1, 2), spread=spread)], True
    return [voice], False


def _invent_song(rng: Rng, real: RealSound, call: Voice) -> list[tuple[Voice, float]]:
    song = []
    for _ in range(rng.integers(1, 7)):
        if happens(rng, 0.55):
            syllable = call.look_alike(rng)
        else:
            syllable = _some_voice(rng, real, call.frames * log_uniform(rng, 0.3, 2), rng.normal(0, 0.3), 0.3)
        song.append((syllable, rng.normal(0, 5) + rng.uniform(0, 25) * happens(rng, 0.3)))
    return song


def invent_fauna(rng: Rng, species: Species, regime: Regime) -> list[Neighbour]:
    """The other species of a region, which recur from site to site. Most are in the target's band."""
    real, own, fauna = species.real, species.typical.voices, []
    for number in range(_SPECIES_IN_BAND + _SPECIES_APART):
        in_band = number < _SPECIES_IN_BAND
        pitch = rng.normal(species.pitch, 0.18) if in_band else rng.uniform(-1.6, math.log(regime.top))
        frames = species.frames * log_uniform(rng, 0.5, 2) if happens(rng, 0.6) else log_uniform(rng, 1, 100)
        voices: list[Voice] | Playback
        if in_band and isinstance(own, list) and len(own) == 1 and happens(rng, 0.12):
            voices = [own[0].look_alike(rng)]
        elif real.repertoires and happens(rng, 0.35):
            _, repertoire, calls, unlike = _real_call(rng, real, frames, 3)
            voices = Playback.invent(rng, repertoire, calls, unlike, frames, pitch)
        else:
            voices = [_some_voice(rng, real, frames, pitch, 0.4)]
            if frames < 30 and happens(rng, 0.3):
                voices += [voices[0].sibling(rng) for _ in range(rng.integers(1, 5))]
        rhythm = frames * log_uniform(rng, 0.1, 5), log_uniform(rng, 1, 14), log_uniform(rng, 30, 450)
        fauna.append(Neighbour(voices, 0, *rhythm, in_chorus=frames > 4 and happens(rng, 0.025)))
    return fauna


def settle(rng: Rng, fauna: list[Neighbour], species: Species) -> list[Neighbour]:
    """The individuals that live at one site. Far more are barely heard than heard well."""
    crowding, usual_db = species.real.crowding, species.typical.level_db
    n_near = rng.binomial(rng.choice([0, 1, 2, 3, 5], p=[0.14, 0.28, 0.28, 0.2, 0.1]), crowding)
    near = [
        (i, usual_db + rng.normal(-2, 8) if happens(rng, 0.2) else _call_level_db(rng) - 2)
        for i in rng.permutation(len(fauna))[:n_near]
    ]
    n_far = rng.binomial(3, 0.55 * crowding)
    far = [(i, rng.uniform(6, 20)) for i in rng.integers(_SPECIES_IN_BAND, size=n_far)]
    return [
        replace(fauna[i], voices=_individual(rng, fauna[i].voices, species.variety), level_db=level_db)
        for i, level_db in near + far
    ]


def _individual(rng: Rng, voices: list[Voice] | Playback, variety: Variety) -> list[Voice] | Playback:
    if isinstance(voices, Playback):
        return voices.individual(rng, variety.duration, variety.pitch)
    return [voice.individual(rng, variety) for voice in voices]


def _call_level_db(rng: Rng) -> float:
    """Peak level over the mean noise. Most calls in the field are faint."""
    return 5 + 44 * rng.random() ** 1.6


def _real_call(
    rng: Rng, real: RealSound, frames: float, tries: int
) -> tuple[int, Repertoire, list[Cutout], list[Cutout]]:
    """Of a few real call types, the one that needs least stretching and has most renditions."""
    drawn = (real.repertoires[i] for i in rng.integers(len(real.repertoires), size=tries))
    return min(
        ((recording, repertoire, *repertoire.choose_call(rng)) for recording, repertoire in drawn),
        key=lambda call: abs(np.log(call[2][0].frames / frames)) + 1 / min(len(call[2]), 8),
    )


def _some_voice(rng: Rng, real: RealSound, frames: float, pitch: float, real_share: float) -> Voice:
    is_real = real.repertoires and happens(rng, real_share)
    return Voice.invent(rng, frames, pitch, _real_call(rng, real, frames, 2)[2] if is_real else ())


def _invent_labeller(rng: Rng, marked_frames: float, points_share: float) -> Labeller:
    style = rng.random()
    if style < 0.15:
        looseness = rng.uniform(-0.2, -0.05)
    else:
        looseness = rng.uniform(-0.05, 0.05) if style < 0.55 else log_uniform(rng, 0.05, 0.5)
    return Labeller(
        before=looseness * rng.uniform(0.4, 1.1),
        after=looseness * rng.uniform(0.7, 1.4),
        jitter=log_uniform(rng, 0.01, 0.12) + 0.2 * max(looseness, 0),
        fixed_frames=marked_frames * happens(rng, points_share),
        faintest=log_uniform(rng, 2, 5),
    )
