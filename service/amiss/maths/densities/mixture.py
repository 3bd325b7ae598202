"""Gaussian components with full covariance: the `mixture` family, and `normal`, which is a mixture of one."""

from copy import copy
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
from scipy.special import chdtri

from amiss.errors import Unusable
from amiss.maths.checks import numbers
from amiss.maths.densities import em
from amiss.maths.densities.base import TAIL_CHANCES, Density, Fit, Recipe
from amiss.maths.densities.components import Components
from amiss.maths.densities.conditional import Conditionals
from amiss.maths.densities.moments import Moments
from amiss.maths.densities.scales import IDLE_WIDTH, Scales
from amiss.maths.densities.starts import best_start, merge_closest
from amiss.maths.progress import Progress, unwatched


class Mixture(Density):
    family = "mixture"

    def __init__(self, components: Components) -> None:
        self.components = components

    @classmethod
    def fit(cls, values: np.ndarray, recipe: Recipe, progress: Progress = unwatched) -> Fit:
        run = run_em(values, recipe, progress)
        return Fit(cls(run.components), run.converged, run.iterations)

    @classmethod
    def from_parameters(cls, parameters: dict[str, Any], width: int) -> Self:
        return cls(checked_components(parameters, width))

    def parameters(self) -> dict[str, Any]:
        return {name: getattr(self.components, name).tolist() for name in ("weights", "means", "covariances")}

    @property
    def size(self) -> int:
        d = self.components.width
        return self.components.count * (d + 1) * (d + 2) // 2

    def scores(self, values: np.ndarray) -> np.ndarray:
        return self.components.scores(values)

    def responsibilities(self, values: np.ndarray) -> np.ndarray:
        return self.components.responsibilities(values)[0]

    def marginal(self, present: np.ndarray) -> "Mixture":
        parts = self.components
        return Mixture(Components(parts.weights, parts.means[:, present], parts.covariances[:, present][:, :, present]))

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        parts = self.components
        sizes = rng.multinomial(count, parts.weights / parts.weights.sum())
        each = zip(parts.means, parts.factors, sizes, strict=True)
        return np.hstack([mean[:, None] + factor @ rng.standard_normal((len(mean), n)) for mean, factor, n in each])

    def simplified(self, count: int) -> Self:
        """The density with its closest components merged until `count` are left, as a start for EM."""
        simpler = copy(self)
        while simpler.components.count > count:
            simpler.components = merge_closest(simpler.components)
        return simpler

    def added_variance(self, scales: Scales) -> np.ndarray:
        # Counts do vary within a component, but less than its floor.
        counted = (scales.grain_variance > (1.01 * IDLE_WIDTH * scales.spread) ** 2) & (self.components.count > 1)
        return np.maximum(scales.least_variance, counted * scales.grain_variance / 2)

    def tail_scores(self, least_variance: np.ndarray) -> np.ndarray:
        records, chances = self._probe(least_variance)
        scores = self.scores(records)
        order = np.argsort(-scores)
        return np.interp(np.log(TAIL_CHANCES), np.log(np.cumsum(chances[order]) - chances[order] / 2), scores[order])

    def _probe(self, least_variance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Records (n, d) that stand for the density far into its tails, and the probability of each."""
        parts = self.components
        # Large models are dear to score, and get fewer probes.
        each = max(8, min(4096, max(256, 250_000 // parts.covariances.size)) // parts.count)
        points, chances = _standard_probes(parts.count, parts.width, each)
        factors = parts.factors - least_variance[:, None] * parts.whiteners.transpose(0, 2, 1)
        records = parts.means[:, None, :] + points @ factors.transpose(0, 2, 1)
        return records.reshape(-1, parts.width), (parts.weights[:, None] * chances).ravel()

    def expect(self, values: np.ndarray, rate: float) -> np.ndarray:
        return self._conditionals.expect(values, rate)

    @cached_property
    def _conditionals(self) -> Conditionals:
        return Conditionals(self.components)


class Normal(Mixture):
    family = "normal"

    @classmethod
    def fit(cls, values: np.ndarray, recipe: Recipe, progress: Progress = unwatched) -> Fit:
        offsets = values - recipe.scales.centre
        shift = offsets.mean(axis=0)
        offsets -= shift
        mean, covariance = recipe.scales.centre + shift, offsets.T @ offsets / len(values)
        # A lone component cannot collapse onto one of several values, so it may be narrower than their grain.
        fine = replace(recipe, scales=recipe.scales._replace(grain_variance=recipe.scales.least_variance))
        return Fit(cls(em.assemble(Moments(np.array([float(len(values))]), mean[None], covariance[None]), fine)))

    @classmethod
    def from_parameters(cls, parameters: dict[str, Any], width: int) -> Self:
        mean, covariance = numbers(parameters, "mean", (width,)), numbers(parameters, "covariance", (width, width))
        return cls(Components(np.ones(1), mean[None], _checked_matrices(covariance[None], "covariance")))

    def parameters(self) -> dict[str, Any]:
        return {"mean": self.components.means[0].tolist(), "covariance": self.components.covariances[0].tolist()}


def run_em(values: np.ndarray, recipe: Recipe, progress: Progress) -> em.Run:
    """EM from the recipe's start, or from a good one."""
    start = recipe.start.components if isinstance(recipe.start, Mixture) else best_start(values, recipe)
    return em.run(values, start, recipe, progress)


def checked_components(parameters: dict[str, Any], width: int) -> Components:
    """The components that untrusted `weights`, `means` and `covariances` describe."""
    weights = numbers(parameters, "weights", (None,), positive=True)
    if abs(weights.sum() - 1) > 1e-6:
        raise Unusable(f"`weights` must sum to 1, not {weights.sum():.9g}")
    means = numbers(parameters, "means", (len(weights), width))
    covariances = numbers(parameters, "covariances", (len(weights), width, width))
    return Components(weights, means, _checked_matrices(covariances, "covariances"))


def _checked_matrices(matrices: np.ndarray, name: str) -> np.ndarray:
    variances = matrices.diagonal(axis1=1, axis2=2)
    if ((variances < 1e-300) | (variances > 1e300)).any():
        raise Unusable(f"`{name}` must be positive definite, with variances from 1e-300 to 1e300")
    units = np.sqrt(variances[:, :, None]) * np.sqrt(variances[:, None, :])
    if (np.abs(matrices - matrices.transpose(0, 2, 1)) > 1e-8 * units).any():
        raise Unusable(f"`{name}` must be symmetric")
    if (np.abs(matrices) > 2 * units).any() or np.linalg.eigvalsh(matrices / units).min() < 1e-12:
        raise Unusable(f"`{name}` must be positive definite")
    return matrices


@lru_cache(maxsize=16)
def _standard_probes(count: int, width: int, each: int) -> tuple[np.ndarray, np.ndarray]:
    """Points (count, each, width) of standard Gaussians, at radii that crowd into the tail, and their probabilities."""
    rng = np.random.default_rng(0)
    # Each component has its own radii, so that few probes apiece still leave no stretch of the tail bare.
    depths = 4 * (np.arange(each) + (np.arange(count)[:, None] + 0.5) / count) / each
    tails = np.exp(-(depths**2))
    chances = depths * tails
    directions = rng.standard_normal((count, each, width))
    directions[:, 1::2] = -directions[:, : each - 1 : 2]
    lengths = np.sqrt(chdtri(width, tails) / (directions**2).sum(axis=2))
    return directions * lengths[:, :, None], chances / chances.sum(axis=1, keepdims=True)
