"""What a key makes of its past: seasons, habits, past incidents, and changes that it has accepted."""

import numpy as np
import pytest

from amiss.maths.detector import ALERT, CLOCK, TEACH, States, advance
from tests.support.detecting import DAY, HOUR, MONDAY, Key, closed, noise, opened, openings, traffic


def after(day, results, step):
    return [index for index in openings(results) if index >= day * DAY // step]


@pytest.mark.parametrize("days_off", [(5, 6), (4, 5), (0,)])
def test_any_weekend_is_learned_and_does_not_excuse_a_working_day_without_traffic(days_off):
    times = MONDAY + np.arange(0, 24 * DAY, 300)
    values, dead = traffic(times, days_off=days_off), slice(23 * 288, None)
    values[dead] = traffic(times, 1, days_off=range(7))[dead]
    assert [index // 288 for index in after(15, Key().post(values, times), 300)] == [23]


@pytest.mark.parametrize("hours", [3.5, 7, 11, 30])
def test_a_period_is_found_unasked_and_a_missed_beat_alerts(hours):
    seconds, period = np.arange(0, 16 * DAY, 300), hours * HOUR
    is_busy, missed = seconds % period < 1.5 * HOUR, int(15 * DAY // period * period // 300)
    is_busy[missed : missed + 18] = False
    results = Key(step=300).post(noise(len(seconds), level=20)[:, 0] + 60 * is_busy)
    assert [index - missed < 6 for index in after(8, results, 300)] == [True]


def test_daily_records_have_a_week():
    values = noise(400, spread=1)[:, 0] * np.resize([1, 1, 1, 1, 1, 0.5, 0.5], 400)
    values[385] /= 2  # A Monday that is like a Sunday.
    (alert,) = opened(Key(step=DAY).post(values))
    assert (alert.index, alert.expected[0]) == (385, pytest.approx(100, abs=2))


def test_a_daily_key_is_judged_after_seven_weeks():
    values = noise(70, spread=3)[:, 0] * np.resize([1, 1, 1, 1, 1, 0.5, 0.5], 70)
    values[65] /= 5
    results = Key(step=DAY).post(values)
    assert results.warming_up.tolist() == [True] * 50 + [False] * 20
    assert openings(results) == [65]


@pytest.mark.parametrize("seed", range(3))
def test_a_job_that_starts_at_another_time_each_night_becomes_a_habit_but_not_by_day(seed):
    random, values = np.random.default_rng(seed), noise(21 * 288, seed=seed, level=20)[:, 0]
    stray = 19 * 288 + 170
    for start in (*(288 * np.arange(21) + random.integers(12, 30, 21)), stray):
        values[start : start + random.integers(5, 9)] += random.normal(60, 5)
    *by_night, by_day = after(8, Key(step=300).post(values), 300)
    assert len(by_night) <= 1
    assert stray <= by_day <= stray + 2


def test_a_punctual_job_alerts_on_its_first_night_or_two_and_then_only_when_it_is_missing():
    minutes = np.arange(12 * 1440)
    is_running = (minutes % 1440 // 40 == 9) & (minutes // 1440 != 10)
    days = [index // 1440 for index in openings(Key().post(noise(len(minutes), level=20)[:, 0] + 60 * is_running))]
    assert [day for day in days if day > 1] == [10]


@pytest.mark.parametrize("days_apart", [0.3, 3, 7])
def test_an_incident_does_not_excuse_the_next(days_apart):
    values, starts = noise(22 * 288), [14 * 288 + 100, 14 * 288 + 100 + int(days_apart * 288)]
    for start in starts:
        values[start : start + 12] += 30
    assert openings(Key(step=300).post(values)) == starts


def test_a_promotion_does_not_excuse_an_outage():
    times = MONDAY + np.arange(0, 45 * DAY, HOUR)
    values = traffic(times)
    values[30 * 24 : 33 * 24] *= 1.8
    values[43 * 24 + 11 : 43 * 24 + 14] *= 0.5
    assert [index // 24 for index in after(31, Key().post(values, times), HOUR)] == [43]


@pytest.mark.parametrize("factor", [4, 0])
def test_going_back_to_the_long_standing_level_is_no_news_and_a_relapse_is(factor):
    times = MONDAY + np.arange(0, 21 * DAY, 300)
    values, outage, relapse = traffic(times, days_off=()), 17 * 288, 20 * 288 + 140
    values[outage : outage + 700] *= factor
    values[relapse : relapse + 20] *= factor
    results = Key().post(values, times)
    assert [index // 4 for index in after(9, results, 300)] == [outage // 4, relapse // 4]
    assert [each.reason for each in closed(results)][-2:] == ["adapted", "recovered"]


@pytest.mark.parametrize("step", [300, HOUR])
@pytest.mark.parametrize("factor", [0.2, 0.5, 2, 4])
def test_a_lasting_change_of_traffic_is_one_incident_and_blinds_nothing(step, factor):
    times = MONDAY + np.arange(0, 45 * DAY, step)
    values, day = traffic(times), DAY // step
    values[22 * day + day // 2 :] *= factor
    values[38 * day + day // 2 :][: day // 8] *= 0.5
    assert [index // day for index in after(15, Key().post(values, times), step)] == [22, 38]


def test_a_period_that_is_no_whole_number_of_buckets_is_followed():
    times = MONDAY + np.arange(0, 20 * DAY, 600)
    values = noise(len(times), spread=0.5)[:, 0] + 30 * np.sin(2 * np.pi * times / (5 * HOUR + 200))
    values[2700:2720] += 10
    assert after(5, Key().post(values, times), 600) == [2700]


def test_a_latency_that_triples_in_a_week_alerts():
    values = noise(21 * 288, spread=5)[:, 0] * np.interp(np.arange(21 * 288), [14 * 288, 21 * 288], [1, 3])
    assert 14 * 288 < openings(Key(step=300).post(values))[0] < 16 * 288


def test_a_long_incident_on_a_young_key_is_not_taken_for_its_level():
    values = noise(3600)
    values[600:] += 100
    assert Key(step=10).post(values).alerting[600:].all()


@pytest.mark.parametrize("pattern", [[5.1, 5.1, 4.8], [0, 1], range(100)])
def test_a_pattern_without_noise_is_normal(pattern):
    assert not openings(Key(step=10).post(np.resize(list(pattern), 3000)))


def test_history_rehearses_its_alerts_and_one_that_goes_on_opens_with_the_first_live_record():
    key, values = Key(), noise(1100)
    values[500:510] += 50
    values[990:] += 50
    past = key.post(values[:1000], mode=TEACH | CLOCK)
    assert [(event.index, event.rehearsed) for event in past.events if hasattr(event, "share")] == [
        (500, True),
        (990, True),
    ]
    assert not np.r_[past.alerting, key.states.alerting].any()
    assert openings(key.post(values[1000:])) == [0]


def test_a_frozen_key_keeps_its_baseline_however_long_it_is_frozen():
    key = Key(step=600)
    key.post(noise(1000))
    results = key.post(noise(6000, level=150), mode=ALERT | CLOCK)
    assert results.alerting.all()
    assert abs(results.expected - 100).max() < 1


def test_a_fleets_refits_are_spread_over_the_day():
    keys, n = 100, 700
    states, times = States.fresh(keys, 1), np.repeat(MONDAY + 600.0 * np.arange(n), keys)
    states.seed(slice(None), [f"web-{number}" for number in range(keys)])
    advance(states, Key().settings, np.tile(np.arange(keys), n), times, np.ones((keys * n, 1)))
    _, in_one_bucket = np.unique(states.fields["baseline"]["valid_until"], return_counts=True)
    assert in_one_bucket.max() <= 6
