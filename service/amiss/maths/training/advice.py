"""What a caller should know about the data that a model was trained on."""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from amiss.maths.densities.scales import Scales

PERIODS = 8
MOST_NAMED = 10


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


def about_set_aside(aside: np.ndarray) -> Iterator[str]:
    """A warning if the (n,) mask holds more than a few records."""
    count, total = int(aside.sum()), len(aside)
    if count >= max(5, total / 500):
        yield (
            f"{count:,} of {total:,} records were set aside as anomalies, and their like will be flagged on top of the "
            "false-alarm rate. If they are normal, train with `robust` false."
        )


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
    names = [f"'{name}'" for name in compress(fields, chosen)]
    return ", ".join(names[:MOST_NAMED]) + (f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else "")
