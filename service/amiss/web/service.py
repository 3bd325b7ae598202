"""What a worker's views and chores are handed."""

from collections.abc import Callable
from dataclasses import dataclass

from amiss.settings import Settings
from amiss.store import claims
from amiss.store.alerts import AlertStore
from amiss.store.connection import Connection
from amiss.store.jobs import JobStore
from amiss.store.models import ModelStore
from amiss.store.outbox import Outbox
from amiss.store.streams import StreamStore
from amiss.usecases.jobs import Fits
from amiss.usecases.shelf import Shelf
from amiss.usecases.streams.feeding import Feeder
from amiss.usecases.streams.keeper import Keeper
from amiss.web import problems
from amiss.web.auth import Guard


@dataclass(frozen=True)
class Service:
    settings: Settings
    guard: Guard
    redis: Connection
    shelf: Shelf
    fits: Fits
    streams: Keeper
    feeder: Feeder
    alerts: AlertStore
    outbox: Outbox

    def lease(self, chore: str, seconds: float) -> bool:
        return claims.lease(self.redis, chore, seconds)


def create_service(settings: Settings, count_fit: Callable[[str, str], None]) -> Service:
    redis, limits = Connection(settings.redis_url or ""), settings.limits
    shelf = Shelf(ModelStore(redis, limits), limits)
    fits = Fits(JobStore(redis), limits, count_fit, problems.problem_of)
    keeper = Keeper(StreamStore(redis, limits), shelf, limits)
    return Service(
        settings, Guard(settings), redis, shelf, fits, keeper, Feeder(keeper), AlertStore(redis), Outbox(redis)
    )
