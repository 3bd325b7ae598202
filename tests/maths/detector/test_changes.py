"""Peers, added fields and followed models."""

import numpy as np
import pytest
from scipy import stats

from amiss.maths.detector import adopt
from tests.support.detecting import Key, noise, openings


@pytest.mark.parametrize(("level", "alerts"), [(104, []), (1000, [0])])
def test_a_newcomer_is_judged_by_its_peers(level, alerts):
    peer, newcomer = Key(), Key()
    peer.post(noise(1000))
    states = peer.states.grown(2)
    adopt(states, 1, [0])
    newcomer.states, newcomer.next_time = states.take([1]), peer.next_time
    results = newcomer.post(noise(500, seed=1, level=level))
    assert not results.warming_up.any()
    assert openings(results) == alerts


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("d", [1, 2])
def test_an_added_field_brings_no_false_alert_and_is_soon_watched(seed, d):
    old, new = Key(d), Key(d + 1)
    old.post(noise(3000, d, seed))
    new.states, new.next_time = old.states.with_fields([*range(d), None]), old.next_time
    values = noise(1000, d + 1, seed + 9)
    values[900:905, d] += 40
    results = new.post(values)
    assert openings(results) == [900]
    assert results.flags[:900].sum() < 8


def test_a_field_that_is_missing_for_long_comes_back_as_it_was():
    values = noise(32_000, 2)
    values[1000:31_000, 1] = np.nan
    results = Key(2).post(values)
    assert not results.alerting[31_000:].any()
    assert results.flags[31_000:].sum() < 8


def test_a_key_in_trouble_from_its_first_record_recovers():
    distances = np.random.default_rng(0).normal(size=1000) + 50 * (np.arange(1000) < 400)
    results = Key(follows_model=True).post(
        -stats.norm.logpdf(distances), model_p_values=2 * stats.norm.sf(abs(distances))
    )
    assert (openings(results), results.alerting[450:].any()) == ([0], False)


def test_a_followed_model_alerts_from_the_first_record_and_only_on_high_scores():
    distances = np.r_[
        0.5, 9, np.random.default_rng(0).normal(size=1000), 9, np.random.default_rng(1).normal(size=300), 9
    ]
    scores, p_values = -stats.norm.logpdf(distances), 2 * stats.norm.sf(abs(distances))
    results = Key(follows_model=True).post(scores, model_p_values=p_values)
    np.testing.assert_array_equal(results.scores, scores)
    assert openings(results) == [1, 1002, 1303]
