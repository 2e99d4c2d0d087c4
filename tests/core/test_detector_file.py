import io
import json
import pickle
import shutil
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fewcall.methods.frame
from fewcall import Detector, FewcallError, InputError
from fewcall.detector_file import MANIFEST, MAX_FILE_BYTES, read_detector


@pytest.fixture(scope="module")
def small(make_audio, tmp_path_factory):
    """The bytes of a detector file with one short clip."""
    path = tmp_path_factory.mktemp("small") / "small.fewcall"
    samples = make_audio([0.1], 0.6, 8000)
    Detector.from_examples(samples, [(0.1, 0.3, 1900, 3600)], counter_examples=[(0.4, 0.5)], rate=8000).save(
        path
    )
    return path.read_bytes()


def rewritten(data, change=lambda manifest: None, **entries):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(files[MANIFEST])
    change(manifest)
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (files | {MANIFEST: json.dumps(manifest)} | entries).items():
            archive.writestr(name, content)
    return stream.getvalue()


@pytest.mark.parametrize(("rate", "gain"), [(16_000, 1), (16_000, 1e-4), (16_000, 3e4), (96_002, 1)])
def test_a_saved_or_pickled_detector_finds_exactly_the_same_events(make_audio, tmp_path, rate, gain):
    samples = make_audio([0.5, 1.5, 2.5, 3.5], 4.5, rate) * gain
    detector = Detector.from_examples(samples, [(0.5, 0.7), (1.5, 1.7)], rate=rate, label="hibou é")
    detector.save(tmp_path / "owl.fewcall")
    events = detector.detect(samples, rate=rate, threshold=0.1)
    assert len(events) >= 4
    for copy in (Detector.load(tmp_path / "owl.fewcall"), pickle.loads(pickle.dumps(detector))):
        assert copy.fingerprint == detector.fingerprint
        assert copy.detect(samples, rate=rate, threshold=0.1) == events


def test_saving_again_gives_the_same_bytes(small, tmp_path):
    (tmp_path / "a.fewcall").write_bytes(small)
    Detector.load(tmp_path / "a.fewcall").save(tmp_path / "b.fewcall")
    assert (tmp_path / "b.fewcall").read_bytes() == small


def test_saving_never_replaces_the_marks_or_the_recording(scene):
    detector = Detector.from_examples(scene.audio, scene.marks)
    for path in (scene.audio, scene.marks):
        with pytest.raises(InputError, match="would replace the input"):
            detector.save(path)


def test_another_model_drops_the_threshold_and_validation_and_says_so(small, tmp_path):
    path = tmp_path / "owl.fewcall"
    validated = {"threshold": 0.8, "validation": {"precision": 0.9}}
    path.write_bytes(rewritten(small, lambda manifest: manifest.update(validated)))
    same = Detector.load(path)
    assert (same.threshold, same.validation) == (0.8, {"precision": 0.9})
    path.write_bytes(rewritten(small, lambda manifest: manifest.update(validated, model_hash="older")))
    other = Detector.load(path)
    assert (other.threshold, other.validation) == (0.5, None)
    assert "scores will differ" in other.notes[0]


def test_a_detector_moves_together_with_its_trained_model(scene, tmp_path):
    shutil.copytree(Path(fewcall.methods.frame.__file__).parent / "weights", tmp_path / "old/model")
    Detector.from_examples(scene.audio, scene.marks, method=tmp_path / "old/model").save(
        tmp_path / "old/a.fewcall"
    )
    (tmp_path / "old").rename(tmp_path / "new")
    assert (
        Detector.load(tmp_path / "new/a.fewcall").method.folder.resolve() == tmp_path.resolve() / "new/model"
    )
    shutil.copy(tmp_path / "new/a.fewcall", tmp_path)
    with pytest.raises(InputError, match="Give the model's folder with --method"):
        Detector.load(tmp_path / "a.fewcall")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"start,end\n1,2\n", "is not a fewcall detector"),
        (lambda data: data[: len(data) // 2], "is damaged"),
        (lambda data: rewritten(data, lambda m: m.update(format=3)), "newer fewcall"),
        (lambda data: rewritten(data, lambda m: m["clips"][0].update(examples=[])), "no examples"),
        (lambda data: rewritten(data, lambda m: m["clips"][0].update(samples=10**12)), "out of range"),
        (lambda data: rewritten(data, lambda m: m.update(clips=m["clips"] * 1000)), "over 1,000 marks"),
        (lambda data: rewritten(data, **{MANIFEST: b" " * 20_000_000}), "detector.json is too large"),
        (lambda data: rewritten(data, **{MANIFEST: b"[" * 100_000}), "is damaged"),
        (lambda data: rewritten(data, **{"clips/0001.flac": bytes(20_000_000)}), "0001.flac is too large"),
        (lambda data: rewritten(data, **{"clips/0001.flac": b"fLaC"}), "cannot be decoded"),
    ],
)
def test_a_damaged_or_oversized_file_is_refused_with_the_cause(small, damage, message):
    with pytest.raises(InputError, match=f"^owl.fewcall .*{message}"):
        read_detector(io.BytesIO(damage(small)), "owl.fewcall")


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.fewcall").open("wb") as stream:
        stream.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="over 256 MiB"):
        Detector.load(tmp_path / "huge.fewcall")


