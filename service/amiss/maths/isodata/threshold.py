"""The threshold algorithm: a point farther than the threshold from every centre founds a cluster."""

import numpy as np
from scipy.spatial.distance import cdist

from amiss.maths.isodata.by_label import offset_sums
from amiss.maths.isodata.nearest import Nearest, nearest
from amiss.maths.isodata.options import too_many_clusters
from amiss.maths.isodata.settle import Partition, settle
from amiss.maths.isodata.space import Space
from amiss.maths.progress import Progress

MAX_BLOCK = 4096
GATHERING_ROUNDS = 4


def by_threshold(space: Space, threshold: float, max_passes: int, max_clusters: int, progress: Progress) -> Partition:
    """Initialisation, then stabilisation."""
    centers = _initialise(space.points, threshold, max_clusters)
    progress(0.3)

    def assign(near: Nearest, count: int) -> np.ndarray:
        return _join_or_found(space.points, near, count, threshold, max_clusters)

    return settle(space, centers, max_passes, assign)


def _initialise(points: np.ndarray, threshold: float, max_clusters: int) -> np.ndarray:
    """Running means (k, d) after one scan in order: a point at a time at first, then in blocks as the means steady."""
    centers, sizes = points[:1], np.ones(1, np.intp)
    start = 1
    while start < len(points):
        block = points[start : start + min(1 + start // 8, MAX_BLOCK)]
        start += len(block)
        labels = _join_or_found(block, nearest(block, centers), len(centers), threshold, max_clusters)
        founded = np.flatnonzero(labels >= len(centers))
        founders = founded[np.unique(labels[founded], return_index=True)[1]]
        centers = np.vstack([centers, block[founders]])
        sizes = np.append(sizes, np.zeros_like(founders)) + np.bincount(labels, minlength=len(centers))
        centers += offset_sums(block, centers, labels) / sizes[:, None]
    return centers


def _join_or_found(points: np.ndarray, near: Nearest, count: int, threshold: float, max_clusters: int) -> np.ndarray:
    """Labels (n,): the nearest of `count` centres if it is within the threshold, or else a new cluster."""
    labels = near.first.copy()
    strays = np.flatnonzero(near.distance > threshold)
    while len(strays):
        if count >= max_clusters:
            raise too_many_clusters(max_clusters, "this threshold", "raise it")
        joined = _gather(points.take(strays, axis=0), threshold)
        labels[strays[joined]] = count
        strays, count = strays[~joined], count + 1
    return labels


def _gather(strays: np.ndarray, threshold: float) -> np.ndarray:
    """Which strays (m, d) join the cluster that the first one founds, as its running mean moves toward them."""
    joined = np.zeros(len(strays), bool)
    joined[0] = True
    center = strays[:1]
    for _ in range(GATHERING_ROUNDS):
        joining = (cdist(center, strays)[0] <= threshold) & ~joined
        if not joining.any():
            break
        joined |= joining
        center = strays[:1] + (strays[joined] - strays[0]).mean(axis=0)
    return joined
