"""A stream's scratch memory on its way from one owner to the next. It expires, and a crash may lose it."""

from collections.abc import Iterable, Iterator

from amiss.store.connection import Connection
from amiss.store.stream_keys import stream_key

_KEPT_SECONDS = 600


def leave(redis: Connection, name: str, chunks: Iterable[bytes]) -> None:
    key = stream_key(name, "handover")
    for chunk in chunks:
        redis.calls([("RPUSH", key, chunk), ("EXPIRE", key, _KEPT_SECONDS)])


def collect(redis: Connection, name: str) -> Iterator[bytes]:
    while chunk := redis.call("LPOP", stream_key(name, "handover")):
        yield chunk
