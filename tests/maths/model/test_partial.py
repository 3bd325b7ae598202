import numpy as np
import pytest

from amiss.errors import Unusable
from amiss.maths.model import Model, partial
from benchmarks.shapes import SHAPES, clusters, correlated
from tests.support.models import exported, fit, flags, rng


@pytest.mark.parametrize(
    "name", ["30 fields", "4 clusters, 8 fields", "gamma, shape 0.5, 3 fields", "idle 70%, 4 fields"]
)
@pytest.mark.parametrize("kept", [slice(1), slice(1, None)], ids=["one field", "all but one"])
def test_the_rate_is_kept(name, kept):
    values, fresh = np.split(SHAPES[name](rng(), 33_000), [3000])
    lacking = np.full_like(fresh, np.nan)
    lacking[:, kept] = fresh[:, kept]
    assert 0.005 < flags(fit(values, false_alarm_rate=0.01), lacking).mean() < 0.02


@pytest.mark.parametrize("family", ["normal", "gamma"])
@pytest.mark.parametrize(("missing", "rate"), [([1, 2, 3], 0.01), ([0], 0)])
def test_constant_fields_do_not_shift_the_rate(family, missing, rate):
    values, fresh = np.split(np.column_stack([rng().normal(100, 5, 40_000), np.full((40_000, 3), 4)]), 2)
    fresh[:, missing] = np.nan
    assert flags(fit(values, family=family, false_alarm_rate=0.01), fresh).mean() == pytest.approx(rate, rel=0.35)


def test_a_batch_of_many_patterns_keeps_the_rate_and_finds_the_anomaly():
    values, fresh = np.split(clusters(rng(), 6000, 12, 3), 2)
    fresh[:, 1:][rng(1).random((3000, 11)) < 0.3] = np.nan
    fresh[0, 0] += 50
    flagged = flags(fit(values, false_alarm_rate=0.05), fresh)
    assert flagged[0]
    assert 0.03 < flagged.mean() < 0.07


def test_too_many_patterns_are_refused(monkeypatch):
    monkeypatch.setattr(partial, "MOST_FIELD_SETS", 2)
    with pytest.raises(Unusable, match="3 different sets of fields"):
        flags(fit(correlated(rng(), 100, 3), family="normal"), np.where(np.eye(3), np.nan, 0))


@pytest.mark.parametrize("shape", [(1, 1), (0.6, 2)])
def test_a_lone_field_keeps_the_rate_though_the_density_overruns_its_edges(shape):
    values, fresh = np.split(rng().beta(*shape, (110_000, 2)), [10_000])
    fresh[:, 0] = np.nan
    assert 0.0015 < flags(fit(values, false_alarm_rate=0.003), fresh).mean() < 0.006


def test_an_import_may_lack_the_scores_of_lone_fields_but_not_garble_them():
    values, fresh = np.split(correlated(rng(), 23_000, 3), [3000])
    fresh[:, 0] = np.nan
    document = exported(fit(values, false_alarm_rate=0.01))
    document["calibration"]["field_scores"][0].reverse()
    with pytest.raises(Unusable, match="`field_scores` must rise"):
        Model.from_document(document)
    del document["calibration"]["field_scores"]
    assert 0.005 < flags(Model.from_document(document), fresh).mean() < 0.02
