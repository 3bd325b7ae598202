"""Five weeks of buckets: what they keep, and how they are read back."""

import numpy as np
import pytest

from amiss.maths.detector import CLOCK, States, history, read_history
from amiss.maths.detector.quantiles import select
from tests.support.detecting import DAY, HOUR, MONDAY, Key, noise


@pytest.mark.parametrize("seed", range(5))
def test_a_bucket_keeps_its_mean_least_and_most_in_one_word(seed):
    random = np.random.default_rng(seed)
    for _ in range(100):
        origin, unit = random.choice([0, 1e9, -37.5]), 10 ** random.uniform(-3, 12)
        least, mean, most = origin + unit * np.sort(random.normal(size=3))
        marks = int(random.integers(1, 32))
        word = history.pack(origin, mean, least, most, marks)
        assert (np.int64(word), word & history.MARKS) == (word, marks)
        kept = history.unpack(origin, word)
        assert kept[0] == pytest.approx(mean, abs=5e-6 * abs(mean - origin) + 1e-6)
        assert kept[1:] == pytest.approx((least, most), abs=0.003 * (most - least) + 1e-5 * abs(mean - origin) + 1e-6)


def test_selection_agrees_with_sorting():
    random = np.random.default_rng(0)
    for count in (1, 2, 7, 50):
        values = random.integers(5, size=count).astype(float)
        assert [select(values.copy(), count, rank) for rank in range(count)] == sorted(values)


@pytest.mark.parametrize("level", [100, 1e9])
def test_five_weeks_are_kept_with_each_fields_spikes_at_their_own_times(level):
    key, n = Key(2, step=300), 40 * 288
    values, spikes = noise(n, 2, level=level), [(n - 100, 0), (n - 130, 1), (n - 20 * 288, 0), (n - 34 * 288, 1)]
    for row, field in spikes:
        values[row, field] += 500
    key.post(values)
    kept, end = read_history(key.states, 0, key.settings), MONDAY + 40 * DAY
    assert (kept.start[1:] == kept.until[:-1]).all()
    assert (kept.start[0] <= end - 35 * DAY + 1800, kept.until[-1]) == (True, end)
    assert set(kept.until[kept.start >= end - 14 * DAY] - kept.start[kept.start >= end - 14 * DAY]) == {600}
    assert (kept.until - kept.start).max() == 1800
    for row, field in spikes:
        (at,) = np.flatnonzero((kept.start <= MONDAY + 300 * row) & (kept.until > MONDAY + 300 * row))
        assert kept.most[at, field] == pytest.approx(values[row, field], abs=1.5)
        assert kept.most[at, 1 - field] < level + 10
    assert np.count_nonzero(kept.most > level + 100) == len(spikes)
    assert abs(kept.expected - level).max() < 2


@pytest.mark.parametrize(("step", "records"), [(HOUR, 3000), (DAY, 900)])
def test_a_slow_key_reaches_further_back_in_the_same_room(step, records):
    key, values = Key(step=step), noise(records)
    key.post(values)
    kept = read_history(key.states, 0, key.settings)
    assert kept.start[0] <= MONDAY
    np.testing.assert_allclose(kept.mean[-900:], values[-900:], atol=1e-3)


def test_reading_changes_nothing_and_gaps_stay_empty():
    key = Key()
    key.post(noise(3000))
    key.post(noise(500), key.next_time + DAY + 60 * np.arange(500), mode=CLOCK)
    before = key.states.to_bytes([0]).tobytes()
    kept = read_history(key.states, 0, key.settings)
    assert key.states.to_bytes([0]).tobytes() == before
    assert (kept.start[1:] - kept.until[:-1]).max() == DAY


@pytest.mark.parametrize("records", [1, 30])
def test_a_clock_that_leaps_years_ahead_for_a_while_costs_no_history(records):
    key, times = Key(), MONDAY + 60 * np.arange(5000)
    times[4000 : 4000 + records] += 3650 * DAY
    key.post(noise(5000), times)
    kept = read_history(key.states, 0, key.settings)
    assert (kept.start[0], kept.until[-1]) == (MONDAY, MONDAY + 5000 * 60)


def test_state_of_another_layout_is_copied_by_name():
    key, twin = Key(2), Key(2)
    for each in (key, twin):
        each.post(noise(3000, 2))
    # A release whose fields lacked one member, and began with eight bytes of another.
    layout, stored, key_bytes = States.layout(), key.states.to_bytes([0]), key.states.keys.itemsize
    members = [
        [name, kind, shape, at + 8] for name, kind, shape, at in layout["field"]["members"] if name != "baseline.knots"
    ]
    field = {"bytes": layout["field"]["bytes"] + 8, "members": [["gone", "<f8", [], 0], *members]}
    stored = np.insert(stored, np.repeat(key_bytes + layout["field"]["bytes"] * np.arange(2), 8), 255, axis=1)
    key.states = States.from_bytes(stored, 2, layout | {"field": field})
    later = noise(100, 2, seed=1)
    np.testing.assert_allclose(key.post(later).expected, twin.post(later).expected, atol=0.3)
