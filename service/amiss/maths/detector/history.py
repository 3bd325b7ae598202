"""A field's history: buckets of equal width, each with the mean, least and most of its values, and marks.

The latest 2,016 buckets are kept as they are, and the 3,024 before them three to a slot. At the usual width of ten
minutes, that is two weeks and three more. A young field has narrower buckets, and a slow one a bucket for each record.
"""

import math
from typing import Annotated, Any

import numpy as np

from amiss.maths.detector import tuning
from amiss.maths.detector.compiled import Float32, Int32, Struct, clip, compiled

FINE, COARSE, MERGED = 2016, 1008, 3
REACH = FINE + MERGED * COARSE
USUAL_WIDTH = 10 * tuning.MINUTE
# Each divides a day or is a number of weeks, so that a season is a whole number of buckets.
_MINUTES = (1, 2, 5, 10, 15, 20, 30, 60, 120, 180, 240, 360, 480, 720, 1440, 7 * 1440, 28 * 1440)
WIDTHS = np.array([0.001, 0.01, 0.1, 1, 5, 10, 15, 30, *(60 * minutes for minutes in _MINUTES)])

# A bucket's marks are one of these kinds and two flags. Zero is an empty bucket. A merged one takes the highest kind.
# An estimated bucket came from an earlier release's summary. The last two kinds are verdicts on an incident.
ESTIMATED, ORDINARY, NOISE, INCIDENT, REAL = 1, 2, 3, 4, 5
KIND = 7
QUIET = 8  # It is shown, but not learned.
ACCEPTED = 16  # A change became the new normal in it.
MARKS = KIND | QUIET | ACCEPTED

_LARGEST = 1e37  # Single precision holds the difference of two such values.


class History(Struct):
    """Bucket number b starts at `offset + b * width`. The open one gathers records, and closed ones are packed."""

    width: float
    """It is 0 while the first values are gathered. They lie in `buckets` meanwhile, followed by their times."""
    offset: float
    open_bucket: int
    count: Int32
    marks: Int32
    total: float
    least: float
    most: float
    origin: float
    """Values are kept as their distance from this, so that single precision is enough even near 1e9."""
    position: Float32
    """The mean place of a record within its bucket, from 0 to 1."""
    first: int
    end: int
    """One past the newest closed bucket."""
    last_learned: int
    own_from: float
    """What lies before this time came from a peer, and is not shown."""
    regime_from: float
    """What lies before this time is too unlike the present to learn from."""
    accepted_time: float
    accepted_value: float
    """The value that last became the new normal. It places the level until buckets can."""
    buckets: Annotated[np.ndarray, "<i8", FINE + COARSE]


@compiled
def _bits(number: float) -> int:
    return np.int64(np.float32(number).view(np.uint32))  # type: ignore[return-value]


@compiled
def _number(bits: Any) -> float:
    return np.float64(np.uint32(bits).view(np.float32))


@compiled
def to_16_bits(size: float) -> int:
    """A number that is not negative in 16 bits: single precision's exponent, and 8 bits of its fraction."""
    return (_bits(min(size, _LARGEST)) + 0x4000) >> 15


@compiled
def from_16_bits(short: int) -> float:
    return _number(np.int64(short) << 15)


@compiled
def _unit_of(origin: float) -> float:
    """From 1 to 2. In this unit a field is rounded alike, whether it is in bytes or in megabytes.

    It is 1 for a round origin, so that small whole numbers stay exact.
    """
    mantissa = np.int64(np.float64(origin).view(np.int64) & (1 << 52) - 1 | 1023 << 52).view(np.float64)
    return 1 + (mantissa - 1) * (_number(_bits(origin)) != origin)


@compiled
def pack(origin: float, mean: float, least: float, most: float, marks: int) -> int:
    """From the top: 16 bits each for the distances to the least and the most, 27 for the mean, and 5 for the marks.

    >>> np.subtract(unpack(1e9, pack(1e9, 1e9 + 3, 1e9 - 1, 1e9 + 50, ORDINARY)), 1e9)
    array([ 3., -1., 50.])
    """
    mean, unit = clip(mean, least, most), _unit_of(origin)
    below, above = to_16_bits((mean - least) / unit), to_16_bits((most - mean) / unit)
    rounded_mean = (_bits(clip((mean - origin) / unit, -_LARGEST, _LARGEST)) + 16) >> 5
    # The top distance is shifted as a signed number, so that the whole fits one.
    return ((below ^ 0x8000) - 0x8000) << 48 | above << 32 | rounded_mean << 5 | marks


@compiled
def unpack(origin: Any, word: Any) -> tuple[Any, Any, Any]:
    """The mean, least and most, of one bucket or of arrays. What was zero before rounding comes back as zero."""
    unit = _unit_of(origin)
    distance = unit * _number(word & 0xFFFFFFE0)
    below, above = unit * from_16_bits(word >> 48 & 0xFFFF), unit * from_16_bits(word >> 32 & 0xFFFF)
    mean, rounding = origin + distance, 4e-6 * abs(distance)
    mean = mean - mean * (abs(mean) <= rounding)
    least = mean - below
    return mean, least - least * (abs(least) <= rounding + below / 400), mean + above


