"""Events that people post, such as deploys. They lie in one sorted set, in the order of their times."""

from collections.abc import Iterator
from typing import Any

from amiss.settings import Limits
from amiss.store import formats
from amiss.store.connection import Connection
from amiss.store.incidents import sortable

_EVENTS, _DOCUMENTS, _ORDER = (f"amiss:{{events}}:{part}" for part in ("by-time", "documents", "by-arrival"))
_READ_AT_A_TIME = 200


class EventStore:
    def __init__(self, redis: Connection, limits: Limits) -> None:
        self._redis, self._limits = redis, limits

    def add(self, event: dict[str, Any], time: float) -> None:
        """Past the limit, those that were posted first go."""
        args = [f"{sortable(time)}-{event['id']}", formats.pack(event), self._limits.events]
        self._redis.script("event_add", [_EVENTS, _DOCUMENTS, _ORDER], args)

    def between(self, since: float, until: float, cursor: str | None = None) -> Iterator[tuple[str, dict[str, Any]]]:
        """Latest first, each with the cursor that leads past it."""
        before = min(cursor or "~", f"{sortable(until)}~")
        limit = "LIMIT", 0, _READ_AT_A_TIME
        while places := self._redis.call("ZREVRANGEBYLEX", _EVENTS, f"({before}", f"[{sortable(since)}", *limit):
            for place, stored in zip(places, self._redis.call("HMGET", _DOCUMENTS, *places), strict=True):
                before = place.decode()
                if stored:
                    yield before, formats.unpack(stored)
