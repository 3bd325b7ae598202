# mypy: allow-untyped-defs
"""A field's means over its latest slots, and its peers' means over the same."""

import math

from numba import njit

from amiss.maths.peers.layout import BIRTH, COUNT, HELD, KEPT_SLOTS, LARGEST, MEAN, NUMBER, SLOTS_SIZE

compiled = njit(error_model="numpy", _nrt=False)  # type: ignore[call-overload]

_SEARCH_STEPS, _STEPS_A_LIVE_PEER = 16_384, 64
"""A search is bounded. It may pass many keys that have stopped, as those of a month of deploys."""
_LINEAR_SHARE = 0.05


@compiled
def begin(own, number):
    for part in range(SLOTS_SIZE - 1, MEAN, -1):
        own[part] = own[part - 2]
    own[BIRTH] = min(own[BIRTH], number) if own[HELD] else number
    own[HELD], own[COUNT], own[NUMBER], own[MEAN] = min(own[HELD] + 1, KEPT_SLOTS), 0, number, 0


@compiled
def add(own, value):
    own[COUNT] += 1
    own[MEAN] += (min(max(value, -LARGEST), LARGEST) - own[MEAN]) / own[COUNT]


@compiled
def level(own, back, width, room):
    """The median of the means of so many slots, of which the latest is `back` from the newest."""
    count = min(width, int(own[HELD]) - back)
    for place in range(count):
        room[place] = own[MEAN + 2 * (back + place)]
    return median(room[:count])


@compiled
def of_peers(slots, next_peer, row, j, number, reach, least_age, width, means, room):
    """Fills `means` from the next peers that are old enough, and have this slot or one less than `reach` before it.

    Each is its `level` over `width` slots. Gives their count, and that of the peers that may only be sending later.
    """
    count, behind, steps, peer = 0, 0, 0, next_peer[row]
    while peer != row and count < len(means) and steps < _SEARCH_STEPS:
        held, steps = int(slots[peer, j, HELD]), steps + 1
        if held and slots[peer, j, NUMBER] > number - KEPT_SLOTS * reach:
            back, steps = 0, steps + _STEPS_A_LIVE_PEER
            while back < held and slots[peer, j, NUMBER + 2 * back] > number:
                back += 1
            if back < held and number - slots[peer, j, BIRTH] >= least_age:
                if slots[peer, j, NUMBER + 2 * back] > number - reach:
                    means[count], count = level(slots[peer, j], back, width, room), count + 1
                else:
                    behind += 1
        peer = next_peer[peer]
    return count, behind


@compiled
def centre_and_unit(value, means):
    """The median of `means`, which it sorts, and the size below which the scale is linear."""
    centre, count = median(means), len(means)
    unit = unit_of(value, centre)
    if means[0] <= 0:  # Around zero, differences say more than ratios.
        unit = max(unit, means[count - 1 - count // 4] - means[count // 4], (means[-1] - means[0]) / 4)
    return centre, unit


@compiled
def unit_of(value, centre):
    return max(_LINEAR_SHARE * abs(centre), 1e-3 * abs(value), 1e-30)


@compiled
def offset_of(value, centre, unit):
    """Away from zero, it is the logarithm of their ratio."""
    return math.asinh(value / unit) - math.asinh(centre / unit)


@compiled
def median(values):
    """It sorts them."""
    for end in range(1, len(values)):
        value, at = values[end], end
        while at and values[at - 1] > value:
            values[at] = values[at - 1]
            at -= 1
        values[at] = value
    return (values[(len(values) - 1) // 2] + values[len(values) // 2]) / 2
