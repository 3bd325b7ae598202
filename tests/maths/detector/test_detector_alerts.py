"""Which changes open an alert, how it closes, and what it leaves behind."""

import numpy as np
import pytest
from scipy.signal import lfilter

from amiss.maths.detector import Opened, Settings, States, advance


def wandering(rng, n):
    """Noise on a slow wave: a field whose forecast follows its recent past."""
    return rng.normal(size=n) + 10 * np.sin(np.arange(n) / 80)


def steady(rng, n):
    return rng.normal(size=n)


@pytest.mark.parametrize("at", [205, 300, 1000, 2500])
@pytest.mark.parametrize("size", [12, -12, 1e19, 1e308])
def test_one_extreme_record_alerts_and_recovers(new_stream, rng, at, size):
    values = 50 + steady(rng, 3000)
    values[at] += size
    stream = new_stream()
    assert stream.post(values).flags[at]
    assert (stream.opened, stream.reasons) == ([at], ["recovered"])
    (alert,) = stream.alerts
    assert alert.low < 50 < alert.high
    assert not alert.low < alert.value < alert.high
    assert alert.expected == pytest.approx(50, abs=1.5)


@pytest.mark.parametrize("normal", [steady, wandering])
@pytest.mark.parametrize("length", [5, 40])
def test_a_short_incident_recovers(new_stream, rng, normal, length):
    values = normal(rng, 3000)
    values[2000 : 2000 + length] += 25
    stream = new_stream()
    stream.post(values)
    assert (stream.opened, stream.reasons) == ([2000], ["recovered"])


@pytest.mark.parametrize("every", [None, 300])
@pytest.mark.parametrize("at", [400, 2000])
@pytest.mark.parametrize("size", [5, -10, 20, 60, 1e9])
def test_a_lasting_shift_alerts_once_and_becomes_normal(new_stream, rng, size, at, every):
    values = steady(rng, at + 4000)
    values[at:] += size
    values[at + 800] += 15
    stream = new_stream(every=every)
    verdicts = stream.post(values)
    assert stream.opened == [pytest.approx(at, abs=8), at + 800]
    assert stream.reasons == ["adapted", "recovered"]
    assert stream.events[1].index < at + 400
    assert verdicts.flags[at + 400 :].mean() < 0.004
    assert np.abs(verdicts.expected[at + 400 :] - size).mean() < 1


def test_lasting_noise_alerts_once_and_becomes_normal(new_stream, rng):
    values = steady(rng, 6000)
    values[2000:] *= 20
    stream = new_stream()
    verdicts = stream.post(values)
    assert (stream.opened, stream.reasons) == ([pytest.approx(2000, abs=5)], ["adapted"])
    assert verdicts.flags[2400:].mean() < 0.01


@pytest.mark.parametrize("d", [1, 5])
@pytest.mark.parametrize(
    "trouble",
    [
        {1000: 1e19},
        {1020: 1e6, 1030: 1e6},
        {1000: 1e19, 1200: -1e19},
        dict.fromkeys(range(800, 1200), 100.0),
        {0: 1e19},
    ],
    ids=["wild", "two close", "two wild", "long", "wild first"],
)
def test_trouble_does_not_blind(new_stream, rng, trouble, d):
    values = rng.normal(size=(2500, d))
    values[list(trouble), 0] += list(trouble.values())
    values[1600, 0] += 14
    values[2000, 0] = 8
    stream = new_stream(d)
    verdicts = stream.post(values)
    assert 1600 in stream.opened
    assert verdicts.flags[[1600, 2000]].all()


def test_a_long_noisy_incident_does_not_blind(new_stream, rng):
    values = steady(rng, 5000)
    values[3000:3500] *= 30
    values[4000] += 15
    stream = new_stream()
    assert stream.post(values).flags[4000]
    assert 4000 in stream.opened


def test_scattered_spikes_each_alert(new_stream, rng):
    values = steady(rng, 9000)
    spikes = list(range(1000, 9000, 1000))
    values[spikes] += 25
    stream = new_stream()
    stream.post(values)
    assert stream.opened == spikes


