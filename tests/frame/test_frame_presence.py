import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewcall import Detector
from fewcall.audio.source import ArrayAudio
from fewcall.errors import InputError
from fewcall.events import Mark
from fewcall.methods.base import Clip
from fewcall.methods.frame import presence
from fewcall.methods.frame.model import BUNDLED


def chance(clear=4.0, doubtful=0, remoteness=0.0, n_examples=5, crowding=2.0, n_frames=10_000):
    """At one good match, among doubtful ones."""
    log_odds = np.r_[clear, np.full(doubtful, -0.5)]
    times, remote = 10.0 * np.arange(len(log_odds)), np.full(len(log_odds), remoteness)
    expected = presence.Expectation(n_examples, 1.0 if n_examples > 1 else np.inf, crowding)
    return presence.from_sounds(times, log_odds, remote, expected, n_frames)[0]


def test_a_match_proves_little_among_many_doubtful_ones_in_a_crowded_niche():
    assert chance() > 0.9
    assert chance(doubtful=60) < 0.2
    assert chance(doubtful=60, crowding=-1) > 0.9
    assert chance(doubtful=60, clear=7) > 0.5


def test_many_weak_calls_are_no_absence_where_nothing_else_is_like_them():
    assert chance(clear=0, doubtful=60, crowding=-0.7) > 0.9


def test_a_short_recording_of_a_busy_place_is_judged_as_a_long_one_is():
    assert chance(doubtful=10, n_frames=1024) == pytest.approx(chance(doubtful=40), abs=0.1)
    assert chance(n_frames=100) > 0.9


def test_a_loose_match_proves_less_unless_the_examples_are_too_few_to_tell():
    loose = [chance(doubtful=6, remoteness=1.2, n_examples=count) for count in (1, 2, 5)]
    assert loose[0] > 0.9 > loose[1] > 0.3 > loose[2]
    assert chance(doubtful=6) > 0.7


def test_another_individual_in_a_quiet_niche_is_not_shut_out():
    assert chance(clear=2, doubtful=10, remoteness=3, crowding=-1) > 0.8


@given(st.lists(st.floats(0, 10_000), max_size=30))
def test_sums_take_in_what_lies_within_reach(times):
    times = np.sort(np.round(times)) + np.arange(len(times)) / 100
    values = np.arange(len(times)) + 1.0
    near = abs(times[:, None] - times) < presence.REACH_FRAMES
    assert presence.sum_nearby(times, values) == pytest.approx(near @ values)


def test_marks_count_in_their_own_audio_alone_whatever_its_name_or_gain():
    own, other = np.random.default_rng(0).normal(0.5, 0.1, (2, 80_000)).astype(np.float32)
    clips = [Clip(ArrayAudio(own[30_000:50_000], 1000, "a.wav"), (Mark(4, 5),), first_sample=30_000)]

    def marked(samples, rate=1000, start_s=0):
        return presence.marked_times(
            clips, ArrayAudio(samples, rate, "a.wav"), start_s, start_s + 80
        ).tolist()

    assert marked(own) == marked(0.01 * own) == [34]
    assert marked(other) == marked(own[:35_000]) == marked(own, 2000) == marked(0 * own) == []
    assert marked(own, start_s=1300) == []


def test_a_mark_counts_for_ten_minutes_and_then_fades():
    minutes = np.array([0, 20, 30, 45, 50, 600])
    assert presence.from_marks(60 * minutes, np.array([1800.0])).tolist() == [0, 1, 1, 0.5, 0, 0]
    assert not presence.from_marks(60 * minutes, np.array([])).any()


def test_a_model_without_the_crowding_network_runs_but_one_that_lost_it_does_not(tmp_path, scene):
    folder = shutil.copytree(BUNDLED, tmp_path / "model")
    (folder / "crowding.onnx").unlink()
    with pytest.raises(InputError, match=r"crowding\.onnx is missing"):
        Detector.from_examples(scene.audio, scene.marks, method=folder)
    (folder / "model.json").write_text(json.dumps({"kind": "frame", "format": 1, "training": {}}))
    found = Detector.from_examples(scene.audio, scene.marks, method=folder).detect(scene.audio)
    assert len(found) == len(Detector.from_examples(scene.audio, scene.marks).detect(scene.audio)) > 5


def test_the_default_method_starts_without_scipy():
    script = "import sys, fewcall.detector, fewcall.methods.frame; sys.exit('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
