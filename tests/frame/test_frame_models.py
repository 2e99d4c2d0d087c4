"""The scores of the bundled model and of a stored one, and floors on real recordings."""

import csv
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from fewcall import Detector, Mark
from fewcall.dcase import find_tasks, predict_task, score_task
from fewcall.matching import Counts, match
from fewcall.methods import load_method

FORMAT_1 = Path(__file__).with_name("model-format-1")  # 300 steps of 0.2.0's training, on synthetic scenes
# When the scores change, so must the hash: stored thresholds and precision estimates rest on it.
GOLDEN_HASH = "a25bb388121f7deb-4"
GOLDEN_SCORES = {
    "plain": [0.904, 0.887, 0.795, 0.725, 0.868, 0.774, 0.656, 0.452],
    "taught": [0.904, 0.887, 0.795, 0.713, 0.868, 0.528, 0.198, 0.196],
}


def ladder_scores(make_audio):
    """The scores of calls that grow fainter, then of calls that are ever higher and quicker."""
    rate, call = 16_000, make_audio([0], 0.2) - make_audio([], 0.2)
    samples, starts = make_audio([], 12, seed=1), np.arange(1, 11, 1.25)
    variants = [gain * call for gain in (1, 0.3, 0.1, 0.05)]
    variants += [
        np.interp(np.arange(0, len(call), step), np.arange(len(call)), call) for step in (1.05, 1.1, 1.2, 1.3)
    ]
    for start, variant in zip(starts, variants, strict=True):
        samples[round(start * rate) :][: len(variant)] += variant
    plain = Detector.from_examples(make_audio(), [(t, t + 0.2) for t in (1, 2.7, 4.1, 6, 7.6)], rate=rate)
    taught = plain.with_marks(samples, [], [(starts[6], starts[6] + 0.17)], rate=rate)

    def scores(detector):
        events = detector.detect(samples, rate=rate, threshold=0)
        return [max((e.score for e in events if abs(e.start - start) < 0.1), default=0) for start in starts]

    return {"plain": scores(plain), "taught": scores(taught)}


def test_scores_are_those_of_the_models_hash(make_audio):
    assert load_method("frame").model_hash == GOLDEN_HASH
    for name, scores in ladder_scores(make_audio).items():
        assert scores == pytest.approx(GOLDEN_SCORES[name], abs=0.015), name


def test_a_model_of_format_1_still_finds_calls_and_its_detector_opens(scene, tmp_path):
    model = shutil.copytree(FORMAT_1, tmp_path / "model")  # on Windows, the two must share a drive
    detector = Detector.from_examples(scene.audio, scene.marks, counter_examples=[(9, 9.2)], method=model)
    detector.save(tmp_path / "owl.fewcall")
    events = Detector.load(tmp_path / "owl.fewcall").detect(scene.audio)
    assert [event[1:3] for event in events] == pytest.approx(np.array(scene.calls), abs=0.05)


def test_the_default_method_starts_without_scipy():
    script = "import sys, fewcall.detector, fewcall.methods.frame; sys.exit('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize(
    ("source", "least_f"),
    [
        ("fly_songexplorer", 0.8),
        ("mouse_amvoc", 0.8),
        ("bats_ohun_gerry", 0.65),
        ("monitorasom_warbler", 0.7),
    ],
)
def test_five_shots_find_real_calls(shared, source, least_f):
    tasks = [task for task in find_tasks(shared / "data/dev") if task.subset == source]
    assert sum((score_task(task, predict_task(task, "frame")) for task in tasks), Counts()).f > least_f


def test_tight_clips_of_a_real_bird_are_not_drawn_to_a_codecs_edge(shared, tmp_path):
    (task,) = [task for task in find_tasks(shared / "data/dev") if task.subset == "qut_noisy_pitta"]
    samples, rate = soundfile.read(task.audio)
    for number, (start, end) in enumerate(task.pos[:5, :2]):
        soundfile.write(tmp_path / f"{number}.wav", samples[int(start * rate) : int(end * rate)], rate)
    events = Detector.from_examples(None, tmp_path).detect(task.audio)
    assert match(task.pos[:, :2], np.array([e[1:3] for e in events]).reshape(-1, 2)).counts.f > 0.8


def test_a_real_bird_is_found_in_recordings_that_hold_no_mark(shared):
    folder, calls = shared / "data/surveys/stone_curlew", {}
    with (folder / "calls.csv").open() as stream:
        for row in csv.DictReader(stream):
            if row["label"] != "UNK":
                calls.setdefault(folder / row["file"], []).append((float(row["start"]), float(row["end"])))
    marked, searched = sorted(calls)[::2], sorted(calls)[1::2]
    marks = [Mark(*call, file=str(path)) for path in marked for call in calls[path][:2]]
    detector = Detector.from_examples(None, marks)
    found = [
        match(np.array(calls[path]), np.array([e[1:3] for e in detector.detect(path)]).reshape(-1, 2)).counts
        for path in searched
    ]
    assert sum(counts.tp > 0 for counts in found) >= 8 and sum(found, Counts()).f > 0.5
