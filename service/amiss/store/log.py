"""A stream's log and the pages of its checkpoint. Both hold the engine's bytes."""

from collections.abc import Iterator

from cramjam import lz4

from amiss.settings import MIB
from amiss.store.connection import Connection
from amiss.store.lease import Write
from amiss.store.stream_keys import stream_keys

_PAGES_AT_A_TIME = 8
_BYTES_AT_A_TIME = 2 * MIB


def append(entry: bytes) -> Write:
    return "entry", bytes(lz4.compress_block(entry, mode="fast", acceleration=8))


def store_page(number: int, page: bytes) -> Write:
    return "page", number, memoryview(page)  # Redis's client sends a view as it is, and would copy bytes three times.


def trim(position: int) -> Write:
    """Removes the entries that had been committed when the lease was at that position."""
    return "trim", position + 1


def read_pages(redis: Connection, name: str) -> Iterator[bytes]:
    pages = stream_keys(name).pages
    numbers = sorted(map(int, redis.call("HKEYS", pages)))
    for start in range(0, len(numbers), _PAGES_AT_A_TIME):
        yield from redis.call("HMGET", pages, *numbers[start : start + _PAGES_AT_A_TIME])


def read_entries(redis: Connection, name: str) -> Iterator[bytes]:
    after = b"0"
    while found := redis.script("log_read", [stream_keys(name).log], [after, _BYTES_AT_A_TIME]):
        after = found.pop()
        for entry in found:
            yield bytes(lz4.decompress_block(entry))
