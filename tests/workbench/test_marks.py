import shutil

import numpy as np
import pytest
import soundfile

from fewcall import Detector
from fewcall.errors import InputError
from fewcall.run import folders

BOX = {"file": "dusk.wav", "start": 1.0, "end": 1.2, "low": 2000, "high": 3500, "verdict": "yes"}


def marks(served, *fields):
    return [{name: one[name] for name in fields or BOX} for one in served.records()]


def starts(served):
    return [(one["start"], one["verdict"]) for one in served.records()]


def test_marks_are_there_when_the_recording_is_opened_again_after_a_move(bench, scene, tmp_path):
    (tmp_path / "old").mkdir()
    bench(shutil.copy2(scene.audio, tmp_path / "old/dusk.wav")).mark(**BOX)
    shutil.copytree(tmp_path / "old", tmp_path / "new")
    assert marks(bench(tmp_path / "new/dusk.wav")) == [BOX]
    assert bench(tmp_path / "new/dusk.wav.workbench").run.audio_folder == tmp_path / "new"


def test_a_stale_tab_cannot_overwrite_or_delete_a_mark(bench, scene):
    served = bench(scene.audio)
    [(_, box)] = served.mark(**BOX)
    served.post("records", changes=[[box, box | {"end": 1.3}]])
    for change in ([box, box | {"start": 0.9}], [box, None], [None, box]):
        assert "another tab" in served.refusal(
            "records", changes=[[None, BOX | {"start": 5, "end": 6}], change]
        )
    assert marks(served) == [BOX | {"end": 1.3}]


def test_a_mark_outside_the_recording_is_refused(bench, scene):
    assert "lasts 20 s" in bench(scene.audio).refusal("records", changes=[[None, BOX | {"end": 25}]])


def test_a_table_loads_once_and_names_the_call(bench, scene):
    served = bench(scene.audio)
    assert [len(served.load(scene.marks.read_bytes()).json()["changes"]) for _ in range(2)] == [5, 0]
    assert [(mark["start"], mark["end"]) for mark in marks(served)] == scene.calls[:5]
    assert served.get("status")["labels"] == ["owl"]


@pytest.mark.parametrize(
    ("into", "owls", "labels"),
    [
        ("own", [], ["owl", "frog"]),
        ("examples", [(15, "yes")], ["owl"]),
        ("counter-examples", [(15, "no")], ["owl"]),
    ],
)
def test_another_animals_table_is_never_taken_for_this_one_unasked(bench, scene, into, owls, labels):
    served, frogs = bench(scene.audio), "start,end,label\n15,15.5,frog\n"
    served.load(scene.marks.read_bytes())
    assert served.load(frogs).json() == {"question": {"other_label": "frog"}}
    assert served.load(frogs, into=into).json()["label"] == labels[-1]
    assert (starts(served)[5:], served.get("status")["labels"]) == (owls, labels)


@pytest.mark.parametrize("look_alikes", [0, 1, 4])
@pytest.mark.parametrize("calls", [0, 2])
def test_our_own_export_comes_back_whole_and_adds_nothing_to_its_own_work(
    bench, scene, tmp_path, calls, look_alikes
):
    served = bench(scene.audio)
    served.post("label", label="owl")
    for number, verdict in enumerate(["no", *["yes"] * calls, *["no"] * look_alikes, "unsure"]):
        served.mark(number + 1 / 3, number + 5 / 7, verdict)
    table = served.fetch("export", table="marks").content
    assert served.load(table, "owl-marks.selections.txt").json()["changes"] == []
    again = bench(scene.audio, output=tmp_path / "again")
    assert again.load(table, "owl-marks.selections.txt").json()["label"] == "owl"
    assert starts(again) == [(pytest.approx(start, abs=1e-6), verdict) for start, verdict in starts(served)]


def test_look_alikes_labelled_not_owl_are_counter_examples_however_many(bench, scene):
    served = bench(scene.audio)
    served.load("start,end,label\n1,1.2,owl\n3,3.2,not owl\n5,5.2,not owl\n")
    served.load("start,end,label\n7,7.2,not owl\n")
    assert starts(served) == [(1, "yes"), (3, "no"), (5, "no"), (7, "no")]


def test_the_same_command_again_brings_back_no_deleted_mark(bench, scene, cli, monkeypatch):
    monkeypatch.setattr("fewcall.workbench.server.serve", lambda *_, **__: None)
    command = ("open", scene.audio, "--examples", scene.marks, "--no-browser")
    assert "Loaded 5 new marks" in cli(*command).err
    served = bench(scene.audio)
    first, second, third, *_ = served.records()
    served.post(
        "records",
        changes=[[first, None], [second, second | {"start": 2.5}], [third, third | {"verdict": "no"}]],
    )
    served.post("label", label="tawny")
    scene.marks.write_text(scene.marks.read_text() + "10.2,10.4,owl\n")
    assert "Loaded 1 new mark" in cli(*command).err
    assert [one.start for one in served.run.records() if one.verdict == "yes"] == [6, 7.6, 2.5, 10.2]


