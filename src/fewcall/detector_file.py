"""The detector file: a zip of `detector.json` and one FLAC for each clip. See docs/detector-file.md."""

import io
import json
import math
import zipfile
import zlib
from dataclasses import asdict, dataclass
from typing import IO, Any, TypeVar

import numpy as np
import soundfile

from fewcall.audio.source import ArrayAudio, Samples
from fewcall.errors import InputError
from fewcall.events import Band, Mark
from fewcall.examples.check import MIN_MARK_SAMPLES, ROLES
from fewcall.examples.choose import MAX_LABELS
from fewcall.examples.cut import BITS, MAX_KEPT_MARKS, MAX_SAMPLES, READ_SAMPLES, Excerpt, peak_exponent
from fewcall.methods.base import Clip

FORMAT = 2  # a detector of one label is still written as format 1, which every release opens
MANIFEST = "detector.json"
MAX_FILE_BYTES = 256 * 2**20
MAX_MANIFEST_BYTES = 16 * 2**20
MAX_CLIPS = 25_000
MAX_RATE = 100_000_000
FLAC_RATE = 48_000  # FLAC refuses some rates, so the true one is in the manifest

T = TypeVar("T")


@dataclass
class LabelSettings:
    label: str
    threshold: float | None = None  # None: the method's own
    validation: dict[str, Any] | None = None


@dataclass
class Contents:
    labels: list[LabelSettings]
    method: str
    model_hash: str
    excerpts: list[Excerpt]

    @property
    def label(self) -> str:
        """The first, and in a run's copy of a detector the only one."""
        return self.labels[0].label


def write_detector(contents: Contents, stream: IO[bytes]) -> None:
    """The same contents give the same bytes."""
    labels = [asdict(one) for one in contents.labels]
    manifest = {
        **({"format": 1, **labels[0]} if len(labels) == 1 else {"format": FORMAT, "labels": labels}),
        "method": contents.method,
        "model_hash": contents.model_hash,
        "clips": [_describe(excerpt) for excerpt in contents.excerpts],
    }
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(_entry(MANIFEST), json.dumps(manifest, indent=1), zipfile.ZIP_DEFLATED)
        for number, excerpt in enumerate(contents.excerpts, 1):
            archive.writestr(_entry(_clip_name(number)), _encode(excerpt.clip.audio.samples))


def read_detector(stream: IO[bytes], name: str) -> Contents:
    """Raises InputError for anything but a whole detector within the limits."""
    try:
        _require(stream.seek(0, io.SEEK_END) <= MAX_FILE_BYTES, f"it is over {MAX_FILE_BYTES >> 20} MiB")
        with zipfile.ZipFile(stream) as archive:
            manifest = json.loads(_read_entry(archive, MANIFEST, MAX_MANIFEST_BYTES))
            if _field(manifest, "format", int) > FORMAT:
                raise InputError(f"{name} was made by a newer fewcall. Upgrade fewcall to open it.")
            return _parse(manifest, archive)
    # RuntimeError covers libsndfile's errors, encrypted entries and JSON nested too deeply.
    except (
        zipfile.BadZipFile,
        zlib.error,
        ValueError,
        OverflowError,
        EOFError,
        RuntimeError,
        OSError,
    ) as error:
        cause = "its audio cannot be decoded" if isinstance(error, soundfile.SoundFileError) else error
        raise InputError(
            f"{name} is not a fewcall detector, or is damaged ({cause}). "
            "Copy it again, or make it with `fewcall learn`."
        ) from None


def _entry(name: str) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name)
    entry.external_attr = 0o644 << 16
    return entry


def _clip_name(number: int) -> str:
    return f"clips/{number:04d}.flac"


def _describe(excerpt: Excerpt) -> dict[str, Any]:
    clip = excerpt.clip
    return {
        "recording": clip.audio.name,
        "channel": excerpt.channel,
        "first_sample": excerpt.clip.first_sample,
        "samples": clip.audio.n_samples,
        "rate": clip.audio.rate,
        "exponent": peak_exponent(clip.audio.samples),
        "exhaustive_s": clip.exhaustive_s,
    } | {
        role: [
            {"start": m.start, "end": m.end, "label": m.label, "band": m.band, "origin": m.origin}
            for m in getattr(clip, role)
        ]
        for role in ROLES
    }


def _encode(samples: Samples) -> bytes:
    shift = 31 - peak_exponent(samples)
    flac = io.BytesIO()
    with soundfile.SoundFile(flac, "w", FLAC_RATE, 1, f"PCM_{BITS}", format="FLAC") as file:
        for start in range(0, len(samples), READ_SAMPLES):
            file.write(np.ldexp(samples[start : start + READ_SAMPLES], shift).astype(np.int32))
    return flac.getvalue()


def _require(condition: object, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)


