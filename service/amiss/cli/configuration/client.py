"""Calls to a running Amiss about its streams. No message holds the key."""

import http.client
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from typing import Any
from urllib.parse import urlencode, urlsplit

import orjson

from amiss.errors import Refusal, Unusable
from amiss.usecases.replies import Document

_TIMEOUT_SECONDS = 120
_MOST_TRIES, _RETRY_SECONDS = 5, 2
_CHECK_URL = "check that --url is where Amiss's console is"
_ADVICE = {
    401: "the service needs a key, and AMISS_API_KEY does not hold one of its keys",
    412: "someone else has changed it since it was compared; run the command again to see what differs now",
}


class Client:
    def __init__(self, url: str) -> None:
        try:
            self._url = urlsplit(url.rstrip("/") if "://" in url else f"http://{url.rstrip('/')}")
            is_usable = self._url.scheme in ("http", "https") and self._url.hostname and self._url.port != 0
        except ValueError:
            is_usable = False
        if not is_usable or "@" in self._url.netloc:
            raise Unusable("--url must be like http://localhost:8000, with no password; a key goes in AMISS_API_KEY")
        self._address = self._url.netloc + self._url.path
        self._headers = {"Content-Type": "application/json", "User-Agent": "amiss"}
        if key := os.environ.get("AMISS_API_KEY", "").strip():
            if not (key.isascii() and key.isprintable()):
                raise Unusable("AMISS_API_KEY must be one key, on one line, in ASCII")
            self._headers["Authorization"] = f"Bearer {key}"

    def streams(self) -> Iterator[Document]:
        page = self.call("GET", "")
        yield from page["streams"]
        while page["next"] is not None:
            page = self.call("GET", f"?{urlencode({'cursor': page['next']})}")
            yield from page["streams"]

    def call(self, method: str, path: str, body: Any = None, headers: Mapping[str, str] | None = None) -> Document:
        """`path` is below /v1/streams. Writes carry a condition, so trying one again cannot apply it twice."""
        for tries_left in reversed(range(_MOST_TRIES)):
            status, text = self._exchange(method, path, body, self._headers | dict(headers or {}))
            if status not in (429, 503) or not tries_left:
                break
            time.sleep(_RETRY_SECONDS)
        with suppress(orjson.JSONDecodeError):
            reply = {} if status == 204 else orjson.loads(text)
            if isinstance(reply, dict) and status < 300:
                return reply
            if isinstance(reply, dict) and "detail" in reply:
                if status == 404 and "there is nothing at" in str(reply["detail"]):
                    raise Refusal(f"{self._address} lacks this call; {_CHECK_URL}, and that it is no older release")
                raise Refusal(_ADVICE.get(status, reply["detail"]))
        # A redirect is not followed, since the key would go with it.
        raise Refusal(f"{self._address} answered {status}, and not as Amiss does; {_CHECK_URL}")

    def _exchange(self, method: str, path: str, body: Any, headers: Mapping[str, str]) -> tuple[int, bytes]:
        kind = http.client.HTTPSConnection if self._url.scheme == "https" else http.client.HTTPConnection
        sent = None if body is None else orjson.dumps(body)
        try:
            with closing(kind(self._url.netloc, timeout=_TIMEOUT_SECONDS)) as connection:
                connection.request(method, f"{self._url.path}/v1/streams{path}", sent, dict(headers))
                reply = connection.getresponse()
                return reply.status, reply.read()
        except (OSError, UnicodeError, http.client.HTTPException) as error:
            raise Refusal(f"Amiss cannot be reached at {self._address} ({error})") from None
