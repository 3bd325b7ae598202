"""Carries what a field has learned from single records over a refit, which changes their scale and their baseline."""

from typing import NamedTuple

import numpy as np

from amiss.maths.detector import peaks, statistics, tuning
from amiss.maths.detector.baseline import MARGIN, Expectation, expect
from amiss.maths.detector.compiled import compiled
from amiss.maths.detector.predictor import LAST, SEASON_CHANGE
from amiss.maths.detector.state import Field
from amiss.maths.detector.transform import forward, inverse


class Before(NamedTuple):
    """The first three are in the caller's units, which no refit changes."""

    centre: float
    one_scale_up: float
    last_value: float
    typical_scale: float
    highest_residual: float


@compiled
def snapshot(field: Field) -> Before:
    predictor, transform = field.predictor, field.baseline.transform
    return Before(
        inverse(transform, predictor.centre),
        inverse(transform, predictor.centre + predictor.scale),
        inverse(transform, predictor.centre + predictor.terms[LAST]),
        field.baseline.typical_scale,
        _highest_residual(field),
    )


@compiled
def _highest_residual(field: Field) -> float:
    return max(peaks.ranked(field.peaks, peaks.RESIDUAL, 1), peaks.ranked(field.peaks, peaks.RESIDUAL + 1, 1))


@compiled
def carry_over(field: Field, before: Before, time: float, expectation: Expectation) -> None:
    baseline, predictor, running, transform = (
        field.baseline,
        field.predictor,
        field.statistics,
        field.baseline.transform,
    )
    # A key that started from a peer has no latest record yet.
    expect(baseline, field.level, field.history, predictor.time if predictor.time < np.inf else time, expectation)
    # A residual r becomes factor * r + shift.
    factor, shift = 1.0, 0.0
    if baseline.is_fitted and before.one_scale_up > before.centre:
        factor = (forward(transform, before.one_scale_up) - forward(transform, before.centre)) / predictor.scale
    field.level.uncertainty *= factor
    if not baseline.is_fitted or baseline.must_relearn or baseline.must_unlearn:
        _start_anew(field, before, expectation.centre)
        factor = 0.0
    else:
        predictor.scale = min(factor * predictor.scale, 4 * baseline.typical_scale)
        if abs(time - predictor.time) < (MARGIN - 1) * field.history.width:
            shift = forward(transform, before.last_value) - expectation.centre - factor * predictor.terms[LAST]
    predictor.centre, predictor.season, predictor.last_error = expectation.centre, expectation.season, 0.0
    predictor.average, field.episode.shift = factor * predictor.average, factor * field.episode.shift + shift
    for term in range(SEASON_CHANGE):
        predictor.terms[term] = factor * predictor.terms[term] + shift
    for span in range(3):
        recent, earlier = factor * running.recent[span], factor * running.earlier[span]
        if abs(shift) > 2 * predictor.scale:  # The baseline has moved far, so older residuals no longer apply.
            recent, earlier = (
                (recent + shift, earlier + shift) if span == 0 else (running.earlier[0], running.earlier[0])
            )
        running.recent[span], running.earlier[span] = recent, earlier
    if baseline.must_unlearn:
        # The online references cannot be worked out again, so they fall as far as the refitted ones did.
        peaks.fade(field.peaks, min(_highest_residual(field) / before.highest_residual, 1.0), tuning.GATES[0])
        # The forecast's band and regression may have learned from that time too.
        predictor.stretch[0] = predictor.stretch[1] = 1.0
        predictor.products[:], predictor.slopes[:] = 0, 0
    baseline.is_fitted, baseline.must_relearn, baseline.must_unlearn = True, False, False


@compiled
def _start_anew(field: Field, before: Before, centre: float) -> None:
    """The errors are taken to be the same share of the baseline's scale as before, until they have shown their own."""
    baseline, predictor, running, transform = (
        field.baseline,
        field.predictor,
        field.statistics,
        field.baseline.transform,
    )
    has_errors = baseline.is_fitted and predictor.changes > 0 and before.one_scale_up > before.centre
    predictor.scale = baseline.typical_scale * (min(predictor.scale / before.typical_scale, 1.0) if has_errors else 0.7)
    in_units = inverse(transform, centre + predictor.scale) - inverse(transform, centre)
    running.jump_scale = in_units * (running.jump_scale / (before.one_scale_up - before.centre) if has_errors else 1.0)
    predictor.is_reset = True
    statistics.forget_buckets(running)
    if baseline.is_fitted:
        predictor.changes, predictor.settling = min(predictor.changes, 4), tuning.RELEARNING_RECORDS
        return
    predictor.changes = 0 if baseline.is_zero else 2
    predictor.stretch[0] = predictor.stretch[1] = predictor.phase_weight = 1.0
    running.residual_size, running.noise, running.recent_value = 0.7, 1.0, transform.centre
    peaks.set_gates(field.peaks, peaks.ONLINE)
