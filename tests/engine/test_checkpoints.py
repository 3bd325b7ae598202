"""An engine that is rebuilt from its pages and its log is the one that never stopped."""

from copy import deepcopy

import numpy as np
import pytest

from amiss.maths import detector
from amiss.maths.training import train
from amiss.maths.training.options import TrainingOptions
from amiss.records.batch import Batch
from amiss.usecases.engine import ledger
from tests.support.engines import START, Stored, noise, shifted


def contents(engine):
    held = engine.ledger
    rows = held.keys.used.nonzero()[0]
    dumped = {name: part.tobytes() for name, part in held.keys.dump(rows).items()}
    return held.definition, held.keys.rows, held.types, held.number, dumped


def a_model():
    return train(np.random.default_rng(0).normal(100, 1, (500, 2)), ["f0", "f1"], TrainingOptions(family="normal"))


def do_something(stream, random, step, hosts):
    engine, choice = stream.engine, random.random()
    if choice < 0.05 and stream.alerts:
        stream.judge(random.choice(list(stream.alerts.values())), random.choice(["noise", "real", "normal"]).item())
    elif choice < 0.1 and engine.ledger.keys.rows:
        engine.forget(random.choice(list(engine.ledger.keys.rows)).item(), stream.now)
        stream.commit()
    elif choice < 0.15:
        stream.wait(40)
    elif choice < 0.2:
        quiet = [{"start": START + 600 * step, "end": START + 600 * step + 900, "match": "*1*"}]
        stream.put(rules=[{"match": f"*{step % 10}*", "direction": "down"}], quiet=quiet)
    elif choice < 0.25 and not (stream.model or engine.definition.holds_series or step < 3):
        stream.put(fields=random.choice(["f0", "f1", "f2"], random.integers(1, 4), replace=False).tolist())
    else:
        keys = random.choice(hosts, 12, replace=False).tolist()
        batch = noise(10, keys, len(engine.definition.fields or [""]), first=10 * step)
        batch.values[np.isin(batch.keys, keys[: random.integers(3)])] += 50
        batch.values[np.isin(batch.keys, hosts[:2])] *= 5
        if engine.definition.holds_series and choice > 0.8:
            types = {random.choice(["m0", "m1"]).item(): random.choice(["gauge", "counter"]).item()}
            batch = Batch(batch.keys, batch.times, batch.values, {}, ended_keys={keys[0]: batch.times[-1]})
            batch.metric_types = types
        stream.feed(batch, history=random.random() < 0.1, learn=step < 3 or random.random() < 0.9)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", ["timed", "untimed", "series", "model"])
def test_a_crash_at_any_moment_loses_nothing(kind, seed, monkeypatch):
    monkeypatch.setattr(ledger, "_PAGE_BYTES", 1 << 17)
    random, is_series = np.random.default_rng(seed), kind == "series"
    hosts = [f'm{number % 3}{{host="{number}"}}' if is_series else f"h{number}" for number in range(16)]
    shape = {"series": is_series, "timed": kind != "untimed", "model": a_model() if kind == "model" else None}
    stream = Stored(2, **shape, warm_up=30, peers=["host"], outliers=True, silent_after=30, expire_after=70)
    checkpoint = stream.checkpoint()
    for step in range(90):
        do_something(stream, random, step, hosts)
        if random.random() < 0.6 and next(checkpoint, "done"):
            checkpoint = stream.checkpoint()
        if step % 3 == 0:
            restored = stream.restored()
            assert contents(restored) == contents(stream.engine), step
            assert not restored.drain()
            if step % 27 == 0:
                stream.engine, checkpoint = restored, stream.checkpoint()
    # Without times, all these records arrive within minutes, which is too soon for an outlier.
    kinds = {"anomaly", "silence", "outlier"} - ({"outlier"} if kind == "untimed" else set())
    assert {alert["kind"] for alert in stream.alerts.values()} == kinds


def test_the_log_is_small_and_a_checkpoint_writes_only_what_changed():
    hosts = [f"h{number}" for number in range(500)]
    stream = Stored(8)
    stream.feed(noise(1, hosts, 8))
    list(stream.checkpoint())
    stream.feed(noise(1, hosts, 8, first=1))
    assert len(stream.log[-1]) < 80 * len(hosts)
    list(stream.checkpoint())
    assert stream.engine.dirty_bytes == 0
    stream.feed(noise(1, ["h7"], 8, first=2))
    assert len(stream.engine.begin_checkpoint()) == 1


def test_the_store_has_the_last_word_on_what_is_open():
    stream = Stored()
    stream.feed(noise(300, "ab"))
    batch = noise(5, "a", first=300)
    batch.values += 100
    (alert,) = stream.feed(batch)["alerts"]
    stream.alerts = {"other": alert | {"key": "b", "id": "other"}}
    stream.engine = stream.restored()
    assert stream.commit().alerts == []
    assert contents(stream.restored()) == contents(stream.engine)
    batch.times += 300
    assert [(each["key"], each["state"]) for each in stream.feed(batch)["alerts"]] == [("a", "open")]
    assert [(each["id"], each["reason"]) for each in stream.feed(noise(40, "b", first=300))["alerts"]] == [
        ("other", "recovered")
    ]


def test_an_alert_that_other_maths_would_not_have_opened_is_neither_lost_nor_doubled(monkeypatch):
    stream = Stored()
    stream.feed(noise(300))
    (alert,) = stream.feed(shifted(noise(20, first=300), 100))["alerts"]
    advance = detector.advance
    with monkeypatch.context() as patch:
        patch.setattr(
            detector,
            "advance",
            lambda states, *rest, **named: (advance(states, *rest, **named), states.end_episodes([0]))[0],
        )
        stream.engine = stream.restored()
    assert stream.feed(shifted(noise(50, first=320), 100))["alerts"] == []
    assert [(each["id"], each["reason"]) for each in stream.feed(noise(40, first=370))["alerts"]] == [
        (alert["id"], "recovered")
    ]


def test_a_page_of_other_maths_opens_warm(monkeypatch):
    """Its state is eight bytes longer at the front, and has other knots. It also lacks a column."""
    stream, layout = Stored(), deepcopy(detector.States.layout())
    stream.feed(noise(3000))
    layout["key"]["bytes"] += 8
    for member in layout["key"]["members"]:
        member[3] += 8
    for member in layout["field"]["members"]:
        member[0] = member[0].replace("knots", "old_knots")
    keys = stream.engine.ledger.keys
    dumped = keys.dump(np.array([0]))
    dumped["states"] = np.pad(dumped["states"], [(0, 0), (8, 0)], constant_values=255)
    del dumped["end_time"]
    with monkeypatch.context() as patch:
        patch.setattr(keys, "dump", lambda _: dumped)
        patch.setattr(detector.States, "layout", lambda: layout)
        list(stream.checkpoint())
    before, stream.engine = stream.key(), stream.restored()
    assert stream.key() == before
    assert stream.feed(noise(100, first=3000))["alerts"] == []
    assert stream.feed(shifted(noise(3, first=3100), 30))["alerts"]
