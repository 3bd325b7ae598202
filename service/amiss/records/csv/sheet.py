"""A CSV's table. It decides how to read the numbers that can be read in two ways, such as 1,234 and 1.234."""

import math
import re
from collections.abc import Iterable, Sequence, Set
from functools import cached_property, partial
from itertools import chain, islice
from typing import Any

import numpy as np

from amiss.records.cells import Cells, Column, odd_unit, quote, read_parts
from amiss.records.csv.layout import Layout, Reading
from amiss.records.faults import NoRecord
from amiss.records.pacing import in_pieces, paced
from amiss.records.pieces import Piece
from amiss.records.spelling import AS_WRITTEN, COMMA, POINT, evident_decimals, read_number
from amiss.records.table import Table

MAY_READ_BOTH_WAYS = re.compile(r"[.,](?<!:\d\d.)\d{3}(?!\d)")
_COMMA, _HUNDREDS = re.compile(","), re.compile(r"(?:^|\0)-?[1-9]\d\d(?![\d.,])")
_TOTAL_LABEL = re.compile(
    rb'(?:^|[,;\t|])[" ]*(?:(?:grand )?totals?|sum(?:me)?|gesamt)[": ]*(?:[,;\t|]|$)', re.IGNORECASE
)
_MOST_COLUMNS_SUMMED = 256
_TOTALS = NoRecord(None, "the row of totals is no record")


class Sheet(Table):
    """`doubts` are the marks that, even in plain numbers, may mean something other than programs mean by them."""

    from_spreadsheet = True

    def __init__(self, pieces: Sequence[Piece], layout: Layout, reading: Reading, doubts: Set[str], last_line: bytes):
        super().__init__(pieces)
        self._delimiter, self._doubts = layout.delimiter, doubts
        self._stated = {"point": POINT, "comma": COMMA}.get(reading.decimal or "", "")
        self.needs_names, self.date_order, self.is_file = self.positional, layout.date_order, reading.is_file
        self._by_a_person = reading.is_file or bool(layout.titles)
        if layout.titles:
            self.chosen = [f"The header is the row with {quote(self.names[0])}, and the lines above it are titles."]
        if self.size > 2 and _TOTAL_LABEL.search(last_line) and self._ends_in_sums():
            self.pieces[-1].broken[self.pieces[-1].size - 1] = _TOTALS
            self._name(self.names)

    def why_bad(self, cell: str) -> str:
        if not self._is_doubtful(cell):
            return odd_unit(cell) if _is_number(cell) else super().why_bad(cell)
        if self._stated:
            return f"{quote(cell)} is not a number with a decimal {'point' if self._stated == POINT else 'comma'}"
        return f"the mark in {quote(cell)} may be decimal or group thousands; set the option decimal to comma or point"

    def _read_column(self, name: str, parts: list[Cells]) -> Column:
        if not (self._doubts or _holds(_COMMA, parts)) or self._shows_decimal_points(name, parts):
            return read_parts(parts, partial(_read_text, given=AS_WRITTEN, only=POINT))
        texts = parts if all(isinstance(part, list) for part in parts) else list(self.parts(name, exact=True))
        column = read_parts(texts, partial(_read_text, given=self._decimal_given(name, texts), only=self._stated))
        cells = list(chain.from_iterable(texts)) if column.bad.any() else []
        bad = (cells[index] for piece in in_pieces(np.flatnonzero(column.bad).tolist()) for index in piece)
        return column._replace(doubtful=sum(map(self._is_doubtful, bad)))

    def _shows_decimal_points(self, name: str, parts: list[Cells]) -> bool:
        """Whether a column is all plain numbers with no commas, and its first ones settle what a point means."""
        are_plain = self._doubts == {POINT} and all(isinstance(part, np.ndarray) for part in parts)
        return are_plain and POINT in _evident(islice(self.parts(name, exact=True), 1))

    def _clean_parts(self, names: Sequence[str]) -> list[np.ndarray] | None:
        return None if self._doubts else super()._clean_parts(names)

    def _is_doubtful(self, cell: str) -> bool:
        """Whether it is a number in some spelling, and was refused only for its marks."""
        return (POINT in cell or COMMA in cell) and _is_number(cell) and not read_number(cell, {}, self._stated)

    def _decimal_given(self, name: str, parts: list[Any]) -> dict[str, str]:
        """The decimal mark of such a number in this column, by the mark it has. One that is left out cannot be told."""
        if self._stated or not _holds(MAY_READ_BOTH_WAYS, parts):
            return AS_WRITTEN
        if evident := _evident(parts):
            return dict.fromkeys(".,", evident.pop()) if len(evident) == 1 else {}
        # Other columns may be about anything. They reverse the usual reading only if something else agrees with them.
        in_file, has_hundreds = self._evident_in_file, _holds(_HUNDREDS, parts)
        if len(in_file) == 1 and ((self._delimiter, in_file) == (",", {POINT}) or has_hundreds):
            return dict.fromkeys(".,", min(in_file))
        if in_file:
            return {mark: mark for mark in in_file if len(in_file) == 1}
        # Where people save with semicolons, a point groups thousands. Programs that write semicolons mean a decimal.
        has_semicolons = self._delimiter == ";" and len(self.names) > 1
        marks = COMMA * has_semicolons + POINT * (not (self._by_a_person and (has_semicolons or has_hundreds)))
        example = next((cell for part in parts for cell in part if cell and MAY_READ_BOTH_WAYS.search(cell)), "")
        if read_number(example, given := {mark: mark for mark in marks}):
            self.chosen = [*self.chosen, f"In {quote(name)}, the mark in {quote(example)} is taken to be decimal."]
        return given

    @cached_property
    def _evident_in_file(self) -> set[str]:
        return _evident(chain.from_iterable(self.parts(name, exact=True) for name in self.names))

    @np.errstate(all="ignore")
    def _ends_in_sums(self) -> bool:
        columns = (self.column(name).values for name in self.names[:_MOST_COLUMNS_SUMMED])
        return any(each[-1] and np.isclose(np.nansum(each[:-1]), each[-1], rtol=1e-3, atol=0) for each in columns)


def _read_text(text: str, given: dict[str, str], only: str) -> tuple[float, str] | None:
    """In a CSV, NaN is how many programs write that there is no value."""
    return (math.nan, "") if text.lower() == "nan" else read_number(text, given, only)


def _holds(pattern: re.Pattern[str], parts: list[Cells]) -> bool:
    return any(pattern.search("\0".join(filter(None, part))) for part in paced(parts) if isinstance(part, list))


def _evident(parts: Iterable[list[str]]) -> set[str]:
    return set().union(*(evident_decimals(list(filter(None, part))) for part in paced(parts)))


def _is_number(cell: str) -> bool:
    """In some spelling."""
    number = read_number(cell)
    return number is not None and math.isfinite(number[0])
