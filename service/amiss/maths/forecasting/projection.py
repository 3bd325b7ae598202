"""A field's coming values, with a band for single records: the detector's baseline, or a steady trend if it has one."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from amiss.maths.detector import Settings, States
from amiss.maths.detector.calendar import calendars
from amiss.maths.detector.grid import Grid
from amiss.maths.detector.queries import fitted
from amiss.maths.detector.state import Field
from amiss.maths.detector.transform import Transform
from amiss.maths.detector.tuning import DAY
from amiss.maths.forecasting.past import HOUR, Past, pace_of
from amiss.maths.forecasting.trend import Trend, rising_trends

_FADING_SECONDS, _FADING_BUCKETS = 4 * HOUR, 2
"""The present distance from the baseline falls to a third in the longer of these."""
_ECHO = 0.25
"""The share of yesterday's distance from the baseline that comes again."""
_LEADS = np.array([1, 6, 36, 144, 432, 1008, 2016])
"""The buckets ahead for which past errors are measured."""
_MOST_POINTS = 8
"""That stand for a bucket's records."""
_WIDENING = 1.12
"""The scales and seasons were fitted to the past, so its errors are smaller than those to come."""
_NORMAL = NormalDist()


class Projection(NamedTuple):
    expected: np.ndarray
    low: np.ndarray
    high: np.ndarray


@np.errstate(all="ignore")
def from_baseline(
    states: States, row: int, j: int, settings: Settings, ahead: np.ndarray, level: float
) -> Projection | None:
    """At these seconds after the key's latest record. None if the field has too few values."""
    if not (found := fitted(states, row, j, settings)) or not found[1][0].usable:
        return None
    field, grid, clock = found[0].fields[0, 0], found[1][0], states.keys[row].clock
    history, now = field.history, float(clock.last_time)
    times = now + ahead / (1 if settings.timed else pace_of(states, np.array([row]))[0])
    if (calendar := calendars(settings, times[-1:])[0]).last_change > now:
        times -= calendar.shift * (times >= calendar.last_change)
    # In buckets after the grid's last one, which stands for the mean time of its records.
    leads = (times - history.offset) / history.width - history.position - (grid.first_bucket + grid.length - 1)
    fading = max(_FADING_SECONDS / history.width, _FADING_BUCKETS)
    centre, rise = _centre(field, grid, np.maximum(leads, 0), fading)
    scale = _cyclic(grid.coming_scales[:, : grid.scale_period].mean(axis=0), leads)
    below, above = _errors(grid, history.width / max(clock.step, 1e-9), leads, fading, level)
    transform = field.baseline.transform
    parts = (_inverse(transform, centre + _WIDENING * scale * error) + rise for error in (0, below, above))
    return Projection(*(np.maximum(part, transform.floor) for part in parts))


def _centre(field: Field, grid: Grid, leads: np.ndarray, fading: float) -> tuple[np.ndarray, np.ndarray]:
    """On the modelled scale, and what the detector's trend adds in the caller's units, where it cannot run away."""
    window, slope, day = slice(grid.start, grid.length), field.level.trend, max(round(DAY / field.history.width), 1)
    ages = np.arange(grid.start - grid.length, 0) + 1
    adjusted = grid.means[window] - grid.season[window] - slope * ages
    known = adjusted[adjusted == adjusted]
    level = field.level.value + slope * (grid.first_bucket + grid.length - 1 - field.level.bucket)
    level = (level + np.median(known[-max(day, 7) :])) / 2
    centre = level + (np.median(known[-3:]) - level) * np.exp(-leads / fading)
    for period, profile in zip(grid.periods[: grid.seasons], grid.profiles, strict=False):
        centre += _cyclic(profile[0, :period], leads)
    if grid.seasons and 2 * day <= len(adjusted) and day > 5:
        limit = 3 * np.median(np.abs(known - level))
        yesterday = np.convolve(np.nan_to_num(adjusted[-day:] - level).clip(-limit, limit), [1, 2, 3, 2, 1], "same") / 9
        centre += _cyclic(yesterday, leads) * _ECHO ** np.maximum(np.ceil(leads / day), 1)
    lower, upper = _inverse(field.baseline.transform, np.array([level - slope, level]))
    return centre, (upper - lower) * np.minimum(leads, len(adjusted))


