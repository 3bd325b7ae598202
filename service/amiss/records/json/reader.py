"""Reads a JSON or NDJSON body."""

import json
import math
from contextlib import suppress
from itertools import chain
from typing import Any

import orjson

from amiss.errors import Refusal, TooLarge, Unreadable, Unusable
from amiss.records.faults import Fault, Faults, too_many
from amiss.records.json.matrix import STAND_IN, Matrix, read_matrix
from amiss.records.json.outline import check_outline, outline_of
from amiss.records.json.parsed import table_of
from amiss.records.json.structs import read_json_structs, read_structs
from amiss.records.pacing import in_pieces
from amiss.records.table import RECORD_LISTS, Options, Table
from amiss.settings import Limits

_WORTH_A_SHORTCUT_BYTES = 1024
_BROKEN_LINES_THAT_MEAN_NO_NDJSON = 1000


def read_json(text: bytes, limits: Limits) -> tuple[Table, Options]:
    if len(text) > _WORTH_A_SHORTCUT_BYTES and (found := _by_a_shortcut(text, limits)):
        return found
    return _read_any_json(text, limits)


def _by_a_shortcut(text: bytes, limits: Limits) -> tuple[Table, Options] | None:
    if matrix := read_matrix(text, limits):
        with suppress(Refusal):
            stand_in, options = _records_and_options(read_document(matrix[1], limits))
            if stand_in == [STAND_IN]:
                return Matrix(matrix[0], lambda: _read_any_json(text, limits)[0]), options
    elif structs := read_json_structs(text, limits):
        return structs[0], {name: read_document(option, limits) for name, option in structs[1].items()}
    return None


def _read_any_json(text: bytes, limits: Limits) -> tuple[Table, Options]:
    outline = outline_of(text)
    check_outline(outline, limits, record_depth=3 if outline.startswith(b"{") else 2)
    records, options = _records_and_options(_parse(text))
    if len(records) > limits.records:
        raise too_many("records", limits)
    return table_of(records), options


def _records_and_options(document: Any) -> tuple[list[Any], Options]:
    options = document if type(document) is dict else {}
    records = options.pop(_list_name(options)) if options is document else document
    if type(records) is not list:
        raise Unusable('the records must be a list, as in {"records": [{"weight": 77}, {"weight": 58}]}')
    return records, options


def read_ndjson(text: bytes, limits: Limits) -> tuple[Table, Options]:
    if len(text) > _WORTH_A_SHORTCUT_BYTES and (structs := read_structs(text, limits, lines=True)):
        return structs, {}
    # Twice the limit leaves room for blank lines.
    if len(text) > limits.records and max(text.count(b"\n"), text.count(b"\r")) > 2 * limits.records:
        raise too_many("records", limits)
    lines = list(filter(bytes.strip, text.splitlines()))
    if len(text) > limits.values and sum(map(text.count, b",[{")) > 2 * (limits.values + limits.records):
        raise too_many("values", limits)
    # A line cut short leaves a bracket open and spoils the outline of the rest, so then each line is taken alone.
    with suppress(orjson.JSONDecodeError, TooLarge):
        check_outline(outline_of(text), limits, record_depth=1)
        return table_of([record for piece in in_pieces(lines) for record in map(orjson.loads, piece)]), {}
    records: list[Any] = []
    broken: Faults = {}
    for index, line in enumerate(chain.from_iterable(in_pieces(lines, 1000))):
        try:
            records.append(read_document(line, limits))
        except Unreadable as error:
            records.append(None)
            broken[index] = Fault(None, str(error))
            if len(broken) == min(len(lines), _BROKEN_LINES_THAT_MEAN_NO_NDJSON) == len(records):
                raise Unreadable(f"no line of the body is a JSON record: {broken[0].sentence(0)}") from None
    return table_of(records, broken), {}


def read_document(text: bytes, limits: Limits) -> Any:
    """A JSON text that holds no records: settings, or a model to import."""
    check_outline(outline_of(text), limits, record_depth=0)
    return _parse(text)


def _list_name(names: Any) -> str:
    found = [name for name in RECORD_LISTS if name in names]
    if len(found) > 1:
        raise Unusable(f"{found[0]!r} and {found[1]!r} are two names for one list; send only one")
    if not found:
        raise Unusable('the body has no "records"; send them as in {"records": [{"weight": 77}, {"weight": 58}]}')
    return found[0]


def _parse(text: bytes) -> Any:
    with suppress(orjson.JSONDecodeError):
        return orjson.loads(text)
    # Python's own json.dumps writes a bare NaN, and a log line may be cut inside a surrogate pair. With the first kept
    # as text and the second replaced, neither spoils more than its record.
    try:
        document = json.loads(text, parse_constant=str, parse_float=_finite_or_text, parse_int=_finite_or_text)
        return orjson.loads(json.dumps(document, ensure_ascii=False).encode(errors="replace"))
    except (ValueError, RecursionError) as error:
        hint = "; for a record a line, send application/x-ndjson" if "Extra data" in str(error) else ""
        raise Unreadable(f"not valid JSON: {error}{hint}") from None


def _finite_or_text(numeral: str) -> Any:
    return orjson.loads(numeral) if math.isfinite(float(numeral)) else numeral
