"""Learn calls from a few marks, find them in recordings, and keep them in a file."""

import copy
import os
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any, Self

from fewcall.detector_file import Contents, LabelSettings, read_detector, write_detector
from fewcall.errors import BandError, InputError
from fewcall.events import Band, Event, Mark
from fewcall.examples.check import MarkedAudio, place_marks
from fewcall.examples.choose import (
    MarksLike,
    Selection,
    as_marks,
    as_names,
    check_label_count,
    find_label,
    select_marks,
)
from fewcall.examples.cut import Excerpt, cut_excerpts
from fewcall.examples.relabel import among_others, name_marks
from fewcall.examples.rivals import share_out
from fewcall.files import PathLike, atomic_path, protect_inputs
from fewcall.inputs import AudioLike, list_inputs
from fewcall.learned import LearnedCall, joint_fingerprint, marks_in, peak, usual_channel
from fewcall.methods import METHOD_NAMES, load_method, model_folder
from fewcall.methods.base import Clip, Method, Searcher
from fewcall.searching import Target, search_together

DEFAULT_LABEL = "call"


class Detector:
    """Finds the calls of one label, or of several that compete. Make one with `from_examples` or `load`.

    Attributes
    ----------
    labels : tuple of str
        The names that its events carry.
    by_label : dict
        Each label's `threshold`, `validation`, `band`, `self_test`, `notes` and marks. If there is only
        one, the detector has these itself, and its `label`.
    threshold : float
        The lowest score that counts as a call. Setting it sets every label's.
    validation : dict or None
        A precision estimate, kept in the file for as long as the scores stay the same.
    notes : list of str
        What the user should know about the examples, such as a mark that is unlike the others.
    self_test : str
        A sentence on how well the marks find each other, and what to add. Empty for methods but `frame`.
    inputs : list of Path
        The files that it was made from, which `save` refuses to replace.
    """

    def __init__(self, excerpts: Sequence[Excerpt], method: Method, labels: str | Sequence[str]) -> None:
        self.excerpts = tuple(excerpts)
        self.method = method
        self.inputs: list[Path] = []
        labels = sorted(as_names(labels))
        if len(labels) == 1:
            self._calls = [LearnedCall(excerpts, method, labels[0])]
        else:
            self._calls = []
            for label, own in share_out(excerpts, labels, method.least_context_s).items():
                try:
                    self._calls.append(LearnedCall(own, method, label))
                except BandError as error:
                    raise BandError(f"{label!r}: {error} Or choose the others with --label.") from None
        self.notes = [self._about(call, note) for call in self._calls for note in call.notes]

    @classmethod
    def from_examples(
        cls,
        audio: AudioLike | Sequence[AudioLike] | None,
        marks: MarksLike,
        *,
        label: str | Sequence[str] | None = None,
        counter_label: str | Sequence[str] | None = None,
        counter_examples: Iterable[object] = (),
        unsure: Iterable[object] = (),
        exhaustive: bool = False,
        channel: int | None = None,
        method: PathLike | Method = "frame",
        rate: int | None = None,
        time_expansion: float | None = None,
        label_column: str | None = None,
    ) -> Self:
        """Learn the calls that `marks` point out.

        Parameters
        ----------
        audio : path, array, a list of these, or None
            Marks that name no recording belong to the first. Arrays need `rate`, in hertz, and have the
            shape (samples,) or (samples, channels).
        marks : path or iterable
            A table, a folder of clips, or Marks, Events, (start, end) or (start, end, low_hz, high_hz).
        label, counter_label : str or list of str
            The labels of the examples (default: all) and of the counter-examples. `label` also names marks
            that have none.
        counter_examples, unsure : iterable
            Further marks: sounds that are not the call, and stretches to learn nothing from. One that
            has a label of the detector concerns that label alone.
        exhaustive : bool
            Every call up to the last mark was marked, so the rest is background.
        channel : int
            Counts from 1. Default: each mark's own, else the one in which the marks hold a sound.
        method : str, path or Method
            A method's name or a trained model's folder.
        """
        if isinstance(method, str | os.PathLike):
            method = load_method(method)
        selection = select_marks(marks, label=label, counter_label=counter_label, label_column=label_column)
        selection.counter_examples += as_marks(counter_examples, "counter-example")
        selection.unsure += as_marks(unsure, "unsure mark")
        labels = name_marks(selection) if len(selection.labels) > 1 else [selection.label or DEFAULT_LABEL]
        given = list_inputs(audio, rate=rate, time_expansion=time_expansion)
        marked = place_marks(
            selection, given, channel=channel, exhaustive=exhaustive, time_expansion=time_expansion
        )
        return cls._learn(marked, selection, method, labels)

    def with_marks(
        self,
        audio: AudioLike | Sequence[AudioLike] | None,
        examples: MarksLike = (),
        counter_examples: Iterable[object] = (),
        *,
        label: str | Sequence[str] | None = None,
        counter_label: str | Sequence[str] | None = None,
        exhaustive: bool = False,
        channel: int | None = None,
        rate: int | None = None,
        time_expansion: float | None = None,
        label_column: str | None = None,
    ) -> Self:
        """A new detector that also knows these marks or judged events; they overrule older ones.

        A detector of one label takes the examples as its own: from a table, those of `label` or else of its
        label. With several labels, in the detector or in `label`, marks go by theirs and new ones are added.
        The scores change, so the new detector has the default threshold and no validation.
        """
        wanted, own = as_names(label), self.labels
        several = len(own) > 1 or len(wanted) > 1
        if isinstance(examples, str | os.PathLike):
            if not (several or wanted or own == (DEFAULT_LABEL,)):
                wanted = [*own]
            selection = select_marks(
                examples, label=wanted, counter_label=counter_label, label_column=label_column, known=own
            )
        else:
            selection = Selection(as_marks(examples, "example"))
        selection.counter_examples += as_marks(counter_examples, "counter-example")
        labels, older = [*own], list(self.excerpts)
        if several:
            if len(wanted) == 1:
                name = selection.label or wanted[0]
                selection.examples = [replace(mark, label=name) for mark in selection.examples]
            labels = name_marks(selection, own)
            if len(labels) > 1:
                older = self._among(labels, selection.notes)
        elif len(selection.labels) > 1:
            raise InputError(
                f"{examples} has several labels, and the detector's examples have none. "
                "Choose theirs with --label."
            )
        elif selection.label.casefold() not in ("", own[0].casefold()) and own != (DEFAULT_LABEL,):
            selection.notes.append(
                f"The marks of {selection.label!r} were added to {own[0]!r}. "
                "To keep the two apart, give --label for each."
            )
        marked = place_marks(
            selection,
            list_inputs(audio, rate=rate, time_expansion=time_expansion),
            channel=channel,
            usual_channel=self.channel,
            exhaustive=exhaustive,
            time_expansion=time_expansion,
        )
        apart = [
            old.as_marked()
            for old in older
            if not any(old.rejoin(new, several=len(labels) > 1) for new in marked)
        ]
        detector = self._learn(apart + marked, selection, self.method, labels)
        detector.inputs += self.inputs
        return detector

    @classmethod
    def join(cls, detectors: Sequence["Detector"]) -> Self:
        """One detector from the marks of several, with the first one's method and the default threshold."""
        if not detectors:
            raise InputError("There are no detectors to join. Give at least one.")
        labels, selection = sorted({label for one in detectors for label in one.labels}), Selection()
        if len({one.method.model_hash for one in detectors}) > 1:
            selection.notes.append(
                f"Their methods differ. All now use the first, {detectors[0].method.name}."
            )
        excerpts = [excerpt for one in detectors for excerpt in one._among(labels, selection.notes)]
        joined = cls._learn([one.as_marked() for one in excerpts], selection, detectors[0].method, labels)
        joined.inputs = [path for one in detectors for path in one.inputs]
        return joined

    def only(self, *labels: str) -> Self:
        """A detector of these labels, with the same scores. The others no longer take sounds from them."""
        known = Counter({call.label: len(call.examples) for call in self._calls})
        chosen = {find_label(label, known, "The detector") for label in labels or [""]}
        narrowed = object.__new__(type(self))
        narrowed._calls = [copy.copy(call) for call in self._calls if call.label in chosen]
        narrowed.excerpts = self.excerpts if len(chosen) > 1 else narrowed._calls[0].excerpts
        narrowed.method, narrowed.inputs = self.method, [*self.inputs]
        others = [call for call in self._calls if call.label not in chosen]
        dropped = {self._about(call, note) for call in others for note in call.notes}
        narrowed.notes = [note for note in self.notes if note not in dropped]
        return narrowed

    def _among(self, labels: Sequence[str], notes: list[str]) -> list[Excerpt]:
        grown = len(labels) > len(self.labels)
        if grown and any(clip.exhaustive_s for clip in self.clips):
            notes.append("Audio that was fully marked is background no longer: it may hold the new labels.")
        return among_others(self.excerpts, self.labels, grown=grown)

    @classmethod
    def _learn(
        cls, marked: list[MarkedAudio], selection: Selection, method: Method, labels: Sequence[str]
    ) -> Self:
        check_label_count(len(labels), "Make several detectors, and give them all to `detect` or `scan`.")
        if not any(one.examples for one in marked):
            where = selection.table or "The list of marks"
            raise InputError(f"{where} leaves only counter-examples. Mark at least one call as an example.")
        several = len(labels) > 1
        if several and (bare := set(labels) - {mark.label for one in marked for mark in one.examples}):
            raise InputError(f"The marks leave {min(bare)!r} no example. Mark a call of it, or leave it out.")
        excerpts, notes = cut_excerpts(marked, method.least_context_s, several=several)
        detector = cls(excerpts, method, labels)
        if len({one.channel for one in marked if one.examples}) > 1:
            notes.append(
                f"The examples are on several channels. Channel {detector.channel} will be searched."
            )
            notes += [
                f"{call.label!r} is marked on channel {own}, so it may be missed. Give it its own detector."
                for call in detector._calls
                if (own := usual_channel(call.excerpts)) != detector.channel
            ]
        if silent := [mark for clip in detector.clips for mark in clip.examples if not peak(clip, mark)]:
            notes.append(
                f"{silent[0].origin}: this example is digital silence. Check the channel and the times."
            )
        detector.notes[:0] = dict.fromkeys(selection.notes + notes)
        detector.inputs = [path for path in (selection.table, *(one.source.path for one in marked)) if path]
        return detector

    def detect(
        self,
        audio: AudioLike | Sequence[AudioLike],
        *,
        threshold: float | None = None,
        channel: int | None = None,
        rate: int | None = None,
        time_expansion: float | None = None,
        workers: int | None = None,
        block_s: float | None = None,
    ) -> list[Event]:
        """The calls in whole recordings: in the order given, then by start.

        `audio` is as in `from_examples`, or a folder. The events do not depend on `workers` (default: the
        cores) or on `block_s`, the length that each takes at a time. Raises AudioError if a recording cannot
        be searched, and warns if one was repaired, cut short or dead, or is too slow for some of the labels.
        """
        sources = list_inputs(audio, rate=rate, time_expansion=time_expansion)
        targets, events = self.targets(threshold), []
        for search, found, finished in search_together(
            targets, sources, channel=channel, usual_channel=self.channel, workers=workers, block_s=block_s
        ):
            if search.error:
                raise search.error
            events += found
            for note in search.notes + search.unsearched(targets) if finished else ():
                warnings.warn(note, stacklevel=2)
        return events

    def targets(self, threshold: float | None = None, number: int = 0) -> list[Target]:
        """What `search_together` takes. `number` tells this detector from others in the same search."""
        thresholds = [_checked(call.threshold if threshold is None else threshold) for call in self._calls]
        # Labels compete down to the lowest threshold, unless that would reshape their events.
        lowest = min(thresholds) if self.method.lowest_threshold else None
        return [
            Target(call.searcher, call.label, own, call.clips, number, lowest)
            for call, own in zip(self._calls, thresholds, strict=True)
        ]

    def checked_threshold(self, threshold: float | None) -> float:
        """`threshold`, or with None the detector's own."""
        return _checked(self.threshold if threshold is None else threshold)

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(call.label for call in self._calls)

    @property
    def by_label(self) -> dict[str, LearnedCall]:
        return {call.label: call for call in self._calls}

    @property
    def _lone(self) -> LearnedCall:
        if len(self._calls) > 1:
            raise InputError(
                f"This detector has {len(self._calls)} labels. Use its `labels`, `by_label` or `only(label)`."
            )
        return self._calls[0]

    def _about(self, call: LearnedCall, text: str) -> str:
        return f"{call.label!r}: {text}" if len(self._calls) > 1 else text

    @property
    def label(self) -> str:
        return self._lone.label

    @label.setter
    def label(self, label: str) -> None:
        self._lone.label = label

    @property
    def threshold(self) -> float:
        return min(call.threshold for call in self._calls)

    @threshold.setter
    def threshold(self, threshold: float) -> None:
        for call in self._calls:
            call.threshold = threshold

    @property
    def validation(self) -> dict[str, Any] | None:
        return self._lone.validation

    @validation.setter
    def validation(self, validation: dict[str, Any] | None) -> None:
        self._lone.validation = validation

    @property
    def searcher(self) -> Searcher:
        return self._lone.searcher

    @property
    def band(self) -> Band:
        """Where the examples' energy lies."""
        return self._lone.band

    @property
    def self_test(self) -> str:
        return "\n".join(self._about(call, call.self_test) for call in self._calls if call.self_test)

    @property
    def clips(self) -> list[Clip]:
        return [excerpt.clip for excerpt in self.excerpts]

    @property
    def examples(self) -> list[Mark]:
        """As they lie in their recordings, of which `file` gives the bare name."""
        labels = self.labels
        return [
            mark for mark in marks_in(self.excerpts, "examples") if len(labels) == 1 or mark.label in labels
        ]

    @property
    def counter_examples(self) -> list[Mark]:
        return marks_in(self.excerpts, "counter_examples")

    @cached_property
    def channel(self) -> int:
        """The one searched, unless a recording lacks it: that with most examples, or with the loudest."""
        return usual_channel(self.excerpts)

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever the scores would; not with a lone label's name, a threshold or where files lie."""
        if len(self._calls) == 1:
            return self._lone.fingerprint
        return joint_fingerprint((call.label, call.fingerprint) for call in self._calls)

    def save(self, path: PathLike) -> None:
        """Write the examples and settings to one file, by convention NAME.fewcall."""
        protect_inputs(path, self.inputs)
        with atomic_path(path) as partial, partial.open("wb") as stream:
            write_detector(self._contents(Path(path).resolve().parent), stream)

    @classmethod
    def load(cls, path: PathLike, *, method: PathLike | Method | None = None) -> Self:
        """Open a saved detector, with the method that made it unless `method` names another."""
        try:
            with open(path, "rb") as stream:
                contents = read_detector(stream, str(path))
        except OSError as error:
            raise InputError(
                f"{path} cannot be opened ({error.strerror}). Check the detector's path."
            ) from None
        if method is None and contents.method in METHOD_NAMES:
            method = contents.method
        elif method is None:
            method = Path(path).resolve().parent / contents.method
            if PureWindowsPath(contents.method).anchor or not os.path.isdir(method):
                raise InputError(
                    f"{path} was made with the trained model {contents.method}, which is not there. "
                    "Give the model's folder with --method."
                )
        return cls._restore(contents, method, str(path))

    def _contents(self, folder: Path) -> Contents:
        """A trained model is named by its path from `folder`, so that the two can move together."""
        method = self.method.name
        if model := model_folder(self.method):
            same_drive = model.drive == folder.drive
            method = "./" + (Path(os.path.relpath(model, folder)).as_posix() if same_drive else model.name)
        default = self.method.threshold
        labels = [
            LabelSettings(
                str(call.label),
                None if call.threshold == default else _checked(call.threshold),
                call.validation,
            )
            for call in self._calls
        ]
        return Contents(labels, method, self.method.model_hash, [*self.excerpts])

    @classmethod
    def _restore(cls, contents: Contents, method: PathLike | Method, name: str) -> Self:
        if isinstance(method, str | os.PathLike):
            method = load_method(method)
        detector = cls(contents.excerpts, method, [one.label for one in contents.labels])
        if contents.model_hash == method.model_hash:
            for one in contents.labels:
                call = detector.by_label[one.label]
                call.validation = one.validation
                call.threshold = method.threshold if one.threshold is None else one.threshold
        else:
            dropped = any(one != LabelSettings(one.label) for one in contents.labels)
            detector.notes.insert(
                0,
                f"{name} was made with another model, so its scores will differ."
                + (
                    " Its threshold and precision estimate no longer apply: validate it again."
                    if dropped
                    else ""
                ),
            )
        return detector

    def __reduce__(self) -> tuple[Any, ...]:
        """Worker processes get the examples, and learn them again."""
        method = model_folder(self.method) or self.method.name
        return self._restore, (self._contents(Path.cwd()), method, f"The detector {self._names}")

    @property
    def _names(self) -> str:
        return ", ".join(map(repr, self.labels))

    def __repr__(self) -> str:
        return (
            f"<Detector {self._names}: {len(self.examples)} examples, {len(self.counter_examples)} "
            f"counter-examples, {self.method.name}, threshold {self.threshold:g}>"
        )


def check_together(detectors: Sequence[Detector], channel: int | None) -> None:
    """Raise InputError unless these can search the same audio in one pass."""
    check_label_count(sum(len(one.labels) for one in detectors), "Search for some of them at a time.")
    if channel is None and len({one.channel for one in detectors}) > 1:
        raise InputError("These detectors were learned on different channels. Choose one with --channel.")


def _checked(threshold: float) -> float:
    if not 0 <= threshold <= 1:
        raise InputError(f"The threshold is {threshold}. Give a score from 0 to 1.")
    return float(threshold)
