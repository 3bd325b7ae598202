"""All that a stream has learned, and the log of how it changes.

Every change is a step of `Ledger`, which writes its own log entry. An entry holds rows and numbers that are already
decided, so a replay matches no rule, asks no model and looks at no peer: it only does the same to the same rows.
"""

from dataclasses import replace
from itertools import compress
from typing import Any, Literal, NamedTuple

import cramjam
import numpy as np

from amiss.maths import detector, history, peers
from amiss.maths.limits import watch
from amiss.records.pacing import paced, pause
from amiss.settings import Limits
from amiss.usecases.engine import packing
from amiss.usecases.engine.definition import Definition
from amiss.usecases.engine.keys import Keys
from amiss.usecases.engine.rules import Rules

Verdict = Literal["noise", "real", "normal"]

WARMING = 128
"""A bit of a record's mode: its key is warming up as its peers did, so the detector neither learns it nor alerts."""

_PAGE_BYTES = 1 << 18
# Records without times are dated by their arrival, and kept in order by this much between them.
_NEXT_RECORD_SECONDS = 5e-7


class Records(NamedTuple):
    """n records as the detector takes them. The last three are a followed model's word on them."""

    rows: np.ndarray
    times: np.ndarray | None
    values: np.ndarray
    modes: np.ndarray
    scores: np.ndarray | None = None
    p_values: np.ndarray | None = None
    allowed: np.ndarray | None = None

    def times_or(self, now: float) -> np.ndarray:
        return np.full(len(self.rows), now) if self.times is None else self.times


class Judged(NamedTuple):
    results: detector.Results
    records: np.ndarray
    """(n,) as the history keeps them."""
    unkept: np.ndarray
    """(n,) those that are late, or that leave their key's clock alone."""
    signals: np.ndarray | None = None
    """(n,) the bits of `limits.Signal`, if the stream has limits."""
    among_peers: peers.Findings | None = None


