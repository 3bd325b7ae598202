"""The expected value and range that are shown for a field, in the caller's units."""

import math

from amiss.maths.detector import peaks, tuning
from amiss.maths.detector.baseline import Expectation, highest_expected
from amiss.maths.detector.compiled import clip, compiled
from amiss.maths.detector.predictor import half_band
from amiss.maths.detector.reading import Reading
from amiss.maths.detector.state import EXPECTED, HIGH, LOW, VALUE, Field
from amiss.maths.detector.transform import inverse


@compiled
def nearest_expected(reading: Reading) -> float:
    """The point of the baseline's interval that is nearest to the value, on the modelled scale."""
    alternative = reading.expectation.alternative
    return reading.expectation.centre + clip(reading.residual, min(alternative, 0.0), max(alternative, 0.0))


@compiled
def _farthest(field: Field, side: int) -> float:
    """In scales: no band reaches much beyond what the field has ordinarily shown."""
    return tuning.BAND_CAP * max(peaks.ordinary(field.peaks, peaks.RESIDUAL + side), 0.5)


@compiled
def baseline_edge(field: Field, expectation: Expectation, side: int, deviations: float) -> float:
    """Where single values seldom pass, for the upper (0) or the lower side (1), on the modelled scale."""
    sign, gaussian = 1 - 2 * side, half_band(field.predictor, deviations) * field.statistics.residual_size
    reach = min(max(gaussian, peaks.ranked(field.peaks, peaks.RESIDUAL + side, peaks.EVENTS)), _farthest(field, side))
    edge = expectation.centre + sign * (max(sign * expectation.alternative, 0.0) + reach * expectation.scales[side])
    return min(edge, _highest_edge(field))


@compiled
def _highest_edge(field: Field) -> float:
    return highest_expected(field.baseline) + math.log(tuning.OVER_HIGHEST)


@compiled
def show(field: Field, expected: float, low: float, high: float) -> None:
    """From the modelled scale."""
    transform, shown, most = field.baseline.transform, field.shown, highest_expected(field.baseline)
    shown[EXPECTED], shown[LOW] = inverse(transform, min(expected, most)), inverse(transform, min(low, most))
    shown[HIGH] = inverse(transform, min(high, _highest_edge(field)))


@compiled
def show_baseline(field: Field, reading: Reading, deviations: float) -> None:
    expectation = reading.expectation
    high, low = baseline_edge(field, expectation, 0, deviations), baseline_edge(field, expectation, 1, deviations)
    is_near_alternative = abs(reading.residual) < 2 * abs(expectation.alternative)
    show(field, nearest_expected(reading) if is_near_alternative else expectation.centre, low, high)


@compiled
def show_forecast(field: Field, reading: Reading, deviations: float) -> None:
    expectation, stretch = reading.expectation, field.predictor.stretch
    expected, half = expectation.centre + reading.forecast, half_band(field.predictor, deviations) * reading.error_scale
    above = half * stretch[0]
    if above > 0.5:  # The logarithm makes a wide band far wider still on its upper side.
        above = min(above, max(_farthest(field, 0) * expectation.scales[0] - min(reading.forecast, 0.0), 0.5))
    show(field, expected, expected - half * stretch[1], expected + above)


@compiled
def side_left(field: Field) -> int:
    """The side on which the value lies outside the range that is shown, or 0."""
    return int(field.shown[VALUE] > field.shown[HIGH]) - int(field.shown[VALUE] < field.shown[LOW])
