"""Servers on one core, and their load on another."""

import http.client
import json
import os
import re
import secrets
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tests.support.processes import AMISS, Amiss

SERVER_CORE, LOAD_CORE = sorted(os.sched_getaffinity(0))[:2]
ON_SERVER_CORE = ("taskset", "-c", str(SERVER_CORE))
JSON = "application/json"
_KEY = secrets.token_hex(16)
KEYED = {"Authorization": f"Bearer {_KEY}"}
KEYED_JSON = KEYED | {"Content-Type": JSON}


class Load(NamedTuple):
    per_second: float
    p99_ms: float


@contextmanager
def amiss(**variables: object) -> Iterator[Amiss]:
    """As shipped, with one worker and a key. Its Redis and its fits share the core."""
    variables["AMISS_API_KEYS"] = _KEY
    with tempfile.TemporaryDirectory() as folder, Amiss(folder, 1, (*ON_SERVER_CORE, AMISS), **variables) as service:
        yield service


def wrk(url: str, bodies: Sequence[bytes], headers: Mapping[str, str], seconds: int, connections: int = 8) -> Load:
    return counted_wrk(url, bodies, headers, seconds, connections)[0]


def counted_wrk(
    url: str, bodies: Sequence[bytes], headers: Mapping[str, str], seconds: int, connections: int
) -> tuple[Load, float]:
    """Posts the bodies in turn, over and over, and also gives how many it posted. Any failure fails the benchmark."""
    with tempfile.TemporaryDirectory() as folder:
        for number, body in enumerate(bodies, 1):
            Path(folder, str(number)).write_bytes(body)
        script, lua_headers = Path(folder, "post.lua"), ", ".join(f'["{name}"] = "{headers[name]}"' for name in headers)
        script.write_text(f"""
            local requests, sent = {{}}, 0
            function init()
              for i = 1, {len(bodies)} do
                local file = io.open("{folder}/" .. i, "rb")
                local body = file:read("*a")
                file:close()
                requests[i] = wrk.format("POST", nil, {{{lua_headers}}}, body)
              end
            end
            function request() sent = sent + 1; return requests[sent % #requests + 1] end
            function done(summary, latency)
              local errors = summary.errors
              print("result", summary.requests, summary.duration / 1e6, latency:percentile(99) / 1000,
                    errors.connect + errors.status + errors.read + errors.write + errors.timeout)
            end
        """)
        command = ["taskset", "-c", LOAD_CORE, "wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=60s"]
        output = subprocess.run([*map(str, command), "-s", script, url], capture_output=True, text=True, check=True)
    count, taken, p99, errors = map(float, re.findall(r"result(.*)", output.stdout)[0].split())
    assert not errors, output.stdout
    return Load(count / taken, p99), count


class Caller:
    """One kept-alive connection, for requests that are long or must come in order."""

    def __init__(self, port: int) -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", port)

    def send(self, method: str, path: str, body: object = None, media_type: str = JSON, **headers: str) -> bytes:
        body = body if body is None or isinstance(body, bytes) else as_json(body)
        self._connection.request(method, path, body, {"Content-Type": media_type, **KEYED, **headers})
        reply = self._connection.getresponse()
        content = reply.read()
        assert reply.status < 300, content[:500]
        return content


def as_json(document: object) -> bytes:
    """As Python's requests and httpx send it."""
    return json.dumps(document).encode()


def seconds_of(work: Callable[[], object], repeats: int = 1) -> float:
    """The median."""

    def once() -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return statistics.median(once() for _ in range(repeats))


class Table:
    """Prints Markdown a row at a time."""

    def __init__(self, title: str, *columns: str) -> None:
        print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)

    def row(self, *cells: object) -> None:
        print(f"| {' | '.join(map(shown, cells))} |", flush=True)


def times(ratio: float) -> str:
    return f"{ratio:.2f}×" if ratio < 10 else f"{ratio:.0f}×"


def shown(cell: object) -> str:
    if isinstance(cell, float):
        return f"{float(f'{cell:.3g}'):,.10g}"
    return "" if cell is None else f"{cell:,}" if isinstance(cell, int) else str(cell)
