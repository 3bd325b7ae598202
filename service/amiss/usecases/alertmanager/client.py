"""Posts to one Alertmanager, and counts and logs how that went."""

import hashlib
import http.client
import logging
import time
from base64 import b64encode
from contextlib import closing
from typing import Protocol
from urllib.parse import unquote, urlsplit

from amiss.usecases.replies import Document, to_json

TIMEOUT_SECONDS = 4

_LOG_SECONDS = 60
_NEVER_ACCEPTED = (400, 413, 422)

log = logging.getLogger(__name__)


class Undelivered(Exception):
    """Worth trying again."""


class Count(Protocol):
    def __call__(self, address: str, *, sent: int = 0, failures: int = 0) -> None: ...


class Alertmanager:
    def __init__(self, url: str, count: Count) -> None:
        self._url, self._count, self._quiet_until = urlsplit(url), count, 0.0
        self.address = self._url.netloc.rpartition("@")[2] + self._url.path
        """Without the user and password, so it may be shown."""
        self.id = hashlib.sha256(self.address.encode()).hexdigest()[:12]
        self._headers = {"Content-Type": "application/json"}
        if self._url.username is not None:
            credentials = f"{unquote(self._url.username)}:{unquote(self._url.password or '')}"
            self._headers["Authorization"] = f"Basic {b64encode(credentials.encode()).decode()}"
        count(self.address)

    def post(self, notices: list[Document]) -> None:
        try:
            status, text = self._request(to_json(notices))
        except (OSError, http.client.HTTPException) as error:
            self._report(f"it cannot be reached ({error!r}); trying again")
            raise Undelivered from error
        if 200 <= status < 300:
            self._count(self.address, sent=len(notices))
        elif status in _NEVER_ACCEPTED:
            self._report(f"it refused some with {status} ({text}); going on with the next")
        else:
            self._report(f"it answered {status} ({text}); trying again")
            raise Undelivered

    def _request(self, body: bytes) -> tuple[int, str]:
        kind = http.client.HTTPSConnection if self._url.scheme == "https" else http.client.HTTPConnection
        with closing(kind(self._url.netloc.rpartition("@")[2], timeout=TIMEOUT_SECONDS)) as connection:
            connection.request("POST", f"{self._url.path}/api/v2/alerts", body, self._headers)
            reply = connection.getresponse()
            return reply.status, reply.read(300).decode(errors="replace").strip()

    def _report(self, cause: str) -> None:
        self._count(self.address, failures=1)
        if time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + _LOG_SECONDS
            log.warning("Alerts were not delivered to the Alertmanager at %s: %s", self.address, cause)
