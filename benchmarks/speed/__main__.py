"""Every operation, through each interface that users call, beside its peer. Needs Linux, two cores, and wrk.

make bench-setup
.venv/bin/python -m benchmarks.speed [--quick] [--seconds 3] [PART ...]
"""

import argparse
import os
import time
from importlib import import_module

PARTS = {
    "scoring": "scoring.run",
    "forms": "scoring.every_form",
    "segments": "segments.run",
    "latency": "latency.run",
    "training": "fits.training",
    "clustering": "fits.clustering",
    "streams": "streams.run",
    "one-record": "one_record.run",
    "remote-write": "remote_write.run",
    "series": "series.run",
    "backfill": "series.backfill",
    "takeovers": "owners.takeovers",
    "spreading": "spreading.run",
    "waits": "owners.waits",
    "idle": "owners.idle",
    "alerts": "owners.alerts",
    "reading": "reading.run",
    "backtest": "backtest.run",
    "resources": "resources.run",
    "first-run": "first_run.run",
}

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
parser.add_argument("--quick", action="store_true", help="only the headline cases")
parser.add_argument("--seconds", type=int, default=3, help="of load in each round")
arguments = parser.parse_args()
if unknown := set(arguments.parts) - set(PARTS):
    parser.error(f"no such part: {', '.join(unknown)}")

# Before NumPy loads: one BLAS thread for the peers as for Amiss, and the kernel that suits this processor.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
for pinned_kernel in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(pinned_kernel, None)
os.sched_setaffinity(0, {import_module("benchmarks.speed.rig").LOAD_CORE})

for part in arguments.parts or PARTS:
    module, function = PARTS[part].split(".")
    started = time.monotonic()
    getattr(import_module(f"benchmarks.speed.{module}"), function)(arguments.seconds, arguments.quick)
    print(f"\nThe part `{part}` took {time.monotonic() - started:.0f} s.", flush=True)
