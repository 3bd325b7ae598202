"""Quiet times, in which records are scored, but neither teach nor alert."""

from collections.abc import Iterator

import numpy as np

from amiss.records.pacing import paced, slices
from amiss.usecases.engine.definition import StreamSettings
from amiss.usecases.engine.keys import Keys
from amiss.usecases.engine.ledger import Ledger
from amiss.usecases.engine.patterns import PatternSet
from amiss.usecases.engine.recurrence import Recurrences

_PAIRS_AT_A_TIME = 1 << 18
_DAY = 86_400
# Only a key with a record a day or fewer has a history that reaches further back than either.
_LONGEST_HISTORY_SECONDS, _MOST_OCCURRENCES = 3653 * _DAY, 200


class QuietTimes:
    def __init__(self, settings: StreamSettings) -> None:
        numbers, repeats = range(len(settings.quiet)), [each.get("repeat") for each in settings.quiet]
        starts = np.array([settings.quiet_edge(number, "start") for number in numbers])
        ends = np.array([settings.quiet_edge(number, "end") for number in numbers])
        self._times = Recurrences(starts, ends, repeats, settings.timezone)
        self._meanings = [
            (each.get("match", "*"), start, end, repeat, repeat and settings.timezone)
            for each, start, end, repeat in zip(settings.quiet, starts.tolist(), ends.tolist(), repeats, strict=True)
        ]
        patterns: dict[str, int] = {}
        self._pattern_of = np.array(
            [patterns.setdefault(each.get("match", "*"), len(patterns)) for each in settings.quiet], int
        )
        self._patterns, self._count = PatternSet(list(patterns)), len(patterns)
        self._matches = np.zeros((0, -(-self._count // 8)), np.uint8)
        """By row, a bit for each pattern that the key matches. A key is matched once, when that is first needed."""
        self._is_matched = np.zeros(0, bool)

    def __bool__(self) -> bool:
        return self._count > 0

    def forget(self, rows: np.ndarray) -> None:
        self._is_matched[rows[rows < len(self._is_matched)]] = False

    def cover(self, keys: Keys, rows: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Which of these records are in a quiet time."""
        if not (in_force := self._times.in_force(times.min(), times.max())).any():
            return np.zeros(len(rows), bool)
        matches = self._matches_of(keys, rows)
        of_any_key = np.unpackbits(np.bitwise_or.reduce(matches)).view(bool)
        which = (in_force & of_any_key[self._pattern_of]).nonzero()[0]
        moments, moment_of = np.unique(times, return_inverse=True)
        quiet = np.zeros((len(moments), self._count), bool)
        for piece in slices(len(which), _PAIRS_AT_A_TIME // len(moments) + 1):
            at, number = self._times.cover(which[piece], moments).nonzero()
            quiet[at, self._pattern_of[which[piece]][number]] = True
        return (matches & np.packbits(quiet, axis=1)[moment_of]).any(axis=1)

    def last_end(self, keys: Keys, rows: np.ndarray, since: float, now: float) -> np.ndarray:
        """For each key, the end of its last quiet time that has begun and did not end before `since`, or else 0."""
        which, by_pattern = self._times.in_force(since, now).nonzero()[0], np.zeros(self._count)
        np.maximum.at(by_pattern, self._pattern_of[which], self._times.latest_ends(which, now))
        by_pattern[by_pattern <= since] = 0
        ends = np.zeros(len(rows))
        if by_pattern.any():
            matches = self._matches_of(keys, rows)
            # For each byte of patterns, a table of the latest end under each of its 256 values.
            bits = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)
            for byte, own in enumerate(np.pad(by_pattern, (0, -self._count % 8)).reshape(-1, 8)):
                if own.any():
                    np.maximum(ends, (bits * own).max(axis=1)[matches[:, byte]], out=ends)
        return ends

    def remark_history(self, earlier: "QuietTimes", ledger: Ledger, now: float) -> None:
        """Makes the marks on the keys' past those of these quiet times, where they were those of `earlier`."""
        cleared = np.zeros(len(ledger.keys.used), bool)
        kept, known = set(self._meanings), set(earlier._meanings)
        removed = [number for number, meaning in enumerate(earlier._meanings) if meaning not in kept]
        first, last = np.inf, -np.inf
        for _, rows, intervals in earlier._in_the_past(removed, ledger, now):
            ledger.mark_quiet(rows, intervals.tolist(), False)
            cleared[rows], first, last = True, min(first, intervals.min()), max(last, intervals.max())
        # One that stays may overlap one that has gone.
        numbers = [number for number, meaning in enumerate(self._meanings) if cleared.any() or meaning not in known]
        for number, rows, intervals in self._in_the_past(numbers, ledger, now):
            if self._meanings[number] in known:
                near = (intervals[:, 1] > first - _DAY) & (intervals[:, 0] < last + _DAY)
                rows, intervals = rows[cleared[rows]], intervals[near]
            if len(rows) and len(intervals):
                ledger.mark_quiet(rows, intervals.tolist(), True)

    def _in_the_past(
        self, numbers: list[int], ledger: Ledger, now: float
    ) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Each of these quiet times that has begun, with its keys' rows and its occurrences so far, as (m, 2)."""
        keys = ledger.keys
        rows = keys.used.nonzero()[0]
        latest = np.fmax.reduce(keys.states.last_time[rows], initial=-np.inf) if ledger.definition.timed else now
        has_begun = self._times.in_force(-np.inf, latest)
        if not (len(rows) and has_begun[numbers].any()):
            return
        matches = self._matches_of(keys, rows)
        for number in paced(number for number in numbers if has_begun[number]):
            byte, bit = divmod(int(self._pattern_of[number]), 8)
            own = rows[matches[:, byte] & 0x80 >> bit > 0]
            intervals = self._times.between(number, latest - _LONGEST_HISTORY_SECONDS, latest)[-_MOST_OCCURRENCES:]
            if len(own) and len(intervals):
                yield number, own, intervals

    def _matches_of(self, keys: Keys, rows: np.ndarray) -> np.ndarray:
        if (added := len(keys.names) - len(self._is_matched)) > 0:
            added = max(added, len(self._is_matched))
            self._matches = np.pad(self._matches, [(0, added), (0, 0)])
            self._is_matched = np.pad(self._is_matched, (0, added))
        if len(new := rows[~self._is_matched[rows]]):
            new = np.unique(new)
            self._matches[new], self._is_matched[new] = self._patterns.match(keys.names_at(new)), True
        return self._matches[rows]
