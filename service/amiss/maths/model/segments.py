"""A model for each kind of record, such as each route, and a pooled one for the kinds that have none."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from functools import lru_cache
from itertools import repeat
from typing import Any, Self

import numpy as np

from amiss.errors import Unusable
from amiss.maths.blocks import blocks
from amiss.maths.checks import section, texts
from amiss.maths.densities.base import SCORE_CAP
from amiss.maths.densities.stacks import Stack
from amiss.maths.model import FEW_RECORDS, Explanation, Judgement, Model
from amiss.maths.model.calibration import Calibrations
from amiss.maths.model.partial import by_fields_present

POOLED = 0
# With this many records for each segment, a segment's own matrix products are faster than one pass over all.
LARGE_GROUP = 500

Pace = Callable[[Iterable[Any]], Iterable[Any]]
"""Wraps a loop over segments, which may be long, so that the caller can do other work between its turns."""


class Segments:
    """`models` has the pooled model, then one for each of `keys`. A record's *member* is its model's index there.

    A model that was trained without `by` is the pooled one alone.
    """

    def __init__(self, by: Sequence[str], keys: Sequence[str], models: Sequence[Model], pace: Pace = iter) -> None:
        self.by, self.keys = tuple(by), tuple(keys)
        self._take(models)
        self._members, self._pace = {key: member for member, key in enumerate(keys, 1)}, pace
        if keys:
            self._densities = Stack([model.density for model in models])
            self._calibrations = Calibrations([model.calibration for model in models])
        # Callers repeat their cutoff, and moving a thousand thresholds takes longer than scoring a batch.
        self._with_cutoff = lru_cache(maxsize=2)(self._recut)

    def _take(self, models: Sequence[Model]) -> None:
        self.models, self.pooled = tuple(models), models[POOLED]
        self.thresholds = np.array([model.threshold for model in models])
        self.rates = np.array([model.false_alarm_rate for model in models])

    def members(self, keys: Sequence[str]) -> np.ndarray:
        """The member, (n,), for each record's key."""
        return np.fromiter(map(self._members.get, keys, repeat(POOLED)), np.intp, len(keys))

    def followable(self) -> Model:
        """The model, for a stream to follow."""
        if self.by:
            raise Unusable(
                "a stream cannot follow a model that was trained with `by`; train one without, or give the stream no "
                "model and those fields as its key, so that it learns each segment by itself"
            )
        return self.pooled

    def with_cutoff(self, false_alarm_rate: float | None = None, threshold: float | None = None) -> "Segments":
        """As `Model.with_cutoff`, for every segment."""
        is_same = false_alarm_rate is None and threshold is None
        return self if is_same else self._with_cutoff(false_alarm_rate, threshold)

    def _recut(self, false_alarm_rate: float | None, threshold: float | None) -> Self:
        other = copy(self)
        models = tuple(model.with_cutoff(false_alarm_rate, threshold) for model in self._pace(self.models))
        other._take(models)
        return other

    def judge(self, values: np.ndarray, members: np.ndarray) -> Judgement:
        """As `Model.judge`, each record under its member's model."""
        if not self.keys or len(members) == 1:
            return self.models[members[0] if self.keys else POOLED].judge(values)
        if len(values) >= LARGE_GROUP * np.count_nonzero(np.bincount(members)):
            judged = Judgement(np.empty(len(values)), np.empty(len(values)), np.empty(len(values), bool))
            left = np.arange(len(values))
        else:
            judged = self._judge_complete(values, members)
            left = np.flatnonzero(judged.scores == SCORE_CAP)
        for model, rows in self._groups(members, left):
            for whole, part in zip(judged, model.judge(values.take(rows, axis=0)), strict=True):
                whole[rows] = part
        return judged

    @np.errstate(all="ignore")
    def _judge_complete(self, values: np.ndarray, members: np.ndarray) -> Judgement:
        """Records that lack a field get the capped score."""
        scores = np.empty(len(values))
        for block in self._pace(blocks(len(values), 2 * values.shape[1])):
            scores[block] = self._densities.scores(values[block], members[block])
        return Judgement(scores, self._calibrations.p_values(scores, members), scores > self.thresholds[members])

    def refuse_many_field_sets(self, values: np.ndarray, members: np.ndarray) -> None:
        """The limit on the sets of fields that records lack is for a whole request, and not for each segment."""
        member_bits = np.where(members[:, None] >> np.arange(len(self.keys).bit_length()) & 1, 0.0, np.nan)
        by_fields_present(np.hstack([values, member_bits]), self.pooled.density)

    def explain(self, values: np.ndarray, members: np.ndarray) -> Explanation:
        """As `Model.explain`."""
        if not self.keys:
            return self.pooled.explain(values)
        parts = np.empty((4, *values.shape))
        for model, rows in self._groups(members, np.arange(len(values))):
            parts[:, rows] = model.explain(values[rows])
        return Explanation(*parts)

    def _groups(self, members: np.ndarray, rows: np.ndarray) -> Iterator[tuple[Model, np.ndarray]]:
        if len(rows):
            rows = rows[np.argsort(members[rows].astype(np.min_scalar_type(len(self.keys))), kind="stable")]
            for group in self._pace(np.split(rows, np.flatnonzero(np.diff(members[rows])) + 1)):
                yield self.models[members[group[0]]], group

    def to_document(self) -> dict[str, Any]:
        """The pooled model's document, with `by` and `segments` if it was trained by some fields."""
        document = self.pooled.to_document()
        if not self.by:
            return document
        segments = [
            {"key": key} | {name: part for name, part in model.to_document().items() if name != "fields"}
            for key, model in self._pace(zip(self.keys, self.models[1:], strict=True))
        ]
        if few := sum(model.has_too_few_records for model in self.models[1:]):
            where = f"{FEW_RECORDS} in {few:,} of {len(self.keys):,} segments, so their thresholds are extrapolated."
            document["warnings"] = [*self.pooled.data_warnings, where]
        return document | {"by": list(self.by), "segments": segments}

    @classmethod
    def from_document(cls, document: dict[str, Any], pace: Pace = iter) -> Self:
        """The models that untrusted JSON describes."""
        models = [Model.from_document(document)]
        by, segments, fields = texts(document, "by"), document.get("segments", []), list(models[0].fields)
        if len({*by, *fields}) < len(by) + len(fields):
            raise Unusable("`by` must be different names, none of which is among `fields`")
        if not isinstance(segments, list) or (segments and not by):
            raise Unusable("`segments` must be a list, and needs `by`")
        keys: list = [section(segment, "a segment").get("key") for segment in segments]
        if not all(isinstance(key, str) and key for key in keys) or len(set(keys)) < len(keys):
            raise Unusable("each of `segments` must have a `key` of its own, which is text")
        for key, segment in pace(zip(keys, segments, strict=True)):
            try:
                section(segment.get("reference"), "reference")
                models.append(Model.from_document(segment | {"fields": fields}))
            except Unusable as refusal:
                raise Unusable(f"in segment {key[:60]!r}, {refusal}") from None
        return cls(by, keys, models, pace)
