"""A run has one search for each label, whichever detectors share the label or compete with it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from fewcall.detector import Detector
from fewcall.learned import joint_fingerprint
from fewcall.methods import model_folder
from fewcall.run.rows import StoredSearch
from fewcall.run.searches import COPIES
from fewcall.run.writer import RunWriter
from fewcall.scan.worker import SavedDetector

_WHOLE = "whole-"


def in_order(detectors: Sequence[Detector], threshold: float | None) -> list[Detector]:
    """Copies with the scan's threshold, each once, so that the order of the options changes nothing."""
    distinct = {}
    for given in detectors:
        detector = given.only(*given.labels)
        if threshold is not None:
            detector.threshold = detector.checked_threshold(threshold)
        distinct[detector.labels, detector.fingerprint, _thresholds(detector)] = detector
    return [distinct[key] for key in sorted(distinct)]


def split_labels(detectors: Sequence[Detector]) -> list[Detector]:
    """A detector for each label, to stand for its search in the store.

    Its fingerprint covers all that decides the label's rows: its rivals, and every detector that shares it.
    It has the marks of all those, and the lowest of their thresholds.
    """
    sharing = defaultdict(list)
    for detector in detectors:
        for label in detector.labels:
            sharing[label].append(detector)
    split = []
    for label, owners in sorted(sharing.items()):
        parts = [owner.only(label) for owner in owners]
        if len(owners) > 1:
            one = Detector.join(parts)
            one.threshold = min(part.threshold for part in parts)
            one.fingerprint = joint_fingerprint(
                (label, owner.fingerprint, part.threshold) for owner, part in zip(owners, parts, strict=True)
            )
        else:
            [one], [owner] = parts, owners
            if len(owner.labels) > 1:
                one.fingerprint = _among_rivals(label, owner.fingerprint)
        split.append(one)
    return split


def save_for_workers(detectors: Sequence[Detector], writer: RunWriter) -> tuple[SavedDetector, ...]:
    """A detector that is not simply one search's gets a copy of its own in the run."""
    folder = writer.folder.resolve() / COPIES
    copies = {search.label: search for search in writer.searches}
    saved = []
    for detector in detectors:
        search = copies[detector.labels[0]]
        if search.fingerprint == detector.fingerprint:
            path = search.path.resolve()
        else:
            path = folder / f"{_WHOLE}{detector.fingerprint}.fewcall"
            if not path.exists():
                detector.save(path)
        saved.append(
            SavedDetector(path, detector.fingerprint, _thresholds(detector), model_folder(detector.method))
        )
    return tuple(saved)


def whole_copies(searches: Iterable[StoredSearch]) -> dict[str, Path]:
    """For those of a scan's labels that competed with others, the copy of their detector."""
    return {
        search.label: path
        for search in searches
        for path in search.path.parent.glob(f"{_WHOLE}*.fewcall")
        if search.fingerprint == _among_rivals(search.label, path.stem.removeprefix(_WHOLE))
    }


def _among_rivals(label: str, fingerprint: str) -> str:
    return joint_fingerprint([label, fingerprint])


def _thresholds(detector: Detector) -> tuple[tuple[str, float], ...]:
    return tuple((target.label, target.threshold) for target in detector.targets())
