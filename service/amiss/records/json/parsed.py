"""Tables over JSON records that have been parsed into lists and dicts, whatever their shapes."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np

from amiss.errors import TooLarge
from amiss.records.cells import NUMBER_TYPES, quote
from amiss.records.faults import Fault, Faults, wrong_width
from amiss.records.pacing import in_pieces
from amiss.records.table import LONGEST_NAME, Table, unnamed_columns

_MOST_DOTTED_NAMES = 50_000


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
