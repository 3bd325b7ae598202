"""OTLP into a stream, from the real SDK and by hand."""

import gzip
import math
import shutil
import subprocess
from pathlib import Path
from unittest.mock import ANY

import pytest
import requests
from google.protobuf.json_format import Parse
from google.rpc.status_pb2 import Status
from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceResponse
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.metrics.view import ExponentialBucketHistogramAggregation, View
from opentelemetry.sdk.resources import Resource

from amiss.records.prometheus.series import labels_of
from tests.support.needs import needed
from tests.support.otlp import CUMULATIVE, DELTA, START, export, metric, point, resource

PROTOBUF, JSON = "application/x-protobuf", "application/json"


def post(api, stream, *metrics, **more):
    body = export(resource(*metrics))
    reply = api.send("POST", f"{stream}/otlp/v1/metrics", data=body, type=PROTOBUF, **more)
    assert (reply.status_code, reply.headers["Content-Type"]) == (200, PROTOBUF)
    return ExportMetricsServiceResponse.FromString(reply.content)


def values(api, stream, key):
    return [record["values"]["value"] for record in api.get(f"{stream}/key", key=key)["recent"]]


@pytest.mark.parametrize("temporality", ["cumulative", "delta"])
def test_the_sdk_needs_only_an_endpoint(api, stream, monkeypatch, temporality):
    api.put(stream, {})
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"{api.url}{stream}/otlp")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE", temporality)
    reader = PeriodicExportingMetricReader(OTLPMetricExporter(), math.inf)
    fine = View(instrument_name="size", aggregation=ExponentialBucketHistogramAggregation())
    provider = MeterProvider([reader], Resource.create({"service.name": "shop"}), views=[fine])
    meter = provider.get_meter("checkout")
    orders, queue, level = (
        meter.create_counter("orders"),
        meter.create_up_down_counter("queue"),
        meter.create_gauge("level"),
    )
    wait, size = meter.create_histogram("wait"), meter.create_histogram("size")
    for typical in (30, 30, 600):
        orders.add(5, {"paid": True})
        queue.add(-2)
        level.set(typical)
        for _ in range(10):
            wait.record(typical)
            size.record(typical)
        provider.force_flush()
    found = {}
    for key in api.get(f"{stream}/keys")["keys"]:
        labels = labels_of(key["key"])
        assert (labels["service.name"], labels["otel.scope.name"]) == ("shop", "checkout")
        found[labels["__name__"] + labels.get("quantile", "")] = values(api, stream, key["key"])
    provider.shutdown()
    assert (found.pop("level"), found.pop("queue")) == ([30, 30, 600], [-2, -4, -6])
    assert (found.pop("wait0.5"), found.pop("wait0.99")) == ([37.5, 37.5, 625], [49.75, 49.75, 747.5])
    assert found.pop("size0.5") + found.pop("size0.99") == pytest.approx([30, 30, 600] * 2, rel=0.03)
    assert found.keys() == {"orders", "wait_count", "size_count"}
    assert found["wait_count"][-1] == pytest.approx(2 * found["orders"][-1], rel=0.01)


@pytest.mark.parametrize("temporality", ["cumulative", "delta"])
def test_the_node_sdk_loses_only_the_gauge_that_is_not_a_number(api, stream, temporality):
    folder = Path(__file__).with_name("node")
    node = needed((folder / "node_modules").exists() and shutil.which("node"), "The Node SDK (make node)")
    api.put(stream, {})
    subprocess.run([node, folder / "export.js", f"{api.url}{stream}/otlp/v1/metrics", temporality], check=True)
    found = {}
    for key in api.get(f"{stream}/keys")["keys"]:
        labels = labels_of(key["key"])
        found[labels["__name__"] + labels.get("quantile", "")] = values(api, stream, key["key"])
    assert (found.pop("level"), found.pop("ratio"), found.pop("wait0.5")) == ([30, 30, 600], [0.5], [37.5, 37.5, 625])
    assert found.pop("size0.5") == pytest.approx([30, 30, 600], rel=0.03)
    assert found["wait_count"][-1] == pytest.approx(found["orders"][-1] / 5, rel=0.2)


