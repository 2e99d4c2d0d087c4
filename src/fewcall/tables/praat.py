"""Praat's TextGrid, in its long and short forms, read by praatio."""

import math
import re
from typing import Any

from fewcall.tables.entries import Entries, Entry, Origin, as_rows, listed, quoted
from fewcall.tables.labels import NO_LABEL_COLUMN, tidy_label

_KIND = re.compile(r'ooTextFile[^"]*"[^"]*"([^"]*)"\s*')
_NAMES = re.compile(r'("(?:[^"]++|"")*+")|^[^"=\n]*+=[^\S\n]*|^[^"=\n]*\]:?\s*\n|^\s+', re.MULTILINE)
_SIZES = re.compile(r'^(?:.*<exists>.*|"(?:Interval|Text)Tier".*\n.*\n.*\n.*)\n(\d{1,9})\b', re.MULTILINE)
_DAMAGED = "it is cut short or damaged. Save it again from Praat."


def is_textgrid(text: str) -> bool:
    return "ooTextFile" in text[:200]


def read_textgrid(text: str, origin: Origin, tier: str | None) -> Entries:
    """The labelled intervals and points of every tier, or of the one that `tier` names."""
    tiers = _tiers(text, origin)
    names = [one["name"] for one in tiers]
    unlabelled = tier is not None and tier.lower() == NO_LABEL_COLUMN
    if tier is not None and tier not in names and not unlabelled:
        raise origin.error(f"it has no tier {quoted(tier)}. Choose from {listed(names)}.")
    rows = []
    for one in tiers if tier is None or unlabelled else [one for one in tiers if one["name"] == tier]:
        for number, (*times, words) in enumerate(one["entries"], 1):
            if label := tidy_label(words):
                place = f"tier {quoted(one['name'])}, {'interval' if times[1:] else 'point'} {number}"
                start, end = (_seconds(times[i], origin, place) for i in (0, -1))
                rows.append(Entry(place, start, end, "" if unlabelled else label))
    notes = []
    if tier is None and len(names) > 1:
        notes.append(f"Marks are from all the tiers, {listed(names)}; --label-column can choose one.")
    return Entries("praat", as_rows(rows), notes)


def _tiers(text: str, origin: Origin) -> list[dict[str, Any]]:
    from praatio.utilities.textgrid_io import parseTextgridStr

    if not (kind := _KIND.search(text)):
        raise origin.error(_DAMAGED)
    if kind[1] != "TextGrid":
        raise origin.error(
            f"it is a Praat {quoted(kind[1])}. Save the TextGrid that holds the marks instead."
        )
    # In the long form praatio drops minus signs and refuses exponents, so it is given the short one.
    values = _NAMES.sub(r"\1", re.sub(r"\r\n?", "\n", text[kind.end() :])) + "\n"
    try:
        tiers = parseTextgridStr(f'"ooTextFile short"\n"TextGrid"\n\n{values}', True)["tiers"]
    except (ValueError, IndexError, OverflowError) as error:
        raise origin.error(_DAMAGED) from error
    # It stops without a word at the first entry that it cannot read.
    if [*map(int, _SIZES.findall(values))] != [len(tiers), *(len(one["entries"]) for one in tiers)]:
        raise origin.error(_DAMAGED)
    return tiers


def _seconds(word: str, origin: Origin, place: str) -> float:
    try:
        if math.isfinite(seconds := float(word.replace(",", "."))):
            return seconds
    except ValueError:
        pass
    raise origin.error(f"{quoted(word)} is not a time. Save it again from Praat.", place)
