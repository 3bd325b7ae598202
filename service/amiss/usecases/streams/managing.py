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
from amiss.usecases.streams.definition import Definition
from amiss.usecases.streams.keeper import Keeper, definition_of
from amiss.usecases.streams.troubles import Troubles


def put(keeper: Keeper, name: str, changes: Mapping[str, Any]) -> tuple[Document, bool]:
    """The stream, and whether it is new."""
    check_wanted(changes.get("fields"), keeper.limits)

    def work(snapshot: Snapshot) -> tuple[Change, bool]:
        is_new = not snapshot.stored_definition
        definition = Definition() if is_new else definition_of(snapshot)
        model, model_fields = changes.get("model", definition.settings.model), None
        if model and not definition.started:
            try:
                model_fields = keeper.shelf.get(model).model.fields
            except NotFound as error:
                raise Unusable(f"model: {error}") from None
        changed = definition.changed(changes, model_fields)
        keeper.store.register(name, model)
        return Change(definition=changed.to_document()), is_new

    with keeper.store.managing(name):
        is_new = keeper.store.transact(name, work)
        return get(keeper, name), is_new


def get(keeper: Keeper, name: str) -> Document:
    return _describe(keeper.store.read(name))


def list_streams(keeper: Keeper, page: Page) -> Document:
    names, cursor = keeper.store.page(page)
    snapshots = map(keeper.store.read, names)
    return {"streams": [_describe(snapshot) for snapshot in snapshots if snapshot.stored_definition], "next": cursor}


def delete(keeper: Keeper, store: AlertStore, name: str) -> None:
    def work(snapshot: Snapshot) -> tuple[Change, None]:
        snapshot.definition()
        still_open = chain.from_iterable(store.open_pages(name))
        closed = [alerts.closed(alert, alerts.FORGOTTEN, snapshot.now, snapshot.now) for alert in still_open]
        return Change(alerts=closed, deletes_stream=True), None

    keeper.store.transact(name, work)
    unlist(keeper, name)


def unlist(keeper: Keeper, name: str) -> None:
    """Takes a stream that is not there off the catalog, to finish a delete or to undo half a create."""
    with keeper.store.managing(name):
        if not keeper.store.read(name).stored_definition:
            keeper.store.unregister(name)


def list_alerts(
    keeper: Keeper, store: AlertStore, name: str, page: Page, key: str | None = None, state: str | None = None
) -> Document:
    keeper.store.read(name).definition()
    found, cursor = store.page(name, page, key, state)
    return {"alerts": found, "next": cursor}


def _describe(snapshot: Snapshot) -> Document:
    definition = definition_of(snapshot)
    settings = vars(definition.settings) | {"fields": definition.fields}
    health = {"last_error": snapshot.last_error, "warnings": [*definition.warnings(), *Troubles(snapshot).warnings()]}
    return {"name": snapshot.name, **settings, **snapshot.counts, **health}
