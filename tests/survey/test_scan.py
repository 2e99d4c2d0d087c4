import os
import struct
import sys
import time
from collections import Counter

import numpy as np
import pytest
import soundfile

from fewcall import InputError
from fewcall.audio import Recording
from fewcall.methods.base import as_found
from fewcall.run.writer import write_run
from fewcall.scan import search
from fewcall.survey import Run, scan

pytestmark = pytest.mark.usefixtures("threads")


@pytest.fixture
def searched(monkeypatch):
    """The names of the recordings that workers open, from now on."""
    names, read_facts = [], search.read_facts
    monkeypatch.setattr(
        search, "read_facts", lambda one, **how: names.append(one.name) or read_facts(one, **how)
    )
    return names


def test_scan_finds_what_detect_finds(season, owl):
    path = season.record("pond/visit 1/20240403_210000.WAV")
    result = season.scan()
    assert result.code == 0
    expected = owl.detect(path)
    assert [event.start for event in expected] == pytest.approx([1, 3], abs=0.1)
    assert [(row["file"], row["site"], row["start"], row["score"]) for row in season.detections()] == [
        ("pond/visit 1/20240403_210000.WAV", "pond", f"{event.start:.6f}", f"{event.score:.4f}")
        for event in expected
    ]
    assert "owl: 2 detections in 5.0 s" in result.err


def test_bad_files_are_listed_with_cause_and_no_effort(season):
    header = season.record("a/good.wav").read_bytes()[:44]
    (season.folder / "a/empty.wav").touch()
    (season.folder / "a/header.wav").write_bytes(header)
    (season.folder / "a/text.wav").write_text("not audio at all, whatever its name says")
    (season.folder / "a/packed.w4v").write_text("compressed")
    result = season.scan()
    effort = season.effort()
    assert result.code == 1
    assert effort.pop("a/good.wav")["seconds"] == "5.0"
    assert {(row["status"], float(row["seconds"])) for row in effort.values()} == {("failed", 0)}
    for name, cause in {"empty": "0 bytes", "header": "no audio", "text": "not audio"}.items():
        assert cause in effort[f"a/{name}.wav"]["cause"]
    assert "W4V" in effort["a/packed.w4v"]["cause"]
    assert str(season.folder) not in str(effort)
    assert {row["file"] for row in season.detections()} == {"a/good.wav"}


def test_unfinished_wav_is_searched_whole_and_a_cut_one_counts_what_is_there(season):
    unfinished, cut = season.record("unfinished.wav"), season.record("cut.wav")
    data = unfinished.read_bytes()
    unfinished.write_bytes(data := data[:40] + struct.pack("<I", 0) + data[44:])
    cut.write_bytes(cut.read_bytes()[: 44 + 2 * 40_000])
    assert season.scan().code == 0
    effort = season.effort()
    assert (effort["unfinished.wav"]["seconds"], effort["unfinished.wav"]["status"]) == ("5.0", "ok")
    assert effort["unfinished.wav"]["notes"]
    assert (effort["cut.wav"]["seconds"], effort["cut.wav"]["status"]) == ("2.5", "truncated")
    assert Counter(row["file"] for row in season.detections()) == {"cut.wav": 1, "unfinished.wav": 2}
    assert unfinished.read_bytes() == data


def test_hidden_files_are_ignored_and_one_name_in_two_folders_stays_apart(season):
    season.record("a/X.WAV", [1.0])
    season.record("b/X.WAV", [1.0, 3.0])
    (season.folder / "a/._X.WAV").write_text("resource fork")
    assert season.scan().code == 0
    assert list(season.effort()) == ["a/X.WAV", "b/X.WAV"]
    assert Counter(row["file"] for row in season.detections()) == {"a/X.WAV": 1, "b/X.WAV": 2}


def test_silent_and_tiny_files_give_no_calls_and_none_found_is_not_unread(season):
    season.record("silent.wav", samples=np.zeros(80_000))
    season.record("tiny.wav", [], 0.1)
    season.record("quiet.wav", [], 2)
    result = season.scan()
    assert (result.code, season.detections()) == (0, [])
    assert "owl: none found in 2.0 s" in result.err
    for path in season.folder.iterdir():
        path.write_bytes(b"")
    result = season.scan()
    assert result.code == 1
    assert "owl: nothing could be searched" in result.err


