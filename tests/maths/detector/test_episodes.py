"""How an alert lives."""

import numpy as np
import pytest

from amiss.maths.detector import Raised
from tests.support.detecting import DAY, HOUR, MONDAY, Key, closed, noise, opened, openings


@pytest.mark.parametrize("step", [0.1, 1, 15, 60, 300, 3600])
@pytest.mark.parametrize("age", [210, 500, 5000])
@pytest.mark.parametrize("d", [1, 8])
def test_a_plain_spike_alerts_at_once_and_names_its_field(step, age, d):
    for seed in range(5):
        values = noise(age + 1, d, seed)
        values[age, d - 1] += 28 * (-1) ** seed
        (alert,) = opened(Key(d, step).post(values))
        assert (alert.index, alert.share.argmax()) == (age, d - 1)
        assert 88 < alert.low[d - 1] < 97 < 103 < alert.high[d - 1] < 112


@pytest.mark.parametrize("step", [1, 15, 60, 3600])
@pytest.mark.parametrize("age", [250, 5000])
@pytest.mark.parametrize("shape", ["lognormal", "idle", "walk"])
def test_a_lasting_change_far_beyond_a_messy_past_alerts(step, age, shape):
    for seed in range(5):
        random = np.random.default_rng(seed)
        values = {
            "lognormal": random.lognormal(0, 1, age + 10),
            "idle": random.exponential(1, age + 10) * (random.random(age + 10) < 0.05),
            "walk": random.normal(0, 1, age + 10).cumsum(),
        }[shape]
        values[age:] += 10 * np.ptp(values)
        results = Key(1, step).post(values)
        assert results.alerting[-1]
        assert openings(results)[-1] >= age


