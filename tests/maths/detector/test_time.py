"""Seasons, clocks and counters."""

from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from amiss.maths.detector import ALERT, CLOCK, TEACH, Kind
from tests.support.detecting import DAY, HOUR, MONDAY, Key, noise, opened, openings, traffic


def test_nights_and_weekends_are_learned_and_an_outage_at_night_alerts():
    times = MONDAY + np.arange(0, 24 * DAY, 300)
    values, start = traffic(times), (22 * DAY + 2 * HOUR) // 300
    values[start : start + 8] = 0
    results = Key().post(values, times)
    assert [index - start in range(3) for index in openings(results) if index > 9 * DAY // 300] == [True]
    assert opened(results)[-1].expected[0] == pytest.approx(300, rel=0.1)


def test_seasons_grow_with_the_traffic():
    times = MONDAY + np.arange(0, 31 * DAY, 300)
    values, start = traffic(times) * 1.02 ** ((times - MONDAY) / DAY), (30 * DAY + 13 * HOUR) // 300
    usual = values[start]
    values[start : start + 12] /= 2
    (alert,) = (alert for alert in opened(Key().post(values, times)) if alert.index > 9 * DAY // 300)
    assert (alert.index, alert.expected[0]) == (start, pytest.approx(usual, rel=0.08))


def test_an_incident_leaves_no_echo_on_the_next_day():
    times = MONDAY + np.arange(0, 5 * DAY, 60)
    values = noise(len(times))[:, 0] + 30 * np.sin(2 * np.pi * times / DAY)
    values[5000:5010] += 3000
    results = Key().post(values, times)
    assert not results.alerting[5100:].any()
    assert abs(results.expected[6400:6500, 0] - values[6400:6500]).max() < 9


def test_days_follow_the_time_zones_clocks():
    times, zone = MONDAY + np.arange(0, 31 * DAY, 300), ZoneInfo("Europe/Berlin")
    local = times + [datetime.fromtimestamp(time, zone).utcoffset().total_seconds() for time in times.tolist()]
    errors = {
        name: abs(Key(timezone=name).post(traffic(local), times).expected[:, 0] - traffic(local))[-864:].mean()
        for name in ("Europe/Berlin", "UTC")
    }
    assert errors["Europe/Berlin"] < 0.85 * errors["UTC"]


def test_a_season_of_another_length_is_learned():
    times = MONDAY + 10 * np.arange(6000)
    values = noise(6000)[:, 0] + 50 * (times % HOUR < 1200)
    values[5430:5450] -= 50
    results = Key(season=HOUR).post(values, times)
    assert [index in range(5430, 5435) for index in openings(results) if index > 2500] == [True]


def test_a_disk_that_is_emptied_each_night_becomes_normal():
    values = np.random.default_rng(0).gamma(3, 1, (16, 1440)).cumsum(axis=1).ravel()
    alerting = Key().post(values).alerting
    assert not alerting[3 * 1440 + 100 :].any()


def test_a_step_is_no_trend():
    results = Key(step=5).post(np.r_[np.full(20, 6.0), np.full(1000, 7.0)])
    assert not results.alerting.any()


def test_a_steadily_filling_disk_is_normal():
    assert not openings(Key().post(np.random.default_rng(0).gamma(2, 0.5, 20_000).cumsum()))


@pytest.mark.parametrize("ahead", [6 * HOUR, 3650 * DAY])
def test_a_record_stamped_ahead_does_not_blind_its_key(ahead):
    times, values = MONDAY + 60 * np.arange(1200), noise(1200)
    times[1000] += ahead
    values[1100:1110] += 50
    results = Key().post(values, times)
    assert not results.late.any()
    assert openings(results) == [1100]


def test_late_and_repeated_records_are_scored_but_teach_nothing():
    key, values = Key(), noise(500)
    key.post(values)
    before = key.states.fields.tobytes()
    results = key.post([values[-1, 0], 900], [key.next_time - 60, MONDAY + 6000])
    assert (results.late.tolist(), results.flags.tolist(), results.events) == ([True, True], [False, True], [])
    assert (key.states.fields.tobytes(), key.states.late_run[0]) == (before, 2)


def test_history_that_follows_a_few_live_records_is_learned():
    key = Key()
    key.post(noise(5), MONDAY + DAY + 60 * np.arange(5))
    assert not key.post(noise(1440), mode=TEACH | CLOCK).late.any()
    assert openings(key.post([100, 150], MONDAY + DAY + 60 * np.arange(5, 7))) == [1]


def counted(n):
    return 10**8 + np.random.default_rng(0).poisson(600, n).cumsum().astype(float)


def test_a_counter_is_a_rate_through_a_restart_and_a_stray_zero():
    values = counted(2000)
    values[1800:] += 1200 * np.arange(1, 201)
    values[1400:] -= values[1399]
    values[1000] = 0
    results = Key(policy={"kinds": Kind.COUNTER}).post(values)
    assert openings(results) == [1800]
    assert np.nanmean(results.values[:1800]) == pytest.approx(10, rel=0.01)


def test_behaviour_overrules_a_guess_but_not_a_known_kind():
    def is_counter(kind, values):
        key = Key(policy={"kinds": kind})
        key.post(values)
        return key.states.is_counter[0, 0]

    assert is_counter(Kind.LIKELY_GAUGE, counted(100))
    assert not is_counter(Kind.GAUGE, counted(100))
    assert not is_counter(Kind.LIKELY_COUNTER, noise(100))
    assert is_counter(Kind.COUNTER, noise(100))


def test_a_record_that_is_only_judged_moves_no_counter_even_if_it_is_dated_ahead():
    values, probed, untouched = counted(600), *(Key(policy={"kinds": Kind.COUNTER}) for _ in range(2))
    for key in (probed, untouched):
        key.post(values[:500])
    ahead = probed.next_time + 60 * np.arange(90, 93)
    np.testing.assert_allclose(probed.post(values[590:593], ahead, mode=ALERT).values[:, 0], 10, rtol=0.2)
    np.testing.assert_array_equal(probed.post(values[500:]).scores, untouched.post(values[500:]).scores)
