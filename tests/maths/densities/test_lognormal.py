import numpy as np
import pytest
from scipy import stats

from amiss.errors import Unusable
from amiss.maths.densities.base import SCORE_CAP
from tests.support.models import DAVIS, fit, parameters, scores


def test_the_fit_is_scipys():
    ours = parameters(fit(DAVIS[:, 0], family="lognormal"))
    sigma, _, scale = stats.lognorm.fit(DAVIS[:, 0], floc=0)
    assert (ours["mu"][0], ours["sigma"][0]) == pytest.approx((np.log(scale), sigma))


def test_zero_is_refused_in_training_and_capped_in_scoring():
    with pytest.raises(Unusable, match=r"record 1 has 0 .*above 0"):
        fit([1, 0, 3, 4], family="lognormal")
    assert scores(fit([1, 2, 3, 4], family="lognormal"), [0, -1]).tolist() == [SCORE_CAP, SCORE_CAP]
