"""Prometheus remote write in batches of 2,000 series, beside the same records posted as JSON."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from operator import itemgetter

import numpy as np

from amiss.records.prometheus.series import key_of
from benchmarks.speed import rig
from benchmarks.speed.streams import START, STREAM, WARM_RECORDS, Measured, in_order, measure, staggered
from tests.support import remote_write as wire

BATCH = 2000
INTERVAL_SECONDS = 15
GAUGES = ("container_memory_working_set_bytes", "http_requests_in_flight", "go_memstats_heap_alloc_bytes")
COUNTERS = ("container_cpu_usage_seconds_total", "http_request_duration_seconds_count")

Sample = tuple[dict[str, str], int, float]


def run(seconds: int, quick: bool) -> None:
    costs = ("Worker, µs", "JSON's worker, µs", "Redis, µs", "Redis a key, KB")
    title = "Remote write, in samples a second, and processor time a sample"
    table = rig.Table(title, "Series", "Remote write", "As JSON", "Ratio", "Series at 15 s", *costs)
    cases = [("gauges", BATCH, GAUGES)]
    if not quick:
        cases += [("counters", BATCH, COUNTERS), ("of both kinds", 10 * BATCH, GAUGES + COUNTERS)]
    for kind, count, names in cases:
        fleet = [_labels(number, names) for number in range(count)]
        ours = _fed(fleet, {}, "prometheus", _as_remote_write, wire.MEDIA_TYPE)
        # A stream of JSON records cannot have counters and gauges in one field, so there a mix is all gauges.
        settings = {"key_field": "key", "time_field": "time", "counters": ["value"] if names is COUNTERS else []}
        json = _fed(fleet, settings, "records", _as_json, rig.JSON)
        ratio, sustained = rig.times(ours.per_second / json.per_second), ours.per_second * INTERVAL_SECONDS
        costs = (ours.worker_us, json.worker_us, ours.redis_us, ours.kilobytes_a_key)
        table.row(f"{count:,} {kind}", ours.per_second, json.per_second, ratio, sustained, *costs)


def _labels(number: int, names: Sequence[str]) -> dict[str, str]:
    pod, name = divmod(number, len(names))
    return {
        "__name__": names[name],
        "container": "server",
        "instance": f"10.42.{pod // 250}.{pod % 250}:8080",
        "job": "kubernetes-pods",
        "namespace": "production",
        "pod": f"checkout-7d9f8b6c54-{pod:05x}",
    }


def _fed(
    fleet: list[dict[str, str]], settings: object, path: str, encode: Callable[[list[Sample]], bytes], media_type: str
) -> Measured:
    steps = 64 if len(fleet) == BATCH else 16
    values = np.random.default_rng(0).normal(50, 5, (64 + WARM_RECORDS + steps, len(fleet)))
    counters = [labels["__name__"] in COUNTERS for labels in fleet]
    values = np.where(counters, values.cumsum(axis=0), values).round(4)

    def body(steps: Sequence[int], some: Sequence[int]) -> bytes:
        times = [(step, 1000 * (START + INTERVAL_SECONDS * step)) for step in steps]
        return encode([(fleet[one], at, values.item(64 + step, one)) for one in some for step, at in times])

    batches = [range(first, first + BATCH) for first in range(0, len(fleet), BATCH)]
    bodies = [body([WARM_RECORDS + step], some) for step in range(steps) for some in batches]
    with rig.amiss() as amiss:
        caller = rig.Caller(amiss.port)
        caller.send("PUT", STREAM, settings)
        for history in staggered(len(fleet)):
            caller.send("POST", f"{STREAM}/{path}?history=true", body(*history), media_type)
        send = partial(caller.send, "POST", f"{STREAM}/{path}", media_type=media_type)
        return measure(amiss, lambda: in_order(send, bodies, BATCH))


def _as_remote_write(samples: list[Sample]) -> bytes:
    by_series = groupby(samples, key=itemgetter(0))
    return wire.body(*(wire.series(labels, *(sample[1:] for sample in own)) for labels, own in by_series))


def _as_json(samples: list[Sample]) -> bytes:
    by_series = ((key_of(labels), own) for labels, own in groupby(samples, key=itemgetter(0)))
    return rig.as_json([{"key": key, "time": at, "value": value} for key, own in by_series for _, at, value in own])
