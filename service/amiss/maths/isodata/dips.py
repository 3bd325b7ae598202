"""Joins pieces into regions, until a gap or a clear dip in density lies between any two that are neighbours.

A point's depth is its distance from the border between two regions. Counted by depth, the points show a valley
wherever the regions part, however the border bends.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from amiss.maths.compiling import cached_njit

# A valley has under DIP of the density on both its sides, however many points there are. To rule out chance, they
# must give EVIDENCE, in nats, that it has under SHALLOW of it; or under GAP, if it is narrow or may be a neck.
DIP, SHALLOW, GAP = 0.6, 0.85, 0.4
EVIDENCE, SOME_EVIDENCE = 3.5, 1.0
# The border that is left last is the emptiest of many. EVIDENCE allows for FEW_BORDERS among the two regions' pieces,
# and b of them need SEARCH × ln(b / FEW_BORDERS) more.
FEW_BORDERS, SEARCH = 3, 2.5
MINOR = 0.25  # a region under this share of a pair's smaller one takes too few points to make a neck
BINS = 16  # on each side of the border, up to twice the median depth
WIDE = 4  # bins


class Side(NamedTuple):
    """One region's points at a border: their `depths` (m,), and which (m,) are in the tube, and before a bend."""

    depths: np.ndarray
    in_tube: np.ndarray
    straight: np.ndarray


def join(points: np.ndarray, labels: np.ndarray, centers: np.ndarray) -> np.ndarray:
    """The region (k,) of each piece, from their `centers` (k, d) and each point's (n, d) nearest, `labels` (n,)."""
    to_centers, between = cdist(points, centers, "sqeuclidean"), cdist(centers, centers, "sqeuclidean")
    regions, sizes = np.arange(len(centers)), np.bincount(labels, minlength=len(centers))
    rows = [np.flatnonzero(labels == piece) for piece in regions]
    radii = np.sqrt([to_centers[own, piece].max(initial=0) for piece, own in enumerate(rows)])
    # Two pieces are neighbours if their midpoint is nearer to no other.
    neighbours = np.array([row <= (row + between).min(axis=1) for row in between]) & ~np.eye(len(centers), dtype=bool)

    def side(rows: np.ndarray, own: np.ndarray, far: np.ndarray, others: np.ndarray) -> Side:
        given = to_centers, between, radii, rows, own, far
        depths, in_tube = _depths(*given, others)
        return Side(depths, in_tube, _before_a_bend(*given))

    def bond(a: int, b: int) -> float:
        """0 if the regions are apart, or else more the smaller they are and the fuller their border."""
        in_a, in_b = regions == a, regions == b
        others = np.flatnonzero(~in_a & ~in_b & (sizes[regions] >= MINOR * min(sizes[a], sizes[b])))
        pieces = np.flatnonzero(in_a), np.flatnonzero(in_b)
        evidence, fullness = _border(side(rows[a], *pieces, others), side(rows[b], *pieces[::-1], others))
        borders = max(sum(map(len, pieces)) - 1, FEW_BORDERS)
        return 0.0 if evidence >= EVIDENCE + SEARCH * math.log(borders / FEW_BORDERS) else fullness

    bonds = np.zeros_like(between)
    for a, b in np.argwhere(np.triu(neighbours)):
        bonds[a, b] = bond(a, b)
    while bonds.any():
        a, b = divmod(int(bonds.argmax()), len(centers))
        regions[regions == b], rows[a], sizes[a] = a, np.append(rows[a], rows[b]), sizes[a] + sizes[b]
        neighbours[a] = neighbours[:, a] = neighbours[a] | neighbours[b]
        neighbours[b] = neighbours[:, b] = neighbours[a, a] = False
        bonds[b] = bonds[:, b] = 0
        for other in np.flatnonzero(neighbours[a]).tolist():
            bonds[min(a, other), max(a, other)] = bond(a, other)
    return regions


