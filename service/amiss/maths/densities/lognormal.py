"""The lognormal family: each field's logarithm is normal, with mean `mu` and deviation `sigma`."""

from typing import Any, Self

import numpy as np
from scipy.special import ndtri

from amiss.maths.checks import numbers
from amiss.maths.densities.base import LOG_2PI, Fit, Recipe
from amiss.maths.densities.independent import Independent
from amiss.maths.progress import Progress, unwatched


class Lognormal(Independent):
    family = "lognormal"
    scored_with = ("_mu", "_sigma", "_constant")

    def __init__(self, mu: np.ndarray, sigma: np.ndarray) -> None:
        super().__init__(mu=mu, sigma=sigma)
        self._mu, self._sigma = mu[:, None], sigma[:, None]
        self._constant = np.log(self._sigma) + LOG_2PI / 2

    @classmethod
    def ruled_out(cls, values: np.ndarray, recipe: Recipe) -> tuple[np.ndarray, str]:
        return values <= 0, "a lognormal needs values above 0; use family `auto`, or `gamma` for idle zeros"

    @classmethod
    def fit(cls, values: np.ndarray, recipe: Recipe, progress: Progress = unwatched) -> Fit:
        logs = np.log(values)
        first = logs[0].copy()
        logs -= first
        least = np.maximum(np.sqrt(recipe.scales.least_variance) / values.max(axis=0), 1e-14)
        return Fit(cls(first + logs.mean(axis=0), np.maximum(logs.std(axis=0), least)))

    @classmethod
    def from_parameters(cls, parameters: dict[str, Any], width: int) -> Self:
        return cls(numbers(parameters, "mu", (width,)), numbers(parameters, "sigma", (width,), positive=True))

    @property
    def deviations(self) -> np.ndarray:
        return (np.exp(self._mu + self._sigma**2) * self._sigma)[:, 0]

    def field_scores(self, columns: np.ndarray) -> np.ndarray:
        logs = np.log(columns)
        return self._half_squares(logs) + logs + self._constant

    def surprises(self, columns: np.ndarray) -> np.ndarray:
        return self._half_squares(np.log(columns))

    def quantiles(self, levels: np.ndarray) -> np.ndarray:
        return np.exp(self._mu + self._sigma * ndtri(levels))

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return rng.lognormal(self._mu, self._sigma, (self._width, count))

    def _half_squares(self, logs: np.ndarray) -> np.ndarray:
        return np.square((logs - self._mu) / self._sigma) / 2
