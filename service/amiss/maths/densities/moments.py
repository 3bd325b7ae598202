"""EM's pass over the records: each component's share of them, and the mean and covariance of that share."""

from typing import NamedTuple

import numpy as np

from amiss.maths.blocks import blocks
from amiss.maths.compiling import cached_njit, plain
from amiss.maths.densities.base import SCORE_CAP
from amiss.maths.densities.components import Components, shares
from amiss.maths.densities.quadratic import Quadratic

# The products of pairs of fields serve all components at once, which pays if there are few fields to each.
FIELDS_PER_COMPONENT = 3
NEGLIGIBLE_SHARE = 1e-16  # of the largest that a component has in any record


class Moments(NamedTuple):
    sizes: np.ndarray  # (k,), in records
    means: np.ndarray  # (k, d)
    covariances: np.ndarray  # (k, d, d)


def weigh(values: np.ndarray, components: Components) -> tuple[Moments, float]:
    """The moments of (n, d) values as the components share them, and their mean log-likelihood."""
    if components.width <= FIELDS_PER_COMPONENT * components.count and components.quadratic:
        origins = components.origin.T
        sums, likelihood = _sum_products(values, components, components.quadratic)
    else:
        origins = components.means
        sums, likelihood = _sum_members(values, components)
    sizes = sums[:, 0, 0]
    averages = sums[:, 1:] / sizes[:, None, None]
    shifts, squares = averages[:, :, :1], averages[:, :, 1:]
    return Moments(sizes, origins + shifts[:, :, 0], squares - shifts * shifts.mT), likelihood / len(values)


def _sum_products(values: np.ndarray, components: Components, quadratic: Quadratic) -> tuple[np.ndarray, float]:
    """Σ share · u uᵀ, (k, d + 1, d + 1), where u is (1, record − the components' origin); and the log-likelihood."""
    sums, likelihood = np.zeros((components.count, quadratic.size)), 0.0
    for block in blocks(len(values), quadratic.size):
        products = quadratic.products(components.columns(values[block]))
        memberships, log_densities = shares(np.fmax(quadratic.coefficients @ products, -SCORE_CAP))
        sums += memberships @ products.T
        likelihood += float(log_densities.sum())
    return quadratic.outer_sums(sums), likelihood


def _sum_members(values: np.ndarray, components: Components) -> tuple[np.ndarray, float]:
    """The same, where u is (1, record − each component's own mean).

    With many fields most records belong to one component alone, so each component visits only its own.
    """
    k, d = components.count, components.width
    sums, likelihood, means = np.zeros((k, d + 1, d + 1)), 0.0, plain(components.means)
    for block in blocks(len(values), max(d // k, 8)):  # sized for one component's part of it
        records = plain(values[block])
        room = np.empty((len(records), d + 1))
        memberships, log_densities = components.responsibilities(records)
        likelihood += float(log_densities.sum())
        least = NEGLIGIBLE_SHARE * memberships.max(axis=1)
        for component, total in enumerate(sums):
            count = _weigh_members(room, records, means[component], memberships[component], least[component])
            total += room[:count].T @ room[:count]
    return sums, likelihood


@cached_njit(error_model="numpy")
def _weigh_members(room: np.ndarray, records: np.ndarray, mean: np.ndarray, shares: np.ndarray, least: float) -> int:
    """Writes √share · (1, record − mean) for each record whose share is above `least`, and counts them."""
    count = 0
    for at in range(len(records)):
        if shares[at] > least:
            row, record = room[count], records[at]
            row[0] = root = np.sqrt(shares[at])
            for field in range(len(mean)):
                row[1 + field] = root * (record[field] - mean[field])
            count += 1
    return count
