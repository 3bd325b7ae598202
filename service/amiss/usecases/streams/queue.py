"""The calls that wait for one stream in one worker. It takes the lease, and serves them in order."""

import logging
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy
from itertools import islice, takewhile
from typing import Any, NamedTuple

import gevent
from gevent.hub import Waiter

from amiss.errors import NoRoom, Refusal, Unavailable
from amiss.store.lease import Lease, NotOwner, end_lease
from amiss.usecases.engine.intake import Outdated
from amiss.usecases.streams.context import Context
from amiss.usecases.streams.operations import Operation
from amiss.usecases.streams.owner import Owner

_MOST_CALLS_TOGETHER, _LOOKS_AT_THE_SOCKETS = 256, 3
# These are passed on with no traceback, and each caller raises a copy. Otherwise the exception and the frames that
# hold it make a cycle, which keeps the whole request in memory until the garbage collector next runs.
_EXPECTED = (Refusal, NotOwner, Outdated)

log = logging.getLogger(__name__)


class _Call(NamedTuple):
    operation: Operation
    arguments: Sequence[Any]
    result: Waiter

    def answer(self, result: Any) -> None:
        """Only the event loop may wake the caller."""
        self.result.hub.loop.run_callback(self.result.switch, result)


class Queue:
    """It lasts for one lease. When it ends, `on_end` is called, and the calls that still wait get `NotOwner`."""

    def __init__(self, context: Context, name: str, worker: str, on_end: Callable[[], object]) -> None:
        self._context, self.name, self._on_end = context, name, on_end
        self.lease = Lease(context.redis, name, worker)
        self.owner: Owner | None = None
        self.used_at = time.monotonic()
        self._calls: deque[_Call] = deque()
        self._server: gevent.Greenlet | None = None

    def ask(self, operation: Operation, arguments: Sequence[Any]) -> Any:
        self._calls.append(call := _Call(operation, arguments, Waiter()))
        self.used_at = time.monotonic()
        if self._server is None:
            self._server = gevent.spawn_raw(self._serve_all)
        result = call.result.get()
        if isinstance(result, _EXPECTED):
            raise copy(result)
        if isinstance(result, Exception):
            raise result
        return result

    def _serve_all(self) -> None:
        calls: list[_Call] = []
        try:
            self.owner = owner = self.owner or self._take_over()
            while True:
                has_changed = False
                if calls := self._next_calls():
                    has_changed, served, calls = self._serve(owner, calls), len(calls), []
                    if owner.holds_nothing and not self._calls:
                        end_lease(self._context.redis, self.name, self.lease.token)
                        raise NotOwner
                    self._gather(served + len(self._calls))
                if not owner.checkpoint_a_little(has_changed) and not self._calls:
                    self._server = None
                    return
        except Exception as error:
            self._end(calls, error)

    def _gather(self, senders: int) -> None:
        """Lets the replies go out. If there are several senders, their next calls may then share one commit."""
        gevent.sleep(0)
        for _ in range(_LOOKS_AT_THE_SOCKETS if senders > 1 else 0):
            if len(self._calls) < senders:
                gevent.sleep(1e-6)  # A sleep of zero would not look.

    def _take_over(self) -> Owner:
        if self.lease.take() != self.lease.token:
            raise NotOwner
        return Owner(self._context, self.name, self.lease)

    def _next_calls(self) -> list[_Call]:
        count = min(len(self._calls), 1)
        if len(self._calls) > 1 and (how_many := (first := self._calls[0].operation).how_many):
            alike = takewhile(lambda call: call.operation is first, islice(self._calls, _MOST_CALLS_TOGETHER))
            count = how_many([call.arguments for call in alike])
        return [self._calls.popleft() for _ in range(count)]

    def _serve(self, owner: Owner, calls: list[_Call]) -> bool:
        """Whether they changed the stream."""
        operation, position = calls[0].operation, self.lease.position
        try:
            owner.begin_operation(operation.changes)
            if operation.how_many:
                results = operation.run(owner, [call.arguments for call in calls])
            else:
                results = [operation.run(owner, *calls[0].arguments)]
        except (Refusal, Outdated) as refusal:
            if isinstance(refusal, Unavailable) and not isinstance(refusal, NoRoom):
                raise
            results = [copy(refusal)] * len(calls)
            owner.count_memory()  # It may have reserved some.
        has_changed = operation.changes and owner.commit()
        if self.lease.position == position:
            self.lease.confirm()
        for call, result in zip(calls, results, strict=True):
            call.answer(result)
        return has_changed

    def _end(self, being_served: list[_Call], error: Exception) -> None:
        """The memory may be ahead of Redis, so it goes. Whoever is asked next loads the stream again."""
        self._on_end()
        if isinstance(error, Unavailable) and self.owner:
            self._context.failing_since.setdefault(self.name, self.owner.now)
        if not being_served and not isinstance(error, Refusal | NotOwner):
            log.error("The stream %s failed between requests", self.name, exc_info=error)
        # What stopped the takeover would stop the next one too.
        waiting_get = NotOwner() if self.owner else error
        if self.owner:
            self.owner.discard()
        for calls, raised in ((being_served, error), (self._calls, waiting_get)):
            for call in calls:
                call.answer(copy(raised) if isinstance(raised, _EXPECTED) else raised)
        if isinstance(error, Refusal) and not isinstance(error, Unavailable):
            with suppress(Unavailable):  # A newer release's stream is left to a newer release.
                end_lease(self._context.redis, self.name, self.lease.token)
