"""Delivery, to a receiver that records what it is sent. test_notifications.py has the real Alertmanager."""

import json
import socket
import time
from contextlib import ExitStack
from datetime import datetime
from http.server import BaseHTTPRequestHandler

import numpy as np
import pytest

from amiss.settings import Limits
from amiss.store.connection import Connection
from amiss.store.deliveries import Deliveries
from amiss.store.stream_keys import stream_keys
from amiss.usecases.alertmanager.client import Alertmanager
from amiss.usecases.alertmanager.notifier import BRIEF_SECONDS, Notifier
from amiss.usecases.streams.routing import Streams
from tests.support.client import Client
from tests.support.processes import Amiss, Redis, eventually, free_port, start_cluster
from tests.support.remote_write import MEDIA_TYPE, body, series
from tests.support.stand_in import serving
from tests.web.test_metrics import scrape

STEADY = np.random.default_rng(0).normal(50, 1, 300).tolist()
MILD = [value + 8 for value in STEADY]


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        notices = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.last = self.path, self.headers["Authorization"]
        if self.server.status == 200:
            self.server.notices += [each | {"firing": ends(each) > time.time()} for each in notices]
        self.send_response(self.server.status)
        self.end_headers()


def ends(notice):
    return datetime.fromisoformat(notice["endsAt"]).timestamp()


@pytest.fixture
def receiver():
    with serving(Receiver) as server:
        server.notices, server.status = [], 200
        yield server


@pytest.fixture(scope="module")
def cluster_url(tmp_path_factory):
    with ExitStack() as stack:
        yield start_cluster(tmp_path_factory.mktemp("outbox"), stack)[0].url


@pytest.fixture(scope="module")
def silent_api(tmp_path_factory, cluster_url):
    """A service on a Cluster, which knows of no Alertmanager."""
    with Amiss(tmp_path_factory.mktemp("silent"), 1, REDIS_URL=cluster_url) as amiss:
        yield Client(amiss.url)


class Rig:
    """A stream, and a notifier in this process that delivers only when it is told to."""

    def __init__(self, api, redis_url, receiver, name):
        self._api, self._receiver, self._name, self.failures = api, receiver, name, 0
        self.redis, alertmanager = Connection(redis_url), Alertmanager(receiver.url, self._count)
        streams = Streams(self.redis, None, Limits(), "", has_receivers=True)
        # Owners are reached under gevent, which this process lacks. test_notifications.py has the values as they stand.
        streams.ask = lambda name, operation, alerts: [None] * len(alerts)
        self.deliveries, self._outbox = Deliveries(self.redis), streams.outbox
        # Other tests' streams would take this one's failed posts.
        listed = self._outbox.streams
        self._outbox.streams = lambda: [each for each in listed() if each == name]
        self.notifier = Notifier(streams, alertmanager, "/ui")

    def _count(self, address, sent=0, failures=0):
        self.failures += failures

    def call(self, method, path="", **more):
        return self._api.call(method, f"/v1/streams/{self._name}{path}", **more)

    def feed(self, values, keys="a"):
        records = [{"k": key, "v": value} for key in keys for value in values]
        return self.call("POST", "/records", json=records)["alerts"]

    def opened(self, keys="a"):
        self.call("PUT", json={"key_field": "k", "scope": self._name})
        return self.feed([*STEADY, 500], keys)

    def delivered(self):
        self._receiver.notices = []
        self.notifier.deliver()
        return self._receiver.notices

    def news(self):
        return [(notice["annotations"]["alert_id"], notice["firing"]) for notice in self.delivered()]

    def faults(self):
        place = f"{self._receiver.url.removeprefix('http://')}: "
        return [fault.partition(place)[2] for fault in self.deliveries.faults() if place in fault]

    def make_repeat_due(self):
        outbox, receiver = self._outbox, Alertmanager(self._receiver.url, self._count).id
        outbox.note(self._name, receiver, outbox.status(self._name, receiver).progress._replace(repeat_at=0))


@pytest.fixture
def rig(silent_api, cluster_url, receiver, name, monkeypatch):
    monkeypatch.setattr("amiss.usecases.alertmanager.notifier.RETRY_SECONDS", 0)
    return Rig(silent_api, cluster_url, receiver, name)


def test_an_alert_is_sent_once_repeated_while_open_and_resolved(rig, name):
    (alert,) = rig.opened(["a/b c"])
    (firing,) = rig.delivered()
    own = {"severity": alert["severity"], "incident": alert["id"], "page": "true"}
    assert firing["labels"] == {"alertname": "AmissAnomaly", "stream": name, "key": "a/b c", **own}
    assert (firing["firing"], firing["startsAt"]) == (True, alert["opened_at"])
    assert firing["generatorURL"] == f"/ui/#/streams/{name}?key=a%2Fb%20c&alert={alert['id']}"
    assert firing["annotations"]["summary"].startswith("v is 500, expected ")
    assert rig.news() == []
    rig.make_repeat_due()
    assert rig.news() == [(alert["id"], True)]
    (closed,) = rig.feed(STEADY, ["a/b c"])
    (resolved,) = rig.delivered()
    assert (resolved["labels"], resolved["endsAt"]) == (firing["labels"], closed["closed_at"])
    assert resolved["annotations"]["reason"] == closed["reason"]
    assert rig.news() == []


