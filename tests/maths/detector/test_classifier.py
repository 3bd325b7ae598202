"""The shipped classifier, and the features that it was fitted to."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

from amiss.maths.detector import classifier
from amiss.maths.detector.batch import work_for
from amiss.maths.detector.features import FALLING, FEATURES, RISING
from benchmarks.detection.network import log_odds
from tests.support.detecting import DAY, MONDAY, Key, noise, traffic
from tests.support.processes import ROOT

GOLDEN = ROOT / "tests/data/features.json"


def features_of_a_fault():
    """Of the fifth record of a fault. After a change to the features, fit again and run this file to store them."""
    times, work = MONDAY + np.arange(0, 4 * DAY, 300), work_for(2, log_rows=1000)
    values = np.column_stack([traffic(times), noise(len(times))])
    values[-150:, 0] *= np.linspace(0.8, 0, 150) ** 2
    Key(2, classifier=np.zeros(1, classifier.Network.dtype), policy={"sensitivity": "low"}).post(
        values, times, work=work
    )
    (row,) = (row for row in work.alarms.feature_log if (row[0], row[1]) == (len(times) - 146, 0))
    return dict(zip(FEATURES, row[3:].astype(float).round(3).tolist(), strict=True))


def test_each_feature_is_what_it_was_when_the_classifier_was_fitted():
    assert features_of_a_fault() == pytest.approx(json.loads(GOLDEN.read_text()), abs=0.02)


def test_the_file_names_every_feature_and_their_order_in_it_does_not_matter():
    document = json.loads(classifier.FILE.read_text())
    assert all(set(network["features"]) == set(FEATURES) for network in document["networks"])
    reordered = {
        "networks": [each | {"features": dict(reversed(each["features"].items()))} for each in document["networks"]]
    }
    assert classifier.from_document(reordered).tobytes() == classifier.shipped().tobytes()


def test_more_of_a_statistic_never_lowers_the_odds_and_youth_never_raises_them():
    random = np.random.default_rng(0)
    features = random.exponential(0.7, (2000, len(FEATURES))).astype(np.float32)
    signs = np.array([(name in RISING) - (name in FALLING) for name in FEATURES])
    rises = log_odds(classifier.shipped(), features + signs * random.exponential(0.3, features.shape))
    rises -= log_odds(classifier.shipped(), features)
    assert rises.min() >= 0
    assert rises.mean() > 1


def test_the_loop_and_the_fit_work_out_the_same_odds():
    features = np.random.default_rng(0).exponential(0.7, (3, len(FEATURES))).astype(np.float32)
    units = np.zeros(classifier.FIRST_UNITS + classifier.SECOND_UNITS, np.float32)
    by_loop = [classifier.log_odds(classifier.shipped(), row, units) for row in features]
    np.testing.assert_allclose(by_loop, log_odds(classifier.shipped(), features), atol=1e-3)


def test_the_detector_gives_the_same_with_the_compiler_off():
    script = (
        "from tests.support.detecting import *; values = noise(230, 2); values[215:, 1] += 40;"
        "results = Key(2, step=3600).post(values); print([openings(results), *results.expected[-20].tolist()])"
    )
    printed = [
        subprocess.run(
            [sys.executable, "-c", script],
            env=os.environ | {"NUMBA_DISABLE_JIT": off},
            cwd=ROOT,
            capture_output=True,
            check=True,
        ).stdout
        for off in "01"
    ]
    (opened, *compiled), (opened_too, *plain) = map(json.loads, printed)
    assert opened == opened_too == [215]
    assert plain == pytest.approx(compiled, rel=1e-4)


if __name__ == "__main__":
    GOLDEN.write_text(json.dumps(features_of_a_fault(), indent=0) + "\n")
