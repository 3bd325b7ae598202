"""Opens the streams that 0.1.0 stored, in state formats 1 and 2. Nothing else knows those formats.

A key had three values. The hot one was a head, the detector's hot block less its zero words, the open alerts as JSON,
and the newest records. The cold one was a stamp and the compressed cold block. The third held older records.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import NormalDist
from typing import NamedTuple

import cramjam
import numpy as np
import orjson

from amiss.maths import detector, history
from amiss.settings import Limits
from amiss.usecases.engine import alerts, packing
from amiss.usecases.engine.definition import Definition
from amiss.usecases.engine.engine import Engine
from amiss.usecases.replies import Document

_STAMP_BYTES, _MOST_RECORDS, _BLOCKS = 8, 360, 96
_PEAKS_KEPT, _RECORDS_A_BLOCK = 5, 64
_DAY_BINS, _WEEK_BINS = 96, 168


class StoredKey(NamedTuple):
    key: str
    hot: bytes
    cold: bytes | None
    history: bytes | None
    heard: float


class _Unpacked(NamedTuple):
    end_time: float
    hot: bytes
    cold: bytes
    open_alerts: list[Document]
    records: np.ndarray


def begin(definition: Document, limits: Limits, counts: Mapping[str, int], last_error: str | None) -> Engine:
    stored = replace(Definition.from_document(definition), state_format=packing.FORMAT)
    # What was stored opens whole, even if the limits have been lowered since.
    engine = Engine(stored, replace(limits, fields=max(limits.fields, len(stored.fields or ()))))
    engine.status.counts |= counts
    engine.status.last_error = last_error
    return engine


def add_keys(engine: Engine, stored: Sequence[StoredKey]) -> None:
    """What they learned is then in the engine's pages, and not in its log."""
    if not stored:
        return
    keys, status = engine.ledger.keys, engine.status
    hot_type, cold_type = _block_types(keys.d, keys.judged_fields)
    unpacked = [_unpack(each, keys.d, hot_type, cold_type) for each in stored]
    hot = np.frombuffer(b"".join(each.hot for each in unpacked), hot_type)
    cold = np.frombuffer(b"".join(each.cold for each in unpacked), cold_type)
    rows = engine.admit([each.key for each in stored])
    detector.seed(keys.states, rows, _normals(hot, cold, [each.records for each in unpacked], engine.definition))
    for row, each, last_time in zip(rows.tolist(), unpacked, hot["last_time"].tolist(), strict=True):
        keys.history.append(np.full(len(each.records), row), each.records, np.zeros(len(each.records), bool))
        keys.end_time[row] = each.end_time if each.end_time >= last_time else 0
        keys.hushed[row] = keys.end_time[row] > 0 or any(alert["kind"] == alerts.SILENCE for alert in each.open_alerts)
        for alert in each.open_alerts:
            engine.open_alerts.update(row, upgraded_alert(alert, engine.ledger.rates(row)))
    keys.heard[rows] = [each.heard for each in stored]
    status.last_arrival = status.due = max(status.last_arrival or 0, *(each.heard for each in stored))


def upgraded_alert(alert: Document, rates: Mapping[str, str] | None = None) -> Document:
    """An alert of 0.1.0 is an incident of its own."""
    if "severity" in alert:
        return alert
    added = {"labels": {}, "incident": alert["id"], **alerts.UNTIL_CLOSED, "ended_time": alert["closed_time"]}
    if alert["kind"] == alerts.SILENCE:
        return added | alerts.SILENCE_FOUND | alert
    added |= {"severity": "warning", "surprise": alerts.surprise_of(alert["fields"])}
    fields = [field | {"rate": (rates or {}).get(field["name"]), "stuck": False} for field in alert["fields"]]
    return added | alert | {"fields": fields}


