"""A key's alert: which of its fields' episodes fire, and when the alert opens, rises, is superseded and closes."""

import math
from collections.abc import Sequence

import numpy as np

from amiss.maths.detector import bands, episodes, peaks, tuning, verdicts
from amiss.maths.detector.arrivals import ALERT, TEACH
from amiss.maths.detector.compiled import Int8, Struct, compiled, side_index
from amiss.maths.detector.reading import Context, FieldPolicy, Reading
from amiss.maths.detector.state import BLAME, EXPECTED, Alert, AlertState, Field, Reason, Severity

# Of each field of a record, the loop gives what `Field.shown` holds. Where an alert opens or closes, it adds these.
STUCK, EXTENT = BLAME + 1, BLAME + 2


class Result(Struct):
    score: float
    p_value: float
    flag: bool
    warming_up: bool
    late: bool
    partial: bool
    alerting: bool
    opened: bool
    is_rehearsal: bool
    """Of the alert that is open after this record."""
    severity: Int8
    """If it was set or rose."""
    closed: Int8
    """A `Reason`. The rest are of the alert that closed."""
    closed_rehearsal: bool
    onset: float
    ended: float


@compiled
def is_opening(alert: Alert, time: float) -> bool:
    """Whether the alert is so new that another episode joins it, and does not supersede it."""
    is_young = alert.age < tuning.OPENING_RECORDS and time - alert.opened_time < tuning.OPENING_SECONDS
    return alert.state != AlertState.INACTIVE and is_young


@compiled
def count_strike(alert: Alert, flagged: bool) -> None:
    alert.since_flag = 0 if flagged else min(alert.since_flag + 1, tuning.STRIKES_APART + 1)
    alert.strikes = 0 if alert.since_flag > tuning.STRIKES_APART else min(alert.strikes + flagged, 1 << 30)


@compiled
def advance(
    alert: Alert,
    fields: Sequence[Field],
    readings: Sequence[Reading],
    policies: Sequence[FieldPolicy],
    context: Context,
    result: Result,
    shown: np.ndarray,
) -> None:
    """The one function that moves an alert between its states, once its fields' episodes are known."""
    wanted = AlertState.FIRING if context.mode & ALERT else AlertState.REHEARSING
    if alert.state == AlertState.REHEARSING and wanted == AlertState.FIRING:
        _close(alert, fields, Reason.RECOVERED, context, result, shown)
        for j in range(len(fields)):
            fields[j].episode.is_firing = False
    is_active, any_out = alert.state != AlertState.INACTIVE, False
    for j in range(len(fields)):
        any_out |= readings[j].is_out and (fields[j].episode.is_firing or bands.side_left(fields[j]) != 0)
    count_strike(alert, result.flag or any_out)
    has_strikes = is_active or alert.strikes >= context.alert_after
    may_open = context.is_allowed and (has_strikes or context.alert_after == 1) and context.mode & (ALERT | TEACH) != 0
    may_open &= not is_active or alert.state == wanted

    has_new_episode = lasts = False
    severity, out_time, onset = 0, alert.last_out_time, context.time
    for j in range(len(fields)):
        field, reading, episode = fields[j], readings[j], fields[j].episode
        if episode.side and reading.is_out:
            if may_open and not episode.is_firing and _may_fire(field, reading, policies[j], context):
                episode.is_firing = reading.starts_firing = has_new_episode = True
                onset = min(onset, episode.onset)
            if episode.is_firing:
                result.flag = True
                out_time = context.time if reading.starts_firing or _is_plainly_out(field, reading) else out_time
                severity = max(severity, _severity_of(field, reading, context.time))
        lasts |= episode.is_firing

    if has_new_episode and not is_opening(alert, context.time):
        if is_active:
            _close(alert, fields, Reason.SUPERSEDED, context, result, shown)
            severity = max(severity, alert.severity)
        alert.state, alert.age, alert.severity, result.opened = wanted.value, 0, 0, True
        alert.opened_time, alert.onset = context.time, onset
    elif is_active and not lasts:
        _close(alert, fields, Reason.ADAPTED if context.has_adapted else Reason.RECOVERED, context, result, shown)
    alert.age, alert.last_out_time = min(alert.age + 1, tuning.OPENING_RECORDS), out_time
    if alert.state != AlertState.INACTIVE:
        if severity > alert.severity:
            alert.severity = result.severity = severity
        result.is_rehearsal = alert.state == AlertState.REHEARSING
        _share_blame(fields, readings, result.opened, context, shown)


