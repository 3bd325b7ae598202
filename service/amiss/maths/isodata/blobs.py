"""Which round groups are only pieces of one blob of another shape: long, solid or heavy-tailed."""

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import cdist, squareform
from scipy.special import gammaln, logsumexp

from amiss.maths.isodata.round_groups import Groups, RoundMixture

NEIGHBOURS = 8
NO_VALLEY = 0.1  # the log-density may dip this much within one hill
DEEP_VALLEY = 3.0
ISOLATION = 3.0  # nats of evidence that it takes to divide a blob with deep valleys all round
# A blob's density falls as exp(−r^power): 2 is a Gaussian, less has heavy tails, and more is nearly a solid ball.
POWERS = np.array([0.25, 0.5, 1, 2, 4, 8, 16, 32])


def blob_shares(points: np.ndarray, fit: RoundMixture) -> np.ndarray:
    """The share (blobs, n) that each blob has in each of the points (n, d).

    Groups are joined in pairs, across the shallowest valley first, into a tree. From the leaves up, a branch becomes
    one blob wherever that explains its points better than its two halves did.
    """
    if fit.count == 1:
        return fit.shares
    tree = linkage(squareform(_valleys(fit.groups), checks=False), "single")
    # A small group on a big one's flank has no valley either; but many such are a blob's skew or its tails.
    if fit.count > 3 and tree[-1, 2] <= NO_VALLEY:
        return np.ones((1, len(points)))
    isolated = tree[tree[:, 2] > DEEP_VALLEY, :2]
    # Each branch has its merit, and the shares of the blobs that earn it.
    branches = {index: (_merit(points, share, fit, 1), [share]) for index, share in enumerate(fit.shares)}
    for index, (left, right, depth, count) in enumerate(tree, fit.count):
        (left_merit, left_blobs), (right_merit, right_blobs) = branches.pop(int(left)), branches.pop(int(right))
        apart, blobs = left_merit + right_merit, left_blobs + right_blobs
        share = np.sum(blobs, axis=0)
        together = _merit(points, share, fit, count)
        apart += 2 * min(depth, 2)  # the deeper the valleys, the more evidence it takes
        # Among many isolated blobs, chance makes one or another look like two.
        benefit = ISOLATION if count == 2 and index in isolated else 0
        branches[index] = (together, [share]) if together + benefit > apart else (apart, blobs)
    [(_, blobs)] = branches.values()
    return np.array(blobs)


def _valleys(groups: Groups) -> np.ndarray:
    """How far the log-density dips (k, k) between centres that are neighbours; a huge number for the rest."""
    count, dimensions = groups.centers.shape
    neighbours = np.argsort(cdist(groups.centers, groups.centers), axis=1)[:, : NEIGHBOURS + 1]
    steps = np.linspace(0, 1, 9)[:, None, None]
    depths = np.full((count, count), np.finfo(float).max)
    for index, (center, others) in enumerate(zip(groups.centers, neighbours, strict=True)):
        ways = center + steps * (groups.centers[others] - center)
        # Seen as if in one dimension: in many, a narrow group's peak would hide any valley next to it.
        table = groups.log_densities(groups.squared_distances(ways.reshape(-1, dimensions)), dimensions=1)
        heights = logsumexp(table, axis=0).reshape(len(steps), -1)
        depths[index, others] = np.minimum(heights[0], heights[-1]) - heights.min(axis=0)
    return np.minimum(depths, depths.T)


def _merit(points: np.ndarray, share: np.ndarray, fit: RoundMixture, count: int) -> float:
    """The log-likelihood that one blob, round or elliptical, earns on its `share` (n,) of the points, less a nat for
    each parameter, in place of `count` groups. Merits add up to a lower bound on the mixture's log-likelihood."""
    held = share > 1e-6
    points, share = points[held], share[held]
    size, dimensions = share.sum(), points.shape[1]
    centred = points - share @ points / size
    variances, axes = np.linalg.eigh((centred.T * (share / size)) @ centred)
    squared = (centred @ axes) ** 2

    # A Gaussian has the benefit of the doubt. Any crowd of groups looks solid, so that takes evidence for each of them.
    handicaps = 2 * (POWERS != 2) + 0.4 * (dimensions + 2) * (count - 1) * (POWERS > 2)

    def shape_merit(widths: np.ndarray) -> float:
        by_power = _radial_log_likelihoods(squared @ (1 / widths), share, dimensions) - handicaps
        return by_power.max() - size / 2 * np.log(widths).sum()

    # Without floors, a lone point or a flat blob would earn without bound.
    narrowest = fit.groups.variances.min()
    merit = shape_merit(np.full(dimensions, max(variances.mean(), narrowest)))
    if size > 2 * dimensions + 4:
        extra = (dimensions * (dimensions + 1) / 2 - 1) * size / (size - dimensions - 2)
        floor = max(fit.floor, 1e-6 * narrowest, 1e-14 * variances[-1])
        merit = max(merit, shape_merit(np.maximum(variances, floor)) - extra)
    return merit + share @ np.log(size / share) - (dimensions + 2)


def _radial_log_likelihoods(squared: np.ndarray, share: np.ndarray, dimensions: int) -> np.ndarray:
    """The log-likelihood under each of `POWERS`, at its best scale, for points at these squared radii (m,)."""
    size = share.sum()
    # Points that are closer than the floor under the widths must not shrink the blob beneath it.
    squared = squared + max(dimensions - share @ squared / size, 0)
    moments = squared ** (POWERS[:, None] / 2) @ share / size
    shapes = dimensions / POWERS
    log_volume = dimensions / 2 * np.log(np.pi) - gammaln(dimensions / 2 + 1) + gammaln(shapes + 1)
    return -size * (log_volume + shapes * np.log(moments / shapes) + shapes)
