import fcntl
import gzip
import json
import os
import pty
import re
import struct
import subprocess
import sys
import tempfile
import termios
from operator import itemgetter

import numpy as np
import pytest

from tests.support.backtests import START, run_backtest, save_csv, telemetry
from tests.support.processes import AMISS
from tests.support.streams import with_a_slow_host

KEYED = ("--time-field", "time", "--key-field", "host")


@pytest.fixture
def file(tmp_path):
    return save_csv(tmp_path / "hosts.csv", telemetry())


def assert_as_the_service(found, api, stream, settings, file):
    api.put(stream, settings)
    events = api.post(f"{stream}/records", data=file.read_bytes(), type="text/csv")["alerts"]
    closed = {event["id"]: event for event in events if event["state"] == "closed"}
    opened = [event for event in events if event["state"] == "open"]
    assert opened
    for ours, theirs in zip(found["alerts"], opened, strict=True):
        ending = closed.get(theirs["id"], {})
        assert (ours["key"], ours["index"]) == (theirs["key"], theirs["index"])
        assert ours["time"] == (theirs["time"] if "time_field" in settings else None)
        assert (ours["closed_index"], ours["reason"]) == (ending.get("index"), ending.get("reason"))
        assert ours["score"] == pytest.approx(theirs["score"])
        assert ours["fields"] == [pytest.approx(field, abs=1e-6) for field in theirs["fields"]]
    counts = ("records", "keys", "flagged", "late", "skipped", "fields")
    assert {name: found[name] for name in counts} == {name: api.get(stream)[name] for name in counts}


@pytest.mark.parametrize(
    ("flags", "settings"),
    [
        ("", {"time_field": "time", "key_field": "host", "counters": ["sent"]}),
        (
            "--key-field host --time-field none --exclude time,sent "
            "--warm-up 50 --false-alarm-rate 0.01 --alert-after 2",
            {
                "key_field": "host",
                "exclude": ["time", "sent"],
                "warm_up": 50,
                "false_alarm_rate": 0.01,
                "alert_after": 2,
            },
        ),
        (
            "--key-field host --time-field time --counters sent "
            "--direction cpu=up,sent=down --min-change 3 --season 60",
            {"key_field": "host", "time_field": "time", "counters": ["sent"], "min_change": 3, "season": 60}
            | {"direction": {"cpu": "up", "sent": "down"}},
        ),
    ],
    ids=["defaults", "no times", "by field"],
)
def test_it_gives_the_alerts_that_the_service_gives(outcome, api, stream, tmp_path, flags, settings):
    records = telemetry(("a", "b", "c"), 900)
    records += [record | {"host": "new", "time": record["time"] + 900} for record in telemetry("x")]
    sent = np.random.default_rng(1).poisson(100, len(records)).cumsum().tolist()
    records = [record | {"sent": count} for record, count in zip(records, sent, strict=True)]
    records[700]["cpu"], records[800]["latency"] = "oops", ""
    file = save_csv(tmp_path / "hosts.csv", records)
    assert_as_the_service(outcome(file, *flags.split()), api, stream, settings, file)


def test_it_can_follow_an_exported_model(outcome, api, name, model, stream, file, tmp_path):
    trained = api.post(f"{model}/train", telemetry(incident=()), fields="latency,cpu", family="normal")
    (tmp_path / "model.json").write_text(json.dumps(trained))
    found = outcome(file, *KEYED, "--model", tmp_path / "model.json", "--report", tmp_path / "out.html")
    assert_as_the_service(found, api, stream, {"time_field": "time", "key_field": "host", "model": name}, file)
    assert None not in report_data(tmp_path / "out.html")["charts"][0]["fields"][0]["high"]


def test_it_warns_of_a_ceiling_as_far_ahead_as_it_is_told(outcome, tmp_path):
    used = 30 + np.arange(7 * 144) / 14.4  # It reaches 90 on the seventh day.
    records = [{"time": START + 600 * step, "used": each, "free": 100 - each} for step, each in enumerate(used)]
    flags = ["--counters", "none", "--ceiling", "used=90", "--floor", "free=-50", "--warn-ahead", "86400"]
    found = outcome(save_csv(tmp_path / "disk.csv", records), *flags)["alerts"]
    opened = {alert["kind"]: alert["index"] / 144 for alert in found if alert["kind"] != "anomaly"}
    assert opened == {"forecast": pytest.approx(5, abs=0.1), "limit": pytest.approx(6, abs=0.01)}


