"""Kinds of workload to fit on: queues, heaps, caches and the like."""

import numpy as np

from benchmarks.detection.made import kit
from benchmarks.detection.made.kit import DAY, HOUR, MINUTE


def queue_backs_up(random):
    """A queue is nearly empty, until its consumer stops for an hour."""
    times = kit.clock(random, 6, [30, 60])
    values, stall = (
        random.poisson(random.uniform(1, 8), len(times)),
        kit.during(times, 5, random.uniform(0, 20), 60, 10),
    )
    values[kit.rows(stall)] += random.poisson(random.uniform(5, 30), stall.end - stall.start).cumsum()
    return kit.Situation(times, values, [stall], settled=DAY)


def garbage_collection(random):
    """A heap saws up and down. Then collections stop freeing anything."""
    times = kit.clock(random, 5, [15, 60])
    growth, values, heap = random.gamma(4, random.uniform(2, 6), len(times)), np.empty(len(times)), 300.0
    leak = kit.during(times, 4, random.uniform(0, 12), 240, within=60)
    for row, grown in enumerate(growth):
        heap = random.normal(300, 10) if heap > 900 and not leak.start <= row < leak.end else heap + grown
        values[row] = heap
    return kit.Situation(times, values, [leak], settled=DAY)


def hourly_cron(random):
    """A job takes the processor for two minutes each hour. Taking it for an hour is news."""
    times = kit.clock(random, 8, [60])
    values, hog = random.gamma(9, 1, len(times)), kit.during(times, 7, random.uniform(0, 20), 60, within=15)
    busy = (times + random.integers(60) * MINUTE) % HOUR < 2 * MINUTE
    busy[kit.rows(hog)] = True
    return kit.Situation(times, values + busy * random.normal(60, 4, len(times)), [hog], settled=DAY)


def cold_cache(random):
    """A hit ratio near its ceiling falls, and creeps back."""
    times = kit.clock(random, 10)
    misses, flush = random.beta(8, 300, len(times)), kit.during(times, 8, random.uniform(0, 20), 120, holds=False)
    misses[kit.rows(flush)] += 0.6 * np.exp(-np.linspace(0, 6, flush.end - flush.start))
    return kit.Situation(times, 1 - misses, [flush], settled=DAY)


def autoscaler(random):
    """A whole number of replicas follows the day. At noon all but one are lost."""
    times = kit.clock(random, 21)
    load = kit.activity(random, times) * np.exp(0.05 * kit.wander(random, len(times), 0.98))
    values, loss = np.ceil(3 + random.uniform(10, 30) * load), kit.during(times, kit.weekday(random, 2), 12.5, 45)
    values[kit.rows(loss)] = 1
    return kit.Situation(times, values, [loss])


def saturated_processor(random):
    """Use follows the day, and then sits at exactly 100%."""
    times = kit.clock(random, 18)
    values = (10 + 35 * kit.activity(random, times)) * np.exp(0.1 * kit.wander(random, len(times), 0.6))
    spin = kit.during(times, 16, random.uniform(0, 20), random.uniform(60, 240))
    values[kit.rows(spin)] = 100
    return kit.Situation(times, values, [spin])


def jitter(random):
    """The mean stays, and the scatter grows eightfold."""
    times = kit.clock(random, 6, [15, 60])
    noise, shaking = random.normal(0, 1, len(times)), kit.during(times, 5, random.uniform(0, 20), 90, within=15)
    noise[kit.rows(shaking)] *= 8
    return kit.Situation(times, 60 + noise, [shaking], settled=DAY)


def thermostat(random):
    """A fridge cycles between two temperatures, until its compressor fails."""
    times = kit.clock(random, 8)
    phase = np.cumsum(np.diff(times, prepend=times[0]) * random.uniform(0.9, 1.1, len(times))) / (50 * MINUTE)
    values = 3 + 4 * np.abs(phase % 1 - 0.5) + random.normal(0, 0.05, len(times))
    failure = kit.during(times, 7, random.uniform(0, 12), 300, within=75)
    values[kit.rows(failure)] = 20 - 16 * np.exp(-np.linspace(0, 1.5, failure.end - failure.start))
    return kit.Situation(times, values, [failure], settled=DAY)


def flapping_backend(random):
    """Latency goes bad for a few minutes in every ten, for two hours. That is one page, or two."""
    times = kit.clock(random, 5, [60])
    values, flapping = kit.latency(random, len(times)), kit.during(times, 4, random.uniform(0, 20), 113)
    values[kit.rows(flapping)] *= np.where(np.arange(flapping.end - flapping.start) % 10 < 3, 4, 1)
    return kit.Situation(times, values, [flapping], settled=DAY)


def one_field_of_thirty(random):
    """A wide host, on which one field triples."""
    times = kit.clock(random, 4, [60])
    values = np.column_stack([kit.latency(random, len(times)) for _ in range(30)])
    values[:, 20:] = random.poisson(random.uniform(0.05, 20, 10), (len(times), 10))
    fault = kit.during(times, 3, random.uniform(0, 20), 30)
    values[kit.rows(fault), random.integers(20)] *= 3
    return kit.Situation(times, values, [fault], settled=DAY)


def log_rotation(random):
    """A disk fills by day and is emptied each midnight. One afternoon a dump lands on it."""
    times = kit.clock(random, 16)
    written = random.gamma(3, 1, len(times)).cumsum()
    values = written - np.maximum.accumulate(np.where(times % DAY == 0, written, 0))
    values, dump = 30 + 20 * values / values.max(), kit.during(times, 14, random.uniform(12, 16), 180)
    values[kit.rows(dump)] += 30
    return kit.Situation(times, values, [dump], settled=5 * DAY)


def bucketed_percentile(random):
    """A percentile that is read off a histogram hops between a few values. Then it sits three buckets higher."""
    times = kit.clock(random, 7, [30, 60])
    buckets, slow = 3 + random.uniform(0.3, 0.6) * kit.wander(random, len(times), 0.7), kit.during(times, 6, 9, 40, 10)
    buckets[kit.rows(slow)] += 3
    return kit.Situation(times, 10 * 2.5 ** buckets.round(), [slow], settled=DAY)


KINDS = (
    queue_backs_up,
    garbage_collection,
    hourly_cron,
    cold_cache,
    autoscaler,
    saturated_processor,
    jitter,
    thermostat,
    flapping_backend,
    one_field_of_thirty,
    log_rotation,
    bucketed_percentile,
)
