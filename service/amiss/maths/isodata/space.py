"""The space in which distances are measured."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from amiss.errors import Unusable
from amiss.maths.compiling import cached_njit, plain
from amiss.maths.isodata.by_label import means

# Squared distances overflow soon after this.
MAX_SPAN = 1e150


@dataclass(frozen=True)
class Space:
    """The caller's points `raw` (n, d), and `points` = (raw − offset) / scale, with `offset` and `scale` (d,).

    `unit` is the length here of a distance of 1 in the options.
    """

    raw: np.ndarray
    points: np.ndarray
    offset: np.ndarray
    scale: np.ndarray
    unit: float

    @classmethod
    def of(cls, raw: np.ndarray, normalize: str | None, complement: bool | None) -> Self:
        low, high = ranges(raw)
        if (high / 2 - low / 2).max() > MAX_SPAN / 2:
            raise Unusable(f"values of one field lie over {MAX_SPAN:g} apart, so distances overflow; rescale them")
        if complement and normalize == "standard":
            raise Unusable("complement contradicts normalize=standard, which leaves the unit cube; use minmax")
        if complement and normalize != "minmax" and (low.min() < 0 or high.max() > 1):
            raise Unusable("complement needs every value between 0 and 1; add normalize=minmax")

        span = np.where(high > low, high - low, 1.0)
        unit = 1.0
        if normalize == "minmax":
            offset, scale = low, span
        elif normalize == "standard":
            deviation = ((raw - low) / span).std(axis=0) * span
            offset, scale = low, np.where(deviation > 0, deviation, 1.0)
        else:
            # Neither step rounds, so distances are the very ones that the caller would compute.
            unit = magnifier(float((high - low).max()))
            offset, scale = np.where(high > low, 0.0, low), np.full(len(low), 1 / unit)
        if complement:
            # Coding x as (x, 1 − x) stretches every distance by √2 and does nothing else.
            unit /= 2**0.5
        is_as_posted = not offset.any() and (scale == 1).all()
        return cls(raw, raw if is_as_posted else (raw - offset) / scale, offset, scale, unit)

    @classmethod
    def plain(cls, points: np.ndarray) -> Self:
        """Points that are measured as they are."""
        return cls(points, points, np.zeros(points.shape[1]), np.ones(points.shape[1]), 1.0)

    def draw(self, size: int, rng: np.random.Generator) -> np.ndarray:
        """The rows of `size` random points, or of all if they are no more."""
        n = len(self.raw)
        return np.arange(n) if n <= size else rng.choice(n, size, replace=False)

    def take(self, rows: np.ndarray) -> Self:
        """The same space with only these points."""
        return replace(self, raw=self.raw[rows], points=self.points[rows])

    def centers(self, labels: np.ndarray) -> np.ndarray:
        """Each cluster's mean (k, d), rounded as the reply will round it: what holds here holds for the caller."""
        return (means(self.raw, labels) - self.offset) / self.scale


def ranges(points: np.ndarray) -> np.ndarray:
    """Each field's least and greatest value, (2, d). NumPy is slow along an axis of few fields."""
    found = points[[0, 0]].astype(float, order="C")
    _widen(found[0], found[1], plain(points))
    return found


@cached_njit()
def _widen(low: np.ndarray, high: np.ndarray, points: np.ndarray) -> None:
    for at in range(len(points)):
        for field in range(len(low)):
            value = points[at, field]
            low[field] = value if value < low[field] else low[field]
            high[field] = value if value > high[field] else high[field]


def magnifier(span: float) -> float:
    """A power of two that brings a tiny or huge span to where squares neither underflow nor overflow."""
    exponent = max(int(np.frexp(span)[1]), -1000)
    return 2.0 ** (min(max(exponent, 0), 100) - exponent)