@pytest.mark.parametrize("step", [1, 15, 60, 300])
def test_it_stays_open_while_the_trouble_lasts_and_closes_soon_after(step):
    end, soon = 3000 + min(10 * HOUR // step, 4000), max(30, 600 // step)
    values = noise(end + 1500)
    values[3000:end] *= 3
    results = Key(1, step).post(values)
    (closing,) = closed(results)
    assert openings(results) == [3000]
    assert (closing.reason, end <= closing.index <= end + soon) == ("recovered", True)
    assert closing.ended == pytest.approx(MONDAY + step * (end - 1), abs=step)
    assert results.flags[3000:end].all()
    assert abs(results.expected[3000:end] - 100).max() < 2


def test_it_stays_open_for_a_minute_however_fast_records_come():
    values = noise(30_000)
    values[3000] = 500
    assert closed(Key(1, 0.02).post(values))[0].index >= 3000 + 60 * 50


def test_a_change_that_stays_is_accepted_after_adapt_after_and_is_then_the_normal():
    values = noise(3000)
    values[1000:] += 100
    values[2500:2510] -= 100
    results = Key(adapt_after=2 * HOUR).post(values)
    assert openings(results) == [1000, 2500]
    assert (closed(results)[0].index, closed(results)[0].reason) == (1120, "adapted")
    assert abs(results.expected[1122:2500] - 200).max() < 3


@pytest.mark.parametrize("seed", range(10))
def test_a_value_that_came_back_is_recovered_however_long_it_took(seed):
    values = noise(400, seed=seed)
    values[300] += 100
    assert closed(Key(step=DAY).post(values))[0].reason == "recovered"


def test_another_fields_failure_supersedes_and_both_are_named():
    values = noise(1400, 3)
    values[1000:1300, 0] += 50
    values[1100:1300, 2] += 200
    results = Key(3).post(values)
    assert openings(results) == [1000, 1100]
    assert (closed(results)[0].index, closed(results)[0].reason) == (1100, "superseded")
    assert results.alerting[1000:1300].all()
    assert np.argsort(-opened(results)[1].share).tolist() == [2, 0, 1]


def test_a_superseded_alert_ended_when_its_own_trouble_did():
    values = noise(1400, 2)
    values[1000:1170, 0] += 50
    values[1300:, 1] += 200
    assert closed(Key(2, step=1).post(values))[0].ended == pytest.approx(MONDAY + 1169, abs=1)


def test_far_worse_supersedes_and_somewhat_worse_does_not():
    values = noise(1400)
    values[1000:] += 40
    values[1100:] += 15
    values[1200:] += 600
    assert openings(Key().post(values)) == [1000, 1200]


def test_severity_rises_with_time_and_is_critical_at_once_far_out():
    values = noise(1200)
    values[1000:] += 25
    first, *later = Key().post(values).events
    assert first.severity == "warning"
    assert [(type(event), event.severity) for event in later] == [(Raised, "critical")]
    values[1000:] += 500
    assert [event.severity for event in Key().post(values).events] == ["critical"]


def test_with_a_direction_neither_the_other_way_nor_the_return_from_it_alerts():
    values = noise(3000)
    values[1000:1010] = values[1500:1900] = 0
    values[2500:2510] *= 2
    assert openings(Key(policy={"direction": 1}).post(values)) == [2500]


@pytest.mark.parametrize("policy", [{"min_change": 50.0}, {"min_share": 0.5}])
def test_a_change_under_the_least_is_not_told_until_it_grows(policy):
    values = noise(1100)
    values[1000:] += 30
    values[1050:] += 30
    assert openings(Key(policy=policy).post(values)) == [1050]


def test_alert_after_waits_for_that_many_flags():
    values = noise(2000)
    values[1000] = values[1500:1510] = 200
    assert openings(Key(policy={"alert_after": 3}).post(values)) == [1502]


def test_sensitivity_orders_the_alerts():
    counts = dict.fromkeys(("low", "medium", "high"), 0)
    for sensitivity in counts:
        for seed, size in enumerate(np.linspace(6, 20, 60)):
            values = noise(2001, seed=seed)
            values[2000] = 100 + size
            counts[sensitivity] += len(openings(Key(policy={"sensitivity": sensitivity}).post(values)))
    assert counts["low"] < counts["medium"] < counts["high"]


def test_fields_that_part_ways_alert_and_the_range_is_what_the_others_imply():
    load = noise(2100, spread=10)
    values = load + noise(2100, 3, seed=1, level=0, spread=0.3)
    values[2000:2040, 1] += 10
    results = Key(3).post(values)
    (alert,) = opened(results)
    assert (alert.index, alert.share.argmax()) == (2000, 1)
    assert alert.expected[1] == pytest.approx(load[2000, 0], abs=1.5)
    assert alert.value[1] > alert.high[1]
    assert results.alerting[2000:2040].all()


def test_a_frozen_sensor_alerts_but_a_few_repeated_samples_do_not():
    values = noise(4000)
    values[1000:1006] = values[2000:2006] = 105.5
    values[3000:] = values[3000]
    assert [index in range(3000, 3060) for index in openings(Key().post(values))] == [True]


@pytest.mark.parametrize("seed", range(12))
def test_a_frozen_sensor_is_one_alert_that_says_so(seed):
    values = noise(1000, seed=seed)
    values[600:900] = values[599]
    results = Key().post(values)
    (alert,) = opened(results)
    assert alert.stuck[0] or not alert.low[0] <= alert.value[0] <= alert.high[0]
    assert results.alerting[660:900].all()


@pytest.mark.parametrize("seed", range(8))
def test_a_young_keys_sensor_that_freezes_alerts(seed):
    values = noise(390, seed=seed)
    values[300:] = 100.1
    assert [index in range(300, 340) for index in openings(Key().post(values))] == [True]


def test_every_outage_of_a_target_alerts_and_a_lasting_change_is_accepted():
    values, starts = np.ones(14_000), [600, 1000, 2500, 6000, 11_000]
    for start, length in zip(starts, [3, 300, 20, 20, 3000], strict=True):
        values[start : start + length] = 0
    results = Key().post(values)
    assert openings(results) == starts
    assert [each.reason for each in closed(results)] == ["recovered"] * 4 + ["adapted"]


@pytest.mark.parametrize("spread", [0, 0.01, 2])
@pytest.mark.parametrize("change", ["cleaned", "stops", "quickens"])
def test_a_trend_that_changes_is_no_storm(change, spread):
    ramp = 0.5 * np.arange(7000)
    later = {"cleaned": ramp - 900, "stops": 1000, "quickens": 3 * ramp - 2000}[change]
    results = Key().post(noise(7000, spread=spread)[:, 0] + np.where(ramp < 1000, ramp, later))
    assert len(openings(results)) <= 3
    assert not results.alerting[-1000:].any()


@pytest.mark.parametrize("rise", [100, 900])
def test_a_flip_to_the_other_side_is_news(rise):
    values = noise(900)
    values[600:700] += rise
    values[700:800] = 0
    results = Key().post(values)
    assert openings(results) == [600, 700]
    assert results.alerting[600:800].all()


def test_a_second_failure_half_an_hour_later_is_news_however_few_records_lie_between():
    values = noise(700, 2)
    values[600:, 0] += 60
    values[603:, 1] += 900
    assert openings(Key(2, step=600).post(values)) == [600, 603]


@pytest.mark.parametrize("seed", range(5))
def test_a_field_is_not_blamed_for_the_jump_of_one_that_it_moves_with(seed):
    values = noise(610, seed=seed, spread=5) + noise(610, 2, seed + 9, level=0, spread=0.5)
    values[600:, 1] += 300
    assert [alert.share.argmax() for alert in opened(Key(2).post(values))] == [1]
    assert not openings(Key(2, policy={"direction": -1}).post(values))


def test_lone_errors_are_normal_and_a_burst_is_not():
    values = np.random.default_rng(0).poisson(0.01, 6000).astype(float)
    values[5000:5030] += 5
    results = Key().post(values)
    assert [index in range(5000, 5006) for index in openings(results)] == [True]
    assert np.nanmin(results.low) == 0
