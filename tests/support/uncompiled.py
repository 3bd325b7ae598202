"""Runs the detector as plain Python, which raises where compiled code reads out of bounds or truncates an infinity.

    NUMBA_DISABLE_JIT=1 pytest -p tests.support.uncompiled tests/maths/detector [--most-values N]

Python takes about a millisecond a value, and all of those tests would take hours. So the long ones are skipped.
"""

from operator import itemgetter

import numpy as np
import pytest

from amiss.maths.detector import loop
from amiss.maths.detector.compiled import Struct


def pytest_addoption(parser):
    parser.addoption("--most-values", type=int, default=1500, help="skip a test that gives the detector more values")


@pytest.fixture(autouse=True)
def within_the_budget(request, monkeypatch):
    left, run = request.config.getoption("most_values"), loop.run

    def counted(arrays, settings, records, indices, *more):
        nonlocal left
        width = records.values.shape[1]
        if len(indices) * width > left:
            pytest.skip("it gives the detector more than --most-values")
        waiting = run(arrays, settings, records, indices, *more)
        left -= (len(indices) - waiting) * width
        return waiting

    monkeypatch.setattr(loop, "run", counted)


@pytest.fixture(autouse=True)
def with_quick_members(monkeypatch):
    """NumPy looks a record's members up in Python, which would be two thirds of the time."""
    monkeypatch.delattr(np.record, "__getattribute__")
    monkeypatch.delattr(np.record, "__getitem__")
    monkeypatch.setattr(np.record, "__setattr__", np.void.__setitem__)
    for name in {name for struct in Struct.__subclasses__() for name in struct.dtype.names}:
        monkeypatch.setattr(np.record, name, property(itemgetter(name)), raising=False)
