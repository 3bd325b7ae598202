"""What keeps going wrong with a stream's records. Shippers read no replies, so the stream remembers it for a while."""

from collections.abc import Sequence

import orjson

from amiss.records.choice import listed
from amiss.records.faults import Faults
from amiss.store.stream_commit import Change
from amiss.store.stream_snapshot import Snapshot

_REMEMBERED_SECONDS = 900


class Troubles:
    def __init__(self, snapshot: Snapshot) -> None:
        self._now = snapshot.now
        stored = orjson.loads(snapshot.troubles or b"{}").items()
        self._recent = {kind: (at, warning) for kind, (at, warning) in stored if at > self._now - _REMEMBERED_SECONDS}

    def note(self, missed_fields: Sequence[str], faults: Faults, size: int, change: Change) -> list[str]:
        """Adds one batch's troubles to the change, and gives the warnings that they call for."""
        found: dict[str, str | None] = {}
        if missed_fields:
            found["missed"] = (
                f"the numeric fields {listed(missed_fields, 5)} are ignored, because the first batch, which settled "
                "the stream's fields, lacked them; send them to a stream of their own, or make this one again with "
                "the setting fields"
            )
        if faults:
            index, fault = next(reversed(faults.items()))
            change.last_error = fault.sentence(index)
            warning = f"records keep being skipped: {len(faults):,} of {size:,} in the latest such batch"
            # One batch with errors is no trouble yet.
            found["skipped"] = f"{warning}, as at {change.last_error}" if "skipped" in self._recent else None
        if found:
            self._recent |= {kind: (self._now, warning) for kind, warning in found.items()}
            change.troubles = orjson.dumps(self._recent).decode()
        return list(filter(None, found.values()))

    def warnings(self) -> list[str]:
        return [warning for _, warning in self._recent.values() if warning]
