"""Arrays with room to grow, whose unused rows take no memory."""

import math
import mmap

import numpy as np
from numpy.typing import DTypeLike

# Below the first, a mapping is not worth its cost. From the second on, the C library always makes one itself.
_FEWEST_MAPPED_BYTES, _MOST_MAPPED_BYTES = 1 << 17, 1 << 25


def lazy_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """As `np.zeros`, which may take used memory from the heap, and must then write to all of it.

    >>> array = lazy_zeros((100_000, 2), np.float32)
    >>> array[5] += 1
    >>> array.shape, float(array.sum())
    ((100000, 2), 2.0)
    """
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if not _FEWEST_MAPPED_BYTES <= size < _MOST_MAPPED_BYTES:
        return np.zeros(shape, dtype)
    return np.frombuffer(mmap.mmap(-1, size, mmap.MAP_PRIVATE), dtype).reshape(shape)
