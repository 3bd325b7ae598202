"""Keys that 0.1.0 stored open warm. The fixture is that release's own bytes: never regenerate it."""

import gzip
import json
from base64 import b64decode

import numpy as np
import pytest

from amiss.maths.model import Model
from amiss.records.batch import Batch
from amiss.usecases.engine import migration
from tests.support import seasons
from tests.support.engines import Stored
from tests.support.processes import ROOT

STORED = json.loads(gzip.decompress((ROOT / "tests/data/mature-keys.json.gz").read_bytes()))
TIMES, VALUES = (part[seasons.LEARNED :] for part in seasons.telemetry())


def migrated(name):
    """It comes back from its pages, as it will after a restart."""
    old, stream = STORED["streams"][name], Stored(series=name == "series")
    stream.model = Model.from_document(STORED["model"]) if name == "followed" else None
    stream.engine, stream.log = migration.begin(old["definition"], stream.limits, {"records": 7}, None), []
    values = {key: [part and b64decode(part) for part in held["values"]] for key, held in old["keys"].items()}
    keys = [migration.StoredKey(key, *values[key], held["heard"]) for key, held in old["keys"].items()]
    migration.add_keys(stream.engine, keys)
    stream.commit()
    list(stream.checkpoint())
    stream.engine = stream.restored()
    return stream


def following(key, fields, count=7 * 288):
    return Batch([key] * count, TIMES[:count].copy(), VALUES[:count, list(map(seasons.FIELDS.index, fields))], {})


@pytest.mark.parametrize("name", STORED["streams"])
def test_every_key_reads_as_it_did(name):
    stream = migrated(name)
    for key, held in STORED["streams"][name]["keys"].items():
        was, now = dict(held["reply"]), stream.key(key)
        for old, new in zip(was.pop("recent"), now["recent"][-90:], strict=True):
            assert new == old | {part: pytest.approx(old[part], abs=1e-6) for part in ("low", "high") if stream.model}
        for old, new in zip(was.pop("open_alerts"), now["open_alerts"], strict=True):
            assert new.items() >= (old | {"fields": new["fields"]}).items()
            assert all(field.items() >= each.items() for field, each in zip(new["fields"], old["fields"], strict=True))
        assert now.items() >= was.items()


@pytest.mark.parametrize(
    ("name", "key", "fields"),
    [
        ("wide", "calm", seasons.FIELDS),
        ("untimed", "", ["sent", "steady"]),
        ("followed", "", ["steady", "drift"]),
        ("series", 'load{job="a"}', ["load"]),
        ("series", 'sent_total{job="a"}', ["sent"]),
    ],
)
def test_the_next_week_is_judged_from_its_first_record_and_is_calm(name, key, fields):
    reply = migrated(name).feed(following(key, fields))
    assert None not in reply["flags"]
    assert np.mean(reply["flags"]) < 0.01
    # The followed model knows nothing of wandering, and one stretch of the week lies outside its range.
    assert len({alert["id"] for alert in reply["alerts"] if alert["kind"] == "anomaly"}) <= (name == "followed")
    wild = following(key, fields, 3)
    wild.values[:, 0] += 30_000 * np.arange(1, 4) if fields[0] == "sent" else 40
    assert "open" in [alert["state"] for alert in migrated(name).feed(wild)["alerts"]]


def test_the_daily_wave_is_known_after_eight_hours_without_records():
    stream, later = migrated("series"), following('load{job="a"}', ["load"], 100)
    assert abs(later.values[-1, 0] - later.values[0, 0]) > 30
    stream.feed(Batch(later.keys[-1:], later.times[-1:], later.values[-1:], {}))
    newest = stream.key(later.keys[0])["recent"][-1]
    assert newest["expected"]["value"] == pytest.approx(newest["values"]["value"], abs=10)


def test_an_open_alert_stays_open_while_its_trouble_lasts_and_then_recovers():
    stream, batch = migrated("wide"), following("alerting", seasons.FIELDS, 100)
    (alert,) = stream.alerts.values()
    batch.values[:50, seasons.FIELDS.index("steady")] += 40
    reply = stream.feed(batch)
    assert all(reply["flags"][:50])
    assert [(each["id"], each["reason"]) for each in reply["alerts"]] == [(alert["id"], "recovered")]
    assert 50 <= reply["alerts"][0]["index"] <= 80


def test_a_series_that_had_ended_is_not_missed():
    stream = migrated("series")
    stream.now = stream.engine.status.last_arrival
    stream.put(silent_after=60)
    assert {alert["key"] for alert in stream.wait(61)} == {'load{job="a"}', 'sent_total{job="a"}'}


def test_a_key_is_as_sure_of_itself_as_its_age_allows():
    stream = migrated("series")
    keys = stream.engine.ledger.keys
    assert 5000 < keys.states.fields["seen"][keys.rows['load{job="a"}'], 0] <= seasons.LEARNED
