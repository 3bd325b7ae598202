"""Posted records, whose columns become arrays when they are asked for by name."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np

from amiss.errors import Unusable
from amiss.records.cells import Cells, Column, read_parts, why_bad
from amiss.records.faults import Fault, Faults, too_many
from amiss.records.names import rejoined
from amiss.records.pacing import concatenated, in_pieces, paced
from amiss.records.pieces import Columns, Key, Piece
from amiss.settings import Limits

Options = dict[str, Any]

RECORD_LISTS = ("records", "points", "metrics")
"""The names that a body's list of records may have."""
MOST_COLUMNS = 1 << 16

_OTHER_SHAPE = Fault(None, "it is not of the same shape, object or array, as the first records")


class Table:
    """`size` records. `broken` holds those that are malformed as a whole; their values read as missing."""

    needs_names = False
    """Whether it is unsafe to go on without `fields`: the first row of a CSV may be a record or a header of numbers."""
    from_spreadsheet = False
    """Whether a number may be a spreadsheet's serial date."""
    date_order: str | None = None
    """`day-first` or `month-first`, if the caller or the program that wrote the records says so."""
    is_file = False
    """Whether it is a person's CSV or workbook, which may be asked about, and not a program's body."""
    warnings: Sequence[str] = ()
    chosen: Sequence[str] = ()
    """In sentences, what the reader had to settle."""

    def __init__(self, pieces: Sequence[Piece]) -> None:
        self.pieces = pieces if len(pieces) == 1 else [piece for piece in pieces if piece.size] or pieces[:1]
        self.size, first = sum([piece.size for piece in pieces]), self.pieces[0]
        if len(first.broken) == first.size:
            first = next((piece for piece in pieces if len(piece.broken) < piece.size), first)
        self.positional = type(first.keys) is range
        """Whether the records are arrays, whose columns the `fields` option names."""
        self.named = not self.positional
        """False while the names are only x0, x1, …."""
        if self.positional:
            self._name(unnamed_columns(len(first.keys)))
        elif len(pieces) == 1:
            self._name(first.keys)
        else:
            alike = (piece.keys for piece in self.pieces if type(piece.keys) is not range)
            self._name(list(dict.fromkeys(chain.from_iterable(alike))))

    def _name(self, names: Sequence[str]) -> None:
        self.names = names
        self._keys: dict[str, Key] = dict(zip(names, range(len(names)) if self.positional else names, strict=True))
        self._columns: dict[str, Column] = {}
        self.broken: Faults = {}
        start = 0
        for piece in paced(self.pieces):
            if (type(piece.keys) is range) != self.positional:
                faults = dict.fromkeys(range(piece.size), _OTHER_SHAPE)
            else:
                faults = piece.misfits(len(names)) if self.positional else {}
            if faults or piece.broken:
                self.broken.update({start + index: fault for index, fault in (faults | piece.broken).items()})
            start += piece.size

    def name_columns(self, names: Sequence[str]) -> None:
        """Give arrays their field names. Records that carry their own keep them."""
        if self.positional:
            if tuple(names) != self.names:
                self._name(names)
            self.named = True

    def expect(self, fields: Sequence[str], ignored: Collection[str]) -> None:
        """Arrays without names hold the learned `fields`, or else all the columns that those were chosen from."""
        if self.named:
            self.respell(fields)
        elif not (ignored and set(self.names) == {*fields, *ignored}):
            self.name_columns(fields)

    def spelled(self, names: Iterable[str]) -> list[str]:
        """The names in an option as the records spell them, where that leaves no doubt."""
        return self._in_own_case(rejoined(list(names), self._keys))

    def respell(self, names: Sequence[str]) -> None:
        """The other way round: fields take the letter case of these `names`."""
        if not all(map(self._keys.__contains__, names)):
            wanted = dict(zip(self._in_own_case(names), names, strict=True))
            self._keys = {wanted.get(own, own): key for own, key in self._keys.items()}
            self.names, self._columns = list(self._keys), {}

    def _in_own_case(self, names: Sequence[str]) -> list[str]:
        alike: dict[str, str] = {}
        for own in self._keys.keys() - names:
            alike[own.casefold()] = "" if own.casefold() in alike else own
        return [name if name in self._keys else alike.pop(name.casefold(), "") or name for name in names]

    def cells(self, name: str) -> Sequence[Any]:
        """A field's values as posted, with None for absent ones."""
        return list(chain.from_iterable(self.parts(name, exact=True)))

    def parts(self, name: str, exact: bool = False) -> Iterator[Any]:
        """A field's values in each piece. Unless they must be `exact`, plain numbers come as arrays."""
        key = self._keys.get(name, None if self.positional else name)
        for piece in paced(self.pieces):
            if key is None or isinstance(piece.keys, range) != self.positional:
                yield [None] * piece.size
            else:
                yield piece.cells(key) if exact else piece.column(key)

    def column(self, name: str) -> Column:
        if name not in self._columns:
            column = self._columns[name] = self._read_column(name, list(self.parts(name)))
            if self.broken:
                indices = np.fromiter(self.broken, int)
                column.values[indices], column.bad[indices] = np.nan, False
        return self._columns[name]

    def numbers(self, names: Sequence[str]) -> tuple[np.ndarray, Faults]:
        """(size, len(names)) values, NaN where missing or bad, and the first fault of each record that has one."""
        if (clean := self._clean_parts(names)) is not None:
            return concatenated(clean), {}
        values, faults = np.empty((len(names), self.size)), dict(self.broken)
        for row, name in zip(paced(values), names, strict=True):
            row[:], bad, _ = self.column(name)
            cells, known = self.cells(name) if bad.any() else (), dict[Any, Fault]()
            for index in chain.from_iterable(in_pieces(np.flatnonzero(bad).tolist())):
                if index not in faults:
                    text = cell if type(cell := cells[index]) is str else (repr(cell),)
                    faults[index] = known[text] = known.get(text) or Fault(name, self.why_bad(cell))
        return values.T, faults

    def why_bad(self, cell: Any) -> str:
        return why_bad(cell)

    def _read_column(self, name: str, parts: list[Cells]) -> Column:
        return read_parts(parts)

    def has_only_numbers(self, names: Sequence[str]) -> bool:
        """Whether every record plainly has a number in each of these. That is quicker to see than a column's values."""
        parts = self._clean_parts(names)
        return parts is not None and not any(np.isnan(part).any() for part in paced(parts))

    def _clean_parts(self, names: Sequence[str]) -> list[np.ndarray] | None:
        keys, parts = list(map(self._keys.get, names)), []
        for piece in paced(self.pieces):
            if self.broken or not keys or None in keys or (part := piece.matrix(keys)) is None:
                return None
            parts.append(part)
        return parts


def within_limits(pieces: Iterable[Piece], limits: Limits) -> list[Piece]:
    """Refuses as soon as they add up to too much. Some values may be labels, so their exact count comes later."""
    taken, records, values = [], 0, 0
    for piece in paced(pieces):
        taken.append(piece)
        if (records := records + piece.size) > limits.records:
            raise too_many("records", limits)
        if isinstance(piece, Columns) and (values := values + piece.size * len(piece.keys)) > 2 * limits.values:
            raise too_many("values", limits)
    return taken


@lru_cache(16)
def unnamed_columns(width: int) -> tuple[str, ...]:
    # A row far past any limit on fields is about to be refused, and its millions of values need no names.
    return tuple(f"x{position}" for position in range(min(width, MOST_COLUMNS)))


def name_arrays(table: Table, names: Sequence[str] | None, option: str) -> None:
    """`option` is how the caller gives those `names`."""
    if names and not table.named:
        table.name_columns(names)
    elif table.needs_names:
        columns = f"{len(table.names)} column{'s' * (len(table.names) != 1)}"
        raise Unusable(f"the CSV has no header; put a row of names on top, or name its {columns} with {option}")
