"""From the networks' opinions to one score a call, for which 0.5 is a good threshold."""

import numpy as np
from numpy.typing import NDArray

from fewcall.methods.frame.boxes import lengths, overlaps
from fewcall.methods.frame.lesson import Lesson
from fewcall.methods.frame.sounds import Sounds, distances

# Weights in log odds. docs/accuracy.md gives what each part is worth.
_JUDGE, _PROPOSER, _BIAS = 0.5, 0.7, 0.4
_NEARER_A_NEGATIVE, _NEARER_AN_EXAMPLE = 2.5, 1.5
_OUTCLASSED, _OUTCLASSED_BY, _OUTCLASSED_FRAMES = 4.0, 0.6, 400
_LEAST_SPACING = 0.6  # examples that are near copies do not mean that every call is
_CROWDING, _NEUTRAL_CROWDING = 0.2, 2.2


def evidence(lesson: Lesson, sounds: Sounds) -> tuple[NDArray, NDArray]:
    """The log odds that each sound of a tile is the call, and its log distance to the nearest example."""
    proposed = sounds.scores.astype(np.float64).clip(1e-3, 1 - 1e-3)
    networks = _JUDGE * lesson.logits(sounds).mean(axis=1) + _PROPOSER * np.log(proposed / (1 - proposed))
    remote = np.log(distances(sounds, lesson.examples).min(axis=1))
    log_odds = networks + _BIAS + _contrast(lesson, sounds, remote) - _outclassed(lesson, sounds, remote)
    return log_odds, remote


def _contrast(lesson: Lesson, sounds: Sounds, remote: NDArray) -> NDArray:
    """Whether a sound lies nearer an example or a known negative."""
    negatives = lesson.negatives.where(lesson.negatives.scores > 0)
    if not len(negatives.boxes):
        return np.zeros(len(remote))
    lead = np.log(distances(sounds, negatives).min(axis=1)) - remote
    return _NEARER_A_NEGATIVE * lead.clip(max=0) + _NEARER_AN_EXAMPLE * lead.clip(0, 1)


def _outclassed(lesson: Lesson, sounds: Sounds, remote: NDArray) -> NDArray:
    """Negatives without labels: beside a near copy of a stereotyped call, a loose match is another sound."""
    times = sounds.boxes[:, 0]
    best_nearby = np.where(abs(times[:, None] - times) < _OUTCLASSED_FRAMES, remote, np.inf).min(axis=1)
    expected = best_nearby.clip(np.log(max(lesson.spacing, _LEAST_SPACING)))
    return _OUTCLASSED * (remote - expected - _OUTCLASSED_BY).clip(0)


def given_presence(log_odds: NDArray, crowding: float) -> NDArray:
    """The chance that each proposal is the call, if the animal is about."""
    return logistic(log_odds + _CROWDING * (_NEUTRAL_CROWDING - crowding))


def winners(boxes: NDArray, log_odds: NDArray) -> NDArray:
    """Which proposals remain when those that claim the same call give way to the best."""
    spans = lengths(boxes)
    rivals = overlaps(boxes, boxes) > 0.35 * np.minimum(spans[:, None], spans)
    beaten_by = rivals & (log_odds > log_odds[:, None])
    # A proposal that loses to an outright winner can no longer beat a third.
    standing = ~(beaten_by & ~beaten_by.any(axis=1)).any(axis=1)
    return standing & ~(beaten_by & standing).any(axis=1)


def logistic(log_odds: NDArray) -> NDArray:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)