def test_the_table_says_when_and_why(backtest, file):
    status, output, errors = backtest(file, *KEYED)
    assert (status, errors) == (0, "")
    assert re.search(r"^2023-11-14 22:20:00 +802 +b +critical .* cpu is 498.5, expected", output, re.MULTILINE)
    assert "in 1,200 records of 2 keys" in output


def test_gzipped_lines_on_standard_input_give_the_same(outcome, file):
    lines = gzip.compress("\n".join(map(json.dumps, telemetry())).encode())
    piped = json.loads(run_backtest("-", *KEYED, "--json", input=lines).stdout)
    assert [alert["index"] for alert in piped["alerts"]] == [
        alert["index"] for alert in outcome(file, *KEYED)["alerts"]
    ]
    assert piped["records"] == 1200


def test_bad_records_are_counted_and_the_run_goes_on(backtest, tmp_path):
    records = telemetry()
    for record in records[1000:1007]:
        record["cpu"] = "oops"
    status, output, errors = backtest(save_csv(tmp_path / "bad.csv", records), *KEYED, "--json")
    found = json.loads(output)
    assert (status, found["skipped"], found["records"]) == (0, 7, 1193)
    assert found["errors"][0] == {"index": 1000, "field": "cpu", "message": "'oops' is not a number"}
    assert "Skipped record 1001, field 'cpu'" in errors
    assert "Skipped 2 more" in errors


def test_keys_past_the_limit_are_skipped(outcome, file):
    os.environ["AMISS_MAX_KEYS"] = "1"
    found = outcome(file, *KEYED)
    assert (found["keys"], found["skipped"]) == (1, 600)


@pytest.mark.parametrize(
    ("records", "flags", "words"),
    [
        (telemetry(steps=50), KEYED, "nothing was judged"),
        (telemetry(), ("--exclude", "cpuu"), "--exclude names 'cpuu'"),
        ([record | {"took": f"{at}m 5s"} for at, record in enumerate(telemetry())], (), "'took' was left out"),
    ],
    ids=["short", "misspelt", "unreadable"],
)
def test_it_warns_when_the_answer_may_mislead(outcome, tmp_path, records, flags, words):
    (tmp_path / "lines").write_text("\n".join(map(json.dumps, records)))
    assert words in " ".join(outcome(tmp_path / "lines", *flags)["warnings"])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("absent.csv", "No such file"),
        (".", "directory"),
        ("empty.csv", "no records"),
        ("picture.png", "PNG format"),
        ("hosts.csv --time-field when", "--time-field names 'when'"),
        ("hosts.csv --fields cpu --key-field name", "--key-field names 'name'"),
        ("hosts.csv --fields cpu,disk", "'disk'"),
        ("hosts.csv --time-field host", "is not a time"),
        ("hosts.csv --time-field host --fields cpu", "is not a time"),
        ("hosts.csv --time-field time --key-field time", "both name"),
        ("hosts.csv --counters disk", "--counters names 'disk'"),
        ("hosts.csv --false-alarm-rate 1", "--false-alarm-rate"),
        ("hosts.csv --false-alarm-rate nan", "finite"),
        ("hosts.csv --season daily", "--season"),
        ("hosts.csv --direction up,cpu=down", "one value for all"),
        ("hosts.csv --min-change cpu=-1", "--min-change"),
        ("hosts.csv --model hosts.csv", "--model needs"),
        ("hosts.csv --report hosts.csv", "overwrite"),
        ("hosts.csv --report absent/out.html", "no folder"),
        (f"hosts.csv --report {'x' * 300}.html", "cannot write the report to"),
        ("hosts.csv --colour", "--colour"),
    ],
)
def test_a_wrong_file_or_flag_gets_one_line(backtest, file, monkeypatch, arguments, words):
    monkeypatch.chdir(file.parent)
    file.with_name("empty.csv").write_text("")
    file.with_name("picture.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0")
    status, output, errors = backtest(*arguments.split(), "--json")
    assert (bool(status), output, errors.count("\n")) == (True, "", 1)
    assert words in errors


def test_a_temporary_folder_that_fails_is_not_blamed_on_the_reports_place(backtest, file, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(file.with_name("absent")))
    status, _, errors = backtest(file, "--report", file.with_name("out.html"))
    assert status == 1
    assert "set TMPDIR" in errors


@pytest.mark.parametrize("flags", [(), ("--json",)])
def test_no_control_character_reaches_the_terminal(backtest, tmp_path, flags):
    records = [record | {"\x9b0m\x07": "text"} for record in telemetry(["red\x1b]0;x\r\u202e"])]
    _, output, errors = backtest(save_csv(tmp_path / "odd.csv", records), *KEYED, *flags)
    assert "red" in output
    assert (output + errors).replace("\n", "").isprintable()


