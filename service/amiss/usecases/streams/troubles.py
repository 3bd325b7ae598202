"""What keeps going wrong with a stream's records. Shippers read no replies, so the stream remembers it for a while."""

from collections.abc import Sequence

import orjson

from amiss.records.choice import listed
from amiss.store.stream_snapshot import Snapshot

_REMEMBERED_SECONDS = 900


class Troubles:
    def __init__(self, snapshot: Snapshot) -> None:
        self._now = snapshot.now
        stored = orjson.loads(snapshot.troubles or b"{}").items()
        self._recent = {kind: (at, warning) for kind, (at, warning) in stored if at > self._now - _REMEMBERED_SECONDS}

    def note_missed(self, fields: Sequence[str]) -> None:
        self._note(
            "missed",
            f"the numeric fields {listed(fields, 5)} are ignored, because the first batch, which settled the stream's "
            "fields, lacked them; send them to a stream of their own, or make this one again with the setting fields",
        )

    def note_skipped(self, skipped: int, size: int, cause: str) -> None:
        """One batch with errors is no trouble yet."""
        warning = f"records keep being skipped: {skipped:,} of {size:,} in the latest such batch, as at {cause}"
        self._note("skipped", warning if "skipped" in self._recent else None)

    def warnings(self, since: float = 0) -> list[str]:
        return [warning for at, warning in self._recent.values() if warning and at >= since]

    def to_json(self) -> str:
        return orjson.dumps(self._recent).decode()

    def _note(self, kind: str, warning: str | None) -> None:
        self._recent[kind] = (self._now, warning)
