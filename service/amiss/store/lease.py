"""The right to write a stream, and the commits that are made under it.

A lease has no term. It ends when its owner gives it up, or when another worker finds that the owner does not answer.
That may be a mistake, so safety rests on the fence: a commit must show the lease's random token and the stream's
position, which every commit moves on. A failover that loses writes takes the position back with them.

An owner may also end its lease with an offer, which keeps the stream for a successor. Nothing is done under an offer:
the successor takes a lease of its own as soon as it is called.
"""

import secrets
import time
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from amiss.errors import Unavailable
from amiss.settings import MIB
from amiss.store.connection import Connection, seconds_of
from amiss.store.stream_keys import stream_keys

Write = tuple[Any, ...]
"""The name of a function in `write` in `lua/stream_commit.lua`, and its arguments."""

# A step keeps Redis busy for some ten milliseconds. Lua takes at most 8,000 values at once.
_STEP_BYTES, _STEP_VALUES = 2 * MIB, 4000
_MOST_STEPS_AT_ONCE = 6
_BUFFERS = (bytes, memoryview)


class NotOwner(Exception):
    """The lease is not, or no longer, this worker's. What was asked has not been done."""


class Lease:
    def __init__(self, redis: Connection, name: str, worker: str) -> None:
        self._redis, self._keys, self._worker = redis, stream_keys(name), worker
        self.token = f"{worker}:{secrets.token_hex(8)}"
        self.position, self._clock_offset = 0, 0.0
        self.was_offered = False

    def take(self) -> str:
        """The token of whoever is now the owner."""
        owner, *start = self._redis.script("lease_take", [self._keys.meta], [self.token, self._worker])
        if start:
            earlier_owner, position, is_applying = start
            self.position, self.was_offered = int(position or 0), earlier_owner == offer_to(self._worker).encode()
            # An earlier owner may have stopped in a large commit, before or after the moment that it took effect.
            if is_applying:
                self._drain()
            else:
                self._run("apply", _values(("unlink", self._keys.staged)), frees_memory=True, patient=False)
        return owner.decode()

    def offer(self, successor: str) -> None:
        self._redis.script("lease_offer", [self._keys.meta], [self.token, offer_to(successor)])

    def now(self) -> float:
        """By Redis's clock, which all replicas share."""
        return time.monotonic() + self._clock_offset

    def confirm(self) -> None:
        """For what writes nothing, and so meets no fence."""
        owner, position = self._redis.call("HMGET", self._keys.meta, "owner", "position")
        if owner != self.token.encode() or int(position) != self.position:
            raise NotOwner

    def commit(self, writes: Iterable[Write], *, frees_memory: bool = False) -> None:
        """Whole or not at all. What `frees_memory` is done even by a Redis that is full."""
        steps = _steps(writes)
        first = list(islice(steps, _MOST_STEPS_AT_ONCE + 1))
        if len(first) <= _MOST_STEPS_AT_ONCE:
            self._run("apply", chain.from_iterable(first), frees_memory, patient=len(first) > 1)
            return
        for step in chain(first, steps):
            self._run("stage", step, frees_memory)
        self._run("seal", (), frees_memory)
        try:
            self._drain()
        except NotOwner:
            raise Unavailable("the stream moved to another worker, which will finish storing this request") from None

    def _drain(self) -> None:
        while self._run("drain", (), frees_memory=True):
            pass

    def _run(self, action: str, values: Iterable[Any], frees_memory: bool, patient: bool = True) -> bool:
        """Whether sealed steps are left."""
        args = [self.token, self.position, action, int(frees_memory), *values]
        if not (reply := self._redis.script("stream_commit", self._keys, args, patient=patient)):
            raise NotOwner
        self.position += 1
        self._clock_offset = seconds_of(reply[0]) - time.monotonic()
        return bool(reply[1])


def end_lease(redis: Connection, name: str, token: str) -> float:
    """Gives the seconds for which, at least, nothing has been committed under it."""
    return redis.script("lease_end", [stream_keys(name).meta], [token]) / 1e6


def offer_to(worker: str) -> str:
    """It stands in the place of a token."""
    return f"{worker}:offer"


def worker_of(token: str) -> str:
    return token.partition(":")[0]


def _steps(writes: Iterable[Write]) -> Iterator[list[Any]]:
    step: list[Any] = []
    size = 0
    for write in writes:
        if size >= _STEP_BYTES or len(step) >= _STEP_VALUES:
            yield step
            step, size = [], 0
        step += _values(write)
        size += sum(len(value) for value in write if isinstance(value, _BUFFERS))
    yield step


def _values(write: Write) -> tuple[Any, ...]:
    return write[0], len(write) - 1, *write[1:]
