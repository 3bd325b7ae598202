"""The gamma family: each field has a shape, a scale, a location, and perhaps a point mass at that location."""

from typing import Any, Self

import numpy as np
from scipy.special import digamma, gammaincinv, gammaln, zeta

from amiss.errors import Unusable
from amiss.maths.checks import numbers
from amiss.maths.compiling import cached_njit
from amiss.maths.densities.base import LOG_2PI, SCORE_CAP, Fit, Recipe
from amiss.maths.densities.independent import Independent
from amiss.maths.progress import Progress, unwatched

# From this shape on, asymptotic series are exact to rounding, while the plain formulas cancel.
LARGE_SHAPE = 1e3
# Up to this shape, the plain formula for a score is still good to about 1e-11.
PLAIN_SCORE_SHAPE = 1e4
# This share of a field's size is what rounding leaves of a difference that should be 0.
ROUNDING = 1e-13
TINY = float(np.finfo(float).tiny)


class Gamma(Independent):
    """Scored through r = (x − location) / mean, as shape · (r − 1 − ln r) + ln r + constant: stable at any shape."""

    family = "gamma"
    scored_with = ("_shape", "_location", "_mass", "_mean", "_constant", "_rounding", "_score_at_location")

    def __init__(self, shape: np.ndarray, scale: np.ndarray, location: np.ndarray, point_mass: np.ndarray) -> None:
        super().__init__(shape=shape, scale=scale, location=location, point_mass=point_mass)
        self._shape, self._scale, self._location, self._mass = (
            value[:, None].copy() for value in (shape, scale, location, point_mass)
        )
        self._mean = self._shape * self._scale
        self._constant = np.log(self._mean) + _log_normaliser(self._shape) - np.log1p(-self._mass)
        # From the geometric mean, which one wild value in training hardly moves.
        typical = self._scale * np.exp(digamma(self._shape))
        self._rounding = ROUNDING * typical + 4 * np.spacing(np.abs(self._location))
        # With no point mass, the location itself is ruled out above shape 1, and scores as its neighbour up to it.
        neighbour = np.where(self._shape > 1, np.inf, self._continuous_scores(np.full_like(self._mean, TINY)))
        self._score_at_location = np.where(self._mass > 0, -np.log(np.maximum(self._mass, TINY)), neighbour)
        self._is_plain = not (point_mass.any() or location.any() or shape.max() > PLAIN_SCORE_SHAPE)
        self._rates, self._powers = 1 / scale, shape - 1
        self._plain_constant = np.sum(gammaln(shape) + shape * np.log(scale))

    @classmethod
    def ruled_out(cls, values: np.ndarray, recipe: Recipe) -> tuple[np.ndarray, str]:
        if isinstance(recipe.location, str):
            return super().ruled_out(values, recipe)
        advice = "give a lower `location`, or `location: fit`, or use family `auto`"
        lowest = recipe.location - np.array([_rounding(column, recipe.location) for column in values.T])
        return values < lowest, f"a gamma has no values below its location, {recipe.location:g}; {advice}"

    @classmethod
    def fit(cls, values: np.ndarray, recipe: Recipe, progress: Progress = unwatched) -> Fit:
        fields = zip(values.T, recipe.scales.least_variance, strict=True)
        return Fit(cls(*np.array([_fit_field(column, least, recipe) for column, least in fields]).T))

    @classmethod
    def from_parameters(cls, parameters: dict[str, Any], width: int) -> Self:
        shape, scale = (numbers(parameters, key, (width,), positive=True) for key in ("shape", "scale"))
        optional = {"location": [0] * width, "point_mass": [0] * width} | parameters
        location, point_mass = (numbers(optional, key, (width,)) for key in ("location", "point_mass"))
        if ((point_mass < 0) | (point_mass >= 1)).any():
            raise Unusable("`point_mass` must be at least 0 and below 1")
        if (np.abs(np.log(shape) + np.log(scale)) > 700).any():
            raise Unusable("`shape` times `scale` must be between 1e-304 and 1e304")
        return cls(shape, scale, location, point_mass)

    def parameters(self) -> dict[str, Any]:
        parameters = super().parameters()
        if not self._mass.any():
            del parameters["point_mass"]
        return parameters

    @property
    def deviations(self) -> np.ndarray:
        return (np.sqrt(self._shape) * self._scale)[:, 0]

    def _scores(self, values: np.ndarray) -> np.ndarray:
        if not self._is_plain:
            return super()._scores(values)
        # The textbook formula is a third of the work, since matrix products sum it over the fields.
        scores = values @ self._rates - np.log(values) @ self._powers + self._plain_constant
        usual = np.abs(scores) < SCORE_CAP
        if not usual.all():
            scores[~usual] = super()._scores(values[~usual])
        return scores

    def field_scores(self, columns: np.ndarray) -> np.ndarray:
        ratios = self._ratios(columns)
        if ratios.min() > 0:
            return self._continuous_scores(ratios)
        # Logarithms of 0 are slow, and idle fields are full of them.
        idle = ratios == 0
        return np.where(idle, self._score_at_location, self._continuous_scores(ratios + idle))

    def _ratios(self, columns: np.ndarray) -> np.ndarray:
        """r, which is 0 within rounding of the location. Above it, that takes a point mass: a gamma has such values."""
        ratios = columns - self._location
        if (ratios <= self._rounding).any():
            ratios[(ratios >= -self._rounding) & (ratios <= self._rounding * (self._mass > 0))] = 0
        ratios /= self._mean
        return ratios

    def _continuous_scores(self, ratios: np.ndarray) -> np.ndarray:
        logs = np.log(ratios)
        scores = ratios - 1
        scores -= logs
        scores *= self._shape
        scores += logs
        scores += self._constant
        return scores

    def surprises(self, columns: np.ndarray) -> np.ndarray:
        return _surprises(np.ascontiguousarray(self._ratios(columns)), self._shape, self._mass, self._score_at_location)

    def quantiles(self, levels: np.ndarray) -> np.ndarray:
        busy_levels = np.maximum(levels - self._mass, 0) / (1 - self._mass)
        return self._location + self._scale * gammaincinv(self._shape, busy_levels)

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        size = self._width, count
        return self._location + rng.gamma(self._shape, self._scale, size) * (rng.random(size) >= self._mass)


