"""The chart of a key, and that of an alert, put together from the latest records, alerts' stretches and buckets.

A stretch is the records that an alert keeps from before, during and after it.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from amiss.maths import detector, history
from amiss.records.pacing import paced
from amiss.records.times import iso_seconds
from amiss.usecases.engine import charts
from amiss.usecases.engine.engine import Engine
from amiss.usecases.engine.followed import Followed
from amiss.usecases.engine.open_alerts import ROUNDING_SECONDS
from amiss.usecases.replies import Document

_MOST_BUCKET_VALUES = 25_000
"""Buckets times fields in one reply. Past it they are merged, and a shorter range shows them as they are."""
_MOST_STRETCH_VALUES = 5000
_FEWEST_BUCKETS = 100
_AROUND_AN_ALERT_SECONDS = 2 * 3600
_FINEST_BUCKET_SECONDS = 600


def of_key(
    engine: Engine, row: int, since: float, until: float, stretches: Iterable[bytes], followed: Followed | None
) -> list[Document]:
    """`stretches` are those of its alerts, newest first. They are read only as far as they are shown."""
    keys, fields = engine.ledger.keys, engine.definition.fields or []
    since, until = since - ROUNDING_SECONDS, until + ROUNDING_SECONDS
    latest = charts.in_order(keys.history.read(row))
    points = _record_points(latest[(latest["time"] >= since) & (latest["time"] <= until)], fields, fields, followed)
    if not len(latest) or keys.history.counts[row] <= history.FULL or since >= (first := latest["time"][0]):
        return charts.in_time(points)
    buckets = buckets_between(engine, row, since, min(until, first - ROUNDING_SECONDS))
    # A slow key's bucket may hold nothing but the first of the latest records.
    buckets = charts.chosen(buckets, (buckets.until <= first) | (buckets.least < buckets.most).any(axis=1))
    buckets, leeway = _dated(buckets, latest["time"])
    buckets = charts.chosen(buckets, (buckets.until >= since) & (buckets.start <= until))
    room, shown_from = _MOST_STRETCH_VALUES, first
    for stretch in paced(stretches):
        for kept, run in reversed(_whole_runs(stretch, fields)):
            within = (buckets.start >= run["time"][0] - leeway) & (buckets.until <= run["time"][-1] + leeway)
            for part in (each for each in buckets if each.ndim == 2):
                part[np.ix_(within, list(map(fields.index, kept)))] = np.nan
            # Alerts that follow each other closely have some records in common.
            new = run[(run["time"] >= since) & (run["time"] <= until) & (run["time"] < shown_from)]
            points += _record_points(charts.with_fields(new, kept, fields), fields, fields, followed)
            room, shown_from = room - len(new) * len(fields), min(shown_from, run["time"][0])
        if room <= 0:
            break
    buckets = charts.chosen(buckets, ~np.isnan(buckets.mean).all(axis=1))
    buckets = buckets._replace(start=np.maximum(buckets.start, since + ROUNDING_SECONDS))
    most = max(_MOST_BUCKET_VALUES // len(fields), _FEWEST_BUCKETS)
    return charts.in_time(_bucket_points(charts.coarsened(buckets, most), fields, fields, followed) + points)


def of_alert(engine: Engine, alert: Document, stretch: bytes, followed: Followed | None) -> list[Document]:
    """The stored parts of its stretch, and from its key's history whatever those lack."""
    keys, fields = engine.ledger.keys, engine.definition.fields or []
    stored, row = charts.read_parts(stretch), keys.rows.get(alert["key"])
    shown = stored[0][0]["fields"] if stored else charts.fields_kept(alert, fields)
    parts = {header["stage"]: charts.with_fields(records, header["fields"], shown) for header, records in stored}
    opened, closed = (iso_seconds(alert[edge]) + ROUNDING_SECONDS for edge in ("time", "closed_time"))
    opened = parts["before"]["time"][-1] if len(parts.get("before", ())) else opened
    closed = parts["during"]["time"][-1] if len(parts.get("during", ())) else closed
    if len(parts) < len(charts.STAGES) and row is not None:
        parts = _latest_parts(engine, row, alert, shown, opened, closed) | parts
    records = np.zeros(0, history.record_type(len(shown)))
    for part in (charts.in_order(parts[stage]) for stage in charts.STAGES if stage in parts):
        records = charts.joined(records, part[part["time"] > records["time"].max(initial=-np.inf)])
    points, times = _record_points(records, shown, fields, followed), records["time"]
    # Records are missing after the opening if the stream was restarted since, and all around if none were kept.
    since = opened - _AROUND_AN_ALERT_SECONDS * (not (times <= opened).any())
    until = np.fmin(times[times > opened].min(initial=np.inf), closed + _AROUND_AN_ALERT_SECONDS)
    if row is not None and keys.history.counts[row] > history.FULL and until - since > _FINEST_BUCKET_SECONDS:
        buckets = buckets_between(engine, row, since, until)
        unseen = times.searchsorted(buckets.start) == times.searchsorted(buckets.until)
        buckets, _ = _dated(charts.chosen(buckets, unseen), keys.history.read(row)["time"])
        points += _bucket_points(charts.coarsened(buckets, charts.DURING), shown, fields, followed)
    return charts.in_time(points)