def test_a_terminal_gets_a_progress_bar(file):
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    subprocess.run([AMISS, "backtest", file], stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    os.set_blocking(screen, False)
    assert b"%|" in os.read(screen, 10_000)
    os.close(screen)
    os.close(terminal)


def modules_loaded(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "amiss", "backtest", *arguments]
    timings = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = set(re.findall(r"\| +([\w.]+)", timings))
    assert "amiss.maths.detector" in loaded
    return loaded


def test_it_loads_no_web_framework_and_no_redis(file):
    loaded = modules_loaded(file, "--report", f"{file}.html")
    assert not loaded & {"flask", "werkzeug", "marshmallow", "redis", "gevent"}


def test_a_plain_run_loads_no_models_and_no_other_formats(file):
    assert not modules_loaded(file) & {"amiss.maths.model", "pyarrow", "python_calamine"}


def report_data(path):
    return json.loads(re.search(r'id="backtest">(.*?)</script>', path.read_text())[1])


def test_a_thinned_report_keeps_the_peaks(outcome, tmp_path):
    records = telemetry("a", 30_000, incident=[12_345])
    records[77]["latency"] = -9  # While warming up, so not flagged.
    outcome(save_csv(tmp_path / "long.csv", records), *KEYED, "--report", tmp_path / "out.html")
    (chart,) = report_data(tmp_path / "out.html")["charts"]
    cpu, latency = (chart["fields"][chart["names"].index(name)] for name in ("cpu", "latency"))
    assert len(cpu["x"]) < 6000
    assert cpu["x"] == sorted(set(cpu["x"]))
    assert (cpu["x"][0], cpu["x"][-1]) == (START, START + 29_999)
    assert cpu["x"][peak := int(np.argmax(cpu["values"]))] == START + 12_345
    assert peak in cpu["flags"]
    assert cpu["high"][peak] < 50
    assert min(latency["values"]) == -9


def test_a_report_of_many_keys_starts_with_those_that_alerted(outcome, tmp_path):
    hosts = [f"host-{number}" for number in range(100)]
    file = save_csv(tmp_path / "fleet.csv", telemetry(hosts, 230, incident=[220]))
    alerts = outcome(file, *KEYED, "--report", tmp_path / "out.html")["alerts"]
    keys = [chart["key"] for chart in report_data(tmp_path / "out.html")["charts"]]
    assert len(keys) == 20
    assert "host-99" in keys[: len(alerts)]


def test_it_gives_the_pages_that_the_live_stream_gives(outcome, api, name, stream, tmp_path):
    chance, hosts = np.random.default_rng(0), [f"h{number}" for number in range(12)]
    values = chance.normal(100, 2, (2200, len(hosts)))
    for start in range(300, 2100, 90):
        struck = chance.choice(len(hosts), chance.integers(1, 5), replace=False)
        values[start : start + chance.integers(2, 30), struck] *= chance.choice([0, 2, 5])
    records = [
        {"time": START + 60 * minute, "host": host, "v": value}
        for minute, row in enumerate(values.round(2).tolist())
        for host, value in zip(hosts, row, strict=True)
    ]
    api.put(stream, {"key_field": "host", "time_field": "time", "scope": name})
    for first in range(0, len(records), 250):
        api.post(f"{stream}/records", records[first : first + 250])
    live = api.get("/v1/incidents", scope=name)["incidents"][::-1]
    found = outcome(save_csv(tmp_path / "hosts.csv", records), *KEYED)
    told = itemgetter("time", "page", "paged_time", "closed_time", "alert_count", "severity")
    assert list(map(told, found["incidents"])) == list(map(told, live))
    assert 7 < found["pages"] < len(live)


def test_outliers(backtest, outcome, tmp_path):
    path = save_csv(tmp_path / "pods.csv", sorted(with_a_slow_host(120), key=lambda record: record["host"]))
    status, output, _ = backtest(path, "--peers", "host", "--outliers")
    assert (status, "where 5 peers are at about" in output) == (0, True)
    result = outcome(path, "--peers", "host", "--rules", '{"match": "s*", "outliers": true}')
    assert ([(alert["key"], alert["kind"]) for alert in result["alerts"]], result["pages"]) == (
        [("slow", "outlier")],
        1,
    )
    assert "--outliers needs --peers" in backtest(path, "--outliers")[2]
