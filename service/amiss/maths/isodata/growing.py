"""Good centres for a given number of clusters, by splitting up to that number and then trading splits for merges."""

import numpy as np

from amiss.maths.isodata.by_label import squared_errors
from amiss.maths.isodata.moves import merge_cheapest, most_saving, plan_splits, split
from amiss.maths.isodata.settle import ROUGH_PASSES, Partition, settle
from amiss.maths.isodata.space import Space

SAMPLE = 10_000
SAMPLE_PER_CLUSTER = 50
MAX_TRADES = 30
WORTHWHILE = 0.1  # of the average cluster's squared error


def centers_for_count(space: Space, count: int, rng: np.random.Generator) -> np.ndarray:
    """Centres (count, d), or one for each distinct point if those are fewer."""
    sample = space.take(space.draw(max(SAMPLE, SAMPLE_PER_CLUSTER * count), rng))
    partition = _trade(sample, grow(sample, sample.points[:1], count), breadth=max(count // 4, min(count, 4)))
    if len(sample.points) < len(space.points):  # the sample may have missed small groups
        partition = _trade(space, grow(space, partition.centers, count), breadth=1)
    return partition.centers


def grow(space: Space, centers: np.ndarray, count: int) -> Partition:
    """Splits clusters, starting from `centers` (k, d), until there are `count` or none has two distinct points."""
    partition = settle(space, centers, ROUGH_PASSES)
    while partition.count < count:
        splits = plan_splits(space.points, partition)
        chosen = most_saving(splits, min(count - partition.count, 1 + 2 * partition.count // 3))
        grown = settle(space, split(partition.centers, splits, chosen), ROUGH_PASSES)
        if grown.count <= partition.count:
            break
        partition = grown
    return partition


def _trade(space: Space, partition: Partition, breadth: int) -> Partition:
    """Splits `breadth` clusters and merges as many pairs, while that lowers the error; then tries half as many.

    This frees centres that share a group, for groups that share a centre: k-means steps alone never do.
    """
    error, splits = _error(space, partition), plan_splits(space.points, partition)
    for _ in range(MAX_TRADES):
        chosen = most_saving(splits, breadth)
        if not len(chosen):
            break
        trial = settle(space, split(partition.centers, splits, chosen), ROUGH_PASSES)
        while trial.count > partition.count:
            trial = settle(space, merge_cheapest(trial, trial.count - partition.count), ROUGH_PASSES)
        saved = error - _error(space, trial) if trial.count == partition.count else 0.0
        if saved <= WORTHWHILE * error / max(partition.count, 20):
            breadth //= 2
        if saved > 0:
            partition, error, splits = trial, error - saved, plan_splits(space.points, trial)
    return partition


def _error(space: Space, partition: Partition) -> float:
    return float(squared_errors(space.points, partition.centers, partition.labels).sum())
