"""A shortcut for rows of plain numbers, in JSON or CSV. It makes no Python object for each, as a parser would.

It gives None at the first thing that it does not expect, and then another reader takes the text.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from amiss.records.numerals import scanning


def read_rows(text: bytes) -> np.ndarray | None:
    """A JSON list of even rows, or of bare numbers.

    >>> read_rows(b"[[1, 2.5]]"), read_rows(b"[[1, 2], [3]]"), read_rows(b"[[1, true]]")
    (array([[1. , 2.5]]), None, None)
    """
    numbers = scanning.scan_list(_codes(text + b"\0"))
    return numbers if len(numbers) else None


def read_lines(block: bytes, delimiter: str, width: int, numeric: Sequence[int]) -> np.ndarray | None:
    """The `numeric` cells of lines with no gaps in them, and no quotation marks.

    >>> read_lines(b"a;1.5\\r\\nb;2", ";", 2, [1]).tolist(), read_lines(b"a;1,5", ";", 2, [1])
    ([[1.5], [2.0]], None)
    """
    is_numeric = _mask(width, tuple(numeric))
    numbers = scanning.scan_lines(_codes(block.rstrip(b"\r\n") + b"\n"), ord(delimiter), is_numeric)
    return numbers if len(numbers) else None


def compile_loops() -> None:
    read_rows(b"[0]")
    read_lines(b"0", ",", 1, [0])


@lru_cache(64)
def _mask(width: int, places: tuple[int, ...]) -> np.ndarray:
    return np.isin(np.arange(width), places)


def _codes(text: bytes) -> np.ndarray:
    return np.frombuffer(text, np.uint8)
