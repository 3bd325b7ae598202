"""How far a field strays from its baseline: for each side, by the phase of its season, from the buckets' extremes.

So the scale is wide at the edges of a nightly job, whose timing varies, and narrow in its middle.
"""

import numpy as np

from amiss.maths.detector import tuning
from amiss.maths.detector.compiled import clip, compiled, indices
from amiss.maths.detector.grid import Grid
from amiss.maths.detector.quantiles import insert, push, quantile

_LEAST_CYCLES, _MOST_CYCLES = 3, 28
_TINY = 1e-13


@compiled
def typical_move(grid: Grid) -> tuple[float, int]:
    """How far the field moves in a bucket when it does, outside incidents, and in how many buckets it did."""
    count = 0
    for i in indices(grid.start, grid.length):
        move = _move_at(grid, i)
        count = push(grid.scratch, count, move if move > 0 else np.nan)
    return quantile(grid.scratch, count, 0.5), count


@compiled
def _move_at(grid: Grid, i: int) -> float:
    """NaN if the bucket tells nothing."""
    if grid.incident_age[i]:
        return np.nan
    step = abs(grid.means[i] - grid.means[i - 1]) if i > grid.start and not grid.incident_age[i - 1] else np.nan
    spread = grid.mosts[i] - grid.leasts[i]
    return step if step > spread or not spread else spread


@compiled
def fit_scales(grid: Grid, resolution: float) -> float:
    """Fills in the past and the coming scales, and returns a typical one.

    At a phase in which the field mostly stands still, the scale is about its `resolution`.
    """
    excursions = grid.spare[:2]
    for i in indices(grid.start, grid.length):
        centre, alternative = grid.level[i] + grid.season[i], grid.alternative[i]
        excursions[0, i] = grid.mosts[i] - centre - max(alternative, 0.0)
        excursions[1, i] = centre + min(alternative, 0.0) - grid.leasts[i]
    upper, lower = _overall_scale(grid, excursions[0]), _overall_scale(grid, excursions[1])
    cycles = grid.usable / grid.scale_period
    if cycles < _LEAST_CYCLES:
        grid.scale_period = 1
    period, floors, least, typical = grid.scale_period, grid.spare[2], grid.spare[4], 0.0
    for phase in range(period):
        least[phase] = max(resolution * max(_still_share(grid, phase) ** 2, tuning.LEAST_NOISE), _TINY)
    for side in range(2):
        overall = max(upper, 0.1 * lower) if side == 0 else max(lower, 0.1 * upper)
        # Few cycles cannot show that a phase is quiet.
        floor = overall * clip(2.5 / cycles, tuning.LEAST_SCALE, 1.0) if period > 1 else overall
        for phase in range(period):
            floors[phase] = max(floor, least[phase])
        typical += _fit_side(grid, side) / 2
    return typical


@compiled
def _overall_scale(grid: Grid, excursions: np.ndarray) -> float:
    count = 0
    for i in indices(grid.start, grid.length):
        count = push(grid.scratch, count, excursions[i], (excursions[i] > 0) & (grid.incident_age[i] == 0))
    return 1.5 * quantile(grid.scratch, count, 0.5)


@compiled
def _still_share(grid: Grid, phase: int) -> float:
    still = known = 0
    for i in range(grid.length + phase - grid.scale_period, grid.start - 1, -grid.scale_period):
        move = _move_at(grid, i)
        still, known = still + (move == 0), known + (move == move)
    return still / known if known else 1.0


@compiled
def _fit_side(grid: Grid, side: int) -> float:
    """A phase's own scale is an excursion that several cycles have reached. Returns the median scale."""
    period, excursions, floors, own = grid.scale_period, grid.spare[side], grid.spare[2], grid.spare[3]
    past, coming, scratch = grid.scales[side], grid.coming_scales[side], grid.scratch
    rank = 0
    for cycles in tuning.HABIT_CYCLES:
        rank += grid.usable >= cycles * period
    for phase in range(period):
        first = second = third = fourth = fifth = 0.0
        newest = grid.length + phase - period
        for i in range(newest, max(grid.start - 1, newest - _MOST_CYCLES * period) if period > 1 else newest, -period):
            size = max(0.0, excursions[i]) if grid.incident_age[i] <= period else 0.0
            fifth, fourth = max(fifth, min(fourth, size)), max(fourth, min(third, size))
            third, second, first = max(third, min(second, size)), max(second, min(first, size)), max(first, size)
        highest = first, second, third, fourth, fifth
        own[phase] = highest[rank]
        # A bucket's own excursion is no part of the scale that it is measured by.
        for i in range(newest, grid.start - 1, -period):
            past[i] = highest[rank + 1] if excursions[i] >= own[phase] else own[phase]

    # A high quantile of the neighbours covers a job that comes early or late, and ignores the two edges of a short one.
    reach = min(max(period // 16, 1), 4)
    for phase in range(period):
        count = 0
        for near in range(phase - reach, phase + reach + 1):
            count = insert(scratch, count, own[near - period if near >= period else near])
        coming[phase] = scratch[reach + (reach > 2)]
    for phase in range(period):
        scratch[phase] = max(coming[phase], floors[phase])
    median = quantile(scratch, period, 0.5)
    for phase in range(period):
        smooth = max(
            clip(median, coming[phase] / tuning.SCALE_NOISE, coming[phase] * tuning.SCALE_NOISE), floors[phase]
        )
        coming[phase] = max(smooth, own[phase] / tuning.SCALE_NOISE)
        for i in range(grid.length + phase - period, grid.start - 1, -period):
            past[i] = max(smooth, past[i] / tuning.SCALE_NOISE)
    return median
