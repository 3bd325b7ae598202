"""Reading a stream's alerts, and giving a verdict."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress

import gevent

from amiss.errors import NoRoom, NotFound, Refusal
from amiss.records.cells import quote
from amiss.records.pacing import in_pieces, paced
from amiss.records.times import iso_seconds
from amiss.store.catalog import Page
from amiss.usecases.engine import key_charts, verdicts, views
from amiss.usecases.engine.alerts import ADAPTED, SILENCE, key_digest
from amiss.usecases.engine.verdicts import Verdict
from amiss.usecases.replies import Document, to_json
from amiss.usecases.streams import scopes
from amiss.usecases.streams.operations import operation
from amiss.usecases.streams.owner import Owner
from amiss.usecases.streams.routing import Streams

_CURRENT_AT_A_TIME = 500
_QUICK_SECONDS = 2


def list_alerts(
    streams: Streams, name: str, page: Page, since: float = -math.inf, until: float = math.inf, **wanted: str
) -> Document:
    """`wanted` may have a `key`, `state`, `severity` and `incident`. An alert need only overlap the range of time."""

    def is_wanted(alert: Document) -> bool:
        if any(alert[part] != value for part, value in wanted.items()) or (given and alert["incident"] not in given):
            return False
        return iso_seconds(alert["time"]) <= until and not iso_seconds(alert["closed_time"]) < since

    streams.read(name)
    digest, given = key_digest(wanted["key"]) if "key" in wanted else None, None
    if (asked := wanted.pop("incident", None)) is not None:
        incident = scopes.find(streams, [asked]).get(asked)
        given = incident.parts[name].ids if incident and name in incident.parts else [asked]
    found, cursor = streams.alerts.page(name, page, is_wanted, wanted.get("state"), digest, given)
    add_current(streams, name, found)
    return {"alerts": scopes.after_merges(streams, found), "next": cursor}


@operation(changes=False)
def get(owner: Owner, alert_id: str) -> bytes:
    engine, followed = owner.engine, owner.followed
    alert, stretch = _stored(owner, alert_id)
    return to_json(_as_it_stands(owner, alert) | {"records": key_charts.of_alert(engine, alert, stretch, followed)})


@operation(changes=True)
def give_verdict(owner: Owner, alert_id: str, verdict: Verdict) -> bytes:
    judged = verdicts.give_verdict(owner.engine, *_stored(owner, alert_id), verdict, owner.now)
    return to_json(_as_it_stands(owner, judged))


@operation(changes=True)
def give_verdicts(owner: Owner, alert_ids: list[str], verdict: Verdict) -> None:
    """To those that are still kept."""
    for alert_id in paced(alert_ids):
        alert, stretch = owner.context.alerts.get(owner.name, alert_id)
        if alert:
            verdicts.give_verdict(owner.engine, alert, stretch, verdict, owner.now)


def _as_it_stands(owner: Owner, alert: Document) -> Document:
    return scopes.after_merges(owner.context, views.with_current(owner.engine, [alert], owner.followed))[0]


def _stored(owner: Owner, alert_id: str) -> tuple[Document, bytes]:
    alert, stretch = owner.context.alerts.get(owner.name, alert_id)
    if alert is None:
        raise NotFound(
            f"stream {owner.name!r} has no alert {quote(alert_id)}; GET /v1/streams/{owner.name}/alerts lists its own"
        )
    return alert, stretch


def add_current(streams: Streams, name: str, alerts: Sequence[Document], also_adapted: bool = False) -> None:
    """Only the owner knows a key's latest record. A notification also tells where an adapted key now stands."""
    wanted = (
        alert
        for alert in alerts
        if alert["kind"] != SILENCE and (alert["state"] == "open" or (also_adapted and alert["reason"] == ADAPTED))
    )
    with suppress(NoRoom):  # The alerts of a stream that cannot be loaded are still listed.
        for some in in_pieces(wanted, _CURRENT_AT_A_TIME):
            for alert, current in zip(some, streams.ask(name, _current, some), strict=True):
                alert["current"] = current


def add_current_if_quick(
    streams: Streams, by_stream: Mapping[str, Sequence[Document]], also_adapted: bool = False
) -> None:
    """A page must not wait for a stream that is busy or being loaded. It then has the values of the opening."""

    def add(name: str) -> None:
        with suppress(Refusal):
            add_current(streams, name, by_stream[name], also_adapted)

    gevent.joinall([gevent.spawn(add, name) for name in by_stream], _QUICK_SECONDS)


@operation(changes=False)
def _current(owner: Owner, alerts: list[Document]) -> list[list[Document] | None]:
    seen = views.with_current(owner.engine, alerts, owner.followed)
    return [_levels(owner, each) if each["reason"] == ADAPTED else each.get("current") for each in seen]


def _levels(owner: Owner, alert: Document) -> list[Document] | None:
    """A closed alert's fields, with the values of its key's latest record."""
    if (row := owner.engine.ledger.keys.rows.get(alert["key"])) is None:
        return None
    latest = views.latest(owner.engine, row, row + 1, owner.followed)
    values = dict(zip(latest.fields, latest.value.ravel().tolist(), strict=False))
    return [
        each | {"value": values[each["name"]]}
        for each in alert["fields"]
        if values.get(each["name"], math.nan) > -math.inf
    ]
