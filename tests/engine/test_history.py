import numpy as np
import pytest

from amiss.maths import history
from amiss.records.times import iso_seconds
from tests.support.engines import START, Stored, noise, shifted

DAY = 86_400


def times_of(records):
    return np.array([iso_seconds(record["time"]) for record in records])


@pytest.mark.parametrize(("d", "every"), [(1, 10), (1, 60), (3, 60), (2, 3600)])
def test_a_week_is_kept_and_every_spike_and_dip_in_it(d, every):
    count, random = 9 * DAY // every, np.random.default_rng(0)
    times, values = START + every * np.arange(count, dtype=float), 1e9 + random.normal(size=(count, d))
    odd = count - 1 - np.arange(0, 7 * DAY, 5 * 3600) // every
    values[odd, odd % d] += random.choice([-1, 1], len(odd)) * random.uniform(50, 500, len(odd))
    flags, kept = np.isin(np.arange(count), odd), history.History(2, d)
    records = history.pack(times, np.where(flags, 99.0, 1.0), flags, values, *np.full((3, count, d), 1e9))
    for piece in np.array_split(records, 50):
        kept.append(np.ones(len(piece), np.int64), piece, np.zeros(len(piece), bool))
    read = kept.read(1)
    assert len(kept.read(0)) == 0
    assert (np.diff(read["time"]) > 0).all()
    assert read["time"][0] <= times[-1] - 7 * DAY
    if every <= 60:
        for hours, longest_step in ((1, 1200), (10, 3600)):
            assert np.diff(read["time"][read["time"] > times[-1] - 3600 * hours]).max() <= longest_step
    assert read[-90:].tobytes() == records[-90:].tobytes()
    for at in odd:
        (place,) = (read["values"][:, at % d] == values[at, at % d]).nonzero()[0]
        assert (read["time"][place], history.flags_of(read)[place]) == (pytest.approx(times[at], abs=1e-6), True)
    assert np.abs(np.array(history.band_of(read)) - 1e9).max() < 1e-4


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
    trouble = shifted(noise(3000, d=40, first=600, every=10), 100, field=33)
    trouble.values[1000, 33] += 30
    alert = stream.feed(trouble)["alerts"][0]
    while_open = stream.records_of(alert)
    stream.feed(noise(200, d=40, first=3600, every=10))
    assert stream.alerts[alert["id"]]["reason"] == "recovered"
    assert len(stream.stretches[alert["id"]]) < 36_000
    for records in (while_open, stream.records_of(alert)):
        assert len(records) <= 160
        assert (np.diff(times_of(records)) > 0).all()
        assert times_of(records)[0] < trouble.times[0] < trouble.times[-1] <= times_of(records)[-1]
        assert max(record["values"]["f33"] for record in records) == trouble.values[1000, 33]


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
