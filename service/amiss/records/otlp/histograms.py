"""Both kinds of histogram as edges and counts, and the quantiles of what they counted lately."""

import math
from array import array
from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from operator import lt, sub
from typing import Any, NamedTuple, Protocol

from amiss.records.otlp.metrics_pb2 import ExponentialHistogramPoint

QUANTILES = (0.5, 0.99)
NO_QUANTILES = (math.nan,) * len(QUANTILES)

_MOST_BUCKETS, _LONGEST_COUNT = 4096, 11
_YOUNG_SECONDS = 300


class Histogram(NamedTuple):
    key: str
    start: float
    time: float
    edges: Sequence[float]
    """Bucket `i` counts the values above edge `i`, up to edge `i + 1`."""
    counts: Sequence[float]


class Earlier(NamedTuple):
    """A cumulative histogram's latest point. Its quantiles are kept for a request that is sent again."""

    histogram: Histogram
    quantiles: tuple[float, ...]


class Seen(Protocol):
    """Each histogram's latest point, by its key."""

    def get(self, key: str, /) -> Earlier | None: ...
    def __setitem__(self, key: str, point: Earlier, /) -> None: ...


def explicit_buckets(point: Any) -> tuple[Sequence[float], Sequence[float]]:
    """As in PromQL, the first bucket begins at 0, and what is past the last bound is taken to be at it."""
    bounds, counts = point.explicit_bounds, point.bucket_counts
    if len(counts) > _MOST_BUCKETS:
        raise ValueError(f"has over {_MOST_BUCKETS:,} buckets")
    if len(counts) != len(bounds) + 1 and (counts or bounds):
        raise ValueError("has not one more bucket than bounds")
    return (_explicit_edges(tuple(bounds[:])), counts[:]) if bounds else ((), ())


@lru_cache(256)
def _explicit_edges(bounds: tuple[float, ...]) -> Sequence[float]:
    if not all(map(lt, bounds, bounds[1:])) or any(map(math.isnan, bounds)):
        raise ValueError("has bounds that do not rise")
    finite = [bound for bound in bounds if math.isfinite(bound)] or [0]
    return (min(0, finite[0]), *(min(max(bound, finite[0]), finite[-1]) for bound in bounds), finite[-1])


def exponential_buckets(point: Any) -> tuple[Sequence[float], Sequence[float]]:
    """The negative buckets, the zeros, and the positive ones, with an empty bucket for each gap between them."""
    of_negative, of_positive = _decoded(point.negative), _decoded(point.positive)
    below, above = of_negative.bucket_counts, of_positive.bucket_counts
    if len(below) + len(above) > _MOST_BUCKETS:
        raise ValueError(f"has over {_MOST_BUCKETS:,} buckets")
    try:
        negative = [-edge for edge in reversed(_powers(point.scale, of_negative.offset, len(below)))]
        positive = _powers(point.scale, of_positive.offset, len(above))
    except OverflowError:
        raise ValueError("has buckets past the largest number") from None
    counts = [*below[::-1], *[0] * bool(below), point.zero_count, *[0] * bool(above), *above[:]]
    return [*negative, 0.0, 0.0, *positive], counts


def _decoded(buckets: Any) -> Any:
    if type(buckets) is bytes and len(buckets) > _LONGEST_COUNT * _MOST_BUCKETS:
        raise ValueError(f"has over {_MOST_BUCKETS:,} buckets")
    return ExponentialHistogramPoint.Buckets.FromString(buckets) if type(buckets) is bytes else buckets


@lru_cache(1024)
def _powers(scale: int, offset: int, buckets: int) -> Sequence[float]:
    width = 2.0**-scale
    return array("d", (2.0 ** (index * width) for index in range(offset, offset + buckets + bool(buckets))))


def quantiles(edges: Sequence[float], counts: Sequence[float]) -> tuple[float, ...]:
    """Values are taken to be spread evenly within a bucket.

    >>> quantiles([0, 10, 35], [75, 25])[1]
    34.0
    """
    below = list(accumulate(counts, initial=0))
    if not below[-1]:
        return NO_QUANTILES
    found = []
    for quantile in QUANTILES:
        rank = quantile * below[-1]
        bucket = bisect_left(below, rank) - 1
        found.append(edges[bucket] + (edges[bucket + 1] - edges[bucket]) * (rank - below[bucket]) / counts[bucket])
    return tuple(found)


def latest_quantiles(histogram: Histogram, seen: Seen, remember: bool) -> tuple[float, ...]:
    """Of what a cumulative histogram has counted since its last point. Those of its whole life would hide a change."""
    key, start, time, edges, counts = histogram
    earlier = seen.get(key)
    if earlier and time <= earlier.histogram.time:
        return earlier.quantiles if time == earlier.histogram.time else NO_QUANTILES
    if earlier and not earlier.histogram.time <= start < time:
        added: Sequence[float] = _added(earlier.histogram, histogram)
    else:
        added = counts if 0 < time - start <= _YOUNG_SECONDS else ()  # It has just begun, or begun again.
    found = quantiles(edges, added)
    if remember:
        seen[key] = Earlier(Histogram(key, start, time, array("d", edges), array("d", counts)), found)
    return found


def _added(old: Histogram, new: Histogram) -> Sequence[float]:
    """Nothing, if a count fell: the sender started again at some unknown time."""
    before = old.counts
    if old.edges != array("d", new.edges):
        # An exponential histogram widens and merges its buckets, so each old one lies within a new one.
        before = [0.0] * (len(new.counts) + 1)
        for upper, count in zip(old.edges[1:], old.counts, strict=True):
            first = bisect_left(new.edges, upper, 1) - 1
            zeros = upper == 0 and first + 1 < len(new.counts) and new.edges[first + 2] == 0
            before[first + zeros] += count
        if before[-1]:
            return ()
    added = list(map(sub, new.counts, before))
    return added if min(added, default=0) >= 0 else ()
