"""The Redis keys of one stream. The name in braces keeps them in one Cluster slot.

A telemetry key is only ever a hash field or a set member, never part of a Redis key's name.
"""

import hashlib
from functools import lru_cache
from typing import NamedTuple


class StreamKeys(NamedTuple):
    """`lua/stream_commit.lua` takes them in this order."""

    meta: str
    """Hash: the definition, the revision, and counts."""
    hot: str
    """Hash by key: what changes with each record."""
    cold: str
    """Hash by key: what changes only at a refit."""
    history: str
    """Hash by key: recent records, for charts."""
    names: str
    """The keys, in alphabetical order."""
    heard: str
    """The keys by their last arrival, but for those in `quiet`."""
    quiet: str
    """The keys whose silence is already known, by their last arrival."""
    alerts: str
    """Hash by id."""
    all_alerts: str
    open_alerts: str
    closed_alerts: str
    alerts_by_key: str
    replies: str
    """Hash by receipt: replies to requests that had an idempotency key."""
    reply_order: str
    turn: str
    """Held by a writer that has lost too many races."""
    aside: str
    """Where `hot` waits out a transaction that was refused. It is never there outside one."""
    outbox: str
    """The slots of `outbox_alerts` by their last change. This key and the next two outlive the stream, and expire."""
    outbox_alerts: str
    """Hash by slot, which stands for a key and a kind of alert: the latest such alert."""
    outbox_progress: str
    """Hash by receiver: how far it has been served."""


@lru_cache(1024)
def stream_keys(name: str) -> StreamKeys:
    return StreamKeys(*(stream_key(name, part.replace("_", "-")) for part in StreamKeys._fields))


def receipt_key(name: str, idempotency_key: str) -> str:
    return stream_key(name, f"receipt:{hashlib.sha256(idempotency_key.encode()).hexdigest()[:32]}")


def stream_key(name: str, part: str) -> str:
    return f"amiss:stream:{{{name}}}:{part}"
