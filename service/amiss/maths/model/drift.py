"""Whether recent traffic is still like a model's training records, and in which fields it is not.

Traffic is kept only as counts, which add up across workers. Every test allows for chance in the training records as
well as in the traffic, and asks for a change that is large enough to matter. So more traffic brings no false drift.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, xlogy

from amiss.maths.compiling import cached_njit
from amiss.maths.model.reference import BLAMED_LEVEL, CUTS, LEVELS, TAILS, Reference
from amiss.maths.model.segments import Segments

FEWEST_RECORDS = 200
FALSE_DRIFT = 0.01  # the chance that is shared out among all tests; they overlap, so the true one is less
LEAST_MOVE, LEAST_WIDENING = 0.1, 0.04  # in standard deviations
LEAST_ODDS = 1.15  # for a share of records, over what was expected
# Almost no normal record lies beyond the farthest cuts or under the last level. So the tests of those treat the
# training set as this many times as large.
FAR_CONFIDENCE = 3
TAIL_CUTS = 4  # on each side, those beyond which the share of records is tested

_EDGES = ndtri(np.concatenate([[0], TAILS, 1 - TAILS[::-1], [1]]))
# The mean of a standard normal in each bin. The bins beyond the farthest cuts count as their neighbours do.
_NORMAL_SCORES = np.pad(-np.diff(np.exp(-(_EDGES**2) / 2)) / np.sqrt(2 * np.pi), 1, "edge") / np.pad(
    np.diff(np.concatenate([[0], TAILS, 1 - TAILS[::-1], [1]])), 1, "edge"
)


class Sketch(NamedTuple):
    """Counts of some records."""

    bins: np.ndarray  # (d, CUTS + 1): between the cuts of each record's own segment
    blamed: np.ndarray  # (d,): the rare records in which the field is the most surprising
    members: np.ndarray  # (members, 2 + levels): the records, those flagged, and those under each of LEVELS


class Drift(NamedTuple):
    is_drifting: bool
    shifts: np.ndarray  # (d,), about in standard deviations
    fields: np.ndarray  # (d,) mask of those that have drifted
    members: np.ndarray  # mask of the segments that have too many rare records


class Monitor:
    """Sketches the traffic of one version, and compares sketches with its training."""

    def __init__(self, segments: Segments) -> None:
        self._segments = segments
        references = [model.reference or Reference.drawn(model) for model in segments.models]
        self._knows_fields = all(model.reference for model in segments.models)
        self._records, self._cuts, self._below, self._rare, self._blame = (
            np.array([getattr(reference, part) for reference in references], float)
            for part in ("records", "cuts", "below", "rare", "blame")
        )
        self._shapes = (width := self._cuts.shape[1], CUTS + 1), (width,), (len(references), 2 + len(LEVELS))

    def sketch(self, values: np.ndarray, members: np.ndarray, p_values: np.ndarray, parts: np.ndarray) -> np.ndarray:
        """A row of counts for each part of the (n, d) values. `parts`, (n,), are numbered from 0."""
        count = int(parts.max()) + 1
        bins, blamed, by_member = (np.zeros((count, *shape), np.uint32) for shape in self._shapes)
        _count(
            np.ascontiguousarray(values), members, p_values, parts, self._cuts, self._segments.rates, bins, by_member
        )
        rare = np.flatnonzero(p_values < LEVELS[BLAMED_LEVEL])
        # Explaining is costly. Where many more records are rare than should be, a sample of them tells the same.
        step = len(rare) // (int(2 * LEVELS[BLAMED_LEVEL] * len(values)) + 100) + 1
        if len(rare := rare[::step]):
            np.add.at(
                blamed, (parts[rare], self._segments.explain(values[rare], members[rare]).share.argmax(axis=1)), step
            )
        return np.hstack([each.reshape(count, -1) for each in (bins, blamed, by_member)])

    def merged(self, rows: Sequence[np.ndarray]) -> Sketch:
        """The sum of rows that `sketch` gave."""
        ends = np.cumsum([np.prod(shape) for shape in self._shapes])
        total = np.sum([np.zeros(ends[-1]), *rows], axis=0)
        return Sketch(*map(np.reshape, np.split(total, ends[:-1]), self._shapes))

    @np.errstate(all="ignore")
    def compare(self, sketch: Sketch) -> Drift:
        """For a sketch of one record or more."""
        counts, rare = sketch.members[:, 0], sketch.members[:, 2:]
        seen, mix = counts.sum(), counts / counts.sum()
        # Segments are compared with themselves, so another mix of them is no drift.
        trained = 1 / np.sum(mix**2 / self._records)
        below, blame = np.tensordot(mix, self._below, 1), mix @ self._blame
        expected_rare = np.tensordot(mix, self._rare, 1).max(axis=0)
        # The share that one training record has in its segment. No expected share is known more finely than that.
        grain = float(mix @ (1 / self._records))

        field_z, matters = _test_fields(sketch.bins, below, trained, grain)
        # A third of the chance goes to each of the fields, the scores, and the segments' own scores.
        fields = np.logical_or.reduce(matters & (field_z > _critical(field_z.size)), axis=1) & self._knows_fields
        confidence = np.append(np.ones(len(LEVELS) - 1), FAR_CONFIDENCE)
        too_rare = _has_too_many(rare.sum(axis=0), seen, expected_rare, trained * confidence, grain, len(LEVELS)).any()
        tests = len(LEVELS) * int(np.count_nonzero(counts))
        own = self._records[:, None]
        too_many = _has_too_many(rare, counts[:, None], self._rare.max(axis=1), own, 1 / own, tests)
        members = np.logical_or.reduce(too_many, axis=1) & (len(counts) > 1)

        z = field_z.max(axis=1)
        if (too_rare or members.any()) and not fields.any():
            # No field has moved by itself, so it is how they go together. The explanations tell which is at fault.
            z = np.maximum(z, _excess(sketch.blamed, seen, blame * expected_rare[BLAMED_LEVEL], trained))
        shifts = z * np.sqrt(1 / trained + 1 / np.maximum(sketch.bins.sum(axis=1), 1))
        return Drift(bool(fields.any() or too_rare or members.any()), shifts, fields, members)


def _critical(tests: int) -> float:
    return float(-ndtri(FALSE_DRIFT / 3 / tests))


def _has_too_many(
    count: np.ndarray, seen: np.ndarray, share: np.ndarray, trained: np.ndarray, grain: np.ndarray | float, tests: int
) -> np.ndarray:
    return (_excess(count, seen, share, trained) > _critical(tests)) & (count > LEAST_ODDS * (share + grain) * seen)


def _test_fields(bins: np.ndarray, below: np.ndarray, trained: float, grain: float) -> tuple[np.ndarray, np.ndarray]:
    """For each field and test, a z-score and whether the change matters: (d, tests) each."""
    seen = np.maximum(bins.sum(axis=1, keepdims=True), 1)
    observed, expected = bins / seen, np.diff(below, prepend=0, append=1)
    tests = []
    # The square of a normal score grows by twice as much as the deviation does.
    for weights, least in ((_NORMAL_SCORES, LEAST_MOVE), (_NORMAL_SCORES**2, 2 * LEAST_WIDENING)):
        mean, means = (observed @ weights)[:, None], (expected @ weights)[:, :, None]
        change = mean - np.clip(mean, means.min(axis=0), means.max(axis=0))
        # The larger variance, since a few records that are all alike say little of their own.
        variance = np.maximum(
            (observed @ weights**2)[:, None] - mean**2, (expected[0] @ weights**2)[:, None] - means[0] ** 2
        )
        z = np.abs(change) / np.sqrt(np.maximum(variance, 1e-9) * (1 / seen + 1 / trained))
        tests += [(np.where(change > 0, z, 0), change > least), (np.where(change < 0, z, 0), -change > least)]
    confidence = np.append(FAR_CONFIDENCE, np.ones(TAIL_CUTS - 1))
    for side in (slice(None), slice(None, None, -1)):
        count = np.cumsum(bins[:, side], axis=1)[:, :TAIL_CUTS]
        share = np.cumsum(expected[:, :, side], axis=2)[:, :, :TAIL_CUTS].max(axis=0)
        tests.append((_excess(count, seen, share, trained * confidence), count > 1.5 * (share + grain) * seen))
    z, matters = (np.hstack(part) for part in zip(*tests, strict=True))
    return np.where(seen >= FEWEST_RECORDS, z, 0), matters


def _excess(count: np.ndarray, seen: np.ndarray, share: np.ndarray, trained: np.ndarray | float) -> np.ndarray:
    """The z-score of a G-test that `count` of `seen` records is more than `share` of `trained` ones, or else 0."""
    share, own = np.clip(share, 0, 1), np.minimum(count / np.maximum(seen, 1), 1)
    joint = (own * seen + share * trained) / (seen + trained)
    deviance = 2 * ((seen + trained) * _entropy(joint) - seen * _entropy(own) - trained * _entropy(share))
    return np.where(own > share, np.sqrt(np.maximum(deviance, 0)), 0)


def _entropy(share: np.ndarray) -> np.ndarray:
    return -xlogy(share, share) - xlogy(1 - share, 1 - share)


@cached_njit()
def _count(
    values: np.ndarray,
    members: np.ndarray,
    p_values: np.ndarray,
    parts: np.ndarray,
    cuts: np.ndarray,
    rates: np.ndarray,
    bins: np.ndarray,
    by_member: np.ndarray,
) -> None:
    """Adds the records to `bins` and `by_member`, which are a `Sketch`'s with a first axis of parts."""
    for record in range(len(values)):
        part, member, p_value = parts[record], members[record], p_values[record]
        by_member[part, member, 0] += 1
        by_member[part, member, 1] += p_value < rates[member]
        for level in range(len(LEVELS)):
            by_member[part, member, 2 + level] += p_value < LEVELS[level]
        for field in range(values.shape[1]):
            value, place = values[record, field], 0
            for cut in range(CUTS):
                place += value > cuts[member, field, cut]
            bins[part, field, place] += value == value
