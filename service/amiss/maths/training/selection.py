"""`auto`: choose a family, a number of components and a shrinkage by the likelihood of held-out records.

A few distinct clusters are fitted as the textbook does. Any other shape gets a *tiling*: many components, each shrunk
toward their average shape, that follow the records without standing for clusters.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from amiss.maths.densities.base import Density, Recipe
from amiss.maths.densities.mixture import Mixture
from amiss.maths.densities.skewed import Bend
from amiss.maths.progress import Progress
from amiss.maths.training.folds import FOLDS, fit_and_score, split

SEARCHED_RECORDS = 10_000
ENOUGH_HELD_OUT = 2000
PLAIN_FAMILIES = ("normal", "gamma", "lognormal")
CLUSTER_COUNTS = (2, 3, 4, 5, 6, 8)
FEW_CLUSTERS = 4
COARSE_TILES = 4
SHRINKAGE = 2.0
PATIENT_STEPS, PATIENT_TOLERANCE = 60, 1e-4
PATIENT_COMPONENTS = 3  # more seldom stand for clusters, and take EM long to settle
LEAST_GAIN = 0.005  # nats a record
# Components × fields² sets the cost of scoring and the size of the document.
LARGEST_MODEL = 50_000


class Choice(NamedTuple):
    recipe: Recipe
    head_start: Density | None  # the optimum that won, for the final fit to refine
    report: dict[str, Any]  # the document's `selection`


class Trial(NamedTuple):
    recipe: Recipe
    densities: tuple[Density, ...]  # one for each fold
    scores: np.ndarray  # held out
    mean: float

    def __str__(self) -> str:
        count = f" with {self.recipe.components} components" if self.recipe.components > 1 else ""
        return self.recipe.family + count + (" (shrunken)" if self.recipe.shrinkage else "")


def select(shuffled: np.ndarray, base: Recipe, most_tiles: int, progress: Progress) -> Choice:
    """The winner on (n, d) values in random order. `base.family` is "auto", or a family that has components."""
    # All candidates get the mixtures' floor, or a plain one would win by being a spike on a field that seldom varies.
    even = base.scales._replace(least_variance=base.scales.grain_variance)
    search = _Search(shuffled[:SEARCHED_RECORDS], replace(base, scales=even), most_tiles)
    families = [base.family]
    if base.family == "auto":
        # A point mass would make the flags depend on the units, so idle zeros are left to the mixtures.
        for family in PLAIN_FAMILIES if shuffled.min() > 0 else ["normal"]:
            search.attempt(family, 1)
        families = ["mixture", "skewed"] if Bend.fit(shuffled, base.scales).knees.any() else ["mixture"]

    for done, family in enumerate(families, start=1):
        if not (search.count_clusters(family) and search.ample):
            search.tile(family)
        search.merge_clusters(family)
        progress(done / len(families))

    trials, best = list(search.trials.values()), search.best()
    winner = _simplest_good_enough(trials, best)
    report = _report(trials, winner, best)
    if rival := search.patient_rival(winner):
        close = f"{rival} was close to {winner}, and clearly did better on {len(rival.scores):,} held-out records."
        chosen = search.trials[rival.recipe.family, rival.recipe.components, 0]
        winner, report = rival, _report(trials, chosen, chosen) | {"reason": f"Of {len(trials)} candidates, {close}"}
    if winner.recipe.shrinkage:
        return Choice(replace(winner.recipe, scales=base.scales), None, report)
    patient = replace(base, family=winner.recipe.family, components=winner.recipe.components, prune=True)
    return Choice(patient, winner.densities[0], report)


class _Search:
    """Candidates tried on the same folds, each once."""

    def __init__(self, values: np.ndarray, base: Recipe, most_tiles: int) -> None:
        self.values, self.base = values, base
        self.trials: dict[tuple[str, int, float], Trial] = {}
        n, d = values.shape
        self.folds = list(islice(split(values), ceil(FOLDS * ENOUGH_HELD_OUT / n)))
        self.most_tiles = max(min(most_tiles, n // 20, max(LARGEST_MODEL // d**2, COARSE_TILES)), 1)
        self.ample = n >= 50 * (d + 1) * (d + 2)  # so gains do not end for want of records
        # Without shrinkage, a component needs about two records for each of its parameters.
        self.cluster_counts = [count for count in CLUSTER_COUNTS if count * (10 + (d + 1) * (d + 2)) <= n]

    def best(self) -> Trial:
        return min(self.trials.values(), key=lambda trial: trial.mean)

    def attempt(self, family: str, components: int, shrinkage: float = 0) -> float:
        """A candidate's mean held-out score."""
        if (self.base.family, family, components) == ("auto", "mixture", 1):
            family = "normal"
        if (family, components, shrinkage) not in self.trials:
            recipe = replace(self.base, family=family, components=components, shrinkage=shrinkage, prune=True, starts=1)
            steps = min(4 if shrinkage else 20, recipe.max_iterations)
            recipe = replace(recipe, max_iterations=steps, tolerance=0.01)
            self.trials[family, components, shrinkage] = _cross_validate(recipe, self.folds, [None] * len(self.folds))
        return self.trials[family, components, shrinkage].mean

    def patient_rival(self, winner: Trial) -> Trial | None:
        """The fit with one more component, if it came close and clearly wins with more steps, on every fold.

        Where components overlap, the gain is small and EM finds it slowly, so the quick trials miss it.
        """
        family, count = "skewed" if winner.recipe.family == "skewed" else "mixture", winner.recipe.components + 1
        rival = self.trials.get((family, count, 0))
        if not rival or winner.recipe.shrinkage or count > PATIENT_COMPONENTS or rival.mean > winner.mean + LEAST_GAIN:
            return None
        steps = min(PATIENT_STEPS, self.base.max_iterations)
        recipes = [replace(each.recipe, max_iterations=steps, tolerance=PATIENT_TOLERANCE) for each in (rival, winner)]
        # Most such rivals do not even fit their own records much better, which one fit shows.
        (more, better), (fewer, worse) = (
            fit_and_score(replace(recipe, start=each.densities[0]), self.values, self.values)
            for recipe, each in zip(recipes, (rival, winner), strict=True)
        )
        if worse.sum() - better.sum() < 6 + 2 * (more.size - fewer.size):
            return None
        folds = list(split(self.values))
        rival, winner = (_cross_validate(recipe, folds, [None] * len(folds)) for recipe in recipes)
        return rival if _clearly_beats(rival, winner) else None

    def count_clusters(self, family: str) -> bool:
        """Try 1, 2, 3, ... textbook components, and say whether the gains came to an end."""
        best, failures = self.attempt(family, 1), 0
        for count in self.cluster_counts:
            mean = self.attempt(family, count)
            plain = min(trial.mean for trial in self.trials.values() if trial.recipe.components == 1)
            # A gain counts only if another like it would put the mixture ahead of the plain families.
            gained = best - mean > LEAST_GAIN + max(mean - plain, 0)
            best, failures = min(best, mean), 0 if gained else failures + 1
            if failures == 2:
                return True
        return False

    def merge_clusters(self, family: str) -> None:
        """Retry fewer components, from the best fit's own: k-means may have needed extra ones to find every cluster."""
        best = leader = self.best()
        if best.recipe.family != family or best.recipe.shrinkage:
            return
        for count in (count for count in CLUSTER_COUNTS[::-1] if count < best.recipe.components):
            fresh = self.trials[family, count, 0]
            if _clearly_beats(best, fresh):
                starts = [density.simplified(count) for density in leader.densities if isinstance(density, Mixture)]
                merged = _cross_validate(fresh.recipe, self.folds, starts)
                self.trials[family, count, 0] = min(fresh, merged, key=lambda trial: trial.mean)
            leader = self.trials[family, count, 0]
            if _clearly_beats(best, leader):
                return

    def tile(self, family: str) -> None:
        """Try a few shrunken components, and if they do better than one, as many as the records allow."""
        one = self.attempt(family, 1, SHRINKAGE)
        if self.attempt(family, min(COARSE_TILES, self.most_tiles), SHRINKAGE) < one - LEAST_GAIN:
            self.attempt(family, self.most_tiles, SHRINKAGE)


