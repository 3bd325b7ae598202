"""Takes one stream's alerts to the incidents of its scope, exactly once.

Before a commit, new alerts get their incidents from a copy of the scope, which is then thrown away. The commit stores
the updates in the stream's journal. Only then are they applied to the scope, along with a cursor. So a worker that is
killed at any point leaves either nothing, or entries that the next owner applies.
"""

import logging
import secrets
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice

import msgspec

from amiss.errors import Conflict, Refusal
from amiss.records.pacing import paced
from amiss.store import incidents as stored
from amiss.store.lease import Lease, NotOwner, Write
from amiss.usecases.engine.alerts import FORGOTTEN, SUPERSEDED
from amiss.usecases.engine.engine import Changes, Engine
from amiss.usecases.incidents.incident import Incident
from amiss.usecases.incidents.tracker import Tracker
from amiss.usecases.incidents.updates import Change, Source, Update
from amiss.usecases.replies import Document
from amiss.usecases.streams import scopes
from amiss.usecases.streams.context import Context

_FORMAT = 1
_UPDATES_AN_ENTRY = 2000
_CLOSED_ALERTS_ADOPTED = 5000
_WAIT_SECONDS = 0.5

log = logging.getLogger(__name__)


class _Entry(msgspec.Struct):
    format: int
    name: str
    until: float
    """As in `Cursor`."""
    source: Source
    updates: list[Update]
    adopted: bool = False


class Journal:
    def __init__(
        self, context: Context, name: str, lease: Lease, engine: Engine, open_alerts: Sequence[Document] | None = None
    ) -> None:
        """A new stream has no `open_alerts`, not even an empty list."""
        self._context, self._name, self._lease = context, name, lease
        self.tracker = Tracker(name, engine, open_alerts or ())
        is_kept, entries = (False, []) if open_alerts is None else context.incidents.read_journal(name)
        self._waiting = list(map(_decoded, entries))
        """The entries that may not have been applied."""
        self._writes: list[Write] = [] if is_kept else [stored.IS_JOURNALED]
        self._is_empty = not entries
        if not is_kept and open_alerts is not None:
            self._adopt(engine, open_alerts)
        elif open_alerts is not None and not entries:
            self._close_lost_alerts(open_alerts)

    @property
    def has_work(self) -> bool:
        return not self._is_empty

    def take(self, changes: Changes, now: float) -> dict[str, str]:
        """Writes `incident` into the new alerts, and gives it by their ids."""
        if not (updates := self.tracker.updates(changes.alerts, changes.rehearsed)):
            return {}
        given = self._give_incidents(updates) if any(each.change == Change.OPENED for each in updates) else {}
        as_stored(changes.alerts, given)
        self._add(updates, now)
        return given

    def drain(self) -> list[Write]:
        """For the commit that stores the alerts."""
        if not self._waiting and not self._is_empty:
            self._writes.append(stored.clear_journal(self._name))
            self._is_empty = True
        writes, self._writes = self._writes, []
        return writes

    def apply(self) -> None:
        """After the commit. The request has taken effect, so a failure only leaves the entries for another try."""
        try:
            with suppress(Refusal, NotOwner):
                while self._waiting and self._apply_first():
                    time.sleep(0.001 * bool(self._waiting))  # Other streams get a turn at the claim.
        except Exception:
            log.exception("The alerts of stream %s could not be added to their incidents", self._name)

    def _give_incidents(self, updates: list[Update]) -> dict[str, str]:
        source = self.tracker.source
        grouping = scopes.read_grouping(self._context, source, updates)
        for incident, run in list(paced(grouping.apply(source, updates))):
            if incident and not run[0].incident and (whole := grouping.find(incident.id)):
                for update in run:
                    update.incident = whole.id
        self.tracker.note_incidents(updates)
        return {each.alert: each.incident for each in updates if each.change == Change.OPENED and each.incident}

    def _add(self, updates: list[Update], now: float, adopted: bool = False) -> None:
        if not self._waiting and not self._is_empty:
            self._writes.append(stored.clear_journal(self._name))
        entries = [
            _Entry(_FORMAT, secrets.token_hex(8), 0, self.tracker.source, each, adopted) for each in _cut(updates)
        ]
        entries[-1].until = now
        self._writes += [stored.journal(msgspec.msgpack.encode(entry)) for entry in paced(entries)]
        self._waiting += entries
        self._is_empty = False

    def _apply_first(self) -> bool:
        entry, context = self._waiting[0], self._context
        with scopes.claimed(context, _WAIT_SECONDS) as claim:
            learned = scopes.read_learned(context, entry.source, entry.updates)
            names = [each.name for each in self._waiting]
            if learned.cursor.entry in names:
                del self._waiting[: names.index(learned.cursor.entry) + 1]
                return True
            self._lease.confirm()  # A newer owner may have taken the cursor past all of these.
            learned = learned._replace(cursor=stored.Cursor(entry.name, max(entry.until, learned.cursor.until)))
            now = self._lease.now()
            writes, settled = scopes.applied(context, entry.source, entry.updates, learned, now, entry.adopted)
            if not context.incidents.save(claim, writes):
                return False
        self.tracker.stop_checking(settled)
        del self._waiting[0]
        return True

    def _close_lost_alerts(self, open_alerts: Sequence[Document]) -> None:
        """A failover may lose writes in one slot alone. An incident must not wait for an alert that is not open."""
        still_open, updates = Counter(alert["incident"] for alert in open_alerts), []
        for document in self._context.incidents.of_stream(self._name, self._context.limits.keys, only_open=True):
            incident = scopes.from_document(document, Incident)
            part = incident.parts[self._name]
            lost = part.open_count - sum(still_open[each] for each in part.ids)
            closing = Update(
                Change.CLOSED, incident.last_change, "", "", "", incident.id, page="never", outcome=FORGOTTEN
            )
            updates += [closing] * lost
        if updates:
            self._add(updates, self._lease.now())

    def _adopt(self, engine: Engine, open_alerts: Sequence[Document]) -> None:
        """The alerts that an earlier release stored keep their incidents, which join the scope's list."""
        every = chain.from_iterable(self._context.alerts.all_pages(self._name))
        closed = list(islice((each for each in every if each["state"] != "open"), _CLOSED_ALERTS_ADOPTED))[::-1]
        openings = [each | {"state": "open", "verdict": None} for each in (*closed, *open_alerts)]
        incident_of = {each["id"]: each["incident"] for each in openings}
        updates = Tracker(self._name, engine).updates([*openings, *closed, *open_alerts])
        for update in updates:
            update.incident = incident_of[update.alert]
        if updates:
            self._add(updates, self._lease.now(), adopted=True)


def as_stored(alerts: Iterable[Document], incidents: Mapping[str, str]) -> None:
    """In place, since the engine holds the same documents. `moment` is only for grouping."""
    for alert in alerts:
        alert["incident"] = incidents.get(alert["id"], alert["incident"])
        alert.pop("moment", None)


def _cut(updates: Iterable[Update]) -> Iterator[list[Update]]:
    """Never between an alert and its successor, where the incident would seem to have ended."""
    some: list[Update] = []
    for update in updates:
        if len(some) >= _UPDATES_AN_ENTRY and some[-1].outcome != SUPERSEDED:
            yield some
            some = []
        some.append(update)
    yield some


def _decoded(entry: bytes) -> _Entry:
    if (found := msgspec.msgpack.decode(entry)["format"]) > _FORMAT:
        raise Conflict(f"a newer Amiss stored this, in format {found}, and this one reads {_FORMAT}; upgrade it")
    return msgspec.msgpack.decode(entry, type=_Entry)
