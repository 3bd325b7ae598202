"""When the alerts of a series that has gone are closed. Prometheus marks an outage and an end alike as stale."""

import re
from typing import TYPE_CHECKING

import numpy as np

from amiss.records.prometheus.series import labels_of, name_of
from amiss.usecases.engine import limit_alerts

if TYPE_CHECKING:
    from amiss.usecases.engine.engine import Engine

STALE_SECONDS = 300
"""Prometheus marks a series stale within this time of its last sample."""

_POD_LABEL = re.compile(r'[{,](?:[\w.]*[_.])?pod(?:[_.]name)?="')
_POD_SECONDS, _STEADY_SECONDS = 3600, 86_400


def is_pod(key: str) -> bool:
    """
    >>> [is_pod(key) for key in ('{pod="a"}', 'x{a="b",k8s_pod_name="a"}', '{tripod="a"}', '{job="pod"}')]
    [True, True, False, False]
    """
    return "pod" in key and bool(_POD_LABEL.search(key))


def outage_seconds(key: str) -> int:
    """How long an absent series keeps its alerts. A failed pod is usually replaced, and then never comes back."""
    return _POD_SECONDS if is_pod(key) else _STEADY_SECONDS


def note_marked(engine: "Engine", rows: np.ndarray, now: float) -> None:
    """These series have an `end_time`. Those that may be in an outage keep their alerts until `deadlines`."""
    engine.suppress_silence(rows)
    waiting, due = _deadlines_of(engine, rows)
    end(engine, np.setdiff1d(rows, waiting[due > now]), now)
    # The marker of an `up` ends the wait of its target's other series too.
    if len(waiting) or any(key.startswith("up{") for key in engine.ledger.keys.names_at(rows)):
        engine.status.due = now


def deadlines(engine: "Engine") -> tuple[np.ndarray, np.ndarray]:
    """The rows of the marked series that still have alerts, and when to give up on each, by the server's clock."""
    return _deadlines_of(engine, engine.ledger.keys.end_time.nonzero()[0])


def end(engine: "Engine", rows: np.ndarray, now: float) -> None:
    if len(rows):
        engine.open_alerts.end_all(rows, engine.ledger.keys.end_time[rows], now)
        engine.ledger.end_episodes(rows)
        limit_alerts.match_states(engine, rows)


def _deadlines_of(engine: "Engine", rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    keys = engine.ledger.keys
    # A query's reader has told outages from ends already.
    if engine.definition.settings.query or not len(rows):
        return rows[:0], np.zeros(0)
    rows = rows[np.isin(rows, engine.open_alerts.alerting_rows())]
    ups = {_target(key): row for key, row in keys.rows.items() if key.startswith("up{")} if len(rows) else {}
    waits = [_wait(engine, row, key, ups.get(_target(key))) for row, key in zip(rows, keys.names_at(rows), strict=True)]
    return rows, np.where(waits, keys.heard[rows] + engine.status.downtime + waits, 0)


def _wait(engine: "Engine", row: int, key: str, up: int | None) -> float:
    """The seconds after a series' last sample for which its alerts stay. `up` is the row of its target's."""
    keys = engine.ledger.keys
    # A colon marks a recording rule. Its series are a query's answer, which they leave when their sources fail.
    if ":" in name_of(key) and not is_pod(key):
        return outage_seconds(key)
    if up is None or keys.end_time[up]:
        return 0
    if keys.history.newest(np.array([up]))["values"][0, 0] == 0:
        return outage_seconds(key)
    # The `up` of the same scrape may be in another of the sender's queues.
    return STALE_SECONDS if keys.states.last_time[up] < keys.end_time[row] else 0


def _target(key: str) -> tuple[str | None, str | None]:
    labels = labels_of(key)
    return labels.get("job"), labels.get("instance")
