"""Weighted Gaussian components, and the arithmetic that scoring and EM share."""

from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dtrtri

from amiss.maths.blocks import in_blocks
from amiss.maths.compiling import cached_njit
from amiss.maths.densities.base import LOG_2PI, SCORE_CAP
from amiss.maths.densities.quadratic import Quadratic

MANY_COMPONENTS = 8  # from here, records are scored faster by products of their fields
BAND = 12  # rows of the whiteners that are multiplied at a time
FEW_RECORDS = 32  # up to here the calls for the bands cost more than they save
FEW_TERMS = 256  # up to here one slow NumPy call beats seven fast ones


class Components:
    """`weights` (k,), `means` (k, d) and `covariances` (k, d, d).

    Records are handled as columns, so that one matrix product whitens a block of them for every component.
    """

    def __init__(self, weights: np.ndarray, means: np.ndarray, covariances: np.ndarray) -> None:
        self.weights, self.means, self.covariances = weights, means, covariances
        self.count, self.width = means.shape
        self.factors = np.linalg.cholesky(covariances)
        self.whiteners = np.array([dtrtri(factor, lower=True)[0] for factor in self.factors])
        log_volumes = np.log(self.factors.diagonal(axis1=1, axis2=2)).sum(axis=1)
        self.log_peaks = (np.log(weights) - log_volumes - self.width * LOG_2PI / 2)[:, None]
        # Values near 1e9 would cancel in the product, so they are first taken from a point among them.
        self.origin = means[weights.argmax()][:, None]
        offsets = self.whiteners @ (self.origin - means[:, :, None])
        self._affine = np.concatenate([offsets, self.whiteners], axis=2)  # whitens `columns`

    def columns(self, values: np.ndarray) -> np.ndarray:
        """(n, d) -> (d + 1, n): the records from the origin, below a row of ones."""
        columns = np.empty((self.width + 1, len(values)))
        np.subtract(values.T, self.origin, out=columns[1:])
        columns[0] = 1
        return columns

    def whiten(self, values: np.ndarray) -> np.ndarray:
        """(n, d) -> (k, d, n): each record as each component sees it, with mean 0 and unit covariance."""
        columns = self.columns(values)
        if self.width <= BAND or len(values) <= FEW_RECORDS:
            return (self._affine.reshape(-1, len(columns)) @ columns).reshape(self.count, self.width, -1)
        # Whiteners are triangular, so each band of their rows needs only the fields up to its last.
        whitened = np.empty((self.count, self.width, len(values)))
        for first in range(0, self.width, BAND):
            band, needed = slice(first, first + BAND), first + BAND + 1
            np.matmul(self._affine[:, band, :needed], columns[:needed], out=whitened[:, band])
        return whitened

    @cached_property
    def quadratic(self) -> Quadratic | None:
        """The same components in terms of products of fields, unless those would cancel."""
        return Quadratic.of(self._affine, self.log_peaks[:, 0], np.einsum("k,kij->ij", self.weights, self.factors))

    def scores(self, values: np.ndarray) -> np.ndarray:
        """Negative log-likelihoods, (n, d) -> (n,)."""
        return in_blocks(self._scores, values, 4 * self.count)

    def responsibilities(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each component's share of each of the (n, d) records, (k, n), and the records' log-densities, (n,)."""
        return shares(np.fmax(self._log_terms(values), -SCORE_CAP))

    def _scores(self, values: np.ndarray) -> np.ndarray:
        return np.fmin(-log_sum(self._log_terms(values)), SCORE_CAP)

    def _log_terms(self, values: np.ndarray) -> np.ndarray:
        """ln(weight × density), (n, d) -> (k, n)."""
        if self.count >= MANY_COMPONENTS and (quadratic := self.quadratic):
            return in_blocks(lambda few: quadratic.log_terms(self.columns(few)), values, self.width + self.count)
        return in_blocks(self._log_terms_by_whitening, values, self.means.size)

    def _log_terms_by_whitening(self, values: np.ndarray) -> np.ndarray:
        terms = self.log_peaks.repeat(len(values), axis=1)
        _take_half_squares(terms, self.whiten(values))
        return terms


@cached_njit(fastmath={"contract"})
def _take_half_squares(terms: np.ndarray, whitened: np.ndarray) -> None:
    """Takes from the (k, n) terms half the squared length of each of the (k, d, n) whitened records."""
    for component in range(len(terms)):
        for field in range(whitened.shape[1]):
            for record in range(terms.shape[1]):
                terms[component, record] -= whitened[component, field, record] ** 2 / 2


def log_sum(terms: np.ndarray) -> np.ndarray:
    """ln Σ exp over the first axis. May overwrite `terms`."""
    if len(terms) == 1:
        return terms[0]
    if terms.size <= FEW_TERMS:
        return np.logaddexp.reduce(terms)
    largest = _exp_from_largest(terms)
    return largest + np.log(np.add.reduce(terms))


def shares(terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Log-terms as shares of their sum over the first axis, and that sum's logarithm. Overwrites `terms`."""
    largest = _exp_from_largest(terms)
    total = np.add.reduce(terms)
    terms /= total
    return terms, largest + np.log(total)


def _exp_from_largest(terms: np.ndarray) -> np.ndarray:
    """The largest log-terms along the first axis. `terms` becomes exp(terms − largest)."""
    largest = np.maximum.reduce(terms)
    terms -= largest
    # Smaller terms change no sum, and underflow is slow.
    np.exp(np.maximum(terms, -200.0, out=terms), out=terms)
    return largest
