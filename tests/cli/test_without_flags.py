"""A backtest finds a file's time, key and counters by itself, and puts the records in order."""

import io
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from amiss.cli.backtest import sorting

START, SPIKE = datetime(2026, 3, 25, 9, tzinfo=UTC), "2026-03-25T14:00:00Z"


def save(folder, header, line, order=1):
    """`line` is formatted for each of 400 minutes. Its `v` has a spike, and `other` lies far from it."""
    values, others = np.random.default_rng(0).uniform([98, 495], [102, 505], (400, 2)).round(2).T
    values[300] = 200
    rows = []
    for at, (v, other) in enumerate(zip(values, others, strict=True)):
        t = START + timedelta(minutes=at)
        unix = int(t.timestamp())
        rows.append(
            line.format(t=t, unix=unix, days=unix / 86_400 + 25_569, v=v, other=other, total=40 * at, turn=at % 5)
        )
    (path := folder / "export.csv").write_text("\n".join([header, *rows[::order]]))
    return path


@pytest.mark.parametrize(
    ("header", "line", "time", "key"),
    [
        ("Time,latency", "{t:%Y-%m-%d %H:%M:%S},{v} ms", "Time", None),
        ("Datum;Uhrzeit;Wert", "{t:%d.%m.%Y};{t:%H:%M};{v}", "Datum", None),
        ("date,time,v", "{t:%Y%m%d},{t:%H%M%S},{v}", "date", None),
        ("year,month,day,hour,minute,v", "{t.year},{t.month},{t.day},{t.hour},{t.minute},{v}", "year", None),
        ("v,eventTime", "{v},{unix}", "eventTime", None),
        ("v,Zeit (ms)", "{v},{unix}000", "Zeit (ms)", None),
        ("Messung,v", "{days},{v}", "Messung", None),
        ("itemid,clock,v", "7,{unix},{v}\n8,{unix},{other}", "clock", ["itemid"]),
        ("time,variable,v", "{t},cpu,{v}\n{t},memory,{other}", "time", ["variable"]),
        ("time,host,metric,v", "{t},a,cpu,{v}\n{t},a,io,{other}\n{t},b,cpu,{other}", "time", ["host", "metric"]),
        ("timeStamp,v,label,worker", "{unix}000,{v},a,w{turn}\n{unix}100,{other},b,w{turn}", "timeStamp", ["label"]),
        ("timeStamp,v,label", "{unix}000,{v},page{turn}", "timeStamp", None),
        ("Timestamp,v,Total", "{unix},{v},{total}", "Timestamp", None),
    ],
)
@pytest.mark.parametrize("order", [1, -1], ids=["oldest first", "newest first"])
def test_the_one_alert_is_at_the_spikes_time(outcome, tmp_path, header, line, time, key, order):
    found = outcome(save(tmp_path, header, line, order))
    assert (found["time_field"], found["key_field"], found["late"], found["skipped"]) == (time, key, 0, 0)
    assert [(alert["time"], alert["fields"][0]["value"]) for alert in found["alerts"]] == [(SPIKE, 200)]
    assert found["alerts"][0]["index"] == (300 if order == 1 else 99) * (line.count("\n") + 1)


def test_it_says_what_it_chose_and_none_turns_that_off(backtest, outcome, tmp_path):
    file = save(tmp_path, "Time,Host,v,Sent", "{t},a,{v},{total}", order=-1)
    said = backtest(file)[1]
    assert all(words in said for words in ("time is 'Time'", "key is 'Host'", "rise: 'Sent'", "in order of time"))
    found = outcome(file, "--time-field", "none", "--key-field", "none", "--fields", "V")
    assert (found["time_field"], found["key_field"], found["fields"]) == (None, None, ["V"])


def test_a_flag_may_name_a_field_that_holds_a_comma(outcome, tmp_path):
    found = outcome(save(tmp_path, "time;Temp, C;Druck, bar", "{t};{v};{other}"), "--exclude", "Druck, bar")
    assert (found["fields"], found["warnings"]) == (["Temp, C"], [])


