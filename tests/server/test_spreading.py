"""Streams spread over the workers that there are, with no request refused and no record lost."""

import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import cycle

import numpy as np
import pytest

from amiss.store.workers import Report
from amiss.usecases.streams.balance import Balance
from tests.support.client import Client
from tests.support.processes import Amiss, Redis, eventually

GIB = 1 << 30


def is_even(amounts):
    return max(amounts) <= 1.25 * min(amounts)


def test_streams_follow_replicas_as_they_join_and_leave_under_load(tmp_path):
    names, over, acknowledged = [f"s{number}" for number in range(108)], threading.Event(), Counter()

    def send(own_names):
        for name in cycle(own_names):
            if over.is_set():
                return
            records = [{"host": f"h{host}", "v": 1.0} for host in range(2 + names.index(name) % 5)]
            acknowledged[name] += len(entry.post(f"/v1/streams/{name}/records", records)["flags"])
            time.sleep(0.02)

    def are_even(*replicas):
        gauges = ("amiss_stream_memory_bytes", "amiss_stream_load")
        held = sum(replica.gauge("amiss_owned_streams") for replica in replicas)
        return held == len(names) and all(is_even([replica.gauge(name) for replica in replicas]) for name in gauges)

    with ExitStack() as stack, ThreadPoolExecutor(3) as senders:
        redis = stack.enter_context(Redis(tmp_path / "redis"))
        a, b, c = (Amiss(tmp_path / name, 1, REDIS_URL=redis.url) for name in "abc")
        entry = Client(stack.enter_context(a).url)
        for name in names:
            entry.put(f"/v1/streams/{name}", {"key_field": "host"})
        sent = [senders.submit(send, names[first::3]) for first in range(3)]
        try:
            list(map(stack.enter_context, (b, c)))
            eventually(lambda: are_even(a, b, c) or time.sleep(0.3), 60)
            eventually(lambda: not redis.client.exists("amiss:lease:spreading"))
            b.stop()
            eventually(lambda: are_even(a, c) or time.sleep(0.3), 60)
        finally:
            over.set()
        for sender in sent:
            sender.result()
        for name in names:
            counted = sum(key["records"] for key in entry.get(f"/v1/streams/{name}/keys")["keys"])
            assert counted == entry.get(f"/v1/streams/{name}")["records"] == acknowledged[name] > 0
        assert not [each for each in (a, b, c) if "Traceback" in each.log.read_text()]


def settle(sizes, owners, budgets, margin=0.04):
    """Lets workers take turns until none would move a stream. Gives how many moves were made."""
    for moves in range(10 * len(sizes)):
        for giver in budgets:
            own = {name: sizes[name] for name in sizes if owners[name] == giver}
            if planned := Balance(reports(sizes, owners, budgets)).moves(giver, own, margin, 1):
                owners.update(planned)
                break
        else:
            return moves
    pytest.fail("streams keep moving")


def reports(sizes, owners, budgets):
    def total(worker, part):
        return sum(size[part] for name, size in sizes.items() if owners[name] == worker)

    return [
        Report(worker, memory_bytes=total(worker, 0), load=total(worker, 1), budget_bytes=budget)
        for worker, budget in budgets.items()
    ]


@pytest.mark.parametrize("seed", range(12))
def test_unlike_streams_come_to_be_even_in_memory_and_in_load_and_then_stay(seed):
    random = np.random.default_rng(seed)
    budgets = dict.fromkeys("abcdefgh"[: random.integers(2, 9)], 100 * GIB)
    sizes = {
        f"s{at}": (int(1e6 * size), load / 200) for at, (size, load) in enumerate(random.lognormal(0, 1, (120, 2)))
    }
    owners = dict.fromkeys(sizes, "a")
    assert settle(sizes, owners, budgets) < 1.2 * len(sizes)
    held = reports(sizes, owners, budgets)
    assert is_even([each.memory_bytes for each in held])
    assert is_even([each.load for each in held])
    rippled = {name: (size, load * random.uniform(0.9, 1.1)) for name, (size, load) in sizes.items()}
    assert settle(rippled, owners, budgets, margin=0.15) == 0


@pytest.mark.parametrize(
    ("before", "after"),
    [([1, 0], [1, 0]), ([2, 1], [2, 1]), ([2, 2, 2, 0], [2, 2, 1, 1]), ([102, 98, 0, 0], [50, 50, 50, 50])],
)
def test_equal_streams_move_only_where_that_evens_them(before, after):
    owners = {f"{worker}-{at}": str(worker) for worker, count in enumerate(before) for at in range(count)}
    budgets = dict.fromkeys(map(str, range(len(before))), GIB)
    settle(dict.fromkeys(owners, (10**6, 0.01)), owners, budgets, margin=0.001)
    assert sorted((list(owners.values()).count(worker) for worker in budgets), reverse=True) == after


def test_scarce_memory_is_shared_by_budget_and_a_leaving_worker_leaves_out_what_fits_nowhere():
    sizes, budgets = {f"s{at}": (GIB // 20, 0.0) for at in range(40)}, {"a": GIB, "b": 3 * GIB}
    settle(sizes, owners := dict.fromkeys(sizes, "b"), budgets)
    assert Counter(owners.values()) == {"a": 10, "b": 30}
    successors = Balance(reports(sizes, owners, budgets)).successors({"large": (GIB, 1.0), "huge": (2 * GIB, 0.0)})
    assert successors == {"large": "b"}
    settle(sizes, owners, {"a": 10 * GIB, "b": 30 * GIB})
    assert is_even(Counter(owners.values()).values()), "with ample memory, budgets do not matter"
