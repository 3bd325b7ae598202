"""Finds a CSV's delimiter and header, under whatever title was saved above them.

A body that is scored or fed has the header that names the fields which are expected. Only a file's is guessed.
"""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from itertools import accumulate, islice, pairwise
from typing import TYPE_CHECKING, NamedTuple

from amiss.errors import Refusal, TooLarge, Unreadable, Unusable
from amiss.records.cells import NO_VALUE, quote
from amiss.records.choice import CLOCK_NAME
from amiss.records.spelling import UNIT, read_number
from amiss.records.table import MOST_COLUMNS
from amiss.records.times import is_time

if TYPE_CHECKING:
    from _csv import Reader

ANNOTATIONS = ("#group", "#datatype", "#default")
"""InfluxDB starts the rows above each header with these."""

# In order of preference, where all else is equal. A lone column has the first.
_DELIMITERS = ";\t,|"
_DECLARED_DELIMITER = re.compile(r'"?sep=([^"\r\n])"?[\r\n]')
_TROUBLE = re.compile(r"#.*!|(?:no|none|not|error|fail(?:ed)?|timeout|un\w+able|true|false|nan|inf)(?: .*)?", re.I)
_TIME = re.compile(r"(?<![-+\d])\d\d?:\d\d|^\d+([-/.])\w+\1\d+$")
_YEAR, _NUMERAL = re.compile(r"(?:19|20)\d\d"), re.compile(rb"[0-9]+(?:\.[0-9]+)?")
_WORD_OF_DIGITS = re.compile(r"(?<!\w)\d")
_SYSSTAT_BANNER = re.compile(r"Linux \d\S* \(.*\(\d+ CPU\)")
_NO_TABLE = "this is a report for reading, and no single table; export its records as CSV, as sadf -d does for sar"
_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|.+")
_WRITERS = {"(PDH-": "month-first", "Dstat": "day-first", "dool": "day-first"}
_HEAD_BYTES, _HEAD_ROWS, _HEAD_CELLS = 1 << 20, 100, 5000
_RECORDS_TO_SEE = 5


class Reading(NamedTuple):
    """What is known of a CSV before it is read."""

    is_file: bool = True
    """Whether it is learned from as a whole, and not scored or fed."""
    given: tuple[str, ...] = ()
    """The caller's names: either some of the header's, or of all the columns if there is none."""
    expected: tuple[str, ...] = ()
    """The model's or the stream's."""
    decimal: str | None = None

    @property
    def names(self) -> set[str]:
        return {name.casefold() for name in self.given or self.expected}


class Layout(NamedTuple):
    delimiter: str
    keys: Sequence[str] | range
    """The header's names, or the positions if the first row is already a record."""
    start: int
    """The byte at which the records begin."""
    numeric: Sequence[int] = ()
    """The columns that start with numbers."""
    width: int = 0
    """That of most records."""
    date_order: str | None = None
    header: Sequence[str] = ()
    titles: Sequence[list[str]] = ()
    units: Sequence[str] = ()


class _Row(NamedTuple):
    cells: list[str]
    numbers: list[bool]
    named: int
    """How many of the names that are known it holds."""
    start: int
    end: int
    after_blank: bool
    has_prose_comma: bool

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    def words_at(self, places: list[int]) -> int:
        return sum(at < len(self.numbers) and not self.numbers[at] and is_word(self.cells[at]) for at in places)


def find_layout(text: bytes, reading: Reading) -> Layout:
    r"""
    >>> find_layout(b"Weights, 1990\n\nweight;height\nkg;cm\n77,5;182\n", Reading())[:3]
    (';', ['weight', 'height'], 35)
    """
    if reading.expected:  # A program's first two lines tell all, and differ from its last body's only in their numbers.
        header, _, rest = text[: 1 << 14].partition(b"\n")
        first = _NUMERAL.sub(b"0", rest.partition(b"\n")[0]).replace(b",-", b",")
        if layout := _header_on_top(header + b"\n", first, reading):
            return layout
    return _search(text, reading)


