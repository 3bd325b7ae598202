"""Ceilings and floors."""

import numpy as np
import pytest

from amiss.records.batch import Batch
from amiss.records.times import iso_seconds
from amiss.usecases.engine import alerts
from tests.support.engines import START, Stored, noise, shifted


def batch_of(values, first=0, every=60, key="a"):
    values = np.array(values, float).reshape(len(values), -1)
    return Batch([key] * len(values), START + every * np.arange(first, first + len(values), dtype=float), values, {})


def limits_in(stored):
    return [alert for alert in stored.alerts.values() if alert["kind"] == "limit"]


@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize(("side", "value", "words"), [("ceiling", 95, "above"), ("floor", 5, "below")])
def test_a_cold_key_alerts_at_its_first_record_past_a_limit_and_recovers(side, value, words, timed):
    stored = Stored(timed=timed, ceiling=90, floor=10)
    (alert,) = stored.feed(batch_of([90, 10, value]))["alerts"]
    limit = {"ceiling": 90, "floor": 10}[side]
    assert (alert["kind"], alert["severity"], alert["index"], alert["score"]) == ("limit", "critical", 2, None)
    assert alerts.describe(alert) == f"f0 is {value}, {words} its {side} of {limit}"
    assert (stored.key()["state"], stored.key()["open_alerts"][0]["current"][0][side]) == ("alerting", limit)
    (closed,) = stored.feed(batch_of([50] * 12, 3))["alerts"]
    assert (closed["id"], closed["reason"], closed["index"]) == (alert["id"], "recovered", 9)


def test_neither_time_nor_a_verdict_wears_a_limit_away():
    stored = Stored(ceiling=150, adapt_after=3600)
    stored.feed(noise(400))
    stored.feed(shifted(noise(600, first=400), 100))
    assert [alert["reason"] for alert in stored.alerts.values()] == ["adapted", None]
    for verdict in ("noise", "normal"):
        assert stored.judge(limits_in(stored)[0], verdict)["state"] == "open"
    stored.feed(noise(30, first=1000))
    stored.feed(shifted(noise(1, first=1030), 100))
    assert [alert["state"] for alert in limits_in(stored)] == ["closed", "open"]


@pytest.mark.parametrize(("ceiling", "deviation"), [(100, 1), (101.3, 1), (110, 20)])
def test_a_value_that_hovers_at_its_ceiling_is_one_alert(ceiling, deviation):
    stored = Stored(ceiling=ceiling)
    stored.feed(batch_of(np.random.default_rng(0).normal(100, deviation, 1500)))
    assert len(limits_in(stored)) == 1


def test_cuts_and_restarts_change_nothing():
    rng, found = np.random.default_rng(3), []
    batch = noise(500, keys="abc", d=2)
    batch.values += 30 * (rng.random(batch.values.shape) < 0.015)
    for cuts in ([], np.sort(rng.choice(np.arange(1, 1500), 40, replace=False))):
        stored = Stored(2, ceiling=120)
        for number, part in enumerate(np.split(np.arange(1500), cuts)):
            stored.feed(Batch([batch.keys[at] for at in part], batch.times[part], batch.values[part], {}))
            if number % 7 == 3:
                list(stored.checkpoint())
            if number % 3 == 0:
                stored.engine = stored.restored()
        found.append(sorted((a["key"], a["time"], a["closed_time"] or "", a["reason"]) for a in limits_in(stored)))
    assert found[0] == found[1]
    assert {"recovered", "superseded"} <= {reason for *_, reason in found[0]}


def test_a_second_field_supersedes_and_a_record_without_the_field_does_not_clear():
    stored = Stored(2, ceiling={"f0": 90, "f1": 5})
    stored.feed(batch_of([[95, 1]] + [[np.nan, 1]] * 30 + [[95, 6]]))
    first, second = limits_in(stored)
    assert (first["reason"], first["superseded_by"], second["supersedes"]) == ("superseded", second["id"], first["id"])
    assert [(field["name"], field["ceiling"]) for field in second["fields"]] == [("f1", 5), ("f0", 90)]


def test_history_quiet_times_and_late_records_do_not_open_one():
    stored = Stored(ceiling=90, quiet=[{"start": START + 600, "end": START + 1170}])
    stored.feed(batch_of([95] * 10), history=True)
    stored.feed(batch_of([95] * 3))
    stored.feed(batch_of([95] * 12, 10))
    assert [iso_seconds(alert["time"]) for alert in limits_in(stored)] == [START + 1200]


def test_rules_rates_and_alert_after():
    stored = Stored(counters=["f0"], rules=[{"match": "a", "ceiling": 2, "alert_after": 3}])
    totals = 1e6 + np.cumsum([60, 60, 600, 60, 60, 600, 600, 600])
    assert not stored.feed(batch_of(totals, key="b"))["alerts"]
    (alert,) = stored.feed(batch_of(totals))["alerts"]
    assert (alert["index"], alerts.describe(alert)) == (7, "f0 is 10 per second, above its ceiling of 2 per second")


def test_a_changed_limit_closes_its_alert():
    stored = Stored(ceiling=90)
    stored.feed(batch_of([95]))
    stored.put(sensitivity="low")
    stored.put(ceiling=92)
    stored.feed(batch_of([95], 1))
    stored.put(ceiling=None)
    stored.put(ceiling=92)
    stored.feed(batch_of([95], 2))
    assert [alert["reason"] for alert in limits_in(stored)] == ["reconfigured", "reconfigured", None]
