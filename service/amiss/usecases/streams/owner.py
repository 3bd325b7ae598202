"""One stream in the worker that owns it: its engine in memory, and the commits that keep Redis up with that."""

import math
import time
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NoReturn

from amiss.errors import NoRoom, TooLarge
from amiss.maths.model import Model
from amiss.settings import MIB
from amiss.store import alerts, handover, log, streams, usage
from amiss.store.lease import Lease, NotOwner, Write, end_lease
from amiss.usecases.engine import packing
from amiss.usecases.engine.definition import Definition
from amiss.usecases.engine.engine import Changes, Engine
from amiss.usecases.engine.followed import Followed
from amiss.usecases.engine.intake import Intake
from amiss.usecases.engine.outcome import Outcome
from amiss.usecases.engine.status import Status
from amiss.usecases.streams.checkpoints import Checkpoints
from amiss.usecases.streams.context import Context, no_stream
from amiss.usecases.streams.footprint import Footprint, bytes_for_new_keys, bytes_of_a_key, new_keys
from amiss.usecases.streams.journal import Journal, as_stored
from amiss.usecases.streams.load import decayed, load_of_batch
from amiss.usecases.streams.scratch import Scratch
from amiss.usecases.streams.upgrade import upgrade

_MANY_ALERTS, _MANY_BYTES = 1000, 4 * MIB
_USAGE_STORED_EVERY_SECONDS = 2
# A stream that lacks room for new keys moves only for this share of a budget more, or it would soon move again.
_ROOM_WORTH_MOVING_FOR = 0.05
# A change of fields may for a moment go this share past the budget, into the memory that is left for requests.
_ROOM_FOR_A_COPY = 0.35


