"""Steady noise with a long tail does not page, and an incident on top of it does."""

import numpy as np
import pytest

from amiss.maths.detector import Opened, Settings, States, advance

NOISE = {
    "lognormal": lambda rng, shape: rng.lognormal(0, 1, shape),
    "wide lognormal": lambda rng, shape: rng.lognormal(0, 1.5, shape),
    "Student-t": lambda rng, shape: rng.standard_t(3, shape),
    "Pareto": lambda rng, shape: rng.pareto(3, shape),
    "idle": lambda rng, shape: (rng.random(shape) < 0.1) * rng.lognormal(0, 1, shape),
}


@pytest.mark.parametrize(("d", "timed"), [(1, False), (1, True), (8, False)])
@pytest.mark.parametrize("kind", NOISE)
def test_a_long_tail_holds_its_rate_and_hardly_alerts(kind, d, timed):
    keys, n = 10, 5000
    values, key = NOISE[kind](np.random.default_rng(0), (keys * n, d)), np.arange(keys).repeat(n)
    times = np.tile(1.7e9 + 60.0 * np.arange(n), keys)
    verdicts = advance(States.fresh(keys, d, False), Settings.default(d, timed), key, times, values, True, True)
    assert sum(isinstance(event, Opened) and event.index % n > 1000 for event in verdicts.events) <= 3
    assert 0.0005 < verdicts.flags.mean() < 0.002


@pytest.mark.parametrize(("sigma", "length", "factor"), [(0.5, 10, 5), (1, 20, 10), (1, 1, 1e4)])
def test_an_incident_on_a_long_tail_alerts(new_stream, rng, sigma, length, factor):
    values = rng.lognormal(0, sigma, 4000)
    values[3500 : 3500 + length] *= factor
    stream = new_stream()
    stream.post(values)
    assert any(3500 <= index < 3500 + length for index in stream.opened)


def test_one_long_tail_does_not_blind_the_other_fields(new_stream, rng):
    values = np.column_stack([rng.lognormal(0, 1.5, 4000), rng.normal(size=4000)])
    values[3500, 1] += 12
    stream = new_stream(2)
    stream.post(values)
    assert (stream.opened[-1], stream.alerts[-1].share.argmax()) == (3500, 1)
