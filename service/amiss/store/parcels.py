"""Bytes that a stream's owner leaves for the next one, and that a crash may lose. They expire."""

from collections.abc import Iterable, Iterator

from amiss.store.connection import Connection
from amiss.store.stream_keys import stream_key

_KEPT_SECONDS = 600


def leave(redis: Connection, name: str, parcels: Iterable[bytes]) -> None:
    key = stream_key(name, "parcels")
    for parcel in parcels:
        redis.calls([("RPUSH", key, parcel), ("EXPIRE", key, _KEPT_SECONDS)])


def collect(redis: Connection, name: str) -> Iterator[bytes]:
    while parcel := redis.call("LPOP", stream_key(name, "parcels")):
        yield parcel
