"""Ball and Hall's algorithm: k-means steps, between which clusters dissolve, merge and split."""

from dataclasses import replace

import numpy as np

from amiss.maths.isodata.counting import cuts_into, find_groups
from amiss.maths.isodata.growing import centers_for_count
from amiss.maths.isodata.moves import dissolve, merge_closest, most_saving, plan_splits, split
from amiss.maths.isodata.options import ClusterOptions, too_many_clusters
from amiss.maths.isodata.settle import ROUGH_PASSES, Partition, settle
from amiss.maths.isodata.space import Space
from amiss.maths.progress import Progress

PATIENCE = 2  # rounds of splits that may be wholly undone before we call it an oscillation


def by_split_merge(
    space: Space, options: ClusterOptions, max_passes: int, max_clusters: int, progress: Progress
) -> Partition:
    """Finds the clusters that the data suggests, then holds them to the caller's limits."""
    rng = np.random.default_rng(options.seed or 0)
    groups, unlimited = None, (options.min_size, options.max_spread, options.min_distance) == (None, None, None)
    if options.clusters is None:
        # Limits are kept by nearest centres in the caller's units, so the groups must suit those.
        groups = find_groups(space, max_clusters, keep_units=bool(options.normalize) or not unlimited, rng=rng)
        centers = space.centers(groups.labels)
    else:
        centers = centers_for_count(space, options.clusters, rng)
    progress(0.6)
    settled = _hold_to_limits(space, centers, options, max_passes, max_clusters)
    if groups is not None and unlimited and cuts_into(groups, settled.labels, rng):
        # No centres can tell these groups apart, so they stay whole, and no claim is made that points have settled.
        return Partition(groups.labels, centers, False, settled.iterations)
    return settled


def _hold_to_limits(
    space: Space, centers: np.ndarray, options: ClusterOptions, max_passes: int, max_clusters: int
) -> Partition:
    """Makes one kind of move at a time, and settles the points after it.

    `min_size` and `min_distance` always hold in the end. `max_spread` gives way to them, and then it has not converged.
    """
    min_size = options.min_size or 1
    min_distance = (options.min_distance or 0.0) * space.unit
    max_spread = np.inf if options.max_spread is None else options.max_spread * space.unit
    passes = most_clusters = undone = 0
    allowance = ROUGH_PASSES  # until no move is left to make; only then is settling in full worth its time
    while True:
        partition = settle(space, centers, max(min(allowance, max_passes - passes), 1))
        passes += partition.iterations
        allowance = ROUGH_PASSES

        centers = dissolve(partition, min_size)
        if len(centers) == partition.count and min_distance:
            centers = merge_closest(partition, min_distance)
        if len(centers) < partition.count:
            continue

        missing = max((options.clusters or 0) - partition.count, 0)
        centers, too_wide = _split_as_asked(space, partition, min_size, max_spread, missing)
        if len(centers) > partition.count and undone < PATIENCE and passes < max_passes:
            if len(centers) > max_clusters:
                raise too_many_clusters(max_clusters, "this max_spread", "raise it")
            if partition.count <= most_clusters:  # merges and dissolves took back all that the last splits added
                undone += 1
            most_clusters = max(most_clusters, partition.count)
        elif not partition.converged and passes < max_passes:
            centers, allowance = partition.centers, max_passes
        else:
            converged = partition.converged and not too_wide
            return replace(partition, converged=converged, iterations=min(passes, max_passes))


def _split_as_asked(
    space: Space, partition: Partition, min_size: int, max_spread: float, missing: int
) -> tuple[np.ndarray, bool]:
    """Centres after splitting the clusters that are too wide, or else `missing` others; and whether any is."""
    if not missing and max_spread == np.inf:
        return partition.centers, False
    splits = plan_splits(space.points, partition, min_size)
    too_wide = splits.spread > max_spread
    chosen = np.flatnonzero(too_wide & (splits.saving > 0))
    if not len(chosen):
        chosen = most_saving(splits, missing)
    return split(partition.centers, splits, chosen), bool(too_wide.any())
