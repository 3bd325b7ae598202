"""A worker's copies of keys' cold values. Each starts with a stamp, which the key's hot value also holds."""

from collections.abc import Mapping, Sequence

from cachetools import RRCache

from amiss.store.stream_commit import Stale
from amiss.store.streams import StreamStore


class ColdValues:
    def __init__(self, store: StreamStore, most_bytes: int) -> None:
        self._store = store
        # Keys come round in turn, so evicting the least recent would miss every time once they no longer all fit.
        self._copies: RRCache[tuple[str, str], bytes] = RRCache(most_bytes, getsizeof=len)

    def get(self, stream: str, keys: Sequence[str], stamps: Sequence[bytes]) -> list[bytes]:
        """Only those whose copies have other stamps are fetched."""
        values = [self._copies.get((stream, key), b"") for key in keys]
        missed = [row for row, stamp in enumerate(stamps) if not values[row].startswith(stamp)]
        for row, value in zip(missed, self._store.values(stream, "cold", [keys[row] for row in missed]), strict=True):
            if value is None or not value.startswith(stamps[row]):
                raise Stale
            values[row] = value
        self.remember(stream, {keys[row]: values[row] for row in missed})
        return values

    def remember(self, stream: str, values: Mapping[str, bytes]) -> None:
        for key, value in values.items():
            if len(value) <= self._copies.maxsize:
                self._copies[stream, key] = value
