"""Streams with a query, and the backtest of one."""

import json
import os
import pty
import subprocess
import time
from contextlib import ExitStack

import numpy as np
import pytest

from amiss.records.times import iso_seconds
from tests.support.client import Client
from tests.support.processes import AMISS, Amiss, Redis, clean_environment, eventually, free_port
from tests.support.prometheus import prometheus, stand_in
from tests.support.remote_write import series, write

SECRETS = {"AMISS_PROMETHEUS_TOKEN": "t0ken", "AMISS_PROMETHEUS_TENANT": "team-x"}
RATIO = "rate(failed_total[2m]) / rate(served_total[2m])"


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    """Two days of requests, of which 1% fail, but for ten minutes that began at its `outage`."""
    times, random = time.time() // 60 * 60 - 60 * np.arange(2880, -1, -1), np.random.default_rng(0)
    failed = random.normal(60, 3, len(times))
    failed[-300:-290] = 3000
    totals = {'served_total{job="shop"}': np.full(len(times), 6000), 'failed_total{job="shop"}': failed}
    past = {key: zip(times.astype(int), counts.cumsum(), strict=True) for key, counts in totals.items()}
    with prometheus(tmp_path_factory.mktemp("prometheus"), past=past) as running:
        running.outage = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(times[-300]))
        yield running


def backtest(*flags, **variables):
    command = [AMISS, "backtest", *flags]
    return subprocess.run(command, capture_output=True, text=True, env=clean_environment(**variables))


def test_a_backtest_finds_the_outage_in_a_ratio(real, tmp_path):
    url, report = real.url.replace("http://", "me:s3cret@"), tmp_path / "charts.html"
    done = backtest("--prometheus", url, "--query", RATIO, "--json", "--report", report)
    assert done.returncode == 0, done.stderr
    (alert,) = json.loads(done.stdout)["alerts"]
    assert (alert["key"], alert["time"], alert["reason"]) == ('{job="shop"}', real.outage, "recovered")
    assert ("only from" in done.stderr, "gaps" in done.stderr) == (True, False)
    assert "s3cret" not in done.stdout + done.stderr + report.read_text()


def test_a_backtest_shows_its_progress_even_on_a_terminal_of_no_size(real):
    screen, terminal = pty.openpty()
    command = [AMISS, "backtest", "--prometheus", real.url, "--query", RATIO, "--json"]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=terminal, env=clean_environment())
    os.close(terminal)
    with open(screen, "rb", buffering=0) as shown:
        assert b"%|" in shown.read(4096)
    assert json.loads(done.stdout)["alerts"]


def test_a_backtest_that_gets_nothing_says_why(real):
    closed = f"http://127.0.0.1:{free_port()}"
    for url, query, cause in [(real.url, "nothing", "no values"), (real.url, "(", "parse"), (closed, "up", "reached")]:
        done = backtest("--prometheus", url, "--query", query)
        assert (done.returncode, done.stdout) == (1, "")
        assert cause in done.stderr
        assert "Traceback" not in done.stderr


def test_a_backtest_of_a_counter_suggests_its_rate(real):
    assert "ask for rate(served_total[5m])" in backtest("--prometheus", real.url, "--query", "served_total").stderr


def test_a_stream_learns_the_past_as_history_and_again_when_its_query_changes(real, tmp_path, stream):
    with Amiss(tmp_path, 1, AMISS_PROMETHEUS_URL=real.url) as amiss:
        api = Client(amiss.url)
        assert "parse error" in api.refusal(422, "PUT", stream, {"query": "rate(failed_total["})
        api.refusal(404, "GET", stream)
        api.put(stream, {"query": "no_such_series"})
        eventually(lambda: "no values" in "".join(api.get(stream)["warnings"]))
        for query, key, level in [(RATIO, '{job="shop"}', 0.01), (f"sum({RATIO}) * 100", "{}", 1)]:
            api.put(stream, {"query": query})
            expected = eventually(lambda key=key: [each for each in keys(api, stream) if each["key"] == key])
            eventually(lambda: keys(api, stream)[0]["state"] == "normal")
            latest = api.get(f"{stream}/key", key=key)["recent"][-1]
            assert latest["expected"]["value"] == pytest.approx(level, rel=0.2)
            assert len(keys(api, stream)) == len(expected) == 1
        assert api.get(f"{stream}/alerts")["alerts"] == api.get(stream)["warnings"] == []
        assert "query" in write(api, stream, series({"a": "b"}, (1, 1)), status=409)["detail"]


