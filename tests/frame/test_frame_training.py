import json

import numpy as np
import pytest
import soundfile
import torch

from fewcall import Detector
from fewcall.audio.source import ArrayAudio
from fewcall.errors import InputError
from fewcall.methods.frame.model import GRAPHS, Model, bundled_model
from fewcall.training.frame import export, layers, train_frame
from fewcall.training.frame.crowding import fit_crowding, summarise
from fewcall.training.frame.impostors import Trial, run_trials
from fewcall.training.frame.judge import DESCRIPTION
from fewcall.training.frame.objective import FrameNetwork
from fewcall.training.frame.recordings import load_recordings, sample_real_sound
from fewcall.training.frame.scenes import OFFSET, ONSET, SURE, from_bytes
from fewcall.training.frame.supply import FreshEpisodes


def test_resampling_averages_between_the_edges():
    ramp = torch.arange(20.0)[None, :, None] + 0.5
    means = layers.resample(ramp, torch.tensor([[[4.0, 12.0], [-4.0, 4.0]]]), [0, 0.5, 1])
    assert means[0, :, :, 0].tolist() == [[6, 10], [0, 2]]


def test_real_calls_are_cut_out_and_share_alike_files_left_out(tmp_path, make_audio):
    for name in ("free", "restricted"):
        soundfile.write(tmp_path / f"{name}.wav", make_audio(), 16_000)
    (tmp_path / "SOURCE.json").write_text(json.dumps({"file_credits": {"restricted": "Anon, CC BY-SA 4.0"}}))
    recordings = load_recordings(tmp_path)
    real = sample_real_sound(np.random.default_rng(0), recordings, 40, 6)
    assert len(recordings) == 1
    assert real.backgrounds and max(len(cutouts) for cutouts in real.call_types) >= 5


def test_scenes_are_seeded_and_their_marks_hold_sound():
    levels, calls = FreshEpisodes([], 12, seed=0)[3]
    assert torch.equal(levels, FreshEpisodes([], 12, seed=0)[3][0])
    assert not torch.equal(levels, FreshEpisodes([], 12, seed=1)[3][0])
    marked = calls[..., SURE] > 0
    crops = layers.crop(from_bytes(levels), calls[..., [ONSET, OFFSET]])[marked]
    inside, beside = crops[:, 6:-6].mean(1), crops[:, [2, 3, -4, -3]].mean(1)
    assert (inside - beside).amax(1).mean() > 1.5 * (beside - inside).amax(1).mean()


def test_training_resumes_and_exports_graphs_that_agree_with_torch(tmp_path, scene, capsys):
    folder = tmp_path / "model"
    train_frame(folder, steps=1, device="cpu")
    with pytest.raises(InputError, match="seed 0"):
        train_frame(folder, steps=2, device="cpu", seed=5, resume=True)
    early = Model(folder)
    train_frame(folder, data=scene.audio.parent, steps=2, device="cpu", resume=True)
    model = Model(folder)
    assert "Step 2 of 2" in capsys.readouterr().err and model.hash != early.hash
    assert model.knows_crowding and not early.knows_crowding

    network = FrameNetwork().eval()
    network.load_state_dict(torch.load(folder / "checkpoint.pt")["network"])
    levels, boxes = next(export.marked_scenes(*FreshEpisodes([], 4, seed=1)[0]))
    steps = export.steps(network, levels[:, :999], boxes[:, :4].repeat(1, 9, 1))  # untraced sizes
    assert set(steps) == set(GRAPHS)
    for name, (step, inputs) in steps.items():
        with torch.no_grad():
            expected = step(*inputs)
        for got, wanted in zip(model.run(name, *(x[0].numpy() for x in inputs)), expected, strict=True):
            if name in export.IN_INT8:
                assert np.median(abs(got - wanted[0].numpy())) < 0.02 * wanted.std(), name
            else:
                np.testing.assert_allclose(got, wanted[0], atol=1e-3, rtol=1e-3, err_msg=name)

    assert Detector.from_examples(scene.audio, scene.marks, method=folder).method.model_hash.startswith(
        model.hash
    )


def test_impostors_score_only_where_the_recordings_reach(make_audio):
    recordings = [ArrayAudio(make_audio().astype(np.float32), 8000)]
    trials = run_trials(bundled_model(), recordings, niches=4, seed=0)
    beyond = {trial.level for trial in trials if trial.niche[1] > 4000}
    assert beyond == {-1} and max(trial.level for trial in trials) > 0


def test_crowding_is_learned_from_trials():
    rng = np.random.default_rng(0)

    def trial(centre_hz):
        examples = rng.normal(0, 0.05, (rng.integers(1, 6), DESCRIPTION)).astype(np.float32)
        return Trial(examples, np.zeros(1, np.float32), (0.01, centre_hz), 3.0 if centre_hz < 9000 else -1.0)

    torch.manual_seed(0)
    network = fit_crowding([trial(centre_hz) for centre_hz in (4000, 50_000) * 200])
    for unseen in (trial(4000), trial(50_000)):
        inputs = (torch.tensor(x).float()[None] for x in (unseen.examples, unseen.negatives, [unseen.niche]))
        assert network(*summarise(*inputs)).mean().item() == pytest.approx(unseen.level, abs=0.7)


def test_asking_for_cuda_without_it_gets_a_clear_error(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(InputError, match="no CUDA device"):
        train_frame(tmp_path, device="cuda")