def test_any_rate_is_searched_and_a_slow_file_is_effort_only_for_calls_that_it_holds(season, owl, rumble):
    season.record("odd.wav", rate=44_102)
    season.record("slow.wav", [], rate=2000)
    overview = scan(season.folder, [rumble, owl], season.run)
    slow = season.effort()["slow.wav"]
    assert (slow["status"], slow["not_searched_for"]) == ("partial", "owl")
    assert overview.searched_s == {"owl": 5, "rumble": 10}
    assert overview.detections["owl"] == 2
    assert scan(season.folder, owl, season.run, replace=True).seconds == 5
    assert season.effort()["slow.wav"]["status"] == "failed"


def test_several_detectors_share_one_decode_and_find_what_each_does_alone(season, owl, rumble, monkeypatch):
    path = season.record("long.flac", np.arange(1, 40, 3), 40)
    alone = sorted(owl.detect(path, threshold=0.01) + rumble.detect(path, threshold=0.01))
    lengths, read = [], Recording.read
    monkeypatch.setattr(Recording, "read", lambda self, a, b: lengths.append(b - a) or read(self, a, b))
    scan(season.folder, [owl, rumble], season.run, threshold=0.01)
    assert sum(lengths) == 40 * 16_000
    assert [one[2:9] for one in Run(season.run).detections()] == [event[1:8] for event in alone]


def test_time_expansion_comes_from_guano_or_the_option(season, make_audio):
    samples = make_audio([1.0, 3.0], 5)
    season.record("told/a.wav", samples=samples, rate=1600, guano="TE: 10")
    season.record("untold/a.wav", samples=samples, rate=1600)
    assert season.scan().code == 1
    assert [row["status"] for row in season.effort().values()] == ["ok", "failed"]
    assert season.scan("--time-expansion", 10, "--replace").code == 0
    assert [row["seconds"] for row in season.effort().values()] == ["5.0", "5.0"]
    assert [float(row["start"]) for row in season.detections()] == pytest.approx([1, 3, 1, 3], abs=0.1)
    assert {row["time_expansion"] for row in season.detections()} == {"10"}


def test_one_channel_is_searched_and_reported(season, make_audio):
    season.record("stereo.wav", samples=np.column_stack([make_audio([1.0], 5), make_audio([3.0], 5, seed=1)]))
    season.scan("--channel", 2)
    assert [(round(float(row["start"])), row["channel"]) for row in season.detections()] == [(3, "2")]


def test_tables_do_not_depend_on_workers_or_block_size(season, tmp_path):
    season.record("a/20240403_210000.wav", np.arange(0.5, 59, 0.9), 60)
    season.record("b/short.flac")
    season.scan("--workers", 1)
    assert len(season.detections()) > 60
    for workers, block in ((3, 7.3), (2, 20)):
        run = tmp_path / f"run{workers}"
        season.scan("--workers", workers, "--block-seconds", block, run=run)
        assert season.tables(run) == season.tables()


def test_resume_takes_only_new_changed_and_failed_files(season, searched, tmp_path):
    for name in ("same", "changed", "failed"):
        season.record(f"{name}.wav")
    (season.folder / "failed.wav").write_bytes(b"")
    season.scan()
    written = (season.run / "detections.csv").stat().st_mtime_ns
    searched.clear()
    assert season.scan().code == 1
    assert (searched, (season.run / "detections.csv").stat().st_mtime_ns) == ([], written)

    os.utime(season.record("changed.wav", [2.0]), (1e9, 1e9))
    season.record("failed.wav")
    season.record("new.wav")
    assert season.scan().code == 0
    assert sorted(searched) == ["changed.wav", "failed.wav", "new.wav"]
    season.scan(run=tmp_path / "fresh")
    assert season.tables() == season.tables(tmp_path / "fresh")


