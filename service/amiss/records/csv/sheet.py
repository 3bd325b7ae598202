"""A CSV's cells, which are all text until a column is asked for as numbers."""

import re
from collections.abc import Sequence
from functools import cached_property, partial
from itertools import chain, compress

import numpy as np

from amiss.records.cells import Column, plainly, quote, read_column
from amiss.records.csv.cutting import NUL, Cut
from amiss.records.csv.layout import Layout
from amiss.records.csv.plain import read_plain_columns
from amiss.records.csv.spelling import (
    BETWEEN_CELLS,
    COMMA,
    MARKS,
    POINT,
    evident_decimals,
    plain_spelling,
    spells_number,
)
from amiss.records.pacing import in_pieces, paced
from amiss.records.table import Fault, Grid

_NUMBER_OR_EMPTY = re.compile(rb" *+(?:-?[\d.]++(?:[eE][+-]?\d++)?)? *+")
_MAY_READ_BOTH_WAYS = re.compile(r"[.,]\d{3}(?!\d)")
_EACH_MARK_IS_DECIMAL = {mark: decimal for decimal, mark in MARKS.items()}
_TOTAL_LABEL = re.compile(r"(grand )?totals?|sum(me)?|gesamt", re.IGNORECASE)
_TOTALS = Fault(None, "it holds the totals of the rows above, so it is no record")


class Sheet(Grid):
    """`decimal` is the caller's word on the decimal mark."""

    def __init__(self, cut: Cut, layout: Layout, decimal: str | None) -> None:
        super().__init__(cut.size, cut.width, layout.header, cut.broken)
        self._pieces, self._separator = cut.pieces, cut.separator
        self._delimiter, self._decimal = layout.delimiter, decimal
        self._plain_positions, self._plain_values = self._read_plain_columns()
        self.needs_names = layout.header is None
        if self.size > 2 and not self.holds_only_numbers() and self._ends_in_totals():
            self.broken[self.size - 1] = _TOTALS

    def holds_only_numbers(self) -> bool:
        return len(self._plain_positions) == self.width

    def cells(self, name: str) -> Sequence[str]:
        position = self.position(name)
        if position is None:
            return [""] * self.size
        pieces = (piece[position].decode().split(BETWEEN_CELLS)[:-1] for piece in self._pieces_by_column)
        return list(map(str.strip, chain.from_iterable(pieces)))

    def why_bad(self, cell: str) -> str:
        if not _is_doubtful(cell):
            return super().why_bad(cell)
        if self._decimal:
            return f"{quote(cell)} is not a number with a decimal {self._decimal}"
        return f"the mark in {quote(cell)} may be decimal or group thousands; set the option decimal to comma or point"

    def _read_plain_columns(self) -> tuple[list[int], np.ndarray]:
        """Those that start with a number, if that is all they hold, in one step."""
        first_row = self._pieces[0].split(self._separator, self.width)[:-1] if self.size else []
        wanted = list(map(bool, map(_NUMBER_OR_EMPTY.fullmatch, first_row)))
        if any(wanted) and self._decimal != COMMA and (all(wanted) or self._points_are_decimal()):
            values = read_plain_columns(self._pieces, self._separator, wanted)
            if values is not None:
                return list(compress(range(self.width), wanted)), values
        return [], np.empty((self.size, 0))

    def _clean_numbers(self, names: Sequence[str]) -> np.ndarray | None:
        is_plain = len(self.names) == self.width and list(names) == [self.names[at] for at in self._plain_positions]
        return self._plain_values if is_plain else None

    def _read_column(self, name: str) -> Column:
        position, none_bad = self.position(name), np.zeros(self.size, bool)
        if position is None or not self.size:
            return Column(np.full(self.size, np.nan), none_bad)
        if position in self._plain_positions:
            return Column(self._plain_values[:, self._plain_positions.index(position)], none_bad)
        pieces = [piece[position] for piece in self._pieces_by_column]
        given = self._decimal_given(text := b"".join(pieces).decode())
        decimal = self._decimal or (COMMA if "," in text else POINT)
        if given.get(MARKS[decimal]) == decimal:
            values = read_plain_columns(pieces, NUL, [True], decimal)
            if values is not None:
                return Column(values[:, 0], none_bad)
        cells = self.cells(name)
        column = read_column(cells, partial(plain_spelling, decimal_given=given, only=self._decimal))
        bad = map(cells.__getitem__, np.flatnonzero(column.bad).tolist())
        return column._replace(doubtful=sum(map(_is_doubtful, chain.from_iterable(in_pieces(bad)))))

    @cached_property
    def _pieces_by_column(self) -> list[list[bytes]]:
        """For each piece and column, its cells. Each ends in NUL."""
        pieces = (piece.split(self._separator) for piece in paced(self._pieces))
        return [[NUL.join(cells[at : -1 : self.width]) + NUL for at in range(self.width)] for cells in pieces]

    def _decimal_given(self, column: str) -> dict[str, str]:
        """By its mark, how to read a number such as 1,234 or 1.234. A mark that is left out cannot be told."""
        if self._decimal or not _MAY_READ_BOTH_WAYS.search(column):
            return _EACH_MARK_IS_DECIMAL
        if "," not in column and self._delimiter == ",":
            return {".": POINT}
        evident = evident_decimals(column)
        if evident:
            return dict.fromkeys(".,", evident.pop()) if len(evident) == 1 else {}
        # Other columns may be about anything, so they can cast doubt on the usual reading, but never reverse it.
        usual = {".": POINT} | ({",": COMMA} if self._decimals_of_file or self._delimiter == ";" else {})
        usual = {mark: decimal for mark, decimal in usual.items() if self._decimals_of_file <= {decimal}}
        return usual if self.width > 1 else {".": POINT}

    def _points_are_decimal(self) -> bool:
        return self._decimal == POINT or self._delimiter == "," or COMMA not in self._decimals_of_file

    @cached_property
    def _decimals_of_file(self) -> set[str]:
        return evident_decimals(self._pieces[0].replace(self._separator, NUL).decode())

    @np.errstate(all="ignore")
    def _ends_in_totals(self) -> bool:
        last_row = self._pieces[-1].rsplit(self._separator, self.width + 1)[-self.width - 1 : -1]
        if not any(_TOTAL_LABEL.fullmatch(cell.decode().strip(" :")) for cell in last_row):
            return False
        columns = (self._read_column(name).values for name in self.names)
        return any(each[-1] and np.isclose(np.nansum(each[:-1]), each[-1], rtol=1e-3, atol=0) for each in columns)


def _is_doubtful(cell: str) -> bool:
    return spells_number(cell) and not (plainly(cell) and np.isinf(float(cell)))
