"""Streams: live telemetry, learned per key, with alerts that open and close."""

import hashlib
import math

from flask import Blueprint

from amiss.errors import Unusable
from amiss.records.pacing import slices
from amiss.settings import MIB, Limits
from amiss.usecases.engine.definition import Definition
from amiss.usecases.engine.intake import Intake, names_in, take_in
from amiss.usecases.engine.verdicts import Verdict
from amiss.usecases.prometheus.client import Prometheus
from amiss.usecases.replies import Document
from amiss.usecases.streams import alerts, feeding, incidents, keys, managing
from amiss.web import examples, metrics
from amiss.web.auth import Role
from amiss.web.endpoints import Call, Operation, endpoint
from amiss.web.etags import IF_MATCH, IF_NONE_MATCH, condition_of, tagged
from amiss.web.reply import Reply
from amiss.web.schemas import forecasts, peers
from amiss.web.schemas import streams as schemas
from amiss.web.schemas.common import Paging

blueprint = Blueprint("streams", __name__)
_STREAM = "/v1/streams/<name>"


@endpoint(
    blueprint,
    "PUT",
    _STREAM,
    Operation(
        Role.ADMIN,
        {201: schemas.Stream, 200: schemas.Stream},
        document=(schemas.StreamSettings, examples.STREAM),
        headers=IF_MATCH | IF_NONE_MATCH,
    ),
)
def put_stream(call: Call, name: str) -> Reply:
    """Create a stream, or change its settings."""
    changes, access = call.document_options(), call.service.settings.prometheus
    if access and changes.get("query"):
        Prometheus(access, call.limits).check(changes["query"])
    stream, etag, created = managing.put(call.service.streams, name, changes, _has_prometheus(call), condition_of(call))
    return tagged(stream, etag, 201 if created else 200)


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
    body, streams = call.body(), call.service.streams
    table, options = call.records(
        body, lambda: names_in(streams.likely_definition(name) or streams.read(name).definition)
    )
    key, digest = call.environ.get("HTTP_IDEMPOTENCY_KEY", ""), b""
    if key:
        asked = sorted((options | call.options()).items())  # With those that reading the body has used up.
        digest = _digest(repr(asked).encode(), body)
    fields, exclude, unused = options.pop("fields", None), options.pop("exclude", ()), [table]

    def read(definition: Definition, limits: Limits, now: float) -> Intake:
        # Taking a table in gives its arrays the stream's names, so another try needs the body read again.
        fresh = unused.pop() if unused else call.records(body, lambda: names_in(definition))[0]
        return take_in(fresh, definition, limits, now, fields, exclude)

    fed = feeding.feed(call.service.streams, name, read, replying=True, idempotency_key=key, digest=digest, **options)
    metrics.count_records("stream", fed.tally)
    return fed.reply


@endpoint(blueprint, "GET", "/v1/streams", Operation(Role.SCORING, {200: schemas.StreamList}, Paging))
def list_streams(call: Call) -> Document:
    """List the streams."""
    return managing.list_streams(call.service.streams, call.page()[0], _has_prometheus(call))


@endpoint(blueprint, "GET", _STREAM, Operation(Role.SCORING, {200: schemas.Stream}))
def get_stream(call: Call, name: str) -> Reply:
    """Read a stream's settings and counts. The reply's `ETag` stands for the settings."""
    return tagged(*managing.get(call.service.streams, name, _has_prometheus(call)))


@endpoint(blueprint, "DELETE", _STREAM, Operation(Role.ADMIN, {204: None}, headers=IF_MATCH))
def delete_stream(call: Call, name: str) -> None:
    """Delete a stream with its keys and alerts."""
    call.service.streams.ask(name, managing.delete, *condition_of(call))


@endpoint(blueprint, "GET", f"{_STREAM}/keys", Operation(Role.SCORING, {200: schemas.KeyList}, schemas.KeyPaging))
def list_keys(call: Call, name: str) -> bytes:
    """List a stream's keys."""
    page, options = call.page()
    return call.service.streams.ask(name, keys.list_keys, *page, options)


