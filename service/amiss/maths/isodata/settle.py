"""The step that both algorithms share: points go to their nearest centre, centres to their mean, until none moves."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from amiss.maths.isodata.border import crossing
from amiss.maths.isodata.by_label import without_gaps
from amiss.maths.isodata.nearest import Nearest, nearest
from amiss.maths.isodata.space import Space

ROUGH_PASSES = 2  # enough to tell a good move from a bad one


@dataclass(frozen=True)
class Partition:
    """`labels` (n,) with none unused, their means `centers` (k, d), and how they were reached."""

    labels: np.ndarray
    centers: np.ndarray
    converged: bool
    iterations: int

    @property
    def count(self) -> int:
        return len(self.centers)

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.labels)


def settle(
    space: Space,
    centers: np.ndarray,
    max_passes: int,
    assign: Callable[[Nearest, int], np.ndarray] = lambda near, count: near.first,
) -> Partition:
    """Moves points, starting from `centers` (k, d), until a whole pass moves none. Clusters that empty are dropped.

    `assign` turns a pass's nearest centres, of `count` in all, into labels; those from `count` up found new clusters.
    """
    least_error: dict[int, float] = {}  # by the number of centres
    for passes in range(1, max_passes + 1):
        before, near = centers, nearest(space.points, centers)
        assigned = assign(near, len(before))
        labels = without_gaps(assigned)
        centers = space.centers(labels)
        if np.array_equal(centers, before):
            return Partition(labels, centers, True, passes)

        # Plain passes always end. The shortcut is taken only while the error falls, so it cannot keep them going.
        error = float(near.distance @ near.distance)
        none_emptied = len(centers) >= len(before) and np.array_equal(labels, assigned)
        if none_emptied and error < least_error.get(len(before), np.inf):
            least_error[len(before)] = error
            rows = crossing(space.points, labels, centers, near)
            if len(rows):
                labels[rows] = near.second[rows]
                centers = space.centers(labels)
    return Partition(labels, centers, False, max_passes)
