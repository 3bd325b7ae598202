"""What people tell a key about its past. Each is a mark on the history, which the next refit takes up."""

from typing import Literal

import numpy as np

from amiss.maths.detector import episodes, history, verdicts
from amiss.maths.detector.arrivals import arrival_marks
from amiss.maths.detector.contract import Extent, Settings
from amiss.maths.detector.history import INCIDENT, KIND, MARKS, NOISE, QUIET, REAL
from amiss.maths.detector.state import Field
from amiss.maths.detector.states import States

Verdict = Literal["noise", "real", "normal"]


@np.errstate(all="ignore")
def give_verdict(
    states: States, row: int, verdict: Verdict, previous: Verdict | None, extent: Extent, is_open: bool
) -> None:
    """It replaces the alert's `previous` verdict. `noise` and `normal` end an open alert, with no event."""
    for j, size in enumerate(np.nan_to_num(extent.sizes).clip(-1e37, 1e37).tolist()):
        field: Field = states.fields[row, j]
        episode = field.episode
        goes_on = episode.is_announced if is_open else bool(size and episode.side and episode.onset <= extent.end)
        if not (size or goes_on):
            continue
        duration, is_real = extent.end - extent.start, verdict == "real"
        verdicts.remember(field.verdicts, extent.start, duration, size * (verdict != "normal"), is_real)
        if previous == "normal" and is_real and field.history.accepted_time >= extent.start:
            episodes.undo_changes(field, extent.start)
        kind = {"noise": NOISE, "real": REAL, "normal": INCIDENT if goes_on else NOISE}[verdict]
        history.mark(field.history, extent.start, extent.end, MARKS & ~KIND, kind, (NOISE, INCIDENT, REAL))
        field.baseline.valid_until = -np.inf
        if goes_on and verdict == "normal":
            episodes.accept(field)
        elif goes_on:
            episode.is_confirmed = is_real
    if is_open and verdict != "real":
        states.end_episodes([row])


def mark_quiet(
    states: States, rows: np.ndarray, settings: Settings, start: float, end: float, quiet: bool = True
) -> None:
    """Makes these keys unlearn the records from `start` up to `end`, or learn them again."""
    clocks = states.keys["clock"]
    if settings.timed:
        rows = rows[clocks["started"][rows] & (clocks["last_time"][rows] >= start)]
    for row in rows.tolist():
        first, last = start, end - 1e-3
        if not settings.timed:
            own, arrived = arrival_marks(clocks[row])
            if start > arrived[-1] or end <= arrived[0]:
                continue
            first, last = np.interp([first, last], arrived, own)
        for field in states.fields[row]:
            if history.mark(field.history, first, last, MARKS & ~QUIET, QUIET * quiet):
                field.baseline.valid_until = -np.inf
                field.baseline.must_unlearn |= quiet
