from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fewcall.audio.source import ArrayAudio
from fewcall.events import Band, Mark
from fewcall.features.scaled import Scale
from fewcall.matching import match
from fewcall.methods.base import Clip, as_rows
from fewcall.methods.frame import FrameMethod
from fewcall.methods.frame.edges import Edges

RATE, HOP_S = 32_000, 0.01
SCALE, BAND = Scale(HOP_S, 3000, 12_000), Band(2000, 4000)
ANYWHERE = (0, np.inf)


def calls_at(starts, seed=0):
    lengths = np.random.default_rng(seed).uniform(0.07, 0.11, len(starts))
    return np.column_stack([starts, starts + lengths])


CALLS = calls_at(0.5 + 0.3137 * np.arange(20))


def sing(calls=CALLS, *, rate=RATE, level=0.2, noise=0.005, fade_s=1e-4):
    """Sweeps from 2 to 4 kHz that begin at once, and whose last `fade_s` die away by 40 dB."""
    samples = np.random.default_rng(0).normal(0, noise, round((calls.max() + 0.5) * rate))
    for start, end in calls:
        t = np.arange(round((end - start) * rate)) / rate
        fade = 10 ** (-2 * (1 - t[::-1] / fade_s).clip(0))
        first = round(start * rate)
        samples[first : first + len(t)] += level * fade * np.sin(2 * np.pi * (2000 + 1000 * t / t[-1]) * t)
    return ArrayAudio(samples.astype(np.float32), rate)


def learn(audio, marks):
    return Edges([Clip(audio, tuple(Mark(*mark) for mark in marks))], SCALE, BAND)


def roughly(calls, score=0.9):
    """Boxes that are up to a frame out."""
    slips = np.random.default_rng(1).uniform(-HOP_S, HOP_S, calls.shape)
    return np.column_stack([calls + slips, np.full(len(calls), score)])


@pytest.mark.parametrize("margins", [(0, 0), (-0.004, 0.006), (0.003, 0)])
def test_edges_are_placed_with_the_margins_of_the_marks(margins):
    audio, marked = sing(), CALLS + margins
    refined = learn(audio, marked[:5]).refine(audio, roughly(marked), ANYWHERE)
    assert refined[:, :2] == pytest.approx(marked, abs=0.0015)


@pytest.mark.parametrize("early_s", [0.012, 0.025])
def test_a_fading_call_ends_at_the_level_where_the_marks_end(early_s):
    audio, marked = sing(fade_s=0.04), CALLS - [0, early_s]
    refined = learn(audio, marked[:5]).refine(audio, roughly(marked), ANYWHERE)
    assert np.median(abs(refined[:, 1] - marked[:, 1])) < HOP_S / 4


@pytest.mark.parametrize(("rate", "gain"), [(16_000, 1), (96_000, 1), (RATE, 1e-4), (RATE, 3e4)])
def test_the_manner_carries_over_to_other_rates_and_gains(rate, gain):
    other = sing(rate=rate, level=0.2 * gain, noise=0.005 * gain)
    refined = learn(sing(), CALLS[:5]).refine(other, roughly(CALLS), ANYWHERE)
    assert refined[:, :2] == pytest.approx(CALLS, abs=0.002)


@pytest.mark.filterwarnings("error")
def test_calls_in_digital_silence_are_refined_and_silence_itself_is_left_alone():
    audio, boxes = sing(noise=0), roughly(CALLS)
    edges = learn(audio, CALLS[:5])
    assert edges.refine(audio, boxes, ANYWHERE)[:, :2] == pytest.approx(CALLS, abs=0.002)
    silence = sing(noise=0, level=0)
    np.testing.assert_array_equal(edges.refine(silence, boxes, ANYWHERE), boxes)
    assert not learn(silence, CALLS[:5]).refined.any()


