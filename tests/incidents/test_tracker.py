"""What a stream tells its scope does not depend on how its records are cut into batches."""

import numpy as np
import pytest

from amiss.maths.detector import Buckets
from amiss.records.batch import Batch
from amiss.usecases.incidents.outages import FALLEN, SOARED, outage_of
from amiss.usecases.incidents.tracker import Tracker
from amiss.usecases.incidents.updates import Change
from tests.support.engines import START, Stored, noise, shifted


def told(size):
    parts = [noise(400, "ab"), shifted(noise(70, "a", first=400), 100), shifted(noise(2, "b", first=400), 100)]
    calm = noise(60, "b", first=402)
    calm.values = 100 + (calm.values - 100) / 2
    parts += [calm, shifted(noise(8, "b", first=462), -100)]
    keys, times, values = (
        np.concatenate([getattr(each, name) for each in parts]) for name in ("keys", "times", "values")
    )
    order, stream, found = times.argsort(kind="stable"), Stored(), []
    tracker = Tracker("s", stream.engine)
    for at in np.split(order, range(size, len(order), size)):
        batch = Batch(keys[at].tolist(), times[at], values[at].clip(0), {})
        tracker.feed([stream.intake(batch)], stream.now)
        found += tracker.updates(stream.commit().alerts)
    return sorted(((each.time - START) / 60, each.key, each.change, each.outage == FALLEN) for each in found)


def test_an_alert_is_checked_at_its_ages_while_it_is_anomalous_however_batches_are_cut():
    whole = told(10_000)
    assert whole == told(7)
    checks = [(minute, key, fallen) for minute, key, change, fallen in whole if change == Change.LASTED]
    assert checks == [(405, "a", False), (420, "a", False), (460, "a", False), (467, "b", True)]


@pytest.mark.parametrize(
    ("value", "earlier", "count", "alerted", "outage"),
    [
        (0, 100, 0, False, FALLEN),
        (20, 100, 0, False, None),
        (0, 0, 30, True, FALLEN),  # It has had outages before.
        (0, 0, 30, False, None),  # It rests there between jobs.
        (0, 0, 200, True, None),  # It is down all the time.
        (2000, 100, 0, False, SOARED),
        (2000, 500, 1, True, None),
    ],
)
def test_an_outage_is_a_level_that_the_key_hardly_ever_has(value, earlier, count, alerted, outage):
    starts, levels = 600.0 * np.arange(1000), np.where(np.arange(1000) < count, earlier, 100.0)[:, None]
    past = Buckets(starts, starts + 600, *[levels] * 6, (np.arange(1000) < count) & alerted)
    field = {"name": "v", "value": value, "expected": 100, "low": 80, "high": 120}
    assert outage_of([field], ["v"], 600_000, lambda: past) == outage