def test_a_series_that_was_filling_during_the_backfill_is_warned_of_at_once(tmp_path, stream):
    now = time.time()
    with (
        stand_in(a=lambda at: 0.7 + 0.1 * (at - now) / 86_400) as server,
        Amiss(tmp_path, 1, AMISS_PROMETHEUS_URL=server.url) as amiss,
    ):
        api = Client(amiss.url)
        api.put(stream, {"query": "load", "step": 5, "backfill": "2d", "ceiling": 0.9})
        (alert,) = eventually(lambda: api.get(f"{stream}/alerts", state="open")["alerts"], 60)
        assert alert["kind"] == "forecast"
        assert iso_seconds(alert["reaches_at"]) == pytest.approx(now + 2 * 86_400, abs=3600)


def keys(api, stream):
    return api.get(f"{stream}/keys")["keys"]


def asked_for(server):
    return [asked["times"] for asked in server.asked if asked["query"] == "load"]


def test_one_worker_asks_for_each_step_once_whichever_side_goes_down(tmp_path, stream, name):
    noise, jump_at = np.random.default_rng(0).normal(50, 1, 10_000), [np.inf]

    def load_at(second):
        return noise[second % len(noise)] + 500 * (second >= jump_at[0])

    with ExitStack() as stack:
        server, redis = stack.enter_context(stand_in(load=load_at)), stack.enter_context(Redis(tmp_path / "redis"))
        ages = []
        server.instead = lambda times: ages.append(time.time() - times[-1]) if times in asked_for(server) else None
        variables = {"REDIS_URL": redis.url, "AMISS_PROMETHEUS_URL": server.url, "AMISS_PROMETHEUS_SETTLE_SECONDS": 2}
        first, second = (stack.enter_context(Amiss(tmp_path / name, 1, **variables, **SECRETS)) for name in "ab")
        api = Client(first.url)
        api.put(stream, {"query": "load", "step": 1, "backfill": 400})
        eventually(lambda: api.get(stream)["records"] >= 404)
        lasts = [times[-1] for times in asked_for(server)[2:]]
        assert lasts == sorted(set(lasts))
        assert min(ages) >= 2

        server.instead = lambda _: (500, f"out of order: {server.asked[-1]['headers']}".encode())
        jump_at[0] = int(time.time())
        (warning,) = eventually(lambda: api.get(stream)["warnings"])
        assert "500 (out of order" in warning
        assert api.get("/health")["warnings"] == [f"stream {name} is blind: its query fails"]
        first.kill_everything()
        server.instead, api = lambda _: None, Client(second.url)
        (alert,) = eventually(lambda: api.get(f"{stream}/alerts")["alerts"])
        assert alert["time"] == time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(jump_at[0]))

        assert api.get("/health")["status"] == "ok"

        end = int(time.time())
        server.series["load"] = lambda second: load_at(second) if second < end else None
        eventually(lambda: "amiss_value" not in api.send("GET", f"{stream}/metrics").text.replace(" amiss_value", ""))
        assert [each["state"] for each in api.get(f"{stream}/alerts")["alerts"]] == ["open"]
        # The first answer begins with three steps from before the backfill.
        every_step = range(asked_for(server)[2][3], end)
        described = api.get(stream)
        assert (described["records"], described["late"], described["warnings"]) == (len(every_step), 0, [])
        said = warning + first.log.read_text() + second.log.read_text()
        assert said.count("out of order") >= 2
        assert not [secret for secret in SECRETS.values() if secret in said]


def test_a_prometheus_that_hangs_holds_up_nothing_else(tmp_path, stream):
    with stand_in(up=lambda _: 1) as server:
        server.instead = lambda times: "hang" if server.asked[-1]["query"] == "slow" and times[0] > 1e6 else None
        with Amiss(tmp_path, 1, AMISS_PROMETHEUS_URL=server.url, AMISS_MAX_QUERY_SECONDS=2) as amiss:
            api = Client(amiss.url)
            api.put(f"{stream}.slow", {"query": "slow"})
            eventually(lambda: [asked["query"] for asked in server.asked].count("slow") > 1)
            api.put(stream, {"query": "up", "backfill": 0})
            assert eventually(lambda: api.get(stream)["records"]) <= 2
            assert "AMISS_MAX_QUERY_SECONDS" in eventually(lambda: api.get(f"{stream}.slow")["warnings"])[0]
