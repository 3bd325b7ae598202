import contextlib

import numpy as np
import pytest

from amiss.errors import Unusable
from amiss.maths.densities import FAMILIES
from tests.support.models import DAVIS, fit, reimported, rng, training

VALUES = rng().gamma(5, 1, 100)
START = {"weights": [0.5, 0.5], "means": [[3], [7]], "covariances": [[[1]], [[1]]]}


@pytest.mark.parametrize(
    "options",
    [
        {"false_alarm_rate": 0.01, "threshold": 5},
        {"family": "mixture", "method": "mle"},
        {"family": "normal", "location": 0},
        {"family": "gamma", "components": 2},
        {"family": "lognormal", "tolerance": 0.1},
        {"method": "moments", "components": 2},
        {"components": 3, "start": START},
        {"components": "auto", "start": START},
    ],
    ids=str,
)
def test_contradictions_name_both_options(options):
    with pytest.raises(Unusable) as refusal:
        fit(VALUES, **options)
    assert all(f"`{name}`" in str(refusal.value) for name in options)


@pytest.mark.parametrize(
    ("options", "family"),
    [
        ({"method": "moments"}, "gamma"),
        ({"location": 0}, "gamma"),
        ({"components": 1}, "mixture"),
        ({"start": START}, "mixture"),
    ],
)
def test_an_option_of_one_family_chooses_it(options, family):
    assert fit(VALUES, **options).family == family


@pytest.mark.parametrize(
    ("start", "cause"),
    [
        ([], "must be an object"),
        (START | {"weights": [0.5, 0.6]}, "sum to 1"),
        (START | {"means": [[3, 1], [7, 1]]}, "`means` must be a list of 2 lists of 1 finite numbers"),
        (START | {"covariances": [[[1]], [[-1]]]}, "positive definite"),
    ],
)
def test_a_bad_start_is_refused_with_its_cause(start, cause):
    with pytest.raises(Unusable, match=f"`start`.*{cause}"):
        fit(VALUES, start=start)


def test_more_components_than_records_are_refused():
    with pytest.raises(Unusable, match="too many for 5 records"):
        fit(VALUES[:5], components=6)


def test_the_cutoff_is_the_default_rate_or_what_was_given():
    assert fit(VALUES, family="gamma").false_alarm_rate == 0.001
    model = fit(VALUES, family="gamma", threshold=3)
    assert model.threshold == 3
    assert model.false_alarm_rate == pytest.approx(model.judge(VALUES[:, None]).flags.mean(), abs=0.03)


def test_a_mixture_with_components_to_spare_keeps_its_rate():
    def flagged(random):
        model = fit(random.normal(size=(1000, 5)), components=8, false_alarm_rate=0.05)
        return model.judge(random.normal(size=(10_000, 5))).flags.mean()

    assert 0.03 < np.mean([flagged(rng(seed)) for seed in range(4)]) < 0.055


def test_incomplete_records_are_left_out_and_counted():
    report = training(fit(DAVIS, family="normal"))
    assert (report["records"], report["incomplete"]) == (181, 19)


def test_a_field_that_leaves_no_complete_record_is_named():
    with pytest.raises(Unusable, match="`exclude` field 'x1', which 100 records lack"):
        fit(np.column_stack([VALUES, np.full(100, np.nan)]))


def test_a_value_too_large_for_a_textbook_fit_is_named():
    with pytest.raises(Unusable, match=r"record 100 has 1e\+308.*`robust`"):
        fit(np.append(VALUES, 1e308), family="normal")


def awkward_table(generator):
    count = generator.choice([3, 5, 9, 40, 200])
    makers = [
        lambda: generator.gamma(0.05, 1, count),
        lambda: generator.lognormal(0, 8, count),
        lambda: np.full(count, generator.choice([0, 0.1, 1e9])),
        lambda: generator.poisson(0.3, count),
        lambda: 1.7e18 + 256 * generator.poisson(2, count),
        lambda: generator.standard_cauchy(count),
    ]
    columns = [make() * 10.0 ** generator.choice([0, 0, -12, 12, 100]) for make in generator.choice(makers, 3)]
    values = np.column_stack([*columns, 2 * columns[0]])
    values[0, 1] = generator.choice([values[0, 1], 1e19, 1e308])
    return values


@pytest.mark.parametrize("family", ["auto", *FAMILIES])
def test_awkward_tables_give_a_usable_model_or_a_refusal(family):
    usable = 0
    for seed in range(25):
        values, model = awkward_table(rng(seed)), None
        with contextlib.suppress(Unusable):
            model = fit(np.abs(values) + (family == "lognormal"), family=family)
        if model:
            usable += 1
            values[::2, 2] = np.nan
            assert np.isfinite(reimported(model).judge(values)).all()
            np.testing.assert_allclose(model.explain(values).share.sum(axis=1), 1)
    assert usable >= 10
