import csv
import re
import struct
from datetime import datetime

import guano
import numpy as np
import pytest
import soundfile

from fewcall.audio import open_recording, parse_utc_offset
from fewcall.audio.names import NamePattern
from fewcall.errors import AudioError, InputError
from fewcall.events import Band, Mark

AUDIOMOTH = "Recorded at 21:05:00 03/04/2024 {}by AudioMoth 24E144055E080032 at medium gain."


@pytest.fixture
def opened(save, riff, second):
    def open_with(name="a.wav", samples=second, time_expansion=None, **parts):
        with open_recording(
            save(riff.wav(samples, **parts), name), time_expansion=time_expansion
        ) as recording:
            return recording

    return open_with


def start_of(recording):
    return recording.start_time and recording.start_time.isoformat()


@pytest.mark.parametrize(
    ("comment", "start"),
    [
        (AUDIOMOTH.format("(UTC) "), "2024-04-03T21:05:00+00:00"),
        (AUDIOMOTH.format(""), "2024-04-03T21:05:00+00:00"),
        (AUDIOMOTH.format("(UTC+2) "), "2024-04-03T21:05:00+02:00"),
        (AUDIOMOTH.format("(UTC-0:30) "), "2024-04-03T21:05:00-00:30"),
        (
            AUDIOMOTH.format("(UTC-3:30) ") + " Recording stopped due to SD card write error.",
            "2024-04-03T21:05:00-03:30",
        ),
        (
            "Recorded at 21:05:00 03/04/2024 (UTC+10) during deployment 0123456789ABCDEF",
            "2024-04-03T21:05:00+10:00",
        ),
        ("Recorded at dawn", None),
    ],
)
def test_audiomoth_comment_gives_start_and_zone(opened, riff, comment, start):
    assert start_of(opened(before=riff.comment(comment))) == start


def test_audiomoth_comment_survives_conversion_to_flac(tmp_path):
    with soundfile.SoundFile(tmp_path / "a.flac", "w", 8000, 1) as file:
        file.comment = AUDIOMOTH.format("(UTC+2) ")
        file.write(np.zeros(100))
    with open_recording(tmp_path / "a.flac") as recording:
        assert start_of(recording) == "2024-04-03T21:05:00+02:00"


@pytest.mark.parametrize(
    ("written", "start"),
    [
        ("2024-05-31T22:39:11Z", "2024-05-31T22:39:11+00:00"),
        ("2024-05-31T22:39:11", "2024-05-31T22:39:11"),
        ("2024-05-31 22:39:11+0100", "2024-05-31T22:39:11+01:00"),
        ("2024-05-31T22:39:11.1234567-03:30", "2024-05-31T22:39:11.123456-03:30"),
        ("2025-12-25 05:00:00-3:00", "2025-12-25T05:00:00-03:00"),
        ("2025-12-25 05:00:00.5+9:30", "2025-12-25T05:00:00.500000+09:30"),
        ("2025-12-25 05:00:00 +2", "2025-12-25T05:00:00+02:00"),
        ("", None),
    ],
)
@pytest.mark.parametrize("side", ["before", "after"])
def test_guano_timestamp_is_read_on_either_side_of_the_audio(opened, riff, written, start, side):
    recording = opened(**{side: riff.guano(f"Timestamp: {written}", "a line with no colon")})
    assert (start_of(recording), recording.notes) == (start, ())


@pytest.mark.parametrize("written", ["31/05/2024 22:39", "2024-05-31"])
def test_timestamp_that_is_not_a_time_is_reported(opened, riff, written):
    recording = opened(after=riff.guano(f"Timestamp: {written}"))
    assert recording.start_time is None
    assert written in recording.notes[0]


