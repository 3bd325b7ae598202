"""Whether an episode starts. The classifier is asked about each field that stands out from its references."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from amiss.maths.detector import episodes, features, peaks, statistics, tuning, verdicts
from amiss.maths.detector import history as buckets
from amiss.maths.detector.arrivals import TEACH
from amiss.maths.detector.baseline import Expectation
from amiss.maths.detector.classifier import Network, log_odds
from amiss.maths.detector.compiled import clip, compiled, inlined
from amiss.maths.detector.learning import read_open_bucket
from amiss.maths.detector.reading import FARTHEST, Context, Reading
from amiss.maths.detector.state import Field

LOG_COLUMNS = 3 + len(features.FEATURES)
_BROAD_FROM, _BROAD_TO = 0.7, 2.5  # The suspicions between which a field adds to the breadth.
_MOST_REPEATS = 6


class Work(NamedTuple):
    features: np.ndarray
    units: np.ndarray
    feature_log: np.ndarray
    """For fitting. Each row has a record's index, the field, its episode's records, and the features."""
    log_length: np.ndarray


@inlined
def observe(fields: Sequence[Field], readings: Sequence[Reading], context: Context, expectation: Expectation) -> int:
    """Updates every statistic. Returns the field that is farthest past its gates."""
    d, breadth, worst = len(fields), 0.0, 0
    for j in range(d):
        field, reading = fields[j], readings[j]
        if not reading.is_judged:
            continue
        learns = context.mode & TEACH != 0 and not field.episode.side
        statistics.observe(field.statistics, field.peaks, field.predictor, reading, field.baseline, learns)
        statistics.set_signed(
            field.peaks, peaks.RELATION, reading.conditional * (reading.is_related or not reading.is_scored)
        )
        field.peaks.values[peaks.DISTANCE] = field.peaks.values[peaks.BREADTH] = 0.0
        reading.suspicion = statistics.suspicion_of(field.peaks, 0, peaks.BUCKET)
        # The statistics of buckets are looked at with a bucket's last record, or when another has raised suspicion.
        history = field.history
        bucket_end = buckets.start_of(history, history.open_bucket + 1)
        if history.count and (reading.suspicion > 0.9 or context.time + field.predictor.step >= bucket_end):
            _look_at_buckets(field, reading, expectation)
        if reading.is_related:
            breadth += clip(reading.suspicion, _BROAD_FROM, _BROAD_TO) - _BROAD_FROM
            worst = j if reading.suspicion > readings[worst].suspicion or not readings[worst].is_related else worst
    for j in range(d if d > 1 and not math.isnan(context.distance) else 0):
        values = fields[j].peaks.values
        values[peaks.DISTANCE], values[peaks.BREADTH] = clip(context.deviations, 0.0, FARTHEST), breadth
    return worst


@compiled
def _look_at_buckets(field: Field, reading: Reading, expectation: Expectation) -> None:
    residuals, heights = read_open_bucket(field, expectation)
    share = min(field.history.count * field.predictor.step / field.history.width, 1.0)
    statistics.preview_bucket(field.statistics, field.peaks, residuals, heights, share)
    reading.suspicion = max(reading.suspicion, statistics.suspicion_of(field.peaks, peaks.BUCKET, peaks.CHANNELS))


@compiled
def passes_gate(field: Field, reading: Reading, is_worst: bool) -> bool:
    """Whether a statistic is past its gate and has grown. Those of the whole key count only for its worst field."""
    held, has_grown = field.peaks, False
    if not reading.is_scored or reading.suspicion <= (0.5 if is_worst else 1.0):
        return False
    for channel in range(peaks.CHANNELS):
        size, is_joint = held.values[channel], channel == peaks.DISTANCE or channel == peaks.BREADTH
        if size * held.inverse_gates[channel] > 1 and size > held.asked[channel] and (is_worst or not is_joint):
            held.asked[channel], has_grown = 1.05 * size, True
    return has_grown


@compiled
def classify(
    field: Field,
    reading: Reading,
    j: int,
    d: int,
    worst: float,
    classifier: Sequence[Network],
    context: Context,
    work: Work,
    expectation: Expectation,
) -> None:
    """Sets the reading's alarm if the odds of an incident are high enough."""
    may_start = not field.episode.side or episodes.could_supersede(field, reading, context.time)
    line, size = work.log_length[0], episodes.size_of(field, reading)
    own_side = 1 if size > 0 or (size == 0 and reading.error >= 0) else -1
    if not (may_start or line < len(work.feature_log)):
        return
    usual = episodes.usual_size(field, own_side)
    # A collector repeats an ordinary sample for a while if no new one comes. Such a repeat shows nothing new.
    if (
        not reading.changed
        and field.predictor.repeats < _MOST_REPEATS
        and field.predictor.idle < 0.05
        and abs(size) < 2 * usual
    ):
        return
    if field.history.count:
        _look_at_buckets(field, reading, expectation)
    side = own_side if field.episode.side else _side_of(field, own_side)
    features.gather(work.features, field, reading, context.time, side, max(worst, reading.suspicion), d)
    if may_start and not reading.alarm and log_odds(classifier, work.features, work.units) >= context.threshold:
        reading.alarm = side
    if line < len(work.feature_log):
        work.feature_log[line, 0], work.feature_log[line, 1] = context.index, j
        work.feature_log[line, 2] = field.episode.records if field.episode.side else 0
        for place in range(len(work.features)):
            work.feature_log[line, 3 + place] = work.features[place]
        work.log_length[0] += 1


@compiled
def _side_of(field: Field, own_side: int) -> int:
    """That of the most suspicious statistic, if it has a side."""
    held, side, worst = field.peaks, own_side, 0.0
    for channel in range(peaks.CHANNELS):
        suspicion = held.values[channel] * held.inverse_gates[channel]
        if suspicion > worst and channel != peaks.DISTANCE and channel != peaks.BREADTH:
            is_unsigned = channel == peaks.NOISE or channel == peaks.STILLNESS
            side, worst = own_side if is_unsigned else 1 - 2 * (channel % 2), suspicion
    return side


@compiled
def apply_verdicts(field: Field, reading: Reading, time: float) -> None:
    """The like of an alert that was called real starts an episode, as does much more than one that was called noise."""
    size = episodes.size_of(field, reading)
    side = 1 if size > 0 else -1
    peaks_out = abs(size) / episodes.usual_size(field, side)
    if peaks_out > 1.5 and (not field.episode.side or episodes.could_supersede(field, reading, time)):
        opinion = verdicts.opinion(field.verdicts, episodes.change_of(field, reading), time, time, 0.0)
        if opinion == verdicts.CONFIRMED or (opinion == verdicts.UNLIKE_NOISE and peaks_out > 3):
            reading.alarm = side


@compiled
def apply_model(field: Field, reading: Reading, context: Context, false_alarm_rate: float) -> None:
    """A followed model's very low p-value starts an episode, unless the key often has such scores."""
    is_rare = context.relies_on_model or (
        reading.is_judged and reading.standardised > 1.2 * peaks.ranked(field.peaks, peaks.RESIDUAL, peaks.EVENTS)
    )
    readiness = math.exp(tuning.THRESHOLD - context.threshold)
    if is_rare and not field.episode.side and context.model_p_value < tuning.MODEL_ALARM * false_alarm_rate * readiness:
        reading.alarm = 1
