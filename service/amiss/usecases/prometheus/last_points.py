"""The last point of each cumulative histogram, in its stream's scratch memory and within the worker's budget."""

from array import array

import msgspec

from amiss.records.otlp.histograms import Earlier, Histogram
from amiss.records.otlp.naming import count_key
from amiss.usecases.streams.owner import Owner
from amiss.usecases.streams.scratch import Scratch, entry_bytes


class LastPoints:
    """A histogram's first point comes before its keys are made, so it is kept only if they will find room."""

    def __init__(self, owner: Owner) -> None:
        keys = owner.engine.ledger.keys
        self._scratch = owner.scratch = owner.scratch or Scratch()
        self._known, self._spare_bytes = keys.rows, owner.context.spare_bytes
        room = min(owner.engine.row_count + max(self._spare_bytes, 0) // keys.key_bytes, owner.limits.keys)
        self._most_with_new_keys = room if room > len(keys.rows) else 0

    def get(self, key: str) -> Earlier | None:
        if not (packed := self._scratch.get(key)):
            return None
        start, time, edges, counts, quantiles = msgspec.msgpack.decode(packed)
        return Earlier(Histogram(key, start, time, array("d", edges), array("d", counts)), tuple(quantiles))

    def __setitem__(self, key: str, point: Earlier) -> None:
        _, start, time, edges, counts = point.histogram
        buckets = array("d", edges).tobytes(), array("d", counts).tobytes()
        packed = msgspec.msgpack.encode((start, time, *buckets, point.quantiles))
        earlier = self._scratch.get(key)
        added_bytes = len(packed) - len(earlier) if earlier else entry_bytes(key, packed)
        has_keys = count_key(key) in self._known or len(self._scratch) < self._most_with_new_keys
        if has_keys and added_bytes <= max(self._spare_bytes, 0):
            self._scratch.put(key, packed)
            self._spare_bytes -= added_bytes
        else:
            self._scratch.remove(key)