def test_deleted_or_edited_tables_are_written_again(season):
    season.record("a.wav")
    season.scan()
    tables = season.tables()
    (season.run / "detections.csv").unlink()
    season.scan()
    (season.run / "effort.csv").write_text("saved from a spreadsheet")
    season.scan()
    assert season.tables() == tables


def test_a_drive_that_vanishes_midway_loses_only_what_was_unread(season, owl, searched, tmp_path):
    for number in range(12):
        season.record(f"site/{number:02}.wav")
    away = tmp_path / "away"

    def unplug(*_):
        if not away.exists():
            season.folder.rename(away)

    overview = scan(season.folder, owl, season.run, workers=1, on_progress=unplug)
    assert 0 < len(overview.unread) < 12
    assert overview.seconds == 5 * (12 - len(overview.unread))
    assert "drive is connected" in season.scan().err
    away.rename(season.folder)
    searched.clear()
    assert season.scan().code == 0
    assert sorted(searched) == [one.file[5:] for one in overview.unread]
    assert len(season.detections()) == 24


def test_removed_audio_keeps_its_results_but_renamed_audio_counts_once(season):
    season.record("old/a.wav")
    removed = season.record("pond/a.wav")
    season.scan()
    run = Run(season.run)
    run.judge(next(run.detections()).id, "yes")
    removed.unlink()
    (season.folder / "old").rename(season.folder / "new")
    assert "No longer in the folder, with their results kept: pond/a.wav." in season.scan().err
    assert list(season.effort()) == ["new/a.wav", "pond/a.wav"]
    assert [(one.site, one.verdict) for one in run.detections()][:2] == [("new", "yes"), ("new", None)]


def test_run_and_audio_can_move(season, searched, tmp_path, owl):
    season.record("pond/a.wav")
    season.scan()
    tables, project = season.tables(), tmp_path / "project"
    project.mkdir()
    for folder in (season.folder, season.run):
        folder.rename(project / folder.name)
    assert Run(project / "run").audio_path("pond/a.wav") == project / "season/pond/a.wav"
    assert Run(project / "run").load_detector("owl").fingerprint == owl.fingerprint

    moved = (project / "season").rename(tmp_path / "elsewhere")
    assert Run(project / "run", audio=moved).audio_path("pond/a.wav").is_file()
    searched.clear()
    assert season.scan(run=project / "run", folder=moved).code == 0
    assert (searched, season.tables(project / "run")) == ([], tables)
    assert Run(project / "run").audio_folder == moved


def test_another_folder_with_the_same_names_is_refused(season):
    season.record("a/x.wav")
    season.record("b/x.wav")
    season.scan(folder=season.folder / "a")
    result = season.scan(folder=season.folder / "b")
    assert result.code == 2
    assert "other recordings" in result.err


@pytest.mark.parametrize("option", [("--threshold", 0.9), ("--channel", 1)])
def test_other_settings_are_refused_until_replace_which_then_resumes(season, searched, option):
    season.record("a.wav")
    season.scan()
    tables = season.tables()
    result = season.scan(*option)
    assert (result.code, season.tables()) == (2, tables)
    assert "--replace" in result.err
    for _ in range(2):
        assert season.scan(*option, "--replace").code == 0
    assert searched == ["a.wav", "a.wav"]


def test_other_detectors_are_refused(season, owl, rumble):
    path = season.record("a.wav")
    scan(season.folder, owl, season.run)
    improved = owl.with_marks(path, [(1.0, 1.2)])
    for detectors, cause in (([owl, rumble], "other detectors"), ([improved], "other examples")):
        with pytest.raises(InputError, match=cause):
            scan(season.folder, detectors, season.run)
    with pytest.raises(InputError, match="other examples"):
        scan(season.folder, [owl, improved], season.run)


def test_a_busy_run_is_refused(season):
    season.record("a.wav")
    with write_run(season.run):
        result = season.scan()
    assert result.code == 2
    assert "Another scan" in result.err
    assert season.scan().code == 0


