"""Short kinds to fit on, for what the suites lack: young keys, lone spikes and messy hosts."""

import numpy as np
from scipy.signal import lfilter

from benchmarks.detection.made import kit
from benchmarks.detection.made.noise import NOISE

DAY = 86_400


def _times(random, records):
    return kit.START + random.choice([0.1, 1, 10, 15, 60, 60, 300, 3600]) * np.arange(records)


def _level(random):
    """In standard deviations."""
    return random.choice([0, 10, 20, 50, 100, 10_000])


def _among_others(random, values):
    """As one field, or as the first of several."""
    others = random.choice([0, 0, 0, 1, 3, 11])
    return np.column_stack([values, random.normal(50, 5, (len(values), others))])


def spike_on_a_young_key(random):
    at = int(200 * 20 ** random.random() ** 2)
    values = _level(random) + kit.wander(random, at + 60, random.choice([0, 0, 0.5, 0.9]))
    values[at] += random.choice([-1, 1]) * 8 * 4 ** random.random() ** 2
    spike = kit.Incident(at, at + 1, within=0)
    return kit.Situation(_times(random, len(values)), _among_others(random, values), [spike], settled=0, tolerated=0)


def spikes_now_and_then(random):
    """Each is news, since they are days apart."""
    values, rows = random.normal(_level(random), 1, 20_000), np.arange(1000, 19_000, 4000) + random.integers(0, 900, 5)
    values[rows] += random.choice([-1, 1], 5) * 10 * 10 ** random.uniform(0, 1.5, 5)
    spikes = [kit.Incident(row, row + 1, within=0) for row in rows]
    return kit.Situation(_times(random, len(values)), _among_others(random, values), spikes, settled=0, tolerated=0)


def small_shift(random):
    at = random.integers(600, 6000)
    values = random.normal(_level(random), 1, at + 400)
    values[at : at + 200] += random.choice([-1, 1]) * random.uniform(2.5, 5)
    shift = kit.Incident(at, at + 200, within=25, alerts=1)
    return kit.Situation(_times(random, len(values)), _among_others(random, values), [shift], settled=0, tolerated=0)


def slight_shift_of_a_coarse_reading(random):
    """A sensor whose steps are as large as its noise. No single value is unusual, but their mean is."""
    at = int(400 * 10 ** random.random())
    values = random.choice([20, 50, 100, 1000]) + random.random() + random.normal(0, 1, at + 400)
    values[at : at + 300] += random.choice([-1, 1]) * random.uniform(1.6, 3)
    values = (values / random.uniform(0.5, 2.5)).round()
    shift = kit.Incident(at, at + 300, within=80, holds=False)
    return kit.Situation(_times(random, len(values)), _among_others(random, values), [shift], settled=0, tolerated=0)


def run_in_long_tailed_noise(random):
    """Single values as high as these are normal. Twenty in a row are not."""
    shapes = [name for name in NOISE if name.startswith(("gamma", "lognormal", "Student", "Pareto", "idle", "bursts"))]
    at = random.integers(2000, 10_000)
    values = NOISE[random.choice(shapes)](random, (at + 200, 1))[:, 0]
    values[at : at + 20] += np.quantile(values, 0.999) * random.uniform(1, 3)
    run = kit.Incident(at, at + 20, within=12, alerts=1)
    return kit.Situation(_times(random, len(values)), _among_others(random, values), [run], settled=0)


def constant_breaks(random):
    """Such as a target that goes down, or a count of healthy nodes that falls."""
    at, level = random.integers(220, 4000), random.choice([0, 1, 1, 3, 7, 100, 0.25])
    values = np.full(at + 150, level, float)
    values[at : at + 60] = random.choice([0, level * 3, level * 50]) if level else random.choice([1, 5, 300])
    break_ = kit.Incident(at, at + 60, within=0 if level else 8, alerts=1)
    return kit.Situation(_times(random, len(values)), _among_others(random, values), [break_], settled=0, tolerated=0)


