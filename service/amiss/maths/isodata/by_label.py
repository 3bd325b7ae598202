"""Arithmetic on points (n, d) that have labels (n,), which number their clusters from 0."""

import numpy as np

from amiss.maths.compiling import cached_njit, plain


def squares(vectors: np.ndarray) -> np.ndarray:
    """Squared lengths (n,) of vectors (n, d)."""
    return np.einsum("ij,ij->i", vectors, vectors)


def offsets(points: np.ndarray, centers: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each point (n, d) less its centre."""
    own = centers.take(labels, axis=0)
    return np.subtract(points, own, out=own)


def squared_errors(points: np.ndarray, centers: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each point's squared distance (n,) from its centre."""
    errors = np.empty(len(points))
    _square_offsets(errors, plain(points), plain(centers), plain(labels, np.intp))
    return errors


@cached_njit(_nrt=False, fastmath={"reassoc"})
def _square_offsets(errors: np.ndarray, points: np.ndarray, centers: np.ndarray, labels: np.ndarray) -> None:
    for at in range(len(points)):
        error, point, center = 0.0, points[at], centers[labels[at]]
        for field in range(len(point)):
            error += (point[field] - center[field]) ** 2
        errors[at] = error


def offset_sums(points: np.ndarray, centers: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Totals (k, d) by label of each point less its centre."""
    totals = np.zeros(centers.shape)
    _add_offsets(totals, plain(points), plain(centers), plain(labels, np.intp))
    return totals


@cached_njit(_nrt=False)
def _add_offsets(totals: np.ndarray, points: np.ndarray, centers: np.ndarray, labels: np.ndarray) -> None:
    for at in range(len(points)):
        total, point, center = totals[labels[at]], points[at], centers[labels[at]]
        for field in range(len(point)):
            total[field] += point[field] - center[field]


def means(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Means (k, d) by label, none of which may be unused. Summing around a member keeps large values exact."""
    sizes = np.bincount(labels)
    member = np.empty(len(sizes), np.intp)
    member[labels] = np.arange(len(labels))
    anchors = points[member]
    return anchors + offset_sums(points, anchors, labels) / sizes[:, None]


def members(labels: np.ndarray) -> list[np.ndarray]:
    """The rows of each cluster."""
    sizes = np.bincount(labels)
    order = np.argsort(labels.astype(np.min_scalar_type(len(sizes))), kind="stable")  # a radix sort, when narrow
    return np.split(order, np.cumsum(sizes)[:-1])


def without_gaps(labels: np.ndarray) -> np.ndarray:
    """Labels renumbered in the same order, so that none is unused."""
    used = np.bincount(labels) > 0
    return labels if used.all() else (np.cumsum(used) - 1)[labels]
