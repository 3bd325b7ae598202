"""Creating, reading and deleting streams."""

from collections.abc import Mapping
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

from amiss.errors import NotFound, Stale, Unusable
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
from amiss.usecases.streams.context import Context, no_stream
from amiss.usecases.streams.operations import operation
from amiss.usecases.streams.owner import Owner
from amiss.usecases.streams.routing import Stream, Streams

_NO_PROMETHEUS = "the stream has a query, but nobody asks it, because AMISS_PROMETHEUS_URL is not set"


class Condition(NamedTuple):
    """The ETags that a stream's settings must have one of, and none of. `*` stands for any."""

    one_of: list[str] | None = None
    none_of: list[str] | None = None

    def check(self, owner: Owner) -> None:
        """The stored definition is read, so that the engine need not be loaded."""
        if self == Condition():
            return
        stored = owner.context.store.read(owner.name).definition
        present = {"*", Definition.from_document(stored).etag} if stored else set()
        if self.one_of is not None and present.isdisjoint(self.one_of):
            what = "its settings have changed" if present else "it has been deleted"
            raise Stale(f"If-Match does not fit stream {owner.name!r}, since {what}; read it again, and redo the edit")
        if present.intersection(self.none_of or ()):
            raise Stale(f"stream {owner.name!r} is already there, which If-None-Match rules out")


def put(
    streams: Streams, name: str, changes: Mapping[str, Any], has_prometheus: bool, condition: Condition
) -> tuple[Document, str, bool]:
    """The stream, its ETag, and whether it is new."""
    check_wanted(changes.get("fields"), streams.limits)
    described, etag, is_new = streams.ask(name, _put, changes, has_prometheus, *condition)
    return described, etag, is_new


def get(streams: Streams, name: str, has_prometheus: bool) -> tuple[Document, str]:
    """The stream, and its ETag."""
    stream = streams.read(name)
    return _describe(stream, has_prometheus), stream.definition.etag


def list_streams(streams: Streams, page: Page, has_prometheus: bool) -> Document:
    names, cursor = streams.store.page(page)
    found = []
    for name in names:
        with suppress(NotFound):
            found.append(_describe(streams.read(name), has_prometheus))
    return {"streams": found, "next": cursor}


def statuses(streams: Streams) -> dict[str, status.Status]:
    """Of every stream."""
    return {
        name: status.Status.from_bytes(stored)
        for names in in_pieces(streams.store.names(), 500)
        for name, stored in zip(names, streams.store.statuses(names), strict=True)
    }


def changed_definition(context: Context, definition: Definition, changes: Mapping[str, Any]) -> Definition:
    model, model_fields = changes.get("model", definition.settings.model), None
    if model and not definition.started:
        try:
            model_fields = context.model_cache.get(model).model.fields
        except NotFound as error:
            raise Unusable(f"model: {error}") from None
    changed = definition.changed(changes, model_fields)
    changed.check_limits(context.limits)
    return changed


@operation(changes=True)
def _put(
    owner: Owner, changes: Mapping[str, Any], has_prometheus: bool, *condition: list[str] | None
) -> tuple[Document, str, bool]:
    Condition(*condition).check(owner)
    is_new, context = not owner.exists, owner.context
    definition = Definition() if is_new else owner.definition
    changed = changed_definition(context, definition, changes)
    context.store.register(owner.name, changed.settings.model, asks=bool(changed.settings.query))
    if is_new:
        owner.create(changed)
    else:
        owner.configure(changed)
    if not changed.settings.asks_the_same(definition.settings):
        owner.note(**dict.fromkeys(owner.notes))
        owner.engine.status.await_answer(owner.now, changed.settings.step if changed.settings.query else None)
    owner.commit()
    stream = Stream(owner.name, changed, owner.engine.status.to_bytes(), owner.notes, owner.now)
    return _describe(stream, has_prometheus), changed.etag, is_new


def _describe(stream: Stream, has_prometheus: bool) -> Document:
    described = status.describe(stream.name, stream.definition, stream.status, stream.now)
    if stream.definition.settings.query:
        warning = stream.notes.get("warning") if has_prometheus else _NO_PROMETHEUS
        described["warnings"] += filter(None, [warning, *stream.notes.get("remarks", ())])
    return described


@operation(changes=True)
def delete(owner: Owner, *condition: list[str] | None) -> None:
    """The engine is not needed, so a stream that is too large to load can still be deleted."""
    context, name, now = owner.context, owner.name, owner.now
    if not owner.exists:
        raise no_stream(name)
    Condition(*condition).check(owner)
    # The catalog lies in another slot. If this worker stops between the two, the schedule has another finish.
    context.schedule.bring_forward(name, now + 1)
    is_current = owner.is_loaded or owner.stored.status
    still_open = chain.from_iterable(context.alerts.open_pages(name)) if is_current else ()
    closed = (alerts.closed(alert, alerts.FORGOTTEN, now, now) for alert in still_open)
    writes = chain(
        stored_alerts.notify(closed, owner.limits, context.fleet.has_receivers), [DELETE, format_2.removal(name)]
    )
    owner.lease.commit(writes, frees_memory=True)
    owner.discard()
    unlist(owner)


def unlist(owner: Owner) -> None:
    """Takes a stream that is not there off the catalog, to finish a delete or to undo half a create."""
    owner.context.outbox.watch(owner.name, owner.now)
    scopes.forget_stream(owner.context, owner.name, owner.now)
    owner.context.store.unregister(owner.name)
