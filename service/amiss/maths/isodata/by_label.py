"""Arithmetic on points (n, d) that have labels (n,), which number their clusters from 0."""

import numpy as np
from scipy import sparse

from amiss.maths.blocks import blocks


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
    for block in blocks(*points.shape):
        errors[block] = squares(offsets(points[block], centers, labels[block]))
    return errors


def sums(values: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """Totals (count, d) of values (n, d) by label."""
    if values.shape[1] <= 4:
        return np.column_stack([np.bincount(labels, column, count) for column in values.T])
    n = len(labels)
    return sparse.csc_array((np.ones(n), labels, np.arange(n + 1)), shape=(count, n)) @ values


def means(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Means (k, d) by label, none of which may be unused. Summing around a member keeps large values exact."""
    sizes = np.bincount(labels)
    member = np.empty(len(sizes), np.intp)
    member[labels] = np.arange(len(labels))
    anchors = points[member]
    return anchors + sums(offsets(points, anchors, labels), labels, len(sizes)) / sizes[:, None]


def members(labels: np.ndarray) -> list[np.ndarray]:
    """The rows of each cluster."""
    sizes = np.bincount(labels)
    order = np.argsort(labels.astype(np.min_scalar_type(len(sizes))), kind="stable")  # a radix sort, when narrow
    return np.split(order, np.cumsum(sizes)[:-1])


def without_gaps(labels: np.ndarray) -> np.ndarray:
    """Labels renumbered in the same order, so that none is unused."""
    used = np.bincount(labels) > 0
    return labels if used.all() else (np.cumsum(used) - 1)[labels]
