"""What a person says of an alert, and what its key learns from that."""

from typing import Literal

import numpy as np

from amiss.maths import detector
from amiss.records.times import iso_seconds
from amiss.usecases.engine import charts
from amiss.usecases.engine.alerts import ANOMALY
from amiss.usecases.engine.engine import Engine
from amiss.usecases.replies import Document

Verdict = Literal["noise", "real", "normal"]


def give_verdict(engine: Engine, alert: Document, stretch: bytes, verdict: Verdict, now: float) -> Document:
    keys, open_alerts = engine.ledger.keys, engine.open_alerts
    row = keys.rows.get(alert["key"], -1)
    held = open_alerts.open[alert["kind"]].get(row, {})
    is_open = held.get("id") == alert["id"]
    alert = held if is_open else alert
    if alert["verdict"] == verdict:
        return alert
    alert = alert | {"verdict": verdict}
    extent = None
    if alert["kind"] == ANOMALY and row >= 0:
        extent = keys.states.extent(row) if is_open else _kept_extent(engine, stretch)
    if not is_open:
        open_alerts.changed.append(alert)
    elif verdict == "real":
        open_alerts.update(row, alert)
    else:
        by_records = alert["kind"] == ANOMALY and engine.ledger.definition.timed
        time = max(float(keys.states.last_time[row]), iso_seconds(alert["time"])) if by_records else now
        alert = open_alerts.end(row, alert, verdict, time, now)
    if extent is not None:
        detector.give_verdict(keys.states, row, verdict, extent, is_open)
        engine.ledger.overwrite(np.array([row]), keys.states.to_bytes(np.array([row])))
    return alert


def _kept_extent(engine: Engine, stretch: bytes) -> np.ndarray | None:
    """How far a closed alert went, in today's fields. Under a followed model there is one number, for its score."""
    fields = (engine.ledger.definition.fields or [])[: engine.ledger.keys.judged_fields]
    for header, _ in charts.read_parts(stretch):
        if header["extent"]:
            return np.array([header["extent"].get(name) or 0.0 for name in fields])
    return None
