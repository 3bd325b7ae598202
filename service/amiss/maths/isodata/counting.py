"""How many clusters the points form, and where.

Squared error always falls with more clusters, and hard borders hide groups that overlap. A mixture's likelihood has
neither fault, so we count with the mixture of round Gaussians that best earns its parameters. We start from too many
groups and merge down, since a crowd of groups can look like one from above.
"""

from collections.abc import Iterator

import numpy as np

from amiss.maths.isodata.blobs import blob_shares
from amiss.maths.isodata.by_label import sums
from amiss.maths.isodata.growing import grow
from amiss.maths.isodata.moves import closest_pairs, disjoint, merge
from amiss.maths.isodata.nearest import nearest
from amiss.maths.isodata.round_groups import Groups, RoundMixture, fit_groups
from amiss.maths.isodata.settle import Partition, settle
from amiss.maths.isodata.space import Space

# Groups to start from, and points to sample. The second try is for data that fills the first.
TRIES = ((80, 8_000), (400, 12_000))
EM_STEPS = 3
FINAL_EM_STEPS = 20
SETTLING_PASSES = 10
KINSHIP = 0.4  # two clusters merge if a point of each is this likely to come from one blob


def find_centers(space: Space, max_clusters: int, rng: np.random.Generator) -> np.ndarray:
    """The centres (k, d) of the clusters."""
    for guess, size in TRIES:
        sample, start = _too_many(space, min(guess, max_clusters), size, rng)
        if start.count == 1:
            return start.centers
        found = _merge_down(sample, start)
        if found.count < 0.6 * guess:
            break
    return found.centers


def _too_many(space: Space, count: int, size: int, rng: np.random.Generator) -> tuple[Space, Partition]:
    """A sample of the points, cut into `count` clusters. It takes in far points, which would drag a mean."""
    rows = space.draw(size, rng)
    sample = space.take(rows)
    count = min(count, max(len(rows) // 2, 2))
    start = grow(sample, sample.points[:1], count)
    distance = nearest(space.points, start.centers).distance
    far = np.flatnonzero(distance > 3 * distance[rows].max())
    if len(far):
        sample = space.take(np.append(rows, far[np.argsort(-distance[far])[: size // 10]]))
        start = grow(sample, sample.points[:1], count)
    return sample, start


def _merge_down(sample: Space, start: Partition) -> Partition:
    """From too many clusters to those that the points support."""
    varying = np.ptp(sample.points, axis=0) > 0  # no group is round in a constant field
    origin = np.median(sample.points, axis=0)
    points = (sample.points - origin)[:, varying]
    best = _best_mixture(points, start.labels)
    centers = np.tile(origin, (best.count, 1))
    centers[:, varying] += best.groups.centers
    return _merge_kin(sample, centers, blob_shares(points, best))


def _best_mixture(points: np.ndarray, labels: np.ndarray) -> RoundMixture:
    n, dimensions = points.shape
    floor = _least_variance(points)

    def price(count: int) -> float:
        """Of each group: a little more than a needless one gains by fitting noise, in nats."""
        return 1.2 * dimensions + 0.6 * np.log(n / count)

    def score(fit: RoundMixture) -> float:
        # The first few groups cost extra: among few, one cut by chance mislabels a large share of the points.
        return fit.log_density.sum() - fit.count * price(fit.count) - 1.5 * price(1) * np.log(fit.count)

    best = max(_ever_fewer(points, Groups.of(points, labels, floor), floor, price(1)), key=score)
    return fit_groups(points, best.groups, FINAL_EM_STEPS, floor)


def _least_variance(points: np.ndarray) -> float:
    """Keeps a group from shrinking onto one value of rounded data, and distances over variances finite."""
    gaps = [np.diff(np.unique(column)) for column in points.T]
    step = min(gap.min() if len(gap) >= 5 else 0.0 for gap in gaps)
    return max(step**2 / 3, (1e-100 * max(np.abs(points).max(), 1.0)) ** 2)


def _ever_fewer(points: np.ndarray, groups: Groups, floor: float, price: float) -> Iterator[RoundMixture]:
    """Fits with ever fewer groups, until every merge would lose far more likelihood than a group's `price`."""
    while True:
        fit = fit_groups(points, groups, EM_STEPS, floor)
        yield fit
        if fit.count == 1:
            return
        groups = fit.groups
        pairs, _ = closest_pairs(groups.centers, groups.variances)
        losses = fit.merging_losses(points, pairs)
        if losses.min() > 30 * price:
            return
        # Several at once while many groups are plainly needless, or once none is and we are only looking further.
        needless = (losses < price).sum()
        at_once = np.clip(needless // 4, 1, 1 + fit.count // 10) if needless else 1 + fit.count // 45
        chosen = disjoint(pairs[np.argsort(losses, kind="stable")])[:at_once]
        groups = groups.pick(np.delete(np.arange(fit.count), chosen)).joined(groups.pooled(chosen))


def _merge_kin(sample: Space, centers: np.ndarray, shares: np.ndarray) -> Partition:
    """Settles the points, and merges clusters that mostly divide one blob. `shares` (blobs, n) sum to 1 for a point."""
    while True:
        partition = settle(sample, centers, SETTLING_PASSES)
        # The part (k, blobs) of each cluster that comes from each blob.
        makeup = sums(shares.T, partition.labels, partition.count) / partition.sizes[:, None]
        kinship = np.triu(makeup @ makeup.T, 1)
        pairs = np.argwhere(kinship > KINSHIP)
        if not len(pairs):
            return partition
        gaps = np.linalg.norm(partition.centers[pairs[:, 0]] - partition.centers[pairs[:, 1]], axis=1)
        centers = merge(partition, disjoint(pairs[np.argsort(gaps, kind="stable")]))
