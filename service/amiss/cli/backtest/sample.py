"""A few stretches from all over a file. They settle its fields, its time and its key."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np

from amiss.errors import Unusable
from amiss.records.cells import Cells, Column
from amiss.records.table import Table

_MOST_STRETCHES = 12


class Sample(Table):
    """Each of its `tables` reads its own values, as it will in the replay."""

    def __init__(self, tables: Sequence[Table], records_in_file: int) -> None:
        super().__init__([piece for table in tables for piece in table.pieces])
        self.tables, self.share, first = tables, self.size / records_in_file, tables[0]
        self.names, self.named = list(dict.fromkeys(chain.from_iterable(each.names for each in tables))), first.named
        self._keys = {name: key for table in tables for name, key in table._keys.items()}
        self.from_spreadsheet, self.date_order, self.warnings = first.from_spreadsheet, first.date_order, first.warnings
        self.is_file = True

    def why_bad(self, cell: Any) -> str:
        return self.tables[0].why_bad(cell)

    def _clean_parts(self, names: Sequence[str]) -> None:
        return None

    def _read_column(self, name: str, parts: list[Cells]) -> Column:
        values, bad, doubtful = zip(*(table.column(name) for table in self.tables), strict=True)
        return Column(np.concatenate(values), np.concatenate(bad), sum(doubtful))


def sample_of(tables: Iterable[Table]) -> Sample:
    """Evenly spaced ones, the last, and the first few that bring new fields."""
    spaced, others, names, stride = dict[int, Table](), dict[int, Table](), set[str](), 1
    last, records = dict[int, Table](), 0
    for number, table in enumerate(tables):
        last, records = {number: table}, records + table.size
        if len(others) < _MOST_STRETCHES and not names.issuperset(table.names):
            others |= last
            names.update(table.names)
        if number % stride == 0:
            spaced |= last
        if len(spaced) > _MOST_STRETCHES:
            stride *= 2
            spaced = {at: each for at, each in spaced.items() if at % stride == 0}
    if not last:
        raise Unusable("the file has no records")
    kept = spaced | others | last
    return Sample([kept[number] for number in sorted(kept)], records)
