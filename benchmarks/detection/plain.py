"""Plain faults in real series: stretches that are moved well outside what the series shows at that time of day."""

from dataclasses import replace

import numpy as np

from amiss.maths.detector import Settings
from benchmarks.detection.made.kit import DAY, HOUR, MINUTE, Incident, Situation, rows
from benchmarks.detection.replay import opening_rows, replay
from benchmarks.detection.suites import Series

_FIRST_DAY, _LAST_DAY, _DAYS_APART = 9, 37, 3.5


def with_plain_faults(series: Series, seed: int, outages: float = 0) -> tuple[Situation, Series] | None:
    """Into the first field, a few days apart, where no label is near. It is None for a series that is too short.

    `outages` is the share of faults that are a fall to zero instead, where the series has never been near it.
    """
    random, times = np.random.default_rng([seed, len(series.values)]), series.times
    if times is None or times[-1] - times[0] < (_FIRST_DAY + 1) * DAY or (np.diff(times) < 0).any():
        return None
    n = int(np.searchsorted(times, times[0] + _LAST_DAY * DAY))
    times, clean, labels = times[:n], series.values[:n, 0], series.labels[:n]
    values, faults = series.values[:n].copy(), []
    for day in np.arange(_FIRST_DAY, (times[-1] - times[0]) / DAY - 1, _DAYS_APART):
        begins = times[0] + (day + random.random()) * DAY
        ends = begins + 25 * MINUTE * (4 * HOUR / (25 * MINUTE)) ** random.random()
        start, end, before, after = np.searchsorted(times, [begins, ends, begins - 2 * HOUR, ends + HOUR])
        if end - start < 3 or start < series.history or labels[before:after].any():
            continue
        first = np.searchsorted(times, begins - 14 * DAY)
        is_alike = (times[first:start] - begins + HOUR) % DAY <= ends - begins + 2 * HOUR
        low, high = np.nanquantile(clean[first:start][is_alike], [0.005, 0.995])
        margin, (least, most) = random.uniform(0.5, 2) * (high - low), np.nanquantile(clean[start:end], [0.1, 0.9])
        can_fall = low - margin - (most - least) >= 0 or clean.min() < 0
        shift = low - margin - most if can_fall and random.random() < 0.5 else high + margin - least
        if high > low:
            values[start:end, 0] += shift * np.minimum(
                np.linspace(0, 2, end - start + 1)[1:] + (random.random() < 0.5), 1
            )
            if outages and random.random() < outages and np.nanmin(clean[first:start]) > 0.1 * np.nanmedian(clean):
                values[start:end, 0] = 0
            faults.append(Incident(int(start), int(end), within=int(end - start - 1), holds=False))
    changed = replace(series, values=values, times=times, labels=labels)
    return (Situation(times, values, faults, settled=np.inf), changed) if faults else None


def caught(series: Series, seed: int, settings: Settings) -> np.ndarray:
    """The faults in which an alert opened, and all of them. Each is put into the clean series by itself."""
    faulty, hits = with_plain_faults(series, seed), []
    for fault in faulty[0].incidents if faulty else ():
        values = np.vstack([series.values[: fault.start], faulty[1].values[rows(fault)]])
        results = replay(replace(series, values=values, times=series.times[: fault.end]), settings)
        hits.append((opening_rows(results) >= fault.start).any())
    return np.array([sum(hits), len(hits)], int)
