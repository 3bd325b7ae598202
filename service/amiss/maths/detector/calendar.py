"""When a time zone's clocks change."""

from datetime import datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np

from amiss.maths.detector.contract import Settings
from amiss.maths.detector.grid import Calendar
from amiss.maths.detector.tuning import DAY

_DAYS_BACK, _DAYS_AHEAD = 90, 15
_QUARTER_HOUR = 900  # Clocks change only on a quarter of an hour.


def calendars(settings: Settings, times: np.ndarray) -> np.ndarray:
    """A `Calendar` as of each time."""
    found = np.empty(len(times), Calendar.dtype)
    found[:] = settings.period, -np.inf, 0, np.inf
    if settings.timed and settings.timezone != "UTC":
        for place, time in enumerate(times.tolist()):
            for moment, shift in _changes_around(settings.timezone, int(time // DAY)):
                if moment <= time:
                    found["last_change"][place], found["shift"][place] = moment, shift
                else:
                    found["next_change"][place] = min(found["next_change"][place], moment)
    return found


@lru_cache(4096)
def _changes_around(timezone: str, today: int) -> list[tuple[float, float]]:
    """Each one's moment, and how far ahead of the new time the clocks were before it."""
    changes = []
    for day in range(today - _DAYS_BACK, today + _DAYS_AHEAD):
        before, after = _offset(timezone, day * DAY), _offset(timezone, (day + 1) * DAY)
        if before != after:
            moments = (day * DAY + _QUARTER_HOUR * quarter for quarter in range(1, 97))
            changes.append((next(each for each in moments if _offset(timezone, each) == after), before - after))
    return changes


@lru_cache(4096)
def _offset(timezone: str, time: float) -> float:
    offset = datetime.fromtimestamp(min(max(time, 0), 2**37), ZoneInfo(timezone)).utcoffset()
    return offset.total_seconds() if offset else 0.0
