"""What the detector's events, and a silent key's return, do to the alerts, for one piece of a batch."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from amiss.maths.detector import Closed, Extent, Opened, Raised
from amiss.records.pacing import in_pieces
from amiss.records.times import iso_seconds, iso_time
from amiss.usecases.engine import alerts, charts
from amiss.usecases.engine.alerts import ANOMALY, SILENCE
from amiss.usecases.engine.followed import Followed
from amiss.usecases.engine.ledger import Judged
from amiss.usecases.engine.open_alerts import ALERTS_AT_A_TIME
from amiss.usecases.replies import Document

if TYPE_CHECKING:
    from amiss.usecases.engine.engine import Engine

_SECONDS_A_RECORD = 60
"""In a stream without times."""


class Events:
    """It comes before the piece is added to the history, whose ring would drop the records around an early event."""

    def __init__(
        self, engine: "Engine", rows: np.ndarray, judged: Judged, now: float, followed: Followed | None
    ) -> None:
        self._engine, self._open_alerts, self._keys = engine, engine.open_alerts, engine.ledger.keys
        self._rows, self._judged, self._results = rows, judged, judged.results
        self._now, self._followed = now, followed
        self._successor: Document = {}

    def follow(self, ends_silences: bool) -> Iterator[tuple[int, Document]]:
        """Each alert that opens or closes, with its record's place in the piece."""
        if ends_silences:
            yield from self._end_silences()
        for piece in in_pieces(self._results.events, ALERTS_AT_A_TIME):
            for event in piece:
                if event.rehearsed:
                    self._rehearse(event)
                elif isinstance(event, Opened):
                    yield event.index, self._begin(self._finding(event), event.index)
                elif isinstance(event, Closed):
                    yield event.index, self._end(event)
                elif (alert := self._open_alerts.open[ANOMALY][event.key])["severity"] != event.severity:
                    self._open_alerts.update(event.key, self._raised(alert, event))

    def gather(self, rows: list[int]) -> None:
        for piece in in_pieces(rows, ALERTS_AT_A_TIME):
            for row in piece:
                self._open_alerts.gather(row, self._past(row, len(self._rows) - 1))

    def row_at(self, at: int) -> int:
        return int(self._rows[at])

    def fields_at(self, at: int) -> list[Document]:
        """All that the record has, each with its value and its range."""
        results, ledger, names = self._results, self._engine.ledger, self._engine.definition.fields or []
        columns = [part[at] for part in (results.values, results.expected, results.low, results.high)]
        return alerts.blamed(names, ledger.rates(self.row_at(at)), (), *columns, np.zeros(len(names)), also=names)

    def open(
        self, kind: str, severity: str, fields: list[Document], at: int, supersedes: Document | None = None, **more: Any
    ) -> Iterator[Document]:
        """An alert of a kind that is not the detector's. Gives the one that it supersedes, closed, and then itself."""
        row, fields = self.row_at(at), fields[: alerts.MOST_FIELDS_BLAMED]
        finding = {"id": self._open_alerts.next_id(row, self._now), "kind": kind, "severity": severity}
        finding |= self._measures([field | {"share": 1 / len(fields)} for field in fields], at) | more
        if supersedes:
            yield self.close(supersedes | {"superseded_by": finding["id"]}, alerts.SUPERSEDED, at)
            finding["supersedes"] = supersedes["id"]
        yield self._begin(finding, at)

    def close(self, alert: Document, reason: str, at: int) -> Document:
        return self._close(self.row_at(at), alert, reason, at, self.time_at(at))

    def _end_silences(self) -> Iterator[tuple[int, Document]]:
        silent = self._open_alerts.open[SILENCE]
        for piece in in_pieces(sorted(silent.keys() & self._rows.tolist()) if silent else (), ALERTS_AT_A_TIME):
            for row in piece:
                at = int((self._rows == row).argmax())
                # A query's silences go by its steps, unless the server's clock opened them later than this one.
                time = self.time_at(at) if self._engine.definition.settings.query else self._now
                time = max(time, iso_seconds(silent[row]["time"]))
                yield at, self._close(row, silent[row], alerts.RECOVERED, at, time)

    def _rehearse(self, event: Opened | Raised | Closed) -> None:
        row, time = event.key, self.time_at(event.index)
        if isinstance(event, Opened):
            self._open_alerts.rehearse(row, self._open_alerts.opened(row, self._finding(event), time, self._now))
        elif alert := self._open_alerts.rehearsals.get(row):  # It is unknown if it opened before a restart.
            if isinstance(event, Raised):
                self._open_alerts.rehearse(row, self._raised(alert, event))
            else:
                alert, ended = self._ending(alert, event)
                self._open_alerts.rehearse(row, alerts.closed(alert, event.reason, time, self._now, ended))

    def _begin(self, finding: Document, at: int) -> Document:
        row = self.row_at(at)
        alert = self._open_alerts.begin(row, finding, self.time_at(at), self._now, self._past(row, at))
        return {name: part for name, part in alert.items() if name != "moment"} | {"current": alert["fields"]}

    def _raised(self, alert: Document, event: Raised) -> Document:
        return alert | {"severity": event.severity, "raised_time": iso_time(self.time_at(event.index))}

    def _finding(self, event: Opened) -> Document:
        at, row, results, definition = event.index, event.key, self._results, self._engine.ledger.definition
        columns = [event.value, event.expected, event.low, event.high, event.share]
        if self._followed:
            columns = [results.values[at], *(part[0] for part in self._followed.explain(results.values[at : at + 1]))]
        stuck = () if self._followed else event.stuck
        fields = alerts.blamed(definition.fields or [], self._engine.ledger.rates(row), stuck, *columns)
        finding = {
            "id": self._open_alerts.next_id(row, self._now) if not self._successor else None,
            "kind": ANOMALY,
            "severity": event.severity,
            **self._measures(fields, at),
        } | self._successor
        self._successor = {}
        return finding

    def _measures(self, fields: list[Document], at: int) -> Document:
        score, p_value = (float(part[at]) for part in (self._results.scores, self._results.p_values))
        finding: Document = {
            "surprise": alerts.surprise_of(fields),
            "score": score if score == score else None,
            "p_value": p_value if p_value == p_value else None,
            "fields": fields,
        }
        if not self._engine.definition.timed:
            # By its place among the key's own records, so it does not matter how the piece is sorted.
            own = self._rows == self._rows[at]
            rounds = np.count_nonzero(own[:at]) / np.count_nonzero(own) * len(own) / len(self._keys.rows)
            finding["moment"] = _SECONDS_A_RECORD * (self._engine.status.rounds + float(rounds))
        return finding

    def _end(self, event: Closed) -> Document:
        alert, ended = self._ending(self._open_alerts.open[ANOMALY][event.key], event)
        return self._close(event.key, alert, event.reason, event.index, self.time_at(event.index), ended, event.extent)

    def _ending(self, alert: Document, event: Closed) -> tuple[Document, float | None]:
        """The alert with its successor, if it has one, and the time of its last anomalous record."""
        if event.reason == alerts.SUPERSEDED:
            self._successor = {"id": self._open_alerts.next_id(event.key, self._now), "supersedes": alert["id"]}
            alert = alert | {"superseded_by": self._successor["id"]}
        return alert, float(event.ended) if self._engine.definition.timed else None

    def _close(
        self,
        row: int,
        alert: Document,
        reason: str,
        at: int,
        time: float,
        ended: float | None = None,
        extent: Extent | None = None,
    ) -> Document:
        return self._open_alerts.end(
            row, alert, reason, time, self._now, past=self._past(row, at), ended=ended, extent=extent
        )

    def follow_tails(self) -> None:
        tails = self._open_alerts.tails
        waiting = sorted(tails.keys() & self._rows.tolist()) if tails else []
        counts = np.bincount(self._rows)[waiting].tolist() if waiting else []
        due = [row for row, count in zip(waiting, counts, strict=True) if tails[row].count_down(count)]
        for piece in in_pieces(due, ALERTS_AT_A_TIME):
            for row in piece:
                self._open_alerts.finish_tails(row, self._past(row, len(self._rows) - 1), only_whole=True)

    def time_at(self, at: int) -> float:
        return float(self._judged.records["time"][at]) if self._engine.ledger.definition.timed else self._now

    def _past(self, row: int, at: int) -> np.ndarray:
        """The key's records, up to and with the one `at` this place."""
        own = (self._rows[: at + 1] == row) & ~self._results.late[: at + 1]
        return charts.joined(self._keys.history.read(row), self._judged.records[own.nonzero()[0]])
