"""From a field's history to its baseline, level, scales and references. It is the only place where they are made."""

import math
from collections.abc import Sequence

import numpy as np

from amiss.maths.compiling import cached_njit
from amiss.maths.detector import history as buckets
from amiss.maths.detector import level as levels
from amiss.maths.detector import peaks, statistics, tuning, widths
from amiss.maths.detector.baseline import KNOTS, MARGIN, Expectation, beyond, expect
from amiss.maths.detector.compiled import OPTIONS, clip, compiled
from amiss.maths.detector.grid import Calendar, Grid, apply_transform, choose_transform, load_learnable
from amiss.maths.detector.history import ACCEPTED, USUAL_WIDTH
from amiss.maths.detector.predictor import SEASON_CHANGE, LAST
from amiss.maths.detector.quantiles import push, quantile
from amiss.maths.detector.regimes import find_former_level, find_new_regime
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
                    _refit(field, key.refit_time, calendar, grid, expectation)
                    learned = min(
                        float(grid.usable), 3 * (key.refit_time - field.history.accepted_time) / field.history.width + 6
                    )
                _schedule(field, key.refit_time, learned, key.digest % 1009 / 1009, calendar)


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
def _refit(field: Field, time: float, calendar: Calendar, grid: Grid, expectation: Expectation) -> None:
    """What was learned from single records is on the old scale and from the old baseline, so it is carried over."""
    baseline, predictor, running, transform = (
        field.baseline,
        field.predictor,
        field.statistics,
        field.baseline.transform,
    )
    was_fitted, old_scale, old_typical = baseline.is_fitted, predictor.scale, baseline.typical_scale
    at_centre, a_scale_up = inverse(transform, predictor.centre), inverse(transform, predictor.centre + old_scale)
    last_value = inverse(transform, predictor.centre + predictor.terms[LAST])
    old_ordinary = max(peaks.ranked(field.peaks, peaks.RESIDUAL, 1), peaks.ranked(field.peaks, peaks.RESIDUAL + 1, 1))

    _fit(field, time, calendar, grid)

    expect(baseline, field.level, field.history, predictor.time, expectation)
    factor, shift = 1.0, 0.0
    if was_fitted and a_scale_up > at_centre:
        factor = (forward(transform, a_scale_up) - forward(transform, at_centre)) / old_scale
    if not was_fitted or baseline.must_relearn:
        # The errors are taken to be the same share of the baseline's scale as before, until they have shown their own.
        predictor.scale = baseline.typical_scale * (
            min(old_scale / old_typical, 1.0) if was_fitted and predictor.changes else 0.7
        )
        in_units = inverse(transform, expectation.centre + predictor.scale) - inverse(transform, expectation.centre)
        running.jump_scale = (
            in_units * running.jump_scale / (a_scale_up - at_centre)
            if was_fitted and a_scale_up > at_centre
            else in_units
        )
        predictor.changes = (
            min(predictor.changes, 16)
            if was_fitted
            else 2
            * int(
                baseline.has_moved or grid.means[grid.start] != 0 or grid.mosts[grid.start] != grid.leasts[grid.start]
            )
        )
        predictor.is_reset, baseline.must_relearn, factor = True, False, 0.0
        statistics.forget_buckets(running)
    else:
        predictor.scale = min(factor * predictor.scale, 4 * baseline.typical_scale)
        if abs(time - predictor.time) < (MARGIN - 1) * field.history.width:
            shift = forward(transform, last_value) - expectation.centre - factor * predictor.terms[LAST]
    if not was_fitted:
        running.residual_size, running.noise, running.recent_value = 0.7, 1.0, transform.centre
        predictor.stretch[0] = predictor.stretch[1] = predictor.phase_weight = 1.0
        peaks.set_gates(field.peaks, peaks.ONLINE)
    predictor.centre, predictor.season, predictor.last_error = expectation.centre, expectation.season, 0.0
    predictor.average = factor * predictor.average
    field.episode.shift, field.level.uncertainty = (
        factor * field.episode.shift + shift,
        factor * field.level.uncertainty,
    )
    for term in range(SEASON_CHANGE):
        predictor.terms[term] = factor * predictor.terms[term] + shift
    for span in range(3):
        recent, earlier = factor * running.recent[span], factor * running.earlier[span]
        if abs(shift) > 2 * predictor.scale:  # The baseline is another, so only the latest residuals still tell much.
            recent, earlier = (
                (recent + shift, earlier + shift) if span == 0 else (running.earlier[0], running.earlier[0])
            )
        running.recent[span], running.earlier[span] = recent, earlier
    if baseline.must_unlearn:
        # The online references cannot be worked out again, so they fall as far as the refitted ones did.
        ordinary = max(peaks.ranked(field.peaks, peaks.RESIDUAL, 1), peaks.ranked(field.peaks, peaks.RESIDUAL + 1, 1))
        peaks.fade(field.peaks, min(ordinary / old_ordinary, 1.0), 1.7)
        baseline.must_unlearn = False
    baseline.is_fitted = True


