"""Bodies that get past the schemas, with values that strain the maths. None may cause a 500 or a non-finite score."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from amiss.maths.densities import FAMILIES

EXTREMES = [0, 1, -1, 0.5, 1e-300, 5e-324, 1e9, 1e9 + 1, 1e19, 1e154, 1e308, -1e308]
numbers = st.sampled_from(EXTREMES) | st.floats(allow_nan=False, allow_infinity=False) | st.integers(0, 5)
cells = numbers | numbers | st.sampled_from([None, "", "x", "7", True, [], {}])
NORMAL = np.random.default_rng(0).gamma(9, 1, (400, 2)).tolist()


def rows(cell, most=12):
    return st.lists(st.lists(cell, min_size=2, max_size=2), min_size=1, max_size=most)


def answer(api, path, body, may_refuse=False, **params):
    reply = api.send("POST", path, body, **params)
    assert reply.ok or (may_refuse and reply.status_code == 422), reply.text
    return reply.json() if reply.ok else None


@settings(max_examples=40)
@example([[1e308, 0.5]], 60, "auto", [[-1e308, "x"], [1e308, 0]])
@given(rows(numbers), st.sampled_from([0, 60]), st.sampled_from(["auto", *FAMILIES]), rows(cells))
def test_training_and_scoring(api, odd, ordinary, family, records):
    # Among enough ordinary records, `auto` sets aside one that it cannot fit.
    may_refuse = family != "auto" or not ordinary or len(odd) > 1
    if answer(api, "/v1/models/odd/train", odd + NORMAL[:ordinary], may_refuse, family=family):
        scored = answer(api, "/v1/models/odd/score", [*records, [1, 1]], explain="true", partial="true")
        for part in ("scores", "p_values"):
            assert scored[part].count(None) == len(scored["errors"])


@settings(max_examples=30)
@given(rows(numbers), st.sampled_from([{}, {"clusters": 3}, {"threshold": 2}]), st.sampled_from(["none", "standard"]))
def test_clustering(api, points, options, normalize):
    may_overflow = np.abs(np.array(points, float)).max() > 1e140
    if found := answer(api, "/v1/cluster/isodata", points, may_overflow, normalize=normalize, **options):
        assert sum(cluster["size"] for cluster in found["clusters"]) == len(points)
        assert "None" not in str(found)


@pytest.mark.parametrize("stream_settings", [{}, {"counters": ["a"], "time_field": "t"}], ids=["plain", "timed"])
@settings(max_examples=30)
@example(first=[[0, 0]], odd=[[1e9, 1e9]] * 12, step=1e-6)
@given(first=rows(numbers), odd=rows(cells), step=st.sampled_from([0, 1e-6, 60, 1e6]))
def test_streams(api, stream_settings, first, odd, step):
    api.send("DELETE", path := "/v1/streams/odd")
    api.put(path, {"fields": ["a", "b"], **stream_settings})
    values = [*first, *NORMAL[:250], *odd, *NORMAL[250:]]
    reply = answer(api, f"{path}/records", [{"t": 1e9 + step * at, "a": a, "b": b} for at, (a, b) in enumerate(values)])
    assert None not in reply["scores"][-150:] + reply["p_values"][-150:]
    assert api.get(f"{path}/key")["recent"]
