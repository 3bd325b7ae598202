"""What a field should be at a given time. Asking changes nothing.

A refit works out the seasons and scales for the coming day, as a knot for each bucket. The level is added to them.
"""

import math
from typing import Annotated

import numpy as np

from amiss.maths.detector import tuning
from amiss.maths.detector.compiled import Float32, Int32, Struct, clip, compiled, side_index
from amiss.maths.detector.history import History, from_16_bits
from amiss.maths.detector.level import Level, level_at
from amiss.maths.detector.transform import Transform

KNOTS, MARGIN = 144, 6
"""A record needs the knots within the margin on each side of its own."""
SEASON, ALTERNATIVE = range(2)


class Baseline(Struct):
    valid_from: float
    valid_until: float
    """A record outside this time needs a refit."""
    is_fitted: bool
    is_zero: bool
    """It has never been anything else, so nothing tells its scale."""
    has_moved: bool
    must_relearn: bool
    """A change was accepted or undone, so the next refit also resets what was learned from single records."""
    must_unlearn: bool
    """Some of its past has become quiet."""
    first_knot: int
    period: Int32
    """In buckets, of the season that the scales follow."""
    block_buckets: Int32
    transform: Transform
    typical_scale: float
    least_error: float
    """The smallest scale of a one-step forecast."""
    height_unit: float
    """In the caller's units, a typical distance from the median whatever the season."""
    buckets_learned: Float32
    days_learned: Float32
    seasonality: Float32
    """The typical size of the seasons, in typical scales."""
    highest: Float32
    """The highest modelled value in the window that it was fitted to, or since."""
    season_factor: Float32
    """The seasons' size since the latest accepted change, over their size before it."""
    former_side: Int32
    """On which the long-standing level lies, after a change was accepted, or else 0."""
    former_onset: float
    former_until: float
    """When the new level will have stood as long as that one did."""
    former_range: Annotated[np.ndarray, "<f8", 2]
    """Modelled, and less the seasons: the highest and the lowest."""
    knots: Annotated[np.ndarray, "<f4", (KNOTS, 2)]
    scales: Annotated[np.ndarray, "<u2", (KNOTS, 2)]
    """For each side, packed by `to_16_bits`."""


class Expectation(Struct):
    """On the modelled scale."""

    knot: int
    season: float
    centre: float
    alternative: float
    """What only one cycle has shown may or may not come again, so all from the centre to this offset is expected."""
    scales: Annotated[np.ndarray, "<f8", 2]


@compiled
def expect(baseline: Baseline, level: Level, history: History, time: float, into: Expectation) -> None:
    place = (time - history.offset) / history.width
    bucket = math.floor(place)
    knots, knot, past = baseline.knots, bucket - baseline.first_knot, place - bucket - history.position
    if not 1 <= knot < KNOTS - 1:
        # Late records and those that teach nothing get no refit, so they take the same phase of another cycle.
        knot = knot % baseline.period if 1 < baseline.period <= KNOTS else knot
        knot = min(max(knot, 0), KNOTS - 1)
    here = np.float64(knots[knot, SEASON])
    rise, next_rise = here - knots[max(knot - 1, 0), SEASON], knots[min(knot + 1, KNOTS - 1), SEASON] - here
    # The lesser slope follows a ramp, and keeps the edges of a plateau sharp.
    slope = clip(next_rise, min(rise, 0.0), max(rise, 0.0))
    into.knot, into.season, into.alternative = knot, here + slope * past, knots[knot, ALTERNATIVE]
    into.centre = min(into.season + level_at(level, bucket + past), highest_expected(baseline))
    into.scales[0] = from_16_bits(baseline.scales[knot, 0]) + level.uncertainty
    into.scales[1] = from_16_bits(baseline.scales[knot, 1]) + level.uncertainty


@compiled
def highest_expected(baseline: Baseline) -> float:
    """On a logarithmic scale, a season, a level and a trend multiply, and could lead far above any value."""
    return baseline.highest + math.log(tuning.OVER_HIGHEST) if baseline.transform.offset else math.inf


@compiled
def beyond(residual: float, alternative: float) -> float:
    """How far a residual lies outside the interval from 0 to the alternative."""
    return residual - clip(residual, min(alternative, 0.0), max(alternative, 0.0))


@compiled
def standardised(expectation: Expectation, modelled: float) -> float:
    residual = beyond(modelled - expectation.centre, expectation.alternative)
    return residual / expectation.scales[0 if residual > 0 else 1]


@compiled
def envelope(baseline: Baseline, knot: int, side: int) -> float:
    """How far the seasons and their scales reach to that side within the margin, as for a job that is late."""
    knots, farthest = baseline.knots, -math.inf
    for near in range(max(knot - MARGIN, 0), min(knot + MARGIN + 1, KNOTS)):
        scale = from_16_bits(baseline.scales[near, side_index(side)])
        farthest = max(farthest, side * knots[near, SEASON] + max(side * knots[near, ALTERNATIVE], 0.0) + scale)
    return side * farthest
