"""ISODATA clustering: the incremental threshold algorithm, and Ball and Hall's.

`threshold` is the first. `split_merge` is the second, and starts from centres found by `growing` if the number of
clusters is given, or else by `counting`. Both `settle` the points between their moves.

>>> found = cluster(np.array([[0.0, 0.0], [1.0, 0.0], [9.0, 9.0]]), ClusterOptions(threshold=2), max_clusters=10)
>>> found.labels.tolist(), found.centers.tolist(), found.radii.tolist()
([0, 0, 1], [[0.5, 0.0], [9.0, 9.0]], [0.5, 0.0])
"""

from dataclasses import dataclass

import numpy as np

from amiss.maths.isodata.by_label import means, members, squares
from amiss.maths.isodata.options import ClusterOptions
from amiss.maths.isodata.settle import Partition
from amiss.maths.isodata.space import Space, magnifier, ranges
from amiss.maths.isodata.split_merge import by_split_merge
from amiss.maths.isodata.threshold import by_threshold
from amiss.maths.progress import Progress, unwatched

__all__ = ["ClusterOptions", "Clustering", "cluster", "compile_loops"]

MAX_ITERATIONS = 1000


@dataclass(frozen=True)
class Clustering:
    """`labels` (n,); `centers`, `mins` and `maxs` (k, d); `sizes` and `radii` (k,). All in the caller's units."""

    algorithm: str
    labels: np.ndarray
    converged: bool
    iterations: int
    centers: np.ndarray
    mins: np.ndarray
    maxs: np.ndarray
    sizes: np.ndarray
    radii: np.ndarray


def cluster(
    points: np.ndarray, options: ClusterOptions, max_clusters: int, progress: Progress = unwatched
) -> Clustering:
    """Clusters finite points (n, d). `progress` hears the share of the work done, from 0 to 1."""
    options.check(len(points), max_clusters)
    space = Space.of(np.ascontiguousarray(points, dtype=float), options.normalize, options.complement)
    max_passes = options.max_iterations or MAX_ITERATIONS
    if options.threshold is None:
        algorithm, partition = "split-merge", by_split_merge(space, options, max_passes, max_clusters, progress)
    else:
        threshold = options.threshold * space.unit
        algorithm, partition = "threshold", by_threshold(space, threshold, max_passes, max_clusters, progress)
    progress(1.0)
    return _summarise(algorithm, space.raw, partition)


def compile_loops() -> None:
    """Loads the compiled loops, so that no request waits for them."""
    cluster(np.arange(80.0).reshape(-1, 2) % 11 + np.repeat([[0], [99]], 20, axis=0), ClusterOptions(), 10)


def _summarise(algorithm: str, points: np.ndarray, partition: Partition) -> Clustering:
    labels, sizes = partition.labels, partition.sizes
    centers = means(points, labels)
    mins, maxs, radii = np.empty_like(centers), np.empty_like(centers), np.empty(len(centers))
    for label, rows in enumerate(members(labels)):
        own = points.take(rows, axis=0)
        mins[label], maxs[label] = ranges(own)
        zoom = magnifier(float((maxs[label] - mins[label]).max()))
        radii[label] = np.sqrt(squares(zoom * (own - centers[label])).max()) / zoom
    return Clustering(algorithm, labels, partition.converged, partition.iterations, centers, mins, maxs, sizes, radii)
