"""A stream goes on as one that never stopped, whatever happens to the worker that owns it."""

import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import numpy as np
import psutil
import pytest
import requests

from amiss.store.stream_keys import stream_keys
from tests.support.client import Client
from tests.support.needs import needed
from tests.support.processes import Amiss, Redis, eventually, find_valkey, free_port, start_cluster

SETTINGS = {"key_field": "host", "time_field": "time", "warm_up": 32}
START = 1_700_000_000


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """A Redis and two replicas of one worker each. Whichever is asked first owns a stream."""
    folder = tmp_path_factory.mktemp("owners")
    with ExitStack() as stack:
        redis = stack.enter_context(Redis(folder / "redis"))
        yield redis, *(stack.enter_context(Amiss(folder / name, 1, REDIS_URL=redis.url)) for name in "ab")


def batch(steps, hosts=3, troubled=()):
    noise = np.random.default_rng(steps.start).normal(50, 2, (len(steps), hosts, 2)).round(3)
    return [
        {"host": f"h{host}", "time": START + 60 * step, "cpu": cpu + 100 * (host in troubled), "load": load}
        for step, of_hosts in zip(steps, noise.tolist(), strict=True)
        for host, (cpu, load) in enumerate(of_hosts)
    ]


def without_clock(document):
    """Less what depends on when it was sent."""
    if isinstance(document, dict):
        moments = {"id", "incident", "opened_at", "closed_at", "supersedes", "superseded_by", "last_arrival"}
        return {name: without_clock(value) for name, value in document.items() if name not in moments}
    return list(map(without_clock, document)) if isinstance(document, list) else document


class Twins:
    """Sends everything to the stream under test, and to one on a service that nothing disturbs."""

    def __init__(self, undisturbed, stream):
        self._undisturbed, self._stream = undisturbed, stream

    def call(self, replica, method, path, json=None, **more):
        reply = Client(replica.url).call(method, self._stream + path, json, **more)
        assert without_clock(reply) == without_clock(self._undisturbed.call(method, self._stream + path, json, **more))
        return reply

    def create(self, replica):
        self.call(replica, "PUT", "", SETTINGS | {"scope": self._stream.rpartition("/")[2]})

    def feed(self, replica, records, **more):
        return self.call(replica, "POST", "/records", records, **more)

    def compare(self, replica):
        for path in ("", "/keys", "/alerts", "/incidents", "/key?key=h1"):
            self.call(replica, "GET", path)


def kill_worker(replica):
    (worker,) = eventually(replica.workers)
    worker.kill()
    eventually(lambda: not worker.is_running() and replica.is_ready())


@contextmanager
def frozen(*processes):
    for process in processes:
        process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(signal.SIGCONT)


def test_after_kill_9_the_other_replica_gives_the_very_same_replies(pair, api, name, stream):
    (redis, a, b), twins = pair, Twins(api, stream)
    twins.create(a)
    twins.feed(a, batch(range(1500), 40), history="true")
    eventually(lambda: redis.client.exists(stream_keys(name).pages))
    assert twins.feed(b, batch(range(1500, 1505), 40, troubled=[1]))["alerts"]
    kill_worker(a)
    assert twins.feed(b, batch(range(1505, 1510), 41, troubled=[1]))["alerts"] == []
    twins.call(a, "PUT", "", {"fields": ["load", "cpu", "disk"], "sensitivity": "high"})
    twins.call(a, "DELETE", "/key?key=h7")
    twins.feed(a, batch(range(1510, 1512), 41, troubled=[1]))
    kill_worker(b)
    assert [alert["reason"] for alert in twins.feed(a, batch(range(1512, 1600), 41))["alerts"]][:1] == ["recovered"]
    twins.compare(b)


def test_a_frozen_owner_loses_its_stream_and_wakes_to_do_no_harm(pair, api, stream):
    (_, a, b), twins = pair, Twins(api, stream)
    twins.create(a)
    twins.feed(a, batch(range(100)))
    with frozen(*a.workers()):
        assert twins.feed(b, batch(range(100, 105), troubled=[1]))["alerts"]
    twins.compare(a)
    twins.feed(a, batch(range(105, 150)))
    twins.compare(b)


