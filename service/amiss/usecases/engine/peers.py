"""Like keys, from whose history a new one starts."""

from collections import defaultdict
from collections.abc import Hashable, Iterator

import numpy as np

from amiss.maths import detector
from amiss.records.labels import split_key
from amiss.records.pacing import in_pieces, paced
from amiss.records.prometheus.series import labels_of
from amiss.usecases.engine.ledger import Ledger

_MOST_PEERS = 16
_FEWEST_RECORDS = 16


class Peers:
    """Keys are of one group if they differ only in the key fields, or labels, that the setting `peers` names."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._settings = ledger, ledger.definition.settings
        self._warm_up = max(self._settings.warm_up, _FEWEST_RECORDS)
        self._members: defaultdict[Hashable, set[int]] = defaultdict(set)
        self._groups: dict[int, Hashable] = {}
        self.add(ledger.keys.used.nonzero()[0])

    def add(self, rows: np.ndarray) -> None:
        for piece in in_pieces(zip(rows.tolist(), self._ledger.keys.names_at(rows), strict=True), 1000):
            for row, key in piece:
                self._groups[row] = group = self._group_of(key)
                self._members[group].add(row)

    def remove(self, rows: np.ndarray) -> None:
        for row in rows.tolist():
            self._members[group := self._groups.pop(row)].remove(row)
            if not self._members[group]:
                del self._members[group]

    def stretches(self, rows: np.ndarray, new: np.ndarray) -> Iterator[slice]:
        """Cuts records so that each `new` key starts from its peers as they are at its first record.

        So the cuts between batches change nothing. Each stretch must be fed before the next is asked for.
        """
        met, firsts, places, counts = np.unique(rows, return_index=True, return_inverse=True, return_counts=True)
        could_be_peer = self._ledger.keys.history.counts[met] + counts >= self._warm_up
        peers_records_before = np.concatenate([[0], could_be_peer[places].cumsum()])
        arrivals = np.sort(firsts[np.isin(met, new)])
        start = 0
        for together in paced(np.split(arrivals, np.diff(peers_records_before[arrivals]).nonzero()[0] + 1)):
            if len(together):
                if together[0] > start:
                    yield slice(start, start := int(together[0]))
                self._adopt(rows[together])
        yield slice(start, len(rows))

    def _adopt(self, newcomers: np.ndarray) -> None:
        keys, by_group = self._ledger.keys, defaultdict(list)
        for row in newcomers.tolist():
            by_group[self._groups[row]].append(row)
        for piece in in_pieces(by_group.items(), 50):
            for group, rows in piece:
                members = np.sort(np.fromiter(self._members[group], np.int64))
                # Only a key's own records count, or a copy would be taken for a second opinion.
                warm = members[keys.history.counts[members] >= self._warm_up]
                warm = warm[keys.states.learned[warm] >= self._warm_up]
                # An alerting peer still knows the baseline that it left, so it serves if there is no other.
                if not (alerting := keys.states.alerting[warm]).all():
                    warm = warm[~alerting]
                if len(warm):
                    peers = warm[np.argsort(-keys.history.newest(warm)["time"], kind="stable")[:_MOST_PEERS]]
                    detector.adopt(keys.states, rows[0], peers)
                    state = keys.states.to_bytes(np.array(rows[:1]))
                    self._ledger.overwrite(np.array(rows), state, detector.States.layout())

    def _group_of(self, key: str) -> Hashable:
        if self._ledger.definition.holds_series:
            parts = labels_of(key)
        else:
            names = self._settings.key_fields
            parts = dict(zip(names, split_key(key, len(names)), strict=False))
        return tuple(part for part in parts.items() if part[0] not in self._settings.peers)
