"""How keys' states lie in Redis, and their unpacked form.

A key has two values. The hot one is small and is rewritten with each record: a head of fixed size, the detector's
hot block less its zeros, the key's open alerts as JSON, and its newest records. The cold one changes only at a refit,
and is compressed, since a young key's is mostly zeros. The head holds its stamp, so a worker fetches it only when its
own copy is out of date.
"""

import os
from collections.abc import Sequence
from functools import cache, cached_property
from itertools import accumulate

import cramjam
import numpy as np
import orjson

from amiss.maths.detector import States, block_widths
from amiss.records.prometheus.series import labels_of
from amiss.store.alerts import alert_id
from amiss.store.stream_commit import STAMP_BYTES, Change
from amiss.store.stream_snapshot import Snapshot
from amiss.usecases.replies import Document
from amiss.usecases.streams import alerts, history, squeezing
from amiss.usecases.streams.cold import ColdValues
from amiss.usecases.streams.definition import Definition

_RECORDS_KEPT_HOT = 12


@cache
def _head_type(hot_bytes: int) -> np.dtype:
    stamps = [("stamp", "<u8"), ("cold_stamp", "<u8")]
    times = [("last_time", "<f8"), ("end_time", "<f8")]
    summary = [("learned", "<u8"), ("warming_up", "?"), ("alert_bytes", "<u4")]
    return np.dtype([*stamps, *times, *summary, ("filled", "u1", (squeezing.map_bytes(hot_bytes),))])


