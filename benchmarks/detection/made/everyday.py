"""Everyday kinds of telemetry: seasons, outages, rare errors, jobs, and changes that stay."""

from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np

from benchmarks.detection.made.kit import (
    DAY,
    HOUR,
    MINUTE,
    START,
    Incident,
    Situation,
    activity,
    clock,
    during,
    latency,
    rows,
    traffic,
    wander,
    weekday,
)

KINDS = []


def kind(make):
    KINDS.append(make)
    return make


def _scaled(times, values, incident, factor, **more):
    values = values.astype(float)
    values[rows(incident)] *= factor
    return Situation(times, values, [incident], **more)


def _any_hour(random):
    return random.uniform(0, 21)


@kind
def partial_loss_of_traffic(random):
    times = clock(random, 26)
    loss = during(times, weekday(random, 3), random.uniform(10, 15), random.uniform(40, 120))
    return _scaled(times, traffic(random, times), loss, random.uniform(0.5, 0.7))


@kind
def outage_at_night(random):
    times = clock(random, 19)
    outage = during(times, weekday(random, 2), random.uniform(0.5, 3.5), random.uniform(25, 60))
    return _scaled(times, traffic(random, times, random.uniform(10, 60)), outage, random.choice([0, 0.1]))


@kind
def hourly_orders(random):
    times = clock(random, 47, [HOUR, HOUR, 1800])
    loss = during(times, weekday(random, random.integers(4, 7)), 11, random.uniform(180, 360), holds=False)
    return _scaled(times, traffic(random, times), loss, random.uniform(0.4, 0.55), settled=15 * DAY)


@kind
def slow_loss(random):
    times = clock(random, 26)
    loss = during(times, weekday(random, 3), random.uniform(8, 11), 360, within=160)
    return _scaled(
        times, traffic(random, times), loss, np.linspace(1, random.uniform(0.3, 0.45), loss.end - loss.start)
    )


@kind
def bursts_and_a_loss(random):
    times = clock(random, 19, [60])
    values, loss = traffic(random, times), during(times, weekday(random, 2), random.uniform(10, 15), 30, within=8)
    for start in np.flatnonzero(random.random(len(times)) < random.uniform(3, 10) / 1440):
        values[start : start + random.integers(1, 9)] *= 1 + random.lognormal(-0.6, 0.4)
    return _scaled(times, values, loss, random.uniform(0.2, 0.4), tolerated=3)


@kind
def collector_down(random):
    times = clock(random, 21)
    is_down = np.zeros(len(times), bool)
    for day in random.uniform(9, 20, 7):
        is_down[rows(during(times, day, 0, random.uniform(30, 700)))] = True
    return Situation(times[~is_down], traffic(random, times)[~is_down])


@kind
def summer_time(random):
    zone, days = random.choice(["America/New_York", "Europe/Lisbon"]), 32
    times = clock(random, days, [300]) + (42 if zone.startswith("America") else 63) * DAY
    offsets = [
        datetime.fromtimestamp(time, ZoneInfo(zone)).utcoffset().total_seconds() for time in times[::12].tolist()
    ]
    values = traffic(random, times + np.repeat(offsets, 12))
    return Situation(times, values, settled=19 * DAY, tolerated=0, settings={"timezone": str(zone)})


@kind
def outage_of_hours(random):
    times = clock(random, 6, [15, 30, 60])
    outage = during(times, 4, _any_hour(random), random.uniform(120, 700), alerts=1)
    return _scaled(times, latency(random, len(times)), outage, random.uniform(1.8, 8), settled=DAY, tolerated=0)


@kind
def change_that_stays(random):
    times = clock(random, 10)
    values, change = latency(random, len(times)), during(times, 4, _any_hour(random), 30 * 60, holds=False, alerts=1)
    values[change.start :] *= random.uniform(1.7, 4) ** random.choice([1, 1, -1])
    later = during(times, 9, _any_hour(random), 30)
    values[rows(later)] *= random.uniform(2, 3) if values[-1] > values[0] else 0.3
    return Situation(times, values, [change, later], settled=DAY, tolerated=0)


