"""Follows one stream's alerts from outside its engine, and turns their changes into updates.

An alert stays open for a while after its anomaly has ended, so being open says little. The tracker therefore looks at
the key's records at a few ages of the alert. It goes by their times, so it does not matter how batches are cut.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from amiss.maths import detector
from amiss.records.pacing import in_pieces
from amiss.records.times import iso_seconds
from amiss.usecases.engine.alerts import ANOMALY, surprise_of
from amiss.usecases.engine.engine import Engine
from amiss.usecases.engine.intake import Intake
from amiss.usecases.engine.outcome import Outcome, Watcher
from amiss.usecases.incidents.outages import outage_of
from amiss.usecases.incidents.paging import CHECKS
from amiss.usecases.incidents.updates import Change, Source, Update
from amiss.usecases.replies import Document

_ROUNDING_SECONDS = 0.001
_PARTS = ("value", "expected", "low", "high")


class _Open(Struct, gc=False):
    alert: Document
    time: float
    page: str
    rehearsed: bool
    row: int
    incident: str | None = None
    checks_done: int = 0
    closed: float = math.inf

    @property
    def due(self) -> float:
        return self.time + CHECKS[self.checks_done] if self.checks_done < len(CHECKS) else math.inf


class _Flagged(NamedTuple):
    rows: np.ndarray
    times: np.ndarray
    readings: np.ndarray
    """(n, d, 4), as `_PARTS`."""


class Tracker:
    def __init__(self, name: str, engine: Engine, open_alerts: Iterable[Document] = ()) -> None:
        self._name, self._engine = name, engine
        self._open: dict[str, _Open] = {}
        self._watched: defaultdict[int, list[_Open]] = defaultdict(list)
        """By row, the alerts that have checks to come."""
        self._due = np.zeros(0)
        """By row, the time of the next."""
        self._flagged: list[_Flagged] = []
        self._has_events = False
        """Whether alerts may have opened that are not watched yet."""
        for alert in open_alerts:
            self._follow(alert, rehearsed=False).incident = alert["incident"]

    @property
    def source(self) -> Source:
        settings = self._engine.definition.settings
        return Source(self._name, settings.scope, settings.pages_per_week, tuple(settings.key_fields))

    def feed(self, intakes: Sequence[Intake], now: float, watcher: Watcher | None = None, **how: Any) -> list[Outcome]:
        """As `Engine.feed`."""
        seen = []

        def watch(indices: np.ndarray, rows: np.ndarray, results: detector.Results) -> None:
            self._has_events |= bool(results.events)
            if (self._watched or self._has_events) and np.count_nonzero(results.flags):
                at = (results.flags & ~results.late).nonzero()[0]
                parts = results.values, results.expected, results.low, results.high
                value, _, low, high = readings = [part[at] for part in parts]
                # A record is flagged until its alert closes. Under a model there is no range, and the flag must do.
                out = ((value < low) | (value > high)).any(axis=1) | np.isnan(low).all(axis=1)
                seen.append((rows[at[out]], indices[at[out]], np.stack(readings, axis=-1)[out]))
            if watcher:
                watcher(indices, rows, results)

        outcomes = self._engine.feed(intakes, now, watcher=watch, **how)
        if seen:
            rows, indices, readings = map(np.concatenate, zip(*seen, strict=True))
            timed = [intake.batch.times for intake in intakes if intake.batch.times is not None]
            times = np.concatenate(timed)[indices] if timed else np.full(len(rows), now)
            self._flagged.append(_Flagged(rows, times, readings))
        return outcomes

    def updates(self, alerts: Sequence[Document], rehearsed: Sequence[Document] = ()) -> list[Update]:
        """In order of time. Call it after each `Engine.drain`, with the alerts' new versions."""
        self._has_events = False
        if not (alerts or rehearsed or self._flagged):
            return []
        found: list[Update] = []
        for versions, is_rehearsed in ((rehearsed, True), (alerts, False)):
            for piece in in_pieces(versions, 1000) if versions else ():
                for alert in piece:
                    found += self._changes(alert, is_rehearsed)
        flagged, self._flagged = self._flagged, []
        for some in flagged:
            found += self._checks(some)
        closed = [update.alert for update in found if update.change == Change.CLOSED]
        self.stop_checking(closed)
        for alert_id in closed:
            del self._open[alert_id]
        return sorted(found, key=attrgetter("time"))

    def note_incidents(self, updates: Iterable[Update]) -> None:
        """Once the alerts that these opened have been given incidents."""
        for update in updates:
            if update.change == Change.OPENED and (followed := self._open.get(update.alert)):
                followed.incident = update.incident

    def stop_checking(self, alert_ids: Iterable[str]) -> None:
        for alert_id in alert_ids:
            if followed := self._open.get(alert_id):
                followed.checks_done = len(CHECKS)
                if followed.row in self._watched:
                    self._schedule(followed.row)

    def _changes(self, alert: Document, rehearsed: bool) -> Iterator[Update]:
        followed = self._open.get(alert["id"])
        if followed is None and alert["state"] == "open":
            followed = self._follow(alert, rehearsed)
            opening = _update(followed, Change.OPENED, followed.time)
            opening.surprise, opening.labels = alert["surprise"] or 0.0, alert["labels"]
            opening.field, opening.moment = next(iter(alert["fields"]), None), alert.get("moment")
            yield opening
            return
        earlier = followed.alert if followed else {"verdict": None}
        if alert["verdict"] != earlier["verdict"]:
            judged = Update(
                Change.JUDGED, 0.0, alert["id"], alert["key"], alert["kind"], None, outcome=alert["verdict"]
            )
            judged.field = next(iter(alert["fields"]), None)
            yield judged
        if followed is None or followed.closed < math.inf:
            return
        followed.alert = alert
        if alert["state"] != "open":
            followed.closed = max(iso_seconds(alert["closed_time"]), followed.time)
            closing = _update(followed, Change.CLOSED, followed.closed)
            closing.outcome = alert["reason"]
            yield closing
        elif alert["severity"] != earlier["severity"]:
            time = iso_seconds(alert.get("raised_time") or alert["time"])
            yield _update(followed, Change.RAISED, max(time, followed.time))

    def _follow(self, alert: Document, rehearsed: bool) -> _Open:
        keys, rules = self._engine.ledger.keys, self._engine.ledger.rules
        row = keys.rows.get(alert["key"], -1)
        page = rules.presentation(rules.policy_for(alert["key"]) if row < 0 else keys.policy.item(row)).page
        followed = self._open[alert["id"]] = _Open(alert, iso_seconds(alert["time"]), page, rehearsed, row)
        if alert["kind"] == ANOMALY and row >= 0:
            if row >= len(self._due):
                self._due = np.pad(self._due, (0, row + 1), constant_values=math.inf)
            self._watched[row].append(followed)
            self._due[row] = min(self._due[row], followed.due)
        return followed

    def _schedule(self, row: int) -> None:
        waiting = self._watched[row] = [each for each in self._watched[row] if each.checks_done < len(CHECKS)]
        self._due[row] = min([each.due for each in waiting], default=math.inf)
        if not waiting:
            del self._watched[row]

    def _checks(self, flagged: _Flagged) -> Iterator[Update]:
        known = (flagged.rows < len(self._due)).nonzero()[0]
        due = known[flagged.times[known] >= self._due[flagged.rows[known]]]
        for piece in in_pieces(zip(due.tolist(), *(part[due].tolist() for part in flagged[:2]), strict=True), 1000):
            for at, row, time in piece:
                if time < self._due[row]:
                    continue
                for followed in self._watched[row]:
                    if time > followed.closed - _ROUNDING_SECONDS:
                        followed.checks_done = len(CHECKS)
                    elif time >= followed.due:
                        followed.checks_done = max(bisect_right(CHECKS, time - followed.time), followed.checks_done + 1)
                        yield self._lasted(followed, time, flagged.readings[at].tolist())
                self._schedule(row)

    def _lasted(self, followed: _Open, time: float, readings: list[list[float]]) -> Update:
        """Of the fields that the alert names."""
        ledger, names = self._engine.ledger, self._engine.definition.fields or []
        by_name = dict(zip(names, readings, strict=False))
        fields = [
            field | dict(zip(_PARTS, reading, strict=True))
            for field in followed.alert["fields"]
            if (reading := by_name.get(field["name"])) and not math.isnan(sum(reading))
        ]
        update = _update(followed, Change.LASTED, time)
        # The alert is as of the batch's end, and a rise in severity has an update of its own.
        update.critical, update.surprise, update.field = False, surprise_of(fields), next(iter(fields), None)
        past = partial(detector.read_history, ledger.keys.states, followed.row, ledger.rules.for_detector)
        update.outage = outage_of(fields, names, followed.time, past)
        return update


def _update(followed: _Open, change: Change, time: float) -> Update:
    alert = followed.alert
    about = alert["id"], alert["key"], alert["kind"], followed.incident, followed.rehearsed
    return Update(change, time, *about, alert["severity"] == "critical", page=followed.page)