def test_totals_and_deltas_of_one_name_give_the_same_rates_on_any_worker(anywhere, stream):
    anywhere.put(stream, {})
    for step, total in enumerate([100, 150, 250, 250], 1):
        seconds = 10 * min(step, 3)  # The last request is sent again.
        buckets = {"count": total, "bucket_counts": [100, total - 100, 0], "explicit_bounds": [10, 20]}
        added = point(seconds, {"as": "delta"}, since=seconds - 10, as_int=50 * min(step - 1, 2))
        reply = post(
            anywhere,
            stream,
            metric("sent", "sum", point(seconds, as_int=total), temporality=CUMULATIVE, is_monotonic=True),
            metric("sent", "sum", added, temporality=DELTA, is_monotonic=True),
            metric("wait", "histogram", point(seconds, **buckets), temporality=CUMULATIVE),
        )
        assert not reply.HasField("partial_success")
    assert values(anywhere, stream, "sent") == values(anywhere, stream, "wait_count") == [None, 5, 10]
    assert values(anywhere, stream, 'sent{as="delta"}') == [0, 5, 10]
    assert values(anywhere, stream, 'wait{quantile="0.5"}') == [5, 15, 15]
    assert [anywhere.get(stream)[count] for count in ("records", "late")] == [15, 5]


@pytest.mark.parametrize("at_a_time", [1, 5])
def test_a_sum_with_a_new_start_time_has_no_rate_there_though_its_total_did_not_fall(api, stream, at_a_time):
    api.put(stream, {})
    samples = [(10, 0, 100), (20, 0, 200), (60, 38, 220), (70, 38, 320), (80, 38, 420)]
    points = [point(seconds, since=since, as_int=total) for seconds, since, total in samples]
    for first in range(0, 5, at_a_time):
        some = points[first : first + at_a_time]
        post(api, stream, metric("sent", "sum", *some, temporality=CUMULATIVE, is_monotonic=True))
    assert values(api, stream, "sent") == [None, 10, None, 10, 10]


def test_a_sender_may_change_between_deltas_and_totals(api, stream):
    def send(steps, temporality):
        counts = {step: 50 * (step if temporality == CUMULATIVE else 1) + step % 3 for step in steps}
        points = [point(10 * step, since=10 * step - 10, as_int=count) for step, count in counts.items()]
        post(api, stream, metric("sent", "sum", *points, temporality=temporality, is_monotonic=True))

    api.put(stream, {})
    for first, temporality in [(1, DELTA), (301, CUMULATIVE), (1, DELTA), (601, CUMULATIVE), (901, DELTA)]:
        send(range(first, first + 300), temporality)
        assert values(api, stream, "sent")[-1] == pytest.approx(5, rel=0.1)
    assert api.get(f"{stream}/alerts")["alerts"] == []


def test_partial_success_counts_points_in_either_encoding(api, stream):
    api.put(stream, {})
    ahead = point(START, count=1, bucket_counts=[1, 0], explicit_bounds=[1])
    metrics = [metric("a", "gauge", point(1, as_int=1), point(2)), metric("b", "histogram", ahead, temporality=DELTA)]
    partial = post(api, stream, *metrics).partial_success
    assert (partial.rejected_data_points, "a day ahead" in partial.error_message) == (2, True)
    zipped = {"type": f"{JSON}; charset=utf-8", "headers": {"Content-Encoding": "gzip"}}
    reply = api.post(
        f"{stream}/otlp/v1/metrics", data=gzip.compress(export(resource(*metrics), as_json=True)), **zipped
    )
    assert reply == {"partialSuccess": {"rejectedDataPoints": "2", "errorMessage": ANY}}
    assert api.post(f"{stream}/otlp/v1/metrics", {}) == {}
    assert (api.get(stream)["records"], api.get(stream)["keys"]) == (1, 1)


def test_a_refusal_names_its_cause_as_the_sender_expects(api, stream):
    def refusal(body):
        reply = requests.post(f"{api.url}{stream}/otlp/v1/metrics", body, headers={"Content-Type": PROTOBUF})
        assert reply.headers["Content-Type"] == PROTOBUF
        return reply.status_code, Status.FromString(reply.content).message

    status, cause = refusal(b"")
    assert (status, "PUT" in cause) == (404, True)
    api.put(stream, {})
    status, cause = refusal(b"\x0a\x7f")
    assert (status, "protobuf" in cause) == (400, True)
    reply = requests.post(f"{api.url}{stream}/otlp/v1/metrics", json={"resourceMetrics": 1})
    assert (reply.status_code, reply.headers["Content-Type"]) == (400, JSON)
    assert "resourceMetrics" in Parse(reply.text, Status()).message
    assert PROTOBUF in api.refusal(415, "POST", f"{stream}/otlp/v1/metrics", data=b"x", type="text/plain")
