"""Incidents, verdicts, and looking back at an alert."""

import pytest

from tests.support.streams import START, opened, telemetry, trouble, warmed_up


def ids(api, stream, **which):
    return [alert["id"] for alert in api.all_pages(f"{stream}/alerts", "alerts", limit=7, **which)]


def worst_first(alert):
    return alert["severity"] != "critical", -alert["surprise"]


def judge(api, stream, alert, verdict):
    return api.call("PATCH", f"{stream}/alerts/{alert['id']}", {"verdict": verdict})


def test_alerts_that_open_together_are_one_incident(anywhere, name, stream):
    hosts = [f"h{number}" for number in range(25)]
    warmed_up(anywhere, stream, [*hosts, "early"])
    (early,) = opened(anywhere, stream, trouble(3, ["early"]))
    together = opened(anywhere, stream, trouble(2, hosts[:20], 620))
    together += opened(anywhere, stream, trouble(2, hosts[20:-1], 621) + trouble(2, hosts[-1:], 621, ms=3000))
    latest, earlier = anywhere.all_pages(f"{stream}/incidents", "incidents", limit=1)
    assert (latest["id"], latest["alert_count"], latest["state"]) == (together[0]["id"], 25, "open")
    listed = anywhere.get(f"{stream}/alerts", incident=latest["id"])["alerts"]
    assert latest["alerts"] == [each | {"stream": name} for each in sorted(listed, key=worst_first)[:10]]
    assert latest["alerts"][0]["key"] == hosts[-1]
    assert [alert["id"] for alert in earlier["alerts"]] == [early["id"]]
    assert ids(anywhere, stream, incident=latest["id"]) == [alert["id"] for alert in reversed(together)]
    anywhere.post(f"{stream}/records", telemetry(40, ["early"], first=603))
    assert [each["id"] for each in anywhere.get(f"{stream}/incidents", state="closed")["incidents"]] == [early["id"]]
    assert ids(anywhere, stream, until=START + 60 * 605) == [early["id"]]
    assert len(ids(anywhere, stream, since="2023-11-16T00:00:00Z")) == 25
    assert sorted(ids(anywhere, stream, severity="warning") + ids(anywhere, stream, severity="critical")) == sorted(
        ids(anywhere, stream)
    )


def test_without_times_a_batch_that_is_sorted_by_key_still_makes_one_incident(api, name, stream):
    hosts = [f"h{number}" for number in range(25)]
    api.put(stream, {"key_field": "host", "fields": ["ms"], "scope": name})
    api.post(f"{stream}/records", telemetry(300, hosts), history=True)
    api.post(f"{stream}/records", sorted(trouble(10, hosts), key=lambda record: record["host"]))
    assert [incident["alert_count"] for incident in api.get(f"{stream}/incidents")["incidents"]] == [25]


def test_what_was_called_real_never_becomes_a_habit(api, stream):
    warmed_up(api, stream)
    for first in range(600, 4600, 200):
        (alert,) = opened(api, stream, trouble(5, first=first, ms=100) + telemetry(195, seed=first, first=first + 5))
        if first == 600:
            judge(api, stream, alert, "real")


def test_an_alert_tells_what_is_wrong_now_and_afterwards_when_it_really_ended(anywhere, stream):
    warmed_up(anywhere, stream)
    records = trouble(5) + trouble(5, first=605, ms=200)
    (alert,) = opened(anywhere, stream, records)
    assert alert["current"] == alert["fields"]
    path = f"{stream}/alerts/{alert['id']}"
    for seen in (anywhere.get(path), *anywhere.get(f"{stream}/alerts")["alerts"]):
        assert seen["fields"][0]["value"] == records[0]["ms"]
        assert (seen["current"][0]["name"], seen["current"][0]["value"]) == ("ms", pytest.approx(records[-1]["ms"]))
    anywhere.post(f"{stream}/records", telemetry(3000, first=610))
    closed = anywhere.get(path)
    assert (closed["current"], closed["ended_time"]) == (None, "2023-11-15T08:22:20Z")
    assert closed["records"][0]["time"] < closed["time"] < closed["closed_time"] < closed["records"][-1]["time"]
    assert [each["values"]["ms"] for each in closed["records"][39:49]] == [each["ms"] for each in records]
    around = anywhere.get(f"{stream}/key", key="a", since=START + 60 * 400, until="2023-11-15 13:00:00+01:00")["recent"]
    assert "2023-11-15T04:53" < around[0]["time"] < around[-1]["time"] <= "2023-11-15T12:00:00Z"
    assert max(each["values"]["ms"] for each in around) == max(each["ms"] for each in records)
    for call in ("key", "alerts"):
        assert "until" in anywhere.refusal(422, "GET", f"{stream}/{call}", key="a", since=2, until=1)
    assert "since" in anywhere.refusal(422, "GET", f"{stream}/key", key="a", since="last night")


