"""Reading a stream's alerts and incidents, and giving a verdict."""

import math
from collections.abc import Sequence
from datetime import datetime

from amiss.errors import NotFound
from amiss.records.cells import quote
from amiss.records.pacing import in_pieces
from amiss.store.alerts import Incident
from amiss.store.catalog import Page
from amiss.usecases.engine import verdicts, views
from amiss.usecases.engine.alerts import ANOMALY, key_digest
from amiss.usecases.engine.verdicts import Verdict
from amiss.usecases.replies import Document, to_json
from amiss.usecases.streams.operations import operation
from amiss.usecases.streams.owner import Owner
from amiss.usecases.streams.routing import Streams

_CURRENT_AT_A_TIME = 500


def list_alerts(
    streams: Streams, name: str, page: Page, since: float = -math.inf, until: float = math.inf, **wanted: str
) -> Document:
    """`wanted` may have a `key`, `state`, `severity` and `incident`. An alert need only overlap the range of time."""

    def is_wanted(alert: Document) -> bool:
        if any(alert[part] != value for part, value in wanted.items()):
            return False
        return _seconds(alert["time"]) <= until and (
            not alert["closed_time"] or _seconds(alert["closed_time"]) >= since
        )

    streams.read(name)
    digest = key_digest(wanted["key"]) if "key" in wanted else None
    found, cursor = streams.alerts.page(name, page, is_wanted, wanted.get("state"), digest, wanted.get("incident"))
    _add_current(streams, name, found)
    return {"alerts": found, "next": cursor}


def list_incidents(streams: Streams, name: str, page: Page, state: str | None = None) -> Document:
    streams.read(name)
    found, cursor = streams.alerts.incident_page(name, page, state)
    _add_current(streams, name, [alert for incident in found for alert in incident.alerts])
    return {"incidents": list(map(_describe, found)), "next": cursor}


@operation(changes=False)
def get(owner: Owner, alert_id: str) -> bytes:
    engine, followed = owner.engine, owner.followed
    alert, stretch = _stored(owner, alert_id)
    return to_json(
        views.with_current(engine, [alert], followed)[0]
        | {"records": views.alert_records(engine, alert, stretch, followed)}
    )


@operation(changes=True)
def give_verdict(owner: Owner, alert_id: str, verdict: Verdict) -> bytes:
    engine, followed = owner.engine, owner.followed
    judged = verdicts.give_verdict(engine, *_stored(owner, alert_id), verdict, owner.now)
    return to_json(views.with_current(engine, [judged], followed)[0])


def _stored(owner: Owner, alert_id: str) -> tuple[Document, bytes]:
    alert, stretch = owner.context.alerts.get(owner.name, alert_id)
    if alert is None:
        raise NotFound(
            f"stream {owner.name!r} has no alert {quote(alert_id)}; GET /v1/streams/{owner.name}/alerts lists its own"
        )
    return alert, stretch


def _add_current(streams: Streams, name: str, alerts: Sequence[Document]) -> None:
    """Only the owner knows a key's latest record, so only open anomalies need it."""
    still_open = (alert for alert in alerts if alert["state"] == "open" and alert["kind"] == ANOMALY)
    for some in in_pieces(still_open, _CURRENT_AT_A_TIME):
        for alert, current in zip(some, streams.ask(name, _current, some), strict=True):
            alert["current"] = current


@operation(changes=False)
def _current(owner: Owner, alerts: list[Document]) -> list[Document | None]:
    return [alert["current"] for alert in views.with_current(owner.engine, alerts, owner.followed)]


def _describe(incident: Incident) -> Document:
    return {
        "id": incident.id,
        "state": "open" if incident.open_count else "closed",
        "time": incident.first["time"],
        "opened_at": incident.first["opened_at"],
        "severity": "critical" if incident.critical_count else "warning",
        "alert_count": incident.alert_count,
        "open_count": incident.open_count,
        "alerts": incident.alerts,
    }


def _seconds(time: str) -> float:
    return datetime.fromisoformat(time).timestamp()