def test_a_key_may_be_in_only_one_of_the_files_tables(outcome, tmp_path):
    processor = save(tmp_path, "# hostname;timestamp;%user", "h;{t};{other}").read_text()
    file = save(tmp_path, f"{processor}\n# hostname;timestamp;IFACE;rx", "h;{t};eth0;{v}\nh;{t};lo;{other}")
    found = outcome(file)
    assert ([alert["key"] for alert in found["alerts"]], found["keys"], found["skipped"]) == (["h,eth0"], 3, 0)


def test_no_key_is_chosen_that_would_leave_the_file_warming_up(outcome, tmp_path):
    found = outcome(
        save(tmp_path, "Server Name,Distance,time,v", "town {turn},{turn},{t},{v}"), "--exclude", "Distance"
    )
    assert (found["key_field"], [alert["time"] for alert in found["alerts"]]) == (None, [SPIKE])


def test_many_short_lived_keys_beside_a_lasting_one_are_keys(outcome, tmp_path):
    lines = [f"{1753000000 + at},{f'job-{at}' if at % 10 == 0 else 'web'},{at % 7}" for at in range(1000)]
    (file := tmp_path / "pods.csv").write_text("\n".join(["time,pod,v", *lines]))
    assert outcome(file)["key_field"] == ["pod"]


def test_a_latency_that_never_falls_is_no_counter(outcome, tmp_path):
    lines = [
        f"{1753000000 + at},{800 + at // 4 * 100},{800 + 9 * at + at % 7},{200 * at + at * at % 97}"
        for at in range(260)
    ]
    (file := tmp_path / "ramp.csv").write_text("\n".join(["Timestamp,slowest,Total Max Response Time,sent", *lines]))
    assert outcome(file)["counters"] == ["sent"]


def test_a_report_aligned_with_spaces_may_repeat_its_headings_and_split_its_timestamps(outcome, tmp_path):
    heading = "procs ---cpu--- --timestamp--\n  r  us   sy     UTC"
    lines = save(tmp_path, heading, " {turn} {v} {other} {t:%Y-%m-%d %H:%M:%S}").read_text().splitlines()
    (file := tmp_path / "vmstat.log").write_text("\n".join([*lines[:50], heading, *lines[50:]]))
    found = outcome(file, "--exclude", "r")
    assert [(alert["time"], alert["fields"][0]["name"]) for alert in found["alerts"]] == [(SPIKE, "us")]
    assert (found["records"], found["skipped"]) == (400, 0)


def test_equal_rows_in_one_second_are_not_late(outcome, tmp_path):
    found = outcome(save(tmp_path, "time,v", "{unix},100\n{unix},100\n{unix},{v}"))
    assert (found["records"], found["late"]) == (1200, 0)


def test_a_duration_as_large_as_a_serial_day_is_a_field(outcome, tmp_path):
    found = outcome(save(tmp_path, "response_time", "{other:.0f}{turn}0"))
    assert (found["time_field"], found["fields"]) == (None, ["response_time"])


def test_dates_that_read_both_ways_need_the_flag(backtest, outcome, tmp_path):
    file = save(tmp_path, "time,v", "02/03/2026 {t:%H:%M},{v}")
    status, _, said = backtest(file)
    assert (status, "--date-order" in said) == (1, True)
    assert outcome(file, "--date-order", "day-first")["alerts"][0]["time"] == "2026-03-02T14:00:00Z"


@given(st.lists(st.lists(st.integers(0, 30), max_size=40), max_size=8))
def test_the_sorter_is_a_stable_sort(batches):
    with pytest.MonkeyPatch.context() as patch:
        for name, size in {"_RUN_BYTES": 600, "_PAGE_BYTES": 100, "_BATCH_BYTES": 200}.items():
            patch.setattr(sorting, name, size)
        sorter, times = sorting.Sorter(io.BytesIO(), 1), []
        for batch in batches:
            records = np.zeros(len(batch), sorter.kind)
            records["time"], records["position"] = batch, len(times) + np.arange(len(batch))
            sorter.add(records)
            times += batch
        positions = [position for records in sorter.batches() for position in records["position"].tolist()]
    assert positions == np.argsort(times, kind="stable").tolist()