@lru_cache(256)
def _header_on_top(header: bytes, record: bytes, reading: Reading) -> Layout | None:
    with suppress(Refusal):
        found = _search(header + record, reading)
        if found.start == len(header) and found.numeric and found.width == len(found.keys):
            return None if found.titles or reading.names.isdisjoint(map(str.casefold, found.header)) else found
    return None


def _search(text: bytes, reading: Reading) -> Layout:
    head = text[:_HEAD_BYTES].decode(errors="ignore")
    delimiter, rows = _split_best(head, reading)
    # In a report, several tables take turns, each with a width and a header of its own.
    tops = (len(row.cells) for above, row in pairwise(rows) if any(row.numbers) and not any(above.numbers))
    if _SYSSTAT_BANNER.match(head) or (delimiter == " " and sum(count > 1 for count in Counter(tops).values()) > 1):
        raise Unusable(_NO_TABLE)
    if not rows:
        return Layout(delimiter, [], len(text))
    width = Counter(len(row.cells) for row in [row for row in rows if any(row.numbers)] or rows).most_common(1)[0][0]
    if width > MOST_COLUMNS:
        raise TooLarge(f"the CSV has more columns than the limit of {MOST_COLUMNS:,}; send a record a line")
    records = [row for row in rows[1:] or rows if len(row.cells) == width and any(row.numbers)]
    records = records[len(records) // 2 :][: 2 * _RECORDS_TO_SEE]  # Past any notes, and before any second table.
    numeric = [
        at
        for at in range(width)
        if 2 * sum(row.numbers[at] for row in records) > sum(not is_missing(row.cells[at]) for row in records)
    ]
    header = _header_among(rows, numeric, reading)
    at = rows.index(header) if header else 0
    names_columns = len(reading.given) == width and any(any(row.numbers) for row in rows[: at + 1])
    if header is None or (names_columns and header.named < (width if at else 1)):
        return Layout(delimiter, range(len(rows[0].cells)), len(head[: rows[0].start].encode()), numeric, width)
    titles, below = [row.cells for row in rows[:at]], rows[at + 1 :]
    cells = _told_apart(header.cells, titles[-1] if titles else [])
    if len(cells) == width - 1 and records:
        pairs = enumerate(pairwise(records[0].cells))
        if delimiter == " " and (dates := [place for place, (day, clock) in pairs if is_time(day) and ":" in clock]):
            cells.insert(dates[0] + 1, f"{cells[dates[0]]} time")  # The space in a timestamp split it.
        elif _start_with_row_names(cells, below, head, delimiter, reading.is_file):
            cells.insert(0, "")
    units = below[0].cells if below and _holds_units(below[0], numeric) else []
    top = head[: below[0].end if units else header.end]
    order = next((order for writer, order in _WRITERS.items() if writer in top), None)
    return Layout(delimiter, names_of(cells), len(top.encode()), numeric, width, order, header.cells, titles, units)


def split_rows(lines: Iterable[str], delimiter: str, strict: bool = False) -> "Reader":
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def is_missing(cell: str) -> bool:
    return cell.lower() in NO_VALUE or cell.lower() == "nan"


def is_word(cell: str) -> bool:
    """Whether it could be a column's name."""
    return not (is_missing(cell) or read_number(cell) or _TROUBLE.fullmatch(cell) or _TIME.search(cell))


def names_of(cells: list[str]) -> list[str]:
    names = [cells[0].removeprefix("# "), *cells[1:]]
    while names and not names[-1]:
        names.pop()
    names = [name or f"column {position}" for position, name in enumerate(names, 1)]
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise Unusable(f"the header names {quote(name)} twice; give each column its own name")
    return names


def _split_best(head: str, reading: Reading) -> tuple[str, list[_Row]]:
    split = partial(_split_head, head, reading.names)
    if declared := _DECLARED_DELIMITER.match(head):
        return declared[1], split(declared[1], declared.end())
    splits = [(delimiter, split(delimiter)) for delimiter in _DELIMITERS if delimiter in head]
    delimiter, rows = max(splits, key=lambda each: _fit(each[1]), default=("", []))
    splits_header, *_, named = _fit(rows)
    if splits_header and (delimiter != "," or len(rows[-1].cells) > 2):
        return delimiter, rows
    named_alone = _fit(lone := split(_DELIMITERS[0]))[-1]
    if splits_header and (named > named_alone or (named == named_alone and not _is_one_column(lone, reading))):
        return delimiter, rows
    # Where nothing splits a header there is one column, and its commas are decimal. Spaces are the last resort.
    if not any(row.numbers[0] for row in lone[1:] or lone) and _fit(spaced := split(" "))[1]:
        return " ", spaced
    return _DELIMITERS[0], lone


def _is_one_column(lines: list[_Row], reading: Reading) -> bool:
    """Whether whole lines such as 71,7 are numbers, though a title or the column's name has a comma."""
    first = next((at for at, line in enumerate(lines) if at and line.numbers == [True]), 0)
    if not first or 2 * sum(line.numbers == [True] for line in lines) <= len(lines) - first:
        return False
    name = lines[first - 1].cells[0]
    if not name.count(",") or name.count(",") != name.count(", "):
        return "," not in name
    if reading.decimal == "comma" or not any("," in line.cells[0] for line in lines[first:]):
        return True
    if reading.decimal or not reading.is_file:
        return False
    if UNIT.fullmatch(unit := name.rpartition(", ")[2]) and not (len(unit) == 1 and unit.isalpha()):
        return True
    raise Unusable(
        f"{quote(name)} may name two columns, or one with decimal commas; set the option decimal to point or comma"
    )


def _fit(rows: list[_Row]) -> tuple[bool, float, int, int]:
    """Of a delimiter: whether it splits the header, its share of numbers, the rows that it splits, the names found."""
    wordy = [row for row in rows if not any(row.numbers) and any(map(is_word, row.cells))]
    split = [row for row in rows if len(row.cells) > 1]
    splits_header = any(len(row.cells) > 1 for row in (*wordy, *rows[:1])) or bool(split and not wordy)
    share = sum(sum(row.numbers) / len(row.cells) for row in split) / max(len(rows), 1)
    return splits_header, share, len(split), max((row.named for row in rows), default=0)


def _split_head(head: str, names: set[str], delimiter: str, start: int = 0) -> list[_Row]:
    end, rows, after_blank = start, list[_Row](), False
    lines = (head[end : (end := line.end())] for line in _LINE.finditer(head, start))
    try:
        for raw in islice(split_rows(lines, delimiter), _HEAD_ROWS):
            if any(cells := list(map(str.strip, raw))) and cells[0] not in ANNOTATIONS:
                numbers = [bool(read_number(cell)) for cell in cells[: MOST_COLUMNS + 1]]
                named = names.intersection(map(str.casefold, [cells[0].removeprefix("# "), *cells[1:]]))
                rows.append(_Row(cells, numbers, len(named), start, end, after_blank, ", " in head[start:end]))
                if len(rows) > 2 * _RECORDS_TO_SEE and len(rows) * len(cells) > _HEAD_CELLS:
                    break
            after_blank, start = not any(cells), end
    except csv.Error as error:
        raise Unreadable(f"not valid CSV: {error}") from None
    return rows


def _header_among(rows: list[_Row], numeric: list[int], reading: Reading) -> _Row | None:
    """The row that has most of the known names or, failing that, the last of the fullest with words above numbers."""
    if not numeric:
        return max(rows[:_RECORDS_TO_SEE], key=lambda row: (row.named, row.filled))
    header, named, records = None, 0, 0
    spaced_out, width = all(row.after_blank for row in rows[-2:]), len(rows[-1].cells)
    for at, row in enumerate(rows):
        words = row.words_at(numeric)
        is_set_apart = row.after_blank and not spaced_out
        if row.named > named and (is_set_apart or not (named and records)):
            header, named, records = row, row.named, 0
        elif named or 2 * words < len(numeric) or (header and (_holds_units(row, numeric) or _is_record(rows[at:]))):
            records += bool(header and row.filled > 1) or width == 1
        elif header is None:
            header, records = row, 0
        elif row.filled >= header.filled or len(row.cells) == width != len(header.cells):
            # Right below a header that is as full, words may well be bad values.
            is_lone_name = width == 1 and not _WORD_OF_DIGITS.search(row.cells[0])
            is_title = " " in "".join(header.cells) or header.has_prose_comma > row.has_prose_comma
            are_names = is_title or (reading.is_file and (words > 1 or is_lone_name))
            if is_set_apart or (not records and (row.filled != header.filled or are_names)):
                header, records = row, 0
        if records >= _RECORDS_TO_SEE or (not header and all(row.numbers) and not _YEAR.fullmatch(row.cells[0])):
            break
    # Some names may be numbers, such as years, as long as another stands above a number.
    return header or (rows[0] if rows[0].words_at(numeric) else None)


def _is_record(rows: list[_Row]) -> bool:
    """Whether the first has a time, or a label that the records below it have too."""
    labelled = (has_label_of(rows[0].cells, row.cells) for row in rows[1:] if any(row.numbers))
    return any(labelled) or any(map(is_time, rows[0].cells))


def has_label_of(cells: Collection[str], record: Collection[str]) -> bool:
    return any(cell and cell == other.strip() for cell, other in zip(cells, record, strict=False))


def _holds_units(row: _Row, numeric: list[int]) -> bool:
    cells = [cell for at, cell in enumerate(row.cells) if at in numeric and cell]
    units = [cell for cell in cells if UNIT.fullmatch(cell) and cell != "-"]
    # A record with no values would still have its time or its host.
    is_unlabelled = len(row.cells) > len(numeric) and row.filled == len(cells) == cells.count("-")
    are_units = 2 * len(units) > len(cells) - cells.count("-")
    return (are_units or is_unlabelled) and not any(row.numbers) and not any(map(_TIME.search, row.cells))


def _told_apart(cells: list[str], above: list[str]) -> list[str]:
    """Names that repeat get that of their group, which stands above its first column."""
    groups = list(accumulate(above + [""] * len(cells), lambda before, group: group or before, initial=""))[1:]
    counts = Counter(cells)
    return [f"{groups[at]} {cell}".strip() if cell and counts[cell] > 1 else cell for at, cell in enumerate(cells)]


def _start_with_row_names(names: list[str], rows: list[_Row], head: str, delimiter: str, is_file: bool) -> bool:
    """R and pandas write them with no name above. An unquoted decimal comma would also make each row one longer."""
    firsts = [row.cells[0] for row in rows]
    if not (len(set(firsts)) == len(rows) > 1 and any(row.cells[-1] for row in rows)):
        return False
    if delimiter == "," and all("".join(row.cells[-2:]).lstrip("-").isdigit() for row in rows):
        return all(head[row.start] == '"' and row.numbers[0] for row in rows)
    if is_file and all(map(_TIME.search, firsts)):
        return not CLOCK_NAME.search(names[0])
    numbers = [int(first) for first in firsts if first.isdecimal() and len(first) < 5]
    are_numbered = list(map(str, sorted(numbers))) == firsts and (numbers[0] < 2 or len(rows) >= _RECORDS_TO_SEE)
    return (is_file and are_numbered) or all(
        head[row.start] == '"' or (delimiter == "\t" and not row.numbers[0]) for row in rows
    )
