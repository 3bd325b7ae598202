"""Expectation-maximisation for Gaussian components."""

from typing import NamedTuple

import numpy as np

from amiss.maths.densities.base import Recipe
from amiss.maths.densities.components import Components
from amiss.maths.densities.moments import Moments, weigh
from amiss.maths.progress import Progress, unwatched

FEWEST_MEMBERS = 3
WEAKENING = 0.2  # of the correlations in the shape that components are lent


class Run(NamedTuple):
    components: Components
    converged: bool
    iterations: int
    log_likelihood: float  # a record, before the last step


def run(values: np.ndarray, components: Components, recipe: Recipe, progress: Progress = unwatched) -> Run:
    """EM on (n, d) values, until the log-likelihood still to be gained is under the tolerance, for a record."""
    likelihood, gain = -np.inf, np.inf
    for iteration in range(1, recipe.max_iterations + 1):
        components, reached = step(values, components, recipe)
        likelihood, gain, earlier_gain = reached, abs(reached - likelihood), gain
        progress(iteration / recipe.max_iterations)
        # Gains shrink geometrically, so a small one that is nearly as large as the last means that EM is creeping.
        if gain < recipe.tolerance * max(1 - gain / max(earlier_gain, 1e-300), 0.02):
            return Run(components, True, iteration, likelihood)
    return Run(components, False, recipe.max_iterations, likelihood)


def step(values: np.ndarray, old: Components, recipe: Recipe) -> tuple[Components, float]:
    """One E and one M step: the new components, and the mean log-likelihood under the old ones."""
    moments, likelihood = weigh(values, old)
    return assemble(moments, recipe), likelihood


def assemble(moments: Moments, recipe: Recipe) -> Components:
    """Sound components from raw moments.

    Without shrinkage, a component that has more records than fields and is no spike keeps its textbook covariance.
    """
    sizes, means, covariances = moments
    if recipe.prune:
        fewest = FEWEST_MEMBERS if recipe.shrinkage else FEWEST_MEMBERS + means.shape[1]
        kept = sizes >= min(fewest, sizes.max())
        sizes, means, covariances = sizes[kept], means[kept], covariances[kept]
    weights = np.maximum(sizes, 1e-10)
    weights /= weights.sum()
    # After a huge step, rounding can leave moments that no data could have.
    deviations = np.sqrt(np.abs(covariances.diagonal(axis1=1, axis2=2)))
    bounds = deviations[:, :, None] * deviations[:, None, :]
    covariances = np.maximum(np.minimum(covariances, bounds), bounds * (2 * np.eye(means.shape[1]) - 1))
    covariances = _widen(_shrink(covariances, sizes, recipe), recipe.scales.grain_variance)
    return Components(weights, means, (covariances + covariances.transpose(0, 2, 1)) / 2)


def _shrink(covariances: np.ndarray, sizes: np.ndarray, recipe: Recipe) -> np.ndarray:
    """Lend each component some records of the average shape, with its correlations a little weakened."""
    d = covariances.shape[1]
    lent = np.maximum(recipe.shrinkage * d, d + 1 - sizes)
    if not lent.any():
        return covariances
    average = np.einsum("k,kij->ij", sizes / sizes.sum(), covariances)
    units = np.sqrt(np.maximum(average.diagonal(), recipe.scales.grain_variance))
    units = np.outer(units, units)
    widths, axes = np.linalg.eigh(average / units)
    # An exact relation between fields stays exact, given records enough to show that it is one.
    added = np.clip(100 * widths, 0, WEAKENING) if sizes.sum() > 2 * d else WEAKENING
    average = (axes * ((1 - WEAKENING) * widths + added)) @ axes.T * units
    return covariances + (lent / (lent + sizes))[:, None, None] * (average - covariances)


def _widen(covariances: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """Widen only the directions that are narrower than the (d,) floor of variances."""
    # The second bound keeps a matrix factorable when one wild record stretches it.
    units = np.sqrt(np.maximum(floor, 1e-10 * covariances.diagonal(axis1=1, axis2=2)))
    units = units[:, :, None] * units[:, None, :]
    scaled = covariances / units
    try:
        np.linalg.cholesky(scaled - np.eye(len(floor)))
    except np.linalg.LinAlgError:
        widths, axes = np.linalg.eigh(scaled)
        return covariances + (axes * np.maximum(1 - widths, 0)[:, None, :]) @ axes.transpose(0, 2, 1) * units
    return covariances
