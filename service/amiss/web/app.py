"""Wires the views to a store, and watches each request go by."""

import logging
import os
import re
import time
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import count
from typing import Any

from flask import Flask
from werkzeug.exceptions import HTTPException
from werkzeug.wsgi import get_path_info

from amiss.settings import Settings
from amiss.web import (
    clustering,
    incidents,
    metrics,
    models,
    operations,
    pages,
    problems,
    prometheus,
    records,
    stream_settings,
    streams,
)
from amiss.web.endpoints import Endpoint
from amiss.web.service import create_service

_SAFE_REQUEST_ID = re.compile(r"[\w.:-]{1,128}", re.ASCII)
_ROUTINE = {"score_records", "feed_stream", "remote_write", "otlp_metrics"}

log = logging.getLogger("amiss.requests")


def create_app(settings: Settings) -> Flask:
    """Nothing connects to Redis until a request needs it."""
    app = _App(settings)
    app.extensions["amiss"] = create_service(settings, metrics.count_fit)
    for module in (models, streams, stream_settings, incidents, prometheus, clustering, records, operations, pages):
        app.register_blueprint(module.blueprint)
    app.register_error_handler(Exception, problems.respond_with_problem)
    return app


class _App(Flask):
    def __init__(self, settings: Settings) -> None:
        super().__init__(__name__, static_folder=None)
        self.url_map.merge_slashes = False
        self._log_every_request, self._prefix = settings.log_every_request, settings.path_prefix
        self._request_ids = map(f"{os.urandom(6).hex()}-{{:x}}".format, count(1))
        self._route = lru_cache(1024)(self._find_route)  # Callers repeat a few paths.

    def wsgi_app(self, environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        started = time.perf_counter()
        offered = environ.get("HTTP_X_REQUEST_ID")
        request_id = offered if offered and _SAFE_REQUEST_ID.fullmatch(offered) else next(self._request_ids)
        environ["amiss.request_id"] = request_id
        operation, view, arguments = self._route(environ["REQUEST_METHOD"], environ["PATH_INFO"])
        if view is None and self._prefix and environ["PATH_INFO"].startswith(f"{self._prefix}/"):
            # A proxy may leave the prefix on, and a caller who goes round the proxy is given paths with it too.
            environ["SCRIPT_NAME"], environ["PATH_INFO"] = self._prefix, environ["PATH_INFO"].removeprefix(self._prefix)
            operation, view, arguments = self._route(environ["REQUEST_METHOD"], environ["PATH_INFO"])

        def start(status: str, headers: list[tuple[str, str]]) -> Any:
            self._observe(environ, operation, int(status[:3]), time.perf_counter() - started)
            return start_response(status, [*headers, ("X-Request-Id", request_id)])

        if not isinstance(view, Endpoint):
            return super().wsgi_app(environ, start)  # type: ignore[arg-type]
        # Setting up Flask's request context costs as much as scoring a record, and only pages and errors use it.
        try:
            return view(self, environ, **arguments)(environ, start)
        except Exception as error:
            with self.request_context(environ):
                return problems.respond_with_problem(error)(environ, start)  # type: ignore[arg-type]

    def _find_route(self, method: str, wsgi_path: str) -> tuple[str, object, Mapping[str, Any]]:
        """The operation's name, its view and the path's arguments."""
        try:
            name, arguments = self.url_map.bind("").match(get_path_info({"PATH_INFO": wsgi_path}), method)
        except HTTPException:
            return "unknown", None, {}
        return name.rpartition(".")[2], self.view_functions[name], arguments

    def _observe(self, environ: dict[str, Any], operation: str, status: int, seconds: float) -> None:
        metrics.count_request(operation, status, seconds)
        method = environ["REQUEST_METHOD"]
        if self._log_every_request or status >= 400 or not (operation in _ROUTINE or method in ("GET", "HEAD")):
            facts = {
                "request_id": environ["amiss.request_id"],
                "method": method,
                "path": environ["PATH_INFO"],
                "status": status,
                "seconds": round(seconds, 6),
            }
            level = logging.WARNING if status >= 500 else logging.INFO
            log.log(level, "%s", environ.get("amiss.problem", operation), extra=facts)
