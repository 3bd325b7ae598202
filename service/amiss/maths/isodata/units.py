"""The units in which groups are looked for. The caller's may be years in one field and dollars in the next.

`scales` (d,) divide the fields. Their product is 1, so likelihoods in different units can be compared as they are.
"""

import numpy as np

UNLIKE = 3.0  # fields whose spreads differ by less need no second start
SMALLEST = 1e-40  # of a field's range, or of the widest field's: any smaller scale could make squares overflow


def starting_scales(points: np.ndarray) -> list[np.ndarray]:
    """The caller's units, and units that give the fields of the points (n, d) equal spreads if they have not."""
    ranges = np.maximum(np.ptp(points, axis=0), SMALLEST * np.ptp(points))
    if not ranges.all():
        return [np.ones(points.shape[1])]
    trimmed = np.clip(points, *np.quantile(points, [0.02, 0.98], axis=0))
    spreads = np.abs(trimmed - trimmed.mean(axis=0)).mean(axis=0)
    spreads = np.where(spreads > SMALLEST * ranges, spreads, ranges)
    return [np.ones(len(spreads)), balanced(spreads)][: 1 + (spreads.max() > UNLIKE * spreads.min())]


def resolution(points: np.ndarray) -> np.ndarray:
    """The usual step (d,) between a field's values. No spread is known to be smaller, even if a group shows none."""
    gaps = (np.diff(np.unique(column)) for column in points.T)
    return np.array([np.median(each) if len(each) else 0.0 for each in gaps])


def balanced(spreads: np.ndarray) -> np.ndarray:
    """Scales in the ratio of these spreads (d,)."""
    return spreads / np.exp(np.log(spreads).mean())
