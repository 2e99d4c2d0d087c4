"""Scans with a detector of several labels, and with several detectors of one label."""

from collections import Counter

import pytest

from fewcall import Detector, InputError, Mark, survey
from fewcall.audio import Recording

pytestmark = pytest.mark.usefixtures("threads")
NIGHT, SLOW = "pond/20240403_220000.wav", "pond/20240404_220000.wav"


@pytest.fixture
def pond(season, chorus):
    season.record(NIGHT, samples=chorus.samples, rate=chorus.rate)
    season.record(SLOW, rate=12_000)
    return season


def test_a_scan_gives_the_rows_of_detect_however_it_is_split(pond, chorus, tmp_path):
    survey.scan(pond.folder, chorus.saved, pond.run, threshold=0.02, workers=1)
    survey.scan(pond.folder, chorus.detector, tmp_path / "split", threshold=0.02, workers=2, block_s=6)
    assert pond.tables() == pond.tables(tmp_path / "split")
    scanned = survey.Run(pond.run).detections(survey.Filter(file=NIGHT))
    detected = chorus.detector.detect(pond.folder / NIGHT, threshold=0.02)
    assert sorted(one[2:6] for one in scanned) == sorted(one[1:5] for one in detected)
    assert chorus.detector.threshold == 0.5


def test_a_label_that_a_recording_cannot_hold_has_no_effort_there_and_the_others_have(pond, chorus, cli):
    assert cli("scan", pond.folder, "--detector", chorus.saved, "-o", pond.run).code == 1
    assert pond.effort()[SLOW]["not_searched_for"] == "high"
    assert cli("report", pond.run).code in (0, 1)
    cells = {label: (pond.run / f"history-{label}.csv").read_text().split()[1] for label in chorus.calls}
    assert cells == {"high": "pond,1,NA", "steep": "pond,1,0", "up": "pond,1,1"}


def test_label_narrows_scan_report_export_and_validate(pond, chorus, cli, rows, tmp_path):
    two = ("--label", "up", "--label", "high")
    cli("scan", pond.folder, "--detector", chorus.saved, *two, "-o", tmp_path / "two")
    assert survey.Run(tmp_path / "two").labels == ["high", "up"]
    survey.scan(pond.folder, chorus.saved, pond.run)
    assert "'up': detections of the scan's" in cli("export", pond.run, *two, "-o", tmp_path / "out.csv").err
    assert {row["label"] for row in rows(tmp_path / "out.csv")} == {"high", "up"}
    cli("report", pond.run, *two)
    assert {row["label"] for row in rows(pond.run / "counts.csv")} == {"high", "up"}
    assert [line.split(",")[0] for line in cli("validate", pond.run, *two).out.splitlines()[::3]] == [
        "up",
        "high",
    ]
    assert "of one label" in cli("validate", pond.run, *two, "-o", tmp_path / "sample").err
    assert cli("validate", pond.run, "--label", "steep", "-o", tmp_path / "sample").code == 0
    assert len(list((tmp_path / "sample").rglob("*.wav"))) == 8


def test_one_table_of_marks_gives_the_recall_of_each_label_in_it(pond, chorus):
    survey.scan(pond.folder, chorus.saved, pond.run)
    for call in (run := survey.Run(pond.run)).detections():
        run.judge(call.id, "yes")
    marks = (Mark(at, at + 0.2, label, file=NIGHT) for label in ("up", "steep") for at in chorus.calls[label])
    made = survey.report(run, marks=marks)
    assert {row.label for row in made.counts if "misses" in (row.corrected_for or "")} == {"up", "steep"}
    assert any("no recall: 'high'" in warning for warning in made.warnings)
    with pytest.raises(InputError, match="Say which --label"):
        survey.report(run, marks=[Mark(0.5, 0.7, file=NIGHT)])


def test_a_scan_resumes_only_with_the_same_rivals(pond, chorus):
    survey.scan(pond.folder, chorus.detector.only("steep", "up"), pond.run)
    notes = []
    survey.scan(pond.folder, chorus.detector.only("up", "steep"), pond.run, on_note=notes.append)
    assert notes == ["Resuming: 2 of 2 recordings are done."]
    with pytest.raises(InputError, match="cannot be mixed"):
        survey.scan(pond.folder, [chorus.detector.only("up"), chorus.detector.only("steep")], pond.run)


def test_the_audio_is_read_once_for_all_labels_and_detectors(season, chorus, owl, monkeypatch):
    season.record(NIGHT, samples=chorus.samples, rate=chorus.rate)
    read, original = [], Recording.read
    monkeypatch.setattr(
        Recording, "read", lambda *given: read.append(given[2] - given[1]) or original(*given)
    )
    overview = survey.scan(season.folder, [chorus.detector, owl], season.run)
    assert sum(read) == len(chorus.samples) and len(overview.detections) == 4


def test_detectors_that_share_a_label_are_one_species_in_either_order(pond, chorus, owl, tmp_path):
    twin, high = chorus.detector.only("up"), Detector.from_examples(chorus.audio, chorus.marks, label="high")
    twin.label = high.label = "owl"
    survey.scan(pond.folder, [owl, twin, high], pond.run)
    survey.scan(pond.folder, [high, twin, owl, owl], tmp_path / "reversed", block_s=6)
    assert pond.tables() == pond.tables(tmp_path / "reversed")
    rows = [row for row in pond.detections() if row["file"] == NIGHT]
    places = Counter((round(float(row["start"]), 1), float(row["low_hz"]) > 8000) for row in rows)
    calls = {(round(at, 1), label == "high") for label in ("up", "high") for at in chorus.calls[label]}
    assert calls <= places.keys() and set(places.values()) == {1}
    slow = pond.effort()[SLOW]
    assert float(slow["seconds"]) == 5 and "Not every detector of 'owl'" in slow["notes"]
    assert list(survey.report(pond.run).histories) == ["owl"]
    assert len(survey.Run(pond.run).load_detector("owl").examples) == 13
