"""A CSV's cells, which are all text until a column is asked for as numbers."""

import re
from collections.abc import Sequence
from functools import cached_property, partial
from itertools import chain, compress, count

import numpy as np

from amiss.records.cells import Column, plainly, read_column
from amiss.records.csv.cutting import NUL, Cut
from amiss.records.csv.decimals import Decimals, is_doubtful
from amiss.records.csv.layout import Layout
from amiss.records.csv.plain import read_plain_columns
from amiss.records.csv.spelling import BETWEEN_CELLS, COMMA, MARKS, POINT, plain_spelling
from amiss.records.faults import Fault
from amiss.records.pacing import in_pieces, paced
from amiss.records.table import Grid

_TOTAL_LABEL = re.compile(r"(grand )?totals?|sum(me)?|gesamt", re.IGNORECASE)
_MOST_COLUMNS_SUMMED = 256
_TOTALS = Fault(None, "it holds the totals of the rows above, so it is no record")


class Sheet(Grid):
    """`decimal` is the caller's word on the decimal mark."""

    def __init__(self, cut: Cut, layout: Layout, decimal: str | None) -> None:
        super().__init__(cut.size, cut.width, layout.header, cut.broken)
        self._pieces, self._separator = cut.pieces, cut.separator
        self._decimals = Decimals(cut, layout.delimiter, decimal)
        self._plain_places, self._plain_values = self._read_plain_columns()
        self.needs_names = layout.header is None
        if self.size > 2 and not self.holds_only_numbers() and self._ends_in_totals():
            self.broken[self.size - 1] = _TOTALS

    def holds_only_numbers(self) -> bool:
        return len(self._plain_places) == self.width

    def cells(self, name: str) -> Sequence[str]:
        position = self.position(name)
        if position is None:
            return [""] * self.size
        pieces = (piece[position].decode().split(BETWEEN_CELLS)[:-1] for piece in self._pieces_by_column)
        return list(map(str.strip, chain.from_iterable(pieces)))

    def why_bad(self, cell: str) -> str:
        return self._decimals.why_doubtful(cell) if is_doubtful(cell) else super().why_bad(cell)

    def _read_plain_columns(self) -> tuple[dict[int, int], np.ndarray]:
        """Those that start with a number, if that is all they hold: by position, the place of each in the values."""
        first_row = self._pieces[0].split(self._separator, self.width)[:-1] if self.size else []
        wanted = [not cell or bool(plainly(cell.decode())) for cell in map(bytes.strip, first_row)]
        nothing_casts_doubt = all(wanted) and not self._decimals.stated
        if any(wanted) and (nothing_casts_doubt or self._decimals.points_are_decimal()):
            values = read_plain_columns(self._pieces, self._separator, wanted)
            if values is not None:
                return dict(zip(compress(count(), wanted), count())), values
        return {}, np.empty((self.size, 0))

    def _clean_numbers(self, names: Sequence[str]) -> np.ndarray | None:
        is_plain = len(self.names) == self.width and list(names) == [self.names[at] for at in self._plain_places]
        return self._plain_values if is_plain else None

    def _read_column(self, name: str) -> Column:
        position, none_bad = self.position(name), np.zeros(self.size, bool)
        if position is None or not self.size:
            return Column(np.full(self.size, np.nan), none_bad)
        if position in self._plain_places:
            return Column(self._plain_values[:, self._plain_places[position]], none_bad)
        pieces = [piece[position] for piece in self._pieces_by_column]
        given = self._decimals.by_mark(text := b"".join(pieces).decode())
        decimal = self._decimals.stated or (COMMA if "," in text else POINT)
        if given.get(MARKS[decimal]) == decimal:
            values = read_plain_columns(pieces, NUL, [True], decimal)
            if values is not None:
                return Column(values[:, 0], none_bad)
        cells = self.cells(name)
        column = read_column(cells, partial(plain_spelling, decimal_given=given, only=self._decimals.stated))
        bad = map(cells.__getitem__, np.flatnonzero(column.bad).tolist())
        return column._replace(doubtful=sum(map(is_doubtful, chain.from_iterable(in_pieces(bad)))))

    @cached_property
    def _pieces_by_column(self) -> list[list[bytes]]:
        """For each piece and column, its cells. Each ends in NUL."""
        pieces = (piece.split(self._separator) for piece in paced(self._pieces))
        return [[NUL.join(cells[at : -1 : self.width]) + NUL for at in range(self.width)] for cells in pieces]

    @np.errstate(all="ignore")
    def _ends_in_totals(self) -> bool:
        last_row = self._pieces[-1].rsplit(self._separator, self.width + 1)[-self.width - 1 : -1]
        if not any(_TOTAL_LABEL.fullmatch(cell.decode().strip(" :")) for cell in last_row):
            return False
        columns = (self._read_column(name).values for name in self.names[:_MOST_COLUMNS_SUMMED])
        return any(each[-1] and np.isclose(np.nansum(each[:-1]), each[-1], rtol=1e-3, atol=0) for each in columns)