def test_a_frequent_spike_stops_paging_without_times(new_stream, rng):
    values = steady(rng, 288 * 20)
    values[100::288] += 25
    stream = new_stream()
    stream.post(values)
    assert max(stream.opened, default=0) < 288 * 7


@pytest.mark.parametrize("start", [0, 3000])
@pytest.mark.parametrize("slope", [0.001, 0.01])
def test_drift_is_followed(new_stream, rng, slope, start):
    values = steady(rng, 12_000) + slope * np.maximum(np.arange(12_000) - start, 0)
    values[11_000] += 20
    stream = new_stream()
    verdicts = stream.post(values)
    assert verdicts.flags.mean() < 0.004
    assert len(stream.opened) <= 1 + (start > 0)
    assert stream.opened[-1] == 11_000


@pytest.mark.parametrize("common", [steady, wandering])
def test_a_broken_relation_names_its_field(new_stream, rng, common):
    load = common(rng, 3000)
    values = load[:, None] * [1, 2, -3, 0] + rng.normal(size=(3000, 4)) * [0.05, 0.1, 0.15, 1]
    values[2500:2510, 1] += 3
    stream = new_stream(4)
    stream.post(values)
    (alert,) = stream.alerts
    assert (alert.index, alert.share.argmax()) == (2500, 1)
    assert alert.low[1] < values[2500, 1] - 3 < alert.high[1] < values[2500, 1]


def test_a_relation_that_breaks_slowly_alerts(new_stream, rng):
    values = wandering(rng, 3500)[:, None] + 0.3 * rng.normal(size=(3500, 3))
    values[3000:, 2] += np.minimum(np.arange(500) / 10, 8)
    stream = new_stream(3)
    stream.post(values)
    assert 3000 < stream.opened[0] < 3100
    assert stream.alerts[0].share.argmax() == 2


@pytest.mark.parametrize("constant", [0, 7, 1e9])
@pytest.mark.parametrize("d", [1, 3])
def test_a_constant_field_that_breaks_alerts(new_stream, rng, d, constant):
    values = rng.normal(size=(1500, d))
    values[:, 0] = constant
    values[1000, 0] += 1
    stream = new_stream(d)
    verdicts = stream.post(values)
    assert (stream.opened, stream.reasons) == ([1000], ["recovered"])
    assert (stream.alerts[0].share.argmax(), stream.alerts[0].expected[0]) == (0, constant)
    assert verdicts.flags.sum() <= (1 if d == 1 else 8)


@pytest.mark.parametrize("d", [1, 3])
def test_a_constant_field_that_comes_alive_alerts_once(new_stream, rng, d):
    values = rng.normal(50, 5, size=(4000, d))
    values[:1000, 0] = 0
    values[2500, 0] += 100
    stream = new_stream(d)
    verdicts = stream.post(values)
    assert (stream.opened, stream.reasons) == ([1000, 2500], ["adapted", "recovered"])
    assert verdicts.flags[1500:].mean() < 0.01


@pytest.mark.parametrize("normal", [steady, wandering])
@pytest.mark.parametrize("direction", [1, -1])
def test_a_change_the_other_way_is_flagged_but_never_alerts(new_stream, rng, normal, direction):
    values = normal(rng, 3000)
    values[[1000, 1500, 1501, 1502]] -= 60 * direction
    values[2500] += 30 * direction
    stream = new_stream(direction=np.array([direction]))
    assert stream.post(values).flags[1000]
    assert stream.opened == [2500]


def test_an_ignored_change_neither_hides_nor_incriminates_another_field(new_stream, rng):
    values = steady(rng, 2000)[:, None] + 0.1 * rng.normal(size=(2000, 2))
    values[1000] += [-100, 0]
    values[1500] += [-1000, 20]
    stream = new_stream(2, direction=np.array([1, 1]))
    stream.post(values)
    assert stream.opened == [1500]
    assert stream.alerts[0].share.argmax() == 1