def target_goes_down_again(random):
    """Each outage is news, though there have been one or two before."""
    values, starts = (
        np.full(8000, random.choice([1.0, 1.0, 3.0])),
        np.sort(random.choice(28, 4, replace=False)) * 260 + 300,
    )
    outages = [kit.Incident(start, start + int(2 * 100 ** random.random()), within=0, alerts=1) for start in starts]
    for outage in outages:
        values[kit.rows(outage)] = 0
    return kit.Situation(_times(random, len(values)), values, outages, settled=0, tolerated=0)


def young_sensor_freezes(random):
    at = int(220 * 10 ** random.random() ** 2)
    values = _level(random) + kit.wander(random, at + 120, random.choice([0, 0, 0.5, 0.9]))
    values[at:] = values[at]
    frozen = kit.Incident(at, at + 120, within=30, alerts=1)
    return kit.Situation(_times(random, len(values)), _among_others(random, values), [frozen], settled=0, tolerated=0)


def short_warm_up(random):
    """A key that is judged after very few records. Only a far value is news."""
    warm_up, d = int(16 * 8 ** random.random()), random.choice([1, 1, 2, 4, 8])
    values, at = random.normal(_level(random), 1, (400, d)), warm_up + int(2 * 100 ** random.random())
    spikes = [kit.Incident(at, at + 1, within=0)] * (random.random() < 0.4)
    values[at, 0] += len(spikes) * random.choice([-1, 1]) * 20 * 10 ** random.random()
    return kit.Situation(_times(random, len(values)), values, spikes, settled=0, settings={"warm_up": warm_up})


def relation_breaks(random):
    """Fields that move together part ways, each within its own range."""
    at, d = random.integers(500, 5000), random.choice([2, 3, 6])
    load = kit.wander(random, at + 150, random.choice([0, 0.5]))
    values = 50 + 5 * (load[:, None] + random.normal(0, random.uniform(0.02, 0.08), (len(load), d)))
    values[at : at + 30, 0] += 5 * random.choice([-1, 1]) * random.uniform(1, 2)
    parting = kit.Incident(at, at + 30, within=5, alerts=1)
    return kit.Situation(_times(random, len(values)), values, [parting], settled=0, tolerated=0)


def many_fields_move_at_once(random):
    """A server's fields, of which each has bursts of its own. It is an incident when several leave their range."""
    n, d = int(random.integers(2500, 6000)), int(random.integers(6, 32))
    causes = np.column_stack([kit.wander(random, n, random.choice([0.5, 0.95, 0.995])) for _ in range(3)])
    noise = random.standard_t(random.uniform(3, 10, d), (n, d))
    values = np.exp(random.uniform(0.02, 0.3, d) * (causes @ random.normal(0, 0.7, (3, d)) + noise).clip(-8, 12))
    values *= 1 + (random.random((n, d)) < random.choice([0, 0, 0.002], d)) * random.exponential(1, (n, d))
    edges, faults = np.quantile(values, [0.003, 0.5, 0.997], axis=0), []
    for start in (n * (np.array([0.45, 0.65, 0.85]) + 0.1 * random.random(3))).astype(int):
        faults.append(
            kit.Incident(start, start + (length := int(3 * 20 ** random.random())), min(length - 1, 8), False)
        )
        for j in random.choice(d, max(int(d * random.uniform(0.15, 0.5)), 3), replace=False):
            values[kit.rows(faults[-1]), j] *= (edges[random.choice([0, 2, 2]), j] / edges[1, j]) ** random.uniform(
                1, 2
            )
    return kit.Situation(kit.START + random.choice([1, 60, 60, 300]) * np.arange(n), values, faults, settled=0)


def weekly_job(random):
    times = kit.clock(random, 36, [300])
    values, day, hour = random.normal(20, 2, len(times)), random.integers(7), random.uniform(0, 20)
    for week in range(5):
        values[kit.rows(kit.during(times, 7 * week + day, hour + random.uniform(0, 0.3), 40))] += random.normal(60, 4)
    return kit.Situation(times, values, settled=14 * DAY, tolerated=0)


