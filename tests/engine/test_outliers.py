"""Keys beside their peers: outliers, and new keys that warm up."""

import numpy as np
import pytest

from amiss.errors import Unusable
from amiss.records.batch import Batch
from amiss.records.times import iso_seconds
from amiss.usecases.engine import alerts
from tests.support.engines import START, Stored

HOUR = 60


def group(minutes, old=7, seed=0, d=1, **others):
    """Old keys near 100, and `others` by name: the first minute, and a factor on that level for each minute."""
    random, lives = np.random.default_rng(seed), {f"h{number}": (0, np.ones(minutes)) for number in range(old)} | others
    keys = np.repeat(list(lives), [len(factors) for _, factors in lives.values()])
    times = START + 60.0 * np.concatenate([first + np.arange(len(factors)) for first, factors in lives.values()])
    factors = np.concatenate([np.broadcast_to(np.transpose(each), (d, len(each))).T for _, each in lives.values()])
    whole = Batch(keys.tolist(), times, factors * random.normal(100, 1, factors.shape), {})
    return part(whole, times.argsort(kind="stable"))


def part(batch, which):
    return Batch(np.array(batch.keys)[which].tolist(), batch.times[which], batch.values[which], {})


def between(batch, first, end=np.inf):
    return part(batch, (batch.times >= START + 60 * first) & (batch.times < START + 60 * end))


def steps(*spans):
    """From pairs of a factor and its minutes."""
    return np.repeat(spans[::2], spans[1::2]).astype(float)


def warming_up(minutes, start=0.6, takes=30):
    return np.interp(np.arange(minutes), [0, takes], [start, 1])


def comparing(d=1, **settings):
    return Stored(d, **{"peers": ["host"], "outliers": True} | settings)


def of_kind(stored, kind="outlier"):
    return [alert for alert in stored.alerts.values() if alert["kind"] == kind]


def minute(alert, edge="time"):
    return (iso_seconds(alert[edge]) - START) / 60


def test_a_key_that_is_three_times_slower_from_the_start_alerts_for_as_long_as_it_is():
    stored, batch = comparing(adapt_after=3600), group(3000, slow=(0, steps(3, 2800, 1, 200)))
    (alert,) = stored.feed(between(batch, 0, 2800))["alerts"]
    assert (alert["key"], alert["kind"], alert["severity"]) == ("slow", "outlier", "warning")
    assert 50 <= minute(alert) <= 65
    (field,) = stored.key("slow")["open_alerts"][0]["current"]
    assert (field["value"], field["expected"], field["peers"]) == pytest.approx((300, 100, 7), rel=0.01)
    assert field["low"] < 100 < field["high"] < 200
    stored.feed(between(batch, 2800))
    (closed,) = of_kind(stored)
    assert (closed["reason"], 2800 < minute(closed, "closed_time") < 2900) == ("recovered", True)
    assert alerts.describe(closed).startswith("f0 is like its peers again, from ")


@pytest.mark.parametrize("outliers", [False, True])
def test_heaps_that_warm_up_are_quiet_once_that_has_been_seen(outliers):
    pods = {f"new{number}": (400 + 180 * number, warming_up(2000 - 180 * number)) for number in range(10)}
    stored = comparing(outliers=outliers)
    stored.feed(group(2400, **pods))
    assert {alert["key"] for alert in stored.alerts.values()} == {"new0"}
    assert not of_kind(stored)


def test_a_warm_up_is_learned_from_deploys_that_replace_every_key_and_from_history():
    pods = {f"v{n}-{pod}": (500 * n, warming_up(500)) for n in range(4) for pod in range(3)}
    stored, batch = comparing(), group(2000, old=0, **pods)
    past = between(batch, 0, 900)
    stored.feed(part(past, np.argsort(past.keys, kind="stable")), history=True)  # By series, as a backfill comes.
    stored.feed(between(batch, 900))
    assert not stored.alerts


