# mypy: allow-untyped-defs
"""Whether a field stays unlike those of its peers, by their median and their median absolute deviation."""

import math

import numpy as np

from amiss.maths.peers import layout as at
from amiss.maths.peers import slots as slot_means
from amiss.maths.peers import youth
from amiss.maths.peers.slots import compiled

FEWEST_PEERS, MOST_PEERS = 3, 48
SLOTS_TO_OPEN = 11

_EVERY = 3
"""A key without strikes is compared at one slot in so many, to save work."""
_FIRST_PEERS, _MORE_PEERS = 5, 16
_WIDTH = 5
"""A key's level is the median of so many slots, which leaves out bursts and much of the noise."""
_DEVIATIONS, _FEWEST_DEVIATIONS, _DEVIATIONS_A_MAD = 3.5, 2.5, 1.4826
_USUAL_DEVIATION, _USUAL_WEIGHT = 0.19, 30
"""A few peers say little about how much they may differ, so this deviation is averaged in, as if from so many more."""
_LEAST_OFFSET = math.log(1.5)
_RECOVERED_SHARE = 0.7
_MOST_COMPANY = 0.2
"""If more of its peers than this are about as far out, the group is of two kinds."""
_OLD_ENOUGH = 72
"""A peer counts from half this age, or half the key's if that is less. Before it, it may be warming up."""
_LEEWAY = 1.25


@compiled
def judge(slots, standing, next_peer, row, j, reach, policy, room):
    """At the latest slot that enough peers have too, since some send later. Says if the standing changed."""
    own, held, means = standing[row, j], slots[row, j], room[0]
    if reach == 1 and (int(held[at.NUMBER]) + row) % _EVERY and not own[at.STRIKES]:
        return False
    # Two peers are enough to show that an outlier is one no longer.
    fewest, strictness = FEWEST_PEERS - int(own[at.IS_UNLIKE]), policy[3]
    for back in range(int(held[at.HELD])):
        number, value = held[at.NUMBER + 2 * back], np.float64(held[at.MEAN + 2 * back])
        if own[at.STRIKES] and number == own[at.JUDGED]:
            break
        age = number - held[at.BIRTH]
        wanted = slots, next_peer, row, j, number, reach, min(age, _OLD_ENOUGH) // 2
        count, behind = slot_means.of_peers(*wanted, 1, means[:_FIRST_PEERS], room[1])
        if count >= fewest:
            # Nearly all keys are plainly among the first few peers, and most others among a few more.
            if not own[at.STRIKES]:
                if _is_among(value, means[:count], strictness):
                    return False
                count, _ = slot_means.of_peers(*wanted, 1, means[:_MORE_PEERS], room[1])
                if _is_among(value, means[:count], strictness):
                    return False
            count, _ = slot_means.of_peers(*wanted, _WIDTH, means, room[1])
            value = slot_means.level(held, back, _WIDTH, room[1])
            return _weigh(standing, next_peer, row, j, value, means[:count], number, age, policy, room[1])
        if count + behind < fewest:
            break
    if own[at.STRIKES] and abs(held[at.NUMBER] - own[at.JUDGED]) > _OLD_ENOUGH * reach:
        own[at.IS_UNLIKE] = own[at.STRIKES] = own[at.PEER_COUNT] = 0
        return True
    return False


@compiled
def _is_among(value, means, strictness):
    """Whether on each side most of these peers, or a quarter of `_MORE_PEERS`, are near the value or beyond it."""
    above = below = 0
    for other in means:
        is_near = abs(value - other) <= _LEAST_OFFSET * strictness * min(abs(value), abs(other))
        above, below = above + (is_near or other > value), below + (is_near or other < value)
    return min(above, below) >= min(len(means) // 2 + 1, _MORE_PEERS // 4)


@compiled
def _weigh(standing, next_peer, row, j, value, means, number, age, policy, room):
    own, (direction, min_change, min_share, strictness) = standing[row, j], policy
    centre, unit = slot_means.centre_and_unit(value, means)
    offset = slot_means.offset_of(value, centre, unit)
    limit, has_company = _limit_and_company(offset, centre, unit, means, room)
    side, limit, is_unlike = math.copysign(1.0, offset), limit * strictness, own[at.IS_UNLIKE] != 0
    allowed = max(side * own[at.SUPPRESSED], 0.0)
    if age < at.AGES[-1] and abs(offset) > _RECOVERED_SHARE * limit:
        allowed = max(allowed, side * youth.usual_at(standing, next_peer, row, j, age, room))
    share, allowed = _RECOVERED_SHARE if is_unlike else 1.0, _LEEWAY * allowed
    is_out = abs(offset) > share * limit + allowed and direction * side >= 0 and (is_unlike or not has_company)
    is_out &= abs(value - centre) >= share * max(min_change, min_share * abs(centre))
    if not (is_out or own[at.STRIKES]):
        return False
    _count(own, side * is_out)
    middle = math.asinh(centre / unit)
    low, high = middle - limit - allowed * (side < 0), middle + limit + allowed * (side > 0)
    own[at.LOW] = max(unit * math.sinh(low), 0.0 if min(value, means[0]) >= 0 else -at.LARGEST)
    own[at.HIGH] = min(unit * math.sinh(high), at.LARGEST)
    own[at.VALUE], own[at.CENTRE], own[at.OFFSET] = value, centre, offset
    own[at.PEER_COUNT], own[at.JUDGED] = len(means), number
    return True


@compiled
def _limit_and_company(offset, centre, unit, means, room):
    """The largest offset that is usual among these peers, and whether many of them are about as far out as the key."""
    count, company, middle = len(means), 0, math.asinh(centre / unit)
    for place in range(count):
        apart = math.asinh(means[place] / unit) - middle
        room[place], company = abs(apart), company + (apart / offset > _RECOVERED_SHARE)
    deviation = _DEVIATIONS_A_MAD * slot_means.median(room[:count])
    averaged = (count * deviation + _USUAL_WEIGHT * _USUAL_DEVIATION) / (count + _USUAL_WEIGHT)
    return max(_DEVIATIONS * averaged, _FEWEST_DEVIATIONS * deviation, _LEAST_OFFSET), company > _MOST_COMPANY * count


@compiled
def _count(own, side):
    """Each slot out on the same side adds a strike. Before an alert, a slot in range takes two away."""
    before = own[at.STRIKES]
    if side and side * before >= 0:
        own[at.STRIKES] = side * min(abs(before) + 1, SLOTS_TO_OPEN)
    else:
        own[at.STRIKES] = math.copysign(max(abs(before) - 2 + own[at.IS_UNLIKE], 0), before)
    own[at.IS_UNLIKE] = abs(own[at.STRIKES]) >= (1 if own[at.IS_UNLIKE] else SLOTS_TO_OPEN)
