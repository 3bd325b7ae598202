"""A query's answers become a stream's batches, the same whether they are read step by step or weeks at once."""

import math
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import compress
from typing import NamedTuple

import numpy as np

from amiss.records.batch import Batch
from amiss.records.prometheus.matrix import Matrix
from amiss.usecases.engine.endings import is_pod
from amiss.usecases.prometheus import partial_ranges
from amiss.usecases.prometheus.absences import Absences, Departures
from amiss.usecases.prometheus.client import Prometheus, Unanswered
from amiss.usecases.prometheus.gaps import in_gaps
from amiss.usecases.prometheus.paging import matrices
from amiss.usecases.prometheus.promql import ranges_in
from amiss.usecases.prometheus.targets import DownTargets

# A shorter absence is just no record. VictoriaMetrics leaves out a NaN, as of 0/0 while nobody calls.
_ABSENT_STEPS = 3
_MOST_RANGE_STEPS = 120


class Page(NamedTuple):
    """One batch of a long range. It has nothing to do with paging a person."""

    batch: Batch
    last: int
    """The time of the last step."""
    warnings: list[str]
    steps_in_gaps: int
    """Of those that it covers, how many have no records because Prometheus missed scrapes."""


class _Steps(NamedTuple):
    keys: list[str]
    values: np.ndarray
    present: np.ndarray
    """(steps, series), like the values."""
    turnover: np.ndarray
    """(steps,) as `Absences.turnover` was before each."""


