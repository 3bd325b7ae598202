"""The formats that records arrive in, by media type."""

import codecs
import json
from collections.abc import Callable

from amiss.errors import Unreadable, Unsupported
from amiss.records.csv.reader import read_csv
from amiss.records.faults import too_many
from amiss.records.json.reader import read_json, read_ndjson
from amiss.records.table import Options, Table
from amiss.settings import Limits

JSON, NDJSON, CSV = "application/json", "application/x-ndjson", "text/csv"

# Each reader takes UTF-8, the limits, and those options that are known before the body is read.
READERS: dict[str, Callable[[bytes, Limits, Options], tuple[Table, Options]]] = {
    JSON: lambda text, limits, _: read_json(text, limits),
    NDJSON: lambda text, limits, _: read_ndjson(text, limits),
    CSV: read_csv,
}
_OTHER_NAMES = {
    "application/jsonl": NDJSON,
    "application/ndjson": NDJSON,
    "application/csv": CSV,
    "text/tab-separated-values": CSV,
}
# Python has these codecs too, and some of them take quadratic time.
_NOT_CHARACTER_SETS = ("punycode", "idna", "unicode-escape", "raw-unicode-escape", "utf-7")


def read_records(
    body: bytes, media_type: str, limits: Limits, charset: str | None = None, hints: Options | None = None
) -> tuple[Table, Options]:
    """The records in a body, and the options that stood beside them."""
    if media_type == "text/plain" and body.startswith(b'{"metrics"'):
        media_type = JSON  # Telegraf labels its JSON so unless it is told otherwise.
    reader = READERS.get(_OTHER_NAMES.get(media_type, media_type))
    if reader is None:
        raise Unsupported(f"records cannot be read from {media_type!r}; set Content-Type to {', '.join(READERS)}")
    table, options = reader(as_utf8(body, charset), limits, hints or {})
    if table.size > limits.records:
        raise too_many("records", limits)
    return table, options


def as_utf8(body: bytes, charset: str | None = None) -> bytes:
    try:
        if charset and codecs.lookup(charset).name in _NOT_CHARACTER_SETS:
            raise LookupError(f"unknown encoding: {charset}")
        encoding = charset or json.detect_encoding(body)
        if encoding == "utf-8" and body.isascii():
            return body  # Spares two copies of a large one.
        return body.decode(encoding).removeprefix("\ufeff").encode()
    except (LookupError, ValueError) as error:
        raise Unreadable(
            f"the text cannot be decoded ({error}); save it as UTF-8, or name its encoding, "
            "as in Content-Type: text/csv; charset=windows-1252"
        ) from None
