import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from opentelemetry.exporter.otlp.proto.common.metrics_encoder import encode_metrics
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.metrics.view import (
    ExplicitBucketHistogramAggregation,
    ExponentialBucketHistogramAggregation,
    View,
)

from amiss.errors import TooLarge, Unreadable
from amiss.records.otlp.histograms import latest_quantiles
from amiss.records.otlp.reader import read_otlp
from amiss.records.prometheus.series import labels_of
from amiss.settings import Limits
from tests.support.otlp import CUMULATIVE, DELTA, START, export, metric, point, resource


def read_body(body, as_json, seen, **limits):
    def latest(histograms):
        return [latest_quantiles(each, seen, remember=True) for each in histograms]

    return read_otlp(body, as_json, Limits(**limits), latest)


@pytest.fixture(params=[False, True], ids=["protobuf", "json"])
def read(request):
    seen = {}
    return lambda *resources, **limits: (
        read_body(export(*resources, as_json=request.param), request.param, seen, **limits).batch
    )


def values(batch):
    return {batch.keys[index]: batch.values[index, 0] for index in batch.usable()}


def test_each_kind_of_number_is_a_level_a_total_or_a_rate(read):
    batch = read(
        resource(
            metric("total", "sum", point(20, as_int=7), temporality=CUMULATIVE, is_monotonic=True),
            metric("zero", "gauge", point(20, as_double=0), point(20, {"a": "b"}, as_int=0)),
            metric("delta", "sum", point(20, since=10, as_double=50), temporality=DELTA, is_monotonic=True),
        ),
        resource(
            metric("depth", "sum", point(20, as_int=-3), temporality=CUMULATIVE),
            metric("wait", "summary", point(20, count=4, quantile_values=[{"quantile": 0.9, "value": 2}])),
        ),
    )
    rest = {"wait_count": 4, 'wait{quantile="0.9"}': 2}
    assert values(batch) == {"total": 7, "zero": 0, 'zero{a="b"}': 0, "delta": 5, "depth": -3} | rest
    assert set(np.array(batch.keys)[~np.isnan(batch.counter_starts)]) == {"total", "wait_count"}
    assert set(batch.times) == {START + 20}


def test_a_key_has_all_that_tells_sources_apart_and_no_command_line(read):
    source = {"service.name": "shop", "host": "a", "telemetry.sdk.version": "1", "process.command_args": ["-p", "pw"]}
    own = {"host": "b", "ok": True, "code": 200, "list": [1.5, "x"], "map": {"k": b"\xff"}, "none": "", "__name__": "n"}
    (key,) = read(resource(metric("http.active", "gauge", point(1, own, as_int=1)), labels=source, scope="flask")).keys
    named = {"__name__": "http.active", "service.name": "shop", "host": "a", "otel.scope.name": "flask"}
    typed = {"ok": "true", "code": "200", "list": '[1.5,"x"]', "map": '{"k":"ff"}'}
    assert labels_of(key) == named | typed | {"exported_host": "b", "exported___name__": "n"}


def test_a_point_with_no_recorded_value_ends_its_series(read):
    gone = point(5, flags=1)
    batch = read(resource(metric("a", "gauge", gone), metric("b", "histogram", gone, temporality=DELTA)))
    assert batch.keys == []
    assert batch.ended_keys == dict.fromkeys(["a", "b_count", 'b{quantile="0.5"}', 'b{quantile="0.99"}'], START + 5)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (metric("x", "gauge", point(1)), "not a finite number"),
        (metric("x", "gauge", point(1, as_double=math.inf)), "not a finite number"),
        (metric("x", "gauge", point(-START, as_int=1)), "no time"),
        (metric("", "gauge", point(1, as_int=1)), "no name"),
        (metric("", "histogram", point(1), temporality=DELTA), "no name"),
        (metric("x", "sum", point(1, as_int=1)), "neither delta nor"),
        (metric("x", "sum", point(1, since=-START, as_int=1), temporality=DELTA), "no start time"),
        (metric("x", "histogram", point(1, bucket_counts=[1], explicit_bounds=[1]), temporality=DELTA), "one more"),
        (metric("x", "histogram", point(1, bucket_counts=[1] * 3, explicit_bounds=[2, 1]), temporality=DELTA), "rise"),
        (
            metric(
                "x",
                "exponential_histogram",
                point(1, positive={"offset": 5000, "bucket_counts": [1]}),
                temporality=CUMULATIVE,
            ),
            "largest number",
        ),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_bad_point_spoils_only_itself(read, bad, cause):
    batch = read(resource(bad, metric("good", "gauge", point(1, as_int=3))))
    (fault,) = batch.faults.values()
    assert cause in fault.message
    assert values(batch) == {"good": 3}


