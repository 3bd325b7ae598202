# mypy: allow-untyped-defs
"""How far each field was from its baseline in a stretch of time. It reads what is stored, and fits nothing.

A sample's distance is from the level just before the stretch, in standard deviations. Inside its band it shrinks
towards its square root, since the change was expected. A field that was already out of its band, and has not moved
since, gets the square root of its distance from the baseline.
A field's distance is that of its median sample, or that of a shorter excursion, which counts for less.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from amiss.maths.compiling import cached_njit
from amiss.maths.detector import States
from amiss.maths.detector import history as buckets
from amiss.maths.history import FULL, record_type

_FEWEST_BEFORE = 8
_BUCKETS_BEFORE, _MOST_BUCKETS = 24, 144
_CYCLES = (86_400.0, 7 * 86_400.0)
_LEAST_SCALE = 0.01
"""Of the level, so that a field that hardly moves does not rank high for a tiny change."""
_NINE_IN_TEN = 1.645
"""Nine tenths of normal values lie within so many standard deviations."""
_VALUE, _EXPECTED, _LOW, _HIGH, _NEW, _DISTANCE = range(_PARTS := 6)


class Distances(NamedTuple):
    """Each is (m, d). The first five are of the sample that gave the distance, which is 0 if there is none."""

    value: np.ndarray
    expected: np.ndarray
    low: np.ndarray
    high: np.ndarray
    new: np.ndarray
    """Its distance from the level just before, or NaN if that is unknown."""
    distance: np.ndarray


def needs_buckets(rings: np.ndarray, counts: np.ndarray, since: float) -> np.ndarray:
    """Which keys' latest records do not reach back far enough."""
    return (counts > FULL) & (np.count_nonzero(rings["time"] < since, axis=1) < _FEWEST_BEFORE)


def of_records(rings: np.ndarray, counts: np.ndarray, since: float, until: float, deviations: float) -> Distances:
    """From `History.take`. A band reaches so many standard `deviations` from what is expected."""
    found = np.zeros((len(rings), rings["values"].shape[2], _PARTS))
    parts = (rings[name] for name in ("time", "values", "expected", "low", "high"))
    _of_records(*parts, np.minimum(counts, FULL), float(since), float(until), float(deviations), found)
    return Distances(*np.moveaxis(found, 2, 0))


def of_buckets(states: States, rows: np.ndarray, times: np.ndarray, deviations: float) -> Distances:
    """`times` is (m, 2): the stretch by each key's own clock. What is expected is the same time of an earlier cycle."""
    found = np.zeros((len(rows), states.width, _PARTS))
    _of_buckets(states.fields, rows, np.ascontiguousarray(times.clip(-1e12, 1e12)), float(deviations), found)
    return Distances(*np.moveaxis(found, 2, 0))


def compile_loops() -> None:
    of_records(np.zeros((2, FULL), record_type(1)), np.zeros(2, np.int64), 0, 1, 1)
    of_buckets(States.fresh(1, 1), np.zeros(1, np.int64), np.zeros((1, 2)), 1)


@cached_njit(error_model="numpy")
def _of_records(times, values, expected, low, high, counts, since, until, deviations, found):
    before, samples, room = np.empty(FULL), np.empty((FULL, _PARTS)), np.empty(FULL)
    for i in range(len(counts)):
        for j in range(values.shape[2]):
            earlier = within = 0
            for at in range(counts[i]):
                value = values[i, at, j]
                if value == value and times[i, at] < since:
                    before[earlier] = value
                    earlier += 1
                elif value == value and times[i, at] <= until:
                    samples[within, _VALUE], samples[within, _EXPECTED] = value, value + expected[i, at, j]
                    samples[within, _LOW], samples[within, _HIGH] = value + low[i, at, j], value + high[i, at, j]
                    within += 1
            if within:
                _measure(before[:earlier], samples[:within], deviations, within > 2, room, found[i, j])


@cached_njit(error_model="numpy")
def _of_buckets(fields, rows, times, deviations, found):
    before, errors = np.empty(_BUCKETS_BEFORE), np.empty(_BUCKETS_BEFORE)
    samples, room = np.empty((_MOST_BUCKETS, _PARTS)), np.empty(_MOST_BUCKETS)
    for i in range(len(rows)):
        for j in range(fields.shape[1]):
            field = fields[rows[i], j]
            history = field.history
            if not history.width:
                continue
            first = max(buckets.bucket_of(history, max(times[i, 0], history.own_from)), buckets.oldest(history))
            last = min(buckets.bucket_of(history, times[i, 1]), max(history.open_bucket, history.end - 1))
            if last >= first:
                earlier, reach = _read_before(history, first, before, errors)
                within = _read_within(history, first, last, deviations * reach, samples)
                if within:
                    _measure(before[:earlier], samples[:within], deviations, False, room, found[i, j])
                    found[i, j, _LOW] = max(found[i, j, _LOW], field.baseline.transform.floor)


