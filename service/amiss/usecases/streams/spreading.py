"""Keeps streams spread evenly: a worker with more than its share hands some to those with less."""

import time
from functools import partial

from gevent.pool import Pool

from amiss.store.claims import Claim
from amiss.usecases.streams.balance import Balance
from amiss.usecases.streams.context import takes_streams
from amiss.usecases.streams.routing import Streams

_CLAIM_SECONDS = 5
_MOST_MOVES_A_TURN, _MOVES_AT_ONCE = 200, 4
# Several workers often start together, so streams wait until none has joined or left for this long.
_QUIET_SECONDS = 3
# After a worker joins or leaves, even a small imbalance moves streams. At other times only a clear one does, and
# not those that have just arrived, since a stream that is fed in bursts would go back and forth.
_SETTLING_SECONDS, _MARGIN_WHILE_SETTLING, _MARGIN = 60, 0.04, 0.15
_SHORTEST_STAY_SECONDS, _SHORTEST_STAY_AFTER_A_HAND_OVER_SECONDS = 5, 600


class Spreading:
    """One in each worker. They take turns, so that two never pick the same idle worker."""

    def __init__(self, streams: Streams) -> None:
        self._streams = streams
        self._addresses: set[str] = set()
        self._changed_at = time.monotonic()

    def take_turn(self) -> None:
        if not self._plan(1):
            return
        with Claim(self._streams.redis, "amiss:lease:spreading", _CLAIM_SECONDS) as turn:
            if not turn.take():
                return
            self._streams.report()  # Whoever had the last turn has changed the picture.
            moves = self._plan(_MOST_MOVES_A_TURN)
            moving = Pool(_MOVES_AT_ONCE).map_async(partial(_move, self._streams), moves)
            while not moving.ready():
                moving.join(1)
                turn.take()
            self._streams.report()

    def _plan(self, most: int) -> list[tuple[str, str]]:
        streams, now = self._streams, time.monotonic()
        reports = list(filter(takes_streams, streams.fleet.reports))
        if (addresses := {report.address for report in reports}) != self._addresses:
            self._addresses, self._changed_at = addresses, now
        if len(reports) < 2 or streams.address not in self._addresses or now < self._changed_at + _QUIET_SECONDS:
            return []
        is_settling = now < self._changed_at + _SETTLING_SECONDS
        stay_after_a_hand_over = 0 if is_settling else _SHORTEST_STAY_AFTER_A_HAND_OVER_SECONDS
        sizes = {
            owner.name: owner.footprint.size
            for owner in streams.owners()
            if now - owner.unsettled_at > max(_SHORTEST_STAY_SECONDS, stay_after_a_hand_over * owner.lease.was_offered)
        }
        return Balance(reports).moves(streams.address, sizes, _MARGIN_WHILE_SETTLING if is_settling else _MARGIN, most)


def _move(streams: Streams, move: tuple[str, str]) -> None:
    streams.hand_over(*move)
