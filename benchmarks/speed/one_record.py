"""One record a request to a stream, Redis and its fsync included, beside River behind FastAPI."""

import sys
import tempfile

import numpy as np
import requests

from benchmarks.speed import fleets, made, rig
from benchmarks.speed.fleets import RECORDS, STREAM
from tests.support.processes import ROOT, Process, clean_environment, free_port

_WIDTH = 8


def run(seconds: int, quick: bool) -> None:
    """The median of several rounds of a second, in each of which the two take turns."""
    columns = ("Amiss", "Its CPU, µs", "River behind FastAPI", "Its CPU, µs", "By rate", "By CPU")
    table = rig.Table(f"One record × {_WIDTH} a request, in requests a second", "Senders", *columns)
    bodies = [made.body(row[None], "objects")[0] for row in made.mixture_rows(1000, _WIDTH)]
    url = f"http://127.0.0.1:{(port := free_port())}"
    uvicorn = [sys.executable, "-m", "uvicorn", "benchmarks.speed.river_peer:app", "--port", port, "--no-access-log"]
    environment = clean_environment(PYTHONPATH=ROOT)
    with (
        tempfile.TemporaryDirectory() as folder,
        Process(folder, [*rig.ON_SERVER_CORE, *uvicorn], environment, lambda: requests.get(f"{url}/docs").ok) as peer,
        rig.amiss() as amiss,
    ):
        caller, past = rig.Caller(amiss.port), made.mixture_rows(fleets.MATURE_RECORDS, _WIDTH, seed=1)
        caller.send("PUT", STREAM, {})
        caller.send("POST", f"{RECORDS}?history=true", made.body(past, "objects")[0])
        for senders in (1, 8, 64):
            servers = [(amiss, amiss.url + RECORDS), (peer, f"{url}/records")]
            rounds = [[_round(*server, bodies, senders) for server in servers] for _ in range(2 * seconds - 1)]
            (ours, our_cpu), (theirs, their_cpu) = np.median(rounds, axis=0).tolist()
            ratios = rig.times(ours / theirs), rig.times(their_cpu / our_cpu)
            table.row(senders, ours, our_cpu, theirs, their_cpu, *ratios)


def _round(server: Process, url: str, bodies: list[bytes], senders: int) -> tuple[float, float]:
    """Requests a second, and the microseconds that all of the server's processes spend on one."""

    def spent() -> float:
        return sum(sum(member.cpu_times()[:2]) for member in server.family())

    before, (load, count) = spent(), rig.counted_wrk(url, bodies, rig.KEYED_JSON, 1, senders)
    return load.per_second, 1e6 * (spent() - before) / count
