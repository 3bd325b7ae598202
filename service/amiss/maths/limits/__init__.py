"""Whether keys are past their ceilings or floors. It learns nothing, and takes one record at a time.

An alert opens at once, and closes only after a calm time. That time is longer near the limit, and longer for a key
that keeps crossing it, as in the flap damping of routers (RFC 2439).
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from amiss.maths.compiling import cached_njit

LAST_TIME, STRIKES, CALM, CROSSINGS, FIRING, LAST_HOUR = range(STATE_SIZE := 6)
"""A key's state. FIRING has a bit for each field that its open alert is about."""

_HOUR, _FAR_HOURS = 3600, 6
_CALM_SECONDS, _MOST_CROSSINGS, _REMEMBERED = 600.0, 3, 6
_RECORD_SECONDS = 10.0, 200.0
"""The least and the most calm time that one record stands for, so an alert takes 3 to 60 records to close."""
_NEAR, _NEAR_PACE = 0.05, 0.1
"""Within this share of the limit, calm time passes at this pace."""
_BITS = 52
_ROWS_TOGETHER = 512
"""So many keys look ahead at one time, since testing them together costs little more than testing one."""
_GOLDEN_RATIO = 0.6180339887498949


class Signal(IntEnum):
    PASSED = 1
    """The record opens an alert, or adds a field to the open one."""
    CLEARED = 2
    LOOK_AHEAD = 4
    """It is the key's first in a new hour that may alert. Keys' hours are staggered, to spread the work."""
    LOOK_FAR = 8
    """The same for a quarter of a day."""


class Limits(NamedTuple):
    """By policy."""

    ceilings: np.ndarray
    """(p, d), as are the floors, with NaN for none."""
    floors: np.ndarray
    alert_after: np.ndarray


def watch(
    states: np.ndarray,
    limits: Limits,
    policies: np.ndarray,
    rows: np.ndarray,
    times: np.ndarray,
    values: np.ndarray,
    counted: np.ndarray,
    may_alert: np.ndarray,
    timed: bool = True,
) -> np.ndarray:
    """Gives the signals of n records as bits. `states` and `policies` are by row. Without times, a record is a minute.

    >>> limits, yes = Limits(np.array([[90.0]]), np.array([[np.nan]]), np.ones(1)), np.ones(5, bool)
    >>> rows, values = np.zeros(5, int), np.array([[50.0], [95], [50], [50], [50]])
    >>> watch(np.zeros((1, STATE_SIZE)), limits, rows, rows, 300.0 * np.arange(5), values, yes, yes).tolist()
    [0, 1, 0, 0, 2]
    """
    signals = np.zeros(len(rows), np.uint8)
    # One layout and writable arrays, so that the loop is compiled only once.
    rows, times, values = (np.require(each, requirements=("C", "W")) for each in (rows, times, values))
    _watch(states, *limits, policies, rows, times, values, counted, may_alert, timed, signals)
    return signals


def bits_of(fields: list[int]) -> int:
    return sum({1 << j % _BITS for j in fields})


def compile_loop() -> None:
    one, first = np.ones((1, 1)), np.zeros(1, np.int64)
    watch(np.zeros((1, STATE_SIZE)), Limits(one, one, one[0]), first, first, one[0], one, one[0] > 0, one[0] > 0)


@cached_njit()
def _watch(
    states: np.ndarray,
    ceilings: np.ndarray,
    floors: np.ndarray,
    alert_after: np.ndarray,
    policies: np.ndarray,
    rows: np.ndarray,
    times: np.ndarray,
    values: np.ndarray,
    counted: np.ndarray,
    may_alert: np.ndarray,
    timed: bool,
    signals: np.ndarray,
) -> None:
    for i in range(len(rows)):
        row, policy = rows[i], policies[rows[i]]
        passed, present, is_near = 0, 0, False
        for j in range(values.shape[1]):
            value, ceiling, floor = values[i, j], ceilings[policy, j], floors[policy, j]
            if value == value and (ceiling == ceiling or floor == floor):
                present |= 1 << j % _BITS
                passed |= (value > ceiling or value < floor) << j % _BITS
                is_near |= value > ceiling - _NEAR * abs(ceiling) or value < floor + _NEAR * abs(floor)
        if not (present and counted[i]):
            continue
        last, last_hour, firing = states[row, LAST_TIME], states[row, LAST_HOUR], int(states[row, FIRING])
        turn = row // _ROWS_TOGETHER * _GOLDEN_RATIO
        states[row, LAST_TIME], hour = times[i], np.floor(times[i] / _HOUR + _FAR_HOURS * (turn - np.floor(turn)))
        if may_alert[i] and hour != last_hour:
            is_far = hour // _FAR_HOURS != last_hour // _FAR_HOURS
            states[row, LAST_HOUR], signals[i] = hour, Signal.LOOK_AHEAD.value | Signal.LOOK_FAR.value * is_far
        if passed and (firing or may_alert[i]):
            states[row, CROSSINGS] += states[row, CALM] > 0 or not states[row, CROSSINGS]
            states[row, STRIKES], states[row, CALM] = states[row, STRIKES] + 1, 0
            if may_alert[i] and passed & ~firing and states[row, STRIKES] >= alert_after[policy]:
                states[row, FIRING] = firing | passed
                signals[i] |= Signal.PASSED.value
        elif states[row, CROSSINGS] and (present & firing or not firing):
            seconds = min(max(times[i] - last, _RECORD_SECONDS[0]), _RECORD_SECONDS[1]) if timed else 60.0
            states[row, CALM] += seconds * (_NEAR_PACE if is_near else 1.0)
            if not firing:
                states[row, STRIKES] = max(states[row, STRIKES] - 1, 0)
            if states[row, CALM] >= _CALM_SECONDS * _REMEMBERED:
                states[row, CROSSINGS] = 0
            if firing and states[row, CALM] >= _CALM_SECONDS * min(states[row, CROSSINGS], _MOST_CROSSINGS):
                states[row, FIRING] = states[row, STRIKES] = 0
                signals[i] |= Signal.CLEARED.value
