"""Feeds tables to the detector in order, and keeps the alerts and the counts."""

from collections import Counter
from dataclasses import replace

import numpy as np

from amiss.errors import Unusable
from amiss.maths import detector
from amiss.maths.model import Model
from amiss.records.batch import Batch
from amiss.records.cells import quote
from amiss.records.choice import listed
from amiss.records.labels import iso_time
from amiss.records.pacing import slices
from amiss.records.table import Fault, Table, refuse_faults
from amiss.settings import Limits
from amiss.usecases.backtest.traces import Recorder
from amiss.usecases.replies import Document, errors_of
from amiss.usecases.streams import alerts
from amiss.usecases.streams.definition import Definition
from amiss.usecases.streams.followed import explain_in_order, verdicts_of
from amiss.usecases.streams.intake import require_labels, take_in

_RECORDS_AT_A_TIME = 8192
_MOST_ERRORS_LISTED = 100
_MOST_NAMES_KEPT = 1000


class Replay:
    def __init__(
        self,
        definition: Definition,
        limits: Limits,
        now: float,
        model: Model | None = None,
        recorder: Recorder | None = None,
    ) -> None:
        self._definition, self._limits, self._now = definition, limits, now
        self._model, self._recorder = model, recorder
        self._states = detector.States.fresh(0, 1, False)
        self.rows: dict[str, int] = {}
        """Each key's row of the states."""
        self._keys: list[str] = []
        self._read = 0
        self._counts = Counter(dict.fromkeys(("records", "warming_up", "flagged", "late", "skipped"), 0))
        self._names: dict[str, None] = {}
        self._missed: list[str] = []
        self._errors: list[Document] = []
        self._alerts: list[Document] = []
        self._open: dict[int, Document] = {}

    def feed(self, table: Table) -> None:
        settings = self._definition.settings
        if not self._read and table.named:
            require_labels(table, settings)
        intake = take_in(table, self._definition, self._limits, self._now)
        self._definition, batch = intake.definition, intake.batch
        self._missed = list(dict.fromkeys([*self._missed, *intake.missed_fields]))[:_MOST_NAMES_KEPT]
        wanted = {*(self._definition.fields or ()), *settings.exclude}
        self._names |= {name: None for name in table.names if name in wanted or len(self._names) < _MOST_NAMES_KEPT}
        indices, rows = self._place(batch)
        for piece in slices(len(indices), _RECORDS_AT_A_TIME):
            self._judge(batch, indices[piece], rows[piece])
        self._counts["skipped"] += len(batch.faults)
        errors = errors_of(batch.faults)[: _MOST_ERRORS_LISTED - len(self._errors)]
        self._errors += (error | {"index": self._read + error["index"]} for error in errors)
        self._read += table.size
        if not self._counts["records"]:
            self._require_fields()
            refuse_faults(batch.faults, "no record at the start of the file can be used")

    def outcome(self) -> Document:
        settings, fields, names = self._definition.settings, self._definition.fields or [], [*self._names]
        if not self._read:
            raise Unusable("the file has no records")
        self._require_fields()
        return {
            "alerts": self._alerts,
            **self._counts,
            "keys": len(self.rows),
            "fields": fields,
            "ignored_fields": [name for name in names if name not in {*fields, *settings.label_fields}],
            "errors": self._errors,
            "warnings": self._warnings(),
        }

    def _require_fields(self) -> None:
        if absent := [name for name in self._definition.fields or () if name not in self._names]:
            raise Unusable(f"no record has the field {quote(absent[0])}; the records have {listed([*self._names])}")

    def _place(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        """The indices of the usable records, and the row of each. New keys get rows while there is room."""
        indices = batch.usable()
        keys = batch.keys_at(indices)
        new = [key for key in dict.fromkeys(keys) if key not in self.rows][: self._limits.keys - len(self.rows)]
        self.rows.update({key: row for row, key in enumerate(new, len(self.rows))})
        self._keys += new
        if len(self.rows) > len(self._states.learned):
            self._grow()
        rows = np.array([self.rows.get(key, -1) for key in keys], np.intp)
        full = Fault(None, f"the file has more keys than {self._limits.named('keys')}")
        batch.faults.update(dict.fromkeys(indices[rows < 0].tolist(), full))
        return indices[rows >= 0], rows[rows >= 0]

    def _grow(self) -> None:
        held = len(self._states.learned)
        room = max(len(self.rows), 2 * held)
        states = detector.States.fresh(room, len(self._definition.fields or ()), self._model is not None)
        for block, earlier in zip(states.blocks, self._states.blocks, strict=True) if held else ():
            block[:held] = earlier
        self._states = states

    def _judge(self, batch: Batch, indices: np.ndarray, rows: np.ndarray) -> None:
        fields, positions = self._definition.fields or [], self._read + indices
        values, times = batch.values_and_times(indices)
        settings, of_model = self._definition.for_detector(), verdicts_of(self._model, fields, values)
        verdicts = detector.advance(self._states, settings, rows, times, values, True, True, of_model)
        timely = ~verdicts.late
        marked = {"records": timely, "late": verdicts.late}
        marked |= {"flagged": verdicts.flags & timely, "warming_up": verdicts.warming_up & timely}
        self._counts.update({name: int(np.count_nonzero(marks)) for name, marks in marked.items()})
        for event in verdicts.events:
            time = None if times is None else iso_time(times[event.index])
            self._note(event, verdicts, int(positions[event.index]), time)
        if self._recorder:
            if self._model:
                expected, low, high, _ = explain_in_order(self._model, fields, values)
                verdicts = replace(verdicts, expected=expected, low=low, high=high)
            self._recorder.add(rows, positions if times is None else times, verdicts)

    def _note(
        self, event: detector.Opened | detector.Closed, verdicts: detector.Verdicts, index: int, time: str | None
    ) -> None:
        row = int(event.key)
        if isinstance(event, detector.Closed):
            self._open.pop(row).update(state="closed", reason=event.reason, closed_index=index, closed_time=time)
            return
        self._open[row] = {
            "state": "open",
            "key": self._keys[row],
            "index": index,
            "time": time,
            **alerts.anomaly(event, verdicts, self._definition.fields or []),
            **dict.fromkeys(("reason", "closed_index", "closed_time")),
        }
        self._alerts.append(self._open[row])

    def _warnings(self) -> list[str]:
        settings, counts, warnings = self._definition.settings, self._counts, self._definition.warnings()
        warnings += [
            f"exclude names {quote(name)}, which no record has" for name in settings.exclude if name not in self._names
        ]
        if self._missed:
            warnings.append(
                f"the start of the file had no numbers for {listed(self._missed)}, so they were not learned; "
                "name every field to learn with the option fields"
            )
        if counts["late"]:
            warnings.append(
                f"{counts['late']:,} of the records were older than their key's last, or repeated it, and could not "
                "alert; sort the file by time, oldest first, and set key_field if it mixes hosts"
            )
        if counts["warming_up"] == counts["records"]:
            warnings.append(f"nothing was judged: no key has more than the {settings.warm_up:,} records of its warm_up")
        return warnings
