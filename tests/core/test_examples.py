import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from fewcall import Band, Detector, InputError, Mark
from fewcall.examples import cut
from fewcall.examples.choose import select_marks


class Listening:
    """A method that only keeps its clips, for tests of what methods are given."""

    name, model_hash, threshold, notes = "listening", "listening", 0.5, ()
    least_context_s = 0.0

    def learn(self, clips):
        return self


def learn(audio, marks, **options):
    return Detector.from_examples(audio, marks, method=Listening(), **options)


def table(path, *rows, header="file,start,end,label"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join([header, *rows]) + "\n", "utf-8")
    return path


def constant(path, value, channels=1):
    """A recording that can be told from its namesakes: channel c holds value * c."""
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.ones((8000, 1)) * value * np.arange(1, channels + 1), 4000)
    return path


def heard(detector):
    return [float(clip.audio.samples[0]) for clip in detector.clips]


marks_in_100_s = st.lists(
    st.tuples(st.floats(0, 98), st.floats(0.01, 2)),
    min_size=1,
    max_size=30,
    unique_by=lambda m: round(m[0], 2),
)


@settings(max_examples=40)
@given(marks_in_100_s, st.booleans())
def test_every_mark_keeps_its_own_samples_and_no_sample_is_kept_twice(marks, exhaustive):
    ramp = np.arange(100_000, dtype=np.float32) / 2**17
    marks = [(start, start + length) for start, length in marks]
    detector = learn(ramp, marks, rate=1000, exhaustive=exhaustive)
    assert np.allclose([(mark.start, mark.end) for mark in detector.examples], sorted(marks))
    kept = np.concatenate([clip.audio.samples for clip in detector.clips])
    assert (np.diff(kept) > 0).all()
    for excerpt in detector.excerpts:
        audio = excerpt.clip.audio
        assert np.array_equal(audio.samples, ramp[excerpt.clip.first_sample :][: audio.n_samples])
    known_s = sum(clip.exhaustive_s for clip in detector.clips)
    assert known_s == pytest.approx(max(end for _, end in marks) if exhaustive else 0)


def test_context_shrinks_and_then_marks_are_thinned_to_stay_within_the_budget(monkeypatch):
    monkeypatch.setattr(cut, "SAMPLE_BUDGET", 20_000)
    audio = np.ones(1_000_000, np.float32)
    few = learn(audio, [(100 * n, 100 * n + 1) for n in range(1, 6)], rate=1000)
    many = learn(audio, [(10 * n, 10 * n + 1) for n in range(1, 90)], rate=1000)
    assert (len(few.examples), few.notes) == (5, [])
    assert 5 < len(many.examples) <= 10 and "of the 89 were used" in many.notes[0]
    assert many.examples[0].start < 100 and many.examples[-1].start > 800
    for detector in (few, many):
        assert sum(clip.audio.n_samples for clip in detector.clips) <= 20_000


def test_one_very_long_mark_brings_little_context(monkeypatch):
    monkeypatch.setattr(cut, "SAMPLE_BUDGET", 6000)
    (clip,) = learn(np.zeros(100_000, np.float32), [(40, 50)], rate=1000).clips
    assert clip.audio.n_samples == 12_000


def test_500_examples_are_all_used():
    marks = [(2 * n + 1, 2 * n + 1.2) for n in range(500)]
    assert len(learn(np.zeros(48_000 * 1001, np.float32), marks, rate=48_000).examples) == 500


def test_the_recording_beside_the_table_outranks_a_namesake_given_as_audio(tmp_path):
    constant(tmp_path / "north/x.wav", 0.25)
    elsewhere = constant(tmp_path / "south/x.wav", 0.5)
    assert heard(learn(elsewhere, table(tmp_path / "north/marks.csv", "x.wav,0.5,1,owl"))) == [0.25]


@pytest.mark.parametrize("named", [r"D:\field\south\X.WAV", "/old/south/x.wav", "south/x.flac"])
def test_a_foreign_path_finds_the_recording_by_its_nearest_folders(tmp_path, named):
    audio = [constant(tmp_path / "north/x.wav", 0.25), constant(tmp_path / "south/x.wav", 0.5)]
    assert heard(learn(audio, table(tmp_path / "tables/marks.csv", f"{named},0.5,1,owl"))) == [0.5]


