"""How the work of unlike streams divides as replicas join and leave, on a Redis Cluster of three.

All share this machine's cores, so it measures each process's CPU time, and not a rate.
"""

import tempfile
import threading
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count
from pathlib import Path

import numpy as np

from benchmarks.speed import made, rig
from tests.support.client import Client
from tests.support.processes import Amiss, Redis, eventually, start_cluster

_STREAMS, _MEDIAN_KEYS, _FIELDS, _SENDERS = 48, 40, 4, 8
_EVEN = 1.25


class Traffic:
    """Each stream gets a record of every key once or twice a second, through the replicas in turn."""

    def __init__(self, replicas: list[Amiss]) -> None:
        self.replicas, self.over = replicas, threading.Event()
        self.acknowledged, self.waits = Counter[str](), list[float]()
        random = np.random.default_rng(0)
        self._keys = {
            f"s{at}": int(keys) + 1 for at, keys in enumerate(_MEDIAN_KEYS * random.lognormal(0, 0.7, _STREAMS))
        }
        self._bodies = {name: [self._body(random, keys) for _ in range(50)] for name, keys in self._keys.items()}
        for name in self._keys:
            rig.Caller(replicas[0].port).send("PUT", f"/v1/streams/{name}", {"key_field": "host"})

    def send(self, sender: int) -> None:
        """Any request that is refused fails the benchmark."""
        names, callers, turns = list(self._keys)[sender::_SENDERS], {}, count(sender)
        for second in count():
            ends = time.monotonic() + 1
            for name in names + names[::2]:
                port = (replicas := self.replicas)[(turn := next(turns) + second) % len(replicas)].port
                caller, started = callers.setdefault(port, rig.Caller(port)), time.monotonic()
                caller.send("POST", f"/v1/streams/{name}/records", self._bodies[name][turn % 50])
                self.waits.append(time.monotonic() - started)
                self.acknowledged[name] += self._keys[name]
            if self.over.wait(ends - time.monotonic()):
                return

    @staticmethod
    def _body(random: np.random.Generator, keys: int) -> bytes:
        rows = random.normal(50, 5, (keys, _FIELDS)).round(3).tolist()
        names = made.names(_FIELDS)
        return rig.as_json([{"host": f"h{at}", **dict(zip(names, row, strict=True))} for at, row in enumerate(rows)])


def run(seconds: int, quick: bool) -> None:
    table = rig.Table(
        f"{_STREAMS} streams, as replicas of one worker join and leave",
        *("Replicas", "Even after, s", "Longest request, s", "Streams", "Memory, MB", "CPU, µs a record"),
        *("Redis's shards, µs a record", "Moves once even"),
    )
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack, ThreadPoolExecutor(_SENDERS) as senders:
        nodes = start_cluster(Path(folder), stack)
        replicas = [Amiss(Path(folder, name), 1, REDIS_URL=nodes[0].url) for name in "abcd"]
        traffic = Traffic([stack.enter_context(replicas[0])])
        sending = [senders.submit(traffic.send, sender) for sender in range(_SENDERS)]
        try:
            time.sleep(10)
            table.row(1, None, None, *_shares(traffic, nodes, 4 * seconds))
            for number in (2, 3, 4):
                traffic.replicas = [*traffic.replicas, stack.enter_context(replicas[number - 1])]
                traffic.waits.clear()
                table.row(
                    number, _seconds_until_even(traffic), max(traffic.waits), *_shares(traffic, nodes, 4 * seconds)
                )
            traffic.replicas = replicas[1:]
            time.sleep(2)  # As a load balancer stops sending to it first.
            traffic.waits.clear()
            settled = rig.seconds_of(replicas[0].stop) + _seconds_until_even(traffic)
            table.row("3, one stopped", settled, max(traffic.waits), *_shares(traffic, nodes, 4 * seconds))
        finally:
            traffic.over.set()
        for sender in sending:
            sender.result()
        api = Client(replicas[1].url)
        for name, records in traffic.acknowledged.items():
            assert sum(key["records"] for key in api.all_pages(f"/v1/streams/{name}/keys", "keys")) == records
        print(f"\nNo request was refused, and all {traffic.acknowledged.total():,} records were learned once.")


def _seconds_until_even(traffic: Traffic) -> float:
    def is_even() -> bool:
        time.sleep(0.5)
        gauges = (_gauges(traffic, name) for name in ("amiss_stream_memory_bytes", "amiss_stream_load"))
        return all(max(amounts) <= _EVEN * min(amounts) for amounts in gauges)

    return rig.seconds_of(lambda: eventually(is_even, 120))


def _shares(traffic: Traffic, nodes: Sequence[Redis], seconds: float) -> tuple[object, ...]:
    """Each process's CPU time is divided by the records of all, so a column's parts add up to a record's cost."""

    def cpu_seconds() -> np.ndarray:
        processes = [replica.workers()[0] for replica in traffic.replicas] + [node.family()[0] for node in nodes]
        return np.array([sum(process.cpu_times()[:2]) for process in processes])

    def leases() -> set[bytes]:
        return {node.client.hget(key, "owner") for node in nodes for key in node.client.keys("amiss:stream:*:meta")}

    time.sleep(3)  # The last moves are still under way when it is first even to a quarter.
    before, records, earlier_leases = cpu_seconds(), traffic.acknowledged.total(), leases()
    time.sleep(seconds)
    micros = (1e6 * (cpu_seconds() - before) / (traffic.acknowledged.total() - records)).tolist()
    megabytes = [each / 1e6 for each in _gauges(traffic, "amiss_stream_memory_bytes")]
    parts = _gauges(traffic, "amiss_owned_streams"), megabytes, micros[: -len(nodes)], micros[-len(nodes) :]
    return *(" + ".join(map(rig.shown, amounts)) for amounts in parts), len(leases() - earlier_leases)


def _gauges(traffic: Traffic, name: str) -> list[float]:
    return [replica.gauge(name) for replica in traffic.replicas]