def _two_fields_fail(random, first_minutes, hours_apart, second_minutes):
    times, hour = clock(random, 5, [60]), random.uniform(0, 12)
    values = np.column_stack([latency(random, len(times)) for _ in range(random.integers(2, 6))])
    both = [during(times, 4, hour, first_minutes), during(times, 4, hour + hours_apart, second_minutes)]
    for field, incident in enumerate(both):
        values[rows(incident), field] *= random.uniform(1.8, 3) ** (1 + field)
    return Situation(times, values, both, settled=DAY)


@kind
def one_field_after_another(random):
    return _two_fields_fail(random, 20, random.uniform(1, 2), 20)


@kind
def second_failure_during_the_first(random):
    return _two_fields_fail(random, 360, 3, 180)


@kind
def lone_errors(random):
    times = clock(random, 12, [30, 60])
    values, burst = random.poisson(10 ** random.uniform(-3.2, -1), len(times)), during(times, 11, _any_hour(random), 30)
    values[rows(burst)] += random.poisson(random.uniform(3.5, 8), burst.end - burst.start)
    return Situation(times, values, [burst], settled=0, tolerated=2)


@kind
def errors_cease(random):
    times = clock(random, 1.5, [15, 60])
    errors = random.poisson(random.uniform(0.005, 0.05), len(times)) * (
        np.arange(len(times)) < random.integers(100, 400)
    )
    return Situation(times, errors, settled=0, tolerated=0)


@kind
def success_rate(random):
    times, calls = clock(random, 9, [60]), random.choice([100, 200, 1000])
    failing, fault = (
        np.full(len(times), 10 ** random.uniform(-2.3, -1) / calls),
        during(times, 8, _any_hour(random), 20),
    )
    failing[rows(fault)] = random.uniform(0.06, 0.3)
    return Situation(times, random.choice([1, 100]) * (1 - random.binomial(calls, failing) / calls), [fault], 0, 2)


def _ratio(random, at_night, by_day, usual, factor):
    times = clock(random, 25, [60, 300, 300])
    calls = 1 + random.poisson(at_night + by_day * activity(random, times, random.choice([[5, 6], [7, 7]])))
    failing, fault = (
        np.full(len(times), usual),
        during(times, weekday(random, random.integers(2, 4)), 13, 60, within=20),
    )
    failing[rows(fault)] *= factor
    return Situation(times, random.binomial(calls, failing) / calls, [fault], tolerated=2)


@kind
def error_ratio(random):
    return _ratio(random, random.uniform(4, 25), random.uniform(600, 1500), random.uniform(0.004, 0.015), 8)


@kind
def ratio_of_very_few(random):
    return _ratio(random, random.uniform(0.3, 2), random.uniform(400, 800), random.uniform(0.015, 0.03), 7)


def _requests(random):
    rate, count = random.uniform(20, 100), random.integers(25_000, 45_000)
    times = START + random.exponential(1 / rate, count).cumsum()
    spell = Incident(count - 12_000, count - 7000, within=900, alerts=1)
    return times, random.lognormal(random.uniform(2, 6), random.uniform(0.3, 0.95), count), spell


@kind
def all_requests_slow(random):
    return _scaled(*_requests(random), random.uniform(1.8, 3), settled=MINUTE)


@kind
def some_requests_time_out(random):
    times, values, spell = _requests(random)
    spell.holds, timed_out = False, random.random(spell.end - spell.start) < random.uniform(0.01, 0.04)
    values[rows(spell)][timed_out] = np.median(values) * random.uniform(80, 300)
    return Situation(times, values, [spell], settled=MINUTE)


@kind
def disk_fills_faster(random):
    times = clock(random, 18)
    written, surge = (
        random.gamma(random.uniform(1, 4), size=len(times)),
        during(times, 16, _any_hour(random), 420, 50, holds=False),
    )
    written[rows(surge)] *= random.uniform(8, 20)
    surge.end += 60
    return Situation(
        times, random.uniform(10, 50) + written.cumsum() / written.sum() * random.uniform(10, 45), [surge], DAY
    )


