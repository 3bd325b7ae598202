"""The `skewed` family: a Gaussian mixture over fields whose long tails have been drawn in.

A field with a `knee` above 0 becomes z = knee · asinh((x − origin) / knee): itself near the origin, and a logarithm
far from it, on either side. A field with a knee of 0 stays as it is. The score is still the negative log-likelihood
of x: the mixture's score of z, plus ln cosh(z / knee) for each bent field.
"""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from amiss.errors import Unusable
from amiss.maths.blocks import in_blocks
from amiss.maths.checks import numbers
from amiss.maths.densities.base import SCORE_CAP, Fit, Recipe
from amiss.maths.densities.components import Components
from amiss.maths.densities.mixture import Mixture, checked_components, run_em
from amiss.maths.densities.scales import Scales, measure, sample
from amiss.maths.progress import Progress, unwatched


def bend(columns: np.ndarray, origins: np.ndarray, knees: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Values on the new scale, and what that adds to the score of each."""
    ratios = (columns - origins) / knees
    return np.arcsinh(ratios) * knees, np.log1p(ratios * ratios) / 2


class Bend:
    """The change of scale. `origins` and `knees` are (d,)."""

    def __init__(self, origins: np.ndarray, knees: np.ndarray) -> None:
        self.origins, self.knees = origins, knees
        self.fields = np.flatnonzero(knees)
        self._origins, self._knees = origins[self.fields, None], knees[self.fields, None]

    @classmethod
    def fit(cls, values: np.ndarray, scales: Scales) -> Self:
        """Bend each clearly skewed field at about its median, counted from the end of its short tail."""
        few = sample(values, 3000, seed=0)
        points = scales.standardise(few)
        points -= points.mean(axis=0)
        squares = points * points
        skewness = (squares * points).mean(axis=0) / np.maximum(squares.mean(axis=0), 1e-12) ** 1.5
        # A long tail of a few steps, as in a 0/1 field, is not worth drawing in.
        bent = (np.abs(skewness) > 1) & (scales.spread**2 > 10 * scales.grain_variance)
        lowest, highest = np.sort(few, axis=0)[[len(few) // 500, -1 - len(few) // 500]]
        origins = np.where(skewness > 0, lowest, highest)
        knees = np.maximum(np.abs(scales.centre - origins), 0.1 * scales.spread)
        return cls(origins * bent, knees * bent)

    def apply(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(n, d) values on the new scale, and what that adds to each record's score, (n,)."""
        columns = values.T.copy()
        columns[self.fields], stretches = bend(columns[self.fields], self._origins, self._knees)
        return columns.T, np.add.reduce(stretches)

    def undo(self, columns: np.ndarray) -> None:
        """Put (..., d, n) values back on the fields' own scale, in place."""
        columns[..., self.fields, :] = self._origins + np.sinh(columns[..., self.fields, :] / self._knees) * self._knees


class Skewed(Mixture):
    family = "skewed"

    def __init__(self, components: Components, bend: Bend) -> None:
        super().__init__(components)
        self.bend = bend

    @classmethod
    def fit(cls, values: np.ndarray, recipe: Recipe, progress: Progress = unwatched) -> Fit:
        bend = recipe.start.bend if isinstance(recipe.start, Skewed) else Bend.fit(values, recipe.scales)
        bent, _ = bend.apply(values)
        # The floors stay: where values crowd, near the origin, the two scales agree.
        scales = recipe.scales
        if recipe.start is None:
            centre, spread, *_ = measure(sample(bent, 2000, seed=0))
            scales = scales._replace(centre=centre, spread=spread)
        run = run_em(bent, replace(recipe, scales=scales), progress)
        return Fit(cls(run.components, bend), run.converged, run.iterations)

    @classmethod
    def from_parameters(cls, parameters: dict[str, Any], width: int) -> Self:
        origins, knees = (numbers(parameters, key, (width,)) for key in ("origins", "knees"))
        if (knees < 0).any():
            raise Unusable("`knees` must be at least 0")
        return cls(checked_components(parameters, width), Bend(origins, knees))

    def parameters(self) -> dict[str, Any]:
        return super().parameters() | {"origins": self.bend.origins.tolist(), "knees": self.bend.knees.tolist()}

    def scores(self, values: np.ndarray) -> np.ndarray:
        return in_blocks(self._scores, values, self.components.width)

    def _scores(self, values: np.ndarray) -> np.ndarray:
        bent, stretch = self.bend.apply(values)
        return np.fmin(self.components.scores(bent) + stretch, SCORE_CAP)

    def responsibilities(self, values: np.ndarray) -> np.ndarray:
        return super().responsibilities(self.bend.apply(values)[0])

    def marginal(self, present: np.ndarray) -> "Skewed":
        return Skewed(super().marginal(present).components, Bend(self.bend.origins[present], self.bend.knees[present]))

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        columns = super().draw(rng, count)
        self.bend.undo(columns)
        return columns

    def _probe(self, least_variance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        records, chances = super()._probe(least_variance)
        self.bend.undo(records.T)
        return records, chances

    def expect(self, values: np.ndarray, rate: float) -> np.ndarray:
        expectation = super().expect(self.bend.apply(values)[0], rate)
        self.bend.undo(expectation[:3])
        return expectation
