"""Whether a field is rising steadily, once its seasons and clean-ups are allowed for, and where that leads.

A line through the last few hours, as in `predict_linear`, takes each morning and each step for a trend. Here a rise
counts only if all of its parts show it, if it is larger than any fall that the field has made by itself, and only for a
few times as long as it has lasted.
"""

import math
from typing import NamedTuple

import numpy as np

from amiss.maths.detector.tuning import DAY
from amiss.maths.forecasting.cleanups import find_cleanups, middle
from amiss.maths.forecasting.past import Past

_WINDOWS = np.array([6, 12, 18, 24, 36, 48, 72, 96, 144, 216, 336])
"""In steps. Each is cut into six parts."""
_PARTS = 6
_FEWEST_STEPS = 26
"""Until a field has been seen for more than a day, a rise may be its daily season."""
_MOST_CYCLES, _LEAST_LIKENESS = 7, 0.5
_CHANGED_PACE = 1.5
_WEIGHT_OF_FALLS = (48, 96, 144), (1, 0.6, 0.15)
"""By a window's steps. A rise of most of a week is no season, so earlier falls tell less against it."""


class Criteria(NamedTuple):
    """What a rise must show to be a trend."""

    slowest_part: float
    """Against the median part, as is the next."""
    fastest_part: float
    over_falls: float
    """Its size against the largest earlier fall."""
    reach: float
    """For how many times its own length it is followed."""


TO_OPEN = Criteria(0.4, 2.0, 2.0, 6.0)
TO_HOLD = Criteria(-0.25, math.inf, 1.0, 12.0)
"""An open alert needs less, so that it does not flap."""


class Trend(NamedTuple):
    """Steps are counted from the last one of its past."""

    level: float
    slope: float
    seasons: list[np.ndarray]
    """Each one's cycle that follows the past."""
    excess: float
    """How far a step's highest value tends to lie above its mean."""
    scatter: float
    """The deviation of the steps' means about it."""
    slope_error: float
    length: int
    """The steps for which it has lasted."""
    holds_for: float
    ends_in_cleanup: bool = False

    def mean_at(self, steps: np.ndarray) -> np.ndarray:
        cycles = (np.interp(steps - 1, np.arange(len(each)), each, period=len(each)) for each in self.seasons)
        return sum(cycles, self.level + self.slope * steps)

    def steps_to(self, limit: float, most_steps: float) -> float:
        """Infinite if it does not get there within so many, and 0 if it is there already."""
        steps = np.arange(math.ceil(min(most_steps, self.holds_for)) + 1)
        tops = (
            self.level + self.excess + self.slope * steps + sum(each[(steps - 1) % len(each)] for each in self.seasons)
        )
        if not len(beyond := (tops >= limit).nonzero()[0]):
            return math.inf
        at = int(beyond[0])
        return at and at - float((tops[at] - limit) / (tops[at] - tops[at - 1]))


def rising_trends(past: Past, limit: float, criteria: Criteria = TO_OPEN) -> list[Trend]:
    """If a clean-up is to be expected, there may be one trend until then, and one of what the clean-ups leave."""
    if len(past.mean) < _FEWEST_STEPS:
        return []
    day = max(round(DAY / past.step), 1)
    cleanups = find_cleanups(past, day)
    next_in = cleanups.next_in(past, day, limit)
    trends = []
    if next_in > 0 and (trend := _steady_rise(cleanups.without, day, criteria)):
        trends.append(trend._replace(holds_for=min(trend.holds_for, next_in), ends_in_cleanup=next_in < math.inf))
    if next_in < math.inf and (trend := _steady_rise(past, day, criteria, is_cleaned=True)):
        trends.append(trend)
    return trends


