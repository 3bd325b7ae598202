"""How far a field strayed at about this time on earlier days and weeks, read straight from its history.

A baseline is a median, so it cannot hold a job that starts or ends at a slightly different time in each cycle.
"""

import math

import numpy as np

from amiss.maths.detector import history as buckets
from amiss.maths.detector import tuning
from amiss.maths.detector.baseline import KNOTS, SEASON, Expectation
from amiss.maths.detector.compiled import compiled
from amiss.maths.detector.history import KIND, QUIET, REACH, REAL
from amiss.maths.detector.quantiles import insert
from amiss.maths.detector.state import Field
from amiss.maths.detector.transform import forward


@compiled
def habitual_reach(
    field: Field, expectation: Expectation, time: float, side: int, slack: float, scratch: np.ndarray
) -> float:
    """The largest residual to that side that is a habit within `slack` seconds of this phase of any season.

    It is not above 0 if there is no habit.
    """
    history, knots, farthest = field.history, field.baseline.knots, 0.0
    now, day, own = buckets.bucket_of(history, time), round(tuning.DAY / history.width), int(field.baseline.period)
    for period in (day, 7 * day, own * (own != day and own != 7 * day)):
        if period > 1:
            margin, foot = min(round(slack / history.width), period // 8), math.inf
            # Each swing is set on today's baseline, so that a lower level or a quieter day of the week excuses nothing.
            for knot in range(max(expectation.knot - margin, 0), min(expectation.knot + margin + 1, KNOTS)):
                foot = min(foot, side * (knots[knot, SEASON] - expectation.season))
            farthest = max(farthest, foot + _habitual_swing(field, now, period, margin, side, scratch))
    return farthest


@compiled
def _habitual_swing(field: Field, now: int, period: int, margin: int, side: int, scratch: np.ndarray) -> float:
    """The swing that enough of the latest cycles reached."""
    # With buckets of a millisecond, the slack is millions of them, but yesterday is out of the history's reach.
    count, longest = 0, min(period * tuning.CYCLES, REACH + margin)
    for lag in range(period, longest + 1, period):
        swing = _swing(field, now - lag - margin, now - lag + margin, side)
        count = count if math.isnan(swing) else insert(scratch, count, swing)
    rank = max(math.ceil(tuning.HABIT_SHARE * count), 2)
    return scratch[count - rank] if count >= rank else 0.0


@compiled
def _swing(field: Field, first: int, last: int, side: int) -> float:
    """In these buckets, from the mean that is least to that side to the farthest value, or NaN if none counts.

    An incident counts, unless a person called it real.
    """
    history, transform, foot, top = field.history, field.baseline.transform, math.inf, -math.inf
    for bucket in range(first, last + 1):
        word = buckets.word_of(history, bucket)
        if word and not word & QUIET and word & KIND != REAL:
            mean, least, most = buckets.unpack(history.origin, word)
            foot, top = min(foot, side * mean), max(top, most if side > 0 else -least)
    return side * (forward(transform, side * top) - forward(transform, side * foot)) if top > -math.inf else np.nan
