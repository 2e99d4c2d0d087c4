"""Several labels in one piece of work: loading them, giving a call another, and their one detector."""

import numpy as np
import pytest

from fewcall import Detector
from fewcall.survey import Filter, Run, scan
from fewcall.workbench.finder import Finder

LABELS = ["high", "steep", "up"]


@pytest.fixture
def marked(bench, chorus, tmp_path):
    served = bench(chorus.audio, output=tmp_path / "work")
    served.load(chorus.marks.read_bytes())
    served.label = "up"
    return served


def said(served, marks=True):
    records = [one for one in served.run.records() if one.is_mark == marks]
    return sorted((one.label, round(one.start, 1), one.verdict) for one in records)


def saved(served, tmp_path):
    (tmp_path / "saved.fewcall").write_bytes(served.fetch("detector").content)
    return Detector.load(tmp_path / "saved.fewcall")


def rows(events):
    return sorted((one.label, round(one.start, 5), round(one.score, 5)) for one in events)


def test_a_table_with_several_labels_loads_as_several_and_comes_back_whole(bench, scene, tmp_path):
    served = bench(scene.audio)
    table = "start,end,label,verdict\n1,1.2,a,\n2,2.2,A,\n3,3.2,a,no\n4,4.2,not A,\n5,5.2,b,no\n6,6.2,a,\n"
    served.load(table)
    wanted = [
        ("A", 2, "yes"),
        ("A", 4, "no"),
        ("a", 1, "yes"),
        ("a", 3, "no"),
        ("a", 6, "yes"),
        ("b", 5, "no"),
    ]
    assert (said(served), served.get("status")["labels"]) == (wanted, ["A", "a", "b"])
    again = bench(scene.audio, output=tmp_path / "again")
    again.load(served.fetch("export", table="marks", all=True).content, "marks.txt")
    assert said(again) == wanted
    assert served.load(table).json()["changes"] == []


@pytest.mark.parametrize(("choice", "labels"), [("each", "123"), ("one", ["call"] * 3), ('"2"', "2")])
def test_labels_that_may_be_mere_numbers_are_asked_about(bench, scene, choice, labels):
    served, table = bench(scene.audio), "start,end,label\n1,1.2,1\n2.7,2.9,2\n4.1,4.3,3\n"
    assert served.load(table).json() == {"question": {"labels": [["1", 1], ["2", 1], ["3", 1]]}}
    served.load(table, choice=choice)
    assert [label for label, _, _ in said(served)] == [*labels]


def test_the_command_narrows_a_table_to_some_labels(chorus, cli, monkeypatch, tmp_path):
    monkeypatch.setattr("fewcall.workbench.server.serve", lambda *_, **__: None)
    options = ("--examples", chorus.marks, "--label", "up", "--label", "high", "--not", "steep")
    assert (
        "16 new marks of 2 labels" in cli("open", chorus.audio, *options, "-o", tmp_path, "--no-browser").err
    )
    assert [len(Run(tmp_path).records(Filter(label=one, verdicts=("no",)))) for one in ("up", "high")] == [
        4,
        4,
    ]


def test_find_and_save_give_the_one_detector_that_detect_uses(marked, chorus, tmp_path):
    status = marked.find()
    assert (status["rivals"], status["saved_labels"]) == (["high", "steep"], 3)
    assert not any(marked.get("status", label=label)["improvable"] for label in LABELS)
    marked.post("threshold", threshold=0.3)
    marked.label = marked.post("label", label="rise")
    assert not marked.get("status")["improvable"]
    detector = saved(marked, tmp_path)
    thresholds = {label: call.threshold for label, call in detector.by_label.items()}
    assert thresholds == {"high": 0.5, "rise": 0.3, "steep": 0.5}
    found = [one for one in marked.run.detections() if one.score >= thresholds[one.label]]
    assert rows(found) == rows(detector.detect(chorus.audio))
    others = np.frombuffer(marked.fetch("detections/others", file="chorus.wav").content).reshape(-1, 7)
    assert sorted(others[:, 0]) == sorted(one.id for one in found if one.label != "rise") != []


def test_a_sound_has_one_label_while_it_is_still_being_searched(marked, monkeypatch):
    def starts(**more):
        rows = np.frombuffer(marked.fetch("detections", file="chorus.wav", **more).content).reshape(-1, 7)
        return sorted(rows[:, 1])

    seen, store = [], Finder._store_oldest

    def look_then_store(finder, writer):
        for _, future in finder.live("up")["chorus.wav"].spans:
            future.result()
        seen.extend([starts(search=finder.number, skip=0), marked.get("status", label="high")["search"]])
        store(finder, writer)

    monkeypatch.setattr(Finder, "_store_oldest", look_then_store)
    marked.find()
    live, search = seen
    assert (live, search["running"], search["done"]) == (starts(), True, pytest.approx(1))


