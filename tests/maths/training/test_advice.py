import numpy as np
import pytest

from tests.support.models import DAVIS, fit, reimported, rng

NOISE = rng().normal(size=4000)
CLOCK = np.linspace(0, 1, 4000)


def warnings(values, **options):
    return " ".join(fit(values, family="normal", **options).warnings)


@pytest.mark.parametrize("values", [NOISE, np.exp(2 * NOISE), NOISE + 3 * np.sin(300 * CLOCK), DAVIS], ids=range(4))
def test_steady_data_draws_no_warning(values):
    assert warnings(values, false_alarm_rate=0.05) == ""


@pytest.mark.parametrize(
    "values", [NOISE + 2 * CLOCK, NOISE + 2 * (CLOCK > 0.8), NOISE * (1 + 9 * CLOCK)], ids=["trend", "step", "spread"]
)
def test_drift_is_named_with_its_field_and_points_to_streams(values):
    text = warnings(np.column_stack([NOISE[::-1], values]))
    assert "drifts" in text
    assert "stream" in text
    assert "'x1'" in text
    assert "'x0'" not in text


def test_a_field_of_zeros_and_ones_may_be_a_label():
    assert "0 or 1 in training: 'x1'" in warnings(np.column_stack([NOISE, NOISE[::-1] > 1]))


def test_few_records_for_their_fields():
    assert "20 records are few for 10 fields" in warnings(NOISE[:200].reshape(20, 10))


def test_the_warning_about_the_rate_follows_the_rate():
    model = reimported(fit(NOISE[:500], family="normal"))
    assert "extrapolated. Train on 3,000 or more" in model.warnings[0]
    assert model.with_cutoff(false_alarm_rate=0.05).warnings == []
