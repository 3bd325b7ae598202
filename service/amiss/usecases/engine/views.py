"""Looking at a stream's keys and alerts. Nothing here changes them."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from amiss.records.pacing import in_pieces, paced
from amiss.records.times import iso_time
from amiss.usecases.engine import alerts, key_charts, outlier_alerts
from amiss.usecases.engine.alerts import OUTLIER, SILENCE
from amiss.usecases.engine.engine import Engine
from amiss.usecases.engine.followed import Followed
from amiss.usecases.engine.forecast_alerts import seconds_to_limit
from amiss.usecases.replies import Document

_KEYS_SEARCHED_AT_A_TIME = 5000
_STALE_SECONDS, _STALE_INTERVALS = 120, 4
_STATES = ("normal", "warming_up", "alerting", "silent")


class Latest(NamedTuple):
    """m keys as of their latest records, with NaN where something is unknown."""

    keys: list[str]
    fields: list[str]
    value: np.ndarray
    """(m, d), as are the next three."""
    expected: np.ndarray
    low: np.ndarray
    high: np.ndarray
    score: np.ndarray
    alerting: np.ndarray
    seconds_to_limit: np.ndarray
    """(m, d)."""


def list_keys(engine: Engine, limit: int, cursor: str | None, contains: str = "", state: str | None = None) -> Document:
    keys, states, sought = engine.ledger.keys, _states(engine), contains.casefold()
    names, found = keys.in_order(), list[str]()
    for start in paced(
        range(0 if cursor is None else bisect_right(names, cursor), len(names), _KEYS_SEARCHED_AT_A_TIME)
    ):
        piece = names[start : start + _KEYS_SEARCHED_AT_A_TIME]
        if state:
            piece = list(compress(piece, states[keys.find(piece)] == _STATES.index(state)))
        found += [name for name in piece if sought in name.casefold()] if sought else piece
        if len(found) > limit:
            break
    summaries = _summaries(engine, keys.find(found[:limit]), states)
    return {"keys": summaries, "next": found[limit - 1] if len(found) > limit else None}


def get_key(
    engine: Engine,
    key: str,
    since: float | None = None,
    until: float | None = None,
    followed: Followed | None = None,
    stretches: Iterable[bytes] = (),
) -> Document:
    """`stretches` are those of its alerts in that time, newest first."""
    row, fields = engine.row_of(key), engine.definition.fields or []
    since, until = -np.inf if since is None else since, np.inf if until is None else until
    return _summaries(engine, np.array([row]), _states(engine))[0] | {
        "fields": fields,
        "rates": engine.ledger.rates(row),
        "recent": key_charts.of_key(engine, row, since, until, stretches, followed),
        "open_alerts": with_current(engine, engine.open_alerts.of(row), followed),
    }


def with_current(engine: Engine, listed: Sequence[Document], followed: Followed | None) -> list[Document]:
    reached = _time_reached(engine) if listed else 0
    return [alert | _current(engine, alert, followed, reached) for piece in in_pieces(listed, 200) for alert in piece]


def latest(engine: Engine, start: int, stop: int, followed: Followed | None = None) -> Latest:
    keys = engine.ledger.keys
    rows = start + (keys.used[start:stop] & (keys.end_time[start:stop] == 0)).nonzero()[0]
    value, expected, low, high, _ = _explained(engine, rows, followed)
    scores = keys.history.newest(rows)["score"].astype(float) if followed else keys.states.latest_score[rows]
    names, fields = keys.names_at(rows), engine.ledger.definition.fields or []
    alerting = np.zeros(len(rows), bool)
    for by_row in (by_row for kind, by_row in engine.open_alerts.open.items() if by_row and kind != SILENCE):
        alerting |= np.fromiter(map(by_row.__contains__, rows.tolist()), bool, len(rows))
    return Latest(names, fields, value, expected, low, high, scores, alerting, seconds_to_limit(engine, rows))


def _explained(engine: Engine, rows: np.ndarray, followed: Followed | None) -> Sequence[np.ndarray]:
    """Value, expected, low, high and share, as of these keys' latest records."""
    if not followed:
        return engine.ledger.keys.states.latest(rows)
    values = engine.ledger.keys.history.newest(rows)["values"]
    return [values, *followed.explain(values)]


def _current(engine: Engine, alert: Document, followed: Followed | None, reached: float) -> Document:
    """The ten most surprising fields now, and any others that the alert names."""
    row = engine.ledger.keys.rows.get(alert["key"], -1)
    if alert["state"] != "open" or engine.open_alerts.open[alert["kind"]].get(row, {}).get("id") != alert["id"]:
        return {}
    columns = [part[0] for part in _explained(engine, np.array([row]), followed)]
    named = [field["name"] for field in alert["fields"]]
    stuck = () if followed else engine.ledger.keys.states.stuck[row]
    fields = alerts.blamed(engine.ledger.definition.fields or [], engine.ledger.rates(row), stuck, *columns, also=named)
    if alert["kind"] == OUTLIER:
        fields = outlier_alerts.current(engine, row, alert)
    stale_since = _stale_since(engine, row, reached)
    # What only the alert knows of a field, such as its ceiling, is kept.
    opening = {field["name"]: field for field in alert["fields"]}
    return {"current": [opening.get(field["name"], {}) | field | {"stale_since": stale_since} for field in fields]}


def _time_reached(engine: Engine) -> float:
    """By the records' times. A sender whose clock is ahead does not move it past the present."""
    keys, last_arrival = engine.ledger.keys, engine.status.last_arrival or 0
    if not engine.definition.timed:
        return last_arrival
    return min(float(np.fmax.reduce(keys.states.last_time[: len(keys.names)], initial=0)), last_arrival)


def _stale_since(engine: Engine, row: int, reached: float) -> str | None:
    """The time of a key's last record, if the stream has since gone on for long without it."""
    history = engine.ledger.keys.history
    if reached - float(history.newest(np.array([row]))["time"][0]) <= _STALE_SECONDS:
        return None
    times = np.sort(history.read(row)["time"][-30:])
    if len(times) < 2 or reached - times[-1] <= _STALE_INTERVALS * np.quantile(np.diff(times), 0.9):
        return None
    return iso_time(float(times[-1]))


def _states(engine: Engine) -> np.ndarray:
    """By row, a place in `_STATES`."""
    ledger = engine.ledger
    states = np.zeros(len(ledger.keys.used), np.int8)
    if not ledger.definition.settings.model:
        states[:] = ledger.keys.states.warming_up(ledger.rules.for_detector)
    states[engine.open_alerts.alerting_rows()] = _STATES.index("alerting")
    states[list(engine.open_alerts.open[SILENCE])] = _STATES.index("silent")
    return states


def _summaries(engine: Engine, rows: np.ndarray, states: np.ndarray) -> list[Document]:
    keys = engine.ledger.keys
    times = keys.states.last_time[rows] if engine.ledger.definition.timed else keys.history.newest(rows)["time"]
    columns = keys.names_at(rows), states[rows].tolist(), keys.states.learned[rows].tolist(), times.tolist()
    return [
        {"key": key, "state": _STATES[state], "records": learned, "last_time": iso_time(time) if time == time else None}
        for key, state, learned, time in zip(*columns, strict=True)
    ]
