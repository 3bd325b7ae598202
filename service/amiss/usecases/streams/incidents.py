"""Reading incidents, and giving one a verdict. Its scope says which streams it is in, and they have its alerts."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from operator import itemgetter
from typing import NamedTuple

from amiss.errors import NotFound
from amiss.records.cells import quote
from amiss.records.pacing import in_pieces
from amiss.records.times import iso_time
from amiss.store.alerts import ALERTS_OF_AN_INCIDENT, Summary, first_page, rank_of
from amiss.store.catalog import Page
from amiss.usecases.engine.verdicts import Verdict
from amiss.usecases.incidents import wording
from amiss.usecases.incidents.correlator import Event
from amiss.usecases.incidents.incident import Incident, Member, Part
from amiss.usecases.incidents.suspects import suspects_of
from amiss.usecases.replies import Document
from amiss.usecases.streams import alerts, scopes
from amiss.usecases.streams.routing import Streams

_EVENTS_BEFORE_SECONDS = 1800
_MOST_EVENTS = 50
_AT_A_TIME = 100
_JUDGED_AT_A_TIME = 200
_NOT_KEPT = "Whether it paged is not known, because its alerts have outlasted that record."


class _Found(NamedTuple):
    incident: Incident
    summaries: list[tuple[str, Summary]]
    """Each with its stream."""

    @property
    def is_open(self) -> bool:
        return any(summary.open_count for _, summary in self.summaries)


def list_incidents(
    streams: Streams,
    paging: Page,
    state: str | None = None,
    page: bool | None = None,
    scope: str | None = None,
    since: float = -math.inf,
    until: float | None = None,
) -> Document:
    """An incident need only overlap the range of time."""
    wanted = (
        each
        for each in streams.incidents.listed(paging.cursor, until, state == "open", bool(page))
        if page in (None, each.pages) and scope in (None, each.scope)
        if (state != "closed" if each.closed_time is None else each.closed_time >= since)
    )

    def found() -> Iterator[tuple[str, _Found]]:
        for some in in_pieces(wanted, min(paging.limit + 1, _AT_A_TIME)):
            kept = scopes.find(streams, (each.id for each in some))
            by_id = {each.incident.id: each for each in _with_summaries(streams, kept.values()) if each.summaries}
            yield from ((each.cursor, by_id[each.id]) for each in some if each.id in by_id)

    listed, cursor = first_page(paging.limit, found())
    return {"incidents": _listed(streams, listed), "next": cursor}


def list_of_stream(streams: Streams, name: str, page: Page, state: str | None = None) -> Document:
    """With the counts and the alerts of this stream alone."""

    def found() -> Iterator[tuple[str, _Found]]:
        for places in streams.alerts.incident_ids(name, page, state):
            kept = scopes.find(streams, places.values())
            incidents = {each: kept[each] for each in places.values() if each in kept and name in kept[each].parts}
            for each in places.values():
                incidents.setdefault(each, Incident(each, scope, 0, 0, parts={name: Part([each])}, why=_NOT_KEPT))
            by_id = {each.incident.id: each for each in _with_summaries(streams, incidents.values(), name)}
            for place, given in places.items():
                whole = by_id[incidents[given].id]
                # Incidents that were merged are one, which is listed in the place of the oldest.
                own = [each.id for _, each in whole.summaries if state != "open" or each.open_count]
                if given == min(own, default=None) and not (state == "closed" and whole.is_open):
                    yield place, whole

    scope = streams.read(name).definition.settings.scope
    listed, cursor = first_page(page.limit, found())
    return {"incidents": _listed(streams, listed), "next": cursor}


def get(streams: Streams, incident_id: str, url: str) -> Document:
    """`url` is where people reach the console."""
    incident = _kept(streams, incident_id)
    text, described = message(streams, "page", incident, url)
    return described | {"merged_into": None if incident.id == incident_id else incident.id, "text": text}


def describe(streams: Streams, incident: Incident) -> Document:
    """With its suspects and events."""
    (described,) = _described(streams, _with_summaries(streams, [incident]))
    until = math.inf if incident.closed_time is None else incident.closed_time
    events = (each for _, each in streams.events.between(incident.time - _EVENTS_BEFORE_SECONDS, until))
    return described | {"events": [each for each in events if each["scope"] == incident.scope][::-1][:_MOST_EVENTS]}


def link(url: str, incident_id: str) -> str:
    return f"{url}/#/incidents/{incident_id}"


def list_alerts(streams: Streams, incident_id: str, page: Page, state: str | None = None) -> Document:
    incident = _kept(streams, incident_id)
    every = _worst_first(streams, incident, page.cursor, min(page.limit + 1, 1000))
    found, cursor = first_page(page.limit, (each for each in every if state in (None, each[1]["state"])))
    _add_current(streams, found)
    return {"alerts": found, "next": cursor}


def give_verdict(streams: Streams, incident_id: str, verdict: Verdict, url: str) -> Document:
    """The streams take it in turn. If one fails, the call can be made again: a repeated verdict changes nothing."""
    incident = _kept(streams, incident_id)
    for stream, part in incident.parts.items():
        ids = sorted(alert["id"] for _, alert in streams.alerts.worst_first(stream, part.ids, None, 1000))
        for some in in_pieces(ids, _JUDGED_AT_A_TIME):
            streams.ask(stream, alerts.give_verdicts, some, verdict)
    scopes.note_verdict(streams, incident.id, verdict)
    return get(streams, incident_id, url)


def message(streams: Streams, event: Event, incident: Incident, url: str) -> tuple[str, Document]:
    """What to tell people of an incident that pages, and the incident as `get` gives it."""
    described, heading = describe(streams, incident), ""
    if event == "worse":
        heading = f"Worse: {described['title']}"
    elif event == "end":
        words, member = wording.ending_of(incident)
        heading = f"{words}: {_last_word(streams, member) if member else described['title']}"
    return wording.page_text(described, link(url, incident.id), heading, is_over=event == "end"), described


def _last_word(streams: Streams, member: Member) -> str:
    alert = _alerts_of(streams, [member])[member.alert]
    alerts.add_current_if_quick(streams, {member.stream: [alert]}, also_adapted=True)
    return wording_of(streams, member.stream).describe(alert).summary


def wording_of(streams: Streams, name: str) -> wording.Wording:
    with suppress(NotFound):
        return wording.Wording(name, streams.read(name).definition)
    return wording.Wording(name)


def _kept(streams: Streams, incident_id: str) -> Incident:
    if incident := scopes.find(streams, [incident_id]).get(incident_id):
        return incident
    raise NotFound(f"there is no incident {quote(incident_id)}; GET /v1/incidents lists those that are kept")


def _worst_first(streams: Streams, incident: Incident, cursor: str | None, step: int) -> Iterator[tuple[str, Document]]:
    def of(stream: str, part: Part) -> Iterator[tuple[str, Document]]:
        for place, alert in streams.alerts.worst_first(stream, part.ids, cursor, step):
            yield place, alert | {"stream": stream, "incident": incident.id}

    return heapq.merge(*(of(*each) for each in incident.parts.items()), key=itemgetter(0), reverse=True)


def _with_summaries(streams: Streams, incidents: Iterable[Incident], only: str | None = None) -> list[_Found]:
    found = {each.id: _Found(each, []) for each in incidents}
    asked: defaultdict[str, dict[str, _Found]] = defaultdict(dict)
    for each in found.values():
        for stream in [only] if only else each.incident.parts:
            asked[stream] |= dict.fromkeys(each.incident.parts[stream].ids, each)
    for stream, by_id in asked.items():
        for given, summary in streams.alerts.summaries(stream, list(by_id)).items():
            by_id[given].summaries.append((stream, summary))
    return list(found.values())


def _listed(streams: Streams, found: Sequence[_Found]) -> list[Document]:
    described = _described(streams, found, only_titles=True)
    for each in described:
        del each["suspects"]
    return described


def _described(streams: Streams, found: Sequence[_Found], only_titles: bool = False) -> list[Document]:
    """Each stream is read, and its owner asked, once for all of them."""
    described = list(map(_counted, found))
    suspects = [suspects_of(each.incident) for each in found]
    suspects = [_going_on(some)[:1] for some in suspects] if only_titles else suspects
    of_suspects = _alerts_of(streams, [member for some in suspects for member in some])
    _add_current(streams, [*of_suspects.values(), *(alert for each in described for alert in each["alerts"])])
    named = {name for each in described for name in each["streams"]} | {each["stream"] for each in of_suspects.values()}
    wordings = {name: wording_of(streams, name) for name in named}
    for each, members in zip(described, suspects, strict=True):
        each["suspects"] = [wording.suspect(one, of_suspects[one.alert], wordings[one.stream]) for one in members]
        titled = [of_suspects[one.alert] for one in _going_on(members)] or each["alerts"]
        each["title"] = wordings[titled[0]["stream"]].describe(titled[0]).summary if titled else ""
    return described


def _going_on(members: list[Member]) -> list[Member]:
    """The title of an open incident must not be of a key that has recovered."""
    return [each for each in members if not each.reason] or members


def _counted(found: _Found) -> Document:
    incident, summaries = found.incident, [summary for _, summary in found.summaries]
    counts = {
        name: sum(getattr(each, name) for each in summaries) for name in ("alert_count", "open_count", "critical_count")
    }
    if not summaries:  # Its streams have been deleted, and their alerts with them.
        critical = sum(member.critical for member in incident.members.values())
        counts |= {"alert_count": incident.alert_count, "critical_count": critical}
    worst = (
        alert | {"stream": stream, "incident": incident.id} for stream, each in found.summaries for alert in each.alerts
    )
    first = min((each.first for each in summaries), key=itemgetter("id"), default={})
    is_kept = incident.alert_count > 0
    return {
        "id": incident.id,
        "state": "open" if counts["open_count"] else "closed",
        "scope": incident.scope,
        "streams": list(incident.parts),
        "page": incident.pages,
        "why": incident.why,
        "time": iso_time(incident.time) if is_kept else first["time"],
        "opened_at": first.get("opened_at"),
        "paged_time": None if incident.paged_time is None else iso_time(incident.paged_time),
        "closed_time": iso_time(incident.last_change) if is_kept and not incident.open_count else None,
        "severity": "critical" if counts["critical_count"] else "warning",
        **counts,
        "verdict": incident.verdict,
        "merged_into": None,
        "alerts": list(islice(sorted(worst, key=rank_of, reverse=True), ALERTS_OF_AN_INCIDENT)),
    }


def _alerts_of(streams: Streams, members: Sequence[Member]) -> dict[str, Document]:
    """By id. For an alert that its stream no longer keeps, the incident's own memory of it stands in."""
    by_stream, found = defaultdict(list), {}
    for member in members:
        by_stream[member.stream].append(member)
    for stream, some in by_stream.items():
        for member, alert in zip(some, streams.alerts.documents(stream, [each.alert for each in some]), strict=True):
            found[member.alert] = (alert or wording.as_alert(member) | {"state": "closed"}) | {"stream": stream}
    return found


def _add_current(streams: Streams, listed: Iterable[Document]) -> None:
    by_stream = defaultdict(list)
    for alert in listed:
        by_stream[alert["stream"]].append(alert)
    alerts.add_current_if_quick(streams, by_stream)
