"""A first `make run`: from a fresh clone, with empty caches and both cores, to the first reply."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import requests

from benchmarks.speed import rig
from tests.support.processes import ROOT, Process, clean_environment, free_port

_OWN = ("PYTHONPATH", "NUMBA_CACHE_DIR", "VIRTUAL_ENV")


def run(seconds: int, quick: bool) -> None:
    table = rig.Table("`make run`, in seconds to the first reply", "First", "Second")
    with tempfile.TemporaryDirectory() as folder:
        clone, address = Path(folder, "clone"), f"127.0.0.1:{free_port()}"
        subprocess.run(["git", "clone", "--quiet", ROOT, clone], check=True)
        caches = {name: Path(folder, name) for name in ("UV_CACHE_DIR", "PIP_CACHE_DIR", "RATTLER_CACHE_DIR")}
        # Without this checkout's Python and Redis, so that the clone installs its own.
        path = [each for each in os.get_exec_path() if not {".venv", ".tools"} & set(Path(each).parts)]
        environment = clean_environment(
            **caches, PATH=os.pathsep.join(path), AMISS_BIND=address, AMISS_DATA_DIR=Path(folder, "data")
        )
        environment = {name: value for name, value in environment.items() if name not in _OWN}
        command = ["taskset", "-c", f"{rig.SERVER_CORE},{rig.LOAD_CORE}", "make", "run"]

        def start() -> float:
            started = time.perf_counter()
            with Process(clone, command, environment, lambda: requests.get(f"http://{address}/health").ok):
                return time.perf_counter() - started

        table.row(start(), start())
