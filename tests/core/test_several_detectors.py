import csv
import io

import numpy as np
import pytest
import soundfile
import typer

from fewcall import Detector
from fewcall.cli import app

HIGH_STARTS = (0.3, 2.0, 3.4, 5.0, 6.8)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, make_audio):
    """Two detectors of an owl, one of a higher call, and a recording too slow for that."""
    folder, starts = tmp_path_factory.mktemp("several"), (1.0, 2.7, 4.1, 6.0, 7.6)
    samples = make_audio(starts, 9, 32_000)
    for start in HIGH_STARTS:
        samples[round(start * 32_000) :][:3200] += (
            0.2 * np.hanning(3200) ** 0.3 * np.sin(2.2 * np.arange(3200))
        )
    soundfile.write(folder / "both.wav", samples, 32_000)
    soundfile.write(folder / "slow.wav", make_audio(starts[:2], 4, 12_000), 12_000)
    owls = [(start, start + 0.2) for start in starts]
    highs = [(start, start + 0.1) for start in HIGH_STARTS]
    for name, marks in (("owl", owls), ("owl-2", owls[1:]), ("high", highs)):
        detector = Detector.from_examples(samples, marks, rate=32_000, label=name.removesuffix("-2"))
        detector.save(folder / f"{name}.fewcall")
    return folder


@pytest.fixture
def detect(folder, cli):
    def run(audio, names, *options):
        saved = [part for name in names for part in ("--detector", folder / f"{name}.fewcall")]
        result = cli("detect", folder / audio, *saved, *options)
        result.rows = list(csv.DictReader(io.StringIO(result.out)))
        return result

    return run


def test_each_call_has_one_row_with_the_best_score_of_its_labels_detectors(detect):
    owl, other, high = (detect("both.wav", [name]).rows for name in ("owl", "owl-2", "high"))
    best = [max(pair, key=lambda row: row["score"]) for pair in zip(owl, other, strict=True)]
    together = detect("both.wav", ["owl", "high", "owl-2"], "--block-seconds", 3)
    assert [(row["label"], row["score"]) for row in together.rows] == [
        (row["label"], row["score"]) for row in sorted(best + high, key=lambda row: float(row["start"]))
    ]
    assert together.code == 0 and "owl: 5, high: 5" in together.err


def test_a_recording_too_slow_for_one_call_is_searched_for_the_other(detect):
    result = detect("slow.wav", ["high", "owl"])
    assert result.code == 1 and [row["label"] for row in result.rows] == ["owl"] * 2
    assert "Not searched for 'high'" in result.err and "high: not searched" in result.err


def test_examples_are_not_added_to_several_detectors(detect):
    assert "one --detector" in detect("both.wav", ["owl", "high"], "--examples", "marks.csv").err


def test_a_label_narrows_several_detectors_and_a_misspelt_one_is_refused(detect):
    narrowed = detect("both.wav", ["owl", "high"], "--label", "high")
    assert [row["label"] for row in narrowed.rows] == ["high"] * 5
    assert "leaves out the detector of 'owl'" in narrowed.err
    assert "no label 'owll'" in detect("both.wav", ["owl", "high"], "--label", "owll").err


def test_no_command_drops_a_repeated_option(cli):
    commands = typer.main.get_command(app).commands
    named = [((name,), one) for name, one in commands.items() if name != "dcase"]
    named += [(("dcase", name), one) for name, one in commands["dcase"].commands.items()]
    tried = 0
    for words, command in named:
        single = [
            one for one in command.params if one.opts[0][0] == "-" and not (one.multiple or one.is_flag)
        ]
        for option in single[:1]:
            result = cli(*words, option.opts[0], "1", option.opts[-1], "2")
            assert result.code == 2 and "is given 2 times" in result.err, words
            tried += 1
    assert tried >= 9
    assert "is given 2 times" in cli("scan", ".", "--triggered", "--not-triggered").err