@compiled
def merged(origin: float, word: int, other: int, share: float) -> int:
    """Two buckets as one. The other has this share of the mean."""
    if not word or not other:
        return word | other
    mean, least, most = unpack(origin, word)
    other_mean, other_least, other_most = unpack(origin, other)
    marks = max(word & KIND, other & KIND) | (word | other) & (QUIET | ACCEPTED)
    return pack(origin, mean + share * (other_mean - mean), min(least, other_least), max(most, other_most), marks)


@compiled
def bucket_of(history: History, time: float) -> int:
    return math.floor((time - history.offset) / history.width)


@compiled
def start_of(history: History, bucket: int) -> float:
    return history.offset + bucket * history.width


@compiled
def oldest(history: History) -> int:
    return max(history.first, history.end - REACH + MERGED)


@compiled
def slot_of(history: History, bucket: int) -> int:
    return bucket % FINE if bucket >= history.end - FINE else FINE + bucket // MERGED % COARSE


@compiled
def word_of(history: History, bucket: int) -> int:
    """A closed bucket, or 0 if there is none."""
    return int(history.buckets[slot_of(history, bucket)]) if oldest(history) <= bucket < history.end else 0


@compiled
def open_word(history: History) -> int:
    if not history.count:
        return 0
    return pack(history.origin, open_mean(history), history.least, history.most, int(history.marks))


@compiled
def open_mean(history: History) -> float:
    return history.origin + history.total / history.count


@compiled
def gather_first(history: History, value: float, time: float) -> None:
    first = history.buckets.view(np.float64)
    first[history.count], first[tuning.FIRST_VALUES + history.count] = value, time
    history.count += 1


@compiled
def can_fit(history: History) -> bool:
    return history.width > 0 or history.count == tuning.FIRST_VALUES


@compiled
def add(history: History, value: float, time: float, marks: int) -> None:
    """To the open bucket. If the time is in another, close that first."""
    value, place = clip(value, -_LARGEST, _LARGEST), (time - history.offset) / history.width
    if not history.count:
        history.open_bucket, history.total, history.marks = math.floor(place), 0.0, 0
        history.least = history.most = value
    history.count += 1
    history.total += value - history.origin
    history.least, history.most = min(history.least, value), max(history.most, value)
    history.marks |= marks & QUIET
    raise_kind(history, marks & KIND)
    history.position += (place - history.open_bucket - history.position) / 64


@compiled
def raise_kind(history: History, kind: int) -> None:
    """Of the open bucket."""
    history.marks = history.marks & ~KIND | max(history.marks & KIND, kind)


@compiled
def close(history: History, doubtful_seconds: float) -> None:
    """Stores the open bucket, which pushes the oldest out.

    To keep a good history, it is dropped after a long leap of a clock that may be wrong, and after a quiet week.
    """
    word, bucket = open_word(history), history.open_bucket
    history.count = 0
    if not word & QUIET:
        history.last_learned = bucket
    if doubtful_seconds < FINE / 2 * history.width and bucket - history.last_learned < FINE // 2:
        store(history, bucket, word)


@compiled
def store(history: History, bucket: int, word: int) -> None:
    buckets = history.buckets
    if history.first == history.end or not history.end - FINE < bucket < history.end + REACH:
        for held in range(oldest(history), history.end):
            buckets[slot_of(history, held)] = 0
        history.first = history.end = bucket
    if bucket < history.end - 1:  # The clock went back, so the later buckets were wrong.
        for wrong in range(bucket, history.end):
            buckets[wrong % FINE] = 0
        history.first, history.end = min(oldest(history), bucket), bucket
    while history.end <= bucket:
        leaving = history.end - FINE
        if leaving % MERGED == 0 and leaving + MERGED > history.first:
            whole = count = 0
            for part in range(leaving, leaving + MERGED):
                count += buckets[part % FINE] != 0
                whole = merged(history.origin, whole, int(buckets[part % FINE]), 1 / max(count, 1))
            buckets[FINE + leaving // MERGED % COARSE] = whole
        buckets[history.end % FINE] = 0
        history.end += 1
    buckets[bucket % FINE] = merged(history.origin, int(buckets[bucket % FINE]), word, 0.5)


def mark(history: History, start: float, end: float, keep: int, put: int, kinds: tuple[int, ...] = ()) -> bool:
    """Of the buckets that meet this time, keeps some bits of the marks and puts in others. Says whether any changed.

    If `kinds` are given, other buckets are left as they are.
    """
    if not history.width:
        return False
    first, last = (bucket_of(history, clip(time, -1e15, 1e15)) for time in (start, end))
    numbers = np.arange(max(first, oldest(history)), min(last + 1, history.end))
    slots = np.where(numbers >= history.end - FINE, numbers % FINE, FINE + numbers // MERGED % COARSE)
    is_open = history.count > 0 and first <= history.open_bucket <= last
    before = np.r_[history.buckets[slots], history.marks * is_open]
    chosen = np.isin(before & KIND, kinds) if kinds else before != 0
    after = np.where(chosen, before & (~MARKS | keep) | put, before)
    history.buckets[slots] = after[:-1]
    if is_open:
        history.marks = after[-1]
    return bool((before != after).any())
