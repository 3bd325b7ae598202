"""Forecasts, and the alerts that a trend will reach a limit."""

import json

import numpy as np
import pytest

from amiss.maths import detector
from amiss.maths.forecasting.past import Cursors
from amiss.records.batch import Batch
from amiss.records.times import iso_seconds
from amiss.usecases.engine import alerts, forecasts, views
from amiss.usecases.replies import to_json
from tests.support.engines import START, Stored

DAY, EVERY = 86_400, 300
DAYS = np.arange(30 * DAY // EVERY) * EVERY / DAY
WAVE = np.sin(2 * np.pi * DAYS)
NOISE = np.random.default_rng(0).normal(0, 0.3, len(DAYS))
FILLING = 30 + 5 * DAYS + WAVE + NOISE
"""It reaches 90 on day 12."""


def feed(stored, values, first, last, **options):
    chosen = (first <= DAYS) & (DAYS < last)  # noqa: SIM300
    batch = Batch(["a"] * chosen.sum(), START + DAY * DAYS[chosen], values[chosen].reshape(chosen.sum(), -1), {})
    return [alert for alert in stored.feed(batch, **options)["alerts"] if alert["kind"] != "anomaly"]


def day_of(time):
    return (iso_seconds(time) - START) / DAY


def forecast_of(stored, horizon=DAY, level=0.9):
    return json.loads(to_json(forecasts.of_key(stored.engine, "a", horizon, level)))


def days_to_limit(stored):
    return views.latest(stored.engine, 0, 1).seconds_to_limit[0] / DAY


@pytest.mark.parametrize(("side", "limit", "values"), [("ceiling", 90, FILLING), ("floor", 10, 100 - FILLING)])
def test_a_filling_disk_is_one_warning_until_its_limit_takes_over(side, limit, values):
    stored = Stored(**{side: limit})
    assert not feed(stored, values, 0, 6)
    assert days_to_limit(stored) == pytest.approx([6], rel=0.1)
    assert day_of(forecast_of(stored)["fields"]["f0"]["reaches_at"]) == pytest.approx(12, abs=0.3)
    (warning,) = feed(stored, values, 6, 10)
    assert (warning["kind"], warning["severity"]) == ("forecast", "warning")
    assert (day_of(warning["time"]), day_of(warning["reaches_at"])) == pytest.approx((9, 12), abs=0.3)
    assert f"will reach its {side} of {limit} at about {warning['reaches_at'][:10]}" in alerts.describe(warning)
    stored.engine = stored.restored()
    assert days_to_limit(stored) == pytest.approx([2], rel=0.1)
    closed, passed = feed(stored, values, 10, 14)
    assert (closed["id"], closed["superseded_by"], passed["kind"]) == (warning["id"], passed["id"], "limit")
    assert (days_to_limit(stored), forecast_of(stored)["fields"]["f0"]["reaches_at"]) == ([0], passed["time"])


def test_the_time_follows_a_change_of_pace_and_a_cleanup_closes_it():
    stored, values = Stored(ceiling=90), FILLING + 5 * np.maximum(DAYS - 9.5, 0) - 50 * (DAYS > 10.5)
    (warning,) = feed(stored, values, 0, 10.5)
    assert day_of(stored.alerts[warning["id"]]["reaches_at"]) == pytest.approx(10.85, abs=0.25)
    (closed,) = feed(stored, values, 10.5, 11)
    assert (closed["reason"], day_of(closed["closed_time"]) < 10.6) == ("recovered", True)
    assert not days_to_limit(stored) < 3


def test_a_disk_that_is_emptied_each_night_warns_only_once_that_stops():
    stored = Stored(ceiling=90)
    values = 20 + 18 * (DAYS - np.minimum(DAYS // 1, 20)) + NOISE
    assert not feed(stored, values, 0, 21)
    (warning,) = feed(stored, values, 21, 21.5)
    assert day_of(warning["reaches_at"]) == pytest.approx(23.9, abs=0.3)


@pytest.mark.parametrize(
    "values",
    [50 + 35 * WAVE, 40 + 40 * (DAYS > 9), 50 + 30 * np.sin(2 * np.pi * DAYS / 7), 20 + 8 * (DAYS % 7)],
    ids=["daily", "a step", "weekly", "emptied weekly"],
)
def test_what_only_looks_like_a_trend_is_quiet(values):
    stored, history = Stored(ceiling=90), 14 * (values[0] != values[DAY // EVERY]).round()
    feed(stored, values + NOISE, 0, history + 0.1, history=True)
    assert not feed(stored, values + NOISE, history + 0.1, 30)


def test_it_warns_with_the_first_live_record_or_the_first_under_a_new_ceiling_and_can_be_turned_off():
    stored = Stored(2, ceiling={"f1": 90})
    values = np.column_stack([FILLING + 20, FILLING])
    assert not feed(stored, values, 0, 10, history=True)
    (warning,) = feed(stored, values, 10, 10.001)
    assert [field["name"] for field in warning["fields"]] == ["f1"]
    stored.put(ceiling={"f1": 88})
    (second,) = feed(stored, values, 10.001, 10.005)
    assert (stored.alerts[warning["id"]]["reason"], second["fields"][0]["ceiling"]) == ("reconfigured", 88)
    stored.put(warn_ahead=0)
    assert (stored.alerts[second["id"]]["state"], feed(stored, values, 10.005, 11)) == ("closed", [])


def test_cuts_do_not_move_a_warning():
    found = []
    for cuts in ([0, 11], [0, 3.3, 8.9, 9.01, 9.2, 11]):
        stored = Stored(ceiling=90)
        for first, last in zip(cuts, cuts[1:], strict=False):  # noqa: RUF007
            feed(stored, FILLING, first, last)
            stored.engine = stored.restored()
        found.append([(each["time"], each["reaches_at"]) for each in stored.alerts.values() if "reaches_at" in each])
    assert found[0] == found[1] != []


def test_records_without_times_go_by_their_arrival():
    stored = Stored(timed=False, ceiling=60)
    for hour in range(24 * 4):
        stored.now = START + 3600 * (hour + 1)
        feed(stored, FILLING, hour / 24, (hour + 1) / 24)
    (warning,) = (alert for alert in stored.alerts.values() if alert["kind"] == "forecast")
    assert day_of(warning["reaches_at"]) == pytest.approx(6, abs=0.4)
    assert forecast_of(stored)["fields"]["f0"]["expected"][-1] == pytest.approx(55, abs=1.5)


@pytest.mark.parametrize(
    "truth", [100 + 30 * WAVE, 30 * WAVE, 200 - 5 * DAYS + 3 * WAVE], ids=["log", "signed", "trend"]
)
@pytest.mark.parametrize("level", [0.5, 0.9])
def test_a_forecast_follows_seasons_and_trends_and_its_band_holds_its_share(truth, level):
    stored, values = Stored(), truth + 5 * NOISE
    feed(stored, values, 0, 15, history=True)
    before, reply = stored.engine.ledger.keys.states.to_bytes([0]), forecast_of(stored, 14 * DAY, level)
    assert (stored.engine.ledger.keys.states.to_bytes([0]) == before).all()
    days, field = list(map(day_of, reply["times"])), reply["fields"]["f0"]
    assert (days[0], days[-1], "reaches_at" in field) == (
        pytest.approx(15, abs=0.01),
        pytest.approx(29, abs=0.01),
        False,
    )
    assert np.abs(field["expected"] - np.interp(days, DAYS, truth)).mean() < 0.8
    soon = (DAYS > 15) & (DAYS < 18)
    low, high = (np.interp(DAYS[soon], days, field[edge]) for edge in ("low", "high"))
    # The band allows for real series drifting, so it is a little wide for these.
    assert level - 0.05 < np.mean((low <= values[soon]) & (values[soon] <= high)) < min(level + 0.12, 0.98)


@pytest.mark.parametrize("records", [1, 9, 30, 400])
@pytest.mark.parametrize("values", [50 + NOISE, 0 * NOISE, 1e30 * NOISE], ids=["noise", "zero", "huge"])
def test_a_young_key_has_an_ordered_forecast_or_none(records, values):
    stored = Stored(2, ceiling=1e40)
    feed(stored, np.column_stack([values, np.nan * values]), 0, (records - 0.5) * EVERY / DAY)
    known, unknown = forecast_of(stored, 14 * DAY)["fields"].values()
    assert (set(unknown["expected"]), unknown["reaches_at"]) == ({None}, None)
    if records == 1:
        assert set(known["expected"]) == {None}
    else:
        assert (np.diff([known[part] for part in ("low", "expected", "high")], axis=0) >= 0).all()


def test_the_hourly_past_is_the_history_that_the_detector_reads():
    stored = Stored()
    feed(stored, FILLING, 0, 20)
    states, first = stored.engine.ledger.keys.states, np.zeros(1, int)
    past = Cursors(states, first, first, states.last_time[first], True).past(0)
    buckets = detector.read_history(states, 0, stored.engine.ledger.rules.for_detector)
    for part, join in (("mean", np.mean), ("least", np.min), ("most", np.max)):
        hours = getattr(buckets, part)[-1 - 6 * 300 : -1, 0].reshape(-1, 6)
        assert getattr(past, part)[-300:] == pytest.approx(join(hours, axis=1))
    assert past.mean == pytest.approx(
        np.interp(past.time - 3600 * np.arange(len(past.mean))[::-1], START + DAY * DAYS, FILLING - NOISE), abs=0.5
    )
