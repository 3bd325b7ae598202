"""Range queries of one Prometheus. No message holds its password, its token or its tenant."""

import gzip
import http.client
import math
import re
import time
import zlib
from base64 import b64encode
from contextlib import closing, suppress
from io import BufferedIOBase
from typing import NamedTuple
from urllib.parse import unquote, urlencode, urlsplit

import numpy as np

from amiss.errors import Refusal, Unreadable, Unusable
from amiss.records.prometheus.matrix import Answer, Matrix, read_answer, read_matrix
from amiss.settings import MIB, Limits, PrometheusAccess, is_loopback

_CONNECT_SECONDS = 5
_MOST_CELLS = 10_000_000
_LONGEST_QUOTE = 300
_CHECK_SECONDS = 3
_LONGEST_OFFSET_SECONDS, _OFFSET_TRUSTED_SECONDS = 900, 600
# How Prometheus, Mimir, Thanos and VictoriaMetrics say that a shorter range might succeed.
_TOO_MUCH = re.compile(r"too many|exceed|limit|more than|timed out|timeout", re.IGNORECASE)
_ADVICE = {
    401: "check the URL's user and password, or AMISS_PROMETHEUS_TOKEN and AMISS_PROMETHEUS_TENANT",
    403: "check what the credentials may read",
    404: "give the URL up to, but without, /api/v1",
}


class Unanswered(Refusal):
    """Prometheus gave no usable answer."""


class TooMuchAsked(Unanswered):
    """A shorter range might get one."""


class QueryRefused(Unanswered):
    """Prometheus itself says that the query is at fault."""


class Sent(NamedTuple):
    connection: http.client.HTTPConnection
    times: range


