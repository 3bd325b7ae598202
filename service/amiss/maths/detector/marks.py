"""Verdicts and quiet times. Each is a mark on the history, which the next refit takes up."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from amiss.maths.compiling import cached_njit
from amiss.maths.detector import episodes, history, verdicts
from amiss.maths.detector.arrivals import arrival_marks
from amiss.maths.detector.compiled import OPTIONS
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
        goes_on = episode.is_firing if is_open else bool(size and episode.side and episode.onset <= extent.end)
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
    states: States, rows: np.ndarray, settings: Settings, start: ArrayLike, end: ArrayLike, quiet: bool = True
) -> None:
    """Makes these keys unlearn the records from each `start` up to its `end`, or learn them again."""
    edges, rows = np.array([start, end], float).reshape(2, -1) - [[0], [1e-3]], np.array(rows, np.int64)
    if settings.timed:
        _mark_quiet(states.fields, rows, edges, quiet)
        return
    for place, row in enumerate(rows.tolist()):
        own, arrived = arrival_marks(states.keys["clock"][row])
        met = edges[:, (edges[0] <= arrived[-1]) & (edges[1] >= arrived[0])]
        _mark_quiet(states.fields, rows[place : place + 1], np.ascontiguousarray(np.interp(met, arrived, own)), quiet)


@cached_njit(**OPTIONS)
def _mark_quiet(fields: np.ndarray, rows: np.ndarray, edges: np.ndarray, quiet: bool) -> None:
    for row in rows:
        for j in range(fields.shape[1]):
            field: Field = fields[row, j]
            held, changed = field.history, False
            for i in range(edges.shape[1] if held.width else 0):
                first, last = history.bucket_of(held, edges[0, i]), history.bucket_of(held, edges[1, i])
                for bucket in range(max(first, history.oldest(held)), min(last + 1, held.end)):
                    word = history.word_of(held, bucket)
                    if word and (word & QUIET != 0) != quiet:
                        held.buckets[history.slot_of(held, bucket)], changed = word ^ QUIET, True
                if held.count and first <= held.open_bucket <= last and (held.marks & QUIET != 0) != quiet:
                    held.marks, changed = held.marks ^ QUIET, True
            if changed:
                field.baseline.valid_until = -np.inf
                field.baseline.must_unlearn |= quiet
