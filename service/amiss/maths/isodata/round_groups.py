"""A mixture of round Gaussians, fitted by EM: the model by which `counting` counts groups."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from amiss.maths.isodata.by_label import means, squared_errors, squares

PRIOR_VALUES = 20  # each group's variance is drawn toward the common one as firmly as by this many values
LEAST_SIZE = 0.1
NEGLIGIBLE = -50.0  # a log-ratio of densities; `exp` is slow far below it


class Groups(NamedTuple):
    """`sizes` (k,) in points, `centers` (k, d), and `variances` (k,) along any one axis."""

    sizes: np.ndarray
    centers: np.ndarray
    variances: np.ndarray

    @staticmethod
    def of(points: np.ndarray, labels: np.ndarray, floor: float) -> "Groups":
        """Groups of one common variance, no less than `floor`, from labelled points (n, d)."""
        centers = means(points, labels)
        variance = squared_errors(points, centers, labels).sum() / max(points.size - centers.size, 1)
        return Groups(np.bincount(labels).astype(float), centers, np.full(len(centers), max(variance, floor)))

    def pick(self, which: np.ndarray) -> "Groups":
        return Groups(*(part[which] for part in self))

    def joined(self, others: "Groups") -> "Groups":
        return Groups(*map(np.concatenate, zip(self, others, strict=True)))

    def pooled(self, sets: np.ndarray) -> "Groups":
        """One group for each row of indices in `sets` (m, j), with the same size, mean and variance."""
        sizes, centers, variances = self.pick(sets)
        weights = sizes / sizes.sum(axis=1, keepdims=True)
        middles = np.einsum("mj,mjd->md", weights, centers)
        between = ((centers - middles[:, None]) ** 2).mean(axis=2)
        return Groups(sizes.sum(axis=1), middles, (weights * (variances + between)).sum(axis=1))

    def log_densities(self, squared_distances: np.ndarray, dimensions: int) -> np.ndarray:
        """The log of each group's density times its size (k, n), seen in so many dimensions, at distances (k, n)."""
        table = squared_distances * (-0.5 / self.variances[:, None])
        table += (np.log(self.sizes) - dimensions / 2 * np.log(2 * np.pi * self.variances))[:, None]
        return table

    def squared_distances(self, points: np.ndarray) -> np.ndarray:
        """(k, n). One matrix product is faster, but it cancels for narrow groups far from the origin."""
        lengths = squares(self.centers)
        if points.shape[1] <= 3 or (lengths > 1e10 * self.variances).any():
            return cdist(self.centers, points, "sqeuclidean")
        table = (-2 * self.centers) @ points.T
        table += lengths[:, None]
        table += squares(points)
        return table


@dataclass(frozen=True)
class RoundMixture:
    """Groups, the `shares` (k, n) that they have in each point, and the log of their summed density (n,) there."""

    groups: Groups
    shares: np.ndarray
    log_density: np.ndarray
    floor: float  # under the variances

    @property
    def count(self) -> int:
        return len(self.shares)

    def merging_losses(self, points: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        """The log-likelihood (m,) of the fitted points that is lost if one of the pairs (m, 2) of groups is pooled."""
        pooled = self.groups.pooled(pairs)
        log_ratios = pooled.log_densities(pooled.squared_distances(points), points.shape[1]) - self.log_density
        others = np.maximum(1 - self.shares[pairs[:, 0]] - self.shares[pairs[:, 1]], 0)
        return -np.log(others + np.exp(np.clip(log_ratios, NEGLIGIBLE, -NEGLIGIBLE))).sum(axis=1)


def fit_groups(points: np.ndarray, groups: Groups, steps: int, floor: float) -> RoundMixture:
    """Takes EM steps from `groups` on points (n, d). Groups that lose their points are dropped."""
    dimensions = points.shape[1]
    for _ in range(steps):
        squared = groups.squared_distances(points)
        shares, _ = _share_out(groups.log_densities(squared, dimensions))
        sizes = shares.sum(axis=1)
        centers = shares @ points / np.maximum(sizes, LEAST_SIZE)[:, None]
        scatter = np.maximum(np.einsum("kn,kn->k", shares, squared) - sizes * squares(centers - groups.centers), 0)
        common = scatter.sum() / (dimensions * max(len(points) - len(sizes), 1))
        variances = (scatter + PRIOR_VALUES * common) / (dimensions * np.maximum(sizes - 1, 0) + PRIOR_VALUES)
        groups = Groups(sizes, centers, np.maximum(variances, floor)).pick(sizes > LEAST_SIZE)
    return RoundMixture(groups, *_share_out(groups.log_densities(groups.squared_distances(points), dimensions)), floor)


def _share_out(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From log-densities (k, n), which it spoils: each group's share in each point, and the log of their sum (n,)."""
    top = table.max(axis=0)
    table -= top
    held = table > NEGLIGIBLE  # a far outlier would spoil a group in which it had any share at all
    shares = np.exp(np.maximum(table, NEGLIGIBLE, out=table), out=table)
    shares *= held
    total = shares.sum(axis=0)
    shares /= total
    return shares, top + np.log(total)