@kind
def memory_leak(random):
    times = clock(random, 24)
    values = (
        1
        + random.uniform(0, 0.3) * activity(random, times)
        + random.normal(0, random.uniform(0.004, 0.015), len(times))
    )
    leak = during(times, 20, _any_hour(random), 4 * 1440, within=24 * 60, holds=False, alerts=5)
    values[leak.start :] += (times[leak.start :] - times[leak.start]) / (random.uniform(5, 9) * DAY)
    return Situation(times, 4e9 * values, [leak])


def _with_job(random, times, days, jitter):
    """Also returns the job's hour, minutes and height."""
    hour, minutes, height = random.uniform(0, 5), random.uniform(20, 60), random.uniform(30, 90)
    values = random.normal(random.uniform(10, 30), random.uniform(1, 2.5), len(times))
    for day in days:
        values[rows(during(times, day, hour + jitter * random.random() / 60, minutes))] += height * random.normal(
            1, 0.08
        )
    return values, hour, minutes, height


@kind
def job_at_the_wrong_time(random):
    times = clock(random, 20)
    (values, _, _, height), stray = (
        _with_job(random, times, range(20), random.uniform(0, 55)),
        during(times, 18, random.uniform(10, 20), 30),
    )
    values[rows(stray)] += height
    return Situation(times, values, [stray], settled=5 * DAY)


@kind
def job_that_does_not_run(random):
    times = clock(random, 20)
    values, hour, minutes, _ = _with_job(random, times, [*range(18), 19], random.uniform(0, 3))
    return Situation(times, values, [during(times, 18, hour, minutes + 30, minutes + 5, holds=False)], 5 * DAY)


@kind
def weekly_job_and_a_stray(random):
    times, day = clock(random, 40, [300]), random.integers(3, 7)
    values, _, _, height = _with_job(random, times, range(day, 40, 7), random.choice([0, 10]))
    stray = during(times, 36, random.uniform(9, 20), 60)
    values[rows(stray)] += height
    return Situation(times, values, [stray], settled=15 * DAY)


@kind
def routine_restarts(random):
    times = clock(random, 20, [60])
    values, swell = random.normal(1, 0.008, len(times)), during(times, 19, random.uniform(0, 6), 40)
    recovery = random.uniform(0.3, 0.8) * np.exp(-np.arange(300) / random.uniform(8, 35))
    for day in (day for day in range(19) if day % 7 < 5):
        start = during(times, day, random.uniform(8, 18), 1).start
        values[start : start + 300] -= recovery * random.normal(1, 0.05)
    return _scaled(times, 900 * values, swell, random.uniform(1.6, 2.5), settled=7 * DAY, tolerated=2)


@kind
def frozen_reading(random):
    times = clock(random, 7)
    values, frozen = (
        15 + wander(random, len(times), random.uniform(0, 0.9)),
        during(times, 5, _any_hour(random), 600, holds=False),
    )
    values[rows(frozen)], frozen.within = values[frozen.start], 45
    return Situation(times, values.round(random.integers(2, 5)), [frozen], settled=DAY)


@kind
def counter_with_restart(random):
    times = clock(random, 3, [15, 30, 60])
    rises, surge = random.poisson(10 ** random.uniform(2, 4), len(times)), during(times, 2, _any_hour(random), 20)
    rises[rows(surge)] *= random.integers(2, 5)
    restart, glitch = random.integers(300, surge.start - 50, 2)
    values = np.r_[1e9 + rises[:restart].cumsum(), rises[restart:].cumsum()]
    values[glitch] = 0
    return Situation(times, values, [surge], settled=0, tolerated=0, settings={"counters": ["v0"]})


@kind
def only_rises_matter(random):
    times = clock(random, 4, [60])
    values = random.poisson(random.uniform(60, 500), len(times)).astype(float)
    for day, factor in ((1, 0.3), (2, 0)):
        values[rows(during(times, day, 3, random.uniform(5, 400)))] *= factor
    return _scaled(times, values, during(times, 3, 12, 20), 2, settled=0, tolerated=0, settings={"direction": "up"})


