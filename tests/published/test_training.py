import csv
import json
import runpy
import shutil
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch

from fewcall.audio.source import ArrayAudio
from fewcall.methods import load_method
from fewcall.methods.segment.papers import PAPERS
from fewcall.methods.segment.recipe import load_recipe
from fewcall.training.segment.calls import cut_out_sounds
from fewcall.training.segment.optimisers import learning_rate
from fewcall.training.segment.prepare import prepare
from fewcall.training.segment.synthesis import Library, synthesise

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
STARTS = 0.5 + 0.7 * np.arange(12)
SMALL = """
[encoder]
channels = [4, 4, 4, 4]
[training]
ways = 2
support = 2
queries = 2
episodes_per_epoch = 3
"""


def write_recording(path, columns, rows, hz):
    """12 tones, of which `rows` are annotated."""
    path.parent.mkdir(parents=True, exist_ok=True)
    samples = np.random.default_rng(hz).normal(0, 0.01, 72_000)
    for start in STARTS:
        samples[round(start * 8000) :][:1600] += 0.2 * np.sin(2 * np.pi * hz * np.arange(1600) / 8000)
    soundfile.write(path, samples, 8000)
    lines = [
        f"{path.name},{start:.1f},{start + 0.2:.1f},{row}" for start, row in zip(STARTS, rows, strict=False)
    ]
    path.with_suffix(".csv").write_text("\n".join([f"Audiofilename,Starttime,Endtime,{columns}", *lines]))


@pytest.fixture
def data(tmp_path):
    root = tmp_path / "Development_Set"
    write_recording(root / "Training_Set/JD/a.wav", "CALL", ["POS"] * 12, 500)
    write_recording(
        root / "Training_Set/MT/b.wav", "GRN,RARE", ["POS,NEG"] * 10 + ["NEG,POS", "UNK,UNK"], 1500
    )
    write_recording(root / "Validation_Set/PB/c.wav", "Q", ["POS"] * 12, 3000)
    return root


@pytest.fixture
def recipe(tmp_path):
    def write(base="lif-protonet", more=""):
        (tmp_path / "small.toml").write_text(f'extends = "{base}"\n{SMALL}{more}')
        return tmp_path / "small.toml"

    return write


def test_the_official_layout_trains_a_model_that_detects_and_sweeps(cli, data, recipe, tmp_path):
    model, validation = tmp_path / "model", data / "Validation_Set"
    run = cli("train", recipe(), "--data", data, "-o", model, "--steps", 6)
    assert run.code == 0 and "fewer than 10 events: RARE (1)" in run.err and "Episode 3: event-f" in run.err
    assert json.loads((model / "model.json").read_text())["training"]["episodes"] == 6
    assert (model / "loss.png").read_bytes().startswith(b"\x89PNG")

    assert cli("dcase", "predict", validation, "--method", model, "-o", tmp_path / "found.csv").code == 0
    scores = json.loads(cli("dcase", "score", validation, tmp_path / "found.csv", "--json").out)
    swept = cli("dcase", "sweep", validation, "--method", model, "--plot", tmp_path / "sweep.png")
    grid = {
        (row["threshold"], row["shortest_of_shot"]): row for row in csv.DictReader(swept.out.splitlines())
    }
    assert float(grid["0.15", "0.4"]["f"]) == pytest.approx(scores["overall"]["f"], rel=1e-4)
    assert "optimistic" in swept.err and (tmp_path / "sweep.png").is_file()

    again = cli("train", recipe(), "--data", data, "-o", model)
    assert again.code == 2 and "already holds a model" in again.err
    other = cli("train", recipe(), "--data", data, "-o", model, "--resume", "--seed", 1)
    assert other.code == 2 and "another seed" in other.err
    (model / "encoder.onnx").write_bytes(b"cut")
    assert "not a complete model" in cli("dcase", "predict", validation, "--method", model).err


def test_a_wider_model_starts_from_a_narrow_one(cli, data, recipe, tmp_path):
    def train(name, channels, *options, base="resnet12"):
        path = recipe(base, "learning_rate = 0\n")
        path.write_text(path.read_text().replace("[4, 4, 4, 4]", channels))
        return cli("train", path, "--data", data, "-o", tmp_path / name, "--steps", 1, *options)

    start = "--start-from", tmp_path / "narrow"
    assert "has no checkpoint.pt" in train("wide", "[8, 8, 8, 8]", *start).err
    assert train("narrow", "[4, 4, 4, 4]").code == train("wide", "[8, 8, 8, 8]", *start).code == 0
    narrow, wide = (
        torch.load(tmp_path / name / "checkpoint.pt")["encoder"]["layers.0.path.0.weight"]
        for name in ("narrow", "wide")
    )
    assert torch.equal(wide, narrow.repeat(2, 1, 1, 1))
    assert "does not fit" in train("odd", "[6, 8, 8, 8]", *start).err
    assert "other features" in train("other", "[8, 8, 8, 8]", *start, base="lif-protonet").err


