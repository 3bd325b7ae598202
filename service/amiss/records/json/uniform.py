"""Shortcuts for the usual large body, whose records all have one shape.

Each gives None at the first thing that it does not expect, and then the general reader takes the body.
"""

import re
import struct
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import starmap
from operator import attrgetter
from typing import Annotated, Any

import msgspec
import numpy as np
import orjson
import simdjson

from amiss.records.cells import Column
from amiss.records.json.numerals import NOT_ALL_NUMBERS, parse_lazily
from amiss.records.table import RECORD_LISTS, Grid, Options, Table
from amiss.settings import Limits

_FLAT_OBJECT = re.compile(rb"\s*\[?\s*(\{[^{}]{0,65536}\})")
_STARTS_WITH_OBJECT = re.compile(rb"\s*\{")
_HAS_LIST_OF_OBJECTS = re.compile(rb"\[\s*\{")
_NUMBER = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)] | float
_TYPES = {int: _NUMBER, float: _NUMBER, str: str}
_envelope = msgspec.json.Decoder(dict[str, msgspec.Raw])


class Matrix(Grid):
    """Even rows of finite numbers. `read_again` takes the slow way, for a key's exact text."""

    def __init__(self, values: np.ndarray, read_again: Callable[[], Table]) -> None:
        super().__init__(len(values), values.shape[1], None)
        self._values, self._read_again = values, read_again

    @cached_property
    def _as_posted(self) -> Table:
        return self._read_again()

    def cells(self, name: str) -> Sequence[Any]:
        self._as_posted.name_columns(self.names)
        return self._as_posted.cells(name)

    def _read_column(self, name: str) -> Column:
        position = self.position(name)
        values = np.full(self.size, np.nan) if position is None else self._values[:, position]
        return Column(values, np.zeros(self.size, bool))

    def _clean_numbers(self, names: Sequence[str]) -> np.ndarray | None:
        return self._values if tuple(names) == tuple(self.names) and not self.broken else None


class Structs(Table):
    """Flat objects with the same fields, each of which is always a number or always text."""

    def __init__(self, records: list[Any], first: dict[str, Any]) -> None:
        super().__init__(len(records))
        self._records, self._first, self.names = records, first, list(first)
        self._attributes = dict(zip(first, records[0].__struct_fields__, strict=True))

    def cells(self, name: str) -> Sequence[Any]:
        if name not in self._first:
            return [None] * self.size
        return list(map(attrgetter(self._attributes[name]), self._records))

    def _clean_numbers(self, names: Sequence[str]) -> np.ndarray | None:
        if any(isinstance(self._first.get(name, ""), str) for name in names):
            return None
        rows = map(attrgetter(*map(self._attributes.__getitem__, names)), self._records)
        pack = struct.Struct(f"{len(names)}d").pack
        return np.frombuffer(bytearray().join((starmap if len(names) > 1 else map)(pack, rows))).reshape(self.size, -1)


def read_matrix(text: bytes, outline: bytes) -> tuple[np.ndarray, Options] | None:
    """JSON whose records are bare numbers or rows of them, and the options beside them."""
    with suppress(*NOT_ALL_NUMBERS):
        records = parse_lazily(text)
        options = {}
        if isinstance(records, simdjson.Object):
            names = list(records.keys())
            (list_name,) = (name for name in names if name in RECORD_LISTS)
            options = {name: _plain(records[name]) for name in names if name != list_name}
            records = records[list_name] if len(options) == len(names) - 1 else None
        if isinstance(records, simdjson.Array) and (count := len(records)):
            values = np.frombuffer(records.as_buffer(of_type="d"))
            width, rest = divmod(len(values), count)
            # The buffer flattens ragged and nested rows without complaint; the outline shows them.
            row = b"[" + b"," * (width - 1) + b"]" if isinstance(records[0], simdjson.Array) else b""
            even = b"[" + (row + b",") * (count - 1) + row + b"]"
            if width and not rest and _holds(outline, even):
                return values.reshape(count, width), options
    return None


def read_json_structs(text: bytes, limits: Limits) -> tuple[Structs, dict[str, bytes]] | None:
    """JSON whose records are objects of one shape, and the JSON text of each option beside them."""
    if not _HAS_LIST_OF_OBJECTS.search(text, 0, 1024):
        return None
    with suppress(ValueError, RecursionError):
        parts = _envelope.decode(text) if _STARTS_WITH_OBJECT.match(text) else {"records": msgspec.Raw(text)}
        (list_name,) = (name for name in parts if name in RECORD_LISTS)
        table = read_structs(memoryview(parts.pop(list_name)), limits)
        return (table, {name: bytes(part) for name, part in parts.items()}) if table else None
    return None


def read_structs(text: bytes | memoryview, limits: Limits, *, lines: bool = False) -> Structs | None:
    """A JSON list of objects or, with `lines`, an object a line."""
    with suppress(ValueError, KeyError):
        first = orjson.loads(found[1]) if (found := _FLAT_OBJECT.match(text)) else {}
        codes = np.frombuffer(text, np.uint8)
        most = np.count_nonzero(codes == ord("{"))
        if 0 < len(first) <= limits.fields and most <= limits.records and most * len(first) <= limits.values:
            decoder = _decoder(tuple((name, _TYPES[type(value)]) for name, value in first.items()), lines)
            records = decoder.decode_lines(text) if lines else decoder.decode(text)
            if not lines or len(records) == np.count_nonzero(codes[:-1] == ord("\n")) + 1:
                return Structs(records, first)
    return None


@lru_cache(64)
def _decoder(shape: tuple[tuple[str, Any], ...], lines: bool) -> msgspec.json.Decoder:
    fields = [(f"f{place}", kind, msgspec.field(name=name)) for place, (name, kind) in enumerate(shape)]
    record: Any = msgspec.defstruct("Record", fields, forbid_unknown_fields=True, gc=False)
    return msgspec.json.Decoder(record if lines else list[record])


def _holds(outline: bytes, even: bytes) -> bool:
    """Whether `even` is the whole outline or a value of the outer object, and too much of it to be an option's."""
    if not outline.startswith(b"{"):
        return outline == even
    before = outline[: max(1 if outline.startswith(even, 1) else outline.find(even), 0)]
    return 2 * len(even) > len(outline) and sum(map(before.count, b"[{")) - sum(map(before.count, b"]}")) == 1


def _plain(value: Any) -> Any:
    return orjson.loads(value.mini) if isinstance(value, simdjson.Array | simdjson.Object) else value
