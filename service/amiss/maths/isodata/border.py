"""A shortcut between whole passes: only points near a border move, and only across that border.

Where points have no gaps between them, k-means creeps for hundreds of steps that each move a few border points. Here
such a step costs a small fraction of a pass. It only guesses where passes would lead: a whole pass has the last word.
"""

import numpy as np
from scipy import sparse

from amiss.maths.isodata.by_label import offsets, squares
from amiss.maths.isodata.nearest import Nearest

MAX_SHARE = 0.35  # of the points
WIDTH = 100  # in standard errors of the two centres: those of small, wide clusters travel farthest
MAX_STEPS = 40
MOMENTUM = 0.95


def crossing(points: np.ndarray, labels: np.ndarray, centers: np.ndarray, near: Nearest) -> np.ndarray:
    """The rows of the points (n, d) that would end up with their runner-up. `centers` (k, d) are the labels' means."""
    sizes = np.bincount(labels)
    errors = np.bincount(labels, near.distance) / sizes**1.5
    widths = WIDTH * (errors[labels] + errors[near.second])
    rows = np.flatnonzero(np.abs(near.margin) < widths)
    most = int(MAX_SHARE * len(points))
    if len(rows) > most:
        rows = rows[np.argpartition(near.margin[rows] / widths[rows], most)[:most]]
    return rows[_creep(points.take(rows, axis=0), labels[rows], near.second[rows], centers, sizes)]


def _creep(
    points: np.ndarray, own: np.ndarray, rival: np.ndarray, centers: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """Which border points (m, d) end up with their `rival` cluster rather than their `own` (all (m,)).

    `centers` (k, d) and `sizes` (k,) are those of the whole clusters. No cluster is left empty.
    """
    m, (count, dimensions) = len(points), centers.shape
    # With u = x − c and the centre shifted by s, the squared distance is |u|² + (u, 1) · (−2s, |s|²). So one sparse
    # product gives every point's preference, and the same entries, transposed, update the clusters' sums and sizes.
    from_own, from_rival = offsets(points, centers, own), offsets(points, centers, rival)
    head_start = squares(from_own) - squares(from_rival)
    entries = np.ones((m, 2, dimensions + 1))
    entries[:, 0, :-1], entries[:, 1, :-1] = from_own, from_rival
    entries[:, 0] *= -1
    pairs = np.column_stack([own, rival])
    columns = np.arange(count * (dimensions + 1), dtype=np.int32).reshape(count, -1).take(pairs, axis=0)
    starts = np.arange(0, entries.size + 1, 2 * (dimensions + 1), dtype=np.int32)
    table = sparse.csr_array((entries.ravel(), columns.ravel(), starts), shape=(m, count * (dimensions + 1)))

    totals = np.column_stack([np.zeros_like(centers), sizes])
    crossed = np.zeros(m, bool)
    shift = ahead = np.zeros_like(centers)  # of the centres: to their means, and to where they seem to be heading
    drifting = False
    for _ in range(MAX_STEPS):
        prefers_rival = table @ np.column_stack([-2 * ahead, squares(ahead)]).ravel() < head_start
        moving = np.flatnonzero(prefers_rival != crossed)
        if not len(moving) and not drifting:
            break
        change = entries[moving] * np.where(crossed[moving], -1.0, 1.0)[:, None, None]
        totals += np.bincount(columns[moving].ravel(), change.ravel(), totals.size).reshape(totals.shape)
        if totals[:, -1].min() < 1:
            break
        crossed = prefers_rival
        previous, shift = shift, totals[:, :-1] / totals[:, -1:]
        # Look ahead along the centres' drift, until the means pull against it.
        drifting = bool(np.vdot(shift - ahead, shift - previous) > 0)
        ahead = shift + MOMENTUM * (shift - previous) if drifting else shift
    return crossed
