"""Made groups of pods, with uneven load, churn, deploys, scaling, shared incidents and a few odd ones."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

HOUR, DAY = 60, 1440
"""In records, which come once a minute."""
LENGTH = 3 * DAY
START = 1_700_000_000
FAULTS = {
    "three times from birth": (3, 0),
    "rises to three times": (3, 10),
    "falls to a third": (1 / 3, 10),
    "leaks to 2.5 times in 12 hours": (2.5, 12 * HOUR),
}
"""The factor on the pod's own level, and the records that it takes to get there."""
TIME_TO_FIND = 2 * HOUR
"""From when a fault has its full size. It lasts an hour longer."""


class Pod(NamedTuple):
    first: int
    values: np.ndarray
    fault: str | None
    onset: int


def _wander(random, count, deviation, memory):
    keep = 1 - 1 / memory
    steps = random.normal(0, deviation * np.sqrt(1 - keep**2), count)
    return lfilter([1], [1, -keep], steps, zi=[random.normal(0, deviation)])[0]


def _bursts(random, count, a_day, longest, largest):
    factors = np.ones(count)
    for start in random.integers(0, count, random.poisson(a_day * count / DAY)):
        factors[start : start + random.integers(1, longest)] = random.uniform(1.5, largest)
    return factors


def _cpu(random, load, age, factor):
    compiling = 1 + 2 * np.exp(-age / 6)
    return 0.4 * load * factor * compiling * random.lognormal(0, 0.1, len(age)) * _bursts(random, len(age), 2, 12, 3)


def _latency(random, load, age, factor):
    cold = 1 + 3 * np.exp(-age / 10)
    tail = np.exp(0.15 * random.standard_t(4, len(age)).clip(-8, 20))
    return 0.05 * load**0.7 * factor * cold * tail * _bursts(random, len(age), 3, 15, 8)


def _heap(random, load, age, factor):
    collections = 0.85 + 0.3 * ((age / random.uniform(7, 45) + random.random()) % 1)
    return 1e9 * load**0.5 * factor * (1 - 0.4 * np.exp(-age / 15)) * collections


def _errors(random, load, age, factor):
    return random.poisson(6 * load * factor * _bursts(random, len(age), 2, 10, 10)).astype(float)


def _requests(random, load, age, factor):
    slow_start = np.minimum(0.1 + age / 20, 1)
    return random.poisson(600 * load * factor * slow_start).cumsum().astype(float)


def _connections(random, load, age, factor):
    return np.round(12 * load * factor * (1 - np.exp(-(age + 1) / 20)) * np.exp(_wander(random, len(age), 0.12, 20)))


def _cache(random, load, age, factor):
    filled = 1 - 0.7 * np.exp(-age / random.uniform(40, 70))
    return 4e9 * load**0.3 * factor * filled * random.lognormal(0, 0.005, len(age))


def _queue(random, load, age, factor):
    return random.negative_binomial(2, 2 / (2 + 20 * load * factor * _bursts(random, len(age), 2, 20, 5))).astype(float)


def _writes(random, load, age, factor):
    flushes = 1 + 3 * ((age + random.integers(15)) % 15 == 0)
    return 2e6 * load * factor * flushes * random.lognormal(0, 0.5, len(age)) * _bursts(random, len(age), 1, 25, 4)


def _failures(random, load, age, factor):
    requests = random.poisson(600 * load) + 1
    return random.binomial(requests, 0.02 * factor * _bursts(random, len(age), 2, 10, 10)) / requests


def _threads(random, load, age, factor):
    wanted = 40 * load**0.8 * factor * np.minimum(0.3 + age / 60, 1) * np.exp(_wander(random, len(age), 0.08, 30))
    return 4 * np.ceil(wanted / 4)


def _pauses(random, load, age, factor):
    full_collections = 1 + 10 * (random.random(len(age)) < 0.005)
    return (random.gamma(4, 0.05 * load * factor * (1 + 2 * np.exp(-age / 25))) * full_collections).cumsum()


