import io
import os
import zipfile
from collections import Counter
from threading import get_ident

import numpy as np
import pytest
import soundfile

from fewcall import Detector, searching
from fewcall.matching import same_call
from fewcall.methods.base import as_found
from fewcall.methods.frame import FrameSearcher
from fewcall.run.rows import Facts, FileResult
from fewcall.run.writer import write_run
from fewcall.survey import Filter, Run, export, report, scan
from fewcall.validation.sample import run_estimate
from fewcall.workbench import finder
from fewcall.workbench.starting import starting_detections


def saved_detector(served, tmp_path):
    (tmp_path / "saved.fewcall").write_bytes(served.fetch("detector").content)
    return Detector.load(tmp_path / "saved.fewcall")


def judge_sample(served, right=lambda card: card["score"] > 0.4):
    served.post("validation")
    for card in (cards := served.queue("sample")):
        served.api.workspace.run.judge(card["id"], "yes" if right(card) else "no")
    return cards


@pytest.fixture
def found(bench, scene):
    served = bench(scene.audio)
    served.load(scene.marks.read_bytes())
    served.find()
    return served


@pytest.mark.parametrize("threshold", [0.05, 0.3, 0.6])
def test_the_slider_gives_what_the_saved_detector_gives(found, scene, tmp_path, threshold):
    found.post("threshold", threshold=threshold)
    events = saved_detector(found, tmp_path).detect(scene.audio)
    exported = [
        row for row in found.rows() if row["source"] == "detector" and float(row["score"]) >= threshold
    ]
    assert [float(row["start"]) for row in exported] == pytest.approx([one.start for one in events], abs=1e-4)
    assert sum(found.get("scores")[round(1000 * threshold) :]) == len(events)
    assert len(events) >= 10 or threshold > 0.05


def test_improve_learns_from_verdicts_and_keeps_them(found):
    *_, unsure, no, yes = sorted(found.queue("informative", threshold=1), key=lambda card: card["score"])
    for card, verdict in ((yes, "yes"), (no, "no"), (unsure, "unsure")):
        found.judge(card, verdict)
    assert found.get("status")["improvable"]
    assert not found.find()["improvable"]
    detector = found.run.load_detector("owl")
    assert len(detector.examples) == 6
    assert [mark.start for mark in detector.counter_examples] == pytest.approx([no["start"]])
    assert [one.verdict for one in found.run.records()[5:]] == ["yes", "no", "unsure"]
    assert "later search" in found.refusal("verdicts", id=yes["id"], verdict="no", expect="yes")


def test_renaming_keeps_the_marks_verdicts_and_threshold(found, tmp_path):
    found.judge(found.queue("best", threshold=0.05)[0], "no")
    found.post("threshold", threshold=0.06)
    found.post("label", label="=1+1 <b>/é")
    status = found.get("status")
    assert (status["threshold"], [one["verdict"] for one in status["records"]]) == (
        0.06,
        ["yes"] * 5 + ["no"],
    )
    assert saved_detector(found, tmp_path).label == "=1+1 <b>/é"
    assert {row["label"] for row in found.rows()} == {"'=1+1 <b>/é"}


