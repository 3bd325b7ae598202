"""What keeps happening in a healthy series: jobs that come by the clock, and habits that come when they will."""

import numpy as np

from benchmarks.detection.made.kit import DAY, HOUR, MINUTE, START

WEEK = 7 * DAY


def jobs(random: np.random.Generator, times: np.ndarray, step: int) -> tuple[np.ndarray, float]:
    """What a job adds, in usual levels, and the seconds until it has come often enough to be known."""
    period = random.choice(
        [HOUR, 4 * HOUR, 6 * HOUR, DAY, DAY, DAY, DAY, round(random.uniform(2, 30)) * HOUR, WEEK, WEEK]
    )
    period = period if 4 * step <= period <= (times[-1] - times[0]) / 4.5 else 12 * step
    length = max(min(period * 10 ** random.uniform(-2, -0.5), random.uniform(2, 8) * HOUR), step)
    cycles, since = np.divmod(times - times[0] + random.integers(period), period)
    lateness = random.choice([0, 0, 3 * MINUTE, min(period / 10, random.uniform(10, 100) * MINUTE)])
    count, cycles = int(cycles[-1]) + 1, cycles.astype(int)
    lengths = length * random.lognormal(0, random.choice([0, 0.05, 0.2]), count)
    heights = 10 ** random.uniform(-0.3, 1.5) * random.lognormal(0, random.uniform(0.02, 0.2), count)
    progress = (since - lateness * random.random(count)[cycles]) / lengths[cycles]
    added = heights[cycles] * _shape(random)(progress.clip(0, 1)) * ((progress >= 0) & (progress < 1))
    return added, (3.2 if period == WEEK else 7 if lateness > 40 * MINUTE else 4) * period


def irregular_habit(random: np.random.Generator, times: np.ndarray) -> tuple[np.ndarray, float]:
    """Bursts, dips, spells or a sawtooth, as factors, and the seconds in which it has come five times."""
    n, step = len(times), times[1] - times[0]
    if random.random() < 0.2:
        grown = random.gamma(random.uniform(1, 20), size=n).cumsum()
        length = min(10 ** random.uniform(0.8, 3.2), n / 8)
        return 1 + random.uniform(0.2, 3) * (grown / grown[-1] * n / length % 1), 5 * length * step
    apart, regularity = min(10 ** random.uniform(1.7, 3.2), n / 20), random.choice([1, 1, 3, 30])
    starts = random.gamma(regularity, apart / regularity, int(2 * n / apart)).cumsum().astype(int)
    starts = starts[starts < n]
    if n * step > 2 * WEEK and step < HOUR and random.random() < 0.25:  # People cause it, in working hours.
        moments = times[starts] - START
        at_work = starts[(moments % WEEK < 5 * DAY) & (np.abs(moments % DAY - 13 * HOUR) < 5 * HOUR)]
        starts = at_work if len(at_work) >= 15 else starts
    factors, sign, shape = np.ones(n), random.choice([1, 1, 1, -1]), _shape(random)
    size, scatter = 10 ** random.uniform(-0.7, 1.7), 10 ** random.uniform(-1.5, -0.25)
    length = min(10 ** random.uniform(0, 2), apart / 3)
    for start in starts:
        burst = factors[start : start + max(round(length * random.uniform(0.4, 1.6)), 1)]
        heights = size * random.lognormal(0, scatter) * shape(np.arange(len(burst)) / len(burst))
        burst[:] = (1 + heights) ** sign
    return factors, starts[min(5, len(starts) - 1)] * step


def _shape(random):
    """A function from the share of an event that has passed to the share of its height."""
    shapes = (np.ones_like, lambda x: 1 - x, lambda x: np.exp(-5 * x), lambda x: 0.1 + 0.9 * x)
    return shapes[random.choice(4, p=[0.55, 0.15, 0.15, 0.15])]
