"""Tells whether a model's recent traffic is still like its training records.

A request only leaves its arrays here. A background task turns the latest of them into counts, which Redis gets.
"""

import secrets
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import cramjam
import numpy as np
from cachetools import TTLCache

from amiss.errors import NotFound
from amiss.maths.model.drift import FEWEST_RECORDS
from amiss.records.pacing import paced
from amiss.store.traffic import StoredSketch, TrafficStore
from amiss.usecases.model_cache import Loaded, ModelCache
from amiss.usecases.replies import Document

WINDOW = 20_000  # records
# The window moves on a sketch at a time. A worker adds to its latest one until that is so large, or so old.
SKETCH_RECORDS, SKETCH_SECONDS = 1000, 3600
PROCESSOR_SHARE = 0.01
LONGEST_REST_SECONDS = 10
METRICS_SECONDS = 3600
MOST_SEGMENTS_LISTED = 20
# Where in a large batch its sample lies. Even steps could keep time with a cycle, such as routes that take turns.
_SAMPLED_PLACES = (np.arange(WINDOW) + np.random.default_rng(0).random(WINDOW)) / WINDOW


class _Part:
    """Consecutive requests, with about a sketch's worth of records."""

    def __init__(self) -> None:
        self.requests: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []  # values, members and p-values
        self.sampled = self.records = self.flagged = 0
        self.time = 0.0


class _Pending:
    """A version's traffic since it was last sketched. Only the latest window of it is held."""

    def __init__(self, name: str, loaded: Loaded) -> None:
        self.name, self.loaded, self.parts = name, loaded, deque([_Part()])
        self.sampled = self.records = self.flagged = 0

    def begin_part(self) -> None:
        self.sampled += self.parts[-1].sampled
        while self.sampled - self.parts[0].sampled >= WINDOW:
            dropped = self.parts.popleft()
            self.sampled -= dropped.sampled
            self.records, self.flagged = self.records + dropped.records, self.flagged + dropped.flagged
        self.parts.append(_Part())


class _Unfinished(NamedTuple):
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
        if pending.parts[-1].sampled >= SKETCH_RECORDS:
            pending.begin_part()
        part = pending.parts[-1]
        part.records += len(values)
        part.flagged += flagged
        part.time = time.time()
        if len(values) > WINDOW:
            rows = (_SAMPLED_PLACES * len(values)).astype(np.intp)
            values, members, p_values = (each.take(rows, axis=0) for each in (values, members, p_values))
        part.sampled += len(values)
        part.requests.append((values, members, p_values))

    def tend(self) -> None:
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
            with suppress(NotFound):
                found.append(self._report(name, self._cache.get(name)))
        return [report for report in found if report["records"]]

    def _store_pending(self, stamp: bytes) -> float:
        """Gives the seconds of processor time that sketching took."""
        if (pending := self._pending.pop(stamp, None)) is None:
            return 0
        name, parts, monitor = pending.name, pending.parts, pending.loaded.monitor()
        records, flagged = sum(part.records for part in parts), sum(part.flagged for part in parts)
        self._counted(name, pending.records + records, pending.flagged + flagged)
        began = time.thread_time()
        requests = [request for part in parts for request in part.requests]
        values, members, p_values = map(np.concatenate, zip(*requests, strict=True))
        places = np.repeat(np.arange(len(parts)), [part.sampled for part in parts])
        rows = monitor.sketch(values, members, p_values, places)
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
        spent, timed = (
            time.thread_time() - began,
            [(part.time, each) for part, each in zip(parts, sketches, strict=True)],
        )
        self._store.add(name, stamp, timed, earlier.sketch if earlier else None)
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


def _packed(counts: np.ndarray) -> bytes:
    return bytes(cramjam.lz4.compress_block(counts.astype("<u4").tobytes()))


def _unpacked(packed: bytes) -> np.ndarray:
    return np.frombuffer(bytes(cramjam.lz4.decompress_block(packed)), "<u4")
