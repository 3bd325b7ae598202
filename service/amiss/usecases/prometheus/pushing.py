"""Series that a sender pushes to a stream, by remote write or OTLP."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from amiss.errors import Conflict
from amiss.records.batch import Batch
from amiss.records.otlp.histograms import Histogram, latest_quantiles
from amiss.records.otlp.reader import Quantiles, read_otlp
from amiss.records.prometheus.remote_write import read_remote_write
from amiss.settings import Limits
from amiss.usecases.engine.definition import Definition
from amiss.usecases.engine.intake import Intake, take_in_series
from amiss.usecases.prometheus.last_points import LastPoints
from amiss.usecases.replies import Tally
from amiss.usecases.streams import feeding
from amiss.usecases.streams.operations import operation
from amiss.usecases.streams.owner import Owner
from amiss.usecases.streams.routing import Streams


class Exported(NamedTuple):
    tally: Tally
    rejected: int
    """Points, of which a histogram's has up to three records."""
    cause: str | None


def write(streams: Streams, name: str, body: bytes, history: bool = False, learn: bool = True) -> Tally:
    batch = read_remote_write(body, streams.limits)
    return feeding.feed(streams, name, partial(_take_in, batch), history=history, learn=learn).tally


def _take_in(batch: Batch, definition: Definition, limits: Limits, now: float) -> Intake:
    if definition.settings.query:
        raise Conflict("this stream asks Prometheus for its series; set its query to null, or send to another stream")
    return take_in_series(batch, definition, limits, now)


def export(
    streams: Streams, name: str, body: bytes, is_json: bool, history: bool = False, learn: bool = True
) -> Exported:
    batch, points = read_otlp(body, is_json, streams.limits, partial(streams.ask, name, _latest_quantiles, learn))
    faulty: list[int] = []

    def take_in(definition: Definition, limits: Limits, now: float) -> Intake:
        intake = _take_in(batch, definition, limits, now)
        faulty[:] = intake.batch.faults
        return intake

    fed = feeding.feed(streams, name, take_in, history=history, learn=learn)
    # The owner says how many more records it had no room for, but not which.
    without_room = fed.tally.skipped - len(faulty)
    rejected = len(np.unique(points[faulty])) + without_room
    return Exported(fed.tally, rejected and min(rejected, len(np.unique(points))), fed.last_error)


@operation(changes=False)
def _latest_quantiles(owner: Owner, remember: bool, histograms: Sequence[Sequence[Any]]) -> list[Quantiles]:
    last_points = LastPoints(owner)
    found: list[Quantiles] = [latest_quantiles(Histogram(*each), last_points, remember) for each in histograms]
    owner.count_memory()
    return found
