"""Saying which of several labels each mark speaks of, as marks are added and detectors joined."""

from collections.abc import Sequence
from dataclasses import replace

from fewcall.errors import InputError
from fewcall.examples.choose import Selection
from fewcall.examples.cut import ALL_LABELS, Excerpt


def name_marks(selection: Selection, known: Sequence[str] = ()) -> list[str]:
    """Give the `known` labels and the examples', and leave no mark with any other but ALL_LABELS.

    An example that differs from a known label only in its letter case is one of that label.
    """
    spellings = {label.casefold(): label for label in known if label not in selection.labels}
    for index, mark in enumerate(selection.examples):
        label = str(mark.label)
        label = label if label in known else spellings.get(label.casefold(), label)
        if not label:
            raise InputError(
                f"{mark.origin}: this example has no label, and the detector has several. "
                "Say which it is with --label."
            )
        selection.examples[index] = replace(mark, label=label)
    labels = sorted({*known, *(mark.label for mark in selection.examples)})
    for marks in (selection.counter_examples, selection.unsure):
        for index, mark in enumerate(marks):
            label = str(mark.label)
            label = label if label in labels else spellings.get(label.casefold(), ALL_LABELS)
            marks[index] = replace(mark, label=label)
    return labels


def among_others(excerpts: Sequence[Excerpt], labels: Sequence[str], *, grown: bool) -> list[Excerpt]:
    """The excerpts of a detector with these `labels`, ready to join those of other labels.

    Once the labels have `grown`, a fully marked stretch is so no longer: it may hold a new label's calls.
    """
    if len(labels) == 1:
        excerpts = [one.relabelled(lambda _: labels[0]) for one in excerpts]
    return [replace(one, clip=replace(one.clip, exhaustive_s=0.0)) if grown else one for one in excerpts]
