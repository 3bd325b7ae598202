"""Creating, reading and deleting streams."""

from collections.abc import Mapping
from contextlib import suppress
from itertools import chain
from typing import Any

from amiss.errors import NotFound, Unusable
from amiss.records.choice import check_wanted
from amiss.records.pacing import in_pieces
from amiss.store import alerts as stored_alerts
from amiss.store import format_2
from amiss.store.catalog import Page
from amiss.store.streams import DELETE
from amiss.usecases.engine import alerts, status
from amiss.usecases.engine.definition import Definition
from amiss.usecases.replies import Document
from amiss.usecases.streams import scopes
from amiss.usecases.streams.context import no_stream
from amiss.usecases.streams.operations import operation
from amiss.usecases.streams.owner import Owner
from amiss.usecases.streams.routing import Stream, Streams

_NO_PROMETHEUS = "the stream has a query, but nobody asks it, because AMISS_PROMETHEUS_URL is not set"


def put(streams: Streams, name: str, changes: Mapping[str, Any], has_prometheus: bool) -> tuple[Document, bool]:
    """The stream, and whether it is new."""
    check_wanted(changes.get("fields"), streams.limits)
    described, is_new = streams.ask(name, _put, changes, has_prometheus)
    return described, is_new


def get(streams: Streams, name: str, has_prometheus: bool) -> Document:
    return _describe(streams.read(name), has_prometheus)


def list_streams(streams: Streams, page: Page, has_prometheus: bool) -> Document:
    names, cursor = streams.store.page(page)
    found = []
    for name in names:
        with suppress(NotFound):
            found.append(get(streams, name, has_prometheus))
    return {"streams": found, "next": cursor}


def statuses(streams: Streams) -> dict[str, status.Status]:
    """Of every stream."""
    return {
        name: status.Status.from_bytes(stored)
        for names in in_pieces(streams.store.names(), 500)
        for name, stored in zip(names, streams.store.statuses(names), strict=True)
    }


@operation(changes=True)
def _put(owner: Owner, changes: Mapping[str, Any], has_prometheus: bool) -> tuple[Document, bool]:
    is_new, context = not owner.exists, owner.context
    definition = Definition() if is_new else owner.definition
    model, model_fields = changes.get("model", definition.settings.model), None
    if model and not definition.started:
        try:
            model_fields = context.model_cache.get(model).model.fields
        except NotFound as error:
            raise Unusable(f"model: {error}") from None
    changed = definition.changed(changes, model_fields)
    changed.check_limits(owner.limits)
    context.store.register(owner.name, model, asks=bool(changed.settings.query))
    if is_new:
        owner.create(changed)
    else:
        owner.engine.configure(changed, owner.now, context.spare_bytes)
    if changed.settings.query != definition.settings.query:
        owner.note(**dict.fromkeys(owner.notes))
        owner.engine.status.await_answer(owner.now, changed.settings.step if changed.settings.query else None)
    owner.commit()
    stream = Stream(owner.name, changed, owner.engine.status.to_bytes(), owner.notes, owner.now)
    return _describe(stream, has_prometheus), is_new


def _describe(stream: Stream, has_prometheus: bool) -> Document:
    described = status.describe(stream.name, stream.definition, stream.status, stream.now)
    if stream.definition.settings.query:
        warning = stream.notes.get("warning") if has_prometheus else _NO_PROMETHEUS
        described["warnings"] += filter(None, [warning, *stream.notes.get("remarks", ())])
    return described


@operation(changes=True)
def delete(owner: Owner) -> None:
    """The engine is not needed, so a stream that is too large to load can still be deleted."""
    context, name, now = owner.context, owner.name, owner.now
    if not owner.exists:
        raise no_stream(name)
    # The catalog lies in another slot. If this worker stops between the two, the schedule has another finish.
    context.schedule.bring_forward(name, now + 1)
    is_current = owner.is_loaded or owner.stored.status
    still_open = chain.from_iterable(context.alerts.open_pages(name)) if is_current else ()
    closed = (alerts.closed(alert, alerts.FORGOTTEN, now, now) for alert in still_open)
    writes = chain(stored_alerts.announce(closed, owner.limits), [DELETE, format_2.removal(name)])
    owner.lease.commit(writes, frees_memory=True)
    owner.discard()
    unlist(owner)


def unlist(owner: Owner) -> None:
    """Takes a stream that is not there off the catalog, to finish a delete or to undo half a create."""
    owner.context.outbox.watch(owner.name, owner.now)
    scopes.forget_stream(owner.context, owner.name, owner.now)
    owner.context.store.unregister(owner.name)
