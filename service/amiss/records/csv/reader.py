"""Reads the lines below a CSV's header, whatever their widths, and any further tables among them."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain

import numpy as np

from amiss.errors import Unreadable
from amiss.records.cells import quote
from amiss.records.choice import CLOCK_NAME
from amiss.records.csv.layout import (
    ANNOTATIONS,
    Layout,
    Reading,
    has_label_of,
    is_missing,
    is_word,
    names_of,
    split_rows,
)
from amiss.records.csv.regular import read_regular
from amiss.records.csv.sheet import MAY_READ_BOTH_WAYS, Sheet
from amiss.records.faults import Faults, NoRecord, too_many, wrong_width
from amiss.records.pacing import in_pieces
from amiss.records.pieces import Columns, Piece
from amiss.records.spelling import COMMA, POINT, read_number
from amiss.records.text import BLOCK_BYTES
from amiss.records.times import is_time
from amiss.settings import Limits

_QUOTED_DECIMAL_COMMA = re.compile(rb'"-?(?:\d++,(?:\d\d?|\d{4,}+)[ "%]|(?:0|\d++\.[\d.]++),\d)')
_RULED = re.compile("[-+:]+")
_ROWS_COMPARED = 100


class RowReader:
    """Takes one block of lines after another."""

    def __init__(self, layout: Layout, reading: Reading, limits: Limits) -> None:
        self._layout = self._first_layout = layout
        self._reading, self._limits = reading, limits
        self._by_a_person = reading.is_file or bool(layout.titles)
        self._lines, self._last_line = 0, b""
        self._doubts = {COMMA} if reading.decimal == "comma" else set()

    def sheet(self, pieces: list[Piece]) -> Sheet:
        """Of what was read last."""
        return Sheet(pieces, self._layout, self._reading, frozenset(self._doubts), self._last_line)

    def read(self, block: bytes) -> Iterator[Piece]:
        if b"\0" in block:
            raise Unreadable("the CSV holds a NUL byte, so it is not text; save the file as CSV")
        if len(block) > 4 * BLOCK_BYTES and block.count(self._layout.delimiter.encode()) > self._limits.values:
            raise too_many("values", self._limits)
        if self._layout.delimiter == ",":
            self._doubts.update(COMMA * bool(b'"' in block and _QUOTED_DECIMAL_COMMA.search(block)))
        elif b"," in block:
            self._doubts.add(COMMA)
        elif self._by_a_person and not self._doubts and _may_group_by_points(block):
            self._doubts.add(POINT)
        self._last_line = block[-4096:].rstrip().rpartition(b"\n")[2] if self._by_a_person else b""
        regular = read_regular(block, self._layout)
        self._lines += regular.size if regular else 0
        yield from [regular] if regular else self._read_any(block)

    def _read_any(self, block: bytes) -> Iterator[Piece]:
        records: list[list[str]] = []
        blanks = rows = 0
        after_blank, first = False, self._first_layout
        for row in chain.from_iterable(in_pieces(self._rows(block))):
            # A quoted empty cell in a lone column is a missing value; any other row of nothing is a blank line.
            if not "".join(row).strip() and not (row == [""] and len(self._layout.keys) == 1 and b'""' in block):
                blanks, after_blank = blanks + 1, True
                continue
            rows, is_set_apart, after_blank = rows + 1, after_blank and 2 * blanks <= rows, False
            cells = [] if self._is_plainly_a_record(row) else list(map(str.strip, row))
            are_words = bool(cells) and not any(map(read_number, cells))
            if are_words and (cells in first.titles or cells == first.units):
                continue
            if cells and (keys := self._names_in(cells, are_words, is_set_apart, records)):
                yield self._piece(records)
                records, self._layout = [], self._layout._replace(keys=keys)
            elif are_words and self._is_note(cells, is_set_apart):
                after_blank = is_set_apart  # It may be the next table's title.
            else:
                records.append(row)
                if len(records) * len(self._layout.keys) > 1 << 19:
                    yield self._piece(records)
                    records = []
        yield self._piece(records)

    def _rows(self, block: bytes) -> Iterator[list[str]]:
        reader, before = split_rows(io.StringIO(block.decode(), newline=""), self._layout.delimiter, True), self._lines
        try:
            for row in reader:
                self._lines = before + reader.line_num
                yield row
        except csv.Error as error:
            place = f"{self._lines + 1:,} lines below the header"
            raise Unreadable(f"not valid CSV, {place}: {error}; look for a stray quotation mark") from None

    def _is_plainly_a_record(self, row: list[str]) -> bool:
        at, keys = next(iter(self._layout.numeric), 0), self._layout.keys
        has_number = at < len(row) and row[at].isascii() and row[at].replace(",", "").replace(".", "").isdigit()
        return isinstance(keys, range) or (has_number and row[0] not in keys[:1])

    def _names_in(
        self, cells: list[str], are_words: bool, is_set_apart: bool, above: list[list[str]]
    ) -> Sequence[str] | range:
        """If the row is a header. Any other row of words is a bad record, whatever the numbers around it are."""
        names, keys = [cell.removeprefix("# ") for cell in cells if cell], self._layout.keys
        if cells == self._first_layout.header and (are_words or len(cells) > 1):
            return self._first_layout.keys
        if len(set(names)) < max(len(names), 2) or cells[0] in ANNOTATIONS:
            return ()
        if cells[0] in keys[:1] and CLOCK_NAME.search(cells[0]):  # Then its other names may be numbers, such as 95%.
            return names_of(cells)
        if not (are_words and all(map(is_word, names)) and (len(names) > 2 or len(names) == len(cells))):
            return ()
        is_new_table = self._reading.is_file and is_set_apart
        if is_new_table and any(has_label_of(cells, record) for record in above[-_ROWS_COMPARED:]):
            return ()
        return names_of(cells) if is_new_table or not set(names).isdisjoint(keys) else ()

    def _is_note(self, cells: list[str], is_set_apart: bool) -> bool:
        """A comment, a ruled line, or a title or footnote of its own."""
        if _RULED.fullmatch("".join(cells)) and "---" in max(cells, key=len):
            return True
        is_comment = cells[0].startswith(("#", "```")) and not cells[0].endswith("!")
        is_lone = is_set_apart and len(self._layout.keys) > 1 and not any(cells[1:])
        return not is_missing(cells[0]) and (is_comment or is_lone)

    def _is_message(self, cells: list[str]) -> bool:
        """Whether a line stops short of the last column of numbers, and has words in place of a value."""
        numeric = self._layout.numeric
        if not (self._reading.is_file and numeric and 0 < len(cells) <= max(numeric[-1], 1)):
            return False
        texts = [
            cell for at, cell in enumerate(map(str.strip, cells)) if at in numeric or " " in cell * (len(cells) == 1)
        ]
        return any(not (is_missing(cell) or read_number(cell) or is_time(cell)) for cell in texts)

    def _piece(self, rows: list[list[str]]) -> Piece:
        layout, keys, broken = self._layout, self._layout.keys, Faults()
        # Spreadsheets leave off empty cells at the end of a row, or add more. Between spaces, any cell may be the gap.
        fewest = min(layout.width, len(keys)) if layout.delimiter == " " else 0
        for place, row in [(place, row) for place, row in enumerate(rows) if len(row) != len(keys) or not row[-1]]:
            written = len(row)
            while row and not row[-1].strip():
                row.pop()
            if len(row) < len(keys) and self._is_message(row):
                broken[place] = NoRecord(None, f"{quote(layout.delimiter.join(row))} is no record")
            elif len(row) > len(keys) or written < fewest:
                broken[place] = wrong_width(written, len(keys))
            rows[place] = [""] * len(keys) if place in broken else row + [""] * (len(keys) - len(row))
        # A string for each cell would take ten times the room.
        joined = ["\0".join(map(str.strip, cells)) for cells in zip(*rows, strict=True)]
        columns = {key: partial(text.split, "\0") for key, text in zip(keys, joined, strict=False)}
        return Columns(len(rows), keys, columns or {key: [] for key in keys}, broken=broken)


def _may_group_by_points(block: bytes) -> bool:
    """The pattern is slow on text full of points, so it waits for one whose digits seem to end after the third."""
    codes = np.frombuffer(block + b"\n", np.uint8)
    is_digit = codes - ord("0") < 10
    suspects = (codes[:-4] == ord(POINT)) & is_digit[1:-3] & is_digit[2:-2] & is_digit[3:-1] & ~is_digit[4:]
    return bool(suspects.any() and MAY_READ_BOTH_WAYS.search(block.decode()))
