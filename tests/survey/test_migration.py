"""Folders of format 1, as dumps of databases that fewcall 0.2.0 wrote.

`run` is a scan for owl and frog. In it, five detections were judged; Improve went on in `run.workbench`,
which reversed one verdict, added one and a mark, and renamed the owl. Then `run` withdrew a yes, got a
counter-example and a sample, and Improve went on in `run-2.workbench`, which added a yes.
"""

import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from fewcall import InputError
from fewcall.run import access, folders
from fewcall.run.identity import signature
from fewcall.survey import Filter, Run, export, report
from fewcall.validation.sample import load_sample
from fewcall.workbench.opening import open_workspace
from fewcall.workbench.starting import starting_detector

DUMPS = Path(__file__).with_name("format-1")
A, B, C = "north/20240403_210000.wav", "south/20240404_210000.wav", "south/20240405_210000.wav"
OF_THE_RUN = {(A, 1, "no"), (A, 2.7, "no"), (A, 4.1, "unsure"), (A, 9, "no"), (B, 1, "yes"), (B, 6, "yes")}
OF_THE_RUN |= {(C, 5, "yes")}


@pytest.fixture
def old(season, owl_file, tmp_path, monkeypatch):
    """All the folders, beside recordings made afresh, whose signatures take the place of the dumps'."""
    monkeypatch.setattr(folders.typer, "get_app_dir", lambda *_, **__: tmp_path / "home")
    stored = re.findall(
        r"\"files\" VALUES\(\d+,'(.*?)','\w+',\d+,\d+,'(\w+)'", (DUMPS / "run.sql").read_text()
    )
    signatures = {old: signature(season.record(file, seconds=10)) for file, old in stored}
    for dump in DUMPS.iterdir():
        (folder := tmp_path / dump.stem).mkdir()
        script = re.sub("|".join(signatures), lambda found: signatures[found[0]], dump.read_text())
        with closing(sqlite3.connect(folder / "run.sqlite")) as db:
            db.executescript(f"PRAGMA journal_mode = WAL; {script}")
        if dump.match("run*.workbench.sql"):
            shutil.copy(owl_file, folder / "first.fewcall")
    return tmp_path


def said(run, label="owl"):
    return {(one.file, round(one.start, 1), one.verdict) for one in run.records(Filter(label=label))}


def query(folder, sql):
    with closing(sqlite3.connect(folder / "run.sqlite", isolation_level=None)) as db:
        return db.execute(sql).fetchall()


def test_a_run_keeps_its_results_and_gets_back_the_work_of_its_forks(old):
    events = query(old / "run", "SELECT * FROM events")
    run = Run(old / "run")
    assert (said(run), said(run, "frog")) == (OF_THE_RUN, {(B, 1, "no")})
    assert query(old / "run", "SELECT * FROM events") == events
    assert [one.verdict for one in run.detections(Filter(label="owl", file=A))] == [
        "no",
        "no",
        "unsure",
        None,
        None,
    ]
    assert (run.threshold("owl"), run.threshold("frog")) == (0.4, 0.3)
    assert [(one.status, one.seconds, one.offset_s) for one in run.effort()] == [
        *[("ok", 10, -10_800)] * 3,
        ("failed", 0, None),
    ]
    assert export(run, old / "judged.csv", label="owl", verdict="yes").rows == 3
    assert report(run, confirmed_only=True).histories["owl"].detected[1, 1:].tolist() == [1, 1]
    assert said(Run(old / "run")) == OF_THE_RUN


def test_forks_that_were_opened_first_still_bring_their_work_back(old):
    assert (C, 5, "yes") in said(Run(old / "run.workbench"), "tawny")
    Run(old / "run-2.workbench")
    assert said(Run(old / "run")) == OF_THE_RUN


def test_a_work_folder_keeps_its_marks_threshold_and_sample(old):
    run = Run(old / "season.workbench")
    assert said(run) == {(A, start, "yes") for start in (1, 2.7, 4.1, 6, 7.6)} | {
        (B, 2.7, "yes"),
        (B, 4.1, "yes"),
    }
    assert (run.search_of("owl").origin, run.threshold("owl"), run.count()) == ("workbench", 0.25, 10)
    assert len(query(run.folder, "SELECT * FROM samples")) == 1


