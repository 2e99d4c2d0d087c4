from itertools import combinations

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from fewcall import Event
from fewcall.matching import same_call
from fewcall.merging import Contest, Entrant, by_label
from fewcall.methods.base import as_found

RIVALS = [Entrant("a"), Entrant("b"), Entrant("c")]


def event(start, end, score, label="a", band=(1, 2)):
    return Event("a.wav", start, end, label, score, *band)


def settled(entrants, *found):
    return Contest(entrants).settle(dict(enumerate(found)), np.inf)


def test_only_the_same_call_of_the_same_label_from_another_detector_is_dropped():
    own = [event(0, 1, 0.9), event(0.1, 1, 0.6)]
    kept, other = [event(0.2, 1, 0.5, band=(3, 4)), event(0.9, 2, 0.5)], [event(0.95, 2, 0.7, "b")]
    entrants = [Entrant("a", 0), Entrant("a", 1), Entrant("b", 2)]
    assert settled(entrants, own, [event(0, 1.1, 0.8), *kept], other) == own + kept + other


def test_a_sound_gets_its_best_label_and_one_in_another_band_stays():
    best, higher = event(0.1, 1, 0.9, "b"), event(0.2, 1, 0.6, "c", band=(1.8, 3))
    assert settled(RIVALS, [event(0, 1, 0.8)], [best], [higher]) == [best, higher]


def test_a_beaten_event_beats_no_other():
    first, middle, last = event(0, 2, 0.9), event(1, 3, 0.8, "b"), event(2, 4, 0.7, "c")
    assert settled(RIVALS, [first], [middle], [last]) == [first, last]


def test_a_labels_higher_threshold_does_not_hand_its_sound_to_another():
    entrants = [Entrant("a", threshold=0.9), Entrant("b", threshold=0.5)]
    alone = event(3, 4, 0.6, "b")
    assert settled(entrants, [event(0, 1, 0.8)], [event(0, 1, 0.6, "b"), alone]) == [alone]


calls = st.lists(
    st.tuples(*[st.integers(*ends) for ends in ((0, 2), (0, 19), (1, 5), (0, 3), (0, 1))]), max_size=30
)
entrant_lists = st.lists(
    st.builds(Entrant, st.sampled_from("abc"), st.integers(0, 1), st.integers(0, 2)),
    min_size=3,
    max_size=3,
    unique_by=lambda one: one[:2],
)


def events_of(calls, entrants, first=0, last=30):
    return {
        number: [
            event(at, at + n, score, entrant.label, (2 * band, 2 * band + 1))
            for own, at, n, score, band in sorted(calls)
            if own == number and first <= at < last
        ]
        for number, entrant in enumerate(entrants)
    }


@settings(max_examples=100)
@given(calls, entrant_lists, st.integers(1, 9))
def test_the_rows_are_the_same_span_by_span_and_from_a_whole_recording(calls, entrants, span_s):
    contest, whole = Contest(entrants), events_of(calls, entrants)
    pieces = [
        one
        for at in range(0, 30, span_s)
        for one in contest.settle(events_of(calls, entrants, at, at + span_s), at + span_s)
    ]
    assert pieces == settled(entrants, *whole.values())
    found = {number: as_found([(*e[1:3], *e[4:7]) for e in own]) for number, own in whole.items()}
    for label, own in by_label(found, entrants).items():
        assert own.tolist() == [(*e[1:3], *e[4:7]) for e in pieces if e.label == label]


@settings(max_examples=100)
@given(calls)
def test_no_sound_keeps_two_labels_and_none_is_lost(calls):
    def rivals(one, other):
        return one.label != other.label and one.low_hz == other.low_hz and same_call(*one[1:3], *other[1:3])

    found = events_of(calls, RIVALS).values()
    kept = settled(RIVALS, *found)
    assert not any(rivals(*pair) for pair in combinations(kept, 2))
    for one in (one for own in found for one in own if one not in kept):
        assert any(rivals(one, other) and other.score >= one.score for other in kept)