def punctual_cycle(random):
    """A cycle that keeps its time excuses nothing, however near to its own rises and falls a fault comes."""
    step, period = [(10, 3600), (60, 3600), (60, 6 * 3600), (300, DAY), (600, random.uniform(3, 30) * 3600)][
        random.integers(5)
    ]
    times = kit.START + step * np.arange(int(max(random.uniform(10, 30) * period / step, 2500)))
    phases, height = times / period % 1, 10 ** random.uniform(1.2, 2.3)
    shape = phases < random.uniform(0.1, 0.6) if random.random() < 0.5 else (1 + np.sin(2 * np.pi * phases)) / 2
    values, faults = height * (random.uniform(0.5, 4) + shape) + random.normal(size=len(times)), []
    for start in (len(times) * (np.array([0.7, 0.9]) + 0.08 * random.random(2))).astype(int):
        faults.append(kit.Incident(start, start + random.integers(5, 25), within=0))
        values[kit.rows(faults[-1])] += random.choice([-1, 1]) * max(height * random.uniform(0.15, 1), 15)
    return kit.Situation(times, values, faults, settled=(times[-1] - times[0]) / 2, tolerated=0)


def emptied_now_and_then(random):
    """A total that grows smoothly and is reset, such as a log that is rotated. By the fourth time it is a habit."""
    times = kit.clock(random, 14)
    period = random.choice([6, 12, 24, 24, 24]) * 3600
    cycles = (times + random.choice([0, random.uniform(0, period)])) // period
    total = random.gamma(10 ** random.uniform(-0.5, 1.5), size=len(times)).cumsum()
    values = total - total[np.searchsorted(cycles, cycles)]
    return kit.Situation(times, values + random.choice([0, 0.1, 3]) * values.max(), settled=3.2 * period, tolerated=0)


def fills_steadily(random):
    """A level that grows in a straight line, from nothing or from where it was left."""
    times = kit.clock(random, 16, [60, 60, 300])
    values = random.gamma(10 ** random.uniform(-0.5, 1.5), size=len(times)).cumsum()
    values += random.choice([0, 0, 0.1, 1]) * values[-1] + random.normal(
        0, random.choice([0, 3]) * values[-1] / len(times), len(times)
    )
    return kit.Situation(times, values, settled=0, tolerated=0)


def growing_product(random):
    """Traffic grows by 2% a day, which is no news. Losing half of it is."""
    times = kit.clock(random, 35, [300])
    values = kit.traffic(random, times) * 1.02 ** ((times - times[0]) / DAY)
    loss = kit.during(times, kit.weekday(random, 4), random.uniform(11, 14), 60)
    values[kit.rows(loss)] *= 0.5
    loss.within = 0
    return kit.Situation(times, values, [loss])


def wandering_level(random):
    """A random walk, such as a price or a cache's size, until it leaps."""
    at = random.integers(3000, 15_000)
    values = 10_000 + random.normal(0, 1, at + 100).cumsum()
    values[at:] += random.choice([-1, 1]) * random.uniform(30, 300)
    leap = kit.Incident(at, at + 100, within=2, holds=False)
    return kit.Situation(_times(random, len(values)), _among_others(random, values), [leap], settled=0)


def _young_and_messy(random, values):
    """A host's metric in its first hours. Only a change that lasts, and is far beyond all before it, is news."""
    times, at = kit.START + random.choice([1, 5, 5, 10, 15, 15, 30, 60, 60]) * np.arange(len(values)), len(values) - 60
    values = values * 10 ** random.uniform(-4, 6)
    if random.random() < 0.5:
        return kit.Situation(times, values, settled=0)
    values[at:] += np.ptp(values) * 10 ** random.uniform(0.2, 1.2)
    return kit.Situation(times, values, [kit.Incident(at, len(values), within=12, holds=False)], settled=0)


def _young(random):
    return int(270 * 10 ** random.random())


