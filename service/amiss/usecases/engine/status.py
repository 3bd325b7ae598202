"""A stream's counts and warnings. It is small, and is stored with every change."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import orjson

from amiss.records.choice import listed
from amiss.records.times import iso_time
from amiss.usecases.engine.definition import Definition
from amiss.usecases.engine.outcome import Outcome
from amiss.usecases.replies import Document

COUNTS = ("records", "flagged", "late", "skipped", "keys", "open_alerts")
QUERY_FAILS, ALL_SKIPPED, NOT_ASKED = "its query fails", "all its records are skipped", "its query is not being asked"
_RENAMED = {"deaf": "downtime", "deaf_until": "downtime_until"}  # from state format 3
_WARNING_SECONDS = 900
_LATE_ANSWER_SECONDS = 300


@dataclass
class Status:
    counts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(COUNTS, 0))
    last_error: str | None = None
    last_arrival: float | None = None
    problems: dict[str, tuple[float, str | None]] = field(default_factory=dict)
    """By kind: when it was last seen, and its warning. Shippers read no replies, so the stream remembers a while."""
    due: float | None = None
    """No key falls silent or expires before this."""
    downtime: float = 0
    """The seconds, in all, for which Amiss could take no records. Silence goes by a clock that leaves them out."""
    downtime_until: float = 0
    rounds: float = 0
    """Records for each key so far: the clock of incidents in a stream without times."""
    last_id: str = "0"
    last_success: float | None = None
    """When a usable record last arrived, or its query was last answered."""
    fault: str | None = None
    """What has gone wrong ever since."""
    answer_due: float | None = None
    """By when its query must be answered again."""

    @classmethod
    def from_bytes(cls, stored: bytes | None) -> "Status":
        return cls(**{_RENAMED.get(name, name): value for name, value in orjson.loads(stored or b"{}").items()})

    def to_bytes(self) -> bytes:
        return orjson.dumps(vars(self))

    @property
    def next_due(self) -> float:
        return float("inf") if self.due is None else self.due

    def warnings(self, now: float) -> list[str]:
        return [warning for at, warning in self.problems.values() if warning and at > now - _WARNING_SECONDS]

    def blindness(self, now: float) -> str | None:
        """Why the stream cannot see, in words that anyone may read."""
        return self.fault or (NOT_ASKED if self.answer_due and now > self.answer_due else None)

    def await_answer(self, now: float, step: float | None) -> None:
        """`step` is None for a stream that no longer has a query."""
        self.fault, self.answer_due = None, step and now + step + _LATE_ANSWER_SECONDS

    def note_answer(self, now: float, step: float) -> None:
        """Call it after feeding the answer, whose records may all have been skipped."""
        if self.fault == ALL_SKIPPED:
            self.answer_due = None
        else:
            self.last_success = now
            self.await_answer(now, step)

    def note(self, now: float, outcome: Outcome, missed_fields: Sequence[str], late: str | None) -> list[str]:
        """Counts one batch, remembers what went wrong with it, and gives the warnings that it calls for."""
        tally, faults = outcome.tally(), outcome.faults
        counts = self.counts
        counts["records"] += tally.records
        counts["flagged"] += tally.flagged
        counts["late"] += tally.late
        counts["skipped"] += tally.skipped
        if len(faults) < outcome.size:
            self.last_success, self.fault = now, None
        elif faults:
            self.fault = ALL_SKIPPED
        if self.problems:
            self.problems = {kind: seen for kind, seen in self.problems.items() if seen[0] > now - _WARNING_SECONDS}
        if not (late or missed_fields or faults):
            return []
        found: dict[str, str | None] = {"late": late} if late and tally.late else {}
        if missed_fields:
            found["missed"] = (
                f"the numeric fields {listed(missed_fields, 5)} are ignored, because the first batch, which settled "
                "the stream's fields, lacked them; to learn them, add them to the setting fields"
            )
        if faults:
            index, fault = next(reversed(faults.items()))
            self.last_error = fault.sentence(index)
            warning = f"records keep being skipped: {len(faults):,} of {outcome.size:,} in the latest such batch"
            # One batch with errors is no cause for a warning yet.
            found["skipped"] = f"{warning}, as at {self.last_error}" if "skipped" in self.problems else None
        self.problems |= {kind: (now, warning) for kind, warning in found.items()}
        return list(filter(None, found.values()))


def describe(name: str, definition: Definition, stored_status: bytes | None, now: float) -> Document:
    status, settings = Status.from_bytes(stored_status), vars(definition.settings) | {"fields": definition.fields}
    health = {"last_error": status.last_error, "warnings": [*definition.warnings(), *status.warnings(now)]}
    health["blind"] = status.blindness(now)
    last_arrival = status.last_arrival and iso_time(status.last_arrival)
    settings["timed"] = definition.timed
    return {"name": name, **settings, **status.counts, "last_arrival": last_arrival, **health}
