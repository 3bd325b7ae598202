"""Series that are composed at random, so that the classifier meets more than the kinds that anyone thought of.

Each has some of a season, growth, wandering and habits, a kind of noise, and one to six related fields. Its faults are
sized against what the clean series itself shows.
"""

from itertools import pairwise

import numpy as np

from benchmarks.detection.made.kit import DAY, HOUR, MINUTE, START, Incident, Situation, rows, wander
from benchmarks.detection.made.routines import irregular_habit, jobs

_STEPS = (10, 15, 30, 60, 60, 60, 60, 120, 300, 300, 300, 300, 600, 900, HOUR, HOUR, DAY)


def composed(random: np.random.Generator) -> Situation:
    step = int(random.choice(_STEPS))
    days = (
        random.uniform(300, 900)
        if step == DAY
        else random.uniform(20, 90)
        if step > 600
        else 40 ** random.uniform(0.2, 1)
    )
    return _compose(random, step, days, has_job=step < DAY and random.random() < 0.3, has_habit=random.random() < 0.3)


def with_routine(random: np.random.Generator) -> Situation:
    """Some weeks in which a job or a habit keeps coming, which must not alert once it is known."""
    has_job, step = random.random() < 0.5, int(random.choice([60, 120, 300, 300, 600]))
    return _compose(random, step, random.uniform(10, 60), has_job, has_habit=not has_job or random.random() < 0.15)


def _compose(random, step, days, has_job, has_habit):
    n = int(np.clip(days * DAY / step, 800, 26_000))
    times = START + random.integers(7 * DAY) // step * step + step * np.arange(n)
    expected, settled = _season(random, times, step)
    expected *= np.exp(
        random.choice([0, 0, random.normal(0, 0.012)]) * (times - times[0]) / DAY / (20 if step == DAY else 1)
    )
    job, job_wait = jobs(random, times, step) if has_job else (np.zeros(n), 0)
    habit, habit_wait = irregular_habit(random, times) if has_habit else (np.ones(n), 0)
    usual, job = expected * np.exp(_wandering(random, n)), job * np.median(expected)
    levels = [(usual + job) * habit]
    for _ in range(random.choice([0, 0, 0, 0, 1, 1, 2, 5])):
        # The other fields share a job or a habit, each in its own measure and direction.
        shared = usual * (levels[0] / usual) ** random.choice([1, random.uniform(0.2, 1), random.uniform(-1, -0.2)])
        levels.append(shared if random.random() < 0.7 else np.exp(_wandering(random, n)))
    values = np.column_stack([_noise(random)(level) for level in levels])
    situation = Situation(times, values, settled=max(settled, job_wait, habit_wait))
    _add_faults(random, situation, expected + job, job > 0, step)
    if random.random() < 0.15:  # Such as a temperature or a difference.
        situation.values = situation.values - np.quantile(situation.values, random.uniform(0.2, 1), axis=0)
    elif random.random() < 0.12:  # Such as what is free, or the share that succeeds.
        situation.values = situation.values.max(axis=0) - situation.values
    elif random.random() < 0.1:  # Such as a store that grows.
        growth = random.uniform(3, 20) + np.linspace(0, random.uniform(0, 3), n)[:, None]
        situation.values = situation.values + growth * np.quantile(situation.values, 0.99, axis=0)
    return situation


