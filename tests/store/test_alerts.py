"""The lists in Redis against the same questions asked of a plain dict."""

import random
from dataclasses import replace

import pytest

from amiss.records.times import iso_time
from amiss.settings import Limits
from amiss.store import alerts
from amiss.store.catalog import Page
from amiss.store.lease import Lease
from amiss.store.outbox import Outbox
from amiss.store.stream_keys import stream_keys

LIMITS = replace(Limits(), closed_alerts=25)


def opened(number, incident=None, key=0, surprise=1.0):
    alert_id = f"{number:019x}{key:012x}"
    about = {"id": alert_id, "kind": "anomaly", "incident": incident or alert_id, "key": key, "surprise": surprise}
    return about | {"state": "open", "severity": "warning", "closed_at": None}


def closed(alert, time):
    return alert | {"state": "closed", "closed_at": iso_time(time)}


def every_page(read):
    found, cursor = read(Page(7))
    while cursor:
        more, cursor = read(Page(7, cursor))
        found += more
    return found


@pytest.fixture
def lease(connection, name):
    lease = Lease(connection, name, "a")
    lease.take()
    return lease


@pytest.mark.parametrize("seed", range(3))
def test_lists_of_alerts_and_incidents(server, connection, name, lease, seed):
    chance, kept, incident, store = random.Random(seed), {}, None, alerts.AlertStore(connection)
    for step in range(1, 200):
        still_open = [alert for alert in kept.values() if alert["state"] == "open"]
        if chance.random() < 0.45 or not still_open:
            alert = opened(
                step, incident if chance.random() < 0.9 else None, chance.randrange(4), 10 ** chance.uniform(-3, 4)
            )
            incident = alert["incident"]
        else:
            alert = chance.choice(still_open)
            alert = closed(alert, step) if chance.random() < 0.7 else alert | {"severity": "critical"}
        lease.commit([*alerts.store([alert], LIMITS), *alerts.extend_stretches([(alert["id"], b"x")], LIMITS)])
        kept[alert["id"]] = alert
        by_closing = sorted((each for each in kept.values() if each["closed_at"]), key=lambda each: each["closed_at"])
        for gone in by_closing[: -LIMITS.closed_alerts]:
            del kept[gone["id"]]

    def listed(**narrowed):
        return every_page(lambda page: store.page(name, page, lambda alert: True, **narrowed))

    newest_first = [kept[alert_id] for alert_id in sorted(kept, reverse=True)]
    assert listed() == newest_first
    assert listed(state="open") == [alert for alert in newest_first if alert["state"] == "open"]
    assert listed(state="closed") == by_closing[::-1][: LIMITS.closed_alerts]
    assert listed(key_digest=f"{2:012x}") == [alert for alert in newest_first if alert["key"] == 2]
    assert {each.decode() for each in server.client.hkeys(stream_keys(name).stretches)} == set(kept)

    def incident_ids(state=None):
        return [each for some in store.incident_ids(name, Page(7), state) for each in some.values()]

    incidents = list(store.summaries(name, incident_ids()).values())
    assert [each.id for each in incidents] == sorted({alert["incident"] for alert in newest_first}, reverse=True)
    for each in incidents:
        own = [alert for alert in newest_first if alert["incident"] == each.id]
        own_open = [alert for alert in own if alert["state"] == "open"]
        assert (listed(incidents=[each.id]), listed(incidents=[each.id], state="open")) == (own, own_open)
        critical = sum(alert["severity"] == "critical" for alert in own)
        assert each[1:5] == (own[-1], len(own), len(own_open), critical)
        worst_first = sorted(own, key=lambda alert: (alert["severity"], -alert["surprise"]))
        assert each.alerts == worst_first[:10]
        assert [alert for _, alert in store.worst_first(name, [each.id], None, 3)] == worst_first
    two = [each.id for each in incidents[:2]]
    assert listed(incidents=two) == [alert for alert in newest_first if alert["incident"] in two]
    assert incident_ids("open") == [each.id for each in incidents if each.open_count]
    ended = {each.id for each in incidents if not each.open_count}
    latest_closed_first = dict.fromkeys(alert["incident"] for alert in by_closing[::-1] if alert["incident"] in ended)
    assert incident_ids("closed") == [*latest_closed_first]


def test_a_verdict_on_a_closed_alert_does_not_take_the_open_ones_place_in_the_outbox(connection, name, lease):
    first, second = opened(1), opened(2)
    lease.commit(alerts.store([first, closed(first, 1), second, closed(first, 1) | {"verdict": "real"}], LIMITS))
    assert [entry.alert for page in Outbox(connection).pages_after(name, 0, 10) for entry in page] == [second]


def test_redis_keeps_only_the_latest_charts_and_with_no_receiver_a_short_outbox(server, connection, name, lease):
    limits, store = replace(Limits(), closed_alerts=1500, chart_bytes=100_000), alerts.AlertStore(connection)
    still_open, many = opened(0), [opened(number, key=number) for number in range(1, 2001)]
    for versions in ([still_open, *many], [closed(alert, at) for at, alert in enumerate(many, 1)]):
        parts = [(alert["id"], bytes(500)) for alert in versions]
        lease.commit([*alerts.store(versions, limits, has_receivers=False), *alerts.extend_stretches(parts, limits)])
    keys = stream_keys(name)
    assert {each.decode() for each in server.client.hkeys(keys.stretches)} == {
        alert["id"] for alert in (still_open, *many[-100:])
    }
    assert store.get(name, many[600]["id"]) == (closed(many[600], 601), b"")
    assert server.client.hlen(keys.outbox_alerts) == server.client.zcard(keys.outbox) == 100
