import asyncio
import subprocess
import sys
import threading

import httpx
import pytest

from amiss_client import Sender, sender
from tests.support.processes import ROOT, eventually


@pytest.fixture
def losses():
    return []


@pytest.fixture
def start(service, api, network, losses, name, stream):
    api.put(stream, {"key_field": "host", "fields": ["ms"]})
    return lambda **options: Sender(service.url, name, transport=network, on_drop=losses.append, **options)


def away(request, forward):
    raise httpx.ConnectError("connection refused")


def test_records_from_many_threads_are_learned_once_though_replies_are_lost(start, api, stream, network):
    network.lose_replies(0, 2)
    with start() as buffered:

        def produce(host):
            record = {"host": host}
            for number in range(700):
                record["ms"] = number % 7  # one dict for all, so the sender must copy it
                buffered.send(record)

        threads = [threading.Thread(target=produce, args=(host,)) for host in "abcd"]
        for step in (threading.Thread.start, threading.Thread.join):
            for thread in threads:
                step(thread)
        assert buffered.flush(30)
    assert (buffered.sent, buffered.dropped, api.get(stream)["records"]) == (2800, {}, 2800)
    assert [each["values"]["ms"] for each in api.get(f"{stream}/key", key="a")["recent"][-7:]] == list(range(7))


def test_while_the_service_hangs_the_oldest_are_dropped_and_no_caller_waits(start, api, stream, network, losses):
    released = threading.Event()
    network.fault = lambda request, forward: released.wait(30) and forward(request)
    with start(interval=0.01, max_records=10) as buffered:
        buffered.send({"host": "a", "ms": 0})
        eventually(lambda: network.requests)
        for number in range(1, 31):
            buffered.send({"host": "a", "ms": number})
        assert (buffered.flush(0.01), buffered.sent, buffered.dropped) == (False, 0, {"overflow": 20})
        released.set()
        assert buffered.flush(30)
    assert [each["values"]["ms"] for each in api.get(f"{stream}/key", key="a")["recent"]] == [0, *range(21, 31)]
    assert [(loss.reason, loss.number) for loss in losses] == [("overflow", 20)]


def test_each_loss_is_told_with_its_cause_and_its_records(start, api, stream, network, losses, monkeypatch):
    good, bad = {"host": "a", "ms": 1}, {"host": "a", "ms": "slow"}
    buffered = start()
    buffered.send(good)
    buffered.send(bad)
    assert buffered.flush(30)
    api.delete(stream)
    buffered.send(good)
    assert buffered.flush(30)
    network.fault = away
    with monkeypatch.context() as patch:
        patch.setattr(sender, "GIVE_UP_SECONDS", 0.01)
        buffered.send(good)
        assert buffered.flush(30)
    buffered.send(good)
    buffered.close(0.05)
    buffered.send(bad)
    assert (buffered.sent, buffered.dropped) == (1, {"invalid": 1, "refused": 1, "unreachable": 1, "closed": 2})
    assert [loss.records for loss in losses] == [[bad], [good], [good], [good], [bad]]
    causes = ["ms: 'slow' is not a number", "no stream", "connection refused", "connection refused", "closed"]
    assert [cause in loss.detail for cause, loss in zip(causes, losses, strict=True)] == [True] * 5


def test_a_coroutine_can_use_it_and_losses_are_logged_by_default(service, caplog):
    async def use():
        async with Sender(service.url, "no-such-stream") as buffered:
            buffered.send({"ms": 1})

    asyncio.run(use())
    assert "Dropped 1 records for no-such-stream (refused)" in caplog.text


def test_a_forked_child_sends_only_its_own_and_the_end_of_a_program_flushes(service, api, name, stream):
    api.put(stream, {"key_field": "host"})
    program = f"""
import os, amiss_client
sender = amiss_client.Sender({service.url!r}, {name!r}, interval=60)
sender.send({{"host": "before", "ms": 1}})
child = os.fork()
sender.send({{"host": "parent" if child else "child", "ms": 1}})
if child:
    os.wait()
"""
    subprocess.run([sys.executable, "-c", program], cwd=ROOT / "client", check=True, timeout=60)
    keys = api.get(f"{stream}/keys")["keys"]
    assert {key["key"]: key["records"] for key in keys} == {"before": 1, "child": 1, "parent": 1}