@endpoint(blueprint, "GET", f"{_STREAM}/key", Operation(Role.SCORING, {200: schemas.Key}, schemas.KeyRange))
def get_key(call: Call, name: str) -> bytes:
    """Read one key's records, scores and expected range: the latest, or those of a range of time."""
    check_range(options := call.options())
    return call.service.streams.ask(name, keys.get, options.get("key", ""), options.get("since"), options.get("until"))


@endpoint(
    blueprint,
    "GET",
    f"{_STREAM}/forecast",
    Operation(Role.SCORING, {200: forecasts.Forecast}, forecasts.ForecastOptions),
)
def get_forecast(call: Call, name: str) -> bytes:
    """Forecast one key's fields, with a band for single records, and tell when each will reach its limit."""
    options = call.options()
    horizon, level = options.get("horizon", forecasts.HORIZON), options.get("level", forecasts.LEVEL)
    if horizon > forecasts.LONGEST_HORIZON:
        raise Unusable(f"horizon must be at most two weeks, which is {forecasts.LONGEST_HORIZON} seconds")
    return call.service.streams.ask(name, keys.forecast, options.get("key", ""), horizon, level)


@endpoint(blueprint, "GET", f"{_STREAM}/peers", Operation(Role.SCORING, {200: peers.KeyAmongPeers}, schemas.KeyRange))
def get_peers(call: Call, name: str) -> bytes:
    """Read one key's values beside the median and the range of its peers': the latest, or those of a range of time."""
    check_range(options := call.options())
    asked = options.get("key", ""), options.get("since"), options.get("until")
    return call.service.streams.ask(name, keys.among_peers, *asked)


@endpoint(blueprint, "DELETE", f"{_STREAM}/key", Operation(Role.ADMIN, {204: None}, schemas.KeyOption))
def forget_key(call: Call, name: str) -> None:
    """Forget one key, and close its alerts."""
    call.service.streams.ask(name, keys.forget, call.options().get("key", ""))


@endpoint(blueprint, "GET", f"{_STREAM}/alerts", Operation(Role.SCORING, {200: schemas.AlertList}, schemas.AlertPaging))
def list_alerts(call: Call, name: str) -> Document:
    """List a stream's alerts, newest first."""
    page, options = call.page()
    check_range(options)
    return alerts.list_alerts(call.service.streams, name, page, **options)


@endpoint(blueprint, "GET", f"{_STREAM}/alerts/<alert_id>", Operation(Role.SCORING, {200: schemas.AlertDetail}))
def get_alert(call: Call, name: str, alert_id: str) -> bytes:
    """Read an alert, with its key's records from before it opened to after it closed."""
    return call.service.streams.ask(name, alerts.get, alert_id)


@endpoint(
    blueprint,
    "PATCH",
    f"{_STREAM}/alerts/<alert_id>",
    Operation(Role.ADMIN, {200: schemas.Alert}, document=(schemas.VerdictBody, {"verdict": "real"})),
)
def give_verdict(call: Call, name: str, alert_id: str) -> bytes:
    """Say whether an alert was noise, was real, or is the new normal. Its key learns from that."""
    return call.service.streams.ask(name, alerts.give_verdict, alert_id, verdict_of(call))


@endpoint(
    blueprint,
    "GET",
    f"{_STREAM}/incidents",
    Operation(Role.SCORING, {200: schemas.IncidentList}, schemas.IncidentPaging),
)
def list_incidents(call: Call, name: str) -> Document:
    """List the incidents that a stream's alerts are in, newest first, with its own alerts alone."""
    page, options = call.page()
    return incidents.list_of_stream(call.service.streams, name, page, **options)


def verdict_of(call: Call) -> Verdict:
    if not (verdict := call.document_options().get("verdict")):
        raise Unusable('verdict is missing; send {"verdict": "noise"}, or "real" or "normal"')
    return verdict


def check_range(options: Document) -> None:
    if options.get("since", -math.inf) > options.get("until", math.inf):
        raise Unusable("since must not be after until")


def _digest(options: bytes, body: bytes) -> bytes:
    digest = hashlib.sha256(options)
    for piece in slices(len(body), MIB):
        digest.update(body[piece])
    return digest.digest()


def _has_prometheus(call: Call) -> bool:
    return call.service.settings.prometheus is not None