def test_a_warm_up_excuses_neither_a_wild_start_nor_a_limit_nor_a_later_fault():
    pods = {"first": (300, warming_up(700)), "wild": (600, steps(3, 20)), "low": (700, warming_up(20, 0.55))}
    stored = comparing(floor=57)
    stored.feed(group(1000, **pods, later=(750, warming_up(250) * steps(1, 200, 0.7, 50))))
    found = {(alert["key"], alert["kind"]): minute(alert) for alert in stored.alerts.values() if minute(alert) >= 600}
    found.pop(("later", "forecast"), None)
    assert found == pytest.approx({("wild", "anomaly"): 600, ("low", "limit"): 700, ("later", "anomaly"): 950}, abs=3)


def test_a_heap_that_leaks_from_its_birth_alerts_where_those_that_warm_up_do_not():
    leak = warming_up(12 * HOUR) * np.linspace(1, 2.5, 12 * HOUR)
    stored = comparing()
    stored.feed(group(1500, first=(300, warming_up(1200)), sound=(700, warming_up(800)), leaks=(700, leak)))
    (alert,) = of_kind(stored)
    assert (alert["key"], alert["state"], minute(alert) < 700 + 9 * HOUR) == ("leaks", "open", True)


def test_a_long_warm_up_is_unlike_the_peers_only_if_none_of_them_was_like_it_at_that_age():
    pods = {name: (first, warming_up(2400 - first, 0.05, 5 * HOUR)) for name, first in (("a", 400), ("b", 1500))}
    stored = comparing()
    stored.feed(group(2400, **pods, stuck=(1500, steps(0.05, 900))))
    assert [(alert["key"], alert["state"]) for alert in of_kind(stored)] == [("a", "closed"), ("stuck", "open")]


@pytest.mark.parametrize(
    "others",
    [
        pytest.param({f"k{n}": (0, steps(1, 100, 5, 200)) for n in range(6)}, id="a change that all share"),
        pytest.param({f"k{n}": (0, steps(3 if n < 3 else 1, 300)) for n in range(9)}, id="two kinds"),
        pytest.param({f"k{n}": (0, steps(2.0**n, 300)) for n in range(6)}, id="all unlike"),
        pytest.param({f"k{n}": (0, steps(1 + 9 * (n == 0), 300)) for n in range(3)}, id="too few"),
        pytest.param({f"k{n}": (0, steps(1, 99, 1 + 9 * (n == 0), 40, 1, 99)) for n in range(6)}, id="a burst"),
        pytest.param({f"k{n}": (0, steps(9, 300) if n == 0 else steps(1, 20)) for n in range(6)}, id="peers gone"),
        pytest.param({f"k{n}": (0, steps(0, 300)) for n in range(6)}, id="all zero"),
    ],
)
def test_no_outlier(others):
    stored = comparing()
    stored.feed(group(300, old=0, **others))
    assert not of_kind(stored)


@pytest.mark.parametrize(("usual", "odd"), [(0, 0.05), (1, 0), (-1, -3), (1, -1), (1e-12, 3e-12), (1, 1e300)])
def test_any_scale_and_sign(usual, odd):
    stored = comparing()
    stored.feed(group(90, old=0, **{f"k{n}": (0, steps(usual if n else odd, 90)) for n in range(5)}))
    (alert,) = of_kind(stored)
    (field,) = alert["fields"]
    assert (alert["key"], field["low"] <= field["value"] <= field["high"]) == ("k0", False)


@pytest.mark.parametrize("seed", range(2))
def test_cuts_and_crashes_change_nothing(seed):
    pods = {f"new{n}": (250 + 70 * n, warming_up(300)) for n in range(5)}
    odd = {"slow": (0, steps(1, 100, 3, 300, 1, 200, 0.2, 300)), "born": (420, steps(4, 300))}
    batch, random, found = group(900, **pods, **odd), np.random.default_rng(seed), []
    for cuts in ([], np.sort(random.choice(np.arange(1, len(batch.keys)), 60, replace=False))):
        stored = comparing()
        checkpoint = stored.checkpoint()
        for number, which in enumerate(np.split(np.arange(len(batch.keys)), cuts)):
            stored.feed(part(batch, which))
            if next(checkpoint, "done") or number % 4 == 0:
                stored.engine, checkpoint = stored.restored(), stored.checkpoint()
        told = sorted((a["key"], a["time"], a["closed_time"] or "", str(a["fields"])) for a in stored.alerts.values())
        found.append((told, stored.engine.ledger.keys.peer_standing[:14].tobytes()))
    assert found[0] == found[1]
    assert [alert["key"] for alert in of_kind(stored)] == ["slow", "born", "slow"]


