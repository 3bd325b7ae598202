"""Feeds a stream from a buffer, in a thread of its own, so that the caller never waits for the network."""

import asyncio
import atexit
import logging
import os
import secrets
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Mapping
from functools import partial
from itertools import count
from typing import Any, Literal, NamedTuple, Self
from weakref import WeakSet

from amiss_client.clients import Client
from amiss_client.errors import AmissError
from amiss_client.records import plain
from amiss_client.steps import backoff

BATCH_RECORDS = 1000  # as many as a reply lists errors for, so every invalid record is named
# Well within the hour for which the service remembers an idempotency key.
GIVE_UP_SECONDS = 600

Reason = Literal["overflow", "invalid", "refused", "unreachable", "closed"]

log = logging.getLogger("amiss_client")


class Dropped(NamedTuple):
    """Records that the stream is not known to have learned. After an overflow, only their `number` is left."""

    reason: Reason
    number: int
    detail: str
    records: list[Any]


class Sender:
    """Sends what it has every `interval` seconds, or sooner when a batch is full, in order and each record once.

    Past `max_records` waiting, the oldest go. `sent` and `dropped` (by reason) count the records. `on_drop` hears of
    each loss, usually in the sender's thread; without it, losses are logged. It also takes `api_key` and `timeout`.
    """

    def __init__(
        self,
        url: str,
        stream: str,
        *,
        interval: float = 1.0,
        max_records: int = 100_000,
        on_drop: Callable[[Dropped], object] | None = None,
        **client_options: Any,
    ) -> None:
        if interval <= 0 or max_records < 1:
            raise ValueError("interval and max_records must be above 0")
        self._stream, self._interval, self._max_records, self._on_drop = stream, interval, max_records, on_drop
        self._connect = partial(Client, url, retries=0, **client_options)
        self._connect().close()  # Wrong options are raised here, where the caller can see them.
        self._closed = False
        self._reset()
        _senders.add(self)

    def _reset(self) -> None:
        self.sent = 0
        self.dropped = Counter[Reason]()
        self._changed = threading.Condition()
        self._waiting = deque[Any]()
        self._in_flight: list[Any] = []
        self._last_error = "the service had not answered"
        self._unreported_overflow = self._flushes = self._accepted = self._settled = 0
        self._thread: threading.Thread | None = None

    def send(self, record: Mapping[str, Any]) -> None:
        """Buffers a copy of one record, and returns at once."""
        record = plain(record)
        with self._changed:
            if not self._closed:
                self._buffer(record)
                return
        self._drop("closed", [record], "the sender was closed")

    def _buffer(self, record: Any) -> None:
        if len(self._waiting) == self._max_records:
            self._waiting.popleft()
            self.dropped["overflow"] += 1
            self._unreported_overflow += 1
        self._waiting.append(record)
        self._accepted += 1
        if self._thread is None:
            self._thread = threading.Thread(target=self._work, name=f"amiss-sender-{self._stream}", daemon=True)
            self._thread.start()
        elif len(self._waiting) == self._full_batch:
            self._changed.notify_all()

    @property
    def _full_batch(self) -> int:
        return min(BATCH_RECORDS, (self._max_records + 1) // 2)

    def flush(self, timeout: float = 5) -> bool:
        """Waits until every record so far is sent or dropped. False if `timeout` seconds pass first."""
        with self._changed:
            accepted = self._accepted
            self._flushes += 1
            self._changed.notify_all()
            done = self._changed.wait_for(lambda: self._settled >= accepted or self._closed, timeout)
            self._flushes -= 1
            return done

    def close(self, timeout: float = 5) -> None:
        """Flushes, and reports what is left as dropped. It is also called when the program ends."""
        self.flush(timeout)
        with self._changed:
            left, self._in_flight, self._closed = [*self._in_flight, *self._waiting], [], True
            self._waiting.clear()
            self._changed.notify_all()
        self._report_overflow()
        self._drop("closed", left, f"the sender was closed; {self._last_error}")

    def _work(self) -> None:
        with self._connect() as client:
            while True:
                with self._changed:
                    self._changed.wait_for(self._is_due, self._interval)
                    if self._closed:
                        return
                    size = min(len(self._waiting), BATCH_RECORDS)
                    batch = self._in_flight = [self._waiting.popleft() for _ in range(size)]
                    taken_up_to = self._accepted - len(self._waiting)
                if batch:
                    self._deliver(client, batch)
                with self._changed:
                    self._settled = taken_up_to
                    self._changed.notify_all()

    def _is_due(self) -> bool:
        return self._closed or len(self._waiting) >= (1 if self._flushes else self._full_batch)

    def _deliver(self, client: Client, batch: list[Any]) -> None:
        key, give_up_at = secrets.token_hex(16), time.monotonic() + GIVE_UP_SECONDS
        for attempt in count():
            self._report_overflow()
            try:
                reply = client.feed(self._stream, batch, idempotency_key=key)
            except Exception as error:  # Whatever it is, the thread must live to send the next batch.
                self._last_error = str(error)
                transient, fed = (error.transient, error.fed) if isinstance(error, AmissError) else (False, 0)
                if not transient or time.monotonic() > give_up_at:
                    if self._settle(fed):
                        self._drop("unreachable" if transient else "refused", batch[fed:], str(error))
                    return
                with self._changed:
                    is_woken = partial(self._has_new_flush, self._flushes)
                    self._changed.wait_for(is_woken, backoff(min(attempt, 2) if self._flushes else attempt))
                    if self._closed:
                        return
            else:
                self._last_error = "the service had not answered"
                if self._settle(len(batch) - reply["error_count"]) and reply["errors"]:
                    first, records = reply["errors"][0], [batch[each["index"]] for each in reply["errors"]]
                    detail = f"{first['field']}: {first['message']}" if first["field"] else first["message"]
                    self._drop("invalid", records, detail, reply["error_count"])
                return

    def _has_new_flush(self, flushes_before: int) -> bool:
        """A new flush ends a long wait between attempts, since the service may be back."""
        return self._closed or self._flushes > flushes_before

    def _settle(self, sent: int) -> bool:
        """Counts the batch in flight, unless `close` has counted it as dropped already."""
        with self._changed:
            in_flight, self._in_flight = bool(self._in_flight), []
            self.sent += sent * in_flight
            return in_flight

    def _report_overflow(self) -> None:
        with self._changed:
            number, self._unreported_overflow = self._unreported_overflow, 0
        if number:
            self._report(
                Dropped("overflow", number, f"over {self._max_records:,} were waiting; {self._last_error}", [])
            )

    def _drop(self, reason: Reason, records: list[Any], detail: str, number: int = 0) -> None:
        if number := number or len(records):
            with self._changed:
                self.dropped[reason] += number
            self._report(Dropped(reason, number, detail, records))

    def _report(self, dropped: Dropped) -> None:
        if self._on_drop is None:
            log.warning(
                "Dropped %d records for %s (%s): %s", dropped.number, self._stream, dropped.reason, dropped.detail
            )
            return
        try:
            self._on_drop(dropped)
        except Exception:
            log.exception("on_drop failed")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await asyncio.to_thread(self.close)


_senders = WeakSet[Sender]()


@atexit.register
def _close_all() -> None:
    for sender in list(_senders):
        sender.close()


def _reset_all() -> None:
    """A forked child has no threads, and must not send its parent's records again."""
    for sender in _senders:
        sender._reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_all)
