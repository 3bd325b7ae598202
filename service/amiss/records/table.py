"""Posted records, whose columns become arrays when they are asked for by name."""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property, lru_cache
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from amiss.errors import TooLarge, Unusable
from amiss.records.cells import NUMBER_TYPES, Column, quote, read_column, why_bad
from amiss.records.pacing import in_pieces
from amiss.settings import Limits


class Fault(NamedTuple):
    """Why a record cannot be used."""

    field: str | None
    message: str

    def sentence(self, index: int) -> str:
        return f"record {index}{'' if self.field is None else f', field {self.field!r}'}: {self.message}"


Faults = dict[int, Fault]
Options = dict[str, Any]

LONGEST_NAME = 512
_MOST_DOTTED_NAMES = 50_000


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

    def name_columns(self, names: Sequence[str]) -> None:
        if self.positional:
            self.names, self.named = names, True
            if len(names) != self.width:
                self.broken = dict.fromkeys(range(self.size), wrong_width(self.width, len(names)))

    def position(self, name: str) -> int | None:
        return self.names.index(name) if name in self.names and len(self.names) == self.width else None


class Rows(Table):
    """Records that are arrays. None stands for one with no values."""

    positional = True
    named = False

    def __init__(self, rows: Sequence[Any], broken: Faults | None = None) -> None:
        super().__init__(len(rows), broken)
        self._rows, self._malformed = rows, self.broken
        self._widths = {None if row is None else len(row) for row in rows}
        usual = Counter(map(len, filter(None, rows))).most_common(1) if len(self._widths) != 1 else []
        self._name(unnamed_columns(usual[0][0] if usual else max(filter(None, self._widths), default=0)))

    def name_columns(self, names: Sequence[str]) -> None:
        self._name(names)
        self.named = True

    def _name(self, names: Sequence[str]) -> None:
        self.names, self.broken = names, self._malformed
        if self._widths != {len(names)}:
            self.broken = {
                index: wrong_width(len(row), len(names))
                for index, row in enumerate(self._rows)
                if row is not None and len(row) != len(names)
            } | self._malformed

    def cells(self, name: str) -> Sequence[Any]:
        if name not in self.names:
            return [None] * self.size
        position, width = self.names.index(name), len(self.names)
        if self._widths == {width}:
            return list(map(itemgetter(position), self._rows))
        return [row[position] if row is not None and len(row) == width else None for row in self._rows]

    def _clean_numbers(self, names: Sequence[str]) -> np.ndarray | None:
        if tuple(names) != tuple(self.names) or self._widths != {len(names)}:
            return None
        return _matrix(list(chain.from_iterable(self._rows)), len(names))


class Objects(Table):
    """Records that name their values. Nested objects give dotted names."""

    def __init__(self, records: list[dict[str, Any]], broken: Faults | None = None) -> None:
        super().__init__(len(records), broken)
        self._records = records

    @cached_property
    def _flat(self) -> list[dict[str, Any]]:
        if dict not in set(map(type, chain.from_iterable(map(dict.values, self._records)))):
            return self._records
        dotted: dict[tuple[str, str], str] = {}
        return [_flatten(record, "", {}, dotted) for piece in in_pieces(self._records) for record in piece]

    @cached_property
    def names(self) -> Sequence[str]:  # type: ignore[override]
        return list(dict.fromkeys(chain.from_iterable(self._flat)))

    def cells(self, name: str) -> Sequence[Any]:
        try:
            return list(map(itemgetter(name), self._records))
        except KeyError:
            # An object where a value belongs is bad, not absent, so the unflattened record has the last word.
            return [flat.get(name, record.get(name)) for flat, record in zip(self._flat, self._records, strict=True)]

    def _clean_numbers(self, names: Sequence[str]) -> np.ndarray | None:
        picked = map(itemgetter(*names), self._records)
        try:
            return _matrix(list(chain.from_iterable(picked) if len(names) > 1 else picked), len(names))
        except KeyError:
            return None


def table_of(records: list[Any], broken: Faults | None = None) -> Table:
    """Parsed JSON records: objects, arrays or bare values, whichever most of them are."""
    broken = broken or {}
    types = set(map(type, records))
    if types == {dict}:
        return Objects(records, broken)
    if types == {list}:
        return Rows(records, broken)
    # A few stray bare values among objects or arrays are the faulty ones, and not the other way round.
    shapes = Counter(map(type, records))
    usual = dict if shapes[dict] >= shapes[list] else list
    if 2 * shapes[usual] <= shapes[int] + shapes[float] or not shapes[usual]:
        return Rows([[record] for record in records], broken)
    for index, record in enumerate(records):
        if record is not None and type(record) is not usual:
            shape = "an object" if usual is dict else "an array"
            broken[index] = Fault(None, f"{quote(record)} is not {shape} like the other records")
    if usual is dict:
        return Objects([record if type(record) is dict else {} for record in records], broken)
    return Rows([record if type(record) is list else None for record in records], broken)


@lru_cache(16)
def unnamed_columns(width: int) -> tuple[str, ...]:
    # A row far past any limit on fields is about to be refused, and its millions of values need no names.
    return tuple(f"x{position}" for position in range(min(width, 1 << 16)))


@lru_cache(256)
def wrong_width(found: int, wanted: int) -> Fault:
    return Fault(None, f"it has {found:,} value{'s' * (found != 1)}, but there should be {wanted:,}")


def too_many(what: str, limits: Limits) -> TooLarge:
    return TooLarge(f"the request has more {what} than {limits.named(what)}; send fewer at a time")


def name_arrays(table: Table, names: Sequence[str] | None, option: str) -> None:
    """`option` is how the caller gives those `names`."""
    if names and not table.named:
        table.name_columns(names)
    elif table.needs_names:
        raise Unusable(f"the CSV has no header; put a row of names on top, or name its columns with {option}")


def refuse_faults(faults: Faults, way_out: str) -> None:
    if faults:
        first = min(faults)
        others = f" ({len(faults) - 1:,} more records have faults)" if len(faults) > 1 else ""
        raise Unusable(f"{faults[first].sentence(first)}{others}; {way_out}")


def _matrix(cells: list[Any], width: int) -> np.ndarray | None:
    # NumPy alone would take true for 1, and null for NaN.
    if NUMBER_TYPES.issuperset(map(type, cells)):
        return np.array(cells, float).reshape(-1, width)
    return None


def _flatten(record: dict[str, Any], parent: str, flat: dict[str, Any], dotted: dict[tuple[str, str], str]) -> dict:
    """`dotted` holds each joined name once. A name too long to be a field's is left out."""
    for name, value in record.items():
        if parent and (parent, name) not in dotted:
            if len(parent) + len(name) >= LONGEST_NAME:
                continue
            if len(dotted) == _MOST_DOTTED_NAMES:
                raise TooLarge(f"the records have over {_MOST_DOTTED_NAMES:,} different nested fields; send fewer")
            dotted[parent, name] = f"{parent}.{name}"
        full_name = dotted[parent, name] if parent else name
        if type(value) is dict:
            _flatten(value, full_name, flat, dotted)
        else:
            flat[full_name] = value
    return flat
