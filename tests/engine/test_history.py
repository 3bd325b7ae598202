import numpy as np
import pytest

from amiss.maths import history
from amiss.records.times import iso_seconds
from tests.support.engines import START, Stored, edges_of, noise, shifted

DAY = 86_400


def times_of(records):
    return np.array([iso_seconds(record["time"]) for record in records])


def column(points, part, field="f0"):
    return np.array([each.get(part, each["values"])[field] for each in points], float)


@pytest.mark.parametrize(("d", "every"), [(1, 60), (3, 300), (2, 3600)])
def test_five_weeks_are_kept_and_every_spike_and_dip_in_them(d, every):
    count, random = 36 * DAY // every, np.random.default_rng(0)
    stream, batch = Stored(d), noise(count, d=d, every=every)
    batch.values += 1e9
    odd = count - 1 - np.arange(0, 34 * DAY, 29 * 3600) // every
    batch.values[odd, odd % d] += random.choice([-1, 1], len(odd)) * random.uniform(50, 500, len(odd))
    stream.feed(batch, history=True)
    points = stream.key()["recent"]
    (starts, ends), last = edges_of(points).T, batch.times[-1]
    assert (np.diff(starts) > 0).all()
    assert starts[0] <= last - 34.9 * DAY
    assert (ends - starts).max() <= max(every, 1800)
    assert (ends - starts)[starts > last - 13.9 * DAY].max() <= max(every, 600)
    assert column(points[-91:], "values").tolist() == batch.values[-91:, 0].tolist()
    assert not any("until" in each for each in points[-91:])
    for at in odd:
        there = [points[place] for place in ((starts <= batch.times[at]) & (batch.times[at] <= ends)).nonzero()[0]]
        extremes = np.r_[column(there, "least", f"f{at % d}"), column(there, "most", f"f{at % d}")]
        assert np.abs(extremes - batch.values[at, at % d]).min() < 3
    assert np.nanmedian(np.abs(column(points, "expected") - 1e9 - 100)) < 1


@pytest.mark.parametrize("history", [True, False])
def test_each_field_s_spike_is_charted_where_it_was_and_no_hour_is_empty(history):
    stream, batch, noon = Stored(2), noise(7 * 1440, d=2), 4 * 1440
    batch.values[noon + 70 : noon + 90, 0] += 200
    batch.values[noon + 210 : noon + 230, 1] += 200
    stream.feed(batch, history=history)
    since = START + 60 * noon
    points = stream.key(since=since, until=since + 5 * 3600)["recent"]
    minutes = (edges_of(points) - since) / 60
    for field, first in (("f0", 70), ("f1", 210)):
        spike = minutes[column(points, "most", field) > 200]
        assert [spike.min(), spike.max()] == pytest.approx([first, first + 19], abs=10 if history else 0)
    for hour in range(0, 7 * 24, 5):
        assert len(stream.key(since=START + 3600 * hour, until=START + 3600 * (hour + 1))["recent"]) >= 6


def test_a_daily_key_shows_each_record_once_at_its_own_time():
    stream, batch = Stored(), noise(700, every=DAY)
    batch.values[400:403] += 100
    assert stream.feed(batch)["alerts"]
    points = stream.key()["recent"]
    assert times_of(points).tolist() == batch.times.tolist()
    assert column(points, "values") == pytest.approx(batch.values[:, 0], abs=1e-3)
    assert len(stream.key(since=batch.times[10], until=batch.times[19])["recent"]) == 10


def test_a_long_range_of_a_wide_key_is_merged_and_keeps_its_extremes():
    stream, batch = Stored(40), noise(20 * 144, d=40, every=600)
    batch.values[1000, 33] += 500
    stream.feed(batch, history=True)
    points = stream.key()["recent"]
    assert 300 < len(points) < 750
    assert column(points, "most", "f33").max() == pytest.approx(batch.values[1000, 33], rel=0.01)
    assert len(stream.key(since=batch.times[1500], until=batch.times[1599])["recent"]) == 100


