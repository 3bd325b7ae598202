"""Outages, pods that end and gaps in scraping, in a real Prometheus and a real VictoriaMetrics."""

import time

import msgspec
import numpy as np
import pytest

from amiss.errors import Unusable
from amiss.records.times import iso_seconds
from amiss.settings import Limits, PrometheusAccess
from amiss.usecases.backtest.replay import Replay
from amiss.usecases.engine.definition import Definition
from amiss.usecases.prometheus.absences import Absences, Departures
from amiss.usecases.prometheus.client import Prometheus
from amiss.usecases.prometheus.paging import matrices, settled
from amiss.usecases.prometheus.reader import Reader
from tests.support.processes import eventually
from tests.support.prometheus import load, prometheus, victoria_metrics

MINUTES = 720
START = int(time.time()) // 3600 * 3600 - 60 * (MINUTES + 60)
OUTAGE, RESTART, LONG_GAP, THROTTLED = 500, 560, 640, 600
REQUESTS = "sum by (job) (rate(requests_total[5m]))"


def made_past():
    """Targets are scraped every 15 seconds, each at its own offset. All times here are minutes from the start."""
    random, past = np.random.default_rng(0), {}

    def target(labels, metrics, first=0, last=MINUTES, away=(0, 0)):
        minutes = np.arange(first + random.integers(1, 15) / 60, last, 0.25)
        missed = between(minutes, RESTART + 0.1, RESTART + 0.85) | between(minutes, LONG_GAP, LONG_GAP + 25)
        scraped, times = ~missed & ~between(minutes, *away), np.rint(START + 60 * minutes).astype(int)
        past[f"up{{{labels}}}"] = list(zip(times[~missed], scraped[~missed].astype(int), strict=True))
        for name, values_at in metrics.items():
            values = values_at(minutes) * ~between(minutes, *away)
            values = values.cumsum() if name.endswith("_total") else values
            past[f"{name}{{{labels}}}"] = list(zip(times[scraped], values[scraped], strict=True))

    def steady(minutes):
        return random.normal(1000, 10, len(minutes))

    def throttled(minutes):
        return steady(minutes) * np.where(between(minutes, THROTTLED, THROTTLED + 20), 0.3, 1)

    for job in ("cart", "search", "shop"):
        metrics = {"requests_total": steady, "queue": steady}
        target(f'job="{job}"', metrics, away=(OUTAGE, OUTAGE + 9) if job == "shop" else (0, 0))
    target('pod="slow"', {"cpu_total": throttled})
    target('pod="sound"', {"served_total": steady})
    target('pod="crashing"', {"served_total": steady}, away=(OUTAGE, OUTAGE + 20))
    for number in range(12):
        target(f'pod="web-{number}"', {"cpu_total": steady}, 20 * number, 240 + 20.1 * number)
    for number in range(7):
        target(f'task="{number}"', {"work_total": steady}, 0, 70 + 70.1 * number)
    return past


def between(minutes, first, last):
    return (minutes >= first) & (minutes < last)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with prometheus(tmp_path_factory.mktemp("absences"), past=made_past()) as running:
        yield Prometheus(PrometheusAccess(running.url), Limits())


def alerts_of(client, query, live=range(0), **settings):
    """The minutes that are `live` are asked for one by one, and every other one by a new worker."""
    settings = Definition().changed({"query": query, "min_change": "5%"} | settings)
    replay, records = Replay(settings, Limits(), time.time()), []
    reader = Reader(client, query, 60, START + 600, settings.settings.silent_after)
    for minute in [*live, MINUTES - 1]:
        for page in reader.pages(START + 60 * minute):
            replay.feed_series(page.batch)
            records += zip(page.batch.keys, page.batch.times, page.batch.values[:, 0], strict=True)
        if minute % 2:
            absences = msgspec.json.decode(msgspec.json.encode(reader.absences), type=Absences)
            reader = Reader(client, query, 60, reader.after, settings.settings.silent_after, absences)
    outcome = replay.outcome()
    assert outcome["late"] == 0
    told = [
        (alert["key"], alert["kind"], minute_of(alert["time"]), minute_of(alert["closed_time"]), alert["reason"])
        for alert in outcome["alerts"]
    ]
    return told, records


def minute_of(text):
    return text and (iso_seconds(text) - START) / 60


def test_an_outage_is_one_alert_that_lasts_and_gaps_in_scraping_are_none(client):
    ((key, kind, opened, closed, reason),), records = alerts_of(client, REQUESTS)
    assert (key, kind, opened, reason) == ('{job="shop"}', "anomaly", OUTAGE + 1, "recovered")
    assert OUTAGE + 9 < closed < RESTART
    others = np.array([(at, value) for key, at, value in records if key == '{job="cart"}'])
    assert others[:, 1] == pytest.approx(1000 / 15, rel=0.02)
    assert len(others) >= MINUTES - 11 - 25 - 12
    # Prometheus's own answer does drop, around the short restart too.
    (raw,) = matrices(client, REQUESTS, START + 60 * RESTART, START + 60 * (RESTART + 10), 60)
    assert raw.values.min() < 0.95 * 1000 / 15


@pytest.mark.parametrize(("query", "settings"), [("queue", {}), (REQUESTS, {"direction": "up"})])
def test_a_steady_series_that_vanishes_with_no_fall_is_a_silence(client, query, settings):
    ((key, kind, opened, closed, reason),), _ = alerts_of(client, query, **settings)
    assert ("shop" in key, kind, reason) == (True, "silence", "recovered")
    assert OUTAGE < opened <= OUTAGE + 8 < closed <= OUTAGE + 10