def test_an_ambiguous_name_lists_the_candidates(tmp_path):
    audio = [constant(tmp_path / "north/x.wav", 0.25), constant(tmp_path / "south/x.wav", 0.5)]
    with pytest.raises(InputError, match=r"line 2: x.wav could be any of .*north/x.wav, .*south/x.wav"):
        learn(audio, table(tmp_path / "marks.csv", "x.wav,0.5,1,owl"))


def test_marks_that_name_no_recording_belong_to_the_first_given_but_never_to_a_folder(tmp_path):
    audio = [constant(tmp_path / "in/b.wav", 0.25), constant(tmp_path / "in/a.wav", 0.5)]
    assert heard(learn(audio, [(0.5, 1)])) == [0.25]
    with pytest.raises(InputError, match="names no recording"):
        learn(tmp_path / "in", [(0.5, 1)])


def test_the_marks_channel_is_used_unless_overridden(tmp_path):
    audio = constant(tmp_path / "x.wav", 0.125, channels=3)
    marks = [Mark(0.5, 1, channel=2)]
    assert (heard(learn(audio, marks)), learn(audio, marks).channel) == ([0.25], 2)
    assert heard(learn(audio, marks, channel=3)) == [0.375]
    assert heard(learn(audio, [(0.5, 1)])) == [0.125]


def test_a_table_of_a_time_expanded_recording_is_read_in_the_time_that_editors_show(tmp_path):
    marks = table(tmp_path / "bat.csv", "1,1.5,500,900", header="start,end,low_hz,high_hz")
    (mark,) = learn(constant(tmp_path / "x.wav", 0.5), marks, time_expansion=10).examples
    assert (mark.start, mark.end, *mark.band) == pytest.approx((0.1, 0.15, 5000, 9000))


def test_a_folder_of_clips_gives_one_example_each(tmp_path):
    for number in (1, 2):
        constant(tmp_path / f"owl/{number}.wav", number / 4)
    detector = learn(None, tmp_path / "owl")
    assert (detector.label, heard(detector)) == ("owl", [0.25, 0.5])
    assert [(mark.start, mark.end) for mark in detector.examples] == [(0, 2)] * 2


@pytest.mark.parametrize(
    ("mark", "message"),
    [
        (Mark(1, 0.5), "before it starts"),
        (Mark(1, 1), "has no duration"),
        (Mark(-1, 1), "from the recording's start"),
        (Mark(float("nan"), 1), "from the recording's start"),
        (Mark(1, 3), "x.wav lasts 2 s"),
        (Mark(1, 1.0001), "under 4 samples"),
        (Mark(0, 1, band=Band(3000, 4000)), "holds nothing above 2000 Hz"),
        (Mark(0, 1, band=Band(900, 100)), "Correct its frequencies"),
        (Mark(0, 1, file="gone.wav"), "gone.wav was not found"),
        ("soon", "Give a fewcall.Mark"),
    ],
)
def test_a_bad_mark_is_named_with_its_remedy(tmp_path, mark, message):
    with pytest.raises(InputError, match=f"^mark 2.*{message}"):
        learn(constant(tmp_path / "x.wav", 0.5), [Mark(0.1, 0.3), mark])


def test_a_box_that_overhangs_a_little_is_trimmed(tmp_path):
    (mark,) = learn(constant(tmp_path / "x.wav", 0.5), [(1, 2.01, 100, 2400)]).examples
    assert (mark.end, mark.band) == (2, (100, 2000))


def test_labels_are_chosen_or_listed():
    marks = [Mark(0, 1, "owl"), Mark(1, 2, "owl"), Mark(2, 3, "Wind")]
    assert select_marks(marks).labels == select_marks(marks, label=["wind", "owl"]).labels == ("Wind", "owl")
    with pytest.raises(InputError, match=r"several labels: 'owl' \(2\), '' \(1\)"):
        select_marks([*marks[:2], Mark(2, 3)])
    with pytest.raises(InputError, match=r"no label 'frog'\. Choose from: 'owl'"):
        select_marks(marks, label="frog")
    with pytest.raises(InputError, match="both the examples and the counter-examples"):
        select_marks(marks, label="owl", counter_label="owl")
    selection = select_marks(marks, counter_label="wind")
    assert (selection.label, len(selection.examples), len(selection.counter_examples)) == ("owl", 2, 1)
    assert "'Owl'" in select_marks([*marks, Mark(3, 4, "Owl")], label="owl").notes[0]
    assert select_marks([(0, 1)], label="owl").label == "owl"


def labelled(marks):
    return [(round(mark.start, 6), mark.label) for mark in marks]


