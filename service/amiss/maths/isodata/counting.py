"""Which groups the points form, when their number is not given.

A sample is covered with `pieces`, in the `units` that suit them best. Those with no dip in density between them are
joined into regions (`dips`), and a region is one group unless it is a crowd of round ones (`crowds`).
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from amiss.maths.isodata.by_label import without_gaps
from amiss.maths.isodata.crowds import groups_within
from amiss.maths.isodata.dips import join
from amiss.maths.isodata.growing import grow
from amiss.maths.isodata.moves import plan_splits
from amiss.maths.isodata.nearest import nearest
from amiss.maths.isodata.pieces import Pieces, fit_pieces
from amiss.maths.isodata.settle import Partition
from amiss.maths.isodata.space import Space
from amiss.maths.isodata.units import starting_scales

# Pieces to start from, and points to sample. The second try is for data that fills the first.
TRIES = ((80, 8_000), (400, 12_000))
FEWEST = 4  # points that make a group, unless they are wild
MANY_PLACES = 50  # with fewer, it is the copies of each that show the groups
WILD = 5  # times as far from the pieces as any nearer point is


class Groups(NamedTuple):
    """`labels` (n,) with none unused, and the `points` (n, d) in the units in which they were found."""

    labels: np.ndarray
    points: np.ndarray


def find_groups(space: Space, max_clusters: int, keep_units: bool, rng: np.random.Generator) -> Groups:
    points = space.points[:, np.ptp(space.points, axis=0) > 0]  # no group is round in a constant field
    if not points.size:
        return Groups(np.zeros(len(points), np.intp), points)
    points -= np.median(points[space.draw(1000, rng)], axis=0)
    for most, size in TRIES:
        rows, tried = space.draw(size, rng), []
        for start in starting_scales(points[rows])[: 1 if keep_units else None]:
            sample, cut = _cut_sample(points / start, rows, min(most, max_clusters), rng)
            tried.append((fit_pieces(sample, cut.labels, keep_units), start, sample, cut))
        cover, start, sample, cut = max(tried, key=lambda each: each[0].score)
        centers, groups = _group(sample / cover.scales, cover.pieces, rng)
        # Halving a cluster that holds two groups saves nearly all of its squared error along the way across.
        halves = plan_splits(sample, cut)
        holding_two = (halves.saving > 0.88 * cut.sizes * halves.spread**2) & (cut.sizes >= 3 * FEWEST)
        if len(np.unique(groups)) < 0.6 * most and holding_two.sum() < 0.2 * most:
            break
    points /= start * cover.scales
    return Groups(without_gaps(groups[nearest(points, centers).first]), points)


def _group(sample: np.ndarray, pieces: Pieces, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Centres (k, d), and the group (k,) of the points that are nearest to each."""
    sizes = np.bincount(nearest(sample, pieces.centers).first, minlength=len(pieces.sizes))
    large = sizes >= min(FEWEST, sizes.max())
    strays, pieces = pieces.centers[~large], pieces.pick(large)
    near = nearest(sample, pieces.centers)
    outer = np.sort(near.distance)[len(sample) // 2 :]
    reach = outer[np.append(outer[1:] > WILD * outer[:-1], True).argmax()]
    wild = strays[nearest(strays, pieces.centers).distance > 2 * reach]

    regions = join(sample, near.first, pieces.centers)
    groups = regions * len(regions)
    for region in np.unique(regions):
        inside = regions == region
        members = sample[inside[near.first] & (near.distance <= reach)]
        groups[inside] += groups_within(members, pieces.pick(inside), rng)
    return np.vstack([pieces.centers, wild]), np.append(groups, len(groups) ** 2 + np.arange(len(wild)))


def _cut_sample(
    points: np.ndarray, rows: np.ndarray, most: int, rng: np.random.Generator
) -> tuple[np.ndarray, Partition]:
    """These rows of the points (n, d), with any far ones that they miss, cut into too many clusters."""
    for _ in range(2):
        sample = _unrounded(points[rows], rng)
        cut = grow(Space.plain(sample), sample[:1], min(most, max(len(sample) // 2, 2), 8 + len(sample) // 6))
        distance = nearest(points, cut.centers).distance
        far = np.flatnonzero(distance > 3 * distance[rows].max())
        if not len(far):
            break
        rows = np.append(rows, far[np.argsort(-distance[far])[: len(rows) // 10]])
    return sample, cut


def _unrounded(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Points (n, d) thinned if most have copies, and spread over the steps they were rounded to: both make dips."""
    places, copies = np.unique(points, axis=0, return_counts=True)
    if len(places) >= MANY_PLACES:
        points = np.repeat(places, np.ceil(copies / np.median(copies)).astype(int), axis=0)
    steps = np.zeros(points.shape[1])
    for field, column in enumerate(places.T):
        if len(gaps := np.sort(np.diff(np.unique(column)))):
            step = gaps[len(gaps) // 4]
            steps[field] = step * (np.count_nonzero(np.abs(gaps - step) <= 0.01 * step) >= max(3, len(gaps) / 10))
    return points + steps * rng.uniform(-0.5, 0.5, points.shape)


def cuts_into(groups: Groups, clusters: np.ndarray, rng: np.random.Generator) -> bool:
    """Whether `clusters` (n,) take points from deep inside their groups, as from a ring or a long bar."""
    labels, points = groups
    count = clusters.max() + 1
    shared = np.bincount(labels * count + clusters, minlength=(labels.max() + 1) * count).reshape(-1, count)
    moved = np.flatnonzero(shared.argmax(axis=0)[clusters] != labels)
    if len(moved) < max(0.01 * len(points), 5):
        return False
    few, others = rng.permutation(moved)[:200], rng.permutation(len(points))[:8000]
    neighbours = others[np.argpartition(cdist(points[few], points[others]), 5)[:, :6]]
    # Settling may fairly shift a border, whose points have neighbours in other groups, but only for a few points.
    return bool((labels[neighbours] != labels[few, None]).mean() < max(0.12, len(moved) / len(points)))
