"""A stream's recent alerts in the order of their last change, and how far each receiver has read. A commit writes them.

There is one slot for each key and kind of alert, and a newer alert takes it over. So whoever reads the outbox, however
late or often, never learns of a closed alert after the open one that followed it. Positions are microseconds by
Redis's clock.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from amiss.store import catalog, formats
from amiss.store.claims import Claim
from amiss.store.connection import Connection, seconds_of
from amiss.store.stream_keys import stream_key, stream_keys

KEPT_SECONDS = 3600


class Progress(NamedTuple):
    position: int
    """Every change up to here has been delivered."""
    repeat_at: float
    relabelled: int = 0
    """The last mark of `IncidentStore.relabelled` that has been acted on."""


class Status(NamedTuple):
    now: float
    latest: int
    open_alerts: int
    progress: Progress


class Entry(NamedTuple):
    position: int
    opening: int
    """For a closed alert, the position that it had while it was open; otherwise 0."""
    alert: dict[str, Any]


class Outbox:
    def __init__(self, redis: Connection) -> None:
        self._redis = redis

    def streams(self) -> list[str]:
        """Those that may have open or recent alerts, which includes the recently deleted."""
        return [name.decode() for name in self._redis.script("outbox_streams", [catalog.ALERTING])]

    def watch(self, stream: str, last_change: float = math.inf) -> None:
        """Has `streams` list it: for good, or for as long as the outbox keeps its last change."""
        self._redis.script("list_set", [catalog.ALERTING], [stream, last_change + KEPT_SECONDS])

    def status(self, stream: str, receiver: str) -> Status:
        keys = stream_keys(stream)
        clock, latest, open_alerts, progress = self._redis.script(
            "outbox_status", [keys.outbox, _progress_key(stream), keys.open_alerts], [receiver]
        )
        position, repeat_at, *relabelled = progress.split()
        served = Progress(int(position), float(repeat_at), *map(int, relabelled))
        return Status(seconds_of(clock), _position(latest), open_alerts, served)

    def pages_after(self, stream: str, position: int, size: int) -> Iterator[list[Entry]]:
        keys = stream_keys(stream)
        while found := self._redis.script("outbox_page", [keys.outbox, keys.outbox_alerts], [position, size]):
            page = [_entry(*each) for each in found]
            yield page
            if len(page) < size:
                return
            position = page[-1].position

    def note(self, stream: str, receiver: str, progress: Progress) -> None:
        args = [receiver, " ".join(map(str, progress)), KEPT_SECONDS]
        self._redis.script("outbox_progress", [_progress_key(stream)], args)

    def serving(self, receiver: str, seconds: float) -> Claim:
        """One worker at a time serves a receiver, which keeps its alerts in order."""
        return Claim(self._redis, f"amiss:serving:{receiver}", seconds)


def _progress_key(stream: str) -> str:
    """A hash by receiver: how far it has been served."""
    return stream_key(stream, "outbox-progress")


def _entry(score: bytes, stored: bytes) -> Entry:
    opening, _, alert = stored.partition(b" ")
    return Entry(_position(score), int(opening), formats.unpack(alert))


def _position(score: bytes) -> int:
    return int(float(score))  # Some servers write a large score with an exponent.
