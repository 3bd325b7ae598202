"""`amiss backtest --config`, and `--against`."""

import gzip
import time

import numpy as np
import pytest

from tests.support.backtests import save_csv
from tests.support.prometheus import stand_in
from tests.support.streams import telemetry, trouble

STREAMS = """\
x-hosts: &hosts {key_field: host, time_field: time}
streams:
  cpu: {<<: *hosts, fields: [cpu]}
  latency: {<<: *hosts, fields: [ms], unit: ms}
"""
# Both fields of host a fail together, and hours later the latency of b does.
RECORDS = [
    *telemetry(400, "ab"),
    *trouble(10, "a", 400, cpu=200, ms=300),
    *telemetry(10, "b", 1, 400),
    *telemetry(300, "ab", 2, 410),
    *trouble(10, "b", 710),
]


@pytest.fixture
def saved(tmp_path):
    def save(text, name="streams.yaml"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


@pytest.fixture
def data(tmp_path):
    return save_csv(tmp_path / "hosts.csv", RECORDS)


def pages_of(outcome):
    return [(page["streams"], page["suspects"][0]["key"]) for page in outcome["incidents"] if page["page"]]


def test_the_streams_of_a_scope_share_their_pages(backtest, outcome, saved, data):
    data.with_suffix(".gz").write_bytes(gzip.compress(data.read_bytes()))
    together = outcome("--config", saved(STREAMS), data.with_suffix(".gz"))
    assert pages_of(together) == [(["cpu", "latency"], "a"), (["latency"], "b")]
    assert (together["warnings"], together["streams"]["latency"]["pages"]) == ([], 2)
    assert backtest("--config", saved(STREAMS), data)[1].endswith("3 alerts in 2 incidents, of which 2 would page.\n")
    assert outcome("--config", saved(STREAMS.replace("unit: ms", "scope: other")), data)["pages"] == 3


def test_only_the_pages_that_differ_are_listed(backtest, outcome, saved, data):
    old = saved(STREAMS, "old.yaml")
    assert backtest("--config", old, "--against", old, data)[1] == "Pages: 0 added, 0 removed, 0 moved, 2 the same.\n"
    new = saved(STREAMS.replace("unit: ms", "rules: [{match: b, page: never}]"))
    against = outcome("--config", new, "--against", old, data)["against"]
    assert ([page["suspects"][0]["key"] for page in against["removed"]], against["same"]) == (["b"], 1)
    assert (
        backtest("--config", old, "--against", new, data)[1].splitlines()[1].startswith("added   2023-11-15 10:03:20")
    )
    later = outcome("--config", saved(STREAMS.replace("unit: ms", "alert_after: 5")), "--against", old, data)
    (moved,) = later["against"]["moved"]
    assert (moved["paged_time_before"], moved["paged_time"]) == ("2023-11-15T10:03:20Z", "2023-11-15T10:07:20Z")


def test_a_stream_is_replayed_as_the_service_would_have_it_or_the_difference_is_told(outcome, saved, data):
    text = "streams: {unkeyed: {time_field: time}, bare: {}, asking: {query: up}, following: {model: m}}"
    result = outcome("--config", saved(text), data)
    assert {name: counts["keys"] for name, counts in result["streams"].items()} == {"unkeyed": 1, "bare": 2}
    for told in ("bare: key_field was found to be ['host']", "asking is left out", "following is left out"):
        assert any(told in warning for warning in result["warnings"])


def test_each_query_is_asked_of_prometheus_and_an_empty_one_is_left_out(backtest, outcome, saved):
    now, noise = time.time(), np.random.default_rng(0).normal(size=5000)
    load = lambda at: 50 + noise[at // 60 % 5000] + 100 * (now - 3600 < at < now - 3000)  # noqa: E731
    empty = 200, {"status": "success", "data": {"resultType": "matrix", "result": []}}
    config = saved("streams: {fine: {query: load}, coarse: {query: load, step: 2m}, none: {query: absent}}")
    with stand_in(load=load) as prometheus:
        prometheus.instead = lambda times: empty if prometheus.asked[-1]["query"] != "load" else None
        flags = "--prometheus", prometheus.url, "--days", 0.5
        result = outcome("--config", config, *flags)
        assert "no stream can be backtested" in backtest("--config", saved("streams: {a: {query: b}}"), *flags)[2]
    assert {name: counts["records"] for name, counts in result["streams"].items()} == {"fine": 720, "coarse": 360}
    assert [(sorted(streams), key) for streams, key in pages_of(result)] == [(["coarse", "fine"], "load")]
    assert "stream none is left out" in result["warnings"][-1]


@pytest.mark.parametrize("flags", [("--sensitivity", "low"), ("--report", "out.html"), ("--season", "auto")])
def test_flags_that_the_file_would_overrule_are_refused(backtest, saved, data, flags):
    status, _, errors = backtest("--config", saved(STREAMS), data, *flags)
    assert (status, f"{flags[0]} cannot be used with --config" in errors) == (2, True)