TUNED_ON = {"cpu": _cpu, "latency": _latency, "heap": _heap, "errors": _errors}
TUNED_ON |= {"requests": _requests, "connections": _connections, "cache": _cache, "queue": _queue}
HELD_OUT = {"writes": _writes, "failures": _failures, "threads": _threads, "pauses": _pauses}
COUNTERS = ("requests", "pauses")


def group(kind: str, size: int, seed: int) -> list[Pod]:
    """About `size` pods live at any moment. Their shares of the load differ by a deviation of 5% to 20%."""
    random = np.random.default_rng([seed, size, *kind.encode()])
    hours = np.arange(LENGTH) / HOUR + random.uniform(0, 24)
    shared = (1 + random.uniform(0.1, 0.6) * np.sin(2 * np.pi * hours / 24)) * _bursts(random, LENGTH, 0.7, 2 * HOUR, 4)
    shared *= np.exp(_wander(random, LENGTH, 0.1, 2 * HOUR))
    deploys, unevenness = np.sort(random.integers(HOUR, LENGTH, random.poisson(1.5))), random.uniform(0.05, 0.2)
    versions, lives = random.lognormal(0, 0.15, len(deploys) + 1), _lives(random, size, deploys, hours)
    pods, faulty = [], np.zeros(LENGTH)
    for first, end in (lives[at] for at in random.permutation(len(lives))):
        age = np.arange(end - first) + (0 if first else 7 * DAY)
        share = np.exp(random.normal(0, unevenness) + _wander(random, len(age), 0.05, 3 * HOUR))
        fault, onset, factor = None, 0, np.ones(len(age))
        if random.random() < max(0.02, 1.5 / size):
            name = random.choice(list(FAULTS)).item()
            (times, rise), from_birth = FAULTS[name], "birth" in name or ("leak" in name and random.random() < 0.5)
            start, lasts = 0 if from_birth else int(random.integers(len(age))), rise + TIME_TO_FIND + HOUR
            during = slice(first + start, first + start + lasts)
            if start + lasts <= len(age) and faulty[during].max() < max(size // 20, 1):
                fault, onset = name, first + start
                factor[start : start + lasts] = np.interp(np.arange(lasts), [-1, rise], [1, times])
                faulty[during] += 1
        load = shared[first:end] * share * versions[deploys.searchsorted(first, "right")]
        pods.append(Pod(first, (TUNED_ON | HELD_OUT)[kind](random, load, age, factor), fault, onset))
    return pods


def _lives(random, size, deploys, hours):
    """Each pod's first record and its end. One is replaced every two days, and all in each deploy."""
    lives, rollout = [], int(random.integers(5, 60))
    for place in range(size + size // 5):
        ends = [
            *(deploys + random.integers(0, rollout, len(deploys))),
            *random.integers(0, LENGTH, random.poisson(1.5)),
        ]
        # A fifth more run only by day.
        running = (place < size) | (np.sin(2 * np.pi * hours / 24) > random.uniform(0, 0.8))
        edges = np.unique(np.clip([0, LENGTH, *ends, *np.diff(running).nonzero()[0] + 1], 0, LENGTH)).tolist()
        lives += [(first, end) for first, end in pairwise(edges) if running[first]]
    return lives


def records_of(pods: list[Pod]) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Keys, times and values, in order of time. Each pod is scraped at its own second of the minute."""
    numbers = np.repeat(np.arange(len(pods)), [len(pod.values) for pod in pods])
    times = START + 60.0 * np.concatenate([pod.first + np.arange(len(pod.values)) for pod in pods]) + numbers * 37 % 60
    order, names = times.argsort(kind="stable"), np.array(list(map(str, range(len(pods)))), object)
    return names[numbers[order]].tolist(), times[order], np.concatenate([pod.values for pod in pods])[order]