def test_cancelling_keeps_what_was_found_and_counts_only_that_as_effort(bench, scene, tmp_path, monkeypatch):
    soundfile.write(tmp_path / "long.wav", np.tile(scene.samples, 30), scene.rate)
    served = bench(tmp_path / "long.wav")
    served.load(scene.marks.read_bytes())
    search = FrameSearcher.search

    def cancelled_at_once(*arguments, **options):
        served.api.finder._cancelled.set()
        return search(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(FrameSearcher, "search", cancelled_at_once)
        assert served.find()["files"]["waiting"] == 1
    [effort], early = served.run.effort(), list(served.run.detections())
    assert (effort.status, "cancelled" in effort.cause) == ("partial", True)
    assert 0 < early[-1].start < effort.seconds < 600
    served.judge(early[-1]._asdict(), "unsure")
    assert served.find()["files"]["waiting"] == 0
    assert [one.start for one in served.run.detections() if one.verdict == "unsure"] == [early[-1].start]
    assert served.run.effort()[0].seconds == 600


def test_an_unreadable_recording_is_listed_with_its_cause_and_stops_nothing(bench, scene):
    scene.audio.with_name("a-empty.wav").touch()
    served = bench(scene.audio.parent)
    served.load(scene.marks.read_bytes())
    assert served.find()["files"] == {"total": 2, "pending": 0, "waiting": 0, "failed": 1}
    listed = served.get("recordings")["recordings"]
    assert [(one["file"], bool(one["cause"]), one["marks"], one["detections"]) for one in listed] == [
        ("a-empty.wav", True, 0, 0),
        ("dusk.wav", False, 5, served.run.count(Filter(min_score=0.5))),
    ]


def test_the_most_informative_are_nearest_the_threshold_and_no_examples(bench, season, scene):
    cards = bench(season).queue("informative", threshold=0.6)
    distances = [abs(card["score"] - 0.6) for card in cards]
    assert distances == sorted(distances)
    assert {card["score"] > 0.6 for card in cards} == {True, False}
    in_source = [card["start"] for card in cards if card["file"] == "north/20240403_210000.wav"]
    assert not any(same_call(start, start + 0.2, *call) for start in in_source for call in scene.calls[:5])


@pytest.mark.parametrize("where", [{}, {"site": "south"}, {"min_score": 0.7}, {"below_score": 0.3}])
def test_the_most_informative_leave_out_none_that_is_nearer(bench, season, where):
    served = bench(season)
    cards = served.queue("informative", threshold=0.6, **where)
    allowed = served.run.detections(Filter(**where))
    taught = starting_detections(served.api.workspace, "owl")
    nearest = sorted((abs(one.score - 0.6), one.id) for one in allowed if one.id not in taught)
    assert [card["id"] for card in cards] == [id_ for _, id_ in nearest[:120]]


def test_scores_are_counted_at_their_own_step(bench, season):
    scores = [0.1, 0.29, 0.57, 0.57, 0.9999, 1.0]
    found = [[start, start + 0.2, score, 2000, 3500] for start, score in enumerate(scores)]
    with write_run(season) as writer:
        writer.save(
            FileResult(one.file, "ok", 20, {"owl": as_found(found)}, Facts(20, 16_000))
            for one in Run(season).effort()
        )
    steps = {step: number for step, number in enumerate(bench(season).get("scores")) if number}
    assert steps == {100: 4, 290: 4, 570: 8, 999: 4, 1000: 4}


def test_filters_narrow_the_queue(bench, season):
    where = {"site": "south", "first_night": "2024-04-04", "last_night": "2024-04-04"}
    cards = bench(season).queue("best", min_score=0.2, below_score=0.8, **where)
    assert {card["file"] for card in cards} == {"south/20240404_210000.wav"}
    assert 0.2 <= cards[-1]["score"] < 0.3 < 0.7 < cards[0]["score"] < 0.8


def test_the_nightly_queue_goes_on_until_each_site_and_night_is_confirmed(bench, season):
    served = bench(season)
    cards = served.queue("nightly")
    assert list(Counter((card["site"], card["night"]) for card in cards).values()) == [3, 3, 3, 3]
    served.judge(cards[0], "yes")
    served.judge(cards[3], "no")
    served.judge(cards[6], "unsure")
    after = served.queue("nightly")
    assert [card["id"] for card in after[:2]] == [card["id"] for card in cards[4:6]]
    assert list(Counter(card["file"] for card in after).values()) == [3, 3, 3]


def test_a_stale_tab_cannot_overwrite_a_verdict(bench, season):
    served = bench(season)
    served.judge(card := served.queue("best")[0], "yes")
    assert "changed elsewhere" in served.refusal("verdicts", id=card["id"], verdict="no", expect=None)
    assert [one.verdict for one in served.run.records()] == ["yes"]


def test_verdicts_and_the_threshold_reach_the_exports(bench, season, tmp_path):
    served = bench(season)
    wrong, right, *_ = cards = served.queue("best", threshold=0.9)
    served.judge(wrong, "no")
    served.judge(right, "yes")
    served.post("threshold", threshold=0.9)
    export(season, tmp_path / "out.csv")
    table = served.fetch("export", table="csv")
    assert table.content == (tmp_path / "out.csv").read_bytes()
    assert Counter(row["verdict"] for row in served.rows()) == {"": len(cards) - 2, "yes": 1}
    archive = zipfile.ZipFile(io.BytesIO(served.fetch("export", table="audacity").content))
    assert sum(name.endswith(".txt") for name in archive.namelist()) == 4


def test_rejecting_false_alarms_by_hand_does_not_flatter_the_detector(bench, season, tmp_path):
    served = bench(season)
    served.post("threshold", threshold=0.5)
    kept = list(served.run.detections(Filter(min_score=0.5)))
    wrong = {one.id for one in kept[::4]}
    for detection in wrong:
        served.judge({"id": detection}, "no")
    cards = judge_sample(served, lambda card: card["id"] not in wrong)
    saved = saved_detector(served, tmp_path).validation
    assert saved["detections"] == len(kept)
    assert saved["low"] < 1 - len(wrong) / len(kept) < saved["high"] < 0.9
    served.post("validation")
    assert served.queue("sample")[:100] == cards
    assert served.get("validation", wanted=0.8)["sample"]["size"] == 150


def test_the_advice_is_the_lowest_threshold_that_delivers(bench, season):
    judge_sample(served := bench(season))
    assert run_estimate(served.run, "owl", 0.5).precision == 1
    assert 0.25 < served.get("validation", wanted=0.8)["sample"]["advice"]["threshold"] < 0.45


def test_a_skipped_detection_counts_as_unsure_and_is_pointed_out(bench, season):
    def progress():
        sample = served.get("validation", wanted=0.9)["sample"]
        return sample["counted"], sample["skipped"], sample["curve"][0]["low"]

    served = bench(season)
    served.post("validation")
    cards = served.queue("sample")
    for card in cards[:3] + cards[4:30]:
        served.judge(card, "yes")
    assert "rest of this sample" in served.refusal("validation")
    counted, skipped, low = progress()
    assert (counted, skipped) == (29, [cards[3]["id"]])
    served.judge(cards[3], "yes")
    assert progress()[:2] == (30, []) and progress()[2] > low
    assert not {card["id"] for card in cards} & {card["id"] for card in served.queue("informative")}


def test_the_saved_detector_records_its_precision(bench, season, tmp_path):
    served = bench(season)
    judge_sample(served)
    served.post("threshold", threshold=0.3)
    detector = saved_detector(served, tmp_path)
    assert (detector.threshold, detector.validation) == (0.3, run_estimate(served.run, "owl", 0.3)._asdict())


def test_the_report_shows_the_samples_precision(bench, season):
    served = bench(season)
    judge_sample(served)
    report(season)
    found = run_estimate(served.run, "owl", 0.1)
    assert 0.5 < found.precision < 0.8
    assert f"{found.precision:.0%}" in (season / "report.html").read_text("utf-8")


def test_the_estimate_survives_a_rescan_but_not_other_audio(bench, season):
    folder, run = season.with_name("season"), season.with_name("scanned")
    detector = Run(season).search_of("owl").path
    scan(folder, [detector], run, threshold=0.05, workers=1)
    judge_sample(bench(run), lambda card: card["start"] < 15)
    before, above = (run_estimate(Run(run), "owl", threshold) for threshold in (0.05, 0.5))
    ids = {one.id for one in Run(run).detections()}
    for path in folder.rglob("*.wav"):
        os.utime(path, (1e9, 1e9))
    scan(folder, [detector], run, threshold=0.05, workers=1)
    assert ids.isdisjoint(one.id for one in Run(run).detections())
    assert run_estimate(Run(run), "owl", 0.05) == before is not None
    (folder / "north").rename(folder / "hill")
    scan(folder, [detector], run, threshold=0.5, replace=True, workers=1)
    assert run_estimate(Run(run), "owl", 0.5) == above is not None
    with write_run(run) as writer:
        writer.save([FileResult("hill/20240404_210000.wav", "failed")])
    assert run_estimate(Run(run), "owl", 0.5) is None


def test_improving_a_scan_adds_a_search_and_the_scans_can_be_chosen_again(bench, season, tmp_path):
    served = bench(season)
    judge_sample(served, lambda card: card["score"] > 0.95)
    before = list(served.run.detections())
    status = served.find()
    assert (status["folder"], status["detector"]["origin"]) == (str(season), "workbench")
    assert not list(tmp_path.glob("*.workbench"))
    assert served.get("validation", wanted=0.9)["sample"] is None
    assert saved_detector(served, tmp_path).validation is None
    assert len(served.run.records()) == 100
    assert "the workbench&#39;s detector" in report(season).page.read_text("utf-8")
    served.post("search/current", origin="scan")
    assert list(served.run.detections()) == before
    assert run_estimate(served.run, "owl", 0.5) is not None
    assert "the workbench&#39;s detector" not in report(season).page.read_text("utf-8")


@pytest.fixture
def scanned(season, threads, tmp_path):
    """`season` really scanned, for the owl and for a frog that sounds just like it."""
    owl, frog = (Run(season).load_detector("owl") for _ in range(2))
    frog.label = "frog"
    scan(tmp_path / "season", [owl, frog], tmp_path / "scanned", threshold=0.05)
    return tmp_path / "scanned"


def test_verdicts_from_before_and_after_improve_survive_a_rescan_and_can_be_withdrawn(
    bench, scanned, tmp_path
):
    served = bench(scanned)
    served.label = "owl"
    for number in (4, 7):
        for at, card in enumerate(served.queue("best", threshold=0.05, site="south")[:number]):
            served.judge(card, "yes" if at else "no")
        before = served.find()
    scan(tmp_path / "season", saved_detector(served, tmp_path), scanned, replace=True)
    assert "9 right, 2 wrong" in report(scanned, confirmed_only=True).page.read_text("utf-8")
    after = served.get("status")
    assert (after["detector"]["origin"], after["improvable"]) == ("scan", False)
    assert (after["examples"], after["counter_examples"]) == (before["examples"], 2) == (14, 2)
    served.post("records", changes=[[one, None] for one in served.records() if one["verdict"] == "no"])
    served.find()
    assert served.run.load_detector("owl").counter_examples == []


def test_improving_one_label_leaves_the_other_and_its_tab_alone(bench, scanned, monkeypatch):
    served = bench(scanned)
    frogs = list(served.run.detections(Filter(label="frog")))
    served.label = "owl"
    served.judge(served.queue("best", site="south")[0], "yes")
    search = FrameSearcher.search
    with monkeypatch.context() as patch:
        patch.setattr(
            FrameSearcher, "search", lambda *a, **k: served.api.finder._cancelled.set() or search(*a, **k)
        )
        assert served.find()["files"]["waiting"] > 0
    other_tab = served.get("status", label="frog")
    assert (other_tab["label"], other_tab["labels"], other_tab["files"]["waiting"]) == (
        "frog",
        ["frog", "owl"],
        0,
    )
    assert served.find()["files"]["waiting"] == 0
    assert list(served.run.detections(Filter(label="frog"))) == frogs != []
    served.label = "newt"
    assert "no longer a label" in served.refusal("threshold", threshold=0.7)


def test_find_on_several_cores_gives_what_detect_gives(bench, scene, tmp_path, monkeypatch):
    monkeypatch.setattr(finder, "usable_cores", lambda: 3)
    monkeypatch.setattr(searching, "SHORTEST_SPAN", 0.001)
    threads, search = set(), FrameSearcher.search
    monkeypatch.setattr(FrameSearcher, "search", lambda *a, **k: threads.add(get_ident()) or search(*a, **k))
    soundfile.write(tmp_path / "long.wav", np.tile(scene.samples, 6), scene.rate)
    served = bench(tmp_path / "long.wav")
    served.load(scene.marks.read_bytes())
    lowest = served.find()["detector"]["lowest"]
    assert len(threads) > 1
    events = served.run.load_detector("owl").detect(tmp_path / "long.wav", threshold=lowest)
    assert [one[2:8] for one in served.run.detections()] == [one[1:7] for one in events] != []