def test_silent_after_says_how_long_a_series_may_be_away(client):
    assert alerts_of(client, "queue", silent_after=600)[0] == []
    assert [alert[1:4] for alert in alerts_of(client, "queue", silent_after=180)[0]] == [
        ("silence", OUTAGE + 8, OUTAGE + 10)
    ]


def test_pods_that_end_open_nothing_and_one_that_slows_down_does(client):
    ((key, kind, opened, _, reason),), records = alerts_of(client, "rate(cpu_total[5m])")
    assert (key, kind, opened, reason) == ('{pod="slow"}', "anomaly", THROTTLED + 1, "recovered")
    values = [value for key, _, value in records if "web" in key]
    assert values == pytest.approx([1000 / 15] * len(values), rel=0.05)
    assert len(values) > 12 * 220


def test_a_pod_is_missed_if_its_target_is_down_or_if_nothing_else_is_left(client):
    ((key, kind, opened, closed, _),), _ = alerts_of(client, "rate(served_total[5m])")
    assert (key, kind, opened) == ('{pod="crashing"}', "silence", OUTAGE + 7)
    assert OUTAGE + 20 < closed <= OUTAGE + 26
    ((key, kind, *_),), _ = alerts_of(client, 'rate(cpu_total{pod="web-3"}[5m])')
    assert (key, kind) == ('{pod="web-3"}', "silence")


def test_a_stream_learns_that_its_series_end_whatever_their_labels(client):
    told, _ = alerts_of(client, "rate(work_total[5m])", warm_up=64, min_change=0.1 * 1000 / 15)
    # It is the end of the fourth that shows the pattern. The first is barely warm when it ends.
    assert {key for key, *_ in told} - {'{task="0"}'} == {f'{{task="{number}"}}' for number in (1, 2, 3)}


@pytest.mark.parametrize(
    ("query", "live"),
    [
        (REQUESTS, [*range(OUTAGE - 1, OUTAGE + 12), *range(RESTART, RESTART + 8)]),
        ("rate(served_total[5m])", range(OUTAGE + 4, OUTAGE + 9)),
        ("queue", range(OUTAGE + 3, OUTAGE + 12)),
        ("rate(cpu_total[5m])", [*range(218, 226), *range(258, 270), *range(THROTTLED, THROTTLED + 9)]),
        ("rate(work_total[5m])", [*range(279, 289), *range(349, 359)]),
    ],
)
def test_a_backtest_sees_what_a_live_stream_does(client, query, live):
    assert alerts_of(client, query, live) == alerts_of(client, query)


def test_a_series_that_is_often_away_is_not_missed():
    absences, missed = Absences(), []
    for since in range(0, 6 * 3600, 3600):
        absences.note_departures(Departures(["a"], since, remaining=10), 60)
        missed.append("a" in absences.take_due(since + 120)[0])
        absences.note_returns(["a"], since + 600)
    assert missed == [True] * 4 + [False] * 2
    absences.note_departures(Departures(["a"], 20 * 86_400, remaining=10), 60)
    assert "a" in absences.take_due(20 * 86_400 + 120)[0]


@pytest.fixture(scope="module")
def victoria(tmp_path_factory):
    with victoria_metrics(tmp_path_factory.mktemp("victoria"), "-search.disableCache") as running:
        yield running


def test_victoria_metrics_leaves_out_nan_and_that_closes_no_alert(victoria):
    minutes, random = np.arange(MINUTES), np.random.default_rng(0)
    served = np.where(np.isin(minutes, range(502, 530, 5)), 0, 1000)
    failed = served * random.normal(0.01, 0.0005, MINUTES) * np.where(between(minutes, 500, 530), 20, 1)
    times = START + 60 * minutes
    load(
        victoria,
        {'served{job="a"}': zip(times, served, strict=True), 'failed{job="a"}': zip(times, failed, strict=True)},
    )
    client, query = Prometheus(PrometheusAccess(victoria.url), Limits()), "failed / served"
    eventually(
        lambda: (
            next(matrices(client, query, START + 60 * 500, START + 60 * 502, 60)).present.tolist() == [[True], [False]]
        )
    )
    ((_, kind, opened, closed, reason),), _ = alerts_of(client, query, range(499, 512), min_change="50%")
    assert (kind, opened, closed >= 530, reason) == ("anomaly", 500, True, "recovered")
    with pytest.raises(Unusable, match=r"query: .*422"):
        client.check("rate(served[")
    client.check(query)


@pytest.mark.parametrize("settle", [2, 29.8])
def test_no_step_is_asked_for_within_the_latency_offset_of_victoria_metrics(victoria, settle):
    now = int(time.time())
    load(victoria, {"clock": [(second, second - START) for second in range(now - 120, now + 60)]})
    client = Prometheus(PrometheusAccess(victoria.url, settle_seconds=settle), Limits())
    eventually(lambda: next(matrices(client, "clock", now - 100, now - 99, 1)).keys)
    last = settled(client, time.time(), 1)
    (page,) = Reader(client, "clock", 1, last - 1).pages(last)
    assert page.batch.values.tolist() == [[last - START]]
    assert 30 <= client.delay(time.time()) <= 33
