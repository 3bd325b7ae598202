"""Background tasks: what happens with no request arriving."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from prometheus_client import Counter

from amiss.errors import Unavailable
from amiss.server.heap import trim_heap
from amiss.usecases.alertmanager.client import Alertmanager
from amiss.usecases.alertmanager.notifier import Notifier
from amiss.usecases.prometheus.asking import Asker
from amiss.usecases.prometheus.client import Prometheus
from amiss.usecases.streams.spreading import Spreading
from amiss.usecases.streams.upkeep import Upkeep
from amiss.usecases.webhook import Webhook
from amiss.web.metrics import count_records
from amiss.web.service import Service

_SECONDS = 0.5
_LONGEST_REST_SECONDS = 5

_SENT = Counter("amiss_alertmanager_alerts", "Alerts that an Alertmanager took, repeats included", ["alertmanager"])
_FAILURES = Counter("amiss_alertmanager_failures", "Posts that an Alertmanager did not take", ["alertmanager"])
_PAGES_SENT = Counter("amiss_webhook_messages", "Messages that the webhook took")
_PAGES_FAILED = Counter("amiss_webhook_failures", "Posts that the webhook did not take")

log = logging.getLogger(__name__)


def start_tasks(service: Service) -> None:
    """Each has a thread of its own, so an Alertmanager that hangs holds up nothing else."""
    tasks: dict[str, Callable[[], None]] = {
        "upkeep": Upkeep(service.streams).tend_due_streams,
        "drift": service.drift.store_when_due,
        "unloading": service.streams.unload_idle,
        "reporting": service.streams.stay_in_touch,
        "spreading": Spreading(service.streams).take_turn,
        "trimming": trim_heap,
    }
    for url in service.settings.alertmanager_urls:
        alertmanager = Alertmanager(url, _count_delivery)
        notifier = Notifier(service.streams, alertmanager, service.settings.url)
        name = f"alertmanager:{alertmanager.id}"
        tasks[name] = partial(_on_one_worker, service, name, notifier.deliver)
    if webhook_url := service.settings.webhook_url:
        webhook = Webhook(service.streams, webhook_url, service.settings.url, _count_pages)
        tasks["webhook"] = partial(_on_one_worker, service, "webhook", webhook.deliver)
    if access := service.settings.prometheus:
        tasks["asking"] = Asker(service.streams, Prometheus(access, service.settings.limits), count_records).tend
    for name, task in tasks.items():
        threading.Thread(target=_repeat, args=(name, task), name=name, daemon=True).start()


def _on_one_worker(service: Service, name: str, task: Callable[[], None]) -> None:
    """Every worker offers to do it, and a lease in Redis picks one."""
    if service.lease(name, _SECONDS):
        task()


def _repeat(name: str, task: Callable[[], None]) -> None:
    while True:
        started = time.monotonic()
        try:
            with suppress(Unavailable):
                task()
        except Exception:
            log.exception("The background task %s failed", name)
        # With thousands of streams a round is long, and must not crowd out the worker's requests.
        time.sleep(min(_SECONDS + time.monotonic() - started, _LONGEST_REST_SECONDS))


def _count_delivery(address: str, *, sent: int = 0, failures: int = 0) -> None:
    _SENT.labels(address).inc(sent)
    _FAILURES.labels(address).inc(failures)


def _count_pages(address: str, *, sent: int = 0, failures: int = 0) -> None:
    _PAGES_SENT.inc(sent)
    _PAGES_FAILED.inc(failures)


def report_on_redis(service: Service) -> None:
    """Once, at start."""
    try:
        for warning in service.redis.health()["warnings"]:
            log.warning(warning)
    except Unavailable as error:
        log.warning("%s. Requests get a 503 until it is well", error)
