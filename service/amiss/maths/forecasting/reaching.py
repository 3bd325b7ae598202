"""When a field will reach its ceiling or floor, and a cheap test of many fields for whether one might."""

import math
from typing import NamedTuple

import numpy as np

from amiss.maths.detector.tuning import DAY
from amiss.maths.forecasting.past import HOUR, Cursors, Past
from amiss.maths.forecasting.trend import TO_HOLD, TO_OPEN, Criteria, Trend, rising_trends

FARTHEST_SECONDS = 14 * DAY
REACHES_AT, FIELD, VALUE, TOLERANCE, NEXT_SEARCH = range(OUTLOOK_SIZE := 5)
"""A key's latest estimate, or zeros: when which field will reach its limit, its value then, and when to search anew."""

_LAST_DAY, _THREE_DAYS = np.arange(0, 25, 3), np.arange(0, 72, 4)
"""The ages of the buckets that the cheap tests read, in hours."""


class Reach(NamedTuple):
    time: float
    trend: Trend
    """For a floor, that of the mirrored past."""


def reach_of(past: Past, limit: float, is_floor: bool, seconds: float, holding: float = 0) -> Reach | None:
    """Within so many `seconds`. If it has been warned of, a weaker trend will do within the seconds of `holding`."""
    past, limit = (past.mirrored(), -limit) if is_floor else (past, limit)
    if not holding and past.most[-math.ceil(DAY / past.step) :].max() > limit:
        return None  # It has just been there, so this would be no news.
    reach = _soonest(past, limit, seconds, TO_OPEN)
    if holding and not (reach and reach.time - past.time <= holding):
        return _soonest(past, limit, holding, TO_HOLD) or reach
    return reach


def _soonest(past: Past, limit: float, seconds: float, criteria: Criteria) -> Reach | None:
    found = [(each.steps_to(limit, seconds / past.step), each) for each in rising_trends(past, limit, criteria)]
    steps, trend = min(found, key=lambda each: each[0], default=(math.inf, None))
    # What is overdue is due with the next step.
    return Reach(past.time + past.step * max(steps, 1), trend) if trend and steps < math.inf else None


@np.errstate(invalid="ignore")
def suspect(cursors: Cursors, limits: np.ndarray, signs: np.ndarray, far: np.ndarray, seconds: float) -> np.ndarray:
    """Which fields may be heading for their limits. A floor's sign is -1. Slow trends are sought only where `far`."""
    # At its highest for a day, after a rise that could be followed to the limit.
    means = signs[:, None] * cursors.probe(np.arange(len(limits)), _LAST_DAY)
    latest, highest, day_ago = means[:, 0], np.fmax.reduce(means[:, 1:], axis=1), np.fmin(means[:, -1], means[:, -2])
    suspected = (latest > highest) & (signs * limits - latest <= TO_OPEN.reach * (latest - day_ago))
    if not len(some := (far & ~suspected).nonzero()[0]):
        return suspected
    # Higher from day to day, at half the pace that would take it to the limit in time.
    means = signs[some, None] * cursors.probe(some, _THREE_DAYS)
    by_day = means.reshape(len(some), 3, -1)
    changes = by_day[:, :-1] - by_day[:, 1:]
    rise, earlier_rise = (np.nansum(changes, axis=2) / np.count_nonzero(changes == changes, axis=2)).T
    days = seconds / (24 * np.maximum(cursors.bucket_seconds[some], HOUR))
    headroom = (signs * limits)[some] - np.fmax.reduce(means, axis=1)
    suspected[some] = (rise > 0) & ~(earlier_rise < 0) & (headroom <= 2 * days * np.fmax(rise, earlier_rise))
    return suspected
