"""Reads JSON and NDJSON."""

import math
import re
import secrets
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain, pairwise, takewhile
from typing import Any

import msgspec
import orjson

from amiss.errors import Unreadable, Unusable
from amiss.records.faults import Fault, Faults, NoRecord, too_many
from amiss.records.json.outline import check_size, cuts_of
from amiss.records.json.series import read_series, records_of_export
from amiss.records.json.typed import LONGEST_TEXT, read_typed
from amiss.records.pacing import in_pieces, paced
from amiss.records.pieces import Piece, compacted, piece_of
from amiss.records.table import RECORD_LISTS, Options, Table, within_limits
from amiss.records.text import BLOCK_BYTES, chunks_of, whole_lines
from amiss.settings import Limits

_WORTH_A_SHORTCUT_BYTES = 1024
_BROKEN_LINES_THAT_MEAN_NO_NDJSON = 1000
_STAND_IN = secrets.token_hex(8)
_LIST = re.compile(rb'\A\s*+(?=\[)|"(?:records|points|metrics|result|MetricDataResults)"\s*+:\s*+(?=\[)')
_AFTER_A_RECORD = re.compile(rb"[\]}],")
_MAY_BE_MENDED = re.compile(rb"NaN|Infinity|\\u[dD]|\d(?:[eE]\+?\d{3}|\d{300})")
_TOKEN = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|NaN|-?Infinity|-?\d[\d.eE+-]*+')
_HALF_A_PAIR = re.compile(rb"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..", re.IGNORECASE)


def read_json(text: bytes, limits: Limits) -> tuple[Table, Options]:
    found = len(text) > _WORTH_A_SHORTCUT_BYTES and _LIST.search(text, 0, 1 << 16)
    if found and (read := _read_list_apart(text, found.end(), limits)):
        return read
    check_size(text, limits)
    records, options = records_and_options(_parse(text))
    return Table(within_limits([_piece(records)], limits)), _plain(options)


def _read_list_apart(text: bytes, start: int, limits: Limits) -> tuple[Table, Options] | None:
    """The list at `start`, if a look at the rest of the text shows that it holds the records."""
    cuts = [text.rfind(b"]")]
    if not (typed := _read_all_typed(text, start, cuts[0], limits)):
        cuts = cuts_of(text, start, limits, above=text.count(b"{", 0, start) - text.count(b"}", 0, start))
    rest = b'%b["%b"%b' % (text[:start], _STAND_IN.encode(), text[cuts[-1] :])
    check_size(rest, limits)
    records, options = records_and_options(_parse(rest))
    if records != [_STAND_IN]:
        return None
    pieces = typed or (_read_items(text, *around) for around in pairwise([start, *cuts]))
    return Table(within_limits(pieces, limits)), _plain(options)


def _read_all_typed(text: bytes, start: int, end: int, limits: Limits) -> list[Piece]:
    """Empty unless all the records are flat and alike. It guesses where one ends: a wrong cut would not parse."""
    cuts = [start]
    while end - start > LONGEST_TEXT and (at := cuts[-1] + BLOCK_BYTES) < end:
        if not (found := _AFTER_A_RECORD.search(text, at, min(at + BLOCK_BYTES, end))):
            break
        cuts.append(found.end() - 1)
    spans = list(pairwise([*cuts, end]))
    if any(before - after >= LONGEST_TEXT for after, before in spans):
        return []
    # The last goes first, since it fails if the bracket at `end` is another list's.
    read = (read_typed(b"[%b]" % text[after + 1 : before]) for after, before in spans[::-1])
    pieces = within_limits(takewhile(bool, read), limits)  # type: ignore[arg-type]
    return pieces[::-1] if len(pieces) == len(spans) else []


def _read_items(text: bytes, after: int, before: int) -> Piece:
    """Those between two of a list's brackets and commas."""
    items = b"[%b]" % text[after + 1 : before]
    piece = read_typed(items) or compacted(_piece(_parse(items, after)))
    if not items[1:-1].strip() and ord(",") in (text[after], text[before]):
        raise Unreadable(f"not valid JSON: a comma too many (byte {after})")
    return piece


