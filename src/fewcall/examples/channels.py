"""Choosing the channel for marks that name none."""

from collections.abc import Sequence

import numpy as np

from fewcall.audio.source import Audio
from fewcall.events import Mark
from fewcall.features.contrast import contrast_db, frequencies_for, typical_duration
from fewcall.inputs import AudioInput

_MOST_MEASURED = 10
# Channels that all hold the call must not take turns from one recording to the next.
_LEAST_GAIN_DB, _LEAST_RATIO = 5.0, 2.0


def channel_with_sound(source: AudioInput, audio: Audio, usual: int, examples: Sequence[Mark]) -> int:
    """`usual`, which `audio` is, unless the examples stand out far more on another channel."""
    if not examples or (n_channels := _n_channels(source, audio)) == 1:
        return usual
    contrasts = {usual: _shared_contrast_db(audio, examples)}
    for channel in range(1, n_channels + 1):
        if channel != usual:
            with source.open(channel) as (other, _):
                contrasts[channel] = _shared_contrast_db(other, examples)
    best = max(contrasts, key=contrasts.__getitem__)
    needed = max(contrasts[usual] + _LEAST_GAIN_DB, contrasts[usual] * _LEAST_RATIO)
    return best if contrasts[best] > needed else usual


def _n_channels(source: AudioInput, audio: Audio) -> int:
    if isinstance(source.source, np.ndarray):
        return 1 if source.source.ndim == 1 else source.source.shape[1]
    return getattr(audio, "channels", 1) if source.path else 1


def _shared_contrast_db(audio: Audio, examples: Sequence[Mark]) -> float:
    """Label by label, as each has its own band."""
    labels = sorted({mark.label for mark in examples})[:_MOST_MEASURED]
    groups = [[mark for mark in examples if mark.label == label] for label in labels]
    return float(np.median([_contrast_db(audio, group) for group in groups]))


def _contrast_db(audio: Audio, examples: Sequence[Mark]) -> float:
    examples = examples[:: -(-len(examples) // _MOST_MEASURED)]
    duration_s = typical_duration(examples)
    hertz = frequencies_for(duration_s, audio.rate)
    return float(np.median([contrast_db(audio, mark, duration_s, hertz) for mark in examples], axis=0).max())
