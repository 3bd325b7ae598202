"""The OpenAPI specification, generated from the endpoints' declarations and schemas."""

import re
from functools import cache
from http import HTTPStatus
from importlib import import_module
from importlib.metadata import version
from typing import Any

import orjson
import yaml
from apispec import APISpec
from apispec.ext.marshmallow import MarshmallowPlugin
from flask import Flask
from marshmallow import Schema
from werkzeug.routing import Rule

from amiss.records.formats import CSV, JSON, NDJSON, PARQUET, WORKBOOK
from amiss.records.table import RECORD_LISTS
from amiss.web import examples, problems
from amiss.web.auth import Role
from amiss.web.endpoints import Endpoint, Operation
from amiss.web.schemas.common import Problem
from amiss.web.schemas.fields import NAME, Option

Json = dict[str, Any]

_PATH_ARGUMENTS: dict[str, Json] = {
    "name": {"schema": {"type": "string", "pattern": f"^{NAME.pattern}$"}, "example": "example"},
    "version": {"schema": {"type": "integer", "minimum": 1}, "example": 1},
    "job_id": {"schema": {"type": "string", "pattern": "^[0-9a-f]{32}$"}},
    "alert_id": {"schema": {"type": "string", "pattern": "^[0-9a-f]{31}$"}},
    "incident_id": {"schema": {"type": "string", "pattern": "^[0-9a-f]{31}$"}},
}
_VALUE = {"type": ["number", "string", "null"]}
_RECORDS = {
    "type": "array",
    "description": "Objects, arrays or bare numbers. `points` and `metrics` are other names for `records`.",
    "items": {"anyOf": [{"type": "object", "additionalProperties": True}, {"type": "array", "items": _VALUE}, _VALUE]},
}
_FILE = {"schema": {"type": "string", "format": "binary"}}
_FOR_ADMINS = "Where the service has keys, a scoring key is not enough."
_PROBLEMS = {
    400: "The body cannot be read.",
    401: "The service has keys, and none of them was sent.",
    403: "The key may not do this, or there are no keys and the request is foreign or forwarded.",
    404: "There is no such thing.",
    409: "The request contradicts what is stored.",
    412: "The settings are no longer as `If-Match` says.",
    413: "The body is past a limit.",
    415: "The media type or encoding is not one that this call reads.",
    422: "The request is readable, but cannot be used.",
    429: "Too much is waiting; see `Retry-After`.",
    503: "Redis is away, loading, full or read-only, or its disk is full; see `Retry-After`.",
}


@cache
def specification(app: Flask) -> str:
    spec = APISpec(
        "Amiss",
        version("amiss"),
        "3.1.0",
        [MarshmallowPlugin()],
        info={"description": "Streaming anomaly scoring. A 4xx changes nothing; bodies may be gzipped or chunked."},
    )
    spec.components.security_scheme("key", {"type": "http", "scheme": "bearer"})
    spec.components.schema("Records", _RECORDS)
    for status, description in _PROBLEMS.items():
        content = {problems.MEDIA_TYPE: {"schema": Problem}}
        spec.components.response(f"Problem{status}", {"description": description, "content": content})
    for rule in app.url_map.iter_rules():
        served = app.view_functions[rule.endpoint]
        if isinstance(served, Endpoint):
            (method,) = (rule.methods or set()) - {"HEAD"}
            path = re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", rule.rule)
            spec.path(path, operations={method.lower(): _operation(spec, rule, served.view.__doc__, served.operation)})
    for name in dict.fromkeys(each["tags"][0] for path in spec.to_dict()["paths"].values() for each in path.values()):
        spec.tag({"name": name, "description": import_module(app.blueprints[name].import_name).__doc__})
    document = orjson.loads(orjson.dumps(spec.to_dict()))  # Shared parts would come out as YAML anchors.
    _let_settings_be_null(document["components"]["schemas"])
    ordered = {part: document[part] for part in ("openapi", "info", "tags", "paths", "components")}
    return yaml.safe_dump(ordered, sort_keys=False, allow_unicode=True, width=120)


