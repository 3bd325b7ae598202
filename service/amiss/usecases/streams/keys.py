"""Looking at a stream's keys, and forgetting one."""

from collections.abc import Iterator
from typing import Any

from amiss.records.times import iso_seconds
from amiss.store.catalog import Page
from amiss.usecases.engine import forecasts, peer_charts, views
from amiss.usecases.engine.alerts import key_digest
from amiss.usecases.replies import Document, to_json
from amiss.usecases.streams.operations import operation
from amiss.usecases.streams.owner import Owner

_MOST_STRETCHES = 50


@operation(changes=False)
def list_keys(owner: Owner, limit: int, cursor: str | None, filters: dict[str, Any]) -> bytes:
    return to_json(views.list_keys(owner.engine, limit, cursor, **filters))


@operation(changes=False)
def get(owner: Owner, key: str, since: float | None, until: float | None) -> bytes:
    return to_json(views.get_key(owner.engine, key, since, until, owner.followed, _stretches(owner, key, since, until)))


@operation(changes=False)
def forecast(owner: Owner, key: str, horizon: float, level: float) -> bytes:
    return to_json(forecasts.of_key(owner.engine, key, horizon, level))


@operation(changes=False)
def among_peers(owner: Owner, key: str, since: float | None, until: float | None) -> bytes:
    return to_json(peer_charts.of_key(owner.engine, key, since, until))


def _stretches(owner: Owner, key: str, since: float | None, until: float | None) -> Iterator[bytes]:
    """Of the key's latest alerts in that time. They are read only if the chart has buckets."""

    def is_wanted(alert: Document) -> bool:
        is_earlier = since is not None and iso_seconds(alert["closed_time"]) < since
        return alert["key"] == key and not is_earlier and (until is None or iso_seconds(alert["time"]) <= until)

    store = owner.context.alerts
    for alert in store.page(owner.name, Page(_MOST_STRETCHES), is_wanted, key_digest=key_digest(key))[0]:
        yield store.get(owner.name, alert["id"])[1]


@operation(changes=True)
def forget(owner: Owner, key: str) -> None:
    owner.engine.forget(key, owner.now)
    owner.commit(frees_memory=True)