def test_a_closed_alert_is_repeated_only_until_its_key_alerts_again(rig):
    (first,) = rig.opened()
    rig.news()
    rig.feed(STEADY)
    for _ in range(2):
        assert rig.news() == [(first["id"], False)]
        rig.make_repeat_due()
    (second,) = rig.feed([50_000])
    for _ in range(2):
        assert rig.news() == [(second["id"], True)]
        rig.make_repeat_due()


def test_an_alert_is_resolved_though_the_next_took_its_place_before_a_delivery(rig, monkeypatch):
    (first,) = rig.opened()
    rig.news()
    _, second = rig.feed([*STEADY, 50_000])
    assert second["incident"] != first["incident"]
    assert rig.news() == [(second["id"], True)]
    monkeypatch.setattr("amiss.usecases.alertmanager.notifier.OVERLAP_SECONDS", 0)
    for expected in ([(second["id"], True), (first["id"], False)], [(second["id"], True)]):
        rig.make_repeat_due()
        assert rig.news() == expected


def test_a_superseded_alert_goes_on_under_its_labels_and_is_never_resolved(rig):
    (first,) = rig.opened()
    rig.feed([500] * 10)
    (before,) = rig.delivered()
    _, second = rig.feed([5e6] * 3)
    assert second["supersedes"] == first["id"]
    (after,) = rig.delivered()
    assert (after["labels"], after["firing"], after["annotations"]["alert_id"]) == (
        before["labels"],
        True,
        second["id"],
    )
    rig.call("DELETE")
    (resolved,) = rig.delivered()
    assert (resolved["labels"], resolved["firing"]) == (before["labels"], False)


def test_an_alert_that_does_not_page_is_sent_too_and_pages_when_its_incident_comes_to(rig, name):
    rules = [{"match": "quiet", "page": "never"}]
    rig.call("PUT", json={"key_field": "k", "scope": name, "pages_per_week": 1, "rules": rules})
    rig.feed(STEADY, ["quiet", *"abcdefgh"])
    rig.feed([500, *STEADY[:60]], "abc")
    rig.feed(STEADY[:200], ["quiet", *"abcdefgh"])
    rig.news()

    def sent():
        return sorted((each["labels"]["key"], each["labels"]["page"], each["firing"]) for each in rig.delivered())

    rig.feed([500], ["quiet", "d"])
    assert sent() == [("d", "false", True), ("quiet", "false", True)]
    rig.feed([500], "efgh")
    now_paging = [(key, "true", True) for key in "defgh"]
    assert [each for each in sent() if each[0] not in "abc"] == [
        ("d", "false", False),
        *now_paging,
        ("quiet", "false", True),
    ]


def test_a_rise_in_severity_replaces_the_warning_even_if_its_post_seemed_to_fail(rig, receiver, name):
    rig.call("PUT", json={"key_field": "k", "scope": name})
    (alert,) = rig.feed([*STEADY, *MILD[:5]])
    assert alert["severity"] == "warning"
    receiver.status = 504
    rig.news()
    receiver.status = 200
    rig.feed(MILD)
    sent = [(each["labels"]["severity"], each["firing"], each["annotations"].get("reason")) for each in rig.delivered()]
    assert sent == [("critical", True, None), ("warning", False, "raised")]
    rig.make_repeat_due()
    assert rig.news() == [(alert["id"], True)]


def test_a_verdict_on_an_old_alert_leaves_the_open_one_firing(rig):
    (first,) = rig.opened()
    _, second = rig.feed([*STEADY, 50_000])
    rig.news()
    rig.call("PATCH", f"/alerts/{first['id']}", json={"verdict": "real"})
    rig.make_repeat_due()
    assert rig.news() == [(second["id"], True)]


def test_an_alert_that_opens_and_closes_between_deliveries_fires_briefly(rig):
    (alert,) = rig.opened()
    rig.feed(STEADY)
    (brief,) = rig.delivered()
    assert brief["firing"]
    assert ends(brief) <= time.time() + BRIEF_SECONDS + 0.001
    rig.make_repeat_due()
    assert rig.news() == [(alert["id"], False)]


def test_deleting_a_key_or_a_stream_resolves_its_alerts(rig):
    first, second = rig.opened("ab")
    rig.news()
    rig.call("DELETE", "/key?key=a")
    assert rig.news() == [(first["id"], False)]
    rig.call("DELETE")
    assert rig.news() == [(second["id"], False)]


