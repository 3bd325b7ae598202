"""Ball and Hall's three moves. Each takes clusters and gives the centres from which points settle again."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from amiss.maths.isodata.by_label import members
from amiss.maths.isodata.settle import Partition

MAX_TRIMS = 10


class Splits(NamedTuple):
    """For each cluster: the standard deviation along its widest direction (k,), the means of the two parts that a cut
    across that direction leaves (k, 2, d), and the squared error that the cut saves (k,), 0 if there is no cut."""

    spread: np.ndarray
    parts: np.ndarray
    saving: np.ndarray


def plan_splits(points: np.ndarray, partition: Partition, min_size: int = 1) -> Splits:
    """The best cut of each cluster that leaves `min_size` points on both sides."""
    centers = partition.centers
    splits = Splits(np.zeros(len(centers)), np.stack([centers, centers], axis=1), np.zeros(len(centers)))
    for index, rows in enumerate(members(partition.labels)):
        centred = points.take(rows, axis=0) - centers[index]
        splits.spread[index], parts, splits.saving[index] = _plan_split(centred, min_size)
        splits.parts[index] += parts
    return splits


def _plan_split(centred: np.ndarray, min_size: int) -> tuple[float, np.ndarray, float]:
    """One cluster's part of `Splits`, for its points (m, d) around the origin."""
    spread, saving, low = _best_cut(centred)
    for _ in range(MAX_TRIMS):
        if not saving:
            break
        if min_size <= low.sum() <= len(low) - min_size:
            return spread, np.array([centred[low].mean(axis=0), centred[~low].mean(axis=0)]), saving
        # A few far points drew the cut, and would only be dissolved again. Look for one among the rest.
        centred = centred[low if low.mean() > 0.5 else ~low]
        _, saving, low = _best_cut(centred - centred.mean(axis=0))
    return spread, np.zeros((2, centred.shape[1])), 0.0


def _best_cut(centred: np.ndarray) -> tuple[float, float, np.ndarray]:
    """For points (m, d) around the origin: their spread, what the best cut saves, and which (m,) lie below that cut."""
    size = len(centred)
    if not centred.any():
        return 0.0, 0.0, np.zeros(size, bool)
    along = centred @ _widest_direction(centred)
    along -= along.sum() / size
    ordered, left = np.sort(along), np.arange(1, size)
    # What a cut after each point saves; there can be none between equal values.
    savings = np.cumsum(ordered[:-1]) ** 2 * size / (left * (size - left)) * (ordered[1:] > ordered[:-1])
    cut = savings.argmax()
    return np.sqrt(along @ along / size), savings[cut], along <= ordered[cut]


def _widest_direction(centred: np.ndarray) -> np.ndarray:
    """The principal axis (d,) of points (m, d) around the origin."""
    centred = centred / np.abs(centred).max()
    if len(centred) < centred.shape[1]:
        return np.linalg.svd(centred, full_matrices=False)[2][0]
    return np.linalg.eigh(centred.T @ centred)[1][:, -1]


def most_saving(splits: Splits, count: int) -> np.ndarray:
    """Up to `count` clusters that can be cut, the most rewarding first."""
    best = np.argsort(-splits.saving, kind="stable")[:count]
    return best[splits.saving[best] > 0]


def split(centers: np.ndarray, splits: Splits, chosen: np.ndarray) -> np.ndarray:
    """Centres with each chosen cluster replaced by its two parts."""
    return np.vstack([np.delete(centers, chosen, axis=0), *splits.parts[chosen]])


def merge(partition: Partition, pairs: np.ndarray) -> np.ndarray:
    """Centres with each of the disjoint pairs (m, 2) of clusters made one."""
    centers, sizes, (kept, absorbed) = partition.centers.copy(), partition.sizes, pairs.T
    centers[kept] += (centers[absorbed] - centers[kept]) * (sizes[absorbed] / sizes[pairs].sum(axis=1))[:, None]
    return np.delete(centers, absorbed, axis=0)


def merge_closest(partition: Partition, min_distance: float) -> np.ndarray:
    """Centres with pairs that are nearer than `min_distance` merged, the nearest first."""
    pairs, gaps = closest_pairs(partition.centers)
    return merge(partition, disjoint(pairs[np.sqrt(gaps) < min_distance]))


def merge_cheapest(partition: Partition, count: int) -> np.ndarray:
    """Centres with up to `count` pairs merged: those that add the least squared error (Ward's cost)."""
    pairs, _ = closest_pairs(partition.centers, 1 / partition.sizes)
    return merge(partition, disjoint(pairs[:count]))


def closest_pairs(centers: np.ndarray, allowances: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Each centre paired (m, 2) with its closest, closest pairs first, and their gaps (m,).

    A gap is a squared distance, over the sum of the two `allowances` (k,) if there are any.
    """
    indices = np.arange(len(centers))
    gaps, partners = np.empty(len(centers)), np.empty_like(indices)
    for rows in np.array_split(indices, 1 + len(centers) // 128):
        table = cdist(centers[rows], centers, "sqeuclidean")
        if allowances is not None:
            table /= allowances[rows, None] + allowances
        table[np.arange(len(rows)), rows] = np.inf
        gaps[rows], partners[rows] = table.min(axis=1), table.argmin(axis=1)
    # Two centres that are each other's closest make one pair.
    once = np.flatnonzero((partners[partners] != indices) | (indices < partners))
    order = once[np.argsort(gaps[once], kind="stable")]
    return np.column_stack([order, partners[order]]), gaps[order]


def disjoint(pairs: np.ndarray) -> np.ndarray:
    """The pairs (m, 2), in order, less those that name a cluster already taken."""
    taken: set[int] = set()
    kept = []
    for index, pair in enumerate(pairs.tolist()):
        if taken.isdisjoint(pair):
            taken.update(pair)
            kept.append(index)
    return pairs[kept]


def dissolve(partition: Partition, min_size: int) -> np.ndarray:
    """Centres without the smallest third of the clusters under `min_size`: their points may save the others."""
    sizes = partition.sizes
    small = int((sizes < min_size).sum())
    return np.delete(partition.centers, np.argsort(sizes, kind="stable")[: (small + 2) // 3], axis=0)
