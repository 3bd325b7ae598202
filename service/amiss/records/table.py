"""Posted records, whose columns become arrays when they are asked for by name."""

from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from amiss.errors import Unusable
from amiss.records.cells import Column, read_column, why_bad
from amiss.records.faults import Fault, Faults, wrong_width

Options = dict[str, Any]

RECORD_LISTS = ("records", "points", "metrics")
"""The names that a body's list of records may have."""
LONGEST_NAME = 512
MOST_COLUMNS = 1 << 16


class Table:
    """`size` records. `broken` holds those that are malformed as a whole; their cells read as missing."""

    size: int
    names: Sequence[str]
    positional = False
    """Whether the records are arrays, whose columns the `fields` option names."""
    named = True
    """False while the names are only x0, x1, …."""
    needs_names = False
    """Whether it is unsafe to go on without `fields`: the first row of a CSV may be a record or a header of numbers."""

    def __init__(self, size: int, broken: Faults | None = None) -> None:
        self.size = size
        self.broken = {} if broken is None else broken
        self._columns: dict[str, Column] = {}

    def cells(self, name: str) -> Sequence[Any]:
        """A field's values as posted, with None for absent ones."""
        raise NotImplementedError

    def name_columns(self, names: Sequence[str]) -> None:
        """Give arrays their field names. Records that carry their own keep them."""

    def expect(self, fields: Sequence[str], ignored: Collection[str]) -> None:
        """Arrays without names hold the learned `fields`, or else all the columns that those were chosen from."""
        if not (self.named or (ignored and set(self.names) == {*fields, *ignored})):
            self.name_columns(fields)

    def why_bad(self, cell: Any) -> str:
        return why_bad(cell)

    def column(self, name: str) -> Column:
        if name not in self._columns:
            self._columns[name] = self._read_column(name)
        return self._columns[name]

    def numbers(self, names: Sequence[str]) -> tuple[np.ndarray, Faults]:
        """(size, len(names)) values, NaN where missing or bad, and the first fault of each record that has one."""
        clean = self._clean_numbers(names)
        if clean is not None:
            return clean, dict(self.broken)
        values, faults = np.empty((len(names), self.size)), dict(self.broken)
        for row, name in zip(values, names, strict=True):
            row[:], bad, _ = self.column(name)
            cells = self.cells(name) if bad.any() else ()
            for index in np.flatnonzero(bad).tolist():
                faults.setdefault(index, Fault(name, self.why_bad(cells[index])))
        return values.T, faults

    def _read_column(self, name: str) -> Column:
        return read_column(self.cells(name))

    def _clean_numbers(self, names: Sequence[str]) -> np.ndarray | None:
        """All the values in one step, if every one is a plain number."""
        return None


class Grid(Table):
    """Records that all have one width. Without a `header` they are arrays."""

    def __init__(self, size: int, width: int, header: Sequence[str] | None, broken: Faults | None = None) -> None:
        super().__init__(size, broken)
        self.width, self.names = width, unnamed_columns(width) if header is None else header
        self.positional, self.named = header is None, header is not None
        self._positions: dict[str, int] | None = None

    def name_columns(self, names: Sequence[str]) -> None:
        if self.positional:
            self.names, self.named, self._positions = names, True, None
            if len(names) != self.width:
                self.broken = dict.fromkeys(range(self.size), wrong_width(self.width, len(names)))

    def position(self, name: str) -> int | None:
        if self._positions is None:
            self._positions = {name: at for at, name in enumerate(self.names)} if len(self.names) == self.width else {}
        return self._positions.get(name)


@lru_cache(16)
def unnamed_columns(width: int) -> tuple[str, ...]:
    # A row far past any limit on fields is about to be refused, and its millions of values need no names.
    return tuple(f"x{position}" for position in range(min(width, MOST_COLUMNS)))


def name_arrays(table: Table, names: Sequence[str] | None, option: str) -> None:
    """`option` is how the caller gives those `names`."""
    if names and not table.named:
        table.name_columns(names)
    elif table.needs_names:
        raise Unusable(f"the CSV has no header; put a row of names on top, or name its columns with {option}")
