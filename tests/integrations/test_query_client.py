"""Range queries, of a real Prometheus and of one that fails."""

import gzip
import json
import math

import numpy as np
import pytest

from amiss.settings import Limits, PrometheusAccess
from amiss.usecases.prometheus import paging
from amiss.usecases.prometheus.client import Prometheus, Unanswered
from amiss.usecases.prometheus.reader import Reader
from tests.support.processes import free_port
from tests.support.prometheus import prometheus, stand_in

START = 1_700_000_040


def pages_of(url, steps, query="load", limits=None, **access):
    client = Prometheus(PrometheusAccess(url, **access), limits or Limits())
    return list(Reader(client, query, 60, START).pages(START + 60 * steps))


def records(pages):
    batches = [page.batch for page in pages]
    return [each for batch in batches for each in zip(batch.times, batch.keys, batch.values[:, 0], strict=True)]


def test_a_real_prometheus_gives_every_step_once_past_its_limits_on_points_and_samples(tmp_path):
    noise = np.random.default_rng(0).normal(size=12_001).tolist()
    samples = [(START + 60 * step, value) for step, value in enumerate(noise)]
    whole, brief = 'load{host="a\\"é"}', 'load{host="b"}'
    past = {whole: samples, brief: samples[:100]}
    with prometheus(tmp_path, past=past, flags=["--query.max-samples=10050", "--query.lookback-delta=30s"]) as real:
        pages = pages_of(real.url, 12_000)
        expected = [(time, key, value) for key, own in past.items() for time, value in own[1:]]
        assert records(pages) == sorted(expected)
        # It is missed at its third step away, and given up a day after its first.
        assert [page.batch.missing_keys for page in pages if page.batch.missing_keys] == [{brief: START + 6120}]
        assert [page.batch.ended_keys for page in pages if page.batch.ended_keys] == [{brief: START + 6000 + 86_400}]
        assert records(pages_of(real.url, 1, "sum(load)")) == [(START + 60, "{}", 2 * noise[1])]
        assert records(pages_of(real.url, 5, "load * 0 / 0 or vector(1) / 0")) == []
        with pytest.raises(Unanswered, match=r"400 .*parse error"):
            pages_of(real.url, 5, "rate(load")
        with pytest.raises(Unanswered, match=r"404 .*/api/v1"):
            pages_of(f"{real.url}/api/v1", 5)


def test_pages_are_bounded_and_a_series_is_missed_once_wherever_they_are_cut(monkeypatch):
    monkeypatch.setattr(paging, "_SAMPLES_A_PAGE", 6)
    for end in range(1, 9):
        gone_at = START + 60 * end
        with stand_in(a=lambda time: math.nan, b=lambda time, at=gone_at: 0 if time < at else None) as server:
            pages = pages_of(server.url, 10)
        assert [end for page in pages for end in page.batch.missing_keys.items()] == [("b", gone_at + 120)]
        assert records(pages) == [(time, "b", 0) for time in range(START + 60, gone_at, 60)]
        assert pages[0].last < pages[-1].last == START + 60 * 10


def test_the_first_page_is_bounded_though_the_series_have_ended(monkeypatch):
    monkeypatch.setattr(paging, "_SAMPLES_A_PAGE", 100)
    with stand_in(**dict.fromkeys("abcd", lambda time: 0 if time <= START + 60 * 90 else None)) as server:
        client = Prometheus(PrometheusAccess(server.url), Limits())
        assert [matrix.present.sum() for matrix in paging.matrices(client, "load", START, START + 6000, 60)] == [
            100,
            100,
            100,
            60,
        ]


def test_an_answer_past_the_limit_on_bytes_is_asked_for_in_smaller_pages():
    with stand_in(a=float) as server:
        assert len(records(pages_of(server.url, 500, limits=Limits(body_bytes=2000)))) == 500


def test_gzip_warnings_infos_and_native_histograms():
    result = [{"metric": {}, "values": [[START + 60, "2"]]}, {"metric": {"a": "b"}, "histograms": [[START, {}]]}]
    body = json.dumps(
        {
            "status": "success",
            "data": {"result": result},
            "warnings": ["a store is down"],
            "infos": ["metric might not be a counter"],
        }
    )
    with stand_in() as server:
        server.instead = lambda _: (200, gzip.compress(body.encode()), ("Content-Encoding", "gzip"))
        (page,) = pages_of(server.url, 1)
    assert records([page]) == [(START + 60, "{}", 2)]
    for warning, words in zip(page.warnings, ["store is down", "not be a counter", "histogram_quantile"], strict=True):
        assert words in warning


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("hang", "AMISS_MAX_QUERY_SECONDS"),
        ("close", "broke off"),
        ((200, b"<html>Sign in</html>"), "check the URL"),
        ((200, {"status": "success", "data": {"result": [{"values": [[1, "x"]]}]}}), "not in the form"),
        ((200, {"status": "success", "data": {"result": [{"values": [[1], [2]]}]}}), "not in the form"),
        ((200, {"status": "success", "data": {"result": [{}, {}, {}]}}), "AMISS_MAX_KEYS"),
        ((200, b"junk", ("Content-Encoding", "gzip")), "broke off"),
        ((200, {"status": "success", "isPartial": True, "data": {"result": []}}), "partial answer"),
        ((302, b"", ("Location", "/elsewhere")), "redirects"),
        ((503, b"Service Unavailable"), "503 .Service Unavailable"),
        ((422, {"status": "error", "error": "too many samples"}), "too many samples"),
    ],
)
def test_a_failure_names_its_cause(reply, cause):
    with stand_in() as server:
        server.instead = lambda _: reply
        with pytest.raises(Unanswered, match=cause):
            pages_of(server.url, 1, limits=Limits(keys=2, query_seconds=0.2 if reply == "hang" else 30))
    assert (server.asked[0]["partial_response"], server.asked[0]["deny_partial_response"]) == ("false", "1")


def test_credentials_are_sent_and_never_repeated():
    with stand_in() as server:
        server.instead = lambda _: (401, f"{server.asked[-1]['headers']} {'p@ss' * (len(server.asked) == 1)}".encode())
        with pytest.raises(Unanswered, match="401") as basic:
            pages_of(server.url.replace("//", "//me:p%40ss@") + "/prefix", 1)
        with pytest.raises(Unanswered, match="401") as bearer:
            pages_of(server.url, 1, token="t0ken", tenant="team-x")
    first, second = (asked["headers"] for asked in server.asked)
    assert (server.asked[0]["path"], first["Authorization"]) == ("/prefix/api/v1/query_range", "Basic bWU6cEBzcw==")
    assert (second["Authorization"], second["X-Scope-OrgID"]) == ("Bearer t0ken", "team-x")
    with pytest.raises(Unanswered, match="cannot be reached") as refused:
        pages_of(f"http://me:p%40ss@127.0.0.1:{free_port()}", 1)
    said = f"{basic.value} {bearer.value} {refused.value}"
    assert "Authorization: Basic …" in said
    assert not [secret for secret in ("p@ss", "p%40ss", "bWU6cEBzcw", "team-x", "t0ken") if secret in said]
