"""Hands a batch to the loop, refits the keys that ask for it, and turns what comes back into results and events."""

from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import Any

import numpy as np

from amiss.maths.compiling import plain
from amiss.maths.detector import alarms, loop, scoring
from amiss.maths.detector.alerts import EXTENT, Result
from amiss.maths.detector.arrivals import LIVE
from amiss.maths.detector.baseline import Expectation
from amiss.maths.detector.calendar import calendars
from amiss.maths.detector.classifier import FIRST_UNITS, SECOND_UNITS
from amiss.maths.detector.contract import Closed, Extent, Opened, Raised, Results, Settings
from amiss.maths.detector.features import FEATURES
from amiss.maths.detector.grid import Grid
from amiss.maths.detector.reading import Context, Reading
from amiss.maths.detector.refit import refit_keys
from amiss.maths.detector.state import EXPECTED, HIGH, LOW, VALUE, Reason, Severity
from amiss.maths.detector.states import States, shares

_NOTHING = np.empty(0)
_RECORDS_AT_A_TIME = 4096  # The loop passes over those that are left after each refit.
_FIELDS_REFITTED_AT_A_TIME = 64
_BY_RECORD = ("score", "p_value", "flag", "warming_up", "late", "partial", "alerting")


@np.errstate(all="ignore")  # As compiled code does.
def advance(
    states: States,
    settings: Settings,
    rows: np.ndarray,
    times: np.ndarray | None,
    values: np.ndarray,
    modes: int | np.ndarray = LIVE,
    policies: np.ndarray | None = None,
    *,
    model_p_values: np.ndarray | None = None,
    allowed: np.ndarray | None = None,
    pause: Callable[[], object] | None = None,
    work: loop.Work | None = None,
) -> Results:
    """Judges and learns `values` (n, d) of the keys `rows` (n,), in order. `policies` (k,) picks each key's policy.

    Without `settings.timed`, any `times` are of arrival, and only date the charts. Under a followed model, `allowed`
    (n,) says which records may alert. `pause` is called between groups of refits.
    """
    n, d = values.shape
    rows = plain(rows, np.int64)
    # Compiled code checks no bounds.
    if d != states.width or len(rows) != n or (n and not 0 <= rows.min() <= rows.max() < len(states)):
        raise ValueError("the records do not fit the states")
    if (settings.timed or times is not None) and (times is None or len(times) != n):
        raise ValueError("the settings need a time for each record")
    if settings.follows_model and (model_p_values is None or len(model_p_values) != n):
        raise ValueError("the settings need a model's p-value for each record")
    records = loop.Records(
        rows,
        plain(_NOTHING if times is None else times),
        plain(values),
        np.full(n, modes, np.uint8),
        np.zeros(n, np.int64) if policies is None else policies[rows].astype(np.int64),
        plain(_NOTHING if model_p_values is None else model_p_values),
        np.ones(n, bool) if allowed is None else plain(allowed, bool),
    )
    judged = 1 if settings.follows_model else d
    results, shown = np.zeros(n, Result.dtype), np.zeros((EXTENT + 1, n, d))
    arrays, work = (states.keys, states.fields, states.matrices), work or _shared_work(judged)
    for first in range(0, n, _RECORDS_AT_A_TIME):
        indices = np.arange(first, min(first + _RECORDS_AT_A_TIME, n))
        while left := loop.run(arrays, settings.packed, records, indices, work, results, shown):
            indices = indices[:left]
            due = rows[indices[:1]] if len(states) == 1 else np.unique(rows[indices])
            for start in range(0, len(due), step := _FIELDS_REFITTED_AT_A_TIME // d + 1):
                refit(states, settings, due[start : start + step])
                if pause and start + step < len(due):
                    pause()
    by_record: list[Any] = [results[name] for name in _BY_RECORD]
    events = list(_events(results, shown, rows, settings.timed))
    return Results(*by_record, shown[VALUE], shown[EXPECTED], shown[LOW], shown[HIGH], events)  # type: ignore[call-arg]


def refit(states: States, settings: Settings, rows: np.ndarray) -> np.ndarray:
    """Refits these keys' fields that are due. Returns the last one's grid, which lasts until the next call."""
    judged, room = 1 if settings.follows_model else states.width, _room()
    refit_keys(
        states.keys,
        states.fields,
        states.matrices,
        rows,
        calendars(settings, states.keys["refit_time"][rows]),
        judged,
        room,
    )
    return room[0]


def work_for(d: int, log_rows: int = 0) -> loop.Work:
    """Room for the loop. With a feature_log, it also writes down what it asks the classifier."""
    single: list[Any] = [np.zeros(count, kind.dtype) for count, kind in ((d, Reading), (1, Context), (1, Expectation))]
    return loop.Work(
        single[0],
        single[1],
        single[2],
        scoring.Work(np.zeros(d), np.zeros(d), np.zeros(d, np.int64), np.zeros((d + 5, d + 5))),
        alarms.Work(
            np.zeros(len(FEATURES), np.float32),
            np.zeros(FIRST_UNITS + SECOND_UNITS, np.float32),
            np.zeros((log_rows, alarms.LOG_COLUMNS), np.float32),
            np.zeros(1, np.int64),
        ),
    )


# The loops hold the interpreter's lock and keep nothing in their room, so one serves every caller.
_shared_work = lru_cache(16)(work_for)


@cache
def _room() -> tuple[np.ndarray, np.ndarray]:
    return np.zeros(1, Grid.dtype), np.zeros(1, Expectation.dtype)


def _events(
    results: np.ndarray, shown: np.ndarray, rows: np.ndarray, timed: bool
) -> Iterator[Opened | Raised | Closed]:
    for index in (results["closed"] | results["severity"]).nonzero()[0].tolist():
        result: Result = results[index]
        key, reason, severity = int(rows[index]), _name(Reason(result.closed)), _name(Severity(result.severity))
        if result.closed:
            extent = Extent(float(result.onset), float(result.ended), shown[EXTENT, index].copy())
            yield Closed(index, key, reason, extent.end if timed else np.nan, extent, bool(result.closed_rehearsal))
        if result.opened:
            value, expected, low, high, blame, stuck = shown[:EXTENT, index].copy()
            yield Opened(
                index, key, severity, value, expected, low, high, shares(blame), stuck > 0, bool(result.is_rehearsal)
            )
        elif result.severity:
            yield Raised(index, key, severity, bool(result.is_rehearsal))


def _name(member: Reason | Severity) -> Any:
    return member.name.lower()
