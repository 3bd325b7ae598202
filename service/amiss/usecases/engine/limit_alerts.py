"""Alerts for a value that is past its ceiling or floor."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from amiss.maths import limits
from amiss.maths.limits import Signal
from amiss.records.pacing import in_pieces
from amiss.records.times import iso_seconds
from amiss.usecases.engine import alerts
from amiss.usecases.engine.alerts import FORECAST, LIMIT
from amiss.usecases.engine.events import Events
from amiss.usecases.engine.forecast_alerts import Looks
from amiss.usecases.engine.ledger import Judged, Ledger
from amiss.usecases.engine.open_alerts import ALERTS_AT_A_TIME
from amiss.usecases.replies import Document

if TYPE_CHECKING:
    from amiss.usecases.engine.engine import Engine

_RECORDS_AT_A_TIME = 20


def follow(engine: "Engine", events: Events, rows: np.ndarray, judged: Judged) -> Iterator[tuple[int, Document]]:
    """Each limit or forecast alert that opens or closes, with its record's place in the piece."""
    if (signals := judged.signals) is None or not np.count_nonzero(signals):
        return
    looks_ahead = engine.definition.settings.warn_ahead and np.count_nonzero(signals & Signal.LOOK_AHEAD)
    looks = Looks(engine, events, rows, judged, signals) if looks_ahead else None
    due = set(looks.places_due().tolist() if looks else ())
    crossings = (signals & (Signal.PASSED | Signal.CLEARED)).nonzero()[0].tolist()
    for piece in in_pieces(sorted(due.union(crossings)), _RECORDS_AT_A_TIME):
        for at in piece:
            row = int(rows[at])
            if signals[at] & Signal.PASSED:
                yield from ((at, alert) for alert in _passed(engine, events, row, at))
            elif signals[at] & Signal.CLEARED and (alert := engine.open_alerts.open[LIMIT].get(row)):
                yield at, events.close(alert, alerts.RECOVERED, at)
            if looks and at in due:
                yield from ((at, alert) for alert in looks.follow(at))
    if looks:
        looks.store()


def _passed(engine: "Engine", events: Events, row: int, at: int) -> Iterator[Document]:
    """It takes over from the key's alert about other fields, or else from the forecast that has come true."""
    bounds, open_alerts = limits_of(engine.ledger, row), engine.open_alerts
    fields = [
        field | {side: limit}
        for field in events.fields_at(at)
        for side, limit in bounds.get(field["name"], {}).items()
        if (field["value"] > limit if side == "ceiling" else field["value"] < limit)
    ]
    earlier = open_alerts.open[LIMIT].get(row)
    fields.sort(key=lambda field: field["name"] in _names(earlier))
    if _names(forecast := open_alerts.open[FORECAST].get(row)) & {field["name"] for field in fields}:
        earlier = earlier or forecast
    yield from events.open(LIMIT, "critical", fields, at, supersedes=earlier)


def limits_of(ledger: Ledger, row: int) -> dict[str, dict[str, float]]:
    """By the name of each of a key's fields that has any: its `ceiling`, its `floor`, or both."""
    policy, rules = ledger.keys.policy[row], ledger.rules
    pairs = zip(rules.ceilings[policy].tolist(), rules.floors[policy].tolist(), strict=True)
    return {
        name: sides
        for name, pair in zip(ledger.definition.fields or (), pairs, strict=False)
        if (sides := {side: limit for side, limit in zip(alerts.SIDES, pair, strict=True) if limit == limit})
    }


def close_outdated(engine: "Engine", now: float) -> None:
    """After a change of limits or fields. A key that is past its new limit opens another alert with its next record."""
    ledger, open_alerts = engine.ledger, engine.open_alerts
    held = [*open_alerts.open[LIMIT].items(), *open_alerts.open[FORECAST].items()]
    for piece in in_pieces(held, ALERTS_AT_A_TIME):
        for row, alert in piece:
            bounds = limits_of(ledger, row)
            stands = all(
                bounds.get(field["name"], {}).get(side) == field[side]
                for field in alert["fields"]
                for side in field.keys() & alerts.SIDES
            )
            if not stands or (alert["kind"] == FORECAST and not ledger.definition.settings.warn_ahead):
                time = max(float(ledger.keys.limit_state[row, limits.LAST_TIME]), iso_seconds(alert["time"]))
                open_alerts.end(row, alert, alerts.RECONFIGURED, time, now)
    match_states(engine, np.arange(engine.row_count), fields_moved=True)
    if len(rows := ledger.keys.limit_state[: engine.row_count, limits.LAST_HOUR].nonzero()[0]):
        states = ledger.keys.limit_state[rows]
        states[:, limits.LAST_HOUR] = 0  # So each key looks ahead with its next record.
        ledger.assign(rows, "limit_state", states)
        ledger.assign(rows, "outlook", np.zeros_like(ledger.keys.outlook[rows]))


def match_states(engine: "Engine", rows: np.ndarray, fields_moved: bool = False) -> None:
    """Makes these keys' states agree with their open alerts, when something other than a record has changed those."""
    ledger, open_limits = engine.ledger, engine.open_alerts.open[LIMIT]
    if not (fields_moved or ledger.rules.has_limits):
        return
    states, names = ledger.keys.limit_state[rows], ledger.definition.fields or []
    is_open, firing = np.isin(rows, list(open_limits)), states[:, limits.FIRING].copy()
    firing[~is_open] = 0
    for at in (is_open & (fields_moved | (firing == 0))).nonzero()[0].tolist():
        named = _names(open_limits[int(rows[at])])
        firing[at] = limits.bits_of([j for j, name in enumerate(names) if name in named])
    if (changed := firing != states[:, limits.FIRING]).any():
        states[:, limits.FIRING], states[:, limits.CROSSINGS], states[:, limits.STRIKES] = firing, is_open, 0
        ledger.assign(rows[changed], "limit_state", states[changed])


def _names(alert: Document | None) -> set[str]:
    return {field["name"] for field in alert["fields"]} if alert else set()
