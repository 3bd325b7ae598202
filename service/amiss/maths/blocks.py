"""Work on many records goes a block at a time, so that its arrays stay in the processor's cache."""

from collections.abc import Callable, Iterator

import numpy as np

CACHED_NUMBERS = 65_536
SMALLEST_BLOCK = 128  # records; with fewer, NumPy's cost for each call outweighs the cache


def blocks(count: int, numbers_each: int) -> Iterator[slice]:
    """Slices of `count` records, for work on `numbers_each` numbers a record."""
    size = max(SMALLEST_BLOCK, CACHED_NUMBERS // numbers_each)
    return (slice(first, first + size) for first in range(0, count, size))


def in_blocks(work: Callable[[np.ndarray], np.ndarray], values: np.ndarray, numbers_each: int) -> np.ndarray:
    """`work(values)`, for work that turns (n, d) values into an array whose last axis is the n records."""
    if len(values) * numbers_each <= CACHED_NUMBERS:
        return work(values)
    return np.concatenate([work(values[block]) for block in blocks(len(values), numbers_each)], axis=-1)
