"""Which segment each record of a table is in, and which fields would make good segments."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import numpy as np

from amiss.errors import TooLarge, Unusable
from amiss.maths.densities.scales import sample
from amiss.maths.model.segments import POOLED, Segments
from amiss.maths.training.advice import explained_shares
from amiss.maths.training.segments import fewest_in_segment, large_segments
from amiss.records.cells import quote
from amiss.records.choice import listed, why_left_out
from amiss.records.faults import Fault, Faults, refuse_faults
from amiss.records.labels import read_keys
from amiss.records.pacing import in_pieces
from amiss.records.table import Table
from amiss.settings import Limits

_MUCH = 0.1  # of a field's variance
_MOST_TRIED = 20
_SAMPLE = 20_000
_NO_KEY = ""


class Labels(NamedTuple):
    keys: list[str]
    """The different keys, after one that stands for none."""
    indices: np.ndarray
    """(n,): each record's, in `keys`."""


def training_labels(table: Table, by: Sequence[str], values: np.ndarray, limits: Limits) -> Labels:
    """A record that lacks one of `by` has no key."""
    labels, faults = _labels(table, by, limits)
    refuse_faults({at: fault for at, fault in faults.items() if not _is_missing(fault)}, "mend or remove it")
    if (count := len(large_segments(values, labels.indices))) > limits.segments:
        raise TooLarge(
            f"by gives {count:,} segments, more than {limits.named('segments')}; choose fields with fewer values"
        )
    return labels


def scoring_members(table: Table, segments: Segments, limits: Limits, faults: Faults, partial: bool) -> np.ndarray:
    """Each record's member. One with no key is added to `faults`, unless `partial` lets the pooled model judge it."""
    if not segments.by:
        return np.zeros(table.size, np.intp)
    if not table.named and not set(segments.by) <= set(table.names):
        names = listed([*segments.by, *segments.pooled.fields])
        raise Unusable(f"the model has segments, so name the arrays' columns with the option fields; it needs {names}")
    # Most batches name only known segments, in plain text, and then need no further look.
    if len(segments.by) == 1:
        with suppress(TypeError):
            if (members := segments.members(table.cells(segments.by[0]))).all():
                return members
    keyless: Faults = {}
    members = segments.members(read_keys(table, segments.by, limits, keyless))
    for index, fault in keyless.items():
        members[index] = POOLED
        if not _is_missing(fault):
            faults.setdefault(index, fault)
        elif not partial:
            hint = "send it, or set partial to score the record with the pooled model"
            faults.setdefault(index, Fault(fault.field, f"{fault.field!r} is missing; {hint}"))
    return members


def suggestions(
    table: Table, ignored: Sequence[str], fields: Sequence[str], values: np.ndarray, within: np.ndarray, limits: Limits
) -> Iterator[str]:
    """A warning for each `ignored` field of text that explains much of a learned one, `within` the segments."""
    rows = sample(np.flatnonzero(~np.isnan(values).any(axis=1)), _SAMPLE, seed=0)
    for name in islice((name for name in ignored if why_left_out(table, name).reason == "it holds text"), _MOST_TRIED):
        labels = _labels(table, [name], limits)[0].indices
        # Segments would help only if most records had one.
        if np.isin(labels[rows], large_segments(values, labels)).mean() < 0.5:
            continue
        shares = explained_shares(values[rows], labels[rows], within[rows])
        if shares.max() >= _MUCH and len(rows) >= 2 * fewest_in_segment(len(fields)):
            yield (
                f"{quote(name)} was ignored, but it explains {shares.max():.0%} of the variance of "
                f"{quote(fields[int(shares.argmax())])}. Name it in `by` to give each of its values a model of its own."
            )


def _labels(table: Table, by: Sequence[str], limits: Limits) -> tuple[Labels, Faults]:
    faults: Faults = {}
    keys, places = read_keys(table, by, limits, faults), {_NO_KEY: 0}
    for index in faults:
        keys[index] = _NO_KEY
    indices = [np.array([places.setdefault(key, len(places)) for key in some]) for some in in_pieces(keys)]
    return Labels(list(places), np.concatenate(indices)), faults


def _is_missing(fault: Fault) -> bool:
    return fault.message == "the key is missing"
