import csv
import io
from collections import Counter

import numpy as np
import pytest
import soundfile

from fewcall import Detector, InputError


def starts(events):
    found = {}
    for event in events:
        found.setdefault(event.label, []).append(round(event.start, 1))
    return found


def labels_in(result):
    assert result.code == 0, result.err
    return Counter(row["label"] for row in csv.DictReader(io.StringIO(result.out)))


@pytest.fixture(scope="module")
def expected(chorus):
    return {label: [round(start, 1) for start in own] for label, own in chorus.calls.items()}


def test_each_sound_gets_its_own_label_and_two_at_once_in_different_bands_are_kept(chorus, expected):
    assert starts(chorus.detector.detect(chorus.audio)) == expected


def test_labels_compete_at_any_threshold_whatever_the_blocks_and_workers(chorus):
    events = chorus.detector.detect(chorus.audio, threshold=0, workers=1)
    assert events == chorus.detector.detect(chorus.audio, threshold=0, workers=2, block_s=4.3)
    assert events == chorus.detector.detect(chorus.audio, threshold=0, workers=8, block_s=9)
    assert [one for one in events if one.score >= 0.5] == chorus.detector.detect(chorus.audio)
    alone = chorus.detector.only("steep").detect(chorus.audio, threshold=0)
    assert {one for one in events if one.label == "steep"} < set(alone)


def test_only_labels_in_the_same_band_are_counter_examples(chorus):
    rivals = {
        label: Counter(mark.label for mark in call.counter_examples)
        for label, call in chorus.detector.by_label.items()
    }
    assert rivals == {"high": {}, "steep": {"up": 4}, "up": {"steep": 4}}


@pytest.mark.parametrize("labels", [["up"], ["high", "up"]])
def test_a_narrowed_detector_keeps_its_scores_when_saved(chorus, tmp_path, labels):
    chorus.detector.only(*labels).save(tmp_path / "some.fewcall")
    loaded = Detector.load(tmp_path / "some.fewcall")
    assert len(loaded.examples) == 4 * len(labels)
    assert {label: call.fingerprint for label, call in loaded.by_label.items()} == {
        label: chorus.detector.by_label[label].fingerprint for label in labels
    }


def test_what_belongs_to_one_label_is_not_guessed_for_several(chorus):
    with pytest.raises(InputError, match="has 3 labels"):
        _ = chorus.detector.band
    with pytest.raises(InputError, match="no label 'wren'"):
        chorus.detector.only("wren")


def test_a_recording_too_slow_for_one_label_is_searched_for_the_others(chorus, make_audio):
    with pytest.warns(UserWarning, match="Not searched for 'high'"):
        events = chorus.detector.detect(make_audio((1, 3), 5, 12_000), rate=12_000)
    assert starts(events) == {"up": [1, 3]}


def test_the_channel_is_found_though_each_label_has_its_own_band(chorus):
    hiss = np.random.default_rng(0).normal(0, 0.01, len(chorus.samples))
    stereo = np.column_stack([hiss, chorus.samples])
    assert Detector.from_examples(stereo, chorus.marks, rate=chorus.rate, method="template").channel == 2


def test_the_commands_learn_every_label_and_label_narrows(chorus, cli, tmp_path):
    saved, picture = tmp_path / "two.fewcall", tmp_path / "found.png"
    two = ("--label", "up", "--label", "HIGH")
    learned = cli("learn", chorus.audio, "--examples", chorus.marks, *two, "-o", saved)
    assert "'high' from 4 examples" in learned.err and Detector.load(saved).labels == ("high", "up")
    detect = ("detect", chorus.audio, "--detector", chorus.saved)
    assert labels_in(cli(*detect, "--plot", picture)) == dict.fromkeys(chorus.calls, 8) and picture.exists()
    assert labels_in(cli(*detect, *two)).keys() == {"high", "up"}
    assert "Choose from" in cli(*detect, "--label", "wren").err


def test_learn_joins_detectors(chorus, cli, tmp_path):
    options = []
    for label in ("up", "steep"):
        Detector.from_examples(chorus.audio, chorus.marks, label=label).save(tmp_path / f"{label}.fewcall")
        options += ["--detector", tmp_path / f"{label}.fewcall"]
    assert cli("learn", *options, "-o", tmp_path / "both.fewcall").code == 0
    assert labels_in(cli("detect", chorus.audio, "--detector", tmp_path / "both.fewcall")) == {
        "up": 8,
        "steep": 8,
    }


def test_a_folder_of_clip_folders_teaches_each(chorus, tmp_path, expected):
    for label, own in chorus.calls.items():
        (tmp_path / label).mkdir()
        for start in own[:4]:
            clip = chorus.samples[round(start * chorus.rate) :][: chorus.rate // 5]
            soundfile.write(tmp_path / label / f"{start}.wav", clip, chorus.rate)
    assert starts(Detector.from_examples(None, tmp_path).detect(chorus.audio)) == expected
