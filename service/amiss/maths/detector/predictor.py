"""The one-step forecast: a small autoregression of a field's residuals, and the scale of its errors."""

import math
from typing import Annotated

import numpy as np

from amiss.maths.detector import tuning
from amiss.maths.detector.baseline import Baseline
from amiss.maths.detector.compiled import Float32, Int8, Struct, clip, compiled
from amiss.maths.detector.reading import Reading, StreamPolicy

DEVIATIONS_A_SCALE = math.sqrt(math.pi / 2)  # A scale is a mean absolute error.
LAST, FAST, SLOW, SEASON_CHANGE = range(4)
TERMS = 4


class Predictor(Struct):
    seen: int
    changes: int
    """Values that differed from the one before, since the scale was last reset."""
    repeats: int
    time: float
    step: float
    value: float
    season: float
    centre: float
    """These five are as of the latest record."""
    average: float
    """Of the last few hundred residuals. The terms count as their distance from it."""
    terms: Annotated[np.ndarray, "<f8", TERMS]
    scale: float
    last_error: float
    phase_weight: Float32
    """How far the errors follow the baseline's scale through the season, from 0 to 1."""
    idle: Float32
    """The share of values that repeat the one before."""
    is_reset: bool
    settling: Int8
    """Records until its errors are again fit to judge other fields by, after its baseline was replaced."""
    stretch: Annotated[np.ndarray, "<f4", 2]
    """Factors that widen the upper and the lower side of the band until it keeps the false-alarm rate."""
    slopes: Annotated[np.ndarray, "<f4", TERMS]
    products: Annotated[np.ndarray, "<f4", (TERMS, TERMS + 1)]
    """The regression's coefficients, and the normal equations that give them."""


@compiled
def predict(
    predictor: Predictor, reading: Reading, time: float, baseline: Baseline, residual_size: float, uncertainty: float
) -> None:
    """Fills in the reading's forecast and error. `residual_size` is the mean absolute standardised residual."""
    expectation, elapsed = reading.expectation, time - predictor.time
    has_paused = predictor.step > 0 and elapsed > max(tuning.GAP_STEPS * predictor.step, tuning.GAP_SECONDS)
    reading.after_gap = elapsed < 0 or has_paused
    reading.elapsed = predictor.step if reading.after_gap else elapsed
    reading.changed = reading.value != predictor.value

    baseline_scale = (expectation.scales[0] + expectation.scales[1]) / 2
    reading.phase_factor = (baseline_scale - uncertainty) / baseline.typical_scale
    scale = predictor.scale * (1 + predictor.phase_weight * (reading.phase_factor - 1)) + uncertainty
    reading.error_scale = (
        max(scale, baseline_scale / 4096, baseline.least_error) if predictor.changes else baseline_scale
    )
    reading.forecast = predictor.average
    if reading.after_gap or predictor.is_reset:
        reading.error_scale = max(reading.error_scale, residual_size * baseline_scale)
    else:
        reading.forecast += predictor.slopes[SEASON_CHANGE] * (expectation.season - predictor.season)
        for term in range(SEASON_CHANGE):
            reading.forecast += predictor.slopes[term] * (predictor.terms[term] - predictor.average)
    error = reading.residual - reading.forecast
    reading.error = error / reading.error_scale
    # The clip limit triples with each value past it, so a lone spike is clipped and a lasting change soon followed.
    limit = max(tuning.ERROR_CLIP * reading.error_scale, 3 * abs(predictor.last_error))
    reading.clipped = reading.forecast + clip(error, -limit, limit)


@compiled
def half_band(predictor: Predictor, deviations: float) -> float:
    """In scales. They tell how far the field moves when it does, so the band of an idle field is narrower."""
    return deviations * DEVIATIONS_A_SCALE * math.sqrt(max(1 - predictor.idle, 1e-3))


