"""A file's usable records, oldest first, and the way back to their places in the file."""

import time
from collections.abc import Iterator
from itertools import repeat
from typing import IO

import numpy as np

from amiss.cli.backtest.plan import Plan
from amiss.cli.backtest.sorting import Sorter
from amiss.errors import Unusable
from amiss.records.faults import Fault
from amiss.records.labels import split_key
from amiss.records.pieces import Columns
from amiss.records.table import Table
from amiss.settings import Limits
from amiss.usecases.engine.definition import StreamSettings
from amiss.usecases.engine.intake import read_batch
from amiss.usecases.replies import Document, errors_of

_MOST_ERRORS_LISTED = 100
_MICROSECOND = 1e-6


class OrderedRecords:
    """`spill` and `places` are temporary files."""

    def __init__(self, plan: Plan, zone: str, limits: Limits, spill: IO[bytes], places: IO[bytes]) -> None:
        self._plan, self._limits, self._now, self._places = plan, limits, time.time(), places
        self._settings = StreamSettings(key_field=plan.key_field, time_field=plan.time_field, timezone=zone)
        self.sorter = Sorter(spill, len(plan.fields))
        self._keys: dict[str, int] = {}
        self._read, self._errors = 0, list[Document]()

    def add(self, table: Table) -> None:
        plan, limits = self._plan, self._limits
        batch = read_batch(table, plan.fields, self._settings, limits, self._now, plan.form, plan.optional_keys)
        for key in dict.fromkeys(batch.keys_at(batch.usable())):
            if len(self._keys) < limits.keys:
                self._keys.setdefault(key, len(self._keys))
        records = np.zeros(table.size, self.sorter.kind)
        records["values"], records["time"] = batch.values, batch.times
        records["position"] = np.arange(self._read, self._read + table.size)
        records["key"] = list(map(self._keys.get, batch.keys, repeat(-1)))
        full = Fault(None, f"the file has more keys than {limits.named('keys')}")
        faults = dict.fromkeys(np.flatnonzero(records["key"] < 0).tolist(), full) | batch.faults
        errors = errors_of(faults, _MOST_ERRORS_LISTED - len(self._errors))
        self._errors += [error | {"index": self._read + error["index"]} for error in errors]
        self._read += table.size
        self.sorter.add(np.delete(records, list(faults)) if faults else records)

    def tables(self) -> Iterator[Table]:
        if not self.sorter.size:
            first = self._errors[0]
            raise Unusable(f"no record can be used: {Fault(first['field'], first['message']).sentence(first['index'])}")
        plan, latest = self._plan, np.full(len(self._keys), -np.inf)
        keys = np.array([split_key(key, len(plan.key_field)) for key in self._keys], object)
        for records in self.sorter.batches():
            self._places.write(records["position"].tobytes())
            labels = {name: keys[records["key"], at].tolist() for at, name in enumerate(plan.key_field)}
            labels[plan.time_field or ""] = (
                records["time"] if plan.counters or plan.holds_series else _set_apart(records, latest)
            )
            yield Table([Columns(len(records), [*labels, *plan.fields], labels, records["values"].copy())])

    def restore(self, outcome: Document) -> None:
        """A replay counts the records as it got them. These are their places in the file, and those it never got."""
        for entry in (*outcome["alerts"], *outcome["errors"]):
            for name in ("index", "closed_index"):
                if entry.get(name) is not None:
                    self._places.seek(8 * entry[name])
                    entry[name] = np.frombuffer(self._places.read(8), np.int64).item()
        errors = sorted([*self._errors, *outcome["errors"]], key=lambda error: error["index"])
        outcome["errors"] = errors[:_MOST_ERRORS_LISTED]
        outcome["skipped"] += self._read - self.sorter.size


def _set_apart(records: np.ndarray, latest: np.ndarray) -> np.ndarray:
    """Their times, with those of one key and one moment a microsecond apart. `latest` holds each key's last.

    A stream takes a record with the time and the values of the last for a retry. A file has no retries, but may well
    have equal rows in one second.
    """
    order = np.argsort(records["key"], kind="stable")
    keys, times, places = records["key"][order], records["time"][order], np.arange(len(records))
    is_first = np.append(True, (np.diff(keys) != 0) | (np.diff(times) != 0))[: len(records)]
    ranks = places - np.maximum.accumulate(places * is_first)
    spread = np.empty(len(records))
    spread[order] = np.maximum(times, latest[keys] + _MICROSECOND) + ranks * _MICROSECOND
    np.maximum.at(latest, records["key"], spread)
    return spread
