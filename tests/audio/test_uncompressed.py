import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import soundfile

from fewcall.audio import open_recording
from fewcall.errors import AudioError


def read_all(path, **options):
    with open_recording(path, **options) as recording:
        return recording, recording.read(0, recording.n_samples)


@pytest.mark.parametrize(
    ("format", "subtype", "endian"),
    [
        ("WAV", subtype, "FILE")
        for subtype in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW")
    ]
    + [(format, "PCM_24", "FILE") for format in ("WAVEX", "RF64", "W64", "AIFF", "CAF")]
    + [("AIFF", subtype, "FILE") for subtype in ("PCM_S8", "PCM_16", "FLOAT")]
    + [("AIFF", "PCM_16", "LITTLE"), ("WAV", "PCM_16", "BIG"), ("WAVEX", "FLOAT", "FILE")],
)
@pytest.mark.parametrize("channel", [1, 3])
def test_one_channel_is_read_as_libsndfile_reads_it(tmp_path, format, subtype, endian, channel):
    path = tmp_path / "any name.dat"
    sound = np.random.default_rng(0).uniform(-1, 1, (70_001, 3))
    soundfile.write(path, sound, 384_002, subtype, endian, format)
    expected = soundfile.read(path, dtype="float32")[0][:, channel - 1]
    with open_recording(path, channel=channel) as recording:
        assert (recording.rate, recording.channels, recording.channel) == (384_002, 3, channel)
        assert (recording.n_samples, recording.notes) == (70_001, ())
        np.testing.assert_array_equal(recording.read(0, 70_001), expected)
        np.testing.assert_array_equal(recording.read(333, 70_000), expected[333:70_000])
        assert recording.read(5, 5).shape == (0,)


def test_missing_channel_is_refused(save, riff, second):
    with pytest.raises(AudioError, match="no channel 2; it has only one"):
        open_recording(save(riff.wav(second)), channel=2)


@pytest.mark.parametrize(
    ("cut", "cause"), [(0, "empty"), (20, "header is damaged"), (36, "no audio"), (44, "header but no audio")]
)
def test_file_without_audio_names_the_cause(save, riff, second, cut, cause):
    with pytest.raises(AudioError, match=f"a.wav: .*{cause}"):
        open_recording(save(riff.wav(second)[:cut]))


@pytest.mark.parametrize("stated", [0, 2, 4000, 15_990, 0xFFFFFFFF])
@pytest.mark.parametrize("has_metadata", [False, True])
def test_unfinished_header_loses_no_audio(save, riff, second, stated, has_metadata):
    data = riff.wav(second, size=stated, after=riff.guano("Timestamp: 2024-05-01T03:00:00Z") * has_metadata)
    path = save(data)
    recording, samples = read_all(path)
    np.testing.assert_array_equal(samples * 32768, second)
    assert "not finished" in recording.notes[0]
    assert not recording.truncated
    assert (recording.start_time is not None) == has_metadata
    assert path.read_bytes() == data


@pytest.mark.parametrize(
    "after",
    [
        b"zzzz\3\0\0\0odd\0",
        b"zzzz\3\0\0\0oddguan\x41\0\0\0" + b"x" * 65,
        b"LIST\xff\0\0\0INFO cut short",
        b"TAG" + b"x" * 125,
        b"ID3\3\0\0" + b"x" * 300,
        bytes(70_000),
    ],
    ids=["unknown chunk", "unpadded chunk", "cut chunk", "ID3v1", "ID3v2", "unused space"],
)
def test_what_follows_the_audio_is_not_read_as_audio(save, riff, second, after):
    recording, _ = read_all(save(riff.wav(second, after=after)))
    assert (recording.n_samples, recording.notes) == (8000, ())


def test_unused_space_in_an_unfinished_file_is_not_counted_as_recorded(save, riff, second):
    recording, _ = read_all(save(riff.wav(second, size=0, after=bytes(200_000))))
    assert recording.n_samples == 8000


