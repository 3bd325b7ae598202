"""Covers points with pieces: the round Gaussians of a mixture. A group that is one itself gets one piece."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from amiss.maths.densities.components import shares
from amiss.maths.isodata.by_label import means, offsets, squared_errors, squares
from amiss.maths.isodata.moves import closest_pairs, disjoint
from amiss.maths.isodata.units import balanced, resolution

EM_STEPS = 2
FINAL_EM_STEPS = 20
PRIOR_VALUES = 20  # each piece's variance is drawn toward the common one as firmly as by this many values
LEAST_SIZE = 0.1
# Fields are rescaled if their spreads differ by this ratio, and evening them out gains this many nats for each field.
SCALE_RATIO, SCALE_PRICE = 1.2, 5.0


class Pieces(NamedTuple):
    """`sizes` (k,) in points, `centers` (k, d), and `variances` (k,) along any one axis."""

    sizes: np.ndarray
    centers: np.ndarray
    variances: np.ndarray

    def pick(self, which: np.ndarray) -> "Pieces":
        return Pieces(self.sizes[which], self.centers[which], self.variances[which])

    def pooled(self, groups: np.ndarray) -> "Pieces":
        """One piece for each of the `groups` (m, k) that marks its members, with the same size, mean and variance."""
        sizes = groups @ self.sizes
        weights = groups * self.sizes / sizes[:, None]
        middles = weights @ self.centers
        between = cdist(middles, self.centers, "sqeuclidean") / self.centers.shape[1]
        return Pieces(sizes, middles, (weights * (self.variances + between)).sum(axis=1))

    def log_terms(self, points: np.ndarray, squared_distances: np.ndarray | None = None) -> np.ndarray:
        """ln(size × density), (n, d) -> (k, n)."""
        if squared_distances is None:
            squared_distances = cdist(self.centers, points, "sqeuclidean")
        table = squared_distances * (-0.5 / self.variances[:, None])
        table += (np.log(self.sizes) - points.shape[1] / 2 * np.log(2 * np.pi * self.variances))[:, None]
        return table


class Cover(NamedTuple):
    """`pieces` of the points divided by `scales` (d,), and their penalised log-likelihood for each point."""

    pieces: Pieces
    scales: np.ndarray
    score: float


def fit_pieces(points: np.ndarray, labels: np.ndarray, keep_units: bool) -> Cover:
    """The mixture that best earns its parameters, merging down from the too many clusters in `labels` (n,).

    Splitting up would not do, since a crowd of groups can look like one from above. On the way, the fields are
    rescaled so that the pieces are round.
    """
    given, (n, dimensions) = points, points.shape
    centers, scales, steps = means(points, labels), np.ones(dimensions), resolution(points)
    variance = squared_errors(points, centers, labels).sum() / max(points.size - centers.size, 1)
    floor = (1e-100 * max(np.abs(points).max(), 1.0)) ** 2  # keeps distances over variances finite
    pieces = Pieces(np.bincount(labels), centers, np.full(len(centers), max(variance, floor)))
    best = Cover(pieces, scales, -np.inf)
    while True:
        pieces = _em(points, pieces, EM_STEPS, floor)
        count, (held, log_density) = len(pieces.sizes), shares(pieces.log_terms(points))
        spreads = None if keep_units else _unlike_spreads(points, pieces, held, steps / scales)
        if spreads is not None:
            change = balanced(spreads)
            scales, variances = scales * change, pieces.variances * (spreads[0] / change[0]) ** 2
            points = given / scales
            pieces = Pieces(pieces.sizes, pieces.centers / change, np.maximum(variances, floor))
            held, log_density = shares(pieces.log_terms(points))
        # A piece costs a little more than a needless one gains by fitting noise, which is most among few points.
        price = (1.2 * dimensions + 0.8 * (1 + np.log(n / count))) * (1 + 2 * count / n)
        if (score := (log_density.sum() - count * price) / n - np.log(n)) > best.score:
            best = Cover(pieces, scales, score)
        if count == 1 or score < best.score - 10 * price / n:
            return best._replace(pieces=_em(given / best.scales, best.pieces, FINAL_EM_STEPS, floor))

        pairs, _ = closest_pairs(pieces.centers, pieces.variances)
        alone = np.eye(count)
        pooled = np.exp(np.clip(pieces.pooled(alone[pairs].sum(axis=1)).log_terms(points) - log_density, -50, 50))
        losses = -np.log(np.maximum(1 - held[pairs[:, 0]] - held[pairs[:, 1]], 0) + pooled).sum(axis=1)
        # Several go at once while many are plainly needless.
        at_once = np.clip((losses < price).sum() // 4, 1 + count // 45, 1 + count // 6)
        chosen = disjoint(pairs[np.argsort(losses, kind="stable")])[:at_once]
        kept = pieces.pick(np.delete(np.arange(count), chosen))
        pieces = Pieces(*map(np.concatenate, zip(kept, pieces.pooled(alone[chosen].sum(axis=1)), strict=True)))


def _unlike_spreads(points: np.ndarray, pieces: Pieces, held: np.ndarray, steps: np.ndarray) -> np.ndarray | None:
    """The pieces' spread (d,) along each field, as a share of their own, if the fields clearly differ in it."""
    n, dimensions = points.shape
    own = held.argmax(axis=0)
    variances = ((offsets(points, pieces.centers, own) ** 2 + steps**2 / 12) / pieces.variances[own, None]).mean(axis=0)
    if not 0 < variances.min() * SCALE_RATIO**2 < variances.max() < np.inf:
        return None
    gain = (n - len(pieces.sizes)) * dimensions / 2 * (np.log(variances.mean()) - np.log(variances).mean())
    return np.sqrt(variances) if gain > SCALE_PRICE * dimensions else None


def _em(points: np.ndarray, pieces: Pieces, steps: int, floor: float) -> Pieces:
    """Pieces that lose their points are dropped."""
    n, dimensions = points.shape
    for _ in range(steps):
        squared = cdist(pieces.centers, points, "sqeuclidean")
        held, _ = shares(pieces.log_terms(points, squared))
        held *= held > 1e-20  # a far outlier would spoil a piece in which it had any share at all
        sizes = held.sum(axis=1)
        centers = held @ points / np.maximum(sizes, LEAST_SIZE)[:, None]
        scatter = np.maximum(np.einsum("kn,kn->k", held, squared) - sizes * squares(centers - pieces.centers), 0)
        common = scatter.sum() / (dimensions * max(n - len(sizes), 1))
        variances = (scatter + PRIOR_VALUES * common) / (dimensions * np.maximum(sizes - 1, 0) + PRIOR_VALUES)
        pieces = Pieces(sizes, centers, np.maximum(variances, floor)).pick(sizes > LEAST_SIZE)
    return pieces