def _steady_rise(past: Past, day: int, criteria: Criteria, is_cleaned: bool = False) -> Trend | None:
    """If the past `is_cleaned` now and then, a few hours or days say little about where it is going."""
    means, seasons = past.mean, []
    for period in (day, 7 * day):
        if (season := _season(means, period)) is not None:
            means = means - season[np.arange(-len(means), 0) % period]
            seasons.append(season)
    swing = float(np.ptp(seasons[0])) if seasons else 0.0
    length, slope_error = _steady_window(means, past.known, criteria, 4 * day * is_cleaned, swing)
    if not length:
        return None
    recent, ages = means[-length:], np.arange(1 - length, 1)
    centred = ages + (length - 1) / 2
    slope = float(centred @ recent / (centred @ centred))
    residuals = recent - slope * ages
    level = float(middle(residuals))
    residuals = residuals - level
    excess = _excess(residuals + (past.most - past.mean)[-length:], seasons, day)
    # The line is moved to where the field is now, as far as that is more than noise.
    latest, noise = float(middle(residuals[-3:])), 2 * float(middle(np.abs(np.diff(residuals))))
    level += latest - min(max(latest, -noise), math.inf if is_cleaned else noise)
    scatter = 1.48 * float(middle(np.abs(residuals)))
    return (
        Trend(level, slope, seasons, excess, scatter, slope_error, length, criteria.reach * length)
        if slope > 0
        else None
    )


def _excess(tops: np.ndarray, seasons: list[np.ndarray], day: int) -> float:
    """`tops` are the steps' highest values, less the trend and its seasons. A day's highest reaches a limit first."""
    days = len(tops) // day
    if days < 2 or day == 1:
        return float(np.sort(tops)[3 * len(tops) // 4])
    daily = seasons[0] if seasons and len(seasons[0]) == day else np.zeros(day)
    return float(middle((tops[-days * day :].reshape(days, day) + daily).max(axis=1)) - daily.max())


def _steady_window(
    means: np.ndarray, known: np.ndarray, criteria: Criteria, shortest: int, swing: float
) -> tuple[int, float]:
    """The length of the longest that rises steadily at today's pace, or 0, and how much its parts' slopes differ."""
    windows = np.minimum(_WINDOWS, len(means) // _PARTS * _PARTS)
    sizes = windows // _PARTS
    edges = len(means) - sizes[:, None] * np.arange(_PARTS, -1, -1)
    # A running median of three takes out brief spikes.
    lower, upper = np.minimum(means[:-2], means[2:]), np.maximum(means[:-2], means[2:])
    means = np.concatenate((means[:1], means[1:-1].clip(lower, upper), means[-1:]))
    totals, counts = (np.concatenate(([0], each.cumsum())) for each in (means - means[-1], known))
    rises = np.diff(totals[edges], 2) / sizes[:, None]
    ranked = np.sort(rises)
    usual = ranked[:, (_PARTS - 1) // 2]
    stands = (
        (usual > 0) & (rises[:, -1] > 0) & (windows >= shortest) & (3 * np.diff(counts[edges]).min(axis=1) >= sizes)
    )
    stands &= ranked[:, 0] >= criteria.slowest_part * usual
    stands &= ranked[:, -1] / criteria.fastest_part <= usual
    # A day that is unlike the others, such as the first of a weekend, is off by a part of the seasons' swing.
    stands &= (windows > 24) | (usual * _PARTS > swing)
    if not stands.any():
        return 0, 0.0
    recent = means[-_WINDOWS[-1] - _FEWEST_STEPS :]
    fall = (np.maximum.accumulate(recent) - recent).max()
    stands &= usual * _PARTS > criteria.over_falls * fall * np.interp(windows, *_WEIGHT_OF_FALLS)
    if not len(chosen := stands.nonzero()[0]):
        return 0, 0.0
    slopes = usual[chosen] / sizes[chosen]
    best = chosen[np.abs(np.log(slopes / slopes[0])) <= math.log(_CHANGED_PACE)][-1]
    return int(windows[best]), float((ranked[best, -1] - ranked[best, 0]) / sizes[best] / 4)


def _season(means: np.ndarray, period: int) -> np.ndarray | None:
    """The median of the latest cycles, each less its own trend, if they are alike."""
    count = min(len(means) // period, _MOST_CYCLES)
    if period < 2 or count < 2:
        return None
    cycles = means[-count * period :].reshape(count, period)
    levels = cycles.mean(axis=1)
    slopes = np.gradient(levels) / period
    shapes = cycles - levels[:, None] - slopes[:, None] * (np.arange(period) - (period - 1) / 2)
    sizes = (shapes * shapes).sum(axis=1)
    likeness = (shapes[1:] * shapes[:-1]).sum(axis=1) / np.maximum((sizes[1:] + sizes[:-1]) / 2, 1e-300)
    return middle(shapes) if middle(likeness) > _LEAST_LIKENESS else None
