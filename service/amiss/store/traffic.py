"""Sketches of what each version of a model has scored lately. A worker writes only sketches of its own."""

import struct
from typing import NamedTuple

from amiss.store import catalog
from amiss.store.connection import Connection

KEPT_SECONDS = 86_400
KEPT_SKETCHES = 200
FORMAT = 1
_HEADER = struct.Struct("<B8sQQ")
_SCORED = catalog.PREFIX + "scored"
"""The models, by the time at which each last had traffic."""


class StoredSketch(NamedTuple):
    id: bytes
    records: int
    flagged: int
    counts: bytes

    def packed(self) -> bytes:
        return _HEADER.pack(FORMAT, self.id, self.records, self.flagged) + self.counts


def _key(name: str, stamp: bytes) -> str:
    return f"amiss:traffic:{{{name}}}:{stamp.decode()}"


class TrafficStore:
    def __init__(self, redis: Connection) -> None:
        self._redis = redis

    def add(
        self, name: str, stamp: bytes, times: list[float], sketches: list[StoredSketch], replaced: StoredSketch | None
    ) -> None:
        """`times` are those of their last records. `replaced` is an earlier state of the first."""
        key, latest = _key(name, stamp), times[-1]
        # This need not be atomic: a reader takes only the newest of each id.
        self._redis.calls(
            [
                (
                    "ZADD",
                    key,
                    *(part for pair in zip(times, map(StoredSketch.packed, sketches), strict=True) for part in pair),
                ),
                ("EXPIRE", key, KEPT_SECONDS),
                ("ZREM", key, replaced.packed() if replaced else b""),
                ("ZREMRANGEBYRANK", key, 0, -KEPT_SKETCHES - 1),
                ("ZADD", _SCORED, "GT", latest, name),
                ("ZREMRANGEBYSCORE", _SCORED, "-inf", latest - KEPT_SECONDS),
            ]
        )

    def recent(self, name: str, stamp: bytes, now: float) -> list[StoredSketch]:
        """The newest first."""
        found: dict[bytes, StoredSketch] = {}
        for packed in self._redis.call("ZREVRANGEBYSCORE", _key(name, stamp), "+inf", now - KEPT_SECONDS):
            if packed[0] == FORMAT:
                _, own_id, records, flagged = _HEADER.unpack_from(packed)
                found.setdefault(own_id, StoredSketch(own_id, records, flagged, packed[_HEADER.size :]))
        return list(found.values())

    def scored_since(self, time: float) -> list[str]:
        """The names of the models that have had traffic."""
        return [name.decode() for name in self._redis.call("ZRANGEBYSCORE", _SCORED, time, "+inf")]
