"""What segments and the watch on drift cost a scoring call, in the server's processor time."""

import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.speed import made, rig
from tests.support.processes import Amiss

SEGMENTS, RECORDS_EACH = 100, 300


def run(seconds: int, quick: bool) -> None:
    """The median of rounds in which the two take turns."""
    rounds = 2 * seconds - 1
    with rig.amiss() as amiss:
        columns = ("Records", "Fields", "Form", "One model, µs", f"{SEGMENTS} segments, µs", "Share of its speed")
        table, caller = rig.Table("A batch that mixes segments", *columns), rig.Caller(amiss.port)
        for width in (8,) if quick else (2, 8):
            records = _records(SEGMENTS * RECORDS_EACH, width)
            caller.send("POST", "/v1/models/one/train", [each for each in records if each["route"] == "/0"])
            caller.send("POST", "/v1/models/mixed/train?by=route", records)
            for count, form in ((1, "objects"), (1000, "objects"), (1000, "CSV"), (10_000, "CSV")):
                one, mixed = _costs(amiss, ["one/score", "mixed/score"], *_body(records[:count], form), rounds)
                table.row(count, width, form, one, mixed, one / mixed)

        table = rig.Table("The watch on drift, with 8 fields", "Records", "Off, µs", "On, µs", "Share of the speed")
        caller.send("POST", "/v1/models/plain/train?components=4", made.mixture_rows(10_000, 8).tolist())
        for count in (1, 1000):
            body = made.body(made.mixture_rows(count, 8, seed=1), "rows")
            off, on = _costs(amiss, ["plain/score?track=false", "plain/score?track=true"], *body, 2 * rounds)
            table.row(count, off, on, off / on)


def _records(count: int, width: int) -> list[dict]:
    routes = np.random.default_rng(0).integers(SEGMENTS, size=count)
    rows = (made.mixture_rows(count, width) * (1 + routes[:, None] / 10)).round(4).tolist()
    names = [*made.names(width), "route"]
    return [dict(zip(names, [*row, f"/{route}"], strict=True)) for row, route in zip(rows, routes, strict=True)]


def _body(records: list[dict], form: str) -> tuple[bytes, str]:
    if form == "objects":
        return rig.as_json(records), rig.JSON
    return "\n".join(",".join(map(str, row)) for row in [records[0], *map(dict.values, records)]).encode(), "text/csv"


def _costs(amiss: Amiss, calls: Sequence[str], body: bytes, media_type: str, rounds: int) -> list[float]:
    """Microseconds for each call, with the work that it leaves for the background."""

    def spent() -> float:
        threads = (path for member in amiss.family() for path in Path(f"/proc/{member.pid}/task").glob("*/schedstat"))
        return sum(int(path.read_text().split()[0]) for path in threads) / 1000

    def cost(call: str) -> float:
        before, headers = spent(), {"Content-Type": media_type, **rig.KEYED}
        count = rig.counted_wrk(f"{amiss.url}/v1/models/{call}", [body], headers, 1, 8)[1]
        time.sleep(0.05)
        return (spent() - before) / count

    return np.median([[cost(call) for call in calls] for _ in range(rounds)], axis=0).tolist()
