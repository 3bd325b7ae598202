"""Among records that stand apart from the rest, the groups that are a rare way of working and no anomalies."""

from collections.abc import Iterator

import numpy as np
from scipy.special import chdtri

from amiss.maths.densities.base import LOG_2PI
from amiss.maths.densities.components import Components
from amiss.maths.densities.scales import sample

FEWEST_MEMBERS = 8
MOST_GROUPS = 8
FARTHEST_MODE = 1000  # spreads: a value that recurs farther out is a fault's code, not a way of working
# In one field, a mode is as dense as this share of the records would be at the ordinary width.
LEAST_SHARE = 0.02


def in_small_modes(suspects: np.ndarray, total: int, core: Components, ordinary_score: float) -> np.ndarray:
    """A mask, (m,), of the (m, d) suspects among `total` records that are in a group too dense to be scattered."""
    d = core.width
    # Work where the core's average component is a standard Gaussian.
    frame = Components(np.ones(1), core.means[:1], np.einsum("k,kij->ij", core.weights, core.covariances)[None])
    points, centres = frame.whiten(suspects)[0].T, frame.whiten(core.means)[0].T
    # Less density will do with more fields, where anomalies seldom crowd together by chance.
    dense = ordinary_score + frame.log_peaks.item() + d * LOG_2PI / 2 - np.log(LEAST_SHARE) + 0.8 * min(d - 1, 10)

    in_mode = np.zeros(len(points), dtype=bool)
    for found, group in groups_of(points, FEWEST_MEMBERS):
        # A group that is fitted to itself looks denser than it is.
        scores = group.scores(points) + np.log(total / len(found)) + 3 * d / len(found)
        if np.median(scores[found]) < dense and not _is_a_streak(group, centres):
            in_mode |= within_group(scores, found, d)
    return in_mode


def groups_of(points: np.ndarray, fewest: int) -> Iterator[tuple[np.ndarray, Components]]:
    """Groups of `fewest` or more of the whitened (m, d) points, the densest first: their indices, and a Gaussian."""
    left = np.arange(len(points))
    for _ in range(MOST_GROUPS):
        if len(left) < fewest:
            return
        members, group = _densest_group(points[left], fewest)
        found, left = left[members], left[~members]
        if len(found) >= fewest:
            yield found, group


def within_group(scores: np.ndarray, found: np.ndarray, width: int) -> np.ndarray:
    """Which scores under a group's Gaussian are near those of its members. It has a tail, which may be heavier."""
    return scores < np.median(scores[found]) + 8 + width


def _densest_group(points: np.ndarray, fewest: int) -> tuple[np.ndarray, Components]:
    """Grow a Gaussian from where the (m, d) points are closest together: the (m,) mask of its members, and itself."""
    d, few = points.shape[1], sample(points, 300, seed=0)
    distances = np.array([np.square(few - point).sum(axis=1) for point in few])
    count = max(fewest, len(few) // 8)
    inside = few[np.argsort(distances[np.sort(distances)[:, count - 1].argmin()])[:count]]
    for _ in range(8):
        mean = inside.mean(axis=0)
        scatter = (inside - mean).T @ (inside - mean)
        # A few records show no shape, so they are lent a round one.
        lent = d * max(np.median(scatter.diagonal()) / len(inside), 1, 1e-9 * scatter.trace())
        group = Components(np.ones(1), mean[None], (scatter + lent * np.eye(d))[None] / (len(inside) + d))
        members = np.square(group.whiten(points)[0]).sum(axis=0) < 1.5 * chdtri(d, 1e-3)
        inside = points[members]
    return members, group


def _is_a_streak(group: Components, centres: np.ndarray) -> bool:
    """Whether the group is drawn out along its way from the nearest of the (k, d) centres, as spikes are."""
    way = min(group.means[0] - centres, key=np.linalg.norm)
    gap = np.linalg.norm(way)
    length = np.sqrt(way @ group.covariances[0] @ way) / gap
    return bool(length > min(max(2, gap / 8), gap / 5))
