"""One stream in memory. Calls on it must not overlap, and a refusal comes before anything has changed."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import TYPE_CHECKING

import numpy as np

from amiss.errors import NotFound, TooLarge
from amiss.maths import detector
from amiss.maths import history as key_history
from amiss.maths.compiling import announcing
from amiss.maths.limits import compile_loop as compile_limits
from amiss.maths.peers import compile_loop as compile_peers
from amiss.records.batch import joined
from amiss.records.cells import quote
from amiss.records.prometheus.series import with_total
from amiss.settings import Limits
from amiss.usecases.engine import charts, checkpoints, clock, limit_alerts, outlier_alerts
from amiss.usecases.engine.batch_run import BatchRun
from amiss.usecases.engine.definition import Definition
from amiss.usecases.engine.followed import Followed
from amiss.usecases.engine.intake import Intake, Outdated
from amiss.usecases.engine.keys import Keys
from amiss.usecases.engine.ledger import Ledger
from amiss.usecases.engine.open_alerts import OpenAlerts
from amiss.usecases.engine.outcome import Outcome, Watcher
from amiss.usecases.engine.peers import Peers
from amiss.usecases.engine.quiet import QuietTimes
from amiss.usecases.engine.rules import DISPUTED
from amiss.usecases.engine.status import Status
from amiss.usecases.replies import Document

if TYPE_CHECKING:
    from amiss.maths.model import Model

_ALERT_BYTES = 2000
_MOST_TYPES = 50_000
_ABOUT_LIMITS = ("ceiling", "floor", "rules", "warn_ahead")


@dataclass
class Changes:
    """What must be stored, all at once, for the calls since the last `drain`."""

    entries: list[bytes]
    """For the end of the log."""
    definition: Document | None
    """If it has changed."""
    status: bytes
    alerts: list[Document]
    """Each new version of an alert, in order."""
    rehearsed: list[Document]
    """The same for the alerts that history would have opened, which are never stored."""
    stretches: list[tuple[str, bytes]]
    """By an alert's id, bytes to append to its stretch."""
    any: bool

    def __bool__(self) -> bool:
        return self.any


