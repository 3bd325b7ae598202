"""Decides how to read the numbers of a CSV that can be read in two ways, such as 1,234 and 1.234."""

import re
from functools import cached_property

import numpy as np

from amiss.records.cells import plainly, quote
from amiss.records.csv.cutting import NUL, Cut
from amiss.records.csv.spelling import COMMA, MARKS, POINT, evident_decimals, spells_number
from amiss.records.pacing import paced

_MAY_READ_BOTH_WAYS = re.compile(r"[.,]\d{3}(?!\d)")
_EACH_MARK_IS_DECIMAL = {mark: decimal for decimal, mark in MARKS.items()}


class Decimals:
    """`stated` is the caller's word on the decimal mark."""

    def __init__(self, cut: Cut, delimiter: str, stated: str | None) -> None:
        self._cut, self._delimiter, self.stated = cut, delimiter, stated

    def by_mark(self, column: str) -> dict[str, str]:
        """The decimal of such a number in this column, by the mark it has. A mark that is left out cannot be told."""
        if self.stated or not _MAY_READ_BOTH_WAYS.search(column):
            return _EACH_MARK_IS_DECIMAL
        if "," not in column and self._delimiter == ",":
            return {".": POINT}
        evident = evident_decimals(column)
        if evident:
            return dict.fromkeys(".,", evident.pop()) if len(evident) == 1 else {}
        # Other columns may be about anything, so they can cast doubt on the usual reading, but never reverse it.
        usual = {".": POINT} | ({",": COMMA} if self._evident_in_file or self._delimiter == ";" else {})
        usual = {mark: decimal for mark, decimal in usual.items() if self._evident_in_file <= {decimal}}
        return usual if self._cut.width > 1 else {".": POINT}

    def points_are_decimal(self) -> bool:
        """In any column that has no comma."""
        return self.stated == POINT if self.stated else self._delimiter == "," or COMMA not in self._evident_in_file

    def why_doubtful(self, cell: str) -> str:
        if self.stated:
            return f"{quote(cell)} is not a number with a decimal {self.stated}"
        return f"the mark in {quote(cell)} may be decimal or group thousands; set the option decimal to comma or point"

    @cached_property
    def _evident_in_file(self) -> set[str]:
        pieces = (piece.replace(self._cut.separator, NUL).decode() for piece in paced(self._cut.pieces))
        return set().union(*map(evident_decimals, pieces))


def is_doubtful(bad_cell: str) -> bool:
    """Whether it is a number in some spelling, and was refused only for its marks."""
    return spells_number(bad_cell) and not (plainly(bad_cell) and np.isinf(float(bad_cell)))