def test_a_small_change_never_alerts(new_stream, rng):
    values = 0.01 * steady(rng, 3000)
    values[[500, 1000]] += [4, 6]
    values[2000:] += 3
    stream = new_stream(min_change=np.array([5.0]))
    stream.post(values)
    assert stream.opened == [1000]


@pytest.mark.parametrize("normal", [steady, wandering])
def test_alert_after_needs_that_many_flags(new_stream, rng, normal):
    values = normal(rng, 3000)
    values[[1000, 1500, 1501, 2000, 2001, 2002]] += 100
    stream = new_stream(alert_after=3)
    stream.post(values)
    assert stream.opened == [2002]


def test_history_learns_in_silence(new_stream, rng):
    values = steady(rng, 1000)
    values[[500, 999]] += 50
    stream = new_stream()
    assert stream.post(values, alert=False).flags[500]
    stream.post(steady(rng, 100))
    assert not stream.events


def test_a_frozen_key_never_adapts(new_stream, rng):
    stream = new_stream()
    stream.post(steady(rng, 1000))
    cold = stream.states.blocks[1].copy()
    assert stream.post(steady(rng, 1000) + 30, teach=False).flags.all()
    assert stream.states.hot.open.all()
    assert (stream.states.learned, (stream.states.blocks[1] == cold).all()) == (1000, True)
    stream.post(steady(rng, 300), teach=False)
    assert (stream.opened, stream.reasons) == ([1000], ["recovered"])


def test_an_episode_can_be_ended_in_silence(new_stream, rng):
    stream = new_stream()
    stream.post([*steady(rng, 500), 50])
    stream.states.end_episodes(np.array([0]))
    stream.post(steady(rng, 100))
    assert (stream.opened, stream.reasons, stream.states.hot.open[0]) == ([500], [], False)


def test_a_young_key_recovers_from_a_lone_spike(new_stream):
    calm = np.random.default_rng(0).normal(50, 1, 300)
    stream = new_stream()
    stream.post([*calm, 500, *calm])
    assert (stream.opened, stream.reasons) == ([300], ["recovered"])


def test_the_band_stays_on_normal_while_an_alert_is_open(new_stream, rng):
    values = 100 + wandering(rng, 2100)
    values[2000:2035] *= 0.35
    verdicts = new_stream().post(values)
    assert (verdicts.low[2000:2035, 0] > 85).all()
    assert (verdicts.expected[2000:2035] == verdicts.expected[2000]).all()


def test_young_keys_and_wandering_ones_do_not_page(rng):
    keys, n = 100, 1000
    groups = rng.normal(0, 3, (4, 8))[rng.integers(4, size=keys * n)] + rng.normal(size=(keys * n, 8))
    smooth = lfilter([1], [1, -0.9], rng.normal(size=(keys, n))).reshape(-1, 1)
    for values, most in ((groups, 1), (smooth, 8)):
        d = values.shape[1]
        states = States.fresh(keys, d, False)
        verdicts = advance(states, Settings.default(d), np.arange(keys).repeat(n), None, values, True, True)
        assert sum(isinstance(event, Opened) for event in verdicts.events) <= most


def test_one_of_256_fields_is_named(new_stream, rng):
    values = rng.normal(size=(700, 256))
    values[600, 77] += 25
    values[600, :20] = np.nan
    stream = new_stream(256)
    stream.post(values)
    assert (stream.opened, stream.alerts[0].share.argmax()) == ([600], 77)


def test_no_range_is_inferred_from_fields_that_are_wild_themselves(new_stream, rng):
    values = rng.normal(size=(500, 14))
    values[400] += 50
    stream = new_stream(14)
    stream.post(values)
    (alert,) = stream.alerts
    assert alert.low == pytest.approx(-3.3, abs=1.2)
    assert alert.high == pytest.approx(3.3, abs=1.2)


def test_a_field_that_was_always_zero_is_expected_at_zero(new_stream):
    stream = new_stream()
    verdicts = stream.post([0] * 400 + [1])
    assert (stream.alerts[0].low, stream.alerts[0].high, verdicts.low[400], verdicts.high[400]) == (0, 0, 0, 0)