@compiled
def _may_fire(field: Field, reading: Reading, policy: FieldPolicy, context: Context) -> bool:
    """Whether the value can explain an alert, and the settings and past verdicts let it."""
    episode = field.episode
    if episode.is_returning or (
        math.isnan(context.model_p_value) and not episode.is_stuck and bands.side_left(field) != episode.side
    ):
        return False
    if not reading.is_judged:
        return True  # A followed model needs no baseline.
    expected = field.shown[EXPECTED] if field.shown[EXPECTED] == field.shown[EXPECTED] else 0.0
    change = reading.value - expected if math.isnan(context.model_p_value) else float(episode.side)
    if policy.direction * change < 0 or abs(change) < max(policy.min_change, policy.min_share * abs(expected)):
        return False
    change = episodes.change_of(field, reading)
    opinion = verdicts.opinion(field.verdicts, change, episode.onset, context.time, field.predictor.step)
    return episode.is_confirmed or opinion != verdicts.SUPPRESSED


@compiled
def _is_plainly_out(field: Field, reading: Reading) -> bool:
    """The last such record is when the alert's cause ended. Noise after that must not count."""
    episode = field.episode
    if episode.is_stuck or episodes.is_decoupled(field, reading) or not reading.is_judged:
        return True
    depth = max(episode.depths[episodes.SHIFTED], episode.depths[episodes.SCATTERED])
    return abs(episodes.size_of(field, reading)) > min(0.6 * depth, 2 * episodes.usual_size(field, episode.side))


@compiled
def _severity_of(field: Field, reading: Reading, time: float) -> int:
    episode, far = field.episode, tuning.CRITICAL / 2
    # A field that has hardly moved has no scale to go by, so its severity depends on duration alone.
    if reading.is_judged and field.baseline.has_moved:
        ordinary = max(peaks.ordinary(field.peaks, peaks.RESIDUAL + side_index(episode.side)), 1.0)
        far = max(abs(reading.standardised) / ordinary, 1.0 * (episode.is_stuck or episode.is_decoupled))
    lasted = 0.0 if reading.after_gap else time - episode.onset
    is_critical = far * (1 + lasted / tuning.CRITICAL_SECONDS) >= tuning.CRITICAL
    return Severity.CRITICAL.value if is_critical else Severity.WARNING.value


@compiled
def _share_blame(
    fields: Sequence[Field], readings: Sequence[Reading], opens: bool, context: Context, shown: np.ndarray
) -> None:
    """Firing fields that are out of their ranges come before all others. At an opening, only the new ones do."""
    least = np.inf
    for j in range(len(fields)):
        field, reading, episode = fields[j], readings[j], fields[j].episode
        if episode.is_firing and reading.is_out:
            change = episodes.change_of(field, reading) if reading.is_judged else 0.0
            episode.extent = change if abs(change) > abs(episode.extent) else episode.extent
            if _leads(field, reading, opens):
                field.shown[BLAME] = max(field.shown[BLAME], 1.0)
                least = min(least, field.shown[BLAME])
    for j in range(len(fields)):
        field = fields[j]
        if not _leads(field, readings[j], opens):
            field.shown[BLAME] = min(field.shown[BLAME], least) / 4
        shown[BLAME, context.index, j], shown[STUCK, context.index, j] = field.shown[BLAME], field.episode.is_stuck


@compiled
def _leads(field: Field, reading: Reading, opens: bool) -> bool:
    has_left = field.episode.is_stuck or bands.side_left(field) != 0
    return field.episode.is_firing and reading.is_out and has_left and (reading.starts_firing or not opens)


@compiled
def _close(
    alert: Alert, fields: Sequence[Field], reason: Reason, context: Context, result: Result, shown: np.ndarray
) -> None:
    result.closed, result.closed_rehearsal = reason.value, alert.state == AlertState.REHEARSING
    result.onset, result.ended = alert.onset, alert.last_out_time
    alert.state, alert.strikes = AlertState.INACTIVE.value, alert.strikes * (reason == Reason.SUPERSEDED)
    for j in range(len(fields)):
        shown[EXTENT, context.index, j], fields[j].episode.extent = fields[j].episode.extent, 0.0
