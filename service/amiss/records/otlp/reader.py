"""An OTLP export of metrics, in protobuf or JSON, as records of series."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from google.protobuf import json_format
from google.protobuf.message import DecodeError

from amiss.errors import Unreadable
from amiss.records.batch import Batch
from amiss.records.faults import too_many
from amiss.records.otlp import histograms
from amiss.records.otlp.histograms import QUANTILES, Histogram
from amiss.records.otlp.json_messages import NO_INTEGER, decode_request
from amiss.records.otlp.metrics_pb2 import Contents, EncodedOutlines, Outlines
from amiss.records.otlp.naming import (
    KINDS,
    Named,
    Reading,
    check_unpacked,
    count_key,
    name_encoded,
    name_json,
    quantile_key,
)
from amiss.records.pacing import TimeLimit, paced, slices
from amiss.records.prometheus.series import series_batch
from amiss.records.protobuf import Memo, check_size, outline
from amiss.settings import Limits

Quantiles = Sequence[float]
LatestQuantiles = Callable[[list[Histogram]], Sequence[Quantiles]]
"""For cumulative histograms, whose last points only the stream's owner knows."""

_NO_RECORDED_VALUE = 1
_PIECE = 2000
_BUCKETS = {"histogram": histograms.explicit_buckets, "exponential_histogram": histograms.exponential_buckets}


class Export(NamedTuple):
    batch: Batch
    points: np.ndarray
    """For each record, a number for the point that it came from."""


@dataclass
class _Records:
    bytes_left: int
    """For buckets and the keys of quantiles, of which a point may have many."""
    keys: list[str] = field(default_factory=list)
    columns: list[tuple[np.ndarray, ...]] = field(default_factory=list)
    """For each piece: the points' numbers, times, values, which end their series, and when their counters began."""
    problems: dict[int, str] = field(default_factory=dict)

    def spend(self, count: int) -> None:
        self.bytes_left -= count
        check_unpacked(self.bytes_left)


@dataclass
class _Points:
    """Some points of one kind."""

    numbers: np.ndarray
    keys: list[str]
    readings: np.ndarray
    messages: Sequence[Any]

    def __post_init__(self) -> None:
        self.times = self.column("time_unix_nano", np.uint64) / 1e9
        self.starts = self.column("start_time_unix_nano", np.uint64) / 1e9
        self.ended = (self.column("flags", np.int64) & _NO_RECORDED_VALUE).astype(bool)
        self.problems: dict[int, str] = {}
        self.refuse(self.times == 0, "has no time")
        self.refuse(self.readings == Reading.NO_TEMPORALITY, "is neither delta nor cumulative")
        self.refuse(self.readings == Reading.NO_NAME, "has no name")

    def column(self, name: str, kind: type) -> np.ndarray:
        return np.fromiter(map(attrgetter(name), self.messages), kind, len(self.messages))

    def refuse(self, which: np.ndarray, problem: str) -> None:
        self.problems |= {index: f"{self.keys[index][:200]} {problem}" for index in np.flatnonzero(which).tolist()}

    def as_rates(self, values: np.ndarray) -> np.ndarray:
        """A delta is divided by the time that it covers. The detector does as much for a cumulative total."""
        delta = (self.readings == Reading.DELTA) & ~self.ended
        if not delta.any():
            return values
        timed = (self.starts > 0) & (self.starts < self.times)
        self.refuse(delta & ~timed, "is a delta with no start time before its time, so it has no rate")
        with np.errstate(over="ignore"):
            return values / np.where(delta & timed, self.times - self.starts, 1)

    def add_to(self, records: _Records, keys: list[str], values: np.ndarray) -> None:
        """A record for each point."""
        records.problems |= {len(records.keys) + index: problem for index, problem in self.problems.items()}
        records.keys += keys
        starts = np.where(self.readings == Reading.CUMULATIVE, self.starts, np.nan)
        records.columns.append((self.numbers, self.times, values, self.ended, starts))

    def add_quantiles_to(self, records: _Records, found: Iterable[tuple[int, float, float]]) -> None:
        """From each point's index, quantile and value. One that counted nothing has none, which is no fault."""
        kept = [each for each in found if each[0] not in self.problems and (each[2] == each[2] or self.ended[each[0]])]
        at, values = np.array([each[0] for each in kept], int), np.array([each[2] for each in kept], float)
        records.spend(sum(len(self.keys[each[0]]) for each in kept))
        records.keys += [quantile_key(self.keys[index], quantile) for index, quantile, _ in kept]
        records.columns.append((self.numbers[at], self.times[at], values, self.ended[at], np.full(len(at), np.nan)))