@compiled
def _fit(field: Field, time: float, calendar: Calendar, grid: Grid) -> None:
    history, baseline, transform = field.history, field.baseline, field.baseline.transform
    spread = slope = 0.0
    for attempt in range(2):
        load_learnable(grid, history, calendar)
        spread = choose_transform(grid, transform)
        apply_transform(grid, transform)
        slope = fit_seasons(grid, history.width, calendar)
        if attempt or not find_new_regime(grid, history):
            break

    resolution, moves = typical_move(grid)
    baseline.has_moved, baseline.is_zero = moves >= tuning.FEW_MOVES, not moves and not transform.centre
    if not baseline.has_moved:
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
            baseline.scales[knot, side] = buckets.shortened(grid.coming_scales[side, phase])
    count = 0
    for i in range(grid.start, grid.length):
        count = push(grid.scratch, count, abs(grid.season[i]))
    baseline.seasonality = quantile(grid.scratch, count, 0.75) / baseline.typical_scale
    baseline.buckets_learned, baseline.days_learned = grid.usable, grid.usable * history.width / tuning.DAY


@compiled
def _fit_level(field: Field, grid: Grid, slope: float, least_scale: float) -> None:
    """Runs the level through the window as it would have run live, had it known today's seasons."""
    level, history, count = field.level, field.history, 0
    for i in range(grid.start, grid.length):
        count = push(grid.scratch, count, np.nan if grid.incident_age[i] else abs(grid.rest[i]))
    level.scale, level.least_scale = 1.2 * quantile(grid.scratch, count, 0.5), least_scale
    level.memory = int(clip(tuning.LEVEL_MEMORY / history.width, tuning.LEAST_LEVEL_BUCKETS, 1e6))
    level.value, level.bucket, level.trend = grid.rough_level[grid.start], grid.first_bucket + grid.start, slope
    level.count, level.block_count = min(grid.usable, level.memory) // 2, 0
    level.block_total, level.block_buckets, level.last_block_bucket = 0.0, 0.0, np.nan
    for place in range(levels.SLOPES):
        level.slopes[place] = slope
    for i in range(grid.start, grid.length):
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
    if history.accepted_time > buckets.start_of(history, history.end - 4) and not _began_regime(grid, history):
        accepted = buckets.bucket_of(history, history.accepted_time)
        season = season_ahead(grid, accepted - grid.first_bucket)[0]
        levels.restart(level, accepted, forward(field.baseline.transform, history.accepted_value) - season)


@compiled
def _began_regime(grid: Grid, history: buckets.History) -> bool:
    """Whether the latest accepted change is the one with which the window starts, and so is no change within it."""
    return (
        grid.regime_start > 0
        and not grid.incident_age[grid.length - 1]
        and grid.marks[grid.length - 1] & buckets.KIND >= buckets.INCIDENT
    )


@compiled
def _replay_statistics(field: Field, grid: Grid) -> None:
    """Works out the references of the refitted statistics, as the loop would have under today's baseline."""
    held, running, baseline = field.peaks, field.statistics, field.baseline
    step = max(field.predictor.step, 1e-9)
    baseline.block_buckets = round(clip(tuning.BLOCK * step / field.history.width, 3.0, 8.0))
    peaks.clear_refitted(held)
    statistics.forget_buckets(running)
    held.least[peaks.REFITTED], per_unit, level_value = tuning.LEAST_PEAK, 1 / baseline.height_unit, 0.0
    for i in range(grid.start, grid.length):
        if grid.means[i] != grid.means[i]:
            continue
        if i == grid.start or grid.level[i] != grid.level[i - 1] or grid.means[i - 1] != grid.means[i - 1]:
            level_value = inverse(baseline.transform, grid.level[i])
        centre, alternative = grid.level[i] + grid.season[i], grid.alternative[i]
        mean = beyond(grid.means[i] - centre, alternative)
        held.values[peaks.RESIDUAL] = min(beyond(grid.mosts[i] - centre, alternative) / grid.scales[0, i], 1e6)
        held.values[peaks.RESIDUAL + 1] = min(-beyond(grid.leasts[i] - centre, alternative) / grid.scales[1, i], 1e6)
        held.values[peaks.HEIGHT] = min((grid.raw[2, i] - level_value) * per_unit, 1e6)
        held.values[peaks.HEIGHT + 1] = min((level_value - grid.raw[1, i]) * per_unit, 1e6)
        peaks.note(held, peaks.RESIDUAL, peaks.BUCKET)
        height = (grid.raw[0, i] - level_value) * per_unit
        statistics.close_bucket(
            running, held, mean / grid.scales[0 if mean > 0 else 1, i], height, grid.incident_age[i] > 0
        )
        if (grid.first_bucket + i) % baseline.block_buckets == 0:
            peaks.close_block(held, peaks.REFITTED)
    peaks.set_gates(held, peaks.REFITTED)
    running.level_value = inverse(baseline.transform, levels.level_at(field.level, float(field.history.end)))
