"""A history laid out for a refit, one bucket to an index, with room for what is worked out from it."""

import math
from typing import Annotated

import numpy as np

from amiss.maths.detector import history as buckets
from amiss.maths.detector import tuning
from amiss.maths.detector.compiled import Struct, compiled, indices
from amiss.maths.detector.history import FINE, INCIDENT, KIND, QUIET, REACH, REAL, History
from amiss.maths.detector.quantiles import push, quantile
from amiss.maths.detector.transform import Transform, forward

LONGEST_PERIOD, SEASONS = REACH // 2, 3
_SIZE = REACH + LONGEST_PERIOD + 16
Column = Annotated[np.ndarray, "<f8", _SIZE]


class Calendar(Struct):
    """What a refit needs to know of the stream's settings and its time zone."""

    period: float
    """Seconds. It is NaN to find the seasons unasked, and 0 for none."""
    last_change: float
    """When the clocks last changed."""
    shift: float
    """How far ahead of today's they were before that."""
    next_change: float


class Grid(Struct):
    """Indices are by local time. Values are NaN where there is nothing to learn from."""

    length: int
    first_bucket: int
    regime_start: int
    fine_start: int
    start: int
    """Of the window that gives all but the weekly season: the latest two weeks' worth of buckets."""
    usable: int
    """Buckets in that window."""
    marks: Annotated[np.ndarray, "<i4", _SIZE]
    incident_age: Annotated[np.ndarray, "<i4", _SIZE]
    """Buckets since its incident began, itself included, or 0."""
    long_incident: int
    """The age from which an incident may be the first sight of a season."""
    raw: Annotated[np.ndarray, "<f8", (3, _SIZE)]
    """Mean, least and most, in the caller's units. The next three are the same on the modelled scale."""
    means: Column
    leasts: Column
    mosts: Column

    rough_level: Column
    rest: Column
    """The means less the rough level, and less the seasons that have been found so far."""
    season: Column
    alternative: Column
    """These two are from the other cycles, so that past errors are like those to come."""
    seasons: int
    periods: Annotated[np.ndarray, "<i8", SEASONS]
    profiles: Annotated[np.ndarray, "<f8", (SEASONS, 2, LONGEST_PERIOD)]
    """Each season and its alternative for the cycle that follows the grid."""
    level: Column
    scale_period: int
    scales: Annotated[np.ndarray, "<f8", (2, _SIZE)]
    coming_scales: Annotated[np.ndarray, "<f8", (2, LONGEST_PERIOD)]

    scratch: Column
    spare: Annotated[np.ndarray, "<f8", (5, _SIZE)]
    words: Annotated[np.ndarray, "<i8", REACH]


@compiled
def index_of(grid: Grid, history: History, calendar: Calendar, bucket: int) -> int:
    is_shifted = calendar.shift != 0 and buckets.start_of(history, bucket) < calendar.last_change
    return bucket - grid.first_bucket + (round(calendar.shift / history.width) if is_shifted else 0)


@compiled
def load(grid: Grid, history: History, calendar: Calendar, left_out: int) -> None:
    """Buckets with the flag `left_out` are not learned, and nor then are those that a person called real."""
    shift, raw = abs(round(calendar.shift / history.width)), grid.raw
    grid.first_bucket = buckets.oldest(history) - shift
    grid.length = min(history.end - grid.first_bucket, REACH + 8)
    for i in range(grid.length + 1):
        raw[0, i] = raw[1, i] = raw[2, i] = np.nan
        grid.marks[i] = 0
    for bucket in range(buckets.oldest(history), history.end + 1):
        word, i = buckets.word_of(history, bucket), index_of(grid, history, calendar, bucket)
        if bucket == history.end and grid.length < 2 * tuning.FIRST_VALUES:  # A young field needs all that it has.
            word, i = buckets.open_word(history), grid.length
            grid.length += 1
        if word and i < grid.length:
            grid.marks[i] = word & buckets.MARKS
            if not (word & left_out or (left_out and word & KIND == REAL)):
                raw[0, i], raw[1, i], raw[2, i] = buckets.unpack(history.origin, word)
    age = 0
    for i in range(grid.length):
        kind = grid.marks[i] & KIND
        age = age + 1 if kind >= INCIDENT or (age and not kind) else 0
        grid.incident_age[i] = age
        age = 0 if grid.marks[i] & buckets.ACCEPTED else age
    grid.fine_start = max(history.end - FINE - grid.first_bucket, 0)
    regime = buckets.bucket_of(history, max(history.regime_from, buckets.start_of(history, grid.first_bucket)))
    choose_window(grid, min(max(regime - grid.first_bucket, 0), grid.length) if left_out else 0)