def _errors(grid: Grid, records: float, leads: np.ndarray, fading: float, level: float) -> list[np.ndarray]:
    """In scales, quantiles of the errors that single records would have had so far ahead. A bucket has `records`."""
    window = slice(grid.start, grid.length)
    means, levels = grid.means[window], grid.level[window]
    scales = grid.coming_scales[:, np.arange(-len(means), 0) % grid.scale_period].mean(axis=0)
    count = int(np.clip(round(records), 1, _MOST_POINTS))
    bias = 0.125 * (records <= _MOST_POINTS)  # Then the points are the records, and the outer ones the extremes.
    places = np.array([_NORMAL.inv_cdf((rank + 0.5 + bias) / (count + 2 * bias)) for rank in range(count)])[
        :, None
    ] / _highest(records)
    adjusted = means - grid.season[window]
    points = adjusted + places * np.where(places > 0, grid.mosts[window] - means, means - grid.leasts[window])
    distances = np.convolve(np.nan_to_num(adjusted - levels), np.ones(3) / 3)[: len(means)]
    measured, found = [0], [[0.0, 0.0]]
    for lead in _LEADS[: _LEADS.searchsorted(leads[-1]) + 1]:
        if lead > 1 and 2 * lead > len(means):
            break
        errors = ((points[:, lead:] - (levels + distances * np.exp(-lead / fading))[:-lead]) / scales[lead:]).ravel()
        if len(errors := errors[np.isfinite(errors)]):
            measured.append(lead)
            found.append(np.quantile(errors, [(1 - level) / 2, (1 + level) / 2]) * [-1, 1])
    # Past the leads that the history can measure, the band grows slowly.
    growth = np.maximum(leads / max(measured[-1], len(means) / 2), 1) ** 0.15
    sizes, places = np.maximum(found, 0).T, np.log1p(np.maximum(leads, 1))
    return [
        sign * growth * np.interp(places, np.log1p(measured), size) for sign, size in zip((-1, 1), sizes, strict=True)
    ]


def from_trend(past: Past, trend: Trend, sign: int, times: np.ndarray, level: float) -> Projection:
    """A falling trend has the `sign` -1, and is of the mirrored past."""
    steps = (times - past.time) / past.step
    expected = sign * (trend.mean_at(steps) - trend.slope * np.maximum(steps - trend.holds_for, 0))
    within = np.median((past.most - past.least)[-trend.length :]) / (2 * _highest(past.records))
    half = _NORMAL.inv_cdf((1 + level) / 2) * np.hypot(np.hypot(within, trend.scatter), trend.slope_error * steps)
    floor = 0 if past.least.min() >= 0 else -np.inf
    return Projection(*(np.maximum(expected + side * half, floor) for side in (0, -1, 1)))


def lasting_trend(past: Past, shortest: int) -> tuple[Trend, int] | None:
    """A steady rise (1) or fall (-1) of at least so many steps, which no clean-up is expected to end."""
    for sign, seen in ((1, past), (-1, past.mirrored())):
        for trend in rising_trends(seen, np.inf):
            if trend.length >= shortest and not trend.ends_in_cleanup:
                return trend, sign
    return None


def _highest(count: float) -> float:
    """The expected highest of so many standard normal values, by Blom's formula."""
    return _NORMAL.inv_cdf((min(max(count, 2), 1e6) - 0.375) / (min(max(count, 2), 1e6) + 0.25))


def _cyclic(cycle: np.ndarray, leads: np.ndarray) -> np.ndarray:
    """The cycle begins at lead 1."""
    return np.interp((leads - 1) % len(cycle), np.arange(len(cycle) + 1), np.append(cycle, cycle[0]))


def _inverse(transform: Transform, modelled: np.ndarray) -> np.ndarray:
    """As the detector's own, for arrays."""
    if not transform.offset:
        return transform.centre + modelled * transform.unit
    logarithm = modelled + transform.log_unit
    values = np.exp(np.minimum(logarithm, 700)) - transform.offset
    return np.where(values < 0, (logarithm - np.log(transform.offset)) * transform.offset, values)
