"""Kinds of telemetry that are never fitted to. Their failures have shaped the design, so they are not held out."""

import numpy as np
from scipy.signal import lfilter

from benchmarks.detection.made.kit import (
    DAY,
    HOUR,
    START,
    Situation,
    activity,
    clock,
    during,
    latency,
    rows,
    traffic,
    wander,
)


def tide_gauge(random):
    """The water follows a period of 12 hours and 25 minutes, until a surge lifts it."""
    times = clock(random, 20, [300, 600])
    values = random.uniform(1, 3) * np.sin(2 * np.pi * times / 44_714) + 0.05 * wander(random, len(times), 0.9)
    surge = during(times, 18, random.uniform(0, 20), 180, within=30)
    values[rows(surge)] += random.uniform(1.2, 2)
    return Situation(times, values, [surge], settled=5 * DAY)


def solar_panel(random):
    """Output is zero by night, and clouds take some of it by day. One day the inverter fails."""
    times = clock(random, 24, [300])
    sun = np.sin(np.pi * ((times % DAY / HOUR - 6) / 12).clip(0, 1)).round(6)
    values = 4000 * sun * (0.75 + 0.25 * np.tanh(wander(random, len(times), 0.95)))
    failure = during(times, 22, random.uniform(9, 11), 240, within=20)
    values[rows(failure)] = 0
    return Situation(times, values, [failure], settled=4 * DAY)


def connection_pool(random):
    """Connections in use follow the load, until they leak up to the pool's size and stay there."""
    times = clock(random, 17, [60])
    values = random.poisson(4 + 16 * activity(random, times)).astype(float)
    leak = during(times, 16, random.uniform(0, 18), 150, within=40)
    values[rows(leak)] = np.minimum(values[rows(leak)] + 1.5 * np.arange(leak.end - leak.start), 100)
    return Situation(times, values, [leak])


def replica_lag(random):
    """Lag is mostly zero, with short bouts at each large write. Then the replica stops applying."""
    times = clock(random, 9, [30, 60])
    values = lfilter([1], [1, -0.6], (random.random(len(times)) < 0.01) * random.exponential(8, len(times))).round()
    stall = during(times, 8, random.uniform(0, 20), 45, within=8)
    values[rows(stall)] += (times[rows(stall)] - times[stall.start]) + 30
    return Situation(times, values, [stall], settled=DAY)


def shift_work(random):
    """Three shifts a day with a pause at each change, on six days a week. A line stops in the middle of one."""
    times = clock(random, 26, [120, 300])
    is_working = (times % (8 * HOUR) > HOUR / 2) & ((times - START) // DAY % 7 < 6)
    values, stop = (
        random.poisson(random.uniform(40, 200) * is_working),
        during(times, 23, 8 * random.integers(3) + 3, 60, 10),
    )
    values[rows(stop)] = 0
    return Situation(times, values, [stop], settled=15 * DAY)


def weekend_peak(random):
    """A game is busiest on Friday and Saturday evenings. On one of them, half of the players cannot log in."""
    times = clock(random, 27, [300])
    evening = np.exp(-(((times % DAY / HOUR - 20) / 2.2) ** 2))
    mean = 500 + 3000 * evening * np.where(np.isin((times - START) // DAY % 7, [4, 5]), 2.2, 1)
    values, loss = random.poisson(mean * np.exp(0.03 * wander(random, len(times)))), during(times, 25, 19, 100, 15)
    values[rows(loss)] //= 2
    return Situation(times, values, [loss], settled=15 * DAY)


def staged_rollout(random):
    """A slow release reaches a quarter of the pods at a time, and is then rolled back."""
    times = clock(random, 8, [60])
    values, rollout = latency(random, len(times)), during(times, 7, random.uniform(0, 18), 120, within=45, alerts=3)
    values[rows(rollout)] *= 1 + 0.4 * (1 + np.arange(rollout.end - rollout.start) // 30)
    return Situation(times, values, [rollout], settled=DAY)


def battery(random):
    """It drains by day and is charged each night. One night the charger is out."""
    times, n = clock(random, 16, [300]), 288
    hours = times % DAY / HOUR
    change = np.where(hours < 6, 1.5, -random.gamma(8, 0.03, len(times)))
    missed = during(times, 14, 0, 12 * 60, within=150, holds=False, alerts=3)
    change[missed.start : missed.start + n // 4] = -0.05
    values, charge = np.empty(len(times)), 60.0
    for row, step in enumerate(change.tolist()):
        values[row] = charge = min(max(charge + step, 0), 100)
    missed.end += n
    return Situation(times, values.round(1), [missed], settled=5 * DAY)


def retry_storm(random):
    """Requests, errors and latency of one service, which all rise together."""
    times = clock(random, 18, [60])
    requests = traffic(random, times)
    values = np.column_stack([requests, random.poisson(0.002 * requests), latency(random, len(times))])
    storm = during(times, 16, random.uniform(0, 22), 25, alerts=1)
    values[rows(storm)] = values[rows(storm)] * [2.5, 1, 3] + np.outer(requests[rows(storm)], [0, 0.5, 0])
    return Situation(times, values, [storm])


def daily_signups(random):
    """One record a day of a growing product. Then the form breaks for three days."""
    days = np.arange(420)
    mean = 200 * 1.004**days * np.array([1.1, 1.1, 1.05, 1, 0.9, 0.6, 0.7])[days % 7]
    values, times = random.poisson(mean * random.lognormal(0, 0.06, len(days))), START + DAY * days
    broken = during(times, random.integers(300, 400), 0, 3 * 1440, holds=False)
    values[rows(broken)] //= 10
    return Situation(times, values, [broken], settled=200 * DAY)


def irregular_probe(random):
    """A probe reports at uneven times, about once in two minutes. Its round trip then triples."""
    times = START + random.gamma(2, 60, 5000).cumsum()
    values, slow = latency(random, len(times)), during(times, 6, random.uniform(0, 12), 90)
    values[rows(slow)], slow.within = 3 * values[rows(slow)], 3
    return Situation(times, values, [slow], settled=DAY)


def token_lifetime(random):
    """The seconds that a token has left count down, and it is renewed every six hours. Then renewal fails."""
    times = clock(random, 10, [60, 300])
    values = 8 * HOUR - (times + random.integers(6) * HOUR) % (6 * HOUR) + random.normal(0, 5, len(times))
    start = int(np.flatnonzero(np.diff(values) > HOUR)[-4]) + 1
    lapse = during(times, 0, (times[start] - START) / HOUR, 110, within=30, holds=False)
    values[rows(lapse)] -= 6 * HOUR
    return Situation(times, values, [lapse], settled=3 * DAY)


KINDS = (
    tide_gauge,
    solar_panel,
    connection_pool,
    replica_lag,
    shift_work,
    weekend_peak,
    staged_rollout,
    battery,
    retry_storm,
    daily_signups,
    irregular_probe,
    token_lifetime,
)