@kind
def stamped_ahead(random):
    times = clock(random, 2, [60])
    situation = _scaled(times, latency(random, len(times)), during(times, 1, random.uniform(2, 5), 15), 4, settled=0)
    times[random.integers(1200, 1500)] += random.integers(5, 23) * HOUR
    return situation


@kind
def heap_stays_full(random):
    times = clock(random, 10, [60])
    full, ceiling = (
        during(times, 9, random.uniform(0, 15), 360, within=100, holds=False, alerts=3),
        random.uniform(800, 1500),
    )
    values, used = random.gamma(random.uniform(2, 6), size=len(times)) * random.uniform(4, 14), 300.0
    for row, allocated in enumerate(values.tolist()):
        is_collected = (used := used + allocated) > ceiling
        values[row] = used = (
            (0.9 * ceiling if full.start <= row < full.end else 300) + allocated % 20 if is_collected else used
        )
    return Situation(times, values, [full], settled=DAY)


@kind
def cpu_leaves_its_load(random):
    times = clock(random, 10, [60])
    load = np.exp(random.uniform(0.2, 0.45) * wander(random, len(times), random.uniform(0.5, 0.9)))
    cpu, spin = (
        random.uniform(2, 8) + 25 * load + random.normal(0, random.uniform(0.3, 0.9), len(times)),
        during(times, 9, _any_hour(random), 60, 10),
    )
    cpu[rows(spin)] += random.uniform(8, 14)
    return Situation(times, np.column_stack([800 * load, cpu, latency(random, len(times))]), [spin], settled=DAY)


def _office(random, times):
    """Calls in office hours, with nobody in on two days of the week. Also returns those of an empty office."""
    opens, shuts, first_off = random.uniform(5, 8), random.uniform(15, 19), random.choice([4, 5, 5])
    hours, days = times / HOUR % 24, (times - START) // DAY % 7
    shuts = np.where(days == first_off - 1, shuts - random.choice([0, 4]), shuts)
    is_in = np.minimum(hours - opens, shuts - hours).clip(0, 1.5) / 1.5 * ((days - first_off) % 7 > 1)
    mood = np.exp(random.uniform(0.08, 0.25) * wander(random, len(times), 0.96))
    empty = random.uniform(2, 10) * mood
    return random.poisson(empty + random.uniform(500, 3000) * is_in * mood).astype(float), random.poisson(empty)


@kind
def nobody_comes_to_work(random):
    times = clock(random, 31, [60, 120])
    (values, empty), absence = (
        _office(random, times),
        during(times, 7 * random.integers(3, 5) + 1, 5, 840, 260, holds=False),
    )
    values[rows(absence)] = empty[rows(absence)]
    return Situation(times, values, [absence], settled=15 * DAY, tolerated=2)


@kind
def phones_down(random):
    times = clock(random, 18, [60])
    outage = during(times, 15 + random.integers(2), random.uniform(9.5, 13), 35, within=8)
    return _scaled(times, _office(random, times)[0], outage, random.uniform(0.03, 0.12), settled=15 * DAY)


@kind
def daily_visits_collapse(random):
    n, start = 700, random.integers(400, 640)
    values = np.resize(random.uniform(0.75, 1.25, 7), n) * random.lognormal(10, random.uniform(0.04, 0.11), n)
    values *= np.where(random.random(n) < 0.03, random.uniform(0.6, 1.4, n), 1)
    values *= np.interp(np.arange(n), [start, start + random.integers(2, 20)], [1, random.uniform(0.08, 0.25)])
    return Situation(
        START + DAY * np.arange(n), values.round(), [Incident(start, start + 60, 16, False, 4)], 210 * DAY, 4
    )


