"""One field's episode: whether it goes on, and whether it ends by recovery or as the new normal."""

import math

from amiss.maths.detector import bands, peaks, tuning
from amiss.maths.detector import history as buckets
from amiss.maths.detector.bands import nearest_expected
from amiss.maths.detector.baseline import standardised
from amiss.maths.detector.compiled import clip, compiled, side_index
from amiss.maths.detector.history import ACCEPTED, INCIDENT, KIND, ORDINARY
from amiss.maths.detector.reading import FARTHEST, Context, Reading
from amiss.maths.detector.state import Field, Reason
from amiss.maths.detector.statistics import forget_episode
from amiss.maths.detector.transform import inverse

# An episode shows as a shift to one side, as too much scatter, or as a shift so slight that only a long mean shows it.
SHIFTED, SCATTERED, SLIGHT = range(3)
_LARGEST = 1e150


@compiled
def size_of(field: Field, reading: Reading) -> float:
    """The residual, in units of the field's mean absolute residual."""
    return reading.standardised / field.statistics.residual_size


@compiled
def usual_size(field: Field, side: int) -> float:
    """The usual peak of single residuals to that side."""
    return max(peaks.usual(field.peaks, peaks.RESIDUAL + side_index(side)) / field.statistics.residual_size, 1.0)


@compiled
def change_of(field: Field, reading: Reading) -> float:
    """From the baseline, in the caller's units."""
    return clip(reading.value, -_LARGEST, _LARGEST) - inverse(field.baseline.transform, nearest_expected(reading))


@compiled
def is_decoupled(field: Field, reading: Reading) -> bool:
    return field.episode.is_decoupled and field.episode.side * reading.conditional > tuning.DECOUPLED


@compiled
def could_supersede(field: Field, reading: Reading, time: float) -> bool:
    """Whether a field in an episode has got far worse, or gone far the other way."""
    episode, back = field.episode, -field.episode.side * size_of(field, reading)
    if not episode.is_firing and back > 2 * usual_size(field, -episode.side):
        return True
    if episode.records < tuning.SETTLING_RECORDS or time - episode.onset < tuning.MINUTE:
        return False
    if back > 3 * usual_size(field, -episode.side) and episode.depths[SHIFTED] > episode.depths[SCATTERED]:
        return True
    change = abs(change_of(field, reading))
    margin = change * usual_size(field, episode.side) / max(abs(back), 1e-9)
    # A share of a season's rise is no worse, though it is more in the caller's units.
    return change > tuning.FAR_WORSE * (episode.recent_worst + margin) and abs(back) > 1.3 * episode.worst_size


@compiled
def start(field: Field, reading: Reading, time: float) -> None:
    episode, side = field.episode, reading.alarm
    # The baseline would not hold an episode open whose values are within their own range, but the other fields can.
    is_implied = reading.conditional_scale < 0.8 * reading.error_scale and not field.predictor.settling
    is_in_range = reading.is_judged and abs(size_of(field, reading)) < 2 * usual_size(field, side)
    episode.side, episode.is_firing = side, False
    episode.is_stuck = field.peaks.values[peaks.STILLNESS] > 1
    episode.is_decoupled = is_implied and is_in_range and side * reading.conditional > tuning.DECOUPLED
    episode.is_returning = _heads_back(field, time)
    episode.onset = episode.anomalous_time = time
    # An episode that is back at once had not ended.
    is_back = field.predictor.seen - episode.recovered_at < 2 * tuning.SETTLING_RECORDS and episode.recovered_at > 0
    episode.hysteresis = min(4 * episode.hysteresis, 1000.0) if is_back else 1.0
    episode.records = episode.calm_records = episode.out_records = episode.returned_records = 0
    episode.recent_worst = episode.worst_size = episode.anchor = 0.0
    if reading.is_judged:
        # A sudden episode is over when the field is back where it was, even if it had wandered from its baseline.
        before = standardised(reading.expectation, reading.expectation.centre + field.statistics.earlier[0])
        if 0 < 2 * side * before < side * reading.standardised:
            episode.anchor = before / field.statistics.residual_size
    for way in range(3):
        episode.depths[way] = 0.0


