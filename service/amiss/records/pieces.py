"""Some consecutive records. A table is made of such pieces, so that no step of reading it takes long."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import chain, filterfalse
from operator import itemgetter
from typing import Any

import numpy as np

from amiss.errors import TooLarge
from amiss.records.cells import LARGEST_EXACT, NUMBER_TYPES, Cells, quote
from amiss.records.faults import Fault, Faults, wrong_width

LONGEST_NAME = 512
_MOST_DOTTED_NAMES = 50_000

Key = Any
"""Of a column: its name or, in arrays, its position."""


class Piece:
    """`broken` holds the records that are malformed as a whole. The `keys` of arrays are a range."""

    def __init__(self, size: int, keys: Sequence[Key], broken: Faults | None = None) -> None:
        self.size, self.keys, self.broken = size, keys, broken or {}

    def column(self, key: Key) -> Cells:
        raise NotImplementedError

    def cells(self, key: Key) -> list[Any]:
        """As posted, with None for absent ones."""
        column = self.column(key)
        return np.where(np.isnan(column), None, column).tolist() if isinstance(column, np.ndarray) else column  # type: ignore[call-overload]

    def matrix(self, keys: Sequence[Key]) -> np.ndarray | None:
        """These columns in one step, if they hold only plain numbers."""
        return None

    def misfits(self, width: int) -> Faults:
        """The arrays of another width."""
        return {} if width == len(self.keys) else dict.fromkeys(range(self.size), wrong_width(len(self.keys), width))


class Columns(Piece):
    """Records by column. A column may be a function, to be called only if it is needed.

    `numbers` holds in one array those of the `keys` that are not in `columns`.
    """

    def __init__(
        self,
        size: int,
        keys: Sequence[Key],
        columns: Mapping[Key, Cells | Callable[[], Cells]],
        numbers: np.ndarray | None = None,
        broken: Faults | None = None,
    ) -> None:
        super().__init__(size, keys, broken)
        self._columns, self._numbers = columns, numbers
        self._places = {key: place for place, key in enumerate(filterfalse(columns.__contains__, keys))}

    def column(self, key: Key) -> Cells:
        if self._numbers is not None and key in self._places:
            return self._numbers[:, self._places[key]]
        column = self._columns.get(key)
        return np.full(self.size, np.nan) if column is None else column() if callable(column) else column

    def matrix(self, keys: Sequence[Key]) -> np.ndarray | None:
        if self._numbers is None or list(keys) == list(self._places):
            return self._numbers
        if not all(map(self._places.__contains__, keys)):
            return None
        return self._numbers[:, list(map(self._places.__getitem__, keys))]


class Rows(Piece):
    """Parsed arrays. None stands for one with no values."""

    def __init__(self, rows: Sequence[Any], broken: Faults | None = None) -> None:
        self._rows, self._widths = rows, {None if row is None else len(row) for row in rows}
        usual = Counter(map(len, filter(None, rows))).most_common(1) if len(self._widths) != 1 else []
        super().__init__(len(rows), range(usual[0][0] if usual else max(filter(None, self._widths), default=0)), broken)

    def column(self, key: int) -> Cells:
        return [row[key] if row and key < len(row) else None for row in self._rows]

    def matrix(self, keys: Sequence[int]) -> np.ndarray | None:
        is_whole = self._widths == {len(keys)} and list(keys) == list(self.keys)
        return _matrix(list(chain.from_iterable(self._rows)), len(keys)) if is_whole else None

    def misfits(self, width: int) -> Faults:
        rows = enumerate(() if self._widths == {width} else self._rows)
        return {at: wrong_width(len(row), width) for at, row in rows if row is not None and len(row) != width}


class Objects(Piece):
    """Parsed objects. Nested ones give dotted names."""

    def __init__(self, records: list[dict[str, Any]], broken: Faults | None = None) -> None:
        self._records = self._flat = records
        if dict in set(map(type, chain.from_iterable(map(dict.values, records)))):
            dotted: dict[tuple[str, str], str] = {}
            self._flat = [_flatten(record, "", {}, dotted) for record in records]
        super().__init__(len(records), list(dict.fromkeys(chain.from_iterable(self._flat))), broken)

    def column(self, key: str) -> Cells:
        with suppress(KeyError):
            return list(map(itemgetter(key), self._flat))
        # An object where a value belongs is bad, not absent, so the unflattened record has the last word.
        return [flat.get(key, record.get(key)) for flat, record in zip(self._flat, self._records, strict=True)]

    def matrix(self, keys: Sequence[str]) -> np.ndarray | None:
        return _matrix([record.get(key) for record in self._flat for key in keys], len(keys))


def piece_of(records: list[Any], broken: Faults | None = None) -> Piece:
    """Parsed records: objects, arrays or bare values, whichever most of them are."""
    broken, types = broken or {}, set(map(type, records))
    if len(types) == 1 and (dict in types or list in types):
        return Objects(records, broken) if dict in types else Rows(records, broken)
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


def compacted(piece: Piece) -> Piece:
    """With its numbers in arrays, which take a tenth of the room. Sparse or ragged records stay as they are."""
    is_ragged = isinstance(piece.keys, range) and piece.misfits(len(piece.keys))
    if isinstance(piece, Columns) or is_ragged or piece.size * len(piece.keys) > 1 << 19:
        return piece
    columns = {key: piece.column(key) for key in piece.keys}
    for key, cells in columns.items():
        if (
            set(map(type, cells)) - {type(None)} <= NUMBER_TYPES
            and max(map(abs, filter(None, cells)), default=0) < LARGEST_EXACT
        ):
            columns[key] = np.array(cells, float)
    return Columns(piece.size, piece.keys, columns, broken=piece.broken)


def _matrix(cells: list[Any], width: int) -> np.ndarray | None:
    # NumPy alone would take true for 1, and null for NaN.
    try:
        return np.array(cells, float).reshape(-1, width) if NUMBER_TYPES.issuperset(map(type, cells)) else None
    except OverflowError:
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
