"""Made telemetry for streams, to be sent over HTTP."""

import numpy as np

START = 1_700_000_000


def telemetry(count, hosts=("a",), seed=0, first=0):
    """A record a minute for each host, whose latency follows its cpu."""
    random = np.random.default_rng(seed)
    return [
        {"host": host, "time": START + 60 * step, "cpu": (cpu := random.normal(40, 3)), "ms": 2 * cpu + random.normal()}
        for step in range(first, first + count)
        for host in hosts
    ]


def warmed_up(api, stream, hosts=("a",), **settings):
    """In a scope of its own, since all made records have the same times."""
    own = {"key_field": "host", "time_field": "time", "scope": stream.rpartition("/")[2]}
    api.put(stream, own | settings, status=201)
    assert api.post(f"{stream}/records", telemetry(600, hosts), history="true")["alerts"] == []


def spike(host="a", step=600, ms=400):
    return {"host": host, "time": START + 60 * step, "cpu": 40, "ms": ms}


def trouble(count, hosts=("a",), first=600, **added):
    """The usual records, with so much added to some fields: 300 to `ms` unless others are given."""
    records = telemetry(count, hosts, seed=first, first=first)
    return [each | {name: each[name] + more for name, more in (added or {"ms": 300}).items()} for each in records]


def opened(api, stream, records):
    return [alert for alert in api.post(f"{stream}/records", records)["alerts"] if alert["state"] == "open"]


def with_a_slow_host(count):
    """Six hosts, of which `slow` has always had three times the others' latency."""
    records = telemetry(count, [*"abcde", "slow"])
    return [each | {"ms": each["ms"] * (3 if each["host"] == "slow" else 1)} for each in records]
