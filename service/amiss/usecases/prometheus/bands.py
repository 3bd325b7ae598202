"""A stream's latest bands, for Prometheus to scrape."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from amiss.records.pacing import paced
from amiss.records.prometheus.exposition import Bands, exposition, field_bands, series_bands
from amiss.usecases.engine import views
from amiss.usecases.streams.operations import operation
from amiss.usecases.streams.owner import Owner
from amiss.usecases.streams.routing import Streams

_VALUES_AT_A_TIME = 4000


def scrape(streams: Streams, name: str) -> Iterator[bytes]:
    """The owner only copies numbers, a few keys at a time, so that batches go on in between."""
    return exposition(list(paced(_pieces(streams, name))))


def _pieces(streams: Streams, name: str) -> Iterator[Bands]:
    start = 0
    while start is not None:
        keys, fields, numbers, holds_series, start = streams.ask(name, _latest, start)
        if keys:
            yield series_bands(keys, numbers) if holds_series else field_bands(keys, fields, numbers)


@operation(changes=False)
def _latest(owner: Owner, start: int) -> tuple[Any, ...]:
    """The last item is the row to go on from."""
    stop = start + _VALUES_AT_A_TIME // len(owner.definition.fields or [""]) + 1
    if start >= owner.engine.row_count:
        return [], [], None, False, None
    keys, fields, *band, score, alerting, to_limit = views.latest(owner.engine, start, stop, owner.followed)
    numbers = np.array(np.broadcast_arrays(*band, score[:, None], alerting[:, None], to_limit), float)
    return keys, fields, numbers, owner.definition.holds_series, stop if stop < owner.engine.row_count else None
