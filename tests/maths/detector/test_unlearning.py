"""A refit works the references of buckets out again. Those of single records must follow them down."""

import numpy as np

from amiss.maths.detector import mark_quiet, peaks
from tests.support.detecting import DAY, HOUR, MONDAY, Key, noise


def test_a_quiet_time_that_is_added_afterwards_lowers_the_references_of_single_records():
    key, values = Key(), noise(6010)
    values[4400:5700:150] += 400
    key.post(values[:6000])
    held = key.states.fields[0, 0].peaks
    assert peaks.ordinary(held, peaks.ERROR) > 10 * peaks.usual(held, peaks.ERROR)
    mark_quiet(key.states, np.array([0]), key.settings, MONDAY + 3 * DAY, MONDAY + 4 * DAY + HOUR)
    key.post(values[6000:])
    assert peaks.ordinary(held, peaks.ERROR) < 3 * peaks.usual(held, peaks.ERROR)
