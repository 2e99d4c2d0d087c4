import csv
import os
import shutil
import subprocess
import sys
from pathlib import Path

import guano
import numpy as np
import pytest
import soundfile

import fewcall
from fewcall.files import atomic_text

PNG = b"\x89PNG"


def rows(text):
    return list(csv.DictReader(text.splitlines()))


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch, scene):
    monkeypatch.chdir(tmp_path)


def test_detect_prints_only_the_table_on_standard_output(cli, scene):
    result = cli("detect", "dusk.wav", "--examples", "owl.csv")
    assert result.code == 0
    assert result.out.startswith("file,start,end,label,score,low_hz,high_hz")
    assert [float(row["start"]) for row in rows(result.out)] == pytest.approx(
        [c[0] for c in scene.calls], abs=0.05
    )
    assert "'owl' from 5 examples" in result.err and "Found 10 calls in 20.0 s" in result.err


def test_a_learned_detector_gives_the_same_table_and_takes_further_marks(cli, tmp_path):
    assert (
        cli("learn", "dusk.wav", "--examples", "owl.csv", "-o", "owl.fewcall", "--plot", "owl.png").code == 0
    )
    direct = cli("detect", "dusk.wav", "--examples", "owl.csv").out
    assert cli("detect", "dusk.wav", "--detector", "owl.fewcall").out == direct
    assert (tmp_path / "owl.png").read_bytes().startswith(PNG)
    (tmp_path / "more.csv").write_text("start,end,label\n8.5,8.7,wind\n")
    adding = ("learn", "dusk.wav", "--detector", "owl.fewcall", "--examples", "more.csv")
    assert "5 examples and 1 counter-example" in cli(*adding, "--not", "wind", "-o", "owl2.fewcall").err
    # Marks of another animal must not slip in as examples.
    assert "no label 'owl'" in cli(*adding, "-o", "owl3.fewcall").err


def test_rows_are_sorted_by_file_while_the_marks_belong_to_the_first_given(cli, make_audio):
    soundfile.write("a.flac", make_audio([3.0], 5, seed=1), 16_000)
    found = rows(cli("detect", "dusk.wav", "a.flac", "./dusk.wav", "--examples", "owl.csv").out)
    assert [row["file"] for row in found] == ["a.flac"] + ["dusk.wav"] * 10


@pytest.mark.parametrize("format", ["csv", "raven", "audacity", "kaleidoscope"])
def test_each_format_reads_back_as_the_calls(cli, scene, format):
    command = ("detect", "dusk.wav", "--examples", "owl.csv", "--format", format, "-o", "out/found.txt")
    assert (cli(*command).code, cli(*command).code) == (0, 0)  # results may replace results
    assert fewcall.evaluate(scene.calls, "out/found.txt").counts.f == 1


def test_an_unreadable_recording_exits_1_with_the_others_written(cli, tmp_path):
    (tmp_path / "empty.wav").touch()
    result = cli("detect", "dusk.wav", "empty.wav", "gone.wav", "--examples", "owl.csv", "-o", "found.csv")
    assert result.code == 1
    assert len(rows((tmp_path / "found.csv").read_text())) == 10
    assert "Not searched: empty.wav" in result.err and "2 of 3 recordings could not be searched" in result.err


