"""Chooses the width of a history's buckets, and moves a history to another width or origin."""

import math

import numpy as np

from amiss.maths.detector import history as buckets
from amiss.maths.detector import tuning
from amiss.maths.detector.compiled import compiled
from amiss.maths.detector.history import ORDINARY, REACH, USUAL_WIDTH, WIDTHS, History
from amiss.maths.detector.quantiles import select


@compiled
def width_for(step: float) -> float:
    """The narrowest that holds a record."""
    for width in WIDTHS:
        if width >= 0.85 * step:
            return width
    return WIDTHS[-1]


@compiled
def _set_width(history: History, width: float, time: float) -> None:
    """A slow field's records lie in the middle of their buckets, so that a little jitter does not move them out."""
    history.width = width
    history.offset = time % width - width / 2 if width > USUAL_WIDTH else 0.0
    history.first = history.end = history.last_learned = buckets.bucket_of(history, time)


@compiled
def start(history: History, scratch: np.ndarray) -> float:
    """Turns the first values into buckets. Returns the usual time between them."""
    count, first = tuning.FIRST_VALUES, history.buckets.view(np.float64)
    values, times, spare = scratch[:count], scratch[count : 2 * count], scratch[2 * count :]
    for i in range(count):
        values[i], times[i], spare[i] = first[i], first[count + i], first[i]
        first[i] = first[count + i] = 0.0
    history.origin, history.count = select(spare, count, count // 2), 0
    history.own_from = history.regime_from = history.accepted_time = -math.inf
    for i in range(count - 1):
        spare[i] = abs(times[i + 1] - times[i])
    step = select(spare, count - 1, count // 2)
    _set_width(history, width_for(step), times[0])
    history.position = (times[0] - history.offset) / history.width % 1
    for i in range(count):
        if history.count and buckets.bucket_of(history, times[i]) != history.open_bucket:
            buckets.close(history, 0.0)
        buckets.add(history, values[i], times[i], ORDINARY)
    return step


@compiled
def wanted_width(history: History, time: float, step: float) -> float:
    if history.width > USUAL_WIDTH:
        return max(width_for(step), USUAL_WIDTH) if 0 < step < history.width / 3 else history.width
    span = time - buckets.start_of(history, history.first)
    for width in WIDTHS:
        is_multiple = width >= history.width and abs(width / history.width - round(width / history.width)) < 1e-6
        if width == USUAL_WIDTH or (is_multiple and span <= tuning.YOUNG_BUCKETS * width):
            return width
    return USUAL_WIDTH


@compiled
def rewrite(history: History, width: float, origin: float, words: np.ndarray) -> None:
    """`words` is room for a whole history. A wide bucket becomes the one narrow bucket that holds its middle."""
    first, count = buckets.oldest(history), min(history.end - buckets.oldest(history), REACH)
    old_width, old_offset, old_origin = history.width, history.offset, history.origin
    for i in range(count):
        words[i] = buckets.word_of(history, first + i)
    for i in range(count):
        history.buckets[buckets.slot_of(history, first + i)] = 0
    open_time = old_offset + (history.open_bucket + 0.5) * old_width
    _set_width(history, width, open_time)
    history.origin, history.open_bucket = origin, history.first
    history.total += history.count * (old_origin - origin)
    if width != old_width:
        history.position = 0.5 - (0.5 - history.position) * min(old_width / width, 1.0)
    whole = parts = 0
    for i in range(count):
        if words[i]:
            mean, least, most = buckets.unpack(old_origin, int(words[i]))
            parts += 1
            word = buckets.pack(origin, mean, least, most, int(words[i]) & buckets.MARKS)
            whole = buckets.merged(origin, whole, word, 1 / parts)
        middle = old_offset + (first + i + 0.5) * old_width
        bucket = buckets.bucket_of(history, middle)
        if whole and (i == count - 1 or buckets.bucket_of(history, middle + old_width) != bucket):
            buckets.store(history, bucket, whole)
            whole = parts = 0
