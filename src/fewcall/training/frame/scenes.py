"""Episodes: a scene in which examples are marked, and a scene to search."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fewcall.features.floor import LEVEL_RANGE, levels
from fewcall.features.scaled import N_BANDS, Array
from fewcall.training.frame import sites
from fewcall.training.frame.chance import Rng, from_db, happens, log_uniform
from fewcall.training.frame.recordings import RealSound
from fewcall.training.frame.regimes import Regime
from fewcall.training.frame.species import Animal, Species, invent_neighbours, invent_species

SUPPORT_FRAMES, QUERY_FRAMES = 512, 640
MOST_CALLS = 64
# The columns of a call. One that is not SURE is too faint or too cut off to count either way.
ONSET, OFFSET, LOW, HIGH, SURE = range(5)
_STEPS_PER_UNIT = 255 / (LEVEL_RANGE[1] - LEVEL_RANGE[0])

Visit: TypeAlias = tuple[sites.Site, list[Animal]]


class Episode(NamedTuple):
    support: NDArray[np.uint8]  # levels, a byte each
    support_calls: Array  # (MOST_CALLS, 5), padded with calls far before the scene
    query: NDArray[np.uint8]
    query_calls: Array


@dataclass(frozen=True, eq=False)
class World:
    """One species in one regime."""

    rng: Rng
    regime: Regime
    real: RealSound
    species: Species

    def new_site(self) -> sites.Site:
        return sites.invent_site(self.rng, invent_neighbours(self.rng, self.species, self.regime, self.real))

    def scene(self, visits: list[Visit], n_frames: int) -> tuple[Array, Array]:
        """Band power and calls of the visits joined end to end."""
        shares = np.cumsum([0, *self.rng.uniform(1, 3, len(visits))])
        joins = (shares / shares[-1] * n_frames).round().astype(int)
        powers, calls = [], []
        for (site, animals), first, stop in zip(visits, joins, joins[1:], strict=False):
            power, marked = self._visit(site, animals, stop - first)
            marked[:, [ONSET, OFFSET]] += first
            powers.append(power)
            calls.append(marked)
        return np.concatenate(powers), np.concatenate(calls)

    def _visit(self, site: sites.Site, animals: list[Animal], n_frames: int) -> tuple[Array, Array]:
        rng, regime = self.rng, self.regime
        target, others = np.zeros((2, 2, n_frames, N_BANDS), np.float32)
        sites.add_neighbours(rng, others, site, regime)
        sung = self._sing(animals, target, others) if animals else []
        clutter = sites.noise(rng, site, regime, self.real, n_frames) + sites.heard(rng, others, site, regime)
        power = clutter + sites.heard(rng, target, site, regime) if sung else clutter
        # What a call must exceed to be seen: the clutter, and more where the speckle is coarse.
        masking = np.maximum(clutter, 1) * (0.5 + 2.0 * regime.white_noise[:100].std(axis=0))
        masking /= from_db(site.path_db)
        calls = [self._mark(*call, masking) for call in sung]
        marked = np.array([call for call in calls if call], np.float32).reshape(-1, 5)
        return power * from_db(site.gain_db), marked

    def _sing(self, animals: list[Animal], target: Array, others: Array) -> list[tuple[float, float, Array]]:
        """Draw the animals taking turns, and return each target call's start, length and power."""
        rng, species = self.rng, self.species
        margin = max(species.labeller.before + species.labeller.after, 0)
        target_share, order = rng.uniform(0.25, 0.6), rng.permutation(len(species.song))
        sung, animal, which, turn = [], animals[0], 0, 0
        time, bout_db = rng.uniform(-5, min(6 * animal.gap + 20, target.shape[1] / 2)), 0.0
        while time < target.shape[1]:
            level_db = animal.level_db + bout_db + rng.normal(0, 0.7 * animal.level_spread_db)
            if happens(rng, 0.5):
                which = int(rng.integers(len(animal.voices)))
            is_target = not species.song or happens(rng, target_share)
            voice, relative_db = (
                (animal.voices[which], 0) if is_target else species.song[order[turn % len(order)]]
            )
            voice = voice.varied(rng, 2.2 if happens(rng, 0.12) else 1)
            call = voice.draw(rng, self.regime, time % 1)
            frame = int(np.floor(time))
            sites.add_call(target if is_target else others, call, frame, level_db + relative_db)
            if is_target:
                sung.append((time, voice.frames, (call[0] + call[1]) * np.float32(10 ** (level_db / 10))))
                if species.echo:
                    sites.add_call(
                        others, call[::-1], int(time + species.echo[0]), level_db + species.echo[1]
                    )
            turn += not is_target
            time += max(voice.frames + margin * min(voice.frames, 25), species.labeller.fixed_frames)
            time += 0.4 + animal.gap * np.exp(rng.normal(0, animal.gap_spread))
            if happens(rng, 1 / animal.bout):
                time += log_uniform(rng, 10, 220)
                animal = animals[rng.integers(len(animals))]
                bout_db = rng.normal(0, 0.7 * animal.level_spread_db)
        return sung

    def _mark(self, start: float, frames: float, call: Array, masking: Array) -> tuple[float, ...] | None:
        first = int(np.floor(start))
        behind = masking[max(first, 0) : first + len(call)]
        call = call[max(-first, 0) :][: len(behind)]
        if not len(call):
            return None
        shown = (call / (call + behind[: len(call)])) ** 2.5
        visibility = float(shown.sum()) / max(1, frames / 12) ** 0.5 / self.species.labeller.faintest
        if visibility < 0.25:
            return None
        spectrum = (call * shown).max(axis=0)
        bands = np.flatnonzero((spectrum >= spectrum.max() / 200) & (shown.max(axis=0) >= 0.3 * shown.max()))
        low, high = (bands[0], bands[-1]) if len(bands) else (spectrum.argmax(),) * 2
        whole = start >= 0 and start + frames <= len(masking)
        return (*self.species.labeller.box(self.rng, start, frames), low, high, visibility >= 1 and whole)


