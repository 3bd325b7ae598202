"""A request's bytes: whole, unpacked, and within the limit."""

import gzip
import io
import zlib
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from werkzeug.http import parse_options_header

from amiss.errors import TooLarge, Unreadable, Unsupported
from amiss.settings import Limits

Environ = Mapping[str, Any]


def read_raw_body(environ: Environ, limits: Limits) -> bytes:
    # Not Flask's MAX_CONTENT_LENGTH, which cuts a chunked body short and lets the request go on.
    if int(environ.get("CONTENT_LENGTH") or 0) > limits.body_bytes:
        raise _too_large("body", limits)
    try:
        body = environ["wsgi.input"].read(limits.body_bytes + 1)
    except TimeoutError:
        raise Unreadable(f"the body stalled for more seconds than {limits.named('client_seconds')}") from None
    except OSError:
        raise Unreadable("the body was cut short, or its chunks are malformed; send it again") from None
    if len(body) > limits.body_bytes:
        raise _too_large("body", limits)
    return body


def read_body(environ: Environ, limits: Limits) -> bytes:
    encoding = environ.get("HTTP_CONTENT_ENCODING", "").lower()
    if encoding not in ("", "identity", "gzip", "x-gzip"):
        raise Unsupported(f"Content-Encoding {encoding!r} cannot be read; send gzip, or no encoding")
    body = read_raw_body(environ, limits)
    if "gzip" not in encoding:
        if body.startswith(b"\x1f\x8b"):
            raise Unreadable("the body is gzipped; say so with the header Content-Encoding: gzip")
        return body
    try:
        body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(limits.body_bytes + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise Unreadable(f"the body is not whole, valid gzip ({error}); check Content-Encoding") from None
    if len(body) > limits.body_bytes:
        raise _too_large("decompressed body", limits)
    return body


def _too_large(what: str, limits: Limits) -> TooLarge:
    return TooLarge(f"the {what} has more bytes than {limits.named('body_bytes')}; send fewer records at a time")


def content_type_of(environ: Environ) -> tuple[str, Mapping[str, str]]:
    """The media type, and its parameters."""
    return _parse_content_type(environ.get("CONTENT_TYPE", ""))


@lru_cache(64)
def _parse_content_type(content_type: str) -> tuple[str, Mapping[str, str]]:
    media_type, parameters = parse_options_header(content_type)
    return media_type.lower(), parameters
