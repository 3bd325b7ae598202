"""Fleets of mature keys in a running service, their next batches, and what feeding them costs."""

import json
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import numpy as np
import redis

from amiss.records.batch import Batch
from amiss.settings import Limits
from amiss.store.connection import Connection
from amiss.store.lease import Lease, end_lease
from amiss.store.models import ModelStore
from amiss.store.stream_keys import stream_keys
from amiss.usecases.engine.definition import Definition
from amiss.usecases.engine.intake import Intake
from amiss.usecases.model_cache import ModelCache
from amiss.usecases.streams.context import Context
from amiss.usecases.streams.owner import Owner
from benchmarks.speed import made, rig
from tests.support.processes import AMISS, Amiss, eventually

NAME, STREAM, RECORDS = "s", "/v1/streams/s", "/v1/streams/s/records"
START, INTERVAL_SECONDS = 1_700_000_000, 15
MATURE_RECORDS, MATURE_INTERVAL_SECONDS = 5100, 600
"""Over five weeks, which fills every part of a key's history."""
_MATURED_KEYS, _ENOUGH_STEPS = 50, 1300


class Measured(NamedTuple):
    per_second: float
    p99_ms: float
    amiss_us: float
    """Processor time a record, as is the next."""
    redis_us: float
    bytes_sent: float
    """To Redis, a record. With one worker, that is what Redis logs."""


class Fleet:
    def __init__(self, keys: Sequence[str], fields: Sequence[str], settings: dict[str, object]) -> None:
        self.keys, self.fields, self._settings = list(keys), list(fields), settings
        self._random, self._time = np.random.default_rng(0), START

    @classmethod
    def of_hosts(cls, count: int, width: int) -> "Fleet":
        hosts = [f"host-{number}" for number in range(count)]
        return cls(hosts, made.names(width), {"key_field": "host", "time_field": "time"})

    def next_step(self, shift: float = 0) -> tuple[int, np.ndarray]:
        """A time, and (keys, fields) values."""
        self._time += INTERVAL_SECONDS
        return self._time, self._random.normal(50 + shift, 5, (len(self.keys), len(self.fields))).round(4)

    def sender(self, amiss: Amiss) -> Callable[[bytes], object]:
        return partial(rig.Caller(amiss.port).send, "POST", RECORDS)

    def bodies(self, steps: int, shift: float = 0) -> list[bytes]:
        """Each has one record of every key, as Python's json writes it."""
        values = ", ".join(f'"{name}": %r' for name in self.fields)
        form = "[" + ", ".join(f'{{"host": "{key}", "time": TIME, {values}}}' for key in self.keys) + "]"
        made_steps = (self.next_step(shift) for _ in range(steps))
        return [(form.replace("TIME", str(at)) % tuple(each.ravel().tolist())).encode() for at, each in made_steps]

    def mature(self, amiss: Amiss, records: int = MATURE_RECORDS) -> None:
        """Stores the stream from this process, which is quicker than posting its past. Most keys start as copies."""
        connection, limits = Connection(redis_url(amiss)), Limits()
        context = Context(connection, ModelCache(ModelStore(connection, limits), limits), limits)
        (lease := Lease(connection, NAME, "benchmark")).take()
        owner, definition = Owner(context, NAME, lease), Definition().changed(self._settings).begun(self.fields, True)
        owner.create(definition)
        owner.commit()
        times = START - MATURE_INTERVAL_SECONDS * np.arange(records, 0, -1.0)
        models, engine = self.keys[:_MATURED_KEYS], owner.engine
        values = self._random.normal(50, 5, (records * len(models), len(self.fields))).round(4)
        batch = Batch([key for key in models for _ in times], np.tile(times, len(models)), values, {})
        owner.feed([Intake(definition, batch)], history=True)
        keys = engine.ledger.keys
        for first in range(len(models), len(self.keys), len(models)):
            names = self.keys[first : first + len(models)]
            keys.load(engine.admit(names), names, keys.dump(np.arange(len(names))))
        owner.engine.drain()  # The checkpoint below makes a log needless.
        owner.begin_operation(changes=False)
        owner.feed(
            [Intake(definition, Batch(self.keys, np.full(len(self.keys), float(self._time)), self.next_step()[1], {}))]
        )
        owner.begin_checkpoint()
        while owner.checkpoint_a_little(may_begin=False):
            pass
        end_lease(connection, NAME, lease.token)
        context.store.register(NAME, None, asks=False)
        rig.Caller(amiss.port).send("GET", f"{STREAM}/keys?limit=1")


