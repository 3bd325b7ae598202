# mypy: allow-untyped-defs
"""Keys beside their peers at the same moment: whether one stays unlike them, and how new ones warm up."""

import math
from typing import NamedTuple

import numpy as np

from amiss.maths.compiling import cached_njit
from amiss.maths.peers import outliers, warming, youth
from amiss.maths.peers import slots as slot_means
from amiss.maths.peers.layout import (
    HELD,
    IS_UNLIKE,
    KEPT_SLOTS,
    NUMBER,
    SHOWN_SIZE,
    SLOT_SECONDS,
    SLOTS_SIZE,
    STANDING_SIZE,
)

STRICTNESS = {"low": 1.4, "medium": 1.0, "high": 0.6}
"""By sensitivity, a factor on how far out a key must be."""

_LONGEST_REACH = 288


class Findings(NamedTuple):
    changed: np.ndarray
    """(n,) whether the record changed its key's standing."""
    notable: np.ndarray
    """(n,) whether it did so while a field was unlike its peers, or ended that."""
    standings: np.ndarray
    """(n, d, SHOWN_SIZE), at the records that are `notable`."""


def compare(
    slots: np.ndarray,
    standing: np.ndarray,
    next_peer: np.ndarray | None,
    policies: np.ndarray,
    policy: np.ndarray,
    rows: np.ndarray,
    times: np.ndarray,
    values: np.ndarray,
    kept: np.ndarray,
) -> Findings:
    """Adds n records to their slots one by one, and compares a field with its peers whenever it begins a slot.

    `next_peer` links the rows of each group in a ring; without it, nothing is compared. `policy` is by row. `policies`
    is (p, d, 4): the direction, the least change, its least share, and the strictness, which is 0 for no outliers.
    """
    n, d = values.shape
    found = Findings(np.zeros(n, bool), np.zeros(n, bool), np.empty((n, d, SHOWN_SIZE), np.float32))
    # One layout and writable arrays, so that the loop is compiled only once.
    by_record = (np.require(each, requirements=("C", "W")) for each in (rows, times, values, kept))
    ring = np.zeros(0, np.int64) if next_peer is None else next_peer
    _compare(slots, standing, ring, policies, policy, *by_record, np.empty((2, outliers.MOST_PEERS)), *found)
    return found


def offset_between(value: float, centre: float) -> float:
    return slot_means.offset_of.py_func(value, centre, slot_means.unit_of.py_func(value, centre))


def in_step(keys: np.ndarray, times: np.ndarray) -> np.ndarray:
    """An order of records in which no key runs ahead of its peers, and each key's own stay as they came.

    >>> in_step(np.array([0, 0, 0, 1, 1]), np.array([0.0, 900, 300, 0, 600])).tolist()
    [0, 3, 4, 1, 2]
    """
    _, slots = np.unique(times // SLOT_SECONDS, return_inverse=True)
    by_key = keys.argsort(kind="stable")
    raised = keys[by_key] * len(times)
    slots[by_key] = np.maximum.accumulate(slots[by_key] + raised) - raised
    return slots.argsort(kind="stable")


def is_out_of_step(times: np.ndarray) -> bool:
    """Whether some records come so long after later ones that their peers' slots of that time would be gone."""
    return bool((np.maximum.accumulate(times) - times).max(initial=0) > (KEPT_SLOTS - 2) * SLOT_SECONDS)


def compile_loop() -> None:
    warming.compile_loop()
    slots, standing = (np.zeros((1, 1, size), np.float32) for size in (SLOTS_SIZE, STANDING_SIZE))
    one, first = np.ones((1, 1)), np.zeros(1, np.int64)
    compare(slots, standing, first, np.ones((1, 1, 4)), first, first, one[0], one, one[0] > 0)


@cached_njit(error_model="numpy", _nrt=False)
def _compare(
    slots, standing, next_peer, policies, policy, rows, times, values, kept, room, changed, notable, standings
):
    for i in range(len(rows)):
        row, number = rows[i], np.float32(np.floor(times[i] / SLOT_SECONDS))
        for j in range(values.shape[1] if kept[i] else 0):
            if math.isnan(values[i, j]):
                continue
            own = slots[row, j]
            if own[HELD] and number != own[NUMBER] and len(next_peer):
                # The peers of a key that sends seldom may send at other moments.
                reach = min(max(np.float64(number - own[NUMBER]), 1.0), _LONGEST_REACH)
                changed[i] |= youth.note(slots, standing, next_peer, row, j, reach, room)
                rule = policies[policy[row], j]
                if rule[3]:
                    was_unlike, chosen = standing[row, j, IS_UNLIKE], (rule[0], rule[1], rule[2], rule[3])
                    if outliers.judge(slots, standing, next_peer, row, j, reach, chosen, room):
                        changed[i], notable[i] = True, notable[i] or was_unlike + standing[row, j, IS_UNLIKE] > 0
            if not own[HELD] or number != own[NUMBER]:
                slot_means.begin(own, number)
            slot_means.add(own, values[i, j])
        for j in range(values.shape[1] if notable[i] else 0):
            for part in range(SHOWN_SIZE):
                standings[i, j, part] = standing[row, j, part]
