import threading

import numpy as np
import pytest
import soundfile
import threadpoolctl

from fewcall import AudioError, BandError, Detector, InputError
from fewcall.audio import ArrayAudio
from fewcall.cores import one_blas_thread
from fewcall.inputs import list_inputs
from fewcall.matching import match
from fewcall.methods.base import as_found
from fewcall.searching import SPANS_AHEAD, Target, flood_warning, search_together
from fewcall.spans import Span, search_span


@pytest.fixture
def detector(scene):
    return Detector.from_examples(scene.audio, scene.marks)


def counts(calls, events):
    return match(np.array(calls), np.array([(event.start, event.end) for event in events])).counts


def test_five_marks_find_every_call_the_marked_ones_included(scene, detector):
    events = detector.detect(scene.audio)
    assert counts(scene.calls, events).f == 1
    assert {(event.file, event.label, event.channel) for event in events} == {
        (scene.audio.as_posix(), "owl", 1)
    }


@pytest.mark.parametrize(("block_s", "workers"), [(0.7, 2), (3.3, 1), (7, 3), (1000, 2)])
def test_events_do_not_depend_on_the_blocks_or_the_workers(scene, detector, block_s, workers):
    expected = detector.detect(scene.audio, threshold=0.05, workers=1)
    assert detector.detect(scene.audio, threshold=0.05, block_s=block_s, workers=workers) == expected


def test_a_recording_at_another_rate_is_searched_unless_too_slow_for_the_call(scene, detector, make_audio):
    assert counts(scene.calls, detector.detect(make_audio(rate=44_100, seed=1), rate=44_100)).f == 1
    with pytest.raises(BandError):
        detector.detect(np.zeros(4000, np.float32), rate=2000)


@pytest.mark.parametrize("n_samples", [0, 1, 800, 160_000])
def test_silence_and_very_short_audio_give_nothing(detector, n_samples):
    assert detector.detect(np.zeros(n_samples, np.float32), rate=16_000) == []


def test_the_examples_channel_is_searched_where_a_recording_has_it(scene, tmp_path):
    stereo = tmp_path / "stereo.wav"
    soundfile.write(stereo, np.column_stack([0 * scene.samples, scene.samples]), scene.rate)
    detector = Detector.from_examples(stereo, scene.marks, channel=2)
    assert [event.channel for event in detector.detect([stereo, scene.audio])] == [2] * 10 + [1] * 10
    assert detector.detect(stereo, channel=1) == []


def test_python_callers_hear_of_unread_and_cut_recordings(scene, detector, tmp_path):
    with pytest.raises(AudioError, match=r"gone\.wav"):
        detector.detect([scene.audio, tmp_path / "gone.wav"])
    (tmp_path / "cut.wav").write_bytes(scene.audio.read_bytes()[:100_000])
    with pytest.warns(UserWarning, match=r"cut\.wav"):
        detector.detect(tmp_path / "cut.wav")
    with pytest.raises(InputError, match="from 0 to 1"):
        detector.detect(scene.audio, threshold=50)


class Ticking:
    """Finds an event at the start of each span, and fails from `fails_at_s` in the recording called "bad"."""

    span_s, fails_at_s = 1.0, 3.0

    def __init__(self):
        self.started = 0

    def search(self, audio, *, threshold, start_s, stop_s):
        self.started += 1
        if audio.name == "bad" and start_s >= self.fails_at_s:
            raise AudioError("the drive vanished")
        yield start_s + 1, as_found([(start_s, start_s + 0.5, 1, 0, 1)])


def sweep(searcher, seconds, *names):
    sources = list_inputs([ArrayAudio(np.zeros(seconds, np.float32), 1, name) for name in names])
    return search_together([Target(searcher, "tick", 0.5)], sources, workers=2, block_s=1)


def test_a_failure_midway_keeps_what_came_before_and_the_next_recording():
    steps = list(sweep(Ticking(), 20, "bad", "good"))
    events = [(event.file, event.start) for step in steps for event in step.events]
    assert events == [("bad", s) for s in range(3)] + [("good", s) for s in range(20)]
    finished = [(step.search.searched_s, bool(step.search.error)) for step in steps if step.finished]
    assert finished == [(3, True), (20, False)]


