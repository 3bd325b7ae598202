"""Public estates, replayed through the engine and the code that groups and pages, as one stream each."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from amiss.records.batch import Batch
from amiss.settings import Limits
from amiss.usecases.engine.definition import Definition
from amiss.usecases.engine.engine import Engine
from amiss.usecases.engine.intake import Intake
from amiss.usecases.incidents.correlator import Correlator
from amiss.usecases.incidents.tracker import Tracker
from amiss.usecases.incidents.updates import Change, Source

DAY, WEEK = 86_400, 7 * 86_400
_RECORDS_A_BATCH = 20_000
_NOW = 2e9


class Series(NamedTuple):
    key: str
    times: np.ndarray
    values: np.ndarray
    """(n, d)."""


class Estate(NamedTuple):
    series: list[Series]
    key_fields: list[str]
    live_from: float
    """What comes before is posted as history."""

    @property
    def end(self):
        return max(each.times[-1] for each in self.series)


def services(data: Path):
    """The estate, and its labelled runs as (start, end, key)."""
    series, runs = [], []
    for path in sorted((data / "services").glob("*.npz")):
        with np.load(path) as file:
            times, labels = file["steps"].cumsum().astype(float), file["labels"]
            series.append(Series(path.stem, times, np.concatenate([file["train"], file["test"]]).astype(float)))
        live, edges = times[-len(labels) :], np.flatnonzero(np.diff(labels, prepend=False, append=False))
        runs += [(live[start], live[stop - 1], path.stem) for start, stop in edges.reshape(-1, 2)]
    return Estate(series, ["service"], live[0]), sorted(runs)


def machines(data: Path):
    series = []
    for path in sorted((data / "machines").glob("*.npz")):
        with np.load(path) as file:
            times = file["steps"].cumsum().astype(float)
            names = [name for name in file.files if name != "steps"]
            series += [Series(f"{path.stem},{name}", times, file[name][:, None].astype(float)) for name in names]
    return Estate(series, ["machine", "metric"], min(each.times[0] for each in series) + 2 * WEEK)


def updates_of(estate):
    """What the stream tells its scope, with default settings, in order of time."""
    fields = [f"f{number}" for number in range(estate.series[0].values.shape[1])]
    definition = Definition().changed({"key_field": estate.key_fields, "time_field": "time", "fields": fields})
    engine = Engine(definition, Limits(), is_stored=False)
    tracker, updates = Tracker("estate", engine), []
    keys = np.concatenate([np.full(len(each.times), each.key, object) for each in estate.series])
    times, values = (np.concatenate([getattr(each, part) for each in estate.series]) for part in ("times", "values"))
    order = times.argsort(kind="stable")
    for history, part in zip(
        (True, False), np.split(order, [times[order].searchsorted(estate.live_from)]), strict=True
    ):
        for start in range(0, len(part), _RECORDS_A_BATCH):
            at = part[start : start + _RECORDS_A_BATCH]
            intake = Intake(engine.definition.begun(fields, True), Batch(keys[at].tolist(), times[at], values[at], {}))
            tracker.feed([intake], _NOW, history=history)
            changes = engine.drain()
            updates += tracker.updates(changes.alerts, changes.rehearsed)
    return updates


def incidents_of(estate, updates):
    """The live ones, oldest first, each with the updates that opened its alerts."""
    correlator, openings = Correlator(), defaultdict(list)
    correlator.apply(Source("estate", "default", Definition().settings.pages_per_week, (*estate.key_fields,)), updates)
    for update in updates:
        if update.change == Change.OPENED and not update.rehearsed:
            openings[correlator.grouping.incident_of(update).id].append(update)
    found = [(correlator.grouping.incidents[name], opened) for name, opened in openings.items()]
    return sorted(found, key=lambda each: each[0].time)