@compiled
def learn(predictor: Predictor, reading: Reading, stream: StreamPolicy) -> None:
    size, predictor.settling = abs(reading.error), max(predictor.settling - 1, 0)
    predictor.idle += max(1 / predictor.seen, 1 / 2048) * ((not reading.changed) - predictor.idle)
    if reading.changed:
        if not predictor.changes:
            predictor.scale, predictor.changes = reading.error_scale, 1
        predictor.changes += 1
        gain = max(1 / predictor.changes, min(reading.elapsed / tuning.SCALE_MEMORY, 1 / tuning.LEAST_SCALE_RECORDS))
        # Errors count for only so much, or a fault that builds slowly would widen the scale and hide itself.
        predictor.scale *= 1 + gain * (min(size, tuning.ERROR_CLIP + 64 / predictor.changes) - 1)
        predictor.scale = max(predictor.scale, reading.error_scale / 256)
        pull = (min(size, 4.0) - 1) * clip(
            (reading.phase_factor - 1) * predictor.scale / reading.error_scale, -1.0, 1.0
        )
        predictor.phase_weight = clip(predictor.phase_weight + pull / 128, 0.0, 1.0)
    # Each side of the band widens when a value passes it, and narrows in between, until it keeps the rate.
    half = half_band(predictor, stream.band)
    for side in range(2):
        passed = (1 - 2 * side) * reading.error > half * predictor.stretch[side]
        predictor.stretch[side] = max(
            predictor.stretch[side] * (1 + 0.05 * (passed - stream.false_alarm_rate / 2)), 1.0
        )
    if not (reading.after_gap or predictor.is_reset):
        _add_to_regression(predictor, reading)
    limit = 4 * max(reading.error_scale, abs(reading.forecast - predictor.average))
    predictor.average += clip(reading.clipped - predictor.average, -limit, limit) / min(predictor.seen, 256)


@compiled
def _add_to_regression(predictor: Predictor, reading: Reading) -> None:
    unit, terms, average = 1 / reading.error_scale, predictor.terms, predictor.average
    change = reading.expectation.season - predictor.season
    inputs = terms[LAST] - average, terms[FAST] - average, terms[SLOW] - average, change, reading.clipped - average
    weight = unit**2 / (1 + (reading.error / 4) ** 2)
    for row in range(TERMS):
        weighted = weight * inputs[row]
        for column in range(row, TERMS + 1):
            predictor.products[row, column] += weighted * inputs[column]


@compiled
def follow(predictor: Predictor, reading: Reading, time: float) -> None:
    """Updates the terms that the next forecast is made from."""
    terms, residual = predictor.terms, reading.clipped
    if reading.after_gap or predictor.is_reset:
        terms[FAST] = terms[SLOW] = (residual + predictor.average) / 2
    terms[LAST] = residual
    terms[FAST] += (residual - terms[FAST]) / 4
    terms[SLOW] += (residual - terms[SLOW]) / 16
    predictor.last_error = residual - reading.forecast if abs(reading.error) > tuning.ERROR_CLIP else 0.0
    if time > predictor.time:
        elapsed, step = time - predictor.time, predictor.step
        predictor.step += (min(elapsed, 2 * tuning.GAP_STEPS * step) - step) / 16 if step else elapsed
    predictor.repeats = 0 if reading.changed else predictor.repeats + 1
    predictor.time, predictor.value, predictor.centre = time, reading.value, reading.expectation.centre
    predictor.season, predictor.is_reset = reading.expectation.season, False


@compiled
def solve(predictor: Predictor, work: np.ndarray) -> None:
    """Works out the slopes, and lets the regression forget a little. `work` is (4, 5) or larger."""
    products = predictor.products
    for row in range(TERMS):
        for column in range(TERMS + 1):
            work[row, column] = products[min(row, column), max(row, column)]
        work[row, row] = work[row, row] * (1 + 1e-5) + 4  # A ridge, worth four records.
    for pivot in range(TERMS):
        for row in range(TERMS):
            if row != pivot:
                times = work[row, pivot] / work[pivot, pivot]
                for column in range(TERMS + 1):
                    work[row, column] -= times * work[pivot, column]
    for row in range(TERMS):
        slope = work[row, TERMS] / work[row, row]
        predictor.slopes[row] = slope if abs(slope) < 10 else 0.0
        for column in range(TERMS + 1):
            kept = products[row, column] * (1 - 8 * tuning.BLOCK / tuning.REGRESSION_MEMORY)
            products[row, column] = kept if abs(kept) < 1e30 else 0.0
