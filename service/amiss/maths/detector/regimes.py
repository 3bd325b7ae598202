"""What follows from the changes that a field has accepted as its new normal."""

import numpy as np

from amiss.maths.detector import history as buckets
from amiss.maths.detector import tuning
from amiss.maths.detector.baseline import Baseline
from amiss.maths.detector.compiled import compiled
from amiss.maths.detector.grid import Grid
from amiss.maths.detector.history import ACCEPTED, FINE, INCIDENT, KIND, History
from amiss.maths.detector.quantiles import push, quantile

_LEAST_BUCKETS = 12


@compiled
def _is_accepted(grid: Grid, history: History, i: int) -> bool:
    return bool(grid.marks[i] & ACCEPTED or (i == grid.length - 1 and history.count and history.marks & ACCEPTED))


@compiled
def _onset_of(grid: Grid, accepted: int) -> int:
    """The first bucket of the incident that was accepted at that index."""
    onset = accepted + 1
    for i in range(accepted, -1, -1):
        kind = grid.marks[i] & KIND
        if (kind and kind < INCIDENT) or (i < accepted and grid.marks[i] & ACCEPTED):
            break
        onset = i if kind else onset
    return onset


@compiled
def find_new_regime(grid: Grid, history: History) -> bool:
    """If the seasons and the noise no longer fit since the latest change, marks the history to start from there."""
    for i in range(grid.length - 1, grid.start, -1):
        if _is_accepted(grid, history, i):
            onset = _onset_of(grid, i)
            if min(onset - grid.start, grid.length - onset - 1) < _LEAST_BUCKETS:
                return False
            lag = max(min(grid.scale_period // 6, (grid.length - onset) // 4, (onset - grid.start) // 4), 1)
            before, after = _roughness(grid, grid.start, onset, lag), _roughness(grid, onset + 1, grid.length, lag)
            is_new = max(before, after) > tuning.REGIME_CHANGE * min(before, after) and not np.isnan(before + after)
            if is_new:
                history.regime_from = buckets.start_of(history, grid.first_bucket + onset + 1) + history.width / 2
            return is_new
    return False


@compiled
def _roughness(grid: Grid, first: int, end: int, lag: int) -> float:
    """The size of the second differences of what the seasons leave. Neither a level nor a trend adds to it."""
    count = 0
    for i in range(first + 2 * lag, end):
        count = push(grid.scratch, count, abs(grid.rest[i] - 2 * grid.rest[i - lag] + grid.rest[i - 2 * lag]))
    return quantile(grid.scratch, count, 0.8) if count > 4 else np.nan


@compiled
def find_former_level(grid: Grid, history: History, baseline: Baseline, level: float) -> None:
    """The longest stretch between changes is the long-standing level, if the time since is shorter than it."""
    baseline.former_side, first, end, stretch_start = 0, 0, 0, 0
    for i in range(grid.length):
        if _is_accepted(grid, history, i):
            onset = _onset_of(grid, i)
            if end - first < onset - stretch_start and onset <= i:
                first, end = stretch_start, onset
            stretch_start = i + 1
    if grid.length - end >= end - first:
        return
    for side in range(2):
        count = 0
        for i in range(max(first, end - FINE), end):
            extreme = (grid.leasts[i] if side else grid.mosts[i]) - grid.season[i]
            count = push(grid.scratch, count, np.nan if grid.incident_age[i] else extreme)
        baseline.former_range[side] = quantile(grid.scratch, count, 0.03 if side else 0.97)
    baseline.former_side = 1 if baseline.former_range[0] + baseline.former_range[1] > 2 * level else -1
    baseline.former_onset = buckets.start_of(history, grid.first_bucket + end) + history.width / 2
    baseline.former_until = baseline.former_onset + (end - first) * history.width
