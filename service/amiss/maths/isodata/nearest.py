"""Each point's two nearest centres, without ever holding all points × all centres."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from amiss.maths.blocks import blocks
from amiss.maths.isodata.by_label import squared_errors, squares

EPSILON = float(np.finfo(float).eps)


class Nearest(NamedTuple):
    """For each point (n,): its nearest centre and the distance to it, the runner-up and how much farther that is."""

    first: np.ndarray
    distance: np.ndarray
    second: np.ndarray
    margin: np.ndarray


def nearest(points: np.ndarray, centers: np.ndarray) -> Nearest:
    """Points (n, d) against centres (k, d). `first` and `distance` are exact, and a tie goes to the earlier centre."""
    count, dimensions = centers.shape
    search = _by_tree if count > 150 * 1.5**dimensions else _by_product
    first, second, runner_up, doubtful = search(points, centers)
    for block in blocks(len(doubtful), count):
        rows = doubtful[block]
        first[rows], _, second[rows], runner_up[rows] = _two_least(cdist(points[rows], centers, "sqeuclidean"))
    distance = np.sqrt(squared_errors(points, centers, first))
    return Nearest(first, distance, second, np.sqrt(np.maximum(runner_up, 0)) - distance)


def _by_product(points: np.ndarray, centers: np.ndarray) -> tuple[np.ndarray, ...]:
    """First, second, squared distance to the second, and the rows where rounding may have picked the wrong first."""
    n, dimensions = points.shape
    origin = np.sort(centers, axis=0)[len(centers) // 2]
    centers = centers - origin
    # |x − c|² − |x|² = (x, 1) · (−2c, |c|²)
    weights = np.vstack([-2 * centers.T, squares(centers)])
    first, second = np.empty((2, n), np.intp)
    lengths, least, next_least = np.empty((3, n))
    for block in blocks(n, len(centers) + dimensions):
        lifted = np.ones((len(points[block]), dimensions + 1))
        lengths[block] = squares(np.subtract(points[block], origin, out=lifted[:, :-1]))
        first[block], least[block], second[block], next_least[block] = _two_least(lifted @ weights)
    rounding = 16 * (dimensions + 2) * EPSILON * (2 * lengths + np.abs(least))
    return first, second, next_least + lengths, np.flatnonzero(next_least - least <= rounding)


def _by_tree(points: np.ndarray, centers: np.ndarray) -> tuple[np.ndarray, ...]:
    """As `_by_product`; faster for many centres in few dimensions."""
    distances, indices = KDTree(centers).query(points, k=2)
    tied = distances[:, 1] <= distances[:, 0] * (1 + 16 * EPSILON)
    return indices[:, 0].copy(), indices[:, 1].copy(), distances[:, 1] ** 2, np.flatnonzero(tied)


def _two_least(table: np.ndarray) -> tuple[np.ndarray, ...]:
    """The column and value of each row's least entry, then of its next. Spoils the table."""
    flat, starts = table.reshape(-1), np.arange(0, table.size, table.shape[1])
    first = table.argmin(axis=1)
    cells = starts + first
    least = flat[cells]
    flat[cells] = np.inf
    second = table.argmin(axis=1)
    return first, least, second, flat[starts + second]
