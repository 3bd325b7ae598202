"""What a caller should know about the data that a model was trained on."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress

import numpy as np

from amiss.maths.densities.scales import Scales, measure
from amiss.maths.model import Model

PERIODS = 8
MOST_NAMED = 10
FAR = 20  # spreads: a rare kind of record this far out is plain, and a wild value should count for no more


def about_fields(values: np.ndarray, fields: Sequence[str], scales: Scales) -> Iterator[str]:
    """Warnings about (n, d) values in the order that they were posted."""
    n, d = values.shape
    constant = (values == values[0]).all(axis=0)
    if constant.any():
        yield f"Constant in training: {_named(fields, constant)}. Any other value is flagged, unless you `exclude` it."
    binary = ((values == 0) | (values == 1)).all(axis=0) & ~constant
    if binary.any():
        yield f"Only 0 or 1 in training: {_named(fields, binary)}. If that is a label, drop it with `exclude`."
    if n < 5 * d:
        yield f"{n:,} records are few for {d} fields, so the fit is rough. Train on more, or on fewer `fields`."
    drifting = _drifting(values, scales)
    if drifting.any():
        yield (
            f"The data drifts from its first records to its last, in {_named(fields, drifting)}. If they are in order "
            "of time, new records may not be like them, and a stream, which keeps learning, would serve better."
        )


def about_screening(aside: np.ndarray, rare: np.ndarray) -> Iterator[str]:
    """Warnings if the (n,) mask holds more than a few records, and about the indices of those of rare kinds."""
    count, total = int(aside.sum()), len(aside)
    if len(rare):
        yield (
            f"{len(rare):,} of {total:,} records, such as record {rare[len(rare) // 2]}, are far from the rest but "
            "like each other, and were kept as a rare kind of normal record. If they are anomalies, remove them."
        )
    if count >= max(5, total / 500):
        yield (
            f"{count:,} of {total:,} records were set aside as anomalies, and their like will be flagged on top of the "
            "false-alarm rate. If they are normal, train with `robust` false."
        )


def about_segments(small: Sequence[str], pooled: int, fewest: int, models: Mapping[str, Model]) -> Iterator[str]:
    """Warnings about the `small` keys, whose `pooled` records have no model of their own, and about those that do."""
    if pooled:
        named = _named([key or "(none)" for key in small], np.ones(len(small), dtype=bool))
        yield (
            f"{pooled:,} records have no segment, or one with fewer than {fewest:,} complete records: {named}. "
            "Their like will be judged by the pooled model."
        )
    if warned := [key for key, model in models.items() if model.data_warnings]:
        first = f"'{warned[0][:60]}': {models[warned[0]].data_warnings[0]}"
        yield f"{len(warned):,} of {len(models):,} segments have warnings of their own, such as {first}"


def explained_shares(values: np.ndarray, labels: np.ndarray, within: np.ndarray) -> np.ndarray:
    """The share, (d,), of each field's variance within the (n,) groups `within` that the (n,) `labels` explain.

    It is adjusted for their number, so labels that all differ explain nothing.
    """
    # On this scale a long tail counts for little, and a far group for much.
    points = np.arcsinh(measure(values).standardise(values, FAR))
    before, after = (_variance_within(points, groups) for groups in (within, within * (labels.max() + 1) + labels))
    return np.where(before > 1e-9, 1 - after / np.maximum(before, 1e-9), 0)


def _variance_within(points: np.ndarray, groups: np.ndarray) -> np.ndarray:
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    means = np.array([np.bincount(groups, column) for column in points.T]).T / sizes[:, None]
    freedom = len(points) - len(sizes)
    return np.square(points - means[groups]).sum(axis=0) / freedom if freedom else np.full(points.shape[1], np.inf)


def _drifting(values: np.ndarray, scales: Scales) -> np.ndarray:
    """Which fields owe a good part of their level or their spread to where the record stands in the table."""
    length = len(values) // PERIODS
    if length < 5:
        return np.zeros(values.shape[1], dtype=bool)
    periods = values[: length * PERIODS].reshape(PERIODS, length, -1)[:, :: length // 1000 + 1]
    points = scales.standardise(periods)
    shares = [part.mean(axis=1).var(axis=0) / (part.var(axis=(0, 1)) + 1e-12) for part in (points, np.abs(points))]
    # By chance alone the share is about 7 / records.
    return np.maximum(*shares) > max(0.1, 35 / (PERIODS * periods.shape[1]))


def _named(fields: Sequence[str], chosen: np.ndarray) -> str:
    names = [f"'{name[:60]}'" for name in compress(fields, chosen)]
    return ", ".join(names[:MOST_NAMED]) + (f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else "")
