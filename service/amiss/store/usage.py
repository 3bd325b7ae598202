"""What a stream costs its owner, stored so that the next owner knows before it loads the stream."""

from typing import NamedTuple

from amiss.store import formats
from amiss.store.connection import Connection
from amiss.store.lease import Write
from amiss.store.stream_keys import stream_keys


class Usage(NamedTuple):
    rows: int = 0
    """Its keys, and the rows of forgotten keys that wait for new ones."""
    load: float = 0
    time: float = 0
    """When it had that load."""
    refused_since: float | None = None
    """When it first fitted in no worker. The time since then does not count as silence of its keys."""


def store(usage: Usage) -> Write:
    return "meta", "usage", formats.pack(usage._asdict())


def read(redis: Connection, name: str) -> Usage:
    stored = redis.call("HGET", stream_keys(name).meta, "usage")
    return Usage(**formats.unpack(stored)) if stored else Usage()
