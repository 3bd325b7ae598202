"""Real servers on loopback, for the tests and the benchmarks."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from itertools import count, product
from pathlib import Path

import psutil
import redis
import requests

from amiss.server.private_redis import find_server

ROOT = Path(__file__).parents[2]
AMISS = str(Path(sys.executable).with_name("amiss"))


# Below the range that the system hands out itself, so that nothing takes a port while its server restarts.
# Each test process has a stretch of its own.
_FIRST_PORT = 10_000 + 2000 * (int(os.environ.get("PYTEST_XDIST_WORKER", "gw10")[2:]) % 11)
_PORTS = (_FIRST_PORT + number % 2000 for number in count(os.getpid() * 97))


def free_port():
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", port := next(_PORTS))):
            return port


def eventually(condition, seconds=30):
    """The first true value of `condition`. A refused connection counts as false."""
    deadline = time.monotonic() + seconds
    while True:
        with suppress(requests.ConnectionError, redis.ConnectionError):
            if value := condition():
                return value
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.03)


def clean_environment(**variables):
    # Without bytecode, each of the many starts would compile all of the source again.
    dropped = ("AMISS_", "REDIS_URL", "PYTHONDONTWRITEBYTECODE")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
    return kept | {name: str(value) for name, value in variables.items()}


def failed_start(*flags, **variables):
    command = [AMISS, "serve", "--bind", f"127.0.0.1:{free_port()}", *flags]
    ended = subprocess.run(command, env=clean_environment(**variables), capture_output=True, text=True, timeout=60)
    assert ended.returncode != 0
    (line,) = ended.stderr.splitlines()
    return line


class Process:
    """A program that is started on entering, and stopped on leaving. What it prints goes to `log`."""

    def __init__(self, folder, command, environment=None, ready=None):
        self.folder, self.command, self.environment = Path(folder), list(map(str, command)), environment
        self.folder.mkdir(parents=True, exist_ok=True)
        self.log, self._ready = self.folder / "output.log", ready

    def is_ready(self):
        return self._ready()

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self.command, cwd=self.folder, env=self.environment, stdout=log, stderr=log)
        try:
            eventually(lambda: self.process.poll() is not None or self.is_ready(), 300)  # It may have to compile.
            assert self.process.poll() is None, self.log.read_text()
        except BaseException:
            self.kill_everything()
            raise
        return self

    def family(self):
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(self.process.pid)
            return [parent, *parent.children(recursive=True)]
        return []

    def stop(self):
        self.process.send_signal(signal.SIGCONT)
        self.process.terminate()
        try:
            self.process.wait(20)
        except subprocess.TimeoutExpired:
            self.kill_everything()
            raise

    def kill_everything(self):
        for member in self.family() if self.process.poll() is None else ():
            with suppress(psutil.NoSuchProcess):
                member.kill()
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.stop()


class Redis(Process):
    def __init__(self, folder, *settings, server=None, **client_options):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.client = redis.Redis("127.0.0.1", self.port, retry=None, protocol=2, **client_options)
        durable = ("--appendonly", "yes", "--appendfsync", "no", "--save", "")
        super().__init__(
            folder, [server or find_server(), "--bind", "127.0.0.1", "--port", self.port, *durable, *settings]
        )

    def is_ready(self):
        return self.client.ping()


def start_cluster(folder, stack):
    """Three primaries, which `stack` stops. In the same folder again, they have their data and new addresses."""
    buses = [free_port() for _ in range(3)]
    nodes = [
        stack.enter_context(Redis(folder / f"node-{number}", "--cluster-enabled", "yes", "--cluster-port", bus))
        for number, bus in enumerate(buses)
    ]
    for number, node in enumerate(nodes):
        if node.client.cluster("info")["cluster_slots_assigned"] == "0":
            node.client.execute_command("CLUSTER", "ADDSLOTS", *range(number * 16384 // 3, (number + 1) * 16384 // 3))
    for node, (other, bus) in product(nodes, zip(nodes, buses, strict=True)):
        node.client.execute_command("CLUSTER", "MEET", "127.0.0.1", other.port, bus)
    eventually(lambda: all(node.client.cluster("info")["cluster_state"] == "ok" for node in nodes))
    return nodes


def find_valkey():
    return shutil.which("valkey-server", path=f"{os.environ['PATH']}:{ROOT}/.tools/valkey/bin")


class Amiss(Process):
    """`amiss serve`, on a private Redis unless REDIS_URL is among the variables."""

    def __init__(self, folder, workers=2, launcher=(AMISS,), **variables):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        command = [*launcher, "serve", "--bind", f"127.0.0.1:{self.port}", "--workers", workers]
        super().__init__(folder, command, clean_environment(**{"AMISS_DATA_DIR": Path(folder) / "data", **variables}))

    def is_ready(self):
        return requests.get(f"{self.url}/health/live", timeout=30).ok

    def workers(self):
        return [child for child in self.family()[0].children() if "serve" in child.cmdline()]

    def gauge(self, name):
        lines = requests.get(f"{self.url}/metrics", timeout=30).text.splitlines()
        return next(float(line.split()[1]) for line in lines if line.startswith(f"{name} "))

    def private_redis(self):
        """Waits for it, if it is being started again."""

        def find():
            with suppress(psutil.NoSuchProcess):
                alive = (member for member in self.family() if member.status() != psutil.STATUS_ZOMBIE)
                return next((member for member in alive if member.name().endswith("-server")), None)

        return eventually(find)