def counts(amiss: Amiss) -> dict[str, int]:
    return json.loads(rig.Caller(amiss.port).send("GET", STREAM))


def redis_url(amiss: Amiss) -> str:
    return f"unix://{amiss.folder}/data/redis.sock"


def redis_of(amiss: Amiss) -> redis.Redis:
    return redis.Redis.from_url(redis_url(amiss))


@contextmanager
def replica(amiss: Amiss, workers: int = 1) -> Iterator[Amiss]:
    """Another service on the same Redis, and on the same core."""
    variables = {"REDIS_URL": redis_url(amiss), "AMISS_API_KEYS": rig.KEYED["Authorization"].split()[1]}
    with (
        tempfile.TemporaryDirectory() as folder,
        Amiss(folder, workers, (*rig.ON_SERVER_CORE, AMISS), **variables) as other,
    ):
        yield other


def measure(services: Sequence[Amiss], load: Callable[[], tuple[int, float, float]]) -> Measured:
    """The first of the services has the Redis. `load` gives how many records it fed, how many a second, and its p99."""
    server, workers = redis_of(services[0]), [worker for service in services for worker in service.workers()]

    def spent() -> np.ndarray:
        # Redis's children rewrite its append-only file.
        of_redis = sum(seconds for name, seconds in server.info("cpu").items() if "main_thread" not in name)
        of_amiss = sum(sum(worker.cpu_times()[:2]) for worker in workers)
        return np.array([1e6 * of_amiss, 1e6 * of_redis, server.info("stats")["total_net_input_bytes"]])

    before = spent()
    records, per_second, p99 = load()
    return Measured(per_second, p99, *((spent() - before) / records).tolist())


def measure_batches(services: Sequence[Amiss], fleet: Fleet, send: Callable[[bytes], object]) -> Measured:
    """One after another, from the end of one checkpoint to the end of the next, and with a rewrite of Redis's file."""
    server, steps = redis_of(services[0]), _ENOUGH_STEPS if len(fleet.keys) <= 5000 else _ENOUGH_STEPS // 2
    bodies = fleet.bodies(steps)
    eventually(lambda: not server.info("persistence")["aof_rewrite_in_progress"])

    def load() -> tuple[int, float, float]:
        started, taken, length = time.perf_counter(), [], 0
        server.bgrewriteaof()
        for body in bodies:
            taken.append(rig.seconds_of(partial(send, body)))
            if length > (length := server.xlen(stream_keys(NAME).log)):
                records = len(fleet.keys) * steps * len(taken) // len(bodies)
                return records, records / (time.perf_counter() - started), 1000 * float(np.quantile(taken, 0.99))
        raise AssertionError("the batches ran out before a checkpoint")

    return measure(services, load)


def fill_log(amiss: Amiss, fleet: Fleet) -> None:
    """Feeds until a checkpoint has just begun, which is when a takeover has the most to replay."""
    server, pages, send = redis_of(amiss), stream_keys(NAME).pages, fleet.sender(amiss)
    first_stored = max(server.hkeys(pages), key=int)
    before = server.hget(pages, first_stored)
    while True:
        for body in fleet.bodies(1):
            send(body)
            if server.hget(pages, first_stored) != before:
                return


def seconds_to_take_over(owner: Amiss, successor: Amiss) -> float:
    """From `kill -9` of the owner to the first reply that needs the stream's memory."""
    (worker,) = owner.workers()
    started = time.perf_counter()
    worker.kill()
    rig.Caller(successor.port).send("GET", f"{STREAM}/keys?limit=1")
    return time.perf_counter() - started