def _border(left: Side, right: Side) -> tuple[float, float]:
    """The evidence of a valley, and the share of points near the border over their depth."""
    medians = [np.sort(depths)[len(depths) // 2] if len(depths) else 0.0 for depths in (left.depths, right.depths)]
    if min(medians) <= 0:
        return 0.0, np.inf
    steps = np.arange(BINS + 1) * 2 / BINS
    edges, places = np.append(-medians[0] * steps[:0:-1], medians[1] * steps), np.append(-left.depths, right.depths)
    straight, in_tube = np.append(left.straight, right.straight), np.append(left.in_tube, right.in_tube)
    below, below_straight, below_in_tube = (
        np.searchsorted(np.sort(each), edges) for each in (places, places[straight], places[straight & in_tube])
    )
    gap = _valley(below, edges, GAP, 1)
    # Points past a bend add to the evidence of a gap, but only of one that the points before it show too.
    if gap and _valley(below_straight, edges, GAP, 1) < SOME_EVIDENCE:
        gap = 0.0
    evidence = max(gap, _valley(below_in_tube, edges, SHALLOW, WIDE))
    return evidence, (below[BINS + WIDE] - below[BINS - WIDE] + 0.1) / len(places) / sum(medians)


@cached_njit()
def _depths(
    to_centers: np.ndarray,
    between: np.ndarray,
    radii: np.ndarray,
    rows: np.ndarray,
    own: np.ndarray,
    far: np.ndarray,
    others: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """How far these rows, of the `own` pieces, lie from the `far` ones, and which are in the tube.

    `others` that press in from the sides make a neck where the density is even. So a point is in the tube only if,
    slid straight to the border, it is nearer to none of them. Distances to and between centres come squared.
    """
    depths, in_tube = np.zeros(len(rows)), np.ones(len(rows), np.bool_)
    for index, row in enumerate(rows):
        squared, a, b = to_centers[row], own[0], far[0]
        for piece in far:
            b = piece if squared[piece] < squared[b] else b
        for piece in own:
            depth = (squared[b] - squared[piece]) / (2 * math.sqrt(between[b, piece]) + 1e-300)
            if depth > depths[index]:
                depths[index], a = depth, piece
        span = math.sqrt(between[a, b]) + 1e-300
        slide, aside = depths[index] / span, math.sqrt(max(squared[b] - (depths[index] + span / 2) ** 2, 0))
        # A border ends where the far piece does. Were it endless, the arms of a crescent would lie all at one depth.
        depths[index] = math.hypot(depths[index], max(aside - radii[b], 0))
        for piece in others:
            if squared[piece] - squared[a] + slide * (between[b, piece] - between[a, b] - between[a, piece]) < 0:
                in_tube[index] = False
                break
    return depths, in_tube


def _before_a_bend(
    to_centers: np.ndarray, between: np.ndarray, radii: np.ndarray, rows: np.ndarray, own: np.ndarray, far: np.ndarray
) -> np.ndarray:
    """Which rows lie under halfway from where the regions meet to the first `own` piece that is round a bend.

    A piece is round a bend if its straight way there leaves the region. Farther on, points pile up at one depth, or
    come back toward another border, and the even part of a curve would look like a valley beside them.
    """
    first = between[np.ix_(own, far)].min(axis=1).argmin()
    within = between[np.ix_(own, own)]
    from_halfway = (within + within[first]) / 2 - within[first, :, None] / 4
    hidden = own[(from_halfway > radii[own] ** 2).all(axis=1)]
    return to_centers[rows, own[first]] <= between[hidden, own[first]].min(initial=np.inf) / 4


@cached_njit()
def _valley(below: np.ndarray, edges: np.ndarray, share: float, narrowest: int) -> float:
    """The log-likelihood ratio that some run of bins has under this share of the density of a run on each side.

    `below` counts the points below each of the `edges`. The runs on the sides have their middles within the medians.
    """
    best, first, last = 0.0, BINS // 2, BINS + BINS // 2
    for start in range(first + 1, last):
        for end in range(start + narrowest, last):
            valley, sides = below[end] - below[start], [0.0, 0.0]
            for bins in (2, 4, 8, 12):
                for low in range(first - bins // 2, last - bins // 2 + 1):
                    # A run can always be put where one point is, so that one is no evidence.
                    peak = below[low + bins] - below[low] - 1
                    widths = (edges[end] - edges[start]) / (edges[low + bins] - edges[low])
                    if (low + bins <= start or low >= end) and valley < min(share, DIP) * widths * peak:
                        expected = (valley + peak) / (1 + share * widths)
                        evidence = peak * math.log(peak / expected)
                        evidence += valley * math.log(max(valley, 1) / (expected * share * widths))
                        sides[int(low >= end)] = max(sides[int(low >= end)], evidence)
            best = max(best, min(sides))
    return best
