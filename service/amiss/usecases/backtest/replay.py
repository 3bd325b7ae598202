"""Feeds tables or series to an engine in order, and keeps the alerts and the counts."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from amiss.errors import Unusable
from amiss.maths.detector import Verdicts
from amiss.records.batch import Batch
from amiss.records.cells import quote
from amiss.records.choice import listed
from amiss.records.faults import Faults, refuse_faults
from amiss.records.table import Table
from amiss.settings import Limits
from amiss.usecases.engine.definition import Definition
from amiss.usecases.engine.engine import Engine
from amiss.usecases.engine.followed import Followed
from amiss.usecases.engine.intake import Intake, require_labels, take_in, take_in_series
from amiss.usecases.engine.keys import Keys
from amiss.usecases.replies import Document, errors_of

if TYPE_CHECKING:
    from amiss.maths.model import Model
    from amiss.usecases.backtest.traces import Recorder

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
        self._alerts: dict[str, Document] = {}
        self._incidents: dict[str, int] = {}
        """Their numbers, from 1, which are the same in every run."""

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

    def outcome(self) -> Document:
        if not self._records_read:
            raise Unusable("the file has no records")
        self._require_fields()
        used = {*self._fields, *self.definition.settings.label_fields}
        return {
            "alerts": list(self._alerts.values()),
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
        def record(indices: np.ndarray, rows: np.ndarray, verdicts: Verdicts) -> None:
            assert self._recorder
            if self._model:  # The detector leaves the band to the model.
                expected, low, high, _ = Followed(self._model, self._fields).explain(verdicts.values)
                verdicts = replace(verdicts, expected=expected, low=low, high=high)
            times = intake.batch.times
            self._recorder.add(rows, self._records_read + indices if times is None else times[indices], verdicts)

        watcher = record if self._recorder else None
        (outcome,) = self._engine.feed([intake], self._now, model=self._model, watcher=watcher)
        _, warming_up, late, _ = outcome.marks
        self._warming_up += int(np.count_nonzero(warming_up & ~late))
        for alert in self._engine.drain().alerts:
            self._note_alert(alert)
        for alert in outcome.alerts:
            edge = "index" if alert["state"] == "open" else "closed_index"
            self._alerts[alert["id"]][edge] = self._records_read + alert["index"]
        errors = errors_of(outcome.faults, _MOST_ERRORS_LISTED - len(self._errors))
        self._errors += [error | {"index": self._records_read + error["index"]} for error in errors]
        self._records_read += outcome.size
        return outcome.faults

    def _note_alert(self, alert: Document) -> None:
        noted = self._alerts.setdefault(alert["id"], {"index": None, "closed_index": None})
        noted |= {name: alert[name] for name in _TOLD} | ({} if self.definition.timed else dict.fromkeys(_TIMES))
        noted["incident"] = self._incidents.setdefault(alert["incident"], len(self._incidents) + 1)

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
        if counts["warming_up"] == counts["records"]:
            warnings.append("nothing was judged: no key has enough records to get past its warm_up")
        return warnings
