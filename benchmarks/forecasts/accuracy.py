"""A day ahead on the KPI and WSD series, against "as yesterday"."""

import resource
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from amiss.records.times import iso_seconds
from amiss.usecases.engine import forecasts
from benchmarks.detection.suites import Series, load
from benchmarks.forecasts.streams import engine_with, feed

DAY, BUCKET, LEVEL = 86_400, 600, 0.9
_BUCKETS, _MOST_ORIGINS = DAY // BUCKET, 8
_BETWEEN_ORIGINS = 2 * DAY + 3 * 3600
Peer = Callable[[np.ndarray, float], np.ndarray]
"""From two weeks of ten-minute means that end at a time, to the next day's."""


class Marks(NamedTuple):
    error: float
    """Over that of "as yesterday"."""
    coverage: float
    seconds: float
    """Of CPU, for one forecast."""


def series_of(data: Path, half: int) -> list[Series]:
    return [each for suite in ("kpi", "wsd") for each in load(data, suite)[half::2] if len(_origins(each))]


def mark(series: Series, peer: Peer | None = None, origins: int = _MOST_ORIGINS) -> Marks:
    times, values, engine, fed = series.times, series.values[:, 0], engine_with(), 0
    errors, inside, seconds = np.zeros(2), [], []
    for origin in _origins(series)[:origins]:
        first, last = times.searchsorted([origin, origin + DAY])
        if peer:
            past = _means(times, values, origin - 14 * DAY, 14 * _BUCKETS)
            past = np.interp(np.arange(len(past)), (past == past).nonzero()[0], past[past == past])
            began, expected = _cpu_seconds(), peer(past, origin)
            seconds.append(_cpu_seconds() - began)
        else:
            feed(engine, times[fed:first], values[fed:first], history=True)
            fed, began = first, _cpu_seconds()
            reply = forecasts.of_key(engine, "a", origin + DAY - times[first - 1], LEVEL)
            seconds.append(_cpu_seconds() - began)
            ahead, field = list(map(iso_seconds, reply["times"])), reply["fields"]["value"]
            each, low, high = (np.interp(times[first:last], ahead, field[part]) for part in ("expected", "low", "high"))
            expected = _means(times[first:last], each, origin)
            inside += ((low <= values[first:last]) & (values[first:last] <= high)).tolist()
        misses = np.abs([expected, _means(times, values, origin - DAY)] - _means(times, values, origin))
        errors += misses[:, ~np.isnan(misses).any(axis=0)].sum(axis=1)
    return Marks(errors[0] / errors[1], np.mean(inside or np.nan), np.mean(seconds))


def summary(name: str, marks: list[Marks]) -> Iterator[str]:
    errors, coverage, seconds = np.array(marks).T
    error = np.exp(np.log(errors).mean())
    yield f"{name}: {len(marks)} series, error {error:.3f}, {1000 * seconds.mean():,.1f} ms a forecast"
    if not np.isnan(coverage).all():
        low, high = np.quantile(coverage, [0.1, 0.9])
        yield f"  the {LEVEL:.0%} band holds {coverage.mean():.1%}; in four series of five, {low:.0%} to {high:.0%}"


def _origins(series: Series) -> np.ndarray:
    return np.arange((series.times[0] + 14 * DAY) // BUCKET * BUCKET, series.times[-1] - DAY, _BETWEEN_ORIGINS)


def _means(times: np.ndarray, values: np.ndarray, start: float, count: int = _BUCKETS) -> np.ndarray:
    first, last = times.searchsorted([start, start + count * BUCKET])
    buckets = ((times[first:last] - start) // BUCKET).astype(int)
    with np.errstate(invalid="ignore"):
        return np.bincount(buckets, values[first:last], count) / np.bincount(buckets, minlength=count)


def _cpu_seconds() -> float:
    """With that of child processes, in which Prophet fits."""
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
