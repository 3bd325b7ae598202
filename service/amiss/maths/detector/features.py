"""What the classifier is told of a field: each statistic over its references, and what kind of field it is."""

import math

import numpy as np

from amiss.maths.detector import peaks, tuning
from amiss.maths.detector.bands import nearest_expected
from amiss.maths.detector.baseline import envelope
from amiss.maths.detector.compiled import clip, compiled, side_index
from amiss.maths.detector.precedents import habitual_reach
from amiss.maths.detector.reading import Reading
from amiss.maths.detector.state import Field
from amiss.maths.detector.transform import inverse

_STATISTICS = {
    "error": peaks.ERROR,
    "jump": peaks.JUMP,
    "short": peaks.SHORT,
    "shift": peaks.SHIFT,
    "drift": peaks.DRIFT,
    "relation": peaks.RELATION,
    "noise": peaks.NOISE,
    "stillness": peaks.STILLNESS,
    "distance": peaks.DISTANCE,
    "breadth": peaks.BREADTH,
    "residual": peaks.RESIDUAL,
    "height": peaks.HEIGHT,
    "bucket": peaks.BUCKET,
    "sustained": peaks.SUSTAINED,
    "hour": peaks.HOUR_MEAN,
    "long": peaks.LONG_MEAN,
    "mean_height": peaks.MEAN_HEIGHT,
    "sustained_height": peaks.SUSTAINED_HEIGHT,
}
_CHANNELS = tuple(_STATISTICS.values())
_REFERENCES = ("scale", "usual", "sixth", "ordinary")

RISING = (
    *(f"{statistic}/{reference}" for statistic in _STATISTICS for reference in _REFERENCES),
    *("highest/sixth", "highest/ordinary", "past_punctual_habit", "past_loose_habit"),
    *("signed_residual", "least_of_4", "least_of_4/usual"),
    *(
        "least_of_4/sustained_ordinary",
        "least_of_4/bucket_ordinary",
        "past_envelope",
        "relative_change",
        "suspicion/worst",
    ),
)
"""More of these never makes an incident less likely."""
FALLING = ("youth", "few_buckets", "few_days", "haste")
"""More of these never makes it more likely. The first is few records seen, and the last a short time between them."""
# These describe the field, and may work either way.
FREE = (
    *("idle", "roughness", "spikiness", "tail", "far_tail", "wandering", "phase_scale", "seasonality"),
    *("residual_size", "fields", "is_above", "has_moved"),
)
FEATURES = (*RISING, *FALLING, *FREE)


@compiled
def _squashed(ratio: float) -> float:
    return math.log(1 + 2 * clip(np.float64(ratio), 0.0, 300.0))


@compiled
def _log_within(number: float, least: float, most: float) -> float:
    """Bounded, because the classifier knows nothing of what lies outside the data that it was fitted to."""
    return math.log(clip(np.float64(number), least, most))


@compiled
def _past_habit(field: Field, reading: Reading, time: float, side: int, slack: float, scratch: np.ndarray) -> float:
    """The residual over that of the habit, which counts as one scale at least."""
    expectation = reading.expectation
    reach = max(habitual_reach(field, expectation, time, side, slack, scratch), expectation.scales[side_index(side)])
    return _squashed(side * reading.residual / reach)


@compiled
def gather(features: np.ndarray, field: Field, reading: Reading, time: float, side: int, worst: float, d: int) -> None:
    """Fills `features` in the order of FEATURES. `worst` is the highest suspicion among the key's d fields."""
    held, lower, at = field.peaks, side_index(side), 0
    # The end of `features` is written last, so until then it serves to sort the cycles' swings.
    scratch, over_sixth, over_ordinary = features[-tuning.CYCLES :], 0.0, 0.0
    for statistic in _CHANNELS:
        channel = statistic if peaks.NOISE <= statistic <= peaks.BREADTH else statistic + lower
        sixth = peaks.ranked(held, channel, 6)
        for reference in (1.0, peaks.usual(held, channel), sixth, peaks.ordinary(held, channel)):
            features[at] = _squashed(held.values[channel] / reference)
            at += 1
        over_sixth, over_ordinary = max(over_sixth, features[at - 2]), max(over_ordinary, features[at - 1])

    predictor, baseline, expectation, latest = (
        field.predictor,
        field.baseline,
        reading.expectation,
        field.statistics.latest,
    )
    residual, bucket, error = peaks.RESIDUAL + lower, peaks.BUCKET + lower, peaks.ERROR + lower
    least_of_4 = np.float64(min(side * latest[0], side * latest[1], side * latest[2], side * latest[3]))
    edge = envelope(baseline, expectation.knot, side) + expectation.centre - expectation.season
    expected = inverse(baseline.transform, nearest_expected(reading))
    for feature in (
        over_sixth,
        over_ordinary,
        _past_habit(field, reading, time, side, tuning.SLACKS[0], scratch),
        _past_habit(field, reading, time, side, tuning.SLACKS[1], scratch),
        math.copysign(_squashed(abs(latest[3])), side * latest[3]),
        _squashed(least_of_4),
        _squashed(least_of_4 / peaks.usual(held, residual)),
        _squashed(least_of_4 / peaks.ordinary(held, peaks.SUSTAINED + lower)),
        _squashed(least_of_4 / peaks.ordinary(held, bucket)),
        _squashed(0.5 + side * (reading.modelled - edge) / max(side * (edge - expectation.centre), 1e-300)),
        _log_within(
            side * (reading.value / 2 - expected / 2) / max(abs(reading.value), abs(expected), 1e-300), 0.02, 0.5
        ),
        min(reading.suspicion / max(worst, 1e-300), 1.0),
        -_log_within(predictor.seen / 20_000, 0.001, 1.0),
        -_log_within(baseline.buckets_learned / 1000, 0.02, 1.0),
        -_log_within(baseline.days_learned / 14, 0.07, 1.0),
        -_log_within(predictor.step / tuning.HOUR, 1e-4, 1.0),
        np.float64(predictor.idle),
        _log_within(predictor.scale / (baseline.typical_scale * field.statistics.residual_size), 0.05, 1.5),
        _log_within(peaks.usual(held, error), 0.5, 8.0),
        _log_within(peaks.ranked(held, error, 6) / peaks.usual(held, error), 1.0, 10.0),
        _log_within(peaks.ranked(held, residual, 3) / peaks.usual(held, residual), 1.0, 20.0),
        _log_within(peaks.usual(held, peaks.LONG_MEAN + lower) / peaks.usual(held, bucket), 0.05, 1.0),
        _log_within(expectation.scales[lower] / baseline.typical_scale, 0.2, 10.0),
        _log_within(baseline.seasonality, 0.3, 10.0),
        _log_within(field.statistics.residual_size, 0.1, 2.0),
        _log_within(float(d), 1.0, 40.0),
        1.0 * (side > 0),
        1.0 * baseline.has_moved,
    ):
        features[at] = feature
        at += 1
