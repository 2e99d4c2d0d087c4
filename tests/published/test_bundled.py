from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy.spatial.distance import pdist

from fewcall import Detector
from fewcall.audio.source import ArrayAudio
from fewcall.matching import match
from fewcall.methods import load_method
from fewcall.methods.segment.recipe import load_recipe

NETWORKS = pytest.mark.parametrize("name", ["lif-protonet", "resnet12"])


@NETWORKS
def test_the_weights_are_their_recipes_and_have_the_published_architecture(name):
    recipe, published = load_method(name).model.recipe, load_recipe(name)
    assert recipe == load_recipe(f"bundled-{name}")
    for setting in ("kind", "channels", "se_after", "se_reduction"):
        assert getattr(recipe.encoder, setting) == getattr(published.encoder, setting)
    for setting in ("rate", "kinds", "lif", "lif_beta"):
        assert getattr(recipe.features, setting) == getattr(published.features, setting)


@NETWORKS
def test_the_narrow_model_that_is_kept_for_training_measures_the_same_distances(make_audio, name):
    wide, narrow = load_method(name).model, load_method(Path(__file__).parents[2] / "models" / name).model
    features = wide.frontend.features(ArrayAudio(make_audio([0.3, 0.9], 1.5), 16_000), 1.0)
    windows = features.take(np.arange(0, 100, 10)[:, None] + np.arange(20))
    ours, theirs = (pdist(model.embed(windows), "sqeuclidean") for model in (wide, narrow))
    assert np.abs(ours - theirs).mean() < 0.1 * theirs.mean()


@NETWORKS
def test_two_examples_find_the_other_calls(make_audio, name):
    calls = np.array([0.5, 1.4, 2.5, 3.4])[:, None] + [0, 0.2]
    samples = make_audio(calls[:, 0], 4)
    events = Detector.from_examples(samples, calls[:2], rate=16_000, method=name).detect(samples, rate=16_000)
    assert match(calls, np.array([(event.start, event.end) for event in events])).counts.f == 1


def test_predict_goes_on_past_a_call_that_is_too_high(cli, make_audio, tmp_path):
    starts = 0.3 + 0.6 * np.arange(7)
    for name, speed in (("bat", 16), ("owl", 1)):
        (tmp_path / name).mkdir()
        soundfile.write(tmp_path / name / f"{name}.wav", make_audio(starts, 4.6), 16_000 * speed)
        rows = "".join(f"{name}.wav,{start / speed},{(start + 0.2) / speed},POS\n" for start in starts)
        (tmp_path / name / f"{name}.csv").write_text("Audiofilename,Starttime,Endtime,Q\n" + rows)
    run = cli("dcase", "predict", tmp_path, "--method", "lif-protonet")
    assert run.code == 1 and "bat.wav" in run.err and "--method frame" in run.err
    assert run.out.count("owl.wav") == 2
