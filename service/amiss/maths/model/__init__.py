"""A density with its calibration: it judges records, explains them, and becomes a document and back."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from amiss.errors import Unusable
from amiss.maths.checks import numbers, remarks, section, texts
from amiss.maths.compiling import cached_njit
from amiss.maths.densities import FAMILIES
from amiss.maths.densities.base import SCORE_CAP, Density
from amiss.maths.model.calibration import Calibration
from amiss.maths.model.partial import PartialScorer, by_fields_present
from amiss.maths.model.reference import Reference

FEW_RECORDS = "Too few records for this false-alarm rate"
LARGEST_FLOAT = float(np.finfo(float).max)


class Judgement(NamedTuple):
    """Each is (n,)."""

    scores: np.ndarray
    p_values: np.ndarray
    flags: np.ndarray


class Explanation(NamedTuple):
    """Each is (m, d): what a field should have been given the others, and its share of the record's surprise."""

    expected: np.ndarray
    low: np.ndarray
    high: np.ndarray
    share: np.ndarray


@dataclass(frozen=True, eq=False)
class Model:
    """Values are (n, d) in the order of `fields`, NaN where missing, with at least one field in each record."""

    fields: tuple[str, ...]
    density: Density
    calibration: Calibration
    partial: PartialScorer
    threshold: float
    false_alarm_rate: float
    data_warnings: tuple[str, ...]  # those that do not depend on the rate
    report: dict[str, Any]  # the document's `training` and `selection`
    reference: Reference | None = None  # models from before release 0.3.0 have none

    @property
    def family(self) -> str:
        return self.density.family

    @property
    def has_too_few_records(self) -> bool:
        return self.calibration.records * self.false_alarm_rate < 3

    @property
    def warnings(self) -> list[str]:
        records, rate = self.calibration.records, self.false_alarm_rate
        if not self.has_too_few_records:
            return list(self.data_warnings)
        few = f"{FEW_RECORDS}: {records:,} cannot show a rate of {rate:.3g}, so the threshold is extrapolated"
        return [*self.data_warnings, f"{few}. Train on {np.ceil(3 / rate):,.9g} or more, or raise `false_alarm_rate`."]

    def with_cutoff(self, false_alarm_rate: float | None = None, threshold: float | None = None) -> Self:
        """The same density and calibration, flagging at another rate or above another score."""
        if false_alarm_rate is None and threshold is None:
            return self
        threshold, false_alarm_rate = self.calibration.cutoff(false_alarm_rate, threshold)
        return replace(self, threshold=threshold, false_alarm_rate=false_alarm_rate)

    @np.errstate(all="ignore")
    def judge(self, values: np.ndarray) -> Judgement:
        """Score records on the fields they have. Incomplete ones are flagged at the same rate as complete ones."""
        scores = comparable = self.density.scores(values)
        # A missing value gives the capped score, so complete batches pay for no search.
        if len(scores) and np.maximum.reduce(scores) == SCORE_CAP:
            comparable = scores.copy()
            capped = np.flatnonzero(scores == SCORE_CAP)
            for rows, present in by_fields_present(values[capped], self.density):
                if not present.all():
                    rows = capped[rows]
                    scores[rows], comparable[rows] = self.partial.scores(values[rows][:, present], present)
        return Judgement(scores, self.calibration.p_value(comparable), comparable > self.threshold)

    @np.errstate(all="ignore")
    def explain(self, values: np.ndarray) -> Explanation:
        """Each field given the record's other fields. A missing field has NaN and no share."""
        rate = min(max(self.false_alarm_rate, 1e-9), 0.1)
        if not np.count_nonzero(np.isnan(values)):
            return Explanation(*_explain(self.density, values, rate))
        result = np.full((4, *values.shape), np.nan)
        result[3] = 0
        for rows, present in by_fields_present(values, self.density):
            result[:, rows[:, None], present] = _explain(self._marginal(present), values[np.ix_(rows, present)], rate)
        return Explanation(*result)

    @np.errstate(all="ignore")
    def responsibilities(self, values: np.ndarray) -> np.ndarray:
        """Each component's share of each record's density, (n, k)."""
        result = np.empty((len(values), len(self.density.responsibilities(values[:0]))))
        for rows, present in by_fields_present(values, self.density):
            result[rows] = self._marginal(present).responsibilities(values[np.ix_(rows, present)]).T
        return result

    def _marginal(self, present: np.ndarray) -> Density:
        return self.density if present.all() else self.density.marginal(present)

    def to_document(self) -> dict[str, Any]:
        """Plain JSON values."""
        return {
            "family": self.family,
            "fields": list(self.fields),
            "parameters": self.density.parameters(),
            "threshold": self.threshold,
            "false_alarm_rate": self.false_alarm_rate,
            "calibration": self.calibration.to_document() | self.partial.to_document(),
            "warnings": self.warnings,
            **self.report,
            **({"reference": self.reference.to_document()} if self.reference else {}),
        }

    @classmethod
    @np.errstate(all="ignore")
    def from_document(cls, document: dict[str, Any]) -> Self:
        """The model that untrusted JSON describes."""
        family, fields = section(document, "the model").get("family"), texts(document, "fields")
        if not isinstance(family, str) or family not in FAMILIES:
            raise Unusable(f"`family` must be one of {', '.join(FAMILIES)}")
        if not fields or len(set(fields)) < len(fields):
            raise Unusable("`fields` must be one or more different names")
        rate = float(numbers(document, "false_alarm_rate", (), positive=True))
        if rate > 1:
            raise Unusable("`false_alarm_rate` must be at most 1")
        learned = section(document.get("calibration"), "calibration")
        density = FAMILIES[family].from_parameters(section(document.get("parameters"), "parameters"), len(fields))
        calibration = Calibration.from_document(learned)
        return cls(
            fields,
            density,
            calibration,
            PartialScorer.from_document(learned, density, calibration, len(fields)),
            float(numbers(document, "threshold", ())),
            rate,
            tuple(warning for warning in texts(document, "warnings") if not warning.startswith(FEW_RECORDS)),
            {key: remarks(document, key) for key in ("training", "selection") if key in document},
            Reference.from_document(section(document["reference"], "reference"), len(fields))
            if "reference" in document
            else None,
        )


def _explain(density: Density, values: np.ndarray, rate: float) -> np.ndarray:
    """The four parts of an `Explanation` of complete (m, d) values, (4, m, d)."""
    parts = density.expect(values, rate)
    _surprises_to_shares(parts)
    return parts.mT


@cached_njit(error_model="numpy")
def _surprises_to_shares(parts: np.ndarray) -> None:
    """In place, for what `Density.expect` gave. Whatever overflowed there becomes finite."""
    numbers = parts.reshape(-1)
    for index, number in enumerate(numbers):
        numbers[index] = min(max(number, -LARGEST_FLOAT), LARGEST_FLOAT) if number == number else 0.0
    surprises = parts[3]
    for record in range(surprises.shape[1]):
        total = 0.0
        for field in range(len(surprises)):
            surprises[field, record] = min(max(surprises[field, record], 1e-12), SCORE_CAP)
            total += surprises[field, record]
        for field in range(len(surprises)):
            surprises[field, record] /= total
