"""Each key's records and expected ranges, thinned for charts.

Which keys are worth a chart is known only at the end, so the records wait in a file, and not in memory.
"""

from collections.abc import Iterator, Sequence
from typing import IO, TYPE_CHECKING, NamedTuple

import numpy as np

from amiss.usecases.replies import Document

if TYPE_CHECKING:
    from amiss.maths.detector import Results

_BYTES_AT_A_TIME = 1 << 23
_BAND = ("low", "high")
_RECORDS_BESIDE_AN_ALERT = 30


class View(NamedTuple):
    """A key's score and the fields in `columns`, each in about `points` of its records."""

    row: int
    columns: Sequence[int]
    points: int
    around: tuple[float, float] | None = None
    """For a close-up, the first and the last place that it must hold."""


class Recorder:
    def __init__(self, spill: IO[bytes]) -> None:
        self._spill = spill
        self._type: np.dtype = np.dtype([])
        self._sizes = np.zeros(0, int)
        """How many records each row has."""

    @np.errstate(over="ignore", invalid="ignore")
    def add(self, rows: np.ndarray, places: np.ndarray, results: "Results") -> None:
        """`rows` stand for the records' keys. `places` are their times or, without times, their indices."""
        self._type, timely = _entry_type(results.values.shape[1]), ~results.late
        entries = np.zeros(len(rows), self._type)
        entries["row"], entries["place"] = rows, places
        entries["flag"], entries["values"] = results.flags, results.values
        entries["score"] = np.minimum(results.scores, np.finfo(np.float32).max)
        for part in _BAND:
            entries[part] = getattr(results, part) - results.values
        entries["event"][[event.index for event in results.events]] = True
        self._spill.write(entries[timely].tobytes())
        sizes = np.bincount(rows[timely], minlength=len(self._sizes))
        sizes[: len(self._sizes)] += self._sizes
        self._sizes = sizes

    def size(self, row: int) -> int:
        return int(self._sizes[row])

    def traces(self, views: Sequence[View]) -> list[Document]:
        """For each view, its count of `records`, and the lines of its `score` and `fields`."""
        thinners = [_Thinner(ranks, view) for view, ranks in zip(views, self._ranks(views), strict=True)]
        for position, records in self._read_back(views):
            thinners[position].take(records)
        return [thinner.trace() for thinner in thinners]

    def _ranks(self, views: Sequence[View]) -> list[range]:
        """Which of its key's records each view covers."""
        ends = np.zeros((len(views), 2), int)
        for position, records in self._read_back(views):
            first, last = views[position].around or (-np.inf, np.inf)
            ends[position] += np.count_nonzero(records["place"] < first), np.count_nonzero(records["place"] <= last)
        ranks = []
        for view, (start, stop) in zip(views, ends.tolist(), strict=True):
            margin = max(min(_RECORDS_BESIDE_AN_ALERT, view.points // 3), (stop - start) // 4)
            ranks.append(range(max(start - margin, 0), min(stop + margin, self.size(view.row))))
        return ranks

    def _read_back(self, views: Sequence[View]) -> Iterator[tuple[int, np.ndarray]]:
        """A view's position and the next records of its key, until the file ends."""
        self._spill.seek(0)
        while chunk := self._spill.read((_BYTES_AT_A_TIME // self._type.itemsize + 1) * self._type.itemsize):
            entries = np.frombuffer(chunk, self._type)
            rows = entries["row"].copy()
            by_row = {row: entries[rows == row] for row in {view.row for view in views}}
            yield from ((position, by_row[view.row]) for position, view in enumerate(views))


def _entry_type(width: int) -> np.dtype:
    """The band is kept as its offset from the value, so single precision is enough even near 1e9.

    `event` marks a record at which an alert opened or closed.
    """
    by_field = [("values", "<f8", (width,)), *((part, "<f4", (width,)) for part in _BAND)]
    return np.dtype([("row", "<i4"), ("event", "?"), ("place", "<f8"), ("score", "<f4"), ("flag", "?"), *by_field])


class _Thinner:
    """Cuts some `ranks` of a key's records into stretches, and keeps each one's lowest, highest and worst flagged."""

    def __init__(self, ranks: range, view: View) -> None:
        self._size, self._points, self._next_rank = len(ranks), view.points, -ranks.start
        self._kept_for_score: list[np.ndarray] = []
        self._kept_by_column: dict[int, list[np.ndarray]] = {column: [] for column in view.columns}

    def take(self, records: np.ndarray) -> None:
        """The key's next records."""
        first, self._next_rank = self._next_rank, self._next_rank + len(records)
        records = records[max(-first, 0) : max(self._size - first, 0)]
        ranks = max(first, 0) + np.arange(len(records))
        stretches = ranks * (self._points // 2) // self._size
        always = records["event"] | (ranks == 0) | (ranks == self._size - 1) | (self._size <= self._points)
        always |= _peaks(np.where(records["flag"], records["score"], np.nan), stretches)

        def thinned(values: np.ndarray) -> np.ndarray:
            return records[always | _peaks(values, stretches) | _peaks(-values, stretches)]

        self._kept_for_score.append(thinned(records["score"]))
        for column, kept in self._kept_by_column.items():
            kept.append(thinned(records["values"][:, column]))

    def trace(self) -> Document:
        return {
            "records": self._size,
            "score": _score_series(np.concatenate(self._kept_for_score)),
            "fields": [_field_series(np.concatenate(kept), column) for column, kept in self._kept_by_column.items()],
        }


def _peaks(values: np.ndarray, stretches: np.ndarray) -> np.ndarray:
    """Marks the first highest value in each run of equal `stretches`.

    >>> _peaks(np.array([1, 3, 3, np.nan, 2, np.nan]), np.array([0, 0, 0, 1, 1, 2])).nonzero()[0]
    array([1, 4])
    """
    starts = np.flatnonzero(np.diff(stretches, prepend=-1))
    highest = np.repeat(np.fmax.reduceat(values, starts), np.diff(starts, append=len(values)))
    candidates = np.flatnonzero(values == highest)
    marks = np.zeros(len(values), bool)
    marks[candidates[np.diff(stretches[candidates], prepend=-1) > 0]] = True
    return marks


def _score_series(records: np.ndarray) -> Document:
    return _series(records, 4, values=records["score"])


@np.errstate(all="ignore")
def _field_series(records: np.ndarray, column: int) -> Document:
    values = records["values"][:, column]
    band = {part: values + records[part][:, column] for part in _BAND}
    # Enough digits to place a value within its band, even one that is narrow and far from zero.
    narrowness = np.fmax.reduce(np.abs(values) / (band["high"] - band["low"]), initial=1)
    digits = int(min(np.log10(narrowness) + 5, 17))
    return _series(records, digits, values=values, **band)


def _series(records: np.ndarray, digits: int, **lines: np.ndarray) -> Document:
    rounded = {name: [float(f"{number:.{digits}g}") for number in line.tolist()] for name, line in lines.items()}
    return {"x": records["place"].tolist(), "flags": records["flag"].nonzero()[0].tolist(), **rounded}
