"""Incidents across streams, their events, and the review."""

import pytest

from tests.support.processes import eventually
from tests.support.streams import START, opened, spike, telemetry, trouble, warmed_up


def streams_of(api, scope, *names, hosts="a", **settings):
    paths = [f"/v1/streams/{scope}-{name}" for name in names]
    for path in paths:
        warmed_up(api, path, hosts, scope=scope, **settings)
    return paths


def listed(api, scope, **filters):
    return api.all_pages("/v1/incidents", "incidents", scope=scope, limit=2, **filters)


def test_a_database_and_its_followers_are_one_incident_with_suspects_events_and_one_verdict(anywhere, name):
    api, runbook = anywhere, {"runbook_url": "https://wiki.example.org/{host}"}
    web, db, shop = streams_of(api, name, "web", "db", "shop", unit={"ms": "ms"}, annotations=runbook)
    for minute, text in {560: "Too early", 595: "Deployed db 2.4"}.items():
        api.post("/v1/events", {"text": text, "time": START + 60 * minute, "scope": name}, status=201)
    api.post("/v1/events", {"text": "Elsewhere", "time": START + 60 * 595})
    (first,) = opened(api, db, [*trouble(4), spike(step=604, ms=444)])
    alerts = opened(api, web, trouble(3, first=602)) + opened(api, shop, trouble(3, first=603))
    assert [alert["incident"] for alert in alerts] == [first["id"]] * 2
    (incident,) = listed(api, name)
    streams = [f"{name}-{each}" for each in ("db", "web", "shop")]
    assert (incident["id"], incident["streams"], incident["page"]) == (first["id"], streams, True)
    assert (incident["state"], incident["alert_count"], incident["paged_time"]) == ("open", 3, first["time"])
    assert incident["title"].startswith("ms is 444 ms, expected ")
    assert [each["alert_count"] for each in api.get(f"{web}/incidents")["incidents"]] == [1]

    detail = api.get(f"/v1/incidents/{first['id']}")
    assert [each["stream"] for each in detail["suspects"]] == streams
    assert [each["text"] for each in detail["events"]] == ["Deployed db 2.4"]
    for words in (f"(a in {name}-db)", "Deployed db 2.4", "https://wiki.example.org/a", f"/#/incidents/{first['id']}"):
        assert words in detail["text"]

    judged = api.call("PATCH", f"/v1/incidents/{first['id']}", {"verdict": "noise"})
    assert (judged["state"], judged["verdict"]) == ("closed", "noise")
    assert [alert["verdict"] for alert in judged["alerts"]] == ["noise"] * 3
    assert (listed(api, name, state="open"), len(listed(api, name, state="closed", page="true"))) == ([], 1)
    api.delete(db)
    assert [each["streams"] for each in listed(api, name)] == [streams[1:]]
    api.delete(web), api.delete(shop)
    api.refusal(404, "GET", f"/v1/incidents/{first['id']}")


def test_two_incidents_that_prove_to_be_one_are_listed_under_the_older(api, name):
    one, other = streams_of(api, name, "one", "other", hosts="abc")
    (older,), (younger,) = opened(api, one, trouble(2, "a")), opened(api, one, trouble(2, "b", 620))
    assert [each["id"] for each in listed(api, name)] == [younger["id"], older["id"]]
    opened(api, other, trouble(2, "c", 610))
    assert [(each["id"], each["alert_count"]) for each in listed(api, name)] == [(older["id"], 3)]
    led = api.get(f"/v1/incidents/{younger['id']}")
    assert (led["id"], led["merged_into"]) == (older["id"], older["id"])
    for state in ({}, {"state": "open"}):
        own = api.all_pages(f"{one}/incidents", "incidents", limit=1, **state)
        assert [(each["id"], each["alert_count"]) for each in own] == [(older["id"], 2)]
    for asked in (older, younger):
        found = api.all_pages(f"{one}/alerts", "alerts", incident=asked["id"], limit=1)
        assert [(each["id"], each["incident"]) for each in found] == [
            (each["id"], older["id"]) for each in (younger, older)
        ]
    assert api.get(f"{one}/alerts/{younger['id']}")["incident"] == older["id"]
    api.call("PATCH", f"{one}/alerts/{older['id']}", {"verdict": "normal"})
    assert f"(a in {name}-one)" not in listed(api, name)[0]["title"] == api.get(f"/v1/incidents/{older['id']}")["title"]
    assert [len(api.get(f"{one}/incidents", state=state)["incidents"]) for state in ("open", "closed")] == [1, 0]


