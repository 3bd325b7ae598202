"""Series: from Prometheus and OpenTelemetry into a stream, and their bands back out."""

import zlib
from collections.abc import Iterable, Iterator

from flask import Blueprint
from google.protobuf.json_format import MessageToJson
from google.protobuf.message import Message
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceResponse
from werkzeug.http import parse_accept_header

from amiss.errors import Refusal, Unsupported
from amiss.records.otlp.metrics_pb2 import Status
from amiss.records.prometheus import exposition
from amiss.records.prometheus.remote_write import check_protocol
from amiss.records.protobuf import MEDIA_TYPE as PROTOBUF
from amiss.usecases.prometheus import bands, pushing
from amiss.web import metrics, problems
from amiss.web.auth import Role
from amiss.web.body import content_type_of, read_raw_body
from amiss.web.endpoints import Call, Operation, endpoint
from amiss.web.reply import Reply
from amiss.web.schemas.streams import FeedModes

blueprint = Blueprint("series", __name__)
_STREAM = "/v1/streams/<name>"
_JSON = "application/json"
_OTLP = (PROTOBUF, _JSON)


@endpoint(
    blueprint,
    "POST",
    f"{_STREAM}/prometheus",
    Operation(Role.SCORING, {204: None}, FeedModes, binary={PROTOBUF: FeedModes}),
)
def remote_write(call: Call, name: str) -> None:
    """Feed a stream by Prometheus remote write 1.0. Each series is a key."""
    media_type, parameters = content_type_of(call.environ)
    check_protocol(media_type, parameters, call.environ.get("HTTP_CONTENT_ENCODING", ""))
    tally = pushing.write(call.service.streams, name, read_raw_body(call.environ, call.limits), **call.options())
    metrics.count_records("prometheus", tally)


@endpoint(
    blueprint,
    "POST",
    f"{_STREAM}/otlp/v1/metrics",
    Operation(Role.SCORING, {200: _OTLP}, FeedModes, binary=dict.fromkeys(_OTLP, FeedModes), refusals=_OTLP),
)
def otlp_metrics(call: Call, name: str) -> Reply:
    """Feed a stream by OTLP over HTTP. The reply is OTLP's own message, in the request's encoding."""
    media_type, _ = content_type_of(call.environ)
    if media_type not in _OTLP:
        raise Unsupported(f"OTLP over HTTP is {PROTOBUF} or {_JSON}, not {media_type!r}; gRPC is not served")
    try:
        exported = pushing.export(call.service.streams, name, call.body(), media_type == _JSON, **call.options())
    except Refusal as refusal:
        return _as_status(call, refusal, media_type)
    metrics.count_records("otlp", exported.tally)
    response = ExportMetricsServiceResponse()
    if exported.rejected:
        response.partial_success.rejected_data_points = exported.rejected
        response.partial_success.error_message = exported.cause or ""
    return _encoded(200, response, media_type)


def _encoded(status: int, message: Message, media_type: str) -> Reply:
    body = MessageToJson(message, indent=None).encode() if media_type == _JSON else message.SerializeToString()
    return Reply(status, body, media_type)


def _as_status(call: Call, refusal: Refusal, media_type: str) -> Reply:
    """OTLP's senders look for the cause in a message of its own."""
    with call.app.request_context(call.environ):
        problem = problems.respond_with_problem(refusal)
    reply = _encoded(problem.status_code, Status(message=problem.get_json()["detail"]), media_type)
    reply.headers += [("Retry-After", seconds) for seconds in problem.headers.getlist("Retry-After")]
    return reply


@endpoint(blueprint, "GET", f"{_STREAM}/metrics", Operation(Role.SCORING, {200: "text/plain"}))
def stream_metrics(call: Call, name: str) -> Reply:
    """Each key's latest value, band and score, for Prometheus to scrape."""
    text = bands.scrape(call.service.streams, name)
    zipped = parse_accept_header(call.environ.get("HTTP_ACCEPT_ENCODING"))["gzip"]
    reply = Reply(200, _gzipped(text) if zipped else text, exposition.MEDIA_TYPE)
    reply.headers += [("Vary", "Accept-Encoding"), *[("Content-Encoding", "gzip")] * bool(zipped)]
    return reply


def _gzipped(pieces: Iterable[bytes]) -> Iterator[bytes]:
    compressor = zlib.compressobj(1, wbits=31)
    yield from map(compressor.compress, pieces)
    yield compressor.flush()
