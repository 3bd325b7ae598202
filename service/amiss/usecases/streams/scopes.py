"""Reads what some updates need of their scope, runs the pure code of `usecases/incidents`, and stores the result."""

import secrets
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import msgspec

from amiss.errors import Busy
from amiss.store import incidents as stored
from amiss.store.claims import Claim
from amiss.store.incidents import Learned
from amiss.store.lease import Write
from amiss.usecases.incidents.correlator import Correlator, Event, events_of
from amiss.usecases.incidents.grouping import LONGEST_GAP, LONGEST_SPREAD, Grouping
from amiss.usecases.incidents.incident import Incident
from amiss.usecases.incidents.paging import KeyHistory, Paging, StreamHistory
from amiss.usecases.incidents.updates import Change, Source, Update
from amiss.usecases.incidents.usual import Usual
from amiss.usecases.incidents.wording import DELETED
from amiss.usecases.replies import Document
from amiss.usecases.streams.context import Context

Kept = TypeVar("Kept")

PATIENT_SECONDS = 10
_POLL_SECONDS = 0.005
_FORGOTTEN_AT_A_TIME = 500
_BUSY = "other workers keep changing the incidents; try again"


@contextmanager
def claimed(context: Context, seconds: float) -> Iterator[Claim]:
    """A worker's own callers wait in line, so that only one of them polls Redis."""
    deadline = time.monotonic() + seconds
    if not context.incidents_lock.acquire(timeout=seconds):
        raise Busy(_BUSY)
    try:
        with context.incidents.claim() as claim:
            while not claim.take():
                if time.monotonic() > deadline:
                    raise Busy(_BUSY)
                time.sleep(_POLL_SECONDS)
            yield claim
    finally:
        context.incidents_lock.release()


def from_document(document: Document, kind: type[Kept]) -> Kept:
    return msgspec.convert(document, kind, str_keys=True)


def find(context: Context, ids: Iterable[str]) -> dict[str, Incident]:
    """By every id that leads to it, each of these incidents that is kept."""
    found = (from_document(each, Incident) for each in context.incidents.find(ids))
    return {name: each for each in found if not each.rehearsed for name in (each.id, *each.merged)}


def after_merges(context: Context, alerts: Sequence[Document]) -> list[Document]:
    """An alert is stored with the incident that it was given, and shown with the one that it is now in."""
    kept = find(context, {each["incident"] for each in alerts}) if alerts else {}
    return [each | {"incident": kept[each["incident"]].id} if each["incident"] in kept else each for each in alerts]


def read_learned(context: Context, source: Source, updates: Sequence[Update]) -> Learned:
    keys = {each.key for each in updates if each.outage or each.change in (Change.OPENED, Change.JUDGED)}
    return context.incidents.learned(source.scope, source.stream, list(keys))


def read_grouping(
    context: Context, source: Source, updates: Sequence[Update], learned: Learned | None = None
) -> Grouping:
    near = []
    for rehearsed in (False, True):
        if times := [each.time for each in updates if each.change == Change.OPENED and each.rehearsed == rehearsed]:
            near.append((source.scope, rehearsed, times[0] - LONGEST_GAP, times[-1] + LONGEST_GAP + LONGEST_SPREAD))
    found = context.incidents.find({each.incident for each in updates if each.incident}, near)
    usual = (learned or context.incidents.learned(source.scope, source.stream)).scope
    return Grouping(
        (from_document(each, Incident) for each in found), {source.scope: from_document(usual or {}, Usual)}
    )


def applied(
    context: Context, source: Source, updates: Sequence[Update], learned: Learned, now: float, adopted: bool
) -> tuple[list[Write], list[str]]:
    """The writes, and `Correlator.settled`."""
    grouping, stream = read_grouping(context, source, updates, learned), source.stream
    before = {name: each.pages for name, each in grouping.incidents.items()}
    keys = {(stream, key): from_document(each, KeyHistory) for key, each in learned.keys.items()}
    paging = Paging({stream: from_document(learned.stream or {}, StreamHistory)}, keys)
    correlator = Correlator(grouping, paging)
    (correlator.adopt if adopted else correlator.apply)(source, updates)
    writes = list(map(stored.remove, before.keys() - grouping.incidents.keys()))
    for event, incident in correlator.events():
        writes.append(_notification(context, event, incident))
    for incident in correlator.changed:
        writes.append(stored.store(_to_document(incident), now))
        had_quiet_alerts = not all(before.get(each, True) for each in (incident.id, *incident.merged))
        if incident.pages and had_quiet_alerts and not incident.rehearsed:
            writes += stored.relabel(incident.parts)
    learned = learned._replace(
        scope=_to_document(grouping.usual[source.scope]),
        stream=_to_document(paging.streams[stream]),
        keys={key: _to_document(paging.keys[stream, key]) for _, key in paging.changed_keys},
    )
    return [*writes, *stored.note_learned(source.scope, stream, learned, now)], correlator.settled


def note_verdict(context: Context, incident_id: str, verdict: str) -> None:
    with claimed(context, PATIENT_SECONDS) as claim:
        if incident := find(context, [incident_id]).get(incident_id):
            incident.verdict = verdict
            _save(context, claim, [stored.store(_to_document(incident), time.time())])


def forget_stream(context: Context, stream: str, now: float) -> None:
    """Takes a deleted stream out of its incidents. One that has no other stream ends, and goes."""
    while True:
        with claimed(context, PATIENT_SECONDS) as claim:
            found = context.incidents.of_stream(stream, _FORGOTTEN_AT_A_TIME)
            writes = [
                write for each in found for write in _without(context, from_document(each, Incident), stream, now)
            ]
            _save(context, claim, [*writes, *stored.forget(stream)])
        if len(found) < _FORGOTTEN_AT_A_TIME:
            return


def _without(context: Context, incident: Incident, stream: str, now: float) -> Iterator[Write]:
    incident.open_count -= incident.parts[stream].open_count
    own = [name for name, member in incident.members.items() if member.stream == stream]
    for name in own:
        incident.members[name].reason = incident.members[name].reason or DELETED
    for event in events_of(incident, incident.last_change) if incident.notified else ():
        yield _notification(context, event, incident)
    del incident.parts[stream]
    for name in own:
        del incident.members[name]
    yield stored.store(_to_document(incident), now) if incident.parts else stored.remove(incident.id)


def _notification(context: Context, event: Event, incident: Incident) -> Write:
    notification = {"id": secrets.token_hex(12), "event": event, "incident": _to_document(incident)}
    return stored.notify(notification, context.has_webhook)


def _save(context: Context, claim: Claim, writes: Iterable[Write]) -> None:
    if not context.incidents.save(claim, writes):
        raise Busy(_BUSY)


def _to_document(kept: Any) -> Document:
    return msgspec.to_builtins(kept, str_keys=True)
