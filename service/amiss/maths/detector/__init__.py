"""The streaming detector: (states, records) -> results and alerts. docs/methods.md has its formulas.

    history     five weeks of buckets, with marks                 history, widths, marks
    refit       history -> baseline, scales and references        refit, grid, seasons, periods, scales, level, regimes
    statistics  each record's residuals and their running means   baseline, predictor, statistics, peaks, scoring
    classifier  features -> the log odds of an incident           features, precedents, classifier, alarms
    alerts      each field's episode, and its key's alert         episodes, verdicts, alerts

`loop.py` takes a record through these stages, and `learning.py` then learns it. `state.py` has all that they keep, and
`tuning.py` their numbers. Callers need only the types in `contract.py` and the functions that are exported here.

>>> import numpy as np
>>> values = np.random.default_rng(0).normal(50, 1, (500, 1))
>>> values[400] = 80
>>> results = advance(States.fresh(1, 1), Settings.default(1), np.zeros(500, int), None, values)
>>> opened, *_, closed = results.events
>>> opened.index, closed.reason
(400, 'recovered')
"""

from collections.abc import Callable

import numpy as np

from amiss.maths.compiling import announcing
from amiss.maths.detector.arrivals import ALERT, CLOCK, LIVE, RESTARTED, TEACH
from amiss.maths.detector.batch import advance
from amiss.maths.detector.contract import Closed, Explanation, Extent, Opened, Policy, Raised, Results, Settings
from amiss.maths.detector.counters import Kind, is_counter
from amiss.maths.detector.marks import give_verdict, mark_quiet
from amiss.maths.detector.queries import Buckets, read_history
from amiss.maths.detector.starts import adopt, write_history
from amiss.maths.detector.states import States

__all__ = [
    "ALERT",
    "CLOCK",
    "LIVE",
    "RESTARTED",
    "TEACH",
    "Buckets",
    "Closed",
    "Explanation",
    "Extent",
    "Kind",
    "Opened",
    "Policy",
    "Raised",
    "Results",
    "Settings",
    "States",
    "adopt",
    "advance",
    "compile_loop",
    "give_verdict",
    "is_counter",
    "mark_quiet",
    "read_history",
    "write_history",
]


def compile_loop(announce: Callable[[], None] = lambda: None) -> None:
    """Loads the compiled loops. If there are none yet, calls `announce` and compiles them."""
    states, settings, one = States.fresh(1, 1), Settings.default(1), np.ones(1)
    with announcing(announce):
        advance(states, settings, np.zeros(9, int), None, np.zeros((9, 1)))
        read_history(states, 0, settings)
        mark_quiet(states, np.zeros(1, int), settings, 0, 1)
        is_counter(np.zeros(1, int), one, True)
        write_history(states, 0, 0, 60, 0, one, one, one, one > 0, one > 0)
