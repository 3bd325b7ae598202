"""Quiet times, in which records are scored, but neither teach nor alert."""

import numpy as np

from amiss.records.pacing import slices
from amiss.usecases.engine.definition import StreamSettings
from amiss.usecases.engine.keys import Keys
from amiss.usecases.engine.patterns import PatternSet
from amiss.usecases.engine.recurrence import Recurrences

_PAIRS_AT_A_TIME = 1 << 18


class QuietTimes:
    def __init__(self, settings: StreamSettings) -> None:
        numbers, repeats = range(len(settings.quiet)), [each.get("repeat") for each in settings.quiet]
        starts = np.array([settings.quiet_edge(number, "start") for number in numbers])
        ends = np.array([settings.quiet_edge(number, "end") for number in numbers])
        self._times = Recurrences(starts, ends, repeats, settings.timezone)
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

    def _matches_of(self, keys: Keys, rows: np.ndarray) -> np.ndarray:
        if (added := len(keys.names) - len(self._is_matched)) > 0:
            added = max(added, len(self._is_matched))
            self._matches = np.pad(self._matches, [(0, added), (0, 0)])
            self._is_matched = np.pad(self._is_matched, (0, added))
        if len(new := rows[~self._is_matched[rows]]):
            new = np.unique(new)
            self._matches[new], self._is_matched[new] = self._patterns.match(keys.names_at(new)), True
        return self._matches[rows]