class Prometheus:
    def __init__(self, access: PrometheusAccess, limits: Limits) -> None:
        self._url, self._limits, self._settle_seconds = urlsplit(access.url), limits, access.settle_seconds
        self._delay, self._delay_until = float(access.settle_seconds), 0.0
        self._host = self._url.netloc.rpartition("@")[2]
        self.address = self._host + self._url.path
        """Without the user and password, so it may be shown."""
        self._headers = {"Content-Type": "application/x-www-form-urlencoded", "User-Agent": "amiss"}
        if not is_loopback(self._host):  # On one machine, compressing an answer takes longer than sending it.
            self._headers["Accept-Encoding"] = "gzip"
        password, basic = unquote(self._url.password or ""), ""
        if self._url.username is not None:
            basic = b64encode(f"{unquote(self._url.username)}:{password}".encode()).decode()
        if basic or access.token:
            self._headers["Authorization"] = f"Basic {basic}" if basic else f"Bearer {access.token}"
        if access.tenant:
            self._headers["X-Scope-OrgID"] = access.tenant
        self._secrets = [secret for secret in (basic, access.token, password, access.tenant) if secret]

    def delay(self, now: float) -> float:
        """How old a moment must be before it is asked for.

        VictoriaMetrics fills the steps within its `search.latencyOffset` with the value before them, or leaves them
        out. It does so even to `time()`, which therefore shows how long that offset is.
        """
        if now >= self._delay_until:
            last = math.ceil(now - self._settle_seconds)
            clock = self.receive(self.send("time()", last - _LONGEST_OFFSET_SECONDS + 1, _LONGEST_OFFSET_SECONDS, 1))
            true = clock.times[np.any(clock.values == clock.times[:, None], axis=1)]
            self._delay = now - true[-1] + 1 if len(true) and true[-1] < last else self._settle_seconds
            self._delay_until = now + _OFFSET_TRUSTED_SECONDS
        return self._delay

    def check(self, query: str) -> None:
        """Refuses a query that Prometheus cannot parse. It asks for 1970, which costs Prometheus nothing."""
        try:
            self._answer(*self._reply(self.send(query, 86_400, 1, 60).connection, _CHECK_SECONDS))
        except QueryRefused as error:
            raise Unusable(f"query: {error}") from None
        except Unanswered:
            pass  # A stream may be made while Prometheus is down.

    def send(self, query: str, first: int, steps: int, step: int) -> Sent:
        """Prometheus works on the query until its answer is received, and the caller is free meanwhile."""
        # Thanos and VictoriaMetrics would otherwise answer without the stores that are down, and sums would drop.
        form = {"query": query, "start": first, "end": first + (steps - 1) * step, "step": step}
        body = urlencode(form | {"partial_response": "false", "deny_partial_response": "1"})
        kind = http.client.HTTPSConnection if self._url.scheme == "https" else http.client.HTTPConnection
        connection = kind(self._host, timeout=_CONNECT_SECONDS)
        try:
            connection.request("POST", f"{self._url.path}/api/v1/query_range", body, self._headers)
        except (OSError, http.client.HTTPException) as error:
            connection.close()
            raise Unanswered(self._sentence(f"cannot be reached ({self._quote(str(error))})")) from None
        return Sent(connection, range(first, first + steps * step, step))

    def receive(self, sent: Sent) -> Matrix:
        try:
            answer = self._answer(*self._reply(sent.connection, self._limits.query_seconds))
            if answer.is_partial:
                raise Unanswered(self._sentence("gave a partial answer, as when a storage node is down"))
            if len(answer.series) > self._limits.keys:
                raise TooMuchAsked(self._sentence(f"gives more series than {self._limits.named('keys')}"))
            if len(answer.series) * len(sent.times) > _MOST_CELLS:
                raise TooMuchAsked(self._sentence("gives too many series at once"))
            matrix = read_matrix(answer, sent.times)
        except Unreadable as error:
            raise Unanswered(self._sentence(f"answered, but {error}; check the URL")) from None
        return matrix._replace(warnings=[self._sentence(f"warns: {self._quote(said)}") for said in matrix.warnings[:3]])

    def _reply(self, connection: http.client.HTTPConnection, seconds: float) -> tuple[int, bytes]:
        deadline, body = time.monotonic() + seconds, bytearray()
        connection.sock.settimeout(seconds)
        try:
            with closing(connection), connection.getresponse() as reply:
                zipped = reply.getheader("Content-Encoding") == "gzip"
                source: BufferedIOBase = gzip.GzipFile(fileobj=reply) if zipped else reply
                while piece := source.read1(MIB):
                    body += piece
                    if len(body) > self._limits.body_bytes:
                        raise TooMuchAsked(self._sentence(f"gives more bytes than {self._limits.named('body_bytes')}"))
                    if time.monotonic() > deadline:
                        raise TimeoutError
                return reply.status, bytes(body)
        except TimeoutError:
            raise TooMuchAsked(
                self._sentence(f"took more seconds than {self._limits.named('query_seconds')}")
            ) from None
        except (OSError, EOFError, zlib.error, http.client.HTTPException) as error:
            raise Unanswered(self._sentence(f"broke off its answer ({self._quote(str(error))})")) from None

    def _answer(self, status: int, body: bytes) -> Answer:
        said = body[: 10 * _LONGEST_QUOTE].decode(errors="replace")
        if status == 200 and (answer := read_answer(body)).status == "success":
            return answer
        kind = Unanswered
        with suppress(Unreadable):
            said, kind = read_answer(body).error, QueryRefused if status in (400, 422) else Unanswered
        # A redirect is not followed, since the credentials would go with it.
        advice = "give the URL that it redirects to" if 300 <= status < 400 else _ADVICE.get(status)
        too_much = status in (413, 504) or (status in (400, 422, 500, 503) and _TOO_MUCH.search(said))
        cause = self._sentence(f"answered {status} ({self._quote(said)})" + (f"; {advice}" if advice else ""))
        raise (TooMuchAsked if too_much else kind)(cause)

    def _sentence(self, what: str) -> str:
        return f"Prometheus at {self.address} {what}"

    def _quote(self, said: str) -> str:
        """A proxy may repeat the request's headers in its refusal."""
        for secret in self._secrets:
            said = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", "…", said)
        return " ".join(said.split())[:_LONGEST_QUOTE]
