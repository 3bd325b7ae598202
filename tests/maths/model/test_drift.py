from dataclasses import replace

import numpy as np
import pytest

from amiss.maths.model.drift import Monitor
from amiss.maths.model.segments import Segments
from benchmarks.drift import SHIFTS, doubling_size, drift_of, shifted
from benchmarks.shapes import SHAPES, correlated, scattered
from tests.support.models import fit, reimported, rng


@pytest.mark.parametrize("name", ["lognormal", "counts, 4 fields", "idle 97%", "3 clusters, 2 fields", "telemetry"])
def test_steady_traffic_is_steady_however_small_the_training(name):
    model = fit(SHAPES[name](rng(), 300))
    assert not any(drift_of(model, SHAPES[name](rng(size), size)).is_drifting for size in (200, 5000, 100_000))


@pytest.mark.parametrize("shift", SHIFTS)
@pytest.mark.parametrize("family", ["normal", "gamma"])
def test_a_shift_that_doubles_the_flags_is_told_with_its_field_first(family, shift):
    trained, many, window = np.split(rng().gamma(3 if family == "gamma" else 900, 1, (70_000, 3)), [10_000, 50_000])
    model = reimported(fit(trained, family=family))
    drift = drift_of(model, shifted(window, 1, shift, doubling_size(model, many, 1, shift)))
    assert (drift.is_drifting, drift.shifts.argmax()) == (True, 1)


def test_a_field_that_parts_from_the_others_is_named_though_its_own_values_are_as_before():
    trained, window = np.split(correlated(rng(), 15_000, 4) + 2 * rng(1).standard_normal((15_000, 1)), [5000])
    window[:300, 2] = window[300:600, 2]
    drift = drift_of(fit(trained, family="normal"), window)
    assert (drift.is_drifting, drift.fields.any(), drift.shifts.argmax()) == (True, False, 2)


def test_traffic_is_steady_with_or_without_the_anomalies_of_training():
    def dirty(seed, count):
        clean = correlated(rng(seed), count, 2)
        return np.vstack([clean, scattered(rng(seed), clean, count // 40)])

    model = fit(dirty(0, 8000))
    assert not drift_of(model, dirty(1, 20_000)).is_drifting
    assert not drift_of(model, correlated(rng(2), 20_000, 2)).is_drifting


def test_a_missing_field_is_no_shift():
    window = correlated(rng(1), 5000, 3)
    window[::2, 0] = window[:, 1] = np.nan
    drift = drift_of(fit(correlated(rng(), 3000, 3), family="normal"), window)
    assert not drift.is_drifting
    assert drift.shifts.max() < 0.1


@pytest.mark.parametrize("family", ["mixture", "skewed", "gamma"])
def test_a_model_with_no_reference_is_watched_through_its_density(family):
    trained, window = np.split(rng().gamma(3, 1, (13_000, 3)), [3000])
    model = replace(fit(trained, family=family), reference=None)
    assert not drift_of(model, window).is_drifting
    drift = drift_of(model, window * [1, 1, 1.5])
    assert (drift.is_drifting, drift.shifts.argmax()) == (True, 2)


def test_another_mix_of_segments_is_no_drift_and_a_change_in_one_names_it():
    models = [fit(correlated(rng(member), 400, 2) + 10 * member, family="normal") for member in range(30)]
    segments = Segments(["route"], list(map(str, range(1, 30))), models)
    monitor = Monitor(segments)

    def drift(members, moved=0):
        values = correlated(rng(99), len(members), 2) + 10 * members[:, None] + np.outer(members == 7, [0, moved])
        rows = monitor.sketch(values, members, segments.judge(values, members).p_values, np.arange(len(members)) // 999)
        return monitor.compare(monitor.merged(list(rows)))

    assert not drift(np.full(20_000, 29)).is_drifting
    assert not drift(np.arange(20_000) % 30).is_drifting
    found = drift(np.arange(20_000) % 30, moved=1.5)
    assert (found.is_drifting, np.flatnonzero(found.members).tolist(), found.shifts.argmax()) == (True, [7], 1)
