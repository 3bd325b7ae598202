"""Shows a caller how a body is read, with nothing fitted or stored."""

from collections.abc import Sequence

from amiss.records.choice import choose_fields, left_out_warnings, read_values, why_left_out
from amiss.records.faults import of_records
from amiss.records.table import Table
from amiss.settings import Limits
from amiss.usecases.replies import Document, errors_of

_MOST_EXPLAINED = 1024


def read(limits: Limits, table: Table, *, fields: Sequence[str] | None = None, exclude: Sequence[str] = ()) -> Document:
    choice = choose_fields(table, limits, fields, exclude)
    values, faults = read_values(table, choice.fields, limits)
    excluded, faults = table.spelled(exclude), of_records(faults)
    return {
        "fields": choice.fields,
        "ignored_fields": choice.ignored,
        "left_out": [
            _left_out(table, name, bool(fields) or name in excluded) for name in choice.ignored[:_MOST_EXPLAINED]
        ],
        "named": table.named,
        "chosen": table.chosen,
        "warnings": left_out_warnings(table, [] if fields else choice.ignored, exclude),
        "records": values,
        "errors": errors_of(faults, limits.listed_errors),
        "error_count": len(faults),
    }


def _left_out(table: Table, name: str, on_request: bool) -> Document:
    reason, numeric, _ = why_left_out(table, name)
    return {"name": name, "reason": "it was not chosen" if on_request and numeric else reason, "numeric": numeric}