def _unpack(stored: StoredKey, d: int, hot_type: np.dtype, cold_type: np.dtype) -> _Unpacked:
    words = np.zeros(hot_type.itemsize // 8, "<u8")
    head_type = np.dtype(
        [
            *(("stamps", "<u8", 2), ("last_time", "<f8"), ("end_time", "<f8"), ("learned", "<u8")),
            *(("warming_up", "?"), ("alert_bytes", "<u4"), ("filled", "u1", (-(-len(words) // 8),))),
        ]
    )
    head = np.frombuffer(stored.hot, head_type, 1)[0]
    filled = np.unpackbits(head["filled"], count=len(words)).nonzero()[0]
    words[filled] = np.frombuffer(stored.hot, "<u8", len(filled), head_type.itemsize)
    rest, split = stored.hot[head_type.itemsize + 8 * len(filled) :], int(head["alert_bytes"])
    # Format 1's cold block was shorter, but alike as far as it is read here.
    cold = bytes(cramjam.lz4.decompress_block(stored.cold[_STAMP_BYTES:])) if stored.cold else bytes(cold_type.itemsize)
    open_alerts = list(orjson.loads(rest[:split] or b"{}").values())
    records = _records((stored.history or b"") + rest[split:], d)
    return _Unpacked(float(head["end_time"]), words.tobytes(), cold[: cold_type.itemsize], open_alerts, records)


@np.errstate(all="ignore")
def _records(stored: bytes, d: int) -> np.ndarray:
    by_field = [("values", "<f8", (d,)), *((part, "<f4", (d,)) for part in history.BAND)]
    old = np.frombuffer(stored, [("time", "<f8"), ("score", "<f4"), ("flag", "?"), *by_field])
    values = old["values"].copy()
    band = (values + old[part] for part in history.BAND)
    return history.pack(old["time"].copy(), old["score"].astype(float), old["flag"].copy(), values, *band)


@np.errstate(all="ignore")
def _normals(hot: np.ndarray, cold: np.ndarray, records: list[np.ndarray], definition: Definition) -> detector.Normals:
    """The old levels and spreads were measured from a field's `centre`, in its `unit`."""
    settings, unit = definition.settings, np.where(cold["unit"] > 0, cold["unit"], np.nan)
    of_seasons, of_recent = cold["slopes"][:, 0], cold["slopes"][:, 1]
    level = cold["centre"] + unit * (of_recent * hot["averages"][:, ::2].swapaxes(1, 2)).sum(axis=2)
    # The level's own variance still holds the days before the seasons were known, so only some of it is wander.
    of_records, of_level = cold["variance"].swapaxes(0, 1)
    spread = unit * np.sqrt(of_records + np.minimum(of_level, of_records))
    if not settings.model:
        expected, low, high = hot["onset_band"].swapaxes(0, 1)
        left = hot["open"][:, None] & np.isfinite(expected + low + high)
        deviations = -NormalDist().inv_cdf(settings.false_alarm_rate / 2)
        level, spread = (
            np.where(left, expected, level),
            np.where(left, np.fmin((high - low) / 2 / deviations, spread), spread),
        )
    deviation = np.sqrt(of_records)
    correlation = cold["covariance"][:, 0] / (deviation[:, :, None] * deviation[:, None])
    correlation[:, np.eye(unit.shape[1], dtype=bool)] = 1

    # A negative period was a day with a week. The day's profile was used after one period, and the week's after eight.
    period, age = np.abs(cold["period"]), cold["refit_time"] - cold["season_start"]
    used = (period > 0) & (age >= period), (cold["period"] < 0) & (age >= 8 * period)
    profiles = np.split(cold["profile"].astype(float), [_DAY_BINS], axis=2)
    day, week = (
        (unit * of_seasons[:, :, which] * used[which][:, None])[..., None] * (profile + np.roll(profile, -1, 2)) / 2
        for which, profile in enumerate(profiles)
    )

    counted = hot["has_count"] & (
        definition.holds_series or [name in settings.counters for name in definition.fields or ()]
    )
    count, count_time = (np.where(counted, hot[part], np.nan)[:, : unit.shape[1]] for part in ("count", "count_time"))
    times, values = _past(hot, cold, records, definition)
    return detector.Normals(
        learned=hot["learned"],
        last_time=np.where(hot["has_time"], hot["last_time"], np.nan),
        alerting=hot["open"],
        blamed=hot["blamed"] * (not settings.model),
        level=level,
        spread=spread,
        correlation=correlation,
        period=np.where(period > 0, period, np.nan),
        day=np.where(used[0][:, None, None], day, np.nan),
        week=np.where(used[0][:, None, None], week, np.nan),
        count=count,
        count_time=count_time,
        times=times,
        values=values,
        remembered=np.minimum(hot["learned"], _BLOCKS * _RECORDS_A_BLOCK) * ~np.isnan(times[:, 0]),
    )


def _past(hot: np.ndarray, cold: np.ndarray, records: list[np.ndarray], definition: Definition) -> list[np.ndarray]:
    """Times and values: a key's records, mirrored to fill the room, with the largest surprises that it remembered."""
    settings, (k, m) = definition.settings, cold["unit"].shape
    times, values = np.full((k, _MOST_RECORDS), np.nan), np.full((k, _MOST_RECORDS, m), np.nan)
    # The peaks were by side, view, field and block, and the second view was the surprise.
    peaks = cold["peaks"][:, : 8 * m].reshape(k, 2, 4, m, _BLOCKS)[:, :, 1]
    largest = np.sort(np.nan_to_num(peaks).clip(0))[..., -_PEAKS_KEPT:] * cold["unit"][:, None, :, None]
    surprises = (largest * np.array([1, -1])[:, None, None]).transpose(0, 3, 1, 2).reshape(k, 2 * _PEAKS_KEPT, m)
    apart, fields = _MOST_RECORDS // (2 * _PEAKS_KEPT + 2), np.arange(m)
    places = apart * np.arange(1, 2 * _PEAKS_KEPT + 1)[:, None] + fields % apart
    # The records of a key in trouble, or of a stream that does not learn, say nothing of what is normal.
    for key in np.flatnonzero(~hot["open"] & settings.learn & [len(each) > 0 for each in records]):
        own, count = records[key], min(hot["learned"][key], _MOST_RECORDS)
        own = own[np.pad(np.arange(len(own)), (_MOST_RECORDS, 0), "reflect")[len(own) + _MOST_RECORDS - count :]]
        times[key, :count], values[key, :count] = (
            own["time"],
            own["score"][:, None] if settings.model else own["values"],
        )
        if hot["learned"][key] > _MOST_RECORDS:
            values[key, places, fields] += surprises[key]
    return [times, values]


def _block_types(d: int, m: int) -> tuple[np.dtype, np.dtype]:
    """For d fields, of which m were judged. What is not read has no name."""
    channels, wait = 8 * m + 3, 64 if m < 4 else 256
    hot = [
        *(("learned", "<i8"), ("", "<i8", 2), ("averages", "<f8", (3, m)), ("", "<f8", (m,)), ("last_time", "<f8")),
        *(("", "<f8", (d,)), ("count", "<f8", (d,)), ("count_time", "<f8", (d,)), ("has_count", "?", (d,))),
        *(("has_time", "?"), ("open", "?"), ("", "?"), ("", "<i2"), ("blamed", "<i2"), ("", "<i4")),
        *(("", "<f4", (channels, wait // 64)), ("", "<f8", (m, 19 + 2 * m + wait)), ("", "<u2", (wait, 2))),
        *(("", "<f8", 3), ("onset_band", "<f8", (3, m))),
    ]
    cold = [
        *(("", "<f8", (2, m)), ("", "?", (m,)), ("", "<i2", (2, m)), ("centre", "<f8", (m,)), ("unit", "<f8", (m,))),
        *(("", "<f8", (19, m)), ("slopes", "<f8", (2, m, 2)), ("covariance", "<f8", (2, m, m)), ("", "<f8", (2, m, m))),
        *(("variance", "<f8", (2, m)), ("", "<f8", 2), ("", "<f4", 128), ("", "<i8", (m + 1,))),
        *(("peaks", "<f4", (channels, _BLOCKS)), ("", "<u2", (channels, 12)), ("", "<f8", (13 * m + 3,))),
        *(("period", "<f8"), ("season_start", "<f8"), ("refit_time", "<f8")),
        ("profile", "<f4", (m, _DAY_BINS + _WEEK_BINS)),
    ]
    return np.dtype(hot, align=True), np.dtype(cold, align=True)
