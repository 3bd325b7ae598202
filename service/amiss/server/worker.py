"""Gunicorn's gevent worker, with limits on slow clients, a prompt stop, and its own errors as problems.

A connection costs a greenlet and no thread, so silent clients starve nobody, and no request pays for a thread switch.
"""

import socket
import time
from contextlib import suppress
from functools import lru_cache
from typing import Any

import gevent
import orjson
from gunicorn import util
from gunicorn.http.errors import LimitRequestHeaders, LimitRequestLine, ParseException
from gunicorn.workers.ggevent import GeventWorker

from amiss.server.idle import IdleConnections

_LAST_CALL_SECONDS = 0.2
_SHORT_REPLY_BYTES, _PIECE_BYTES = 1 << 17, 1 << 20


class Worker(GeventWorker):
    _quitting = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._idle = IdleConnections(most=self.worker_connections * 3 // 4)

    def run(self) -> None:
        # Gunicorn looks up dozens of settings for each request, each through a slow `__getattr__`.
        self.cfg.__dict__.update({name: getattr(self.cfg, name) for name in self.cfg.settings})
        # It also formats the date afresh for each reply.
        date_of = lru_cache(1)(util.http_date)
        util.http_date = lambda: date_of(int(time.time()))
        gevent.spawn(self._close_idle_connections)
        super().run()

    def handle_request(self, listener_name: Any, request: Any, client: socket.socket, address: Any) -> None:
        client.settimeout(self.app.settings.limits.client_seconds)
        writer = _Writer(client)
        try:
            super().handle_request(listener_name, request, writer, address)
        finally:
            writer.flush()
        client.settimeout(None)

    def timeout_ctx(self) -> IdleConnections:
        """Gunicorn waits for a connection's next request inside this."""
        return self._idle

    def handle_quit(self, *signal: Any) -> None:
        # Ctrl-C reaches a worker twice, from the terminal and from the master, and a second exit prints a traceback.
        if not self._quitting:
            self._quitting = True
            super().handle_quit(*signal)

    def _close_idle_connections(self) -> None:
        while True:
            gevent.sleep(_LAST_CALL_SECONDS)
            self._idle.close_after(self.cfg.keepalive if self.alive else _LAST_CALL_SECONDS)

    def handle_error(self, request: Any, client: socket.socket, address: Any, error: BaseException) -> None:
        from amiss.web.problems import MEDIA_TYPE, problem  # Flask is loaded only after gevent's patches.

        if not isinstance(error, ParseException):
            self.log.exception("A connection failed")
            return
        # Only the kind of fault is told and logged: its text may quote a header with a key in it.
        status = {LimitRequestLine: 414, LimitRequestHeaders: 431}.get(type(error), 400)
        answer = problem(
            status, f"this is not valid HTTP, or its request line or headers are too long ({type(error).__name__})"
        )
        body = orjson.dumps(answer)
        head = f"HTTP/1.1 {status} {answer['title']}\r\nConnection: close\r\nContent-Type: {MEDIA_TYPE}\r\n"
        with suppress(OSError):
            client.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)


class _Writer:
    """A socket that sends a short reply's head and body in one call, and so in one packet."""

    def __init__(self, client: socket.socket) -> None:
        self._client, self._held = client, b""

    def sendall(self, data: bytes) -> None:
        if len(self._held) + len(data) <= _SHORT_REPLY_BYTES:
            self._held += data
            return
        self.flush()
        # In pieces, so that the time limit is on a client's stalling and not on the size of the reply.
        for start in range(0, len(data), _PIECE_BYTES):
            self._client.sendall(memoryview(data)[start : start + _PIECE_BYTES])

    def flush(self) -> None:
        held, self._held = self._held, b""
        # A short reply nearly always goes in one `send`, which spares the look at the socket that `sendall` takes.
        if held and (sent := self._client.send(held)) < len(held):
            self._client.sendall(held[sent:])

    def __getattr__(self, name: str) -> Any:
        return getattr(self._client, name)
