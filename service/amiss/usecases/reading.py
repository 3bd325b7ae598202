"""Shows a caller how a body is read, with nothing fitted or stored."""

from collections.abc import Sequence

from amiss.records.choice import choose_fields, left_out_warnings, read_values, why_left_out
from amiss.records.faults import of_records, too_many
from amiss.records.pacing import in_pieces
from amiss.records.table import Table
from amiss.settings import Limits
from amiss.usecases.replies import Document, errors_of

_MOST_EXPLAINED = 1024


def read(
    limits: Limits,
    table: Table,
    *,
    fields: Sequence[str] | None = None,
    exclude: Sequence[str] = (),
    cells: bool = False,
) -> Document:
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
    } | (_as_posted(table, limits) if cells else {})


def _as_posted(table: Table, limits: Limits) -> Document:
    if table.size * len(table.names) > limits.values:
        raise too_many("values", limits)
    texts = [[_text(cell) for piece in in_pieces(table.cells(name)) for cell in piece] for name in table.names]
    return {"columns": list(table.names), "cells": texts}


def _text(cell: object) -> str:
    """
    >>> [_text(cell) for cell in ("007", 7.0, 0.1, 2**63, None, b"web-1")]
    ['007', '7', '0.1', '9223372036854775808', '', 'web-1']
    """
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    return "" if cell is None else str(cell).encode(errors="replace").decode()


def _left_out(table: Table, name: str, on_request: bool) -> Document:
    reason, numeric, _ = why_left_out(table, name)
    return {"name": name, "reason": "it was not chosen" if on_request and numeric else reason, "numeric": numeric}
