"""A key's clock: whether a record's time is in order."""

from enum import IntEnum
from typing import Annotated

import numpy as np

from amiss.maths.detector import tuning
from amiss.maths.detector.compiled import Struct, compiled

# The bits of a record's mode: it is learned, it may alert, it moves its key's clock and history.
TEACH, ALERT, CLOCK = 1, 2, 4
LIVE = TEACH | ALERT | CLOCK
# Its sender says that the counter began again since the last sample, whether or not the total fell.
RESTARTED = 8

ARRIVAL_DAYS = 37


class Order(IntEnum):
    IN_ORDER = 0
    LATE = 1
    BEFORE_ALL = 2


class Clock(Struct):
    started: bool
    first_time: float
    last_time: float
    last_digest: int
    step: float
    late_run: int
    before_leap: float
    after_leap: float
    since_leap: int
    last_arrival: float
    arrivals: Annotated[np.ndarray, "<f8", ARRIVAL_DAYS]
    """Without times a record counts as a minute. This ring has when each such day began, to date the charts."""


@compiled
def order_of(clock: Clock, time: float, digest: int, mode: int, learned: int, warming_up: bool) -> Order:
    """`digest` stands for the record's values, to tell a repeat from another record of the same time."""
    if not clock.started or time > clock.last_time or (time == clock.last_time and digest != clock.last_digest):
        return Order.IN_ORDER
    # A record that takes up where the key left off shows that the leap was a wrong clock.
    resumes = clock.before_leap < time <= clock.before_leap + (clock.since_leap + tuning.LEAP_STEPS) * clock.step
    if resumes and time < clock.after_leap and clock.since_leap <= tuning.LEAP_RECORDS:
        return Order.IN_ORDER
    # A young key starts again for older records that are posted as history, or that outnumber its own.
    if warming_up and mode & TEACH and time < clock.first_time and (not mode & ALERT or clock.late_run > learned):
        return Order.BEFORE_ALL
    return Order.LATE


@compiled
def move_clock(clock: Clock, time: float, digest: int) -> None:
    elapsed = time - clock.last_time
    clock.since_leap += 1
    if not clock.started:
        clock.started, clock.first_time = True, time
    elif elapsed < 0:
        clock.after_leap = clock.before_leap
    elif clock.step == 0:
        clock.step = elapsed
    else:
        if elapsed > max(tuning.LEAP_STEPS * clock.step, tuning.LEAP_SECONDS):
            clock.before_leap, clock.after_leap, clock.since_leap = clock.last_time, time, 0
        clock.step += (min(elapsed, tuning.LEAP_STEPS * clock.step) - clock.step) / 16
    clock.last_time, clock.last_digest, clock.late_run = time, digest, 0


@compiled
def doubtful_leap(clock: Clock) -> float:
    """The seconds of the latest leap, if it may still prove to be a wrong clock, or else 0."""
    return clock.after_leap - clock.before_leap if clock.since_leap <= tuning.LEAP_RECORDS else 0.0


@compiled
def note_arrival(clock: Clock, time: float, arrival: float) -> None:
    """Call it before `move_clock`, for a record without a time of its own."""
    day = int(time / tuning.DAY)
    if not clock.started or day != int(clock.last_time / tuning.DAY):
        clock.arrivals[day % ARRIVAL_DAYS] = arrival
    clock.last_arrival = arrival


def arrival_marks(clock: Clock) -> tuple[np.ndarray, np.ndarray]:
    """Times on the key's own clock, and when each arrived. Times between them are interpolated."""
    today = int(clock.last_time / tuning.DAY)
    days = np.arange(max(int(clock.first_time / tuning.DAY), today - ARRIVAL_DAYS + 1), today + 1)
    own = np.r_[np.maximum(days * tuning.DAY, clock.first_time), clock.last_time]
    return own, np.maximum.accumulate(np.r_[clock.arrivals[days % ARRIVAL_DAYS], clock.last_arrival])
