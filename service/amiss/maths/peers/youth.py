# mypy: allow-untyped-defs
"""How keys differ from older peers in their first day, as a heap does that is warming up."""

import math

import numpy as np

from amiss.maths.peers import slots as slot_means
from amiss.maths.peers.layout import AGES, BIRTH, MEAN, NUMBER, YOUTH
from amiss.maths.peers.slots import compiled

MOST_PRECEDENTS = 16
_MOST_ELDERS, _MOST_TRIED = 16, 1024
_FIRST_SPANS = 2
_RECALLED_AGE = 14
"""Up to this age, peers that the key has replaced stand in for older ones. Later the day has moved on too far."""
_SETTLED = math.log(1.5)


@compiled
def note(slots, standing, next_peer, row, j, reach, room):
    """Of the slot that has just ended, if it is the first of its span. Says if it noted anything."""
    number = slots[row, j, NUMBER]
    age, own = number - slots[row, j, BIRTH], standing[row, j]
    if age >= AGES[-1]:
        return False
    span = span_of(age)
    if own[YOUTH + span] or age - reach >= (AGES[span - 1] if span else 0):
        return False
    if span >= _FIRST_SPANS and last_span(own) < 0:  # It had no older peers at its birth.
        return False
    means, least_age = room[0, :_MOST_ELDERS], min(2 * age, age + 72) + 3
    count, _ = slot_means.of_peers(slots, next_peer, row, j, number, reach + 1, least_age, 1, means, room[1])
    if not count and age < _RECALLED_AGE:
        count, _ = slot_means.of_peers(slots, next_peer, row, j, number, reach + age + 3, least_age, 1, means, room[1])
    if count:
        value = np.float64(slots[row, j, MEAN])
        centre, unit = slot_means.centre_and_unit(value, means[:count])
        own[YOUTH + span] = slot_means.offset_of(value, centre, unit) or 1e-9
    return count > 0


@compiled
def usual_at(standing, next_peer, row, j, age, room):
    """The peers' median `change_to_come` at about that age. Some take longer than others, so it is the span before."""
    count, peer, span = 0, next_peer[row], max(span_of(age) - 1, 0)
    for _ in range(_MOST_TRIED):
        if peer == row or count == MOST_PRECEDENTS:
            break
        room[count] = change_to_come(standing[peer, j], span)
        count, peer = count + (not math.isnan(room[count])), next_peer[peer]
    return slot_means.median(room[:count]) if count else 0.0


@compiled
def change_to_come(own, span):
    """How far a key then was from where it has settled. It is NaN unless it went on to be like the others."""
    last = last_span(own)
    if last <= span or abs(own[YOUTH + last]) > _SETTLED:
        return math.nan
    while not own[YOUTH + span]:  # A key that sends seldom skips some spans.
        span += 1
    return own[YOUTH + span] - own[YOUTH + last]


@compiled
def last_span(own):
    span = len(AGES) - 1
    while span >= 0 and not own[YOUTH + span]:
        span -= 1
    return span


@compiled
def span_of(age):
    span = 0
    while AGES[span] <= age:
        span += 1
    return span
