"""What charts draw: whole records, and buckets for the times whose records are no longer kept.

An alert keeps a stretch of records, in up to three parts: stored at the opening, at the close, and a few records later.
"""

from collections.abc import Iterator, Sequence
from operator import itemgetter

import numpy as np

from amiss.maths import history
from amiss.maths.detector import Buckets
from amiss.records.pacing import slices
from amiss.records.times import iso_time
from amiss.usecases.engine import packing
from amiss.usecases.engine.alerts import MOST_FIELDS_BLAMED
from amiss.usecases.engine.followed import Followed
from amiss.usecases.replies import Document

Point = tuple[float, Document]
"""A record or a bucket, after its time."""

STAGES = ("before", "during", "after")
BEFORE, DURING, AFTER = 40, 100, 20
"""The most records in each part."""
_VALUES_AT_A_TIME = 5000
_COARSEST_SECONDS = 1800
"""Merged buckets are a multiple of this wide, so that none is cut in two."""


def in_order(records: np.ndarray) -> np.ndarray:
    times = records["time"].round(3)  # Without its last bit, which is the flag.
    return records if (times[1:] >= times[:-1]).all() else records[times.argsort(kind="stable")]


def joined(*parts: np.ndarray) -> np.ndarray:
    """As plain bytes, which NumPy joins many times faster than named fields."""
    raw = f"V{parts[0].itemsize}"
    return np.concatenate([part.view(raw) for part in parts]).view(parts[0].dtype)


def fields_kept(alert: Document, fields: Sequence[str]) -> list[str]:
    """Ten at most, those blamed before any other, in the stream's order."""
    blamed = [field["name"] for field in alert["fields"] if field["name"] in fields]
    kept = list(dict.fromkeys([*blamed, *fields[:MOST_FIELDS_BLAMED]]))[:MOST_FIELDS_BLAMED]
    return sorted(kept, key=fields.index)


def part(alert: Document, records: np.ndarray, fields: list[str], stage: str, **notes: object) -> bytes:
    kept = fields if len(fields) <= MOST_FIELDS_BLAMED else fields_kept(alert, fields)
    header = {"stage": stage, "fields": kept, "extent": None, **notes}
    return packing.pack(header, np.ascontiguousarray(with_fields(records, fields, kept)).view(np.uint8))


def read_parts(stretch: bytes) -> list[tuple[Document, np.ndarray]]:
    parts = packing.unpack_all(stretch)
    return [(header, raw.view(history.record_type(len(header["fields"])))) for header, (raw,) in parts]


def with_fields(records: np.ndarray, fields: Sequence[str], wanted: Sequence[str]) -> np.ndarray:
    if fields == wanted:
        return records
    return history.with_fields(records, [fields.index(name) if name in fields else None for name in wanted])


def record_points(records: np.ndarray, fields: Sequence[str], band: Sequence[np.ndarray]) -> list[Point]:
    marks = zip(records["time"].tolist(), records["score"].tolist(), history.flags_of(records).tolist(), strict=True)
    by_field = _by_field(fields, values=records["values"], **dict(zip(history.BAND, band, strict=True)))
    return [
        (time, {"time": iso_time(time), "score": score, "flag": flag if score == score else None} | parts)
        for (time, score, flag), parts in zip(marks, by_field, strict=True)
    ]


def bucket_points(buckets: Buckets, fields: Sequence[str]) -> list[Point]:
    marks = zip(buckets.start.tolist(), buckets.until.tolist(), buckets.incident.tolist(), strict=True)
    others = {name: getattr(buckets, name) for name in ("least", "most", *history.BAND)}
    return [
        (start, {"time": iso_time(start), "until": iso_time(until), "score": None, "flag": incident} | parts)
        for (start, until, incident), parts in zip(marks, _by_field(fields, values=buckets.mean, **others), strict=True)
    ]


def in_time(points: list[Point]) -> list[Document]:
    return [document for _, document in sorted(points, key=itemgetter(0))]


def _by_field(fields: Sequence[str], **parts: np.ndarray) -> Iterator[Document]:
    whole = np.stack(list(parts.values()), axis=1)
    for piece in slices(len(whole), _VALUES_AT_A_TIME // len(fields) + 1):
        for rows in whole[piece].tolist():
            yield {name: dict(zip(fields, row, strict=True)) for name, row in zip(parts, rows, strict=True)}


def chosen(buckets: Buckets, which: np.ndarray) -> Buckets:
    return Buckets(*(part[which] for part in buckets))


def of_fields(buckets: Buckets, columns: list[int]) -> Buckets:
    return Buckets(*(part[:, columns] if part.ndim == 2 else part for part in buckets))


@np.errstate(all="ignore")
def coarsened(buckets: Buckets, most: int) -> Buckets:
    """Neighbours are merged until there are no more than `most`."""
    if len(buckets.start) <= most:
        return buckets
    width = _COARSEST_SECONDS * max(np.ceil((buckets.until - buckets.start).sum() / most / _COARSEST_SECONDS), 1)
    while len(firsts := np.diff(buckets.start // width, prepend=np.nan).nonzero()[0]) > most:
        width += _COARSEST_SECONDS * np.ceil(width / _COARSEST_SECONDS / 8)

    def mean(part: np.ndarray) -> np.ndarray:
        counts = np.add.reduceat(~np.isnan(part), firsts, dtype=float)
        return np.add.reduceat(np.nan_to_num(part), firsts) / counts

    lowest = {name: np.fmin.reduceat(getattr(buckets, name), firsts) for name in ("start", "least", "low")}
    highest = {name: np.fmax.reduceat(getattr(buckets, name), firsts) for name in ("until", "most", "high", "incident")}
    return Buckets(**lowest, **highest, mean=mean(buckets.mean), expected=mean(buckets.expected))


def model_band(values: np.ndarray, followed: Followed) -> list[np.ndarray]:
    """A stream that follows a model stores no band: the active version gives one."""
    band, present = np.full((3, *values.shape), np.nan), (~np.isnan(values).all(axis=1)).nonzero()[0]
    for piece in slices(len(present), _VALUES_AT_A_TIME // values.shape[1] + 1):
        band[:, present[piece]] = followed.explain(values[present[piece]])[:3]
    return list(band)
