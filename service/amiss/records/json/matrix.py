"""A shortcut for a large body whose records are bare numbers, or even rows of them.

It gives None at the first thing that it does not expect, and then the general reader takes the body.
"""

import re
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from amiss.records.cells import Column
from amiss.records.faults import too_many
from amiss.records.json.numerals import NOT_ALL_NUMBERS, PIECE_BYTES, parse_lazily
from amiss.records.json.outline import outline_of
from amiss.records.pacing import paced
from amiss.records.table import RECORD_LISTS, Grid, Table
from amiss.settings import Limits

STAND_IN = secrets.token_hex(8)

# The first group is the list's bracket, and the second that of its first row.
_LIST = rb"\s*+(\[)\s*+(\[?)\s*+[-\d]"
_BARE_LIST, _NAMED_LIST = re.compile(_LIST), re.compile(rb'"(?:%b)"\s*+:%b' % ("|".join(RECORD_LISTS).encode(), _LIST))
_AFTER_A_NUMBER, _AFTER_A_ROW = re.compile(rb","), re.compile(rb"\]\s*+,")
_MOST_BYTES_BEFORE_THE_LIST = 1 << 14
_LONGEST_PIECE = 2 * PIECE_BYTES


class Matrix(Grid):
    """Even rows of finite numbers. `read_again` takes the slow way, for a key's exact text."""

    def __init__(self, values: np.ndarray, read_again: Callable[[], Table]) -> None:
        super().__init__(len(values), values.shape[1], None)
        self._values, self._read_again = values, read_again

    @cached_property
    def _as_posted(self) -> Table:
        return self._read_again()

    def cells(self, name: str) -> Sequence[Any]:
        self._as_posted.name_columns(self.names)
        return self._as_posted.cells(name)

    def _read_column(self, name: str) -> Column:
        position = self.position(name)
        values = np.full(self.size, np.nan) if position is None else self._values[:, position]
        return Column(values, np.zeros(self.size, bool))

    def _clean_numbers(self, names: Sequence[str]) -> np.ndarray | None:
        return self._values if tuple(names) == tuple(self.names) and not self.broken else None


def read_matrix(text: bytes, limits: Limits) -> tuple[np.ndarray, bytes] | None:
    """The numbers, and the body with `STAND_IN` as the only item of their list.

    Whether that list is really the records is for the caller to see, by reading the rest.
    """
    found = _BARE_LIST.match(text) or _NAMED_LIST.search(text, 0, _MOST_BYTES_BEFORE_THE_LIST)
    if found is None:
        return None
    start, has_rows = found.end(1), bool(found[2])
    next_name = text.find(b'"', start)
    end = text.rfind(b"]", start, next_name if next_name > 0 else len(text))
    parts, records = list[np.ndarray](), 0
    for piece in paced(_pieces(text, start, end, _AFTER_A_ROW if has_rows else _AFTER_A_NUMBER)):
        part = _read_even(piece, has_rows)
        if part is None or (parts and part.shape[1] != parts[0].shape[1]):
            return None
        parts.append(part)
        if (records := records + len(part)) > limits.records:
            raise too_many("records", limits)
        if records * part.shape[1] > limits.values + limits.records:
            raise too_many("values", limits)
    values = parts[0] if len(parts) == 1 else np.concatenate(parts)
    return values, b'%b"%b"%b' % (text[:start], STAND_IN.encode(), text[end:])


def _pieces(text: bytes, start: int, end: int, between_records: re.Pattern[bytes]) -> Iterator[bytes]:
    """Each is a list of some of the records."""
    while cut := between_records.search(text, start + PIECE_BYTES, end):
        yield b"[%b]" % text[start : cut.end() - 1]
        start = cut.end()
    yield b"[%b]" % text[start : max(start, end)]


def _read_even(piece: bytes, has_rows: bool) -> np.ndarray | None:
    if len(piece) > _LONGEST_PIECE:
        return None  # One row is so long that it must be held to the limits before it is parsed.
    with suppress(*NOT_ALL_NUMBERS, ZeroDivisionError):
        records = parse_lazily(piece)
        values = np.frombuffer(records.as_buffer(of_type="d"))
        count, width = len(records), len(values) // len(records)
        # The buffer flattens ragged and nested rows without complaint; the outline shows them.
        row = b"[%b]" % (b"," * (width - 1)) if has_rows else b""
        if width and outline_of(piece) == b"[%b%b]" % ((row + b",") * (count - 1), row):
            return values.reshape(count, width)
    return None
