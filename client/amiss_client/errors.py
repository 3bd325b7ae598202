"""What a call can raise."""

from http import HTTPStatus

import httpx

# 502 and 504 come from a proxy in front of the service.
_TRANSIENT = (429, 502, 503, 504)
_LONGEST_QUOTE = 300


class AmissError(Exception):
    transient = True
    """Whether the same call may succeed later."""
    fed = 0
    """From `feed`: how many records, from the first on, the stream is known to have taken before this."""


class Unreachable(AmissError):
    """No reply came."""


class Problem(AmissError):
    """The service refused. `detail`, which is also the message, has the cause and the way out in its own words."""

    def __init__(self, status: int, detail: str, request_id: str | None = None) -> None:
        super().__init__(status, detail, request_id)
        self.status, self.detail, self.request_id = status, detail, request_id
        self.transient = status in _TRANSIENT

    def __str__(self) -> str:
        return self.detail


def problem_of(response: httpx.Response) -> Problem:
    status = response.status_code
    if response.headers.get("Content-Type", "").startswith("application/problem+json") and response.content:
        detail = response.json().get("detail", response.reason_phrase)
    elif response.has_redirect_location:
        detail = f"the URL redirects to {response.headers['Location']}; give the client the service's own address"
    else:
        hint = "; check the URL" if status == HTTPStatus.NOT_FOUND or response.is_success else ""
        quoted = " ".join(response.text[:_LONGEST_QUOTE].split())
        detail = f"the reply was a {status} that is not from Amiss{hint}: {quoted!r}"
    return Problem(status, detail, response.headers.get("X-Request-Id"))
