"""Operations: health, metrics, jobs and this specification."""

from functools import cache
from importlib.metadata import version

from flask import Blueprint

from amiss.store.deliveries import Deliveries
from amiss.usecases.replies import Document
from amiss.usecases.streams.blindness import Blindness
from amiss.web import metrics, openapi
from amiss.web.auth import Role
from amiss.web.endpoints import Call, Operation, endpoint
from amiss.web.proxies import prefix_of
from amiss.web.reply import Reply
from amiss.web.schemas.common import Job
from amiss.web.schemas.operations import Health, Liveness

blueprint = Blueprint("operations", __name__)
_version, _blindness = cache(version), cache(Blindness)


@endpoint(blueprint, "GET", "/health", Operation(Role.ANYONE, {200: Health}, for_probes=True))
def get_health(call: Call) -> Document:
    """Whether the service can do its work: 503, with the cause, if Redis would refuse a write."""
    redis, faults = call.service.redis.health(), Deliveries(call.service.redis).faults()
    faults += _blindness(call.service.streams).warnings()
    faults += sorted(shortage for report in call.service.streams.report() for shortage in report.shortages)
    # Still a 200: a dead Alertmanager, or one stream too large, must not take every replica out of a load balancer.
    return {"status": "degraded" if faults else "ok", "version": _version("amiss"), "warnings": faults, "redis": redis}


@endpoint(blueprint, "GET", "/health/live", Operation(Role.ANYONE, {200: Liveness}, for_probes=True))
def get_liveness(call: Call) -> Document:
    """Whether the process serves."""
    return {"status": "ok"}


@endpoint(blueprint, "GET", "/metrics", Operation(Role.SCORING, {200: "text/plain"}))
def get_metrics(call: Call) -> Reply:
    """Prometheus metrics, summed over this replica's workers."""
    return Reply(200, metrics.exposition(call.service), "text/plain; version=0.0.4; charset=utf-8")


@endpoint(blueprint, "GET", "/v1/jobs/<job_id>", Operation(Role.SCORING, {200: Job}))
def get_job(call: Call, job_id: str) -> Document:
    """The progress or the result of a fit that was started with `Prefer: respond-async`."""
    return call.service.fits.report(job_id)


@endpoint(blueprint, "GET", "/openapi.yaml", Operation(Role.ANYONE, {200: "application/yaml"}))
def get_specification(call: Call) -> Reply:
    """This specification."""
    text = openapi.specification(call.app)
    if prefix := prefix_of(call.environ, call.service.settings):
        text += f"servers:\n- url: {prefix}\n"
    return Reply(200, text.encode(), "application/yaml; charset=utf-8")
