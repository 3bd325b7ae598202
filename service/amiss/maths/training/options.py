"""What a caller may ask of training: which options contradict each other, and what is assumed for the rest."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from amiss.errors import Unusable
from amiss.maths.checks import section
from amiss.maths.densities.base import Recipe
from amiss.maths.densities.mixture import Mixture
from amiss.maths.densities.scales import measure
from amiss.maths.model.calibration import refuse_two_cutoffs

ROBUST_BY_DEFAULT = ("auto", "mixture", "skewed")
# In nats a record. Where components overlap, EM gains little more than this a step while still far from its end.
TOLERANCE = 1e-6

# The options that only some families read. With `auto`, such an option chooses the first family named.
FAMILIES_BY_OPTION = {
    "method": ("gamma",),
    "location": ("gamma",),
    "components": ("mixture", "skewed"),
    "start": ("mixture",),
    "max_iterations": ("mixture", "skewed"),
    "tolerance": ("mixture", "skewed"),
}


@dataclass(frozen=True)
class TrainingOptions:
    """None means "not given"."""

    family: str = "auto"
    false_alarm_rate: float | None = None
    threshold: float | None = None
    robust: bool | None = None
    method: str | None = None
    location: float | str | None = None
    components: int | str | None = None
    start: dict[str, Any] | None = None
    max_iterations: int | None = None
    tolerance: float | None = None
    seed: int = 0
    most_tiles: int = 32  # not the caller's to give

    def settled(self) -> Self:
        """These options with `family` and `robust` decided."""
        refuse_two_cutoffs(self.false_alarm_rate, self.threshold)
        if self.start is not None and self.components == "auto":
            raise Unusable("`components` auto contradicts `start`, which sets their number; drop one")
        family, chosen_by = self.family, f"`family` {self.family}"
        for option, families in FAMILIES_BY_OPTION.items():
            if getattr(self, option) is None or (family, getattr(self, option)) == ("auto", "auto"):
                continue
            if family == "auto":
                family, chosen_by = families[0], f"`{option}`"
            elif family not in families:
                raise Unusable(f"`{option}` is for family {families[0]}, which contradicts {chosen_by}; drop one")
        robust = family in ROBUST_BY_DEFAULT if self.robust is None else self.robust
        return replace(self, family=family, robust=robust)

    @property
    def needs_search(self) -> bool:
        """Whether settled options leave the family, or the number of components, to be chosen."""
        counted = self.start is not None or self.components not in (None, "auto")
        return self.family == "auto" or (self.family in FAMILIES_BY_OPTION["components"] and not counted)

    def recipe(self, values: np.ndarray) -> Recipe:
        """How settled options have (n, d) values fitted."""
        n, d = values.shape
        start = self._checked_start(d)
        count = self.components if isinstance(self.components, int) else None
        if start:
            if count not in (None, start.components.count):
                raise Unusable(f"`components` is {count}, but `start` has {start.components.count}; drop `components`")
            count = start.components.count
        if count and count > n:
            raise Unusable(f"{count} `components` are too many for {n} records; ask for fewer")
        # EM may creep for thousands of steps where they are cheap. A search, which should feel quick, allows fewer.
        work = n * (count or 6) * (d + 2) ** 2
        iterations = int(np.clip((2e10 if count else 3e9) / work, 30, 3000 if count else 1000))
        # A start and a number of steps ask for exactly those steps.
        tolerance = 1e-13 if start and self.max_iterations else TOLERANCE
        return Recipe(
            self.family,
            measure(values),
            self.seed,
            method=self.method or "mle",
            location=self.location or 0.0,
            components=count or 1,
            start=start,
            max_iterations=self.max_iterations or iterations,
            tolerance=tolerance if self.tolerance is None else self.tolerance,
        )

    def _checked_start(self, width: int) -> Mixture | None:
        if self.start is None:
            return None
        try:
            return Mixture.from_parameters(section(self.start, "start"), width)
        except Unusable as refusal:
            raise Unusable(f"`start` is not a mixture over {width} fields: {refusal}") from None
