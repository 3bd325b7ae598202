"""What the families that fit each field on its own have in common."""

from abc import abstractmethod
from functools import lru_cache
from typing import Any, ClassVar, Self

import numpy as np

from amiss.maths.blocks import in_blocks
from amiss.maths.densities.base import SCORE_CAP, TAIL_CHANCES, Density


class Independent(Density):
    """A product of one density a field. Inside, records are columns, and each parameter is (d, 1)."""

    scored_with: ClassVar[tuple[str, ...]]
    """The attributes that `field_scores` reads."""

    def __init__(self, **parameters: np.ndarray) -> None:
        self._parameters = parameters
        self._width = len(next(iter(parameters.values())))
        self._last_range = np.nan, np.empty(0)
        # For a marginal, the density that it was taken from, and its fields' places there.
        self._whole: Independent | None = None
        self._places = np.arange(self._width)

    @abstractmethod
    def field_scores(self, columns: np.ndarray) -> np.ndarray:
        """Each field's negative log-likelihood, (d, n) -> (d, n). NaN or infinity where it is ruled out."""

    @abstractmethod
    def quantiles(self, levels: np.ndarray) -> np.ndarray:
        """Each field's quantiles, (q,) -> (d, q)."""

    @abstractmethod
    def surprises(self, columns: np.ndarray) -> np.ndarray:
        """How far out each value is, in nats and whatever its unit, (d, n) -> (d, n)."""

    @property
    @abstractmethod
    def deviations(self) -> np.ndarray:
        """About how widely each field varies, (d,)."""

    @property
    def size(self) -> int:
        return 2 * self._width

    def parameters(self) -> dict[str, Any]:
        return {name: value.tolist() for name, value in self._parameters.items()}

    def scores(self, values: np.ndarray) -> np.ndarray:
        return in_blocks(self._scores, values, self._width)

    def _scores(self, values: np.ndarray) -> np.ndarray:
        return np.fmin(np.add.reduce(self.field_scores(np.ascontiguousarray(values.T))), SCORE_CAP)

    def marginal(self, present: np.ndarray) -> Self:
        marginal = type(self)(**{name: value[present] for name, value in self._parameters.items()})
        # Picking rows of one simulation is much cheaper than a new one for each set of fields.
        marginal._whole, marginal._places = self._whole or self, self._places[present]
        return marginal

    def tail_scores(self, least_variance: np.ndarray) -> np.ndarray:
        table, rows = _simulation(self._whole or self), self._places
        constant = self.deviations**2 <= 1.01 * least_variance
        summed = np.zeros(len(table), dtype=np.float32)
        summed[rows[~constant]] = 1
        scores = np.sort(summed @ table) + table[rows[constant]].min(axis=1).sum()
        # Past the simulation's reach, each further nat is about e times as rare.
        seen = np.maximum(TAIL_CHANCES, 16 / len(scores))
        return scores[(len(scores) * (1 - seen)).astype(int)] + np.log(seen / TAIL_CHANCES)

    def expect(self, values: np.ndarray, rate: float) -> np.ndarray:
        expectation = np.empty((4, self._width, len(values)))
        expectation[:3] = self._range(rate)
        np.fmin(self.surprises(values.T), SCORE_CAP, out=expectation[3])
        return expectation

    def _range(self, rate: float) -> np.ndarray:
        """Each field's median, low and high, (3, d, 1). Quantiles are slow, and the rate seldom changes."""
        last_rate, quantiles = self._last_range
        if rate != last_rate:
            quantiles = self.quantiles(np.array([0.5, rate / 2, 1 - rate / 2])).T[:, :, None]
            self._last_range = rate, quantiles
        return quantiles


# Each takes megabytes, and a model may have a thousand segments.
@lru_cache(maxsize=8)
def _simulation(density: Independent) -> np.ndarray:
    """The field scores of random records, (d, many)."""
    count = int(np.clip(2**19 // len(density.deviations), 2**14, 2**17))
    return np.fmin(density.field_scores(density.draw(np.random.default_rng(0), count)), 1e4).astype(np.float32)