def _now_and_then(random, chances):
    """Once at least in the warm-up, since nothing can tell a first time from an incident."""
    happens = random.random(len(chances)) < chances
    happens[random.integers(30, 180)] = True
    return happens


def stalls(random):
    """A duration that is now and then a hundred times its usual self."""
    n = _young(random)
    stalled = _now_and_then(random, 10 ** random.uniform(-2.2, -1) * np.exp(0.7 * kit.wander(random, n, 0.98)))
    sizes = 10 ** random.uniform(0.7, 2.7) * random.lognormal(0, random.uniform(0.5, 1.3), n)
    return _young_and_messy(random, random.lognormal(0, random.uniform(0.1, 0.6), n) + stalled * sizes)


def bouts_of_work(random):
    """A disk or a network link, which is idle or nearly so between jobs of every size."""
    n = _young(random)
    values = random.choice([0, 0.003, 0.05]) * random.gamma(random.uniform(0.5, 5), size=n)
    for start in np.flatnonzero(_now_and_then(random, np.full(n, 10 ** random.uniform(-2, -1)))):
        bout = values[start : start + random.geometric(random.choice([0.8, 0.4, 0.15]))]
        bout += random.lognormal(0, 1.2) * random.gamma(2, 0.5, len(bout))
    return _young_and_messy(random, values)


def changing_load(random):
    """A processor's use, as jobs come and go."""
    n = _young(random)
    spells = _now_and_then(random, np.full(n, 10 ** random.uniform(-1.8, -1))).cumsum()
    levels = random.beta(*random.uniform(0.4, 3, 2), n + 1)[spells]
    return _young_and_messy(random, (levels + random.normal(0, random.uniform(0.01, 0.15), n)).clip(0, 1))


def memory_in_steps(random):
    """A cache or a heap, which moves by steps of every size, and may be collected."""
    n = _young(random)
    steps = random.standard_t(random.uniform(1.2, 2.5), n) * (random.random(n) < 10 ** random.uniform(-1.3, 0.3))
    values = lfilter([1], [1, -random.choice([0.97, 0.995, 1])], steps + random.choice([0, 0, 0.2]))
    return _young_and_messy(random, values - values.min() + np.ptp(values) * 10 ** random.uniform(-0.5, 2))


def first_days_of_a_wave(random):
    """The day's shape is not known yet, but it comes on gently."""
    times = kit.clock(random, 2, [60, 60, 300])
    wave = np.sin(2 * np.pi * (times / DAY + random.random())) * 10 ** random.uniform(0.3, 1.7)
    noise = random.normal(size=len(times)) * (1 + random.choice([0, 0.5]) * wave / wave.max())
    return kit.Situation(times, wave.max() * 2 + 10 + wave + noise, settled=0, tolerated=0)


def without_noise(random):
    """A pattern, a ramp or a wave that is exact, as made by a test or a timer."""
    steps = np.arange(int(2 * _young(random)))
    period = random.choice([2, 3, 5, 7, 12, 30, 60, 100])
    shapes = (
        np.resize(random.random(period).round(1), len(steps)),
        steps / 100,
        np.sin(2 * np.pi * steps / (period + 20)),
        steps % period,
    )
    return _young_and_messy(random, shapes[random.integers(4)] + random.choice([0, 1, 20]) + 1e-3 * (steps == 9))


YOUNG_KINDS = (without_noise, stalls, bouts_of_work, changing_load, memory_in_steps, first_days_of_a_wave)
SHORT_KINDS = (
    young_sensor_freezes,
    target_goes_down_again,
    slight_shift_of_a_coarse_reading,
    short_warm_up,
    spike_on_a_young_key,
    small_shift,
    constant_breaks,
    relation_breaks,
)
LONG_KINDS = (
    spikes_now_and_then,
    run_in_long_tailed_noise,
    weekly_job,
    fills_steadily,
    emptied_now_and_then,
    growing_product,
    wandering_level,
)
CYCLIC_KINDS = (punctual_cycle,)
WIDE_KINDS = (many_fields_move_at_once,)
