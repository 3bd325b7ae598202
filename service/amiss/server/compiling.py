"""Loads the compiled loops, so that no request waits for them. Only the very first start has to compile them."""

import gc
import subprocess
import sys
from contextlib import ExitStack

import numpy as np

from amiss.maths import detector, history, isodata, limits
from amiss.maths.compiling import announcing
from amiss.maths.detector.batch import refit
from amiss.maths.model import loops
from amiss.records import numerals
from amiss.usecases.engine import engine


def compile_detector() -> None:
    """A second process compiles half of the loops meanwhile, into the same cache."""

    def announce() -> None:
        print("Compiling the detector, which may take a minute. Later starts will not.", flush=True)
        _collect_seldom()
        # If it fails, this process meets the same fault below, and says why.
        helper.enter_context(subprocess.Popen([sys.executable, "-P", "-m", __name__], stderr=subprocess.DEVNULL))

    with ExitStack() as helper, announcing(announce):
        _compile_first_half()
    _compile_second_half()
    engine.compile_loops()


def _collect_seldom() -> None:
    """The compiler makes millions of objects, and at the usual pace a tenth of its time goes on looking for cycles."""
    gc.freeze()
    gc.set_threshold(100_000)


def _compile_first_half() -> None:
    # One record is too few to call for a refit.
    detector.advance(
        detector.States.fresh(1, 1), detector.Settings.default(1), np.zeros(1, int), None, np.zeros((1, 1))
    )
    detector.compile_loop()  # By now the other process has compiled the refit.
    isodata.compile_loops()


def _compile_second_half() -> None:
    refit(detector.States.fresh(1, 1), detector.Settings.default(1), np.zeros(1, np.int64))
    for module in (loops, history, numerals):
        module.compile_loops()
    limits.compile_loop()


if __name__ == "__main__":
    _collect_seldom()
    _compile_second_half()
