"""Brings a call to its stream's owner: this worker, another one or, if none answers, this one from now on."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import gevent
from cachetools import LRUCache
from gevent.pool import Pool

from amiss.errors import Busy, Refusal, Unavailable
from amiss.settings import Limits
from amiss.store.channel import Channel, Died, Unanswered
from amiss.store.connection import Connection
from amiss.store.lease import NotOwner, end_lease, offer_to, worker_of
from amiss.usecases.engine.definition import Definition
from amiss.usecases.model_cache import ModelCache
from amiss.usecases.replies import Document
from amiss.usecases.streams.balance import Balance
from amiss.usecases.streams.context import Context, no_stream
from amiss.usecases.streams.operations import Operation, answer_call, operation, pack_call, unpack_result
from amiss.usecases.streams.owner import Owner
from amiss.usecases.streams.queue import Queue

_MOST_ATTEMPTS = 20
_IDLE_SECONDS, _IDLE_SECONDS_WHILE_ANOTHER_WAITS = 600, 60
_STOPPING_SECONDS = 15
_LEAVING_AT_ONCE = 8


class Stream(NamedTuple):
    name: str
    definition: Definition
    status: bytes
    notes: Document
    now: float


class Streams(Context):
    """One worker's way to every stream."""

    def __init__(
        self, redis: Connection, model_cache: ModelCache, limits: Limits, replica: str, has_receivers: bool
    ) -> None:
        super().__init__(redis, model_cache, limits, replica, has_receivers)
        self._channel = Channel(redis, self.address, partial(answer_call, serve=self._serve_another_worker))
        self._has_stopped = False
        self._queues: dict[str, Queue] = {}
        self._tokens: LRUCache[str, str] = LRUCache(limits.streams)
        """Of the leases that other workers were last known to hold."""
        self._definitions: LRUCache[str, Definition] = LRUCache(limits.streams)

    def read(self, name: str) -> Stream:
        stored = self.store.read(name)
        if stored.definition and not stored.status:  # An earlier release stored it.
            self.ask(name, _load)
            stored = self.store.read(name)
        if stored.definition is None:
            raise no_stream(name)
        self._definitions[name] = definition = Definition.from_document(stored.definition)
        return Stream(name, definition, stored.status, stored.notes, stored.now)

    def is_here(self, name: str) -> bool:
        """Whether this worker owns it."""
        return name in self._queues

    def likely_definition(self, name: str) -> Definition | None:
        """With no call to Redis. It may be out of date."""
        owner = queue.owner if (queue := self._queues.get(name)) else None
        return owner.definition if owner and owner.is_loaded else self._definitions.get(name)

    def owners(self) -> list[Owner]:
        """Of the streams that this worker has loaded."""
        return [queue.owner for queue in self._queues.values() if queue.owner and queue.owner.is_loaded]

    def ask(self, name: str, asked: Operation, *arguments: Any) -> Any:
        for _ in range(_MOST_ATTEMPTS):
            try:
                if queue := self._queues.get(name):
                    return queue.ask(asked, arguments)
                token = self._tokens.get(name) or self.store.owner(name)
                if token and worker_of(token) != self.address:
                    return self._ask_another_worker(name, token, asked, arguments)
                return self._take(name).ask(asked, arguments)
            except NotOwner:
                continue
        raise Busy(f"stream {name!r} keeps moving between workers; try again")

    def stay_in_touch(self) -> None:
        """Call it often. Other workers hand streams only to one that listens and reports."""
        if not self._has_stopped:
            self._channel.listen()  # Again, if Redis has dropped the subscription.
            self.report()

    def unload_idle(self) -> None:
        is_wanted = any(name not in self.loaded for name in self.shortages)
        before = time.monotonic() - (_IDLE_SECONDS_WHILE_ANOTHER_WAITS if is_wanted else _IDLE_SECONDS)
        for queue in list(self._queues.values()):
            if queue.used_at < before:
                self.hand_over(queue.name, None)

    def hand_over(self, name: str, successor: str | None, deadline: float = math.inf) -> None:
        """To another worker, or else to whichever is asked next. Its requests wait only while that one loads it.

        A checkpoint comes first, until the `deadline` by the monotonic clock, so that there is little log to replay.
        """
        if not (queue := self._queues.get(name)):
            return
        with suppress(NotOwner, Refusal):
            if time.monotonic() < deadline:
                queue.ask(_begin_checkpoint, [])
            while queue.owner and queue.owner.is_checkpointing and time.monotonic() < deadline:
                gevent.sleep(0.005)
            if self._queues.get(name) is queue:
                queue.ask(_leave, [successor])
        if successor:
            with suppress(NotOwner, Refusal):
                self._ask_another_worker(name, offer_to(successor), _load, [])

    def stop(self) -> None:
        """Hands this worker's streams to those that stay."""
        self.is_leaving = self._has_stopped = True
        deadline, successors = time.monotonic() + _STOPPING_SECONDS, {}
        with suppress(Unavailable):
            # A replica's workers stop together, though the others may not have said so yet.
            if others := [report for report in self.other_workers() if report.replica != self.replica]:
                successors = Balance(others).successors({owner.name: owner.footprint.size for owner in self.owners()})
        with gevent.Timeout(2 * _STOPPING_SECONDS, False):
            Pool(_LEAVING_AT_ONCE).map(
                lambda name: self.hand_over(name, successors.get(name), deadline), list(self._queues)
            )
        with suppress(Unavailable):
            self.workers.remove(self.address)
        self._channel.close()

    def _take(self, name: str) -> Queue:
        if self._has_stopped:
            raise Unavailable("this worker is stopping; send the request again")
        self._channel.listen()
        return self._queues.setdefault(name, Queue(self, name, self.address, partial(self._queues.pop, name)))

    def _ask_another_worker(self, name: str, token: str, asked: Operation, arguments: Sequence[Any]) -> Any:
        self._tokens[name] = token
        call, sent_at = pack_call(name, token, asked, arguments), time.monotonic()
        try:
            return unpack_result(self._channel.call(worker_of(token), call))
        except (NotOwner, Unanswered) as error:
            self._tokens.pop(name, None)
            # From here on the call cannot take effect, even if that worker was only frozen, and wakes up.
            seconds_without_commit = end_lease(self.redis, name, token)
            if isinstance(error, Unanswered):
                self.failing_since[name] = time.time() - (time.monotonic() - sent_at)
                self.workers.remove(worker_of(token))
            if asked.changes and isinstance(error, Unanswered):
                may_have_been_done = seconds_without_commit < time.monotonic() - sent_at
                # What may have killed one owner is not brought to the next.
                if may_have_been_done or isinstance(error, Died):
                    raise Unavailable(
                        f"the worker that held stream {name!r} stopped answering, so this request was applied wholly "
                        "or not at all; send it again, a batch under its Idempotency-Key"
                    ) from None
            raise NotOwner from None

    def _serve_another_worker(self, name: str, token: str, asked: Operation, arguments: Sequence[Any]) -> Any:
        if token == offer_to(self.address) and not self.is_leaving:
            # The call itself comes again, with the new token: only by that could its sender stop it.
            with suppress(Refusal):
                (self._queues.get(name) or self._take(name)).ask(_load, [])
                self.report()
        queue = self._queues.get(name)
        if queue is None or queue.lease.token != token:
            raise NotOwner
        return queue.ask(asked, arguments)


@operation(changes=False)
def _load(owner: Owner) -> None:
    owner.engine  # noqa: B018


@operation(changes=False)
def _begin_checkpoint(owner: Owner) -> None:
    owner.begin_checkpoint()


@operation(changes=False)
def _leave(owner: Owner, successor: str | None) -> None:
    owner.prepare_to_leave()
    owner.leave(successor)
