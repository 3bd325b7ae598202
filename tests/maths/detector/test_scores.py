"""Scores are negative log-likelihoods, flags keep their rate, and neither depends on batches or units."""

import numpy as np
import pytest
from scipy import stats

from amiss.maths.detector import CLOCK, Settings, States, advance
from tests.support.detecting import MONDAY, Key, noise, openings

COVARIANCE = np.array([[4.0, 5.0, 0.0], [5.0, 9.0, 0.0], [0.0, 0.0, 0.01]])


def correlated(n, seed):
    return np.random.default_rng(seed).multivariate_normal([50, -20, 3], COVARIANCE, n)


@pytest.mark.parametrize("present", [[0, 1, 2], [0, 2], [1]])
def test_the_score_is_scipys_negative_log_density_of_the_fields_that_are_present(present):
    key = Key(3, season="none")
    key.post(correlated(20_000, 0))
    records = np.full((2000, 3), np.nan)
    records[:, present] = correlated(2000, 1)[:, present]
    results = key.post(records)
    truth = stats.multivariate_normal(np.array([50, -20, 3])[present], COVARIANCE[np.ix_(present, present)])
    errors = results.scores + truth.logpdf(records[:, present])
    assert abs(errors.mean()) < 0.03
    assert np.median(abs(errors)) < 0.15
    assert (results.partial == (len(present) < 3)).all()


@pytest.mark.parametrize("rate", [0.01, 0.001])
@pytest.mark.parametrize(
    "shape", [stats.norm(), stats.gamma(0.5), stats.lognorm(1), stats.t(3)], ids=lambda s: s.dist.name
)
def test_flags_keep_their_rate(shape, rate):
    results = Key(false_alarm_rate=rate).post(shape.rvs(60_000, random_state=0))
    assert 0.5 * rate < results.flags[~results.alerting][5000:].mean() < 1.6 * rate


def test_p_values_are_uniform():
    assert stats.kstest(Key(3).post(correlated(12_000, 0)).p_values[4000:], "uniform").statistic < 0.02


@pytest.mark.parametrize("seed", range(4))
def test_batch_boundaries_and_other_keys_change_nothing(seed):
    random, n, d = np.random.default_rng(seed), 9000, 1 + seed
    rows, times = random.integers(0, 3, n), MONDAY + 100.0 * np.arange(n) - 5000 * (random.random(n) < 0.01)
    values = random.gamma(3, 2, (n, d)) + 10 * np.sin(times / 13_751)[:, None]
    values[5000:5400, 0] += 90
    values[random.random((n, d)) < 0.02] = np.nan
    settings, whole, cut, alone = Settings.default(d, timed=True), *(States.fresh(3, d) for _ in range(3))
    at_once = advance(whole, settings, rows, times, values)
    scores = []
    for piece in np.split(np.arange(n), np.sort(random.integers(0, n, 60))):
        scores.append(advance(cut, settings, rows[piece], times[piece], values[piece]).scores)
        cut = States.from_bytes(cut.to_bytes(slice(None)), d)
    advance(alone, settings, rows[rows == 1], times[rows == 1], values[rows == 1])
    assert len(openings(at_once)) >= 3
    np.testing.assert_array_equal(np.concatenate(scores), at_once.scores)
    assert cut.to_bytes(slice(None)).tobytes() == whole.to_bytes(slice(None)).tobytes()
    assert alone.to_bytes([1]).tobytes() == whole.to_bytes([1]).tobytes()


@pytest.mark.parametrize("unit", [1e-9, 1e12])
def test_units_change_no_flag_and_no_alert(unit):
    values = noise(4000, 2)
    values[3000:3030, 1] += 25
    plain, scaled = Key(2).post(values), Key(2).post(values * [1, unit])
    assert openings(plain) == openings(scaled) == [3000]
    assert (plain.flags == scaled.flags).all()
    np.testing.assert_allclose(scaled.scores[200:] - plain.scores[200:], np.log(unit), atol=0.05)


@pytest.mark.parametrize("seed", range(5))
def test_a_spiky_fields_range_stays_near_its_values(seed):
    random = np.random.default_rng(seed)
    values = random.lognormal(0, 0.5, 3000) * np.where(random.random(3000) < 0.3, random.lognormal(5, 1, 3000), 1)
    values[2500:2700] = 0
    assert np.nanmax(Key(step=300).post(values).high) < 4.2 * values.max()


def test_small_changes_of_a_large_value_are_seen():
    values = noise(1000, level=1e9)
    values[900] += 40
    assert openings(Key().post(values)) == [900]


def test_a_farther_value_never_scores_lower():
    key = Key()
    key.post(noise(1000))
    scores = [key.post([value], [key.next_time], mode=0).scores[0] for value in (110, 1e3, 1e9, 1e19, 1e200, 1.7e308)]
    assert np.isfinite(scores).all()
    assert (np.diff(scores) > 0).all()


@pytest.mark.parametrize("wild", [1e19, -1.7e308])
@pytest.mark.parametrize("at", [0, 100, 600])
def test_one_wild_value_does_not_blind_a_key(wild, at):
    values = noise(1200, 2)
    values[at, 0] = wild
    values[1000:1010, 0] += 40
    results = Key(2).post(values)
    assert [index for index in openings(results) if index != at] == [1000]
    assert results.flags[700:1000].sum() <= 3


def test_a_constant_is_normal_until_it_breaks():
    results = Key().post(np.r_[np.ones(500), np.zeros(20)])
    assert not results.flags[:500].any()
    assert [index in range(500, 509) for index in openings(results)] == [True]


@pytest.mark.parametrize("mode", [0, CLOCK])
def test_records_that_do_not_teach_leave_the_normal_alone(mode):
    taught, untaught = Key(), Key()
    for key in (taught, untaught):
        key.post(noise(500))
    assert untaught.post(noise(50, level=500), mode=mode).flags.all()
    later = noise(100, seed=1), untaught.next_time + 60 * np.arange(100)
    np.testing.assert_allclose(untaught.post(*later).expected, taught.post(*later).expected, atol=0.2)


def test_the_shortest_warm_up_is_enough_to_see_a_plain_incident():
    results = Key(warm_up=20).post(np.r_[noise(23, level=120)[:, 0], 940, 985, 1020])
    assert results.warming_up.tolist() == [True] * 20 + [False] * 6
    assert openings(results) == [23]


@pytest.mark.parametrize("warm_up", [16, 50, 200])
@pytest.mark.parametrize("d", [1, 4])
def test_young_keys_seldom_alert_on_noise(warm_up, d):
    assert sum(len(openings(Key(d, warm_up=warm_up).post(noise(500, d, seed)))) for seed in range(200)) <= 4