@compiled
def smooth_residuals(field: Field, reading: Reading, learns: bool) -> None:
    """Smooths the residuals over four records or a minute, and sets whether the field's episode goes on."""
    episode, seen = field.episode, field.predictor.seen
    limit = 3 * max(usual_size(field, 1), usual_size(field, -1))
    shift, is_deep, latest = size_of(field, reading) - episode.anchor, False, field.statistics.latest
    scatter = max(abs(latest[3] - latest[2]) / field.statistics.residual_size - 1.5, 0.0)
    for way in range(3):
        gain = clip(max(reading.elapsed, field.predictor.step / 2) / tuning.MINUTE, 1e-4, 0.25)
        gain = gain / 8 if way == SLIGHT else gain
        size = scatter if way == SCATTERED else shift
        if not episode.side:
            episode.smoothed[way] += gain * (clip(size, -limit, limit) - episode.smoothed[way])
            usual = episode.usual_squares[way]
            square = min(episode.smoothed[way] ** 2, 16 * usual + 16 / seen)
            episode.usual_squares[way] += (
                learns * max(1 / seen, gain / 512, 1 / 4096 * (gain > 0.02)) * (square - usual)
            )
            continue
        bound, depth = tuning.RECOVERY_REACH * math.sqrt(episode.usual_squares[way] + gain / 32), episode.depths[way]
        is_deep |= way == SHIFTED and depth > 2 * bound
        bound *= 1.5 if way == SCATTERED else 1.0  # Scatter has a long tail.
        # A plain shift is over when the shift is, whatever traces it has left in the other two.
        is_trace = is_deep and (way == SLIGHT or (way == SCATTERED and episode.depths[SHIFTED] > 2 * depth))
        # A deep episode is over once most of it has gone, even if the baseline has moved a little meanwhile.
        bound = max(bound, math.sqrt(bound * depth / 2))
        most, side = max(limit, 2 * bound), 1 if way == SCATTERED else episode.side
        episode.smoothed[way] += gain * (clip(size, -most, most) - episode.smoothed[way])
        if side * episode.smoothed[way] > bound and not is_trace:
            reading.is_anomalous = True
            if side * size > bound:
                episode.depths[way] += (min(side * size, 2 * depth + most) - depth) / 8
    if episode.side:
        episode.is_stuck = not reading.changed and (episode.is_stuck or field.peaks.values[peaks.STILLNESS] > 1)
        is_plain = episode.is_stuck or is_decoupled(field, reading) or reading.alarm != 0
        reading.is_anomalous |= is_plain
        is_large = abs(shift) > limit / 1.5 or abs(change_of(field, reading)) > episode.recent_worst / 3
        reading.is_out = reading.is_anomalous and (is_plain or is_large)


@compiled
def show_band(field: Field, reading: Reading, deviations: float) -> None:
    """In an episode, the range is the first of these that the value has left, so that it explains the alert."""
    episode = field.episode
    if episode.side:
        bands.show_baseline(field, reading, deviations)
        if not reading.is_out or episode.is_stuck or bands.side_left(field):
            return
    if not episode.side or (reading.alarm and abs(reading.error) > tuning.ERROR_CLIP):
        bands.show_forecast(field, reading, deviations)
        return
    # An episode may show only in the mean of several values, or only against the other fields.
    expected, scale = nearest_expected(reading), reading.expectation.scales[side_index(episode.side)]
    half = 2 * math.sqrt(episode.usual_squares[SHIFTED]) * field.statistics.residual_size * scale
    if is_decoupled(field, reading):
        expected = reading.modelled - reading.conditional * reading.conditional_scale
        half = min(deviations, tuning.DECOUPLED) * reading.conditional_scale
    if abs(reading.modelled - expected) > half:
        bands.show(field, expected, expected - half, expected + half)
    elif reading.alarm:
        bands.show_forecast(field, reading, deviations)