@njit(error_model="numpy")
def _read_before(history, first, before, errors):
    """How many buckets there are, and their standard deviation from earlier cycles, if those are known."""
    count = known = 0
    for bucket in range(first - _BUCKETS_BEFORE, first):
        value = _mean_of(history, bucket, True)
        if not math.isnan(value):
            before[count], errors[known] = value, abs(value - _in_earlier_cycles(history, bucket, value))
            count, known = count + 1, known + (errors[known] >= 0)
    return count, _ranked(errors[:known], 0.9) / _NINE_IN_TEN if known >= _FEWEST_BEFORE else math.nan


@njit(error_model="numpy")
def _read_within(history, first, last, reach, samples):
    count = 0
    for bucket in range(first, last + 1, (last - first) // _MOST_BUCKETS + 1):
        value = _mean_of(history, bucket, True)
        if not math.isnan(value):
            usual = _in_earlier_cycles(history, bucket, value)
            samples[count, _VALUE], samples[count, _EXPECTED] = value, usual
            samples[count, _LOW], samples[count, _HIGH] = usual - reach, usual + reach
            count += 1
    return count


@njit(error_model="numpy")
def _mean_of(history, bucket, in_incidents):
    is_open = history.count > 0 and bucket == history.open_bucket
    word = buckets.open_word(history) if is_open else buckets.word_of(history, bucket)
    is_wanted = word != 0 and (in_incidents or word & buckets.KIND < buckets.INCIDENT)
    return buckets.unpack(history.origin, word)[0] if is_wanted else math.nan


@njit(error_model="numpy")
def _in_earlier_cycles(history, bucket, value):
    """A day or a week before, whichever is nearer to the value and had no incident."""
    nearest = math.nan
    for cycle in _CYCLES:
        if cycle >= history.width:
            then = _mean_of(history, bucket - round(cycle / history.width), False)
            if math.isnan(nearest) or abs(then - value) < abs(nearest - value):
                nearest = then
    return nearest


@njit(error_model="numpy")
def _measure(before, samples, deviations, discounts_lone, room, found):
    """With `discounts_lone`, a lone sample that is far off may be a stray, and counts only as its square root."""
    level = scale = math.nan
    if len(before) >= _FEWEST_BEFORE:
        level = _ranked(before, 0.5)
        for at in range(len(before)):
            before[at] = abs(before[at] - level)
        scale = _ranked(before, 0.9) / _NINE_IN_TEN
    count = len(samples)
    for at in range(count):
        value, expected = samples[at, _VALUE], samples[at, _EXPECTED]
        edge = samples[at, _HIGH] if value > expected else samples[at, _LOW]
        new, unexpected = _apart(value, level, scale), _apart(value, expected, abs(edge - expected) / deviations)
        if math.isnan(unexpected):
            unexpected, samples[at, _EXPECTED] = new, level
            samples[at, _LOW], samples[at, _HIGH] = level - deviations * scale, level + deviations * scale
        distance = unexpected
        if not math.isnan(new):
            power = (1 + min(unexpected / deviations, 1.0)) / 2
            distance = max(new**power if new > 1 else new, math.sqrt(unexpected))
        samples[at, _NEW] = new
        samples[at, _DISTANCE] = room[at] = 0.0 if math.isnan(distance) else distance
    # Nearly all keys are calm, and need no sorting.
    chosen = best = room[:count].max()
    if chosen > 1:
        _ranked(room[:count], 0.5)
        farthest = room[count // 2 : count]
        _sort(farthest)
        best = 0.0
        for rank in range(1, len(farthest) + 1):
            distance = farthest[-rank]
            size = math.sqrt(distance) if discounts_lone and rank == 1 else distance
            counted = size * math.sqrt(rank / len(farthest))
            if counted >= best:
                best, chosen = counted, distance
    for at in range(count):
        if samples[at, _DISTANCE] == chosen:
            for part in range(_DISTANCE):
                found[part] = samples[at, part]
    found[_DISTANCE] = best


@njit(error_model="numpy")
def _apart(value, centre, scale):
    if math.isnan(centre) or math.isnan(scale):
        return math.nan
    least = _LEAST_SCALE * (abs(centre) if centre else abs(value))
    return min(abs(value - centre) / max(scale, least, 1e-300), 1e12)


@njit
def _sort(values):
    for end in range(1, len(values)):
        value, at = values[end], end
        while at and values[at - 1] > value:
            values[at] = values[at - 1]
            at -= 1
        values[at] = value


@njit
def _ranked(values, share):
    """The value with this share of the others below it. It is moved to that place, with the lesser ones before it."""
    rank, start, end = int(share * len(values)), 0, len(values) - 1
    while start < end:
        pivot, left, right = values[rank], start, end
        while left <= right:
            while values[left] < pivot:
                left += 1
            while values[right] > pivot:
                right -= 1
            if left <= right:
                values[left], values[right] = values[right], values[left]
                left, right = left + 1, right - 1
        start, end = left if right < rank else start, right if rank < left else end
    return values[rank]
