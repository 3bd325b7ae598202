"""Every error becomes an RFC 9457 problem. Status codes are chosen here and nowhere else."""

import logging
from http import HTTPStatus
from typing import Any

import orjson
from flask import Response, request
from werkzeug.exceptions import HTTPException, MethodNotAllowed, NotFound

from amiss import errors

MEDIA_TYPE = "application/problem+json"

STATUS: dict[type[Exception], int] = {
    errors.Unreadable: 400,
    errors.Unauthenticated: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.Stale: 412,
    errors.TooLarge: 413,
    errors.Unsupported: 415,
    errors.Unusable: 422,
    errors.Busy: 429,
    errors.Unavailable: 503,
    errors.NoRoom: 503,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "2"}, 503: {"Retry-After": "1"}}
_LONGEST_DETAIL = 2000

log = logging.getLogger(__name__)


def problem(status: int, detail: str) -> dict[str, Any]:
    detail = detail[:_LONGEST_DETAIL].encode(errors="replace").decode()
    return {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail}


def problem_of(error: Exception) -> dict[str, Any]:
    if type(error) in STATUS:
        return problem(STATUS[type(error)], str(error))
    if isinstance(error, NotFound):
        return problem(404, f"there is nothing at {request.path}; /docs lists what there is")
    if isinstance(error, MethodNotAllowed):
        return problem(
            405, f"{request.path} takes {', '.join(sorted(error.valid_methods or ()))}, not {request.method}"
        )
    if isinstance(error, HTTPException):
        return problem(error.code or 400, error.description or error.name)
    return problem(500, "this is a fault in Amiss; its log has the cause, under this reply's X-Request-Id")


def respond_with_problem(error: Exception) -> Response:
    body = problem_of(error)
    if body["status"] == 500:
        log.error("A request failed", exc_info=error, extra={"request_id": request.environ["amiss.request_id"]})
    request.environ["amiss.problem"] = body["detail"]
    response = Response(orjson.dumps(body), body["status"], _HEADERS.get(body["status"]), content_type=MEDIA_TYPE)
    if isinstance(error, MethodNotAllowed):
        response.allow.update(error.valid_methods or ())
    return response
