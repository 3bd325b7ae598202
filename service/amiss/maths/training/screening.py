"""`robust`: find the anomalies that are mixed into training data.

Setting aside a normal record costs a false alarm each time that its like comes again. So a record goes only if it
is among a few that break away from the tail of the rest, and is not part of a small but dense mode or of a rare kind.
"""

from dataclasses import replace
from typing import cast

import numpy as np

from amiss.maths.densities import em
from amiss.maths.densities.base import Recipe
from amiss.maths.densities.components import Components
from amiss.maths.densities.mixture import Mixture
from amiss.maths.densities.scales import LARGEST_VALUE, Scales, measure, sample
from amiss.maths.densities.skewed import Bend
from amiss.maths.densities.starts import best_start
from amiss.maths.model.tails import FEW, count_apart
from amiss.maths.training.folds import fit_and_score, split
from amiss.maths.training.idle import apart_when_busy
from amiss.maths.training.kinds import LEAST_SUPPORT, in_rare_kinds
from amiss.maths.training.modes import FARTHEST_MODE, in_small_modes

FEWEST_RECORDS = 10  # among fewer, some record always seems apart
FEWEST_HIDDEN = 10  # a second look is also a second chance to err, and its errors are small groups
MOST_SET_ASIDE = 0.06
MOST_ROUNDS = 4
TRIMMED = 0.08
SAMPLE = 2000
# At each step the core takes in records up to this many nats past the trimming, so that it grows back over true tails.
MARGINS = (0, 0, 0, 4, 4, 4)


def find_anomalies(values: np.ndarray, scales: Scales, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Two masks, (n,), of the (n, d) records that stand apart from the rest: the anomalies, and the rare kinds."""
    aside, rare, ever_apart = np.zeros((3, len(values)), dtype=bool)
    if len(values) < FEWEST_RECORDS:
        return aside, rare
    rows, rest = np.arange(len(values)), values
    for _ in range(MOST_ROUNDS):
        when_busy = apart_when_busy(rest, scales, int(MOST_SET_ASIDE * len(rest)), seed)
        apart = when_busy | _find_in_all_fields(rest, scales, seed)
        ever_apart[rows[apart]] = True
        kinds = in_rare_kinds(rest, apart)
        rare[rows[kinds]] = True
        if not kinds.any() or np.count_nonzero(~kinds) < FEWEST_RECORDS:
            break
        # A kind may have been all that made the break, or have hidden another.
        rows, rest, apart, kinds = rows[~kinds], rest[~kinds], apart[~kinds], kinds[~kinds]
        scales = measure(rest)
    aside[rows] = apart & ~kinds
    rare &= ever_apart
    # If a kind was hiding as many anomalies, it is likelier to be some of them.
    if rare.sum() < LEAST_SUPPORT * (rare | aside).sum():
        return aside | rare, np.zeros_like(rare)
    return aside, rare


def _find_in_all_fields(values: np.ndarray, scales: Scales, seed: int) -> np.ndarray:
    apart = _find_apart(values, scales, seed)
    if apart.sum() <= FEW and (bend := Bend.fit(values, scales)).knees.any():
        # A long tail may reach as far as the anomalies do, and hide the break. Look again with it drawn in.
        bent, _ = bend.apply(values)
        hidden = _find_apart(bent, measure(bent), seed)
        if hidden.sum() >= FEWEST_HIDDEN:
            return apart | hidden
    return apart


def _find_apart(values: np.ndarray, scales: Scales, seed: int) -> np.ndarray:
    n, d = values.shape
    values = _blurred(values, scales, seed)
    count = int(np.clip(n // (50 + 10 * d), 1, 6))
    recipe = Recipe("mixture", scales, seed, components=count, shrinkage=1, prune=True, starts=1, max_iterations=8)
    learned = np.random.default_rng(seed).permutation(n)[: max(SAMPLE, 10 * d)]
    core = _fit_core(values[learned], recipe)
    suspects = _break_away(core.scores(values))
    if not suspects.any():
        return suspects

    # The core knows little of the tails, and flatters its own records: ask again, of fits that do neither.
    ordinary = learned[~suspects[learned]]
    density, held_out = _fit_plainly(values[ordinary], replace(recipe, start=Mixture(core)))
    scores = density.scores(values)
    scores[ordinary] = held_out
    apart = _break_away(scores) & suspects
    near = np.flatnonzero(apart)
    near = near[(np.abs(values[near] - scales.centre) < FARTHEST_MODE * scales.spread).all(axis=1)]
    usual = float(np.median(held_out))
    in_modes = near[in_small_modes(values[near], n, density.components, usual)]
    if not len(in_modes):
        return apart
    # The modes may have been all that made the break.
    scores[in_modes] = usual
    return _break_away(scores) & apart


def _break_away(scores: np.ndarray) -> np.ndarray:
    ordered = np.sort(scores)
    return scores > ordered[-1 - count_apart(ordered, max(int(MOST_SET_ASIDE * len(scores)), 2))]


def _blurred(values: np.ndarray, scales: Scales, seed: int) -> np.ndarray:
    """The values with a little noise, so that the steps between counts, or up from idle, do not look like breaks."""
    idle_share = (sample(values, SAMPLE, seed) == scales.centre).mean(axis=0)
    # A count that is 1 now and then has a tiny spread, but its ones are no glitches.
    reach = scales.spread.copy()
    for field in np.flatnonzero((idle_share > 0.9) & (reach < 1)):
        if np.count_nonzero(np.abs(values[:, field] - scales.centre[field]) == 1) > 1:
            reach[field] = 1
    blurred = np.random.default_rng(seed).standard_normal(values.shape)
    blurred *= np.maximum(1.5 * np.sqrt(scales.grain_variance), 0.7 * idle_share**2 * reach)
    blurred += values
    return np.clip(blurred, -LARGEST_VALUE, LARGEST_VALUE, out=blurred)


def _fit_core(values: np.ndarray, recipe: Recipe) -> Components:
    """A mixture fitted at each step to all but the least likely records, so that anomalies cannot draw it out."""
    core = best_start(values, recipe)
    kept = len(values) - int(np.ceil(TRIMMED * len(values)))
    for margin in MARGINS:
        # A tiny component on a few anomalies would make them look likely.
        large = core.weights > 0.01
        core = Components(core.weights[large], core.means[large], core.covariances[large])
        scores = core.scores(values)
        core, _ = em.step(values[scores <= np.partition(scores, kept - 1)[kept - 1] + margin], core, recipe)
    return core


def _fit_plainly(shuffled: np.ndarray, recipe: Recipe) -> tuple[Mixture, np.ndarray]:
    """The fewest components that fit about as well as the recipe's, and the records' held-out scores.

    Narrow components at the edge of the data would make a smooth tail look like a cliff.
    """
    fits = []
    fewer = [replace(recipe, components=count, start=None) for count in range(1, min(recipe.components, 4))]
    for candidate in [*fewer, recipe]:
        densities, pieces = zip(*(fit_and_score(candidate, *fold) for fold in split(shuffled, 3)), strict=True)
        fits.append((cast(Mixture, densities[0]), np.concatenate(pieces)))
    good_enough = min(scores.mean() for _, scores in fits) + 0.2
    return next(fit for fit in fits if fit[1].mean() <= good_enough)
