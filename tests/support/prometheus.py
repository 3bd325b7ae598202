"""A real Prometheus or VictoriaMetrics on loopback, with a past if one is wanted; and a stand-in that can fail."""

import json
import shutil
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from itertools import chain
from urllib.parse import parse_qsl

import requests
import yaml

from tests.support.needs import needed
from tests.support.processes import Process, free_port
from tests.support.stand_in import serving


def server(folder, program, configuration, *flags):
    """Prometheus or Alertmanager."""
    address = f"127.0.0.1:{free_port()}"
    command = [program, f"--config.file={configuration}", f"--web.listen-address={address}", *flags]
    process = Process(folder, command, ready=lambda: requests.get(f"http://{address}/-/ready", timeout=10).ok)
    process.url = f"http://{address}"
    return process


def promtool(*arguments):
    done = subprocess.run([needed(shutil.which("promtool"), "promtool"), *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def prometheus(folder, configuration=None, past=None, flags=()):
    """`past` holds each series' pairs of time and value, by its key."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "prometheus.yml").write_text(yaml.safe_dump(configuration or {}))
    if past:
        lines = (f"{key} {value} {time}\n" for key, samples in past.items() for time, value in samples)
        with (folder / "past.txt").open("w") as file:
            file.writelines(chain(lines, ["# EOF\n"]))
        blocks = ("tsdb", "create-blocks-from", "openmetrics", "--max-block-duration=1000h")
        promtool(*blocks, folder / "past.txt", folder / "data")
    program = needed(shutil.which("prometheus"), "Prometheus")
    return server(folder, program, "prometheus.yml", "--storage.tsdb.path=data", *flags)


def victoria_metrics(folder, *flags):
    address, program = f"127.0.0.1:{free_port()}", needed(shutil.which("victoria-metrics"), "VictoriaMetrics")
    command = [program, f"-httpListenAddr={address}", "-storageDataPath=data", "-memory.allowedBytes=200MB", *flags]
    process = Process(folder, command, ready=lambda: requests.get(f"http://{address}/health", timeout=10).ok)
    process.url = f"http://{address}"
    return process


def load(victoria, past):
    lines = (f"{key} {value} {int(time * 1000)}\n" for key, samples in past.items() for time, value in samples)
    requests.post(f"{victoria.url}/api/v1/import/prometheus", "".join(lines), timeout=30).raise_for_status()
    requests.get(f"{victoria.url}/internal/force_flush", timeout=30).raise_for_status()


def ask(prometheus, query):
    answer = requests.get(f"{prometheus.url}/api/v1/query", {"query": query}, timeout=30).json()
    assert answer["status"] == "success", (query, answer)
    return answer["data"]["result"]


class _StandIn(BaseHTTPRequestHandler):
    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        times = range(int(form["start"]), int(form["end"]) + 1, int(form["step"]))
        self.server.asked.append({"path": self.path, "headers": self.headers, **form, "times": times})
        reply = self.server.instead(times) or (200, self.matrix(times))
        if reply == "hang":
            self.server.over.wait()
        elif reply != "close":
            status, body, *headers = reply
            self.send_response(status)
            for header in headers:
                self.send_header(*header)
            with suppress(ConnectionError):
                self.end_headers()
                self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def matrix(self, times):
        values = {
            name: [[time, str(value)] for time in times if (value := value_at(time)) is not None]
            for name, value_at in self.server.series.items()
        }
        result = [{"metric": {"__name__": name}, "values": pairs} for name, pairs in values.items() if pairs]
        return {"status": "success", "data": {"resultType": "matrix", "result": result}}


@contextmanager
def stand_in(**series):
    """Each series is a function of time. Set `instead` to a function of the times asked for, to answer otherwise."""
    with serving(_StandIn) as running:
        running.series, running.asked, running.over, running.instead = series, [], threading.Event(), lambda _: None
        try:
            yield running
        finally:
            running.over.set()
