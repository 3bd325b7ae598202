"""State formats 1 and 2, of release 0.1.0.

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

from amiss.maths import history
from amiss.records.times import iso_seconds
from amiss.settings import Limits
from amiss.usecases.engine import alerts, packing
from amiss.usecases.engine.definition import Definition
from amiss.usecases.engine.engine import Engine
from amiss.usecases.engine.migration.summary import KNOTS, Summary
from amiss.usecases.engine.migration.warm_start import PastAlerts, warm_start
from amiss.usecases.replies import Document

_STAMP_BYTES, _BLOCKS, _PEAKS_KEPT = 8, 96, 8
_DAY_BINS, _WEEK_BINS = 96, 168
_WEEK_ERROR = 0.15


class StoredKey(NamedTuple):
    key: str
    hot: bytes
    cold: bytes | None
    history: bytes | None
    heard: float


class _Unpacked(NamedTuple):
    end_time: float
    hot: np.void
    cold: np.void
    open_alerts: list[Document]
    records: np.ndarray


def begin(definition: Document, limits: Limits, counts: Mapping[str, int], last_error: str | None) -> Engine:
    stored = replace(Definition.from_document(definition), state_format=packing.FORMAT)
    # What was stored opens whole, even if the limits have been lowered since.
    engine = Engine(stored, replace(limits, fields=max(limits.fields, len(stored.fields or ()))))
    engine.status.counts |= counts
    engine.status.last_error = last_error
    return engine


def add_keys(engine: Engine, stored: Sequence[StoredKey], past_alerts: PastAlerts) -> None:
    """What they learned is then in the engine's pages, and not in its log."""
    if not stored:
        return
    keys, status = engine.ledger.keys, engine.status
    types = _block_types(keys.d, 1 if engine.definition.settings.model else keys.d)
    unpacked, rows = [_unpack(each, keys.d, *types) for each in stored], engine.admit([each.key for each in stored])
    warm_start(engine.ledger, rows, [_summary(each, engine.definition) for each in unpacked], past_alerts)
    for row, each in zip(rows.tolist(), unpacked, strict=True):
        keys.end_time[row] = each.end_time if each.end_time >= each.hot["last_time"] else 0
        is_silent = any(alert["kind"] == alerts.SILENCE for alert in each.open_alerts)
        keys.silence_suppressed[row] = is_silent or keys.end_time[row] > 0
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
    blocks = words.view(hot_type)[0], np.frombuffer(cold, cold_type, 1)[0]
    return _Unpacked(float(head["end_time"]), *blocks, open_alerts, records)


@np.errstate(all="ignore")
def _records(stored: bytes, d: int) -> np.ndarray:
    by_field = [("values", "<f8", (d,)), *((part, "<f4", (d,)) for part in history.BAND)]
    old = np.frombuffer(stored, [("time", "<f8"), ("score", "<f4"), ("flag", "?"), *by_field])
    values = old["values"].copy()
    band = (values + old[part] for part in history.BAND)
    return history.pack(old["time"].copy(), old["score"].astype(float), old["flag"].copy(), values, *band)


@np.errstate(all="ignore")
def _summary(key: _Unpacked, definition: Definition) -> Summary:
    """The old levels and spreads were measured from a field's `centre`, in its `unit`."""
    hot, cold, settings = key.hot, key.cold, definition.settings
    unit, (of_seasons, of_recent) = cold["unit"], cold["slopes"]
    m, level = len(unit), cold["centre"] + unit * (of_recent * hot["averages"][::2].T).sum(axis=1)
    # The level's own variance still holds the days before the seasons were known, so only some of it is wander.
    of_records, of_level = cold["variance"]
    noise, spread = unit * np.sqrt(of_records), unit * np.sqrt(of_records + np.minimum(of_level, of_records))
    # A negative period was a day with a week. The day's profile was used after one period, and the week's after eight.
    period, age, seasons = abs(cold["period"]), cold["refit_time"] - cold["season_start"], np.zeros((m, KNOTS))
    used = period > 0 and age >= period, cold["period"] < 0 and age >= 8 * period
    day, week = np.split(cold["profile"].astype(float), [_DAY_BINS], axis=1)
    for which, profile in enumerate((np.tile(day, 7), week)):
        before, past = np.divmod(np.arange(KNOTS) * profile.shape[1] // (KNOTS // 4) / 4, 1)
        one, other = (profile.take(before.astype(int) + step, axis=1, mode="wrap") for step in range(2))
        part = np.nan_to_num((unit * of_seasons[:, which] * used[which])[:, None] * (one + past * (other - one)))
        seasons += part
    # The week's profile was learned so slowly that it may be off by a good share of its size.
    week_error = _WEEK_ERROR * np.ptp(part, axis=1)

    alert = None
    if anomaly := next((each for each in key.open_alerts if each["kind"] == alerts.ANOMALY), None):
        onset, blamed = iso_seconds(anomaly["time"]), 0 if settings.model else int(hot["blamed"])
        # The level has followed the anomaly, so the baseline is the one that the alert left.
        if settings.model:
            level, noise = _scores_before(key.records, onset)
            spread, side = noise, 1
        else:
            expected, low, high = hot["onset_band"]
            at_onset = expected - seasons[:, round(onset / period * KNOTS / 7) % KNOTS if period else 0]
            scale = (high - low) / 2 / -NormalDist().inv_cdf(settings.false_alarm_rate / 2)
            level, spread = np.where(np.isfinite(at_onset), at_onset, level), np.fmin(scale, spread)
            side = -1 if anomaly["fields"][0]["value"] < anomaly["fields"][0]["expected"] else 1
        alert = blamed, side, onset

    spread = np.hypot(spread, week_error)
    # The peaks were by side, statistic, field and block, and the second statistic was the one-step error.
    peaks = np.sort(np.nan_to_num(cold["peaks"][: 8 * m].reshape(2, 4, m, _BLOCKS)[:, 1]).clip(0))[..., -_PEAKS_KEPT:]
    is_counter = np.array([name in settings.counters for name in definition.fields or ()])[:m]
    is_counter |= hot["has_count"][:m] & definition.holds_series
    return Summary(
        learned=int(hot["learned"]),
        seen=np.where((unit > 0) & np.isfinite(level + spread), hot["learned"], 0),
        last_time=hot["last_time"] if hot["has_time"] else np.nan,
        step=float(np.median(np.diff(key.records["time"]))) if len(key.records) > 1 else 0.0,
        period=period,
        baseline=level[:, None] + seasons,
        trend=np.zeros(m),
        noise_share=noise / spread,
        spread=np.repeat(spread[:, None], KNOTS, axis=1),
        peaks=peaks.swapaxes(0, 1) * (unit / noise)[:, None, None],
        correlation=cold["covariance"][0] / np.sqrt(np.outer(of_records, of_records)),
        is_signed=(key.records["values"][:, :m] < 0).any(axis=0) | (level < 0) | bool(settings.model),
        is_counter=is_counter,
        count=np.where(is_counter & hot["has_count"][:m], hot["count"][:m], np.nan),
        alert=alert,
        records=key.records,
        record_count=int(hot["learned"]),
    )


def _scores_before(records: np.ndarray, onset: float) -> np.ndarray:
    """The level and scale of a followed model's scores, or NaN if too few are left from before the alert.

    The key then goes by the model's own p-values, as a new one does.
    """
    scores = records["score"][records["time"] < onset - 0.001].astype(float)
    return np.array([[np.median(scores)], [scores.std()]]) if len(scores) >= 16 else np.full((2, 1), np.nan)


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
