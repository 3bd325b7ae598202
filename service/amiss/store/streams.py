"""Streams: read a snapshot, work out a change, and commit it if nothing that was read has moved."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Literal, TypeVar
from weakref import WeakValueDictionary

from amiss.errors import Busy, Unusable
from amiss.settings import Limits
from amiss.store import catalog, outbox
from amiss.store.catalog import Page
from amiss.store.claims import Claim
from amiss.store.connection import Connection
from amiss.store.models import model_key
from amiss.store.stream_commit import Change, Stale, commit
from amiss.store.stream_keys import stream_key, stream_keys
from amiss.store.stream_snapshot import Snapshot, read_snapshot

_RACES_BEFORE_CLAIMING_A_TURN = 2
_MOST_ATTEMPTS = 20

Result = TypeVar("Result")


class StreamStore:
    def __init__(self, redis: Connection, limits: Limits) -> None:
        self._redis, self._limits = redis, limits
        self._queues: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()

    def read(self, name: str, idempotency_keys: Sequence[str] = ()) -> Snapshot:
        return read_snapshot(self._redis, name, idempotency_keys)

    def transact(
        self, name: str, work: Callable[[Snapshot], tuple[Change | None, Result]], idempotency_keys: Sequence[str] = ()
    ) -> Result:
        """Commit the change that `work` makes of a snapshot, and run it again if another writer came between."""
        # Writers in one process take turns, since racing each other would only waste its core.
        with self._queues.setdefault(name, threading.Semaphore()), ExitStack() as claimed:
            turn = ""
            for attempt in range(1, _MOST_ATTEMPTS + 1):
                started = time.monotonic()
                try:
                    snapshot = self.read(name, idempotency_keys)
                    change, result = self._work_out(work, snapshot)
                    if change is not None:
                        commit(self._redis, self._limits, snapshot, change, turn)
                    return result
                except Stale:
                    if attempt >= _RACES_BEFORE_CLAIMING_A_TURN:
                        claimed.close()
                        seconds = 0.5 + 4 * (time.monotonic() - started)
                        turn = claimed.enter_context(Claim(self._redis, stream_keys(name).turn, seconds).wait()).token
        raise Busy(f"stream {name!r} keeps changing under this request; try again, or send fewer at once")

    def _work_out(self, work: Callable[[Snapshot], Result], snapshot: Snapshot) -> Result:
        try:
            return work(snapshot)
        except ValueError:
            # Keys of a stream that has meanwhile been deleted and made again need not fit the snapshot's fields.
            if self.read(snapshot.name).stored_definition != snapshot.stored_definition:
                raise Stale from None
            raise

    def values(self, name: str, part: Literal["hot", "cold", "history"], keys: Sequence[str]) -> list[bytes | None]:
        return self._redis.call("HMGET", getattr(stream_keys(name), part), *keys) if keys else []

    def last_heard(self, name: str, part: str, before: float, most: int) -> list[str]:
        """Keys of the set `heard` or `quiet` whose last arrival was before that time."""
        found = self._redis.call("ZRANGEBYSCORE", getattr(stream_keys(name), part), "-inf", before, "LIMIT", 0, most)
        return [key.decode() for key in found]

    def key_page(self, name: str, page: Page) -> tuple[list[str], str | None]:
        return catalog.names_on_page(self._redis, stream_keys(name).names, page)

    def page(self, page: Page) -> tuple[list[str], str | None]:
        return catalog.names_on_page(self._redis, catalog.STREAMS, page)

    def names(self) -> list[str]:
        return catalog.all_names(self._redis, catalog.STREAMS)

    def managing(self, name: str) -> Claim:
        """The catalog and a stream lie in different slots, so creating or deleting one takes two steps, under this."""
        return Claim(self._redis, stream_key(name, "managing"), 5).wait()

    def register(self, name: str, model: str | None) -> None:
        outcome = self._catalog("add", name, model or "")
        if outcome == b"no model":
            raise Unusable(f"model: there is no active model {model!r} to follow; train it first")
        if outcome == b"full":
            raise Unusable(f"there would be more streams than {self._limits.named('streams')}; delete some")

    def unregister(self, name: str) -> None:
        self._catalog("remove", name, "")

    def _catalog(self, action: str, name: str, model: str) -> bytes:
        keys = [catalog.STREAMS, catalog.FOLLOWED, model_key(model), outbox.DELETED_STREAMS]
        args = [action, name, model, self._limits.streams, outbox.KEPT_SECONDS]
        return self._redis.script("stream_register", keys, args)
