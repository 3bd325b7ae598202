"""Long loops go in pieces, and let the worker's other requests run in between."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from contextvars import ContextVar
from itertools import islice
from typing import TypeVar

import numpy as np

from amiss.errors import TooLarge
from amiss.settings import Limits

Item = TypeVar("Item")

TURN_SECONDS = 0.01
# Under gevent, a sleep of zero may come back fifty times before the sockets are looked at.
_PAUSE_SECONDS = 0.0002


class TimeLimit:
    """Within it, a pause refuses the request once its own turns have taken too much of the processor's time."""

    def __init__(self, limits: Limits) -> None:
        self.limits, self.spent, self.turn_began = limits, 0.0, math.inf  # The first turn is too short to count.

    def __enter__(self) -> None:
        self._token = _time_limit.set(self)

    def __exit__(self, *error: object) -> None:
        _time_limit.reset(self._token)


_time_limit = ContextVar[TimeLimit | None]("time_limit", default=None)


def pause() -> None:
    if limit := _time_limit.get():
        limit.spent += max(time.thread_time() - limit.turn_began, 0)
        if limit.spent > limit.limits.read_seconds:
            raise TooLarge(f"reading takes more seconds than {limit.limits.named('read_seconds')}; send fewer records")
    time.sleep(_PAUSE_SECONDS)
    if limit:
        limit.turn_began = time.thread_time()


def paced(pieces: Iterable[Item]) -> Iterator[Item]:
    return iter(pieces) if type(pieces) is list and len(pieces) < 2 else _with_pauses(pieces)


def _with_pauses(pieces: Iterable[Item]) -> Iterator[Item]:
    turn_began = time.monotonic()
    for piece in pieces:
        if time.monotonic() > turn_began + TURN_SECONDS:
            pause()
            turn_began = time.monotonic()
        yield piece


def in_pieces(items: Iterable[Item], size: int = 5000) -> Iterator[list[Item]]:
    """
    >>> list(in_pieces(range(5), 2))
    [[0, 1], [2, 3], [4]]
    """
    rest = iter(items)
    return paced(iter(lambda: list(islice(rest, size)), []))


def slices(length: int, size: int) -> Iterator[slice]:
    return paced(slice(start, start + size) for start in range(0, length, size))


def concatenated(parts: Sequence[np.ndarray]) -> np.ndarray:
    """Fresh memory is slow to touch, so a large array is filled in turns.

    >>> concatenated([np.ones(1), np.zeros(2)])
    array([1., 0., 0.])
    """
    if len(parts) == 1:
        return parts[0]
    whole, end = np.empty((sum(map(len, parts)), *parts[0].shape[1:]), parts[0].dtype), 0
    for part in paced(parts):
        whole[end : (end := end + len(part))] = part
    return whole