def _latest_parts(
    engine: Engine, row: int, alert: Document, shown: list[str], opened: float, closed: float
) -> dict[str, np.ndarray]:
    """An alert's stretch, as far as its key's latest records hold it."""
    keys, fields = engine.ledger.keys, engine.definition.fields or []
    latest = keys.history.read(row)
    ordered = charts.in_order(latest)
    # An open alert's NaN sorts last.
    before, during, after = np.split(ordered, ordered["time"].searchsorted([opened, closed], "right"))
    if alert["id"] in engine.open_alerts.gathered:
        during = engine.open_alerts.during(alert, latest)
    if len(after) == history.FULL:  # They are from later.
        after = after[:0]
    parts = before[-charts.BEFORE :], history.thinned(during, charts.DURING), after[: charts.AFTER]
    return {stage: charts.with_fields(part, fields, shown) for stage, part in zip(charts.STAGES, parts, strict=True)}


def _whole_runs(stretch: bytes, fields: list[str]) -> list[tuple[list[str], np.ndarray]]:
    """A stretch's records that follow each other with none left out, and their fields. Thinned ones are no records."""
    runs: list[tuple[list[str], np.ndarray]] = []
    goes_on = False
    for header, records in charts.read_parts(stretch):
        kept = [name for name in header["fields"] if name in fields]
        is_whole = header.get("whole", header["stage"] != "during" or len(records) < charts.DURING // 2)
        if is_whole and kept and len(records):
            records = charts.with_fields(charts.in_order(records), header["fields"], kept)
            if goes_on and runs[-1][0] == kept:
                earlier = runs.pop()[1]
                records = charts.joined(earlier, records[records["time"] > earlier["time"][-1]])
            runs.append((kept, records))
        goes_on = bool(is_whole and kept and len(records))
    return runs


def buckets_between(engine: Engine, row: int, since: float, until: float) -> detector.Buckets:
    keys = engine.ledger.keys
    buckets = detector.read_history(keys.states, row, engine.ledger.rules.for_detector)
    buckets = charts.chosen(buckets, (buckets.until > since + ROUNDING_SECONDS) & (buckets.start < until))
    return charts.of_fields(buckets, list(range(keys.judged_fields - keys.d, keys.judged_fields)))


def _dated(buckets: detector.Buckets, latest_times: np.ndarray) -> tuple[detector.Buckets, float]:
    """A slow key's bucket holds one record, which is about at its middle. Also gives how far off that may be."""
    step = float(np.median(np.diff(latest_times)))
    if step <= _FINEST_BUCKET_SECONDS:
        return buckets, ROUNDING_SECONDS
    is_one, middles = buckets.until - buckets.start < 1.5 * step, (buckets.start + buckets.until) / 2
    start, until = np.where(is_one, middles, [buckets.start, buckets.until])
    return buckets._replace(start=start, until=until), step / 2


def _record_points(
    records: np.ndarray, shown: Sequence[str], fields: list[str], followed: Followed | None
) -> list[charts.Point]:
    """The records have the fields `shown`, which the stream may have dropped since, unless it follows a model."""
    if not followed:
        return charts.record_points(records, shown, history.band_of(records))
    band = charts.model_band(charts.with_fields(records, shown, fields)["values"], followed)
    return charts.record_points(records, shown, [part[:, list(map(fields.index, shown))] for part in band])


def _bucket_points(
    buckets: detector.Buckets, shown: Sequence[str], fields: list[str], followed: Followed | None
) -> list[charts.Point]:
    if followed:
        expected, low, high = charts.model_band(buckets.mean, followed)
        buckets = buckets._replace(expected=expected, low=low, high=high)
    kept = [name for name in shown if name in fields]
    return charts.bucket_points(charts.of_fields(buckets, list(map(fields.index, kept))), kept) if kept else []