class Reader:
    def __init__(
        self,
        prometheus: Prometheus,
        query: str,
        step: int,
        after: int,
        silent_after: float | None = None,
        absences: Absences | None = None,
    ) -> None:
        """It reads the steps that follow `after`. To go on where another stopped, give it that one's `absences`."""
        self._prometheus, self._query, self._step, self._silent_after = prometheus, query, step, silent_after
        self.after, self.absences = after, absences or Absences()
        self._ranges = ranges_in(query, step)
        self._range_steps = min(math.ceil(max(self._ranges, default=0) / step), _MOST_RANGE_STEPS)
        # A value waits for up to a range, and whether it does depends on the range before it.
        self._kept = kept = 2 * self._range_steps + _ABSENT_STEPS
        self._earlier = _Steps([], np.zeros((kept, 0)), np.zeros((kept, 0), bool), np.zeros(kept, bool))
        self._read_until = max(after - kept * step, 0)

    def pages(self, last: int, *, by_series: bool = False) -> Generator[Page, None, None]:
        """The steps up to `last`, in order of time, or else `by_series`, which is learned faster.

        After each page, `after` and `absences` are as of that page. A reader that fails must not be used again.
        """
        if last > self.after:
            with closing(matrices(self._prometheus, self._query, self._read_until, last, self._step)) as answers:
                for matrix in answers:
                    yield from self._pages_of(matrix, by_series)

    def _pages_of(self, matrix: Matrix, by_series: bool) -> Iterator[Page]:
        kept, step, steps = self._kept, self._step, self._joined(matrix)
        times = matrix.times[0] + step * np.arange(-kept, len(matrix.times))
        first_new = max(kept, int(np.searchsorted(times, self.after, "right")))
        arrivals, departures = _arrivals_and_departures(steps.present)
        gaps, warnings = np.zeros(len(times), bool), list(matrix.warnings)
        leaving, targets = times[first_new:][departures[first_new:].any(axis=1)], None
        try:
            if self._ranges or len(leaving):
                gaps[kept:] = in_gaps(self._prometheus, self._ranges, matrix.times, step)
            if len(leaving):
                targets = DownTargets(self._prometheus, leaving, step)
        except Unanswered as error:
            warnings.append(f"gaps in scraping and failed targets cannot be told from outages and ends: {error}")
        if self._ranges:
            steps.values[gaps] = np.nan

        # A page ends wherever a series goes missing or ends, so that this takes effect before any later record.
        start, due, absences = first_new, self.absences.next_due, self.absences
        missing, ended = dict[str, float](), dict[str, float]()
        steps.turnover[kept:] = absences.turnover ^ (times[kept:] <= absences.turnover_since)
        records, names = None, np.array(steps.keys, object)
        changes = np.count_nonzero(arrivals | departures, axis=1).tolist()
        for at, time in enumerate(times[first_new:].astype(int).tolist(), first_new):
            if changes[at] or time >= due:
                absences.note_returns(_keys_where(steps, arrivals[at]), time)
                if left := _keys_where(steps, departures[at]):
                    since, remaining = time - (_ABSENT_STEPS - 1) * step, int(steps.present[at].sum())
                    had_turnover, down = absences.turnover, targets.among(left, time) if targets else set()
                    absences.note_departures(
                        Departures(left, since, remaining, down, gaps[at]), step, self._silent_after
                    )
                    if absences.turnover != had_turnover:
                        steps.turnover[at + 1 :], absences.turnover_since, records = absences.turnover, time, None
                newly_missing, newly_ended = absences.take_due(time)
                missing, ended, due = missing | newly_missing, ended | newly_ended, absences.next_due
            if at == len(times) - 1 or ((missing or ended) and not by_series):
                records = records or self._records(steps, arrivals)
                some = slice(*np.searchsorted(records[0], [start, at + 1]))
                rows, series = records[1][some], records[2][some]
                if by_series:
                    order = series.argsort(kind="stable")
                    rows, series = rows[order], series[order]
                keys, values = names[series].tolist(), steps.values[rows, series, None]
                batch = Batch(keys, times[rows], values, {}, ended_keys=ended, missing_keys=missing)
                self.after = time
                yield Page(batch, time, warnings, int(gaps[start : at + 1].sum()))
                start, missing, ended = at + 1, {}, {}

        live = steps.present[-kept:].sum(axis=0) > 0
        latest = steps.values[-kept:, live], steps.present[-kept:, live], steps.turnover[-kept:]
        self._earlier, self._read_until = _Steps(list(compress(steps.keys, live.tolist())), *latest), int(times[-1])

    def _joined(self, matrix: Matrix) -> _Steps:
        """The steps that were kept, and then the matrix's. Keys are sorted, so their order never depends on paging."""
        earlier, kept = self._earlier, self._kept
        keys = sorted({*earlier.keys, *matrix.keys})
        column = {key: at for at, key in enumerate(keys)}
        shape = kept + len(matrix.times), len(keys)
        steps = _Steps(keys, np.full(shape, np.nan), np.zeros(shape, bool), np.zeros(shape[0], bool))
        for rows, part in ((slice(kept), earlier), (slice(kept, None), matrix)):
            columns = np.fromiter(map(column.__getitem__, part.keys), int, len(part.keys))
            steps.values[rows, columns], steps.present[rows, columns] = part.values, part.present
        steps.turnover[:kept] = earlier.turnover
        return steps

    def _records(self, steps: _Steps, arrivals: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each record's step of release, by which they are sorted, its own step and its series. A NaN is no record."""
        known, range_steps = ~np.isnan(steps.values), self._range_steps
        transient = np.fromiter(map(is_pod, steps.keys), bool, len(steps.keys)) | steps.turnover[:, None]
        if self._silent_after or not range_steps or not transient.any():
            rows, series = known.nonzero()
            return rows, rows, series
        known &= ~(transient & partial_ranges.first_climbs(steps.values, arrivals, range_steps))
        waiting = transient & partial_ranges.falls(steps.values, range_steps)
        release = partial_ranges.release_steps(known, steps.present, waiting, range_steps)
        rows, series = (release < len(known)).nonzero()
        order = release[rows, series].argsort(kind="stable")
        return release[rows, series][order], rows[order], series[order]


def _keys_where(steps: _Steps, marked: np.ndarray) -> list[str]:
    return [steps.keys[at] for at in marked.nonzero()[0].tolist()]


def _arrivals_and_departures(present: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where a series is there after an absence, and where it has been away for just long enough to be absent."""
    seen = present.copy()
    for later in range(1, _ABSENT_STEPS):
        seen[later:] |= present[:-later]
    arrivals, departures = present.copy(), np.zeros_like(present)
    arrivals[1:] &= ~seen[:-1]
    departures[1:] = seen[:-1] & ~seen[1:]
    return arrivals, departures
