"""One stream's part of its worker's memory and load, kept in step with the worker's totals."""

from collections.abc import Sequence

from amiss.settings import Limits
from amiss.usecases.engine.alerts import MOST_FIELDS_BLAMED
from amiss.usecases.engine.definition import Definition
from amiss.usecases.engine.engine import Engine
from amiss.usecases.engine.intake import Intake
from amiss.usecases.engine.keys import Keys
from amiss.usecases.streams.context import Context
from amiss.usecases.streams.load import Load

# Measured, for what the engine does not count: a stream's own objects, a metric's declared type, each further field
# that an open alert names, and a closed alert that waits for the records after it.
_STREAM_BYTES, _TYPE_BYTES, _BLAMED_FIELD_BYTES, _TAIL_BYTES = 40_000, 150, 420, 2400


class Footprint:
    def __init__(self, context: Context) -> None:
        self._context, self.load = context, Load()
        self.memory_bytes = self._key_bytes = 0

    @property
    def size(self) -> tuple[int, float]:
        return self.memory_bytes, self.load.cores

    def count(self, engine: Engine | None, other_bytes: int = 0, reserved_bytes: int = 0) -> None:
        """What is reserved is for keys that are on their way in, while other streams run and might take the room."""
        key_bytes, memory_bytes = reserved_bytes, reserved_bytes + other_bytes
        if engine:
            ledger, alerts = engine.ledger, engine.open_alerts
            key_bytes += engine.row_count * ledger.keys.key_bytes
            memory_bytes += engine.memory_bytes + _STREAM_BYTES + len(ledger.types) * _TYPE_BYTES
            further_fields = min(ledger.keys.d, MOST_FIELDS_BLAMED) - 1
            memory_bytes += len(alerts) * further_fields * _BLAMED_FIELD_BYTES + len(alerts.tails) * _TAIL_BYTES
        self._context.memory_bytes += memory_bytes - self.memory_bytes
        self._context.key_bytes += key_bytes - self._key_bytes
        self.memory_bytes, self._key_bytes = memory_bytes, key_bytes

    def add_load(self, cores: float) -> None:
        self.load.add(cores)
        self._context.load.add(cores)

    def clear(self) -> None:
        self.count(None)
        self.add_load(-self.load.cores)


def bytes_of_a_key(definition: Definition, limits: Limits) -> int:
    return Keys(definition, limits).key_bytes


def new_keys(engine: Engine, intakes: Sequence[Intake]) -> set[str]:
    named: set[str] = set()
    for intake in intakes:
        batch = intake.batch
        names = batch.keys_at(batch.usable()) if batch.faults else batch.keys
        if not engine.ledger.keys.has_all(names):
            named.update(names)
    return named.difference(engine.ledger.keys.rows)


def bytes_for_new_keys(engine: Engine, count: int, definition: Definition, limits: Limits) -> int:
    """`definition` is the batch's, which settles the fields if it is the first. Forgotten keys' rows are used first."""
    keys = engine.ledger.keys
    key_bytes = keys.key_bytes if engine.definition.started else bytes_of_a_key(definition, limits)
    return max(min(len(keys.rows) + count, limits.keys) - engine.row_count, 0) * key_bytes
