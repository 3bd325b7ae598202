"""A file of records of any length, as one table after another."""

import codecs
import gzip
import io
import json
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import PurePath

from amiss.errors import Refusal, TooLarge, Unreadable, Unusable
from amiss.records.csv.reader import read_layout, read_rows
from amiss.records.formats import CSV, JSON, NDJSON
from amiss.records.json.reader import read_json, read_ndjson
from amiss.records.table import RECORD_LISTS, Table, name_arrays
from amiss.settings import Limits

PIECE_CHARACTERS = 1 << 19

_LONGEST_CELL = 1 << 17
# A cell that starts with a quotation mark. The group is its closing one, or empty if the text ends inside it.
_QUOTED_CELL = re.compile(r'"(?<![^;\t,| \r\n]")[^"]*+(?:""[^"]*+)*+("?)')


def read_tables(
    file: io.BufferedReader,
    name: str,
    limits: Limits,
    *,
    encoding: str | None = None,
    decimal: str | None = None,
    columns: Sequence[str] | None = None,
) -> Iterator[Table]:
    """The records of a CSV, NDJSON or JSON file, gzipped or not. `columns` names those of rows that have no names."""
    records = 0
    try:
        with _as_text(file, encoding) as text:
            for table in _tables(text, name, limits, decimal):
                name_arrays(table, columns, "--fields")
                if table.size:
                    yield table
                records += table.size
    except UnicodeError as error:
        raise Unreadable(
            f"the text cannot be decoded ({getattr(error, 'reason', error)}); save it as CSV or NDJSON in UTF-8, "
            "or name its encoding, as in --encoding windows-1252"
        ) from None
    except (OSError, EOFError, zlib.error) as error:
        raise Unreadable(f"the file is damaged or cut short ({error})") from None
    except Refusal as refusal:
        raise type(refusal)(f"counting from record {records:,}: {refusal}") if records else refusal from None


def _as_text(file: io.BufferedReader, encoding: str | None) -> io.TextIOWrapper:
    source = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
    try:
        return io.TextIOWrapper(source, encoding or json.detect_encoding(source.peek(4)), newline="")
    except LookupError:
        raise Unusable(f"{encoding!r} is not a text encoding; try utf-8 or windows-1252") from None


def _tables(text: io.TextIOWrapper, name: str, limits: Limits, decimal: str | None) -> Iterator[Table]:
    def line() -> str:
        if len(found := text.readline(limits.body_bytes)) == limits.body_bytes:
            raise _too_long(limits)
        return found

    head = (text.read(PIECE_CHARACTERS) + line()).removeprefix(codecs.BOM_UTF8.decode())
    kind = _kind_of(head, PurePath(name.lower().removesuffix(".gz")).suffix)
    blocks = chain([head], iter(lambda: text.read(PIECE_CHARACTERS) + line(), ""))
    if kind == JSON:
        yield _document(head + text.read(limits.body_bytes), limits)
    elif kind == NDJSON:
        yield from (read_ndjson(piece.encode(), limits)[0] for piece in _pieces(blocks, lambda _: False))
    else:
        layout = read_layout(head)
        blocks = chain([next(blocks)[layout.start :]], blocks)
        yield from (read_rows(piece.encode(), layout, limits, decimal) for piece in _pieces(blocks, _ends_in_a_cell))


def _kind_of(head: str, suffix: str) -> str:
    """The suffix counts too, because a header may start with a bracket, and a log with a torn line."""
    first, _, rest = head.strip().replace("\r", "\n").partition("\n")
    if suffix in (".ndjson", ".jsonl") and not first.startswith("["):
        return NDJSON
    if suffix in (".csv", ".tsv") or not first.startswith(("{", "[")):
        return CSV
    with suppress(ValueError, RecursionError):
        record = json.loads(first)
        if rest or (isinstance(record, dict) and not record.keys() & RECORD_LISTS):
            return NDJSON
    return JSON


def _pieces(blocks: Iterator[str], unfinished: Callable[[str], bool]) -> Iterator[str]:
    """Whole records, and never just a few: a short tail could not show its decimal mark, nor outvote a torn line."""
    piece = next(blocks)
    for block in blocks:
        if len(block) < PIECE_CHARACTERS or unfinished(piece):
            piece += block
        else:
            yield piece
            piece = block
    yield piece


def _ends_in_a_cell(text: str) -> bool:
    """Whether the last line break is inside quotation marks. Past the longest cell, it is a stray mark instead."""
    last = max(_QUOTED_CELL.finditer(text), key=re.Match.start, default=None)
    return last is not None and not last[1] and len(last[0]) < _LONGEST_CELL


def _document(text: str, limits: Limits) -> Table:
    if len(text) > limits.body_bytes:
        raise _too_long(limits)
    table, options = read_json(text.encode(), limits)
    columns = options.pop("fields", None) if table.positional else None
    if options:
        raise Unusable(f"the file has the option {next(iter(options))!r} beside its records; give it as a flag instead")
    if columns is not None:
        if not (isinstance(columns, list) and all(isinstance(column, str) for column in columns)):
            raise Unusable('"fields" must be a list of the columns\' names')
        table.name_columns(columns)
    return table


def _too_long(limits: Limits) -> TooLarge:
    return TooLarge(
        f"a line or a JSON document is longer than {limits.named('body_bytes')}; save the records one a line"
    )
