"""A field's seasons. Each is the median of the other cycles at that phase, shrunk toward 0 where it may be noise."""

import math

import numpy as np

from amiss.maths.detector import tuning
from amiss.maths.detector.baseline import beyond
from amiss.maths.detector.compiled import clip, compiled, indices
from amiss.maths.detector.grid import LONGEST_PERIOD, Calendar, Grid
from amiss.maths.detector.history import ACCEPTED, MERGED
from amiss.maths.detector.level import steady_slope
from amiss.maths.detector.periods import find_period
from amiss.maths.detector.quantiles import insert, push, quantile

_LEAST_PAIRS = 12
_MEDIAN_BLOCKS = 7


@compiled
def fit_seasons(grid: Grid, width: float, calendar: Calendar) -> float:
    """Fills in the grid's rough level and seasons. Returns the rough level's steady slope."""
    span, day = grid.length - grid.regime_start, round(tuning.DAY / width)
    grid.long_incident = math.ceil(tuning.LONG_INCIDENT / width)
    week = 7 * day if day > 1 else 0
    day = day if day != 1 else 7  # For daily records, the week is the first season.
    if calendar.period == calendar.period:
        day, week = _whole_period(calendar.period / width), week if calendar.period == tuning.DAY else 0
    # A season is taken up a little before its first cycle ends, since the fit must serve until the next one.
    day = day if day <= min(1.5 * span, LONGEST_PERIOD) else 0
    onset, step = _accepted_step(grid, day) if span < tuning.YOUNG_DAYS * day else (grid.length, 0.0)
    for i in range(grid.length):
        grid.rest[i] = grid.means[i] - step * (i >= onset) if i >= grid.regime_start else np.nan
    slope = _fit_rough_level(grid, day if day > 6 else max(24, span // 4))
    for i in range(grid.length):
        grid.rest[i] -= grid.rough_level[i]
        grid.rough_level[i] += step * (i >= onset)
        grid.season[i] = grid.alternative[i] = 0.0

    other, is_stronger = find_period(grid, day) if calendar.period != calendar.period else (0, False)
    grid.seasons = 0
    for period in (other, day) if is_stronger else (day, other):
        if period > 1:
            oldest = min(grid.start, max(grid.length - 3 * period, grid.regime_start))
            _add_season(grid, period, tuning.CYCLES, oldest, grid.regime_start)
    grid.scale_period = grid.periods[0] if grid.seasons else 1
    if day and 0 < week <= min(1.5 * span, LONGEST_PERIOD):
        _prepare_merged_buckets(grid)
        _add_season(grid, week, tuning.WEEKS, grid.regime_start, grid.start)
    return slope


@compiled
def season_ahead(grid: Grid, index: int) -> tuple[float, float]:
    """The season and its alternative at any index, from all cycles."""
    season = alternative = 0.0
    for which in range(grid.seasons):
        phase = (index - grid.length) % grid.periods[which]
        season, alternative = season + grid.profiles[which, 0, phase], alternative + grid.profiles[which, 1, phase]
    return season, alternative


@compiled
def _whole_period(buckets: float) -> int:
    """The shortest multiple of a period that is nearly a whole number of buckets.

    >>> _whole_period(144.0), _whole_period(1000 / 600)
    (144, 5)
    """
    for multiple in range(1, 64):
        whole = round(multiple * buckets)
        if whole > 1 and abs(multiple * buckets - whole) <= max(0.02, whole / 1000):
            return whole
    return 0


@compiled
def _accepted_step(grid: Grid, day: int) -> tuple[int, float]:
    """Where the latest accepted change began, and its size against the same hours a day before."""
    for accepted in range(grid.length - 1, grid.regime_start, -1):
        if grid.marks[accepted] & ACCEPTED:
            onset, count = accepted + 1 - grid.incident_age[accepted], 0
            for i in range(max(onset, grid.regime_start + day), min(onset + day, grid.length)):
                count = push(grid.scratch, count, grid.means[i] - grid.means[i - day])
            return onset, quantile(grid.scratch, count, 0.5)
    return grid.length, 0.0


@compiled
def _fit_rough_level(grid: Grid, block: int) -> float:
    """A running median over seven blocks, which a weekend or an incident does not move. Returns its steady slope."""
    medians, middles, smooth, scratch = grid.spare[0], grid.spare[1], grid.spare[2], grid.scratch
    values, blocks, fullest, span = grid.spare[3], 0, 0, grid.length - grid.regime_start
    for number in range(max(span // block, 1)):
        # What is left over joins the oldest block.
        end, count = grid.length - (max(span // block, 1) - 1 - number) * block, 0
        first = end - block if number else grid.regime_start
        for i in indices(first, end):
            count = push(values, count, np.nan if grid.incident_age[i] else grid.rest[i])
        if count > fullest // 2:
            medians[blocks], middles[blocks] = _clipped_mean(values, count, scratch), (first + end - 1) / 2
            blocks, fullest = blocks + 1, min(max(fullest, count), block)
    lag, count = min(_MEDIAN_BLOCKS, max(blocks // 3, 1)), 0
    for b in range(max(lag, blocks - 3 * _MEDIAN_BLOCKS), blocks):
        count = insert(scratch, count, (medians[b] - medians[b - lag]) / (middles[b] - middles[b - lag]))
    slope = (
        steady_slope(scratch[count // 4], scratch[count // 2], scratch[count - 1 - count // 4]) if count > 2 else 0.0
    )
    for b in range(blocks):
        first, count = max(min(b - _MEDIAN_BLOCKS // 2, blocks - _MEDIAN_BLOCKS), 0), 0
        for near in range(first, min(first + _MEDIAN_BLOCKS, blocks)):
            count = insert(scratch, count, medians[near] + slope * (middles[b] - middles[near]))
        smooth[b] = (scratch[count // 2] + scratch[(count - 1) // 2]) / 2
    b = 0
    for i in range(grid.length):
        b += b + 1 < blocks and i >= middles[b + 1]
        is_between = b + 1 < blocks and i >= middles[b]
        rise = (smooth[b + 1] - smooth[b]) / (middles[b + 1] - middles[b]) if is_between else slope
        grid.rough_level[i] = smooth[b] + rise * (i - middles[b]) if blocks else 0.0
    return slope


@compiled
def _clipped_mean(values: np.ndarray, count: int, scratch: np.ndarray) -> float:
    """A day's median would be unsteady, because it often lies on the steep slope between night and day."""
    stride, total = count // 48 + 1, 0.0
    for i in range(count // stride):
        scratch[i] = values[i * stride]
    low, high = quantile(scratch, count // stride, 0.15), quantile(scratch, count // stride, 0.85)
    for i in range(count):
        total += clip(values[i], low, high) - low
    return low + total / count


@compiled
def _prepare_merged_buckets(grid: Grid) -> None:
    """An old bucket stands for three. It says nothing of which was which, so it is left out if they differed much."""
    end, count = min(grid.fine_start, grid.start), 0
    for i in range(grid.regime_start, end, MERGED):
        count = push(grid.scratch, count, grid.mosts[i] - grid.leasts[i])
    widest = 3 * quantile(grid.scratch, count, 0.5)
    for i in range(grid.regime_start + (-grid.first_bucket - grid.regime_start) % MERGED, end - MERGED + 1, MERGED):
        mean = (grid.rest[i] + grid.rest[i + 1] + grid.rest[i + 2]) / MERGED
        for part in range(i, i + MERGED):
            grid.rest[part] = np.nan if grid.mosts[i] - grid.leasts[i] > widest else mean


@compiled
def _add_season(grid: Grid, period: int, cycles: int, oldest: int, first: int) -> None:
    """Learns from the latest `cycles` back to `oldest`, and takes the season out of the rest from `first` on."""
    medians, counts, smooth, n = grid.spare[0], grid.spare[1], grid.spare[2], grid.length
    reach = tuning.SMOOTHING if period >= 16 * tuning.SMOOTHING else 0
    _medians_of_others(grid, period, cycles, oldest, first)
    for i in range(n + period, n + period + reach + 1):
        medians[i] = medians[i - period]
    total = 0.0
    for near in range(first - reach, first + reach + 1):
        total += medians[max(near, first)]
    for i in indices(first, n + period):
        smooth[i] = total / (2 * reach + 1)
        total += medians[i + reach + 1] - medians[max(i - reach, first)]
    smooth_share, smooth_error = _shrinkage(grid, smooth, 0)
    sharp_share, sharp_error = _shrinkage(grid, medians, 1)

    season, alternative = smooth, medians  # Each takes the other's place as it is worked out.
    for i in indices(first, n + period):
        broad, sharp = smooth[i], medians[i] - smooth[i]
        borne_out = smooth_share * broad + sharp_share * sharp
        plain = (1 - smooth_share) * _soft_threshold(broad, tuning.SURE_SMOOTH * smooth_error)
        whole = borne_out + plain + (1 - sharp_share) * _soft_threshold(sharp, tuning.SURE_SHARP * sharp_error)
        # What only one cycle has shown may have been an incident, so most of it is only an alternative.
        season[i] = clip(borne_out, -2 * smooth_error, 2 * smooth_error) if counts[i] == 1 else whole
        alternative[i] = whole - season[i]
    for i in indices(first, n):
        grid.season[i] += season[i]
        grid.alternative[i] += alternative[i]
        grid.rest[i] = beyond(grid.rest[i] - season[i], alternative[i])
    for phase in range(period):
        grid.profiles[grid.seasons, 0, phase] = season[n + phase]
        grid.profiles[grid.seasons, 1, phase] = alternative[n + phase]
    grid.periods[grid.seasons] = period
    grid.seasons += 1


@compiled
def _soft_threshold(size: float, noise: float) -> float:
    """The size if it is well past the noise, and nothing if it is well within."""
    ratio = min(noise * noise / (size * size + 1e-300), 1e100)
    return size / (1 + ratio * ratio * ratio)


@compiled
def _medians_of_others(grid: Grid, period: int, cycles: int, oldest: int, first: int) -> None:
    """Into the first two spare rows, for the grid and one cycle more: the median, and how many cycles it is of."""
    medians, counts, column, rest = grid.spare[0], grid.spare[1], grid.scratch, grid.rest
    for coming in range(grid.length, grid.length + period):
        count, incidents, last_taken, i = 0, 0, coming, coming - period
        while i >= oldest and count < cycles:
            # One long incident counts once at each phase.
            if rest[i] == rest[i] and grid.incident_age[i] <= period:
                count, last_taken = insert(column, count, rest[i]), i
                incidents += grid.incident_age[i] > 0
            i -= period
        of_all = _middle(column[(count - 1) // 2], column[count // 2], count) if count else 0.0
        for i in range(coming, first - 1, -period):
            medians[i], counts[i] = of_all, count
            if last_taken <= i < coming and rest[i] == rest[i] and grid.incident_age[i] <= period:
                lower, upper = max(count - 2, 0) // 2, (count - 1) // 2
                lower, upper = lower + (column[lower] >= rest[i]), upper + (column[upper] >= rest[i])
                medians[i] = _middle(column[lower], column[upper], count - 1) if count > 1 else 0.0
                counts[i] = count - 1
        if incidents == 2 and count <= 4:  # Two incidents at one phase may be chance, so they count as one cycle.
            counts[coming] = 1
        elif incidents == count == 1 and not _is_in_long_incident(grid, last_taken):
            medians[coming] = counts[coming] = 0


@compiled
def _is_in_long_incident(grid: Grid, i: int) -> bool:
    ahead = max(grid.long_incident - grid.incident_age[i], 0)
    return grid.incident_age[min(i + ahead, grid.length - 1)] >= grid.long_incident


@compiled
def _middle(lower: float, upper: float, count: int) -> float:
    """The mean of the two middle values. Of only two, one may be an incident, so it stays near the lesser."""
    if count > 2:
        return (lower + upper) / 2
    limit = 1.5 * min(abs(lower), abs(upper))
    return clip((lower + upper) / 2, -limit, limit)


@compiled
def _shrinkage(grid: Grid, profile: np.ndarray, lag: int) -> tuple[float, float]:
    """The factor to shrink a profile by, from a clipped regression of the values on it, and the typical error.

    With a `lag` of 1 it is of their changes from bucket to bucket.
    """
    rest, counts, count = grid.rest, grid.spare[1], 0
    for i in indices(grid.start + 1, grid.length):
        error = rest[i] - profile[i] - lag * (rest[i - 1] - profile[i - 1])
        count = push(grid.scratch, count, abs(error), counts[i] != 0)
    if count < _LEAST_PAIRS:
        count = 0
        for i in indices(grid.start + 1, grid.length):
            count = push(grid.scratch, count, abs(rest[i] - rest[i - 1]))
        return 0.0, quantile(grid.scratch, count, 0.5)
    error, products, squares = quantile(grid.scratch, count, 0.5), 0.0, 0.0
    for i in indices(grid.start + 1, grid.length):
        seen = rest[i] - lag * rest[i - 1]
        if counts[i] and not math.isnan(seen):
            claimed = clip(profile[i] - lag * profile[i - 1], -6 * error, 6 * error)
            products, squares = products + claimed * clip(seen, -6 * error, 6 * error), squares + claimed**2
    return clip(1.15 * products / squares - 0.1, 0.0, 1.0) if squares else 0.0, error
