from concurrent.futures import ThreadPoolExecutor

import av
import numpy as np
import pytest

from fewcall.audio import open_recording
from fewcall.audio.blocks import BLOCK_SAMPLES, BlockCache
from fewcall.audio.sndfile import Decoder, SndfileReader
from fewcall.errors import AudioError

N_SAMPLES = 2 * BLOCK_SAMPLES + 50_000
KINDS = {
    "a.flac": ("flac", 48_000, None, {}),
    "a.opus": ("libopus", 48_000, 24_000, {}),
    "a.m4a": ("aac", 44_100, 128_000, {"movflags": "faststart"}),
    "a.aac": ("aac", 44_100, 128_000, {}),
}


def encode(path, sound, codec, rate, bit_rate, options):
    layout = "stereo" if len(sound) == 2 else "mono"
    with av.open(str(path), "w", options=options) as container:
        track = container.add_stream(codec, rate=rate, layout=layout)
        if bit_rate:
            track.codec_context.bit_rate = bit_rate
        frame = av.AudioFrame.from_ndarray(sound, format="fltp", layout=layout)
        frame.sample_rate, frame.pts = rate, 0
        container.mux(track.encode(frame) + track.encode(None))


def read_all(path, channel=1):
    with open_recording(path, channel=channel) as recording:
        return recording, recording.read(0, recording.n_samples)


@pytest.fixture(scope="module")
def sound():
    at = np.arange(N_SAMPLES)
    hiss = np.random.default_rng(0).normal(0, 0.003, (2, N_SAMPLES))
    return (0.3 * np.sin([0.05 * at + 1e-7 * at**2, 0.2 * at - 1e-7 * at**2]) + hiss).astype(np.float32)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, sound):
    folder = tmp_path_factory.mktemp("compressed")
    for name, settings in KINDS.items():
        encode(folder / name, sound, *settings)
    slow = {"bitrate_mode": "CONSTANT", "compression_level": 0.95}  # frames too small to state a length
    for name, rate, options in (("a.ogg", 44_100, {}), ("a.mp3", 44_100, {}), ("slow.mp3", 22_050, slow)):
        with Decoder(folder / name, "w", rate, 2, **options) as file:
            for piece in np.array_split(sound.T, 20):
                file.write(piece)
    assert b"Info" not in (folder / "slow.mp3").read_bytes()[:100]
    return folder


@pytest.mark.parametrize("name", [*KINDS, "a.ogg", "a.mp3", "slow.mp3"])
def test_samples_do_not_depend_on_the_order_of_reads_or_on_threads(folder, name):
    _, whole = read_all(folder / name)
    starts = [len(whole) - 9000, BLOCK_SAMPLES, 7, 2 * BLOCK_SAMPLES - 4000, BLOCK_SAMPLES - 1]
    with open_recording(folder / name) as recording, ThreadPoolExecutor(3) as pool:
        for start, piece in zip(
            starts, pool.map(lambda at: recording.read(at, at + 9000), starts), strict=True
        ):
            np.testing.assert_array_equal(piece, whole[start : start + 9000])


@pytest.mark.parametrize("name", ["a.flac", "a.ogg", "a.opus", "a.mp3", "slow.mp3"])
def test_blocks_join_up_to_one_pass_of_the_decoder_without_complaints(folder, name, capfd):
    recording, samples = read_all(folder / name, channel=2)
    assert (recording.notes, capfd.readouterr().err) == ((), "")
    tolerance = 5e-3 if name == "a.opus" else 1e-5  # Opus only converges after a seek
    with Decoder(folder / name) as decoder:
        np.testing.assert_allclose(samples, decoder.read_channel(2 * N_SAMPLES, 2), atol=tolerance)


@pytest.mark.parametrize("name", ["a.m4a", "a.mp3"])
def test_encoder_delay_does_not_shift_times(folder, sound, name):
    _, samples = read_all(folder / name, channel=2)
    assert abs(len(samples) - N_SAMPLES) < 45  # MP4 states its length in milliseconds
    assert np.abs(samples[: N_SAMPLES - 45] - sound[1, :-45])[2000:-2000].max() < 0.08


def test_overlapping_reads_decode_each_block_once(folder, monkeypatch):
    decoded, decode = [], SndfileReader.decode
    monkeypatch.setattr(SndfileReader, "decode", lambda self, at: decoded.append(at) or decode(self, at))
    with open_recording(folder / "a.flac") as recording:
        for start in range(0, N_SAMPLES, 97_000):
            recording.read(start, min(start + 100_000, N_SAMPLES))
    assert sorted(decoded) == [0, BLOCK_SAMPLES, 2 * BLOCK_SAMPLES]


