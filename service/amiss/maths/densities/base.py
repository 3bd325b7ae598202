"""What every family of densities offers, and what it is told about a fit."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from amiss.errors import Unusable
from amiss.maths.densities.scales import Scales
from amiss.maths.progress import Progress, unwatched

SCORE_CAP = 1e300
LOG_2PI = float(np.log(2 * np.pi))

# The tail probabilities at which `Density.tail_scores` gives scores.
TAIL_CHANCES = np.concatenate([[0.999, 0.99], np.linspace(0.95, 0.15, 9), np.geomspace(0.1, 1e-6, 16)])


@dataclass(frozen=True)
class Recipe:
    """How to fit one density. Each family reads the settings that concern it."""

    family: str
    scales: Scales
    seed: int = 0
    method: str = "mle"
    location: float | str = 0.0
    components: int = 1
    shrinkage: float = 0.0  # records of a common shape, for each field, that are added to every component
    prune: bool = False  # whether a component that holds next to no records is dropped
    start: "Density | None" = None
    max_iterations: int = 300
    tolerance: float = 1e-5
    starts: int = 4


class Fit(NamedTuple):
    density: "Density"
    converged: bool = True
    iterations: int = 0


class Density(ABC):
    """An immutable probability density over d fields. Values are (n, d), with none missing.

    Extreme values may overflow on the way to a capped score: `Model` and `train` silence NumPy about that.
    """

    family: ClassVar[str]

    @classmethod
    @abstractmethod
    def fit(cls, values: np.ndarray, recipe: Recipe, progress: Progress = unwatched) -> Fit:
        """Fit values that `ruled_out` has no objection to."""

    @classmethod
    def ruled_out(cls, values: np.ndarray, recipe: Recipe) -> tuple[np.ndarray, str]:
        """Which values the family cannot fit, (n, d), and what to tell the caller about them."""
        return np.zeros(values.shape, dtype=bool), ""

    @classmethod
    @abstractmethod
    def from_parameters(cls, parameters: dict[str, Any], width: int) -> Self:
        """The density over `width` fields that untrusted JSON describes."""

    @abstractmethod
    def parameters(self) -> dict[str, Any]:
        """Plain JSON, in the fields' own units."""

    @property
    @abstractmethod
    def size(self) -> int:
        """About how many free parameters it has."""

    @abstractmethod
    def scores(self, values: np.ndarray) -> np.ndarray:
        """Negative log-likelihoods, (n,), at most SCORE_CAP."""

    @abstractmethod
    def marginal(self, present: np.ndarray) -> "Density":
        """The density of the fields that the (d,) mask keeps."""

    @abstractmethod
    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Random records, (d, count)."""

    def added_variance(self, scales: Scales) -> np.ndarray:
        """The variance, (d,), that the floors of a fit on these scales add, and that real records lack."""
        return scales.least_variance

    @abstractmethod
    def tail_scores(self, least_variance: np.ndarray) -> np.ndarray:
        """The scores that the density's own records pass with the probabilities in TAIL_CHANCES.

        `least_variance`, (d,), is from `added_variance`, and those records are drawn without it.
        """

    @abstractmethod
    def expect(self, values: np.ndarray, rate: float) -> np.ndarray:
        """What each field should have been, given the record's other fields, (n, d) -> (4, d, n).

        The four are the expected value; the low and the high end of a range that leaves out about `rate` of normal
        values; and how surprising the value is, in nats from 0.
        """

    def responsibilities(self, values: np.ndarray) -> np.ndarray:
        """Each component's share of each record's density, (k, n)."""
        raise Unusable(f"a {self.family} model has no components; drop `responsibilities`, or train a `mixture`")