def test_a_long_alert_that_outlives_its_worker_is_filled_in_with_buckets():
    stream = Stored()
    stream.feed(noise(2000))
    (alert,) = stream.feed(shifted(noise(600, first=2000), 100))["alerts"]
    stream.engine = stream.restored()
    while_open = stream.records_of(alert)
    stream.feed(noise(300, first=2600))
    for points in (while_open, stream.records_of(alert)):
        starts, ends = edges_of(points).T
        assert (starts[1:] - ends[:-1]).max() <= 900
        assert column(points, "values")[(starts >= START + 60 * 2000) & (ends < START + 60 * 2590)].min() > 190


def test_a_bound_of_zero_is_never_shown_as_negative():
    values, zeros = np.random.default_rng(0).lognormal(0, 5, (1000, 1)), np.zeros(1000)
    records = history.pack(zeros, zeros, zeros > 0, values, values, 0 * values, values)
    assert not history.band_of(records)[1].any()


@pytest.mark.parametrize("size", [1, 37, 20_000])
def test_an_alert_keeps_its_own_stretch_long_after_the_key_has_moved_on(size):
    stream, batch = Stored(), noise(15_000)
    batch.values[600:610] += 100
    for start, end in zip(cuts := [0, *range(590, 700, size)], [*cuts[1:], None], strict=True):
        stream.feed(type(batch)(batch.keys[start:end], batch.times[start:end], batch.values[start:end], {}))
    alert = next(iter(stream.alerts.values()))
    records = stream.records_of(alert)
    first, last = ((iso_seconds(alert[edge]) - START) // 60 for edge in ("time", "closed_time"))
    assert [record["values"]["f0"] for record in records] == batch.values[int(first) - 39 : int(last) + 21, 0].tolist()
    assert iso_seconds(alert["ended_time"]) == batch.times[609]
    stream.engine.forget("a", stream.now)
    assert stream.records_of(alert) == records


def test_a_long_alert_of_a_wide_key_is_thinned_to_its_bound_and_keeps_its_peak():
    stream = Stored(40)
    stream.feed(noise(600, d=40, every=10), history=True)
    anomaly = shifted(noise(3000, d=40, first=600, every=10), 100, field=33)
    anomaly.values[1000, 33] += 30
    alert = stream.feed(anomaly)["alerts"][0]
    while_open = stream.records_of(alert)
    stream.feed(noise(200, d=40, first=3600, every=10))
    assert stream.alerts[alert["id"]]["reason"] == "recovered"
    assert len(stream.stretches[alert["id"]]) < 36_000
    for records in (while_open, stream.records_of(alert)):
        assert len(records) <= 160
        assert (np.diff(times_of(records)) > 0).all()
        assert times_of(records)[0] < anomaly.times[0] < anomaly.times[-1] <= times_of(records)[-1]
        assert max(record["values"]["f33"] for record in records) == anomaly.values[1000, 33]


def test_without_times_an_alert_late_in_a_large_batch_keeps_its_records_in_full():
    stream, batch = Stored(timed=False), noise(4000)
    batch.values[3900:3910] += 100
    opened, closed = stream.feed(batch)["alerts"]
    kept = [record["values"]["f0"] for record in stream.records_of(opened)]
    assert kept == batch.values[opened["index"] - 39 : closed["index"] + 21, 0].tolist()


@pytest.mark.parametrize("size", [1, 50, 5000])
def test_a_long_alert_on_fast_records_is_thinned_evenly_and_holds_only_its_own_values(size):
    stream = Stored(2)
    stream.feed(noise(2000, d=2, every=1), history=True)
    for first in range(2000, 2600, size):
        alerts = stream.feed(shifted(noise(min(size, 2600 - first), d=2, first=first, every=1), 100))["alerts"]
        if first == 2000:
            (alert,) = alerts
    while_open = stream.records_of(alert)
    stream.feed(noise(700, d=2, first=2600, every=1))
    assert stream.alerts[alert["id"]]["reason"] == "recovered"
    for records in (while_open, stream.records_of(alert)):
        seconds, values = times_of(records) - START, np.array([record["values"]["f0"] for record in records])
        assert np.diff(seconds).max() < 90
        assert values[(seconds >= 2000) & (seconds < 2550)].min() > 190
    assert not stream.engine.open_alerts.gathered
