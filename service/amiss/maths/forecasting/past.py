"""Reads the detector's history without a refit: one field by the hour, or a few buckets of many fields."""

from typing import NamedTuple

import numpy as np

from amiss.maths.detector import States
from amiss.maths.detector.arrivals import ARRIVAL_DAYS
from amiss.maths.detector.history import COARSE, FINE, MERGED, QUIET, REACH, unpack
from amiss.maths.detector.tuning import DAY

HOUR = 3600
_MOST_STEPS = 840


class Past(NamedTuple):
    """n steps of an hour, or of one record if those are further apart. Gaps are bridged by straight lines."""

    mean: np.ndarray
    least: np.ndarray
    most: np.ndarray
    known: np.ndarray
    step: float
    """In seconds."""
    time: float
    """Of the middle of the last step."""
    records: float
    """In a step."""

    def mirrored(self) -> "Past":
        """So that a fall to a floor is a rise to a ceiling."""
        return self._replace(mean=-self.mean, least=-self.most, most=-self.least)


class Cursors:
    """k fields, each as of a time. Later buckets are not seen, so it does not matter how far a batch has got."""

    def __init__(self, states: States, rows: np.ndarray, fields: np.ndarray, times: np.ndarray, timed: bool) -> None:
        self._rows, self._fields, self._times = rows, fields, times
        histories = self._histories = states.fields["history"]
        self._words = histories["buckets"]
        names = "width", "offset", "first", "end", "origin", "own_from"
        width, offset, first, self._end, self._origin, own_from = (histories[name][rows, fields] for name in names)
        self._has_buckets, width = width > 0, np.where(width > 0, width, 1.0)
        own_times = times if timed else states.keys["clock"]["last_time"][rows]
        pace = 1.0 if timed else pace_of(states, rows)
        place = (own_times - offset) / width
        self._stop = np.floor(place).astype(np.int64)
        self._first = np.maximum(np.maximum(first, self._end - REACH + MERGED), np.ceil((own_from - offset) / width))
        self._first[~self._has_buckets] = np.inf
        self.bucket_seconds = width * pace
        self._bucket_records = width / np.maximum(states.keys["clock"]["step"][rows], 1e-9)
        self._stop_time = times - (place - self._stop) * self.bucket_seconds

    def probe(self, which: np.ndarray, ages: np.ndarray) -> np.ndarray:
        """For `which` fields, the means of the buckets so many hours ago. For slow keys a record counts as an hour."""
        back = np.rint(ages * np.maximum(HOUR / self.bucket_seconds[which, None], 1)).astype(np.int64)
        return self._unpack(which[:, None], self._read(which[:, None], self._stop[which, None] - 1 - back))[0]

    def past(self, at: int) -> Past | None:
        size = max(round(HOUR / self.bucket_seconds[at]), 1)
        count = int(min(max(self._stop[at] - self._first[at], 0) // size, _MOST_STEPS))
        words = self._read(at, np.arange(self._stop[at] - count * size, self._stop[at])).reshape(count, size).T.copy()
        (means, leasts, mosts), present = self._unpack(at, words), np.count_nonzero(words, axis=0)
        if len(known := present.nonzero()[0]) < 2:
            return None
        parts = np.nansum(means, 0) / np.maximum(present, 1), np.fmin.reduce(leasts), np.fmax.reduce(mosts)
        steps, step = np.arange(known[0], count), float(size * self.bucket_seconds[at])
        mean, least, most = (np.interp(steps, known, part[known]) if len(known) < count else part for part in parts)
        time, records = float(self._stop_time[at]) - step / 2, float(size * self._bucket_records[at])
        return Past(mean, least, most, present[known[0] :] > 0, step, time, records)

    def coming_buckets(self) -> tuple[float, float]:
        """Of the field with the widest: the seconds until the mean time of a bucket's records, and between two such."""
        at = int((self.bucket_seconds * self._has_buckets).argmax())
        if not self._has_buckets[at]:
            return HOUR, HOUR
        seconds = float(self.bucket_seconds[at])
        position = round(20 * float(self._histories["position"][self._rows[at], self._fields[at]])) / 20
        return round((self._stop_time[at] + position * seconds - self._times[at]) % seconds, 3) or seconds, seconds

    def _read(self, at: int | np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """The packed buckets with these numbers, as `history.word_of` gives them. Quiet ones are left out."""
        slots = np.where(numbers >= self._end[at] - FINE, numbers % FINE, FINE + numbers // MERGED % COARSE)
        words = self._words[self._rows[at], self._fields[at], slots]
        return words * ((numbers >= self._first[at]) & (numbers < self._end[at]) & (words & QUIET == 0))

    def _unpack(self, at: int | np.ndarray, words: np.ndarray) -> np.ndarray:
        """The means, leasts and mosts, with NaN for an empty bucket."""
        return np.where(words != 0, unpack(self._origin[at], words), np.nan)


def pace_of(states: States, rows: np.ndarray) -> np.ndarray:
    """For keys without times: the seconds of arrival that a second of their own clock has lately taken."""
    clocks = states.keys["clock"]
    first, last = clocks["first_time"][rows], clocks["last_time"][rows]
    day = np.maximum(first // DAY, last // DAY - 14).astype(np.int64)
    taken = clocks["last_arrival"][rows] - clocks["arrivals"][rows, day % ARRIVAL_DAYS]
    return np.maximum(taken / np.maximum(last - np.maximum(day * DAY, first), 1), 1e-6)
