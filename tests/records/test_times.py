import json
from datetime import UTC, datetime, timedelta

import pytest

from amiss.records.formats import CSV, JSON, read_records
from amiss.records.times import is_time, read_times
from amiss.settings import Limits

MOMENT = datetime(2026, 3, 25, 14, 5, tzinfo=UTC)


def read(cells, header="time", order=None, zone="UTC"):
    table, _ = read_records(
        "".join(f"{cell};{value}\n" for cell, value in [(header, "v"), *((cell, 1) for cell in cells)]).encode(),
        CSV,
        Limits(),
    )
    table.date_order = order or table.date_order
    times = read_times(table, header.split(";")[0], faults := {}, zone)
    return [faults[at].message if at in faults else datetime.fromtimestamp(time, UTC) for at, time in enumerate(times)]


@pytest.mark.parametrize(
    "cell",
    [
        *("2026-03-25T14:05:00Z", "2026-03-25T15:05:00.000000000+01:00", "2026/3/25 14:05", "20260325T140500"),
        *("2026-03-25 14:05:00 UTC", "2026-03-25 15:05:00 +0100 CET", "2026-03-25 14:05:00,000", "2026.03.25 14:05"),
        *("25.03.2026 14:05", "25.3.26 14:05:00", "25/03/2026 14:05", "3/25/26 2:05 PM", "03-25-2026 14:05"),
        *("25 Mar 2026 14:05", "25-Mar-26 14:05", "March 25th, 2026 at 2:05pm", "25. März 2026 14:05"),
        *("25/Mar/2026:15:05:00 +0100", "Wed, 25 Mar 2026 14:05:00 GMT", "Wed Mar 25 14:05:00 UTC 2026"),
        *("2026-03-25 15:05 CET", "Wed Mar 25 07:05:00 PDT 2026", "2026-03-25T15:05+01:00[Europe/Berlin]"),
        *("Wed Mar 25 2026 15:05:00 GMT+0100 (Central European Standard Time)", "25 Mar 2026 15:05 GMT+1"),
        *("Mar 25, 2026 @ 14:05:00.000", "March 25, 2026 2:05 p.m.", "Mi, 25.03.2026 14:05 Uhr", "2026年3月25日 14:05"),
        *("25-MAR-26 02.05.00.000000 PM", "2026-03-25_14-05-00", "20260325 140500", "25.3.2026 14:5:0"),
        *("2026-W13-3T14:05", "2026-03-25 14.05", "2026-03-25 14h05", "20260325-14:05:00"),
        *("1774447500", "1774447500000", "1774447500000000", "1774447500000000000", "1774447500,0"),
        *("46106.58680556", "46106,58680556", "202603251405", "20260325140500"),
    ],
)
def test_every_spelling(cell):
    assert read([cell]) == [MOMENT]


@pytest.mark.parametrize("cell", ["20260325", "46106", "25 Mar 2026", "2026-03-25"])
def test_days(cell):
    assert read([cell]) == [MOMENT.replace(hour=0, minute=0)]


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        ("Date;Time", "25.03.2026;14:05"),
        ("Time;Date", "2:05 PM;2026-03-25"),
        ("Date;Host;Time", "2026-03-25;a;14:05"),
        ("date;time", "20260325;14:05:00"),
        ("date;time", "20260325;140500"),
        ("Year;Month;Day;Hour;Minute", "2026;3;25;14;5"),
        ("(PDH-CSV 4.0) (W. Europe Standard Time)(-60)", "03/25/2026 15:05:00.000"),
        ("Date Time GMT-04:30", "2026-03-25 09:35"),
    ],
)
def test_what_other_columns_and_the_header_add(header, cell):
    assert read([cell], header) == [MOMENT]


def test_a_date_without_a_year_is_the_latest_such_day():
    days = [
        (datetime.now(UTC) - timedelta(back)).replace(hour=9, minute=0, second=0, microsecond=0) for back in (300, 1)
    ]
    assert read([f"{day:%b %d %H:%M:%S}" for day in days]) == days


@pytest.mark.parametrize("pattern", ["%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M"])
@pytest.mark.parametrize("days", [2, 14])
def test_the_whole_column_tells_day_from_month(pattern, days):
    moments = [datetime(2026, 3, 2, tzinfo=UTC) + timedelta(hours=hours) for hours in range(24 * days)]
    assert read([moment.strftime(pattern) for moment in moments]) == moments


@pytest.mark.parametrize("cells", [["03/02/2026 09:00", "03/02/2026 09:01"], ["01/02/2026", "01/03/2026"]])
def test_what_the_column_leaves_open_is_not_guessed(cells):
    assert all("date_order" in message for message in read(cells))
    assert read(cells, order="day-first")[0].month == 2
    assert read(cells, order="month-first")[0].day == 2


def test_a_time_that_names_no_zone_is_local():
    assert read(["2026-03-25 15:05", "25.03.2026 15:05", "2026-03-25T14:05Z"], zone="Europe/Berlin") == [MOMENT] * 3


def test_a_zones_name_that_stands_for_several_needs_the_timezone():
    assert "option timezone" in read(["2026-03-25 19:35 IST"])[0]
    assert read(["2026-03-25 19:35 IST"], zone="Asia/Kolkata") == [MOMENT]


def test_a_duration_beside_a_date_is_not_its_time_of_day():
    assert read(["2026-03-25;00:01:40"], "date;duration") == [MOMENT.replace(hour=0, minute=0)]


@pytest.mark.parametrize("number", ["10.05 ms", "10.05ms", "−10.05", "(10.05)", "−0.12345678901234"])
def test_a_number_is_no_date(number):
    assert not is_time(number)


def test_what_is_no_time():
    cells = [1774447500, 46106, None, True, -1e300, 10**400, "soon", "31.02.2026", "14:05", [1], "25.03.2026 14:05 IST"]
    table, _ = read_records(json.dumps([{"t": cell} for cell in cells]).encode(), JSON, Limits())
    assert read_times(table, "t", faults := {})[:2].tolist() == cells[:2]
    assert sorted(faults) == list(range(2, len(cells)))


@pytest.mark.parametrize(
    "pattern", ["%y/%m/%d %H:%M", "%d/%m/%y %H:%M", "%m/%d/%y %H:%M", "%y.%m.%d %H:%M", "%d.%m.%y %H:%M"]
)
@pytest.mark.parametrize(("first", "days"), [((2025, 7, 20), 30), ((2024, 2, 3), 3), ((2011, 12, 30), 4)])
@pytest.mark.parametrize("direction", [1, -1])
def test_short_years_are_read_so_that_time_runs_evenly(pattern, first, days, direction):
    moments = [datetime(*first, tzinfo=UTC) + timedelta(hours=6 * step) for step in range(4 * days)][::direction]
    assert read([moment.strftime(pattern) for moment in moments]) == moments


@pytest.mark.parametrize(
    "cells",
    [["25/07/20 09:00"], [f"{year}/{month:02}/01" for year in (24, 25) for month in range(1, 13)]],
    ids=["one day", "the firsts of months"],
)
def test_a_short_year_that_may_come_first_or_last_is_a_question(cells):
    assert "year-first" in read(cells)[-1]
    assert read(cells, order="year-first")[-1].year == 2025


def test_a_live_senders_one_day_is_read_day_first_unless_that_is_the_earlier_reading():
    table, _ = read_records(b'[{"a": "25/03/26 14:05", "b": "25/07/20 09:00"}]', JSON, Limits())
    assert read_times(table, "a", {}).tolist() == [MOMENT.timestamp()]
    read_times(table, "b", faults := {})
    assert "year-first (2025-07-20)" in faults[0].message