def make_support(
    rng: Rng, regime: Regime, real: RealSound, marked_frames: tuple[float, float] = (7, 23)
) -> tuple[World, list[Visit], Array, Array]:
    """A species, its home, and the band power and calls of a scene there that holds enough to mark."""
    while True:
        world = World(rng, regime, real, invent_species(rng, regime, real, log_uniform(rng, *marked_frames)))
        species = world.species
        residents = [species.typical] + [
            species.another(rng) for _ in range(rng.choice(3, p=[0.65, 0.25, 0.1]))
        ]
        home = [(world.new_site(), residents)]
        home += [
            (world.new_site(), [species.another(rng)]) for _ in range(rng.choice(3, p=[0.72, 0.2, 0.08]))
        ]
        support, support_calls = world.scene(home, SUPPORT_FRAMES)
        if support_calls[:, SURE].sum() >= 5 - 3 * happens(rng, 0.1):
            return world, home, support, support_calls


def make_episode(rng: Rng, regime: Regime, real: RealSound) -> Episode:
    world, home, support, support_calls = make_support(rng, regime, real)
    species = world.species
    stays_home, absent = happens(rng, 0.45), happens(rng, 0.35)
    visits = []
    for _ in range(rng.choice([1, 2, 3], p=[0.6, 0.27, 0.13])):
        if stays_home:
            site, animals = home[rng.integers(len(home))]
            if happens(rng, 0.4):  # the animal moves, and others pass by
                animals = [replace(a, level_db=max(a.level_db + rng.normal(-2, 7), 4)) for a in animals]
                moved = world.new_site()
                neighbours = site.neighbours + moved.neighbours[:1]
                site = replace(moved, seed=site.seed, gain_db=site.gain_db, neighbours=neighbours)
                if happens(rng, 0.5):  # and its calls have drifted
                    animals = [*animals, species.another(rng)][::-1]
            visits.append((site, animals if happens(rng, 0.88) else []))
        else:
            visitors = [species.another(rng) for _ in range(rng.integers(1, 3))]
            visits.append((world.new_site(), [] if absent or happens(rng, 0.15) else visitors))
    query, query_calls = world.scene(visits, QUERY_FRAMES)
    if happens(rng, 0.04):  # a slower recorder
        deaf_from = int(regime.band_of(rng.uniform(0.25, 0.9)))
        support[:, deaf_from:] = query[:, deaf_from:] = 0
    return Episode(_bytes(support), _padded(support_calls), _bytes(query), _padded(query_calls))


def from_bytes(level_bytes: Any) -> Any:
    return level_bytes / _STEPS_PER_UNIT + LEVEL_RANGE[0]


def _bytes(power: Array) -> NDArray[np.uint8]:
    return ((levels(power) - LEVEL_RANGE[0]) * _STEPS_PER_UNIT + 0.5).astype(np.uint8)


def _padded(calls: Array) -> Array:
    padded = np.tile(np.array([-1000, -990, 0, 0, 0], np.float32), (MOST_CALLS, 1))
    padded[: len(calls)] = calls[:MOST_CALLS]
    return padded