def test_writes_that_a_failover_lost_are_lost_whole_from_the_owners_memory_too(pair, api, name, stream):
    (redis, a, b), twins = pair, Twins(api, stream)
    twins.create(a)
    twins.feed(a, batch(range(100)))
    replicated = {key: redis.client.dump(key) for key in stream_keys(name)}
    assert Client(a.url).post(f"{stream}/records", batch(range(100, 110), 5, troubled=[1]))["alerts"]
    with redis.client.pipeline() as failover:
        failover.delete(*replicated)
        for key in filter(replicated.get, replicated):
            failover.restore(key, 0, replicated[key])
        failover.execute()
    twins.compare(a)
    twins.feed(b, batch(range(100, 150)))


def test_a_batch_and_a_reply_of_many_pieces_are_handed_over_and_repeated(pair, api, stream):
    (_, a, b), twins = pair, Twins(api, stream)
    twins.call(a, "PUT", "", {})
    values = np.random.default_rng(0).normal(size=(150_000, 2)).round(3).tolist()
    first, again = (
        Client(each.url).post(f"{stream}/records", values, headers={"Idempotency-Key": "k"}) for each in (b, a)
    )
    assert first == again
    assert first["scores"] == api.post(f"{stream}/records", values)["scores"]
    assert Client(b.url).get(stream)["records"] == len(values)


def test_a_worker_that_remembers_a_deleted_stream_reads_arrays_by_the_new_ones_fields(pair, stream):
    first, second = (Client(replica.url) for replica in pair[1:])
    first.put(stream, {"fields": ["x", "y"]})
    second.post(f"{stream}/records", [[1, 2]])
    first.delete(stream)
    first.put(stream, {"fields": ["y", "x"]})
    second.post(f"{stream}/records", [[3, 4]])
    assert [record["values"] for record in second.get(f"{stream}/key")["recent"]] == [{"y": 3, "x": 4}]


def test_requests_that_share_a_commit_each_get_their_own_reply(pair, api, stream):
    both = Client(*(replica.url for replica in pair[1:]))
    for client in (both, api):
        client.put(stream, SETTINGS)
        client.post(f"{stream}/records", batch(range(50), 24))
    bodies = [[record, *[{"host": "timeless"}] * (at % 3)] for at, record in enumerate(batch(range(50, 51), 24))] * 2

    def send(client, body):
        return client.post(f"{stream}/records", body, headers={"Idempotency-Key": body[0]["host"]}) | {"warnings": []}

    with ThreadPoolExecutor(len(bodies)) as senders:
        replies = list(senders.map(lambda body: send(both, body), bodies))
    assert replies[:24] == replies[24:]
    assert without_clock(replies) == without_clock([send(api, body) for body in bodies])
    assert both.get(stream)["records"] == 51 * 24


def test_a_storm_is_stored_whole_and_deleting_it_leaves_only_its_outbox(pair, name, stream):
    redis, client, hosts = pair[0], Client(pair[1].url), 2500
    client.put(stream, SETTINGS | {"silent_after": 0.5})
    client.post(f"{stream}/records", batch(range(1), hosts))
    eventually(lambda: client.get(stream)["open_alerts"] == hosts)
    client.put(stream, {"silent_after": None})
    assert len(Client(pair[2].url).post(f"{stream}/records", batch(range(1, 2), hosts))["alerts"]) == hosts
    assert len(client.all_pages(f"{stream}/alerts", "alerts", state="closed", limit=1000)) == hosts
    client.delete(stream)
    left = {stream_keys(name).outbox.encode(), stream_keys(name).outbox_alerts.encode()}
    eventually(lambda: set(redis.client.scan_iter(f"*{name}*")) == left)


def test_silence_is_noticed_when_the_owner_is_gone_and_nobody_asks(pair, name, stream):
    redis, a, _ = pair
    Client(a.url).put(stream, {"silent_after": 1})
    Client(a.url).post(f"{stream}/records", [1])
    kill_worker(a)
    eventually(lambda: redis.client.zcard(stream_keys(name).open_alerts))


def test_the_time_for_which_amiss_was_down_is_not_silence(pair, stream):
    _, a, b = pair
    client, silent_after = Client(a.url), 3
    client.put(stream, {"silent_after": silent_after})
    sent_at = time.time()
    client.post(f"{stream}/records", [1])
    with frozen(*a.workers(), *b.workers()):
        heard_for = time.time() - sent_at
        time.sleep(silent_after + 0.5)
        back_at = time.time()
    eventually(lambda: client.get(stream)["open_alerts"])
    assert time.time() - back_at > silent_after - heard_for - 0.1


@contextmanager
def private(folder):
    with Amiss(folder) as amiss:
        yield [amiss], lambda: amiss.private_redis().kill()


