"""Episodes shaped like surveys: the recording that is marked first, then others, many without the animal."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewcall.features.floor import LEVEL_RANGE, levels
from fewcall.features.scaled import N_BANDS, Array
from fewcall.training.frame.chance import Rng, happens, log_uniform
from fewcall.training.frame.recordings import RealSound
from fewcall.training.frame.regimes import Regime
from fewcall.training.frame.scenes import OFFSET, ONSET, SURE, World
from fewcall.training.frame.sites import Site
from fewcall.training.frame.species import Animal, invent_fauna, invent_species

FRAMES, MOST_CALLS, MOST_RECORDINGS = 1536, 160, 32
NO_CALL = (-1000, -990, 0, 0, 0)
_GAP = 8  # blank frames between recordings, as a network finds beyond a recording's ends
_SHORTEST = 56
_STEPS_PER_UNIT = 255 / (LEVEL_RANGE[1] - LEVEL_RANGE[0])


class Episode(NamedTuple):
    """Recordings laid end to end."""

    levels: NDArray[np.uint8]  # (FRAMES, 2 * N_BANDS)
    calls: Array  # (MOST_CALLS, 5) in time order, padded with NO_CALL
    recordings: NDArray[np.uint8]  # the number of each frame's recording; the marked one is 0
    niche: Array  # the centre frequency, and how crowded it is


def make_episode(rng: Rng, regime: Regime, real: RealSound, centre_hz: float) -> Episode:
    world, site, residents, power, calls = _marked_recording(rng, regime, real)
    parts = [
        (0, *part) for part in (_as_clips(rng, power, calls) if happens(rng, 0.12) else [(power, calls)])
    ]
    left = FRAMES - sum(len(part[1]) + _GAP for part in parts)
    others = _other_recordings(world, site, residents, left)
    parts += [(number, *part) for number, part in enumerate(others, 1)]
    # A slow recorder lacks the top bands, and the examples are then learned without them too.
    n_live = int(regime.band_of(rng.uniform(0.25, 0.9))) if happens(rng, 0.04) else N_BANDS
    strip, recordings = np.zeros((FRAMES, 2 * N_BANDS), np.float32), np.zeros(FRAMES, np.uint8)
    first, moved = 0, []
    for number, power, calls in parts:
        power[:, n_live:] = 0
        strip[first : first + len(power)] = levels(power)
        recordings[first:] = number
        moved.append(_later(calls, first))
        first += len(power) + _GAP
    padding = np.tile(np.array(NO_CALL, np.float32), (MOST_CALLS, 1))
    level_bytes = ((strip - LEVEL_RANGE[0]) * _STEPS_PER_UNIT + 0.5).astype(np.uint8)
    niche = np.array([centre_hz, real.crowding], np.float32)
    return Episode(level_bytes, np.vstack([*moved, padding])[:MOST_CALLS], recordings, niche)


def from_bytes(level_bytes: Any) -> Any:
    return level_bytes / _STEPS_PER_UNIT + LEVEL_RANGE[0]


def _marked_recording(
    rng: Rng, regime: Regime, real: RealSound
) -> tuple[World, Site, list[Animal], Array, Array]:
    """A species, its home and residents, and a scene there. With few calls, marking goes on elsewhere."""
    wanted = 4 if happens(rng, 0.7) else 1
    while True:
        species = invent_species(rng, regime, real)
        world = World(rng, regime, species, invent_fauna(rng, species, regime))
        for _ in range(2):
            resident = replace(species.another(rng), level_db=species.typical.level_db)
            resident = _typical_of(resident, species.typical)
            residents = [resident] + [species.another(rng) for _ in range(rng.choice(3, p=[0.7, 0.22, 0.08]))]
            site = world.new_site()
            power, calls = world.scene(site, residents, int(log_uniform(rng, 40 * wanted + 40, 440)))
            if calls[:, SURE].sum() >= wanted:
                return world, site, residents, power, calls


def _typical_of(individual: Animal, typical: Animal) -> Animal:
    """The spectrogram is scaled to the marked individual, so that one has the typical length and pitch."""
    if not isinstance(individual.voices, list) or not isinstance(typical.voices, list):
        return typical
    voices = [
        replace(voice, frames=usual.frames, pitch=usual.pitch) if voice.cutouts else usual
        for voice, usual in zip(individual.voices, typical.voices, strict=True)
    ]
    return replace(individual, voices=voices)


def _as_clips(rng: Rng, power: Array, calls: Array) -> Iterator[tuple[Array, Array]]:
    """The first calls as files of their own, cut tightly or with a little to spare."""
    spare = log_uniform(rng, 0.05, 1) * happens(rng, 0.3)
    for call in calls[calls[:, SURE] > 0][:5]:
        margin = spare * (call[OFFSET] - call[ONSET])
        first = max(round(call[ONSET] - margin), 0)
        clip = power[first : max(round(call[OFFSET] + margin), first + 1)][:160]
        if len(clip):
            yield (
                clip,
                np.array([[0, len(clip), *call[2:]]], np.float32)
                if not spare
                else _later(call[None], -first),
            )


def _other_recordings(
    world: World, home: Site, residents: list[Animal], left: int
) -> Iterator[tuple[Array, Array]]:
    rng, home_share = world.rng, world.rng.uniform(0, 0.3)
    while left >= _SHORTEST:
        n_frames = min(int(log_uniform(rng, _SHORTEST, 700) ** 0.7 * 4.5), left)
        n_frames = left if left - n_frames < _SHORTEST + _GAP else n_frames
        # Clips joined end to end make the background jump.
        lengths = [n_frames // 2, n_frames - n_frames // 2] if happens(rng, 0.1) else [n_frames]
        scenes = [
            _visit_home(world, home, residents, length) if happens(rng, home_share) else _visit(world, length)
            for length in lengths
        ]
        calls = [_later(scene[1], first) for scene, first in zip(scenes, [0, lengths[0]], strict=False)]
        yield np.vstack([scene[0] for scene in scenes]), np.vstack(calls)
        left -= n_frames + _GAP


def _visit_home(world: World, site: Site, animals: list[Animal], n_frames: int) -> tuple[Array, Array]:
    rng = world.rng
    if happens(rng, 0.5):  # the animal moves, and others pass by
        animals = [replace(a, level_db=max(a.level_db + rng.normal(-2, 7), 4)) for a in animals]
        moved = world.new_site()
        neighbours = site.neighbours + moved.neighbours[:1]
        site = replace(moved, seed=site.seed, gain_db=site.gain_db, neighbours=neighbours)
        if happens(rng, 0.5):  # and its calls have drifted
            animals = [world.species.another(rng), *animals]
    return world.scene(site, animals if happens(rng, 0.85) else [], n_frames)


def _visit(world: World, n_frames: int) -> tuple[Array, Array]:
    rng = world.rng
    visitors = [world.species.another(rng) for _ in range(rng.choice(3, p=[0.5, 0.38, 0.12]))]
    return world.scene(world.new_site(), visitors, n_frames, in_chorus=happens(rng, 0.03))


def _later(calls: Array, frames: int) -> Array:
    return calls + np.array([frames, frames, 0, 0, 0], np.float32)