def test_an_open_alert_hides_nothing(api, stream):
    warmed_up(api, stream)
    (first,) = opened(api, stream, trouble(20))
    closed, second = api.post(f"{stream}/records", trouble(5, first=620, ms=300, cpu=-500))["alerts"]
    assert (closed["id"], closed["reason"], closed["superseded_by"]) == (first["id"], "superseded", second["id"])
    assert (second["supersedes"], second["incident"]) == (first["id"], first["id"])
    assert ids(api, stream, state="open") == [second["id"]]


def test_a_change_becomes_normal_only_after_adapt_after(api, stream):
    warmed_up(api, stream, adapt_after=7200)
    alert, closed = api.post(f"{stream}/records", trouble(300))["alerts"]
    assert closed["reason"] == "adapted"
    assert 120 <= closed["index"] <= 150
    assert api.get(f"{stream}/alerts/{alert['id']}")["severity"] == "critical"


@pytest.mark.parametrize("still_open", [True, False])
def test_the_like_of_noise_no_longer_alerts_though_twice_as_much_does(api, stream, still_open):
    warmed_up(api, stream, "ab")
    alert, _ = opened(api, stream, trouble(3, "ab") + ([] if still_open else telemetry(40, "ab", first=603)))
    judged = judge(api, stream, alert, "noise")
    assert (judged["verdict"], judged["reason"]) == ("noise", "noise" if still_open else "recovered")
    assert api.get(f"{stream}/alerts", key="a")["alerts"] == [judged]
    again = opened(api, stream, telemetry(200, "ab", first=650) + trouble(3, "ab", 850))
    assert [each["key"] for each in again] == ["b"]
    assert opened(api, stream, telemetry(200, first=860) + trouble(3, first=1060, ms=650))


def test_normal_accepts_the_present_level_and_real_leaves_the_alert_open(api, stream):
    warmed_up(api, stream, "ab")
    a, b = opened(api, stream, trouble(10, "ab"))
    assert [judge(api, stream, *each)["state"] for each in ((a, "normal"), (b, "real"))] == ["closed", "open"]
    reply = api.post(f"{stream}/records", trouble(100, "ab", 610))
    assert (reply["alerts"], all(reply["flags"][1::2])) == ([], True)
    assert sum(reply["flags"][::2]) <= 2
    (closed,) = api.post(f"{stream}/records", telemetry(40, "b", first=710))["alerts"]
    assert (closed["id"], closed["verdict"]) == (b["id"], "real")


def test_a_bad_verdict_is_named_and_changes_nothing(api, stream):
    warmed_up(api, stream)
    (alert,) = opened(api, stream, trouble(3))
    path = f"{stream}/alerts/{alert['id']}"
    before = api.get(path)
    for body in ({}, {"verdict": None}, {"verdict": "meh"}, {"verdict": ["noise"]}, {"verdict": "noise", "why": 1}):
        assert "verdict" in api.refusal(422, "PATCH", path, body)
    assert api.get(path) == before
    api.refusal(404, "PATCH", f"{stream}/alerts/x{alert['id']}", {"verdict": "noise"})
    assert api.call("PATCH", path, {"verdict": "noise"}, type="application/merge-patch+json")["verdict"] == "noise"
    api.delete(f"{stream}/key", key="a")
    assert judge(api, stream, alert, "real")["verdict"] == "real"
