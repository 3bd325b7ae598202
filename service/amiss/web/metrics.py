"""Prometheus metrics. Workers count into shared files, so any of them can answer for all."""

import os
import time
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from prometheus_client import REGISTRY, CollectorRegistry, Counter, Histogram, generate_latest, multiprocess
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from amiss.errors import Unavailable
from amiss.store.workers import Report
from amiss.usecases.replies import Tally
from amiss.usecases.streams import managing
from amiss.web.model_metrics import drift_gauges
from amiss.web.service import Service

_SHARED = "PROMETHEUS_MULTIPROC_DIR" in os.environ

_SECONDS = (0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60)

_REQUESTS = Counter("amiss_requests", "Requests answered", ["operation", "status"])
_LATENCY = Histogram("amiss_request_duration_seconds", "Time to answer a request", ["operation"], buckets=_SECONDS)
_ERRORS = Counter("amiss_errors", "Requests answered with a problem", ["status"])
_FITS = Counter("amiss_fits", "Trainings and clusterings that ended", ["kind", "outcome"])
_TALLIES = {
    "records": Counter("amiss_records", "Records scored or learned from", ["source"]),
    "flagged": Counter("amiss_flags", "Records flagged", ["source"]),
    "skipped": Counter("amiss_records_skipped", "Records and samples that could not be used", ["source"]),
    "late": Counter("amiss_records_late", "Records older than their key's last", ["source"]),
    "alerts_opened": Counter("amiss_alerts_opened", "Anomaly alerts opened", ["source"]),
}
_HELD: dict[str, tuple[str, Callable[[Report], float]]] = {
    "amiss_owned_streams": ("Streams in this replica's memory", lambda worker: worker.streams),
    "amiss_stream_memory_bytes": ("What they hold, once their keys are mature", lambda worker: worker.memory_bytes),
    "amiss_stream_memory_limit_bytes": ("The budgets of its workers", lambda worker: worker.budget_bytes),
    "amiss_stream_load": ("Cores that they take, estimated from their records", lambda worker: worker.load),
    "amiss_streams_without_room": ("Streams that lack memory", lambda worker: len(worker.shortages)),
}


def count_request(operation: str, status: int, seconds: float) -> None:
    _labelled(_REQUESTS, operation, status).inc()
    _labelled(_LATENCY, operation).observe(seconds)
    if status >= 400:
        _labelled(_ERRORS, status).inc()


def count_records(source: str, tally: Tally) -> None:
    for counter, count in zip(_tallies_of(source), tally, strict=True):
        if count:
            counter.inc(count)


def count_fit(kind: str, outcome: str) -> None:
    _labelled(_FITS, kind, outcome).inc()


def exposition(service: Service) -> bytes:
    counted = REGISTRY
    if _SHARED:
        multiprocess.MultiProcessCollector(counted := CollectorRegistry())
    return generate_latest(counted) + generate_latest(_StoredState(service))


class _StoredState(Collector):
    """Read from Redis at each scrape. Every replica reports the same, but for what its own workers hold."""

    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterator[Metric]:
        up = 1
        try:
            health = self._service.redis.health()
            statuses, reports = managing.statuses(self._service.streams), self._service.streams.report()
            of_models = list(drift_gauges(self._service.drift))
        except Unavailable:
            up = 0
        yield GaugeMetricFamily("amiss_redis_up", "Whether Redis would take a write", up)
        if not up:
            return
        # A size that Redis does not tell has no sample.
        yield GaugeMetricFamily("amiss_redis_memory_bytes", "Memory that Redis uses", health["used_memory"])
        yield GaugeMetricFamily("amiss_redis_max_memory_bytes", "Its limit; 0 for none", health["max_memory"])
        own = [report for report in reports if report.replica == self._service.settings.replica]
        for name, (meaning, amount) in _HELD.items():
            yield GaugeMetricFamily(name, meaning, sum(map(amount, own)))
        for count, meaning in (("open_alerts", "Alerts that are open"), ("keys", "Keys that a stream holds")):
            gauge = GaugeMetricFamily(f"amiss_{count}", meaning, labels=["stream"])
            for name, status in statuses.items():
                gauge.add_metric([name], status.counts[count])
            yield gauge
        meaning = "When a usable record last arrived, or the query was last answered, in Unix time; 0 if never"
        success = GaugeMetricFamily("amiss_stream_last_success_seconds", meaning, labels=["stream"])
        blind = GaugeMetricFamily("amiss_stream_blind", "Whether the stream cannot see", labels=["stream"])
        for name, status in statuses.items():
            success.add_metric([name], status.last_success or status.last_arrival or 0)
            blind.add_metric([name], bool(status.blindness(time.time())))
        yield from (success, blind, *of_models)


@cache
def _labelled(metric: Counter | Histogram, *labels: object) -> Any:
    """Looking up a label set costs more than counting."""
    return metric.labels(*labels)


@cache
def _tallies_of(source: str) -> list[Counter]:
    return [_TALLIES[count].labels(source) for count in Tally._fields]
