"""What made situations are built from, and the judge of the alerts on one."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy.signal import lfilter

from benchmarks.detection.suites import Series

MINUTE, HOUR, DAY = 60, 3600, 86_400
START = 1_767_571_200  # A Monday's midnight in UTC.


@dataclass
class Incident:
    start: int
    end: int
    """One past its last record."""
    within: int
    """Records in which its alert must open."""
    holds: bool = True
    """Whether the alert must last until the end, and then close soon."""
    alerts: int = 2
    """The most that it may open."""


@dataclass
class Situation:
    times: np.ndarray
    values: np.ndarray
    incidents: list[Incident] = field(default_factory=list)
    settled: float = 9 * DAY
    """Seconds after which other alerts count as false."""
    tolerated: int = 1
    settings: dict = field(default_factory=dict)


Kind = Callable[[np.random.Generator], Situation]


def draws(kinds: Iterable[Kind], seeds: Iterable[int]) -> Iterator[tuple[Situation, Series]]:
    """Each situation, and the same as a series that is named for its kind."""
    for make in kinds:
        for seed in seeds:
            situation = make(np.random.default_rng([seed, zlib.crc32(make.__name__.encode())]))
            n = len(situation.times)
            labels = np.zeros(n, bool)
            for incident in situation.incidents:
                labels[rows(incident)] = True
            values, times = situation.values.reshape(n, -1).astype(float), situation.times.astype(float)
            yield situation, Series(make.__name__, values, 0, labels, times, situation.settings)


def faults(situation: Situation, spans: list[tuple[int, int | None]]) -> list[str]:
    """What is wrong with alerts that opened and closed at these records."""
    times = situation.times
    opened, closed = (
        np.array([(start, len(times) if end is None else end) for start, end in spans], int).reshape(-1, 2).T
    )
    is_false, found = times[opened] - times[0] >= situation.settled, []
    closing = max(30, round(10 * MINUTE / np.median(np.diff(times))))
    for incident in situation.incidents:
        is_own = (opened >= incident.start) & (opened < max(incident.end, incident.start + incident.within + 1))
        nested = sum(incident.start < other.start < incident.end for other in situation.incidents)
        is_false &= ~is_own
        checks = {"missed": not is_own.any()}
        if is_own.any():
            checks |= {
                "late": opened[is_own][0] - incident.start > incident.within,
                "flaps": is_own.sum() > incident.alerts * (1 + nested),
                "closed while it lasted": incident.holds and closed[is_own][-1] < incident.end - 1,
                "closed late": incident.holds and closed[is_own][-1] > incident.end + closing,
            }
        found += [fault for fault, is_so in checks.items() if is_so][:1]
    return found + ["false alerts"] * int(is_false.sum() > situation.tolerated)


def clock(random: np.random.Generator, days: float, steps: Iterable[int] = (60, 120, 300)) -> np.ndarray:
    step = random.choice(list(steps))
    return START + step * np.arange(int(days * DAY / step))


def during(times: np.ndarray, day: float, hour: float, minutes: float, within: float = 5, **more) -> Incident:
    """`within` is in minutes too, and is two records at least."""
    begins, step = START + (24 * day + hour) * HOUR, times[1] - times[0]
    start, end = (int(np.searchsorted(times, moment)) for moment in (begins, begins + minutes * MINUTE))
    return Incident(start, end, max(round(within * MINUTE / step), 2), **more)


def rows(incident: Incident) -> slice:
    return slice(incident.start, incident.end)


def weekday(random: np.random.Generator, week: int) -> int:
    """A day from Tuesday to Thursday."""
    return 7 * week + int(random.integers(1, 4))


def wander(random: np.random.Generator, n: int, memory: float = 0.9) -> np.ndarray:
    """Noise of unit variance, with this correlation from one record to the next."""
    shocks = random.normal(size=n) * np.sqrt(1 - memory**2)
    shocks[0] = random.normal()
    return lfilter([1], [1, -memory], shocks)


def activity(random: np.random.Generator, times: np.ndarray, days_off: Iterable[int] = (5, 6)) -> np.ndarray:
    """From 0 at night to 1 around a working day's early afternoon."""
    hours, noon, half = times / HOUR % 24, random.uniform(12, 15), random.uniform(6, 8.5)
    wave = np.cos(np.pi / 2 * np.minimum(np.abs(hours - noon) / half, 1)).clip(0) ** random.uniform(0.4, 2)
    return wave * np.where(np.isin((times - START) // DAY % 7, list(days_off)), random.uniform(0.25, 0.8), 1)


def traffic(random: np.random.Generator, times: np.ndarray, contrast: float | None = None) -> np.ndarray:
    busy = 1 + activity(random, times) * (contrast or random.uniform(3, 25))
    mood = np.exp(random.uniform(0.015, 0.04) * wander(random, len(times), random.uniform(0.7, 0.95)))
    return random.poisson(10 ** random.uniform(1.9, 2.8) * busy * mood).astype(float)


def latency(random: np.random.Generator, n: int) -> np.ndarray:
    return random.lognormal(4, 1) * np.exp(random.uniform(0.02, 0.09) * wander(random, n, random.uniform(0, 0.85)))