def records_and_options(document: Any) -> tuple[list[Any], Options]:
    if type(document) is list:
        return document, {}
    names = [name for name in RECORD_LISTS if name in document] if type(document) is dict else []
    if len(names) > 1:
        raise Unusable(f"{names[0]!r} and {names[1]!r} are two names for one list; send only one")
    if names and type(document[names[0]]) is list:
        return document.pop(names[0]), document
    if (records := records_of_export(document)) is not None:
        return records, {}
    if type(document) is dict and not names:
        if all(type(value) is list for value in document.values()):
            raise Unusable('the body has no "records"; send them as in {"records": [{"weight": 77}, {"weight": 58}]}')
        return [document], {}
    raise Unusable('the records must be a list, as in {"records": [{"weight": 77}, {"weight": 58}]}')


def read_ndjson(text: bytes, limits: Limits) -> tuple[Table, Options]:
    marks = (sum(map(chunk.count, b",[{")) for chunk in paced(chunks_of(text)))
    if len(text) > limits.values and sum(marks) > 2 * (limits.values + limits.records):
        raise too_many("values", limits)
    if _WORTH_A_SHORTCUT_BYTES < len(text) <= LONGEST_TEXT and (whole := read_typed(text, lines=True)):
        return Table(within_limits([whole], limits)), {}
    pieces = (
        read_lines(chunks_of(text), limits)
        if len(text) > _WORTH_A_SHORTCUT_BYTES
        else [_read_each_line(text, limits, True)]
    )
    return Table(within_limits(pieces, limits)), {}


def read_lines(chunks: Iterator[bytes], limits: Limits) -> Iterator[Piece]:
    """A piece for each block of lines."""
    for number, block in enumerate(whole_lines(chunks, limits)):
        yield read_typed(block, lines=True) or compacted(_read_each_line(block, limits, is_first=not number))


def _read_each_line(block: bytes, limits: Limits, is_first: bool) -> Piece:
    lines = list(filter(bytes.strip, block.splitlines()))
    records: list[Any] = []
    broken: Faults = {}
    for index, line in enumerate(chain.from_iterable(in_pieces(lines, 1000))):
        try:
            check_size(line, limits)
            records.append(_parse(line))
        except Unreadable as error:
            records.append(None)
            broken[index] = _line_fault(str(error), line.lstrip()[:1].isalpha() and b" " in line)
            if is_first and len(broken) == min(len(lines), _BROKEN_LINES_THAT_MEAN_NO_NDJSON) == len(records):
                raise Unreadable(f"no line of the body is a JSON record: {broken[0].sentence(0)}") from None
    return _piece(records, broken)


@lru_cache(256)
def _line_fault(message: str, is_prose: bool) -> Fault:
    return NoRecord(None, "a line of words is no record") if is_prose else Fault(None, message)


def read_document(text: bytes, limits: Limits) -> Any:
    """A JSON text that holds no records: settings, or a model to import."""
    check_size(text, limits)
    return _plain(_parse(text))


def _piece(records: list[Any], broken: Faults | None = None) -> Piece:
    return (not broken and read_series(records)) or piece_of(records, broken)


def _plain(document: Any) -> Any:
    """With no whole number past 64 bits. Only a record's key needs one, and no reply could hold it."""
    try:
        return document and orjson.loads(msgspec.json.encode(document))
    except orjson.JSONDecodeError:
        raise Unusable("a number is too large; send one below 1e308") from None


def _parse(text: bytes, offset: int = 0) -> Any:
    """`offset` is where the text lies in the body, for the message."""
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError):
        return _parse_mended(text, offset)


def _parse_mended(text: bytes, offset: int) -> Any:
    try:
        return msgspec.json.decode(_TOKEN.sub(_mended, text) if _MAY_BE_MENDED.search(text) else text)
    except (ValueError, RecursionError) as error:
        hint = "; for a record a line, send application/x-ndjson" if "trailing characters" in str(error) else ""
        cause = re.sub(r"(?<=byte )\d+", lambda byte: str(int(byte[0]) + offset), str(error))
        raise Unreadable(f"not valid JSON: {cause.removeprefix('JSON is malformed: ')}{hint}") from None


def _mended(token: re.Match[bytes]) -> bytes:
    """Python's own json.dumps writes a bare NaN, and a log line may be cut inside a surrogate pair.

    With the first kept as text and the second dropped, neither spoils more than its record.
    """
    if token[0].startswith(b'"'):
        return _HALF_A_PAIR.sub(rb"\1", token[0])
    with suppress(ValueError):
        return token[0] if math.isfinite(float(token[0])) else b'"%b"' % token[0]
    return token[0]
