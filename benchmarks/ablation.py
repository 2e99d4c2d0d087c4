"""Switching off one part of frame's score at a time, for accuracy.py."""

from collections.abc import Iterator
from contextlib import ExitStack
from unittest.mock import patch

from fewcall.methods.frame import presence, scoring, searcher
from fewcall.methods.frame.lesson import UNKNOWN_CROWDING, Lesson
from fewcall.methods.frame.levels import Levels
from fewcall.methods.frame.sounds import Listener

VARIANTS = {
    "Everything": {},
    "No judge": {"_JUDGE": 0, "_PROPOSER": scoring._JUDGE + scoring._PROPOSER},
    "No proposer's score": {"_PROPOSER": 0, "_JUDGE": scoring._JUDGE + scoring._PROPOSER},
    "No contrast": {"_NEARER_A_NEGATIVE": 0, "_NEARER_AN_EXAMPLE": 0},
    "No outclassed": {"_OUTCLASSED": 0},
    "No crowding": {"crowding": lambda *_: UNKNOWN_CROWDING},
    "No presence": {"from_sounds": lambda *_: 1.0},
    "No presence from marks": {"from_marks": lambda *_: 0.0},
}


class _NamedLevels(Levels):
    @classmethod
    def of(cls, audio, spectrogram):
        levels = super().of(audio, spectrogram)
        levels.name = audio.name
        return levels


def variants() -> Iterator[str]:
    """Yield each variant's name while it is in force. The proposals are made once, and rescored."""
    propose, made = Listener.sounds, {}

    def remembered(listener: Listener, levels: Levels, first: int, stop: int):
        if not isinstance(levels, _NamedLevels):
            return propose(listener, levels, first, stop)
        key = id(listener), levels.name, first
        if key not in made:
            made[key] = listener, propose(listener, levels, first, stop)
        return made[key][1]

    with patch.object(searcher, "Levels", _NamedLevels), patch.object(Listener, "sounds", remembered):
        for name, changes in VARIANTS.items():
            with ExitStack() as stack:
                for part, value in changes.items():
                    owner = next(owner for owner in (scoring, presence, Lesson) if hasattr(owner, part))
                    stack.enter_context(patch.object(owner, part, value))
                yield name