def test_a_batch_may_hold_one_key_after_another_and_its_reply_keeps_that_order():
    batch, stored, plain = group(300, a=(0, steps(3, 300))), comparing(), Stored()
    by_key = part(batch, np.argsort(batch.keys, kind="stable"))
    reply = stored.feed(by_key)
    (alert,) = reply["alerts"]
    assert (by_key.keys[alert["index"]], by_key.times[alert["index"]]) == ("a", iso_seconds(alert["time"]))
    assert reply["scores"] == plain.feed(by_key)["scores"]


@pytest.mark.parametrize("lead", [-20, 20])
def test_a_key_whose_records_arrive_before_or_after_its_peers_is_compared_at_the_same_moment(lead):
    shared = 4.0 ** (np.arange(600) // 20 % 2)
    keys = {f"k{n}": (0, shared) for n in range(5)} | {"odd": (0, 3 * shared), "sound": (0, shared)}
    batch, stored = group(600, old=0, **keys), comparing()
    arrivals = batch.times - 60 * lead * np.isin(batch.keys, ["odd", "sound"])
    for which in np.array_split(arrivals.argsort(kind="stable"), 100):
        stored.feed(part(batch, which))
    assert [(alert["key"], alert["state"]) for alert in of_kind(stored)] == [("odd", "open")]


def test_keys_that_send_once_an_hour_each_at_its_own_minute():
    batch, stored = group(15 * HOUR, odd=(0, steps(3, 15 * HOUR))), comparing()
    stored.feed(part(batch, (batch.times - START) // 60 % HOUR == np.arange(len(batch.keys)) % 8 * 7))
    assert [alert["key"] for alert in of_kind(stored)] == ["odd"]


def test_without_times_keys_are_compared_as_they_arrive():
    batch, stored = group(90, odd=(0, steps(3, 90))), comparing(timed=False)
    for first in range(90):
        stored.now += 60
        stored.feed(between(batch, first, first + 1))
    assert [alert["key"] for alert in of_kind(stored)] == ["odd"]


def test_series_are_compared_within_their_groups_and_counters_as_rates():
    rates = {f'requests_total{{job="{job}",pod="{n}"}}': rate for job, rate in (("a", 1), ("b", 9)) for n in range(5)}
    rates['requests_total{job="a",pod="0"}'] = 9
    times = np.repeat(START + 60.0 * np.arange(90), 10)
    stored = Stored(series=True, peers=["pod"], outliers=True)
    totals = np.tile(list(rates.values()), 90) * (times - START) + np.tile(1e6 * np.arange(10), 90)
    (alert,) = stored.feed(Batch(list(rates) * 90, times, totals[:, None], {}))["alerts"]
    assert alert["key"] == 'requests_total{job="a",pod="0"}'
    assert alerts.describe(alert) == "value is 9 per second, where 4 peers are at about 1 per second"


@pytest.mark.parametrize(
    ("settings", "found"),
    [
        ({}, {"up", "down"}),
        ({"outliers": False, "rules": [{"match": "up", "outliers": True}]}, {"up"}),
        ({"rules": [{"match": "up", "outliers": False}]}, {"down"}),
        ({"direction": "down"}, {"down"}),
        ({"min_change": 100}, {"up"}),
        ({"min_change": "300%"}, set()),
        ({"sensitivity": "high"}, {"up", "down", "slight"}),
        ({"quiet": [{"start": START, "end": START + 9000, "match": "up"}]}, {"down"}),
    ],
)
def test_settings_and_rules(settings, found):
    stored = comparing(**settings)
    stored.feed(group(90, up=(0, steps(3, 90)), down=(0, steps(0.3, 90)), slight=(0, steps(1.5, 90)), old=12))
    assert {alert["key"] for alert in of_kind(stored)} == found


def test_a_rule_needs_peers_too():
    with pytest.raises(Unusable, match=r"rules\[1\].outliers needs peers"):
        Stored(rules=[{"match": "a", "outliers": False}, {"match": "b", "outliers": True}])


def test_history_opens_none_but_counts_toward_one():
    batch, stored = group(110, odd=(0, steps(3, 110))), comparing()
    stored.feed(between(batch, 0, 100), history=True)
    assert not stored.alerts
    assert [alert["key"] for alert in stored.feed(between(batch, 100))["alerts"]] == ["odd"]


@pytest.mark.parametrize("verdict", ["noise", "normal"])
def test_a_verdict_accepts_the_present_difference_but_not_a_far_larger_one(verdict):
    batch, stored = group(600, odd=(0, steps(3, 400, 12, 200))), comparing()
    (alert,) = stored.feed(between(batch, 0, 100))["alerts"]
    assert stored.judge(alert, "real")["state"] == "open"
    assert stored.judge(alert, verdict)["reason"] == verdict
    stored.engine = stored.restored()
    stored.feed(between(batch, 100))
    assert [minute(alert) > 400 for alert in of_kind(stored)] == [False, True]


def test_a_verdict_on_a_closed_alert_holds_until_it_is_taken_back():
    batch, stored = group(800, odd=(0, steps(3, 100, 1, 100, 3, 600))), comparing()
    stored.feed(between(batch, 0, 200))
    stored.judge(of_kind(stored)[0], "normal")
    stored.feed(between(batch, 200, 500))
    stored.judge(of_kind(stored)[0], "real")
    stored.feed(between(batch, 500))
    assert [minute(alert) > 500 for alert in of_kind(stored)] == [False, True]


def test_a_second_field_supersedes_and_settings_close_it():
    factors = np.column_stack([steps(1, 100, 3, 500), steps(3, 600)])
    batch, stored = group(600, d=2, odd=(0, factors)), comparing(2, warm_up=1000)
    stored.feed(between(batch, 0, 200))
    assert [[field["name"] for field in alert["fields"]] for alert in of_kind(stored)] == [["f1"], ["f0", "f1"]]
    stored.put(sensitivity="high")
    stored.put(fields=["f1"])
    batch.values = batch.values[:, 1:].copy()
    stored.feed(between(batch, 200, 210))
    stored.put(outliers=False)
    stored.feed(between(batch, 210))
    assert [alert["reason"] for alert in of_kind(stored)] == ["superseded", "reconfigured", "reconfigured"]


def test_an_outlier_whose_peers_have_all_gone_closes_after_six_hours_and_is_not_said_to_have_recovered():
    stored = comparing()
    stored.feed(group(100, odd=(0, steps(3, 600))))
    (alert,) = of_kind(stored)
    assert (alert["reason"], minute(alert, "closed_time")) == ("no_peers", pytest.approx(100 + 6 * HOUR, abs=15))


def test_peers_are_found_among_thousands_that_have_stopped():
    gone = {f"gone{n}": (0, steps(1, 1)) for n in range(2000)}
    stored = comparing()
    stored.feed(group(200, old=0, odd=(0, steps(3, 200)), **gone, **{f"k{n}": (1, steps(1, 199)) for n in range(3)}))
    assert [alert["key"] for alert in of_kind(stored)] == ["odd"]


def test_peers_may_be_set_and_unset_while_a_checkpoint_is_written():
    batch, stored = group(400, odd=(0, steps(3, 400))), Stored()
    for turn, settings in enumerate([{"peers": ["host"], "outliers": True}, {"peers": None, "outliers": None}] * 2):
        stored.feed(between(batch, 100 * turn, 100 * turn + 100))
        checkpoint = stored.checkpoint()
        next(checkpoint)
        stored.put(**settings)
        list(checkpoint)
        stored.engine = stored.restored()
    assert [alert["reason"] for alert in of_kind(stored)] == ["reconfigured"] * 2
    assert stored.judge(of_kind(stored)[0], "noise")["verdict"] == "noise"


def test_a_new_key_finds_those_born_before_it_in_a_large_group():
    pods = {name: (first, warming_up(720 - first, 0.1, 3 * HOUR)) for name, first in (("a", 300), ("b", 600))}
    batch, stored = group(720, old=1100, **pods), comparing()
    stored.feed(part(batch, (batch.times - START) % 300 == 0))
    assert [alert["key"] for alert in of_kind(stored)] == ["a"]
