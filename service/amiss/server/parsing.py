"""Reads a connection's requests into WSGI environments, with the parser of Node.js, llhttp.

Gunicorn's own parser is in Python, and costs more than scoring a record does.
"""

import io
import socket
import sys
from collections import deque
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

import httptools

_LONGEST_URL, _LONGEST_HEAD = 8190, 1 << 17
_HEAD_BYTES_AT_A_TIME, _BODY_BYTES_AT_A_TIME = 1 << 16, 1 << 17
_PROTOCOLS = {"1.0": "HTTP/1.0", "1.1": "HTTP/1.1"}
_GIVEN_ONCE = ("HTTP_HOST", "CONTENT_TYPE")
_FRAMING = {"CONTENT_LENGTH": "Content-Length", "HTTP_TRANSFER_ENCODING": "Transfer-Encoding"}
_ALWAYS: dict[str, Any] = {
    "SCRIPT_NAME": "",
    "wsgi.version": (1, 0),
    "wsgi.url_scheme": "http",
    "wsgi.errors": sys.stderr,
    "wsgi.input_terminated": True,
    "wsgi.multithread": True,
    "wsgi.multiprocess": True,
    "wsgi.run_once": False,
}


class BadRequest(OSError):
    """Its text quotes nothing of the request, whose headers may hold a key."""

    def __init__(self, cause: str, status: int = 400) -> None:
        super().__init__(cause)
        self.status = status


class Request:
    """It is also the environment's `wsgi.input`."""

    __slots__ = ("_connection", "body", "is_whole", "may_stay")

    def __init__(self, connection: "Requests", may_stay: bool) -> None:
        self._connection, self.may_stay = connection, may_stay
        self.body, self.is_whole = io.BytesIO(), False

    def read(self, size: int) -> bytes:
        """The body. It stops waiting for more once it has `size` bytes, and forgets what it gives."""
        while not self.is_whole and self.body.tell() < size:
            self._connection.receive(_BODY_BYTES_AT_A_TIME)
        body, self.body = self.body, io.BytesIO()
        return body.getvalue()


class Requests:
    """Those of one connection, in order. The parser calls the methods whose names start with `on_`."""

    def __init__(self, client: socket.socket, server: tuple[str, int]) -> None:
        self._client, self._parser = client, httptools.HttpRequestParser(self)
        self._always = _ALWAYS | {"SERVER_NAME": server[0], "SERVER_PORT": str(server[1])}
        self._ready: deque[dict[str, Any]] = deque()
        self._url, self._headers = b"", list[tuple[bytes, bytes]]()
        self._unfinished: Request | None = None
        """The request whose body is being parsed."""
        self._head_bytes = 0
        self._fault: OSError | None = None
        """It is raised only after the requests before it have been served."""

    def next(self) -> dict[str, Any]:
        """As soon as its head is in. Raises `BadRequest`, or another `OSError` when the connection is over."""
        while not self._ready:
            if not (unread := self._unfinished):
                self.receive(_HEAD_BYTES_AT_A_TIME)
                continue
            try:
                unread.read(_BODY_BYTES_AT_A_TIME)
            except BadRequest:
                raise ConnectionAbortedError from None  # That request has had its reply.
        return self._ready.popleft()

    def receive(self, size: int) -> None:
        if self._fault:
            raise self._fault
        try:
            data = self._client.recv(size)
        except TimeoutError:
            self._fault = ConnectionAbortedError()
            raise
        if not data:
            raise ConnectionAbortedError
        self._head_bytes += len(data)
        while data:
            data = self._parse(data)
        if self._head_bytes > _LONGEST_HEAD:
            self._fault = self._fault or BadRequest("the headers are too long", 431)

    def close(self) -> None:
        """The parser and this object refer to each other, and would otherwise wait for the garbage collector."""
        vars(self).clear()

    def on_url(self, piece: bytes) -> None:
        self._url += piece
        if len(self._url) > _LONGEST_URL:
            raise BadRequest("the request line is too long", 414)

    def on_header(self, name: bytes, value: bytes) -> None:
        self._headers.append((name, value))

    def on_headers_complete(self) -> None:
        self._head_bytes = 0
        if not self._unfinished:
            self._ready.append(environ := self._environ())
            environ["wsgi.input"] = self._unfinished = Request(self, self._parser.should_keep_alive())

    def on_body(self, piece: bytes) -> None:
        self._head_bytes = 0
        self._unfinished.body.write(piece)  # type: ignore[union-attr]

    def on_message_complete(self) -> None:
        self._url, self._headers = b"", []  # With any trailers.
        if self._unfinished and not self._parser.should_upgrade():
            self._unfinished.is_whole, self._unfinished = True, None

    def _parse(self, data: bytes) -> bytes:
        """Gives what is left to parse."""
        try:
            self._parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            # Java's client offers HTTP/2 with each request, and the parser then skips the body. A new one reads it.
            environ, self._parser = self._ready[-1], httptools.HttpRequestParser(self)
            framing = "".join(f"{name}: {environ[each]}\r\n" for each, name in _FRAMING.items() if each in environ)
            return f"POST / HTTP/1.1\r\n{framing}\r\n".encode() + data[upgrade.args[0] :]
        except httptools.HttpParserError as error:
            refused = error.__context__
            self._fault = refused if isinstance(refused, BadRequest) else BadRequest("it cannot be parsed")
        return b""

    def _environ(self) -> dict[str, Any]:
        environ = self._always.copy()
        for name, value in self._headers:
            if variable := _variable(name):
                text = value.rstrip(b" \t").decode("latin-1")
                if variable in environ:
                    if variable in _GIVEN_ONCE:
                        raise BadRequest("Host or Content-Type is given twice")
                    text = f"{environ[variable]},{text}"
                environ[variable] = text
        environ["REQUEST_METHOD"] = method = self._parser.get_method().decode()
        environ["PATH_INFO"], environ["QUERY_STRING"] = _path_and_query(self._url)
        environ["SERVER_PROTOCOL"] = protocol = _PROTOCOLS.get(self._parser.get_http_version())
        if not protocol or method == "CONNECT":
            raise BadRequest("its version or method is not served")
        if (coding := environ.get("HTTP_TRANSFER_ENCODING")) and (coding.lower(), protocol) != ("chunked", "HTTP/1.1"):
            raise BadRequest("the only Transfer-Encoding is chunked, in HTTP/1.1")
        if "HTTP_EXPECT" in environ and environ["HTTP_EXPECT"].lower() != "100-continue":
            raise BadRequest("the only expectation is 100-continue")
        return environ


@lru_cache(256)
def _variable(header: bytes) -> str:
    """Empty for a name with an underscore, which could pass for another header."""
    name = "" if b"_" in header else header.decode().upper().replace("-", "_")
    return name if name in ("", "CONTENT_TYPE", "CONTENT_LENGTH") else f"HTTP_{name}"


@lru_cache(256)
def _path_and_query(url: bytes) -> tuple[str, str]:
    parts = httptools.parse_url(url)
    return unquote((parts.path or b"").decode(), "latin-1"), (parts.query or b"").decode()
