"""Looking at a stream's keys, and forgetting one."""

from typing import Any

from amiss.usecases.engine import views
from amiss.usecases.replies import to_json
from amiss.usecases.streams.operations import operation
from amiss.usecases.streams.owner import Owner


@operation(changes=False)
def list_keys(owner: Owner, limit: int, cursor: str | None, filters: dict[str, Any]) -> bytes:
    return to_json(views.list_keys(owner.engine, limit, cursor, **filters))


@operation(changes=False)
def get(owner: Owner, key: str, since: float | None, until: float | None) -> bytes:
    return to_json(views.get_key(owner.engine, key, since, until, owner.followed))


@operation(changes=True)
def forget(owner: Owner, key: str) -> None:
    owner.engine.forget(key, owner.now)
    owner.commit(frees_memory=True)
