"""From a field's history to its baseline, level, scales and references. It is the only place where they are made."""

import math
from collections.abc import Sequence

import numpy as np

from amiss.maths.compiling import cached_njit
from amiss.maths.detector import carry, density, peaks, statistics, tuning, widths
from amiss.maths.detector import history as buckets
from amiss.maths.detector import level as levels
from amiss.maths.detector.baseline import KNOTS, MARGIN, Expectation, beyond
from amiss.maths.detector.compiled import OPTIONS, clip, compiled, indices
from amiss.maths.detector.grid import Calendar, Grid, apply_transform, choose_transform, load_learnable
from amiss.maths.detector.history import ACCEPTED, USUAL_WIDTH
from amiss.maths.detector.quantiles import push, quantile
from amiss.maths.detector.reading import FARTHEST
from amiss.maths.detector.regimes import find_former_level, is_new_regime, latest_change, rescale_seasons
from amiss.maths.detector.scales import fit_scales, typical_move
from amiss.maths.detector.seasons import fit_seasons, season_ahead
from amiss.maths.detector.state import Field, Key
from amiss.maths.detector.transform import forward, inverse


@compiled
def is_due(field: Field, time: float) -> bool:
    return not field.baseline.valid_from <= time < field.baseline.valid_until and buckets.can_fit(field.history)


@cached_njit(**OPTIONS)
def refit_keys(
    keys: Sequence[Key],
    fields: np.ndarray,
    matrices: np.ndarray,
    rows: np.ndarray,
    calendars: Sequence[Calendar],
    judged: int,
    room: tuple[Sequence[Grid], Sequence[Expectation]],
) -> None:
    """Refits those fields of the keys `rows` that are due. Fields past the first `judged` only keep their history."""
    grid, expectation = room[0][0], room[1][0]
    for place in range(len(rows)):
        key, calendar = keys[rows[place]], calendars[place]
        key.awaits_refit = False
        for j in range(fields.shape[1]):
            field = fields[rows[place], j]
            if is_due(field, key.refit_time):
                _tidy_history(field, key.refit_time, key.clock.step, grid)
                learned = float(field.history.end - field.history.first)
                if j < judged:
                    if field.baseline.must_relearn:
                        density.loosen(matrices[rows[place]], j)
                    before = carry.snapshot(field)
                    _fit(field, key.refit_time, calendar, grid)
                    carry.carry_over(field, before, key.refit_time, expectation)
                    since_change = (key.refit_time - field.history.accepted_time) / field.history.width
                    learned = min(float(grid.usable), 3 * since_change + 6)
                _schedule(field, key.refit_time, learned, key.seed % 1009 / 1009, calendar)


@compiled
def _tidy_history(field: Field, time: float, step: float, grid: Grid) -> None:
    history = field.history
    if not history.width:
        step = field.predictor.step = widths.start(history, grid.scratch)
    width, origin = widths.wanted_width(history, time, step), history.origin
    # A field that has moved far from its origin would lose its small changes to rounding.
    level = field.statistics.level_value
    if field.baseline.is_fitted and abs(level - origin) > 1e4 * field.statistics.jump_scale > 0 and abs(level) < 1e30:
        origin = level
    if width != history.width or origin != history.origin:
        widths.rewrite(history, width, origin, grid.words)


@compiled
def _schedule(field: Field, time: float, learned: float, chance: float, calendar: Calendar) -> None:
    """`chance`, from 0 to 1, differs from key to key, so that a fleet's refits are spread out."""
    history, baseline, now = field.history, field.baseline, buckets.bucket_of(field.history, time)
    longest = KNOTS - 2 * MARGIN if history.width <= USUAL_WIDTH else max(round(tuning.DAY / history.width), 7)
    wait = max(round(max(learned, 0.0) * tuning.GROWTH_BETWEEN_REFITS * (1 - 0.3 * chance)), 3)
    if wait >= longest:
        wait = 1 + (int(chance * longest) - now - 1) % longest
    baseline.valid_from = min(buckets.start_of(history, now - 1), time)
    until = buckets.start_of(history, now + wait)
    baseline.valid_until = min(until, calendar.next_change) if calendar.next_change > time else until


