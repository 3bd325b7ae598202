"""One batch on its way through a stream, in pieces."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from amiss.maths import detector, peers
from amiss.records.batch import Batch
from amiss.records.cells import quote
from amiss.records.faults import Fault
from amiss.records.pacing import slices
from amiss.records.times import iso_time
from amiss.usecases.engine import clock, endings, limit_alerts, outlier_alerts
from amiss.usecases.engine.alerts import SILENCE
from amiss.usecases.engine.events import Events
from amiss.usecases.engine.followed import Followed
from amiss.usecases.engine.intake import stored_spellings
from amiss.usecases.engine.ledger import WARMING, Judged, Records
from amiss.usecases.engine.outcome import Outcome, Watcher, as_slice
from amiss.usecases.replies import Document

if TYPE_CHECKING:
    from amiss.usecases.engine.engine import Engine

_RECORDS_AT_A_TIME, _VALUES_AT_A_TIME = 4096, 65_536
# Keys look ahead after each piece, whose records must not have pushed the earlier ones out of the history.
_RECORDS_WITH_LIMITS = 1024
_NEW_BYTES_AT_A_TIME = 1 << 23
# Each record may have its key invert a matrix, at a cost of its fields cubed.
_CUBES_AT_A_TIME = 1 << 27
_KEEPS_BEING_LATE = 20


class BatchRun:
    def __init__(
        self,
        engine: "Engine",
        batch: Batch,
        now: float,
        mode: int,
        followed: Followed | None,
        spare_bytes: float,
        watcher: Watcher | None = None,
    ) -> None:
        """`mode` is made of the detector's bits. Without CLOCK, no key is made and no history is kept."""
        self._engine, self._ledger, self._keys = engine, engine.ledger, engine.ledger.keys
        self._batch, self._now, self._mode, self._followed, self._watcher = batch, now, mode, followed, watcher
        self._room_in_memory = max(spare_bytes, 0) / self._keys.key_bytes + len(self._keys.names) - len(self._keys.rows)
        self.outcome = Outcome.blank(len(batch.keys), batch.faults)
        self.late_warning: str | None = None

    def feed(self) -> None:
        usable = self._batch.usable()
        d = self._keys.d
        size = min(_RECORDS_AT_A_TIME, _VALUES_AT_A_TIME // d + 1, _CUBES_AT_A_TIME // d**3 + 1)
        if self._ledger.rules.has_limits and len(usable) > _RECORDS_WITH_LIMITS * len(self._keys.rows) / 4:
            size = min(size, _RECORDS_WITH_LIMITS)
        names = stored_spellings(self._batch.keys_at(usable), self._ledger.definition, self._keys.rows)
        if (order := self._order_for_peers(usable, names)) is not None:
            usable, names = usable[order], list(map(names.__getitem__, order.tolist()))
        rows = self._keys.find(names) if self._mode and 0 < len(names) <= len(self._keys.rows) else None
        are_known = rows is not None and rows.min() >= 0
        for piece in slices(len(usable), size):
            if rows is not None and are_known:
                self._advance(usable[piece], rows[piece])
            else:
                self._feed_piece(usable[piece], names[piece])
        if self._batch.missing_keys and self._mode & detector.ALERT:
            clock.note_missing(self._engine, self._batch.missing_keys, self._now)
        if self._batch.ended_keys and self._mode & detector.CLOCK:
            self._take_stale_markers()

    def _order_for_peers(self, usable: np.ndarray, names: list[str]) -> np.ndarray | None:
        """A batch may hold one key's day after another's, and peers are compared at the same moment."""
        if not (self._ledger.definition.settings.peers and self._batch.times is not None):
            return None
        is_compared = self._ledger.rules.finds_outliers.any() or not self._mode & detector.ALERT
        if not (is_compared and peers.is_out_of_step(times := self._batch.times[usable])):
            return None
        numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
        return peers.in_step(np.fromiter(map(numbers.__getitem__, names), np.int64, len(names)), times)

    def _feed_piece(self, indices: np.ndarray, names: list[str]) -> None:
        rows = self._keys.find(names)
        if not self._mode:
            self._score_on_copies(indices, names, rows)
        elif rows.min() >= 0:
            self._advance(indices, rows)
        elif self._mode & detector.CLOCK:
            for part in slices(len(indices), self._records_for_new_keys(names)):
                self._advance_with_new_keys(indices[part], names[part])
        else:
            unknown = (rows < 0).nonzero()[0]
            self._score_on_copies(indices[unknown], [names[at] for at in unknown.tolist()], rows[unknown])
            self._advance(indices[rows >= 0], rows[rows >= 0])

    def _records_for_new_keys(self, names: list[str]) -> int:
        """A key's memory is first touched by its first record, which is slow."""
        keys = _NEW_BYTES_AT_A_TIME // self._keys.key_bytes + 1
        return len(names) if len(set(names).difference(self._keys.rows)) <= keys else keys

    def _advance_with_new_keys(self, indices: np.ndarray, names: list[str]) -> None:
        limits, known = self._engine.limits, self._keys.rows
        wanted = [name for name in dict.fromkeys(names) if name not in known]
        if (lacking := len(wanted) - self._room) > 0:
            self._forget_ended(lacking, names)
        room = max(self._room, 0)
        new = self._engine.admit(wanted[:room]) if wanted[:room] else np.zeros(0, np.int64)
        self._room_in_memory -= len(new)
        rows = self._keys.find(names)
        if len(new) < len(wanted):
            cause = f"the stream has as many keys as {limits.named('keys')}"
            if len(known) < limits.keys:
                cause = f"a new key would take the streams' memory past {limits.named('stream_memory_bytes')}"
            self._batch.faults.update(dict.fromkeys(indices[rows < 0].tolist(), Fault(None, f"{cause}; forget some")))
            indices, rows = indices[rows >= 0], rows[rows >= 0]
        # A key that comes with its own history needs nobody else's.
        adopts = len(new) and self._ledger.definition.settings.peers and self._mode & detector.ALERT
        times = np.full(len(rows), self._now) if self._batch.times is None else self._batch.times[indices]
        for stretch in self._engine.peers.stretches(rows, times, new) if adopts else [slice(None)]:
            self._advance(indices[stretch], rows[stretch])

    @property
    def _room(self) -> int:
        """For new keys."""
        return int(min(self._engine.limits.keys - len(self._keys.rows), self._room_in_memory))

    def _forget_ended(self, count: int, spared: list[str]) -> None:
        """Series that have ended make way for live ones, those that ended first before the others."""
        ended = np.setdiff1d(self._keys.end_time.nonzero()[0], self._keys.find(spared))
        if len(rows := ended[self._keys.end_time[ended].argsort(kind="stable")[:count]]):
            self._engine.forget_rows(rows, self._now)
            self._room_in_memory += len(rows)

    def _score_on_copies(self, indices: np.ndarray, names: list[str], rows: np.ndarray) -> None:
        """Changes nothing. A key that the stream does not have is a fresh one."""
        keys, ledger = self._keys, self._ledger
        places = {name: place for place, name in enumerate(dict.fromkeys(names))}
        place_of = np.fromiter(map(places.__getitem__, names), np.int64, len(names))
        own_rows = np.empty(len(places), np.int64)
        own_rows[place_of] = rows
        for group in keys.in_pieces(np.arange(len(places))):
            states, policies = detector.States.fresh(len(group), keys.judged_fields), np.zeros(len(group), np.int64)
            known = (own_rows[group] >= 0).nonzero()[0]
            states.put(known, keys.states.take(own_rows[group][known]))
            policies[known] = keys.policy[own_rows[group][known]]
            chosen = (place_of >= group[0]) & (place_of <= group[-1])
            records = self._records(indices[chosen], place_of[chosen] - group[0], policies, 0)
            self.outcome.add_results(
                indices[chosen], ledger.judge(states, policies, records, self._now, indices[chosen]).results
            )

    def _records(self, indices: np.ndarray, rows: np.ndarray, policies: np.ndarray, mode: int) -> Records:
        batch, places = self._batch, as_slice(indices)
        values, times = batch.values[places], None if batch.times is None else batch.times[places]
        modes = np.full(len(rows), mode, np.uint8)
        if mode and self._engine.quiet:
            when = np.full(len(rows), self._now) if times is None else times
            modes[self._engine.quiet.cover(self._keys, rows, when)] = mode & detector.CLOCK
        of_model = self._followed.judge(values, self._ledger.rules.policies, policies[rows]) if self._followed else ()
        return Records(rows, times, values, modes, *of_model)

    def _advance(self, indices: np.ndarray, rows: np.ndarray) -> None:
        if not len(rows):
            return
        status, open_alerts = self._engine.status, self._engine.open_alerts
        if (starts := self._batch.counter_starts) is not None and self._batch.times is not None:
            self._take_declared_kinds(rows, ~np.isnan(starts[indices]), self._batch.times[indices])
        records = self._records(indices, rows, self._keys.policy, self._mode)
        if starts is not None and records.times is not None:
            records.modes[self._restarted(rows, starts[indices], records.times)] |= detector.RESTARTED
        is_history, next_peer = not self._mode & detector.ALERT, None
        if self._ledger.definition.settings.peers:
            next_peer, times = self._engine.peers.next_peer(), records.times_or(self._now)
            records.modes[self._engine.peers.warming_up(rows, times, records.values)] |= WARMING
        judged = self._ledger.advance(records, indices, self._now, self._now - status.downtime, is_history, next_peer)
        self.outcome.add_results(indices, judged.results)
        events = Events(self._engine, rows, judged, self._now, self._followed)
        for at, alert in self._alerts(events, rows, judged):
            self.outcome.alerts.append(alert | {"index": int(indices[at])})
        events.follow_tails()
        if long_open := open_alerts.due_to_gather(rows):
            events.gather(long_open)
        self._ledger.remember(rows, judged)
        if records.times is None:
            status.rounds += len(rows) / len(self._keys.rows)
        elif self._mode & detector.CLOCK and np.count_nonzero(judged.results.late):
            self._note_lateness(rows[judged.results.late])
        if records.times is not None and np.count_nonzero(self._keys.end_time[rows]):
            self._check_ended(rows, records.times, judged.unkept)
        if self._watcher:
            self._watcher(indices, rows, judged.results)

    def _alerts(self, events: Events, rows: np.ndarray, judged: Judged) -> Iterator[tuple[int, Document]]:
        """Those of every kind that open or close, each with its record's place in the piece."""
        ends_silences = bool(self._engine.open_alerts.open[SILENCE] and self._mode & detector.ALERT)
        if judged.results.events or ends_silences:
            yield from events.follow(ends_silences)
        yield from limit_alerts.follow(self._engine, events, rows, judged)
        if judged.among_peers:
            yield from outlier_alerts.follow(self._engine, events, judged.among_peers, self._mode & detector.ALERT > 0)

    def _restarted(self, rows: np.ndarray, starts: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Which records' counters began between their key's previous record and their own time."""
        previous = np.nan_to_num(self._keys.states.last_time[rows])
        if np.count_nonzero(starts > previous):
            order = np.argsort(rows, kind="stable")
            follows = np.diff(rows[order]) == 0
            later, earlier = order[1:][follows], order[:-1][follows]
            previous[later] = np.maximum(previous[later], times[earlier])
        return (previous < starts) & (starts < times)

    def _take_declared_kinds(self, rows: np.ndarray, counters: np.ndarray, times: np.ndarray) -> None:
        """A sender may change from deltas to totals, or back. A late record does not undo that."""
        known, declared = self._keys.declared_kind[rows], 1 + counters.astype(np.int8)
        if np.count_nonzero(news := known != declared):
            news &= (known == 0) | (times > self._keys.states.last_time[rows])
            rows, firsts = np.unique(rows[news], return_index=True)
            self._ledger.assign(rows, "declared_kind", declared[news][firsts])
            self._engine.choose_policies(rows)

    def _note_lateness(self, rows: np.ndarray) -> None:
        runs = self._keys.states.late_run[rows]
        if runs.max() >= _KEEPS_BEING_LATE:
            row = int(rows[runs.argmax()])
            key, last = self._keys.names[row], iso_time(self._keys.states.last_time[row])
            whose = f" of key {quote(key)}" if key else ""
            self.late_warning = (
                f"the records{whose} keep being late, so they neither teach nor alert: "
                f"the last {runs.max():,} were no later than {last}; check the sender's clock and order, and that no "
                "two senders share a key"
            )

    def _take_stale_markers(self) -> None:
        """A series that has ended keeps what it learned, in case it comes back."""
        markers = self._batch.ended_keys
        rows, times = self._keys.find(list(markers)), np.fromiter(markers.values(), float, len(markers))
        rows, times = rows[rows >= 0], times[rows >= 0]
        ending = (times >= self._keys.states.last_time[rows]) & (times > self._keys.end_time[rows])
        if ending.any():
            self._ledger.assign(rows[ending], "end_time", times[ending])
            endings.note_marked(self._engine, rows[ending], self._now)

    def _check_ended(self, rows: np.ndarray, times: np.ndarray, unkept: np.ndarray) -> None:
        """A series' last samples may come after its marker. Any others show that it goes on."""
        before_end = self._keys.end_time[rows] - times
        marked = self._keys.end_time[rows] > 0
        going_on = np.unique(rows[marked & ~unkept & ((before_end < 0) | (before_end > endings.STALE_SECONDS))])
        if len(going_on):
            self._ledger.assign(going_on, "end_time", np.zeros(len(going_on)))
        if len(ended := np.setdiff1d(rows[marked], going_on)):
            endings.note_marked(self._engine, ended, self._now)
