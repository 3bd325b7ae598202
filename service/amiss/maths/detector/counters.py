"""Whether a field is a counter, and its rate if so."""

from enum import IntEnum

import numpy as np

from amiss.maths.compiling import cached_njit
from amiss.maths.detector import tuning
from amiss.maths.detector.compiled import OPTIONS, Float32, Struct, compiled


class Kind(IntEnum):
    """A counter is judged as a rate. The last two are guesses, which the field's own behaviour may overrule."""

    GAUGE = 0
    COUNTER = 1
    LIKELY_GAUGE = 2
    LIKELY_COUNTER = 3


class Counter(Struct):
    """Every field has one, since its samples show whether it counts."""

    is_counter: bool
    has_sample: bool
    has_fallen: bool
    rises: Float32
    falls: Float32
    sample: float
    time: float
    sample_before_fall: float
    time_before_fall: float
    passing_sample: float
    """The latest of the records that are judged but not kept. It gives the rate of the next such record."""
    passing_time: float


@compiled
def counts(counter: Counter, kind: int, value: float) -> bool:
    """Whether the field is to be taken for a counter, now that it has this value."""
    if kind == Kind.GAUGE or kind == Kind.COUNTER:
        return kind == Kind.COUNTER
    if counter.has_sample and value > counter.sample:
        counter.rises += 1
        counter.falls *= 0.98 if counter.falls < 1 else 1.0
    elif counter.has_sample and value < counter.sample:
        # A restart falls most of the way to zero, and is rare. A gauge also falls a little.
        counter.falls += 0.4 if 0 <= value < counter.sample / 2 and counter.is_counter else 1.0
    return counter.falls < 1 and (kind == Kind.LIKELY_COUNTER or counter.rises >= tuning.RISES_OF_A_COUNTER)


@compiled
def rate(counter: Counter, value: float, time: float, expected: float, is_kept: bool) -> float:
    """The rise since the last sample, over the time between them. It is NaN for a first sample and for a fall."""
    if not counter.has_sample or time <= counter.time:
        return np.nan
    rise = (value - counter.sample) / (time - counter.time)
    if not is_kept and counter.time < counter.passing_time < time:
        rise = (value - counter.passing_sample) / (time - counter.passing_time)
    elif counter.has_fallen and value >= counter.sample_before_fall:
        # The count may have gone on after one stray reading.
        resumed = (value - counter.sample_before_fall) / (time - counter.time_before_fall)
        if abs(resumed - expected) < abs(rise - expected):
            rise = resumed
    return min(rise, 1.7e308) if rise >= 0 else np.nan


@compiled
def note_sample(counter: Counter, value: float, time: float, is_kept: bool) -> None:
    if not is_kept:
        counter.passing_sample, counter.passing_time = value, time
        return
    falls = counter.has_sample and value < counter.sample
    if falls:
        counter.sample_before_fall, counter.time_before_fall = counter.sample, counter.time
    if falls or value != counter.sample:
        counter.has_fallen = falls
    counter.sample, counter.time, counter.has_sample = value, time, True


def is_counter(series: np.ndarray, values: np.ndarray, is_likely: bool) -> bool:
    """Of a whole column, oldest first, where `series` numbers each value's key. No key may fall as a gauge does.

    A gauge may also climb in steps, so a column that is not likely by its name must rise in most samples.

    >>> [is_counter(np.zeros(99, int), column, False) for column in (np.arange(99) % 60, np.arange(99) // 4)]
    [True, False]
    """
    counters = np.zeros(series.max(initial=0) + 1, Counter.dtype)
    _follow(counters, series.astype(np.int64), values.astype(float))
    fewest = 1 if is_likely else max(tuning.RISES_OF_A_COUNTER, (len(values) - counters["has_sample"].sum()) / 2)
    return bool(counters["rises"].sum() >= fewest and counters["falls"].max() < 1 and values.min() >= 0)


@cached_njit(**OPTIONS)
def _follow(counters: np.ndarray, series: np.ndarray, values: np.ndarray) -> None:
    for at in range(len(values)):
        counter = counters[series[at]]
        counter.is_counter = counts(counter, Kind.LIKELY_COUNTER.value, values[at])
        note_sample(counter, values[at], 0.0, True)
