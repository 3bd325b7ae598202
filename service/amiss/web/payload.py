"""A body in any format, and the query string, become a table of records and checked options."""

from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any
from urllib.parse import parse_qsl

import orjson
from marshmallow import Schema, ValidationError

from amiss.errors import Unsupported, Unusable
from amiss.records.cells import quote
from amiss.records.faults import skipped_lines
from amiss.records.formats import JSON, Expected, read_records
from amiss.records.json.reader import read_document
from amiss.records.pacing import TimeLimit
from amiss.records.table import Options, Table, name_arrays
from amiss.records.text import as_utf8
from amiss.settings import Limits
from amiss.web.body import Environ, content_type_of, read_body
from amiss.web.schemas.fields import Names

# Callers repeat the same few options, and checking them costs as much as scoring a record.
_LONGEST_REMEMBERED = 2048
_LIMITED_OPTIONS = ("components", "clusters")


def records_and_options(
    environ: Environ, body: bytes, schema: type[Schema], limits: Limits, expected: Expected | None = None
) -> tuple[Table, Options]:
    """For arrays, the option `fields` has been spent on naming the columns."""
    media_type, parameters = content_type_of(environ)
    hints = None if media_type == JSON else query_options(environ, schema, limits)
    with TimeLimit(limits):
        table, beside = read_records(body, media_type, limits, parameters.get("charset"), hints, expected)
    if table.broken and not expected:
        table.warnings = [*table.warnings, *skipped_lines(table.broken)]
    options = query_options(environ, schema, limits, beside)
    for spent in ("decimal", "sheet"):
        options.pop(spent, None)
    table.date_order = options.pop("date_order", table.date_order)
    name_arrays(table, options.pop("fields", None) if table.positional else None, "the option fields")
    if "only" in options:
        options["fields"] = options.pop("only")
    return table, options


def json_object(environ: Environ, limits: Limits) -> dict[str, Any]:
    media_type, parameters = content_type_of(environ)
    if media_type not in (JSON, "application/merge-patch+json"):
        raise Unsupported(f"this call takes JSON, not {media_type!r}; set Content-Type to {JSON}")
    document = read_document(as_utf8(read_body(environ, limits), parameters.get("charset")), limits)
    if not isinstance(document, dict):
        raise Unusable("the body must be a JSON object, such as {}")
    return document


def query_options(
    environ: Environ, schema: type[Schema], limits: Limits, beside: Options | None = None, keep_nulls: bool = False
) -> Options:
    """The options of the query string, together with those `beside` the records."""
    query, in_body = environ.get("QUERY_STRING", ""), orjson.dumps(beside) if beside else b"{}"
    load = _load if len(query) + len(in_body) < _LONGEST_REMEMBERED else _load.__wrapped__
    options = {name: value for name, value in load(schema, query, in_body).items() if keep_nulls or value is not None}
    for name in _LIMITED_OPTIONS if options else ():
        if type(options.get(name)) is int and options[name] > getattr(limits, name):
            raise Unusable(f"{name}: more than {limits.named(name)}")
    return options


@lru_cache(256)
def _load(schema: type[Schema], query: str, in_body: bytes) -> Options:
    checker = _instance(schema)
    options = _checked(checker, orjson.loads(in_body))
    pairs: dict[str, str] = {}
    for name, value in parse_qsl(query.encode("latin-1").decode(errors="replace"), keep_blank_values=True):
        if name in pairs and isinstance(checker.fields.get(name), Names):
            value = f"{pairs[name]},{value}"
        elif pairs.get(name, value) != value:
            raise Unusable(f"{name} is given twice in the query string, with different values; give it once")
        pairs[name] = value
    for name, value in _checked(checker, pairs).items():
        if options.get(name) not in (None, value):
            raise Unusable(f"{name} has one value in the body and another in the query string; give it once")
        options[name] = value
    return options


def _checked(checker: Schema, given: Mapping[str, Any]) -> Options:
    unknown = [name for name in given if name not in checker.fields]
    if unknown:
        known = f"the options are {', '.join(checker.fields)}" if checker.fields else "this call has none"
        raise Unusable(f"unknown option {', '.join(map(quote, unknown[:10]))}; {known}")
    try:
        # A null comes through as None, which the caller takes for "the default".
        nulls = dict.fromkeys(name for name, value in given.items() if value is None)
        return nulls | checker.load({name: value for name, value in given.items() if name not in nulls})
    except ValidationError as error:
        problems = error.normalized_messages().items()
        raise Unusable("; ".join(f"{name} {texts[0]}, not {quote(given[name])}" for name, texts in problems)) from None


@cache
def _instance(schema: type[Schema]) -> Schema:
    return schema()
