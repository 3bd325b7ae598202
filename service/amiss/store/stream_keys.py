"""The Redis keys of one stream. The name in braces keeps them in one Cluster slot.

A telemetry key is never part of a Redis key's name.
"""

from functools import lru_cache
from typing import NamedTuple


class StreamKeys(NamedTuple):
    """`lua/stream_commit.lua` takes them in this order. The lists of alerts are sorted sets, in the order of text."""

    outbox: str
    """The slots of `outbox_alerts` by their last change. These two outlive the stream, and expire."""
    outbox_alerts: str
    """Hash by slot, which stands for a key and a kind of alert: the latest such alert."""
    staged: str
    """List: the steps of a commit that is too large for one script."""
    meta: str
    """Hash: the definition, the status, notes, and the lease."""
    log: str
    """A Redis Stream of what has happened since the last checkpoint began."""
    pages: str
    """Hash by number: the checkpoint."""
    alerts: str
    """Hash by id."""
    stretches: str
    """Hash by id: the records around an alert."""
    all_alerts: str
    """Id."""
    open_alerts: str
    """Id."""
    alerts_by_closing: str
    """Time of closing, rank, incident and id."""
    alerts_by_key: str
    """Digest of the key, and id."""
    alerts_by_incident: str
    """Incident and id."""
    incident_facts: str
    """Incident, then `o` or `c` and the id of an open or a critical alert, or `r` and any alert's rank and id."""
    incidents: str
    open_incidents: str
    incidents_by_closing: str
    """Time of closing, and incident."""
    incident_closings: str
    """Hash by incident: its member of `incidents_by_closing`."""
    replies: str
    """Hash: in pieces, the replies to requests that had an idempotency key."""
    reply_order: str
    journal: str
    """List: changes to the alerts that may not have reached the scope's incidents yet."""
    closed_stretches: str
    """The ids of closed alerts that still have a stretch, by when they closed."""


@lru_cache(1024)
def stream_keys(name: str) -> StreamKeys:
    return StreamKeys(*(stream_key(name, part.replace("_", "-")) for part in StreamKeys._fields))


def stream_key(name: str, part: str) -> str:
    return f"amiss:stream:{{{name}}}:{part}"