@pytest.mark.parametrize("zone", [b"-04:00", b"-4:00"])
def test_song_meter_chunk_gives_start_and_time_expansion(opened, riff, zone):
    fields = {0: b"\1\0", 1: b"SM4BAT-FS", 5: b"2017-06-12 21:00:00" + zone, 15: b"\x08\0"}
    wamd = b"".join(struct.pack("<HI", key, len(value)) + value for key, value in fields.items())
    recording = opened(after=riff.chunk(b"wamd", wamd))
    assert (start_of(recording), recording.rate) == ("2017-06-12T21:00:00-04:00", 64_000)


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("5E90A4D4.WAV", "2020-04-10T16:54:44+00:00"),
        ("20240403_210500.WAV", "2024-04-03T21:05:00"),
        ("24E144055E080032_20240403_210500_SYNC.WAV", "2024-04-03T21:05:00"),
        ("NORTH_RIDGE_2_20240403_210500_010.wav", "2024-04-03T21:05:00.010000"),
        ("SM301234_0+1_20240403$210500.wav", "2024-04-03T21:05:00"),
        ("SM301234__1__20240403_210500.wav", "2024-04-03T21:05:00"),
        ("SwiftOne_20220719_060000_-0400.wav", "2022-07-19T06:00:00-04:00"),
        ("Swift_20220719_060000(+0530).wav", "2022-07-19T06:00:00+05:30"),
        ("Queens_20230502_010000_Z.wav", "2023-05-02T01:00:00+00:00"),
        ("20230502_010000_Zone4.wav", "2023-05-02T01:00:00"),
        ("20191026T050000+1000_REC.wav", "2019-10-26T05:00:00+10:00"),
        ("20191026T050000+1000_Dawn_-27.3866+152.8761.wav", "2019-10-26T05:00:00+10:00"),
        ("20181101_050000_REC [-27.3866 152.8761].wav", "2018-11-01T05:00:00"),
        (
            "S20240815T091156.982648+1000_E20240815T091251.967555+1000_-12.34567+78.98102.wav",
            "2024-08-15T09:11:56.982648+10:00",
        ),
        ("671629352.181204100002.wav", "2018-12-04T10:00:02"),
        ("2022-08-30_12-08-00.wav", "2022-08-30T12:08:00"),
        ("SN 584 2022-08-30 12-08-00.wav", "2022-08-30T12:08:00"),
        ("2015-09-04_08-04-59_unit03.wav", "2015-09-04T08:04:59"),
        ("PS_20130625111709_ch3.wav", "2013-06-25T11:17:09"),
        ("20240403T210500Z.wav", "2024-04-03T21:05:00+00:00"),
        ("20240403_210500_siteA.wav", "2024-04-03T21:05:00"),
        ("20240403_210500 (1).wav", "2024-04-03T21:05:00"),
        ("20240403_210500-0001.wav", None),
        ("20240403_210500_30_0.wav", None),
        ("20240403_210500_120_180.wav", None),
        ("20240403_210500_part2.wav", None),
        ("20240403_210500_owl_12.5s.wav", None),
        ("S1_20240403_210500_20240403_220500.wav", None),
        ("S1_20240403_210500_220500.wav", None),
        ("S1_20241303_210500.wav", None),
        ("60123456.wav", None),
        ("dusk.wav", None),
    ],
)
def test_start_comes_only_from_a_known_name_pattern(opened, name, start):
    assert start_of(opened(name)) == start


@pytest.mark.parametrize("name", ["19700101_000312.WAV", "S_20000101_120000.wav", "21060207_062815.WAV"])
def test_clock_that_was_not_set_is_flagged(opened, name):
    recording = opened(name)
    assert recording.start_time is None
    assert "not set" in recording.notes[0]


def test_metadata_outranks_the_name_and_a_difference_is_reported(opened, riff):
    recording = opened("20240403_230500.WAV", before=riff.comment(AUDIOMOTH.format("(UTC) ")))
    assert start_of(recording) == "2024-04-03T21:05:00+00:00"
    assert "23:05:00" in recording.notes[0]


def test_a_zone_in_the_name_completes_metadata_that_has_none(opened, riff):
    recording = opened("20240403_210500_-0400.wav", after=riff.guano("Timestamp: 2024-04-03T21:05:00"))
    assert (start_of(recording), recording.notes) == ("2024-04-03T21:05:00-04:00", ())


@pytest.mark.parametrize(
    ("name", "maker", "stamp", "start"),
    [
        ("ZOOM0001.WAV", b"ZOOM F3", b"2024-04-0321:05:00", "2024-04-03T21:05:00"),
        ("a.wav", b"", b"2024:04:0321-05-00", "2024-04-03T21:05:00"),
        ("20230101_060000.wav", b"", b"2024-04-0321:05:00", "2023-01-01T06:00:00"),
        ("a.wav", b"REAPER", b"2024-04-0321:05:00", None),
        ("a.wav", b"", b"0000-00-0000:00:00", None),
    ],
)
def test_broadcast_wave_gives_the_start_when_nothing_else_does(opened, riff, name, maker, stamp, start):
    bext = bytes(256) + maker.ljust(64, b"\0") + stamp + bytes(264)
    assert start_of(opened(name, before=riff.chunk(b"bext", bext))) == start


