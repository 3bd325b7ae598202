"""A worker's ready-to-score models, fresh without a call to Redis on each request.

A worker trusts what it read for `TRUST_SECONDS`, counted from before it asked. Every write waits that long before it
replies, so by then no worker of any replica still trusts what the write replaced.
"""

import time
from typing import NamedTuple

from cachetools import LRUCache

from amiss.maths.model import Model
from amiss.settings import Limits
from amiss.store.models import ModelStore

TRUST_SECONDS = 0.03
_CHECKED_AFTER = 0.8
_CLOCK_RATE_MARGIN = 1.05


class Loaded(NamedTuple):
    version: int
    model: Model
    ignored_fields: list[str]
    stamp: bytes
    check_at: float
    trusted_until: float
    bytes: int


class ModelCache:
    def __init__(self, store: ModelStore, limits: Limits) -> None:
        self.store = store
        self._loaded: LRUCache[tuple[str, int | None], Loaded] = LRUCache(limits.cache_bytes, lambda held: held.bytes)

    def get(self, name: str, version: int | None = None) -> Loaded:
        held, now = self._loaded.get((name, version)), time.monotonic()
        if held and now < held.check_at:
            return held
        if held and now < held.trusted_until:
            # One request checks a little early, and the others go on meanwhile, rather than all asking at once.
            self._loaded[name, version] = held._replace(check_at=held.trusted_until)
        stored = self.store.read(name, version, held.stamp if held else b"")
        trust = now + TRUST_SECONDS * _CHECKED_AFTER, now + TRUST_SECONDS
        if stored.document is None:
            assert held
            held = held._replace(check_at=trust[0], trusted_until=trust[1])
        else:
            model, ignored = Model.from_document(stored.document), stored.document["ignored_fields"]
            held = Loaded(stored.version, model, ignored, stored.stamp, *trust, 20_000 + 4 * stored.bytes)
        if held.bytes <= self._loaded.maxsize:
            self._loaded[name, version] = held
        return held

    def outlast_trust(self) -> None:
        """Call after a write, before its reply."""
        # A cooperative sleep counts from when the event loop last woke, so it can end early.
        until = time.monotonic() + TRUST_SECONDS * _CLOCK_RATE_MARGIN
        while (left := until - time.monotonic()) > 0:
            time.sleep(left)
