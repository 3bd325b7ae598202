import numpy as np
import pytest

from amiss.maths.densities.scales import measure
from amiss.maths.training.idle import apart_when_busy
from benchmarks.shapes import RARE_KINDS, SHAPES, correlated, idle, scattered, screened
from tests.support.models import DAVIS, fit, flags, parameters, rng, training


@pytest.mark.parametrize(
    "name",
    ["normal", "gamma, shape 0.5, 3 fields", "counts", "3 clusters, 2 fields", "4 clusters, 8 fields", "30 fields"],
)
def test_scattered_anomalies_are_set_aside_and_new_ones_caught(name):
    found, normal_rows, caught = screened(name, 3000, seed=0)
    assert found >= 0.9
    assert normal_rows <= 6
    assert caught >= 0.95


@pytest.mark.parametrize("seed", range(4))
def test_long_tails_do_not_hide_anomalies(seed):
    found, normal_rows, _ = screened("lognormal, 4 correlated fields", 3000, seed)
    assert found >= 0.9
    assert normal_rows <= 30


@pytest.mark.parametrize(
    "name",
    ["normal", "lognormal", "Student-t, 3 degrees", "Student-t, 5 fields", "counts", "idle 97%", "a 2% mode, 4 fields"],
)
def test_clean_data_is_left_alone(name):
    assert len(training(fit(SHAPES[name](rng(), 3000), components=1))["set_aside"]) <= 2


@pytest.mark.parametrize("width", [2, 4])
def test_davis_sets_the_swapped_row_aside_by_default(width):
    model = fit(DAVIS[:, :width])
    assert training(model)["set_aside"] == [11]
    assert np.flatnonzero(flags(model, DAVIS[:, :width])).tolist() in ([11], [11, 20])


@pytest.mark.parametrize("copies", [1, 20])
@pytest.mark.parametrize("wild", [1e12, -1e308])
def test_wild_values_leave_no_trace_and_keep_their_posted_index(wild, copies):
    clean = correlated(rng(), 1000, 2)
    model = fit(np.vstack([[[np.nan, 0]], clean, [[wild, 0]] * copies]))
    assert training(model)["set_aside"] == list(range(1001, 1001 + copies))
    np.testing.assert_allclose(parameters(model)["mean"], clean.mean(axis=0))


def test_robust_is_off_unless_asked_for_in_the_plain_families():
    clean = correlated(rng(), 1000, 2)
    values = np.vstack([clean, scattered(rng(), clean, 20)])
    assert training(fit(values, family="normal"))["set_aside"] == []
    assert training(fit(values, robust=False))["set_aside"] == []
    model = fit(values, family="normal", robust=True)
    assert training(model)["set_aside"] == list(range(1000, 1020))
    assert any("20 of 1,020 records were set aside" in warning for warning in model.warnings)


@pytest.mark.parametrize(("share", "offset"), [(0.03, [10]), (0.02, [9, -6]), (0.015, [12] + [0] * 19)])
def test_a_small_mode_stays_while_the_anomalies_around_it_go(share, offset):
    generator = rng(1)
    normal = correlated(generator, 4000, len(offset)) + np.outer(generator.random(4000) < share, offset)
    aside = np.array(training(fit(np.vstack([normal, scattered(generator, normal, 80)]), components=2))["set_aside"])
    assert np.sum(aside >= 4000) >= 72
    assert np.sum(aside < 4000) <= 4


@pytest.mark.parametrize("width", [3, 30])
def test_spikes_in_one_field_are_no_mode(width):
    values = correlated(rng(), 3060, width)
    values[3000:, 0] = rng(1).uniform(10, 25, 60)
    assert training(fit(values, components=1))["set_aside"] == list(range(3000, 3060))


def test_counts_that_are_seldom_one_are_no_anomalies():
    values = np.column_stack([correlated(rng(), 2000, 3), rng(1).random((2000, 6)) < 0.003])
    assert len(training(fit(values, components=1))["set_aside"]) <= 2


