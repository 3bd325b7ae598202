"""Calls from one worker to another, through Redis's sharded channels.

So replicas need not reach each other, and nothing that passes between them is written to disk.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from typing import Any, Literal, NamedTuple

import gevent
import msgspec
from gevent.event import AsyncResult
from gevent.lock import Semaphore
from redis.client import PubSub
from redis.exceptions import RedisError

from amiss.errors import Unavailable
from amiss.settings import MIB
from amiss.store.connection import Connection

_PING_AFTER_SECONDS, _PATIENCE_SECONDS = 0.5, 3
_SELF_CHECK_SECONDS = 2
# Redis drops a subscriber that is 32 MB behind, and a hundred workers may be sending to one. So each has at most this
# much on its way, and then waits to be read.
_WINDOW_BYTES = MIB // 4
_CLOSING_SECONDS = 1

Kind = Literal["call", "reply", "piece", "ping", "pong"]


class _Frame(NamedTuple):
    kind: Kind
    number: int
    """Of the call or the ping."""
    body: bytes = b""
    start: int = 0
    """How much of the message has come before, in pieces."""


_decode = msgspec.msgpack.Decoder(tuple[str, list[_Frame]]).decode


class Unanswered(Exception):
    """The other worker may or may not have done what it was asked."""


class Absent(Unanswered):
    """Nobody was listening."""


class Died(Unanswered):
    """It got the call, and then stopped listening."""


class Channel:
    def __init__(self, redis: Connection, address: str, answer: Callable[[bytes], bytes]) -> None:
        self._redis, self.address, self._answer = redis, address, answer
        self._numbers, self._subscribing = count(), Semaphore()
        self._listener: gevent.Greenlet | None = None
        self._subscription: PubSub | None = None
        self._awaited: dict[int, AsyncResult] = {}
        self._answering: set[tuple[str, int]] = set()
        # These five are by the other worker.
        self._received: dict[str, bytearray] = {}
        self._gathering: dict[str, tuple[list[_Frame], AsyncResult]] = {}
        self._sent_bytes: dict[str, int] = defaultdict(int)
        self._read_bytes: dict[str, int] = defaultdict(int)
        self._sending_long: dict[str, Semaphore] = defaultdict(Semaphore)

    def listen(self) -> None:
        """Returns once other workers can reach this one."""
        if not self._listener:
            with self._subscribing:
                if not self._listener:
                    self._subscription = self._redis.subscribe(_channel(self.address))
                    self._listener = gevent.spawn(self._receive_all, self._subscription)

    def close(self) -> None:
        """Answers the calls that have been sent. Later callers find nobody, and so know that nothing was done."""
        if self._listener and self._subscription:
            with suppress(RedisError, OSError), gevent.Timeout(_CLOSING_SECONDS, False):
                self._subscription.sunsubscribe()
                self._listener.join()
                while self._answering:
                    gevent.sleep(0.001)

    def call(self, worker: str, message: bytes) -> bytes:
        """Waits for as long as the other worker says that it is working on it."""
        with self._awaiting() as (number, reply):
            sent_bytes = self._send(worker, "call", number, message)
            while reply.wait(_PING_AFTER_SECONDS) is None:
                try:
                    if not self._ping(worker, number) and not reply.ready():
                        raise Unanswered
                except Absent:
                    if not reply.ready():
                        raise Died from None
            self._note_read(worker, sent_bytes)
            return reply.value

    def _ping(self, worker: str, about: int) -> bool:
        """Whether the worker is still answering that call. By then it has read all that it was sent."""
        with self._awaiting() as (number, pong):
            sent_bytes = self._sent_bytes[worker]
            self._publish(worker, _Frame("ping", number, b"%d" % about))
            if pong.wait(_PATIENCE_SECONDS) is None:
                raise Unanswered
            self._note_read(worker, sent_bytes)
            return pong.value == b"1"

    @contextmanager
    def _awaiting(self) -> Iterator[tuple[int, AsyncResult]]:
        self.listen()
        number = next(self._numbers)
        self._awaited[number] = AsyncResult()
        try:
            yield number, self._awaited[number]
        finally:
            del self._awaited[number]

    def _send(self, worker: str, kind: Kind, number: int, message: bytes) -> int:
        """Gives how many bytes have been sent to that worker in all, up to the end of this message."""
        if self._has_room(worker, message):
            return self._send_piece(worker, _Frame(kind, number, message))
        with self._sending_long[worker]:
            for start in range(0, len(message), _WINDOW_BYTES):
                piece = message[start : start + _WINDOW_BYTES]
                if not self._has_room(worker, piece):
                    self._ping(worker, number)
                is_last = start + len(piece) == len(message)
                sent_bytes = self._send_piece(worker, _Frame(kind if is_last else "piece", number, piece, start))
        return sent_bytes

    def _send_piece(self, worker: str, frame: _Frame) -> int:
        self._sent_bytes[worker] = sent_bytes = self._sent_bytes[worker] + len(frame.body)
        self._publish(worker, frame)
        return sent_bytes

    def _has_room(self, worker: str, piece: bytes) -> bool:
        return not piece or self._sent_bytes[worker] - self._read_bytes[worker] + len(piece) <= _WINDOW_BYTES

    def _note_read(self, worker: str, sent_bytes: int) -> None:
        self._read_bytes[worker] = max(self._read_bytes[worker], sent_bytes)

    def _publish(self, worker: str, frame: _Frame) -> None:
        """With all the others that are ready for that worker in this turn of the event loop."""
        if gathering := self._gathering.get(worker):
            gathering[0].append(frame)
            gathering[1].get()
            return
        frames, published = self._gathering[worker] = [frame], AsyncResult()
        gevent.sleep(0)
        del self._gathering[worker]
        try:
            if not self._redis.call("SPUBLISH", _channel(worker), msgspec.msgpack.encode((self.address, frames))):
                raise Absent
        except Exception as error:
            published.set_exception(error)
            raise
        published.set()

    def _receive_all(self, subscription: PubSub) -> None:
        heard_at = checked_at = time.monotonic()
        with suppress(RedisError, OSError, Unavailable, Absent), subscription:
            # After a failover, or on a dead link, a subscription can stop receiving with no error. So it is tested.
            while time.monotonic() < heard_at + 3 * _SELF_CHECK_SECONDS:
                message: Any = subscription.parse_response(block=False, timeout=_SELF_CHECK_SECONDS)
                if message and message[0] == b"sunsubscribe":
                    return
                if message and message[0] == b"smessage":
                    heard_at, (sender, frames) = time.monotonic(), _decode(message[2])
                    for frame in frames:
                        self._receive(sender, *frame)
                if time.monotonic() >= checked_at + _SELF_CHECK_SECONDS:
                    checked_at = time.monotonic()
                    self._publish(self.address, _Frame("pong", next(self._numbers)))

    def _receive(self, sender: str, kind: Kind, number: int, body: bytes, start: int) -> None:
        if start or kind == "piece":
            whole = self._received.pop(sender, bytearray()) if start else bytearray()
            if len(whole) != start:
                return  # A piece was lost with a connection. The caller's next ping will tell it so.
            whole += body
            if kind == "piece":
                self._received[sender] = whole
                return
            body = whole  # type: ignore[assignment]
        if kind == "call":
            self._answering.add((sender, number))
            gevent.spawn_raw(self._reply, sender, number, body)
        elif kind == "ping":
            gevent.spawn_raw(self._pong, sender, number, int(body))
        elif awaited := self._awaited.get(number):
            awaited.set(body)

    def _reply(self, sender: str, number: int, message: bytes) -> None:
        try:
            with suppress(Unanswered, Unavailable):
                self._send(sender, "reply", number, self._answer(message))
        finally:
            self._answering.remove((sender, number))

    def _pong(self, sender: str, number: int, about: int) -> None:
        with suppress(Unanswered, Unavailable):
            self._publish(sender, _Frame("pong", number, b"%d" % ((sender, about) in self._answering)))


def _channel(worker: str) -> str:
    return f"amiss:worker:{worker}"