def test_of_250_alerts_the_critical_one_comes_first_and_all_get_the_verdict(api, name, stream):
    hosts = [f"h{number}" for number in range(250)]
    api.put(stream, {"key_field": "host", "time_field": "time", "scope": name, "fields": ["cpu"]})
    api.post(f"{stream}/records", telemetry(250, hosts), history="true")
    alerts = opened(api, stream, trouble(1, hosts[:1], 250, cpu=9000) + trouble(6, hosts[1:], 250, cpu=27))
    (incident,) = listed(api, name)
    assert 200 < incident["alert_count"] == len(alerts) > 2 * incident["critical_count"]
    path = f"/v1/incidents/{incident['id']}"
    assert incident["alerts"][0]["key"] == api.get(path)["suspects"][0]["key"] == "h0"
    api.call("PATCH", path, {"verdict": "real"})
    every = api.all_pages(f"{path}/alerts", "alerts", limit=90)
    assert [each["id"] for each in every[:10]] == [each["id"] for each in incident["alerts"]]
    assert sorted(each["id"] for each in every if each["verdict"] == "real") == sorted(each["id"] for each in alerts)
    assert [each["severity"] for each in every] == sorted(each["severity"] for each in every)


def test_filters_and_the_review(api, name):
    (stream,) = streams_of(api, name, "s", hosts="ab", rules=[{"match": "b", "page": "never"}])
    (paging,) = opened(api, stream, trouble(3) + telemetry(60, first=603))
    (quiet,) = opened(api, stream, trouble(3, "b", 700))
    opened(api, stream, trouble(3, "a", 800))
    api.call("PATCH", f"{stream}/alerts/{paging['id']}", {"verdict": "real"})

    def ids(**filters):
        return [each["id"] for each in listed(api, name, **filters)]

    assert ids(page="false") == [quiet["id"]] == ids(since=START + 60 * 690, until=START + 60 * 710)
    assert ids(until=paging["time"]) == [paging["id"]] == ids(state="closed")
    assert len(ids(page="true")) == len(ids(state="open")) == 2
    (counts,) = api.all_pages("/v1/review", "streams", scope=name, since=START)
    assert (counts["pages"], counts["incidents"], counts["alerts"]) == (2, 3, 3)
    assert counts["verdicts"] == {"noise": 0, "real": 1, "normal": 0, "none": 2}
    assert counts["keys"] == [{"key": "a", "alerts": 2}, {"key": "b", "alerts": 1}]
    assert api.all_pages("/v1/review", "streams", scope=name)[0]["alerts"] == 0


def test_a_silence_pages_and_its_storm_is_one_incident(api, name, stream):
    api.put(stream, {"key_field": "host", "scope": name})
    api.post(f"{stream}/records", [{"host": f"h{number}", "v": 1} for number in range(2500)])
    api.put(stream, {"silent_after": 0.01})
    (incident,) = eventually(lambda: [each for each in listed(api, name) if each["alert_count"] == 2500])
    assert (incident["page"], len(listed(api, name))) == (True, 1)
    assert "has gone silent" in incident["why"]
    api.delete(stream)


def test_events_are_listed_latest_first(api, name):
    posted = [
        api.post("/v1/events", {"text": "é", "time": time, "scope": name}) for time in (3, "1970-01-01T00:00:01Z", 2)
    ]
    assert api.all_pages("/v1/events", "events", scope=name, limit=1) == [posted[0], posted[2], posted[1]]
    assert api.get("/v1/events", scope=name, since=2, until=2)["events"] == [posted[2]]
    plain = api.post("/v1/events", {"text": "Deployed", "labels": {"by": "ci"}, "time": None}, status=201)
    assert (plain["scope"], plain["labels"]) == ("default", {"by": "ci"})
    assert plain in api.get("/v1/events", since=plain["time"])["events"]


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({}, "text"),
        ({"text": " "}, "text"),
        ({"text": "x", "time": "noon"}, "time"),
        ({"text": "x", "time": 1e30}, "time"),
    ],
)
def test_a_bad_event_is_named(api, body, named):
    assert named in api.refusal(422, "POST", "/v1/events", body)


def test_history_sets_the_bar_unseen_and_an_outage_pages_past_it(api, name, stream):
    hosts = [f"h{number}" for number in range(30)]
    past = {(each["host"], each["time"]): each for each in telemetry(1400, hosts)}
    for number in range(10):
        past |= {(each["host"], each["time"]): each for each in trouble(8, hosts[3 * number :][:3], 300 + 100 * number)}
    api.put(stream, {"key_field": "host", "time_field": "time", "scope": name, "fields": ["ms"]})
    api.post(f"{stream}/records", list(past.values()), history="true")
    assert listed(api, name) == []
    opened(api, stream, trouble(2, hosts[:1], 1400) + telemetry(98, hosts[:1], first=1402))
    opened(api, stream, [each | {"ms": 0} for each in telemetry(10, hosts[1:2], first=1500)])
    outage, blip = listed(api, name)
    assert (blip["page"], outage["page"]) == (False, True)
    assert "does not stand out" in blip["why"]
    assert "fallen to next to nothing" in outage["why"]
