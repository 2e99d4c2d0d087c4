from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from praatio import textgrid

from fewcall import Event, InputError, read_marks, write_events

CALLS = st.tuples(st.integers(0, 20), st.integers(1, 8), st.sampled_from(["a", "a 2", 'Käuz "x"']))


@settings(max_examples=30)
@given(calls=st.lists(CALLS, max_size=8))
def test_tiers_have_no_holes_or_overlaps_and_hold_every_call(tmp_path_factory, calls):
    path = tmp_path_factory.getbasetemp() / "out.TextGrid"
    expected = sorted((start / 10, (start + length) / 10, label) for start, length, label in calls)
    with path.open("w", encoding="utf-8", newline="") as stream:
        events = [Event("a.wav", *call, 1, 0, 1) for call in expected]
        assert write_events(events, stream, format="textgrid") == len(calls)
    grid = textgrid.openTextgrid(str(path), includeEmptyIntervals=True, reportingMode="error")
    for tier in grid.tiers:
        assert (tier.entries[0].start, tier.entries[-1].end) == (0, grid.maxTimestamp)
        assert all(one.end == following.start for one, following in pairwise(tier.entries))
    assert sorted(tuple(one) for tier in grid.tiers for one in tier.entries if one.label) == expected
    assert sorted((mark.start, mark.end, mark.label) for mark in read_marks(path)) == expected


def test_detect_writes_a_textgrid_by_its_name_and_never_over_one(scene, cli, tmp_path):
    path = tmp_path / "dusk.TextGrid"
    command = ("detect", scene.audio, "--examples", scene.marks, "-o", path)
    assert "name of a TextGrid" in cli(*command, "--format", "csv").err
    assert cli(*command).code == 0
    grid = textgrid.openTextgrid(str(path), includeEmptyIntervals=False)
    assert (grid.maxTimestamp, len(grid.getTier("owl").entries)) == (20, 10)
    assert "would replace the marks" in cli(*command).err


def test_a_mark_before_the_recording_is_refused_by_its_tier_and_number(tmp_path):
    grid = textgrid.Textgrid()
    grid.addTier(textgrid.IntervalTier("song", [(-0.5, 1, "owl")], -1, 9))
    grid.save(str(tmp_path / "a.TextGrid"), "long_textgrid", includeBlankSpaces=True)
    with pytest.raises(InputError, match=r"tier 'song', interval 2: this mark starts at -0\.5 s"):
        read_marks(tmp_path / "a.TextGrid")
