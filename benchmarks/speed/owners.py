"""What a fleet takes in memory and to take over, and how long other callers wait beside a stream's heaviest work."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count as count_from

from amiss.store.stream_keys import stream_keys
from benchmarks.speed import fleets, made, rig
from benchmarks.speed.fleets import RECORDS, STREAM, Fleet
from benchmarks.speed.remote_write import Series
from tests.support.processes import Amiss, eventually

_STORM_KEYS, _IDLE_STREAMS = 50_000, 9000


def takeovers(seconds: int, quick: bool) -> None:
    sizes = ("The owner, MB", "Redis, MB", "Redis's disk, MB")
    table = rig.Table("Mature fleets, when their log is at its longest", "Fleet", *sizes, "Takeover after kill -9, s")
    table.row("1,000 keys × 8", *_size_and_takeover(Fleet.of_hosts(1000, 8)))
    table.row("100,000 series", *_size_and_takeover(Series(100_000)))
    if not quick:
        table.row("10,000 keys × 8", *_size_and_takeover(Fleet.of_hosts(10_000, 8)))
        table.row("10,000 series", *_size_and_takeover(Series(10_000)))


def waits(seconds: int, quick: bool) -> None:
    title = "The longest wait for /health or a one-record score, on the same core as the work"
    table = rig.Table(title, "Beside", "The work, s", "Longest wait, s")
    with rig.amiss() as amiss:
        for name, work in _heavy_work(amiss):
            table.row(name, *_longest_wait(amiss, work))


def idle(seconds: int, quick: bool) -> None:
    def begin(names: range) -> None:
        caller = rig.Caller(amiss.port)
        for name in names:
            caller.send("PUT", f"/v1/streams/s{name}", {"silent_after": 3600})
            caller.send("POST", f"/v1/streams/s{name}/records", [1])

    table = rig.Table("Idle streams", "Streams", "Share of a core, %", "The worker, MB", "A scrape of /metrics, s")
    count = _IDLE_STREAMS // 9 if quick else _IDLE_STREAMS
    with rig.amiss() as amiss, ThreadPoolExecutor(8) as senders:
        list(senders.map(begin, (range(first, count, 8) for first in range(8))))
        time.sleep(6)  # A new stream is looked at once, five seconds after it was made.
        measured = fleets.measure([amiss], lambda: (1, time.sleep(3 * seconds), 0))
        share = (measured.amiss_us + measured.redis_us) / 1e4 / (3 * seconds)
        scrape = rig.seconds_of(partial(rig.Caller(amiss.port).send, "GET", "/metrics"), 3)
        table.row(count, share, amiss.workers()[0].memory_info().rss / 1e6, scrape)


def _size_and_takeover(fleet: Fleet) -> tuple[float, ...]:
    with rig.amiss() as amiss, fleets.replica(amiss) as other:
        fleet.mature(amiss)
        fleets.fill_log(amiss, fleet)
        server = fleets.redis_of(amiss)
        sizes = amiss.workers()[0].memory_info().rss, server.info()["used_memory"], server.info()["aof_current_size"]
        return *(size / 1e6 for size in sizes), fleets.seconds_to_take_over(amiss, other)


def _heavy_work(amiss: Amiss) -> Iterator[tuple[str, Callable[[], object]]]:
    def send(*request: object) -> None:
        rig.Caller(amiss.port).send(*request)

    def fall_silent() -> None:
        send("PUT", STREAM, {"silent_after": 1})
        eventually(lambda: fleets.counts(amiss)["open_alerts"] == 2 * _STORM_KEYS, 300)

    send("POST", "/v1/models/m/train", made.mixture_rows(2000, 8).tolist())
    send("PUT", "/v1/streams/one", {})
    body = rig.as_json(made.mixture_rows(1_000_000, 8).round(2).tolist())
    yield "1,000,000 records × 8", partial(send, "POST", "/v1/streams/one/records", body)
    (fleet := Fleet.of_hosts(_STORM_KEYS, 1)).mature(amiss, records=250)
    bodies = fleet.bodies(3, shift=500)
    yield f"{_STORM_KEYS:,} keys alerting at once", lambda: [send("POST", RECORDS, body) for body in bodies]
    assert fleets.counts(amiss)["open_alerts"] == _STORM_KEYS
    yield "The same keys falling silent", fall_silent
    yield "Deleting their stream", partial(send, "DELETE", STREAM)


def _longest_wait(amiss: Amiss, work: Callable[[], object]) -> tuple[float, float]:
    waited, over, caller = [], threading.Event(), rig.Caller(amiss.port)
    calls = [("GET", "/health"), ("POST", "/v1/models/m/score", made.body(made.mixture_rows(1, 8), "rows")[0])]

    def ask() -> None:
        while not over.wait(0.005):
            waited.extend(rig.seconds_of(partial(caller.send, *call)) for call in calls)

    (asking := threading.Thread(target=ask)).start()
    taken = rig.seconds_of(work)
    assert asking.is_alive(), "a request failed"
    over.set()
    asking.join()
    return taken, max(waited)


def alerts(seconds: int, quick: bool) -> None:
    """Keys alert together and recover, until the stream has that many closed alerts."""
    columns = ("Closed alerts", "Fields", "Alerts and their lists, MB", "Charts, MB", "Outbox, MB", "Incidents, MB")
    table = rig.Table("What closed alerts take in Redis, with no Alertmanager", *columns)
    for count, width in [(20_000, 1)] if quick else [(100_000, 1), (20_000, 8)]:
        with rig.amiss() as amiss:
            (fleet := Fleet.of_hosts(10_000 // width, width)).mature(amiss, records=500)
            send, server, keys = fleet.sender(amiss), fleets.redis_of(amiss), stream_keys(fleets.NAME)
            for round_ in count_from(1):
                if server.zcard(keys.alerts_by_closing) >= count:
                    break
                list(map(send, fleet.bodies(3, shift=500 * 2**round_)))
                while fleets.counts(amiss)["open_alerts"] > len(fleet.keys) // 100:
                    list(map(send, fleet.bodies(10)))
            sizes = {key.decode(): server.memory_usage(key, samples=0) / 1e6 for key in server.scan_iter()}
            charts, outbox = (
                sum(sizes.pop(key) for key in list(sizes) if part in key) for part in ("stretches", "outbox")
            )
            lists = sum(sizes.pop(key) for key in list(sizes) if key in keys and ("alert" in key or "incident" in key))
            incidents = sum(size for key, size in sizes.items() if key not in keys)
            table.row(server.zcard(keys.alerts_by_closing), width, lists, charts, outbox, incidents)
