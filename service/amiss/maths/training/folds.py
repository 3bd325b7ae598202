"""Scores of records under fits that did not see them."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from amiss.maths.densities import FAMILIES
from amiss.maths.densities.base import Density, Fit, Recipe
from amiss.maths.progress import Progress

FOLDS = 5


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
    n, size = len(shuffled), served.density.size
    if n >= 50 * size:
        # With so many records to a parameter, a step or two from the served fit forgets a fold, and stays with
        # the optimum that is served, which a fresh start might miss.
        recipe = replace(recipe, start=served.density, max_iterations=1 if n >= 500 * size else 4)
    else:
        recipe = replace(recipe, max_iterations=min(max(served.iterations, 1), 60), starts=min(recipe.starts, 2))
    # A small table's fits improve quickly with each record, so less of it is held out at a time.
    folds = 2 * FOLDS if n < 1000 else FOLDS
    pieces: list[np.ndarray] = []
    for fold in split(shuffled, folds):
        pieces.append(fit_and_score(recipe, *fold)[1])
        progress(len(pieces) / folds)
    return np.concatenate(pieces)
