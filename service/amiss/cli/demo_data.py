"""The demo's data. None of it was measured."""

import math
from typing import Any

import numpy as np

_SHOP = {
    "key_field": "name",
    "time_field": "time",
    "annotations": {"runbook_url": "https://example.org/runbooks/{key}"},
}
STREAMS: dict[str, dict[str, Any]] = {
    "made-database": _SHOP | {"unit": {"query_time": "seconds", "cpu": "ratio"}},
    "made-services": _SHOP | {"unit": {"latency": "seconds", "errors": "ratio", "requests": "req/s"}},
    "made-edge": _SHOP | {"unit": {"page_load": "seconds", "sent": "bytes"}},
    "made-batch": _SHOP | {"unit": "jobs", "scope": "made-batch", "page": "never"},
}
# By stream and key, each field's usual value.
_USUAL: dict[tuple[str, str], dict[str, float]] = {
    ("made-database", "orders-db"): {"query_time": 0.012, "cpu": 0.36},
    ("made-database", "catalog-db"): {"query_time": 0.004, "cpu": 0.22},
    ("made-services", "checkout"): {"latency": 0.09, "errors": 0.002, "requests": 140},
    ("made-services", "cart"): {"latency": 0.04, "errors": 0.001, "requests": 420},
    ("made-services", "payments"): {"latency": 0.21, "errors": 0.003, "requests": 35},
    ("made-services", "search"): {"latency": 0.06, "errors": 0.001, "requests": 900},
    ("made-edge", "storefront"): {"page_load": 0.7, "sent": 48e6},
    ("made-batch", "thumbnails"): {"queue": 240},
}
# A story says, for each key that it reaches, after how many seconds and by what its fields are multiplied.
_Story = dict[str, tuple[int, dict[str, float]]]
_BAD_DEPLOY: _Story = {
    "orders-db": (20, {"query_time": 28, "cpu": 2.4}),
    "checkout": (28, {"latency": 7, "errors": 3}),
    "cart": (35, {"latency": 3.5}),
    "payments": (43, {"errors": 6}),
    "storefront": (52, {"page_load": 2.2}),
    "thumbnails": (-200, {"queue": 1.8}),
}
_EARLIER_OUTAGE: _Story = {"search": (0, {"requests": 0.05, "errors": 40})}
_EVENTS = {0: "Deployed orders 4.12, with a schema migration", 580: "Rolled orders back to 4.11"}
# Alerts that are less than half an hour apart may be taken for one incident, so the story is told seldom.
_CYCLE_SECONDS, _FAULT_SECONDS, _RAMP_SECONDS = 3600, 600, 6
_SECONDS_UNDER_WAY, _EARLIER_SECONDS, _EARLIER_LASTS = 110, 2400, 150


class Telemetry:
    """A record a second from each key of a small shop. A deploy slows its database, and the services follow."""

    def __init__(self, start: int) -> None:
        self._deploy = start - _SECONDS_UNDER_WAY
        self._random = np.random.default_rng(0)

    def records(self, stream: str, after: int, until: int) -> list[dict[str, Any]]:
        keys = {key: usual for (own, key), usual in _USUAL.items() if own == stream}
        return [self._record(key, usual, time) for time in range(after + 1, until + 1) for key, usual in keys.items()]

    def events(self, after: int, until: int) -> list[dict[str, Any]]:
        times = range(max(after + 1, self._deploy), until + 1)
        return [
            {"time": time, "text": text}
            for time in times
            if (text := _EVENTS.get((time - self._deploy) % _CYCLE_SECONDS))
        ]

    def _record(self, key: str, usual: dict[str, float], time: int) -> dict[str, Any]:
        elapsed, record = time - self._deploy, dict[str, Any](name=key, time=time)
        load = 1 + 0.05 * math.sin(elapsed / 300 + len(key))
        faults = _faults(_EARLIER_OUTAGE, key, elapsed + _EARLIER_SECONDS, _EARLIER_LASTS)
        if elapsed > -_FAULT_SECONDS:
            into = (elapsed + _FAULT_SECONDS) % _CYCLE_SECONDS - _FAULT_SECONDS
            faults |= _faults(_BAD_DEPLOY, key, into, _FAULT_SECONDS)
        for (name, value), noise in zip(usual.items(), self._random.normal(1, 0.04, len(usual)).tolist(), strict=True):
            record[name] = float(f"{value * load * noise * faults.get(name, 1):.4g}")
        return record


def _faults(story: _Story, key: str, elapsed: int, lasts: int) -> dict[str, float]:
    delay, factors = story.get(key, (0, {}))
    strength = min((elapsed - delay + 1) / _RAMP_SECONDS, 1) if delay <= elapsed < lasts else 0
    return {name: 1 + (factor - 1) * strength for name, factor in factors.items() if strength}


def requests() -> dict[str, Any]:
    """Training records: the sizes and latencies of cached, ordinary and heavy requests."""
    random = np.random.default_rng(0)
    kinds = [
        (1200, [40, 25], [[60, 12], [12, 20]]),
        (1400, [70, 80], [[140, 110], [110, 190]]),
        (600, [150, 120], [[330, -90], [-90, 220]]),
    ]
    rows = np.concatenate([random.multivariate_normal(mean, spread, count) for count, mean, spread in kinds])
    return {"fields": ["size_kb", "latency_ms"], "records": random.permutation(rows).round(2).tolist()}
