import csv

import numpy as np
import pytest
import soundfile

from fewcall.dcase import find_tasks, predict_task, score_tasks
from fewcall.dcase.comparison import MEAN, OFFICIAL, Comparison
from fewcall.dcase.predict import Prediction
from fewcall.methods.segment.papers import PAPERS
from fewcall.methods.segment.recipe import recipe_names

STARTS = 0.4 + 0.6 * np.arange(9)


def write_table(folder, name, starts):
    path = folder / f"{name}.csv"
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = "".join(f"{path.stem}.wav,{start:.2f},{start + 0.2:.2f},POS\n" for start in starts)
    path.write_text("Audiofilename,Starttime,Endtime,Q\n" + rows)
    return path


@pytest.fixture
def folder(tmp_path, make_audio):
    """Two subsets. In PB, one call is unmarked and one mark has no call."""
    for name, marked in (("HB/a", STARTS), ("PB/b", [*STARTS[:-1], 5.7])):
        table = write_table(tmp_path / "tasks", name, marked)
        soundfile.write(table.with_suffix(".wav"), make_audio(STARTS, 6), 16_000)
    return tmp_path / "tasks"


def test_the_figures_are_the_scorers_and_a_second_run_searches_only_what_changed(cli, folder, rows, tmp_path):
    work = tmp_path / "work"
    command = "dcase", "compare", folder, "--method", "template", "--method", "frame", "-o", work
    run = cli(*command)
    assert run.code == 0 and "lead over the first" in run.out
    f = {(row["method"], row["subset"]): float(row["f"]) for row in rows(work / "subsets.csv")}
    tasks = find_tasks(folder)
    for method in ("template", "frame"):
        scores = score_tasks(tasks, {task.name: predict_task(task, method) for task in tasks})
        wanted = [scores.subsets["PB"].f, scores.mean_f, scores.overall["f"]]
        assert [f[method, name] for name in ("PB", MEAN, OFFICIAL)] == pytest.approx(wanted, abs=1e-5)
    [lead] = (row for row in rows(work / "differences.csv") if row["subset"] == MEAN)
    assert float(lead["difference"]) == pytest.approx(f["frame", MEAN] - f["template", MEAN], abs=2e-5)
    files = rows(work / "files.csv")
    assert [files[-1][name] for name in ("method", "file", "tp", "fp", "fn")] == ["frame", "b.wav", *"311"]
    assert float(files[-1]["searched_s"]) == 3
    assert (work / "comparison.png").read_bytes().startswith(b"\x89PNG")

    def kept():
        return {(path, path.stat().st_mtime_ns) for path in (work / "predictions").iterdir()}

    first = kept()
    assert cli(*command).out == run.out and kept() == first
    write_table(folder, "HB/a", STARTS[1:])
    assert cli(*command).code == 0 and len(kept() - first) == 2


def test_an_unreadable_recording_counts_as_missed(cli, folder, rows, tmp_path):
    (folder / "HB/a.wav").write_bytes(b"not sound")
    run = cli("dcase", "compare", folder, "--method", "template", "--subset", "H", "-o", tmp_path / "work")
    [row] = rows(tmp_path / "work/files.csv")
    assert run.code == 1 and "HB/a.wav" in run.err and row["fn"] == "9" and row["error"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "nothing to compare"),
        (["--method", "frames"], "Choose one of"),
        (["--method", "frame", "--seeds", 2], "go with --train"),
        (["--method", "frame", "--subset", "ME"], "Choose from HB, PB"),
        (["--train", "zhang-2021"], "--data"),
        (["--train", "resnet12", "--data", "nowhere"], "not a folder"),
    ],
)
def test_wrong_calls_say_what_to_do(cli, folder, tmp_path, options, message):
    if "--train" in options:
        pytest.importorskip("torch")
    run = cli("dcase", "compare", folder, "-o", tmp_path / "work", *options)
    assert run.code == 2 and message in run.err


def test_results_may_not_become_a_subset(cli, folder):
    assert "outside" in cli("dcase", "compare", folder, "--method", "frame", "-o", folder / "work").err


def test_pairing_narrows_a_difference_and_seeds_widen_it(tmp_path):
    for number in range(8):
        write_table(tmp_path, f"PB/{number}", np.arange(105))
    tasks = find_tasks(tmp_path)

    def run(extra):
        """Recordings differ greatly in how many calls are found."""
        return [Prediction(task, task.pos[5 : 15 + 10 * n + extra], []) for n, task in enumerate(tasks)]

    results = {"one": [run(0)], "same": [run(0)], "better": [run(5)], "lucky": [run(-5), run(15)]}
    comparison = Comparison(tasks, results)
    one, better = comparison.f("one", MEAN), comparison.f("better", MEAN)
    assert one.value == pytest.approx(2 * 360 / (360 + 800)) and one.low < better.value < one.high
    assert comparison.difference("same", "one", MEAN) == (0, 0, 0)
    assert comparison.difference("better", "one", MEAN).low > 0
    lucky = comparison.difference("lucky", "one", MEAN)
    assert lucky.low < 0 < lucky.value


def test_the_papers_rows_are_recipes():
    assert {name for table in PAPERS.values() for name in table} < set(recipe_names())


def test_scores_can_be_written_and_leave_the_scoring_alone(cli, folder, rows, tmp_path):
    plain, scored = tmp_path / "plain.csv", tmp_path / "scored.csv"
    cli("dcase", "predict", folder, "--method", "template", "--threshold", 0.3, "-o", plain)
    cli("dcase", "predict", folder, "--method", "template", "--threshold", 0.3, "-o", scored, "--scores")
    assert 0.3 <= min(float(row["Score"]) for row in rows(scored)) < 1
    assert cli("dcase", "score", folder, scored).out == cli("dcase", "score", folder, plain).out != ""


@pytest.mark.parametrize("method", ["frame", "template"])
def test_a_sweep_agrees_with_predict_at_any_threshold(cli, folder, method):
    run, tasks = cli("dcase", "sweep", folder, "--method", method), find_tasks(folder)
    grid = {tuple(row[:3]): float(row[-1]) for row in list(csv.reader(run.out.splitlines()))[1:]}
    for threshold in (0.05, 0.5, 0.95):
        scores = score_tasks(tasks, {task.name: predict_task(task, method, threshold) for task in tasks})
        assert grid[str(threshold), "0", "0"] == pytest.approx(scores.mean_f, rel=1e-4)
    assert run.code == 0 and len(grid) == 9 * 20
