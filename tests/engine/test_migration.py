"""Keys that earlier releases stored open warm. The fixtures are those releases' own bytes: never regenerate one."""

import gzip
import json
from base64 import b64decode
from collections import defaultdict

import numpy as np
import pytest

from amiss.maths.model import Model
from amiss.records.batch import Batch
from amiss.records.times import iso_seconds
from amiss.usecases.engine import verdicts
from amiss.usecases.engine.migration import format_2, format_3
from tests.support import seasons
from tests.support.engines import Stored, edges_of
from tests.support.processes import ROOT

FILES = {2: "mature-keys.json.gz", 3: "mature-keys-3.json.gz"}
STORED = {old: json.loads(gzip.decompress((ROOT / "tests/data" / name).read_bytes())) for old, name in FILES.items()}
NAMES = list(STORED[2]["streams"])
TIMES, VALUES = (part[seasons.LEARNED :] for part in seasons.telemetry())
from_each_format = pytest.mark.parametrize("old", FILES)


def migrated(old, name):
    """It comes back from its pages, as it will after a restart."""
    stream = Stored(series=name == "series")
    stream.model = Model.from_document(STORED[2]["model"]) if name == "followed" else None
    stream.log = []
    (from_format_2 if old == 2 else from_format_3)(stream, STORED[old]["streams"][name])
    stream.commit()
    stream.engine.ledger.touch_all()
    list(stream.checkpoint())
    stream.engine = stream.restored()
    return stream


def from_format_2(stream, stored):
    stream.engine = format_2.begin(stored["definition"], stream.limits, {"records": 7}, None)
    for key, held in stored["keys"].items():
        values = [part and b64decode(part) for part in held["values"]]
        format_2.add_keys(stream.engine, [format_2.StoredKey(key, *values, held["heard"])], {})


def from_format_3(stream, stored):
    stream.alerts = {alert["id"]: alert for alert in stored["alerts"]}
    stream.stretches = {alert_id: b64decode(stretch) for alert_id, stretch in stored["stretches"].items()}
    still_open, past = [alert for alert in stored["alerts"] if alert["state"] == "open"], defaultdict(list)
    for alert in stored["alerts"]:
        past[alert["key"]] += [alert] * (alert["state"] == "closed")
    parts = b64decode(stored["status"]), map(b64decode, stored["pages"]), map(b64decode, stored["log"])
    stream.engine = format_3.restore(stream.limits, *parts, still_open, past, stream.now)
    for alert in stored["alerts"]:
        if alert["verdict"]:
            verdicts.mark_history(stream.engine, alert, stream.stretches[alert["id"]])


def openings(reply):
    return [alert["index"] for alert in reply["alerts"] if alert["state"] == "open"]


def following(key, fields, count=7 * 288):
    return Batch([key] * count, TIMES[:count].copy(), VALUES[:count, list(map(seasons.FIELDS.index, fields))], {})


@pytest.mark.parametrize("name", NAMES)
def test_every_key_of_format_2_reads_as_it_did(name):
    stream = migrated(2, name)
    for key, held in STORED[2]["streams"][name]["keys"].items():
        was, now = dict(held["reply"]), stream.key(key)
        for old, new in zip(was.pop("recent"), now["recent"][-90:], strict=True):
            assert new == old | {part: pytest.approx(old[part], abs=1e-6) for part in ("low", "high") if stream.model}
        for old, new in zip(was.pop("open_alerts"), now["open_alerts"], strict=True):
            assert new.items() >= (old | {"fields": new["fields"]}).items()
            assert all(field.items() >= each.items() for field, each in zip(new["fields"], old["fields"], strict=True))
        assert now.items() >= was.items()


@pytest.mark.parametrize("name", NAMES)
def test_every_key_of_format_3_keeps_its_records_its_extremes_and_its_open_alerts(name):
    stream, keys = migrated(3, name), STORED[3]["streams"][name]["keys"]
    assert set(stream.engine.ledger.keys.rows) == set(keys)
    for key, was in keys.items():
        now = stream.key(key)
        assert all(now[part] == was[part] for part in ("state", "records", "last_time", "fields", "rates"))
        assert [alert["id"] for alert in now["open_alerts"]] == [alert["id"] for alert in was["open_alerts"]]
        for old, new in zip(was["recent"], now["recent"][-91:][::10], strict=True):
            assert (new["time"], new["values"]) == (old["time"], pytest.approx(old["values"]))
        starts, ends = edges_of(now["recent"]).T
        for old in was["older"] if name != "untimed" else ():
            # A span of several fields gave all their extremes one time, which may be four hours off.
            time, off = iso_seconds(old["time"]), 4 * 3600 * (len(old["values"]) > 1)
            held = [now["recent"][at] for at in ((starts - off <= time) & (time <= ends + off)).nonzero()[0]]
            for field, value in old["values"].items():
                least, most = ([each.get(edge, each["values"])[field] for each in held] for edge in ("least", "most"))
                room = 0.01 * (max(most) - min(least)) + max(1e-3, 4e-6 * abs(value))  # A bucket keeps 18 bits.
                assert min(least) - room <= value <= max(most) + room


