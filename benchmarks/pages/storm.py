"""What a storm of alerts costs a stream's owner and its Redis, with and without incidents, and how often it pages."""

import tempfile
import time
from contextlib import contextmanager, nullcontext
from unittest.mock import patch

import numpy as np

from amiss.records.batch import Batch
from amiss.settings import Limits
from amiss.store.connection import Connection
from amiss.store.formats import unpack
from amiss.store.incidents import NOTIFICATIONS
from amiss.store.lease import Lease
from amiss.usecases.engine.definition import Definition
from amiss.usecases.engine.intake import Intake
from amiss.usecases.incidents.tracker import Tracker
from amiss.usecases.streams.context import Context
from amiss.usecases.streams.journal import Journal
from amiss.usecases.streams.owner import Owner
from tests.support.processes import Redis

_START, _WARM_UP, _KEYS_A_BATCH = 1_700_000_000, 40, 5000
_MINUTES = {"opening": (3, 500), "lasting": (7, 500), "closing": (45, 0)}
"""Each stage's steps, and how far the values are moved."""


class _Stream:
    def __init__(self, server, name, keys):
        connection, self._server, self._keys = Connection(server.url), server, keys
        context = Context(connection, None, Limits(stream_memory_bytes=1 << 40))
        context.has_webhook = True
        (lease := Lease(connection, name, "benchmark")).take()
        self._owner, self._random = Owner(context, name, lease), np.random.default_rng(0)
        settings = {"key_field": "host", "time_field": "time", "warm_up": _WARM_UP // 2, "scope": name}
        self._owner.create(Definition().changed(settings).begun(["value"], True))

    def feed(self, minute, first, shift, history=False):
        """The processor's seconds, here and in Redis."""
        keys, owner = self._keys[first : first + _KEYS_A_BATCH], self._owner
        values = self._random.normal(50 + shift, 5, (len(keys), 1))
        intake = Intake(owner.definition, Batch(keys, np.full(len(keys), _START + 60.0 * minute), values, {}))
        started = self._seconds()
        owner.begin_operation(changes=True)
        owner.feed([intake], history=history)[0].reply()
        owner.commit()
        return self._seconds() - started

    def _seconds(self):
        used = self._server.client.info("cpu")
        return time.process_time() + used["used_cpu_sys"] + used["used_cpu_user"]


@contextmanager
def _without_incidents():
    """All alerts are put in one incident, at no cost."""

    def feed(self, intakes, now, **how):
        return self._engine.feed(intakes, now, **how)

    def take(self, changes, now):
        for alert in changes.alerts:
            alert["incident"] = 31 * "0"
        return {}

    with patch.object(Tracker, "feed", feed), patch.object(Journal, "take", take):
        yield


def measure(count):
    """Two streams get the same batches in turn. Gives each stage's seconds in both, and the webhook's events."""
    keys = [f"host-{number}" for number in range(count)]
    with tempfile.TemporaryDirectory() as folder, Redis(folder, "--appendonly", "no") as server:
        streams = [(_Stream(server, "without", keys), _without_incidents), (_Stream(server, "with", keys), nullcontext)]
        minutes, seconds = iter(range(10**6)), {}
        for stage, (steps, shift) in {"history": (_WARM_UP, 0), **_MINUTES}.items():
            seconds[stage] = np.zeros(2)
            for _, minute in zip(range(steps), minutes, strict=False):
                for first in range(0, count, _KEYS_A_BATCH):
                    for at, (stream, manner) in enumerate(streams):
                        with manner():
                            seconds[stage][at] += stream.feed(minute, first, shift, history=stage == "history")
        del seconds["history"]
        told = [unpack(each) for each in server.client.lrange(NOTIFICATIONS, 0, -1)]
        return seconds, [(each["event"], each["incident"]["alert_count"]) for each in told]