def test_every_table_holds_one_label_or_all(marked):
    marked.find()
    for table in ("csv", "raven", "audacity", "textgrid", "kaleidoscope", "marks"):
        one, every = (marked.fetch("export", table=table, **more).text for more in ({}, {"all": True}))
        assert ("up" in one, "steep" in one, "steep" in every) == (True, False, True), table


def test_another_label_is_a_no_and_a_yes_that_teach_both_and_are_undone_together(marked, tmp_path):
    marked.find()
    card = marked.queue("file")[0]
    at = round(card["start"], 1)
    first = marked.post("relabel", id=card["id"], to="high")
    assert said(marked, marks=False) == [("high", at, "yes"), ("up", at, "no")]
    assert "changed elsewhere" in marked.refusal("relabel", id=card["id"], to="steep")
    assert "no longer a label" in marked.refusal("relabel", id=card["id"], to="newt", expect="no")
    second = marked.post("relabel", id=card["id"], to="steep", expect="no")
    assert said(marked, marks=False) == [("steep", at, "yes"), ("up", at, "no")]
    marked.undo(second)
    undone = marked.undo(first)
    assert said(marked, marks=False) == []

    marked.undo(undone)
    assert marked.get("status", label="steep")["improvable"]
    marked.find()
    calls = saved(marked, tmp_path).by_label
    assert at in [round(mark.start, 1) for mark in calls["high"].examples]
    assert at in [round(mark.start, 1) for mark in calls["up"].counter_examples]
    assert len(list(marked.run.folder.glob("detectors/learned-*"))) == 1


def test_a_mark_of_the_other_label_keeps_its_own_box(marked, chorus):
    marked.find()
    card = marked.queue("file")[0]
    marked.label = "steep"
    marked.mark(card["start"] - 0.02, card["end"], file="chorus.wav")
    before = said(marked)
    marked.post("relabel", id=card["id"], to="steep")
    assert (said(marked), [one[::2] for one in said(marked, marks=False)]) == (before, [("up", "no")])


def test_only_a_label_without_marks_can_be_removed(marked):
    assert "Delete them first" in marked.refusal("labels/remove")
    marked.find()
    marked.post("records", changes=[[one, None] for one in marked.records()])
    marked.label = marked.post("labels/remove")
    status = marked.get("status")
    assert (status["labels"], status["improvable"]) == (["high", "steep"], True)
    assert marked.run.count(Filter(label="up")) == 0
    marked.label = marked.post("label", label="up")
    assert "Improve first" in marked.http.get("api/detector", params={"label": "up"}).text


def test_a_saved_detector_with_several_labels_can_be_the_start(bench, chorus, tmp_path):
    served = bench(chorus.audio, output=tmp_path / "work", detector=chorus.saved)
    served.label = "up"
    assert "cannot be changed" in served.refusal("label", label="rise")
    served.mark(chorus.calls["up"][5], chorus.calls["up"][5] + 0.2, file="chorus.wav")
    assert served.find()["examples"] == 5
    assert [len(call.examples) for call in saved(served, tmp_path).by_label.values()] == [4, 4, 5]


def test_a_scans_labels_are_improved_and_saved_together(bench, chorus, tmp_path):
    scan(chorus.audio.parent, chorus.detector, tmp_path / "run", workers=1)
    served = bench(tmp_path / "run")
    served.label = "up"
    assert (served.get("status")["examples"], served.get("status")["improvable"]) == (4, False)
    assert saved(served, tmp_path).fingerprint == chorus.detector.fingerprint
    served.judge(served.queue("file")[-1], "yes")
    served.find()
    assert {one.origin for one in served.run.searches.values()} == {"workbench"}
    improved = saved(served, tmp_path)
    assert [len(call.examples) for call in improved.by_label.values()] == [4, 4, 5]
    served.post("search/current", origin="scan")
    assert {one.origin for one in served.run.searches.values()} == {"scan"}

    scan(chorus.audio.parent, improved, tmp_path / "run", workers=1, replace=True)
    assert not served.get("status")["improvable"]
    served.post("records", changes=[[one, None] for one in served.records()])
    served.find()
    assert saved(served, tmp_path).fingerprint == chorus.detector.fingerprint
