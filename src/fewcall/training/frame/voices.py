"""Call types, and how they vary between renditions, individuals and look-alikes."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fewcall.features.scaled import N_BANDS, Array
from fewcall.training.frame import drawing, notes
from fewcall.training.frame.chance import Rng, colour_db, from_db, happens, log_uniform, sign, wander
from fewcall.training.frame.cutouts import Cutout
from fewcall.training.frame.regimes import Regime

_LONGEST = 170
_PITCH_A_BAND = 0.04


@dataclass(frozen=True)
class Spread:
    """Standard deviations between renditions; the first three are of logarithms."""

    duration: float
    pitch: float
    contour: float
    level_db: float
    improvises: float = 0.0  # the chance of a wholly new contour, as in a mouse's song

    @classmethod
    def invent(cls, rng: Rng) -> "Spread":
        looseness = rng.random()

        def between(low: float, high: float) -> float:
            return low * (high / low) ** float(np.clip(looseness + rng.normal(0, 0.22), 0, 1))

        return cls(between(0.03, 0.45), between(0.006, 0.13), between(0.004, 0.09), between(0.7, 4.5))


@dataclass(frozen=True)
class Variety:
    """How far the individuals of a species differ."""

    shape: float  # in spreads between renditions
    duration: float
    pitch: float
    other_call: float  # the chance that an individual gives another call of the species

    @classmethod
    def invent(cls, rng: Rng) -> "Variety":
        other_call = rng.uniform(0.2, 1) * happens(rng, 0.25)
        return cls(
            log_uniform(rng, 0.7, 3), log_uniform(rng, 0.05, 0.3), log_uniform(rng, 0.015, 0.1), other_call
        )


@dataclass(frozen=True, eq=False)
class Voice:
    """One call type: invented notes, or real cut-outs of one kind of sound."""

    frames: float
    pitch: float
    spread: Spread
    colour_db: Array
    notes: NDArray
    fuzz: float = 1.0
    cutouts: Sequence[Cutout] = ()  # `frames` and `pitch` are the first one's

    @classmethod
    def invent(cls, rng: Rng, frames: float, pitch: float, cutouts: Sequence[Cutout] = ()) -> "Voice":
        if cutouts:
            phrase = np.zeros((1, drawing.N_COLUMNS))
            phrase[0, drawing.LENGTH] = 1
        else:
            phrase = notes.invent_phrase(rng, frames)
        fuzz = log_uniform(rng, 1, 6) if happens(rng, 0.4) else 1.0
        spread = Spread.invent(rng)
        if len(cutouts) > 3:  # they bring their own variety
            spread = Spread(*(0.5 * part for part in astuple(spread)))
        return cls(frames, pitch, spread, colour_db(rng, 2.5), phrase, fuzz, cutouts)

    def rendition(self, rng: Rng, amount: float = 1.0) -> "Voice":
        voice = self.led_by(self.cutouts[int(rng.integers(len(self.cutouts)))], []) if self.cutouts else self
        return voice.varied(rng, amount)

    def led_by(self, cutout: Cutout, others: Sequence[Cutout]) -> "Voice":
        leader = self.cutouts[0]
        frames = self.frames * cutout.frames / leader.frames
        pitch = self.pitch + _PITCH_A_BAND * (cutout.band - leader.band)
        return replace(self, frames=frames, pitch=pitch, cutouts=[cutout, *others])

    def varied(self, rng: Rng, amount: float = 1.0) -> "Voice":
        """Changed by `amount` times the spread between renditions."""
        spread, phrase = self.spread, self.notes.copy()
        noise = rng.normal(0, amount, (len(phrase) + 1, drawing.N_COLUMNS))
        shared = noise[0]
        drawing.perturb(phrase, noise, spread.duration, spread.contour, spread.level_db)
        if happens(rng, spread.improvises):
            phrase[:, notes.CONTOUR] = 0.6 * notes.invent_contour(rng)
            if happens(rng, 0.25):
                phrase[:, drawing.CONTOUR + rng.integers(2, 8) : drawing.ENVELOPE_DB] += rng.normal(0, 0.25)
        stretch = math.exp(shared[drawing.LENGTH] * min(spread.duration, 0.7 / amount))
        if len(phrase) > 3 and stretch < 1 and happens(rng, 0.6):  # a song cut short, not hurried
            phrase = notes.with_unit_length(phrase[: max(2, round(len(phrase) * stretch))])
        return replace(
            self,
            frames=min(max(self.frames * stretch, 0.7), _LONGEST),
            pitch=self.pitch + shared[drawing.PITCH] * min(spread.pitch, 0.2 / amount),
            colour_db=self.colour_db + colour_db(rng, 0.6 * spread.level_db * min(amount, 2)),
            notes=phrase,
        )

    def individual(self, rng: Rng, variety: "Variety") -> "Voice":
        """Another animal of the species. Even the most stereotyped singers differ from each other."""
        other = self
        if self.cutouts:
            seed = self.cutouts[int(rng.integers(len(self.cutouts)))]
            kin = sorted(self.cutouts, key=seed.likeness, reverse=True)[1 : rng.integers(1, 9)]
            other = self.led_by(seed, kin)
        if happens(rng, variety.other_call):
            other = other.other_call(rng)
        other = other.varied(rng, variety.shape)
        return replace(
            other,
            frames=min(other.frames * math.exp(rng.normal(0, variety.duration)), _LONGEST),
            pitch=other.pitch + rng.normal(0, variety.pitch),
        )

    def other_call(self, rng: Rng) -> "Voice":
        """Another call that people would put under the same label: a part of it, a series, a new tune."""
        way, count = rng.random(), len(self.notes)
        if way < 0.3 and count > 1:
            first = rng.integers(count)
            part = self.notes[first : first + rng.integers(1, count // 2 + 1)]
            share = part[-1, drawing.START] + part[-1, drawing.LENGTH] - part[0, drawing.START]
            return replace(self, frames=max(self.frames * share, 2), notes=notes.with_unit_length(part))
        if way < 0.5 and count < 4 and not self.cutouts:
            repeats, step = int(rng.integers(2, 5)), log_uniform(rng, 1.05, 1.8)
            series = np.tile(self.notes, (repeats, 1))
            series[:, drawing.START] += np.arange(repeats).repeat(count) * step
            frames = self.frames * (1 + (repeats - 1) * step) * log_uniform(rng, 0.5, 1)
            return replace(self, frames=frames, notes=notes.with_unit_length(series))
        if way < 0.65:
            return replace(self, frames=max(self.frames * log_uniform(rng, 0.33, 3), 2))
        return self.sibling(rng)

    def sibling(self, rng: Rng) -> "Voice":
        """Another syllable of the same singer."""
        phrase = self.notes.copy()
        phrase[:, notes.CONTOUR] = notes.invent_contour(rng) * (0.5 if self.cutouts else 1)
        phrase[:, notes.ENVELOPE] = rng.normal(0, 4, drawing.HARMONICS_DB - drawing.ENVELOPE_DB)
        return replace(
            self,
            frames=self.frames * log_uniform(rng, 0.55, 1.8),
            pitch=self.pitch + rng.normal(0, 0.15),
            notes=phrase,
        )

    def steadied(self) -> "Voice":
        """The same timbre, held on one pitch and level."""
        phrase = self.notes[:1].copy()
        phrase[:, notes.CONTOUR] *= 0.1
        phrase[:, notes.ENVELOPE] = 0
        phrase[:, [drawing.ATTACK, drawing.RELEASE]] = 0.02
        return replace(self, notes=notes.with_unit_length(phrase))

    def look_alike(self, rng: Rng) -> "Voice":
        """A different call that differs in one way only, by more than this call ever does."""
        spread, way = self.spread, rng.integers(6)
        if way == 0:
            return replace(self, pitch=self.pitch + sign(rng) * (4 * spread.pitch + rng.uniform(0.15, 0.6)))
        if way == 1:
            stretch = math.exp(sign(rng) * (2.5 * spread.duration + rng.uniform(0.5, 1.3)))
            return replace(self, frames=min(max(self.frames * stretch, 1), _LONGEST))
        if way == 2 and not spread.improvises:
            phrase = self.notes.copy()
            change = wander(rng, drawing.ENVELOPE_DB - drawing.CONTOUR, log_uniform(rng, 2, 8))
            change = (change - change.mean()) / (change.std() + 1e-3)
            phrase[:, notes.CONTOUR] += change * (3 * spread.contour + rng.uniform(0.04, 0.15))
            return replace(self.varied(rng, 2), notes=phrase)
        if way == 3 and not spread.improvises and not self.cutouts:
            return self.sibling(rng)
        other = Voice.invent(rng, self.frames * log_uniform(rng, 0.7, 1.5), self.pitch + rng.normal(0, 0.1))
        return replace(other, spread=replace(spread, improvises=0))

    def draw(self, rng: Rng, regime: Regime, offset: float) -> Array:
        """Tonal and noisy power with a peak of 1, starting `offset` into its first frame."""
        canvas = np.zeros((2, int(self.frames + offset) + 1, N_BANDS), np.float32)
        if self.cutouts:
            cutout = self.cutouts[0]
            shifts = self.notes[0, notes.CONTOUR] * (0.67 / regime.band_step)
            shifts += regime.band_of(self.pitch) - cutout.band
            drawing.draw_cutout(
                canvas, cutout.power, offset, self.frames, shifts, self.notes[0, notes.ENVELOPE]
            )
            # Fresh speckle, so that no two renditions share their fine grain.
            canvas[drawing.NOISY] = 0.4 * canvas[drawing.TONAL]
            canvas[drawing.TONAL] *= 0.6
        else:
            phrase = self.notes.copy()
            phrase[:, : drawing.LENGTH + 1] *= self.frames
            phrase[:, drawing.PITCH] += self.pitch
            drawing.draw_notes(canvas, phrase, offset, regime.band_step)
            canvas = canvas @ regime.spread(phrase[0, drawing.LENGTH], self.fuzz)
        canvas *= from_db(self.colour_db)
        return canvas / max(float((canvas[0] + canvas[1]).max()), 1e-6)