def test_widening_alone_keeps_the_distances_and_float_keeps_them_exactly(cli, data, recipe, tmp_path):
    def distances(name, *options):
        path = recipe("bundled-lif-protonet")
        if name != "narrow":
            path.write_text(path.read_text().replace("[4, 4, 4, 4]", "[16, 8, 4, 8]"))
        assert cli("train", path, "--data", data, "-o", tmp_path / name, *options).code == 0
        windows = np.random.default_rng(0).uniform(0, 1, (4, 20, 148)).astype(np.float32)
        return np.square(np.diff(load_method(tmp_path / name).model.embed(windows), axis=0)).sum(axis=1)

    assert "no epochs" in cli("train", "bundled-lif-protonet", "--data", data, "-o", tmp_path / "none").err
    narrow, start = distances("narrow", "--steps", 2, "--float"), ("--start-from", tmp_path / "narrow")
    assert distances("float", *start, "--float") == pytest.approx(narrow, rel=1e-3)
    assert distances("int8", *start) != pytest.approx(narrow, rel=1e-3)
    assert json.loads((tmp_path / "int8/model.json").read_text())["training"]["earlier_episodes"] == 2


def test_compare_goes_from_the_official_layout_to_a_papers_table(
    cli, data, recipe, rows, tmp_path, monkeypatch
):
    monkeypatch.setitem(PAPERS, "sun-2024", {str(recipe()): 55.49})
    work = tmp_path / "work"
    command = "dcase", "compare", data, "--train=sun-2024", "--method=template", "--seeds=2", "-o", work
    run = cli(*command, "--steps", 2)
    assert run.code == 0 and "55.49" in run.out and "flatters" in run.err
    assert [(row["method"], row["seed"]) for row in rows(work / "files.csv")] == [
        ("template", "0"),
        ("small (trained)", "0"),
        ("small (trained)", "1"),
    ]
    [unfinished] = work.glob("models/*/seed-1/model.json")
    unfinished.unlink()
    again = cli(*command, "--steps", 2)
    assert (
        again.out == run.out and again.err.count("Training small") == again.err.count("up to 0 episodes") == 1
    )


def test_the_study_of_the_claims_pairs_recipes_that_differ_in_one_setting():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(BENCHMARKS)
        claims = runpy.run_path(BENCHMARKS / "recipes.py")["CLAIMS"]
    for pair in claims.values():
        without, with_it = (
            {item for part in vars(load_recipe(name)).values() if part != name for item in vars(part).items()}
            for name in pair
        )
        assert len(without - with_it) == 1


def test_the_linear_schedule_warms_up_and_falls_to_nothing():
    settings = load_recipe("bundled-lif-protonet-narrow").training
    rates = [learning_rate(settings, step, last=1000, per_epoch=10) for step in (4, 80, 300, 651, 1000)]
    assert np.divide(rates, settings.learning_rate) == pytest.approx([0.05, 1, 1, 0.5, 1 / 700])


@pytest.mark.parametrize("base", ["resnet12", "bundled-lif-protonet"])
def test_a_resumed_run_equals_an_unbroken_one(data, recipe, tmp_path, monkeypatch, base):
    def train(checkpoint, episodes, seed=0):
        trainer, _ = prepare(
            load_recipe(recipe(base)), data, cache=tmp_path / "cache", seed=seed, device="cpu"
        )
        if checkpoint.exists():
            trainer.resume(checkpoint)
        monkeypatch.setattr("fewcall.training.segment.trainer._SAVE_EVERY_S", -1)
        list(islice(trainer.run(7, checkpoint), episodes))
        trainer.keep_best()
        return trainer

    unbroken = train(tmp_path / "one.pt", 7)
    train(tmp_path / "two.pt", 4)
    resumed = train(tmp_path / "two.pt", 7)
    assert (
        resumed.history.losses == unbroken.history.losses != train(tmp_path / "three.pt", 7, 1).history.losses
    )
    torch.testing.assert_close(resumed.encoder.state_dict(), unbroken.encoder.state_dict(), rtol=0, atol=0)


