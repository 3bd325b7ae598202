"""A stale marker ends a series' alerts, unless it may be the mark of an outage."""

import numpy as np
import pytest

from amiss.records.batch import Batch
from tests.support.engines import START, Stored, noise, shifted

TARGET = '{instance="a:80",job="web"}'
LOAD, UP = f"load{TARGET}", f"up{TARGET}"
HOUR, DAY = 3600, 86_400


def sent(step, samples=None, stale=()):
    samples, time = samples or {}, START + 60.0 * step
    values = np.array(list(samples.values()), float).reshape(-1, 1)
    return Batch(list(samples), np.full(len(samples), time), values, {}, ended_keys=dict.fromkeys(stale, time))


def alerting(key, up=None):
    stream = Stored(series=True)
    stream.feed(noise(300, [key]))
    stream.feed(shifted(noise(3, [key], first=300), 500))
    stream.feed(sent(302, {up: 1} if up else {}))
    assert reasons(stream) == [None]
    return stream


def reasons(stream):
    return [alert["reason"] for alert in stream.alerts.values()]


@pytest.mark.parametrize(
    ("key", "up", "batches", "seconds"),
    [
        (LOAD, None, [sent(303, stale=[LOAD])], 0),
        (LOAD, UP, [sent(303, {UP: 1}, [LOAD])], 0),
        (LOAD, UP, [sent(303, stale=[LOAD, UP])], 0),
        (LOAD, UP, [sent(303, {UP: 0}, [LOAD])], DAY),
        (LOAD, UP, [sent(303, stale=[LOAD]), sent(303, {UP: 0})], DAY),
        (LOAD, UP, [sent(303, stale=[LOAD])], 300),
        (LOAD.replace("}", ',pod="a"}'), UP, [sent(303, {UP: 0}, [LOAD.replace("}", ',pod="a"}')])], HOUR),
        ('job:errors:rate5m{job="web"}', None, [sent(303, stale=['job:errors:rate5m{job="web"}'])], DAY),
        ('pod:cpu:rate5m{pod="a"}', None, [sent(303, stale=['pod:cpu:rate5m{pod="a"}'])], 0),
    ],
)
def test_alerts_outlast_a_marker_only_in_an_outage(key, up, batches, seconds):
    stream = alerting(key, up)
    for batch in batches:
        stream.feed(batch)
    stream.engine = stream.restored()
    if seconds:
        stream.wait(seconds - 10)
        assert reasons(stream) == [None]
        stream.wait(20)
    assert reasons(stream) == ["forgotten"]


def test_a_target_that_is_taken_away_while_it_is_down_ends_its_alerts():
    stream = alerting(LOAD, UP)
    stream.feed(sent(303, {UP: 0}, [LOAD]))
    stream.feed(sent(310, stale=[UP]))
    stream.wait(1)
    assert reasons(stream) == ["forgotten"]


def test_a_series_that_comes_back_from_an_outage_recovers_in_the_same_alert():
    stream = alerting(LOAD, UP)
    stream.feed(sent(303, {UP: 0}, [LOAD]))
    stream.wait(540)
    stream.feed(sent(312, {UP: 1}))
    stream.feed(noise(120, [LOAD], first=312))
    assert reasons(stream) == ["recovered"]
