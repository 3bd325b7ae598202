"""A record's score and p-value, and how far each field is from what the others imply."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from amiss.maths.detector import density, tuning
from amiss.maths.detector.compiled import clip, compiled, inlined, side_index
from amiss.maths.detector.density import PRECISION
from amiss.maths.detector.predictor import DEVIATIONS_A_SCALE
from amiss.maths.detector.reading import FARTHEST, Context, Reading
from amiss.maths.detector.state import Field, Key
from amiss.maths.detector.transform import log_slope


class Work(NamedTuple):
    errors: np.ndarray  # (d,), as are the next two
    pulls: np.ndarray
    missing: np.ndarray
    matrix: np.ndarray  # (d + 5, d + 5)


@inlined
def score(
    key: Key, fields: Sequence[Field], matrices: np.ndarray, readings: Sequence[Reading], work: Work, context: Context
) -> tuple[float, int]:
    """The negative log-likelihood, and how many fields it leaves out.

    A field in an episode is scored against the baseline that it left, and any other against its forecast.
    """
    d, absent, log_scales, scales = len(fields), 0, 0.0, 1.0
    for j in range(d):
        field, reading = fields[j], readings[j]
        if not reading.is_scored:
            work.missing[absent] = j
            absent += 1
            continue
        work.errors[j], scale = reading.error, reading.error_scale
        if field.episode.side and not field.episode.is_decoupled:
            work.errors[j] = reading.standardised / field.statistics.residual_size
            scale = field.statistics.residual_size * reading.expectation.scales[side_index(reading.standardised)]
        log_scales += log_slope(field.baseline.transform, reading.value, reading.modelled)
        scales *= scale
        if not 1e-150 < scales < 1e150:
            log_scales, scales = log_scales + math.log(scales), 1.0
    context.distance = np.nan
    if absent == d:
        return np.nan, absent
    if matrices[PRECISION, 0, 0] == 0:
        density.invert(key.density, matrices, d, work.matrix)
    log_volume = key.density.log_volume + _measure(matrices, work, absent, context)
    gaussian = (context.distance + log_volume + (d - absent) * math.log(2 * math.pi)) / 2
    return gaussian + log_scales + math.log(scales), absent


@compiled
def _measure(matrices: np.ndarray, work: Work, absent: int, context: Context) -> float:
    """Sets the distance of the fields that are not missing. Returns what leaving those out adds to the log volume."""
    log_volume = density.fill_in_missing(matrices, work.errors, work.missing, absent, work.matrix) if absent else 0.0
    context.distance = density.squared_distance(matrices, work.errors, work.pulls)
    context.deviations = density.normal_deviations(context.distance, len(work.errors) - absent)
    context.rank = density.rank_of(context.deviations)
    return log_volume


@inlined
def relate(
    fields: Sequence[Field],
    matrices: np.ndarray,
    readings: Sequence[Reading],
    work: Work,
    absent: int,
    context: Context,
) -> int:
    """Sets each reading's conditional error, after `score`. Returns how many fields the distance now leaves out.

    A field in an episode would make the others look out of place, so they are measured without it.
    """
    d, left_out = len(fields), absent
    for j in range(d):
        is_settled = not (fields[j].episode.side or fields[j].predictor.settling or fields[j].predictor.is_reset)
        readings[j].is_related = readings[j].is_scored and is_settled
        if readings[j].is_scored and not readings[j].is_related:
            work.missing[left_out] = j
            left_out += 1
    if left_out == d:
        context.distance = np.nan
    elif left_out > absent:
        _measure(matrices, work, left_out, context)
    if d == 1 or left_out == d:
        return left_out
    strongest = 0.0
    for j in range(d):
        reading, unit = readings[j], 1 / math.sqrt(matrices[PRECISION, j, j])
        if reading.is_scored:
            # The error of a field that is left out has been filled in with what the others imply.
            apart = work.pulls[j] * unit if reading.is_related else (reading.error - work.errors[j]) / unit
            reading.conditional, reading.conditional_scale = (
                clip(apart, -FARTHEST, FARTHEST),
                reading.error_scale * unit,
            )
            strongest = max(strongest, _blame_for_break(reading))
        elif reading.is_judged:
            reading.conditional = reading.error / DEVIATIONS_A_SCALE  # A new field has no relations yet.
    # Two fields are equally far from each other, so a broken relation is held against only one.
    for j in range(d if strongest > tuning.DECOUPLED else 0):
        if readings[j].is_related and _blame_for_break(readings[j]) < strongest:
            readings[j].conditional = 0.0
    return left_out


@compiled
def _blame_for_break(reading: Reading) -> float:
    """How likely it is this field that left the others. One that has plainly moved comes first."""
    return abs(reading.conditional) * reading.is_related * (1 + min(abs(reading.error), 12.0) / 24)


@inlined
def learn(key: Key, matrices: np.ndarray, work: Work, left_out: int, context: Context, false_alarm_rate: float) -> None:
    density.learn_covariance(key.density, matrices, work.errors, context.distance, work.missing[:left_out])
    records = key.density.records
    # The first records are judged on scales that are only guesses.
    if records > tuning.BLOCK // 2:
        density.learn_rank(key.density, context.rank, false_alarm_rate)
    if records % (tuning.BLOCK // 2 if records < 16 * tuning.BLOCK else 16 * tuning.BLOCK) == 0:
        density.invert(key.density, matrices, len(work.errors), work.matrix)