class Ledger:
    def __init__(self, definition: Definition, limits: Limits, keeps_log: bool = True) -> None:
        self.definition, self.rules = definition, Rules(definition)
        self.keys = Keys(definition, limits)
        self.types: dict[str, str] = {}
        self.entries: list[bytes] = []
        self.dirty: set[int] = set()
        self.page_rows = max(_PAGE_BYTES // self.keys.key_bytes, 1)
        self.keeps_log = keeps_log
        self.number = 0
        """Of the last entry."""

    def restart(self) -> None:
        """Logs all that is in no page, so that the log may be cut before this entry."""
        self._log("restart", [self.definition.to_document(), self.page_rows, self.types])

    def define(self, definition: Definition) -> None:
        self._log("define", definition.to_document())
        old, fields = self.definition, definition.fields or []
        if not old.started:
            self.keys = Keys(definition, self.keys.limits)
            self.page_rows = max(_PAGE_BYTES // self.keys.key_bytes, 1)
        elif fields != old.fields:
            places = {name: place for place, name in enumerate(old.fields or [])}
            self.keys.change_fields(list(map(places.get, fields)))
            self.touch_all()
        if bool(definition.settings.peers) != bool(old.settings.peers):
            self.keys.keep_peers(bool(definition.settings.peers))
            self.touch_all()
        self.definition, self.rules = definition, Rules(definition)

    def declare(self, types: dict[str, str]) -> None:
        self._log("declare", types)
        self.types |= types

    def admit(self, rows: np.ndarray, names: list[str], policies: np.ndarray) -> None:
        self._log("admit", names, rows, policies)
        self.keys.add(rows, names)
        self.keys.policy[rows] = policies

    def assign(self, rows: np.ndarray, column: str, values: np.ndarray) -> None:
        self._log("assign", column, rows, values)
        getattr(self.keys, column)[rows] = values

    def load_page(self, rows: np.ndarray, header: Any, arrays: list[np.ndarray]) -> None:
        """No step: it is what the steps before it made."""
        self.keys.load(rows, header["keys"], dict(zip(header["arrays"], arrays, strict=True)), header["layout"])

    def overwrite(self, rows: np.ndarray, state: np.ndarray, layout: Any) -> None:
        """Gives these keys one state, as (1, key_bytes)."""
        self._log("overwrite", layout, rows, np.asarray(cramjam.lz4.compress_block(state.tobytes())))
        one = detector.States.from_bytes(state, self.keys.judged_fields, layout)
        for piece in self.keys.in_pieces(rows):
            copies = one.take(np.zeros(len(piece), int))
            copies.keys["seed"] = self.keys.states.keys["seed"][piece]
            self.keys.states.put(piece, copies)

    def give_verdict(
        self, rows: np.ndarray, extents: np.ndarray, verdict: Verdict, previous: Verdict | None, is_open: bool
    ) -> None:
        """A row of `extents` is an alert's start, its end, and its size in each field."""
        self._log("give_verdict", [verdict, previous, is_open], rows, extents)
        for row, extent in zip(rows.tolist(), extents, strict=True):
            whole = detector.Extent(float(extent[0]), float(extent[1]), extent[2:])
            detector.give_verdict(self.keys.states, row, verdict, previous, whole, is_open)

    def mark_quiet(self, rows: np.ndarray, intervals: list[list[float]], quiet: bool) -> None:
        self._log("mark_quiet", [intervals, quiet], rows)
        starts, ends = np.transpose(intervals)
        for piece in self.keys.in_pieces(rows):
            detector.mark_quiet(self.keys.states, piece, self.rules.for_detector, starts, ends, quiet)

    def resume_alerts(self, rows: np.ndarray, fields: np.ndarray, sides: np.ndarray, onsets: np.ndarray) -> None:
        """An onset that is NaN is taken to be the key's last record."""
        self._log("resume_alerts", None, rows, fields, sides, onsets)
        onsets = np.where(np.isnan(onsets), np.nan_to_num(self.keys.states.last_time[rows]), onsets)
        for alert in paced(zip(rows.tolist(), fields.tolist(), sides.tolist(), onsets.tolist(), strict=True)):
            self.keys.states.resume_alert(*alert)

    def end_episodes(self, rows: np.ndarray) -> None:
        self._log("end_episodes", None, rows)
        self.keys.states.end_episodes(rows)

    def forget(self, rows: np.ndarray) -> None:
        self._log("forget", None, rows)
        self.keys.remove(rows)

    def advance(
        self,
        records: Records,
        places: np.ndarray,
        now: float,
        heard: float,
        is_history: bool = False,
        next_peer: np.ndarray | None = None,
    ) -> Judged:
        """Follow it with `remember`. `places` are the records' in their batch. A replay has no `next_peer`."""
        keys, rows, header = self.keys, records.rows, [now, heard, is_history]
        self._log("advance", header, rows, places.astype(np.int32) if records.times is None else None, *records[1:])
        judged = self.judge(keys.states, keys.policy, records, now, places)
        # History does not show that a silent key is back, but a key does not fall silent while it is being sent.
        alive = rows[~keys.silence_suppressed[rows] & ~judged.results.late] if is_history else rows
        keys.heard[alive], keys.silence_suppressed[alive] = heard, False
        if self.definition.settings.peers:
            judged = judged._replace(among_peers=self._compare(records, judged, now, next_peer))
        return judged._replace(signals=self._watch_limits(records, judged, now)) if self.rules.has_limits else judged

    def _compare(self, records: Records, judged: Judged, now: float, next_peer: np.ndarray | None) -> peers.Findings:
        """What it finds depends on other keys, and so is logged as a step of its own."""
        keys, kept = self.keys, ~judged.unkept & (records.modes & (detector.TEACH | detector.ALERT) > 0)
        by_record = records.rows, records.times_or(now), judged.results.values, kept
        found = peers.compare(
            keys.peer_slots, keys.peer_standing, next_peer, self.rules.for_peers, keys.policy, *by_record
        )
        if np.count_nonzero(found.changed):
            rows = np.unique(records.rows[found.changed])
            self.assign(rows, "peer_standing", keys.peer_standing[rows])
        return found

    def _watch_limits(self, records: Records, judged: Judged, now: float) -> np.ndarray:
        keys, results, timed = self.keys, judged.results, records.times is not None
        counted, may_alert = ~results.late & (records.modes > 0), records.modes & detector.ALERT > 0
        by_record = records.rows, records.times_or(now), results.values, counted, may_alert
        return watch(keys.limit_state, self.rules.limits, keys.policy, *by_record, timed)

    def remember(self, rows: np.ndarray, judged: Judged) -> None:
        self.keys.history.append(rows, judged.records, judged.unkept)

    def judge(
        self, states: detector.States, policies: np.ndarray, records: Records, now: float, places: np.ndarray
    ) -> Judged:
        rows, times, values, modes, scores, p_values, allowed = records
        seen, settings = values if scores is None else np.column_stack([scores, values]), self.rules.for_detector
        if times is None:
            times = now + _NEXT_RECORD_SECONDS * places
        if self.definition.settings.peers:
            modes = np.where(modes & WARMING, modes & (detector.CLOCK | detector.RESTARTED), modes)
        results = detector.advance(
            states,
            settings,
            rows,
            times,
            seen,
            modes,
            policies,
            model_p_values=p_values,
            allowed=allowed,
            pause=pause,
        )
        if scores is not None:  # The band is the model's, which gives it when it is asked.
            unknown, partial = np.full(values.shape, np.nan), np.isnan(values).any(axis=1)
            results = replace(
                results, scores=scores, values=values, partial=partial, expected=unknown, low=unknown, high=unknown
            )
        by_field = results.values, results.expected, results.low, results.high
        packed = history.pack(times, results.scores, results.flags, *by_field)
        return Judged(results, packed, results.late if modes[0] & detector.CLOCK else np.ones(len(rows), bool))

    def rates(self, row: int) -> dict[str, str]:
        """For each of a key's fields that is judged as a rate, what that is per."""
        if self.definition.settings.model:
            return {}
        return dict.fromkeys(
            compress(self.definition.fields or [], self.keys.states.is_counter[row]), self.definition.rates
        )

    def touch_all(self) -> None:
        self.dirty.update(range(-(-len(self.keys.names) // self.page_rows)))

    def _touch(self, rows: np.ndarray) -> None:
        if len(rows) < 64:
            self.dirty.update([row // self.page_rows for row in rows.tolist()])
        else:
            self.dirty.update(np.bincount(rows // self.page_rows).nonzero()[0].tolist())

    def _log(self, step: str, header: Any, rows: np.ndarray | None = None, *arrays: np.ndarray | None) -> None:
        self.number += 1
        if rows is not None:
            self._touch(rows)
            arrays = (rows.astype(np.int32), *arrays)
        if self.keeps_log:
            self.entries.append(packing.pack([self.number, step, header], *arrays))
