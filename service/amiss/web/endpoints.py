"""One declaration routes a call, guards it, checks its options and documents it."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from flask import Blueprint, Flask
from marshmallow import Schema

from amiss.errors import Unusable
from amiss.records.cells import quote
from amiss.records.formats import Expected
from amiss.records.table import Options, Table
from amiss.settings import Limits
from amiss.store.catalog import Page
from amiss.usecases.jobs import Task
from amiss.web import payload
from amiss.web.auth import Role
from amiss.web.body import read_body
from amiss.web.proxies import prefix_of
from amiss.web.reply import Reply, json_reply
from amiss.web.schemas.common import PAGE_SIZE, NoOptions
from amiss.web.schemas.fields import NAME
from amiss.web.service import Service


@dataclass(frozen=True)
class Operation:
    role: Role
    replies: Mapping[int, type[Schema] | str | tuple[str, ...] | None]
    """By status: a schema for JSON, other media types, or None for no body. The first is the usual one."""
    options: type[Schema] = NoOptions
    _: KW_ONLY
    records: Mapping[str, Any] | None = None
    """For a call that takes records, an example of its JSON body."""
    document: tuple[type[Schema], Mapping[str, Any]] | None = None
    """For a call that takes a JSON object, its schema and an example."""
    binary: Mapping[str, type[Schema]] = field(default_factory=dict)
    """Other media types of the body, with their options."""
    headers: Mapping[str, str] = field(default_factory=dict)
    refusals: tuple[str, ...] = ()
    """Media types that a refusal may have in place of a problem's."""
    for_probes: bool = False
    """Answered whoever asks, and under whatever name: a probe uses the address of a pod."""


@dataclass(slots=True)
class Call:
    """One request, as a view sees it."""

    app: Flask
    service: Service
    limits: Limits
    environ: dict[str, Any]
    operation: Operation

    def options(self, schema: type[Schema] | None = None) -> Options:
        return payload.query_options(self.environ, schema or self.operation.options, self.limits)

    def page(self) -> tuple[Page, Options]:
        options = self.options()
        return Page(options.pop("limit", PAGE_SIZE), options.pop("cursor", None)), options

    def body(self) -> bytes:
        return read_body(self.environ, self.limits)

    def records(self, body: bytes | None = None, expected: Expected | None = None) -> tuple[Table, Options]:
        body = self.body() if body is None else body
        return payload.records_and_options(self.environ, body, self.operation.options, self.limits, expected)

    def document_options(self) -> Options:
        """Those of a body that is a JSON object, in which a null is kept as None."""
        document = payload.json_object(self.environ, self.limits)
        assert self.operation.document
        return payload.query_options(self.environ, self.operation.document[0], self.limits, document, keep_nulls=True)

    def run(self, task: Task) -> bytes | Reply:
        """The task's reply or, if the caller prefers, a job to ask after."""
        if "respond-async" not in self.environ.get("HTTP_PREFER", "").lower():
            return self.service.fits.run(task)
        job = self.service.fits.start_job(task)
        response = json_reply(job, 202)
        location = f"{prefix_of(self.environ, self.service.settings)}/v1/jobs/{job['id']}"
        response.headers += [("Location", location), ("Preference-Applied", "respond-async")]
        return response


AS_JOB = {"Prefer": "With `respond-async` the reply is a 202, whose `Location` is a job."}

View = Callable[..., Any]


@dataclass(frozen=True)
class Endpoint:
    """Needs only the app and the WSGI environment, and none of Flask's request context."""

    operation: Operation
    view: View

    def __call__(self, app: Flask, environ: dict[str, Any], **path_arguments: Any) -> Reply:
        operation, service = self.operation, app.extensions["amiss"]
        call = Call(app, service, service.settings.limits, environ, operation)
        if not operation.for_probes:
            service.guard.admit(environ, operation.role)
        if "name" in path_arguments and not NAME.fullmatch(path_arguments["name"]):
            raise Unusable(f"{quote(path_arguments['name'])} cannot be a name; names match {NAME.pattern}")
        if operation.options is NoOptions and operation.document is None and operation.role:
            call.options()  # A DELETE with ?version=2 must not quietly delete everything.
        reply, status = self.view(call, **path_arguments), next(iter(operation.replies))
        if reply is None:
            return Reply(status)
        return reply if isinstance(reply, Reply) else json_reply(reply, status)


def endpoint(blueprint: Blueprint, method: str, path: str, operation: Operation) -> Callable[[View], View]:
    """The view gets a `Call`, and returns a document, JSON, None or a `Reply`."""

    def register(view: View) -> View:
        answer = Endpoint(operation, view)
        blueprint.add_url_rule(path, view.__name__, answer, methods=[method], provide_automatic_options=False)
        return view

    return register