def _cross_validate(
    recipe: Recipe, folds: list[tuple[np.ndarray, np.ndarray]], starts: Sequence[Density | None]
) -> Trial:
    fits = (fit_and_score(replace(recipe, start=start), *fold) for start, fold in zip(starts, folds, strict=True))
    densities, pieces = zip(*fits, strict=True)
    scores = np.concatenate(pieces)
    # One wild record must not decide.
    scores = np.minimum(scores, np.sort(scores)[len(scores) * 9 // 10] + 50)
    return Trial(recipe, densities, scores, float(scores.mean()))


def _simplest_good_enough(trials: list[Trial], best: Trial) -> Trial:
    """The simplest textbook fit that is not clearly beaten, or else the best."""
    textbook = [trial for trial in trials if not trial.recipe.shrinkage]
    plain = [trial for trial in textbook if trial.recipe.family in PLAIN_FAMILIES]
    for trial in sorted(textbook, key=_complexity):
        if not any(_clearly_beats(rival, trial) for rival in [best, *plain]):
            return trial
    return best


def _complexity(trial: Trial) -> tuple[bool, int, bool, float]:
    recipe = trial.recipe
    return recipe.family == "skewed", recipe.components, recipe.family != "normal", trial.mean


def _clearly_beats(rival: Trial, trial: Trial) -> bool:
    gains = trial.scores - rival.scores
    if trial.recipe.family in PLAIN_FAMILIES and rival.recipe.family in PLAIN_FAMILIES:
        # A nat for each correlation: that the fields show none is no reason to give up watching for one.
        return gains.sum() > 3 + max(trial.densities[0].size - rival.densities[0].size, 0)
    # Two standard errors; but a few outlying records can make those so wide that a real loss would pass.
    # Many components are hardly a simple account of the data, and are forgiven less.
    forgivable = 0.03 if trial.recipe.components <= FEW_CLUSTERS else 0.01
    return gains.sum() > 3 + min(2 * gains.std() * np.sqrt(len(gains)), forgivable * len(gains))


def _report(trials: list[Trial], winner: Trial, best: Trial) -> dict[str, Any]:
    held_out = len(winner.scores)
    reason = f"Of {len(trials)} candidates, {winner} gave {held_out:,} held-out records the highest likelihood."
    if winner is not best:
        reason = (
            f"Of {len(trials)} candidates, {winner} is the simplest that did as well as the best on {held_out:,} "
            f"held-out records: {best} led by {winner.mean - best.mean:.2g} nats a record, which is within chance."
        )
    candidates = [
        {
            "family": trial.recipe.family,
            "components": trial.recipe.components,
            "shrinkage": trial.recipe.shrinkage,
            "held_out_score": round(trial.mean, 4),
            "chosen": trial is winner,
        }
        for trial in sorted(trials, key=lambda trial: trial.mean)
    ]
    return {"reason": reason, "held_out_records": held_out, "candidates": candidates}
