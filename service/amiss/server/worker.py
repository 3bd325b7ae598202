"""Gunicorn's gevent worker, with limits on slow clients, a prompt stop, and its own errors as problems.

A connection costs a greenlet and no thread, so silent clients starve nobody, and no request pays for a thread switch.
"""

import socket
import time
from contextlib import suppress
from functools import partial
from typing import Any

import gevent
import orjson
from gevent.pool import Pool
from gevent.server import StreamServer
from gunicorn.http.errors import LimitRequestHeaders, LimitRequestLine, ParseException
from gunicorn.workers.ggevent import GeventWorker

from amiss.server import exchange
from amiss.server.idle import IdleConnections

_LOOK_SECONDS, _LAST_CALL_SECONDS = 0.1, 0.2


class Worker(GeventWorker):
    _quitting = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._idle = IdleConnections(most=self.worker_connections * 3 // 4)

    def run(self) -> None:
        """Gunicorn's own loop takes up to two seconds to notice that it should stop, and then that it may."""
        (listener,), connections = self.sockets, Pool(self.worker_connections)
        listener.setblocking(True)
        server = StreamServer(listener, partial(self.handle, listener), spawn=connections)
        if self.cfg.workers > 1:
            server.max_accept = 1  # Or one worker would take a whole burst of connections.
        server.start()
        while self.alive:
            self.notify()
            self._idle.close_after(self.cfg.keepalive)
            gevent.sleep(_LOOK_SECONDS)
        self.wsgi.extensions["amiss"].streams.is_leaving = True  # So that it is handed no more streams.
        server.close()
        deadline = time.monotonic() + self.cfg.graceful_timeout
        while not connections.join(_LOOK_SECONDS) and time.monotonic() < deadline:
            self.notify()
            self._idle.close_after(_LAST_CALL_SECONDS)
        server.stop(timeout=1)

    def handle_request(self, listener_name: Any, request: Any, client: socket.socket, address: Any) -> None:
        client.settimeout(self.app.settings.limits.client_seconds)
        environ = exchange.environ_of(request, listener_name)
        if not exchange.answer(self.wsgi, environ, client, lambda: self.alive and not request.should_close()):
            raise StopIteration  # Gunicorn's sign to close the connection.
        client.settimeout(None)

    def timeout_ctx(self) -> IdleConnections:
        """Gunicorn waits for a connection's next request inside this."""
        return self._idle

    def handle_quit(self, *signal: Any) -> None:
        # Ctrl-C reaches a worker twice, from the terminal and from the master, and a second exit prints a traceback.
        if not self._quitting:
            self._quitting = True
            super().handle_quit(*signal)

    def handle_error(self, request: Any, client: socket.socket, address: Any, error: BaseException) -> None:
        from amiss.web.problems import MEDIA_TYPE, problem  # Flask is loaded only after gevent's patches.

        if not isinstance(error, ParseException):
            if isinstance(error, Exception):  # And not the worker's own end.
                self.log.exception("A connection failed")
            return
        # Only the kind of fault is told and logged: its text may quote a header with a key in it.
        status = {LimitRequestLine: 414, LimitRequestHeaders: 431}.get(type(error), 400)
        answer = problem(
            status, f"this is not valid HTTP, or its request line or headers are too long ({type(error).__name__})"
        )
        body = orjson.dumps(answer)
        headers = [("Content-Type", MEDIA_TYPE), ("Content-Length", str(len(body)))]
        with suppress(OSError):
            client.sendall(exchange.head(f"{status} {answer['title']}", headers, stays=False) + body)