def test_a_cumulative_histogram_gives_the_quantiles_of_what_is_new(read):
    def quantiles(seconds, counts, since=0):
        one = point(seconds, since=since, count=sum(counts), bucket_counts=counts, explicit_bounds=[10, 20])
        found = values(read(resource(metric("h", "histogram", one, temporality=CUMULATIVE))))
        assert found.pop("h_count") == sum(counts)
        return list(found.values())

    assert quantiles(1000, [5000, 0, 0]) == []
    assert quantiles(1010, [5000, 100, 0]) == quantiles(1010, [5000, 100, 0]) == [15, 19.9]
    assert quantiles(1005, [5000, 50, 0]) == quantiles(1020, [5000, 100, 0]) == []
    assert quantiles(1030, [5000, 100, 7]) == [20, 20]
    assert quantiles(1040, [6000, 100, 7], since=1035) == pytest.approx(
        [10 * 0.5 * 6107 / 6000, 10 + (0.99 * 6107 - 6000) / 10]
    )
    assert quantiles(1050, [10, 0, 0], since=1035) == []
    assert quantiles(1060, [20, 0, 0], since=1060) == [5, 9.9]


@pytest.mark.parametrize(
    "aggregation",
    [ExponentialBucketHistogramAggregation(), ExplicitBucketHistogramAggregation(np.geomspace(0.1, 1e5, 200).tolist())],
    ids=["exponential", "explicit"],
)
def test_the_sdks_histograms_give_numpys_quantiles_as_their_buckets_widen(aggregation):
    reader, seen, random = InMemoryMetricReader(), {}, np.random.default_rng(0)
    provider = MeterProvider([reader], views=[View(instrument_name="h", aggregation=aggregation)])
    histogram = provider.get_meter("test").create_histogram("h")
    for median, spread in [(10, 0.05), (10, 0.5), (1000, 0.3), (2, 0.3)]:
        sample = [*random.lognormal(math.log(median), spread, 1000), *[0] * 20]
        for value in sample:
            histogram.record(value)
        batch = read_body(encode_metrics(reader.get_metrics_data()).SerializeToString(), False, seen).batch
        assert batch.values[1:, 0] == pytest.approx(np.quantile(sample, [0.5, 0.99]), rel=0.05)
    provider.shutdown()


def test_an_exponential_histogram_may_count_negative_values_and_zeros(read):
    def found(seconds, below, zeros):
        one = point(seconds, count=1, zero_count=zeros, negative={"offset": 1, "bucket_counts": below})
        return list(values(read(resource(metric("h", "exponential_histogram", one, temporality=CUMULATIVE)))).values())

    assert found(1, [0, 100], 0)[1:] == [-6, -4.04]
    assert found(2, [0, 100], 10)[1:] == [0, 0]
    assert found(3, [0, 100, 100], 10)[1:] == [-12, -8.08]


def test_json_may_give_integers_bare_and_enums_by_name_and_has_ids_in_hex():
    one = '{"timeUnixNano": 2000000000, "asInt": 4, "exemplars": [{"traceId": "5B8E"}], "new": 1}'
    total = f'{{"aggregationTemporality": "AGGREGATION_TEMPORALITY_CUMULATIVE", "dataPoints": [{one}]}}'
    body = f'{{"resourceMetrics": [{{"scopeMetrics": [{{"metrics": [{{"name": "a", "sum": {total}}}]}}]}}]}}'
    assert values(read_body(body.encode(), True, {}).batch) == {"a": 4}


@settings(max_examples=400)
@given(st.booleans(), st.lists(st.tuples(st.integers(0, 2000), st.binary(min_size=1, max_size=2)), max_size=3))
def test_a_request_is_read_soundly_or_refused_for_its_damage(as_json, damage):
    buckets = {"count": 3, "bucket_counts": [1, 2], "explicit_bounds": [1]}
    metrics = [
        metric("a", "sum", point(1, {"k": [1]}, as_int=1), temporality=DELTA),
        metric("b", "histogram", point(1, **buckets), temporality=CUMULATIVE),
        metric("c", "exponential_histogram", point(1, scale=1, positive={"bucket_counts": [1]}), temporality=DELTA),
    ]
    body = bytearray(whole := export(resource(*metrics, labels={"h": "a"}), as_json=as_json))
    for at, insert in damage:
        body[at % len(body) : at % len(body) + len(insert)] = insert
    try:
        batch, points = read_body(bytes(body), as_json, {})
    except Unreadable:
        assert body != whole
    else:
        assert len(batch.keys) == len(batch.times) == len(batch.values) == len(batch.counter_starts) == len(points)
        assert np.isfinite(batch.values[batch.usable()]).all()


def test_limits_are_checked(read):
    assert read().keys == []
    with pytest.raises(TooLarge, match="AMISS_MAX_RECORDS"):
        read(resource(metric("a", "gauge", *[point(1, as_int=1)] * 4)), records=3)
    with pytest.raises(TooLarge, match="AMISS_MAX_VALUES"):
        read(*[{}] * 110_000, values=1000)
