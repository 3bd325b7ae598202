"""An engine with a store made of dicts and lists, and made telemetry for it."""

import json

import numpy as np

from amiss.records.batch import Batch
from amiss.records.times import iso_seconds
from amiss.settings import Limits
from amiss.usecases.engine import key_charts, verdicts, views
from amiss.usecases.engine.definition import Definition
from amiss.usecases.engine.engine import Engine
from amiss.usecases.engine.intake import Intake, take_in_series
from amiss.usecases.replies import to_json

START = 1_700_000_000
NOW = 1_800_000_000.0


def noise(steps, keys=("a",), d=1, seed=0, first=0, every=60):
    """A batch with a record for each key at each step, near 100 with a deviation of 1."""
    times = np.repeat(START + every * np.arange(first, first + steps, dtype=float), len(keys))
    return Batch(list(keys) * steps, times, np.random.default_rng([seed, first]).normal(100, 1, (len(times), d)), {})


def shifted(batch, by, field=0):
    batch.values[:, field] += by
    return batch


def copy_keys(engine, names):
    """Repeats its keys until it has all these `names`, which begin with its own."""
    keys, made = engine.ledger.keys, engine.row_count
    dumped = keys.dump(np.arange(made))
    keys.reserve(len(names))
    for first in range(made, len(names), made):
        some = names[first : first + made]
        keys.load(engine.admit(some), some, dumped)


def edges_of(points):
    return np.array([[iso_seconds(each["time"]), iso_seconds(each.get("until", each["time"]))] for each in points])


class Stored:
    """With `series` it takes remote write; else it has the key `host` and the fields `f0`, `f1` and so on."""

    def __init__(self, d=1, *, series=False, timed=True, limits=None, model=None, **settings):
        shape = {"key_field": "host", "time_field": "time" if timed else None, "fields": [f"f{j}" for j in range(d)]}
        self.limits, self.model, self.now, self._series = limits or Limits(), model, NOW, series
        settings = (settings if series else shape | settings) | {"model": model and "m"}
        self.engine = Engine(Definition().changed(settings, model and model.fields), self.limits)
        self.log, self.pages, self.alerts, self.stretches, self.rehearsed = [], {}, {}, {}, []
        self.commit()

    def commit(self):
        changes = self.engine.drain()
        self.log += changes.entries
        self.status = changes.status
        self.rehearsed += changes.rehearsed
        self.alerts |= {alert["id"]: json.loads(to_json(alert)) for alert in changes.alerts}
        for alert_id, part in changes.stretches:
            self.stretches[alert_id] = self.stretches.get(alert_id, b"") + part
        return changes

    def intake(self, batch):
        definition = self.engine.definition
        if self._series:
            return take_in_series(batch, definition, self.limits, self.now)
        batch = Batch(batch.keys, batch.times if definition.timed else None, batch.values, dict(batch.faults))
        return Intake(definition.begun(definition.fields, definition.timed, definition.passed_over), batch)

    def feed(self, batch, **options):
        self.now += 0.125
        intake = Intake.from_bytes(self.intake(batch).to_bytes())
        (outcome,) = self.engine.feed([intake], self.now, model=self.model, **options)
        self.commit()
        return json.loads(outcome.reply())

    def put(self, **changes):
        self.engine.configure(self.engine.definition.changed(changes), self.now)
        self.commit()

    def judge(self, alert, verdict):
        stored = self.alerts[alert["id"]]
        judged = verdicts.give_verdict(self.engine, stored, self.stretches.get(alert["id"], b""), verdict, self.now)
        self.commit()
        return judged

    def wait(self, seconds):
        self.now += seconds
        while self.engine.next_due <= self.now:
            self.engine.tick(self.now)
        return self.commit().alerts

    def checkpoint(self):
        """Yields after each page, so that other calls may come in between."""
        pages, cut = self.engine.begin_checkpoint(), len(self.log)
        self.commit()
        for page in pages:
            self.pages[page] = self.engine.dump_page(page)
            yield
        del self.log[:cut]

    def restored(self):
        still_open = [alert for alert in self.alerts.values() if alert["state"] == "open"]
        return Engine.restore(self.limits, self.status, self.pages.values(), self.log, still_open, self.now)

    def records_of(self, alert):
        stretch = self.stretches.get(alert["id"], b"")
        return key_charts.of_alert(self.engine, self.alerts[alert["id"]], stretch, self.engine.followed(self.model))

    def key(self, key="a", since=None, until=None):
        own = sorted((alert["id"] for alert in self.alerts.values() if alert["key"] == key), reverse=True)
        stretches, followed = (self.stretches.get(each, b"") for each in own), self.engine.followed(self.model)
        return json.loads(to_json(views.get_key(self.engine, key, since, until, followed, stretches)))