def _operation(spec: APISpec, rule: Rule, summary: str | None, operation: Operation) -> Json:
    tag, _, name = rule.endpoint.partition(".")
    parameters = [{"name": each, "in": "path", **_PATH_ARGUMENTS[each]} for each in sorted(rule.arguments)]
    options = {
        name: kind for schema in (operation.options, *operation.binary.values()) for name, kind in _options(schema)
    }
    parameters += [_query_parameter(*option) for option in options.items()]
    for header, meaning in operation.headers.items():
        parameters.append({"name": header, "in": "header", "description": meaning, "schema": {"type": "string"}})
    bodies = _bodies(spec, name, operation)
    statuses = [503] if operation.for_probes else [403, 503]
    if operation.role:
        statuses = [status for status in _PROBLEMS if bodies or status not in (413, 415)]
        statuses = [status for status in statuses if status != 412 or "If-Match" in operation.headers]
    return {
        "operationId": name,
        # Beside a stream's other calls, so that the examples still find their stream when they are tried from the top.
        "tags": ["streams" if tag in ("series", "settings") else tag],
        "summary": summary,
        **({"description": _FOR_ADMINS} if operation.role is Role.ADMIN else {}),
        "security": [{"key": []}, {}] if operation.role else [],
        "parameters": parameters,
        **({"requestBody": {"required": True, "content": bodies}} if bodies else {}),
        "responses": {str(status): _reply(status, kind) for status, kind in operation.replies.items()}
        | {str(status): _problem(status, operation.refusals) for status in statuses},
    }


def _options(schema: type[Schema]) -> list[tuple[str, Option]]:
    return [(name, kind) for name, kind in schema().fields.items() if isinstance(kind, Option)]


def _query_parameter(name: str, option: Option) -> Json:
    schema = dict(option.metadata)
    parameter = {"name": name, "in": "query", "description": schema.pop("description")}
    if name == "key":
        parameter["example"] = examples.KEY
    if schema.get("type") == "object":
        return parameter | {"schema": {"type": "string", "contentMediaType": JSON}}
    return parameter | {"schema": schema} | ({"explode": False} if schema.get("type") == "array" else {})


def _bodies(spec: APISpec, name: str, operation: Operation) -> Json:
    bodies: Json = {}
    if operation.document:
        bodies[JSON] = dict(zip(("schema", "example"), operation.document, strict=True))
    if operation.records:
        properties: Json = dict.fromkeys(RECORD_LISTS, "Records")
        properties |= {each: dict(option.metadata) for each, option in _options(operation.options)}
        title = name.title().replace("_", "") + "Request"
        spec.components.schema(title, {"type": "object", "properties": properties, "additionalProperties": False})
        rows = _as_objects(operation.records)
        table = [",".join(rows[0]), *(",".join(map(str, row.values())) for row in rows)]
        lines = "".join(orjson.dumps(row).decode() + "\n" for row in rows)
        bodies = {
            JSON: {"schema": {"anyOf": [title, "Records"]}, "example": operation.records},
            NDJSON: {"schema": {"type": "string", "description": "A JSON record a line."}, "example": lines},
            CSV: {"schema": {"type": "string"}, "example": "\n".join(table) + "\n"},
            **dict.fromkeys((PARQUET, WORKBOOK), _FILE),
        }
    return bodies | dict.fromkeys(operation.binary, _FILE)


def _as_objects(example: Any) -> list[Json]:
    records = example.get("records") or example["points"]
    names = example.get("fields", ["x", "y"])
    return [record if isinstance(record, dict) else dict(zip(names, record, strict=True)) for record in records]


def _problem(status: int, other_types: tuple[str, ...]) -> Json | str:
    content: Json = {problems.MEDIA_TYPE: {"schema": Problem}, **{other: {"schema": {}} for other in other_types}}
    return {"description": _PROBLEMS[status], "content": content} if other_types else f"Problem{status}"


def _reply(status: int, kind: type[Schema] | str | tuple[str, ...] | None) -> Json:
    reply: Json = {"description": HTTPStatus(status).phrase}
    if isinstance(kind, str | tuple):
        reply["content"] = {media_type: {"schema": {}} for media_type in ([kind] if isinstance(kind, str) else kind)}
    elif kind:
        reply["content"] = {JSON: {"schema": kind}}
    return reply


def _let_settings_be_null(schemas: Json) -> None:
    for name in [name for name, each in schemas["StreamSettings"]["properties"].items() if not each.get("readOnly")]:
        for schema in (schemas["StreamSettings"], schemas["Stream"]):
            setting = schema["properties"][name]
            description = setting.pop("description")
            kinds = setting.get("anyOf", [setting])
            schema["properties"][name] = {"description": description, "anyOf": [*kinds, {"type": "null"}]}
