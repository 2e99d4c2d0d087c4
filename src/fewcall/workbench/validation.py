"""The validation sample, as the page shows it."""

from typing import Any

from fewcall.errors import InputError
from fewcall.run.run import Run
from fewcall.validation.precision import LEAST_ANSWERS, estimate, threshold_for
from fewcall.validation.sample import draw_sample, enlarge_sample, load_sample


def begin_or_enlarge(run: Run, label: str) -> None:
    """A sample is never drawn again, as trying until one pleases would break its interval."""
    if label not in run.searches:
        raise InputError("Nothing has been found yet. Mark a few calls and press Find.")
    sample = load_sample(run, label)
    if sample is None:
        draw_sample(run, label)
    elif not all(call.verdict for call in run.get(sample.ids)):
        raise InputError("Judge the rest of this sample first.")
    elif not sample.more:
        raise InputError("The sample cannot grow any further.")
    else:
        enlarge_sample(run, label, sample)


def is_begun(run: Run, label: str) -> bool:
    sample = load_sample(run, label)
    return bool(sample and sample.progress(run).answers)


def summary(run: Run, label: str, wanted: float) -> dict[str, Any] | None:
    """The estimate at every threshold that the page can set, and the threshold for the `wanted` precision."""
    sample = load_sample(run, label)
    if sample is None:
        return None
    answers, skipped = sample.progress(run)
    advice = threshold_for(sample.strata, answers, wanted)
    search = run.search_of(label)
    steps = {step / 100 for step in range(101) if step / 100 >= search.lowest}
    thresholds = sorted(steps | {search.threshold, search.lowest})
    return {
        "size": sample.size,
        "answered": sum(bool(call.verdict) for call in run.get(sample.ids)),
        "counted": len(answers) - len(skipped),
        "skipped": skipped,
        "more": sample.more,
        "least": LEAST_ANSWERS,
        "advice": advice and advice._asdict(),
        "curve": [estimate(sample.strata, answers, threshold)._asdict() for threshold in thresholds],
    }