def test_unlabelled_marks_and_checked_stretches_are_no_labels_and_numbered_marks_are_queried():
    marks = [Mark(0, 1, "1"), Mark(1, 2, "2"), Mark(2, 3), Mark(0, 9, "checked")]
    selection = select_marks(marks)
    assert selection.labels == ("1", "2")
    assert "without a label were left out" in selection.notes[0] and "of its own" in selection.notes[1]


def test_too_many_labels_are_refused_before_any_audio_is_read():
    marks = [Mark(n, n + 1, f"kind {n}") for n in range(101)]
    with pytest.raises(InputError, match=r"101 labels, and the limit is 100\. Choose some with --label"):
        learn("missing.wav", marks)


def test_among_several_labels_a_no_concerns_its_own_and_a_new_example_relabels(scene):
    a, b, c, d, e, *_ = scene.calls
    marks = [Mark(*a, "x"), Mark(*b, "x"), Mark(*c, "y")]
    first = learn(scene.audio, marks, counter_examples=[Mark(*d, "y"), Mark(*e, "wind")])
    assert labelled(first.by_label["x"].counter_examples) == [(4.1, "y"), (7.6, "")]
    assert labelled(first.by_label["y"].counter_examples) == [(1, "x"), (2.7, "x"), (6, "y"), (7.6, "")]
    second = first.with_marks(scene.audio, [Mark(*b, "Y"), Mark(*d, "z")], [Mark(*a, "y")])
    assert labelled(second.examples) == [(1, "x"), (2.7, "y"), (4.1, "y"), (6, "z")]
    assert labelled(second.counter_examples) == [(1, "y"), (6, "y"), (7.6, "")]
    assert labelled(first.with_marks(scene.audio, [d], label="x").examples)[-1] == (6, "x")
    with pytest.raises(InputError, match="has no label, and the detector has several"):
        first.with_marks(scene.audio, [d])
    with pytest.raises(InputError, match="leave 'y' no example"):
        first.with_marks(scene.audio, [], [Mark(*c, "y")])


def test_a_table_of_verdicts_reaches_every_label_and_not_cannot_name_one(scene, tmp_path):
    first = learn(scene.audio, [Mark(*scene.calls[0], "x"), Mark(*scene.calls[1], "y")])
    rows = "dusk.wav,6,6.2,x,yes", "dusk.wav,7.6,7.8,y,no"
    verdicts = table(tmp_path / "verdicts.csv", *rows, header="file,start,end,label,verdict")
    second = first.with_marks(None, verdicts)
    assert (labelled(second.examples)[-1], labelled(second.counter_examples)) == ((6, "x"), [(7.6, "y")])
    with pytest.raises(InputError, match="'x' cannot label both"):
        first.with_marks(None, verdicts, counter_label="x")


def test_a_new_label_inherits_neither_the_background_nor_the_counter_examples_of_an_old_one(scene, tmp_path):
    owl = learn(scene.audio, scene.calls[:3], counter_examples=[scene.calls[5]], label="owl", exhaustive=True)
    frogs = table(tmp_path / "frogs.csv", "dusk.wav,6,6.2,frog")
    added = owl.with_marks(None, frogs, label=["owl", "frog"])
    for both in (added, Detector.join([owl, learn(None, frogs)])):
        assert both.labels == ("frog", "owl") and "background no longer" in both.notes[0]
        assert not any(clip.exhaustive_s for clip in both.clips)
        assert [mark.start for mark in both.by_label["frog"].counter_examples] == pytest.approx([1, 2.7, 4.1])
    merged = owl.with_marks(None, frogs, label="frog")
    assert merged.labels == ("owl",) and "were added to 'owl'" in merged.notes[0]


def test_each_label_is_fully_marked_only_up_to_its_own_last_mark(scene):
    marks = [Mark(*scene.calls[0], "common"), Mark(*scene.calls[4], "rare")]
    both = learn(scene.audio, marks, exhaustive=True).by_label.values()
    assert [sum(clip.exhaustive_s for clip in one.clips) for one in both] == pytest.approx(
        [1.2, 7.8], abs=1e-3
    )


