"""The sudden falls of something that fills slowly: a rotation of logs, a compaction, a restart."""

import math
from typing import NamedTuple

import numpy as np

from amiss.maths.forecasting.past import Past

_OVER_RISES = 2.5
"""A clean-up is so many times the steepest rise within a day of it, and the falls on either side of it.
So the end of a spike is none, and nor is an evening."""
_LATE_STEPS, _LATE_SHARE = 2, 0.05
_RECENT = 4
_MARGIN = 0.1
"""Of a clean-up's size."""


class Cleanups(NamedTuple):
    starts: np.ndarray
    """The last step before each."""
    ends: np.ndarray
    """The first step after each."""
    without: Past
    """The past as it would be without them, ending where it does end."""

    def next_in(self, past: Past, day: int, limit: float) -> float:
        """The steps until the next is due: 0 if it is to be expected but has no time, and infinite if none is."""
        if not len(self.ends):
            return math.inf
        # It may come at some level, from which the field has come back twice. A narrow escape promises nothing.
        peaks = np.maximum(past.most[self.starts], past.most[self.starts + 1])
        tops = peaks + _MARGIN * (peaks - past.mean[self.ends])
        if np.count_nonzero((past.mean[-1] <= tops) & (tops < limit)) > 1:
            return 0.0
        age, gaps = len(past.mean) - 1 - self.ends[-1], np.diff(self.ends[-_RECENT:]).tolist()
        gap = max(gaps, default=day)  # The first may prove to be nightly.
        leeway = _LATE_STEPS + _LATE_SHARE * gap
        is_regular = gap - min(gaps) <= leeway if len(gaps) > 1 else min(abs(gap - day), abs(gap - 7 * day)) <= leeway
        return float(max(min(gaps, default=0) - age, 0)) if is_regular and age <= gap + leeway else math.inf


def find_cleanups(past: Past, day: int) -> Cleanups:
    means = past.mean
    # A fall in the middle of a step shows in two.
    changes, steps, around = means[2:] - means[:-2], np.diff(means), max(day, 6) + 2
    is_fall = np.zeros(len(steps), bool)
    for at in (changes < -_OVER_RISES * middle(np.abs(changes))).nonzero()[0].tolist():
        steepest_rise = changes[max(at - around, 0) : at + around].max(initial=0)
        if changes[at] < -_OVER_RISES * max(steepest_rise, -changes[max(at - 3, 0) : at + 4 : 6].min() * (at >= 3)):
            is_fall[at : at + 2] |= steps[at : at + 2] < 0
    if not is_fall.any():
        return Cleanups(is_fall.nonzero()[0], is_fall.nonzero()[0], past)
    nearby = np.ones(9)
    usual = np.convolve(steps * ~is_fall, nearby, "same") / np.maximum(np.convolve(~is_fall, nearby, "same"), 1)
    without = np.concatenate(([0], np.where(is_fall, usual, steps).cumsum()))
    edges = np.diff(is_fall, prepend=False, append=False).nonzero()[0]
    without += means[-1] - without[-1]
    is_split = np.append(is_fall, False) | np.append(False, is_fall)
    above = np.where(is_split, middle(past.most - means), past.most - means)
    return Cleanups(edges[::2], edges[1::2], past._replace(mean=without, most=without + above))


def middle(values: np.ndarray) -> np.ndarray:
    """The median along the first axis. For so few values it is many times quicker than `np.median`."""
    ranked = np.sort(values, axis=0)
    return (ranked[len(values) // 2] + ranked[(len(values) - 1) // 2]) / 2