@kind
def brief_job_skipped(random):
    times, hour, minutes = clock(random, 24, [60, 300, 300]), random.integers(72) / 12, random.choice([15, 15, 20, 30])
    values, calls = random.poisson(random.choice([0, 0, 0.5]), len(times)).astype(float), 10 ** random.uniform(2, 3.5)
    for day in (*range(22), 23):
        run = values[rows(during(times, day, hour, minutes))]
        run += random.poisson(calls, len(run))
    return Situation(times, values, [during(times, 22, hour, minutes + 30, within=30, holds=False)], settled=6 * DAY)


@kind
def cycle_misses_a_beat(random):
    times, period = clock(random, 19), random.choice([3.5, 5, 7, 10, 11, 13, 17]) * HOUR
    busy = random.uniform(1, 2.5) * HOUR
    missed = during(times, 0, 17 * DAY // period * period / HOUR, busy / MINUTE, within=25, holds=False)
    load = random.uniform(30, 80) * ((times - START) % period < busy)
    load[rows(missed)] = 0
    return Situation(times, random.normal(15 + load, 2), [missed], settled=6 * DAY)


@kind
def outage_after_a_promotion(random):
    times = clock(random, 68, [HOUR, 1800])
    values, day = traffic(random, times), random.integers(46, 53)
    values[rows(during(times, day - 7, 0, 1440))] *= random.uniform(0.4, 0.6)
    values[rows(during(times, day, 0, 1440 * random.integers(2, 4)))] *= random.uniform(1.5, 2.2)
    return _scaled(times, values, during(times, weekday(random, 9), 11, 180, holds=False), 0.5, settled=57 * DAY)


@kind
def queue_drains_each_night(random):
    times, drained = clock(random, 15, [60]), random.uniform(60, 200)
    change = random.normal(-drained, 12, len(times))
    change[random.integers(1440) :: 1440] += random.uniform(3000, 12_000)
    total = change.cumsum()
    return Situation(
        times, (total - np.minimum.accumulate(total)).round() + random.poisson(2, len(times)), settled=5 * DAY
    )


@kind
def relapse(random):
    times, hours = clock(random, 23, [60, 120]), random.uniform(40, 70)
    calls, failing = 8 * traffic(random, times).astype(int) + 1, np.full(len(times), random.uniform(0.001, 0.003))
    outage = during(times, 18, 12, 60 * hours, holds=False, alerts=1)
    again = during(times, 18, 12 + hours + random.uniform(2, 24), 60)
    failing[rows(outage)] = failing[rows(again)] = random.uniform(0.04, 0.1)
    return Situation(times, random.binomial(calls, failing) / calls, [outage, again], settled=16 * DAY, tolerated=0)


@kind
def latency_creeps(random):
    times = clock(random, 20)
    creep = during(times, 14, 0, 6 * 1440, within=2 * 1440, holds=False, alerts=5)
    return _scaled(
        times, latency(random, len(times)), creep, np.linspace(1, random.uniform(2.3, 3.5), creep.end - creep.start)
    )


@kind
def flat_between_spells(random):
    times, flat = clock(random, 7, [60]), random.uniform(0.1, 2)
    values, hour = flat * (1 + 1e-5 * random.integers(-2, 3, len(times)) * (random.random(len(times)) < 0.4)), 3.0
    while (hour := hour + random.uniform(3, 10)) < 165:
        spell = values[rows(during(times, 0, hour, random.uniform(50, 100)))]
        spell[:] = flat * random.lognormal(2.7, 0.2, len(spell))
    return Situation(times, values, settled=3 * DAY, tolerated=2)


@kind
def constant_ticks_up(random):
    times = clock(random, 18, [60, 300, HOUR])
    ticks = np.searchsorted(np.sort(random.uniform(9, 18, random.integers(1, 4))), (times - START) / DAY)
    return Situation(times, round(10 ** random.uniform(4, 8)) + ticks, settled=0, tolerated=0)


VARIED = (
    brief_job_skipped,
    error_ratio,
    ratio_of_very_few,
    latency_creeps,
    job_that_does_not_run,
    hourly_orders,
    all_requests_slow,
    routine_restarts,
    cpu_leaves_its_load,
)
"""Kinds whose draws differ so much that a fit needs more of them."""
