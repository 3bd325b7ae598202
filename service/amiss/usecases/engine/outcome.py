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
    """Rising indices, as a slice if they leave nothing out: that is many times faster."""
    first, last = int(indices[0]), int(indices[-1])
    return slice(first, last + 1) if last - first + 1 == len(indices) else indices


@dataclass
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

    @classmethod
    def blank(cls, size: int, faults: Faults) -> "Outcome":
        return cls(np.full((2, size), np.nan), np.zeros((4, size), bool), faults, [])

    @property
    def size(self) -> int:
        return self.numbers.shape[1]

    def add_results(self, indices: np.ndarray, results: "Results") -> None:
        """`indices` rise."""
        places = as_slice(indices)
        self.numbers[:, places] = results.scores, results.p_values
        self.marks[:, places] = results.flags, results.warming_up, results.late, results.partial

    def split(self, sizes: Sequence[int]) -> Iterator["Outcome"]:
        """For each of the batches that were joined, with its own indices."""
        if len(sizes) == 1:
            yield self
            return
        for start, end in pairwise(accumulate(sizes, initial=0)):
            faults = {index - start: fault for index, fault in self.faults.items() if start <= index < end}
            alerts = [each | {"index": each["index"] - start} for each in self.alerts if start <= each["index"] < end]
            yield Outcome(self.numbers[:, start:end], self.marks[:, start:end], faults, alerts)

    def tally(self) -> Tally:
        flags, _, is_late, _ = self.marks
        skipped, late = len(self.faults), int(np.count_nonzero(is_late))
        opened = sum(alert["state"] == "open" for alert in self.alerts)
        return Tally(len(flags) - skipped - late, int(np.count_nonzero(flags & ~is_late)), skipped, late, opened)

    def reply(self) -> bytes:
        (scores, p_values), (flags, warming_up, late, partial) = self.numbers, self.marks
        alerts = sorted(self.alerts, key=itemgetter("index"))

        def flags_at(piece: slice) -> Any:
            judged = (is_judged := scores[piece] == scores[piece]).nonzero()[0]
            return spread(flags[piece][judged], judged, len(is_judged))

        return to_json(
            {
                "scores": _in_pieces(scores.__getitem__, self.size),
                "flags": _in_pieces(flags_at, self.size),
                "p_values": _in_pieces(p_values.__getitem__, self.size),
                "warming_up": int(np.count_nonzero(warming_up)),
                "partial": partial.nonzero()[0],
                "late": late.nonzero()[0],
                "errors": errors_of(self.faults, self.listed_errors),
                "error_count": len(self.faults),
                "ignored_fields": self.ignored_fields,
                "warnings": self.warnings,
                "alerts": _in_pieces(alerts.__getitem__, len(alerts), 2000),
            }
        )


def _in_pieces(items_at: Callable[[slice], Any], count: int, size: int = 100_000) -> Any:
    """A long list is made into JSON a piece at a time, so that the worker answers others meanwhile."""
    if count <= size:
        return items_at(slice(None))
    return orjson.Fragment(b"[%b]" % b",".join(to_json(items_at(piece))[1:-1] for piece in slices(count, size)))
