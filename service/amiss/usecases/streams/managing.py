"""Creating, reading and deleting streams."""

from collections.abc import Mapping
from itertools import chain
from typing import Any

from amiss.errors import NotFound, Unusable
from amiss.records.choice import check_wanted
from amiss.store.alerts import AlertStore
from amiss.store.catalog import Page
from amiss.store.stream_commit import Change
from amiss.store.stream_snapshot import Snapshot
from amiss.usecases.replies import Document
from amiss.usecases.streams import alerts
from amiss.usecases.streams.access import StreamAccess, definition_of
from amiss.usecases.streams.definition import Definition
from amiss.usecases.streams.troubles import Troubles


def put(access: StreamAccess, name: str, changes: Mapping[str, Any]) -> tuple[Document, bool]:
    """The stream, and whether it is new."""
    check_wanted(changes.get("fields"), access.limits)

    def work(snapshot: Snapshot) -> tuple[Change, bool]:
        is_new = not snapshot.stored_definition
        definition = Definition() if is_new else definition_of(snapshot)
        model, model_fields = changes.get("model", definition.settings.model), None
        if model and not definition.started:
            try:
                model_fields = access.model_cache.get(model).model.fields
            except NotFound as error:
                raise Unusable(f"model: {error}") from None
        changed = definition.changed(changes, model_fields)
        access.store.register(name, model)
        return Change(definition=changed.to_document()), is_new

    with access.store.managing(name):
        is_new = access.store.transact(name, work)
        return get(access, name), is_new


def get(access: StreamAccess, name: str) -> Document:
    return _describe(access.store.read(name))


def list_streams(access: StreamAccess, page: Page) -> Document:
    names, cursor = access.store.page(page)
    snapshots = map(access.store.read, names)
    return {"streams": [_describe(snapshot) for snapshot in snapshots if snapshot.stored_definition], "next": cursor}


def delete(access: StreamAccess, store: AlertStore, name: str) -> None:
    def work(snapshot: Snapshot) -> tuple[Change, None]:
        snapshot.require_stream()
        still_open = chain.from_iterable(store.open_pages(name))
        closed = [alerts.closed(alert, alerts.FORGOTTEN, snapshot.now, snapshot.now) for alert in still_open]
        return Change(alerts=closed, deletes_stream=True), None

    access.store.transact(name, work)
    unlist(access, name)


def unlist(access: StreamAccess, name: str) -> None:
    """Takes a stream that is not there off the catalog, to finish a delete or to undo half a create."""
    with access.store.managing(name):
        if not access.store.read(name).stored_definition:
            access.store.unregister(name)


def list_alerts(
    access: StreamAccess, store: AlertStore, name: str, page: Page, key: str | None = None, state: str | None = None
) -> Document:
    access.store.read(name).require_stream()
    found, cursor = store.page(name, page, key, state)
    return {"alerts": found, "next": cursor}


def _describe(snapshot: Snapshot) -> Document:
    definition = definition_of(snapshot)
    settings = vars(definition.settings) | {"fields": definition.fields}
    health = {"last_error": snapshot.last_error, "warnings": [*definition.warnings(), *Troubles(snapshot).warnings()]}
    return {"name": snapshot.name, **settings, **snapshot.counts, **health}
