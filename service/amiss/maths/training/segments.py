"""Training with `by`: a model for each segment that has records enough, and one of all the records."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from amiss.errors import Unusable
from amiss.maths.model import Model
from amiss.maths.model.reference import Reference
from amiss.maths.model.segments import Segments
from amiss.maths.progress import Progress, between
from amiss.maths.training import FEWEST_RECORDS, TrainingOptions, advice, train

FEWEST_IN_SEGMENT = 50
RECORDS_PER_FIELD = 5
# Components × fields², over all segments. It bounds the document, and the memory of every worker.
LARGEST_TOTAL = 1_000_000


def fewest_in_segment(width: int) -> int:
    """The complete records that a segment needs for a model of its own."""
    return max(FEWEST_IN_SEGMENT, RECORDS_PER_FIELD * width)


def large_segments(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Those of the (n,) labels that have enough complete (n, d) values. Label 0 is for records with no key."""
    counts = np.bincount(labels[~np.isnan(values).any(axis=1)], minlength=1)
    return np.flatnonzero(counts[1:] >= fewest_in_segment(values.shape[1])) + 1


def train_segments(
    values: np.ndarray,
    fields: Sequence[str],
    by: Sequence[str],
    keys: Sequence[str],
    labels: np.ndarray,
    options: TrainingOptions,
    progress: Progress,
) -> Segments:
    """`labels`, (n,), are the records' indices in `keys`, whose first entry stands for no key."""
    large = sorted(large_segments(values, labels).tolist(), key=keys.__getitem__)
    pooled = train(values, fields, options, between(progress, 0, done := 1 / (1 + np.sqrt(len(large)))))
    affordable = LARGEST_TOTAL // (max(len(large), 1) * len(fields) ** 2)
    options = replace(options, most_tiles=min(options.most_tiles, affordable))
    order, ends = np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))
    models: dict[str, Model] = {}
    for label in large:
        rows = order[ends[label - 1] : ends[label]]
        try:
            models[keys[label]] = train(values[rows], fields, options, indices=rows)
        except Unusable as refusal:
            raise Unusable(f"in segment {keys[label][:60]!r}, {refusal}") from None
        progress(done + (1 - done) * len(models) / len(large))

    left = np.flatnonzero(~np.isin(labels, large) & ~np.isnan(values).any(axis=1))
    aside = np.isin(left, pooled.report["training"]["set_aside"])
    if np.count_nonzero(~aside) >= FEWEST_RECORDS:
        # The pooled model will judge only the likes of these records, so its drift is measured from them.
        pooled = replace(pooled, reference=Reference.fit(values[left], aside, pooled))
    warnings = advice.about_segments(
        [keys[label] for label in np.unique(labels[left]).tolist()], len(left), fewest_in_segment(len(fields)), models
    )
    pooled = replace(pooled, data_warnings=(*(() if models else pooled.data_warnings), *warnings))
    return Segments(by, list(models), [pooled, *models.values()])
