"""Streams: live telemetry, learned per key, with alerts that open and close."""

import hashlib
from functools import partial

from flask import Blueprint

from amiss.records.prometheus.remote_write import MEDIA_TYPE, check_protocol, read_remote_write
from amiss.usecases.replies import Document
from amiss.usecases.streams import keys, managing
from amiss.usecases.streams.intake import take_in, take_in_series
from amiss.usecases.streams.requests import FeedRequest
from amiss.web import examples, metrics
from amiss.web.auth import Role
from amiss.web.body import content_type_of, read_raw_body
from amiss.web.endpoints import Call, Operation, endpoint
from amiss.web.reply import Reply, json_reply
from amiss.web.schemas import streams as schemas
from amiss.web.schemas.common import Paging

blueprint = Blueprint("streams", __name__)
_STREAM = "/v1/streams/<name>"


@endpoint(
    blueprint,
    "PUT",
    _STREAM,
    Operation(
        Role.ADMIN, {201: schemas.Stream, 200: schemas.Stream}, document=(schemas.StreamSettings, {"key_field": "host"})
    ),
)
def put_stream(call: Call, name: str) -> Reply:
    """Create a stream, or change its settings."""
    stream, created = managing.put(call.service.streams, name, call.document_options())
    return json_reply(stream, 201 if created else 200)


@endpoint(
    blueprint,
    "POST",
    f"{_STREAM}/records",
    Operation(
        Role.SCORING,
        {200: schemas.Verdicts},
        schemas.FeedOptions,
        records=examples.TELEMETRY,
        headers={"Idempotency-Key": "A request repeated under one key gets the same reply, and is learned once."},
    ),
)
def feed_stream(call: Call, name: str) -> bytes:
    """Judge each record on what came before it, then learn from it."""
    body = call.body()
    table, options = call.records(body)
    key, digest = call.environ.get("HTTP_IDEMPOTENCY_KEY", ""), b""
    if key:
        asked = sorted((options | call.options()).items())  # With those that reading the body has used up.
        digest = hashlib.sha256(repr(asked).encode() + body).digest()
    intake = partial(take_in, table, fields=options.pop("fields", None), exclude=options.pop("exclude", ()))
    fed = call.service.feeder.feed(name, FeedRequest(intake, table.size, key, digest, **options))
    metrics.count_records("stream", fed.tally)
    return fed.reply()


@endpoint(
    blueprint,
    "POST",
    f"{_STREAM}/prometheus",
    Operation(Role.SCORING, {204: None}, schemas.FeedModes, binary={MEDIA_TYPE: schemas.FeedModes}),
)
def remote_write(call: Call, name: str) -> None:
    """Feed a stream by Prometheus remote write 1.0. Each series is a key."""
    media_type, parameters = content_type_of(call.environ)
    check_protocol(media_type, parameters, call.environ.get("HTTP_CONTENT_ENCODING", ""))
    batch = read_remote_write(read_raw_body(call.environ, call.limits), call.limits)
    request = FeedRequest(
        partial(take_in_series, batch), len(batch.keys), ends_keys=bool(batch.ended_keys), **call.options()
    )
    fed = call.service.feeder.feed(name, request)
    metrics.count_records("prometheus", fed.tally)


@endpoint(blueprint, "GET", "/v1/streams", Operation(Role.SCORING, {200: schemas.StreamList}, Paging))
def list_streams(call: Call) -> Document:
    """List the streams."""
    return managing.list_streams(call.service.streams, call.page()[0])


@endpoint(blueprint, "GET", _STREAM, Operation(Role.SCORING, {200: schemas.Stream}))
def get_stream(call: Call, name: str) -> Document:
    """Read a stream's settings and counts."""
    return managing.get(call.service.streams, name)


@endpoint(blueprint, "DELETE", _STREAM, Operation(Role.ADMIN, {204: None}))
def delete_stream(call: Call, name: str) -> None:
    """Delete a stream with its keys and alerts."""
    managing.delete(call.service.streams, call.service.alerts, name)


@endpoint(blueprint, "GET", f"{_STREAM}/keys", Operation(Role.SCORING, {200: schemas.KeyList}, schemas.KeyPaging))
def list_keys(call: Call, name: str) -> Document:
    """List a stream's keys."""
    page, options = call.page()
    return keys.list_keys(call.service.streams, name, page, **options)


@endpoint(blueprint, "GET", f"{_STREAM}/key", Operation(Role.SCORING, {200: schemas.Key}, schemas.KeyOption))
def get_key(call: Call, name: str) -> Document:
    """Read one key's recent records, scores and expected range."""
    return keys.get(call.service.streams, name, **call.options())


@endpoint(blueprint, "DELETE", f"{_STREAM}/key", Operation(Role.ADMIN, {204: None}, schemas.KeyOption))
def forget_key(call: Call, name: str) -> None:
    """Forget one key, and close its alerts."""
    keys.forget(call.service.streams, name, **call.options())


@endpoint(blueprint, "GET", f"{_STREAM}/alerts", Operation(Role.SCORING, {200: schemas.AlertList}, schemas.AlertPaging))
def list_alerts(call: Call, name: str) -> Document:
    """List a stream's alerts, newest first."""
    page, options = call.page()
    return managing.list_alerts(call.service.streams, call.service.alerts, name, page, **options)
