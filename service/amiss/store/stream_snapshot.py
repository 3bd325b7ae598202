"""What a stream as a whole is at one moment."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from amiss.errors import NotFound
from amiss.store import formats
from amiss.store.connection import Connection, seconds_of
from amiss.store.stream_keys import receipt_key, stream_keys

COUNTS = ("records", "flagged", "late", "skipped")


class Receipt(NamedTuple):
    digest: bytes
    """Of the request."""
    reply: bytes
    """Empty if it is no longer kept."""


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
    receipts: dict[str, Receipt]
    """What earlier requests left under the idempotency keys that were asked about."""

    def require_stream(self) -> None:
        if not self.stored_definition:
            raise NotFound(f"there is no stream {self.name!r}; create it with PUT /v1/streams/{self.name} and {{}}")

    def definition(self) -> dict[str, Any]:
        self.require_stream()
        return formats.unpack(self.stored_definition)


def read_snapshot(redis: Connection, name: str, idempotency_keys: Sequence[str]) -> Snapshot:
    keys, receipt_keys = stream_keys(name), [receipt_key(name, key) for key in idempotency_keys]
    meta, clock, key_count, open_alerts, *earlier = redis.script(
        "stream_read", [keys.meta, keys.hot, keys.open_alerts, keys.replies, *receipt_keys]
    )
    definition, revision, *numbers, last_error, troubles = meta
    counts = {name: int(number or 0) for name, number in zip(COUNTS, numbers, strict=True)}
    counts |= {"keys": key_count, "open_alerts": open_alerts}
    now = seconds_of(clock)
    revision, last_error = (revision or b"").decode(), last_error and last_error.decode()
    receipts = {key: Receipt(*found) for key, found in zip(idempotency_keys, earlier, strict=True) if found}
    return Snapshot(name, definition or b"", revision, now, counts, last_error, troubles, receipts)
