"""The CPU that limits, looking ahead and outliers add to feeding: the engine's, without HTTP, parsing or Redis."""

import time
from collections.abc import Iterator

import numpy as np

from benchmarks.forecasts.filling import CEILING, DAY, START
from benchmarks.forecasts.streams import engine_with, feed
from tests.support.engines import copy_keys

_HISTORY_DAYS, _LIVE_SECONDS = 7, 6 * 3600
_MADE_KEYS, _GROUP, _FILLING_SHARE = 500, 50, 0.01


def compare(keys: int, step: int) -> Iterator[str]:
    """Every key has a ceiling and 49 peers, half have a daily season, and one in a hundred fills within days.

    The keys' histories are copies of 500, each in memory of its own.
    """
    rng, names = np.random.default_rng(0), [f"{number // _GROUP},{number % _GROUP}" for number in range(keys)]
    base, swing, phase = rng.uniform([20, -10, 0], [60, 10, 1], (_MADE_KEYS, 3)).clip(0).T
    fills = np.arange(_MADE_KEYS) % round(1 / _FILLING_SHARE) == 0
    slope = fills * (CEILING - base - swing) / rng.uniform(8, 12, _MADE_KEYS)
    added = {"ceiling": CEILING, "peers": ["disk"], "outliers": True}
    engines = [engine_with(True, key_field=["job", "disk"], **each) for each in ({}, added)]

    def values_at(moments: np.ndarray, count: int) -> np.ndarray:
        days = moments[:, None] / DAY
        made = base + slope * days + swing * np.sin(2 * np.pi * (days + phase))
        return made[:, np.arange(count) % _MADE_KEYS] + rng.normal(0, 0.5, (len(days), count))

    for moments in np.array_split(np.arange(0.0, _HISTORY_DAYS * DAY, step), _HISTORY_DAYS * 12):
        times, values = START + moments.repeat(_MADE_KEYS), values_at(moments, _MADE_KEYS)
        for engine in engines:
            feed(engine, times, values, names[:_MADE_KEYS] * len(moments), history=True)
    for engine in engines:
        copy_keys(engine, names)
    seconds = np.zeros(2)
    for moment in range(_HISTORY_DAYS * DAY, _HISTORY_DAYS * DAY + _LIVE_SECONDS, step):
        values, times = values_at(np.array([moment]), keys), np.full(keys, float(START + moment))
        for which, engine in enumerate(engines):
            began = time.process_time()
            feed(engine, times, values, names)
            seconds[which] += time.process_time() - began
    without, with_all = 1e6 * seconds / keys / (_LIVE_SECONDS / step)
    yield f"{keys:,} keys, {step} s apart: {without:.2f} µs a record, and {with_all:.2f} µs with ceilings and outliers"
    warned = len(engines[1].open_alerts.open["forecast"])
    yield f"  that is {with_all / without - 1:.1%} more; {warned:,} keys are warned of"
