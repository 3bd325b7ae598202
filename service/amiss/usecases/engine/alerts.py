"""Alerts as documents."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress

import numpy as np
from msgspec.structs import asdict

from amiss.records.times import iso_time
from amiss.usecases.replies import Document, blame
from amiss.usecases.units import written

KINDS = ANOMALY, SILENCE, LIMIT, FORECAST, OUTLIER = "anomaly", "silence", "limit", "forecast", "outlier"
"""A key has at most one open alert of each."""
RECOVERED, ADAPTED, SUPERSEDED, FORGOTTEN = "recovered", "adapted", "superseded", "forgotten"
RECONFIGURED, NO_PEERS = "reconfigured", "no_peers"
SIDES = ("ceiling", "floor")
MOST_FIELDS_BLAMED = 10
_MOST_SURPRISE = 1e12

UNTIL_CLOSED = dict.fromkeys(
    ("current", "verdict", "reason", "ended_time", "closed_time", "closed_at", "supersedes", "superseded_by")
)
SILENCE_FOUND = {"kind": SILENCE, "severity": "critical", "surprise": 0.0, "score": None, "p_value": None, "fields": []}


def key_digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:12]


def blamed(
    fields: Sequence[str],
    rates: Mapping[str, str],
    stuck: Iterable[bool],
    *columns: np.ndarray,
    also: Sequence[str] = (),
) -> list[Document]:
    """From one record's value, expected, low, high and share: the most surprising fields, and `also` these."""
    ranked = list(map(asdict, next(blame(fields, *(column[None] for column in columns)))))
    worst = ranked[:MOST_FIELDS_BLAMED] + [field for field in ranked[MOST_FIELDS_BLAMED:] if field["name"] in also]
    frozen = set(compress(fields, stuck))
    return [field | {"rate": rates.get(field["name"]), "stuck": field["name"] in frozen} for field in worst]


def limits_named(alert: Document | None) -> set[tuple[str, str]]:
    """Each field's name, and `ceiling` or `floor`."""
    return {(field["name"], side) for field in alert["fields"] for side in SIDES if side in field} if alert else set()


def surprise_of(fields: Sequence[Document]) -> float:
    """How far the farthest field is from what was expected, where the edge of its range is 1.

    >>> surprise_of([{"value": 4, "expected": 10, "low": 8, "high": 20}, {"value": 1, "expected": None}])
    3.0
    """
    distances = [0.0]
    for field in (field for field in fields if field["expected"] is not None):
        change = field["value"] - field["expected"]
        room = abs(field["high" if change > 0 else "low"] - field["expected"])
        distances.append(abs(change) / room if room else _MOST_SURPRISE * bool(change))
    return min(max(distances), _MOST_SURPRISE)  # A NaN is never the greater.


def closed(alert: Document, reason: str, time: float, now: float, ended: float | None = None) -> Document:
    """`time` is the closing record's, `ended` the last anomalous one's, and `now` the server's."""
    times = {"ended_time": time if ended is None else ended, "closed_time": time, "closed_at": now}
    return alert | {"state": "closed", "reason": reason} | {name: iso_time(each) for name, each in times.items()}


