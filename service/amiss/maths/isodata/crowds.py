"""Round groups that overlap have shallow dips, which their points are too few to show one by one. Together they can.

A region's pieces are separate groups if they explain its points better than either kind of single group does: one with
a single peak, or the same pieces with the valleys between them filled in, which fits any ring, crescent or cross.
"""

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist
from scipy.special import gammaln

from amiss.maths.densities.components import shares
from amiss.maths.isodata.pieces import PRIOR_VALUES, Pieces

# Distances between centres, in deviations. Gaussians that lie much closer than SPACED have no valley between them.
DISTINCT, SPACED = 2.5, 2.9
EVIDENCE, PRICE = 1.0, 5.0  # in nats: for a crowd, and against one peak for each further piece beyond its centre
SLIDING = 1.5  # nats for each piece in a line
MOST_POINTS = 3000  # the evidence in more would only show that no group has exactly the shape that is tried for it
# A blob's density falls as exp(−|x|^power): 2 is a Gaussian, less has heavy tails, and more is nearly a box.
POWERS = np.array([0.5, 1, 2, 4, 16])[:, None]
PEAK_QUANTILES = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1)
ALONG_A_LINK = np.array([1 / 6, 1 / 2, 5 / 6])[:, None]
NEARLY_AS_CLOSE = 1.3
EM_STEPS = 6


def groups_within(points: np.ndarray, pieces: Pieces, rng: np.random.Generator) -> np.ndarray:
    """The group (k,) of each piece of a region, which has these points (n, d). All are 0 unless it is a crowd."""
    gaps, groups = _gaps(pieces), np.arange(len(pieces.sizes))
    closest = gaps.argmin(axis=1)
    # A piece that lies close to a larger one belongs to it, and is no bridge to another.
    for piece in np.argsort(-pieces.sizes):
        if pieces.sizes[closest[piece]] > pieces.sizes[piece] and gaps[piece, closest[piece]] < DISTINCT:
            groups[piece] = groups[closest[piece]]
    crowd = pieces.pooled(groups == np.unique(groups)[:, None])
    return groups if _is_a_crowd(rng.permutation(points)[:MOST_POINTS], crowd) else np.zeros_like(groups)


def _gaps(pieces: Pieces) -> np.ndarray:
    gaps = cdist(pieces.centers, pieces.centers) / np.sqrt((pieces.variances + pieces.variances[:, None]) / 2)
    np.fill_diagonal(gaps, np.inf)
    return gaps


def _is_a_crowd(points: np.ndarray, pieces: Pieces) -> bool:
    gaps, (count, dimensions) = _gaps(pieces), pieces.centers.shape
    spacing = np.quantile(gaps.min(axis=1), 0.45, weights=pieces.sizes, method="inverted_cdf")
    if count == 1 or not len(points) or spacing < SPACED:
        return False
    as_a_crowd = shares(pieces.log_terms(points))[1].sum() - len(points) * np.log(pieces.sizes.sum()) - EVIDENCE
    if as_a_crowd - (count - 1) * (dimensions + PRICE) <= _as_one_blob(points):
        return False
    if count == 2:  # filled in, they would be one peak
        return True
    # Pieces in a line can slide along it to where points happen to bunch, and each gains a little by that.
    return as_a_crowd - SLIDING * _count_in_line(pieces.centers) > _as_filled_in(points, pieces, gaps)


def _count_in_line(centers: np.ndarray) -> int:
    """How many of the centres (k, d) lie within 45° of a straight line with their two nearest."""
    a, b = centers[np.argsort(cdist(centers, centers))[:, 1:3].T] - centers
    lengths = np.linalg.norm(a, axis=1) * np.linalg.norm(b, axis=1)
    return int(np.count_nonzero(np.abs((a * b).sum(axis=1)) > lengths / 2**0.5))


def _as_filled_in(points: np.ndarray, pieces: Pieces, gaps: np.ndarray) -> float:
    """The log-likelihood of points (n, d) under Gaussians strung along the links between neighbouring pieces.

    Their centres, variances and log-weights are interpolated between the links' ends, so no valley can form. EM moves
    the ends, which leaves this mixture as many parameters as the pieces have.
    """
    (n, dimensions), count = points.shape, len(gaps)
    linked = minimum_spanning_tree(np.nan_to_num(gaps + 1, posinf=0)).toarray() > 0
    linked |= gaps < np.minimum(NEARLY_AS_CLOSE * gaps.min(axis=1), np.sort(gaps)[:, min(3, count - 1)])[:, None]
    starts, ends = (np.eye(count)[each, None] for each in np.nonzero(np.triu(linked | linked.T)))
    blend = (starts + ALONG_A_LINK * (ends - starts)).reshape(-1, count)

    log_sizes, centers, variances = np.log(pieces.sizes / blend.sum(axis=0)), pieces.centers, pieces.variances
    for _ in range(EM_STEPS + 1):
        weights = np.exp(blend @ log_sizes)
        strung = Pieces(weights / weights.sum(), blend @ centers, blend @ variances)
        squared = cdist(strung.centers, points, "sqeuclidean")
        held, log_density = shares(strung.log_terms(points, squared))
        held *= held > 1e-20  # a far outlier would spoil a piece in which it had any share at all
        sizes, scatter, pull = held.sum(axis=1), np.einsum("kn,kn->k", held, squared), blend.T / strung.variances
        centers = (
            centers + np.linalg.lstsq(pull * sizes @ blend, pull @ (held @ points - sizes[:, None] * strung.centers))[0]
        )
        prior = PRIOR_VALUES * max(scatter.sum() / points.size, variances.min() / 100)
        variances = (scatter @ blend + prior) / (dimensions * sizes @ blend + PRIOR_VALUES)
        log_sizes = log_sizes + np.log((sizes @ blend + 1e-9) / (n * strung.sizes @ blend + 1e-9))
    return log_density.sum()


def _as_one_blob(points: np.ndarray) -> float:
    """The log-likelihood of points (n, d) with one peak along each field or each principal axis, less a price."""
    n, dimensions = points.shape
    centred = points - points.mean(axis=0)
    turned = centred @ np.linalg.eigh(centred.T @ centred)[1]
    turning = dimensions * (dimensions - 1) / 2 * n / (n - dimensions - 2) if n > dimensions + 2 else np.inf
    return max(sum(map(_as_one_peak, centred.T)), sum(map(_as_one_peak, turned.T)) - turning)


def _as_one_peak(values: np.ndarray) -> float:
    """The same for values (n,) whose density falls by one of POWERS, over a width of its own on each side."""
    unit = max(np.ptp(values), 1e-150)
    offsets = (values - np.quantile(values, PEAK_QUANTILES)[:, None]) / unit
    terms = np.abs(offsets) ** POWERS[:, None]
    width = sum((terms * side).mean(axis=2) ** (1 / (1 + POWERS)) for side in (offsets < 0, offsets > 0))
    scores = (1 + 1 / POWERS) * np.log(width + 1e-150) + (1 + np.log(POWERS)) / POWERS + gammaln(1 + 1 / POWERS)
    return -len(values) * (scores.min() + np.log(unit)) - 3
