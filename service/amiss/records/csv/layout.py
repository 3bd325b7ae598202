"""Finds a CSV's delimiter and header, under whatever title was saved above them."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from amiss.records.csv.spelling import spells_number

if TYPE_CHECKING:
    from _csv import Reader

# In order of preference, where all else is equal.
DELIMITERS = ";\t,|"
_DECLARED_DELIMITER = re.compile(r'"?sep=([^"\r\n])"?[\r\n]')
# What stands above a number and yet is no name: a unit, or a value that is missing.
_NOT_A_NAME = re.compile(
    r"[(\[].*[)\]]|[-?%]*|#.*|°.?|n/?a|nan|null|none|true|false|error|timeout|[kmcµn]?[gms]|[kmgt]i?b|sec",
    re.IGNORECASE,
)
_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|.+")
_HEAD_CHARACTERS = 1 << 20
_HEAD_ROWS = 100
_RECORDS_TO_SEE = 5


class Layout(NamedTuple):
    delimiter: str
    header: list[str] | None
    """None if the first row is already a record."""
    start: int
    """Where in the text the records begin."""


class _Row(NamedTuple):
    cells: list[str]
    start: int
    end: int
    has_number: bool
    spaced: bool
    """Whether a space follows a delimiter, as in prose."""
    after_blank: bool

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")


def find_layout(text: str, names: Collection[str] = ()) -> Layout:
    r"""`names` are those that the caller gave: either some of the header's, or of all the columns if there is none.

    >>> find_layout("Weights, 1990\n\nweight;height\n77,5;182\n")
    Layout(delimiter=';', header=['weight', 'height'], start=29)
    """
    head = text[:_HEAD_CHARACTERS]
    declared = _DECLARED_DELIMITER.match(head)
    start, delimiters = (
        (declared.end(), declared[1]) if declared else (0, [each for each in DELIMITERS if each in head])
    )
    splits = [(delimiter, *_split_head(head, delimiter, start, names)) for delimiter in delimiters]
    if len(splits) > 1:
        splits.sort(key=lambda split: _fit(*split[1:]), reverse=True)
    # Where nothing splits the header there is one column, and its commas are decimal.
    if not splits or not (declared or len((splits[0][2] or _first(splits[0][1])).cells) > 1):
        splits = [(DELIMITERS[0], *_split_head(head, DELIMITERS[0], start, names))]
    delimiter, rows, header = splits[0]
    if header is None:
        return Layout(delimiter, None, rows[0].start) if rows else Layout(delimiter, [], len(head))
    return Layout(delimiter, _names(header.cells), header.end)


def split_rows(lines: Iterable[str], delimiter: str, strict: bool = False) -> "Reader":
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _first(rows: list[_Row]) -> _Row:
    return rows[0] if rows else _Row([], 0, 0, False, False, False)


def _fit(rows: list[_Row], header: _Row | None) -> tuple[bool, float, int]:
    """How well a delimiter did: whether it splits the header, how many cells below are numbers, how early that is."""
    top = header or _first(rows)
    below = [row.cells for row in rows if row.start > top.start]
    numbers = [sum(map(spells_number, cells)) / len(cells) for cells in below if len(cells) > 1]
    return len(top.cells) > 1, sum(numbers) / max(len(below), 1), -top.start


def _split_head(head: str, delimiter: str, start: int, names: Collection[str]) -> tuple[list[_Row], _Row | None]:
    """The rows down to the first few records, and the header among them."""
    end = start

    def lines() -> Iterator[str]:
        nonlocal end
        for line in _LINE.finditer(head, end):
            end = line.end()
            yield line[0]

    rows: list[_Row] = []
    after_blank, alike = False, 0
    for raw in islice(split_rows(lines(), delimiter), _HEAD_ROWS):
        cells = list(map(str.strip, raw))
        if any(cells):
            row = _Row(
                cells, start, end, any(map(spells_number, cells)), f"{delimiter} " in head[start:end], after_blank
            )
            alike = alike + 1 if row.has_number and rows and len(cells) == len(rows[-1].cells) else 0
            rows.append(row)
            only_numbers = alike == 1 and all(map(spells_number, cells))  # No note looks like that.
            if (only_numbers or alike >= _RECORDS_TO_SEE) and not all(row.has_number for row in rows):
                break
        after_blank, start = not any(cells), end
    named = (row for row in rows if names and all(name in row.cells for name in names))
    header = next(named, None) or (_header_among(rows) if rows else None)
    is_record = header and header.has_number and len(names) == len(header.cells) and not set(names) & set(header.cells)
    return rows, None if is_record else header


def _header_among(rows: list[_Row]) -> _Row | None:
    """The first of the fullest rows of words above the records, unless that is plainly a title."""
    records = [row for row in rows if row.has_number][-_RECORDS_TO_SEE:] or rows[-1:]
    record, least_filled = records[-1], min(row.filled for row in records[-3:])
    wordy = []
    for row in rows:
        if not row.has_number:
            wordy.append(row)
        # A note such as "Rate,10" holds a number too, but does not look like the records further down.
        elif row.filled >= least_filled and spells_number(row.cells[0]) == spells_number(record.cells[0]):
            break
    if not wordy:
        # Some names may be numbers, such as years, as long as another stands above a number.
        return rows[0] if len(rows) > 1 and _names_numbers(rows[0], rows[1]) else None
    if len(wordy) == 1:
        return wordy[0]
    width = Counter(len(row.cells) for row in records).most_common(1)[0][0]
    fullest = max((len(row.cells) == width, row.filled) for row in wordy)
    header, *others = (row for row in wordy if (len(row.cells) == width, row.filled) == fullest)
    for row in others:
        is_prose = header.spaced > row.spaced or (width == 1 and " " in header.cells[0])
        if (is_prose or row.after_blank > record.after_blank) and _names_numbers(row, record):
            header = row
    return header


def _names_numbers(row: _Row, record: _Row) -> bool:
    pairs = zip(row.cells, record.cells, strict=False)
    return any(
        spells_number(below) and not (spells_number(name) or _NOT_A_NAME.fullmatch(name)) for name, below in pairs
    )


def _names(cells: list[str]) -> list[str]:
    names = [cells[0].removeprefix("# "), *cells[1:]]
    while names and not names[-1]:
        names.pop()
    return [name or f"column {position}" for position, name in enumerate(names, 1)]
