"""What holds for every family."""

from functools import cache

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

from amiss.errors import Unusable
from amiss.maths.densities import FAMILIES
from amiss.maths.densities.base import SCORE_CAP
from amiss.maths.training import TrainingOptions, train
from tests.support.models import DAVIS, exported, fit, flags, parameters, reimported, rng, scores, training

pytestmark = pytest.mark.parametrize("family", FAMILIES)


def records(count, seed=0):
    """Positive, skewed and of different sizes, so that every family can fit them."""
    return rng(seed).gamma([2, 5, 30], [10, 0.5, 100], (count, 3))


@cache
def trained(family):
    return fit(records(3000), family=family, false_alarm_rate=0.01)


def scipy_scores(family, p, values, kept=slice(None)):
    """The scores of the kept fields, from the parameters as the manual describes them."""
    if family == "gamma":
        return -stats.gamma.logpdf(values, p["shape"], p["location"], p["scale"])[:, kept].sum(axis=1)
    if family == "lognormal":
        return -stats.lognorm.logpdf(values, p["sigma"], scale=np.exp(p["mu"]))[:, kept].sum(axis=1)
    if family == "normal":
        p = {"weights": [1], "means": [p["mean"]], "covariances": [p["covariance"]]}
    stretch = np.zeros_like(values)
    if family == "skewed":
        bent = p["knees"] > 0
        assert bent.any()
        angles = np.arcsinh((values - p["origins"]) / np.where(bent, p["knees"], 1))
        values, stretch = np.where(bent, p["knees"] * angles, values), bent * np.log(np.cosh(angles))
    terms = [
        np.log(weight) + stats.multivariate_normal.logpdf(values[:, kept], mean[kept], covariance[kept][:, kept])
        for weight, mean, covariance in zip(p["weights"], p["means"], p["covariances"], strict=True)
    ]
    return stretch[:, kept].sum(axis=1) - logsumexp(terms, axis=0)


def test_scores_are_scipys_negative_log_likelihoods(family):
    model, values = trained(family), records(200, seed=1) * rng().uniform(0.1, 5, (200, 1))
    assert model.family == family
    np.testing.assert_allclose(scores(model, values), scipy_scores(family, parameters(model), values), rtol=1e-10)


def test_partial_scores_are_those_of_the_marginal(family):
    model, values = trained(family), records(50, seed=1)
    expected = scipy_scores(family, parameters(model), values, [0, 2])
    values[:, 1] = np.nan
    np.testing.assert_allclose(scores(model, values), expected, rtol=1e-10)


def test_the_log_likelihood_is_that_of_the_training_records(family):
    model = trained(family)
    assert training(model)["log_likelihood"] == pytest.approx(-scores(model, records(3000)).sum())


def test_flags_thresholds_and_p_values_agree(family):
    model = trained(family)
    judgement = model.judge(records(5000, seed=1))
    assert np.array_equal(judgement.flags, judgement.scores > model.threshold)
    assert np.array_equal(judgement.flags, judgement.p_values < 0.01)
    assert (np.diff(judgement.p_values[np.argsort(judgement.scores)]) <= 0).all()


def test_p_values_of_fresh_records_are_uniform(family):
    p_values = trained(family).judge(records(50_000, seed=1)).p_values
    for rate in (0.5, 0.1, 0.01):
        assert np.mean(p_values < rate) == pytest.approx(rate, rel=0.4 if rate == 0.01 else 0.15)


@pytest.mark.parametrize("missing", [[0], [2], [1, 2]])
def test_partial_records_keep_the_rate(family, missing):
    model, values = trained(family), records(50_000, seed=1)
    values[:, missing] = np.nan
    # A family that does not fit the data errs by different amounts in different fields.
    slack = 2 if family in ("gamma", "mixture", "skewed") else 20
    assert 0.01 / slack < flags(model, values).mean() < 0.01 * min(slack, 3)


def test_a_score_depends_on_its_record_alone(family):
    model, values = trained(family), records(20_000, seed=1)
    values[::7, 0] = np.nan
    values[3] = 1e308
    whole, by_columns = model.judge(values), model.judge(np.asfortranarray(values))
    for index in (0, 1, 3, 19_999):
        np.testing.assert_allclose(np.ravel(model.judge(values[[index]])), np.array(whole)[:, index], rtol=1e-12)
    np.testing.assert_allclose(by_columns.scores, whole.scores, rtol=1e-12)


def test_no_records_get_no_answers(family):
    model, nothing = trained(family), np.empty((0, 3))
    assert scores(model, nothing).shape == (0,)
    assert model.explain(nothing).share.shape == (0, 3)


