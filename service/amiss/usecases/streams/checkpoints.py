"""When a stream's changed pages are stored, so that the log behind them can go.

Storing them often wears the disk, and storing them seldom makes a takeover slow.
"""

from collections.abc import Iterable, Iterator
from itertools import chain

from amiss.settings import MIB
from amiss.store import log
from amiss.store.lease import Lease, Write
from amiss.usecases.engine.engine import Engine

_STATE_BYTES_A_LOG_BYTE = 5
_SHORTEST_LOG_BYTES = MIB
# A log of this length is replayed in two or three seconds, so it may grow to half of the state.
_QUICK_LOG_BYTES = 64 * MIB
# Replaying a small entry takes as long as replaying this many bytes of a large one.
_ENTRY_COUNTS_AS_BYTES = 1000
_PAGES_AT_A_TIME, _PAGE_BYTES = 8, MIB // 4


class Checkpoints:
    """Pages are stored a few at a time, and batches go on in between."""

    def __init__(self) -> None:
        self._log_bytes = self._logged_meanwhile = 0
        self._pages_left: list[int] = []
        self._begun_after: int | None = None
        """While one is under way, the lease's position before it began."""

    @property
    def under_way(self) -> bool:
        return self._begun_after is not None

    def counted(self, entries: Iterable[bytes]) -> Iterator[bytes]:
        """Every entry that is logged or replayed passes through here."""
        for entry in entries:
            self._log_bytes += max(len(entry), _ENTRY_COUNTS_AS_BYTES)
            self._logged_meanwhile += len(entry)
            yield entry

    def is_due(self, engine: Engine) -> bool:
        if self._log_bytes <= _SHORTEST_LOG_BYTES:
            return False
        state_bytes = engine.dirty_bytes
        return self._log_bytes > max(state_bytes / _STATE_BYTES_A_LOG_BYTE, min(state_bytes / 2, _QUICK_LOG_BYTES))

    def begin(self, engine: Engine, lease: Lease) -> None:
        self._pages_left, self._begun_after = engine.begin_checkpoint(), lease.position
        self._log_bytes = self._logged_meanwhile = 0
        self.go_on(engine, lease, map(log.append, engine.drain().entries))

    def go_on(self, engine: Engine, lease: Lease, first: Iterable[Write] = ()) -> None:
        """Stores enough to finish well before the next is due, however busy the stream is."""
        owed = 4 * _STATE_BYTES_A_LOG_BYTE * self._logged_meanwhile
        self._logged_meanwhile = 0
        for _ in range(1 + owed // (_PAGES_AT_A_TIME * _PAGE_BYTES)):
            if self.under_way:
                lease.commit(chain(first, self._some_pages(engine)))
                first = ()

    def _some_pages(self, engine: Engine) -> Iterator[Write]:
        size = 0
        while self._pages_left and size < _PAGES_AT_A_TIME * _PAGE_BYTES:
            page = engine.dump_page(number := self._pages_left.pop())
            size += max(len(page), _PAGE_BYTES)
            yield log.store_page(number, page)
        if not self._pages_left and self._begun_after is not None:
            yield log.trim(self._begun_after)
            self._begun_after = None
