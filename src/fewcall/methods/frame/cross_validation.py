"""Seeking each mark with the others, which chooses the band and tests the detector."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fewcall.features.contrast import fills_clip
from fewcall.matching import same_call
from fewcall.methods.base import Clip, even_steps
from fewcall.methods.frame.grid import on_grid
from fewcall.methods.frame.model import Model
from fewcall.methods.frame.proposing import Patch, cut_patch
from fewcall.methods.frame.scaling import Focus, possible_foci
from fewcall.methods.frame.support import Support

_FOLDS = 5
_MOST_TESTED, _MOST_TEACHING = 20, 12
_UNPROPOSED = -8.0  # the logit of a mark that no proposal fits
_CONVINCING = 3.0  # a mean logit at which no other band is worth trying
_CLEARLY_BETTER = 1.0
_HOPELESS = -0.5  # below this, a band wins only by holding less: blank marks resemble each other


class Trial:
    """An even spread of the examples, seen with one focus."""

    def __init__(self, model: Model, clips: Sequence[Clip], focus: Focus) -> None:
        self.focus, self.clips, self._model = focus, on_grid(clips, focus), model
        every = [(clip, i) for clip in self.clips for i in range(len(clip.examples))]
        self.tested = even_steps(len(every), _MOST_TESTED)
        self._places = [every[i] for i in self.tested]

    @cached_property
    def patches(self) -> list[Patch]:
        return [cut_patch(self._model, c.levels, c.examples[i], c.in_band[i]) for c, i in self._places]

    @cached_property
    def by_mark(self) -> NDArray:
        return self.leave_out(np.arange(len(self.tested)))

    def leave_out(self, groups: NDArray) -> NDArray:
        """The logit that each tested mark gets from those of other groups, which are numbered from 0."""
        logits, folds = np.full(len(groups), _UNPROPOSED), groups % _FOLDS
        for fold in np.unique(folds):
            others = np.flatnonzero(folds != fold)
            teachers = others[even_steps(len(others), _MOST_TEACHING)]
            support = Support(self._model, self.focus.scale.centre_hz, [self.patches[i] for i in teachers])
            for i in np.flatnonzero(folds == fold):
                levels, box = self._places[i][0].levels, self.patches[i].box
                if sounds := support.proposer.sounds(levels, int(box[0]), int(box[1]) + 1):
                    fitting = same_call(*box, *sounds.boxes.T)
                    logits[i] = support.judge(sounds)[fitting].max(initial=_UNPROPOSED)
        return logits

    @property
    def merit(self) -> float:
        return float(self.by_mark.clip(-3.5, 4.5).mean())


def choose_focus(model: Model, clips: Sequence[Clip]) -> Trial:
    """The whole spectrum, unless the marks find each other clearly better in a part of it."""
    foci, marks = possible_foci(clips), [mark for clip in clips for mark in clip.examples]
    best = Trial(model, clips, next(foci))
    # Without surroundings, any steady ridge, such as a codec's edge, looks like a sound that they share.
    in_context = sum(not fills_clip(clip.audio, mark) for clip in clips for mark in clip.examples)
    if in_context < 3 or all(mark.band for mark in marks) or best.merit > _CONVINCING:
        return best
    to_beat = max(best.merit + _CLEARLY_BETTER, _HOPELESS)
    for focus in foci:
        if (trial := Trial(model, clips, focus)).merit > to_beat:
            best, to_beat = trial, trial.merit
    return best