def test_a_run_rescanned_with_its_forks_detector_improves_from_the_first_one(old, owl_file):
    """Else the verdicts that taught the fork's detector could never be withdrawn."""
    (old / "run/detectors").mkdir()
    first = shutil.copy(owl_file, old / "run/detectors/2-owl-0247684aab38.fewcall")
    [(learned,)] = query(old / "run.workbench", "SELECT fingerprint FROM detectors")
    rescanned = f"fingerprint = '{learned}', copy = 'detectors/later.fewcall'"
    query(old / "run", f"UPDATE detectors SET {rescanned} WHERE label = 'owl'")
    assert starting_detector(open_workspace(old / "run"), "owl") == first


def test_silent_triggered_and_skipped_recordings_get_their_true_effort(old):
    for file, change in (
        (A, "notes = 'Every sample is zero.'"),
        (B, "notes = 'It is a triggered recording.'"),
        (C, "status = 'partial'"),
    ):
        query(old / "run", f"UPDATE files SET {change} WHERE path = '{file}'")
    query(old / "run", f"INSERT INTO skips (file, detector) SELECT id, 1 FROM files WHERE path = '{C}'")
    efforts = {one.file: one for one in Run(old / "run").effort()}
    assert [(efforts[file].status, efforts[file].seconds, efforts[file].skipped) for file in (A, B, C)] == [
        ("dead", 0, ()),
        ("triggered", 10, ()),
        ("partial", 10, ("frog",)),
    ]


def test_the_same_command_brings_back_no_mark_that_was_deleted_before_the_upgrade(old, cli, monkeypatch):
    monkeypatch.setattr("fewcall.workbench.server.serve", lambda *_, **__: None)
    table = old / "owl.csv"
    command = ("open", old / "season", "--examples", table, "--no-browser")
    table.write_text("file,start,end,label\n" + "".join(f"{A},{t},{t + 0.2},owl\n" for t in (1, 2.7, 9)))
    assert "count as deleted: 1" in cli(*command).err
    table.write_text(f"{table.read_text()}{C},5,5.2,owl\n")
    assert "Loaded 1 new mark" in cli(*command).err
    assert {(A, 9, "yes"), (C, 5, "yes")} & said(Run(old / "season.workbench")) == {(C, 5, "yes")}


def test_a_sample_that_left_out_rejected_detections_is_retired(old):
    assert len(query(old / "run", "SELECT * FROM meta WHERE key LIKE 'kept:sample:%'")) == 1
    assert load_sample(Run(old / "run"), "owl") is None
    assert query(old / "run", "SELECT * FROM samples") == []


def test_marks_that_were_never_searched_count_on_their_night(old):
    run = Run(old / "unsearched")
    assert said(run) == {(B, 1, "yes"), (C, 3, "no")}
    history = report(run).histories["owl"]
    assert (history.occasions, history.detected[1].tolist()) == (["2024-04-04"], [1])


def test_the_upgraded_database_has_a_new_ones_tables(old, make_run):
    def layout(folder):
        names = query(folder, "SELECT type, name FROM sqlite_master ORDER BY name")
        return [(name, query(folder, f"PRAGMA {kind}_info({name})")) for kind, name in names]

    assert layout(Run(old / "run").folder) == layout(make_run([], name="new").folder)


def test_a_read_only_run_opens_whole_and_stays_as_it_is(old, monkeypatch):
    monkeypatch.setattr(folders, "can_write_in", lambda _: False)
    before = (old / "run/run.sqlite").read_bytes()
    run = Run(old / "run")
    assert said(run) == OF_THE_RUN
    with pytest.raises(InputError, match="read-only"):
        run.judge(next(run.detections()).id, "yes")
    assert (old / "run/run.sqlite").read_bytes() == before


def test_an_interrupted_upgrade_changes_nothing(old, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(access, "bring_back_fork", interrupt)
        Run(old / "run")
    assert query(old / "run", "PRAGMA user_version") == [(1,)]
    assert said(Run(old / "run")) == OF_THE_RUN