def test_a_scan_overwrites_no_table_that_is_not_its_own(season):
    season.record("a.wav")
    season.run.mkdir()
    (season.run / "detections.csv").write_text("mine")
    assert season.scan().code == 2
    assert (season.run / "detections.csv").read_text() == "mine"


def test_clips_in_a_run_inside_the_survey_are_not_scanned(season, cli, rows):
    season.record("a.wav")
    run = season.folder / "results"
    season.scan(run=run)
    assert cli("export", run, "--format", "clips", "-o", run / "clips").code == 0
    season.scan(run=run)
    assert [row["file"] for row in rows(run / "effort.csv")] == ["a.wav"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_list_as_windows_saves_it(season, encoding):
    season.record("forêt/a.wav")
    season.record("unlisted.wav")
    listed = season.folder / "files.txt"
    lines = ["forêt\\a.wav", "", f'"{season.record("pond/b.wav")}"', "forêt/a.wav ", "pond/gone.wav"]
    listed.write_bytes("\r\n".join(lines).encode(encoding))
    assert season.scan(folder=listed).code == 1
    assert {file: row["status"] for file, row in season.effort().items()} == {
        "forêt/a.wav": "ok",
        "pond/b.wav": "ok",
        "pond/gone.wav": "failed",
    }


def test_a_list_whose_drive_is_away_loses_nothing(season, searched, tmp_path):
    listed = tmp_path / "files.txt"
    listed.write_text(str(season.record("a.wav")))
    season.scan(folder=listed)
    tables = season.tables()
    season.folder.rename(tmp_path / "away")
    assert "No longer in the folder" in season.scan(folder=listed).err
    assert season.tables()[0] == tables[0]
    (tmp_path / "away").rename(season.folder)
    season.scan(folder=listed)
    assert (season.tables(), searched) == (tables, ["a.wav"])


def test_a_verdict_follows_its_sound_and_not_the_files_name(season):
    path = season.record("a.wav")
    original = path.read_bytes()
    season.scan()
    run = Run(season.run)
    run.judge(next(run.detections()).id, "no")
    os.utime(season.record("a.wav", [1.02]), (1e9, 1e9))
    season.scan()
    assert [one.verdict for one in run.detections()] == [None]
    path.write_bytes(original)
    season.scan()
    assert [one.verdict for one in run.detections()] == ["no", None]
    path.rename(path.with_name("b.wav"))
    assert season.scan("--replace", "--channel", 1).code == 0
    assert [(one.file, one.verdict) for one in run.detections()] == [("b.wav", "no"), ("b.wav", None)]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems keep names as text")
def test_a_name_that_is_not_text_is_reported_and_stops_nothing(season):
    season.record("a.wav").rename(season.folder / os.fsdecode(b"for\xeat.wav"))
    season.record("b.wav")
    assert season.scan().code == 1
    assert [row["cause"][-10:] for row in season.effort().values()] == ["", "Rename it."]


def test_a_list_of_something_else_names_the_line(season, tmp_path):
    (tmp_path / "marks.csv").write_text("start,end\n1,2\n")
    assert "line 1" in season.scan(folder=tmp_path / "marks.csv").err


def test_sites_come_from_a_folder_level_which_the_run_remembers(season, searched):
    season.record("north/pond/a.wav")
    season.record("20240403/b.wav")
    season.scan()
    assert [row["site"] for row in season.effort().values()] == ["", "north"]
    assert "Outside every site" in season.scan("--site-level", 2).err
    season.scan()
    assert [row["site"] for row in season.effort().values()] == ["", "pond"]
    assert len(searched) == 2
    assert season.scan("--site-level", 3).code == 2


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="Windows cannot change a process's zone")
def test_times_use_the_recorders_zone_or_an_option_but_never_the_computers(season, searched, monkeypatch):
    season.record("stated.wav", [1.0], guano="Timestamp: 2024-04-03T13:05:00Z")
    season.record("unstated_20240403_130500.wav", [1.0])

    def times(*options):
        message = season.scan(*options).err
        found = [(row["time"][:16], row["time"][23:], row["night"]) for row in season.detections()]
        return found, "clocks differ" in message

    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", "Asia/Tokyo")
            time.tzset()
            unmoved = ("2024-04-03T13:05", "", "2024-04-03")
            assert times() == ([("2024-04-03T13:05", "+00:00", "2024-04-03"), unmoved], True)
            local = ("2024-04-03T09:35", "-03:30", "2024-04-02")
            assert times("--utc-offset", "-3:30") == ([local, unmoved], True)
            assert times("--recorder-utc-offset", "0") == ([local, local], False)
    finally:
        time.tzset()
    assert len(searched) == 2


