"""A worker's ready-to-score models, fresh without a call to Redis on each request.

A worker trusts what it read for `TRUST_SECONDS`, counted from before it asked. Every write waits that long before it
replies, so by then no worker of any replica still trusts what the write replaced.
"""

import threading
import time
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple
from weakref import WeakValueDictionary

from cachetools import LRUCache

from amiss.maths.model import Model
from amiss.maths.model.drift import Monitor
from amiss.maths.model.segments import Segments
from amiss.records.pacing import paced
from amiss.settings import Limits
from amiss.store.models import ModelStore

TRUST_SECONDS = 0.03
_CHECKED_AFTER = 0.8
_CLOCK_RATE_MARGIN = 1.05


class Loaded(NamedTuple):
    version: int
    segments: Segments
    monitor: Callable[[], Monitor]
    ignored_fields: list[str]
    stamp: bytes
    check_at: float
    trusted_until: float
    bytes: int

    @property
    def model(self) -> Model:
        """For a stream to follow."""
        return self.segments.followable()


class ModelCache:
    def __init__(self, store: ModelStore, limits: Limits) -> None:
        self.store = store
        self._loaded: LRUCache[tuple[str, int | None], Loaded] = LRUCache(limits.cache_bytes, lambda held: held.bytes)
        self._turns = WeakValueDictionary[tuple[str, int | None], threading.Semaphore]()

    def get(self, name: str, version: int | None = None) -> Loaded:
        held, now = self._loaded.get((name, version)), time.monotonic()
        if held and now < held.check_at:
            return held
        if held and now < held.trusted_until:
            # One request checks a little early, and the others go on meanwhile, rather than all asking at once.
            self._loaded[name, version] = held._replace(check_at=held.trusted_until)
            return self._read(name, version, held, now)
        # A model with many segments takes a while to load, and the requests that wait for it must not each do so.
        with self._turns.setdefault((name, version), threading.Semaphore()):
            held, now = self._loaded.get((name, version)), time.monotonic()
            return held if held and now < held.trusted_until else self._read(name, version, held, now)

    def _read(self, name: str, version: int | None, held: Loaded | None, now: float) -> Loaded:
        stored = self.store.read(name, version, held.stamp if held else b"")
        trust = now + TRUST_SECONDS * _CHECKED_AFTER, now + TRUST_SECONDS
        if stored.document is None:
            assert held
            held = held._replace(check_at=trust[0], trusted_until=trust[1])
        else:
            segments, ignored = Segments.from_document(stored.document, paced), stored.document["ignored_fields"]
            monitor, size = cache(partial(Monitor, segments)), 20_000 * len(segments.models) + 4 * stored.bytes
            held = Loaded(stored.version, segments, monitor, ignored, stored.stamp, *trust, size)
        if held.bytes <= self._loaded.maxsize:
            self._loaded[name, version] = held
        return held

    def outlast_trust(self) -> None:
        """Call after a write, before its reply."""
        # A cooperative sleep counts from when the event loop last woke, so it can end early.
        until = time.monotonic() + TRUST_SECONDS * _CLOCK_RATE_MARGIN
        while (left := until - time.monotonic()) > 0:
            time.sleep(left)
