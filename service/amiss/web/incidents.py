"""Incidents: what is going wrong over all the streams of a scope, and which of that pages."""

from flask import Blueprint

from amiss.errors import Unusable
from amiss.usecases import events
from amiss.usecases.replies import Document
from amiss.usecases.streams import changes, incidents, review
from amiss.web.auth import Role
from amiss.web.endpoints import Call, Operation, endpoint
from amiss.web.schemas import incidents as schemas
from amiss.web.schemas.streams import IncidentList, IncidentPaging, VerdictBody
from amiss.web.streams import check_range, verdict_of

blueprint = Blueprint("incidents", __name__)
_INCIDENT = "/v1/incidents/<incident_id>"


@endpoint(blueprint, "GET", "/v1/incidents", Operation(Role.SCORING, {200: IncidentList}, schemas.IncidentFilters))
def list_all_incidents(call: Call) -> Document:
    """List the incidents of all streams, latest first."""
    page, options = call.page()
    check_range(options)
    return incidents.list_incidents(call.service.streams, page, **options)


@endpoint(blueprint, "GET", _INCIDENT, Operation(Role.SCORING, {200: schemas.IncidentDetail}))
def get_incident(call: Call, incident_id: str) -> Document:
    """Read an incident, with its suspects and the events around it."""
    return incidents.get(call.service.streams, incident_id, call.service.settings.url)


@endpoint(
    blueprint,
    "PATCH",
    _INCIDENT,
    Operation(Role.ADMIN, {200: schemas.IncidentDetail}, document=(VerdictBody, {"verdict": "real"})),
)
def judge_incident(call: Call, incident_id: str) -> Document:
    """Give one verdict to all of an incident's alerts."""
    return incidents.give_verdict(call.service.streams, incident_id, verdict_of(call), call.service.settings.url)


@endpoint(blueprint, "GET", f"{_INCIDENT}/alerts", Operation(Role.SCORING, {200: schemas.Alerts}, IncidentPaging))
def list_alerts_of_incident(call: Call, incident_id: str) -> Document:
    """List an incident's alerts: the critical ones first, and then by surprise."""
    page, options = call.page()
    return incidents.list_alerts(call.service.streams, incident_id, page, **options)


@endpoint(blueprint, "GET", "/v1/changes", Operation(Role.SCORING, {200: schemas.Changes}, schemas.ChangeFilters))
def list_changes(call: Call) -> Document:
    """List the keys that were farthest from their baselines in a time, alerting or not, the likeliest cause first."""
    check_range(options := call.options())
    return changes.list_changes(call.service.streams, **options)


@endpoint(
    blueprint,
    "POST",
    "/v1/events",
    Operation(Role.SCORING, {201: schemas.Event}, document=(schemas.NewEvent, {"text": "Deployed checkout 2.4"})),
)
def add_event(call: Call) -> Document:
    """Note an event, such as a deploy, to be shown beside the incidents of its scope."""
    if not (event := call.document_options()).get("text"):
        raise Unusable('text is missing; send {"text": "Deployed checkout 2.4"}')
    return events.add(call.service.streams.events, **event)


@endpoint(blueprint, "GET", "/v1/events", Operation(Role.SCORING, {200: schemas.EventList}, schemas.ScopedRange))
def list_events(call: Call) -> Document:
    """List the events, latest first."""
    page, options = call.page()
    check_range(options)
    return events.list_events(call.service.streams.events, page, **options)


@endpoint(blueprint, "GET", "/v1/review", Operation(Role.SCORING, {200: schemas.Review}, schemas.ScopedRange))
def get_review(call: Call) -> Document:
    """Count each stream's pages, incidents, alerts and verdicts. Without `since`, those of the last week."""
    page, options = call.page()
    check_range(options)
    return review.review(call.service.streams, page, **options)