@pytest.mark.parametrize(
    "name",
    ["plain.wav", "20240403_210000_20240403_220000.wav", "19700101_000010.wav"],
)
def test_an_unknown_or_unset_start_leaves_the_time_blank(season, name):
    season.record(name)
    assert "Without a clock time" in season.scan().err
    assert [(row["time"], row["night"]) for row in season.detections()] == [("", "")] * 2


def test_clock_time_is_the_files_start_plus_the_calls(season):
    season.record("20240403_115958.wav")
    season.scan()
    first, second = season.detections()
    assert first["time"] == f"2024-04-03T11:59:{58 + float(first['start']):06.3f}"
    assert second["time"] == f"2024-04-03T12:00:{float(second['start']) - 2:06.3f}"
    assert (first["night"], second["night"]) == ("2024-04-02", "2024-04-03")


def test_a_flood_of_detections_is_warned_of(season, owl, monkeypatch):
    season.record("wind.wav", seconds=12)
    wind = as_found([(at, at + 0.45, 1, 0, 500) for at in np.arange(0, 12, 0.5)])
    monkeypatch.setattr(type(owl.searcher), "search", lambda *_, **__: iter([(12.0, wind)]))
    assert "cover 90% of the audio" in season.scan().err
    assert "cover 90%" in season.effort()["wind.wav"]["notes"]


def test_names_stay_text_in_a_spreadsheet(season):
    season.record("=HYPERLINK(1)/a.wav")
    season.scan()
    for row in (*season.effort().values(), *season.detections()):
        assert (row["file"], row["site"]) == ("'=HYPERLINK(1)/a.wav", "'=HYPERLINK(1)")


def test_dry_run_takes_stock_and_writes_nothing(season, cli):
    season.record("pond/20240403_210000.wav", [], 36)
    season.record("pond/20240405_030000.wav", [], 36, 8000)
    season.record("wood/a.wav", [], 36, guano="Timestamp: 2024-04-04T01:00:00+02:00")
    (season.folder / "wood/b.wav").touch()
    result = season.scan("--dry-run")
    assert result.code == 1
    assert [" ".join(line.split()) for line in result.out.splitlines()[1:3]] == [
        "pond 2 0 0.02 2024-04-03 21:00 2024-04-05 03:00 16000 (1), 8000 (1) no zone (2)",
        "wood 2 1 0.01 2024-04-04 01:00 2024-04-04 01:00 16000 (1) UTC+02:00 (1)",
    ]
    assert "wood/b.wav: It is empty" in result.out
    assert not season.run.exists()
    assert cli("scan", season.folder, "--dry-run").out == result.out


def test_real_recorders_files_are_all_accounted_for(season, shared, rumble):
    folder = shared / "data/recorders"
    overview = scan(folder, rumble, season.run)
    effort = season.effort()
    wavs = [path for path in folder.rglob("*") if path.suffix.lower() == ".wav"]
    assert wavs
    for path in wavs:
        row = effort[path.relative_to(folder).as_posix()]
        if row["status"] == "ok" and not row["notes"] and "NoBatCalls" not in path.name:
            assert float(row["seconds"]) == pytest.approx(soundfile.info(path).duration, abs=1e-6)
    assert (effort["AudiomothNoBatCalls.WAV"]["seconds"], effort["0166_20240531_223911.wav"]["status"]) == (
        "10.0",
        "triggered",
    )
    assert all(one.cause and "unexpectedly" not in one.cause for one in overview.unread)
