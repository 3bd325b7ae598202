"""Reads many cells of a CSV at once, if each is a plain number or empty. The JSON parser is quickest at that."""

from collections.abc import Sequence

import numpy as np

from amiss.records.csv.spelling import POINT
from amiss.records.json.numerals import read_numerals
from amiss.records.pacing import paced


def read_plain_columns(
    pieces: Sequence[bytes], separator: bytes, wanted: Sequence[bool], decimal: str = POINT
) -> np.ndarray | None:
    """(rows, wanted columns), NaN where a cell is empty. Every cell of a piece ends in `separator`.

    >>> read_plain_columns([b"a;1,5;b;;"], b";", [False, True], "comma")
    array([[1.5],
           [nan]])
    """
    parts = []
    for piece in paced(pieces):
        part = _numbers(piece, separator, decimal) if all(wanted) else None
        if part is None and (part := _numbers_among_others(piece, separator, wanted, decimal)) is None:
            return None
        parts.append(part)
    return (parts[0] if len(parts) == 1 else np.concatenate(parts)).reshape(-1, sum(wanted))


def _numbers_among_others(piece: bytes, separator: bytes, wanted: Sequence[bool], decimal: str) -> np.ndarray | None:
    codes = np.frombuffer(piece, np.uint8)
    lengths = np.diff((codes == ord(separator)).nonzero()[0], prepend=-1)
    is_wanted = np.tile(wanted, len(lengths) // len(wanted))
    is_taken = is_wanted & (lengths > 1)
    numbers = _numbers(codes[is_taken.repeat(lengths)].tobytes(), separator, decimal)
    if numbers is None or len(numbers) == np.count_nonzero(is_wanted):
        return numbers
    values = np.full(len(lengths), np.nan)
    values[is_taken] = numbers
    return values[is_wanted]


def _numbers(cells: bytes, separator: bytes, decimal: str) -> np.ndarray | None:
    if (separator, decimal) != (b",", POINT):
        # The other mark, which groups thousands, becomes something that the parser refuses.
        cells = cells.translate(bytes.maketrans(b".," + separator, b".?," if decimal == POINT else b"?.,"))
    return read_numerals(cells)