@from_each_format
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
def test_the_next_week_is_judged_from_its_first_record_and_is_calm(old, name, key, fields):
    reply = migrated(old, name).feed(following(key, fields))
    assert None not in reply["flags"]
    assert np.mean(reply["flags"]) < 0.01
    assert openings(reply) == []
    wild = following(key, fields, 3)
    wild.values[:, 0] += 30_000 * np.arange(1, 4) if fields[0] == "sent" else 40
    assert "open" in [alert["state"] for alert in migrated(old, name).feed(wild)["alerts"]]


@from_each_format
def test_the_daily_wave_is_known_after_eight_hours_without_records(old):
    stream, later = migrated(old, "series"), following('load{job="a"}', ["load"], 100)
    assert abs(later.values[-1, 0] - later.values[0, 0]) > 30
    stream.feed(Batch(later.keys[-1:], later.times[-1:], later.values[-1:], {}))
    newest = stream.key(later.keys[0])["recent"][-1]
    assert newest["expected"]["value"] == pytest.approx(newest["values"]["value"], abs=10)


@from_each_format
def test_an_open_alert_stays_open_while_its_anomaly_lasts_and_then_recovers(old):
    stream, batch = migrated(old, "wide"), following("alerting", seasons.FIELDS, 100)
    (alert,) = stream.alerts.values()
    key = stream.key("alerting")
    now = key["open_alerts"][0]["current"][0]
    assert (now["name"], now["value"]) == ("steady", key["recent"][-1]["values"]["steady"])
    assert now["high"] < now["value"] - 30
    batch.values[:50, seasons.FIELDS.index("steady")] += 40
    reply = stream.feed(batch)
    assert all(reply["flags"][:50])
    assert [(each["id"], each["reason"]) for each in reply["alerts"]] == [(alert["id"], "recovered")]
    assert 50 <= reply["alerts"][0]["index"] <= 80


@from_each_format
def test_a_series_that_had_ended_is_not_missed(old):
    stream = migrated(old, "series")
    stream.now = stream.engine.status.last_arrival
    stream.put(silent_after=60)
    (ended,) = set(stream.engine.ledger.keys.rows) - {alert["key"] for alert in stream.wait(61)}
    assert ended.startswith(("ended", "gone"))


@from_each_format
def test_a_weekday_that_looks_like_a_weekend_alerts(old):
    """The week had been learned, and the first day that follows is a Saturday."""
    batch = following('load{job="a"}', ["load"], 5 * 288)
    batch.values[4 * 288 : 4 * 288 + 100] -= 25
    assert 4 * 288 <= openings(migrated(old, "series").feed(batch))[0] < 4 * 288 + 12


@pytest.mark.parametrize("lasts", [0, 50])
def test_alerts_that_0_1_0_had_open_under_a_model_close_within_30_records(lasts):
    """A key's name is its age and its alert's, in records, and the size of its anomaly."""
    stored, stream = json.loads(gzip.decompress((ROOT / "tests/data/followed-alerts-2.json.gz").read_bytes())), Stored()
    stream.model = Model.from_document(STORED[2]["model"])
    from_format_2(stream, stored)
    for key in stored["keys"]:
        batch = following(key, ["steady", "drift"], 100)
        batch.values[:lasts, 0] += int(key.split(",")[2])
        (closed,) = stream.feed(batch)["alerts"]
        assert (closed["reason"], lasts <= closed["index"] <= lasts + 30) == ("recovered", True), key


def test_open_alerts_under_a_model_close_soon_after_their_anomaly():
    stream, batch = migrated(3, "followed"), following("alerting", ["steady", "drift"], 100)
    batch.values[:50, 0] += 40
    (closed,) = stream.feed(batch)["alerts"]
    assert closed["reason"] == "recovered"
    assert 50 <= closed["index"] <= 80


@pytest.mark.parametrize(("key", "size", "alerts"), [("noise", 150, False), ("noise", 600, True), ("real", 150, True)])
def test_verdicts_still_hold(key, size, alerts):
    """Each was given on a burst of 200 for three records."""
    batch = following('noise{pod="a"}' if key == "noise" else 'real{job="a"}', ["drift"], 100)
    batch.values[60:63] += size
    assert bool(openings(migrated(3, "series").feed(batch))) == alerts


def test_a_level_that_was_called_normal_still_is():
    batch = following('normal{job="a"}', ["drift"], 300)
    batch.values += 100
    assert migrated(3, "series").feed(batch)["alerts"] == []


def test_an_alert_that_was_open_for_hours_recovers_at_the_level_that_it_left():
    (closed,) = migrated(3, "series").feed(following('long{job="a"}', ["drift"], 300))["alerts"]
    assert (closed["reason"], closed["index"] <= 30) == ("recovered", True)


def test_a_key_that_started_from_its_peers_is_still_judged():
    stream, batch = migrated(3, "series"), following('load{job="a",pod="new"}', ["load"], 60)
    batch.values[50:] += 60
    assert openings(stream.feed(batch))[:1] in ([50], [51])


def test_a_long_tail_is_remembered_and_a_plain_fault_beyond_it_alerts():
    batch = following('tail{job="a"}', ["load"])
    batch.values[:] = np.random.default_rng(2).lognormal(3, 1, batch.values.shape)
    batch.values[1900:1920] += 2000
    assert 1900 <= openings(migrated(3, "series").feed(batch))[0] < 1905
