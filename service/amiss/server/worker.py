"""Gunicorn's gevent worker, with limits on slow clients, a prompt stop, and its own errors as problems.

A connection costs a greenlet and no thread, so silent clients starve nobody, and no request pays for a thread switch.
"""

import socket
import time
from contextlib import closing, suppress
from functools import partial
from typing import Any

import gevent
import orjson
from gevent.pool import Pool
from gevent.server import StreamServer
from gunicorn.workers.ggevent import GeventWorker

from amiss.server import exchange
from amiss.server.idle import IdleConnections
from amiss.server.parsing import BadRequest, Requests

_LOOK_SECONDS, _LAST_CALL_SECONDS = 0.1, 0.2


class Worker(GeventWorker):
    _quitting = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._idle = IdleConnections(most=self.worker_connections * 3 // 4)
        self._client_seconds = self.app.settings.limits.client_seconds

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

    def handle(self, listener: socket.socket, client: socket.socket, address: Any) -> None:
        """Serves one connection to its end."""
        # An OSError means that the client has gone, or has stalled.
        with client, closing(Requests(client, listener.getsockname())) as requests, suppress(OSError):
            try:
                while self._answer_next(requests, client):
                    pass
            except BadRequest as error:
                _refuse(client, error)
            except Exception as error:
                if not isinstance(error, OSError):
                    self.log.exception("A connection failed")

    def _answer_next(self, requests: Requests, client: socket.socket) -> bool:
        """Whether the connection can take another request."""
        environ = None
        client.settimeout(None)
        with self._idle:
            environ = requests.next()
        if environ is None:
            return False
        client.settimeout(self._client_seconds)
        request = environ["wsgi.input"]
        return exchange.answer(self.wsgi, environ, client, lambda: self.alive and request.may_stay)

    def handle_quit(self, *signal: Any) -> None:
        # Ctrl-C reaches a worker twice, from the terminal and from the master, and a second exit prints a traceback.
        if not self._quitting:
            self._quitting = True
            super().handle_quit(*signal)


def _refuse(client: socket.socket, error: BadRequest) -> None:
    from amiss.web.problems import MEDIA_TYPE, problem  # Flask is loaded only after gevent's patches.

    answer = problem(error.status, f"this is not valid HTTP: {error}")
    body = orjson.dumps(answer)
    headers = [("Content-Type", MEDIA_TYPE), ("Content-Length", str(len(body)))]
    client.sendall(exchange.head(f"{error.status} {answer['title']}", headers, stays=False) + body)
