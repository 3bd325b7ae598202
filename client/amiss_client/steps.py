"""Calls are generators, so that the sync and the async client share every line of their logic.

A generator yields what it needs done: a request to send, or seconds to wait. The client does that in its own way, and
hands back the response, or the error of the transport.
"""

import json
import random
import time
from collections.abc import Callable, Generator
from http import HTTPStatus
from typing import Any, TypeVar

import httpx

from amiss_client.errors import AmissError, Problem, Unreachable, problem_of

T = TypeVar("T")
Steps = Generator[httpx.Request | float, Any, T]

FIRST_WAIT, LONGEST_WAIT = 0.1, 10.0
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)


def exchange(request: httpx.Request, retries: int, repeatable: bool) -> Steps[Any]:
    """The reply's JSON. A request that is not `repeatable` is sent again only if it cannot have taken effect."""
    attempt = 0
    while True:
        outcome = yield request
        error: AmissError
        if isinstance(outcome, httpx.Response):
            if outcome.status_code == HTTPStatus.NO_CONTENT:
                return None
            if outcome.is_success and outcome.headers.get("Content-Type", "").startswith("application/json"):
                return json.loads(outcome.content)
            error, had_no_effect = problem_of(outcome), outcome.status_code == HTTPStatus.TOO_MANY_REQUESTS
            asked_wait = outcome.headers.get("Retry-After", "")
        else:
            had_no_effect, asked_wait = isinstance(outcome, _NEVER_SENT), ""
            caveat = "" if repeatable or had_no_effect else "; the call may have taken effect"
            cause = str(outcome) or type(outcome).__name__
            error = Unreachable(f"no reply from Amiss at {request.url.netloc.decode()}: {cause}{caveat}")
            error.__cause__ = outcome
        if attempt >= retries or not error.transient or not (repeatable or had_no_effect):
            raise error
        yield min(float(asked_wait), LONGEST_WAIT) if asked_wait.isdecimal() else backoff(attempt)
        attempt += 1


def backoff(attempt: int) -> float:
    """Seconds to wait. They are random, so that callers who failed together do not return together."""
    return min(FIRST_WAIT * 2 ** min(attempt, 20), LONGEST_WAIT) * random.uniform(0.5, 1)


def follow(job: Any, poll: Callable[[], Steps[Any]], on_progress: Callable[[float], object] | None) -> Steps[Any]:
    """The result of a job."""
    started = time.monotonic()
    while True:
        if on_progress:
            on_progress(job["progress"])
        if job["state"] == "done":
            return job["result"]
        if job["state"] == "failed":
            raise Problem(job["error"]["status"], job["error"]["detail"])
        # Waiting a tenth of the time so far makes the result late by no more than that.
        yield min(max((time.monotonic() - started) / 10, 0.01), 1.0)
        job = yield from poll()
