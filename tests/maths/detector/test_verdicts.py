"""Verdicts and quiet times are marks on the history, and can be corrected."""

import numpy as np
import pytest

from amiss.maths.detector import give_verdict, mark_quiet
from tests.support.detecting import DAY, HOUR, MONDAY, Key, closed, noise, openings


def bump(key, size, seed, length=5):
    values = noise(3000, seed=seed)
    values[2700 : 2700 + length] += size
    return key.post(values)


def judge(key, results, *verdicts):
    for previous, verdict in zip([None, *verdicts], verdicts, strict=False):
        give_verdict(key.states, 0, verdict, previous, closed(results)[0].extent, is_open=False)


def test_noise_excuses_the_like_but_not_twice_as_much():
    key = Key()
    judge(key, bump(key, 60, 0), "noise")
    assert openings(bump(key, 60, 1)) == []
    assert openings(bump(key, 120, 2)) == [2700]


def test_noise_does_not_excuse_what_is_smaller_but_lasts_far_longer():
    key = Key()
    judge(key, bump(key, 200, 0, length=3), "noise")
    assert [index - 2700 < 20 for index in openings(bump(key, 150, 1, length=180))] == [True]


def test_twice_as_much_alerts_even_after_the_like_has_become_a_habit():
    key, values = Key(), noise(6000)
    judge(key, bump(key, 40, 0, length=20), "noise")
    values[np.arange(6000) % 400 >= 380] += 40
    values[5500:5520] += 85
    assert openings(key.post(values)) == [5500]


def test_what_was_real_never_becomes_a_habit():
    def alerts(*verdicts):
        key, values = Key(), noise(12_000)
        judge(key, bump(key, 30, 0), *verdicts)
        values[100::200] += 30
        return len(openings(key.post(values)))

    assert alerts("real") == 60
    assert alerts() < 15


@pytest.mark.parametrize("last", ["noise", "real"])
def test_only_the_last_of_many_verdicts_on_an_alert_counts(last):
    wavering, firm = Key(), Key()
    judge(wavering, bump(wavering, 60, 0), *["noise", "real", "normal"] * 3, last)
    judge(firm, bump(firm, 60, 0), last)
    assert wavering.states.to_bytes([0]).tobytes() == firm.states.to_bytes([0]).tobytes()


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("lasted", [3, 10, 200])
def test_normal_accepts_the_present_level_at_once(seed, lasted):
    key, values = Key(2), noise(2000, seed=seed, spread=5) + noise(2000, 2, seed + 9, level=0)
    values[1000:, 0] += 300
    assert openings(key.post(values[: 1000 + lasted])) == [1000]
    give_verdict(key.states, 0, "normal", None, key.states.extent(0), is_open=True)
    results = key.post(values[1000 + lasted :])
    assert not results.alerting.any()
    assert abs(results.expected[:, 0] - 400).max() < 20
    # Noise is at first taken to have grown with the level, as it mostly does. A few records cannot show otherwise.
    assert (results.high - results.low)[5:, 0].max() < 3 * 45
    assert (results.high - results.low)[200:, 0].max() < 70


def test_real_after_normal_alerts_again_and_the_recovery_is_no_news():
    key, values = Key(), noise(2600)
    values[2000:2200] += 200
    key.post(values[:2060])
    extent = key.states.extent(0)
    give_verdict(key.states, 0, "normal", None, extent, is_open=True)
    assert not key.post(values[2060:2100]).alerting.any()
    give_verdict(key.states, 0, "real", "normal", extent, is_open=False)
    results = key.post(values[2100:])
    assert openings(results) == [0]
    assert [(each.reason, each.index < 130) for each in closed(results)] == [("recovered", True)]


def test_a_quiet_time_that_is_added_afterwards_is_unlearned_and_can_be_taken_back():
    def alerts(*marks):
        key, values = Key(), noise(7 * 1440)
        values[1440:5760][np.random.default_rng(1).random(4320) < 0.01] += 40
        values[-100] += 40
        key.post(values[:7000])
        for quiet in marks:
            mark_quiet(key.states, np.array([0]), key.settings, MONDAY + DAY, MONDAY + 4 * DAY + HOUR, quiet)
        return openings(key.post(values[7000:]))

    assert alerts() == []
    assert alerts(True) == [7 * 1440 - 7100]
    assert alerts(True, False) == []


@pytest.mark.parametrize("seed", range(3))
def test_bursts_that_become_quiet_afterwards_no_longer_dull_a_key(seed):
    key, values = Key(), noise(6200, seed=seed)
    for start in range(4400, 5700, 150):
        values[start : start + 20] += 400
    values[6100] = 125
    key.post(values[:6000])
    mark_quiet(key.states, np.array([0]), key.settings, MONDAY + 3 * DAY, MONDAY + 4 * DAY + HOUR)
    assert openings(key.post(values[6000:])) == [100]
