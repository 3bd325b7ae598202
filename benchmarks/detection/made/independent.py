"""Kinds of telemetry that are never fitted to. A model wrote and labelled them without seeing the detector."""

import numpy as np
from scipy.signal import lfilter

from benchmarks.detection.made.kit import DAY, HOUR, MINUTE, START, Situation, activity, during, rows, wander, weekday


def _times(days, step):
    return START + step * np.arange(int(days * DAY / step))


def _jitter(random, n, size, memory=0.6):
    return np.exp(size * wander(random, n, memory))


def _lag(values, records):
    """Follows the values with this time constant."""
    keep = np.exp(-1 / records)
    return values[0] + lfilter([1 - keep], [1, -keep], values - values[0])


def _load(random, times, night=0.25, days_off=(5, 6)):
    """Demand, about 1 at its peak. No two days are quite as busy."""
    days = (times - START) / DAY
    mood = np.interp(days, np.arange(int(days[-1]) + 2), random.normal(1, 0.04, int(days[-1]) + 2))
    return (night + (1 - night) * activity(random, times, days_off)) * mood * _jitter(random, len(times), 0.025, 0.85)


# Infrastructure


def rolling_deploys(random):
    """CPU and ready pods of a service. Each working day's deploys add a few pods and warm up for some minutes."""
    times, pods = _times(16, 60), int(random.integers(8, 25))
    surge = np.zeros(len(times))
    for day in (day for day in range(16) if day % 7 < 5):
        for hour in random.choice(np.arange(9, 17), random.integers(1, 4), replace=False):
            surge[rows(during(times, day, hour + random.uniform(0, 0.7), random.uniform(4, 8)))] = 1
    cpu = random.uniform(35, 50) * _load(random, times) + random.uniform(12, 22) * _lag(surge, 2)
    return Situation(times, np.c_[cpu + random.normal(0, 0.8, len(times)), pods + surge * (pods // 4)], settled=8 * DAY)


def nightly_backup(random):
    """Disk reads, network out and I/O wait of a database that is backed up each night, for a little more or less."""
    times = _times(20, 120)
    n, load, running, hour = len(times), _load(random, times), np.zeros(len(times)), random.uniform(0.5, 3)
    minutes = random.uniform(30, 70)
    for day in range(20):
        backup = during(times, day, hour + random.uniform(0, 0.1), minutes * random.uniform(0.85, 1.15))
        running[rows(backup)] = random.uniform(0.9, 1.1)
    running *= _jitter(random, n, 0.05) * random.uniform(100, 220)
    reads, sent = 25 * load * _jitter(random, n, 0.12) + running, 9 * load * _jitter(random, n, 0.06) + 0.4 * running
    return Situation(times, np.c_[reads, sent, (0.5 + 0.06 * reads) * _jitter(random, n, 0.15)])


def collected_heap(random):
    """A JVM's old generation fills and is collected every quarter of an hour or so, always to about the same floor."""
    times = _times(3, 15)
    growth = random.uniform(15, 35) * random.gamma(8, 1 / 8, len(times)) * _load(random, times, 0.7, ())
    floor, ceiling = random.uniform(600, 900), random.uniform(2000, 2600)
    heap, used = np.empty(len(times)), floor
    for i, more in enumerate(growth):
        heap[i] = used = used + more if used < ceiling else floor * random.normal(1, 0.04)
    return Situation(times, heap, settled=1.5 * DAY)


def autoscaled_workers(random):
    """Requests, replicas and CPU per replica of a service that its autoscaler keeps near a target."""
    times = _times(21, 300)
    load = _load(random, times, random.uniform(0.15, 0.3))
    needed = load * random.uniform(10, 30)
    replicas = np.ceil(_lag(needed, 3)).clip(3)
    cpu = 60 * needed / replicas * _jitter(random, len(times), 0.03)
    return Situation(times, np.c_[random.poisson(load * random.uniform(1e5, 4e5)) / 300, replicas, cpu])


def exhausted_pool(random):
    """A slow query fills the connection pool, so that requests wait and some time out."""
    times, size = _times(13, 60), random.choice([50, 100, 200])
    n, load = len(times), _load(random, times)
    used, slow = random.poisson(0.3 * size * load), random.uniform(80, 200) * (1 + 0.2 * load) * _jitter(random, n, 0.1)
    timeouts = random.poisson(0.05 * load)
    stuck = during(times, weekday(random, 1) + 1, random.uniform(10, 16), random.uniform(20, 70))
    used[rows(stuck)] = size
    slow[rows(stuck)] *= random.uniform(8, 25)
    timeouts[rows(stuck)] = random.poisson(random.uniform(30, 150) * load[rows(stuck)])
    return Situation(times, np.c_[used, slow, timeouts], [stuck], settled=8 * DAY)


def stalled_consumer(random):
    """Messages in, messages out and backlog of a queue whose consumer hangs, is restarted and catches up."""
    times, peak = _times(10, 30), random.uniform(200, 2000)
    arrived = random.poisson(peak * _load(random, times, 0.5, ())).astype(float)
    stall = during(times, random.integers(7, 9), random.uniform(0, 22), random.uniform(20, 50), holds=False)
    capacity = 2.5 * peak * _jitter(random, len(times), 0.04)
    capacity[rows(stall)] = 0
    in_flight, backlog, waiting = arrived * random.gamma(4, 0.015, len(times)), np.empty(len(times)), 0
    for i, more in enumerate(arrived):
        backlog[i] = waiting = round(max(waiting + more - capacity[i], in_flight[i]))
    stall.end += int(np.argmax(backlog[stall.end :] < 0.2 * peak)) + 1
    taken = (arrived - np.diff(backlog, prepend=0)).clip(0)
    return Situation(times, np.c_[arrived / 30, taken / 30, backlog], [stall], settled=4 * DAY)


def leaking_release(random):
    """A release leaks memory for hours, until the process is killed and the release is rolled back."""
    times, base = _times(14, 120), random.uniform(400, 1500)
    memory = base * (1 + 0.06 * _lag(_load(random, times), 15)) * _jitter(random, len(times), 0.008, 0.97)
    minutes = random.uniform(360, 840)
    leak = during(times, weekday(random, 1) + 1, random.uniform(10, 16), minutes, within=0.3 * minutes)
    memory[rows(leak)] += np.linspace(0, base * random.uniform(1, 2), leak.end - leak.start)
    return Situation(times, memory.round(1), [leak], settled=8 * DAY)


def lossy_link(random):
    """Round trip time and loss of a probe. A lost ping is routine, but twice the link loses many for some minutes."""
    times = _times(3, 10)
    trip = random.uniform(8, 60) * (1 + random.gamma(2, 0.02, len(times)))
    chance = np.full(len(times), 0.0005)
    spells = [during(times, day, random.uniform(3, 21), random.uniform(8, 30), within=2) for day in (1, 2)]
    for spell in spells:
        chance[rows(spell)] = random.uniform(0.2, 0.4)
        trip[rows(spell)] *= 1.2 + random.gamma(4, 0.15, spell.end - spell.start)
    return Situation(times, np.c_[trip.round(2), 5 * random.binomial(20, chance)], spells, settled=DAY)


def flushed_cache(random):
    """Hit ratio and database queries when a cache is flushed by mistake and slowly warms up again."""
    times = _times(13, 60)
    missed, warming = random.uniform(0.03, 0.08) * _jitter(random, len(times), 0.07, 0.8), random.uniform(8, 25)
    flush = during(times, weekday(random, 1) + 1, random.uniform(8, 19), 5 * warming, within=4, holds=False)
    missed[flush.start :] += random.uniform(0.6, 0.85) * np.exp(-np.arange(len(times) - flush.start) / warming)
    queries = random.uniform(1000, 9000) * _load(random, times) * missed
    return Situation(times, np.c_[100 * (1 - missed), queries], [flush], settled=8 * DAY)


def dropped_backend(random):
    """Requests to each of four backends. One fails its health check, and the others take its share."""
    times = _times(13, 60)
    shares = random.uniform(0.92, 1.08, 4) * np.ones((len(times), 1))
    out = during(times, weekday(random, 1) + 1, random.uniform(0, 24), random.uniform(25, 180))
    shares[rows(out), random.integers(4)] = 0
    total = random.uniform(2000, 20_000) * _load(random, times)
    served = random.poisson(total[:, None] * shares / shares.sum(1, keepdims=True))
    return Situation(times, served / 60, [out], settled=8 * DAY)


def runaway_log(random):
    """A disk's use rises by day and falls at the nightly rotation, until debug logging nearly fills it."""
    times = _times(16, 300)
    written = (_load(random, times) * random.uniform(0.02, 0.035)).reshape(16, -1)
    used = random.uniform(30, 50) + written.cumsum(1).ravel() + 0.08 * (times - START) / DAY
    flood = during(times, weekday(random, 1) + 2, random.uniform(8, 15), random.uniform(150, 360), within=60)
    used[rows(flood)] += np.linspace(0, random.uniform(88, 97) - used[flood.end], flood.end - flood.start)
    return Situation(times, (used + random.normal(0, 0.05, len(times))).round(1), [flood])


def truncated_import(random):
    """Rows and run time of an hourly import. For some hours its source delivers only a fraction of the rows."""
    times = _times(42, HOUR)
    loaded = random.uniform(1e5, 2e6) * _load(random, times, 0.55) * _jitter(random, len(times), 0.03, 0)
    usual = loaded.mean()
    short = during(times, weekday(random, 4), random.integers(24), 60 * random.integers(5, 13))
    loaded[rows(short)] *= random.uniform(0.03, 0.2)
    seconds = (40 + 200 * loaded / usual) * _jitter(random, len(times), 0.08, 0.2)
    return Situation(times, np.c_[loaded.round(), seconds], [short], settled=15 * DAY)


# Business


def growing_signups(random):
    """Daily sign-ups of a product that grows steadily and is quiet at weekends."""
    times = _times(240, DAY)
    days, week = np.arange(240), np.r_[random.uniform(0.92, 1.08, 5), random.uniform(0.45, 0.7, 2)]
    mean = random.uniform(200, 2000) * np.exp(random.uniform(0.001, 0.004) * days) * week[days % 7]
    return Situation(times, random.poisson(mean * _jitter(random, 240, 0.04)), settled=42 * DAY)


def weekly_newsletter(random):
    """Sessions and orders of a shop whose newsletter brings a rush at the same hour each week."""
    times = _times(56, 900)
    since = (times - START - weekday(random, 0) * DAY - random.integers(8, 12) * HOUR) % (7 * DAY)
    pull = random.uniform(0.8, 1.6) * random.uniform(0.85, 1.15, 56)[(times - START) // DAY]
    rush = pull * np.exp(-since / (random.uniform(1, 2) * HOUR))
    sessions = random.poisson(random.uniform(800, 4000) * (_load(random, times, 0.15) + rush))
    return Situation(times, np.c_[sessions, random.binomial(sessions, 0.03)], settled=28 * DAY)


def declined_payments(random):
    """Payment attempts and the share that succeeds, while one of the providers declines everything."""
    times = _times(20, 300)
    attempts = random.poisson(random.uniform(500, 3000) * _load(random, times, 0.15))
    chance = 1 - random.uniform(0.04, 0.09) * _jitter(random, len(times), 0.08, 0.9)
    outage = during(times, weekday(random, 2), random.uniform(8, 20), random.uniform(40, 150), within=15)
    chance[rows(outage)] *= random.uniform(0.45, 0.75)
    return Situation(times, np.c_[attempts, 100 * random.binomial(attempts, chance) / attempts], [outage])


def broken_checkout(random):
    """Visits, carts and orders. A broken button stops nearly all orders while visitors keep coming."""
    times = _times(27, 600)
    visits = random.poisson(random.uniform(2500, 9000) * _load(random, times, 0.12))
    carts = random.binomial(visits, 0.1 * _jitter(random, len(times), 0.04))
    chance = np.full(len(times), random.uniform(0.3, 0.45))
    broken = during(times, weekday(random, 3), random.uniform(11, 14), random.uniform(70, 180), within=30)
    chance[rows(broken)] *= random.uniform(0, 0.12)
    return Situation(times, np.c_[visits, carts, random.binomial(carts, chance)], [broken], settled=15 * DAY)


def ticket_wave(random):
    """Support tickets per half hour: a handful as a rule, and a wave after wrong invoices go out."""
    times, peak = _times(35, 1800), random.uniform(4, 12)
    mean = peak * _load(random, times, 0.08)
    wave = during(times, weekday(random, 4), random.uniform(9, 14), random.uniform(240, 420), within=60, holds=False)
    mean[rows(wave)] += peak * random.uniform(6, 10) * np.linspace(1, 0.15, wave.end - wave.start)
    return Situation(times, random.poisson(mean), [wave], settled=15 * DAY)


def doubled_revenue(random):
    """Daily orders and revenue. For a few days a fault in the pipeline counts each order's revenue twice."""
    times = _times(180, DAY)
    week = np.r_[random.uniform(0.93, 1.05, 5), random.uniform(1.05, 1.25, 2)][np.arange(180) % 7]
    orders = random.poisson(random.uniform(800, 5000) * week * _jitter(random, 180, 0.04, 0.7))
    revenue = orders * random.uniform(25, 90) * _jitter(random, 180, 0.025, 0.3)
    twice = during(times, random.integers(100, 140), 0, 1440 * random.integers(3, 7))
    revenue[rows(twice)] *= 2
    return Situation(times, np.c_[orders, revenue.round(2)], [twice], settled=42 * DAY)


# Sensors


def defrosting_freezer(random):
    """A freezer cycles around its set point, and warms for a short while to defrost three times a day."""
    times = _times(10, 60)
    phase = np.cumsum(_jitter(random, len(times), 0.15, 0.98)) / random.uniform(25, 45) % 1
    defrosting = (times + random.uniform(0, DAY)) % (8 * HOUR) < random.uniform(15, 25) * MINUTE
    size = random.uniform(7, 11) * _jitter(random, len(times), 0.06, 0.995)
    degrees = np.interp(phase, [0, 0.6, 1], [-21, -19, -21]) + size * _lag(defrosting.astype(float), 8)
    return Situation(times, (degrees + random.normal(0, 0.08, len(times))).round(1), settled=3 * DAY)


def office_air(random):
    """Carbon dioxide, temperature and humidity of an office that fills on working days."""
    times = _times(28, 300)
    n, hours, days = len(times), times / HOUR % 24, (times - START) // DAY
    arrive, leave = random.normal(8.5, 0.25, 28)[days], random.normal(17.5, 0.4, 28)[days]
    people = ((hours > arrive) & (hours < leave) & (days % 7 < 5)) * random.uniform(0.7, 1, 28)[days]
    people *= _jitter(random, n, 0.12, 0.85)
    gas = 425 + random.uniform(350, 600) * _lag(people, 10) + random.normal(0, 8, n)
    degrees = 20 + 2.5 * _lag(people, 25) + 0.2 * wander(random, n, 0.995) + random.normal(0, 0.04, n)
    humidity = 42 + 3 * _lag(people, 15) + 2 * wander(random, n, 0.998) + random.normal(0, 0.2, n)
    return Situation(times, np.c_[gas.round(), degrees.round(1), humidity.round(1)], settled=15 * DAY)


def failed_cooling(random):
    """Three inlet temperatures in a server room climb when its cooling stops, and fall once it is repaired."""
    times = _times(9, 60)
    n, heat, minutes = len(times), np.zeros(len(times)), random.uniform(45, 120)
    failure = during(times, random.integers(6, 8), random.uniform(0, 24), minutes, within=15, holds=False)
    heat[rows(failure)] = random.uniform(10, 18)
    failure.end += 90
    room = 0.8 * _load(random, times, days_off=()) + 0.15 * wander(random, n, 0.95) + _lag(heat, 30)
    inlets = random.uniform(19, 23, 3) + room[:, None] * random.uniform(0.8, 1.2, 3) + random.normal(0, 0.07, (n, 3))
    return Situation(times, inlets.round(1), [failure], settled=3 * DAY)


def worn_bearing(random):
    """Vibration, temperature and current of a pump whose bearing wears out over hours and is then swapped."""
    times = _times(18, 300)
    n, wear, minutes = len(times), np.zeros(len(times)), random.uniform(600, 1500)
    duty = _jitter(random, n, 0.03, 0.98)
    worn = during(times, random.integers(11, 15), random.uniform(0, 24), minutes, within=0.45 * minutes)
    wear[rows(worn)] = np.linspace(0, 1, worn.end - worn.start) ** 1.5
    shaking = random.uniform(1.5, 2.5) * duty * (1 + random.uniform(2, 4) * wear) * _jitter(random, n, 0.06, 0.3)
    degrees = 30 + 25 * _lag(duty, 5) + _lag(14 * wear, 4) + random.normal(0, 0.2, n)
    current = random.uniform(20, 60) * duty * (1 + 0.04 * wear) * _jitter(random, n, 0.008, 0)
    return Situation(times, np.c_[shaking, degrees, current], [worn], settled=5 * DAY)


def burst_main(random):
    """Flow and pressure of a water district with morning and evening peaks, until a main bursts and is shut off."""
    times = _times(24, 300)
    n, hours, late = len(times), times / HOUR % 24, 1.5 * ((times - START) // DAY % 7 >= 5)
    peaks = ((0.7, 7.5 + late, 1.5), (0.35, 13, 3.5), (0.55, 19.5, 2))
    demand = 0.2 + sum(size * np.exp(-(((hours - hour) / width) ** 2)) for size, hour, width in peaks)
    demand *= _jitter(random, n, 0.05, 0.8)
    burst = during(times, random.integers(17, 22), random.uniform(0, 24), random.uniform(120, 360), within=20)
    demand[rows(burst)] += random.uniform(0.9, 1.5)
    pressure = random.uniform(4, 5.5) - 0.45 * demand**1.85 + random.normal(0, 0.025, n)
    return Situation(times, np.c_[random.uniform(20, 80) * demand, pressure], [burst], settled=15 * DAY)


def tripped_inverter(random):
    """Sunlight and output of a solar plant under passing clouds. Its inverter trips in the middle of a day."""
    times = _times(24, 300)
    sun = np.cos((times / HOUR % 24 - 12.5) * np.pi / random.uniform(11, 14)).clip(0)
    sun[np.abs(times / HOUR % 24 - 12.5) > 7] = 0
    sky = random.uniform(0.7, 1, 24)[(times - START) // DAY] * _jitter(random, len(times), 0.12, 0.85)
    light = 950 * sun * sky.clip(0, 1.05)
    output = random.uniform(0.05, 0.5) * light * _jitter(random, len(times), 0.015)
    trip = during(times, random.integers(16, 22), random.uniform(10, 12.5), random.uniform(70, 170), within=20)
    output[rows(trip)] = 0
    return Situation(times, np.c_[light.round(), output.round(1)], [trip], settled=7 * DAY)


KINDS = (
    rolling_deploys,
    nightly_backup,
    collected_heap,
    autoscaled_workers,
    exhausted_pool,
    stalled_consumer,
    leaking_release,
    lossy_link,
    flushed_cache,
    dropped_backend,
    runaway_log,
    truncated_import,
    growing_signups,
    weekly_newsletter,
    declined_payments,
    broken_checkout,
    ticket_wave,
    doubled_revenue,
    defrosting_freezer,
    office_air,
    failed_cooling,
    worn_bearing,
    burst_main,
    tripped_inverter,
)
