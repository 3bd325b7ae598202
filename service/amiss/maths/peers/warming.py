# mypy: allow-untyped-defs
"""How a new key is likely to warm up, going by those of its peers that were seen from their birth."""

import numpy as np

from amiss.maths.compiling import cached_njit
from amiss.maths.peers import youth
from amiss.maths.peers.layout import AGES, LARGEST, SLOT_SECONDS, STANDING_SIZE, WARM_FROM, WARMING_HIGH, WARMING_LOW
from amiss.maths.peers.slots import median

_SPANS = int(AGES.searchsorted(36, "right"))
"""A warm-up takes three hours at most."""
_LEAST_CHANGE = 0.04
_LEEWAY = 1.5
_MARGIN = 0.25
"""For the differences between peers, and for how they move meanwhile."""


@np.errstate(all="ignore")
def expected(
    precedents: np.ndarray, low: np.ndarray, high: np.ndarray, is_unbounded: np.ndarray, times: np.ndarray
) -> np.ndarray | None:
    """The standings of keys that are born at these times, or None if their peers needed no warm-up.

    `precedents` are the peers' standings, the youngest first. `low` and `high` are the (d,) range of warm keys'
    records. A field that `is_unbounded` may be anything meanwhile.
    """
    changes = np.zeros((len(low), _SPANS))
    _usual_changes(precedents, changes, np.empty(youth.MOST_PRECEDENTS))
    # A change that is lost in the noise of single records would not alert.
    noise = np.nan_to_num((high - low) / (np.abs(high) + np.abs(low)) / 2)
    is_warming = np.logical_and.accumulate(np.abs(changes) > np.maximum(noise, _LEAST_CHANGE)[:, None], axis=1)
    if not (spans := int(is_warming.sum(axis=1).max())):
        return None
    changes = _LEEWAY * changes * is_warming
    standings = np.zeros((len(times), len(low), STANDING_SIZE), np.float32)
    standings[..., WARM_FROM] = np.floor(times / SLOT_SECONDS + _LEEWAY * AGES[spans - 1] + 2)[:, None]
    lowest = low + np.abs(low) * np.expm1(changes.min(axis=1, initial=0) - _MARGIN)
    highest = high + np.abs(high) * np.expm1(changes.max(axis=1, initial=0) + _MARGIN)
    edges = np.where(is_unbounded, np.nan, np.clip([lowest, highest], -LARGEST, LARGEST))
    standings[..., WARMING_LOW], standings[..., WARMING_HIGH] = edges
    return standings


def end_of(standings: np.ndarray) -> float:
    """The time by which all these keys have warmed up."""
    return SLOT_SECONDS * float(standings[..., WARM_FROM].max(initial=0))


def is_as_expected(standing: np.ndarray, rows: np.ndarray, times: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The places of the records whose keys are warming up as their peers did."""
    warm_from = standing[:, 0, WARM_FROM][rows]
    young = ((warm_from != 0) & (times < SLOT_SECONDS * warm_from.astype(float))).nonzero()[0]
    if not len(young):
        return young
    own = standing[rows[young]]
    return young[~((values[young] < own[..., WARMING_LOW]) | (values[young] > own[..., WARMING_HIGH])).any(axis=1)]


def compile_loop() -> None:
    expected(np.zeros((1, 1, STANDING_SIZE), np.float32), *np.ones((4, 1)))


@cached_njit(error_model="numpy", _nrt=False)
def _usual_changes(precedents, changes, room):
    for j in range(changes.shape[0]):
        for span in range(changes.shape[1]):
            count = 0
            for peer in range(len(precedents)):
                if count < len(room):
                    room[count] = youth.change_to_come(precedents[peer, j], span)
                    count += not np.isnan(room[count])
            changes[j, span] = median(room[:count]) if count else 0.0
