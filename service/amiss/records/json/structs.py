"""A shortcut for a large body whose records are flat objects of one shape.

It gives None at the first thing that it does not expect, and then the general reader takes the body.
"""

import re
import struct
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import starmap
from operator import attrgetter
from typing import Annotated, Any

import msgspec
import numpy as np
import orjson

from amiss.records.table import RECORD_LISTS, Table
from amiss.settings import Limits

_FLAT_OBJECT = re.compile(rb"\s*\[?\s*(\{[^{}]{0,65536}\})")
_STARTS_WITH_OBJECT = re.compile(rb"\s*\{")
_HAS_LIST_OF_OBJECTS = re.compile(rb"\[\s*\{")
_NUMBER = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)] | float
_TYPES = {int: _NUMBER, float: _NUMBER, str: str}
_envelope = msgspec.json.Decoder(dict[str, msgspec.Raw])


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
