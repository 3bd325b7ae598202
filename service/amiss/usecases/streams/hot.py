"""How keys' hot values lie in Redis.

A hot value is rewritten with each record. It has a head of fixed size, the detector's hot block less its zeros, the
key's open alerts as JSON, and its newest records.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
import orjson

from amiss.usecases.replies import Document
from amiss.usecases.streams import squeezing


@cache
def _head_type(block_bytes: int) -> np.dtype:
    stamps = [("stamp", "<u8"), ("cold_stamp", "<u8")]
    times = [("last_time", "<f8"), ("end_time", "<f8")]
    summary = [("learned", "<u8"), ("warming_up", "?"), ("alert_bytes", "<u4")]
    return np.dtype([*stamps, *times, *summary, ("filled", "u1", (squeezing.map_bytes(block_bytes),))])


class HotValues:
    """Those of some keys, a row each. A key that is not stored has a head of zeros."""

    def __init__(self, stored: Sequence[bytes | None], block_bytes: int) -> None:
        head_type, self._block_bytes = _head_type(block_bytes), block_bytes
        size, blank = head_type.itemsize, bytes(head_type.itemsize)
        values = [value or blank for value in stored]
        self.heads = np.frombuffer(bytearray().join([value[:size] for value in values]), head_type)
        ends = [size + length for length in squeezing.lengths(self.heads["filled"])]
        self._words = [value[size:end] for value, end in zip(values, ends, strict=True)]
        self.newest = [value[end:] for value, end in zip(values, ends, strict=True)]
        self.alerts: dict[int, dict[str, Document]] = {}
        """By row, the open alerts by kind."""
        for row in self.heads["alert_bytes"].nonzero()[0].tolist():
            split = int(self.heads["alert_bytes"][row])
            self.alerts[row], self.newest[row] = orjson.loads(self.newest[row][:split]), self.newest[row][split:]

    @property
    def known(self) -> np.ndarray:
        """Which rows are stored keys."""
        return self.heads["stamp"] != 0

    def blocks(self) -> np.ndarray:
        return squeezing.restore(self.heads["filled"], self._words, self._block_bytes)

    def set_blocks(self, blocks: np.ndarray) -> None:
        self.heads["filled"], self._words = squeezing.squeeze(blocks)

    def pack(self, rows: np.ndarray) -> list[bytes]:
        self.alerts, rests = {row: held for row, held in self.alerts.items() if held}, list(self.newest)
        self.heads["alert_bytes"] = 0
        for row, held in self.alerts.items():
            text = orjson.dumps(held)
            self.heads["alert_bytes"][row], rests[row] = len(text), text + rests[row]
        heads = as_bytes(self.heads)
        return [b"".join((heads[row], self._words[row], rests[row])) for row in rows.tolist()]


def as_bytes(items: np.ndarray) -> list[bytes]:
    return items.view(f"V{items.itemsize}").tolist()
