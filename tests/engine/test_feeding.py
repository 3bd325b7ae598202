import numpy as np
import pytest

from amiss.errors import TooLarge
from amiss.records.batch import Batch
from amiss.settings import Limits
from amiss.usecases.engine.intake import Outdated
from tests.support.engines import Stored, noise, shifted


def test_past_the_memory_budget_new_keys_are_refused_and_old_ones_go_on():
    stream = Stored()
    stream.feed(noise(1, "a"))
    a_key = stream.engine.memory_bytes
    reply = stream.feed(noise(1, "abcd", first=1), spare_bytes=1.5 * a_key)
    assert [error["index"] for error in reply["errors"]] == [2, 3]
    assert "AMISS_MAX_STREAM_MEMORY_BYTES" in reply["errors"][0]["message"]
    stream.engine.forget("a", stream.now)
    assert [error["index"] for error in stream.feed(noise(1, "bcd", first=2), spare_bytes=-1)["errors"]] == [2]
    with pytest.raises(TooLarge, match="fields"):
        stream.engine.configure(stream.engine.definition.changed({"fields": ["f0", "f1"]}), stream.now, a_key)
    assert stream.engine.definition.fields == ["f0"]


def test_a_stream_stays_within_its_limit_of_keys():
    stream = Stored(limits=Limits(keys=2))
    assert "AMISS_MAX_KEYS" in stream.feed(noise(1, "abc"))["errors"][0]["message"]


@pytest.mark.parametrize("d", [1, 2, 8, 38, Limits().fields])
def test_a_key_takes_32_kib_a_field_at_most(d):
    stream = Stored(d)
    stream.feed(noise(1, d=d))
    keys = stream.engine.ledger.keys
    assert sum(part.nbytes for part in keys.dump(np.array([0])).values()) <= keys.key_bytes <= 32 * 1024 * d


def test_a_batch_that_was_read_for_other_fields_is_not_taken():
    stream = Stored(2)
    stream.feed(noise(1, d=2))
    intake = stream.intake(noise(1, d=2, first=1))
    stream.put(fields=["f1", "f2"])
    with pytest.raises(Outdated):
        stream.engine.feed([intake], stream.now)


@pytest.mark.parametrize("timed", [True, False])
def test_cuts_change_neither_scores_nor_alerts_even_as_keys_come(timed):
    parts = [noise(250, "ab"), noise(50, "acbdf", first=250), shifted(noise(5, "eabc", first=300), 100)]
    parts += [noise(60, "abcdef", first=305), shifted(noise(5, "df", first=365), 100)]
    keys, times, values = (
        np.concatenate([getattr(each, part) for each in parts]) for part in ("keys", "times", "values")
    )
    results = []
    for size in (len(keys), 7):
        stream, pieces = Stored(timed=timed, peers=["host"]), [slice(at, at + size) for at in range(0, len(keys), size)]
        replies = [stream.feed(Batch(keys[piece].tolist(), times[piece], values[piece], {})) for piece in pieces]
        keys_alerted = [alert["key"] for alert in stream.alerts.values()]
        results.append(([score for reply in replies for score in reply["scores"]], keys_alerted))
    assert results[0] == results[1]
    assert sorted(results[0][1]) == [*"abcdef"]


def test_a_record_that_is_only_scored_leaves_a_counter_s_rate_alone():
    def counted(steps, first):
        batch = noise(steps, first=first)
        return shifted(batch, batch.times)

    asked, left_alone = Stored(counters=["f0"]), Stored(counters=["f0"])
    for stream in (asked, left_alone):
        stream.feed(counted(300, 0))
    asked.feed(counted(1, 1000), learn=False, history=True)
    assert asked.feed(counted(5, 300))["scores"] == pytest.approx(left_alone.feed(counted(5, 300))["scores"])


def test_an_alert_that_a_record_from_ahead_opened_without_teaching_closes_as_usual():
    stream = Stored()
    stream.feed(noise(300))
    assert stream.feed(shifted(noise(3, first=1000), 100), learn=False)["alerts"]
    assert [alert["reason"] for alert in stream.feed(noise(40, first=300))["alerts"]] == ["recovered"]


def test_a_long_reply_is_whole():
    reply = Stored().feed(noise(100_001))
    assert [len(reply[part]) for part in ("scores", "flags", "p_values")] == [100_001] * 3
    assert reply["flags"].count(None) == reply["scores"].count(None) == 200


def test_a_counter_that_is_judged_ahead_without_teaching_moves_nothing():
    stream, batches = Stored(counters=["f0"]), [noise(300), noise(1, first=1000), noise(5, first=300)]
    for batch, learn in zip(batches, (True, False, True), strict=True):
        reply = stream.feed(shifted(batch, batch.times), learn=learn)
    assert None not in reply["scores"]


def test_a_fleet_that_repeats_its_keys_notices_one_that_was_replaced():
    stream, hosts = Stored(), [f"h{number}" for number in range(100)]
    for step in range(3):
        stream.feed(noise(1, hosts, first=step))
    stream.engine.forget("h7", stream.now)
    stream.feed(noise(1, ["other"], first=3))
    stream.feed(noise(1, hosts, first=4))
    assert [stream.key(key)["records"] for key in ("h6", "h7", "other")] == [4, 1, 1]