def test_alerts_that_the_outbox_no_longer_holds_are_sent_while_they_are_open(rig, name):
    opened = rig.opened([str(number) for number in range(205)])
    all_firing = sorted((alert["id"], True) for alert in opened)
    assert len(all_firing) == 205
    assert sorted(rig.news()) == all_firing
    keys = stream_keys(name)
    rig.redis.call("DEL", keys.outbox, keys.outbox_alerts)
    rig.make_repeat_due()
    assert sorted(rig.news()) == all_firing
    rig.call("DELETE")


def test_a_failed_post_is_made_again_unless_it_can_never_succeed(rig, receiver):
    (alert,) = rig.opened()
    receiver.status = 503
    assert (rig.news(), rig.failures) == ([], 1)
    assert rig.faults() == ["it answered 503."]
    receiver.status = 200
    assert rig.news() == [(alert["id"], True)]
    assert rig.faults() == []
    rig.feed(STEADY)
    receiver.status = 400
    rig.news()
    receiver.status = 200
    assert (rig.news(), rig.failures) == ([], 2)
    rig.make_repeat_due()
    assert rig.news() == [(alert["id"], False)]
    assert rig.faults() == ["it refused some with 400, and the log has its reason."]


def test_the_outbox_is_bounded_when_nobody_reads_it(tmp_path, cluster_url, receiver, name):
    with Amiss(tmp_path, 1, REDIS_URL=cluster_url, AMISS_MAX_KEYS=2) as amiss:
        rig = Rig(Client(amiss.url), cluster_url, receiver, name)
        for key in "abcdefg":
            rig.opened(key)
            rig.call("DELETE", f"/key?key={key}")
        rig.call("DELETE")
    keys, call = stream_keys(name), rig.redis.call
    assert call("ZCARD", keys.outbox) == call("HLEN", keys.outbox_alerts) == 4
    assert [call("TTL", key) > 0 for key in keys if call("EXISTS", key)] == [True, True]


def test_a_series_keeps_its_own_labels(rig, name):
    own = {"__name__": "load", "job": 'a"\\\n', "stream": "stdout", "exported_stream": "x", "1.é": "y", "metric": "m"}
    samples = [(1_700_000_000_000 + 1000 * step, value) for step, value in enumerate([*STEADY, 500])]
    rig.call("PUT", json={"scope": name, "labels": {"team": "db", "severity": "page"}})
    rig.call("POST", "/prometheus", data=body(series(own, *samples)), type=MEDIA_TYPE)
    (notice,) = rig.delivered()
    assert notice["labels"].pop("key").startswith("load{")
    assert notice["labels"].pop("severity") in ("warning", "critical")
    assert notice["labels"].pop("incident") == notice["annotations"]["alert_id"]
    assert notice["labels"] == {
        "alertname": "AmissAnomaly",
        "stream": name,
        "page": "true",
        "metric": "load",
        "job": own["job"],
        "exported_stream": "x",
        "exported_exported_stream": "stdout",
        "exported_metric": "m",
        "_1__": "y",
        "team": "db",
        "exported_severity": "page",
    }


def test_replicas_deliver_once_past_dead_alertmanagers_and_log_no_password(tmp_path, receiver):
    with ExitStack() as stack:
        hanging = stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
        refusing = f"127.0.0.1:{free_port()}"
        with_password = receiver.url.replace("//", "//me:s%40cret@") + "/prefix/"
        urls = f"http://127.0.0.1:{hanging},http://me:hidden@{refusing},{with_password}"
        redis = stack.enter_context(Redis(tmp_path / "redis"))
        variables = {"REDIS_URL": redis.url, "AMISS_ALERTMANAGER_URL": urls}
        replicas = [stack.enter_context(Amiss(tmp_path / name, 2, **variables)) for name in "ab"]
        api = Client(*(replica.url for replica in replicas))
        api.put("/v1/streams/s", {})
        api.post("/v1/streams/s/records", [*STEADY, 500])
        eventually(lambda: receiver.notices)
        time.sleep(1.2)  # Every worker has another turn.
        api.post("/v1/streams/s/records", STEADY)
        eventually(lambda: not receiver.notices[-1]["firing"])
        assert [notice["firing"] for notice in receiver.notices] == [True, False]
        assert receiver.last == ("/prefix/api/v2/alerts", "Basic bWU6c0BjcmV0")
        eventually(lambda: scrape(api)["amiss_alertmanager_failures_total", refusing])
        health = eventually(lambda: (reply := api.get("/health"))["warnings"] and reply)
        assert health["status"] == "degraded"
        assert any(f"{refusing}: it cannot be reached (Connection refused)" in each for each in health["warnings"])
        shown = "".join(f"{replica.log.read_text()}{api.send('GET', '/metrics').text}{health}" for replica in replicas)
        assert f"Alertmanager at {refusing}" in shown
        assert "hidden" not in shown
        assert "cret" not in shown
