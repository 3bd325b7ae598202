"""A key's forecast. Asking for one changes nothing."""

import math

import numpy as np

from amiss.maths.forecasting import projection, reaching
from amiss.maths.forecasting.past import Cursors, Past
from amiss.maths.forecasting.projection import Projection
from amiss.records.pacing import paced
from amiss.records.times import iso_time
from amiss.usecases.engine import alerts
from amiss.usecases.engine.alerts import FORECAST, LIMIT
from amiss.usecases.engine.engine import Engine
from amiss.usecases.engine.limit_alerts import limits_of
from amiss.usecases.replies import Document

_MOST_TIMES, _FEWEST_TIMES, _MOST_VALUES = 2016, 48, 50_000
_SHORTEST_TREND = 24
"""In hours. A shorter one is followed only if an alert rests on it."""


def of_key(engine: Engine, key: str, horizon: float, level: float) -> Document:
    row, keys, names = engine.row_of(key), engine.ledger.keys, engine.definition.fields or []
    if not keys.history.counts[row]:
        return {"key": key, "level": level, "times": [], "fields": {}}
    latest, timed = keys.history.newest(np.array([row]))[0], engine.definition.timed
    now = round(float(keys.states.keys["clock"]["last_time" if timed else "last_arrival"][row]), 3)
    columns = np.arange(keys.judged_fields - keys.d, keys.judged_fields)
    cursors = Cursors(keys.states, np.full(keys.d, row), columns, np.full(keys.d, now), timed)
    ahead = _seconds_ahead(*cursors.coming_buckets(), horizon, keys.d)
    limits, fields, unknown = limits_of(engine.ledger, row), {}, np.full(len(ahead), np.nan)
    for at, name in paced(enumerate(names)):
        past, bounds = cursors.past(at), limits.get(name, {})
        found = _project(engine, row, int(columns[at]), past, now + ahead, ahead, level)
        fields[name] = (found or Projection(unknown, unknown, unknown))._asdict() | bounds
        if bounds:
            value = float(latest["values"][at])
            fields[name]["reaches_at"] = _reaches_at(engine, row, name, bounds, past, value, now)
    return {"key": key, "level": level, "times": list(map(iso_time, (now + ahead).tolist())), "fields": fields}


def _seconds_ahead(first: float, bucket_seconds: float, horizon: float, d: int) -> np.ndarray:
    """A bucket apart, or a whole number of them if that would be too many."""
    most = min(max(_MOST_VALUES // d, _FEWEST_TIMES), _MOST_TIMES)
    step = max(bucket_seconds * math.ceil(horizon / bucket_seconds / most), 0.01)
    return np.arange(min(first, horizon), horizon + 0.001, step)


def _project(
    engine: Engine, row: int, column: int, past: Past | None, times: np.ndarray, ahead: np.ndarray, level: float
) -> Projection | None:
    states, is_warned = engine.ledger.keys.states, row in engine.open_alerts.open[FORECAST]
    if past and (trend := projection.lasting_trend(past, 0 if is_warned else _SHORTEST_TREND)):
        return projection.from_trend(past, *trend, times, level)
    return projection.from_baseline(states, row, column, engine.ledger.rules.for_detector, ahead, level)


def _reaches_at(
    engine: Engine, row: int, name: str, bounds: dict[str, float], past: Past | None, value: float, now: float
) -> str | None:
    """What an open alert says, if there is one. A field that is past its limit has reached it."""
    if not bounds.get("floor", -math.inf) <= value <= bounds.get("ceiling", math.inf) and value == value:
        passed = engine.open_alerts.open[LIMIT].get(row)
        return passed["time"] if passed and name in dict(alerts.limits_named(passed)) else iso_time(now)
    for field in engine.open_alerts.open[FORECAST].get(row, {}).get("fields", ()):
        if field["name"] == name:
            return field["reaches_at"]
    seconds = max(reaching.FARTHEST_SECONDS, engine.definition.settings.warn_ahead)
    found = [past and reaching.reach_of(past, limit, side == "floor", seconds) for side, limit in bounds.items()]
    return min((iso_time(round(each.time)) for each in found if each), default=None)
