"""A rare kind of normal record, such as one route's requests, among the records that stand apart from the rest.

Such a kind may be far wider than the common records, since larger values vary more, so its density does not show it.
It is known by its shape: a bell that is clear of the rest, and that accounts for most of what stands apart.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from amiss.maths.densities.base import LOG_2PI
from amiss.maths.densities.components import Components
from amiss.maths.densities.scales import LARGEST_VALUE, Scales, measure, sample
from amiss.maths.densities.skewed import Bend, bend
from amiss.maths.training.modes import FARTHEST_MODE, groups_of, within_group

FEWEST_MEMBERS = 6
LEAST_SHARE = 0.002  # of all the records
LEAST_SUPPORT = 0.75  # of the records that stand apart
# In the group's own deviations: its distance from the rest, and that in one field alone.
LEAST_DISTANCE, LEAST_FIELD_DISTANCE = 3.5, 2
FLAT_EVIDENCE = 2.5  # nats
FARTHEST = 1e9  # spreads
SAMPLE = 3000


class _Kind(NamedTuple):
    size: int  # of the group that was found among the suspects
    members: np.ndarray  # a mask, (n,), which takes in its tail too
    direction: tuple[int, bool] | None  # if it is apart in one field only: which, and whether above


def in_rare_kinds(values: np.ndarray, apart: np.ndarray) -> np.ndarray:
    """A mask, (n,), of the (n, d) records that belong to rare kinds among those in the mask `apart`."""
    none = np.zeros(len(values), dtype=bool)
    if apart.sum() < max(FEWEST_MEMBERS, LEAST_SHARE * len(values)):
        return none
    common = values[sample(np.flatnonzero(~apart), SAMPLE, seed=0)]
    scales = measure(common)
    reach = np.minimum(FARTHEST * scales.spread, LARGEST_VALUE)
    suspects = apart & (np.abs(values - scales.centre) < reach).all(axis=1)
    values = np.clip(values, scales.centre - reach, scales.centre + reach)
    log_scale = _log_scale(common, scales)
    # Where the common records come down to 0 and stop there, no normal record is negative.
    suspects &= (values[:, (log_scale.knees > 0) & (scales.centre < 3 * scales.spread)] >= 0).all(axis=1)
    for points, usual in ((log_scale.apply(values)[0], log_scale.apply(common)[0]), (values, common)):
        kinds = list(_kinds(points, usual, suspects, values, log_scale, scales))
        # Spikes come in one field at a time, in any field and either way. Only the commonest such group counts.
        sizes = Counter[tuple[int, bool]]()
        for kind in kinds:
            if kind.direction:
                sizes[kind.direction] += kind.size
        allowed = [None, *(direction for direction, _ in sizes.most_common(1))]
        kinds = [kind for kind in kinds if kind.direction in allowed]
        if sum(kind.size for kind in kinds) >= LEAST_SUPPORT * apart.sum():
            return np.logical_or.reduce([kind.members for kind in kinds])
    return none


def _log_scale(common: np.ndarray, scales: Scales) -> Bend:
    """For the fields that are never negative, a scale that is logarithmic above their small values."""
    low = np.quantile(common, 0.005, axis=0)
    knees = np.maximum(low, np.maximum(0.1 * scales.spread, np.sqrt(2 * np.pi * scales.grain_variance)))
    return Bend(np.zeros(len(low)), knees * (low >= 0))


def _kinds(
    points: np.ndarray, usual: np.ndarray, suspects: np.ndarray, raw: np.ndarray, log_scale: Bend, scales: Scales
) -> Iterator[_Kind]:
    """`points` are all the records on one scale, and `usual` some common ones on that scale."""
    own = measure(usual)
    units = own.standardise(usual)
    covariance = (0.9 * units.T @ units / len(units) + 0.1 * np.eye(units.shape[1])) * np.outer(own.spread, own.spread)
    whitened = Components(np.ones(1), own.centre[None], covariance[None]).whiten(points)[0].T
    rows = np.flatnonzero(suspects)
    for found, group in groups_of(whitened[rows], FEWEST_MEMBERS):
        inside, way = rows[found], group.means[0]
        if len(inside) < LEAST_SHARE * len(points) or way @ way < LEAST_DISTANCE * (whitened[inside] @ way).std():
            continue
        offsets = points[inside].mean(axis=0) - own.centre
        distances = np.abs(offsets) / np.maximum(points[inside].std(axis=0), own.spread)
        fields = np.flatnonzero(distances >= LEAST_FIELD_DISTANCE)
        if not len(fields) or _is_a_fault_code(raw[inside][:, fields], scales.centre[fields], scales.spread[fields]):
            continue
        # Fields that go together are flat together by chance, so their evidence does not add up.
        if np.mean([_flatness(raw[inside, field], log_scale.knees[field]) for field in fields]) < FLAT_EVIDENCE:
            direction = (int(fields[0]), bool(offsets[fields[0]] > 0)) if len(fields) == 1 else None
            yield _Kind(len(inside), within_group(group.scores(whitened), inside, points.shape[1]), direction)


def _is_a_fault_code(values: np.ndarray, centre: np.ndarray, spread: np.ndarray) -> bool:
    """Whether (m, d) values repeat one absurd value in every field."""
    return bool(((values.std(axis=0) < spread) & (np.abs(values[0] - centre) > FARTHEST_MODE * spread)).all())


def _flatness(column: np.ndarray, knee: np.ndarray) -> float:
    """By how many nats the values are likelier spread evenly over a range, as scatter is, than in a bell."""
    count = len(column)
    # Among a few different values, such as counts, every shape has sharp ends.
    if len(np.unique(column)) < min(count / 2 + 1, 30):
        return 0.0
    on_scales = [(column, np.zeros(1)), *([bend(column, np.zeros(1), knee)] if knee else [])]
    flat = min(np.log(np.ptp(points) * (count + 1) / (count - 1)) + stretch.mean() for points, stretch in on_scales)
    bell = min(np.log(points.std()) + (1 + LOG_2PI) / 2 + stretch.mean() for points, stretch in on_scales)
    return count * (bell - flat)
