"""The states of k keys of d fields, as arrays that the loop changes in place."""

import zlib
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

from amiss.maths.detector import tuning
from amiss.maths.detector.contract import Explanation, Extent, Settings
from amiss.maths.detector.density import COVARIANCE, PRECISION, USUAL_VARIANCE
from amiss.maths.detector.peaks import BREADTH, DISTANCE, ERROR, RELATION
from amiss.maths.detector.state import BLAME, AlertState, Field, Key, Severity

Rows = np.ndarray | slice | Sequence[int]
Layout = dict[str, Any]
"""For a key and for a field: its bytes, and each member's name, type, shape and offset."""


class States:
    def __init__(self, keys: np.ndarray, fields: np.ndarray, matrices: np.ndarray) -> None:
        self.keys = keys  # (k,) of Key
        self.fields = fields  # (k, d) of Field
        self.matrices = matrices  # (k, 2, d, d)

    @classmethod
    def fresh(cls, k: int, d: int) -> "States":
        return cls(np.zeros(k, Key.dtype), np.zeros((k, d), Field.dtype), np.zeros((k, 2, d, d), np.float32))

    @staticmethod
    def key_bytes(d: int) -> int:
        return Key.dtype.itemsize + d * Field.dtype.itemsize + 2 * d * d * 4

    @staticmethod
    @cache
    def layout() -> Layout:
        kinds = {"key": Key.dtype, "field": Field.dtype}
        return {name: {"bytes": dtype.itemsize, "members": list(_members(dtype))} for name, dtype in kinds.items()}

    @classmethod
    def from_bytes(cls, stored: np.ndarray, d: int, layout: Layout | None = None) -> "States":
        """`stored` is (k, bytes). From another layout, members are copied by name, and a refit makes up the rest."""
        states, start = cls.fresh(len(stored), d), 0
        if layout is None or layout == cls.layout():
            for part in states._parts():
                part[:] = stored[:, start : (start := start + part.shape[1])]
            return states
        for name, array, count in (("key", states.keys[:, None], 1), ("field", states.fields, d)):
            part = stored[:, start : (start := start + count * layout[name]["bytes"])]
            old, new = part.copy().view(_flat_type(layout[name])), array.view(_flat_type(cls.layout()[name]))
            for member in set(old.dtype.names or ()) & set(new.dtype.names or ()):
                if old[member].shape == new[member].shape:
                    new[member] = old[member]
        states._parts()[2][:] = stored[:, start:]
        states.fields["baseline"]["valid_until"] = -np.inf
        return states

    def to_bytes(self, rows: Rows) -> np.ndarray:
        return np.hstack([part[rows] for part in self._parts()])

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def width(self) -> int:
        return self.fields.shape[1]

    def grown(self, k: int) -> "States":
        states = States.fresh(k, self.width)
        states.put(slice(len(self)), self)
        return states

    def take(self, rows: Rows) -> "States":
        keys, fields, matrices = (np.array(part[rows], copy=isinstance(rows, slice) or None) for part in self._parts())
        d = self.width
        return States(
            keys.view(Key.dtype)[:, 0], fields.view(Field.dtype), matrices.view(np.float32).reshape(-1, 2, d, d)
        )

    def put(self, rows: Rows, other: "States") -> None:
        for own, others in zip(self._parts(), other._parts(), strict=True):
            own[rows] = others

    def seed(self, rows: Rows, names: Sequence[str]) -> None:
        """Gives each key a time of day of its own for its refits."""
        self.keys["seed"][rows] = [zlib.crc32(name.encode()) for name in names]

    def clear(self, rows: Rows) -> None:
        for part in self._parts():
            part[rows] = 0

    def with_fields(self, sources: Sequence[int | None]) -> "States":
        """Field j of the result has what field `sources[j]` learned, or is new."""
        states, whole = States.fresh(len(self), len(sources)), f"V{Field.dtype.itemsize}"
        new = np.array([j for j, source in enumerate(sources) if source is not None], int)
        old = np.array([source for source in sources if source is not None], int)
        states._parts()[0][:], states.fields.view(whole)[:, new] = self._parts()[0], self.fields.view(whole)[:, old]
        states.matrices[:, :, new[:, None], new] = self.matrices[:, :, old[:, None], old]
        added = np.setdiff1d(np.arange(len(sources)), new)
        states.matrices[:, COVARIANCE, added, added] = USUAL_VARIANCE
        states.matrices[:, PRECISION] = 0  # The loop works it out again.
        if self.width == 1:
            # A lone field has no references for what fields show together. Those of its own errors are about as large.
            for part in ("usual", "calm", "highest", "inverse_gates"):
                peaks = states.fields["peaks"][part]
                peaks[:, :, [RELATION, RELATION + 1, DISTANCE, BREADTH]] = peaks[:, :, [ERROR, ERROR + 1, ERROR, ERROR]]
        return states

    @property
    def learned(self) -> np.ndarray:
        return self.keys["learned"]

    @property
    def last_time(self) -> np.ndarray:
        return np.where(self.keys["clock"]["started"], self.keys["clock"]["last_time"], np.nan)

    @property
    def late_run(self) -> np.ndarray:
        return self.keys["clock"]["late_run"]

    @property
    def alerting(self) -> np.ndarray:
        return self.keys["alert"]["state"] == AlertState.FIRING

    @property
    def is_counter(self) -> np.ndarray:
        return self.fields["counter"]["is_counter"]

    @property
    def stuck(self) -> np.ndarray:
        return self.fields["episode"]["is_stuck"]

    @property
    def latest_score(self) -> np.ndarray:
        return np.where(self.learned > 0, self.keys["score"], np.nan)

    def warming_up(self, settings: Settings) -> np.ndarray:
        is_old = self.keys["clock"]["last_time"] - self.keys["clock"]["first_time"] >= tuning.SLOW_WARM_UP_SECONDS
        needed = np.where(is_old, settings.least_records_when_old, settings.least_records)
        return (self.learned < needed) & ~self.keys["is_borrowed"]

    def latest(self, rows: Rows) -> Explanation:
        shown = np.moveaxis(self.fields["shown"][rows], -1, 0)
        value, expected, low, high = np.where(self.fields["counter"]["has_sample"][rows], shown[:BLAME], np.nan)
        return Explanation(value, expected, low, high, shares(shown[BLAME]))

    def extent(self, row: int) -> Extent:
        """Of the key's open alert."""
        alert = self.keys[row].alert
        return Extent(float(alert.onset), float(alert.last_out_time), self.fields["episode"]["extent"][row].copy())

    def end_episodes(self, rows: Rows) -> None:
        """Closes these keys' alerts without an event. An episode that goes on may open another."""
        alerts, episodes = self.keys["alert"], self.fields["episode"]
        alerts["state"][rows] = alerts["strikes"][rows] = episodes["is_firing"][rows] = episodes["extent"][rows] = 0

    def resume_alert(self, row: int, field: int, side: int, onset: float) -> None:
        """Opens an alert without an event. It closes as any other does, once the field is back at its baseline."""
        key: Key = self.keys[row]
        alert, episode = key.alert, self.fields[row, field].episode
        alert.state, alert.severity = AlertState.FIRING, Severity.WARNING
        alert.onset = alert.opened_time = episode.onset = onset
        alert.last_out_time = episode.anomalous_time = max(key.clock.last_time, onset)
        episode.side, episode.is_firing, episode.hysteresis, episode.calm_records = side, True, 1.0, 0
        episode.records = 0

    def _parts(self) -> list[np.ndarray]:
        """Each array as (k, bytes), which NumPy copies far faster than it does records."""
        d = self.width
        flat = self.keys[:, None], self.fields, self.matrices.reshape(len(self), 2 * d * d)
        return [array.view(np.uint8) for array in flat]


def shares(blame: np.ndarray) -> np.ndarray:
    """Each field's part of the blame, along the last axis."""
    return blame / np.maximum(blame.sum(axis=-1, keepdims=True), 1e-300)


def _members(dtype: np.dtype, prefix: str = "", start: int = 0) -> Iterator[list]:
    for name, (kind, offset, *_) in (dtype.fields or {}).items():
        if kind.names:
            yield from _members(kind, f"{prefix}{name}.", start + offset)
        else:
            yield [prefix + name, kind.base.str, list(kind.shape), start + offset]


def _flat_type(part: Layout) -> np.dtype:
    names, kinds, shapes, offsets = zip(*part["members"], strict=True)
    formats = [(kind, tuple(shape)) for kind, shape in zip(kinds, shapes, strict=True)]
    return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": part["bytes"]})
