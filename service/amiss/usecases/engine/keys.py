"""A stream's keys: a row each, with the detector's state, the latest records, and what the clock needs to know."""

import heapq
from collections.abc import Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any

import numpy as np

from amiss.maths import history
from amiss.maths.allocation import lazy_zeros
from amiss.maths.detector import States
from amiss.maths.forecasting.reaching import OUTLOOK_SIZE
from amiss.maths.limits import STATE_SIZE
from amiss.maths.peers.layout import SLOTS_SIZE, STANDING_SIZE
from amiss.records.pacing import slices
from amiss.settings import Limits
from amiss.usecases.engine.definition import Definition

_BYTES_AT_A_TIME = 1 << 23
_MOST_BYTES_COPIED = 1 << 27
_NAME_BYTES = 300
_PEER_BYTES = 4 * (SLOTS_SIZE + STANDING_SIZE)
_FEWEST_KEYS_REMEMBERED = 50
_NONE_FOUND: tuple[list[str | None], np.ndarray] = [], np.zeros(0, np.int64)


class Keys:
    """A forgotten key's row is all zeros, and is used again."""

    def __init__(self, definition: Definition, limits: Limits) -> None:
        self.d, self._follows_model = len(definition.fields or [""]), definition.settings.model is not None
        self.limits, self._has_peers = limits, bool(definition.settings.peers)
        self.rows: dict[str, int] = {}
        self.names: list[str | None] = []
        self._free: list[int] | None = []
        self._sorted: list[str] | None = None
        self._last_found = _NONE_FOUND
        self._allocate(0)

    def _allocate(self, capacity: int) -> None:
        self.states = _with_room(capacity, self.judged_fields)
        self.history = history.History(capacity, self.d)
        self.used = np.zeros(capacity, bool)
        self.policy = np.zeros(capacity, np.int64)
        self.declared_kind = np.zeros(capacity, np.int8)
        """What its own records say that a series is: nothing, a gauge (1) or a counter (2)."""
        self.heard = np.zeros(capacity)
        """When its last record arrived, by a clock that leaves out Amiss's downtime."""
        self.silence_suppressed = np.zeros(capacity, bool)
        """Whether its silence is known already, or expected."""
        self.end_time = np.zeros(capacity)
        """When its sender said that it ended, or 0 if it goes on."""
        self.limit_state = np.zeros((capacity, STATE_SIZE))
        self.outlook = np.zeros((capacity, OUTLOOK_SIZE))
        self.keep_peers(self._has_peers)

    def keep_peers(self, has_peers: bool) -> None:
        """Starts anew the columns by which keys are compared with their peers. Without peers, they have no fields."""
        self._has_peers, shape = has_peers, (len(self.used), self.d * has_peers)
        self.peer_slots = lazy_zeros((*shape, SLOTS_SIZE), np.float32)
        self.peer_standing = lazy_zeros((*shape, STANDING_SIZE), np.float32)

    @property
    def judged_fields(self) -> int:
        """Of the detector's state. A followed model's score is a field of its own, and comes first."""
        return self.d + self._follows_model

    @property
    def key_bytes(self) -> int:
        own = history.key_bytes(self.d) + self.d * _PEER_BYTES * self._has_peers + _NAME_BYTES
        return States.key_bytes(self.judged_fields) + own

    def find(self, keys: Sequence[str]) -> np.ndarray:
        """Each key's row, or -1."""
        # A fleet sends the same keys in the same order, and comparing is quicker than hashing.
        if keys == self._last_found[0]:
            return self._last_found[1].copy()
        rows = np.fromiter(map(self.rows.get, keys, repeat(-1)), np.int64, len(keys))
        if _FEWEST_KEYS_REMEMBERED <= len(keys) <= len(self.rows) and rows.min() >= 0:
            self._last_found = list(map(self.names.__getitem__, rows.tolist())), rows.copy()
        return rows

    def has_all(self, keys: Sequence[str]) -> bool:
        return keys == self._last_found[0] or all(map(self.rows.__contains__, keys))

    def names_at(self, rows: np.ndarray) -> list[str]:
        return [self.names[row] or "" for row in rows.tolist()]

    def in_order(self) -> list[str]:
        if self._sorted is None:
            self._sorted = sorted(self.rows)
        return self._sorted

    def spare_rows(self, count: int) -> np.ndarray:
        """Sets rows aside for new keys, the lowest first."""
        if self._free is None:
            self._free = np.flatnonzero(~self.used[: len(self.names)]).tolist()
        reused = [heapq.heappop(self._free) for _ in range(min(count, len(self._free)))]
        return np.array([*reused, *range(len(self.names), len(self.names) + count - len(reused))], np.int64)

    def add(self, rows: np.ndarray, names: Sequence[str]) -> None:
        self.reserve(count := int(rows.max(initial=-1)) + 1)
        self.names += [None] * (count - len(self.names))
        for row, name in zip(rows.tolist(), names, strict=True):
            self.names[row], self.rows[name] = name, row
        self.used[rows], self._sorted = True, None
        self.states.seed(rows, names)

    def remove(self, rows: np.ndarray) -> None:
        for row in rows.tolist():
            del self.rows[self.names[row] or ""]
            self.names[row] = None
        self.states.clear(rows)
        self.history.clear(rows)
        for column in self._columns().values():
            column[rows] = 0
        self.recount()

    def recount(self) -> None:
        self._free = self._sorted = None
        self._last_found = _NONE_FOUND

    def reserve(self, count: int) -> None:
        """Growing holds the keys twice for a while. Untouched zeros are free, so a large stream grows for good."""
        if count > len(self.used):
            states, past, columns = self.states, self.history, self._columns()
            wanted = 4 * len(self.used)
            if max(count, wanted) * self.key_bytes > _MOST_BYTES_COPIED:
                wanted = max(wanted // 2, min(self.limits.keys, self.limits.stream_memory_bytes // self.key_bytes))
            self._allocate(max(count, wanted))
            for rows in self.in_pieces(columns["used"].nonzero()[0]):
                self.states.put(rows, states.take(rows))
                self.history.put(rows, past.take(rows))
                for name, column in self._columns().items():
                    column[rows] = columns[name][rows]

    def change_fields(self, sources: list[int | None]) -> None:
        """`sources[j]` is the old index of new field j, or None for a new one."""
        states, past, counts = self.states, self.history, self.history.counts
        self.d = len(sources)
        self.states, self.history = _with_room(len(counts), self.d), history.History(len(counts), self.d)
        self.history.counts[:] = counts
        for rows in self.in_pieces(self.used.nonzero()[0]):
            self.states.put(rows, states.take(rows).with_fields(sources))
            self.history.put(rows, history.with_fields(past.take(rows), sources))
        kept = {j: source for j, source in enumerate(sources) if source is not None and self._has_peers}
        earlier = self.peer_slots, self.peer_standing
        self.keep_peers(self._has_peers)
        for old, new in zip(earlier, (self.peer_slots, self.peer_standing), strict=True):
            new[: len(self.names), list(kept)] = old[: len(self.names), list(kept.values())]

    def dump(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        blocks = {"states": self.states.to_bytes(rows), "records": self.history.take(rows).view(np.uint8)}
        return blocks | {name: column[rows] for name, column in self._columns().items()}

    def load(
        self, rows: np.ndarray, names: Sequence[str], dumped: Mapping[str, np.ndarray], layout: Any = None
    ) -> None:
        """`layout` is that of the dumped states. A column that was not dumped stays zero."""
        self.add(rows, names)
        self.states.put(rows, States.from_bytes(dumped["states"], self.judged_fields, layout))
        self.history.put(rows, dumped["records"].view(history.record_type(self.d)))
        for name, column in self._columns().items():
            column[rows] = dumped.get(name, 0)

    def in_pieces(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """For work on whole rows, which must let the worker answer others in between."""
        return (rows[piece] for piece in slices(len(rows), max(_BYTES_AT_A_TIME // self.key_bytes, 1)))

    def _columns(self) -> dict[str, np.ndarray]:
        """By the names under which they are stored."""
        own = {name: column for name, column in vars(self).items() if isinstance(column, np.ndarray)}
        own = {name: column for name, column in own.items() if 0 not in column.shape[1:]}
        return own | {"record_counts": self.history.counts}


def _with_room(capacity: int, d: int) -> States:
    """Fresh states, which take memory only as their rows are used."""
    none = States.fresh(0, d)
    parts = none.keys, none.fields, none.matrices
    return States(*(lazy_zeros((capacity, *part.shape[1:]), part.dtype) for part in parts))