def test_none_found_differs_from_not_read(cli, tmp_path):
    cli("learn", "dusk.wav", "--examples", "owl.csv", "-o", "owl.fewcall")
    soundfile.write("quiet.wav", np.random.default_rng(0).normal(0, 1e-4, 32_000), 16_000)
    none = cli("detect", "quiet.wav", "--detector", "owl.fewcall", "--plot", "quiet.png")
    assert (none.code, rows(none.out)) == (0, []) and "Found no calls in 2.0 s" in none.err
    (tmp_path / "found.csv").write_text("yesterday's results")
    for audio in (["gone.wav"], ["gone.wav", "lost.wav"]):
        for output in ([], ["-o", "found.csv"]):
            unread = cli("detect", *audio, "--detector", "owl.fewcall", *output)
            assert (unread.code, unread.out) == (2, "") and "gone.wav" in unread.err
    assert (tmp_path / "found.csv").read_text() == "yesterday's results"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("detect dusk.wav", "--examples MARKS"),
        ("detect gone.wav --examples owl.csv", "gone.wav"),
        ("detect dusk.wav --examples gone.csv", "gone.csv: there is no such file"),
        ("detect dusk.wav --examples owl.csv --method best", "Choose one of frame, lif-protonet"),
        ("detect dusk.wav --examples owl.csv --format xml", "Choose from csv, raven"),
        ("detect dusk.wav --examples owl.csv --threshold 50", "from 0 to 1"),
        ("detect dusk.wav --examples owl.csv --threshold nan", "from 0 to 1"),
        ("detect dusk.wav --examples owl.csv --channel 2", "channel"),
        ("detect dusk.wav --examples owl.csv --not owl", "only counter-examples"),
        ("detect dusk.wav --examples owl.csv --plot x.doc", ".png"),
        ("detect dusk.wav --examples owl.csv -o .", "is a folder"),
        ("detect dusk.wav --examples owl.csv -o owl.csv/found.csv", "owl.csv"),
        ("detect dusk.wav --detector owl.csv", "owl.csv is not a fewcall detector"),
        ("detect dusk.wav --detector gone.fewcall", "gone.fewcall cannot be opened"),
        ("detect dusk.wav --examples owl.csv -o ./owl.csv", "would replace the input"),
        ("detect dusk.wav --examples owl.csv -o dusk.wav", "would replace the input"),
        ("detect dusk.wav --examples owl.csv -o night.WAV", "name of a recording"),
        ("learn dusk.wav --examples owl.csv -o owl.csv", "would replace the input"),
        ("detect dusk.wav --examples owl.csv -o found.xlsx", "ends in .csv"),
        ("detect dusk.wav --examples owl.fewcall", "Give it with --detector"),
        ("learn --examples owl.csv -o owl.fewcall", "owl.csv, line 2: this mark names no recording"),
        ("dcase score . owl.csv", "no subfolders"),
    ],
)
def test_a_mistake_exits_2_with_its_remedy_and_changes_nothing(cli, tmp_path, arguments, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = cli(*arguments.split())
    assert (result.code, result.out) == (2, "")
    assert message in result.err.splitlines()[-1]
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux allows such names")
def test_a_name_in_another_encoding_still_gets_its_table_and_picture(cli, tmp_path):
    name = os.fsdecode(b"for\xeat $_$.wav")
    shutil.copy("dusk.wav", name)
    assert cli("detect", name, "--examples", "owl.csv", "-o", "found.csv", "--plot", "found.svg").code == 0
    assert len(rows((tmp_path / "found.csv").read_text("utf-8"))) == 10


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(KeyboardInterrupt), atomic_text("owl.csv") as stream:
        stream.write("half a table")
        raise KeyboardInterrupt
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_device_is_written_to_and_not_replaced(cli):
    assert cli("detect", "dusk.wav", "--examples", "owl.csv", "-o", os.devnull).code == 0
    assert not os.path.isfile(os.devnull)


def test_the_demo_reports_true_figures_and_keeps_marks_that_were_edited(cli, tmp_path):
    result = cli("demo", "play")
    folder = tmp_path / "play"
    counts = fewcall.evaluate(
        folder / "demo-all-calls.txt", folder / "demo-detections.csv", examples=folder / "demo-marks.txt"
    ).counts
    assert f"precision {counts.precision:.2f}, recall {counts.recall:.2f}" in result.out
    assert counts.f > 0.93
    assert (folder / "demo.png").read_bytes().startswith(PNG)
    (folder / "demo-marks.txt").write_text("mine")
    assert cli("demo", "play").code == 2
    assert (folder / "demo-marks.txt").read_text() == "mine"


def imported_by(*arguments, **environment):
    # Not -X importtime, with which Wine crashes as ONNX Runtime loads.
    listing = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    command = [sys.executable, "-c", f"{listing}; from fewcall.cli import main; sys.exit(main())", *arguments]
    result = subprocess.run(command, capture_output=True, check=True, env=os.environ | environment)
    lines = result.stderr.decode(errors="replace").splitlines()
    modules = {name.partition(".")[0] for name in lines[-1].split()}
    assert "fewcall" in modules
    return modules, result.stdout


def test_help_loads_nothing_heavy():
    modules, out = imported_by("--help")
    assert not modules & {"numpy", "rich", "onnxruntime"}
    for command in b"demo detect learn evaluate scan report export open dcase train".split():
        assert b"\n  " + command in out


def test_onnx_runtimes_telemetry_is_off():
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    check = (
        "import fewcall, os, sys; print(os.environ['ORT_DISABLE_TELEMETRY'], 'onnxruntime' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", check], env=environment).split() == [b"1", b"False"]


