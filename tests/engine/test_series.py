"""Which series are counters, and which keys a rule is for."""

from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import permutations

import numpy as np
import pytest

from amiss.usecases.engine import views
from amiss.usecases.engine.rules import matcher
from tests.support.engines import Stored, noise, shifted


def rising(key, steps=40, first=0, **told):
    batch = noise(steps, [key], first=first)
    return replace(batch, values=batch.times[:, None] + batch.values / 10, **told)


def is_rate(stream, key):
    return stream.key(key)["rates"] == {"value": "second"}


@pytest.mark.parametrize(
    ("settings", "told", "expected"),
    [
        ({}, {}, True),
        ({}, {"metric_types": {"x_total": "gauge"}}, False),
        ({}, {"metric_types": {"x_total": "counter"}, "counter_starts": np.full(40, np.nan)}, False),
        ({"query": "x_total"}, {}, False),
        ({"rules": [{"match": "x*", "type": "counter"}]}, {"metric_types": {"x_total": "gauge"}}, True),
        ({"rules": [{"match": "y*", "type": "counter"}, {"match": "*", "type": "gauge"}]}, {}, False),
    ],
)
def test_a_rule_outranks_the_sender_who_outranks_the_name(settings, told, expected):
    stream = Stored(series=True, **settings)
    stream.feed(rising("x_total", **told))
    assert is_rate(stream, "x_total") == expected


def test_metadata_reaches_keys_that_came_before_it_unless_senders_disagree():
    stream, seen = Stored(series=True), []
    for number, told in enumerate([{}, {"x_total": "gauge"}, {"x_total": "counter"}, {"x_total": "gauge"}]):
        stream.feed(rising("x_total", first=40 * number, metric_types=told))
        seen.append(is_rate(stream, "x_total"))
    assert seen == [True, False, True, True]


@pytest.mark.parametrize("order", list(permutations(["types", 'alloc{a="b"}', 'alloc_total{a="b"}'])))
def test_a_series_named_like_a_counters_family_is_a_gauge_beside_that_counter(order):
    stream, types = Stored(series=True), dict.fromkeys(["alloc", "alloc_total", "faults"], "counter")
    for step in order:
        stream.feed(rising("faults", metric_types=types) if step == "types" else rising(step))
    keys = ['alloc{a="b"}', 'alloc_total{a="b"}', "faults"]
    for key in keys:
        stream.feed(rising(key, first=40))
    assert [is_rate(stream, key) for key in keys] == [False, True, True]


def test_a_key_that_was_stored_unquoted_goes_on_learning():
    stream = Stored(key_field=["a", "b"])
    stream.feed(noise(3, ["x,y,z"]))
    stream.feed(noise(2, ['"x,y",z', '"p,q",r', 'p,"q,r"'], first=3))
    counts = {key["key"]: key["records"] for key in views.list_keys(stream.engine, 10, None)["keys"]}
    assert counts == {"x,y,z": 5, '"p,q",r': 2, 'p,"q,r"': 2}


def test_behaviour_overrules_the_name():
    stream = Stored(series=True)
    stream.feed(rising("node_vmstat_pgfault", 300))
    stream.feed(noise(400, ["pg_stat_activity_count"]))
    assert is_rate(stream, "node_vmstat_pgfault")
    assert stream.feed(shifted(noise(3, ["pg_stat_activity_count"], first=400), -100))["alerts"]


def test_another_query_starts_anew():
    stream = Stored(series=True, query="a")
    stream.feed(noise(5, ["{}"]))
    stream.put(query="a", step=30)
    assert views.list_keys(stream.engine, 10, None)["keys"]
    stream.put(query="b")
    assert views.list_keys(stream.engine, 10, None)["keys"] == []


def test_matching_agrees_with_fnmatch_and_does_not_backtrack():
    random = np.random.default_rng(0)
    for _ in range(3000):
        pattern, key = ("".join(random.choice(list(each), random.integers(7))) for each in ("ab*", "ab"))
        assert matcher(pattern)(key) == fnmatchcase(key, pattern), (pattern, key)
    assert not matcher("*a" * 250 + "*b*")("a" * 2000)
    assert matcher("a[b]?.*")("a[b]?.\n")