@pytest.mark.parametrize("sign", [1, -1])
def test_huge_values_are_flagged_with_finite_rising_scores(family, sign):
    values = np.tile([20.0, 2.5, 3000], (6, 1))
    values[:, 0] = sign * np.array([1e6, 1e12, 1e100, 1e160, 1e300, 1e308])
    judgement = trained(family).judge(values)
    assert judgement.flags.all()
    assert (np.diff(judgement.scores) >= 0).all()
    assert judgement.scores.max() <= SCORE_CAP
    explanation = trained(family).explain(values)
    assert np.isfinite(explanation).all()
    assert (explanation.share.argmax(axis=1) == 0).all()


def test_export_and_import_change_nothing(family):
    model, values = trained(family), records(100, seed=1)
    values[::3, 1] = np.nan
    copy = reimported(model)
    assert exported(copy) == exported(model)
    assert np.array_equal(copy.judge(values), model.judge(values))


def test_the_same_seed_gives_the_same_model(family):
    assert exported(fit(records(300), family=family, seed=3)) == exported(fit(records(300), family=family, seed=3))


def test_field_order_does_not_matter(family):
    options = {"components": 2, "tolerance": 1e-12} if family in ("mixture", "skewed") else {}
    values = records(500)
    forward, backward = (fit(order, family=family, **options) for order in (values, values[:, ::-1]))
    np.testing.assert_allclose(scores(forward, values), scores(backward, values[:, ::-1]), rtol=1e-4)


def test_units_do_not_change_the_flags(family):
    units, fresh = np.array([1e9, 1e-12, 1]), records(5000, seed=1)
    model = fit(records(3000) * units, family=family, false_alarm_rate=0.01)
    assert np.array_equal(flags(model, fresh * units), flags(trained(family), fresh))


def test_values_near_1e9_that_vary_by_a_few_units(family):
    model = fit(1e9 + rng().normal(0, 2, 2000), family=family)
    np.testing.assert_allclose(scores(model, 1e9 + np.arange(4)), -stats.norm.logpdf(np.arange(4), 0, 2), atol=0.15)
    assert flags(model, [1e9 + 3, 1e9 + 15]).tolist() == [False, True]


@pytest.mark.parametrize("constant", [0.1, 7, 1e9])
def test_a_constant_field_is_normal_until_it_breaks(family, constant):
    values = records(1000)
    values[:, 1] = constant
    model = fit(values, family=family, false_alarm_rate=0.01)
    assert flags(model, [[20, constant, 3000], [20, constant + 0.1, 3000]]).tolist() == [False, True]
    assert any("Constant" in warning and "'x1'" in warning for warning in model.warnings)


def test_identical_records_are_not_flagged(family):
    assert flags(fit(np.full(100, 5), family=family), [5, 5.1]).tolist() == [False, True]


@pytest.mark.parametrize("width", [1, 2, 4])
def test_davis_flags_the_swapped_row_and_little_else(family, width):
    flagged = np.flatnonzero(flags(fit(DAVIS[:, :width], family=family), DAVIS[:, :width]))
    assert 11 in flagged
    assert len(flagged) <= 3


@pytest.mark.parametrize("count", [0, 1, 2])
def test_too_few_records_are_refused(family, count):
    with pytest.raises(Unusable, match="at least 3 complete records"):
        fit(records(count), family=family)


@pytest.mark.parametrize(("count", "width"), [(3, 1), (5, 3), (60, 256)])
def test_tiny_and_wide_tables_give_a_sound_model_and_a_warning(family, count, width):
    values = rng().gamma(50, 1, (count, width))
    model = reimported(fit(values, family=family))
    assert not flags(model, values).any()
    assert flags(model, values * 1e4).all()
    assert model.warnings


def test_explanations_blame_the_field_that_is_out_of_range(family):
    explanation = trained(family).explain(np.array([[20, 2.5, 9000], [20, np.nan, 9000]]))
    expected, low, high, share = (part[:, 2] for part in explanation)
    assert (share > 0.8).all()
    assert ((low > 1000) & (low < expected) & (expected < high) & (high < 6000)).all()
    np.testing.assert_allclose(explanation.share.sum(axis=1), 1)
    assert np.isnan(explanation.expected[1, 1])
    assert explanation.share[1, 1] == 0


def test_progress_rises_to_one(family):
    steps = []
    train(records(300), "abc", TrainingOptions(family=family), steps.append)
    assert steps == sorted(steps)
    assert steps[0] >= 0
    assert steps[-1] == 1
    assert len(set(steps)) > 3
