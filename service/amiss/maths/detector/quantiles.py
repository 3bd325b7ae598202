"""Order statistics without allocation."""

import numpy as np

from amiss.maths.detector import tuning
from amiss.maths.detector.compiled import compiled, indices

# The golden ratio varies the place within each stride, so that the sample does not follow a season.
_SAMPLED_PLACES = np.array([i + i * 0.618034 % 1 for i in range(tuning.QUANTILE_SAMPLE)])


@compiled
def select(values: np.ndarray, count: int, rank: int) -> float:
    """The value of that rank, from 0, among the first `count`, which it reorders. This is quickselect.

    >>> float(select(np.array([5.0, 1, 4, 2, 3]), 5, 1))
    2.0
    """
    low, high = 0, count
    while True:
        pivot, smaller = values[(low + high) // 2], low
        # Every value is swapped, because a branch here would be mispredicted half of the time.
        for i in indices(low, high):
            value, place = values[i], np.uint64(smaller)
            values[i], values[place] = values[place], value
            smaller += value < pivot
        if rank < smaller:
            high = smaller
            continue
        for i in indices(low := smaller, high):
            value, place = values[i], np.uint64(low)
            values[i], values[place] = values[place], value
            low += not value > pivot
        if rank < low:
            return pivot


@compiled
def quantile(values: np.ndarray, count: int, share: float) -> float:
    """Of the first `count` values, or of an even sample of many. It is 0 if there are none. It reorders them."""
    if count > tuning.QUANTILE_SAMPLE:
        stride = count / tuning.QUANTILE_SAMPLE
        for i in range(tuning.QUANTILE_SAMPLE):
            other = int(_SAMPLED_PLACES[i] * stride)
            values[i], values[other] = values[other], values[i]
        count = tuning.QUANTILE_SAMPLE
    return select(values, count, int(share * (count - 1) + 0.25)) if count else 0.0


@compiled
def push(values: np.ndarray, count: int, value: float, is_wanted: bool = True) -> int:
    """Appends a value if it is wanted and not NaN, and returns the new count. It has no branch to mispredict."""
    values[np.uint64(count)] = value
    return count + ((value == value) & is_wanted)


@compiled
def insert(values: np.ndarray, count: int, value: float) -> int:
    """Into the first `count` values, which are in rising order. Returns the new count."""
    for place in range(count):
        values[place], value = min(values[place], value), max(values[place], value)
    values[count] = value
    return count + 1
