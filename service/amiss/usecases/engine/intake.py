"""A posted table or a remote write becomes a stream's batch. The first one settles the fields."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from amiss.errors import Conflict, Unusable
from amiss.records.batch import Batch
from amiss.records.cells import read_column
from amiss.records.choice import choose_fields, left_out_warnings, listed, read_values, require_fields
from amiss.records.faults import Fault, refuse_faults
from amiss.records.labels import read_keys, refuse_future, split_key, without_long_keys
from amiss.records.prometheus.series import FIELD
from amiss.records.table import Table
from amiss.records.times import TimeForm, read_times
from amiss.settings import Limits
from amiss.usecases.engine import packing
from amiss.usecases.engine.definition import Definition, StreamSettings

_MOST_IGNORED_LISTED = 1000
_MOST_CELLS_INSPECTED = 100_000
_CLOCKS_DIFFER_SECONDS = 30
_MANY_RECORDS = 10_000


class Outdated(Exception):
    """The stream's fields changed after the batch was read, so it must be taken in again."""


class Intake(NamedTuple):
    definition: Definition
    """With its fields settled, if the batch has a usable record."""
    batch: Batch
    ignored_fields: Sequence[str] = ()
    missed_fields: Sequence[str] = ()
    """Numeric fields that are ignored only because the first batch lacked them."""
    warnings: Sequence[str] = ()

    def fits(self, definition: Definition) -> bool:
        """Whether the batch would be read the same under that definition."""
        if (own := self.definition) is definition:
            return True
        if not definition.started:
            return (own.identity, own.settings) == (definition.identity, definition.settings)
        as_read, as_now = (
            (each.identity, each.fields, each.timed, each.settings.label_fields) for each in (own, definition)
        )
        return as_read == as_now

    def to_bytes(self) -> bytes:
        batch, keys, places = self.batch, self.batch.keys, None
        if len(keys) > _MANY_RECORDS:  # A sender may name a long key once, for all of them.
            numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
            keys, places = list(numbers), np.fromiter(map(numbers.__getitem__, keys), np.int32, len(keys))
        faults = [(index, *fault) for index, fault in batch.faults.items()]
        about_keys = [batch.ended_keys, batch.missing_keys, batch.metric_types]
        header = [self.definition.to_document(), keys, faults, about_keys, self[2:]]
        return packing.pack(header, places, batch.times, batch.values, batch.counter_starts)

    @classmethod
    def from_bytes(cls, packed: bytes) -> "Intake":
        (definition, keys, faults, (ended, missing, types), rest), (places, times, values, starts) = packing.unpack(
            packed
        )
        keys = keys if places is None else list(map(keys.__getitem__, places.tolist()))
        faults = {index: Fault(*fault) for index, *fault in faults}
        batch = Batch(keys, times, values, faults, ended, missing, types, starts)
        return cls(Definition.from_document(definition), batch, *rest)


def stored_spellings(keys: list[str], definition: Definition, stored: Collection[str]) -> list[str]:
    """Release 0.2.0 quoted no value that holds a comma. A key that it stored is fed until it is forgotten."""
    if (count := len(definition.settings.key_fields)) < 2 or '"' not in "".join(keys):
        return keys
    unquoted = {key: ",".join(split_key(key, count)) for key in set(keys)}
    return [old if (old := unquoted[key]) in stored and '"' not in old else key for key in keys]


def names_in(definition: Definition) -> list[str]:
    """Those by which a CSV's header is known."""
    return [*definition.settings.label_fields, *(definition.fields or ())]


def take_in(
    table: Table,
    definition: Definition,
    limits: Limits,
    now: float,
    fields: Sequence[str] | None = None,
    exclude: Sequence[str] = (),
) -> Intake:
    """Arrays that have no names get the stream's, and keep them if the batch is tried again."""
    settings = definition.settings
    if definition.holds_series or settings.query:
        raise Conflict("this stream holds Prometheus series, which have times; post other records to another stream")
    if not table.named and settings.label_fields and table.size:
        return _without_labels(table.size, definition)
    if mentioned := [*settings.label_fields, *settings.fields_named, *settings.exclude, *exclude]:
        table.respell(mentioned)
    if definition.fields:
        table.expect(definition.fields, definition.passed_over)
    learned = definition.fields or _settle_fields(table, definition, limits, fields, exclude)
    batch = read_batch(table, learned, settings, limits, now)
    used = {*learned, *settings.label_fields}
    if definition.started and used.issuperset(table.names):
        return Intake(definition, batch)
    ignored = [name for name in table.names if name not in used]
    meant_to_be = {*settings.exclude, *exclude, *definition.passed_over}
    were_chosen = settings.fields or settings.model or (fields and definition.started)
    missed = [] if were_chosen else _numeric(table, [name for name in ignored if name not in meant_to_be])
    warnings = [] if definition.fields or fields else left_out_warnings(table, ignored, meant_to_be | used)
    if not definition.started and len(batch.faults) < table.size:
        passed_over = [*missed, *exclude] if table.named else ignored
        definition, missed = definition.begun(learned, batch.times is not None, passed_over), []
    elif definition.fields is None:
        refuse_faults(batch.faults, "the first batch settles the stream's fields, so it needs a usable record")
    return Intake(definition, batch, ignored[:_MOST_IGNORED_LISTED], missed, warnings)


