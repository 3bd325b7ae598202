"""Cuts the lines below a CSV's header into rows of one width."""

import csv
import io
import string
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from amiss.errors import TooLarge, Unreadable
from amiss.records.csv.layout import DELIMITERS, Layout, split_rows
from amiss.records.csv.spelling import BETWEEN_CELLS
from amiss.records.faults import Faults, too_many, wrong_width
from amiss.records.json.numerals import PIECE_BYTES
from amiss.records.pacing import in_pieces, paced
from amiss.records.table import MOST_COLUMNS
from amiss.settings import Limits

NUL = BETWEEN_CELLS.encode()

_NEVER_BLANK = (string.ascii_letters + string.digits + "+-.:/_").encode()


class Cut(NamedTuple):
    pieces: list[bytes]
    """Whole rows, in which every cell ends in `separator`. A string for each cell would take ten times the room."""
    separator: bytes
    size: int
    width: int
    broken: Faults


def cut_even_lines(text: bytes, layout: Layout, limits: Limits) -> Cut | None:
    r"""A shortcut for text that has no quotation mark, no blank row and no row of another width.

    >>> cut_even_lines(b"a;1\r\nb;2", Layout(";", ["host", "load"], 0), Limits())
    Cut(pieces=[b'a;1;b;2;'], separator=b';', size=2, width=2, broken={})
    """
    if b'"' in text or NUL in text or layout.delimiter not in DELIMITERS:
        return None
    if b"\r" in text:
        if _has_bare_returns(text):
            return None
        text = text.replace(b"\r", b"")
    if not text.endswith(b"\n") or text.endswith(b"\n\n"):
        text = text.rstrip(b"\n") + b"\n"
    delimiter = layout.delimiter.encode()
    width = len(layout.header) if layout.header else text.count(delimiter, 0, text.find(b"\n")) + 1
    pieces, size = [], 0
    _check_size(size, width, limits)
    for lines in paced(_some_lines(text)):
        if not (count := _count_even_lines(lines, delimiter, width)):
            return None
        _check_size(size := size + count, width, limits)
        pieces.append(lines.replace(b"\n", delimiter))
    return Cut(pieces, delimiter, size, width, {})


def cut_any_lines(text: bytes, layout: Layout, limits: Limits) -> Cut:
    if NUL in text:
        raise Unreadable("the CSV holds a NUL byte, so it is not text; save the file as CSV")
    if len(text) > limits.values and text.count(layout.delimiter.encode()) > 2 * limits.values:
        raise too_many("values", limits)
    pieces, size, width = [], 0, len(layout.header or ())
    broken: Faults = {}
    for rows in filter(None, _rows_with_content(text, layout)):
        width = width or len(rows[0])
        _check_size(size + len(rows), width, limits)
        for place in [place for place, row in enumerate(rows) if len(row) != width]:
            # Spreadsheets leave off empty cells at the end of a row, or add more of them.
            if "".join(rows[place][width:]).strip():
                broken[size + place], rows[place] = wrong_width(len(rows[place]), width), []
            rows[place] = (rows[place] + [""] * width)[:width]
        pieces.append(BETWEEN_CELLS.join(map(BETWEEN_CELLS.join, rows)).encode() + NUL)
        size += len(rows)
    return Cut(pieces, NUL, size, width, broken)


def _has_bare_returns(text: bytes) -> bool:
    codes = np.frombuffer(text, np.uint8)
    return bool(np.count_nonzero((codes[:-1] == ord("\r")) & (codes[1:] != ord("\n"))))


def _some_lines(text: bytes) -> Iterator[bytes]:
    start = 0
    while start < len(text):
        end = text.find(b"\n", start + PIECE_BYTES) + 1 or len(text)
        yield text[start:end]
        start = end


def _count_even_lines(lines: bytes, delimiter: bytes, width: int) -> int:
    """0 if any of them has another width, or may be blank."""
    codes = np.frombuffer(lines, np.uint8)
    starts = np.concatenate(([0], (codes[:-1] == ord("\n")).nonzero()[0] + 1))
    is_delimiter = codes == ord(delimiter)
    if np.count_nonzero(is_delimiter) != len(starts) * (width - 1) or codes[starts].tobytes().strip(_NEVER_BLANK):
        return 0
    # A narrow count is quick. With the total right, one that wrapped round would leave another line short.
    by_line = np.add.reduceat(is_delimiter.view(np.uint8), starts, dtype=np.min_scalar_type(width))
    return 0 if np.count_nonzero(by_line != width - 1) else len(starts)


def _rows_with_content(text: bytes, layout: Layout) -> Iterator[list[list[str]]]:
    reader = split_rows(io.TextIOWrapper(io.BytesIO(text), "utf-8", newline=""), layout.delimiter, strict=True)
    # A quoted empty cell in a lone column is a missing value; any other row of nothing is a blank line.
    missing = [""] if len(layout.header or ()) == 1 and b'""' in text else None
    try:
        for piece in in_pieces(reader):
            yield [row for row in piece if "".join(row).strip() or row == missing]
    except csv.Error as error:
        raise Unreadable(
            f"not valid CSV, {reader.line_num:,} lines below the header: {error}; look for a stray quotation mark"
        ) from None


def _check_size(size: int, width: int, limits: Limits) -> None:
    if width > MOST_COLUMNS:
        raise TooLarge(f"the CSV has more columns than the limit of {MOST_COLUMNS:,}; send a record a line")
    if size > limits.records:
        raise too_many("records", limits)
    if size * width > 2 * limits.values:
        raise too_many("values", limits)
