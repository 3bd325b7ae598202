"""What a person says of an alert. It becomes a mark on its key's history, which a later verdict replaces."""

import numpy as np

from amiss.maths import history
from amiss.records.times import iso_seconds
from amiss.usecases.engine import charts, outlier_alerts
from amiss.usecases.engine.alerts import ANOMALY, FORECAST, LIMIT, OUTLIER, SILENCE
from amiss.usecases.engine.engine import Engine
from amiss.usecases.engine.ledger import Verdict
from amiss.usecases.replies import Document

__all__ = ["Verdict", "give_verdict", "mark_history"]

_NEVER_EXCUSED = (LIMIT, FORECAST)
"""Such an alert keeps its verdict, and stays open for as long as it is true."""


def give_verdict(engine: Engine, alert: Document, stretch: bytes, verdict: Verdict, now: float) -> Document:
    keys, open_alerts = engine.ledger.keys, engine.open_alerts
    row = keys.rows.get(alert["key"], -1)
    held = open_alerts.open[alert["kind"]].get(row, {})
    is_open = held.get("id") == alert["id"]
    alert = held if is_open else alert
    if (previous := alert["verdict"]) == verdict:
        return alert
    alert = alert | {"verdict": verdict}
    extent = _extent(engine, alert, stretch, is_open)
    if not is_open:
        open_alerts.changed.append(alert)
    elif verdict == "real" or alert["kind"] in _NEVER_EXCUSED:
        open_alerts.update(row, alert)
    else:
        by_records = alert["kind"] != SILENCE and engine.definition.timed
        time = max(float(keys.states.last_time[row]), iso_seconds(alert["time"])) if by_records else now
        alert = open_alerts.end(row, alert, verdict, time, now)
    if extent is not None:
        engine.ledger.give_verdict(np.array([row]), extent[None], verdict, previous, is_open)
    if alert["kind"] == OUTLIER and row >= 0 and engine.definition.settings.peers:
        outlier_alerts.give_verdict(engine, row, alert, is_open)
    return alert


def mark_history(engine: Engine, alert: Document, stretch: bytes) -> None:
    """With a verdict that was given before the key's history was made."""
    is_open = alert["state"] == "open"
    if (extent := _extent(engine, alert, stretch, is_open)) is not None:
        rows = engine.ledger.keys.find([alert["key"]])
        engine.ledger.give_verdict(rows, extent[None], alert["verdict"], None, is_open)


def _extent(engine: Engine, alert: Document, stretch: bytes, is_open: bool) -> np.ndarray | None:
    """Its start and end on the key's clock, and its size in each of the detector's fields."""
    keys, definition = engine.ledger.keys, engine.definition
    if alert["kind"] != ANOMALY or (row := keys.rows.get(alert["key"])) is None:
        return None
    if is_open:
        return np.hstack(keys.states.extent(row))
    for header, records in charts.read_parts(stretch):
        if header["extent"]:
            # Format 3 kept only the sizes. Without times its alerts get a place of their own, before all history.
            times = [iso_seconds(alert[edge]) for edge in ("time", "ended_time")]
            if not definition.timed:
                times = [-times[0], 60 * np.count_nonzero(history.flags_of(records)) - times[0]]
            # Under a followed model, the score's size is kept under the first field's name.
            sizes = [header["extent"].get(name) or 0.0 for name in definition.fields or ()]
            return np.array([*(header.get("interval") or times), *sizes, 0][: 2 + keys.judged_fields], float)
    return None
