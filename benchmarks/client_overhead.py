"""The Python client's time for a call, beside the same request made with bare httpx on a kept connection.

python -m benchmarks.client_overhead
"""

import asyncio
import inspect
import secrets
import statistics
import tempfile
import time

import httpx
import numpy as np
import pandas as pd

from amiss_client import AsyncClient, Client, Sender
from tests.support.processes import Amiss

FIELDS = [f"field{number}" for number in range(8)]
SCORE, FEED = "/v1/models/m/score", "/v1/streams/s/records"


async def seconds(call) -> float:
    began = time.perf_counter()
    if inspect.isawaitable(reply := call()):
        reply = await reply
    if isinstance(reply, httpx.Response):
        reply.raise_for_status().json()
    return time.perf_counter() - began


async def compare(amiss: Client | AsyncClient, bare: httpx.Client | httpx.AsyncClient, values: np.ndarray) -> None:
    dicts, frame = [dict(zip(FIELDS, row, strict=True)) for row in values[:1000].tolist()], pd.DataFrame(values)
    frame.columns, few = FIELDS, values[:1000]
    cases = {
        "score one dict": (500, lambda: amiss.score_one("m", dicts[0]), lambda: bare.post(SCORE, json=dicts[:1])),
        "feed one dict": (500, lambda: amiss.feed("s", dicts[0]), lambda: bare.post(FEED, json=dicts[:1])),
        "the same, both under a key": (
            500,
            lambda: amiss.feed("s", dicts[0]),
            lambda: bare.post(FEED, json=dicts[:1], headers={"Idempotency-Key": secrets.token_hex(16)}),
        ),
        "score 1,000 dicts": (50, lambda: amiss.score("m", dicts), lambda: bare.post(SCORE, json=dicts)),
        "feed 1,000 dicts": (20, lambda: amiss.feed("s", dicts), lambda: bare.post(FEED, json=dicts)),
        "score an array of 1,000": (50, lambda: amiss.score("m", few), lambda: bare.post(SCORE, json=few.tolist())),
        "score a DataFrame of 100,000": (
            3,
            lambda: amiss.score("m", frame),
            lambda: bare.post(SCORE, json={"fields": FIELDS, "records": frame.to_numpy().tolist()}),
        ),
    }
    for name, (repeats, *calls) in cases.items():
        # In turns, so that a busy machine slows both alike.
        pairs = [[await seconds(call) for call in calls] for _ in range(repeats)]
        ours, theirs = (statistics.median(side) for side in zip(*pairs, strict=True))
        print(f"{type(amiss).__name__:12}{name:30}{ours * 1e3:9.2f} ms, bare {theirs * 1e3:9.2f}: {ours / theirs:.2f}×")


async def main() -> None:
    values = np.random.default_rng(0).normal(100, 10, (100_000, len(FIELDS)))
    with tempfile.TemporaryDirectory() as folder, Amiss(folder, 1) as service:
        with Client(service.url) as amiss, httpx.Client(base_url=service.url, timeout=60) as bare:
            amiss.train("m", values[:5000], fields=FIELDS, family="normal")
            amiss.put_stream("s", fields=FIELDS)
            await compare(amiss, bare, values)
        async with AsyncClient(service.url) as amiss, httpx.AsyncClient(base_url=service.url, timeout=60) as bare:
            await compare(amiss, bare, values)
        with Sender(service.url, "s") as sender:
            records = [dict(zip(FIELDS, row, strict=True)) for row in values[:20_000].tolist()]
            began = time.thread_time()
            for record in records:
                sender.send(record)
            print(f"Sender.send takes {(time.thread_time() - began) / len(records) * 1e6:.1f} µs of its caller")


if __name__ == "__main__":
    asyncio.run(main())