@pytest.mark.parametrize("name", ["a.flac", "a.ogg", "a.mp3", "slow.mp3", "a.m4a"])
@pytest.mark.parametrize("share", [0.3, 0.7])
def test_cut_file_counts_only_what_decodes(folder, save, name, share):
    data = (folder / name).read_bytes()
    recording, samples = read_all(save(data[: int(len(data) * share)], name))
    assert recording.truncated
    assert len(samples) / N_SAMPLES == pytest.approx(share, abs=0.1)
    np.testing.assert_array_equal(samples, read_all(folder / name)[1][: len(samples)])


@pytest.mark.parametrize("name", ["a.flac", "a.ogg", "a.m4a"])
def test_damage_in_the_middle_is_an_error_and_not_silence(folder, save, name):
    data = bytearray((folder / name).read_bytes())
    data[len(data) // 3 : len(data) // 3 + 9000] = bytes(9000)
    with pytest.raises(AudioError, match="damaged"):
        read_all(save(data, name))


def test_flac_that_never_got_its_length_is_read_whole(folder, save):
    data = bytearray((folder / "a.flac").read_bytes())
    data[22:26] = bytes(4)
    np.testing.assert_array_equal(read_all(save(data, "a.flac"))[1], read_all(folder / "a.flac")[1])


@pytest.mark.parametrize("stated", [1, 4096, BLOCK_SAMPLES, N_SAMPLES - 1])
@pytest.mark.parametrize("tag", [b"", b"ID3\3\0\0\0\0\0\x20" + bytes(32)], ids=["bare", "tagged"])
def test_flac_whose_header_counts_too_little_is_read_whole(folder, save, stated, tag):
    data = bytearray((folder / "a.flac").read_bytes())
    data[22:26] = stated.to_bytes(4)
    recording, samples = read_all(save(tag + data, "a.flac"))
    np.testing.assert_array_equal(samples, read_all(folder / "a.flac")[1])
    assert "its header counts" in recording.notes[0] and not recording.truncated


def test_mp3_is_read_past_a_wrong_guess_of_its_length(tmp_path, save, sound):
    parts = []
    for bit_rate in (320_000, 32_000):
        encode(
            tmp_path / "part.mp3", sound[:1, :100_000], "libmp3lame", 44_100, bit_rate, {"write_xing": "0"}
        )
        parts.append((tmp_path / "part.mp3").read_bytes())
    _, samples = read_all(save(b"".join(parts), "a.mp3"))
    assert 200_000 < len(samples) < 206_000
    assert samples[-20_000:-5000].std() > 0.15


def test_chained_ogg_is_refused_rather_than_half_read(folder, save):
    with pytest.raises(AudioError, match="several streams"):
        open_recording(save((folder / "a.ogg").read_bytes() * 2, "a.ogg"))


def test_mp3_files_joined_end_to_end_keep_their_times(folder, save):
    _, alone = read_all(folder / "a.mp3")
    recording, samples = read_all(save((folder / "a.mp3").read_bytes() * 2, "a.mp3"))
    np.testing.assert_array_equal(samples[:N_SAMPLES], alone)
    second = N_SAMPLES + 5000 + np.flatnonzero(abs(samples[N_SAMPLES + 5000 :] - alone[5000]) < 1e-6)[0]
    np.testing.assert_allclose(samples[second:][: N_SAMPLES - 5000], alone[5000:], atol=1e-5)
    assert not recording.truncated


def test_mp3_is_read_past_damage_with_a_note(folder, save):
    data = bytearray((folder / "a.mp3").read_bytes())
    data[len(data) // 3 : len(data) // 3 + 9000] = b"\x55" * 9000
    recording, samples = read_all(save(data, "a.mp3"))
    assert "later times are early" in recording.notes[-1]
    assert 0.8 * N_SAMPLES < len(samples) < N_SAMPLES and samples[-9000:-3000].std() > 0.15


def test_mp3_whose_rate_changes_is_refused(folder, save):
    with pytest.raises(AudioError, match="change part-way"):
        open_recording(save((folder / "a.mp3").read_bytes() + (folder / "slow.mp3").read_bytes(), "a.mp3"))


def test_a_reader_that_keeps_going_back_soon_loads_each_block_once():
    loaded, cache = [], BlockCache(spare=6)

    def load(start):
        loaded.append(start // BLOCK_SAMPLES)
        return np.zeros(BLOCK_SAMPLES, np.float32)

    for ahead in range(15, 100):
        for block in (ahead, ahead - 15):
            cache.read(block * BLOCK_SAMPLES, block * BLOCK_SAMPLES + 1, load)
    assert [block for block in loaded if block >= 50] == list(range(50, 100))
