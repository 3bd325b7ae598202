"""Intervals of time that may repeat. Those that do go by the wall clock, so they stay put when the clocks change."""

from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np

_DAY = 86_400
_PERIODS = {None: (0, 0), "daily": (_DAY, 0), "weekly": (7 * _DAY, 0), "monthly": (0, 1), "yearly": (0, 12)}
"""In seconds or in months."""
_QUARTER_HOUR = 900  # Clocks change only on a quarter of an hour.


class Recurrences:
    """q intervals, each from its first occurrence on. Methods take and give Unix seconds; `which` picks intervals."""

    def __init__(self, starts: np.ndarray, ends: np.ndarray, repeats: Sequence[str | None], timezone: str) -> None:
        self._timezone = timezone
        self._seconds, self._months = np.array([_PERIODS[repeat] for repeat in repeats], int).reshape(-1, 2).T
        self._repeats = self._seconds + self._months > 0
        self._first, self._last = starts, np.where(self._repeats, np.inf, ends)
        self._starts = starts + self._repeats * self._offsets(starts)
        self._lengths = ends + self._repeats * self._offsets(ends) - self._starts

    def in_force(self, first: float, last: float) -> np.ndarray:
        """Which have begun by `last`, and are not over for good by `first`."""
        return (self._first <= last) & (self._last > first)

    def cover(self, which: np.ndarray, times: np.ndarray) -> np.ndarray:
        """(n, len(which)): whether each time is in an occurrence."""
        clock = self._on_clock(which, times)
        starts = self._start_of(which, self._number_at(which, clock))
        return (starts <= clock) & (clock < starts + self._lengths[which])

    def latest_ends(self, which: np.ndarray, now: float) -> np.ndarray:
        """Of the occurrences that began last."""
        numbers = self._number_at(which, self._on_clock(which, np.array([now]))[0])
        return self._from_clock(which, self._start_of(which, numbers) + self._lengths[which])

    def between(self, number: int, first: float, last: float) -> np.ndarray:
        """(m, 2): the starts and ends of one interval's occurrences in that time."""
        which = np.array([number])
        earliest, latest = self._number_at(which, self._on_clock(which, np.array([first, last])))[:, 0]
        starts = self._start_of(which, np.arange(earliest, latest + 1))
        edges = self._from_clock(which, np.column_stack([starts, starts + self._lengths[number]]))
        return edges[(edges[:, 0] <= last) & (edges[:, 1] > first)]

    def _number_at(self, which: np.ndarray, clock: np.ndarray) -> np.ndarray:
        """Of the occurrence that began last, or 0 before the first."""
        starts, seconds, months = self._starts[which], self._seconds[which], self._months[which]
        numbers = np.floor((clock - starts) / np.where(seconds, seconds, np.inf)).astype(int)
        if months.any():
            numbers = np.where(months, (_month_of(clock) - _month_of(starts)) // np.maximum(months, 1), numbers)
            numbers -= self._start_of(which, numbers) > clock
        return np.maximum(numbers, 0)

    def _start_of(self, which: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        starts, months = self._starts[which], self._months[which]
        if months.any():
            first = _month_of(starts)
            month = first + numbers * months
            day, time_of_day = np.divmod(starts - _start_of_month(first), _DAY)
            # A month that is too short for the day has it on its last.
            midnight = np.minimum(_start_of_month(month) + day * _DAY, _start_of_month(month + 1) - _DAY)
            starts = np.where(months, midnight + time_of_day, starts)
        return starts + numbers * self._seconds[which]

    def _on_clock(self, which: np.ndarray, times: np.ndarray) -> np.ndarray:
        repeats = self._repeats[which]
        return times[:, None] + repeats * (self._offsets(times)[:, None] if repeats.any() else 0)

    def _from_clock(self, which: np.ndarray, clock: np.ndarray) -> np.ndarray:
        return clock - self._repeats[which] * self._offsets(clock - self._offsets(clock))

    def _offsets(self, times: np.ndarray) -> np.ndarray:
        quarters, places = np.unique(times // _QUARTER_HOUR, return_inverse=True)
        return np.array([_offset(self._timezone, quarter) for quarter in quarters.tolist()])[places]


@lru_cache(4096)
def _offset(timezone: str, quarter: float) -> float:
    offset = datetime.fromtimestamp(min(max(quarter * _QUARTER_HOUR, 0), 2**37), ZoneInfo(timezone)).utcoffset()
    return offset.total_seconds() if offset else 0.0


def _month_of(clock: np.ndarray) -> np.ndarray:
    return (clock // _DAY).astype(int).astype("datetime64[D]").astype("datetime64[M]").astype(int)


def _start_of_month(months: np.ndarray) -> np.ndarray:
    return months.astype("datetime64[M]").astype("datetime64[D]").astype(int) * _DAY