class HeldKeys:
    """Some keys of a stream, a row each, as they were read. Changes are gathered in `change`."""

    def __init__(
        self,
        snapshot: Snapshot,
        definition: Definition,
        keys: Sequence[str],
        hot_values: Sequence[bytes | None],
        cold: ColdValues,
        change: Change,
    ) -> None:
        self._snapshot, self.keys, self._cold, self._change = snapshot, keys, cold, change
        self._shape = len(definition.fields or [""]), definition.settings.model is not None
        self._are_series = definition.holds_series
        widths = block_widths(*self._shape)
        head_type = _head_type(widths[0])
        size, blank = head_type.itemsize, bytes(head_type.itemsize)
        values = [value or blank for value in hot_values]
        self.heads = np.frombuffer(bytearray().join([value[:size] for value in values]), head_type)
        self.memory_bytes = len(keys) * (sum(widths) + 3 * widths[0])
        ends = [size + length for length in squeezing.lengths(self.heads["filled"])]
        self._words = [value[size:end] for value, end in zip(values, ends, strict=True)]
        self.newest = [value[end:] for value, end in zip(values, ends, strict=True)]
        self.alerts: dict[int, dict[str, Document]] = {}
        """By row, the open alerts by kind."""
        for row in self.heads["alert_bytes"].nonzero()[0].tolist():
            split = int(self.heads["alert_bytes"][row])
            self.alerts[row], self.newest[row] = orjson.loads(self.newest[row][:split]), self.newest[row][split:]

    def resume(self, snapshot: Snapshot, change: Change) -> "HeldKeys":
        """For another change, once every row has been written and committed."""
        self._snapshot, self._change = snapshot, change
        return self

    @property
    def known(self) -> np.ndarray:
        """Which rows are stored keys."""
        return self.heads["stamp"] != 0

    @cached_property
    def states(self) -> States:
        hot_bytes, *widths = block_widths(*self._shape)
        hot = squeezing.restore(self.heads["filled"], self._words, hot_bytes)
        cold = np.zeros((len(self.keys), sum(widths)), np.uint8)
        rows = self.heads["cold_stamp"].nonzero()[0].tolist()
        stamps = _split(self.heads["cold_stamp"][rows], STAMP_BYTES)
        stored = self._cold.get(self._snapshot.name, [self.keys[row] for row in rows], stamps)
        for row, value in zip(rows, stored, strict=True):
            cramjam.lz4.decompress_block_into(memoryview(value)[STAMP_BYTES:], cold[row])
        blocks = (cold[:, end - width : end] for width, end in zip(widths, accumulate(widths), strict=True))
        return States.from_blocks((hot, *blocks), *self._shape)

    def keep_states(self, cold_changed: np.ndarray) -> None:
        hot, *cold = self.states.blocks
        self.heads["filled"], self._words = squeezing.squeeze(hot)
        self.heads["learned"] = self.states.learned
        rows, stamp = cold_changed.nonzero()[0].tolist(), _new_stamp()
        self.heads["cold_stamp"][rows] = int.from_bytes(stamp, "little")
        for row in rows:
            value = stamp + bytes(cramjam.lz4.compress_block(b"".join(block[row] for block in cold)))
            self._change.cold[self.keys[row]] = value
            self._change.state_bytes += len(value)

    def add_history(self, rows: np.ndarray, packed: np.ndarray) -> None:
        """`packed` records, in order, and the row of each."""
        size, kept = packed.itemsize, history.records_kept(self._shape[0]) * packed.itemsize
        self._change.history_bytes = kept
        records = packed[rows.argsort(kind="stable")].tobytes()
        ends = (np.bincount(rows, minlength=len(self.keys)).cumsum() * size).tolist()
        added = zip(self.newest, [0, *ends[:-1]], ends, strict=True)
        self.newest = [earlier + records[start:end] for earlier, start, end in added]
        # Moving them on a few at a time spares Redis rewriting the whole history for each record.
        for row in [row for row, newest in enumerate(self.newest) if len(newest) > _RECORDS_KEPT_HOT * size]:
            key = self.keys[row]
            self._change.history[key] = (self._change.history.get(key, b"") + self.newest[row])[-kept:]
            self.newest[row] = b""

    def open_alert(self, row: int, finding: Document, time: float, index: int = 0) -> Document:
        key, now = self.keys[row], self._snapshot.now
        alert = alerts.opened(alert_id(now, index, key), key, time, now, finding)
        if self._are_series:
            alert["labels"] = labels_of(key)
        self.alerts.setdefault(row, {})[alert["kind"]] = alert
        self._change.alerts.append(alert)
        return alert

    def close_alerts(self, row: int, reason: str, time: float, kind: str | None = None) -> list[Document]:
        """Those of one kind, or all."""
        held = self.alerts.get(row, {})
        closed = [
            alerts.closed(held.pop(each), reason, time, self._snapshot.now) for each in [*held] if kind in (None, each)
        ]
        self._change.alerts += closed
        return closed

    def write(self, rows: np.ndarray, into: dict[str, bytes]) -> None:
        """Puts the hot values of those rows `into` one of the change's parts."""
        keys, heads, rests = self._note_read(rows), self.heads, list(self.newest)
        heads["stamp"][rows], heads["alert_bytes"] = int.from_bytes(_new_stamp(), "little"), 0
        self.alerts = {row: held for row, held in self.alerts.items() if held}
        for row, held in self.alerts.items():
            text = orjson.dumps(held)
            heads["alert_bytes"][row], rests[row] = len(text), text + rests[row]
        packed = _split(heads, heads.itemsize)
        values = [b"".join((packed[row], self._words[row], rests[row])) for row in rows.tolist()]
        into.update(zip(keys, values, strict=True))
        self._change.state_bytes += sum(map(len, values))

    def forget(self, rows: np.ndarray) -> None:
        for row in rows.tolist():
            self.close_alerts(row, alerts.FORGOTTEN, self._snapshot.now)
        self._change.forgotten += self._note_read(rows)

    def _note_read(self, rows: np.ndarray) -> list[str]:
        keys = [self.keys[row] for row in rows.tolist()]
        self._change.read_stamps.update(zip(keys, _split(self.heads["stamp"][rows], STAMP_BYTES), strict=True))
        return keys


def _new_stamp() -> bytes:
    """Never all zeros, which stands for a value that is not there."""
    return os.urandom(STAMP_BYTES - 1) + b"\x01"


def _split(items: np.ndarray, size: int) -> list[bytes]:
    return items.view(f"V{size}").tolist()
