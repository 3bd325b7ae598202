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
from amiss.usecases.streams.access import StreamAccess, definition_of
from amiss.usecases.streams.hot import HotValues

_KEYS_SEARCHED_AT_A_TIME = 5000


def list_keys(access: StreamAccess, name: str, page: Page, contains: str = "") -> Document:
    definition = definition_of(access.store.read(name))
    found: list[str] = []
    step = Page(_KEYS_SEARCHED_AT_A_TIME if contains else page.limit + 1, page.cursor)
    while len(found) <= page.limit:
        keys, cursor = access.store.key_page(name, step)
        found += (key for key in keys if contains.casefold() in key.casefold())
        if cursor is None:
            break
        step = step._replace(cursor=cursor)
    hot = access.hot_values(name, definition, found[: page.limit])
    summaries = [_summary(found[row], hot, row) for row in hot.known.nonzero()[0].tolist()]
    return {"keys": summaries, "next": found[page.limit - 1] if len(found) > page.limit else None}


def get(access: StreamAccess, name: str, key: str = "") -> Document:
    definition = definition_of(access.store.read(name))
    hot = access.hot_values(name, definition, [key])
    _require_known(hot, name, key)
    fields, model = definition.fields or [], access.followed_model(definition)
    (earlier,) = access.store.values(name, "history", [key])
    newest = hot.newest[0]
    # If a batch moved the newest records on between the two reads, they are in the history already.
    recent = history.unpack((earlier or b"") + (b"" if newest in (earlier or b"") else newest), fields, model)
    return _summary(key, hot, 0) | {
        "fields": fields,
        "recent": recent,
        "open_alerts": [*hot.alerts.get(0, {}).values()],
    }


def forget(access: StreamAccess, name: str, key: str = "") -> None:
    def work(snapshot: Snapshot) -> tuple[Change, None]:
        change = Change()
        held = access.hold(snapshot, definition_of(snapshot), [key], change)
        _require_known(held.hot, name, key)
        held.forget(np.array([0]))
        return change, None

    access.store.transact(name, work)


def _require_known(hot: HotValues, name: str, key: str) -> None:
    if not hot.known[0]:
        raise NotFound(f"stream {name!r} has no key {quote(key)}; GET /v1/streams/{name}/keys lists those it has")


def _summary(key: str, hot: HotValues, row: int) -> Document:
    head, open_alerts = hot.heads[row], hot.alerts.get(row, {})
    state = "warming_up" if head["warming_up"] else "normal"
    if open_alerts:
        state = "silent" if alerts.SILENCE in open_alerts else "alerting"
    return {
        "key": key,
        "state": state,
        "records": int(head["learned"]),
        "last_time": iso_time(head["last_time"]),
    }
