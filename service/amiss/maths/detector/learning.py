"""What one value teaches its field: it enters the history, and moves the forecast and the references on."""

import math

import numpy as np

from amiss.maths.detector import history as buckets
from amiss.maths.detector import level as levels
from amiss.maths.detector import peaks, predictor, statistics, tuning
from amiss.maths.detector.arrivals import TEACH
from amiss.maths.detector.baseline import Expectation, expect, standardised
from amiss.maths.detector.compiled import clip, compiled, side_index
from amiss.maths.detector.history import ACCEPTED, INCIDENT, KIND, ORDINARY, QUIET, REAL
from amiss.maths.detector.reading import Context, Reading, StreamPolicy
from amiss.maths.detector.state import Field
from amiss.maths.detector.statistics import Summary
from amiss.maths.detector.transform import forward, inverse


@compiled
def read_open_bucket(field: Field, expectation: Expectation) -> tuple[Summary, Summary]:
    """Its values so far, as standardised residuals and as heights. Fills in what was expected of it."""
    history, transform = field.history, field.baseline.transform
    time = buckets.start_of(history, history.open_bucket) + clip(history.position, 1e-6, 1 - 1e-6) * history.width
    expect(field.baseline, field.level, history, time, expectation)
    if field.baseline.is_zero and history.most > 0:
        expectation.scales[0] = min(history.most, expectation.scales[0])
    values = buckets.open_mean(history), np.float64(history.least), np.float64(history.most)
    heights = statistics.heights_of(values, field.statistics.level_value, field.baseline.height_unit)
    mean = standardised(expectation, forward(transform, values[0]))
    if history.least == history.most:
        return (mean, mean, mean), heights
    least = standardised(expectation, forward(transform, history.least))
    return (mean, least, standardised(expectation, forward(transform, history.most))), heights


@compiled
def close_bucket(field: Field, time: float, doubtful_seconds: float, expectation: Expectation) -> None:
    """For a record at a time outside the open bucket."""
    history, baseline, bucket = field.history, field.baseline, field.history.open_bucket
    if buckets.bucket_of(history, time) < bucket:  # The clock is back from a wrong time.
        history.count = 0
        return
    if baseline.is_fitted and not history.marks & QUIET:
        residuals, heights = read_open_bucket(field, expectation)
        mean, least, most = residuals
        in_incident = history.marks & KIND >= INCIDENT and history.accepted_time < buckets.start_of(history, bucket)
        residual = mean * expectation.scales[side_index(mean)]
        if not history.marks & ACCEPTED:
            now = (field.predictor.time - history.offset) / history.width - history.position
            before = levels.level_at(field.level, now)
            levels.follow(
                field.level, bucket, expectation.centre - expectation.season + residual, residual, in_incident
            )
            _rebase(field, levels.level_at(field.level, now) - before)
            statistics.close_bucket(field.statistics, field.peaks, residuals, heights, in_incident)
            if not field.episode.side and in_incident:
                statistics.forget_buckets(field.statistics)
        field.statistics.level_value = inverse(baseline.transform, levels.level_at(field.level, bucket + 1.0))
        if bucket % baseline.block_buckets == 0:
            peaks.close_block(field.peaks, peaks.REFITTED)
            peaks.set_gates(field.peaks, peaks.REFITTED)
        # A field that has hardly moved has now shown more of how it does.
        if not baseline.has_moved and not in_incident and (least != most or abs(mean) > 0.5):
            baseline.valid_until = -math.inf
    buckets.close(history, doubtful_seconds)


@compiled
def _rebase(field: Field, rise: float) -> None:
    """The level has risen by this much, which must not look like a fall of the values."""
    own, running = field.predictor, field.statistics
    own.centre, own.average = own.centre + rise, own.average - rise
    for span in range(3):
        own.terms[span] -= rise
        running.recent[span] -= rise
        running.earlier[span] -= rise


@compiled
def record(field: Field, value: float, context: Context) -> None:
    """Adds a value to the history."""
    history, episode = field.history, field.episode
    if history.width:
        history.own_from = min(history.own_from, context.time)
        kind = ORDINARY if not episode.side else REAL if episode.is_confirmed else INCIDENT
        buckets.add(history, value, context.time, kind if context.mode & TEACH else kind | QUIET)
    elif context.mode & TEACH and history.count < tuning.FIRST_VALUES:
        buckets.gather_first(history, value, context.time)
        field.predictor.time, field.predictor.value = context.time, value
        field.predictor.seen += 1


@compiled
def learn(field: Field, reading: Reading, time: float, stream: StreamPolicy, work: np.ndarray) -> None:
    held, own, in_episode = field.peaks, field.predictor, field.episode.side != 0
    own.seen += 1
    field.baseline.highest = max(field.baseline.highest, reading.modelled)
    peaks.note(held, 0, peaks.BUCKET)
    held.block_has_incident[peaks.ONLINE] |= in_episode
    if field.level.uncertainty and not in_episode:
        # A newcomer that is far from its peers keeps their level for a while, so that it can alert.
        if abs(reading.error) < tuning.DECOUPLED or field.history.own_from < time - tuning.BLOCK * own.step:
            _find_own_level(field, reading, time)
    elif not in_episode:
        predictor.learn(own, reading, stream)
    blocks, place = divmod(own.seen, tuning.BLOCK)
    if place:
        return
    peaks.close_block(held, peaks.ONLINE)
    if blocks % 16 == 0:
        fewest, most = tuning.HALF_LIFE_RECORDS
        half_life = clip(tuning.PEAK_HALF_LIFE / max(own.step, 1e-9), float(fewest), float(most))
        peaks.fade(held, 0.5 ** (16 * tuning.BLOCK / half_life), 0.0)
    if blocks < 64 or blocks % 4 == 0:
        peaks.set_gates(held, peaks.ONLINE)
    if not in_episode and (blocks < 16 or blocks % 8 == 0):
        predictor.solve(own, work)
    # Records that come many to a bucket may double long before the next refit is due.
    if field.baseline.buckets_learned < tuning.BLOCK and blocks & (blocks - 1) == 0:
        field.baseline.valid_until = -math.inf


@compiled
def _find_own_level(field: Field, reading: Reading, time: float) -> None:
    """A Kalman step, from a peer's level toward the field's own. The history takes it for an accepted change."""
    level, history, expectation = field.level, field.history, reading.expectation
    noise = field.statistics.residual_size * ((expectation.scales[0] + expectation.scales[1]) / 2 - level.uncertainty)
    gain = level.uncertainty**2 / (level.uncertainty**2 + noise**2)
    shift = gain * reading.clipped
    level.value, expectation.centre, reading.clipped = (
        level.value + shift,
        expectation.centre + shift,
        reading.clipped - shift,
    )
    level.uncertainty = level.uncertainty * math.sqrt(1 - gain) if gain > 1 / tuning.BLOCK else 0.0
    history.marks |= ACCEPTED
    history.accepted_time, history.accepted_value = time, inverse(field.baseline.transform, expectation.centre)
    running = field.statistics
    running.recent_value, running.level_value = (
        history.accepted_value,
        inverse(field.baseline.transform, expectation.centre - expectation.season),
    )
    for span in range(3):
        running.recent[span] = running.earlier[span] = 0.0
