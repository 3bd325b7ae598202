"""Each point's two nearest centres, without ever holding all points × all centres."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from amiss.maths.blocks import blocks
from amiss.maths.compiling import cached_njit, plain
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
        table = cdist(points[rows := doubtful[block]], centers, "sqeuclidean")
        first[rows], _, second[rows], runner_up[rows] = _two_least(table, np.zeros(count))
    distance = np.sqrt(squared_errors(points, centers, first))
    return Nearest(first, distance, second, np.sqrt(np.maximum(runner_up, 0)) - distance)


def _by_product(points: np.ndarray, centers: np.ndarray) -> tuple[np.ndarray, ...]:
    """First, second, squared distance to the second, and the rows where rounding may have picked the wrong first."""
    n, dimensions = points.shape
    origin = np.sort(centers, axis=0)[len(centers) // 2]
    centers = centers - origin
    # |x − c|² − |x|² = x · −2c + |c|²
    weights, constants = np.ascontiguousarray(-2 * centers.T), squares(centers)
    first, second = np.empty((2, n), np.intp)
    lengths, least, next_least = np.empty((3, n))
    for block in blocks(n, len(centers) + dimensions):
        lengths[block] = squares(moved := points[block] - origin)
        first[block], least[block], second[block], next_least[block] = _two_least(moved @ weights, constants)
    rounding = 16 * (dimensions + 2) * EPSILON * (2 * lengths + np.abs(least))
    return first, second, next_least + lengths, np.flatnonzero(next_least - least <= rounding)


def _by_tree(points: np.ndarray, centers: np.ndarray) -> tuple[np.ndarray, ...]:
    """As `_by_product`; faster for many centres in few dimensions."""
    distances, indices = KDTree(centers).query(points, k=2)
    tied = distances[:, 1] <= distances[:, 0] * (1 + 16 * EPSILON)
    return indices[:, 0].copy(), indices[:, 1].copy(), distances[:, 1] ** 2, np.flatnonzero(tied)


def _two_least(table: np.ndarray, added: np.ndarray) -> tuple[np.ndarray, ...]:
    """The column and value of each row's least entry, then of its next, once `added` (k,) is added to each row."""
    columns, values = np.empty((2, len(table)), np.intp), np.empty((2, len(table)))
    _find_two_least(plain(table), added, columns, values)
    return columns[0], values[0], columns[1], values[1]


@cached_njit()
def _find_two_least(table: np.ndarray, added: np.ndarray, columns: np.ndarray, values: np.ndarray) -> None:
    for row in range(len(table)):
        first, least, second, next_least = 0, np.inf, 0, np.inf
        for column in range(len(added)):
            entry = table[row, column] + added[column]
            if entry < next_least:
                second, next_least = column, entry
                if entry < least:
                    first, least, second, next_least = column, entry, first, least
        columns[0, row], values[0, row], columns[1, row], values[1, row] = first, least, second, next_least
