"""The CPU that limits and looking ahead add to feeding. It is the engine's alone, without HTTP, parsing or Redis."""

import time
from collections.abc import Iterator

import numpy as np

from benchmarks.forecasts.filling import CEILING, DAY, START
from benchmarks.forecasts.streams import engine_with, feed

_HISTORY_DAYS, _HISTORY_STEP, _LIVE_SECONDS = 7, 600, 6 * 3600
_FILLING_SHARE = 0.01


def compare(keys: int, step: int) -> Iterator[str]:
    """Every key has a ceiling, half have a daily season, and one in a hundred fills within days."""
    rng, names = np.random.default_rng(0), [f"disk-{number}" for number in range(keys)]
    base, swing, phase = rng.uniform(20, 60, keys), rng.uniform(-10, 10, keys).clip(0), rng.random(keys)
    slope = (np.arange(keys) < _FILLING_SHARE * keys) * (CEILING - base - swing) / rng.uniform(8, 12, keys)
    engines, seconds = [engine_with(True), engine_with(True, ceiling=CEILING)], np.zeros(2)

    def values_at(days: np.ndarray) -> np.ndarray:
        days = days[:, None]
        return base + slope * days + swing * np.sin(2 * np.pi * (days + phase)) + rng.normal(0, 0.5, (len(days), keys))

    for days in np.split(np.arange(0, _HISTORY_DAYS * DAY, _HISTORY_STEP) / DAY, _HISTORY_DAYS * 12):
        values = values_at(days)
        for engine in engines:
            feed(engine, (START + DAY * days).round().repeat(keys), values, names * len(days), history=True)
    for moment in range(_HISTORY_DAYS * DAY, _HISTORY_DAYS * DAY + _LIVE_SECONDS, step):
        values, times = values_at(np.array([moment / DAY])), np.full(keys, float(START + moment))
        for which, engine in enumerate(engines):
            began = time.process_time()
            feed(engine, times, values, names)
            seconds[which] += time.process_time() - began
    without, with_limits = 1e6 * seconds / keys / (_LIVE_SECONDS / step)
    yield f"{keys:,} keys, {step} s apart: {without:.2f} µs a record, and {with_limits:.2f} µs with a ceiling"
    warned = len(engines[1].open_alerts.open["forecast"])
    yield f"  that is {with_limits / without - 1:.0%} more; {warned} keys are warned of"