@pytest.mark.parametrize("busy", [0.03, 0.1])
@pytest.mark.parametrize(("idle_at", "sign", "others"), [(0, 1, 0), (100, -1, 0), (0, 1, 2)])
def test_spikes_among_the_busy_values_of_an_idle_field_are_set_aside(busy, idle_at, sign, others):
    load = idle(rng(), 3040, 1, busy)
    load[3000:] = load.max() * rng(1).uniform(3, 10, (40, 1))
    values = np.column_stack([idle_at + sign * load, idle(rng(2), 3040, others, busy)])
    model = fit(values)
    aside = training(model)["set_aside"]
    assert aside[-40:] == list(range(3000, 3040))
    assert len(aside) <= 42
    assert flags(model, values[3000:]).all()


def test_an_idle_field_with_anomalies_on_both_sides_catches_new_ones():
    _, normal_rows, caught = screened("idle 97%", 3000, seed=0)
    assert normal_rows <= 2
    assert caught >= 0.85


@pytest.mark.parametrize("share", [0.03, 0.2])
@pytest.mark.parametrize(
    "busy",
    [
        rng().lognormal(0, 2, 3000),
        1 + rng().pareto(1.2, 3000),
        1 + rng().poisson(0.2, 3000),
        rng().standard_t(3, 3000),
        rng().normal(1, 0.05, 3000) * rng(1).choice([10, 500], 3000, p=[0.7, 0.3]),
    ],
    ids=["lognormal", "Pareto", "counts", "signed", "two kinds of job"],
)
def test_the_busy_values_of_a_clean_idle_field_stay(busy, share):
    values = (busy * (rng(2).random(3000) < share))[:, None].astype(float)
    assert not apart_when_busy(values, measure(values), most=180, seed=0).any()


def test_spikes_are_nearly_always_found_beyond_busy_values_that_have_a_tail_of_their_own():
    found = 0
    for draw in map(rng, range(40)):
        usual = draw.exponential(50, 3000) * (draw.random(3000) < 0.03)
        values = np.append(usual, draw.uniform(700, 2300, 30))[:, None]
        apart = apart_when_busy(values, measure(values), 180, 0)
        # The tail's last value may be nearer to the spikes than to the rest.
        found += apart[3000:].all() and apart[:3000].sum() <= 1
    assert found >= 36


@pytest.mark.parametrize("share", [0.005, 0.05])
@pytest.mark.parametrize("name", RARE_KINDS)
def test_a_rare_kind_of_normal_record_keeps_the_rate(name, share):
    model = fit(RARE_KINDS[name](rng(), 6000, share), false_alarm_rate=0.003)
    assert len(training(model)["set_aside"]) <= 2
    assert flags(model, RARE_KINDS[name](rng(1), 30_000, share)).mean() < 0.006


def test_a_wild_record_goes_while_a_rare_route_stays_and_is_told_of():
    model = fit(np.vstack([RARE_KINDS["a route, 2 fields"](rng(), 3000, 0.03), [[1e12, 50]]]), components=3)
    assert training(model)["set_aside"] == [3000]
    assert any("rare kind of normal record" in warning for warning in model.warnings)


def test_scatter_above_positive_fields_is_no_rare_kind():
    normal = np.exp(0.4 * correlated(rng(), 3000, 3))
    evenly = rng(1).uniform(3, 10, (60, 3)) * normal.max(axis=0)
    one_at_a_time = normal[:60] * np.where(np.arange(60)[:, None] % 3 == np.arange(3), 40, 1)
    for anomalies in (evenly, one_at_a_time):
        assert training(fit(np.vstack([normal, anomalies]), components=1))["set_aside"][-60:] == list(range(3000, 3060))


def test_scatter_around_fields_that_crowd_at_zero_is_no_rare_kind():
    assert screened("gamma, shape 0.5, 3 fields", 3000, seed=2)[0] >= 0.9
