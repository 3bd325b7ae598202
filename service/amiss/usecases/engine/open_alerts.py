"""A stream's open alerts: they open, grow, and close, and each leaves a stretch of records."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from amiss.maths import history
from amiss.maths.detector import Extent
from amiss.records.pacing import in_pieces, paced
from amiss.records.times import iso_seconds, iso_time
from amiss.usecases.engine import alerts, charts
from amiss.usecases.engine.alerts import ANOMALY, SILENCE
from amiss.usecases.engine.definition import Definition
from amiss.usecases.engine.ledger import Ledger
from amiss.usecases.engine.status import Status
from amiss.usecases.replies import Document

ALERTS_AT_A_TIME = 50
ROUNDING_SECONDS = 0.0005
"""An alert's times are rounded to milliseconds."""


@dataclass
class _Tails:
    """A key's closed alerts whose stretches still lack the records after them, each with its last record's time."""

    alerts: list[tuple[Document, float]] = field(default_factory=list)
    records_left: int = charts.AFTER

    def count_down(self, records: int) -> bool:
        """Whether it is worth looking at the key's records again."""
        self.records_left -= records
        return self.records_left <= 0


class _Gathered(NamedTuple):
    """A long alert's records so far, which have left its key's latest ones."""

    records: np.ndarray
    until: float
    is_whole: bool


