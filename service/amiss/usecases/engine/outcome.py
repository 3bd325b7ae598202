"""What became of a batch's records, gathered piece by piece."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from operator import itemgetter
from typing import TYPE_CHECKING, Any

import numpy as np
import orjson

from amiss.records.faults import Faults
from amiss.records.pacing import slices
from amiss.usecases.replies import Document, Tally, errors_of, spread, to_json

if TYPE_CHECKING:
    from amiss.maths.detector import Results

Watcher = Callable[[np.ndarray, np.ndarray, "Results"], None]
"""Is shown each piece of a batch: its records' indices, their keys' rows, and the results."""


def as_slice(indices: np.ndarray) -> np.ndarray | slice:
    """Indices as a slice, if they rise and leave nothing out: that is many times faster."""
    first, last = int(indices[0]), int(indices[-1])
    is_whole = last - first + 1 == len(indices) and (first == last or (indices[1:] > indices[:-1]).all())
    return slice(first, last + 1) if is_whole else indices


@dataclass(slots=True)
class Outcome:
    numbers: np.ndarray
    """(2, n): scores and p-values."""
    marks: np.ndarray
    """(4, n): flagged, warming up, late and partial."""
    faults: Faults
    alerts: list[Document]
    ignored_fields: Sequence[str] = ()
    warnings: list[str] = field(default_factory=list)
    listed_errors: int = 1000
    _tally: Tally | None = None

    @classmethod
    def blank(cls, size: int, faults: Faults) -> "Outcome":
        return cls(np.full((2, size), np.nan), np.zeros((4, size), bool), faults, [])

    @property
    def size(self) -> int:
        return self.numbers.shape[1]

    def add_results(self, indices: np.ndarray, results: "Results") -> None:
        places = as_slice(indices)
        self.numbers[:, places] = results.scores, results.p_values
        self.marks[:, places] = results.flags, results.warming_up, results.late, results.partial

    def split(self, sizes: Sequence[int]) -> Iterator["Outcome"]:
        """For each of the batches that were joined, with its own indices."""
        if len(sizes) == 1:
            yield self
            return
        for start, end in pairwise(accumulate(sizes, initial=0)):
            part = Outcome(self.numbers[:, start:end], self.marks[:, start:end], {}, [])
            if self.faults or self.alerts:
                part.faults = {index - start: fault for index, fault in self.faults.items() if start <= index < end}
                own = (each for each in self.alerts if start <= each["index"] < end)
                part.alerts = [each | {"index": each["index"] - start} for each in own]
            yield part

    def tally(self) -> Tally:
        """Only once all of the results are in."""
        self._tally = self._tally or self._count()
        return self._tally

    def _count(self) -> Tally:
        skipped, late, flagged = len(self.faults), 0, 0
        if np.count_nonzero(self.marks):  # Most records have none, and one look is quicker than several.
            flags, _, is_late, _ = self.marks
            late, flagged = int(np.count_nonzero(is_late)), int(np.count_nonzero(flags & ~is_late))
        opened = [alert["state"] for alert in self.alerts].count("open") if self.alerts else 0
        return Tally(self.size - skipped - late, flagged, skipped, late, opened)

    def reply(self) -> bytes:
        scores, flags, has_marks = self.numbers[0], self.marks[0], np.count_nonzero(self.marks)
        alerts = sorted(self.alerts, key=itemgetter("index"))

        def flags_at(piece: slice) -> Any:
            judged = (is_judged := scores[piece] == scores[piece]).nonzero()[0]
            return spread(flags[piece][judged], judged, len(is_judged))

        return to_json(
            {
                "scores": _in_pieces(scores),
                "flags": _in_pieces(flags, flags_at) if np.count_nonzero(np.isnan(scores)) else flags,
                "p_values": _in_pieces(self.numbers[1]),
                "warming_up": int(np.count_nonzero(self.marks[1])) if has_marks else 0,
                "partial": self.marks[3].nonzero()[0] if has_marks else (),
                "late": self.marks[2].nonzero()[0] if has_marks else (),
                "errors": errors_of(self.faults, self.listed_errors) if self.faults else (),
                "error_count": len(self.faults),
                "ignored_fields": self.ignored_fields,
                "warnings": self.warnings,
                "alerts": _in_pieces(alerts, size=2000),
            }
        )


def _in_pieces(items: Any, items_at: Callable[[slice], Any] | None = None, size: int = 100_000) -> Any:
    """A long list is made into JSON a piece at a time, so that the worker answers others meanwhile."""
    if len(items) <= size:
        return items_at(slice(None)) if items_at else items
    pieces = map(items_at or items.__getitem__, slices(len(items), size))
    return orjson.Fragment(b"[%b]" % b",".join(to_json(piece)[1:-1] for piece in pieces))
