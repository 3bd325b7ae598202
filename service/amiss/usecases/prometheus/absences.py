"""What it means that a series has left a query's answer: an outage, the end of a pod, or its usual coming and going."""

import math
from collections.abc import Set
from typing import NamedTuple

import msgspec

from amiss.usecases.engine.endings import is_pod, outage_seconds

_MEMORY_SECONDS, _MOST_SERIES = 15 * 86_400, 1000
# A series is intermittent if it has been away this often, or for this long in all.
_OFTEN, _LONG_SECONDS = 4, 6 * 3600
# How long an intermittent series' alerts stay open while it is away.
_INTERMITTENT_STEPS = 15
_GONE_SECONDS, _FEWEST_OCCASIONS, _TURNOVER_SHARE = 3600, 3, 0.1


class Departures(NamedTuple):
    """Series that have left the answer at one step."""

    keys: list[str]
    since: int
    remaining: int
    """How many series are still in the answer."""
    down: Set[str] = frozenset()
    """Those of the keys whose targets are still there, but fail their scrapes."""
    in_gap: bool = False


class Absences(msgspec.Struct, omit_defaults=True):
    """It is stored with each step. All times are those of steps."""

    past: dict[str, list[tuple[int, int | None]]] = {}
    """By key, when its latest absences began and ended."""
    missing_at: dict[str, float] = {}
    """By key, when to report an outage, unless it is back by then."""
    ended_at: dict[str, float] = {}
    """By key, when to give up on it."""
    turnover: bool = False
    """Whether series keep leaving for good, as pods do, whatever their labels."""
    turnover_since: float = 0
    """The step after which that has been as it is."""

    @property
    def next_due(self) -> float:
        return min([math.inf, *self.missing_at.values(), *self.ended_at.values()])

    def note_returns(self, keys: list[str], time: int) -> None:
        for key in keys:
            self.missing_at.pop(key, None)
            self.ended_at.pop(key, None)
            if key in self.past and self.past[key][-1][1] is None:
                self.past[key][-1] = self.past[key][-1][0], time

    def note_departures(self, departures: Departures, step: int, silent_after: float | None = None) -> None:
        keys, since, remaining, down, in_gap = departures
        if silent_after:  # Its owner has said which absences matter: all that last so long.
            if not in_gap:
                self.missing_at |= dict.fromkeys(keys[: _MOST_SERIES - len(self.missing_at)], since + silent_after)
            return
        self.ended_at |= dict.fromkeys(keys, since)
        # Pods end in the usual way only if their targets have gone, and if they leave some other series behind.
        if not (others := [key for key in keys if key in down or not remaining or not is_pod(key)]):
            return
        if in_gap:
            room = max(_MOST_SERIES - len(self.ended_at) + len(keys), 0)
            self.ended_at |= {key: since + outage_seconds(key) for key in others[:room]}
            return
        self._update_turnover(since, remaining)
        for key in others:
            if key not in self.past and len(self.past) >= _MOST_SERIES:
                continue
            earlier = self.past.get(key, [])
            self.past[key] = [*earlier[1 - _OFTEN :], (since, None)]
            if len(earlier) >= _OFTEN or sum((end or since) - start for start, end in earlier) >= _LONG_SECONDS:
                self.ended_at[key] = since + _INTERMITTENT_STEPS * step
            elif key in down or not self.turnover:
                self.missing_at[key], self.ended_at[key] = since, since + outage_seconds(key)

    def take_due(self, time: int) -> tuple[dict[str, float], dict[str, float]]:
        """The keys that are now missing, and those that have now ended."""
        missing, ended = (
            {key: float(time) for key in due if due[key] <= time} for due in (self.missing_at, self.ended_at)
        )
        self.missing_at = {key: due for key, due in self.missing_at.items() if key not in missing}
        self.ended_at = {key: due for key, due in self.ended_at.items() if key not in ended}
        return missing, ended

    def _update_turnover(self, now: int, remaining: int) -> None:
        oldest = now - _MEMORY_SECONDS
        recent = ((key, [each for each in absences if each[0] > oldest]) for key, absences in self.past.items())
        self.past = {key: absences for key, absences in recent if absences}
        latest = (absences[-1] for absences in self.past.values())
        gone = [start for start, end in latest if end is None and start <= now - _GONE_SECONDS]
        # One outage takes many series at once, so they must have left in several different hours.
        occasions = len({start // _GONE_SECONDS for start in gone})
        self.turnover = occasions >= _FEWEST_OCCASIONS and len(gone) >= _TURNOVER_SHARE * min(remaining, _MOST_SERIES)
