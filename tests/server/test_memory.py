"""A worker's streams stay within its budget, and what does not fit is named and refused while the rest go on."""

import pytest

from amiss import container
from amiss.settings import MIB, read_settings
from amiss.store.stream_keys import stream_keys
from tests.support.client import Client
from tests.support.otlp import CUMULATIVE, export, metric, point, resource
from tests.support.processes import Amiss, Redis, eventually

BUDGET = 2_000_000
SETTINGS = {"key_field": "host"}


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("memory")) as server:
        yield server


@pytest.fixture(scope="module")
def small(tmp_path_factory, redis):
    with Amiss(tmp_path_factory.mktemp("small"), 1, REDIS_URL=redis.url, AMISS_MAX_STREAM_MEMORY_BYTES=BUDGET) as amiss:
        yield amiss


def hosts(count):
    return [{"host": f"h{host}", "cpu": 1.0} for host in range(count)]


def histograms(count, seconds):
    buckets = {"count": 2 * seconds, "explicit_bounds": [1, 2], "bucket_counts": [seconds, seconds, 0]}
    points = [point(seconds, {"n": number}, **buckets) for number in range(count)]
    return export(resource(metric("wait", "histogram", *points, temporality=CUMULATIVE)))


def send_histograms(api, stream, count, seconds):
    reply = api.send(
        "POST", f"{stream}/otlp/v1/metrics", data=histograms(count, seconds), type="application/x-protobuf"
    )
    assert reply.ok


def test_past_the_budget_only_new_keys_are_refused_and_health_names_their_stream(small, name, stream):
    api, other = Client(small.url), f"{stream}-other"
    for path in (stream, other):
        api.put(path, SETTINGS)
    api.post(f"{other}/records", hosts(3))
    errors = api.post(f"{stream}/records", hosts(200))["errors"]
    assert "AMISS_MAX_STREAM_MEMORY_BYTES" in errors[0]["message"]
    assert 0 < api.get(stream)["keys"] == 200 - len(errors)
    assert not api.post(f"{other}/records", hosts(3))["errors"]
    assert 0.95 * BUDGET < small.gauge("amiss_stream_memory_bytes") <= BUDGET
    assert (small.gauge("amiss_owned_streams"), small.gauge("amiss_streams_without_room")) == (2, 1)
    health = api.get("/health")
    assert (health["status"], health["warnings"][0].split(",")[0]) == ("degraded", f"stream {name!r} refuses new keys")
    assert "copies the keys" in api.refusal(413, "PUT", stream, {"fields": ["load"]})
    api.delete(f"{stream}/key", key="h0")
    assert api.get("/health")["status"] == "ok"
    for path in (stream, other):
        api.delete(path)
    assert (small.gauge("amiss_owned_streams"), small.gauge("amiss_stream_memory_bytes")) == (0, 0)


def test_histograms_count_against_the_budget_and_those_of_refused_keys_take_none(small, stream):
    api = Client(small.url)
    api.put(stream, {})
    for seconds in (1000, 1060):
        send_histograms(api, stream, 5000, seconds)
    assert small.gauge("amiss_stream_memory_bytes") <= BUDGET
    assert api.get(stream)["keys"] > 0.9 * BUDGET / 34_000  # Its keys have nearly all of it.
    api.delete(stream)


def test_a_stream_moves_to_where_there_is_room_and_is_refused_by_name_while_there_is_none(
    redis, small, tmp_path, name, stream
):
    api, other = Client(small.url), f"{stream}-other"
    api.put(stream, SETTINGS | {"silent_after": 3600})
    api.put(other, {})
    api.post(f"{stream}/records", hosts(3))
    with Amiss(tmp_path, 1, REDIS_URL=redis.url) as large:
        large.gauge("amiss_owned_streams")
        assert not api.post(f"{stream}/records", hosts(500))["errors"]
        assert (small.gauge("amiss_owned_streams"), large.gauge("amiss_owned_streams")) == (0, 1)
        # The last points of histograms are in no log, and must come along when this replica leaves.
        send_histograms(Client(large.url), other, 1, 1000)
    assert redis.client.xlen(stream_keys(name).log) == 1, "a clean stop leaves no log to replay"

    send_histograms(api, other, 1, 1060)
    assert len(api.get(f"{other}/keys", contains="quantile")["keys"]) == 2
    assert f"stream {name!r} is not being served" in api.refusal(503, "POST", f"{stream}/records", hosts(1))
    assert name in api.get("/health")["warnings"][0]
    assert api.get(stream)["records"] == 503
    api.delete(stream)
    eventually(lambda: api.get("/health")["status"] == "ok")
    api.delete(other)


@pytest.mark.parametrize(
    "files",
    [
        {"self": "0::/", "memory.max": "1073741824", "cpu.max": "50000 100000"},
        {"self": "0::/a/b", "a/memory.max": "1073741824", "a/b/memory.max": "max", "a/b/cpu.max": "100000 100000"},
        {
            "self": "4:memory:/docker/1f\n2:cpu,cpuacct:/docker/1f\n0::/",
            "memory/memory.limit_in_bytes": "1073741824",
            "cpu/cpu.cfs_quota_us": "20000",
            "cpu/cpu.cfs_period_us": "100000",
        },
    ],
)
def test_a_containers_limits_are_read(tmp_path, files):
    for file, text in files.items():
        path = tmp_path / ("proc/self/cgroup" if file == "self" else f"sys/fs/cgroup/{file}")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + "\n")
    assert (container.memory_bytes(tmp_path), container.cores(tmp_path)) == (1024 * MIB, 1)
    assert container.memory_bytes(tmp_path / "no-cgroups") > 1024 * MIB


@pytest.mark.parametrize(("mib", "workers"), [(256, 1), (1024, 2), (8192, 4)])
def test_the_default_budget_and_workers_follow_the_memory(monkeypatch, mib, workers):
    monkeypatch.setattr(container, "memory_bytes", lambda: mib * MIB)
    monkeypatch.setattr(container, "cores", lambda: 64)
    own_redis, private_redis = read_settings({"REDIS_URL": "redis://redis"}), read_settings({})
    assert own_redis.workers == workers
    assert 0.05 < workers * own_redis.limits.stream_memory_bytes / (mib * MIB) < 0.65
    assert private_redis.limits.stream_memory_bytes < own_redis.limits.stream_memory_bytes / 2
    assert read_settings({"AMISS_MAX_STREAM_MEMORY_BYTES": "5"}).limits.stream_memory_bytes == 5
