"""Records that lack some fields: scored on those they have, and judged at the rate of complete ones."""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np

from amiss.errors import Unusable
from amiss.maths.checks import numbers
from amiss.maths.densities.base import SCORE_CAP, TAIL_CHANCES, Density
from amiss.maths.model.calibration import Calibration

MOST_FIELD_SETS = 10_000
FIELD_SET_WORK = 10_000_000  # sets × parameters
# The p-values at which partial and complete scores are matched.
LEVELS = np.array([0.999, 0.9, 0.7, 0.5, 0.3, 0.1, 0.05, 0.02, 0.01, 0.003, 0.001, 1e-4, 1e-6])
DEPTHS = -np.log(TAIL_CHANCES)
FIELD_RECORDS = 30_000  # enough to calibrate each field alone


class PartialScorer:
    """Maps a score on some fields to the score on all of them that is as rare, so that one calibration serves.

    A score's *depth* is −ln of the chance that a record drawn from the density passes it. Real records are not quite
    the density's own, so at each of LEVELS they reach another depth than −ln(level). Training tells which for all the
    fields together, and for each alone: `field_scores`, (d, levels). A set of fields is taken to lie between the two.
    """

    def __init__(
        self, density: Density, calibration: Calibration, least_variance: np.ndarray, field_scores: np.ndarray | None
    ) -> None:
        self._density, self._least_variance, self._field_scores = density, least_variance, field_scores
        self._complete_scores = calibration.score(LEVELS)
        # The same few fields tend to be missing in request after request.
        self._prepared = lru_cache(maxsize=min(64, 250_000 // density.size))(self._prepare)

    @classmethod
    def fit(cls, shuffled: np.ndarray, density: Density, calibration: Calibration, least_variance: np.ndarray) -> Self:
        """For a density that was fitted to (n, d) values in random order."""
        if len(least_variance) == 1:
            return cls(density, calibration, least_variance, None)
        # A lone field has too few parameters to flatter its records, so none are held out.
        alone = np.eye(len(least_variance), dtype=bool)
        scores = (density.marginal(field).scores(shuffled[:FIELD_RECORDS, field]) for field in alone)
        field_scores = np.array([Calibration.fit(each, each).score(LEVELS) for each in scores])
        return cls(density, calibration, least_variance, field_scores)

    def to_document(self) -> dict[str, Any]:
        """Its part of the document's `calibration`."""
        parts = {"least_variance": self._least_variance, "field_scores": self._field_scores}
        return {key: part.tolist() for key, part in parts.items() if part is not None}

    @classmethod
    def from_document(cls, document: dict[str, Any], density: Density, calibration: Calibration, width: int) -> Self:
        field_scores = numbers(document, "field_scores", (width, len(LEVELS))) if "field_scores" in document else None
        if field_scores is not None and ((np.diff(field_scores) < 0).any() or np.abs(field_scores).max() > SCORE_CAP):
            raise Unusable(f"each list in the calibration's `field_scores` must rise, within ±{SCORE_CAP}")
        return cls(density, calibration, numbers(document, "least_variance", (width,), positive=True), field_scores)

    def scores(self, values: np.ndarray, present: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For (n, m) values of the fields in the (d,) mask: their scores, and the complete scores that are as rare."""
        marginal, at_levels = self._prepared(present.tobytes())
        scores = marginal.scores(values)
        beyond = np.maximum(scores - at_levels[-1], 0)
        return scores, np.fmin(np.interp(scores, at_levels, self._complete_scores) + beyond, SCORE_CAP)

    def _prepare(self, mask: bytes) -> tuple[Density, np.ndarray]:
        """The density of some fields, and its scores at LEVELS."""
        present = np.frombuffer(mask, dtype=bool)
        depths = self._complete_depths
        if self._field_scores is not None:
            # Constant fields say nothing of the others, present or not.
            varied = self._field_scores[:, LEVELS.tolist().index(0.001)] > self._field_scores[:, 0] + 1e-3
            if (varied & present).any():
                # From 0 when no field is lacking, to 1 when one alone is left.
                lacking = (varied & ~present).sum() / max(int(varied.sum()) - 1, 1)
                depths = depths + lacking**2 * (self._field_depths[varied & present].mean(axis=0) - depths)
        marginal, tail = self._marginal_tail(present)
        return marginal, _rising(_along(depths, DEPTHS, tail))

    def _marginal_tail(self, present: np.ndarray) -> tuple[Density, np.ndarray]:
        """The density of some fields, and its scores at DEPTHS."""
        marginal = self._density.marginal(present)
        return marginal, _rising(marginal.tail_scores(self._least_variance[present]))

    def _depths(self, scores: np.ndarray, present: np.ndarray) -> np.ndarray:
        """The depths of scores on some fields."""
        return _along(scores, self._marginal_tail(present)[1], DEPTHS)

    @cached_property
    def _complete_depths(self) -> np.ndarray:
        return self._depths(self._complete_scores, np.ones(len(self._least_variance), dtype=bool))

    @cached_property
    def _field_depths(self) -> np.ndarray:
        assert self._field_scores is not None
        return np.array(list(map(self._depths, self._field_scores, np.eye(len(self._field_scores), dtype=bool))))


def _along(points: np.ndarray, known: np.ndarray, results: np.ndarray) -> np.ndarray:
    """Interpolate, and go on at slope 1 beyond either end, where a nat more is about e times as rare."""
    return np.interp(points, known, results) + (points - np.clip(points, known[0], known[-1]))


def _rising(scores: np.ndarray) -> np.ndarray:
    """As in the calibration, tied scores count as the commonest among them."""
    return scores + np.cumsum(1e-6 * (1 + np.abs(scores)))


def by_fields_present(values: np.ndarray, density: Density) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The rows of (n, d) values that have the same fields, and the (d,) mask of those fields."""
    present = ~np.isnan(values)
    if not len(values):
        return iter(())
    if (present == present[0]).all():
        return iter([(np.arange(len(values)), present[0])])
    packed = np.packbits(present, axis=1)
    order = np.lexsort(packed.T)
    starts = np.flatnonzero(np.diff(packed[order], axis=0).any(axis=1)) + 1
    # Each set needs a density of its own, and a request should take a second or two at most.
    limit = int(np.clip(FIELD_SET_WORK // density.size, MOST_FIELD_SETS // 10, MOST_FIELD_SETS))
    if len(starts) >= limit:
        raise Unusable(
            f"the records lack {len(starts) + 1:,} different sets of fields, and the limit for one request to "
            f"this model is {limit:,}; send them in smaller batches"
        )
    return ((rows, present[rows[0]]) for rows in np.split(order, starts))
