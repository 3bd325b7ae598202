"""Loads the compiled loops, so that no request waits for them. Only the very first start has to compile them."""

import subprocess
import sys
from contextlib import ExitStack


def compile_detector() -> None:
    """The detector takes longest, so a second process compiles the other loops meanwhile, into the same cache."""
    from amiss.usecases.engine.engine import compile_loops

    def announce() -> None:
        print("Compiling the detector, which may take a minute. Later starts will not.", flush=True)
        # If it fails, this process meets the same fault below, and says why.
        helper.enter_context(subprocess.Popen([sys.executable, "-P", "-m", __name__], stderr=subprocess.DEVNULL))

    with ExitStack() as helper:
        compile_loops(announce)
    _compile_other_loops()


def _compile_other_loops() -> None:
    from amiss.maths import history, isodata
    from amiss.maths.model import loops
    from amiss.records import numerals

    for module in (history, loops, isodata, numerals):
        module.compile_loops()


if __name__ == "__main__":
    _compile_other_loops()