def test_joined_files_are_refused_rather_than_half_read(save, riff, second):
    with pytest.raises(AudioError, match="several recordings"):
        open_recording(save(riff.wav(second) * 2))


@pytest.mark.parametrize("format", ["WAV", "RF64", "W64", "AIFF"])
def test_cut_file_counts_only_what_is_there(tmp_path, second, format):
    path = tmp_path / "cut"
    soundfile.write(path, second.astype("i2"), 8000, format=format)
    os.truncate(path, path.stat().st_size - 7999)
    recording, samples = read_all(path)
    np.testing.assert_array_equal(samples * 32768, second[:4000])
    assert recording.truncated
    assert "holds 0.5 s of the 1.0 s" in recording.notes[0]


@pytest.mark.skipif(sys.platform == "win32", reason="would write 4 GiB, as files are not sparse")
@pytest.mark.parametrize("stated", [16_000, 0xFFFFFFFF], ids=["wrapped", "clamped"])
def test_wav_over_4_gib_is_read_to_its_end_in_little_memory(save, riff, second, stated):
    path = save(riff.wav(np.tile(second, 2), size=stated))
    with path.open("r+b") as file:
        file.seek(44 + 2**32)
        file.write(second.astype("<i2").tobytes() + riff.guano("TE: 1"))
    tracemalloc.start()
    with open_recording(path) as recording:
        assert recording.n_samples == 2**31 + 8000
        np.testing.assert_array_equal(recording.read(2**31, 2**31 + 8000) * 32768, second)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "over 4 GiB" in recording.notes[0]
    assert peak < 10e6


def test_samples_that_are_not_numbers_become_silence(tmp_path):
    path = tmp_path / "a.wav"
    soundfile.write(path, [0.5, np.nan, np.inf, -np.inf, 1e300, 1e30, -3000.0], 8000, "DOUBLE")
    recording, samples = read_all(path)
    assert samples.tolist() == [0.5, 0, 0, 0, 0, 0, -3000]
    assert "not numbers" in recording.notes[0]


def test_file_that_shrinks_while_open_is_an_error_and_not_silence(save, riff, second):
    path = save(riff.wav(second))
    with open_recording(path) as recording:
        os.truncate(path, 1000)
        with pytest.raises(AudioError, match="became shorter"):
            recording.read(0, 8000)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("a.w4v", "W4V"), ("a.WAC", "WAC"), ("a.zc", "zero-crossing"), ("a.37#", "zero-crossing")]
    + [(name, "damaged") for name in ("a.wav", "a.mp3", "a.flac")],
)
def test_other_formats_are_named(save, name, cause):
    with pytest.raises(AudioError, match=f"{cause}.*Convert"):
        open_recording(save(b"no audio here" * 100, name))


def test_missing_file_and_folder_are_explained(tmp_path):
    with pytest.raises(AudioError, match="no such file"):
        open_recording(tmp_path / "gone.wav")
    with pytest.raises(AudioError, match="is a folder"):
        open_recording(tmp_path)


def test_wav_and_csv_load_no_heavy_library(save, riff, second):
    program = (
        "import sys, fewcall.audio, fewcall.tables;"
        "fewcall.audio.open_recording(sys.argv[1]).close(); fewcall.tables.read_marks(sys.argv[2]);"
        "print(sorted({'scipy', 'soundfile', 'openpyxl', 'av'} & set(sys.modules)))"
    )
    files = save(riff.wav(second)), save(b"start,end\n1,2\n", "a.csv")
    assert subprocess.check_output([sys.executable, "-c", program, *files], text=True).strip() == "[]"


def test_a_recording_that_has_let_go_of_its_file_reads_on_until_that_is_removed(save, riff, second):
    with open_recording(path := save(riff.wav(second))) as recording:
        before = recording.read(100, 200)
        recording.let_go()
        np.testing.assert_array_equal(recording.read(100, 200), before)
        recording.let_go()
        path.unlink()
        with pytest.raises(AudioError, match="no such file"):
            recording.read(100, 200)
