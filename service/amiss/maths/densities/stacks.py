"""Many densities of one family side by side, so that one pass scores each record under a density of its own.

A batch may mix a hundred segments with ten records each, where a call for each would cost more than its work.
"""

import math
from collections.abc import Callable, Sequence
from copy import copy

import numpy as np

from amiss.maths.compiling import cached_njit
from amiss.maths.densities.base import SCORE_CAP, Density
from amiss.maths.densities.independent import Independent
from amiss.maths.densities.mixture import Mixture
from amiss.maths.densities.skewed import Skewed, bend

BAND = 4
NEGLIGIBLE = -37.0  # a log-ratio of densities: a smaller term changes no sum

Scorer = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From (n, d) values and the (n,) place of each record's density, their scores."""


class Stack:
    """Densities of any families, over the same fields."""

    def __init__(self, densities: Sequence[Density]) -> None:
        families = [Mixture.family if density.family == "normal" else density.family for density in densities]
        _, self._kinds = np.unique(families, return_inverse=True)
        self._places, self._scorers = np.empty(len(densities), np.intp), list[Scorer]()
        for kind in range(self._kinds.max() + 1):
            alike = np.flatnonzero(self._kinds == kind)
            self._places[alike] = np.arange(len(alike))
            self._scorers.append(_scorer([densities[index] for index in alike.tolist()]))

    def scores(self, values: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """The scores of (n, d) values, each under the density whose index is in `chosen`, (n,)."""
        scores, kinds, places = np.empty(len(values)), self._kinds[chosen], self._places[chosen]
        for kind, scorer in enumerate(self._scorers):
            if len(rows := np.flatnonzero(kinds == kind)):
                scores[rows] = scorer(values.take(rows, axis=0), places[rows])
        return np.fmin(scores, SCORE_CAP, out=scores)


def _scorer(alike: list) -> Scorer:
    if isinstance(alike[0], Independent):
        return _independent_scorer(alike)
    return _skewed_scorer(alike) if isinstance(alike[0], Skewed) else _mixture_scorer(alike)


def _independent_scorer(densities: list[Independent]) -> Scorer:
    first = densities[0]
    tables = np.array([np.hstack([getattr(density, name) for density in densities]) for name in first.scored_with])

    def scores(values: np.ndarray, places: np.ndarray) -> np.ndarray:
        # A density's parameters are columns that broadcast over records, so each record can have its own.
        density = copy(first)
        vars(density).update(zip(first.scored_with, tables.take(places, axis=2), strict=True))
        return np.add.reduce(density.field_scores(np.ascontiguousarray(values.T)))

    return scores


def _skewed_scorer(densities: list[Skewed]) -> Scorer:
    origins = np.array([density.bend.origins for density in densities]).T.copy()
    knees = np.array([density.bend.knees for density in densities]).T.copy()
    fields, mixture_scores = np.flatnonzero(knees.any(axis=1)), _mixture_scorer(densities)
    origins, knees = origins[fields], knees[fields]

    def scores(values: np.ndarray, places: np.ndarray) -> np.ndarray:
        columns, own_knees = values.T[fields], knees.take(places, axis=1)
        bent, stretches = bend(columns, origins.take(places, axis=1), own_knees)
        values.T[fields] = np.where(own_knees > 0, bent, columns)
        return mixture_scores(values, places) + np.add.reduce(stretches, where=own_knees > 0)

    return scores


def _mixture_scorer(densities: Sequence[Mixture]) -> Scorer:
    parts = [density.components for density in densities]
    firsts = np.cumsum([0, *(each.count for each in parts)]).astype(np.uint64)
    means = np.ascontiguousarray(np.concatenate([each.means for each in parts]))
    width = means.shape[1]
    whiteners = np.pad(np.concatenate([each.whiteners for each in parts]), [(0, 0), (0, -width % BAND), (0, 0)])
    bands = [whiteners[:, row : row + BAND, : row + BAND].mT.reshape(len(means), -1) for row in range(0, width, BAND)]
    packed, log_peaks = np.ascontiguousarray(np.hstack(bands)), np.concatenate([each.log_peaks[:, 0] for each in parts])
    return lambda values, places: _mixture_scores(values, places, firsts, means, packed, log_peaks)


@cached_njit(error_model="numpy", fastmath={"contract"})
def _mixture_scores(
    values: np.ndarray,
    places: np.ndarray,
    firsts: np.ndarray,
    means: np.ndarray,
    whiteners: np.ndarray,
    log_peaks: np.ndarray,
) -> np.ndarray:
    """Mixture i has the components from `firsts[i]` up to `firsts[i + 1]`.

    A whitener is triangular. It is stored as bands of four rows, each a column at a time up to its diagonal, so that
    the processor works on the four together. Unsigned indices spare Numba's check for negative ones.
    """
    scores, width, band = np.empty(len(values)), np.uint64(values.shape[1]), np.uint64(BAND)
    for record in range(np.uint64(len(values))):
        largest, total = -math.inf, 0.0
        for component in range(firsts[places[record]], firsts[places[record] + 1]):
            term, cell, reached = log_peaks[component], np.uint64(0), np.uint64(0)
            while reached < width and term > largest + NEGLIGIBLE:
                reached = min(reached + band, width)
                a = b = c = d = 0.0
                for field in range(reached):
                    offset = values[record, field] - means[component, field]
                    a += whiteners[component, cell] * offset
                    b += whiteners[component, cell + np.uint64(1)] * offset
                    c += whiteners[component, cell + np.uint64(2)] * offset
                    d += whiteners[component, cell + np.uint64(3)] * offset
                    cell += band
                term -= (a * a + b * b + (c * c + d * d)) / 2
            if term > largest + NEGLIGIBLE:
                ratio = math.exp(-abs(term - largest)) if total else 0.0
                total = total * ratio + 1 if term > largest else total + ratio
                largest = max(largest, term)
        scores[record] = -largest - (math.log(total) if total != 1 else 0.0)
    return scores
