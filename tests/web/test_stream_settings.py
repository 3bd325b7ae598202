import numpy as np
import pytest

from tests.support.streams import START, opened, telemetry, trouble, warmed_up

EVERY_SETTING = {
    "timezone": "Asia/Kolkata",
    "adapt_after": 3600,
    "sensitivity": "low",
    "min_change": {"cpu": "20%", "ms": 5},
    "labels": {"team": "<b>é\n"},
    "rules": [{"match": "b*", "direction": {"ms": "up"}, "min_change": "5%", "alert_after": 2, "labels": {"a": ""}}],
    "quiet": [{"start": "2020-09-01 00:00", "end": 1_600_000_000, "match": "a", "repeat": "yearly"}],
    "peers": ["host"],
    "silent_after": 9000,
    "scope": "shop",
    "pages_per_week": 0.5,
    "page": "never",
    "unit": {"ms": "ms"},
    "annotations": {"runbook_url": "https://wiki.example/{host}"},
    "ceiling": {"ms": 1e6},
    "floor": -1e6,
    "warn_ahead": 0,
    "outliers": True,
}


def keys_of(alerts):
    return sorted({alert["key"] for alert in alerts})


def test_a_reply_can_be_put_back_here_or_under_another_name(api, stream):
    warmed_up(api, stream, **EVERY_SETTING)
    described = api.get(stream)
    assert described.items() >= EVERY_SETTING.items()
    assert api.put(stream, described) == described
    assert api.put(f"{stream}.copy", described).items() >= (EVERY_SETTING | {"records": 0}).items()
    assert "'disk'" in api.post(f"{stream}/records", [telemetry(1, first=600)[0] | {"disk": 1}])["warnings"][0]
    assert api.put(stream, dict.fromkeys(EVERY_SETTING))["rules"] == []


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"timezone": "Mars/Olympus"}, "timezone"),
        ({"timezone": "../etc/passwd"}, "timezone"),
        ({"timezone": "Europe"}, "timezone"),
        ({"adapt_after": 0}, "adapt_after"),
        ({"sensitivity": ["high"]}, "sensitivity"),
        ({"min_change": "-5%"}, "min_change"),
        ({"min_change": {"cpu": "nan%"}}, "min_change"),
        ({"labels": {"team": 1}}, "labels"),
        ({"labels": {"team": "x" * 5000}}, "labels"),
        ({"rules": {"match": "*"}}, "rules"),
        ({"rules": [{"direction": "up"}]}, "rules[0] needs match"),
        ({"rules": [{"match": "*"}, {"match": "*", "sensitivity": "shrill"}]}, "rules[1].sensitivity"),
        ({"rules": [{"match": "*", "warm_up": 5}]}, "'warm_up'"),
        ({"rules": [{"match": "*", "direction": {"disk": "up"}}]}, "rules[0].direction names 'disk'"),
        ({"rules": [{"match": "*", "type": "counter"}]}, "rules[0].type"),
        ({"rules": [{"match": "*"}] * 101}, "AMISS_MAX_RULES"),
        ({"quiet": [{"start": "tonight", "end": 5}]}, "quiet[0].start"),
        ({"quiet": [{"start": 5}]}, "quiet[0] needs end"),
        ({"quiet": [{"start": 5, "end": 5}]}, "quiet[0].end"),
        ({"quiet": [{"start": 0, "end": 5}] * 1001}, "AMISS_MAX_QUIET_TIMES"),
        ({"peers": ["pod"]}, "peers names 'pod'"),
        ({"query": "up"}, "query contradicts key_field"),
        ({"step": 0.5}, "step"),
        ({"scope": "a}b"}, "scope"),
        ({"pages_per_week": 0}, "pages_per_week"),
        ({"page": True}, "page"),
        ({"unit": {"disk": "bytes"}}, "unit names 'disk'"),
        ({"annotations": {"runbook_url": 1}}, "annotations"),
        ({"ceiling": "inf"}, "ceiling"),
        ({"ceiling": 1, "floor": {"cpu": 2}}, "floor must not be above ceiling, but for 'cpu'"),
        ({"ceiling": 1, "rules": [{"match": "*", "floor": 2}]}, "rules[0].floor"),
        ({"warn_ahead": -1}, "warn_ahead"),
        ({"outliers": True}, "outliers needs peers"),
        ({"quiet": [{"start": 0, "end": 5, "repeat": "hourly"}]}, "quiet[0].repeat"),
        ({"quiet": [{"start": 0, "end": 86_400, "repeat": "daily"}]}, "never end"),
    ],
)
def test_a_bad_setting_is_named_and_changes_nothing(api, stream, settings, named):
    good = {"key_field": "host", "fields": ["cpu"]}
    assert named in api.refusal(422, "PUT", stream, good | settings)
    api.refusal(404, "GET", stream)
    before = api.put(stream, good)
    assert named in api.refusal(422, "PUT", stream, settings | {"warm_up": 77})
    assert api.get(stream) == before


