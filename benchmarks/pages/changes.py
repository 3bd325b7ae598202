"""What changed: whether a test bed's failed pod comes first, and how long a search of many series takes."""

import csv
import gzip
import time

import numpy as np

from amiss.records.batch import Batch
from amiss.usecases.engine.changed_keys import search_a_piece
from benchmarks.pages.estates import DAY
from tests.support.engines import START, Stored, copy_keys, noise

_SECONDS_AFTER_A_FAULT = 180
_NOT_IN_METRICS = ("return", "exception")
_MADE_KEYS, _STEP = 100, 300


def _search(ledger, since, until, most):
    """The changes, and the seconds of each call on the stream's owner."""
    found, seconds, first = [], [], 0
    while first is not None:
        started = time.process_time()
        some, first = search_a_piece(ledger, first, since, until, most, found[-1]["score"] if len(found) == most else 0)
        found = sorted(found + some, key=lambda each: -each["score"])[:most]
        seconds.append(time.process_time() - started)
    return found, seconds


def on_pods(data):
    for path in sorted((data / "pods").glob("*.csv.gz")):
        with gzip.open(path, "rt") as file:
            header, *lines = csv.reader(file)
        with path.with_name(path.name.replace(".csv.gz", "-faults.csv")).open() as file:
            faults = [fault for fault in csv.DictReader(file) if fault["kind"] not in _NOT_IN_METRICS]
        pods = [line[1] for line in lines]
        numbers = np.array([[float(cell or "nan") for cell in (line[0], *line[2:])] for line in lines])
        stream, fed, places = Stored(fields=header[2:]), 0, []
        for fault in faults:
            since, until = float(fault["time"]), float(fault["time"]) + _SECONDS_AFTER_A_FAULT
            new = slice(fed, fed := numbers[:, 0].searchsorted(until, "right"))
            stream.feed(Batch(pods[new], numbers[new, 0].copy(), numbers[new, 1:].copy(), {}))
            listed = [each["key"] for each in _search(stream.engine.ledger, since, until, 3)[0]]
            places.append(listed.index(fault["pod"]) if fault["pod"] in listed else np.inf)
        for kind in ("", *sorted({fault["kind"] for fault in faults})):
            own = np.array([place for place, fault in zip(places, faults, strict=True) if kind in fault["kind"]])
            shares = {"First": float(np.mean(own < 1)), "Among three": float(np.mean(own < 3))}
            yield f"{len(set(pods))} pods, {kind or 'all'}", {"Faults": len(own)} | shares


def speed(count):
    """The series are copies of a hundred with nine days of history, each in memory of its own."""
    stream, steps = Stored(), 9 * DAY // _STEP
    stream.feed(noise(steps, [f"host-{number}" for number in range(_MADE_KEYS)], every=_STEP), history=True)
    ledger, end = stream.engine.ledger, START + steps * _STEP
    copy_keys(stream.engine, [f"host-{row}" for row in range(count)])
    stretches = {"The last 15 minutes": (900, 0), "The last 6 hours": (6 * 3600, 0)}
    stretches |= {"An hour, yesterday": (DAY, DAY - 3600), "The last day": (DAY, 0), "The last week": (7 * DAY, 0)}
    _search(ledger, end - DAY, end, 1)
    for name, (since, until) in stretches.items():
        seconds = _search(ledger, end - since, end - until, 20)[1]
        yield name, {"In all": sum(seconds), "The longest that a sender waits": max(seconds)}