class Owner:
    """It lasts as long as its lease. After a commit that failed, or may have, it must not be used again."""

    def __init__(self, context: Context, name: str, lease: Lease) -> None:
        self.context, self.limits, self.name, self.lease = context, context.limits, name, lease
        self.stored = context.store.read(name)
        """As it was when the lease was taken."""
        self.notes = self.stored.notes
        self.scratch: Scratch | None = None
        self.footprint = Footprint(context)
        self.writes: list[Write] = []
        """To be committed along with the engine's changes."""
        self.now = lease.now()
        self.unsettled_at = time.monotonic()
        """When it came to this worker, or was last fed history."""
        self._engine: Engine | None = None
        self._journal: Journal | None = None
        self._drained: list[Changes] = []
        self._checkpoints = Checkpoints()
        self._usage, self._scheduled, self._is_watched = usage.Usage(), math.inf, False
        self._may_start_over = True
        """Whether the operation under way has stored nothing yet, so that another worker could do it instead."""

    @property
    def exists(self) -> bool:
        return bool(self._engine or self.stored.definition)

    @property
    def holds_nothing(self) -> bool:
        """Such a stream is let go, so that it is owned where its records arrive, and not where it was made."""
        return not self.exists or (self.is_loaded and not self.engine.row_count and not self.scratch)

    @property
    def is_loaded(self) -> bool:
        return self._engine is not None

    @property
    def is_checkpointing(self) -> bool:
        return self._checkpoints.under_way

    @property
    def engine(self) -> Engine:
        if self._engine is None:
            self._load()
        assert self._engine is not None
        return self._engine

    @property
    def definition(self) -> Definition:
        return self.engine.definition

    @property
    def model(self) -> Model | None:
        name = self.definition.settings.model
        return self.context.model_cache.get(name).model if name else None

    @property
    def followed(self) -> Followed | None:
        return self.engine.followed(self.model)

    def begin_operation(self, changes: bool) -> None:
        self.now, self._may_start_over = max(self.lease.now(), self.now + 1e-6), True
        if changes and self._engine:
            self._note_downtime()

    def create(self, definition: Definition) -> None:
        self._engine = Engine(definition, self.limits)
        self._journal = Journal(self.context, self.name, self.lease, self._engine)
        self.context.loaded.add(self.name)

    def configure(self, changed: Definition) -> None:
        """A change of fields copies every key, and holds both copies until it is done."""
        engine, spare_bytes = self.engine, self.context.spare_bytes
        if changed.fields != self.definition.fields:
            copy_bytes = engine.row_count * bytes_of_a_key(changed, self.limits)
            if copy_bytes > max(spare_bytes, 0) + _ROOM_FOR_A_COPY * self.limits.stream_memory_bytes:
                raise TooLarge(
                    f"fields: a change copies the keys, which would take the worker past {self._budget_and_remedy}"
                )
            self.count_memory(reserved_bytes=max(copy_bytes - engine.row_count * engine.ledger.keys.key_bytes, 0))
        engine.configure(changed, self.now, spare_bytes)

    def discard(self) -> None:
        """Drops the memory, as of a stream that is gone."""
        self._engine, self.stored = None, self.stored._replace(definition=None)
        self._journal, self._drained = None, []
        self._checkpoints, self.scratch = Checkpoints(), None
        self.footprint.clear()
        self.context.loaded.discard(self.name)
        self.context.shortages.pop(self.name, None)

    def prepare_to_feed(self) -> None:
        if not self.is_loaded:
            self.lease.commit(())  # A Redis that is full would otherwise have each batch load the stream in vain.

    def feed(self, intakes: Sequence[Intake], *, history: bool = False, learn: bool = True) -> list[Outcome]:
        engine, model = self.engine, self.model
        new = new_keys(engine, intakes) if learn else set()
        wanted_bytes = bytes_for_new_keys(engine, len(new), intakes[0].definition, self.limits) if new else 0
        room = self._reserve(wanted_bytes) if wanted_bytes else 0
        assert self._journal
        outcomes = self._journal.tracker.feed(
            intakes,
            self.now,
            history=history,
            learn=learn,
            model=model,
            spare_bytes=room,
        )
        if in_replies := [alert for outcome in outcomes for alert in outcome.alerts]:
            as_stored(in_replies, self._drain())
        if history:  # A backfill says nothing of the load to come, and is left to finish where it began.
            self.unsettled_at = time.monotonic()
        else:
            records, fields = sum(len(each.batch.keys) for each in intakes), intakes[0].batch.values.shape[1]
            self.footprint.add_load(load_of_batch(len(intakes), records, fields))
        if wanted_bytes:
            self.count_memory()
        if wanted_bytes > room and new.difference(engine.ledger.keys.rows):
            text = f"stream {self.name!r} refuses new keys, which would take its worker past {self._budget_and_remedy}"
            self.context.note_shortage(self.name, text, bytes_of_a_key(intakes[0].definition, self.limits))
        return outcomes

    def count_memory(self, reserved_bytes: int = 0) -> None:
        self.footprint.count(self._engine, self.scratch.memory_bytes if self.scratch else 0, reserved_bytes)

    def note(self, **notes: Any) -> None:
        """None removes one."""
        changed = {name: note for name, note in (self.notes | notes).items() if note is not None}
        if changed != self.notes:
            self.notes = changed
            self.writes += streams.describe(notes=changed)

    def commit(self, *, frees_memory: bool = False) -> bool:
        """Whether there was anything to store."""
        self._drain()
        writes, self.writes = self.writes + (self._journal.drain() if self._journal else []), []
        drained, self._drained = self._drained, []
        if drained:
            self.count_memory()
            if self.engine.row_count > len(self.engine.ledger.keys.rows):  # New keys can have forgotten ones' rows.
                self.context.shortages.pop(self.name, None)
            if self.engine.row_count != self._usage.rows or self.now > self._usage.time + _USAGE_STORED_EVERY_SECONDS:
                writes.append(self._store_usage())
            alert_count = sum(len(changes.alerts) for changes in drained)
            # Should this worker stop in a commit of many steps, another must come by and finish it.
            is_large = sum(len(entry) for changes in drained for entry in changes.entries) > _MANY_BYTES
            self._schedule(self.now + 1 if is_large or alert_count > _MANY_ALERTS else self._next_due)
            if alert_count and not self._is_watched:
                self.context.outbox.watch(self.name)
                self._is_watched = True
        if drained or writes:
            self._may_start_over = False
            self.lease.commit(chain(*map(self._writes_of, drained), writes), frees_memory=frees_memory)
        if self._journal:
            self._journal.apply()
        return bool(drained or writes)

    def reschedule(self) -> None:
        """To the time of the next silence or expiry, which may be later than it was."""
        self._scheduled = self._next_due
        self.context.schedule.set(self.name, self._scheduled)

    def checkpoint_a_little(self, may_begin: bool) -> bool:
        """Whether there is more to do."""
        if self._checkpoints.under_way:
            self._checkpoints.go_on(self.engine, self.lease)
        elif may_begin and self._engine and self._checkpoints.is_due(self._engine):
            self._checkpoints.begin(self._engine, self.lease)
        return self._checkpoints.under_way

    def begin_checkpoint(self) -> None:
        """However short the log is. It goes on between calls."""
        self.commit()
        if self._engine and self._engine.dirty_bytes and not self._checkpoints.under_way:
            self._checkpoints.begin(self._engine, self.lease)

    def leave(self, successor: str | None) -> NoReturn:
        """Gives the stream up, as it was at its last commit. The calls that wait go to the next owner."""
        if self._engine and self.scratch:
            handover.leave(self.context.redis, self.name, self.scratch.to_chunks(self.definition.identity))
        if successor:
            self.lease.offer(successor)
        else:
            end_lease(self.context.redis, self.name, self.lease.token)
        raise NotOwner

    def prepare_to_leave(self) -> None:
        if not self._engine:
            return
        self.writes.append(self._store_usage())
        self.commit(frees_memory=True)
        if self._is_watched and not self._status.counts["open_alerts"]:
            self.context.outbox.watch(self.name, self.lease.now())

    @property
    def _budget_and_remedy(self) -> str:
        return f"{self.limits.named('stream_memory_bytes')}; add memory or replicas, or delete keys or streams"

    @property
    def _status(self) -> Status:
        return self.engine.status

    @property
    def _next_due(self) -> float:
        """Should this worker stop before its journal is applied, another must come by and do that."""
        due = self.engine.next_due
        return min(due, self.now + 1) if self._journal and self._journal.has_work else due

    def _drain(self) -> dict[str, str]:
        """Takes the engine's changes for the next commit. Gives the new alerts' incidents, by their ids."""
        if not self._journal:
            return {}
        if changes := self.engine.drain():
            self._drained.append(changes)
        return self._journal.take(changes, self.now)

    def _load(self) -> None:
        context, name, started = self.context, self.name, self.lease.now()
        if self.stored.definition is None:
            raise no_stream(name)
        if self.stored.status:
            self._usage = usage.read(context.redis, name)
            self._reserve_to_load(Definition.from_document(self.stored.definition))
        if self.stored.definition["state_format"] < packing.FORMAT:
            upgrade(context, name, self.lease, self.stored)
            self.stored, self._is_watched = context.store.read(name), True
        try:
            still_open = list(chain.from_iterable(context.alerts.open_pages(name)))
            self._engine = Engine.restore(
                self.limits,
                self.stored.status,
                log.read_pages(context.redis, name),
                self._checkpoints.counted(log.read_entries(context.redis, name)),
                still_open,
                self.now,
            )
            self._journal = Journal(context, name, self.lease, self._engine, still_open)
        finally:
            self.lease.confirm()  # What a newer owner was changing meanwhile need not even make sense.
        for chunk in handover.collect(context.redis, name):
            self.scratch = self.scratch or Scratch()
            self.scratch.add_chunk(self.definition.identity, chunk)
        self.count_memory()
        self.footprint.add_load(decayed(self._usage.load, self.now - self._usage.time))
        context.loaded.add(name)
        if self._journal.has_work:
            self._schedule(self.now)
        self._is_watched |= self._status.counts["open_alerts"] > 0
        self.now = self.lease.now()
        # If a record has arrived since the failure, then another owner heard it.
        failing_since = min(context.failing_since.pop(name, started), self._usage.refused_since or started)
        self._note_downtime(failing_since if failing_since >= (self._status.last_arrival or 0) else started)

    def _note_downtime(self, down_since: float = math.inf) -> None:
        """Silence counts only while Amiss could have heard. Outages before the last arrival are settled."""
        if (heard := self._status.last_arrival) is None:
            return
        down_since = heard if self.notes.get("warning") else down_since  # Its query is failing.
        for since, until in sorted([*self.context.schedule.outages(), (down_since, self.now)]):
            if until > max(since, heard):
                self.engine.note_downtime(max(since, heard), until)

    def _writes_of(self, changes: Changes) -> Iterator[Write]:
        yield from map(log.append, self._checkpoints.counted(changes.entries))
        yield from alerts.store(changes.alerts, self.limits, self.context.fleet.has_receivers)
        yield from alerts.extend_stretches(changes.stretches, self.limits)
        yield from streams.describe(changes.definition, changes.status)

    def _schedule(self, due: float) -> None:
        if due < self._scheduled:
            self.context.schedule.bring_forward(self.name, due)
            self._scheduled = due

    def _reserve(self, wanted_bytes: int) -> int:
        """Gives the room that new keys may take. If it is too little and another worker has more, the stream moves."""
        if wanted_bytes > self.context.spare_bytes and self._may_start_over:
            worth_moving = max(self.context.spare_bytes, 0) + _ROOM_WORTH_MOVING_FOR * self.limits.stream_memory_bytes
            if roomier := self.context.worker_with_room(self.footprint.memory_bytes + int(worth_moving)):
                self.leave(roomier)
        self.count_memory(reserved_bytes=(room := min(wanted_bytes, max(self.context.spare_bytes, 0))))
        return room

    def _reserve_to_load(self, definition: Definition) -> None:
        """Only keys count here, and not open alerts, so that streams which fitted together always load again."""
        context = self.context
        rows = max(self._usage.rows, Status.from_bytes(self.stored.status).counts["keys"])
        wanted_bytes = rows * bytes_of_a_key(definition, self.limits)
        if wanted_bytes > max(self.limits.stream_memory_bytes - context.key_bytes, 0):
            if roomier := context.worker_with_room(wanted_bytes):
                self.leave(roomier)
            text = (
                f"stream {self.name!r} is not being served: it needs {wanted_bytes:,} bytes, which would take any "
                f"worker past {self.limits.named('stream_memory_bytes')}; add memory or replicas, or delete streams"
            )
            if self._usage.refused_since is None:
                self.lease.commit([usage.store(self._usage._replace(refused_since=self.now))], frees_memory=True)
            context.note_shortage(self.name, text, wanted_bytes)
            raise NoRoom(text)
        context.shortages.pop(self.name, None)
        self.count_memory(reserved_bytes=wanted_bytes)

    def _store_usage(self) -> Write:
        self._usage = usage.Usage(self.engine.row_count, self.footprint.load.cores, self.now)
        return usage.store(self._usage)