@settings(max_examples=25)
@given(st.lists(st.integers(1, 40), min_size=2, max_size=6))
def test_within_the_budget_every_label_keeps_its_share_and_holds_no_copy_of_the_audio(numbers):
    names = [str(label) for label, number in enumerate(numbers) for _ in range(number)]
    marks = [Mark(4 * n, 4 * n + 1, name) for n, name in enumerate(names)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cut, "SAMPLE_BUDGET", 8000)
        detector = learn(np.ones(100_000, np.float32), marks, rate=100)
    assert sum(clip.audio.n_samples for clip in detector.clips) <= 8000
    kept = [len(call.examples) for call in detector.by_label.values()]
    assert kept == [min(number, max(kept)) for number in numbers]
    for clip in (clip for call in detector.by_label.values() for clip in call.clips):
        assert any(np.shares_memory(clip.audio.samples, whole.audio.samples) for whole in detector.clips)


def test_further_marks_rejoin_their_recording_and_overrule_old_ones(scene):
    first = learn(scene.audio, scene.calls[:3], exhaustive=True)
    second = first.with_marks(scene.audio, [scene.calls[5]], [scene.calls[0]])
    assert [round(mark.start, 6) for mark in second.examples] == [2.7, 4.1, 10.2]
    assert [mark.start for mark in second.counter_examples] == [1.0]
    assert [clip.exhaustive_s for clip in second.clips] == [4.3]
    assert len(first.examples) == 3 and first.fingerprint != second.fingerprint


def test_further_marks_on_a_namesake_stay_apart(tmp_path):
    first = learn(constant(tmp_path / "north/x.wav", 0.25), [(0.5, 1)])
    second = first.with_marks(constant(tmp_path / "south/x.wav", 0.5), [(0.5, 1)])
    assert heard(second) == [0.25, 0.5]


def test_integer_and_multichannel_arrays_are_understood():
    stereo = np.column_stack([np.full(4000, 8192, np.int16), np.full(4000, -16384, np.int16)])
    assert heard(learn(stereo, [(0.5, 1)], rate=2000)) == [0.25]
    assert heard(learn(stereo, [(0.5, 1)], rate=2000, channel=2)) == [-0.5]
    with pytest.raises(InputError, match=r"\(samples, channels\)"):
        learn(stereo.T, [(0.5, 1)], rate=2000)
    with pytest.raises(InputError, match="pass rate="):
        learn(stereo, [(0.5, 1)])
    with pytest.raises(InputError, match="NaN"):
        learn(np.full(4000, np.nan), [(0.5, 1)], rate=2000)


@pytest.mark.parametrize(
    ("name", "audio", "level"),
    [
        ("dusk.Table.1.selections.txt", ["night.wav"], 0.25),
        ("dusk.Table.1.selections.txt", ["south/dusk.wav"], 0.25),
        ("south/dusk.Table.1.selections.txt", ["dusk.wav", "south/dusk.wav"], 0.125),
        ("tables/dusk.Table.2.selections.txt", ["night.wav", "dusk.wav"], 0.25),
        ("gone.Table.1.selections.txt", ["night.wav"], 0.5),
        ("dusk.txt", ["night.wav", "dusk.wav"], 0.25),
        ("dusk.wav.csv", [], 0.25),
        ("dusk.csv", ["."], 0.25),
        ("dusk.csv", ["night.wav"], 0.5),
        ("dusk.csv", ["south/dusk.wav"], 0.125),
        ("owl.csv", ["night.wav", "dusk.wav"], 0.5),
    ],
)
def test_a_table_named_after_a_recording_is_not_laid_over_another(tmp_path, name, audio, level):
    for file, value in (("dusk.wav", 0.25), ("night.wav", 0.5), ("south/dusk.wav", 0.125)):
        constant(tmp_path / file, value)
    marks = table(tmp_path / name, "0.5,1", header="start,end")
    assert heard(learn([tmp_path / file for file in audio], marks)) == [level]


def test_marks_on_a_dead_channel_are_pointed_out():
    stereo = np.column_stack([np.zeros(8000), np.ones(8000)])
    assert "mark 1: this example is digital silence" in learn(stereo, [(0.5, 1)], rate=4000).notes[0]
    assert learn(stereo, [(0.5, 1)], rate=4000, channel=2).notes == []


def test_a_table_of_results_in_another_folder_finds_recordings_from_the_working_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    constant(tmp_path / "north/x.wav", 0.25)
    assert heard(learn(None, table(tmp_path / "results/found.csv", "north/x.wav,0.5,1,owl"))) == [0.25]


def test_selections_drawn_on_every_channel_choose_the_loudest(tmp_path):
    marks = [Mark(0.5, 1, channel=channel) for channel in (1, 2)]
    assert learn(constant(tmp_path / "x.wav", 0.125, channels=2), marks).channel == 2