def test_searchers_that_share_a_span_find_what_each_finds_alone_and_decode_it_once(scene, detector):
    class Counted(ArrayAudio):
        def read(self, start, stop):
            read.append(stop - start)
            return super().read(start, stop)

    read, span = [], Span(3, 15)
    template = Detector.from_examples(scene.audio, scene.marks, method="template")
    searchers = [(detector.searcher, 0.3), (template.searcher, 0.4)]
    together = search_span(Counted(scene.samples, scene.rate), searchers, span)
    assert sum(read) <= len(scene.samples)
    for searcher, result in zip(searchers, together, strict=True):
        [alone] = search_span(ArrayAudio(scene.samples, scene.rate), [searcher], span)
        assert result.found.tolist() == alone.found.tolist() != [] and result.reached_s == 15


def test_workers_stay_a_few_spans_ahead_and_stop_when_abandoned():
    searcher, before = Ticking(), threading.active_count()
    steps = sweep(searcher, 10_000, "long")
    next(steps)
    steps.close()
    assert searcher.started <= 2 * SPANS_AHEAD
    assert threading.active_count() <= before


@pytest.mark.parametrize(("seconds", "recordings", "n_spans"), [(3, 1, 2), (3, 2, 2), (9, 1, 4)])
def test_the_spans_come_out_even_among_the_workers(seconds, recordings, n_spans):
    sources = list_inputs([np.zeros(seconds, np.float32)] * recordings, rate=1)
    assert len(list(search_together([Target(Ticking(), "tick", 0.5)], sources, workers=2))) == n_spans


def test_with_many_targets_the_workers_share_one_span_and_its_audio_at_a_time():
    threads, spans = set(), []

    class Noting(Ticking):
        def search(self, audio, *, start_s, **more):
            spans.append(start_s)
            threads.add(threading.current_thread())
            together.wait(60)  # passes only if two targets run side by side
            yield from super().search(audio, start_s=start_s, **more)

    together = threading.Barrier(2)
    targets = [Target(Noting(), str(number), 0.5, detector=number) for number in range(50)]
    steps = search_together(targets, list_inputs(np.zeros(4, np.float32), rate=1), workers=4, block_s=1)
    assert [len(step.events) for step in steps] == [50] * 4
    assert spans == sorted(spans) and 2 <= len(threads) <= 4


def test_blas_is_limited_while_anyone_searches_and_then_restored():
    def threads():
        return min(
            pool["num_threads"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"
        )

    if not any(pool["user_api"] == "blas" for pool in threadpoolctl.threadpool_info()):
        pytest.skip("NumPy's BLAS has no thread setting here")
    with threadpoolctl.threadpool_limits(2, "blas"):
        first, second = one_blas_thread(), one_blas_thread()
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert threads() == 1
        second.__exit__(None, None, None)
        assert threads() == 2


def test_a_flood_is_told_from_a_busy_dawn():
    assert "85%" in flood_warning(500, 51, 60)
    assert flood_warning(100, 20, 60) is None
    assert flood_warning(1, 2, 2) is None


def test_integers_of_any_width_give_the_same_calls(scene):
    detector = Detector.from_examples(scene.audio, scene.marks)
    for kind in (np.int16, np.int32, np.int64):
        assert len(detector.detect((scene.samples * 32767).astype(kind), rate=scene.rate)) == len(scene.calls)


def test_a_glob_is_searched_and_impossible_options_are_refused(scene):
    detector = Detector.from_examples(scene.audio, scene.marks)
    assert detector.detect(scene.audio.parent.glob("*.wav")) == detector.detect(scene.audio)
    with pytest.raises(InputError, match="no audio"):
        detector.detect(scene.audio.parent.glob("*.flac"))
    for option, message in (("channel", "count from 1"), ("workers", "every core"), ("time_expansion", "10")):
        with pytest.raises(InputError, match=message):
            detector.detect(scene.samples, rate=scene.rate, **{option: 0})
