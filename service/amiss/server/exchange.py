"""Takes one request through the application, and writes the reply.

Gunicorn's own steps serve any application and any protocol, and cost more than scoring a record does.
"""

import socket
import time
from collections.abc import Callable, Iterable
from email.utils import formatdate
from functools import lru_cache
from typing import Any

Headers = list[tuple[str, str]]

_SHORT_REPLY_BYTES, _PIECE_BYTES = 1 << 17, 1 << 20


def answer(application: Any, environ: dict[str, Any], client: socket.socket, may_stay: Callable[[], bool]) -> bool:
    """Whether the connection can take another request."""
    is_modern = environ["SERVER_PROTOCOL"] == "HTTP/1.1"
    if "HTTP_EXPECT" in environ and is_modern:  # The parser has refused every expectation but this one.
        client.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
    started: list[Any] = []
    pieces: Iterable[bytes] = application(environ, lambda *status_and_headers: started.extend(status_and_headers))
    try:
        status, headers = started
        has_body = environ["REQUEST_METHOD"] != "HEAD" and not status.startswith(("204", "304"))
        open_ended = has_body and "Content-Length" not in dict(headers)
        # For HTTP/1.0, which has no chunks, only the end of the connection can mark the end of such a body.
        stays, chunked = may_stay() and (is_modern or not open_ended), open_ended and is_modern
        unsent = head(status, [*headers, ("Transfer-Encoding", "chunked")] if chunked else headers, stays)
        for piece in filter(None, pieces if has_body else ()):
            _send(client, unsent, b"%x\r\n%b\r\n" % (len(piece), piece) if chunked else piece)
            unsent = b""
        if unsent or chunked:
            _send(client, unsent, b"0\r\n\r\n" if chunked else b"")
        return stays
    finally:
        if hasattr(pieces, "close"):
            pieces.close()


def head(status: str, headers: Headers, stays: bool) -> bytes:
    lines = list(map(": ".join, headers))
    if not "".join(lines).isprintable():
        raise ValueError("a header of the reply has a line break, or another control character")
    return "\r\n".join([_first_lines(status, stays, int(time.time())), *lines, "\r\n"]).encode("latin-1")


def _send(client: socket.socket, first: bytes, rest: bytes) -> None:
    # A short reply goes in one packet, and nearly always in one `send`, which is cheaper than `sendall`.
    if len(rest) <= _SHORT_REPLY_BYTES:
        rest = (whole := first + rest)[client.send(whole) :]
    elif first:
        client.sendall(first)
    # In pieces, so that the time limit is on a client's stalling and not on the size of the reply.
    for start in range(0, len(rest), _PIECE_BYTES):
        client.sendall(memoryview(rest)[start : start + _PIECE_BYTES])


@lru_cache(16)
def _first_lines(status: str, stays: bool, second: int) -> str:
    connection = "keep-alive" if stays else "close"
    return f"HTTP/1.1 {status}\r\nDate: {formatdate(second, usegmt=True)}\r\nConnection: {connection}"
