import numpy as np
import pytest

from amiss.settings import Limits, Settings
from amiss.store.connection import Connection
from amiss.store.stream_commit import NO_STAMP, Change
from amiss.store.stream_keys import stream_keys
from amiss.store.streams import StreamStore
from amiss.web.app import create_app
from tests.support.processes import Redis


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("store")) as server:
        yield server


@pytest.mark.parametrize("size", [10, 1_000_000])
@pytest.mark.parametrize("rival_keys", [[], ["a", "b"]])
def test_a_commit_that_is_refused_leaves_nothing(redis, name, size, rival_keys):
    store = StreamStore(Connection(redis.url), Limits())

    def change(keys, fill):
        return Change(fed=dict.fromkeys(keys, fill * size), read_stamps=dict.fromkeys(keys, NO_STAMP))

    def stored():
        return {key: redis.client.dump(key) for key in stream_keys(name)}

    def work(snapshot):
        attempts.append(stored())
        if len(attempts) > 1:
            return None, None
        rival = change(rival_keys, b"r")
        rival.definition = None if rival_keys else {"changed": True}
        StreamStore(Connection(redis.url), Limits()).transact(name, lambda _: (rival, None))
        attempts.append(stored())
        return change(["b", "c"], b"m"), None

    attempts = []
    store.transact(name, work)
    empty, after_the_rival, after_the_refusal = attempts
    assert after_the_refusal == after_the_rival != empty


def test_a_one_field_key_stays_within_16_kb(redis, name):
    client, stream, keys = create_app(Settings(redis_url=redis.url)).test_client(), f"/v1/streams/{name}", 10
    client.put(stream, json={"key_field": "host", "time_field": "time"})
    hosts = [str(key).ljust(150, "x") for key in range(keys)]  # As long as a series' name and labels.
    random, step, used = np.random.default_rng(0), 0, []
    # Months, which fill every part of the state; then a record at a time, through each size of the hot value.
    for count in [2500] * 4 + [1] * 14:
        times = range(900 * step, 900 * (step := step + count), 900)
        records = [{"host": host, "time": at, "v": random.standard_t(2)} for at in times for host in hosts]
        assert client.post(f"{stream}/records?history=true", json=records).status_code == 200
        used.append(sum(redis.client.memory_usage(key, samples=0) or 0 for key in stream_keys(name)) / keys)
    assert 5000 < max(used) <= 16_000
