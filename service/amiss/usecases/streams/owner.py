"""One stream in the worker that owns it: its engine in memory, and the commits that keep Redis up with that."""

import math
import time
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from amiss.maths.model import Model
from amiss.settings import MIB
from amiss.store import alerts, log, streams
from amiss.store.lease import Lease, Write
from amiss.usecases.engine.definition import Definition
from amiss.usecases.engine.engine import Changes, Engine
from amiss.usecases.engine.followed import Followed
from amiss.usecases.engine.intake import Intake
from amiss.usecases.engine.outcome import Outcome
from amiss.usecases.engine.status import Status
from amiss.usecases.streams.checkpoints import Checkpoints
from amiss.usecases.streams.context import Context, no_stream
from amiss.usecases.streams.upgrade import upgrade

_MANY_ALERTS, _MANY_BYTES = 1000, 4 * MIB


class Owner:
    """It lasts as long as its lease. After a commit that failed, or may have, it must not be used again."""

    def __init__(self, context: Context, name: str, lease: Lease) -> None:
        self.context, self.limits, self.name, self.lease = context, context.limits, name, lease
        self.stored = context.store.read(name)
        """As it was when the lease was taken."""
        self.notes = self.stored.notes
        self.scratch: dict[str, Any] = {}
        """For operations to keep what need not be stored."""
        self.writes: list[Write] = []
        """To be committed along with the engine's changes."""
        self.now = lease.now()
        self.has_left = False
        self._engine: Engine | None = None
        self._checkpoints = Checkpoints()
        self._memory_bytes, self._scheduled, self._is_watched = 0, math.inf, False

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
        self.now = max(self.lease.now(), self.now + 1e-6)
        if changes and self._engine:
            self._excuse()

    def create(self, definition: Definition) -> None:
        self._engine = Engine(definition, self.limits)

    def discard(self) -> None:
        """Drops the memory, as of a stream that is gone."""
        self._engine, self.stored = None, self.stored._replace(definition=None)
        self._checkpoints = Checkpoints()
        self._count_memory()

    def prepare_to_feed(self) -> None:
        if not self.is_loaded:
            self.lease.commit(())  # A Redis that is full would otherwise have each batch load the stream in vain.

    def feed(
        self, intakes: Sequence[Intake], *, history: bool = False, learn: bool = True, quiet: bool = False
    ) -> list[Outcome]:
        engine, model = self.engine, self.model
        return engine.feed(
            intakes,
            self.now,
            history=history,
            learn=learn,
            quiet=quiet,
            model=model,
            spare_bytes=self.context.spare_bytes,
        )

    def note(self, **notes: Any) -> None:
        """None removes one."""
        changed = {name: note for name, note in (self.notes | notes).items() if note is not None}
        if changed != self.notes:
            self.notes = changed
            self.writes += streams.describe(notes=changed)

    def commit(self, *, frees_memory: bool = False) -> bool:
        """Whether there was anything to store."""
        writes, self.writes = self.writes, []
        changes = self._engine.drain() if self._engine else None
        if changes:
            self._count_memory()
            # Should this worker stop in a commit of many steps, another must come by and finish it.
            is_large = len(changes.alerts) > _MANY_ALERTS or sum(map(len, changes.entries)) > _MANY_BYTES
            self._schedule(self.now + 1 if is_large else self.engine.next_due)
            if changes.alerts and not self._is_watched:
                self.context.outbox.watch(self.name)
                self._is_watched = True
        if changes or writes:
            self.lease.commit(chain(self._writes_of(changes) if changes else (), writes), frees_memory=frees_memory)
        return bool(changes or writes)

    def reschedule(self) -> None:
        """To the time of the next silence or expiry, which may be later than it was."""
        self._scheduled = self.engine.next_due
        self.context.schedule.set(self.name, self._scheduled)

    def checkpoint_a_little(self, may_begin: bool) -> bool:
        """Whether there is more to do."""
        if self._checkpoints.under_way:
            self._checkpoints.go_on(self.engine, self.lease)
        elif may_begin and self._engine and self._checkpoints.is_due(self._engine):
            self._checkpoints.begin(self._engine, self.lease)
        return self._checkpoints.under_way

    def prepare_to_leave(self, deadline: float | None) -> None:
        """With a `deadline`, by the monotonic clock, it stores every page that it can, however short the log is."""
        self.has_left = True
        if not self._engine:
            return
        self.commit()
        is_due = self._engine.dirty_bytes > 0 if deadline else self._checkpoints.is_due(self._engine, 0)
        if is_due and not self._checkpoints.under_way:
            self._checkpoints.begin(self._engine, self.lease)
        while self._checkpoints.under_way and time.monotonic() < (deadline or math.inf):
            self._checkpoints.go_on(self._engine, self.lease)
        if self._is_watched and not self._status.counts["open_alerts"]:
            self.context.outbox.watch(self.name, self.lease.now())

    @property
    def _status(self) -> Status:
        return self.engine.status

    def _load(self) -> None:
        context, name, started = self.context, self.name, self.lease.now()
        if self.stored.definition is None:
            raise no_stream(name)
        if not self.stored.status:
            upgrade(context, name, self.lease, self.stored.definition)
            self.stored, self._is_watched = context.store.read(name), True
        try:
            self._engine = Engine.restore(
                self.limits,
                self.stored.status,
                log.read_pages(context.redis, name),
                self._checkpoints.counted(log.read_entries(context.redis, name)),
                chain.from_iterable(context.alerts.open_pages(name)),
                self.now,
            )
        finally:
            self.lease.confirm()  # What a newer owner was changing meanwhile need not even make sense.
        self._count_memory()
        self._is_watched |= self._status.counts["open_alerts"] > 0
        self.now = self.lease.now()
        # If a record has arrived since the failure, then another owner heard it.
        failing_since = context.failing_since.pop(name, started)
        self._excuse(failing_since if failing_since >= (self._status.last_arrival or 0) else started)

    def _excuse(self, deaf_since: float = math.inf) -> None:
        """Silence counts only while Amiss could have heard. Outages before the last arrival are settled."""
        if (heard := self._status.last_arrival) is None:
            return
        deaf_since = heard if self.notes.get("warning") else deaf_since  # Its query is failing.
        for since, until in sorted([*self.context.schedule.outages(), (deaf_since, self.now)]):
            if until > max(since, heard):
                self.engine.excuse(max(since, heard), until)

    def _writes_of(self, changes: Changes) -> Iterator[Write]:
        yield from map(log.append, self._checkpoints.counted(changes.entries))
        yield from alerts.store(changes.alerts, self.limits)
        yield from (alerts.extend_stretch(*stretch) for stretch in changes.stretches)
        yield from streams.describe(changes.definition, changes.status)

    def _schedule(self, due: float) -> None:
        if due < self._scheduled:
            self.context.schedule.bring_forward(self.name, due)
            self._scheduled = due

    def _count_memory(self) -> None:
        counted, self._memory_bytes = self._memory_bytes, self._engine.memory_bytes if self._engine else 0
        self.context.memory_bytes += self._memory_bytes - counted