def describe(alert: Document, units: Mapping[str, str | None] | None = None, series: str = "") -> str:
    """An alert in a few words, as of its `current` record if it has one. A `series` is named in place of its field.

    >>> cpu = {"name": "cpu", "value": 97.0, "low": 12.25, "high": 41.5}
    >>> describe({"kind": "anomaly", "fields": [cpu]})
    'cpu is 97, expected 12.25 to 41.5'
    >>> describe({"kind": "anomaly", "fields": [cpu], "current": [cpu | {"value": 40}]})
    'cpu is back in range at 40, from 97'
    >>> describe({"kind": "anomaly", "fields": [cpu], "current": [cpu | {"stale_since": "2027-01-31T14:00:20Z"}]})
    'cpu has not been heard from since 2027-01-31 14:00 UTC, when it was 97'
    >>> describe({"kind": "anomaly", "fields": [cpu], "current": [cpu | {"value": 99}], "reason": "adapted"})
    'cpu is taken as the new normal, still at 99'
    >>> describe({"kind": "anomaly", "fields": [{"name": "t", "value": 20.1, "low": 19, "high": 21, "stuck": True}]})
    't has not changed from 20.1'
    >>> describe({"kind": "limit", "fields": [cpu | {"ceiling": 90}]})
    'cpu is 97, above its ceiling of 90'
    >>> describe({"kind": "forecast", "fields": [cpu | {"floor": 5, "reaches_at": "2027-01-31T14:00:20Z"}]})
    'cpu is 97, and will reach its floor of 5 at about 2027-01-31 14:00 UTC'
    >>> describe({"kind": "outlier", "fields": [cpu | {"expected": 30, "peers": 7}]})
    'cpu is 97, where 7 peers are at about 30'
    """
    reason = alert.get("reason")
    if alert["kind"] == SILENCE or not alert["fields"]:
        return "records are arriving again" if reason == RECOVERED else "no records are arriving"
    first = alert["fields"][:1] + [field for field in alert["fields"][1:3] if field["share"] >= 0.2]
    now = {field["name"]: field for field in alert.get("current") or ()}
    return "; ".join(
        f"{series or name} {_describe_field(field, now.get(name), reason, (units or {}).get(name))}"
        for name, field in ((field["name"], field) for field in first)
    )


def _describe_field(opening: Document, current: Document | None, reason: str | None, unit: str | None) -> str:
    field = current or opening
    if side := next((side for side in SIDES if side in opening), None):
        return _describe_limit(opening, field["value"], side, reason, unit)
    numbers = [each or 0.0 for each in (field["value"], field["low"], field["high"])]
    (value, low, high), (first,) = written(numbers, unit), written([opening["value"] or 0.0], unit)
    per = f" per {opening['rate']}" if opening.get("rate") else ""
    if reason == ADAPTED:
        return f"is taken as the new normal, {'still' if current else 'having opened'} at {value}{per}"
    if since := field.get("stale_since"):
        return f"has not been heard from since {_minute(since)}, when it was {value}{per}"
    if "peers" in opening:
        return _describe_outlier(field, reason, unit, per)
    if field.get("stuck"):
        return f"{'had' if reason else 'has'} not changed from {value}{per}"
    if current and numbers[1] <= numbers[0] <= numbers[2] and field["value"] != opening["value"]:
        return f"is back in range at {value}{per}, from {first}"
    return f"{'was' if reason else 'is'} {value}{per}, expected {low} to {high}"


def _describe_limit(opening: Document, now: float, side: str, reason: str | None, unit: str | None) -> str:
    per = f" per {opening['rate']}" if opening.get("rate") else ""
    value, limit = (text + per for text in written([now, opening[side]], unit))
    beyond, inside = ("above", "below") if side == "ceiling" else ("below", "above")
    if reaches_at := opening.get("reaches_at"):
        if reason == RECOVERED:
            return f"is no longer heading for its {side} of {limit}"
        if reason:
            return f"was heading for its {side} of {limit}"
        return f"is {value}, and will reach its {side} of {limit} at about {_minute(reaches_at)}"
    if reason == RECOVERED:
        return f"is back {inside} its {side} of {limit}, from {value}"
    if now > opening[side] if side == "ceiling" else now < opening[side]:
        return f"{'was' if reason else 'is'} {value}, {beyond} its {side} of {limit}"
    return f"is {value}, and was lately {beyond} its {side} of {limit}"


def _describe_outlier(field: Document, reason: str | None, unit: str | None, per: str) -> str:
    value, centre = (text + per for text in written([field["value"], field["expected"]], unit))
    if reason == RECOVERED:
        return f"is like its peers again, from {value}"
    own, others = ("was", "were") if reason else ("is", "are")
    return f"{own} {value}, where {field['peers']} peers {others} at about {centre}"


def _minute(time: str) -> str:
    return f"{time[:10]} {time[11:16]} UTC"