def test_detect_loads_only_what_it_needs_and_writes_utf8_on_any_console():
    shutil.copy("dusk.wav", "żaba 夜.wav")
    modules, out = imported_by("detect", "żaba 夜.wav", "--examples", "owl.csv", PYTHONIOENCODING="cp1252")
    assert not modules & {"scipy", "matplotlib", "rich", "torch", "numba"}
    assert rows(out.decode())[0]["file"] == "żaba 夜.wav"


@pytest.mark.filterwarnings("ignore:slow.wav")
def test_a_batch_that_mixes_time_bases_reads_back_in_each_recordings_own(cli, scene, tmp_path):
    soundfile.write("slow.wav", scene.samples, scene.rate // 10, "PCM_16")
    with_guano = guano.GuanoFile("slow.wav")
    with_guano["GUANO|Version"], with_guano["TE"] = "1.0", 10
    with_guano.write(make_backup=False)
    cli("detect", "dusk.wav", "slow.wav", "--examples", "owl.csv", "-o", "found.csv")
    shown = [
        f"{file},{start * slower},{end * slower}\n"
        for file, slower in (("dusk.wav", 1), ("slow.wav", 10))
        for start, end in scene.calls
    ]
    (tmp_path / "all.csv").write_text("file,start,end\n" + "".join(shown))
    detector = fewcall.Detector.from_examples("dusk.wav", "owl.csv")
    for found in ("found.csv", detector.detect(["dusk.wav", "slow.wav"])):
        assert fewcall.evaluate("all.csv", found).counts.tp == 20
    for marks in ("found.csv", fewcall.read_events("found.csv")):
        examples = fewcall.Detector.from_examples(None, marks).examples
        assert [one.start for one in examples] == pytest.approx([c[0] for c in scene.calls] * 2, abs=0.05)


@pytest.mark.parametrize("marks", ["start,end,species,site\n1,2,frog,a\n", "1.5\t2.5\tfrog\n"])
@pytest.mark.parametrize("command", ["detect", "learn"])
def test_marks_that_are_no_input_are_not_overwritten_either(cli, tmp_path, command, marks):
    (tmp_path / "frog.txt").write_text(marks)
    result = cli(command, "dusk.wav", "--examples", "owl.csv", "-o", "frog.txt")
    assert result.code == 2 and "would replace the marks" in result.err
    assert (tmp_path / "frog.txt").read_text() == marks


def test_a_name_as_raven_gives_it_gets_ravens_table(cli, tmp_path):
    cli("detect", "dusk.wav", "--examples", "owl.csv", "-o", "found.selections.txt")
    assert (tmp_path / "found.selections.txt").read_text().startswith("Selection\tView")


def test_a_recording_too_slow_for_the_call_is_named_with_its_folder(cli, tmp_path):
    (tmp_path / "south").mkdir()
    soundfile.write("south/dusk.wav", np.zeros(2000), 1000)
    assert "Not searched: south/dusk.wav" in cli("detect", "dusk.wav", "south", "--examples", "owl.csv").err


def test_a_table_that_excel_holds_open_is_reported_before_the_search(cli, tmp_path, monkeypatch):
    (tmp_path / "found.csv").write_text("yesterday's results")
    really_open = Path.open

    def open_unless_held(path, mode="r", *arguments, **options):
        if (path.name, mode) == ("found.csv", "rb+"):
            raise PermissionError(13, "Permission denied")
        return really_open(path, mode, *arguments, **options)

    monkeypatch.setattr(Path, "open", open_unless_held)
    result = cli("detect", "dusk.wav", "--examples", "owl.csv", "-o", "found.csv")
    assert result.code == 2 and "open in another program" in result.err
    assert (tmp_path / "found.csv").read_text() == "yesterday's results"