class OpenAlerts:
    def __init__(self, ledger: Ledger, status: Status, keeps_stretches: bool) -> None:
        self._ledger, self._status, self._keeps_stretches = ledger, status, keeps_stretches
        self.open: dict[str, dict[int, Document]] = {kind: {} for kind in alerts.KINDS}
        """By kind and row."""
        self.changed: list[Document] = []
        self.stretches: list[tuple[str, bytes]] = []
        self.tails: dict[int, _Tails] = {}
        self._openings: dict[str, float] = {}
        """By id, the exact time of the key's last record when it opened. Many may share a millisecond."""
        self.gathered: dict[str, _Gathered] = {}
        """By id."""
        self.rehearsals: dict[int, Document] = {}
        """By row, the alerts that would be open if history were live. They are never stored."""
        self.rehearsed: list[Document] = []
        """As `changed`, for those."""

    def __len__(self) -> int:
        return sum(map(len, self.open.values()))

    def of(self, row: int) -> list[Document]:
        return [by_row[row] for by_row in self.open.values() if row in by_row]

    def alerting_rows(self) -> list[int]:
        """Those with an open alert about their values. A row may come more than once."""
        return [row for kind, by_row in self.open.items() if kind != SILENCE for row in by_row]

    def resume(self, stored: Iterable[Document], now: float) -> None:
        """Takes the store's word on what is open, since another release's detector may have replayed the log."""
        keys = self._ledger.keys
        for piece in in_pieces(stored):
            for alert in piece:
                if (row := keys.rows.get(alert["key"])) is None:
                    self.changed.append(alerts.closed(alert, alerts.FORGOTTEN, now, now))
                else:
                    self.open[alert["kind"]][row] = alert
        is_open = np.zeros(len(keys.used), bool)
        is_open[list(self.open[ANOMALY])] = True
        alerting = keys.states.alerting.astype(bool)
        if len(rows := (alerting & ~is_open).nonzero()[0]):
            self._ledger.end_episodes(rows)
        if len(rows := (is_open & ~alerting).nonzero()[0]):
            causes = (cause_of(self.open[ANOMALY][row], self._ledger.definition) for row in paced(rows.tolist()))
            self._ledger.resume_alerts(rows, *map(np.array, zip(*causes, strict=True)))

    def next_id(self, row: int, now: float) -> str:
        """Ids sort in the order of opening, whatever the clock does."""
        serial = max(round(now * 1e6) << 24, int(self._status.last_id, 16) + 1)
        self._status.last_id = f"{serial:019x}"
        return self._status.last_id + alerts.key_digest(self._ledger.keys.names[row] or "")

    def begin(self, row: int, finding: Document, time: float, now: float, past: np.ndarray) -> Document:
        """`past` is the key's records up to it."""
        alert = self.opened(row, finding, time, now)
        if len(past):
            self._openings[alert["id"]] = float(past["time"][-1])
        self._keep(alert, past[-charts.BEFORE :], "before")
        return self.update(row, alert)

    def opened(self, row: int, finding: Document, time: float, now: float) -> Document:
        """It is an incident of its own until it is grouped with others, outside the engine."""
        keys = self._ledger.keys
        key = keys.names[row] or ""
        return {
            "id": finding["id"],
            "state": "open",
            "key": key,
            "labels": self._ledger.rules.labels(key, int(keys.policy[row])),
            "time": iso_time(time),
            "opened_at": iso_time(now),
            "incident": finding["id"],
            **alerts.UNTIL_CLOSED,
            **finding,
        }

    def rehearse(self, row: int, alert: Document) -> None:
        self.rehearsed.append(alert)
        self.rehearsals[row] = alert
        if alert["state"] == "closed":
            del self.rehearsals[row]

    def update(self, row: int, alert: Document) -> Document:
        self.open[alert["kind"]][row] = alert
        self.changed.append(alert)
        return alert

    def end(
        self,
        row: int,
        alert: Document,
        reason: str,
        time: float,
        now: float,
        *,
        past: np.ndarray | None = None,
        ended: float | None = None,
        extent: Extent | None = None,
    ) -> Document:
        """Call it before the detector's episode is ended, unless the `extent` is given."""
        del self.open[alert["kind"]][row]
        keys, definition = self._ledger.keys, self._ledger.definition
        past = keys.history.read(row) if past is None else past
        during = self.during(alert, past)
        notes: Document = {"whole": self._is_whole(alert, during)}
        for by_id in (self._openings, self.gathered):
            by_id.pop(alert["id"], None)
        if alert["kind"] == ANOMALY:
            start, end, sizes = keys.states.extent(row) if extent is None else extent
            notes["interval"] = float(start), float(end)
            sizes = sizes[:1] if definition.settings.model else sizes
            notes["extent"] = dict(zip(definition.fields or (), sizes.tolist(), strict=False))
            if ended is None and len(flagged := during["time"][history.flags_of(during)]):
                ended = min(float(flagged[-1]), time)
        closed = alerts.closed(alert, reason, time, now, ended)
        self.changed.append(closed)
        self._keep(closed, history.thinned(during, charts.DURING), "during", **notes)
        if self._keeps_stretches and len(past):
            self.tails.setdefault(row, _Tails()).alerts.append((closed, float(past["time"][-1])))
        return closed

    def during(self, alert: Document, past: np.ndarray) -> np.ndarray:
        """An open alert's records since it opened."""
        if alert["id"] in self.gathered:
            earlier, until, _ = self.gathered[alert["id"]]
            return charts.in_order(charts.joined(earlier, past[past["time"] > until]))
        opening = self._openings.get(alert["id"]) or iso_seconds(alert["time"]) - ROUNDING_SECONDS
        return charts.in_order(past[past["time"] >= opening])

    def _is_whole(self, alert: Document, during: np.ndarray) -> bool:
        """Whether all of its records fit, and none was lost, as they may be at a restart."""
        if alert["id"] in self.gathered:
            return self.gathered[alert["id"]].is_whole and len(during) <= charts.DURING
        if alert["kind"] == SILENCE or not len(during):
            return True
        return len(during) <= charts.DURING and bool(during["time"][0] <= iso_seconds(alert["time"]) + 0.01)

    def due_to_gather(self, rows: np.ndarray) -> list[int]:
        """Of a piece's keys, those with an open alert whose ring of latest records is about to wrap around."""
        if not (self._keeps_stretches and (anomalies := self.open[ANOMALY])):
            return []
        rows, counts = np.unique(rows, return_counts=True) if len(rows) > 1 else (rows, 1)
        wrapping = rows[self._ledger.keys.history.counts[rows] % history.FULL + counts >= history.FULL]
        return sorted(anomalies.keys() & wrapping.tolist())

    def gather(self, row: int, past: np.ndarray) -> None:
        if (alert := self.open[ANOMALY].get(row)) and len(past):
            during = self.during(alert, past)
            thinned = history.thinned(during, charts.DURING).copy()
            self.gathered[alert["id"]] = _Gathered(thinned, float(past["time"][-1]), self._is_whole(alert, during))

    def end_all(self, rows: np.ndarray, times: np.ndarray, now: float) -> None:
        """For keys that are gone."""
        for piece in in_pieces(zip(rows.tolist(), times.tolist(), strict=True), ALERTS_AT_A_TIME):
            for row, time in piece:
                for alert in self.of(row):
                    self.end(row, alert, alerts.FORGOTTEN, time, now)
                if row in self.rehearsals:
                    self.rehearse(row, alerts.closed(self.rehearsals[row], alerts.FORGOTTEN, time, now))
                if row in self.tails:
                    self.finish_tails(row, self._ledger.keys.history.read(row))

    def finish_tails(self, row: int, past: np.ndarray, only_whole: bool = False) -> None:
        waiting = _Tails()
        for alert, closed in self.tails.pop(row).alerts:
            after = past[(past["time"] > closed).nonzero()[0][: charts.AFTER]]
            if only_whole and len(after) < charts.AFTER:
                waiting.alerts.append((alert, closed))
                waiting.records_left = min(waiting.records_left, charts.AFTER - len(after))
            else:
                self._keep(alert, after, "after")
        if waiting.alerts:
            self.tails[row] = waiting

    def _keep(self, alert: Document, records: np.ndarray, stage: str, **notes: object) -> None:
        if self._keeps_stretches:
            part = charts.part(alert, records, self._ledger.definition.fields or [], stage, **notes)
            self.stretches.append((alert["id"], part))


def cause_of(alert: Document, definition: Definition) -> tuple[int, int, float]:
    """Of an anomaly: the detector's field, the side to which it strayed, and when."""
    fields, onset = definition.fields or [], iso_seconds(alert["time"]) if definition.timed else np.nan
    blamed = next((each for each in alert["fields"] if each["name"] in fields), None)
    if definition.settings.model or not blamed:
        return 0, 1, onset
    return fields.index(blamed["name"]), -1 if (blamed["value"] or 0) < (blamed["expected"] or 0) else 1, onset
