"""Scores of records under fits that did not see them."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from amiss.maths.densities import FAMILIES
from amiss.maths.densities.base import Density, Fit, Recipe
from amiss.maths.progress import Progress

FOLDS = 5
REFIT_STEPS = 30
REFIT_TOLERANCE = 0.003  # nats a record: what is left of a fold's pull on the fit then hardly moves a rate
SAME_SCORES = 0.02  # nats: one optimum reached twice gives under 0.005, and two optima mostly over 0.1


def split(shuffled: np.ndarray, folds: int = FOLDS) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each fold of (n, d) values in random order: the records outside it, and those in it."""
    edges = np.linspace(0, len(shuffled), min(folds, len(shuffled)) + 1).astype(int)
    for first, end in pairwise(edges):
        yield np.concatenate([shuffled[:first], shuffled[end:]]), shuffled[first:end]


def fit_and_score(recipe: Recipe, seen: np.ndarray, unseen: np.ndarray) -> tuple[Density, np.ndarray]:
    """A density fitted to some records, and its scores of others."""
    density = FAMILIES[recipe.family].fit(seen, recipe).density
    return density, density.scores(unseen)


def held_out_scores(shuffled: np.ndarray, recipe: Recipe, served: Fit, progress: Progress) -> np.ndarray:
    """The records' scores, each under a fit like the served one that did not see it."""
    recipe = _refit_recipe(recipe, served, shuffled)
    # A small table's fits improve quickly with each record, so less of it is held out at a time.
    folds = 2 * FOLDS if len(shuffled) < 1000 else FOLDS
    pieces: list[np.ndarray] = []
    for fold in split(shuffled, folds):
        pieces.append(fit_and_score(recipe, *fold)[1])
        progress(len(pieces) / folds)
    return np.concatenate(pieces)


def _refit_recipe(recipe: Recipe, served: Fit, shuffled: np.ndarray) -> Recipe:
    """How to fit all but one fold of the records.

    Going on from the served fit takes a few steps, where a fresh start takes as many as the served fit did. But
    components that chance has placed stay where the fold helped to put them, and would flatter its scores.
    """
    per_parameter = len(shuffled) / served.density.size
    steps = 1 if per_parameter >= 500 else min(recipe.max_iterations, REFIT_STEPS)
    going_on = replace(recipe, start=served.density, max_iterations=steps, tolerance=REFIT_TOLERANCE)
    if per_parameter >= 50 or (not recipe.shrinkage and _has_one_optimum(going_on, shuffled)):
        return going_on
    return replace(recipe, max_iterations=min(served.iterations, 2 * REFIT_STEPS), starts=min(recipe.starts, 2))


def _has_one_optimum(going_on: Recipe, shuffled: np.ndarray) -> bool:
    """Whether a fresh start leads to the same scores."""
    fold = next(split(shuffled))
    from_served, afresh = (fit_and_score(recipe, *fold)[1] for recipe in (going_on, replace(going_on, start=None)))
    return bool(np.abs(from_served - afresh).mean() < SAME_SCORES)
