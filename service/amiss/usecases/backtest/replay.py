"""Feeds tables or series to an engine in order, and keeps the alerts and the counts."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from operator import attrgetter
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from amiss.errors import Unusable
from amiss.maths.detector import Results
from amiss.records.batch import Batch
from amiss.records.cells import quote
from amiss.records.choice import listed
from amiss.records.faults import Faults, refuse_faults
from amiss.records.table import Table
from amiss.settings import Limits
from amiss.usecases.backtest.incidents import incidents_of
from amiss.usecases.engine.definition import Definition
from amiss.usecases.engine.engine import Engine
from amiss.usecases.engine.followed import Followed
from amiss.usecases.engine.intake import Intake, require_labels, take_in, take_in_series
from amiss.usecases.engine.keys import Keys
from amiss.usecases.incidents.tracker import Tracker
from amiss.usecases.incidents.updates import Update
from amiss.usecases.replies import Document, errors_of

if TYPE_CHECKING:
    from amiss.maths.model import Model
    from amiss.usecases.backtest.traces import Recorder

_NAME = "backtest"
_MOST_ERRORS_LISTED = 100
_MOST_NAMES_KEPT = 1000
_TIMES = ("time", "ended_time", "closed_time")
_TOLD = ("state", "key", "labels", "kind", "severity", "surprise", "score", "p_value", "fields", "reason", *_TIMES)


class Replay:
    def __init__(
        self,
        definition: Definition,
        limits: Limits,
        now: float,
        model: "Model | None" = None,
        recorder: "Recorder | None" = None,
    ) -> None:
        self._engine = Engine(definition, limits, is_stored=False)
        self._limits, self._now, self._model, self._recorder = limits, now, model, recorder
        self._records_read = self._warming_up = 0
        self._fields_seen: dict[str, None] = {}
        self._errors: list[Document] = []
        self.alerts: dict[str, Document] = {}
        """By id."""
        self.tracker = Tracker(_NAME, self._engine)
        self._updates: list[Update] = []

    @property
    def keys(self) -> Keys:
        return self._engine.ledger.keys

    @property
    def definition(self) -> Definition:
        return self._engine.definition

    def feed(self, table: Table) -> None:
        if not self._records_read and table.named:
            require_labels(table, self.definition.settings)
        intake = take_in(table, self.definition, self._limits, self._now)
        faults = self._feed(intake)
        self._note_fields(table.names)
        if not self._counts["records"]:
            self._require_fields()
            refuse_faults(faults, "no record at the start of the file can be used")

    def feed_series(self, batch: Batch) -> None:
        self._feed(take_in_series(batch, self.definition, self._limits, self._now))
        self._note_fields(self._fields)

    def updates_in_order(self) -> list[Update]:
        """Records without times all arrive at once here, so their places among the others stand in for times."""
        if self.definition.timed:
            return sorted(self._updates, key=attrgetter("time"))
        moments = accumulate((update.moment or 0 for update in self._updates), max)
        return [msgspec.structs.replace(update, time=at) for update, at in zip(self._updates, moments, strict=True)]

    def outcome(self) -> Document:
        if not self._records_read:
            raise Unusable("the file has no records")
        self._require_fields()
        used = {*self._fields, *self.definition.settings.label_fields}
        incidents = incidents_of({_NAME: self})
        return {
            "alerts": list(self.alerts.values()),
            "incidents": incidents,
            "pages": sum(incident["page"] for incident in incidents),
            **self._counts,
            "keys": len(self.keys.rows),
            "fields": self._fields,
            "ignored_fields": [name for name in self._fields_seen if name not in used],
            "errors": self._errors,
            "warnings": self._warnings(),
        }

    @property
    def _fields(self) -> list[str]:
        return self.definition.fields or []

    @property
    def _counts(self) -> dict[str, int]:
        counts = self._engine.status.counts
        return {name: counts[name] for name in ("records", "flagged", "late", "skipped")} | {
            "warming_up": self._warming_up
        }

    def _require_fields(self) -> None:
        if absent := [name for name in self._fields if name not in self._fields_seen]:
            seen = listed([*self._fields_seen])
            raise Unusable(f"no record has the field {quote(absent[0])}; the records have {seen}")

    def _feed(self, intake: Intake) -> Faults:
        def record(indices: np.ndarray, rows: np.ndarray, results: Results) -> None:
            assert self._recorder
            if self._model:  # The detector leaves the band to the model.
                expected, low, high, _ = Followed(self._model, self._fields).explain(results.values)
                results = replace(results, expected=expected, low=low, high=high)
            times = intake.batch.times
            self._recorder.add(rows, self._records_read + indices if times is None else times[indices], results)

        watcher = record if self._recorder else None
        (outcome,) = self.tracker.feed([intake], self._now, watcher, model=self._model)
        _, warming_up, late, _ = outcome.marks
        self._warming_up += int(np.count_nonzero(warming_up & ~late))
        changes = self._engine.drain()
        self._updates += self.tracker.updates(changes.alerts)
        for alert in changes.alerts:
            self._note_alert(alert)
        for alert in outcome.alerts:
            edge = "index" if alert["state"] == "open" else "closed_index"
            self.alerts[alert["id"]][edge] = self._records_read + alert["index"]
        errors = errors_of(outcome.faults, _MOST_ERRORS_LISTED - len(self._errors))
        self._errors += [error | {"index": self._records_read + error["index"]} for error in errors]
        self._records_read += outcome.size
        return outcome.faults

    def _note_alert(self, alert: Document) -> None:
        noted = self.alerts.setdefault(alert["id"], {"index": None, "closed_index": None})
        noted |= {"reaches_at": alert["reaches_at"]} if "reaches_at" in alert else {}
        noted |= {name: alert[name] for name in _TOLD} | ({} if self.definition.timed else dict.fromkeys(_TIMES))

    def _note_fields(self, names: Sequence[str]) -> None:
        """A log may bring new names without end, so past a limit only those that the settings name are kept."""
        wanted = set(self._fields)
        has_room = len(self._fields_seen) < _MOST_NAMES_KEPT
        self._fields_seen |= {name: None for name in names if has_room or name in wanted}

    def _warnings(self) -> list[str]:
        counts, warnings = self._counts, self.definition.warnings()
        if counts["late"]:
            warnings.append(
                f"{counts['late']:,} of the records were older than their key's last, or repeated it in time and "
                "values, so they neither taught nor alerted; set key_field if the records mix hosts"
            )
        if self._engine.ledger.rules.finds_outliers.any() and not self.definition.timed:
            warnings.append("no outliers were sought, because peers are compared by time; set time_field")
        if counts["warming_up"] == counts["records"]:
            warnings.append("nothing was judged: no key has enough records to get past its warm_up")
        return warnings