@compiled
def _fit(field: Field, time: float, calendar: Calendar, grid: Grid) -> None:
    history, baseline, transform = field.history, field.baseline, field.baseline.transform
    spread = slope = 0.0
    for attempt in range(2):
        load_learnable(grid, history, calendar)
        spread = choose_transform(grid, transform)
        apply_transform(grid, transform)
        slope = fit_seasons(grid, history.width, calendar)
        onset, accepted = latest_change(grid, history)
        baseline.season_factor = rescale_seasons(grid, onset, accepted) if onset else 1.0
        if attempt or not onset or not is_new_regime(grid, onset, history.width):
            break
        history.regime_from = buckets.start_of(history, grid.first_bucket + onset + 1) + history.width / 2

    resolution, moves = typical_move(grid)
    baseline.least_error = tuning.LEAST_NOISE * resolution * min(field.predictor.step / history.width, 1.0)
    baseline.has_moved, baseline.is_zero = moves >= tuning.FEW_MOVES, not moves and not transform.centre
    if not baseline.has_moved and moves < grid.usable / 2:
        is_count = transform.centre == math.floor(transform.centre) and not moves
        least_move = max(tuning.LEAST_MOVE * abs(transform.centre), 1.0 * is_count)
        resolution = max(resolution, forward(transform, transform.centre + least_move))
    _fit_level(field, grid, slope, resolution * (1 - moves / max(grid.usable, 1)) ** 2)
    baseline.typical_scale = fit_scales(grid, resolution)
    centre = levels.level_at(field.level, float(history.end))
    baseline.height_unit = max(
        spread, inverse(transform, centre + baseline.typical_scale) - inverse(transform, centre), 1e-150
    )
    _replay_statistics(field, grid)
    find_former_level(grid, history, baseline, centre)

    baseline.first_knot, baseline.period = buckets.bucket_of(history, time) - MARGIN, grid.scale_period
    for knot in range(KNOTS):
        index = baseline.first_knot + knot - grid.first_bucket
        phase, knots = (index - grid.length) % grid.scale_period, baseline.knots
        is_past = grid.start <= index < grid.length
        knots[knot, 0], knots[knot, 1] = (
            (grid.season[index], grid.alternative[index]) if is_past else season_ahead(grid, index)
        )
        for side in range(2):
            baseline.scales[knot, side] = buckets.to_16_bits(grid.coming_scales[side, phase])
    count, highest = 0, 0.0
    for i in indices(grid.start, grid.length):
        count, highest = push(grid.scratch, count, abs(grid.season[i])), max(highest, grid.mosts[i])
    baseline.highest = highest
    baseline.seasonality = quantile(grid.scratch, count, 0.75) / baseline.typical_scale
    baseline.buckets_learned, baseline.days_learned = grid.usable, grid.usable * history.width / tuning.DAY


