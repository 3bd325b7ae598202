"""Keys that start warm: from a peer, or from a history that is written for them."""

from collections.abc import Sequence

import numpy as np

from amiss.maths.compiling import cached_njit
from amiss.maths.detector import history as buckets
from amiss.maths.detector.compiled import OPTIONS
from amiss.maths.detector.history import ESTIMATED, INCIDENT, KIND, NOISE, ORDINARY, USUAL_WIDTH, History
from amiss.maths.detector.state import Field
from amiss.maths.detector.states import States
from amiss.maths.detector.transform import forward

_LEAST_DIFFERENCE = 0.1  # Of the level. Even peers that are all alike may have a newcomer that is not.


@np.errstate(all="ignore")
def adopt(states: States, row: int, peer_rows: Sequence[int] | np.ndarray) -> None:
    """Starts a fresh key from the most ordinary of these warm keys."""
    levels, units = (
        states.fields["statistics"]["level_value"][peer_rows],
        states.fields["baseline"]["height_unit"][peer_rows],
    )
    apart = np.abs(levels - np.median(levels, axis=0)) / np.maximum(units, 1e-300)
    chosen = int(np.lexsort((apart.sum(axis=1), states.alerting[peer_rows]))[0])
    state = states.take([peer_rows[chosen]])
    keys, fields = state.keys, state.fields[0]
    step = keys["clock"]["step"].copy()
    keys["learned"] = keys["alert"] = keys["clock"] = 0
    keys["is_borrowed"], keys["clock"]["step"] = True, step
    keys["seed"] = states.keys["seed"][row]
    fields["verdicts"] = fields["counter"]["has_sample"] = fields["counter"]["has_fallen"] = 0
    for name in (
        "side",
        "is_firing",
        "is_stuck",
        "is_decoupled",
        "is_confirmed",
        "is_returning",
        "extent",
        "smoothed",
    ):
        fields["episode"][name] = 0
    for name in (
        "recent",
        "earlier",
        "last_bucket",
        "last_extremes",
        "hour_mean",
        "long_mean",
        "mean_height",
        "latest",
    ):
        fields["statistics"][name] = 0
    fields["peaks"]["block"] = fields["peaks"]["pending"] = fields["predictor"]["repeats"] = 0
    fields["predictor"]["time"], fields["baseline"]["former_side"] = np.inf, 0
    # Peers differ, so the newcomer may be as far from this one as they are from each other, until it has shown its own.
    differences = np.sqrt(
        2 * np.median((levels - levels[chosen]) ** 2, axis=0) + (_LEAST_DIFFERENCE * levels[chosen]) ** 2
    )
    for field, level, difference in zip(fields, levels[chosen], differences, strict=True):
        _detach_from_peer(field, level, difference)
    states.put([row], state)


def _detach_from_peer(field: Field, level: float, difference: float) -> None:
    history, transform = field.history, field.baseline.transform
    if history.width:
        history.count, history.own_from = 0, np.inf
        history.buckets[history.buckets & KIND == NOISE] += INCIDENT - NOISE
        field.baseline.valid_until = -np.inf
    if field.baseline.is_fitted:
        field.level.uncertainty = forward(transform, level + difference) - forward(transform, level)


def write_history(
    states: States,
    row: int,
    field: int,
    width: float,
    first_time: float,
    mean: np.ndarray,
    least: np.ndarray,
    most: np.ndarray,
    estimated: np.ndarray,
    incident: np.ndarray,
    quiet: np.ndarray | bool = False,
) -> None:
    """Replaces a field's buckets by these, `width` seconds apart. The arrays are (n,), with NaN for no bucket.

    The first bucket holds `first_time`, in its middle if it is wider than ten minutes. The next record refits.
    """
    held: Field = states.fields[row, field]
    history, present = held.history, ~np.isnan(mean)
    if not present.any():
        return
    history.buckets[:] = history.count = 0
    history.width, history.offset = width, first_time % width - width / 2 if width > USUAL_WIDTH else 0.0
    history.origin, history.position = np.median(mean[present]).clip(-1e37, 1e37), 0.5
    history.first = history.end = buckets.bucket_of(history, first_time)
    history.last_learned = history.first + len(mean)
    history.own_from = history.regime_from = history.accepted_time = held.baseline.valid_until = -np.inf
    marks = (np.where(estimated, ESTIMATED, np.where(incident, INCIDENT, ORDINARY)) | buckets.QUIET * quiet) * present
    _store_all(states.fields[row, field : field + 1], np.array([mean, least, most], float).clip(-1e37, 1e37), marks)


@cached_njit(**OPTIONS)
def _store_all(fields: Sequence[Field], values: np.ndarray, marks: np.ndarray) -> None:
    history: History = fields[0].history
    first = history.first
    for i in range(len(marks)):
        if marks[i]:
            buckets.store(
                history, first + i, buckets.pack(history.origin, values[0, i], values[1, i], values[2, i], marks[i])
            )
