"""Looking at a stream's keys, and forgetting one."""

import numpy as np

from amiss.errors import NotFound
from amiss.records.cells import quote
from amiss.records.labels import iso_time
from amiss.store.catalog import Page
from amiss.store.stream_commit import Change
from amiss.store.stream_snapshot import Snapshot
from amiss.usecases.replies import Document
from amiss.usecases.streams import alerts, history
from amiss.usecases.streams.definition import Definition
from amiss.usecases.streams.held import HeldKeys
from amiss.usecases.streams.keeper import Keeper, definition_of

_KEYS_SEARCHED_AT_A_TIME = 5000


def list_keys(keeper: Keeper, name: str, page: Page, contains: str = "") -> Document:
    snapshot = keeper.store.read(name)
    definition = definition_of(snapshot)
    found: list[str] = []
    step = Page(_KEYS_SEARCHED_AT_A_TIME if contains else page.limit + 1, page.cursor)
    while len(found) <= page.limit:
        keys, cursor = keeper.store.key_page(name, step)
        found += (key for key in keys if contains.casefold() in key.casefold())
        if cursor is None:
            break
        step = step._replace(cursor=cursor)
    held = keeper.hold(snapshot, definition, found[: page.limit], Change())
    summaries = [_summary(held, row) for row in held.known.nonzero()[0].tolist()]
    return {"keys": summaries, "next": found[page.limit - 1] if len(found) > page.limit else None}


def get(keeper: Keeper, name: str, key: str = "") -> Document:
    held, definition = _held(keeper, keeper.store.read(name), key, Change())
    fields, model = definition.fields or [], keeper.followed_model(definition)
    (earlier,) = keeper.store.values(name, "history", [key])
    newest = held.newest[0]
    # If a batch moved the newest records on between the two reads, they are in the history already.
    recent = history.unpack((earlier or b"") + (b"" if newest in (earlier or b"") else newest), fields, model)
    return _summary(held, 0) | {"fields": fields, "recent": recent, "open_alerts": [*held.alerts.get(0, {}).values()]}


def forget(keeper: Keeper, name: str, key: str = "") -> None:
    def work(snapshot: Snapshot) -> tuple[Change, None]:
        change = Change()
        _held(keeper, snapshot, key, change)[0].forget(np.array([0]))
        return change, None

    keeper.store.transact(name, work)


def _held(keeper: Keeper, snapshot: Snapshot, key: str, change: Change) -> tuple[HeldKeys, Definition]:
    definition = definition_of(snapshot)
    held = keeper.hold(snapshot, definition, [key], change)
    if not held.known[0]:
        name = snapshot.name
        raise NotFound(f"stream {name!r} has no key {quote(key)}; GET /v1/streams/{name}/keys lists those it has")
    return held, definition


def _summary(held: HeldKeys, row: int) -> Document:
    head, open_alerts = held.heads[row], held.alerts.get(row, {})
    state = "warming_up" if head["warming_up"] else "normal"
    if open_alerts:
        state = "silent" if alerts.SILENCE in open_alerts else "alerting"
    return {
        "key": held.keys[row],
        "state": state,
        "records": int(head["learned"]),
        "last_time": iso_time(head["last_time"]),
    }