@compiled
def _fit_level(field: Field, grid: Grid, slope: float, least_scale: float) -> None:
    """Runs the level through the window as it would have run live, had it known today's seasons."""
    level, history, count = field.level, field.history, 0
    for i in indices(grid.start, grid.length):
        count = push(grid.scratch, count, np.nan if grid.incident_age[i] else abs(grid.rest[i]))
    level.scale, level.least_scale = 1.2 * quantile(grid.scratch, count, 0.5), least_scale
    level.memory = int(clip(tuning.LEVEL_MEMORY / history.width, tuning.LEAST_LEVEL_BUCKETS, 1e6))
    level.value, level.bucket = grid.rough_level[grid.start], grid.first_bucket + grid.start
    level.count, level.block_count = min(grid.usable, level.memory) // 2, 0
    level.block_total, level.block_buckets, level.last_block_bucket = 0.0, 0.0, np.nan
    for place in range(levels.SLOPES):
        level.slopes[place] = slope
    level.trend = levels.trend_of(level)
    for i in indices(grid.start, grid.length):
        bucket, adjusted = grid.first_bucket + i, grid.means[i] - grid.season[i]
        grid.level[i] = levels.level_at(level, float(bucket))
        if adjusted == adjusted:
            residual = beyond(adjusted - grid.level[i], grid.alternative[i])
            levels.follow(level, bucket, grid.level[i] + residual, residual, grid.incident_age[i] > 0)
        if grid.marks[i] & ACCEPTED and (grid.incident_age[i] or not grid.regime_start):
            count = 0
            for later in range(i + 1, min(i + 9, grid.length)):
                is_ordinary = not grid.incident_age[later]
                count = push(grid.scratch, count, grid.means[later] - grid.season[later] if is_ordinary else np.nan)
            count = count if count else push(grid.scratch, count, adjusted)
            levels.restart(level, bucket, quantile(grid.scratch, count, 0.5) if count else level.value)
    # A regime that starts with the change has its own buckets to place the level by.
    is_in_regime = (
        grid.marks[grid.length - 1] & buckets.KIND >= buckets.INCIDENT and not grid.incident_age[grid.length - 1]
    )
    if history.accepted_time > buckets.start_of(history, history.end - 4) and not is_in_regime:
        accepted = buckets.bucket_of(history, history.accepted_time)
        season = season_ahead(grid, accepted - grid.first_bucket)[0]
        levels.restart(level, accepted, forward(field.baseline.transform, history.accepted_value) - season)


@compiled
def _replay_statistics(field: Field, grid: Grid) -> None:
    """Works out the references of the refitted statistics, as the loop would have under today's baseline."""
    held, running, baseline = field.peaks, field.statistics, field.baseline
    step = max(field.predictor.step, 1e-9)
    baseline.block_buckets = round(clip(tuning.BLOCK * step / field.history.width, 3.0, 8.0))
    peaks.clear_refitted(held)
    statistics.forget_buckets(running)
    held.least[peaks.REFITTED], level_value = tuning.LEAST_PEAK, 0.0
    for i in indices(grid.start, grid.length):
        if grid.means[i] != grid.means[i]:
            continue
        if i == grid.start or grid.level[i] != grid.level[i - 1] or grid.means[i - 1] != grid.means[i - 1]:
            level_value = inverse(baseline.transform, grid.level[i])
        centre, alternative = grid.level[i] + grid.season[i], grid.alternative[i]
        per_upper, per_lower = 1 / grid.scales[0, i], 1 / grid.scales[1, i]
        mean = _standardised(grid.means[i] - centre, alternative, per_upper, per_lower)
        least = _standardised(grid.leasts[i] - centre, alternative, per_upper, per_lower)
        most = _standardised(grid.mosts[i] - centre, alternative, per_upper, per_lower)
        held.values[peaks.RESIDUAL], held.values[peaks.RESIDUAL + 1] = most, -least
        values = grid.raw[0, i], grid.raw[1, i], grid.raw[2, i]
        heights = statistics.heights_of(values, level_value, baseline.height_unit)
        held.values[peaks.HEIGHT], held.values[peaks.HEIGHT + 1] = heights[2], -heights[1]
        peaks.note(held, peaks.RESIDUAL, peaks.BUCKET)
        statistics.close_bucket(running, held, (mean, least, most), heights, grid.incident_age[i] > 0)
        if (grid.first_bucket + i) % baseline.block_buckets == 0:
            peaks.close_block(held, peaks.REFITTED)
    peaks.set_gates(held, peaks.REFITTED)
    running.level_value = inverse(baseline.transform, levels.level_at(field.level, float(field.history.end)))


@compiled
def _standardised(residual: float, alternative: float, per_upper: float, per_lower: float) -> float:
    outside = beyond(residual, alternative)
    return clip(max(outside, 0.0) * per_upper + min(outside, 0.0) * per_lower, -FARTHEST, FARTHEST)