def _log_normaliser(shape: np.ndarray) -> np.ndarray:
    """ln Γ(k) + k − k ln k."""
    small, large = np.minimum(shape, LARGE_SHAPE), np.maximum(shape, LARGE_SHAPE)
    stirling = (LOG_2PI - np.log(large)) / 2 + (1 - (1 / large) ** 2 / 30) / 12 / large
    return np.where(shape < LARGE_SHAPE, gammaln(small) + small - small * np.log(small), stirling)


def _rounding(column: np.ndarray, location: float) -> float:
    """How far from the location rounding may have left an idle value. With none at it or below, a gamma needs none."""
    above = column[column > location] - location
    if len(above) == len(column):
        return 0.0
    size = np.quantile(above, 0.9, method="lower") if len(above) else 0.0
    return ROUNDING * size + 4 * np.spacing(abs(location))


def _fit_field(column: np.ndarray, least_variance: float, recipe: Recipe) -> tuple[float, float, float, float]:
    """Shape, scale, location and point mass."""
    location = _fit_location(column, least_variance, recipe) if recipe.location == "fit" else float(recipe.location)
    busy = column[column > location + _rounding(column, location)] - location
    if not len(busy) or busy.mean() < 1e-300:
        # Always idle so far: any other value should be a great surprise.
        return 1.0, np.sqrt(least_variance), location, 1 - 1e-12
    mean = busy.mean()
    ratios = busy / mean
    shape = 1 / ratios.var() if recipe.method == "moments" else _likeliest_shape(_log_gap(ratios))
    if len(busy) < len(column) and busy.min() == busy.max():
        shape = 100.0 if len(busy) > 1 else 1.0  # one busy value says nothing of how the next may differ
    shape = min(shape, max(mean**2 / least_variance, 1), 1e26)
    return shape, mean / shape, location, 1 - len(busy) / len(column)


def _log_gap(ratios: np.ndarray) -> float:
    """ln(mean) − mean(ln) of values divided by their mean, as a mean of terms that are never negative."""
    return max(np.mean(ratios - 1 - np.log(np.maximum(ratios, TINY))), 1e-30)


def _likeliest_shape(gap: float) -> float:
    """Solve ln k − ψ(k) = gap by Newton's method on 1/k."""
    shape = (3 - gap + np.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap)
    if shape > LARGE_SHAPE:
        return (1 + np.sqrt(1 + 4 * gap / 3)) / (4 * gap)
    for _ in range(5):
        shape = 1 / (1 / shape + (np.log(shape) - digamma(shape) - gap) / (shape - shape**2 * zeta(2, shape)))
    return shape


def _fit_location(column: np.ndarray, least_variance: float, recipe: Recipe) -> float:
    """A location below the smallest value.

    Under shape 1 the likelihood grows without bound as the location nears the smallest value. The location then
    lies as far below that value as the next one lies above it.
    """
    from scipy.optimize import minimize_scalar  # slow to import, and needed only here

    smallest = column.min()
    above = column - smallest
    deviation = max(above.std(), np.sqrt(least_variance))
    nearest = max(above[above > 0].min(initial=deviation), 4 * np.spacing(abs(smallest)))
    farthest = max(1e3 * deviation, 2 * nearest)
    if recipe.method == "moments":
        skewness = np.mean(((above - above.mean()) / deviation) ** 3)
        return smallest - np.clip(2 * deviation / max(skewness, 1e-3) - above.mean(), nearest, farthest)

    def fit_at(log_distance: float) -> tuple[float, float]:
        """The mean score and the shape."""
        shifted = above + np.exp(log_distance)
        gap = _log_gap(shifted / shifted.mean())
        shape = _likeliest_shape(gap)
        return (shape - 1) * gap + np.log(shifted.mean()) + float(_log_normaliser(np.array(shape))), shape

    bounds = np.log([max(nearest / 100, 4 * np.spacing(abs(smallest))), farthest])
    best = minimize_scalar(lambda at: fit_at(at)[0], bounds=bounds, method="bounded", options={"xatol": 1e-7}).x
    return smallest - (np.exp(best) if fit_at(best)[1] > 1 else nearest)


@cached_njit(error_model="numpy")
def _surprises(ratios: np.ndarray, shapes: np.ndarray, masses: np.ndarray, at_location: np.ndarray) -> np.ndarray:
    """Overwrites the (d, n) ratios; the rest are (d, 1). Most requests explain one record, where NumPy is slow."""
    for field, row in enumerate(ratios):
        shape = shapes[field, 0]
        for record, ratio in enumerate(row):
            if ratio == 0 and masses[field, 0] > 0:
                row[record] = at_location[field, 0]
            elif shape <= 1 and 0 <= ratio <= 1:
                row[record] = 0  # Up to shape 1 the smallest values are the likeliest.
            else:
                row[record] = shape * (ratio - 1 - np.log(ratio))
    return ratios