@pytest.mark.parametrize("opened", ["", "north", "north/20240404_210000.wav"])
@pytest.mark.parametrize("other", ["ridge", "D:\\2024\\ridge", "south"])
def test_another_sites_marks_never_land_on_a_namesake(bench, season, opened, other):
    folder = season.with_name("season")
    if not opened:
        shutil.move(folder / "south", folder.parent)
    served, row = bench(folder / opened), f"{other}/20240404_210000.WAV,1,1.2\n"
    answer = served.load(f"file,start,end\n{row}")
    assert "marks other recordings" in answer.text or "doubt" in answer.json()["question"]
    assert served.load(f"file,start,end\n{row}", same="false").status_code == 400
    loaded = served.load(f"file,start,end\n{row}north/20240404_210000.WAV,2.7,2.9\n").json()
    assert (starts(served), "Left out 1" in loaded["notes"][0]) == ([(2.7, "yes")], True)


def test_the_user_can_say_that_a_recording_has_only_moved(bench, scene):
    served = bench(scene.audio)
    served.load("file,start,end\nD:\\field\\dusk.wav,1,1.2\n", same="true")
    assert starts(served) == [(1, "yes")]


def test_a_bad_table_is_named_as_the_user_knows_it_and_loads_nothing(bench, scene):
    served = bench(scene.audio)
    assert served.load("start,end\n1,1.2\n70,71\n", "my owls.csv").text.startswith("my owls.csv, line 3")
    assert marks(served) == []


def test_a_name_that_two_recordings_have_is_not_guessed(bench, season):
    served = bench(season.with_name("season"))
    assert "could be any of" in served.load("file,start,end\n20240404_210000.wav,1,1.2\n").text
    served.load("file,start,end\nD:\\2024\\south\\20240404_210000.WAV,1,1.2\n")
    assert [mark["file"] for mark in marks(served)] == ["south/20240404_210000.wav"]


def test_a_table_named_after_a_recording_goes_to_that_one_and_not_the_one_on_show(bench, scene):
    shutil.copy(scene.audio, scene.audio.with_name("dawn.wav"))
    served = bench(scene.audio.parent)
    served.load("start,end\n1,1.2\n", "dusk.Table.1.selections.txt", file="dawn.wav")
    served.load("start,end\n2.7,2.9\n", "owls.csv", file="dawn.wav")
    assert [(mark["file"], mark["start"]) for mark in marks(served)] == [("dawn.wav", 2.7), ("dusk.wav", 1)]


def test_marks_choose_the_channel_that_is_shown_and_searched(bench, scene, tmp_path):
    soundfile.write(tmp_path / "two.wav", np.column_stack([0 * scene.samples, scene.samples]), scene.rate)
    served = bench(tmp_path / "two.wav")
    served.load("start,end,channel\n" + "".join(f"{start},{end},2\n" for start, end in scene.calls[:5]))
    served.find()
    assert served.get("recording")["channel"] == 2
    assert {one.channel for one in served.run.detections()} == {2}
    served.post("channel", channel=1)
    assert (served.get("recording")["channel"], served.get("status")["improvable"]) == (1, True)
    assert bench(tmp_path / "two.wav", channel=2).get("status")["improvable"] is False


def test_marks_of_a_time_expanded_recording_are_kept_in_real_time_and_exported_as_shown(
    bench, scene, tmp_path
):
    served = bench(scene.audio, time_expansion=10)
    served.load(scene.marks.read_bytes())
    served.mark(1.5, 1.6, "no")
    assert marks(served)[0]["start"] == pytest.approx(0.1)
    again = bench(scene.audio, time_expansion=10, output=tmp_path / "again")
    again.load(served.fetch("export", table="marks").content, "marks.txt")
    for one, other in zip(marks(served), marks(again), strict=True):
        assert (one["start"], one["end"], one["verdict"]) == pytest.approx(
            (other["start"], other["end"], other["verdict"])
        )


def test_work_on_a_read_only_drive_is_kept_in_the_users_folder(bench, scene, tmp_path, monkeypatch):
    monkeypatch.setattr(folders.typer, "get_app_dir", lambda *_, **__: tmp_path / "home")
    with monkeypatch.context() as read_only:
        read_only.setattr(folders, "can_write_in", lambda folder: folder != tmp_path)
        bench(scene.audio).mark(**BOX)
    writable_again = bench(scene.audio)
    assert (writable_again.run.folder.parent, marks(writable_again)) == (tmp_path / "home", [BOX])


def test_one_recordings_work_folder_is_not_taken_for_another(bench, scene, tmp_path):
    bench(scene.audio, output=tmp_path / "work").mark(**BOX)
    (tmp_path / "other").mkdir()
    soundfile.write(tmp_path / "other/dusk.wav", scene.samples[::-1], scene.rate)
    with pytest.raises(InputError, match="other recordings"):
        bench(tmp_path / "other/dusk.wav", output=tmp_path / "work")


def test_a_saved_detector_can_be_the_start(bench, scene, tmp_path):
    Detector.from_examples(scene.audio, scene.marks).save(tmp_path / "owl.fewcall")
    served = bench(scene.audio, detector=tmp_path / "owl.fewcall")
    served.mark(10.2, 10.4)
    served.mark(1.01, 1.2)  # one of its own examples, which must count once
    assert served.find()["label"] == "owl"
    assert len(served.run.load_detector("owl").examples) == 6
    assert bench(scene.audio, detector=tmp_path / "owl.fewcall").get("status")["examples"] == 6


def test_work_from_a_newer_fewcall_is_refused(bench, scene):
    bench(scene.audio).run.remember("workbench", {"format": 99})
    with pytest.raises(InputError, match="newer fewcall"):
        bench(scene.audio)
