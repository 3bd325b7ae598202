"""The formats that records arrive in, by media type."""

import io
from collections.abc import Callable, Sequence
from itertools import chain

from amiss.errors import Unsupported
from amiss.records.csv.layout import Reading, find_layout
from amiss.records.csv.reader import RowReader
from amiss.records.influx import widened
from amiss.records.json.reader import read_json, read_ndjson
from amiss.records.table import Options, Table, within_limits
from amiss.records.text import BLOCK_BYTES, as_utf8, chunks_of, whole_lines
from amiss.records.workbook import SIGNATURES, workbook_as_csv
from amiss.settings import Limits

JSON, NDJSON, CSV = "application/json", "application/x-ndjson", "text/csv"
PARQUET = "application/vnd.apache.parquet"
WORKBOOK = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
PARQUET_SIGNATURE = b"PAR1\x15"

Expected = Callable[[], Sequence[str]]
"""For a body that is scored or fed: gives the names that its model or stream knows. Without it, the body is a file."""

_NDJSON_TYPES = (NDJSON, "application/jsonl", "application/ndjson", "application/stream+json")
# Programs mix these up, so the first bytes tell which it is.
_TABLE_TYPES = (
    *(CSV, "application/csv", "text/tab-separated-values", PARQUET, "application/x-parquet"),
    *(WORKBOOK, "application/vnd.ms-excel", "application/vnd.oasis.opendocument.spreadsheet"),
)


def read_records(
    body: bytes,
    media_type: str,
    limits: Limits,
    charset: str | None = None,
    hints: Options | None = None,
    expected: Expected | None = None,
) -> tuple[Table, Options]:
    """The records in a body, and the options that stood beside them. `hints` are those known before it is read."""
    # Telegraf labels its JSON as plain text unless it is told otherwise.
    if media_type == JSON or (media_type == "text/plain" and body.startswith(b'{"metrics"')):
        return read_json(as_utf8(body, charset), limits)
    if media_type in _NDJSON_TYPES:
        return read_ndjson(as_utf8(body, charset), limits)
    if media_type not in _TABLE_TYPES:
        known = ", ".join((JSON, NDJSON, CSV, PARQUET, WORKBOOK))
        raise Unsupported(f"records cannot be read from {media_type!r}; set Content-Type to {known}")
    if body.startswith(PARQUET_SIGNATURE):
        from amiss.records.parquet import read_parquet

        return Table(within_limits(read_parquet(io.BytesIO(body), limits), limits)), {}
    hints, warnings = hints or {}, list[str]()
    reading = Reading(
        not expected, tuple(hints.get("fields", ())), tuple(expected() if expected else ()), hints.get("decimal")
    )
    if body.startswith(SIGNATURES):
        (body, warnings), charset = workbook_as_csv(body, hints.get("sheet"), reading.decimal, limits), None
    layout = find_layout(text := as_utf8(body, charset), reading)
    reader, is_short = RowReader(layout, reading, limits), len(text) < 2 * BLOCK_BYTES
    blocks = [text[layout.start :]] if is_short else whole_lines(chunks_of(text, layout.start), limits, quoted=True)
    table = widened(reader.sheet(within_limits(chain.from_iterable(map(reader.read, blocks)), limits)), limits)
    table.warnings = warnings
    return table, {}
