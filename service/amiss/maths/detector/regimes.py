"""What follows from the changes that a field has accepted as its new normal."""

import numpy as np

from amiss.maths.detector import history as buckets
from amiss.maths.detector import tuning
from amiss.maths.detector.baseline import Baseline
from amiss.maths.detector.compiled import clip, compiled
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
def latest_change(grid: Grid, history: History) -> tuple[int, int]:
    """Where the latest accepted change began and was accepted. Both are 0 without enough on each side."""
    for i in range(grid.length - 1, grid.regime_start, -1):
        if _is_accepted(grid, history, i):
            onset = _onset_of(grid, i)
            return (onset, i) if min(onset - grid.regime_start, grid.length - onset - 1) >= _LEAST_BUCKETS else (0, 0)
    return 0, 0


@compiled
def rescale_seasons(grid: Grid, onset: int, accepted: int) -> float:
    """A change of level often changes the seasons' size too. Fits that factor since its onset, and returns it."""
    count = sum_x = sum_y = sum_xx = sum_xy = ridge = 0.0
    for i in range(grid.start, grid.length):
        x, y = grid.season[i], grid.means[i]
        ridge += _LEAST_BUCKETS / 4 * x * x / (grid.length - grid.start)
        if i > onset and y == y and (i <= accepted or not grid.incident_age[i]):
            count, sum_x, sum_y, sum_xx, sum_xy = count + 1, sum_x + x, sum_y + y, sum_xx + x * x, sum_xy + x * y
    if not (count and ridge):
        return 1.0
    factor = clip((sum_xy - sum_x * sum_y / count + ridge) / (sum_xx - sum_x * sum_x / count + ridge), 0.2, 2.0)
    for i in range(onset, grid.length):
        grid.rest[i] -= (factor - 1) * grid.season[i]
        grid.season[i] *= factor
    for which in range(grid.seasons):
        for phase in range(grid.periods[which]):
            grid.profiles[which, 0, phase] *= factor
    return factor


@compiled
def _buckets_to_settle(width: float) -> int:
    return max(round(tuning.REGIME_SECONDS / width), tuning.REGIME_BUCKETS)


@compiled
def is_new_regime(grid: Grid, onset: int, width: float) -> bool:
    """Whether to leave out what came before a change: if it no longer fits, or once there is enough without it."""
    if grid.length - onset >= _buckets_to_settle(width):
        return True
    lag = max(min(grid.scale_period // 6, (grid.length - onset) // 4, (onset - grid.start) // 4), 1)
    before = _roughness(grid, grid.rest, grid.start, onset, lag)
    after = _roughness(grid, grid.rest, onset + 1, grid.length, lag)
    if tuning.REGIME_CHANGE * after < _roughness(grid, grid.means, onset + 1, grid.length, lag):
        return False  # Seasons that still explain most of the field are better than none.
    return max(before, after) > tuning.REGIME_CHANGE * min(before, after) and not np.isnan(before + after)


@compiled
def _roughness(grid: Grid, values: np.ndarray, first: int, end: int, lag: int) -> float:
    """The size of the second differences. Neither a level nor a trend adds to it."""
    count = 0
    for i in range(first + 2 * lag, end):
        count = push(grid.scratch, count, abs(values[i] - 2 * values[i - lag] + values[i - 2 * lag]))
    return quantile(grid.scratch, count, 0.8) if count > 4 else np.nan


@compiled
def find_former_level(grid: Grid, history: History, baseline: Baseline, level: float) -> None:
    """The longest stretch between changes is the long-standing level, until the new one has stood as long."""
    baseline.former_side, first, end, stretch_start = 0, 0, 0, 0
    for i in range(grid.length):
        if _is_accepted(grid, history, i):
            onset = _onset_of(grid, i)
            if end - first < onset - stretch_start and onset <= i:
                first, end = stretch_start, onset
            stretch_start = i + 1
    stood = min(end - first, _buckets_to_settle(history.width))
    if grid.length - end >= stood:
        return
    for side in range(2):
        count = 0
        for i in range(max(first, end - FINE), end):
            extreme = (grid.leasts[i] if side else grid.mosts[i]) - grid.season[i]
            count = push(grid.scratch, count, np.nan if grid.incident_age[i] else extreme)
        baseline.former_range[side] = quantile(grid.scratch, count, 0.03 if side else 0.97)
    baseline.former_side = 1 if baseline.former_range[0] + baseline.former_range[1] > 2 * level else -1
    baseline.former_onset = buckets.start_of(history, grid.first_bucket + end) + history.width / 2
    baseline.former_until = baseline.former_onset + stood * history.width
