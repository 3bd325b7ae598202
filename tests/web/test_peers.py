"""Outliers, and a key beside its peers, over HTTP."""

import numpy as np
import pytest

from amiss.records.times import iso_seconds
from tests.support.remote_write import STALE, series, write
from tests.support.streams import START, telemetry, with_a_slow_host


def comparing(api, stream, **settings):
    api.put(stream, {"peers": ["host"], "outliers": True, "scope": stream.rpartition("/")[2]} | settings, status=201)


def test_a_slow_host_alerts_pages_and_takes_a_verdict(api, stream):
    comparing(api, stream, key_field="host", time_field="time", unit={"ms": "ms"})
    (alert,) = api.post(f"{stream}/records", with_a_slow_host(100))["alerts"]
    assert (alert["key"], alert["kind"], [field["name"] for field in alert["fields"]]) == ("slow", "outlier", ["ms"])
    detail = api.get(f"{stream}/alerts/{alert['id']}")
    assert (detail["current"][0]["peers"], bool(detail["records"])) == (5, True)
    assert [each["key"] for each in api.get(f"{stream}/keys", state="alerting")["keys"]] == ["slow"]
    incident = api.get(f"/v1/incidents/{alert['incident']}")
    assert (incident["page"], "where 5 peers are at about" in incident["text"]) == (True, True)
    api.call("PATCH", f"/v1/incidents/{alert['incident']}", {"verdict": "normal"})
    assert api.get(f"{stream}/alerts/{alert['id']}")["reason"] == "normal"


def test_by_remote_write_until_the_odd_series_ends(api, stream):
    comparing(api, stream)
    labels, times = [{"__name__": "heap", "host": host} for host in "abcde"], 1000 * (START + 60 * np.arange(300))
    heaps = [[(at, 9.0 if each is labels[0] else 3.0) for at in times.tolist()] for each in labels]
    write(api, stream, *(series(each, *samples) for each, samples in zip(labels, heaps, strict=True)))
    (alert,) = api.get(f"{stream}/alerts", state="open")["alerts"]
    assert (alert["key"], alert["kind"], alert["labels"]["host"]) == ('heap{host="a"}', "outlier", "a")
    write(api, stream, series(labels[0], (int(times[-1]) + 60_000, STALE)))
    assert api.get(f"{stream}/alerts/{alert['id']}")["reason"] == "forgotten"


def test_a_key_beside_the_peers_that_lived_at_that_time(api, stream):
    comparing(api, stream, key_field="host", time_field="time")
    api.post(f"{stream}/records", with_a_slow_host(600) + telemetry(100, ["late"], first=800))
    for edges, first in (({}, 509), ({"since": START + 3600, "until": START + 60 * 599}, 60)):
        reply = api.get(f"{stream}/peers", key="slow", **edges)
        times, ms = list(map(iso_seconds, reply["times"])), reply["fields"]["ms"]
        assert (reply["peers"], times[0], times[-1]) == (
            5,
            pytest.approx(START + 60 * first, abs=600),
            START + 60 * 599,
        )
        assert (np.median(ms["value"]), np.median(ms["median"])) == pytest.approx((240, 80), rel=0.03)
        assert (np.diff([ms["low"], ms["median"], ms["high"]], axis=0) >= 0).all()
    alone = api.get(f"{stream}/peers", key="late")
    assert (alone["peers"], set(alone["fields"]["ms"]["median"])) == (0, {None})
    for edges in (
        {"since": START + 86_400},
        {"until": START - 60},
        {"since": 1, "until": 2},
        {"since": START + 35_940},
    ):
        assert len(api.get(f"{stream}/peers", key="slow", **edges)["times"]) <= 1
    api.get(f"{stream}/peers", key="none", status=404)
    api.get(f"{stream}/peers", key="slow", since=2, until=1, status=422)
    api.put(stream, {"peers": None, "outliers": None})
    assert "has no peers" in api.get(f"{stream}/peers", key="slow", status=422)["detail"]
