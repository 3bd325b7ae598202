"""Loads the compiled loops, so that no request waits for them. Only the very first start has to compile them."""

import gc
import subprocess
import sys
from contextlib import ExitStack

import numpy as np

from amiss.maths import detector, history, isodata, limits, peers
from amiss.maths.compiling import announcing
from amiss.maths.detector.batch import refit
from amiss.maths.model import loops
from amiss.records import numerals
from amiss.usecases.engine import engine


def compile_detector() -> None:
    """Two more processes compile the other loops meanwhile, into the same cache."""

    def announce() -> None:
        print("Compiling the detector, which may take a minute. Later starts will not.", flush=True)
        _collect_seldom()
        for share in _SHARES:
            # If it fails, this process meets the same fault below, and says why.
            command = [sys.executable, "-P", "-m", __name__, share]
            helpers.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))

    with ExitStack() as helpers, announcing(announce):
        _compile_main_loop()
    for compile_share in _SHARES.values():
        compile_share()
    engine.compile_loops()


def _collect_seldom() -> None:
    """The compiler makes millions of objects, and at the usual pace a tenth of its time goes on looking for cycles."""
    gc.freeze()
    gc.set_threshold(100_000)


def _compile_main_loop() -> None:
    # One record is too few to call for a refit.
    detector.advance(
        detector.States.fresh(1, 1), detector.Settings.default(1), np.zeros(1, int), None, np.zeros((1, 1))
    )


def _compile_refit() -> None:
    refit(detector.States.fresh(1, 1), detector.Settings.default(1), np.zeros(1, np.int64))


def _compile_small_loops() -> None:
    for module in (loops, history, isodata, numerals):
        module.compile_loops()
    limits.compile_loop()
    peers.compile_loop()


_SHARES = {"refit": _compile_refit, "small": _compile_small_loops}

if __name__ == "__main__":
    _collect_seldom()
    _SHARES[sys.argv[1]]()
