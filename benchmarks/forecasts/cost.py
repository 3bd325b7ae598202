"""The CPU that limits, looking ahead and outliers add to feeding, with HTTP and Redis left out."""

import time
from collections.abc import Iterator

import numpy as np
import orjson

from amiss.records.formats import JSON, read_records
from amiss.usecases.engine.engine import Engine
from amiss.usecases.engine.intake import take_in
from benchmarks.forecasts.filling import CEILING, DAY, START
from benchmarks.forecasts.streams import NOW, engine_with, feed
from tests.support.engines import copy_keys

_HISTORY_DAYS, _LIVE_SECONDS = 7, 6 * 3600
_MADE_KEYS, _GROUP, _FILLING_SHARE = 500, 50, 0.01


def compare(keys: int, step: int, unevenness: float) -> Iterator[str]:
    """Every key has a ceiling and 49 peers, which differ by `unevenness`. One in a hundred fills within days.

    The keys' histories are copies of 500, each in memory of its own.
    """
    rng, names = np.random.default_rng(0), [f"{number // _GROUP},{number % _GROUP}" for number in range(keys)]
    base, swing, phase = rng.uniform([20, -10, 0], [50, 10, 1], (_MADE_KEYS // _GROUP, 3)).clip(0).repeat(_GROUP, 0).T
    base *= rng.lognormal(0, unevenness, _MADE_KEYS)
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
    reading, warned = _reading(engines[0], names, values), len(engines[1].open_alerts.open["forecast"])
    yield f"  that is {with_all / without - 1:.1%} more for the engine; {warned:,} keys are warned of"
    yield f"  with {reading:.2f} µs for reading the JSON, it is {(with_all - without) / (without + reading):.1%} more"


def _reading(engine: Engine, names: list[str], values: np.ndarray) -> float:
    """The least of several tries, in microseconds a record."""
    rows = ((*name.split(","), START, value) for name, value in zip(names, values[0].round(4).tolist(), strict=True))
    body, tries = orjson.dumps([dict(zip(("job", "disk", "time", "value"), row, strict=True)) for row in rows]), []
    for _ in range(5):
        began = time.process_time()
        take_in(read_records(body, JSON, engine.limits)[0], engine.definition, engine.limits, NOW)
        tries.append(time.process_time() - began)
    return 1e6 * min(tries) / len(names)