def test_training_lowers_the_loss_and_patience_ends_it(data, recipe, tmp_path):
    path = recipe("baseline-2024", "patience = 4\nlearning_rate = 0.01\n")
    path.write_text(path.read_text().replace("[4, 4, 4, 4]", "[4, 4]"))
    trainer, _ = prepare(load_recipe(path), data, cache=tmp_path / "cache", device="cpu")
    list(trainer.run(None, tmp_path / "checkpoint.pt"))
    assert trainer.step == trainer.history.best_step + 4 * 3
    assert max(trainer.history.scores.values()) == 1
    assert np.mean(trainer.history.losses[-3:]) <= np.mean(trainer.history.losses[:3])


def test_neg_windows_avoid_every_annotation(data, recipe, tmp_path):
    trainer, _ = prepare(load_recipe(recipe("resnet12")), data, cache=tmp_path / "cache", device="cpu")
    assert list(trainer.corpus.classes) == ["GRN", "JD"]
    rng = np.random.default_rng(0)
    peaks = np.array([trainer.episodes.draw(rng, augment=False).mean(axis=2).max(axis=2) for _ in range(50)])
    assert np.median(peaks[:, -1]) < peaks[:, 0].min()
    # One stretch before each of the 24 annotations, UNK included, and one after each recording's last.
    assert len(trainer.corpus.background) == 26


def test_validation_shots_join_the_training_without_later_labels(data, recipe, tmp_path):
    path = recipe(more="validation_shots = true\n")
    shots = prepare(load_recipe(path), data, cache=tmp_path, device="cpu")[0].corpus.classes["PB/c.wav"]
    assert len(shots.events) == 5 and shots.gaps.max() <= shots.events.max()


def test_features_are_cached_until_the_recording_changes(data, recipe, tmp_path):
    def entries():
        prepare(load_recipe(recipe()), data, cache=tmp_path / "cache", device="cpu")
        return {path: path.stat().st_mtime_ns for path in (tmp_path / "cache").iterdir()}

    first = entries()
    assert entries() == first and len(first) == 2
    soundfile.write(data / "Training_Set/JD/a.wav", np.full(80_000, 0.1), 8000)
    assert len(entries()) == 3


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("Audiofilename,Starttime,Endtime,CALL\na.wav,1,2,POS\na.wav,x,3,POS", "a.csv, line 3"),
        ("Audiofilename,Starttime,Endtime,CALL\na.wav,1,2,POS\na.wav,2,3,PSO", "a.csv, line 3"),
        (
            "Audiofilename,Starttime,Endtime,CALL\na.wav,100,101,POS",
            "a.csv, line 2: this event starts at 100 s",
        ),
        ("start,end\n1,2", "a.csv is not a DCASE training table"),
        ("Audiofilename,Starttime,Endtime,CALL\na.wav,1,2,POS", "fewer than 10 events: JD (1), RARE (1)"),
    ],
)
def test_unusable_tables_are_named(cli, data, recipe, tmp_path, table, message):
    (data / "Training_Set/JD/a.csv").write_text(table)
    run = cli("train", recipe(), "--data", data, "-o", tmp_path / "model")
    assert run.code == 2 and message in run.err


def test_wrong_calls_say_what_to_do(cli, data, tmp_path):
    assert "--data" in cli("train", "resnet12", "-o", tmp_path / "model").err
    assert (
        "no checkpoint" in cli("train", "resnet12", "--data", data, "-o", tmp_path / "model", "--resume").err
    )
    shutil.rmtree(data)
    assert "not a folder" in cli("train", "resnet12", "--data", data, "-o", tmp_path / "model").err


def test_synthesis_is_seeded_and_marks_lie_inside(make_audio):
    real = ArrayAudio(make_audio(), 16_000)
    sounds = cut_out_sounds(real)
    assert [round(sound.n_samples / sound.rate, 1) for sound in sounds] == [0.2] * 10
    for seed in range(6):
        (audio, marks), (again, _) = (
            synthesise(np.random.default_rng(seed), Library([real], [sounds])) for _ in "12"
        )
        assert np.array_equal(audio.samples, again.samples) and 0 < np.abs(audio.samples).max() < 1
        assert all(0 < mark.start < mark.end < audio.n_samples / audio.rate for mark in marks)