@compiled
def follow(field: Field, reading: Reading, context: Context, adapt_after: float, may_adapt: bool) -> Reason:
    """Returns how the episode ends at this record, if it does."""
    episode, time = field.episode, context.time
    episode.records += 1
    episode.calm_records = 0 if reading.is_anomalous else episode.calm_records + 1
    episode.anomalous_time = time if reading.is_anomalous else episode.anomalous_time
    is_away = episode.is_stuck or episode.is_decoupled
    if reading.is_judged:
        fading = 1 - min(reading.elapsed / tuning.HOUR, 1 / 64)
        episode.recent_worst = max(abs(change_of(field, reading)), episode.recent_worst * fading)
        episode.worst_size = max(min(abs(size_of(field, reading)), FARTHEST), episode.worst_size * fading)
        episode.shift += (reading.residual - episode.shift) / min(episode.records, 8)
        is_away |= abs(size_of(field, reading)) > 1.5 * (1 - field.predictor.idle)
    episode.out_records = episode.out_records + 1 if reading.is_anomalous and is_away else 0
    if reading.is_judged and _heads_back(field, time) and _has_returned(field, reading, time) and may_adapt:
        undo_changes(field, field.baseline.former_onset)
        leave(field)
        return Reason.RECOVERED
    if reading.after_gap:
        return Reason.NONE  # The time may be wrong.
    is_calm = episode.calm_records >= tuning.CALM_RECORDS * episode.hysteresis
    if is_calm and time - episode.anomalous_time >= tuning.CALM_SECONDS:
        episode.recovered_at = field.predictor.seen
        leave(field)
        return Reason.RECOVERED
    has_lasted = episode.records >= tuning.ADAPTING_RECORDS and time - episode.onset >= adapt_after
    if may_adapt and has_lasted and (episode.out_records >= 4 or (context.relies_on_model and reading.is_out)):
        accept(field)
        return Reason.ADAPTED
    return Reason.NONE


@compiled
def _heads_back(field: Field, time: float) -> bool:
    return field.episode.side == field.baseline.former_side and time < field.baseline.former_until


@compiled
def _has_returned(field: Field, reading: Reading, time: float) -> bool:
    """Whether it has stayed at the long-standing level. One that passes it, or stops short, may fire after all."""
    episode, adjusted = field.episode, reading.modelled - reading.expectation.season / field.baseline.season_factor
    high, low = field.baseline.former_range[0], field.baseline.former_range[1]
    margin = (high - low) / 4 + reading.expectation.scales[0] / 4
    if low - margin <= adjusted <= high + margin:
        episode.returned_time = episode.returned_time if episode.returned_records else time
        episode.returned_records, episode.is_returning = episode.returned_records + 1, True
        return (
            episode.returned_records >= tuning.RETURN_RECORDS and time - episode.returned_time >= tuning.RETURN_SECONDS
        )
    has_passed = (adjusted - high if episode.side > 0 else low - adjusted) > 3 * margin
    episode.returned_records = 0
    episode.is_returning &= not has_passed and time - episode.onset < tuning.RETURN_TIMEOUT
    return False


@compiled
def accept(field: Field) -> None:
    """Makes the field's present level its baseline, from the next record on."""
    history, predictor = field.history, field.predictor
    if field.baseline.is_fitted:
        history.accepted_time = predictor.time
        history.accepted_value = inverse(field.baseline.transform, predictor.centre + field.episode.shift)
        if history.count:
            history.marks |= ACCEPTED
        elif buckets.word_of(history, history.end - 1):
            history.buckets[buckets.slot_of(history, history.end - 1)] |= ACCEPTED
    predictor.idle = 1.0 if field.episode.is_stuck else predictor.idle
    field.episode.has_adapted = field.baseline.must_relearn = True
    field.baseline.valid_until = -math.inf
    leave(field)


@compiled
def undo_changes(field: Field, since: float) -> None:
    """What was accepted since then becomes one long incident."""
    history = field.history
    for bucket in range(max(buckets.bucket_of(history, since), buckets.oldest(history)), history.end):
        slot = buckets.slot_of(history, bucket)
        history.buckets[slot] = _as_incident(int(history.buckets[slot]))
    history.marks = _as_incident(int(history.marks))
    history.accepted_time = -math.inf
    history.regime_from = history.regime_from if history.regime_from < since - history.width else -math.inf
    field.baseline.must_relearn, field.baseline.valid_until = True, -math.inf


@compiled
def _as_incident(word: int) -> int:
    return word & ~(KIND | ACCEPTED) | INCIDENT if word & KIND == ORDINARY else word & ~ACCEPTED


@compiled
def leave(field: Field) -> None:
    episode = field.episode
    episode.side, episode.anchor = 0, 0.0
    episode.is_firing = episode.is_stuck = episode.is_decoupled = episode.is_confirmed = episode.is_returning = False
    for way in range(3):
        episode.smoothed[way] = 0.0
    field.predictor.is_reset = True
    forget_episode(field.statistics, field.predictor)
