"""A stream's engine in memory, fed with plain arrays."""

import numpy as np

from amiss.records.batch import Batch
from amiss.settings import Limits
from amiss.usecases.engine.definition import Definition
from amiss.usecases.engine.engine import Engine
from amiss.usecases.engine.intake import Intake

NOW = 2e9


def engine_with(is_stored: bool = False, **settings: object) -> Engine:
    shape = {"key_field": "key", "time_field": "time", "fields": ["value"]}
    limits = Limits(keys=200_000, stream_memory_bytes=1 << 33)
    return Engine(Definition().changed(shape | settings), limits, is_stored=is_stored)


def feed(engine: Engine, times: np.ndarray, values: np.ndarray, keys: list[str] | None = None, **how: bool) -> list:
    """Gives the new versions of the alerts."""
    definition = engine.definition
    begun = definition if definition.started else definition.begun(["value"], True, definition.passed_over)
    engine.feed([Intake(begun, Batch(keys or ["a"] * len(times), times, values.reshape(-1, 1), {}))], NOW, **how)
    return engine.drain().alerts
