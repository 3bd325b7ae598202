"""What changed in a stretch of time, from whole records and from buckets."""

import numpy as np
import pytest

from amiss.maths.changes import _ranked
from amiss.usecases.engine import changed_keys
from tests.support.engines import START, Stored, noise

HOSTS = list("abcde")


def search(stored, since, until=np.inf):
    return changed_keys.search_a_piece(stored.engine.ledger, 0, since, until, 10, 0)[0]


def added(batch, key, by, since, until=np.inf, field=0):
    batch.values[(np.array(batch.keys) == key) & (batch.times >= since) & (batch.times < until), field] += by
    return batch


def test_ranks_are_those_of_a_sorted_array():
    random = np.random.default_rng(0)
    for size in range(1, 40):
        values = random.integers(0, 9, size).astype(float)
        for share in (0.5, 0.9):
            assert _ranked(values.copy(), share) == np.sort(values)[int(share * size)]


def test_a_lasting_change_comes_before_a_larger_stray_and_a_resource_before_both():
    stored, since = Stored(fields=["latency", "cpu"]), START + 60 * 295
    batch = added(added(noise(300, HOSTS, d=2), "b", 12, since), "c", 40, since, since + 60)
    stored.feed(added(batch, "d", -8, since, field=1))
    first, second, third, *calm = search(stored, since)
    assert [each["key"] for each in (first, second, third)] == ["d", "b", "c"]
    assert (first["fields"][0]["name"], first["fields"][0]["value"]) == ("cpu", pytest.approx(92, abs=2))
    assert second["fields"][0]["low"] < 100 < second["fields"][0]["high"] < second["fields"][0]["value"]
    assert all(each["score"] < 2 for each in calm)
    assert all(each["score"] < 3 for each in search(stored, since - 600, since - 60))


def test_long_ago_a_daily_job_counts_for_less_than_a_smaller_surprise():
    stored, batch, since = Stored(), noise(4 * 288, HOSTS, every=300), START + 2 * 86_400 + 7200
    for day in range(-2, 2):
        added(batch, "a", 60, since + day * 86_400, since + day * 86_400 + 3600)
    stored.feed(added(batch, "b", 30, since, since + 3600))
    first, second, *_ = search(stored, since, since + 3600)
    assert (first["key"], second["key"]) == ("b", "a")
    assert [first["fields"][0][part] for part in ("value", "expected")] == pytest.approx([130, 100], abs=3)
    assert search(stored, 0, START - 86_400) == search(stored, START + 10 * 86_400) == []


def test_without_times_it_goes_by_arrival():
    stored = Stored(timed=False)
    for step in range(40):
        stored.now += 600
        stored.feed(added(noise(10, HOSTS, first=10 * step), "c", 50 * (step in (20, 21, 22, 39)), 0))
    assert search(stored, stored.now - 1)[0]["key"] == "c"
    first = search(stored, stored.now - 19.5 * 600, stored.now - 16.5 * 600)[0]
    assert (first["key"], first["score"] > 10) == ("c", True)
