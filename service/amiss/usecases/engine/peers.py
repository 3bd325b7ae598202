"""Like keys: a new one starts from their history, and each is compared with them."""

from collections import defaultdict
from collections.abc import Hashable, Iterator

import numpy as np

from amiss.maths import detector
from amiss.maths.peers import warming, youth
from amiss.maths.peers.layout import BIRTH, YOUTH
from amiss.records.labels import split_key
from amiss.records.pacing import in_pieces, paced
from amiss.records.prometheus.series import labels_of
from amiss.usecases.engine.ledger import Ledger

_MOST_PEERS, _PEERS_FOR_A_RANGE = 16, 5
_FEWEST_RECORDS = 16


class Peers:
    """Keys are of one group if they differ only in the key fields, or labels, that the setting `peers` names."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._settings = ledger, ledger.definition.settings
        self._warm_up = max(self._settings.warm_up, _FEWEST_RECORDS)
        self._members: defaultdict[Hashable, set[int]] = defaultdict(set)
        self._groups: dict[int, Hashable] = {}
        self._next_peer, self._changed = np.zeros(0, np.int64), set[Hashable]()
        self._all_warm = warming.end_of(ledger.keys.peer_standing[: len(ledger.keys.names)])
        self.add(ledger.keys.used.nonzero()[0])

    def add(self, rows: np.ndarray) -> None:
        for piece in in_pieces(zip(rows.tolist(), self._ledger.keys.names_at(rows), strict=True), 1000):
            for row, key in piece:
                self._groups[row] = group = self._group_of(key)
                self._members[group].add(row)
                self._changed.add(group)

    def remove(self, rows: np.ndarray) -> None:
        for row in rows.tolist():
            self._members[group := self._groups.pop(row)].remove(row)
            self._changed.add(group)
            if not self._members[group]:
                del self._members[group]
                self._changed.remove(group)

    def next_peer(self) -> np.ndarray:
        """By row, the next of its group, in a ring. It runs backward, so a new key soon meets those born before it."""
        if self._changed:
            if (added := len(self._ledger.keys.used) - len(self._next_peer)) > 0:
                self._next_peer = np.pad(self._next_peer, (0, added))
            for piece in in_pieces(self._changed, 1000):
                for rows in (sorted(self._members[group]) for group in piece):
                    self._next_peer[rows] = rows[-1:] + rows[:-1]
            self._changed.clear()
        return self._next_peer

    def warming_up(self, rows: np.ndarray, times: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The places of the records whose keys are warming up as their peers did."""
        if times.min() >= self._all_warm:
            return rows[:0]
        return warming.is_as_expected(self._ledger.keys.peer_standing, rows, times, values)

    def of(self, row: int) -> np.ndarray:
        """The rows of its group, with its own, in order."""
        return np.sort(np.fromiter(self._members[self._groups[row]], np.int64))

    def stretches(self, rows: np.ndarray, times: np.ndarray, new: np.ndarray) -> Iterator[slice]:
        """Cuts records so that each `new` key starts from its peers as they are at its first record.

        So the cuts between batches change nothing. Each stretch must be fed before the next is asked for.
        """
        met, firsts, places, counts = np.unique(rows, return_index=True, return_inverse=True, return_counts=True)
        could_be_peer = self._ledger.keys.history.counts[met] + counts >= _FEWEST_RECORDS
        peers_records_before = np.concatenate([[0], could_be_peer[places].cumsum()])
        arrivals = np.sort(firsts[np.isin(met, new)])
        start = 0
        for together in paced(np.split(arrivals, np.diff(peers_records_before[arrivals]).nonzero()[0] + 1)):
            if len(together):
                if together[0] > start:
                    yield slice(start, start := int(together[0]))
                self._adopt(rows[together], times[together])
        yield slice(start, len(rows))

    def _adopt(self, newcomers: np.ndarray, times: np.ndarray) -> None:
        keys, by_group = self._ledger.keys, defaultdict(list)
        for at, row in enumerate(newcomers.tolist()):
            by_group[self._groups[row]].append(at)
        for piece in in_pieces(by_group.values(), 50):
            for places in piece:
                rows = newcomers[places]
                members = self.of(int(rows[0]))
                # Only a key's own records count, or a copy would be taken for a second opinion.
                warm = members[keys.history.counts[members] >= self._warm_up]
                warm = warm[keys.states.learned[warm] >= self._warm_up]
                # An alerting peer still knows the baseline that it left, so it serves if there is no other.
                if not (alerting := keys.states.alerting[warm]).all():
                    warm = warm[~alerting]
                if len(warm):
                    peers = warm[np.argsort(-keys.history.newest(warm)["time"], kind="stable")[:_MOST_PEERS]]
                    detector.adopt(keys.states, int(rows[0]), peers)
                    state = keys.states.to_bytes(rows[:1])
                    self._ledger.overwrite(rows, state, detector.States.layout())
                    self._expect_warming(rows, times[places], members, peers)

    def _expect_warming(self, rows: np.ndarray, times: np.ndarray, members: np.ndarray, warm: np.ndarray) -> None:
        keys = self._ledger.keys
        seen = members[keys.history.counts[members] >= _FEWEST_RECORDS]
        seen = seen[keys.peer_standing[seen, :, YOUTH:].any(axis=(1, 2))]
        if not len(seen):
            return
        youngest = seen[np.argsort(-keys.peer_slots[seen, 0, BIRTH], kind="stable")[: 4 * youth.MOST_PRECEDENTS]]
        latest = [keys.history.read(row)["values"] for row in warm[:_PEERS_FOR_A_RANGE].tolist()]
        low, high = (np.median([edge.reduce(each) for each in latest], axis=0) for edge in (np.fmin, np.fmax))
        # A counter's rate is not known until the detector has had the record.
        is_counter = keys.states.is_counter[warm[0], -keys.d :]
        if (standings := warming.expected(keys.peer_standing[youngest], low, high, is_counter, times)) is not None:
            self._ledger.assign(rows, "peer_standing", standings)
            self._all_warm = max(self._all_warm, warming.end_of(standings))

    def _group_of(self, key: str) -> Hashable:
        if self._ledger.definition.holds_series:
            parts = labels_of(key)
        else:
            names = self._settings.key_fields
            parts = dict(zip(names, split_key(key, len(names)), strict=False))
        return tuple(part for part in parts.items() if part[0] not in self._settings.peers)
