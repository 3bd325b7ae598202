"""What a stream keeps of its series that is too short-lived to log, such as a cumulative histogram's last point."""

import math
from collections.abc import Iterator

import msgspec
from cachetools import TTLCache

from amiss.records.pacing import in_pieces

_KEPT_SECONDS = 2 * 3600
_ENTRY_BYTES = 450
_ENTRIES_IN_A_CHUNK = 200


def entry_bytes(key: str, value: bytes) -> int:
    return len(key) + len(value) + _ENTRY_BYTES


class Scratch:
    """It counts against the memory budget, and a hand-over takes it along. A crash loses it."""

    def __init__(self) -> None:
        self._entries: TTLCache[str, tuple[str, bytes]] = TTLCache(
            math.inf, _KEPT_SECONDS, getsizeof=lambda entry: entry_bytes(*entry)
        )

    def __len__(self) -> int:
        return len(self._entries)

    @property
    def memory_bytes(self) -> int:
        return int(self._entries.currsize)

    def get(self, key: str) -> bytes:
        """Empty if there is none."""
        return self._entries.get(key, (key, b""))[1]

    def put(self, key: str, value: bytes) -> None:
        self._entries[key] = key, value

    def remove(self, key: str) -> None:
        self._entries.pop(key, None)

    def to_chunks(self, identity: str) -> Iterator[bytes]:
        """`identity` is the stream's, so that a later one of the same name ignores them."""
        for entries in in_pieces(list(self._entries.values()), _ENTRIES_IN_A_CHUNK):
            yield msgspec.msgpack.encode((identity, entries))

    def add_chunk(self, identity: str, chunk: bytes) -> None:
        packed_for, entries = msgspec.msgpack.decode(chunk)
        for key, value in entries if packed_for == identity else ():
            self.put(key, value)
