"""Streams of mature keys over HTTP, Redis and its fsync included, beside River and rcf3 in process."""

import os
from collections.abc import Callable
from functools import cache

import numpy as np
from rcf3 import OnlineIForest
from river.anomaly import HalfSpaceTrees

from benchmarks.speed import fleets, made, rig
from benchmarks.speed.fleets import RECORDS, STREAM, Fleet, Measured

COLUMNS = ("Amiss", "Against River", "Against rcf3", "p99, ms", "Amiss, µs", "Redis, µs", "Bytes to Redis")
_ONE_KEY_BATCHES = [(1000, 8, "rows", 1), (1000, 8, "rows", 8), (1000, 8, "objects", 8), (1000, 1, "rows", 8)]
_ONE_KEY_BATCHES += [(1000, 38, "rows", 8), (100, 8, "rows", 8)]


def run(seconds: int, quick: bool) -> None:
    peers = rig.Table(
        "Peers of streams, in records a second", "Fields", "River's HalfSpaceTrees", "rcf3's OnlineIForest"
    )
    for width in (1, 8):
        peers.row(width, river_rate(width), rcf3_rate(width))
    table = rig.Table("Streams, in records a second, and their costs a record", "Batch", *COLUMNS)

    def row(batch: str, width: int, ours: Measured) -> None:
        table.row(batch, *cells(ours, width))

    for records, width, form, senders in _ONE_KEY_BATCHES[: 2 if quick else None]:
        batch = f"One key, {records:,} × {width} as {form}, {senders} sender{'s' * (senders > 1)}"
        row(batch, width, _one_key(records, width, form, senders, seconds))
    for keys, width in [(1000, 8), (2000, 1)] + ([] if quick else [(10_000, 1)]):
        _many_keys(keys, width, row, handed_over=not quick and keys != 2000)


def cells(ours: Measured, width: int) -> tuple[object, ...]:
    ratios = (rig.times(ours.per_second / rate(width)) for rate in (river_rate, rcf3_rate))
    return ours.per_second, *ratios, *ours[1:]


@cache
def river_rate(width: int) -> float:
    """One tree ensemble with its defaults, scoring and then learning values already scaled to its unit range."""
    rows = made.mixture_rows(20_000, width)
    scaled = ((rows - rows.min(axis=0)) / np.ptp(rows, axis=0)).tolist()
    records = [dict(zip(made.names(width), row, strict=True)) for row in scaled]
    trees = HalfSpaceTrees(seed=0)

    def score_and_learn() -> None:
        for record in records:
            trees.score_one(record)
            trees.learn_one(record)

    return len(records) / rig.seconds_of(score_and_learn, 3)


@cache
def rcf3_rate(width: int) -> float:
    """With its defaults, on lists that are already in memory."""
    rows, forest = made.mixture_rows(50_000, width).tolist(), OnlineIForest(width, seed=0)
    return len(rows) / rig.seconds_of(lambda: list(map(forest.update_and_score, rows)), 3)


def _one_key(records: int, width: int, form: str, senders: int, seconds: int) -> Measured:
    requests = max(200, 4000 // records)
    bodies = [made.body(rows, form)[0] for rows in np.split(made.mixture_rows(records * requests, width), requests)]

    def load() -> tuple[int, float, float]:
        loads = [rig.wrk(amiss.url + RECORDS, bodies, rig.KEYED_JSON, seconds, senders) for _ in range(3)]
        per_second, p99 = np.median(loads, axis=0).tolist()
        return fleets.counts(amiss)["records"] - len(past), records * per_second, p99

    with rig.amiss() as amiss:
        caller, past = rig.Caller(amiss.port), made.mixture_rows(fleets.MATURE_RECORDS, width, seed=1).tolist()
        caller.send("PUT", STREAM, {})
        caller.send("POST", f"{RECORDS}?history=true", past)
        return fleets.measure([amiss], load)


def _many_keys(keys: int, width: int, row: Callable[[str, int, Measured], None], handed_over: bool) -> None:
    fleet, batch = Fleet.of_hosts(keys, width), f"{keys:,} keys × {width}"

    with rig.amiss() as amiss:
        fleet.mature(amiss)
        row(batch, width, fleets.measure_batches([amiss], fleet, fleet.sender(amiss)))
        if not handed_over:
            return
        with fleets.replica(amiss) as other:
            measured = fleets.measure_batches([amiss, other], fleet, fleet.sender(other))
            row(f"{batch}, all to the replica that is not the owner", width, measured)
        workers = min(os.cpu_count() or 1, 4)
        with fleets.replica(amiss, workers) as other:
            fleets.seconds_to_take_over(amiss, other)
            measured = fleets.measure_batches([amiss, other], fleet, lambda body: fleet.sender(other)(body))
            row(f"{batch}, {workers} workers, each batch on a new connection", width, measured)