@pytest.mark.parametrize(
    ("pattern", "path", "start"),
    [
        ("%d%m%y-%H%M", "north/owl 030424-2105.wav", "2024-04-03T21:05:00"),
        ("%Y%m%d/%H%M%S", "north/20240403/210500T.WAV", "2024-04-03T21:05:00"),
        ("*%d%b%Y*(%Hh%z)*", "03Apr2024 marsh (21h+0200).wav", "2024-04-03T21:00:00+02:00"),
        ("%y%j.%H%M", "24094.2105.wav", "2024-04-03T21:05:00"),
        ("%d%m%y-%H%M", "9030424-2105.wav", None),
        ("%d%m%y-%H%M", "030424-210500.wav", None),
        ("%d%m%y-%H%M", "031324-2105.wav", None),
        ("%d%m%y-%H%M", "030424-2105/take2.wav", None),
    ],
)
def test_a_users_pattern_reads_any_other_name(pattern, path, start):
    time = NamePattern(pattern).time_in(path)
    assert (time and time.isoformat()) == start


@pytest.mark.parametrize(
    "pattern", ["", "YYYYMMDD", "%Y%m%d", "%m%d_%H", "%Y%m%d%H%H", "%Y%m%d%H%q", "%Y%j%H%"]
)
def test_a_pattern_that_gives_no_time_is_refused(pattern):
    with pytest.raises(InputError, match="needs a year"):
        NamePattern(pattern)


def test_time_expansion_comes_from_guano_or_the_option_and_is_never_guessed(opened, riff):
    tagged = riff.guano("TE: 10", "Samplerate: 80000")
    recording = opened(after=tagged)
    assert (recording.rate, recording.duration_s, recording.time_expansion) == (80_000, 0.1, 10)
    assert "real time" in recording.notes[0]
    assert recording.in_real_time(Mark(0.5, 1, "bat", Band(2000, 3000))) == Mark(
        0.05, 0.1, "bat", Band(2e4, 3e4)
    )
    assert opened(after=tagged, time_expansion=1).rate == 8000
    assert opened(time_expansion=20).rate == 160_000
    assert opened("bat_TE10.wav").rate == 8000


def test_time_expansion_leaves_direct_recordings_among_slowed_ones_alone(opened):
    recording = opened(rate=384_000, time_expansion=10)
    assert (recording.rate, recording.time_expansion) == (384_000, 1)
    assert "direct recording" in recording.notes[0]


@pytest.mark.parametrize("lines", [["TE: ten"], ["TE: -1"], ["TE: 10", "Samplerate: 8000"]])
def test_unclear_time_expansion_asks_for_the_option(opened, riff, lines):
    with pytest.raises(AudioError, match="--time-expansion"):
        opened(after=riff.guano(*lines))
    assert opened(after=riff.guano(*lines), time_expansion=10).rate == 80_000


def test_an_offsets_sign_covers_its_minutes():
    assert str(parse_utc_offset("-3:30")) == "UTC-03:30"
    for text in ("Europe/Paris", "+25", "5.5"):
        with pytest.raises(InputError, match="not an offset"):
            parse_utc_offset(text)


def test_real_recorders_files_give_their_listed_facts(shared):
    folder = shared / "data" / "recorders"
    rows = list(csv.DictReader((folder / "INDEX.tsv").read_text("utf-8").splitlines(), delimiter="\t"))
    assert rows
    for row in rows:
        facts = dict(re.findall(r"(\w+)=([^; ]+)", row["facts"]))
        with open_recording(folder / row["file"]) as recording:
            samples = recording.read(0, recording.n_samples)
        assert (recording.rate, recording.channels) == (int(facts["rate"]), int(facts["channels"]))
        assert recording.duration_s == pytest.approx(float(facts["duration"]), abs=5e-5)
        assert recording.recorded_at == (datetime.fromisoformat(facts["start"]) if "start" in facts else None)
        assert recording.triggered == ("triggered" in row["facts"] or "BATLOGGER" in row["saved_by"])
        expected = soundfile.read(folder / row["file"], dtype="float32", always_2d=True)[0][:, 0]
        np.testing.assert_allclose(samples, expected, atol=1e-5)
        if "GUANO" in row["saved_by"]:
            assert recording.recorded_at == guano.GuanoFile(str(folder / row["file"]))["Timestamp"]
