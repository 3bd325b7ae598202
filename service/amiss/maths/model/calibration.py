"""Score <-> p-value, and so threshold <-> false-alarm rate, learned from scores of records that a fit did not see."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numba import njit

from amiss.errors import Unusable
from amiss.maths.checks import numbers
from amiss.maths.compiling import cached_njit
from amiss.maths.densities.base import SCORE_CAP
from amiss.maths.model.tails import count_apart, extrapolate

DEFAULT_RATE = 0.001
SMALLEST_P = 1e-300
MOST_KNOTS = 1000
MOST_WILD = 3  # records that are too wild to have a say in the threshold


@dataclass(frozen=True, eq=False)
class Calibration:
    """Rising `scores` and their falling `p_values`; between two of them the p-value's logarithm is linear."""

    scores: np.ndarray
    p_values: np.ndarray
    records: int

    @classmethod
    def fit(cls, held_out: np.ndarray, seen: np.ndarray, parameters: int | None = None) -> Self:
        """Quantiles of the held-out scores as far as they are dense, and from there a fitted tail.

        `seen` are the served density's scores of the same records. No quantile is put below theirs, so that
        repeated values are never flagged for scoring a little higher there than in the folds. Nor is one put more
        ranks above theirs than the density has `parameters`: it can hardly flatter more records than that.
        """
        seen = np.sort(seen)
        ordered = np.maximum(np.sort(held_out), seen)
        if parameters:
            ordered[:-parameters] = np.minimum(ordered[:-parameters], seen[parameters:])
        ordered = _round_rare_ties(ordered, seen)
        ordered = ordered[: len(ordered) - count_apart(ordered, most=min(1 + len(ordered) // 100, MOST_WILD))]
        n = len(ordered)
        # The fitted tail takes over where only 5 to 10 scores are left.
        last = min(max(5, min(n / 100, 10)) / n, 0.25)
        body = np.concatenate([np.linspace(1, 0.55, 10), np.geomspace(0.5, last, 2 + int(4 * np.log(0.5 / last)))])
        quantiles = np.interp((1 - body) * (n + 1), np.arange(1, n + 1), ordered)
        depths = np.geomspace(0.25, np.log(last / SMALLEST_P), 32)
        knots = np.concatenate([quantiles, quantiles[-1] + extrapolate(ordered, last, depths)])
        knots = np.minimum(knots, SCORE_CAP / 10)
        # Tied scores take the largest of their p-values, and rounding cannot lift one over the threshold.
        knots += np.cumsum(1e-8 * (1 + np.abs(knots)))
        return cls(knots, np.concatenate([body, last * np.exp(-depths)]), len(held_out))

    @cached_property
    def _log_p(self) -> np.ndarray:
        return np.log(self.p_values)

    def p_value(self, scores: np.ndarray) -> np.ndarray:
        """The chance that a normal record scores as high, (n,) -> (n,)."""
        log_p = _interpolate(scores, self.scores, self._log_p)
        return np.exp(log_p, out=log_p)

    def score(self, p_values: np.ndarray) -> np.ndarray:
        """The score that normal records pass with each chance."""
        return np.interp(-np.log(p_values), -self._log_p, self.scores)

    def cutoff(self, rate: float | None, threshold: float | None) -> tuple[float, float]:
        """A threshold and its false-alarm rate, from either or neither."""
        refuse_two_cutoffs(rate, threshold)
        if threshold is not None:
            return float(threshold), float(self.p_value(np.array([threshold], float))[0])
        rate = rate or DEFAULT_RATE
        return float(self.score(np.array(rate))), float(rate)

    def to_document(self) -> dict[str, Any]:
        return {"records": self.records, "scores": self.scores.tolist(), "p_values": self.p_values.tolist()}

    @classmethod
    def from_document(cls, document: dict[str, Any]) -> Self:
        scores = numbers(document, "scores", (None,))
        p_values = numbers(document, "p_values", scores.shape, positive=True)
        if not 2 <= len(scores) <= MOST_KNOTS or (np.diff(scores) <= 0).any() or np.abs(scores).max() > SCORE_CAP:
            raise Unusable(f"the calibration's `scores` must be 2 to {MOST_KNOTS} rising numbers within ±{SCORE_CAP}")
        if p_values[0] > 1 or (np.diff(p_values) >= 0).any():
            raise Unusable("the calibration's `p_values` must fall, from at most 1")
        records = float(numbers(document, "records", ()))
        if not records.is_integer() or not 1 <= records <= 1e15:
            raise Unusable("the calibration's `records` must be a count")
        return cls(scores, p_values, int(records))


class Calibrations:
    """Several, side by side, for records that each have their own."""

    def __init__(self, calibrations: Sequence[Calibration]) -> None:
        self._firsts = np.cumsum([0, *(len(each.scores) for each in calibrations)]).astype(np.uint64)
        self._scores = np.concatenate([each.scores for each in calibrations])
        self._log_p = np.log(np.concatenate([each.p_values for each in calibrations]))

    def p_values(self, scores: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """As `Calibration.p_value`, each of the (n,) scores under the calibration whose index is in `chosen`."""
        log_p = _interpolate_each(scores, chosen, self._firsts, self._scores, self._log_p)
        return np.exp(log_p, out=log_p)


def refuse_two_cutoffs(rate: float | None, threshold: float | None) -> None:
    if rate is not None and threshold is not None:
        raise Unusable("`false_alarm_rate` and `threshold` contradict each other; give one of them")


def _round_rare_ties(ordered: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """The rising scores, with the first of each rare run of ties in `seen` put below it.

    Records that tie, such as equal counts, are flagged all or none. This has them flagged at a rate somewhat under
    their own, where to leave them out would fall much further short of it.
    """
    rare = np.arange(len(seen) - len(seen) // 20, len(seen))
    firsts, ends = (np.searchsorted(seen, seen[rare], side) for side in ("left", "right"))
    ranks, with_ties, without = len(seen) - rare, len(seen) - firsts, len(seen) - ends
    lowered = (
        (firsts >= rare[:1])
        & (ends - firsts >= 5)
        & (ranks > np.maximum(with_ties / 1.7, np.sqrt(with_ties * without)))
    )
    ordered[rare[lowered]] = (seen[rare] + seen[firsts - 1])[lowered] / 2
    return np.sort(ordered)


@cached_njit(error_model="numpy")
def _interpolate(scores: np.ndarray, knots: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """As `np.interp`, in a seventh of the time: a block of scores is searched for in step, so nothing branches."""
    results, below = np.empty(len(scores)), np.empty(256, np.uint64)
    for first in range(0, len(scores), len(below)):
        block, span = scores[first : first + len(below)], len(knots) - 1
        below[:] = 0
        while span > 1:
            half, span = np.uint64(span // 2), span - span // 2
            for index in range(len(block)):
                below[index] += half * np.uint64(knots[below[index] + half] <= block[index])
        for index in range(len(block)):
            results[first + index] = _between(block[index], below[index], knots, heights)
    return results


@cached_njit(error_model="numpy")
def _interpolate_each(
    scores: np.ndarray, chosen: np.ndarray, firsts: np.ndarray, knots: np.ndarray, heights: np.ndarray
) -> np.ndarray:
    """The same, where curve i has the knots from `firsts[i]` up to `firsts[i + 1]`."""
    results = np.empty(len(scores))
    for index, score in enumerate(scores):
        below = firsts[chosen[index]]
        span = firsts[chosen[index] + 1] - below - np.uint64(1)
        while span > 1:
            half = span >> np.uint64(1)
            below, span = below + half * np.uint64(knots[below + half] <= score), span - half
        results[index] = _between(score, below, knots, heights)
    return results


@njit(error_model="numpy", inline="always")
def _between(score: float, low: np.uint64, knots: np.ndarray, heights: np.ndarray) -> float:
    high = low + np.uint64(1)
    part = (min(max(score, knots[low]), knots[high]) - knots[low]) / (knots[high] - knots[low])
    return heights[low] + part * (heights[high] - heights[low])
