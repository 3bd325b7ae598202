"""A file of records of any length, as one table after another."""

import codecs
import gzip
import io
import json
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import PurePath
from typing import IO, Any

from amiss.errors import Refusal, Unreadable, Unusable
from amiss.records import text
from amiss.records.csv.layout import Reading, find_layout
from amiss.records.csv.reader import RowReader
from amiss.records.formats import CSV, JSON, NDJSON, PARQUET_SIGNATURE
from amiss.records.influx import LONG_FORM, widened
from amiss.records.json.reader import read_document, read_json, read_lines
from amiss.records.table import Table, name_arrays, within_limits
from amiss.records.workbook import SIGNATURES, workbook_as_csv
from amiss.settings import Limits


@dataclass(frozen=True)
class RecordFile:
    """CSV, NDJSON, JSON, Parquet or a workbook, gzipped or not. `columns` names those of rows that have no names."""

    file: IO[bytes]
    name: str
    limits: Limits
    encoding: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    columns: Sequence[str] | None = None

    def tables(self) -> Iterator[Table]:
        """From the file's start, each time."""
        try:
            for table in self._tables():
                name_arrays(table, self.columns, "--fields")
                if table.size:
                    yield table
        except (OSError, EOFError, zlib.error) as error:
            raise Unreadable(f"the file is damaged or cut short ({error})") from None

    def _tables(self) -> Iterator[Table]:
        source: Any = gzip.GzipFile(fileobj=self.file) if _start_of(self.file).startswith(b"\x1f\x8b") else self.file
        text.refuse_other_kinds(start := _start_of(source))
        if start.startswith(PARQUET_SIGNATURE):
            from amiss.records.parquet import read_parquet

            yield from (Table([piece]) for piece in read_parquet(source, self.limits, limited=False))
        elif start.startswith(SIGNATURES):
            converted, warnings = workbook_as_csv(
                source.read(self.limits.body_bytes), self.sheet, self.decimal, self.limits
            )
            for table in self._csv_tables(text.chunks_of(converted)):
                table.warnings = warnings
                yield table
        else:
            chunks = self._as_utf8(source, start)
            head = next(chunks, b"")
            kind = _kind_of(head, PurePath(self.name.lower().removesuffix(".gz")).suffix)
            if kind == JSON:
                yield self._document(chain([head], chunks))
            elif kind == NDJSON:
                yield from (Table([piece]) for piece in read_lines(chain([head], chunks), self.limits))
            else:
                yield from self._csv_tables(chain([head], chunks))

    def _as_utf8(self, source: IO[bytes], start: bytes) -> Iterator[bytes]:
        encoding = self.encoding or json.detect_encoding(start)
        try:
            if encoding == "utf-8" and not self.encoding:  # Or it only starts like it.
                yield from map(
                    text.as_utf8, text.whole_lines(iter(partial(source.read, text.BLOCK_BYTES), b""), self.limits)
                )
            else:
                chunks = codecs.iterdecode(iter(partial(source.read, text.BLOCK_BYTES * 2), b""), _text_codec(encoding))
                yield from text.whole_lines((chunk.replace("\ufeff", "").encode() for chunk in chunks), self.limits)
        except (UnicodeError, Unreadable):
            raise Unreadable(
                "the text cannot be decoded; save it as CSV in UTF-8, or name its encoding, as in --encoding shift_jis"
            ) from None

    def _csv_tables(self, chunks: Iterator[bytes]) -> Iterator[Table]:
        head = next(chunks, b"")
        layout = find_layout(head, reading := Reading(given=tuple(self.columns or ()), decimal=self.decimal))
        reader = RowReader(layout, reading, self.limits)
        blocks = text.whole_lines(chain([head[layout.start :]], chunks), self.limits, quoted=True)
        if LONG_FORM.issubset(layout.keys):  # A record's fields lie far apart.
            yield widened(
                reader.sheet(within_limits(chain.from_iterable(map(reader.read, blocks)), self.limits)), self.limits
            )
        else:
            yield from (reader.sheet(list(reader.read(block))) for block in blocks)

    def _document(self, chunks: Iterator[bytes]) -> Table:
        whole = io.BytesIO()
        for chunk in chunks:
            if whole.tell() + whole.write(chunk) > self.limits.body_bytes:
                raise text.too_long(self.limits)
        table, options = read_json(whole.getvalue(), self.limits)
        columns = options.pop("fields", None) if table.positional else None
        if options:
            raise Unusable(
                f"the file has the option {next(iter(options))!r} beside its records; give it as a flag instead"
            )
        if columns is not None:
            if not (isinstance(columns, list) and all(isinstance(column, str) for column in columns)):
                raise Unusable('"fields" must be a list of the columns\' names')
            table.name_columns(columns)
        return table


def _start_of(file: IO[bytes]) -> bytes:
    file.seek(0)
    start = file.read(8)
    file.seek(0)
    return start


def _text_codec(encoding: str) -> str:
    try:
        "".encode(encoding)
    except LookupError:
        raise Unusable(f"{encoding!r} is not a text encoding; try utf-8 or windows-1252") from None
    return encoding


def _kind_of(head: bytes, suffix: str) -> str:
    """The suffix counts too, because a header may start with a bracket, and a log with a torn line."""
    first, _, rest = head.strip().replace(b"\r", b"\n").partition(b"\n")
    if suffix in (".ndjson", ".jsonl") and not first.startswith(b"["):
        return NDJSON
    if suffix in (".csv", ".tsv") or not first.startswith((b"{", b"[")):
        return JSON if suffix == ".json" and rest.lstrip().startswith((b"{", b"[")) else CSV
    with suppress(Refusal):
        if rest:
            read_document(first, Limits())
            return NDJSON
    return JSON if rest or b"[" in first else NDJSON
