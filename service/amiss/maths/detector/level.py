"""The slow level of a field, less its seasons, and its trend. A refit and the live loop move it by the same steps."""

from typing import Annotated

import numpy as np

from amiss.maths.detector import tuning
from amiss.maths.detector.compiled import Float32, Int32, Struct, clip, compiled
from amiss.maths.detector.history import FINE

SLOPES = 5


class Level(Struct):
    value: float
    bucket: int
    """At which it has that value."""
    trend: float
    """For each bucket."""
    uncertainty: float
    """How far a level that came from a peer may be off."""
    scale: Float32
    """The typical size of a bucket's residual."""
    least_scale: Float32
    count: Int32
    memory: Int32
    block_count: Int32
    block_total: float
    block_buckets: float
    last_block_mean: float
    last_block_bucket: float
    """NaN before the first block."""
    slopes: Annotated[np.ndarray, "<f4", SLOPES]
    """From each of the latest blocks to the next."""


@compiled
def level_at(level: Level, bucket: float) -> float:
    """A trend is followed for two weeks at most."""
    return level.value + level.trend * clip(bucket - level.bucket, -FINE, FINE)


@compiled
def restart(level: Level, bucket: int, value: float) -> None:
    """At a new normal, which the next buckets soon refine. The trend is whatever the latest blocks have shown."""
    level.value, level.bucket, level.count, level.trend = value, bucket, 4, trend_of(level)


@compiled
def follow(level: Level, bucket: int, adjusted: float, residual: float, in_incident: bool) -> None:
    """Learns a bucket whose mean, less its seasons, is `adjusted`. In an incident, level and trend stand still."""
    level.value, level.bucket = level_at(level, float(bucket)), bucket
    if not in_incident:
        level.count = min(level.count + 1, level.memory)
        limit = tuning.LEVEL_CLIP * max(level.scale, level.least_scale)
        level.value += clip(residual, -limit, limit) / level.count
        level.scale += (min(abs(residual), 1.5 * limit) - level.scale) / level.memory
    level.block_count += 1
    level.block_total += adjusted
    level.block_buckets += bucket
    if level.block_count == tuning.TREND_BUCKETS:
        mean, middle = level.block_total / level.block_count, level.block_buckets / level.block_count
        if middle > level.last_block_bucket:
            for place in range(SLOPES - 1):
                level.slopes[place] = level.slopes[place + 1]
            level.slopes[SLOPES - 1] = (mean - level.last_block_mean) / (middle - level.last_block_bucket)
        level.last_block_mean, level.last_block_bucket = mean, middle
        level.block_count, level.block_total, level.block_buckets = 0, 0.0, 0.0
        if not in_incident:
            level.trend = trend_of(level)


@compiled
def trend_of(level: Level) -> float:
    """The slopes may agree by chance, so a trend must also add up to more than the noise."""
    slopes, lower, median, upper = level.slopes, 0.0, 0.0, 0.0
    for place in range(SLOPES):
        rank = 0
        for other in range(SLOPES):
            rank += slopes[other] < slopes[place] or (slopes[other] == slopes[place] and other < place)
        lower, upper = slopes[place] if rank == 1 else lower, slopes[place] if rank == SLOPES - 2 else upper
        median = slopes[place] if rank == SLOPES // 2 else median
    slope = steady_slope(np.float64(lower), np.float64(median), np.float64(upper))
    return slope * clip(abs(slope) * SLOPES * tuning.TREND_BUCKETS / (level.scale + 1e-30) - 1.5, 0.0, 1.0)


@compiled
def steady_slope(lower: float, median: float, upper: float) -> float:
    """The median of some slopes, as far as their quartiles agree.

    >>> steady_slope(0.9, 1.0, 1.1), steady_slope(-0.1, 1.0, 1.1)
    (1.0, 0.0)
    """
    if not (lower > 0 or upper < 0):
        return 0.0
    return median * clip(2 * min(lower / upper, upper / lower) - 0.4, 0.0, 1.0)
