"""A header and some arrays as bytes: a format number, the length of the JSON, the JSON, and the arrays' own bytes."""

import math
import struct
from typing import Any

import numpy as np
import orjson

from amiss.errors import Conflict
from amiss.usecases.replies import to_json

FORMAT = 4
_START = struct.Struct("<BI")


def pack(header: Any, *arrays: np.ndarray | None) -> bytes:
    """
    >>> unpack(pack({"a": 1}, np.eye(1), None))
    ({'a': 1}, [array([[1.]]), None])
    """
    text = to_json([header, *(None if array is None else (array.dtype.str, array.shape) for array in arrays)])
    buffers = (np.ascontiguousarray(array).data for array in arrays if array is not None)
    return b"".join([_START.pack(FORMAT, len(text)), text, *buffers])


def unpack(packed: bytes) -> tuple[Any, list[Any]]:
    return unpack_all(packed)[0]


def unpack_all(packed: bytes) -> list[tuple[Any, list[Any]]]:
    """Several that were joined end to end."""
    found, at = [], 0
    while at < len(packed):
        stored_format, length = _START.unpack_from(packed, at)
        require_format(stored_format)
        at += _START.size + length
        header, *layouts = orjson.loads(packed[at - length : at])
        arrays: list[Any] = [None] * len(layouts)
        for place, layout in enumerate(layouts):
            if layout:
                arrays[place] = np.frombuffer(packed, layout[0], math.prod(layout[1]), at).reshape(layout[1]).copy()
                at += arrays[place].nbytes
        found.append((header, arrays))
    return found


def require_format(stored_format: int) -> None:
    if stored_format > FORMAT:
        raise Conflict(f"a newer Amiss stored this stream, in format {stored_format}; upgrade this one")
