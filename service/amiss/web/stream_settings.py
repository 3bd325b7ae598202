"""A stream's settings as a file holds them, and what changing them would do."""

from contextlib import suppress

from flask import Blueprint

from amiss.errors import Forbidden
from amiss.usecases.prometheus.client import Prometheus
from amiss.usecases.replies import Document
from amiss.usecases.streams import previews
from amiss.web.auth import Role
from amiss.web.endpoints import Call, Operation, endpoint
from amiss.web.etags import tagged
from amiss.web.reply import Reply
from amiss.web.schemas import stream_settings as schemas
from amiss.web.schemas.streams import StreamSettings

blueprint = Blueprint("settings", __name__)
_STREAM = "/v1/streams/<name>"


@endpoint(blueprint, "GET", f"{_STREAM}/settings", Operation(Role.SCORING, {200: StreamSettings}))
def get_settings(call: Call, name: str) -> Reply:
    """Read the settings that differ from their defaults, without what the records have settled."""
    definition = call.service.streams.read(name).definition
    return tagged(definition.settings.chosen(), definition.etag)


@endpoint(
    blueprint,
    "POST",
    f"{_STREAM}/preview",
    Operation(Role.SCORING, {200: schemas.Preview}, document=(StreamSettings, {"fields": ["cpu"]})),
)
def preview_settings(call: Call, name: str) -> Document:
    """Tell what a PUT of these settings would change, and what the stream would forget. Nothing is changed."""
    preview = previews.preview(call.service.streams, name, call.document_options())
    query = next((change["new"] for change in preview["changes"] if change["setting"] == "query"), None)
    if query and (access := call.service.settings.prometheus):
        with suppress(Forbidden):  # A scoring key may not put queries to the operator's Prometheus.
            call.service.guard.admit(call.environ, Role.ADMIN)
            Prometheus(access, call.limits).check(query)
    return preview


@endpoint(blueprint, "GET", f"{_STREAM}/matches", Operation(Role.SCORING, {200: schemas.Matches}, schemas.MatchOption))
def count_matches(call: Call, name: str) -> Document:
    """Count the keys that the `match` of a rule or a quiet time would take."""
    return call.service.streams.ask(name, previews.count_matches, call.options().get("match", "*"))
