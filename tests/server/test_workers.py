import subprocess
import sys
import time
from pathlib import Path

import psutil

from tests.support.processes import Amiss, eventually

# In a process of its own, since a worker's library calls are patched by gevent.
A_WORKER = """
from gevent import monkey; monkey.patch_all()
import os, time, gevent
from amiss.usecases.isolation import run_apart

seen_in = set()

def task():
    while True:
        seen_in.add(os.getpid())
        time.sleep(0.001)

def calculation(progress):
    time.sleep(0.05)
    return {"the task ran here": os.getpid() in seen_in}

gevent.spawn(task)
print(gevent.spawn(run_apart, calculation, 60, print).get().decode())
"""


def test_a_calculation_that_pauses_does_none_of_the_workers_work():
    assert subprocess.check_output([sys.executable, "-c", A_WORKER], text=True) == '{"the task ran here":false}\n'


def test_a_worker_that_has_only_just_been_forked_stops_when_it_is_told(tmp_path):
    with Amiss(tmp_path, 1) as amiss:
        (old,) = amiss.workers()
        children = Path(f"/proc/{amiss.process.pid}/task/{amiss.process.pid}/children")
        known = set(children.read_text().split())
        old.kill()
        while not (new := set(children.read_text().split()) - known):  # Far quicker than psutil.
            assert amiss.process.poll() is None
        time.sleep(0.02)
        (worker := psutil.Process(int(new.pop()))).terminate()
        eventually(lambda: not worker.is_running())
