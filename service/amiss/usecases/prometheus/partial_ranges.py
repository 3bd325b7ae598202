"""A pod's rate climbs for one range after the pod starts, and falls for one range after it ends.

Neither says anything about the pod. A fall is known to be the last only when the series leaves, so it has to wait.
All arrays are (steps, series).
"""

import numpy as np

_FAR_BELOW = 0.8
NEVER = np.iinfo(np.int32).max


def first_climbs(values: np.ndarray, arrivals: np.ndarray, range_steps: int) -> np.ndarray:
    """The values with which a series appears, for as long as they only rise, within one range."""
    climbs, latest, rises = arrivals.copy(), arrivals, values[1:] > values[:-1]
    for later in range(1, range_steps):
        latest = latest[:-1] & rises[later - 1 :]
        climbs[later:] |= latest
    return climbs


def falls(values: np.ndarray, range_steps: int) -> np.ndarray:
    """The values that may be part of a last fall. That of a bursty counter can rise a little on its way down."""
    highest, fallen = np.full(values.shape, np.nan), np.zeros(values.shape, bool)
    for later in range(1, range_steps + 1):
        np.fmax(highest[later:], values[:-later], out=highest[later:])
    fallen[1:] = values[1:] < values[:-1]
    return fallen | (values < _FAR_BELOW * highest)


def release_steps(known: np.ndarray, present: np.ndarray, waiting: np.ndarray, range_steps: int) -> np.ndarray:
    """The step at which each value is judged, or NEVER.

    One that is `waiting` goes with the next that is not, or when its series has lasted for another range.
    """
    steps = np.arange(len(known), dtype=np.int32)[:, None]

    def next_of(marked: np.ndarray) -> np.ndarray:
        return np.minimum.accumulate(np.where(marked, steps, NEVER)[::-1], axis=0)[::-1]

    release = np.minimum(next_of(known & ~waiting), steps + range_steps)
    return np.where(known & (release < next_of(~present)), release, NEVER)