@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(-400, 700), st.integers(0, 255)), min_size=1, max_size=4))
def test_changed_bytes_give_a_clear_error_or_the_same_samples(small, changes):
    data = bytearray(small)
    for position, value in changes:  # the zip's headers and directory lie at its two ends
        data[position] = value
    with suppress(InputError):
        contents = read_detector(io.BytesIO(data), "owl.fewcall")
        whole = read_detector(io.BytesIO(small), "owl.fewcall")
        assert np.array_equal(contents.excerpts[0].clip.audio.samples, whole.excerpts[0].clip.audio.samples)


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.floats(0, 1) | st.text(max_size=5)
json_values = (
    scalars | st.lists(scalars, max_size=3) | st.dictionaries(st.text(max_size=3), scalars, max_size=2)
)


@settings(max_examples=200)
@given(st.data(), json_values)
def test_any_value_in_any_field_gives_a_clear_error_or_a_working_detector(
    small, tmp_path_factory, data, value
):
    def change(manifest):
        clip = manifest["clips"][0]
        record = data.draw(
            st.sampled_from([manifest, clip, clip["examples"][0], clip["counter_examples"][0]])
        )
        record[data.draw(st.sampled_from(sorted(record)))] = value

    path = tmp_path_factory.getbasetemp() / "fuzzed.fewcall"
    path.write_bytes(rewritten(small, change))
    with suppress(FewcallError):
        assert Detector.load(path).detect(np.zeros(4000, np.float32), rate=8000) == []


def test_several_labels_are_saved_with_their_own_settings_and_their_audio_once(chorus, tmp_path):
    detector = chorus.detector.only(*chorus.detector.labels)
    detector.by_label["up"].threshold, detector.by_label["high"].validation = 0.4, {"precision": 0.9}
    detector.save(path := tmp_path / "all.fewcall")
    with zipfile.ZipFile(path) as archive:
        manifest = json.loads(archive.read(MANIFEST))
    assert manifest["format"] == 2 and sum(clip["samples"] for clip in manifest["clips"]) <= len(
        chorus.samples
    )
    for copy in (Detector.load(path), pickle.loads(pickle.dumps(detector))):
        assert [(one.threshold, one.validation) for one in copy.by_label.values()] == [
            (0.5, {"precision": 0.9}),
            (0.5, None),
            (0.4, None),
        ]
        assert copy.fingerprint == detector.fingerprint
    assert copy.detect(chorus.audio) == detector.detect(chorus.audio)
    assert chorus.detector.threshold == 0.5


def test_one_label_is_still_written_as_format_1(small):
    with zipfile.ZipFile(io.BytesIO(small)) as archive:
        manifest = json.loads(archive.read(MANIFEST))
    assert (manifest["format"], manifest["label"]) == (1, "call")


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([], "two or more"),
        (["up", "up"], "two or more"),
        (["up", "wren"], "do not agree"),
        (["up", None], "wrong type"),
        (range(101), "over 100 labels"),
    ],
)
def test_a_file_whose_labels_are_damaged_is_refused(chorus, labels, message):
    data = rewritten(chorus.saved.read_bytes(), lambda m: m.update(labels=[{"label": x} for x in labels]))
    with pytest.raises(InputError, match=message):
        read_detector(io.BytesIO(data), "all.fewcall")


def test_a_file_from_the_first_release_opens_whole():
    detector = Detector.load(Path(__file__).with_name("from-0.1.0.fewcall"))
    assert [(mark.start, mark.end, mark.band) for mark in detector.examples + detector.counter_examples] == [
        (0.2, 0.25, None),
        (0.6, 0.65, (1400, 2600)),
        (0.8, 0.85, None),
    ]
    assert detector.label == "owl" and "validate it again" in detector.notes[0]
    found = detector.detect(detector.clips[0].audio)
    assert [event.start for event in found] == pytest.approx([0.2, 0.6, 1.0, 1.4], abs=0.01)
