"""What a stream as a whole is at one moment."""

import hashlib
from typing import Any, NamedTuple

from amiss.errors import NotFound
from amiss.store import formats
from amiss.store.connection import Connection
from amiss.store.stream_keys import stream_key, stream_keys

COUNTS = ("records", "flagged", "late", "skipped")


class Snapshot(NamedTuple):
    name: str
    stored_definition: bytes
    """Empty if there is no such stream."""
    revision: str
    now: float
    """By Redis's clock, which all replicas share."""
    counts: dict[str, int]
    last_error: str | None
    troubles: bytes | None
    receipt: str | None
    """The Redis key for the request's idempotency key. The next two are what an earlier request left under it."""
    earlier_digest: bytes | None
    earlier_reply: bytes | None

    def definition(self) -> dict[str, Any]:
        if not self.stored_definition:
            raise NotFound(f"there is no stream {self.name!r}; create it with PUT /v1/streams/{self.name} and {{}}")
        return formats.unpack(self.stored_definition)


def read_snapshot(redis: Connection, name: str, idempotency_key: str | None) -> Snapshot:
    keys = stream_keys(name)
    receipt = idempotency_key and stream_key(name, f"receipt:{_digest(idempotency_key)}")
    read_keys = [keys.meta, keys.hot, keys.open_alerts, keys.replies, *filter(None, [receipt])]
    meta, (seconds, microseconds), key_count, open_alerts, *earlier = redis.script("stream_read", read_keys)
    definition, revision, *numbers, last_error, troubles = meta
    counts = {name: int(number or 0) for name, number in zip(COUNTS, numbers, strict=True)}
    counts |= {"keys": key_count, "open_alerts": open_alerts}
    now = int(seconds) + int(microseconds) / 1e6
    revision, last_error = (revision or b"").decode(), last_error and last_error.decode()
    return Snapshot(name, definition or b"", revision, now, counts, last_error, troubles, receipt, *earlier)


def _digest(idempotency_key: str) -> str:
    return hashlib.sha256(idempotency_key.encode()).hexdigest()[:32]
