"""The one loop over records. Each is placed in time, compared with its baseline, scored, classified and learned."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from amiss.maths.compiling import cached_njit
from amiss.maths.detector import (
    alarms,
    alerts,
    arrivals,
    counters,
    density,
    episodes,
    learning,
    predictor,
    scoring,
    tuning,
    verdicts,
)
from amiss.maths.detector import history as buckets
from amiss.maths.detector.alerts import Result
from amiss.maths.detector.arrivals import ALERT, CLOCK, TEACH, Order
from amiss.maths.detector.baseline import Expectation, expect, standardised
from amiss.maths.detector.classifier import Network
from amiss.maths.detector.compiled import OPTIONS, compiled, inlined
from amiss.maths.detector.prefetch import prefetch_field, prefetch_key
from amiss.maths.detector.reading import Context, KeyPolicy, Reading, StreamPolicy
from amiss.maths.detector.refit import is_due
from amiss.maths.detector.state import BLAME, EXPECTED, HIGH, LOW, VALUE, AlertState, Field, Key, Reason
from amiss.maths.detector.transform import forward


class Records(NamedTuple):
    rows: np.ndarray  # (n,) each record's key
    times: np.ndarray  # (n,) or empty. If the stream is not timed, they are of arrival.
    values: np.ndarray  # (n, d)
    modes: np.ndarray  # (n,)
    policies: np.ndarray  # (n,)
    model_p_values: np.ndarray  # (n,), or empty unless a model is followed, as is the next
    allowed: np.ndarray


class Work(NamedTuple):
    readings: Sequence[Reading]
    context: Sequence[Context]
    expectation: Sequence[Expectation]
    scoring: scoring.Work
    alarms: alarms.Work


@cached_njit(**OPTIONS)
def run(
    states: tuple[np.ndarray, np.ndarray, np.ndarray],
    settings: tuple[Sequence[StreamPolicy], Sequence[KeyPolicy], np.ndarray, Sequence[Network]],
    records: Records,
    indices: np.ndarray,
    work: Work,
    results: Sequence[Result],
    shown: np.ndarray,
) -> int:
    """Fills `results` (n,) and `shown` (7, n, d) for the records at `indices`.

    A key that needs a refit is marked so, and its records from there on are left. They are moved to the front of
    `indices`, and their count is returned.
    """
    keys, all_fields, all_matrices = states
    stream, classifier, context, readings = settings[0][0], settings[3], work.context[0], work.readings
    order, digest = Order.IN_ORDER, 0
    spare, bits, d, left = work.expectation[0], records.values.view(np.int64), len(work.readings), 0
    for place in range(len(indices)):
        index = indices[place]
        row, policy, result, values = (
            records.rows[index],
            records.policies[index],
            results[index],
            records.values[index],
        )
        key, whole, policies = keys[row], all_fields[row], settings[2][policy]
        if not key.awaits_refit:
            context.index, context.mode = index, records.modes[index]
            context.time = records.times[index] if stream.timed else key.clock.last_time + tuning.MINUTE
            digest = _digest_of(bits[index])
            order = _prepare(keys[row : row + 1], whole, all_matrices[row], values, digest, context, stream, spare)
        if key.awaits_refit:
            indices[left] = index
            left += 1
            continue
        coming = records.rows[indices[min(place + 1, len(indices) - 1)]]
        if coming != row:
            prefetch_key(keys, all_matrices, coming)
        fields, matrices = whole[:d], all_matrices[row]

        if order == Order.LATE:
            key.clock.late_run += context.mode & TEACH
            context.mode, result.late = 0, True
        elif context.mode & CLOCK or not stream.timed:  # Without times the clock only counts, and has to go on.
            if not stream.timed and len(records.times):
                arrivals.note_arrival(key.clock, context.time, records.times[index])
            arrivals.move_clock(key.clock, context.time, digest)
        context.threshold, context.alert_after = settings[1][policy].threshold, settings[1][policy].alert_after
        is_old = key.clock.last_time - key.clock.first_time >= tuning.SLOW_WARM_UP_SECONDS
        context.warm_up = stream.warm_up_when_old if is_old else stream.warm_up
        context.is_warm = key.is_borrowed or key.learned >= context.warm_up
        context.model_p_value = records.model_p_values[index] if stream.follows_model else np.nan
        context.is_allowed = records.allowed[index] if stream.follows_model else True
        is_young = fields[0].predictor.seen < tuning.MODEL_WARM_UP and not fields[0].episode.has_adapted
        context.relies_on_model = stream.follows_model and is_young

        for j in range(d):
            _read(fields, j, readings[j], values[j], policies[j].kind, context, stream, result.late)
        result.score, absent = scoring.score(key, fields, matrices, readings, work.scoring, context)
        _set_p_value(key, readings[0], absent, context, stream, result)
        left_out, is_judging = absent, context.mode & (TEACH | ALERT) != 0
        if is_judging:
            left_out = scoring.relate(fields, matrices, readings, work.scoring, absent, context)
        for j in range(len(whole) if context.mode & CLOCK else 0):
            value = readings[j].value if j < d else values[j]
            # A key that follows a model learns its usual scores only from those that the model finds ordinary.
            if not (math.isnan(value) or (j == 0 and context.relies_on_model and result.flag)):
                learning.record(whole[j], value, context)
        if is_judging:
            _classify(key, fields, readings, classifier, context, stream, work)
        context.has_episode = context.has_alarm = context.has_adapted = False
        for j in range(d):
            _advance_episode(fields[j], readings[j], result, context, stream)
        if (context.has_episode or key.alert.state != AlertState.INACTIVE) and not result.late:
            alerts.advance(key.alert, fields, readings, policies, context, result, shown)
        elif not result.late:
            alerts.count_strike(key.alert, result.flag)
        result.alerting = key.alert.state == AlertState.FIRING

        for j in range(d):
            if coming != row:
                prefetch_field(all_fields, coming, j)
            _finish(fields[j], readings[j], j, result, context, stream, work.scoring.matrix, shown)
        for j in range(d, len(whole)):
            shown[VALUE, index, j] = values[j]
            shown[EXPECTED, index, j] = shown[LOW, index, j] = shown[HIGH, index, j] = np.nan
        key.score = key.score if result.late else result.score
        if context.mode & TEACH:
            key.learned += 1
            if not math.isnan(context.distance) and not context.has_alarm:
                scoring.learn(key, matrices, work.scoring, left_out, context, stream.false_alarm_rate)
    return left


@compiled
def _digest_of(bits: np.ndarray) -> int:
    digest = 0
    for word in bits:
        digest = (digest * 1_000_003 + (int(word) & 0xFFFFFFFF) + 31 * (int(word) >> 32)) & 0xFFFFFFFFFF
    return digest


@compiled
def _prepare(
    one_key: np.ndarray,
    fields: np.ndarray,
    matrices: np.ndarray,
    values: np.ndarray,
    digest: int,
    context: Context,
    stream: StreamPolicy,
    spare: Expectation,
) -> Order:
    """Closes the buckets that the record leaves behind, and notes if a refit must come first. It may be repeated."""
    key: Key = one_key[0]
    is_young = key.learned < stream.warm_up and key.alert.state != AlertState.FIRING
    order = arrivals.order_of(key.clock, context.time, digest, context.mode, key.learned, is_young)
    if order == Order.BEFORE_ALL:
        seed = key.seed
        _zero(one_key.view(np.uint8))
        key.seed = seed
        _zero(fields.view(np.uint8))
        matrices[:] = 0
    moves = order != Order.LATE and context.mode & CLOCK != 0
    for j in range(len(fields)):
        field: Field = fields[j]
        history = field.history
        if moves and not math.isnan(values[j]):
            if history.width and history.count and buckets.bucket_of(history, context.time) != history.open_bucket:
                learning.close_bucket(field, context.time, arrivals.doubtful_leap(key.clock), spare)
            key.awaits_refit |= is_due(field, context.time)
        else:
            key.awaits_refit |= field.baseline.valid_until == -math.inf and buckets.can_fit(history)
    key.refit_time = (context.time if moves else key.clock.last_time) if key.awaits_refit else key.refit_time
    return order


@compiled
def _zero(memory: np.ndarray) -> None:
    for place in range(len(memory)):
        memory[place] = 0


@inlined
def _read(
    fields: np.ndarray,
    j: int,
    reading: Reading,
    value: float,
    kind: int,
    context: Context,
    stream: StreamPolicy,
    is_late: bool,
) -> None:
    """Fills in the reading: the value or its rate, its residual, and its forecast."""
    field: Field = fields[j]
    counter, baseline, expectation = field.counter, field.baseline, reading.expectation
    reading.is_judged = reading.is_scored = reading.is_related = reading.after_gap = False
    reading.is_anomalous = reading.is_out = reading.starts_firing = False
    reading.alarm, reading.suspicion, reading.conditional = 0, 0.0, 0.0
    if not math.isnan(value):
        is_kept = context.mode & CLOCK != 0
        if is_kept and counters.counts(counter, kind, value) != counter.is_counter:
            # A rate and a level have nothing in common, so the field learns anew.
            kept = not counter.is_counter, counter.rises, counter.falls
            if counter.has_sample:
                _zero(fields[j : j + 1].view(np.uint8))
            counter.is_counter, counter.rises, counter.falls = kept
        sample, time = value, context.time if stream.timed else context.time / tuning.MINUTE
        value = (
            counters.rate(counter, sample, time, field.statistics.recent_value, is_kept)
            if counter.is_counter
            else value
        )
        value = np.nan if counter.is_counter and context.mode & arrivals.RESTARTED else value
        if not is_late:
            counters.note_sample(counter, sample, time, is_kept)
    reading.value = value
    if math.isnan(value) or not baseline.is_fitted:
        return
    reading.modelled = forward(baseline.transform, value)
    expect(baseline, field.level, field.history, context.time, expectation)
    reading.residual = reading.modelled - expectation.centre
    if baseline.is_zero and reading.residual:
        # A field that has never left zero is taken to move by one count, or by less if it now does.
        one = 1 / field.predictor.step if counter.is_counter and stream.timed and field.predictor.step else 1.0
        expectation.scales[0] = expectation.scales[1] = max(min(abs(reading.residual), one), 1e-12)
    reading.standardised = standardised(expectation, reading.modelled)
    size, uncertainty = field.statistics.residual_size, field.level.uncertainty
    predictor.predict(field.predictor, reading, context.time, baseline, size, uncertainty)
    # A field that appears after its key is warm needs a warm-up of its own.
    reading.is_judged = True
    reading.is_scored = not context.is_warm or field.predictor.seen >= min(context.warm_up // 2, 128)


@compiled
def _set_p_value(key: Key, first: Reading, absent: int, context: Context, stream: StreamPolicy, result: Result) -> None:
    """Sets the p-value and the flag. A followed model gives the score, and only a high one is unusual."""
    result.p_value = np.nan
    if context.is_warm and not math.isnan(result.score):
        result.p_value, result.partial = density.p_value(key.density, context.deviations, context.rank), absent > 0
    if stream.follows_model:
        result.score = first.value
        if context.relies_on_model or math.isnan(result.p_value):
            result.p_value = context.model_p_value
        elif first.error < 0 or first.standardised < 0:
            result.p_value = max(result.p_value, 0.5)
    elif not context.is_warm:
        result.score, result.warming_up = np.nan, True
    result.flag = result.p_value <= stream.false_alarm_rate


@inlined
def _classify(
    key: Key,
    fields: Sequence[Field],
    readings: Sequence[Reading],
    classifier: Sequence[Network],
    context: Context,
    stream: StreamPolicy,
    work: Work,
) -> None:
    """Updates the statistics, and sets the alarm of each reading whose field starts an episode."""
    d, spare = len(fields), work.expectation[0]
    worst = alarms.observe(fields, readings, context, spare)
    if stream.follows_model:
        alarms.apply_model(fields[0], readings[0], context, stream.false_alarm_rate)
    if not context.is_warm or context.relies_on_model:
        return
    if key.alert.state != AlertState.INACTIVE and not alerts.is_opening(key.alert, context.time):
        context.threshold += tuning.SUPERSEDING * math.log(1 + d)
    for j in range(d):
        if readings[j].is_scored and fields[j].verdicts.sizes[0]:
            alarms.apply_verdicts(fields[j], readings[j], context.time)
        if alarms.passes_gate(fields[j], readings[j], d > 1 and j == worst):
            alarms.classify(
                fields[j], readings[j], j, d, readings[worst].suspicion, classifier, context, work.alarms, spare
            )


@inlined
def _advance_episode(field: Field, reading: Reading, result: Result, context: Context, stream: StreamPolicy) -> None:
    """Starts, follows or ends the field's episode, and sets what is shown of it."""
    episode, shown, teaches = field.episode, field.shown, context.mode & TEACH != 0
    if reading.alarm:
        episodes.start(field, reading, context.time)
        context.has_alarm = True
        if reading.is_judged:
            change = episodes.change_of(field, reading)
            episode.is_confirmed = (
                verdicts.opinion(field.verdicts, change, context.time, context.time, 0.0) == verdicts.CONFIRMED
            )
        if context.mode & CLOCK and field.history.width and field.history.count:
            buckets.raise_kind(field.history, buckets.REAL if episode.is_confirmed else buckets.INCIDENT)
    moves = not result.late and (episode.side != 0 or context.mode & (TEACH | ALERT) != 0)
    if reading.is_judged and moves:
        episodes.smooth_residuals(field, reading, teaches)
    if episode.side and context.relies_on_model:
        reading.is_anomalous = reading.is_out = result.flag
    if result.late:
        for part in range(HIGH + 1):
            reading.kept[part] = shown[part]
    else:
        # Far past its gate, a field's blame grows slowly, so that it leaves a share for others that are plainly out.
        suspicion = reading.suspicion
        shown[BLAME] = suspicion * suspicion if suspicion < 4 else 16 * (1 + math.log(suspicion / 4))
    shown[VALUE] = reading.value
    shown[EXPECTED] = shown[LOW] = shown[HIGH] = np.nan
    if reading.is_scored and context.is_warm:
        episodes.show_band(field, reading, stream.band)
    if episode.side and moves:
        if reading.is_judged or (context.relies_on_model and not math.isnan(reading.value)):
            was_firing = episode.is_firing
            ending = episodes.follow(field, reading, context, stream.adapt_after, teaches)
            context.has_adapted |= was_firing and ending == Reason.ADAPTED
            # The record that ends an episode was read against a baseline that may just have been replaced.
            reading.is_judged &= ending == Reason.NONE
        elif context.time - episode.anomalous_time > stream.adapt_after:
            episodes.leave(field)  # A field that is no longer sent cannot hold an alert open for ever.
    context.has_episode |= episode.side != 0


@inlined
def _finish(
    field: Field,
    reading: Reading,
    j: int,
    result: Result,
    context: Context,
    stream: StreamPolicy,
    matrix: np.ndarray,
    shown: np.ndarray,
) -> None:
    """Writes out what is shown of the field, and then learns its value."""
    for part in range(HIGH + 1):
        shown[part, context.index, j] = field.shown[part]
        if result.late:
            field.shown[part] = reading.kept[part]
    if not reading.is_judged or result.late:
        return
    if field.episode.is_decoupled:
        # The forecast goes on from what the other fields imply, so that the break stays in view.
        reading.clipped = reading.residual - reading.conditional * reading.conditional_scale
    if context.mode & TEACH and not (context.relies_on_model and result.flag):
        learning.learn(field, reading, context.time, stream, matrix)
    if field.episode.side or (context.mode & CLOCK and context.mode & (TEACH | ALERT)):
        predictor.follow(field.predictor, reading, context.time)