def _field(record: object, key: str, kind: type[T]) -> T:
    value = record.get(key) if isinstance(record, dict) else None
    if not isinstance(value, kind):
        raise ValueError(f"{key!r} is missing or of the wrong type")
    if isinstance(value, str):
        value.encode(errors="surrogateescape")  # JSON can spell what no table can hold
    return value


def _number(value: object, key: str, low: float, high: float) -> Any:
    _require(isinstance(value, int | float) and low <= value <= high, f"{key!r} is missing or out of range")
    return value


def _integer(record: object, key: str, low: int, high: int) -> int:
    return _number(_field(record, key, int), key, low, high)


def _read_entry(archive: zipfile.ZipFile, name: str, most_bytes: int) -> bytes:
    try:
        entry = archive.getinfo(name)
    except KeyError:
        raise ValueError(f"it lacks {name}") from None
    _require(entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED), "its compression is unknown")
    _require(entry.file_size <= most_bytes, f"{name} is too large")
    with archive.open(entry) as stream:
        return stream.read(entry.file_size + 1)  # with a size, a false header cannot make it inflate more


def _parse(manifest: dict[str, Any], archive: zipfile.ZipFile) -> Contents:
    clips = _field(manifest, "clips", list)
    _require(len(clips) <= MAX_CLIPS, "it has too many clips")
    n_samples = sum(_integer(clip, "samples", 1, MAX_SAMPLES) for clip in clips)
    _require(n_samples <= MAX_SAMPLES, f"it holds over {MAX_SAMPLES:,} samples")
    n_examples, n_counter, _ = (sum(len(_field(clip, role, list)) for clip in clips) for role in ROLES)
    _require(n_examples, "it has no examples")
    _require(n_examples + n_counter <= MAX_KEPT_MARKS, f"it has over {MAX_KEPT_MARKS:,} marks")
    records = [manifest] if manifest["format"] < 2 else _field(manifest, "labels", list)
    _require(len(records) <= MAX_LABELS, f"it has over {MAX_LABELS} labels")
    labels = [_parse_label(record) for record in records]
    excerpts = [_parse_clip(clip, archive, _clip_name(number)) for number, clip in enumerate(clips, 1)]
    if manifest["format"] >= 2:
        names = {one.label for one in labels}
        taught = {mark.label for one in excerpts for mark in one.clip.examples}
        _require(1 < len(labels) == len(names), "it needs two or more different labels")
        _require(names <= taught and "" not in taught, "its labels and its examples do not agree")
    return Contents(labels, _field(manifest, "method", str), _field(manifest, "model_hash", str), excerpts)


def _parse_label(record: Any) -> LabelSettings:
    label, threshold = _field(record, "label", str), record.get("threshold")
    return LabelSettings(
        label,
        None if threshold is None else _number(threshold, "threshold", 0, 1),
        None if record.get("validation") is None else _field(record, "validation", dict),
    )


def _parse_clip(record: dict[str, Any], archive: zipfile.ZipFile, name: str) -> Excerpt:
    n_samples, rate = record["samples"], _integer(record, "rate", 1, MAX_RATE)
    with soundfile.SoundFile(io.BytesIO(_read_entry(archive, name, 4 * n_samples + 2**14))) as file:
        _require((file.format, file.channels, file.frames) == ("FLAC", 1, n_samples), f"{name} was changed")
        samples = file.read(dtype="float32")
    _require(len(samples) == n_samples, f"{name} is cut short")
    np.ldexp(samples, _integer(record, "exponent", -100, 64), out=samples)
    samples.flags.writeable = False
    length_s = n_samples / rate
    examples, counter_examples, unsure = (
        tuple(_parse_mark(mark, length_s, rate, role) for mark in record[role]) for role in ROLES
    )
    audio = ArrayAudio(samples, rate, _field(record, "recording", str))
    exhaustive_s = _number(record.get("exhaustive_s"), "exhaustive_s", 0, length_s)
    first_sample = _integer(record, "first_sample", 0, 2**62)
    return Excerpt(
        Clip(audio, examples, counter_examples, unsure, exhaustive_s, first_sample),
        _integer(record, "channel", 1, 2**16),
    )


def _parse_mark(record: Any, length_s: float, rate: int, role: str) -> Mark:
    label, origin = _field(record, "label", str), _field(record, "origin", str)
    start = _number(record.get("start"), "start", 0, length_s)
    least_s = 0 if role == "unsure" else (MIN_MARK_SAMPLES - 1) / rate
    end = _number(record.get("end"), "end", start + least_s, length_s)
    band = None
    if record.get("band") is not None:
        low, high = _field(record, "band", list)
        band = Band(
            _number(low, "band", 0, rate), _number(high, "band", math.nextafter(low, math.inf), rate / 2)
        )
    return Mark(start, end, label, band, origin=origin)