def _season(random, times, step):
    """Also returns the seconds that it takes to be seen."""
    shape, settled, hours = np.ones(len(times)), 0.0, times / HOUR % 24
    if step < DAY and random.random() < 0.6:
        if random.random() < 0.6:
            waves = [
                random.normal() / k**1.5 * np.cos(2 * np.pi * (k * hours / 24 + random.random())) for k in range(1, 6)
            ]
            day = np.sum(waves, axis=0)
            day = ((day - day.min()) / (np.ptp(day) + 1e-9)) ** random.uniform(0.7, 2)
        else:
            since, length = (hours - random.uniform(0, 24)) % 24, random.uniform(6, 16)
            day = (np.minimum(since, length - since) / random.uniform(0.2, 3)).clip(0, 1)
        shape, settled = shape + day * 10 ** random.uniform(-0.8, 1.6), 2.2 * DAY
    if (step == DAY or settled) and random.random() < 0.6 and times[-1] - times[0] > 18 * DAY:
        by_weekday = np.roll([1, 1, 1, 1, 1, *[random.uniform(0.05, 0.9)] * 2], random.integers(7)) * random.normal(
            1, 0.03, 7
        )
        factor = by_weekday[(times // DAY % 7).astype(int)]
        shape, settled = factor if step == DAY else 1 + (shape - 1) * factor, 14 * DAY
    return shape, settled


def _wandering(random, n):
    if random.random() < 0.3:
        return np.zeros(n)
    parts = (wander(random, n, 1 - 10 ** random.uniform(-3, -0.5)) * 10 ** random.uniform(-2.2, -0.6) for _ in range(2))
    return sum(parts)


def _noise(random):
    """A function from a level to noisy values."""
    size, unit, kind = 10 ** (-0.6 - 2.6 * random.random() ** 1.5), 10 ** random.uniform(-2, 6), random.integers(7)
    memory, count, freedom = random.choice([0, 0, 0.5, 0.85]), 10 ** random.uniform(-1.2, 3.5), random.uniform(2.5, 6)
    return [
        lambda level: unit * np.abs(level + size * np.median(level) * wander(random, len(level), memory)),
        lambda level: unit * level * np.exp(size * wander(random, len(level), memory)),
        lambda level: unit * level * np.exp(4 * size * wander(random, len(level), memory)),
        lambda level: random.poisson(count * level).astype(float),
        lambda level: unit * level * np.abs(1 + size / 2 * random.standard_t(freedom, len(level))),
        lambda level: unit * level * (1 + size * random.lognormal(0, 4 / freedom, len(level))),
        lambda level: (level * np.exp(size * wander(random, len(level), memory)) * (2 + 0.5 / size)).round(),
    ][kind]


def _add_faults(random, situation, expected, is_job, step):
    """Into the first field. One fault in four is the last one again, which must not excuse it."""
    times, values = situation.times, situation.values[:, 0]
    warm, clean = 60 if step == DAY else 210, values.copy()
    first = max(int(np.searchsorted(times, times[0] + situation.settled)), warm)
    count = min((len(times) - first) // 250, 4)
    edges, choice = np.linspace(first, len(times) - 40, max(count, 0) + 1).astype(int), None
    for earliest, latest in pairwise(edges):
        if choice is None or choice[3] or random.random() > 0.25:
            choice = (
                random.choice(list(_FAULTS), p=list(_FAULTS.values())),
                random.choice([1, 1, -1]),
                random.random(),
                False,
            )
        else:
            choice = (*choice[:3], True)
        fault, side, luck, _ = choice
        fault = _skipped if is_job.any() and random.random() < 0.3 else fault
        length = (
            1 + random.integers(3) if fault is _spike else int(min(8 * 12 ** random.random(), (latest - earliest) / 3))
        )
        length = min(
            length * (3 if fault in (_ramp, _frozen, _slight) else 1),
            (latest - earliest) // 3,
            max(16 * HOUR // step, 6),
        )
        start = random.integers(earliest, latest - length - 60)
        if (
            fault is _skipped
            and (runs := np.flatnonzero(np.diff(is_job[earliest : latest - 80].astype(int)) == 1)).size
        ):
            start = earliest + 1 + random.choice(runs)
            length = int(np.argmin(is_job[start:]))
        elif fault is _skipped:
            continue
        if length < 1:
            continue
        past = slice(max(start - max(14 * DAY // step, 300), 0), start)
        stretch = _Stretch(random, clean, expected, past, slice(start, start + length), side, luck)
        gaps = np.diff(np.flatnonzero(np.diff(is_job.astype(int)) == 1))
        stretch.is_punctual = len(gaps) > 3 and np.ptp(gaps) <= 1 and length * step >= 20 * MINUTE
        if within := fault(stretch):
            values[stretch.rows] = stretch.values.clip(0) if clean.min() >= 0 else stretch.values
            situation.incidents.append(Incident(start, start + length, min(within, length) - 1, holds=False))
    if (clean == clean.round()).all():
        values[:] = values.round()
    situation.incidents = [each for each in situation.incidents if (values[rows(each)] != clean[rows(each)]).any()]


class _Stretch:
    """Some records, and how far the clean series has strayed from its expected value when that was alike."""

    def __init__(self, random, clean, expected, past, rows, side, luck):
        self.random, self.rows, self.side, self.luck = random, rows, side, luck
        self.values, self.expected, self.before = clean[rows].copy(), expected[rows], clean[past]
        here = np.median(self.expected)
        alike = np.argsort(np.abs(np.log(expected[past] / here)), kind="stable")[: max(len(self.before) // 3, 150)]
        self.usual = self.before[alike] / expected[past][alike] * here
        self.middle = np.median(self.usual)
        self.step = np.median(np.abs(steps[steps != 0])) if (steps := np.diff(self.before)).any() else 1.0
        self.shape = self.expected / here

    def reach(self, share):
        """How far the usual values go to the fault's side."""
        edge = np.quantile(self.side * self.usual, share) - self.side * self.middle
        return max(edge, self.step, np.abs(self.usual - self.middle).mean())

    def move(self, distance, shares=1.0):
        """Says whether there was room for it above zero."""
        target = self.middle + self.side * distance
        if target < -0.1 * self.middle:
            return False
        is_in_proportion = self.middle > 0 and np.median(self.values) > 0 and (self.side < 0 or self.luck < 0.5)
        moved = (
            self.values * target / np.median(self.values / self.shape)
            if is_in_proportion
            else self.values + (target - np.median(self.values / self.shape)) * self.shape
        )
        self.values += shares * (moved - self.values)
        return True


def _spike(stretch):
    distance = stretch.reach(1) * 2.4 * 20**stretch.luck**3
    return stretch.move(distance) and 2


def _step(stretch):
    """Until it has lasted, a step that is no higher than the odd burst cannot be told from one."""
    distance = stretch.reach(0.998) * 1.5 * 12**stretch.luck**2
    times = distance / stretch.reach(1)
    return stretch.move(distance) and (1 if times > 5 else 4 if times > 2 else 12 if times > 1.2 else 60)


def _slight(stretch):
    """No higher than single values often are, but for far longer."""
    if len(stretch.values) < 30:
        return 0
    means = np.convolve(stretch.side * (stretch.before - np.median(stretch.before)), np.ones(20) / 20, "valid")
    distance = max(means.max() * (2 + stretch.luck), stretch.reach(0.98))
    return stretch.move(distance) and 30


def _ramp(stretch):
    n = len(stretch.values)
    return stretch.move(stretch.reach(0.998) * 2 * 3**stretch.luck, np.linspace(0, 1, n + 1)[1:]) and n


def _drop(stretch):
    stretch.side = -1
    left = stretch.middle * 0.5 * max(stretch.luck - 0.4, 0)
    return left < np.quantile(stretch.usual, 0.001) / 3 and stretch.move(stretch.middle - left) and 7


def _noisier(stretch):
    size = max(stretch.reach(0.998), np.quantile(np.abs(stretch.usual - stretch.middle), 0.998)) * (
        1.3 + 2 * stretch.luck
    )
    stretch.values += stretch.random.normal(0, size, len(stretch.values))
    return len(stretch.values) >= 12 and 15


def _frozen(stretch):
    stretch.values[:] = stretch.values[0]
    return len(stretch.values) >= 40 and (np.diff(stretch.before) == 0).mean() < 0.05 and stretch.values[0] != 0 and 45


def _skipped(stretch):
    """A stretch that is expected to be busy is as quiet as the field usually is."""
    is_plain = len(stretch.values) >= 3 and stretch.values.min() > 2 * np.quantile(stretch.before, 0.7)
    stretch.values[:] = stretch.random.choice(
        stretch.before[stretch.before <= np.quantile(stretch.before, 0.7)], len(stretch.values)
    )
    return is_plain and stretch.is_punctual and len(stretch.values)


_FAULTS = {_spike: 0.15, _step: 0.3, _slight: 0.1, _ramp: 0.15, _drop: 0.17, _noisier: 0.08, _frozen: 0.05}
