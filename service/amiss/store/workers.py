"""The workers of all replicas, and what each holds. One that stops reporting drops out."""

from typing import NamedTuple

import msgspec

from amiss.store import catalog
from amiss.store.connection import Connection
from amiss.store.outbox import KEPT_SECONDS

_WORKERS, _RECEIVERS = catalog.PREFIX + "workers", catalog.PREFIX + "receivers"
_LIFE_SECONDS = 6


class Report(msgspec.Struct):
    """It lives for seconds, so it has no format number. Members that a release does not know are passed over."""

    address: str
    replica: str = ""
    is_leaving: bool = False
    streams: int = 0
    memory_bytes: int = 0
    budget_bytes: int = 1
    load: float = 0
    shortages: list[str] = []
    """A sentence for each stream that lacks memory."""
    release: tuple[int, ...] = ()

    @property
    def spare_bytes(self) -> int:
        return self.budget_bytes - self.memory_bytes


class Fleet(NamedTuple):
    reports: list[Report]
    has_receivers: bool
    """Whether any worker has lately had a receiver to send alerts to."""


_decode = msgspec.json.Decoder(Report).decode


class Workers:
    def __init__(self, redis: Connection) -> None:
        self._redis = redis

    def report(self, own: Report, has_receivers: bool) -> Fleet:
        args = [own.address, msgspec.json.encode(own), _LIFE_SECONDS, KEPT_SECONDS * has_receivers]
        any_receivers, *reports = self._redis.script("worker_report", [_WORKERS, _RECEIVERS], args)
        return Fleet(list(map(_decode, reports)), bool(any_receivers))

    def remove(self, address: str) -> None:
        """If it is alive after all, its next report lists it again."""
        self._redis.call("HDEL", _WORKERS, address)
