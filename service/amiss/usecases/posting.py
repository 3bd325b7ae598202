"""Posts JSON to an address that the operator has set, and counts and logs how that went."""

import http.client
import logging
import time
from base64 import b64encode
from collections.abc import Mapping
from contextlib import closing
from typing import Any, Protocol
from urllib.parse import unquote, urlsplit

from amiss.usecases.replies import to_json

TIMEOUT_SECONDS = 4
FAULT_SECONDS = 60
"""A fault is shown this long after it last happened. An outage is also over at the next delivery."""

_LOG_SECONDS = 60
_NEVER_ACCEPTED = (400, 413, 422)

log = logging.getLogger(__name__)


class Undelivered(Exception):
    """Worth trying again."""


class Refused(Exception):
    """It would be refused again."""


class Count(Protocol):
    def __call__(self, address: str, *, sent: int = 0, failures: int = 0) -> None: ...


class Receiver:
    def __init__(self, url: str, address: str, complaint: str, count: Count) -> None:
        """`address` is as much of the URL as may be shown, and `complaint` begins the sentence of a fault."""
        self._url, self.address, self._complaint = urlsplit(url), address, complaint
        self._count, self._quiet_until = count, 0.0
        self._headers = {"Content-Type": "application/json"}
        if self._url.username is not None:
            credentials = f"{unquote(self._url.username)}:{unquote(self._url.password or '')}"
            self._headers["Authorization"] = f"Basic {b64encode(credentials.encode()).decode()}"
        count(address)

    def post(self, body: Any, items: int = 1, headers: Mapping[str, str] | None = None) -> None:
        try:
            status, text = self._request(to_json(body), self._headers | dict(headers or {}))
        except (OSError, http.client.HTTPException) as error:
            cause = getattr(error, "strerror", None) or type(error).__name__
            raise Undelivered(self._report(f"it cannot be reached ({cause})", type(error).__name__)) from error
        if status in _NEVER_ACCEPTED:
            raise Refused(self._report(f"it refused some with {status}, and the log has its reason", text))
        if not 200 <= status < 300:
            raise Undelivered(self._report(f"it answered {status}", ""))
        self._count(self.address, sent=items)

    def _request(self, body: bytes, headers: Mapping[str, str]) -> tuple[int, str]:
        kind = http.client.HTTPSConnection if self._url.scheme == "https" else http.client.HTTPConnection
        target = (self._url.path or "/") + (f"?{self._url.query}" if self._url.query else "")
        with closing(kind(self._url.netloc.rpartition("@")[2], timeout=TIMEOUT_SECONDS)) as connection:
            connection.request("POST", target, body, headers)
            reply = connection.getresponse()
            return reply.status, reply.read(300).decode(errors="replace").strip()

    def _report(self, cause: str, detail: str) -> str:
        """The fault in words. The `detail` may quote a key, so it goes only to the log."""
        fault = f"{self._complaint} at {self.address}: {cause}."
        self._count(self.address, failures=1)
        if time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + _LOG_SECONDS
            log.warning("%s %s", fault, detail)
        return fault
