"""Telling the user how well the marks find each other, and what to add."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from fewcall.features.scaled import N_BANDS
from fewcall.methods.base import Clip
from fewcall.methods.frame.cross_validation import Trial
from fewcall.methods.frame.model import MARGIN, as_scores

_FOUND, _UNLIKE = 0.5, 0.15  # scores
_FEWEST_TO_COMPARE, _MOST_ODD = 4, 5
_LOUD, _CHANCE_DEVIATIONS = 0.8, 7  # 16 dB above the floor; median absolute deviations
_LEAST_VISIBLE = 0.2  # of the marks
_NOTHING_THERE = "What is marked does not stand out from its noise. Check the times, channel and recording."


def self_test(clips: Sequence[Clip], trial: Trial) -> tuple[str, list[str]]:
    """One sentence on the result, and notes on what is wrong."""
    every = [(clip.audio.name, mark) for clip in clips for mark in clip.examples]
    visible = sum(_stands_out(patch.crop[:, :N_BANDS]) for patch in trial.patches)
    is_blank = visible < _LEAST_VISIBLE * len(trial.patches)
    if len(every) == 1:
        return "One mark cannot be tested against others. Add four more.", [_NOTHING_THERE] * is_blank

    scores, notes = as_scores(trial.by_mark), []
    if is_blank:  # stretches of plain noise may well find each other
        notes.append(_NOTHING_THERE)
    elif (scores < _FOUND).all():
        notes.append(
            "The marks do not find each other, so this detector will miss most calls. Check that they belong "
            "to this recording, draw frequency boxes around them, or mark clearer calls of one kind."
        )
    elif len(scores) >= _FEWEST_TO_COMPARE and np.median(scores) > _FOUND:
        odd = trial.tested[np.argsort(scores)[: min((scores < _UNLIKE).sum(), _MOST_ODD)]]
        notes += [
            f"{every[i][1].origin or f'Example {i + 1}'}: this mark is unlike the other examples. "
            "Check that it lies on the call; if it is another call type, mark more of that type."
            for i in odd
        ]
    _, recordings = np.unique([every[i][0] for i in trial.tested], return_inverse=True)
    if recordings.any():
        scores = as_scores(trial.leave_out(recordings))
    return _sentence(scores, len(every), several_recordings=bool(recordings.any())), notes


def _stands_out(crop: NDArray) -> bool:
    """Whether the mark is loud, or at least rises further than its noise does by chance."""
    smooth = sliding_window_view(crop, (3, 3)).mean(axis=(2, 3))
    usual, peak = np.median(smooth), smooth[MARGIN - 1 : 1 - MARGIN].max()
    return bool(peak > _LOUD or peak - usual > _CHANCE_DEVIATIONS * np.median(abs(smooth - usual)))


def _sentence(scores: NDArray, n_marks: int, *, several_recordings: bool) -> str:
    found, tested = int((scores >= _FOUND).sum()), len(scores)
    left_out = "a recording at a time" if several_recordings else "in turn"
    marks = f"the {tested} marks" if tested == n_marks else f"{tested} marks tested"
    if found < 0.8 * tested:
        advice = "expect misses, and add clear examples of each kind of call"
    elif several_recordings:
        advice = "add counter-examples if it finds other sounds too"
    else:
        advice = "add marks from other recordings to find other individuals"
    verb = "was" if found == 1 else "were"
    return f"Left out {left_out}, {found} of {marks} {verb} found by the rest: {advice}."
