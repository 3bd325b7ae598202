"""What a stream tells its scope does not depend on how its records are cut into batches."""

import numpy as np

from amiss.records.batch import Batch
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
    return sorted(((each.time - START) / 60, each.key, each.change, each.collapsed) for each in found)


def test_an_alert_is_checked_at_its_ages_while_it_is_anomalous_however_batches_are_cut():
    whole = told(10_000)
    assert whole == told(7)
    checks = [(minute, key, collapsed) for minute, key, change, collapsed in whole if change == Change.LASTED]
    assert checks == [(405, "a", False), (420, "a", False), (460, "a", False), (467, "b", True)]
