"""Finds a period other than the day and the week, by autocorrelation."""

import numpy as np

from amiss.maths.detector import tuning
from amiss.maths.detector.compiled import clip, compiled, dot
from amiss.maths.detector.grid import Grid
from amiss.maths.detector.quantiles import push, quantile

_LEAST_CYCLES = 3


@compiled
def find_period(grid: Grid, day: int) -> tuple[int, bool]:
    """In buckets, or 0 if there is none; and whether it is stronger than the day, which is 0 if there is none yet."""
    changes, correlations, rest = grid.spare[0], grid.spare[1], grid.rest
    series = grid.spare[2].view(np.float32)  # In single precision the search takes half the time.
    # The change from a day before has none of the daily season left, and all of any other.
    lag = day if grid.length - grid.start > 2 * day + 24 else 0
    first = max(grid.start + lag, grid.length - _LEAST_CYCLES * tuning.LONGEST_SOUGHT_PERIOD)
    n, count = grid.length - first, 0
    for i in range(n):
        changes[i] = rest[first + i] - (rest[first + i - lag] if lag else 0.0)
        count = push(grid.scratch, count, abs(changes[i]), changes[i] != 0)
    limit, total, plain_squares = 2 * quantile(grid.scratch, count, 0.95), 0.0, 0.0
    for i in range(n):
        is_there = changes[i] == changes[i] and limit > 0
        series[i] = clip(changes[i] / limit, -1.0, 1.0) if is_there else 0.0
        total += series[i]
        plain_squares += rest[first + i] ** 2 if is_there else 0.0
    for i in range(n):
        series[i] -= total / n
    longest, squares = n // _LEAST_CYCLES, dot(series[:n], series[:n])
    if n < 48 or not squares > 0:
        return 0, False
    for period in range(1, longest + 1):
        correlations[period] = dot(series[: n - period], series[period:n]) / squares * n / (n - period)

    best, best_score, trough = 0, tuning.LEAST_CORRELATION, 1.0
    for period in range(2, longest + 1):
        trough = min(trough, correlations[period - 1])
        is_weekly = day > 7 and period > day and (period + day // 2) % (7 * day) <= day
        if correlations[period] - max(trough, 0.0) < tuning.LEAST_CORRELATION or is_weekly:
            continue
        # A true period holds at all its multiples. Of two that do, the shorter has more cycles to learn from.
        score = 0.0
        for multiple in range(period, longest + 1, period):
            score += correlations[multiple] / (longest // period)
        # A longer one must halve the error, as it does if the true period is not a whole number of buckets.
        if score > best_score + (clip((1 - best_score) / 2, 0.005, 0.08) if best and period > best + 1 else 0.0):
            best, best_score = period, score
    return best if abs(best - day) > day / 48 else 0, not lag or squares * limit**2 > plain_squares
