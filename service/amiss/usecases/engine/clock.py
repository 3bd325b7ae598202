"""What time alone does to a stream: silent keys alert, and long-silent ones are forgotten.

Both leave out Amiss's own downtime.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from amiss.records.pacing import in_pieces
from amiss.usecases.engine import alerts, endings
from amiss.usecases.engine.open_alerts import ALERTS_AT_A_TIME

if TYPE_CHECKING:
    from amiss.usecases.engine.engine import Engine

_KEYS_AT_A_TIME = 2000


def note_arrival(engine: "Engine", now: float) -> None:
    settings, status = engine.ledger.definition.settings, engine.status
    status.last_arrival = now
    status.due = min(status.next_due, now + min(settings.silent_after or np.inf, settings.expire_after))


def note_downtime(engine: "Engine", since: float, until: float) -> None:
    status = engine.status
    if until > status.downtime_until:
        status.downtime += max(until - max(since, status.downtime_until), 0)
        status.downtime_until = until


def tick(engine: "Engine", now: float) -> None:
    rows, expiry, silence = _deadlines(engine, now)
    if (expiry <= now).any():
        engine.forget_rows(rows[expiry <= now][:_KEYS_AT_A_TIME], now)
    elif (silence <= now).any():
        _open_silences(engine, rows[silence <= now][:_KEYS_AT_A_TIME], now, now)
    else:
        marked, due = endings.deadlines(engine)
        endings.end(engine, marked[due <= now][:_KEYS_AT_A_TIME], now)
    schedule(engine, now)


def note_missing(engine: "Engine", missing: Mapping[str, float], now: float) -> None:
    """Series have vanished from a query, all at one step. An alert that is already open tells of it, and stays open."""
    ledger, keys, time = engine.ledger, engine.ledger.keys, max(missing.values())
    rows = keys.find(list(missing))
    rows = rows[(rows >= 0) & ~keys.silence_suppressed[rows]] if keys.rows else rows[:0]
    if not ledger.definition.settings.silent_after:
        ledger.assign(rows, "end_time", np.full(len(rows), time))  # Their bands are no longer current.
        rows = rows[~keys.states.warming_up(ledger.rules.for_detector)[rows]]
        rows = rows[
            [all(each["kind"] == alerts.FORECAST for each in engine.open_alerts.of(row)) for row in rows.tolist()]
        ]
    if engine.quiet and len(rows):
        rows = rows[~engine.quiet.cover(keys, rows, np.full(len(rows), time))]
    _open_silences(engine, rows, time, now)


def schedule(engine: "Engine", now: float) -> None:
    rows, expiry, silence = _deadlines(engine, now)
    engine.status.due = float(np.r_[expiry, silence, endings.deadlines(engine)[1]].min()) if len(rows) else None


def _deadlines(engine: "Engine", now: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The keys' rows, when each expires, and when each falls silent. After a quiet time, silence is counted anew."""
    keys, settings = engine.ledger.keys, engine.ledger.definition.settings
    rows = keys.used.nonzero()[0]
    heard, wait = keys.heard[rows] + engine.status.downtime, settings.silent_after or np.inf
    silent_since = heard
    if engine.quiet and settings.silent_after:
        silent_since = np.maximum(heard, engine.quiet.last_end(keys, rows, now - wait, now))
    return rows, heard + settings.expire_after, np.where(keys.silence_suppressed[rows], np.inf, silent_since + wait)


def _open_silences(engine: "Engine", rows: np.ndarray, time: float, now: float) -> None:
    engine.suppress_silence(rows)
    for piece in in_pieces(rows.tolist(), ALERTS_AT_A_TIME):
        for row in piece:
            finding = alerts.SILENCE_FOUND | {"id": engine.open_alerts.next_id(row, now)}
            engine.open_alerts.begin(row, finding, time, now, engine.ledger.keys.history.read(row))