def test_the_first_rule_that_matches_holds_for_old_keys_and_new(api, stream):
    warmed_up(api, stream, ["db-1", "web-1", "web-2", "mail"], labels={"team": "all", "site": "x"})
    rules = [
        {"match": "web-2", "labels": {"team": "web"}},
        {"match": "web-*", "min_change": "1000%"},
        {"match": "db*", "direction": "down"},
    ]
    api.put(stream, {"rules": rules})
    api.post(f"{stream}/records", telemetry(600, ["web-3"]), history=True)
    alerts = opened(api, stream, trouble(3, ["db-1", "web-1", "web-2", "web-3", "mail"]))
    assert {alert["key"]: alert["labels"] for alert in alerts} == {
        "web-2": {"team": "web", "site": "x"},
        "mail": {"team": "all", "site": "x"},
    }
    assert keys_of(opened(api, stream, trouble(3, ["web-1"], 603, ms=3000))) == ["web-1"]


def test_a_pattern_of_many_stars_does_not_backtrack_and_other_signs_are_plain_text(api, stream):
    patterns = ["*a" * 100 + "*b*", "[ab].?*"]
    rules = [{"match": match, "labels": {"rule": match}} for match in patterns]
    hosts = ["a" * 300, "a" * 300 + "b", "[ab].?c", "a.c"]
    warmed_up(api, stream, hosts, rules=rules)
    assert [alert["labels"].get("rule") for alert in opened(api, stream, trouble(1, hosts))] == [None, *patterns, None]


def test_a_quiet_time_neither_teaches_nor_alerts(api, stream):
    # Records 600 to 899, by the stream's clocks.
    quiet = [{"start": "2023-11-15 09:13:20", "end": START + 60 * 900, "match": "a*"}]
    warmed_up(api, stream, "ab", quiet=quiet, timezone="Europe/Berlin")
    reply = api.post(f"{stream}/records", trouble(300, "ab"))
    assert (keys_of(reply["alerts"]), all(reply["flags"])) == (["b"], True)
    assert api.get(f"{stream}/key", key="a")["records"] == 600
    assert opened(api, stream, telemetry(50, first=900)) == []
    assert keys_of(opened(api, stream, trouble(3, "a", 950))) == ["a"]


def test_fields_grow_and_shrink_and_the_others_keep_what_they_learned(api, stream):
    warmed_up(api, stream)
    before = api.get(f"{stream}/key", key="a")["recent"][-1]
    assert api.put(stream, {"fields": ["sent", "ms"], "counters": ["sent"]})["fields"] == ["sent", "ms"]
    key = api.get(f"{stream}/key", key="a")
    assert (key["records"], key["recent"][-1]["values"]) == (600, {"ms": before["values"]["ms"], "sent": None})
    sent = np.random.default_rng(0).normal(600, 10, 400).cumsum().tolist()
    records = [each | {"sent": total} for each, total in zip(telemetry(400, first=600), sent, strict=True)]
    reply = api.post(f"{stream}/records", records)
    assert (reply["warming_up"], reply["alerts"], reply["warnings"], reply["ignored_fields"]) == (0, [], [], ["cpu"])
    alert, *_ = opened(api, stream, [each | {"sent": each["time"] * 99} for each in telemetry(3, first=1000)])
    assert (alert["fields"][0]["name"], alert["fields"][0]["rate"]) == ("sent", "second")
    assert "counters" in api.refusal(422, "PUT", stream, {"fields": ["ms"]})


def test_arrays_are_read_in_the_order_of_the_new_fields(api, stream):
    api.put(stream, {"fields": ["a", "b"]})
    api.post(f"{stream}/records", [[1, 2]])
    api.put(stream, {"fields": ["c", "a"]})
    assert api.post(f"{stream}/records", [[3, 1]])["errors"] == []
    assert [each["values"] for each in api.get(f"{stream}/key")["recent"]] == [{"c": None, "a": 1}, {"c": 3, "a": 1}]


def test_dropping_the_field_in_trouble_lets_its_alert_close(api, stream):
    warmed_up(api, stream)
    (alert,) = opened(api, stream, trouble(5))
    api.put(stream, {"fields": ["cpu"]})
    api.post(f"{stream}/records", trouble(40, first=605))
    detail = api.get(f"{stream}/alerts/{alert['id']}")
    assert detail["state"] == "closed"
    assert max(record["values"]["ms"] or 0 for record in detail["records"]) > 300


@pytest.mark.parametrize("together", [False, True])
def test_a_new_key_is_judged_by_its_peers_from_its_first_record(api, stream, together):
    def of(service, records):
        return [each | {"service": service} for each in records]

    api.put(stream, {"key_field": ["service", "host"], "time_field": "time", "peers": ["host"]})
    old = of("web", telemetry(600, "abc"))
    new = of("web", trouble(3, ["slow"], ms=720) + telemetry(300, ["fine"], 5, 600)) + of("db", trouble(3, ["lone"]))
    replies = [api.post(f"{stream}/records", batch) for batch in ([old + new] if together else [old, new])]
    (alert,) = replies[-1]["alerts"]
    assert (alert["key"], alert["index"] - together * len(old)) == ("web,slow", 0)
    assert [flag is None for flag in replies[-1]["flags"][-306:]] == [False] * 303 + [True] * 3
    assert [key["key"] for key in api.get(f"{stream}/keys", state="warming_up")["keys"]] == ["db,lone"]


def test_a_key_that_comes_while_all_its_peers_alert_does_not_learn_their_trouble_as_normal(api, stream):
    warmed_up(api, stream, "ab", peers=["host"])
    assert keys_of(opened(api, stream, trouble(20, "ab", ms=720))) == ["a", "b"]
    assert keys_of(opened(api, stream, trouble(3, ["slow"], 620, ms=720) + telemetry(100, ["fine"], 5, 620))) == [
        "slow"
    ]