@contextmanager
def valkey(folder):
    server = needed(find_valkey(), "Valkey (make valkey)")
    with Redis(folder / "valkey", "--appendfsync", "always", server=server) as redis, replicas(folder, redis) as both:

        def restart():
            redis.kill_everything()
            redis.start()

        yield both, restart


@contextmanager
def cluster(folder):
    """The stream's shard has a replica, and the two keep changing places."""
    with ExitStack() as stack:
        nodes, bus = start_cluster(folder, stack), free_port()
        primary = nodes[nodes[0].client.execute_command("CLUSTER", "KEYSLOT", "soak") * 3 // 16384]
        primary.client.config_set("repl-diskless-sync-delay", 0)
        replica = stack.enter_context(Redis(folder / "replica", "--cluster-enabled", "yes", "--cluster-port", bus))
        primary.client.execute_command("CLUSTER", "MEET", "127.0.0.1", replica.port, bus)
        primary_id = primary.client.execute_command("CLUSTER", "MYID")
        eventually(lambda: primary_id in replica.client.execute_command("CLUSTER", "NODES"))
        replica.client.execute_command("CLUSTER", "REPLICATE", primary_id)
        replica_id = replica.client.execute_command("CLUSTER", "MYID")
        eventually(
            lambda: all(
                replica_id in b"".join(node.client.execute_command("CLUSTER", "REPLICAS", primary_id)) for node in nodes
            )
        )

        def fail_over():
            nonlocal primary, replica
            eventually(lambda: replica.client.info("replication").get("master_link_status") == "up")
            replica.client.execute_command("CLUSTER", "FAILOVER")
            eventually(lambda: replica.client.info("replication")["role"] == "master")
            primary, replica = replica, primary

        yield stack.enter_context(replicas(folder, nodes[0])), fail_over


@contextmanager
def replicas(folder, redis):
    with Amiss(folder / "a", 1, REDIS_URL=redis.url) as a, Amiss(folder / "b", 1, REDIS_URL=redis.url) as b:
        yield [a, b]


@pytest.mark.parametrize("deployment", [private, valkey, cluster])
def test_soak_every_acknowledged_record_counts_once_while_workers_and_redis_fail(tmp_path, deployment):
    chance, over, path = random.Random(0), threading.Event(), "/v1/streams/soak"
    with deployment(tmp_path) as (services, upset_redis):
        api = Client(*(service.url for service in services))
        api.put(path, {"key_field": "host", "warm_up": 64})

        def send(sender):
            noise, replies = np.random.default_rng(sender), []
            client = Client(*(service.url for service in services[sender % 2 :] or services))
            while not over.is_set() or len(replies) < 30:
                hosts = ("shared", f"own-{sender}")
                records = [{"host": host, "v": v} for host in hosts for v in noise.normal(size=25)]
                if len(replies) % 12 == 11:
                    records[-1]["v"] = 50.0 * len(replies) ** 2
                headers = {"Idempotency-Key": f"{sender}-{len(replies)}"}

                def attempt(records=records, headers=headers):
                    with suppress(requests.exceptions.ChunkedEncodingError):
                        reply = client.send("POST", f"{path}/records", records, headers=headers)
                        assert reply.status_code in (200, 503), reply.text
                        return reply.ok and reply.json()

                replies.append(eventually(attempt, 60))
            return replies

        def workers():
            return eventually(lambda: [worker for service in services for worker in service.workers()])

        def kill_a_worker():
            chance.choice(workers()).kill()

        def freeze_each_worker():
            """So the owner is among them."""
            for worker in workers():
                with frozen(worker):
                    time.sleep(4)

        with ThreadPoolExecutor(4) as senders:
            sent = [senders.submit(send, sender) for sender in range(4)]
            try:
                for fault in (freeze_each_worker, upset_redis, kill_a_worker, upset_redis, kill_a_worker):
                    time.sleep(chance.uniform(0.3, 0.7))
                    fault()
                    eventually(lambda: api.send("GET", "/health").ok)
            finally:
                over.set()
            replies = [reply for sender in sent for reply in sender.result()]

        eventually(lambda: all(Client(service.url).send("GET", f"{path}/keys").ok for service in services))
        assert api.get(path)["records"] == 50 * len(replies)
        assert sum(key["records"] for key in api.get(f"{path}/keys")["keys"]) == 50 * len(replies)
        opened = [alert["id"] for reply in replies for alert in reply["alerts"] if alert["state"] == "open"]
        assert sorted(opened) == sorted(alert["id"] for alert in api.all_pages(f"{path}/alerts", "alerts")) != []
        assert not [service for service in services if "Traceback" in service.log.read_text()]
