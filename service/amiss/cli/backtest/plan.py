"""What a file's flags leave open is settled from a sample of it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from amiss.cli.backtest import survey
from amiss.cli.backtest.sample import Sample
from amiss.errors import Unusable
from amiss.records.cells import quote
from amiss.records.choice import choose_fields, left_out_warnings, listed, require_fields
from amiss.records.faults import Faults, refuse_faults
from amiss.records.json.series import SERIES, TIME, Series
from amiss.records.prometheus.series import FIELD
from amiss.records.times import ORDERS, TimeForm, other_parts, read_times, time_form
from amiss.settings import Limits
from amiss.usecases.engine.definition import StreamSettings

NONE = "none"

_MOST_IGNORED_LISTED = 1000
_FORMS = {"serial": ", as a spreadsheet's days"} | {order: f", {order.replace('-', ' ')}" for order in ORDERS}


class Plan(NamedTuple):
    time_field: str | None
    key_field: list[str]
    fields: list[str]
    counters: list[str]
    form: TimeForm
    holds_series: bool
    """Whether the keys are those of Prometheus, each with a type of its own."""
    ignored: list[str]
    chosen: list[str]
    """In sentences, what no flag had said."""
    warnings: list[str]
    optional_keys: Sequence[str] = ()
    """The fields of a key that was found, which many records lack."""


def plan_of(sample: Sample, given: StreamSettings, limits: Limits) -> Plan:
    """The time, the key and the counters are found unless they are `given`, be it as `none`."""
    if all(isinstance(piece, Series) for piece in sample.pieces) and not (
        given.label_fields or given.counters or given.model
    ):
        return Plan(TIME, [SERIES], [FIELD], [], TimeForm(), True, [], ["Each series is a key."], [])
    time_field = None if given.time_field == NONE else given.time_field
    key, counters = ([] if names == [NONE] else names for names in (given.key_fields, given.counters))
    singled_out = replace(given, counters=counters).fields_named
    for name, setting in (singled_out | dict.fromkeys(key, "key_field") | {time_field: "time_field"}).items():
        require_fields(sample, [name] if name else [], setting)
    if time_field in key:
        raise Unusable(f"key_field and time_field both name {time_field!r}; a field can be only one")

    # For a file with no header, `fields` names every column.
    wanted = given.fields if given.model or not sample.positional else None
    chosen, taken = [], {*key, *given.exclude, *singled_out, *(wanted or ())}
    time_field = time_field if given.time_field else survey.find_time(sample, taken)
    times, form = _times(sample, time_field, given.timezone) if time_field else (None, TimeForm())
    clock = [time_field, *other_parts(sample, time_field)] if time_field else []
    if not given.time_field:
        how = _FORMS.get(form.date_order or form.numbers, "")
        chosen.append(
            f"The time is {(' with ' if len(clock) == 2 else ', ').join(map(quote, clock))}{how}."
            if clock
            else "No time was found."
        )
    if not given.key_field:
        key = survey.find_key(sample, times, {*taken, *clock}, given.warm_up * sample.share)
        chosen.append(f"The key is {listed(key)}." if key else "No key was found.")
    labels = [*key, *clock]
    always = [*singled_out, *(given.fields or ())]
    fields = choose_fields(sample, limits, wanted, [*labels, *given.exclude], always=always, sparse=True).fields
    _refuse_doubt(sample, fields)
    if not (given.counters or given.model) and (counters := survey.find_counters(sample, fields, key, times)):
        chosen.append(f"Judged as rates, because they only rise: {listed(counters)}.")
    ignored = [name for name in sample.names if name not in (*fields, *labels)][:_MOST_IGNORED_LISTED]
    warnings = left_out_warnings(sample, [] if wanted else ignored, given.exclude)
    warnings += [
        f"exclude names {quote(name)}, which no record has" for name in given.exclude if name not in sample.names
    ]
    optional = [name for name in key if not given.key_field and _is_often_missing(sample.cells(name))]
    chosen += sample.tables[0].chosen
    return Plan(time_field, key, fields, counters, form, False, ignored, chosen, warnings, optional)


def _is_often_missing(cells: Sequence[object]) -> bool:
    return cells.count(None) + cells.count("") > len(cells) / 20


def _refuse_doubt(sample: Sample, fields: list[str]) -> None:
    """Numbers that read both ways may be just the large ones, and skipping those would hide what is looked for."""
    for name in fields:
        if sample.column(name).doubtful:
            for fault in sample.numbers([name])[1].values():
                if "option decimal" in fault.message:
                    raise Unusable(f"field {quote(name)}: {fault.message}")


def _times(sample: Sample, field: str, zone: str) -> tuple[np.ndarray, TimeForm]:
    faults: Faults = {}
    times = read_times(sample, field, faults, zone, form := time_form(sample, field))
    # Some days would be read and others skipped, and the alerts would have the wrong dates.
    undecided = {at: fault for at, fault in faults.items() if "date_order" in fault.message and not form.date_order}
    if undecided:
        raise Unusable(f"field {quote(field)}: {undecided[min(undecided)].message}")
    if len(faults) == sample.size:
        refuse_faults(faults, "name another field with time_field, or none")
    return np.nan_to_num(times), form