@pytest.mark.parametrize(
    ("level", "marks"),
    [
        pytest.param(0.0005, CALLS[:5], id="faint"),
        pytest.param(0.2, CALLS[:5] + np.outer([0.002, 0.03, 0.012, 0.02, 0.025], [-1, 1]), id="loose"),
        pytest.param(0.2, CALLS[:5].mean(axis=1, keepdims=True) + np.array([-0.05, 0.05]), id="one width"),
        pytest.param(0.2, CALLS[:2], id="two marks"),
    ],
)
def test_boxes_are_left_alone_when_the_marks_show_no_manner(level, marks):
    audio, boxes = sing(level=level), roughly(CALLS)
    np.testing.assert_array_equal(learn(audio, marks).refine(audio, boxes, ANYWHERE), boxes)


def test_sharp_onsets_are_refined_though_the_offsets_were_marked_loosely():
    audio, boxes = sing(), roughly(CALLS)
    marks = CALLS[:5] + np.outer([0.002, 0.03, 0.012, 0.02, 0.025], [0, 1])
    refined = learn(audio, marks).refine(audio, boxes, ANYWHERE)
    assert refined[:, 0] == pytest.approx(CALLS[:, 0], abs=0.0015)
    np.testing.assert_array_equal(refined[:, 1], boxes[:, 1])


def test_weak_candidates_and_calls_under_the_level_keep_their_boxes():
    edges = learn(sing(), CALLS[:5])
    for audio, boxes in ((sing(), roughly(CALLS, score=0.1)), (sing(level=0.0005), roughly(CALLS))):
        np.testing.assert_array_equal(edges.refine(audio, boxes, ANYWHERE), boxes)


@pytest.fixture(scope="module")
def taught():
    audio = sing()
    return learn(audio, CALLS[:5]), audio


@given(start=st.floats(0, 7), length=st.floats(0.001, 0.5), slack=st.floats(1e-6, 0.02))
def test_any_box_stays_a_box_in_its_recording_with_its_onset_in_range(taught, start, length, slack):
    edges, audio = taught
    duration_s = audio.n_samples / RATE
    box = np.array([[start, start + length, 0.9]]).clip(max=[duration_s - 0.001, duration_s, 1])
    [(onset, offset, _)] = edges.refine(audio, box, (box[0, 0] - slack, box[0, 0] + slack))
    assert 0 <= onset < offset <= duration_s and abs(onset - box[0, 0]) <= slack


def search(searcher, audio, threshold=0.5, **span):
    steps = searcher.search(audio, threshold=threshold, **span)
    return as_rows(np.concatenate([found for _, found in steps]))


@pytest.fixture(scope="module")
def song():
    calls = calls_at(0.5 + 0.3137 * np.arange(150))
    audio = sing(calls)
    marks = tuple(Mark(start, end, band=Band(1900, 4100)) for start, end in calls[:5])
    searcher = FrameMethod().learn([Clip(audio, marks)])
    return searcher, audio, calls, search(searcher, audio)


def test_a_search_gives_the_edges_and_frequency_limits_of_the_marks(song):
    _, _, calls, found = song
    reference = match(calls, found).reference
    assert (reference >= 0).sum() > 140
    assert np.quantile(abs(found[:, :2] - calls[reference])[reference >= 0], 0.9) < 0.001
    assert np.median(found[:, 3:], axis=0) == pytest.approx([1900, 4100], rel=0.03)


@settings(max_examples=4)
@given(st.lists(st.integers(0, 139), min_size=1, max_size=3, unique=True), st.floats(-0.005, 0.005))
def test_cuts_beside_onsets_and_a_lower_threshold_change_no_event(song, cuts, beside_s):
    searcher, audio, _, whole = song
    edges = [0, *(whole[sorted(cuts), 0] + beside_s), None]
    parts = np.vstack([search(searcher, audio, 0.05, start_s=a, stop_s=b) for a, b in pairwise(edges)])
    np.testing.assert_array_equal(parts[parts[:, 2] >= 0.5], whole)
