"""Reading the values of a request."""

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any, cast, get_args

from fewcall.errors import InputError
from fewcall.events import Band
from fewcall.run.rows import Change, Filter, Record, Verdict
from fewcall.workbench.loading import Choices, Into

_LONGEST_S = 1e9
_HIGHEST_HZ = 1e8

LabelOf = Callable[[str | None], str]  # from the one that a record names, if any, to its present name


@dataclass(frozen=True)
class Parameters:
    """Each reader raises InputError for a value that is missing or makes no sense."""

    values: Mapping[str, Any]
    body: bytes = b""

    @property
    def sent(self) -> "Parameters":
        try:
            return Parameters(dict(json.loads(self.body)))
        except (TypeError, ValueError):
            raise InputError("The request's body is not a JSON object.") from None

    def text(self, name: str) -> str:
        if not isinstance(value := self.values.get(name), str):
            raise InputError(f"The request lacks '{name}'.")
        return value

    def optional_text(self, name: str) -> str | None:
        return None if self.values.get(name) is None else self.text(name)

    def number(self, name: str, low: float, high: float) -> float:
        try:
            value = float(self.values[name])
        except (KeyError, TypeError, ValueError):
            value = math.nan
        if not low <= value <= high:
            raise InputError(f"Give a number from {low:g} to {high:g} for '{name}'.")
        return value

    def optional_number(self, name: str, low: float, high: float) -> float | None:
        return None if self.values.get(name) is None else self.number(name, low, high)

    def span(self) -> tuple[float, float]:
        start = self.number("start", -_LONGEST_S, _LONGEST_S)
        return start, self.number("end", start + 1e-6, _LONGEST_S)

    def band(self) -> Band:
        low = self.number("low", 0, _HIGHEST_HZ)
        return Band(low, self.number("high", low + 1e-3, _HIGHEST_HZ))

    def night(self, name: str) -> date | None:
        text = self.optional_text(name)
        try:
            return None if text is None else date.fromisoformat(text)
        except ValueError:
            raise InputError(f"'{text}' is not a date. Write it like 2024-05-31.") from None

    def verdict(self, name: str) -> Verdict | None:
        return cast(Verdict | None, self._one_of(name, get_args(Verdict)))

    def filter(self) -> Filter:
        where = Filter(
            site=self.optional_text("site"),
            file=self.optional_text("file"),
            first_night=self.night("first_night"),
            last_night=self.night("last_night"),
            min_score=self.optional_number("min_score", 0, 1),
            below_score=self.optional_number("below_score", 0, 1),
        )
        if where.first_night and where.last_night and where.first_night > where.last_night:
            raise InputError(f"The first night, {where.first_night}, is after the last, {where.last_night}.")
        return where

    def choices(self) -> Choices:
        # A label is quoted, so that any differs from "each" and "one", and the empty one from no choice.
        choice, same = self.optional_text("choice"), self._one_of("same", ("true", "false"))
        return Choices(
            labels=None if choice is None else [] if choice in ("each", "one") else [choice[1:-1]],
            as_one=choice == "one",
            into=cast(Into | None, self._one_of("into", get_args(Into))),
            same_recordings=None if same is None else same == "true",
        )

    def record(self, label_of: LabelOf) -> Record | None:
        try:
            return _record(self.values.get("record"), label_of)
        except (TypeError, ValueError, OverflowError):
            raise InputError("Give 'record' as a mark or verdict.") from None

    def changes(self, label_of: LabelOf) -> list[Change]:
        try:
            return [
                (_record(before, label_of), _record(after, label_of))
                for before, after in self.values["changes"]
            ]
        except (KeyError, TypeError, ValueError, OverflowError):
            raise InputError("Give 'changes' as pairs of a mark or verdict before and after.") from None

    def _one_of(self, name: str, choices: tuple[str, ...]) -> str | None:
        if (text := self.optional_text(name)) not in (None, *choices):
            raise InputError(f"Give one of {', '.join(choices)} for '{name}'.")
        return text


def _record(values: Any, label_of: LabelOf) -> Record | None:
    """The reverse of `editing.as_item`."""
    if values is None:
        return None
    given = Parameters(dict(values))
    low, high = (given.optional_number(edge, 0, _HIGHEST_HZ) for edge in ("low", "high"))
    id_, detection = given.optional_text("id"), given.optional_number("detection", 1, 2**53)
    if low is None or high is None:
        low = high = None
    return Record(
        given.text("file"),
        *given.span(),
        label=label_of(given.optional_text("label")),
        verdict=given.verdict("verdict") or "yes",
        low_hz=low,
        high_hz=high,
        score=given.optional_number("score", 0, 1),
        fingerprint=given.optional_text("fingerprint"),
        sample=given.optional_text("sample"),
        id=None if id_ is None else int(id_[1:16]),
        detection=None if detection is None else int(detection),
    )
