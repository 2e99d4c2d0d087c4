"""Quiet frames are skipped, and no sound is."""

import numpy as np
import pytest

from fewcall.methods.frame.activity import active_frames


def noise(seed, n_frames=2000):
    return np.random.default_rng(seed).normal(0.1, 0.08, (n_frames, 16)).astype(np.float32)


@pytest.mark.parametrize("seed", range(5))
def test_faint_sounds_are_kept_with_their_surroundings_and_much_noise_is_not(seed):
    levels = noise(seed)
    for first in (0, 700, 1996):
        levels[first : first + 4, seed] += 0.4
    active = set(active_frames(levels).tolist())
    assert active >= {*range(12), *range(692, 712), *range(1988, 2000)}
    assert len(active) < 1300 and max(active) == 1999


def test_an_unbroken_chorus_and_a_short_file_are_kept_whole():
    assert len(active_frames(noise(0) + 0.7)) == 2000
    assert len(active_frames(noise(0, 100))) == 100
