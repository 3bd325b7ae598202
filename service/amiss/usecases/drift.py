"""Tells whether a model's recent traffic is still like its training records.

A request only copies its numbers here. A background task turns the latest of them into counts, which Redis gets.
"""

import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import cramjam
import numpy as np
from cachetools import TTLCache

from amiss.errors import Conflict, NotFound
from amiss.maths.model.drift import FEWEST_RECORDS
from amiss.records.pacing import paced
from amiss.store.traffic import StoredSketch, TrafficStore
from amiss.usecases.model_cache import Loaded, ModelCache
from amiss.usecases.replies import Document

WINDOW = 20_000  # records
# The window moves on a sketch at a time. A worker adds to its latest one until that is so large, or so old.
SKETCH_RECORDS, SKETCH_SECONDS = 1000, 3600
PROCESSOR_SHARE = 0.0025  # for sketching; storing takes about as much again
LONGEST_REST_SECONDS = 10
METRICS_SECONDS = 3600
MOST_SEGMENTS_LISTED = 20
# Where in a large batch its sample lies. Even steps could keep time with a cycle, such as routes that take turns.
_SAMPLED_PLACES = (np.arange(WINDOW) + np.random.default_rng(0).random(WINDOW)) / WINDOW


@dataclass(slots=True)
class _Part:
    """Consecutive requests, with about a sketch's worth of records."""

    end: int = 0  # how many records had been put in the ring by its last
    records: int = 0
    flagged: int = 0
    time: float = 0


class _Pending:
    """A version's traffic since it was last sketched. The latest window of it is held in a ring."""

    def __init__(self, name: str, loaded: Loaded) -> None:
        self.name, self.loaded, self.parts = name, loaded, [_Part()]
        # Most models get few records in a second, so the ring starts small.
        self.values = np.empty((SKETCH_RECORDS, len(loaded.segments.pooled.fields)))
        self.members, self.p_values = np.zeros(SKETCH_RECORDS, np.intp), np.empty(SKETCH_RECORDS)

    def add(self, values: np.ndarray, members: np.ndarray, p_values: np.ndarray, flagged: int) -> None:
        if (part := self.parts[-1]).records >= SKETCH_RECORDS:
            self.parts.append(part := _Part(part.end))
        part.records += len(values)
        part.flagged += flagged
        part.time = time.time()
        if len(values) > WINDOW:
            rows = (_SAMPLED_PLACES * len(values)).astype(np.intp)
            values, members, p_values = (each.take(rows, axis=0) for each in (values, members, p_values))
        start = part.end % WINDOW
        part.end += len(values)
        if (over := start + len(values) - WINDOW) > 0:
            self._put(0, values[-over:], members[-over:], p_values[-over:])
            values, members, p_values = values[:-over], members[:-over], p_values[:-over]
        self._put(start, values, members, p_values)

    def _put(self, start: int, values: np.ndarray, members: np.ndarray, p_values: np.ndarray) -> None:
        if (end := start + len(values)) > len(self.p_values):
            self.values, self.members, self.p_values = map(_enlarged, (self.values, self.members, self.p_values))
        self.values[start:end], self.p_values[start:end] = values, p_values
        if self.loaded.segments.by:
            self.members[start:end] = members

    def sketched(self) -> tuple[list[_Part], np.ndarray]:
        """The parts that are still in the ring, and a row of counts for each."""
        first = max((end := self.parts[-1].end) - WINDOW, 0)
        parts = [part for part in self.parts if part.end > first]
        places = np.roll(np.repeat(np.arange(len(parts)), np.diff([first, *(part.end for part in parts)])), end)
        held = slice(len(places))
        return parts, self.loaded.monitor().sketch(self.values[held], self.members[held], self.p_values[held], places)


class _Unfinished(NamedTuple):
    """A stored sketch that is still small, so this worker adds its next records to it."""

    sketch: StoredSketch
    began: float