def read_batch(
    table: Table,
    learned: Sequence[str],
    settings: StreamSettings,
    limits: Limits,
    now: float,
    form: TimeForm | None = None,
    optional_keys: Collection[str] = (),
) -> Batch:
    """The table's records, and the fault of each that a stream must skip."""
    values, faults = read_values(table, learned, limits)
    keys = read_keys(table, settings.key_fields, limits, faults, optional_keys)
    times = read_times(table, settings.time_field, faults, settings.timezone, form) if settings.time_field else None
    if times is not None:
        refuse_future(times, now, settings.time_field, faults)
    missing = np.isnan(values)
    if np.count_nonzero(missing):
        empty = Fault(learned[0], f"the record has none of the stream's fields, {listed(learned, 5)}")
        for index in np.flatnonzero(missing.all(axis=1)).tolist():
            faults.setdefault(index, empty)
    return Batch(keys, times, values, faults)


def _without_labels(size: int, definition: Definition) -> Intake:
    labels = listed(definition.settings.label_fields)
    way_out = f"send objects that have {labels}, or name the arrays' columns with the option fields"
    if definition.fields is None:
        raise Unusable(f"the records have no names; {way_out}")
    faults = dict.fromkeys(range(size), Fault(None, f"the record has no names; {way_out}"))
    times = np.zeros(size) if definition.timed else None
    return Intake(definition, Batch([""] * size, times, np.zeros((size, len(definition.fields))), faults))


def take_in_series(batch: Batch, definition: Definition, limits: Limits, now: float) -> Intake:
    """A batch from Prometheus or OTLP."""
    if not definition.holds_series:
        _check_takes_series(definition)
    ended = {key: time for key, time in batch.ended_keys.items() if time <= now + _CLOCKS_DIFFER_SECONDS}
    batch = replace(batch, faults=dict(batch.faults), ended_keys=ended)  # It may be taken in again.
    batch.keys = without_long_keys(batch.keys, None, limits, batch.faults)
    refuse_future(batch.times, now, None, batch.faults)  # type: ignore[arg-type]
    if not definition.started and len(batch.faults) < len(batch.keys):
        definition = definition.begun([FIELD], timed=True)
    return Intake(definition, batch)


def _check_takes_series(definition: Definition) -> None:
    way_out = "make a stream for Prometheus with PUT and {}"
    if definition.started:
        raise Conflict(f"this stream holds posted records, so it cannot take series too; {way_out}")
    if unfit := definition.against_series():
        raise Conflict(
            f"a series brings its own key and times and the one field {FIELD!r}, which the stream's {unfit} "
            f"contradicts; set that to null, or {way_out}"
        )


def _numeric(table: Table, names: Sequence[str]) -> list[str]:
    """Those whose first value is a number. This only serves a warning, so its work is bounded."""
    names = names[: _MOST_CELLS_INSPECTED // max(table.size, 1) + 8]
    firsts = [next((cell for cell in table.cells(name) if cell not in (None, "")), None) for name in names]
    return list(compress(names, ~np.isnan(read_column(firsts).values))) if names else []


def require_labels(table: Table, settings: StreamSettings) -> None:
    require_fields(table, settings.key_fields, "key_field")
    require_fields(table, [settings.time_field] if settings.time_field else [], "time_field")


def _settle_fields(
    table: Table, definition: Definition, limits: Limits, wanted: Sequence[str] | None, exclude: Sequence[str]
) -> list[str]:
    settings = definition.settings
    if table.size:
        require_labels(table, settings)
        for name, setting in settings.fields_named.items():
            require_fields(table, [name], setting)
    left_out = {*settings.label_fields, *settings.exclude, *exclude}
    return choose_fields(table, limits, wanted, left_out, always=settings.fields_named, sparse=True).fields
