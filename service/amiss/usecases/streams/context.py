"""What all of one worker's streams share."""

import re
import secrets
import threading
import time
from importlib.metadata import version
from typing import NamedTuple

from amiss.errors import NotFound
from amiss.settings import Limits
from amiss.store.alerts import AlertStore
from amiss.store.connection import Connection
from amiss.store.events import EventStore
from amiss.store.incidents import IncidentStore
from amiss.store.outbox import Outbox
from amiss.store.schedule import Schedule
from amiss.store.streams import StreamStore
from amiss.store.workers import Fleet, Report, Workers
from amiss.usecases.model_cache import ModelCache
from amiss.usecases.streams.load import Load

_SHORTAGE_SHOWN_SECONDS, _MOST_SHORTAGES_SHOWN = 900, 20
_RELEASE = tuple(map(int, re.findall(r"\d+", version("amiss"))[:3]))


class Shortage(NamedTuple):
    """A stream, or its new keys, found no room."""

    text: str
    wanted_bytes: int
    noted_at: float


class Context:
    def __init__(
        self, redis: Connection, model_cache: ModelCache, limits: Limits, replica: str = "", has_receivers: bool = True
    ) -> None:
        self.redis, self.model_cache, self.limits = redis, model_cache, limits
        self.store, self.alerts, self.workers = StreamStore(redis, limits), AlertStore(redis), Workers(redis)
        self.outbox, self.schedule = Outbox(redis), Schedule(redis)
        self.address, self.replica, self._has_receivers = secrets.token_hex(8), replica, has_receivers
        self.fleet = Fleet([], has_receivers=True)
        """As of this worker's last report."""
        self.incidents, self.events = IncidentStore(redis, limits), EventStore(redis, limits)
        self.incidents_lock = threading.Lock()
        self.has_webhook = False
        """Without one, pages are not put in its outbox."""
        self.is_leaving = False
        self.loaded: set[str] = set()
        self.memory_bytes = self.key_bytes = 0
        """Of the streams that are loaded: all that they hold, and their keys alone."""
        self.load = Load()
        self.shortages: dict[str, Shortage] = {}
        self.failing_since: dict[str, float] = {}
        """By stream: when it first could not be served, if it has not been loaded again since."""

    @property
    def spare_bytes(self) -> int:
        return self.limits.stream_memory_bytes - self.memory_bytes

    def report(self) -> list[Report]:
        """Tells the other workers what this one holds, and gives the reports of all."""
        oldest = time.monotonic() - _SHORTAGE_SHOWN_SECONDS
        self.shortages = {
            name: shortage
            for name, shortage in self.shortages.items()
            if shortage.noted_at > oldest and shortage.wanted_bytes > self.spare_bytes
        }
        own = Report(
            self.address,
            self.replica,
            self.is_leaving,
            len(self.loaded),
            self.memory_bytes,
            self.limits.stream_memory_bytes,
            self.load.cores,
            [shortage.text for shortage in self.shortages.values()][:_MOST_SHORTAGES_SHOWN],
            _RELEASE,
        )
        self.fleet = self.workers.report(own, self._has_receivers)
        return self.fleet.reports

    def other_workers(self) -> list[Report]:
        return [report for report in self.report() if report.address != self.address and takes_streams(report)]

    def worker_with_room(self, wanted_bytes: int) -> str | None:
        """The one with the most, if that is enough."""
        roomiest = max(self.other_workers(), key=lambda report: report.spare_bytes, default=None)
        return roomiest.address if roomiest and roomiest.spare_bytes >= wanted_bytes else None

    def note_shortage(self, name: str, text: str, wanted_bytes: int) -> None:
        is_news = name not in self.shortages
        self.shortages[name] = Shortage(text, wanted_bytes, time.monotonic())
        if is_news:
            self.report()


def takes_streams(worker: Report) -> bool:
    """An older release may not read what this one has stored."""
    return not worker.is_leaving and worker.release >= _RELEASE


def no_stream(name: str) -> NotFound:
    return NotFound(f"there is no stream {name!r}; create it with PUT /v1/streams/{name} and {{}}")
