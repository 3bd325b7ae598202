"""The score and the p-value: one Gaussian for a record's errors, and the rank of its distance under it.

A key's `matrices` are (2, d, d): the covariance of the errors, and its inverse.
"""

import math
from typing import Annotated

import numpy as np

from amiss.maths.detector import tuning
from amiss.maths.detector.compiled import Struct, clip, compiled

COVARIANCE, PRECISION = range(2)
USUAL_VARIANCE = math.pi / 2

_RANKS = 68  # Steps of the table from distance to p-value.
_LEAST_VARIANCE = 1e-3  # In squared scales, for a field that hardly ever moves.
_PRIOR_RECORDS = 100  # That a smooth tail counts for, beside the key's own records.
_RANKS_A_DOUBLING = 10
_LOWEST_RANK = -3.0  # In normal deviations.


class Density(Struct):
    records: int
    log_volume: float
    farther: Annotated[np.ndarray, "<f4", _RANKS]
    """How many records were at each rank or beyond."""


@compiled
def invert(density: Density, matrices: np.ndarray, d: int, work: np.ndarray) -> None:
    """With few records for the matrix's size, the correlations are shrunk. `work` is (d, d) or more."""
    kept = (1 - 1e-4) * density.records / (density.records + d / 4 + 1e-9) * (density.records > d)
    for row in range(d):
        for column in range(d):
            work[row, column] = kept * matrices[COVARIANCE, row, column]
        variance = matrices[COVARIANCE, row, row]
        work[row, row] = variance + _LEAST_VARIANCE if density.records else USUAL_VARIANCE
    density.log_volume = 0.0
    for pivot in range(d):
        density.log_volume += _sweep(work, pivot, d)
    for row in range(d):
        for column in range(d):
            matrices[PRECISION, row, column] = -work[row, column]


@compiled
def _sweep(matrix: np.ndarray, pivot: int, size: int) -> float:
    """The sweep operator. Sweeping every pivot leaves minus the inverse. Returns the pivot's logarithm."""
    head = max(matrix[pivot, pivot], 1e-9)
    for row in range(size):
        if row != pivot:
            times = matrix[row, pivot] / head
            for column in range(size):
                matrix[row, column] -= times * matrix[pivot, column]
            matrix[row, pivot] = times
    for column in range(size):
        matrix[pivot, column] /= head
    matrix[pivot, pivot] = -1 / head
    return math.log(head)


@compiled
def fill_in_missing(matrices: np.ndarray, errors: np.ndarray, missing: np.ndarray, m: int, work: np.ndarray) -> float:
    """Sets the errors of the first m of `missing` to their means given the rest, so the distance is the marginal's.

    Returns what that adds to the log volume.
    """
    for row in range(m):
        errors[missing[row]] = 0
    for row in range(m):
        for column in range(m):
            work[row, column] = matrices[PRECISION, missing[row], missing[column]]
        work[m, row] = 0
        for other in range(len(errors)):
            work[m, row] += matrices[PRECISION, missing[row], other] * errors[other]
        work[row, m] = work[m, row]
    work[m, m] = log_volume = 0.0
    for pivot in range(m):
        log_volume += _sweep(work, pivot, m + 1)
    for row in range(m):
        errors[missing[row]] = -work[row, m]
    return log_volume


@compiled
def squared_distance(matrices: np.ndarray, errors: np.ndarray, pulls: np.ndarray) -> float:
    """Mahalanobis's. `pulls` (d,) gets the precision times the errors."""
    d = len(errors)
    for row in range(d):
        pulls[row] = 0
    for row in range(d):
        for column in range(d):
            pulls[column] += matrices[PRECISION, row, column] * errors[row]
    total = 0.0
    for row in range(d):
        total += errors[row] * pulls[row]
    return max(total, 0.0)


@compiled
def learn_covariance(
    density: Density, matrices: np.ndarray, errors: np.ndarray, distance: float, missing: np.ndarray
) -> None:
    """A far record counts as if it were at the edge of the ordinary ones. The `missing` errors were filled in."""
    d = len(errors)
    density.records += 1
    gain = 1 / min(density.records + 1, tuning.DENSITY_MEMORY)
    weight = gain * min(1.0, (2 * d + 25) / max(distance, 1e-300))
    for row in range(d):
        weighted = weight * errors[row]
        for column in range(d):
            own = matrices[COVARIANCE, row, column]
            matrices[COVARIANCE, row, column] = own + weighted * errors[column] - gain * own
        if density.records == 1:
            matrices[COVARIANCE, row, row] += gain * USUAL_VARIANCE
    for row in missing:
        # A filled-in error is only a mean. Without the variance about it, the field would seem ever more exact.
        matrices[COVARIANCE, row, row] += gain / matrices[PRECISION, row, row]


@compiled
def loosen(matrices: np.ndarray, j: int) -> None:
    """Weakens a field's correlations while its scale is learned anew, or an error in that scale would break them."""
    for other in range(matrices.shape[1]):
        if other != j:
            matrices[COVARIANCE, j, other] = matrices[COVARIANCE, other, j] = 0.9 * matrices[COVARIANCE, j, other]
    matrices[PRECISION, 0, 0] = 0  # The next record works it out again.


@compiled
def normal_deviations(distance: float, freedom: int) -> float:
    """Wilson and Hilferty's normal score of a chi-square, so that partial records compare with whole ones."""
    variance = 2 / (9 * freedom)
    return (np.cbrt(distance / freedom) - 1 + variance) / math.sqrt(variance)


@compiled
def rank_of(deviations: float) -> float:
    """Steps are about a quarter of a deviation at first, and grow in proportion further out."""
    return _RANKS_A_DOUBLING * math.log2(1 + max(deviations - _LOWEST_RANK, 0.0) ** 2 / 16)


@compiled
def p_value(density: Density, deviations: float, rank: float) -> float:
    """The share of the key's records that were as far out, with a smooth tail for what they cannot show."""
    farther, step = 0.0, int(min(rank, _RANKS))
    if step < _RANKS:
        beyond = density.farther[step + 1] if step + 1 < _RANKS else 0.0
        farther = density.farther[step] + (rank - step) * (beyond - density.farther[step])
    tail = 1 / (1 + math.exp(min(1.8 * deviations, 600.0)))
    return clip((farther + _PRIOR_RECORDS * tail) / (density.farther[0] + _PRIOR_RECORDS), 0.0, 1.0)


@compiled
def learn_rank(density: Density, rank: float, false_alarm_rate: float) -> None:
    for step in range(int(min(rank, _RANKS - 1)) + 1):
        density.farther[step] += 1
    if density.farther[0] > clip(10 / false_alarm_rate, tuning.DENSITY_MEMORY, 1e6):
        for step in range(_RANKS):
            density.farther[step] *= 0.9