class DriftWatch:
    """One worker's. `counted` hears a model's name, and how many more records it has scored and flagged."""

    def __init__(self, cache: ModelCache, store: TrafficStore, counted: Callable[[str, int, int], None]) -> None:
        self._cache, self._store, self._counted = cache, store, counted
        self._pending: dict[bytes, _Pending] = {}
        self._unfinished: TTLCache[bytes, _Unfinished] = TTLCache(1000, SKETCH_SECONDS)
        self._storing, self._rest_until = threading.Lock(), 0.0

    def note(
        self, name: str, loaded: Loaded, values: np.ndarray, members: np.ndarray, p_values: np.ndarray, flagged: int
    ) -> None:
        """For the (n, d) values that a request had scored."""
        if (pending := self._pending.get(loaded.stamp)) is None:
            pending = self._pending[loaded.stamp] = _Pending(name, loaded)
        pending.add(values, members, p_values, flagged)

    def store_when_due(self) -> None:
        """Stores what is pending, but seldom enough to take only a small share of the worker's time."""
        if time.monotonic() >= self._rest_until:
            with self._storing:
                spent = sum(self._store_pending(stamp) for stamp in paced(list(self._pending)))
            self._rest_until = time.monotonic() + min(spent / PROCESSOR_SHARE, LONGEST_REST_SECONDS)

    def report(self, name: str, version: int | None = None) -> Document:
        loaded = self._cache.get(name, version)
        with self._storing:
            self._store_pending(loaded.stamp)
        return self._report(name, loaded)

    def reports(self) -> list[Document]:
        """Of each model whose active version has had traffic lately."""
        found = []
        for name in paced(self._store.scored_since(time.time() - METRICS_SECONDS)):
            with suppress(NotFound, Conflict):
                found.append(self._report(name, self._cache.get(name)))
        return [report for report in found if report["records"]]

    def _store_pending(self, stamp: bytes) -> float:
        """Gives the seconds of processor time that sketching took."""
        if (pending := self._pending.pop(stamp, None)) is None:
            return 0
        name, began = pending.name, time.thread_time()
        self._counted(name, sum(part.records for part in pending.parts), sum(part.flagged for part in pending.parts))
        parts, rows = pending.sketched()
        sketches = [
            StoredSketch(secrets.token_bytes(8), part.records, part.flagged, _packed(row))
            for part, row in zip(parts, rows, strict=True)
        ]
        earlier = self._unfinished.get(stamp)
        if earlier and earlier.began > parts[0].time - SKETCH_SECONDS:
            own_id, records, flagged, counts = earlier.sketch
            counts = _packed(_unpacked(counts) + rows[0])
            sketches[0] = StoredSketch(own_id, records + parts[0].records, flagged + parts[0].flagged, counts)
        else:
            earlier = None
        self._unfinished.pop(stamp, None)
        if sketches[-1].records < SKETCH_RECORDS:
            since = earlier.began if earlier and len(parts) == 1 else parts[-1].time
            self._unfinished[stamp] = _Unfinished(sketches[-1], since)
        spent = time.thread_time() - began
        self._store.add(name, stamp, [part.time for part in parts], sketches, earlier.sketch if earlier else None)
        return spent

    def _report(self, name: str, loaded: Loaded) -> Document:
        window, records = [], 0
        for stored in self._store.recent(name, loaded.stamp, time.time()):
            if records < WINDOW:
                window.append(stored)
                records += stored.records
        report = {
            "model": name,
            "version": loaded.version,
            "state": "unknown",
            "records": records,
            "flag_rate": sum(stored.flagged for stored in window) / records if records else None,
            "false_alarm_rate": loaded.segments.pooled.false_alarm_rate,
            "fields": [],
            "segments": [],
        }
        if records < FEWEST_RECORDS:
            return report
        monitor = loaded.monitor()
        sketch = monitor.merged([_unpacked(stored.counts) for stored in window])
        drift, keys = monitor.compare(sketch), (None, *loaded.segments.keys)
        fields = [
            {"name": field, "shift": round(shift, 4), "drifting": drifting}
            for field, shift, drifting in zip(
                loaded.segments.pooled.fields, drift.shifts.tolist(), drift.fields.tolist(), strict=True
            )
        ]
        counts = sketch.members.tolist()
        segments = [
            {"key": keys[member], "records": int(counts[member][0]), "flag_rate": counts[member][1] / counts[member][0]}
            for member in sorted(np.flatnonzero(drift.members).tolist(), key=lambda member: -counts[member][1])
        ]
        return report | {
            "state": "drifting" if drift.is_drifting else "steady",
            "fields": sorted(fields, key=lambda field: field["shift"], reverse=True),
            "segments": segments[:MOST_SEGMENTS_LISTED],
        }


def _enlarged(ring: np.ndarray) -> np.ndarray:
    whole = np.zeros((WINDOW, *ring.shape[1:]), ring.dtype)
    whole[: len(ring)] = ring
    return whole


def _packed(counts: np.ndarray) -> bytes:
    return bytes(cramjam.lz4.compress_block(counts.astype("<u4").tobytes()))


def _unpacked(packed: bytes) -> np.ndarray:
    return np.frombuffer(bytes(cramjam.lz4.decompress_block(packed)), "<u4")