@compiled
def choose_window(grid: Grid, regime_start: int) -> None:
    """The change that began a regime is no incident within it."""
    grid.regime_start, grid.start, grid.usable = regime_start, grid.length, 0
    for i in range(grid.length - 1, regime_start - 1, -1):
        if grid.usable < FINE and grid.raw[0, i] == grid.raw[0, i]:
            grid.start, grid.usable = i, grid.usable + 1
    for i in range(regime_start, grid.length if regime_start else 0):
        if grid.incident_age[i] <= i - regime_start:
            break
        grid.incident_age[i] = 0


@compiled
def load_learnable(grid: Grid, history: History, calendar: Calendar) -> None:
    for left_out in (QUIET, 0):  # If nothing else is left, it is better to learn from quiet times than from nothing.
        load(grid, history, calendar, left_out)
        if grid.usable:
            return


@compiled
def choose_transform(grid: Grid, transform: Transform) -> float:
    """Returns a typical distance of the values from their median, or 0 if they are all alike."""
    means, leasts, mosts, scratch = grid.raw[0], grid.raw[1], grid.raw[2], grid.scratch
    count = negative = zeros = 0
    for i in indices(grid.start, grid.length):
        count = push(scratch, count, np.nan if grid.incident_age[i] else means[i])
        negative, zeros = negative + (leasts[i] < 0), zeros + (leasts[i] == 0)
    for i in range(grid.start, grid.length if not count else 0):
        count = push(scratch, count, means[i])
    centre, count = quantile(scratch, count, 0.5), 0
    for i in indices(grid.start, grid.length):
        distance = max(mosts[i] - centre, centre - leasts[i])
        count = push(scratch, count, distance if distance > 0 and not grid.incident_age[i] else np.nan)
    spread, total, count = quantile(scratch, count, 0.75), 0.0, 0
    for i in indices(grid.start, grid.length):
        if means[i] == means[i] and not grid.incident_age[i]:
            total, count = total + min(max(means[i], 0.0), centre + 10 * spread), count + 1
    mean, count = total / count if count else centre, 0
    for i in indices(grid.start, grid.length):
        count = push(scratch, count, leasts[i], grid.incident_age[i] == 0)
    lowest = max(quantile(scratch, count, 0.03), 0.0)
    offset = max(tuning.LOG_OFFSET * mean - lowest, tuning.LEAST_LOG_OFFSET * lowest)
    is_signed = negative > grid.usable / 50 or centre < 0
    # Zero is not far for a field that often touches it, such as a count of rare errors.
    offset = max(offset, spread * (zeros / max(grid.usable, 1)) ** 2)
    transform.offset = 0.0 if is_signed else offset
    transform.centre, transform.floor = centre, -math.inf if negative else 0.0
    transform.unit = centre + transform.offset if transform.offset else spread if spread else 1.0
    transform.log_unit = math.log(transform.unit)
    return spread


@compiled
def apply_transform(grid: Grid, transform: Transform) -> None:
    raw = grid.raw
    for i in range(grid.length):
        mean, least, most = raw[0, i], raw[1, i], raw[2, i]
        if i and mean == raw[0, i - 1] and least == raw[1, i - 1] and most == raw[2, i - 1]:
            grid.means[i], grid.leasts[i], grid.mosts[i] = grid.means[i - 1], grid.leasts[i - 1], grid.mosts[i - 1]
        elif least == most or mean != mean:
            grid.means[i] = grid.leasts[i] = grid.mosts[i] = forward(transform, mean) if mean == mean else mean
        else:
            grid.means[i], grid.leasts[i] = forward(transform, mean), forward(transform, least)
            grid.mosts[i] = forward(transform, most)
