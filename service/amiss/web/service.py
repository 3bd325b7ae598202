"""What a worker's views and background tasks are handed."""

from collections.abc import Callable
from dataclasses import dataclass

from amiss.settings import Settings
from amiss.store import claims
from amiss.store.alerts import AlertStore
from amiss.store.connection import Connection
from amiss.store.jobs import JobStore
from amiss.store.models import ModelStore
from amiss.store.outbox import Outbox
from amiss.store.traffic import TrafficStore
from amiss.usecases.drift import DriftWatch
from amiss.usecases.jobs import FitQueue
from amiss.usecases.model_cache import ModelCache
from amiss.usecases.streams.routing import Streams
from amiss.web import model_metrics, problems
from amiss.web.auth import Guard


@dataclass(frozen=True)
class Service:
    settings: Settings
    guard: Guard
    redis: Connection
    model_cache: ModelCache
    drift: DriftWatch
    fits: FitQueue
    streams: Streams
    alerts: AlertStore
    outbox: Outbox

    def lease(self, task: str, seconds: float) -> bool:
        return claims.lease(self.redis, task, seconds)


def create_service(settings: Settings, count_fit: Callable[[str, str], None]) -> Service:
    redis, limits = Connection(settings.redis_url or "", settings.data_dir), settings.limits
    model_cache = ModelCache(ModelStore(redis, limits), limits)
    drift = DriftWatch(model_cache, TrafficStore(redis), model_metrics.count_scored)
    fits = FitQueue(JobStore(redis), limits, count_fit, problems.problem_of)
    streams = Streams(redis, model_cache, limits, settings.replica, has_receivers=bool(settings.alertmanager_urls))
    streams.has_webhook = settings.webhook_url is not None
    return Service(settings, Guard(settings), redis, model_cache, drift, fits, streams, streams.alerts, streams.outbox)
