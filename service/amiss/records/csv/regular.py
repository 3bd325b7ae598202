"""A shortcut for lines that all have the header's width, and plain numbers wherever the first ones have.

It gives None at the first thing that it does not expect, and then the general reader takes the lines.
"""

import io
from contextlib import suppress
from csv import Error
from functools import cached_property, lru_cache, partial
from itertools import chain
from typing import Any

import numpy as np

from amiss.errors import Unreadable
from amiss.records.csv.layout import Layout, split_rows
from amiss.records.json.typed import LONGEST_TEXT
from amiss.records.numerals import read_lines
from amiss.records.pieces import Columns, Key


class RegularLines(Columns):
    """A column's text is cut out only if it is asked for, which scoring does only for segments."""

    def __init__(self, block: bytes, layout: Layout, numbers: np.ndarray) -> None:
        self._numeric = tuple(layout.numeric)
        self._cells = cells = _QuotedCells(block, layout) if b'"' in block else _PlainCells(block, layout)
        others = {layout.keys[at]: partial(cells.at, at) for at in _text_places(len(layout.keys), self._numeric)}
        super().__init__(len(numbers), layout.keys, others, numbers)

    def cells(self, key: Key) -> list[Any]:
        return self._cells.at(self._numeric[self._places[key]]) if key in self._places else super().cells(key)


@lru_cache(64)
def _text_places(width: int, numeric: tuple[int, ...]) -> list[int]:
    return sorted(set(range(width)).difference(numeric))


class _PlainCells:
    """Of lines with no quotation marks. No string is made for the cells of other columns."""

    def __init__(self, block: bytes, layout: Layout) -> None:
        self._block, self._delimiter, self._width = block, ord(layout.delimiter), len(layout.keys)

    def at(self, place: int) -> list[str]:
        codes, starts = self._cut
        firsts = starts[place : -1 : self._width]
        lengths = starts[place + 1 :: self._width] - firsts
        ends = np.cumsum(lengths, dtype=np.int32)
        column = codes.take(np.arange(ends[-1], dtype=np.int32) + np.repeat(firsts + lengths - ends, lengths))
        column[ends - 1] = self._delimiter
        return list(map(str.strip, column[:-1].tobytes().decode().split(chr(self._delimiter))))

    @cached_property
    def _cut(self) -> tuple[np.ndarray, np.ndarray]:
        """The text, and where in it each cell starts, with the end of the last."""
        codes = np.frombuffer(b"".join((b"\n", self._block.replace(b"\r", b"\n"), b"\n")), np.uint8)
        ends_cell = codes == ord("\n")
        # Of several breaks in a row, the last ends the cell. The others are stripped with its spaces.
        ends_cell[:-1] = ends_cell[:-1] > ends_cell[1:]
        ends_cell |= codes == self._delimiter
        return codes, np.flatnonzero(ends_cell).astype(np.int32) + 1


class _QuotedCells:
    def __init__(self, block: bytes, layout: Layout) -> None:
        self._block, self._layout = block, layout

    def at(self, place: int) -> list[str]:
        return self._columns[place].split("\0")

    @cached_property
    def _columns(self) -> list[str]:
        """Each as one string, which takes a fraction of the room."""
        text, width = io.StringIO(self._block.decode(), newline=""), len(self._layout.keys)
        try:
            cells = list(chain.from_iterable(split_rows(text, self._layout.delimiter)))
        except Error as error:
            raise Unreadable(f"not valid CSV: {error}") from None
        return ["\0".join(map(str.strip, cells[place::width])) for place in range(width)]


def read_regular(block: bytes, layout: Layout) -> RegularLines | None:
    width, numeric = len(layout.keys), tuple(layout.numeric)
    if not numeric or numeric[-1] >= width or len(block) > LONGEST_TEXT or layout.delimiter not in ",;\t|":
        return None
    if b'"' in block and (b' "' in block or block.count(b'"') % 2):
        return None
    # Numbers with commas only show here that the lines are regular. The sheet reads them again, as text.
    plain = block if layout.delimiter == "," else block.replace(b",", b".")
    numbers = read_lines(plain, layout.delimiter, width, numeric)
    numbers = _as_table(plain, layout.delimiter, width, numeric) if numbers is None else numbers
    return None if numbers is None else RegularLines(block, layout, numbers)


def _as_table(block: bytes, delimiter: str, width: int, numeric: tuple[int, ...]) -> np.ndarray | None:
    import pyarrow as pa  # type: ignore[import-untyped]
    from pyarrow import csv

    pa.enable_signal_handlers(False)  # The server has its own, and changing them takes longer than a small read.
    types = dict.fromkeys(map(str, numeric), pa.float64())
    with suppress(ValueError):
        (batch,) = csv.read_csv(
            pa.BufferReader(block),
            csv.ReadOptions(use_threads=False, block_size=LONGEST_TEXT + 1, column_names=list(map(str, range(width)))),
            csv.ParseOptions(delimiter=delimiter, newlines_in_values=b'"' in block),
            csv.ConvertOptions(column_types=types, include_columns=list(types), null_values=["", "NA", "N/A", "null"]),
            pa.system_memory_pool(),
        ).to_batches()
        numbers = np.array(batch.to_tensor(null_to_nan=True))
        # A row with no number may be a blank one.
        return None if np.isinf(numbers).any() or np.isnan(numbers).all(axis=1).any() else numbers
    return None
