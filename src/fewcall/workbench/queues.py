"""Which detections to judge next."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from fewcall.errors import InputError
from fewcall.run.clock import night_of
from fewcall.run.detections import count_by_site_and_night
from fewcall.run.rows import Detection, Filter, Record
from fewcall.validation.sample import load_sample
from fewcall.workbench.starting import starting_detections
from fewcall.workbench.workspace import Workspace

LENGTH = 120
BEST_PER_NIGHT = 3


def queue(
    workspace: Workspace, label: str, order: str, where: Filter, threshold: float
) -> Sequence[Detection | Record]:
    """The next batch. Orders that confirm calls start at `threshold`, unless `where` says otherwise."""
    run, where = workspace.run, replace(where, label=label)
    match order:
        case "informative":
            return _nearest(workspace, label, where, threshold)
        case "best" | "file":
            return list(run.detections(_unjudged(where, threshold), order=order, limit=LENGTH))
        case "nightly":
            confirmed, cards = _confirmed(workspace, where), list[Detection]()
            for site in run.sites() if where.site is None else [where.site]:
                if len(cards) < LENGTH:
                    best = run.best_by_site_and_night(
                        replace(_unjudged(where, threshold), site=site), BEST_PER_NIGHT
                    )
                    cards += [one for one in best if (one.site, one.night) not in confirmed]
            whole_nights = {(one.site, one.night) for one in cards[:LENGTH]}
            return [one for one in cards if (one.site, one.night) in whole_nights]
        case "judged":
            low, high = where.min_score or 0.0, 2.0 if where.below_score is None else where.below_score
            return [
                one
                for one in run.records(where)[::-1]
                if low <= (1.0 if one.score is None else one.score) < high
            ]
        case "sample":
            sample = load_sample(run, label)
            return run.get(sample.ids) if sample else []
    raise InputError(
        f"There is no order '{order}'. Choose from: informative, best, file, nightly, judged, sample."
    )


def presence(workspace: Workspace, label: str, where: Filter, threshold: float) -> list[dict[str, Any]]:
    """Each site and night with a detection or a confirmed call, and how many detections await a verdict."""
    where = replace(where, label=label)
    kept = _unjudged(where, threshold)
    with workspace.run.snapshot() as db:
        waiting = count_by_site_and_night(db, kept)
    linked = workspace.run.get([one.detection for one in workspace.run.records(where) if one.detection])
    judged = Counter((one.site, one.night) for one in linked if one.score >= (kept.min_score or 0))
    return [
        {"site": site, "night": night and str(night), "waiting": waiting.get((site, night), 0)}
        for site, night in {*waiting, *judged, *_confirmed(workspace, where)}
    ]


def _unjudged(where: Filter, threshold: float) -> Filter:
    return replace(
        where, min_score=threshold if where.min_score is None else where.min_score, verdicts=(None,)
    )


def _confirmed(workspace: Workspace, where: Filter) -> set[tuple[str, Any]]:
    """A yes confirms its site and night, whichever of their recordings it is in."""
    records = workspace.run.records(replace(where, file=None, verdicts=("yes",)))
    return {(one.site, None if one.clock is None else night_of(one.clock)) for one in records}


def _nearest(workspace: Workspace, label: str, where: Filter, threshold: float) -> list[Detection]:
    """The detector is least sure near the threshold: false alarms lie just above, and misses just below."""
    run, where = workspace.run, replace(where, verdicts=(None,))
    sample = load_sample(run, label)
    apart = starting_detections(workspace, label) | set(sample.ids if sample else ())
    above = replace(where, min_score=max(threshold, where.min_score or 0.0))
    below = replace(
        where, below_score=min(threshold, 1.0 if where.below_score is None else where.below_score)
    )
    near = [
        *run.detections(above, order="worst", limit=LENGTH + len(apart)),
        *run.detections(below, order="best", limit=LENGTH + len(apart)),
    ]
    near.sort(key=lambda one: (abs(one.score - threshold), one.id))
    return [one for one in near if one.id not in apart][:LENGTH]