def read_otlp(body: bytes, is_json: bool, limits: Limits, latest_quantiles: LatestQuantiles) -> Export:
    records = _Records(2 * limits.body_bytes, columns=[tuple(np.zeros(0, kind) for kind in "idd?d")])
    Memo.keep_within(limits)
    with TimeLimit(limits):
        decoded = (_decode_json if is_json else _decode_protobuf)(body, limits)
    for kind, points in _pieces(*decoded):
        if kind in ("gauge", "sum"):
            points.add_to(records, points.keys, points.as_rates(_numbers(points)))
        else:
            rates = points.as_rates(points.column("count", np.uint64).astype(float))
            found = (
                _of_summaries(points) if kind == "summary" else _of_histograms(points, kind, latest_quantiles, records)
            )
            points.add_to(records, list(map(count_key, points.keys)), rates)
            points.add_quantiles_to(records, found)
        if len(records.keys) > limits.records:
            raise too_many("records", limits)
    numbers, times, values, ended, starts = map(np.concatenate, zip(*records.columns, strict=True))
    ended[list(records.problems)] = False
    batch = series_batch(records.keys, times, values, ended, records.problems)
    batch.counter_starts = starts[~ended]
    return Export(batch, numbers[~ended])


def _decode_protobuf(body: bytes, limits: Limits) -> tuple[list[dict[str, Named]], dict[str, Sequence[Any]]]:
    """Each resource's keys, and all the points, by kind."""
    check_size(body, limits)
    try:
        merged = Contents.FromString(body).resource_metrics.scope_metrics.metrics
        points = {kind: getattr(merged, kind).data_points for kind in KINDS}
        outlines = outline(body, Outlines, EncodedOutlines).resource_metrics
        return _named(outlines, lambda *asked: name_encoded(asked), points, limits), points
    except DecodeError:
        raise Unreadable("the body is not an OTLP ExportMetricsServiceRequest in protobuf; check the sender") from None


def _decode_json(body: bytes, limits: Limits) -> tuple[list[dict[str, Named]], dict[str, Sequence[Any]]]:
    if len(body) > limits.values and max(body.count(b"{"), body.count(b",") / 2) > limits.values:
        raise too_many("values", limits)
    try:
        resources = decode_request(body).resource_metrics
        metrics = [metric for each in resources for scoped in each.scope_metrics for metric in scoped.metrics]
        points = {kind: list(chain.from_iterable(map(attrgetter(f"{kind}.data_points"), metrics))) for kind in KINDS}
        return _named(resources, name_json, points, limits), dict(points)
    except (ValueError, RecursionError, json_format.Error) as error:
        raise Unreadable(f"the body is not an OTLP ExportMetricsServiceRequest in JSON ({error})") from None


def _named(resources: Sequence[Any], name: Callable, points: dict[str, Any], limits: Limits) -> list[dict[str, Named]]:
    if max(len(resources), sum(map(len, points.values()))) > limits.records:
        raise too_many("records", limits)
    named, left = [], 2 * limits.body_bytes
    for resource in paced(resources):
        named.append(name(resource, 2 * limits.body_bytes))
        check_unpacked(left := left - sum(sum(map(len, each.keys)) for each in named[-1].values()))
    return named


def _pieces(resources: list[dict[str, Named]], points: dict[str, Sequence[Any]]) -> Iterator[tuple[str, _Points]]:
    before = 0
    for kind, messages in points.items():
        named = [resource[kind] for resource in resources if kind in resource]
        keys = list(chain.from_iterable(each.keys for each in named))
        readings = np.frombuffer(b"".join(each.readings for each in named), np.uint8)
        numbers = np.arange(before, before := before + len(keys))
        for piece in slices(len(keys), _PIECE):
            yield kind, _Points(numbers[piece], keys[piece], readings[piece], messages[piece])


def _numbers(points: _Points) -> np.ndarray:
    values = points.column("as_double", float)
    if np.isnan(values).any():
        integers = points.column("as_int", float)
        values = np.where(integers == NO_INTEGER, values, integers)
    return values


def _of_summaries(points: _Points) -> list[tuple[int, float, float]]:
    by_point = enumerate(point.quantile_values[:100] for point in points.messages)
    return [(index, each.quantile, each.value) for index, own in by_point for each in own if each.value is not None]


def _of_histograms(
    points: _Points, kind: str, latest_quantiles: LatestQuantiles, records: _Records
) -> list[tuple[int, float, float]]:
    found: dict[int, Quantiles] = dict.fromkeys(np.flatnonzero(points.ended).tolist(), histograms.NO_QUANTILES)
    cumulative: dict[int, Histogram] = {}
    each = zip(points.keys, points.times.tolist(), points.readings.tolist(), points.messages, strict=True)
    for index, (key, time, reading, point) in paced(enumerate(each)):
        if index in found or index in points.problems:
            continue
        try:
            edges, counts = _BUCKETS[kind](point)
        except (ValueError, DecodeError) as error:
            points.problems[index] = f"{key[:200]} {error}"
            continue
        records.spend(8 * len(counts))
        if reading == Reading.DELTA:
            found[index] = histograms.quantiles(edges, counts)
        else:
            cumulative[index] = Histogram(key, point.start_time_unix_nano / 1e9, time, edges, counts)
    if cumulative:
        found |= zip(cumulative, latest_quantiles(list(cumulative.values())), strict=True)
    return [(index, *pair) for index in sorted(found) for pair in zip(QUANTILES, found[index], strict=True)]
