import numpy as np
import pytest

from benchmarks.shapes import SHAPES, clusters, correlated
from tests.support.models import exported, fit, flags, parameters, rng, scores

PLAIN = {
    "normal": [rng().normal(1000, 10, 2000), rng().normal(100, 3, (1000, 8)), correlated(rng(), 2000, 3)],
    "gamma": [rng().gamma(2, 3, 2000), rng().gamma([0.6, 9], 3, (2000, 2))],
    "lognormal": [rng().lognormal(1, 0.6, 2000), rng().lognormal(1, 1.5, (2000, 2))],
}


@pytest.mark.parametrize("family", PLAIN)
def test_plain_data_gets_its_own_family_and_the_textbook_fit(family):
    for values in PLAIN[family]:
        assert exported(fit(values))["parameters"] == exported(fit(values, family=family))["parameters"]


@pytest.mark.parametrize("family", ["auto", "mixture"])
@pytest.mark.parametrize(("width", "count"), [(1, 2), (2, 3), (4, 5)])
def test_clusters_are_counted(family, width, count):
    model = fit(clusters(rng(), 2000, width, count), family=family)
    assert (model.family, len(parameters(model)["weights"])) == ("mixture", count)


@pytest.mark.parametrize("seed", range(4))
def test_clusters_of_very_different_widths_are_counted(seed):
    generator = rng(seed)
    labels = generator.choice(3, 1000, p=[0.7, 0.2, 0.1])
    values = generator.normal(np.array([[5, 5], [12, 5], [30, 30]])[labels], np.array([[0.3], [1], [3]])[labels])
    assert len(parameters(fit(values))["weights"]) == 3


def test_correlated_skewed_fields_are_bent_because_that_predicts_better():
    values, fresh = np.split(np.exp(correlated(rng(), 6000, 4)), 2)
    model = fit(values)
    assert model.family == "skewed"
    assert scores(model, fresh).mean() < scores(fit(values, family="mixture"), fresh).mean() - 0.1


def test_a_curve_is_tiled_so_that_its_hollow_is_flagged():
    angles = rng().uniform(0, 2 * np.pi, 3000)
    model = fit(np.column_stack([np.cos(angles), np.sin(angles)]) + rng(1).normal(0, 0.02, (3000, 2)))
    assert flags(model, [[0, 1], [0, 0.85], [0, 0]]).tolist() == [False, True, True]


def test_a_field_that_seldom_varies_does_not_hide_the_clusters():
    values = np.column_stack([clusters(rng(), 2000, 2, 3), rng(1).random(2000) < 0.002])
    assert len(parameters(fit(values, robust=False))["weights"]) >= 3


@pytest.mark.parametrize("name", ["idle 60%", "telemetry"])
def test_units_do_not_change_the_flags(name):
    values, fresh = np.split(SHAPES[name](rng(), 4000), [1000])
    units = np.resize([1e-12, 1e9], values.shape[1])
    own, other = (flags(fit(values * unit, false_alarm_rate=0.05), fresh * unit) for unit in (1, units))
    assert np.mean(own != other) < 0.002


def test_the_model_says_what_it_compared_and_why_this_won():
    selection = exported(fit(rng().gamma(2, 3, 1000)))["selection"]
    assert {"normal", "gamma", "lognormal", "mixture"} <= {each["family"] for each in selection["candidates"]}
    assert [each["family"] for each in selection["candidates"] if each["chosen"]] == ["gamma"]
    assert "gamma" in selection["reason"]
    assert selection["held_out_records"] == 1000


@pytest.mark.parametrize("seed", range(3))
def test_two_components_are_found_where_they_overlap(seed):
    generator = rng(seed)
    values = generator.normal(1.9 * (generator.random(5000) < 0.35), 1)
    chosen, told = (exported(fit(values, **options)) for options in ({}, {"components": 2}))
    assert (chosen["family"], len(chosen["parameters"]["weights"])) == ("mixture", 2)
    assert chosen["training"]["log_likelihood"] == pytest.approx(told["training"]["log_likelihood"], abs=0.1)