class Engine:
    _peers: Peers | None

    def __init__(self, definition: Definition, limits: Limits, *, is_stored: bool = True) -> None:
        """A new stream. One that is not stored writes no log and no stretches."""
        definition.check_limits(limits)
        self._hold(Ledger(definition, limits, keeps_log=is_stored), Status(), limits, is_stored)
        self.ledger.restart()
        self._drained: tuple[Definition | None, bytes] = None, b""

    @classmethod
    def restore(
        cls,
        limits: Limits,
        status: bytes,
        pages: Iterable[bytes],
        entries: Iterable[bytes],
        open_alerts: Iterable[Document],
        now: float,
    ) -> "Engine":
        return cls.resume(checkpoints.restore(limits, pages, entries), status, open_alerts, now)

    @classmethod
    def resume(cls, ledger: Ledger, status: bytes, open_alerts: Iterable[Document], now: float) -> "Engine":
        engine = cls.__new__(cls)
        engine._hold(ledger, Status.from_bytes(status), ledger.keys.limits, is_stored=True)
        engine.open_alerts.resume(open_alerts, now)
        limit_alerts.match_states(engine, np.arange(engine.row_count))
        engine._drained = ledger.definition, status
        return engine

    @property
    def definition(self) -> Definition:
        return self.ledger.definition

    @property
    def peers(self) -> Peers:
        """Keys are grouped only when that is first needed."""
        self._peers = self._peers or Peers(self.ledger)
        return self._peers

    @property
    def next_due(self) -> float:
        """Before this time, `tick` has nothing to do."""
        return self.status.next_due

    @property
    def row_count(self) -> int:
        return len(self.ledger.keys.names)

    @property
    def memory_bytes(self) -> int:
        """Once its keys are mature. A forgotten key's memory is kept for the next new one."""
        keys, open_alerts = self.ledger.keys, self.open_alerts
        gathered = len(open_alerts.gathered) * charts.DURING * key_history.record_type(keys.d).itemsize
        return self.row_count * keys.key_bytes + len(open_alerts) * _ALERT_BYTES + gathered

    @property
    def dirty_bytes(self) -> int:
        ledger = self.ledger
        return min(len(ledger.dirty) * ledger.page_rows, self.row_count) * ledger.keys.key_bytes

    def feed(
        self,
        intakes: Sequence[Intake],
        now: float,
        *,
        history: bool = False,
        learn: bool = True,
        model: "Model | None" = None,
        spare_bytes: float = math.inf,
        watcher: Watcher | None = None,
    ) -> list[Outcome]:
        """Several requests' records as one batch. Only the last may end keys; the first of a stream comes alone."""
        settled = intakes[0].definition
        if not all(map(Intake.fits, intakes, repeat(self.definition))):
            raise Outdated
        if learn and settled.started and not self.definition.started:
            self.define(self.definition.begun(settled.fields or [], settled.timed, settled.passed_over))
            clock.note_downtime(self, now, now)
        elif settled.started and not self.definition.started:
            passing = Engine(settled, self.limits, is_stored=False)
            return passing.feed(intakes, now, history=True, learn=False, model=model)
        batch, teaches = joined([intake.batch for intake in intakes]), learn and self.definition.settings.learn
        for intake in intakes:
            if intake.batch.metric_types and learn:
                self.declare(intake.batch.metric_types)
        mode = detector.TEACH * teaches | detector.ALERT * (not history) | detector.CLOCK * learn
        run = BatchRun(self, batch, now, mode, self.followed(model), spare_bytes, watcher)
        run.feed()
        outcomes = list(run.outcome.split([len(intake.batch.keys) for intake in intakes]))
        for_all = self.definition.warnings()
        if history and learn and not teaches:
            for_all.append("the stream's learn setting is false, so this history taught it nothing")
        for intake, outcome in zip(intakes, outcomes, strict=True):
            outcome.ignored_fields, outcome.warnings = intake.ignored_fields, [*intake.warnings, *for_all]
            outcome.listed_errors = self.limits.listed_errors
            if mode:
                outcome.warnings += self.status.note(now, outcome, intake.missed_fields, run.late_warning)
        if mode and len(batch.faults) < len(batch.keys):
            clock.note_arrival(self, now)
        return outcomes

    def configure(self, definition: Definition, now: float, spare_bytes: float = math.inf) -> None:
        keys = self.ledger.keys
        definition.check_limits(self.limits)
        widened = Keys(definition, self.limits)
        if self.row_count * (widened.key_bytes - keys.key_bytes) > max(spare_bytes, 0):
            limit = self.limits.named("stream_memory_bytes")
            cause = "fields: so many" if widened.d > keys.d else "peers: comparing so many keys"
            raise TooLarge(f"{cause} would take the streams' memory past {limit}")
        old, new = self.definition.settings, definition.settings
        if old.query and new.query and not old.asks_the_same(new):  # The same labels now mean something else.
            self.forget_rows(keys.used.nonzero()[0], now)
        quiet, fields = self.quiet, self.definition.fields
        self.define(definition)
        if self.quiet is not quiet:
            self.quiet.remark_history(quiet, self.ledger, now)
        if fields != definition.fields or any(getattr(old, name) != getattr(new, name) for name in _ABOUT_LIMITS):
            limit_alerts.close_outdated(self, now)
        if old.peers:
            outlier_alerts.close_outdated(self, now, regrouped=set(old.peers) != set(new.peers))
        clock.schedule(self, now)

    def row_of(self, key: str) -> int:
        if (row := self.ledger.keys.rows.get(key)) is None:
            raise NotFound(f"the stream has no key {quote(key)}; GET its /keys for those it has")
        return row

    def forget(self, key: str, now: float) -> None:
        self.forget_rows(np.array([self.row_of(key)]), now)

    def tick(self, now: float) -> None:
        """Does a bounded part of what is due, so call it again while `next_due` has passed."""
        if now >= self.next_due:
            clock.tick(self, now)

    def note_downtime(self, since: float, until: float) -> None:
        """Amiss could take no records in this time. Call it before any later batch or tick."""
        clock.note_downtime(self, since, until)

    def drain(self) -> Changes:
        ledger, open_alerts = self.ledger, self.open_alerts
        self.status.counts |= {"keys": len(ledger.keys.rows), "open_alerts": len(open_alerts)}
        (stored, stored_status), status = self._drained, self.status.to_bytes()
        definition = None if stored is ledger.definition else ledger.definition.to_document()
        changed = bool(ledger.entries or open_alerts.changed or open_alerts.rehearsed or status != stored_status)
        changes = Changes(
            ledger.entries,
            definition,
            status,
            open_alerts.changed,
            open_alerts.rehearsed,
            open_alerts.stretches,
            changed,
        )
        ledger.entries, open_alerts.changed, open_alerts.rehearsed, open_alerts.stretches = [], [], [], []
        self._drained = ledger.definition, status
        return changes

    def begin_checkpoint(self) -> list[int]:
        """The pages to dump. Once they are stored, the log may be cut before the entry that this writes."""
        self.ledger.restart()
        return sorted(self.ledger.dirty)

    def dump_page(self, number: int) -> bytes:
        """Only when all changes are stored. The page then counts as clean."""
        return checkpoints.dump_page(self.ledger, number)

    def followed(self, model: "Model | None") -> Followed | None:
        return Followed(model, self.definition.fields or []) if model else None

    def define(self, definition: Definition) -> None:
        old, new = self.ledger.definition.settings, definition.settings
        if definition.fields != self.ledger.definition.fields:
            self.open_alerts.gathered.clear()
        self.ledger.define(definition)
        if (old.quiet, old.timezone) != (new.quiet, new.timezone):
            self.quiet = QuietTimes(new)
        if (old.peers, old.warm_up) != (new.peers, new.warm_up):
            self._peers = None
        if (old.rules, old.query) != (new.rules, new.query):
            self.choose_policies(self.ledger.keys.used.nonzero()[0])

    def declare(self, types: Mapping[str, str]) -> None:
        """If senders disagree about a name, neither is believed: its series would start anew at each turn."""
        known = self.ledger.types
        news = {
            name: DISPUTED for name, declared in types.items() if known.get(name, declared) not in (declared, DISPUTED)
        }
        news |= [(name, declared) for name, declared in types.items() if name not in known][: _MOST_TYPES - len(known)]
        if news:
            self.ledger.declare(news)
            self.choose_policies(self.ledger.keys.used.nonzero()[0])

    def choose_policies(self, rows: np.ndarray) -> None:
        keys = self.ledger.keys
        names, declared = keys.names_at(rows), keys.declared_kind[rows]
        if self.definition.holds_series:
            declared = np.where(declared, declared, keys.find(list(map(with_total, names))) >= 0)  # 1 is a gauge.
        policies = self.ledger.rules.policies_of(names, self.ledger.types, declared)
        if (changed := policies != keys.policy[rows]).any():
            self.ledger.assign(rows[changed], "policy", policies[changed])

    def admit(self, names: list[str]) -> np.ndarray:
        rows = self.ledger.keys.spare_rows(len(names))
        self.ledger.admit(rows, names, self.ledger.rules.policies_of(names, self.ledger.types))
        if self.definition.holds_series:  # A gauge and the counter of its family may come in either order.
            keys, bare = self.ledger.keys, {name.replace("_total{", "{", 1).removesuffix("_total") for name in names}
            if gauges := [name for name in bare if name in keys.rows and with_total(name) in keys.rows]:
                self.choose_policies(np.sort(keys.find(gauges)))
        if self._peers:
            self._peers.add(rows)
        return rows

    def forget_rows(self, rows: np.ndarray, now: float) -> None:
        self.open_alerts.end_all(rows, np.full(len(rows), now), now)
        self.quiet.forget(rows)
        if self._peers:
            self._peers.remove(rows)
        for piece in self.ledger.keys.in_pieces(rows):
            self.ledger.forget(piece)

    def suppress_silence(self, rows: np.ndarray) -> None:
        """These keys open no alert for silence until they have been heard from again."""
        self.ledger.assign(rows, "silence_suppressed", np.ones(len(rows), bool))

    def _hold(self, ledger: Ledger, status: Status, limits: Limits, is_stored: bool) -> None:
        self.ledger, self.status, self.limits = ledger, status, limits
        self.open_alerts = OpenAlerts(ledger, status, keeps_stretches=is_stored)
        self.quiet = QuietTimes(ledger.definition.settings)
        self._peers = None


def compile_loops(announce: Callable[[], None] = lambda: None) -> None:
    """Loads the compiled loops. If there are none yet, calls `announce` and compiles them."""
    with announcing(announce):
        detector.compile_loop()
        key_history.compile_loops()
        compile_limits()
        compile_peers()
