"""What a request shows of a proxy that it came through."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from amiss.settings import Settings

_MARKS = frozenset(
    f"HTTP_{header.upper().replace('-', '_')}"
    for header in (
        *("Forwarded", "Via", "X-Real-IP", "CF-Connecting-IP", "X-Envoy-Expected-Rq-Timeout-Ms"),
        *(f"X-Forwarded-{what}" for what in ("For", "Host", "Port", "Prefix", "Proto", "Server")),
    )
)
# Two slashes in a row would name another host.
_PATH = re.compile(r"(/[\w.~%-]+)+", re.ASCII)


def is_forwarded(environ: Mapping[str, Any]) -> bool:
    # A bare proxy_pass of nginx's adds no header. But it speaks HTTP/1.0 and asks to close, which that does anyway.
    by_nginx = environ["SERVER_PROTOCOL"] == "HTTP/1.0" and environ.get("HTTP_CONNECTION") == "close"
    return by_nginx or not _MARKS.isdisjoint(environ.keys())


def prefix_of(environ: Mapping[str, Any], settings: Settings) -> str:
    """What stands before the service's own paths, for this caller."""
    forwarded = environ.get("HTTP_X_FORWARDED_PREFIX", "").rstrip("/")
    return forwarded if _PATH.fullmatch(forwarded) else quote(settings.path_prefix, "/%")
