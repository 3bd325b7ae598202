"""Silence, expiry and the ends of series, by a clock that the tests move."""

import numpy as np
import pytest

from amiss.records.batch import Batch
from amiss.settings import Limits
from amiss.usecases.engine import views
from tests.support.engines import NOW, START, Stored, noise, shifted

SERIES = 'up{job="a"}'


def told(alerts):
    return [(alert["key"], alert["kind"], alert["reason"]) for alert in alerts]


def marker(time):
    return Batch([], np.zeros(0), np.zeros((0, 1)), {}, ended_keys={SERIES: time})


def test_only_silence_that_could_have_been_heard_counts():
    stream = Stored(silent_after=60, expire_after=600)
    stream.feed(noise(1, "ab"))
    assert stream.wait(40) == []
    for _ in range(2):
        stream.engine.note_downtime(stream.now, stream.now + 5000)
    assert stream.wait(5010) == []
    stream.feed(noise(1, "a", first=1))
    assert told(stream.wait(11)) == [("b", "silence", None)]
    assert told(stream.wait(50)) == [("a", "silence", None)]
    assert told(stream.wait(500)) == [("b", "silence", "forgotten")]


def test_silence_is_counted_anew_after_a_quiet_time():
    stream = Stored(silent_after=60, quiet=[{"start": NOW + 30, "end": NOW + 1000, "match": "a*"}])
    stream.feed(noise(1, "ab"))
    assert told(stream.wait(900)) == [("b", "silence", None)]
    assert stream.wait(150) == []
    assert told(stream.wait(11)) == [("a", "silence", None)]


def test_a_storm_of_silences_goes_in_parts():
    stream = Stored(silent_after=60)
    stream.feed(noise(1, list(map(str, range(2500)))))
    stream.engine.tick(stream.now + 61)
    assert len(stream.commit().alerts) == 2000
    assert len(stream.wait(62)) == 500
    assert list(stream.alerts) == sorted(stream.alerts)


def test_a_silence_that_is_called_noise_does_not_come_straight_back():
    stream = Stored(silent_after=60)
    stream.feed(noise(1))
    (alert,) = stream.wait(61)
    assert stream.judge(alert, "noise")["state"] == "closed"
    assert stream.wait(1000) == []


@pytest.mark.parametrize("marker_first", [False, True])
def test_a_series_that_has_ended_neither_alerts_nor_is_missed_until_it_is_back(marker_first):
    stream = Stored(series=True, silent_after=60)
    stream.feed(noise(300, [SERIES]))
    stream.feed(shifted(noise(3, [SERIES], first=300), 100))
    last = [shifted(noise(1, [SERIES], first=303), 100), marker(START + 60 * 304)]
    for batch in reversed(last) if marker_first else last:
        stream.feed(batch)
    assert stream.wait(1000) == []
    assert {alert["reason"] for alert in stream.alerts.values()} == {"forgotten"}
    assert views.latest(stream.engine, 0, 10).keys == []
    stream.feed(noise(1, [SERIES], first=305))
    assert told(stream.wait(61))[-1] == (SERIES, "silence", None)


@pytest.mark.parametrize("ahead", [NOW + 3600, START + 86_400])
def test_a_marker_dated_ahead_closes_no_later_alert(ahead):
    stream = Stored(series=True)
    stream.feed(noise(300, [SERIES]))
    stream.feed(marker(ahead))
    for step in range(300, 305):
        stream.feed(shifted(noise(1, [SERIES], first=step), 100))
    stream.feed(marker(NOW + 3600))
    assert told(stream.alerts.values()) == [(SERIES, "anomaly", None)]


@pytest.mark.parametrize("limit", ["keys", "memory"])
def test_in_a_full_stream_the_series_that_ended_first_make_room(limit):
    stream = Stored(series=True, limits=Limits(keys=4) if limit == "keys" else None)
    stream.feed(noise(1, "abcd"))
    ended = {"c": START + 1.0, "a": START + 2.0, "b": START + 3.0}
    stream.feed(Batch([], np.zeros(0), np.zeros((0, 1)), {}, ended_keys=ended))
    spare = {"spare_bytes": 0} if limit == "memory" else {}
    assert stream.feed(noise(1, "ec", first=1), **spare)["errors"] == []
    assert sorted(views.latest(stream.restored(), 0, 10).keys) == ["c", "d", "e"]
    assert [error["index"] for error in stream.feed(noise(1, "fg", first=2), **spare)["errors"]] == [1]
    assert stream.engine.ledger.keys.in_order() == ["c", "d", "e", "f"]


@pytest.mark.parametrize("first", [0, 51])
def test_history_does_not_end_a_silence_and_the_next_live_record_does(first):
    stream = Stored(silent_after=60)
    stream.feed(noise(1, first=50))
    stream.wait(61)
    assert stream.feed(noise(1, first=first), history=True)["alerts"] == []
    assert stream.wait(100) == []
    stream.engine = stream.restored()
    assert told(stream.feed(noise(1, first=52))["alerts"]) == [("a", "silence", "recovered")]
