"""Replays a series while someone judges each alert by the labels, within an hour's records of its closing."""

import numpy as np

from amiss.maths.detector import Closed, Opened, Settings, States, advance, give_verdict
from benchmarks.detection.replay import modes_of
from benchmarks.detection.suites import TOLERANCE, Series

_RECORDS_BETWEEN_LOOKS = 60


def openings_with_verdicts(series: Series, settings: Settings) -> np.ndarray:
    n, d = series.values.shape
    states, modes, openings = States.fresh(1, d), modes_of(series), []
    cuts = [0, *range(series.history, n, _RECORDS_BETWEEN_LOOKS), n]
    for piece in map(slice, cuts, cuts[1:]):
        values, times = series.values[piece], None if series.times is None else series.times[piece]
        for event in advance(states, settings, np.zeros(len(values), int), times, values, modes[piece]).events:
            if event.rehearsed:
                continue
            if isinstance(event, Opened):
                openings.append(piece.start + event.index)
            elif isinstance(event, Closed):
                is_real = series.labels[max(openings[-1] - TOLERANCE, 0) : openings[-1] + TOLERANCE + 1].any()
                give_verdict(states, 0, "real" if is_real else "noise", None, event.extent, is_open=False)
    return np.array(openings, int)
