"""Models: train a density on normal records, then score new ones."""

from flask import Blueprint

from amiss.usecases import models, scoring
from amiss.usecases.replies import Document
from amiss.web import examples, metrics, payload
from amiss.web.auth import Role
from amiss.web.endpoints import AS_JOB, Call, Operation, endpoint
from amiss.web.reply import Reply
from amiss.web.schemas import models as schemas
from amiss.web.schemas.common import Job, Paging

blueprint = Blueprint("models", __name__)
_MODEL = "/v1/models/<name>"


@endpoint(
    blueprint,
    "POST",
    f"{_MODEL}/train",
    Operation(
        Role.ADMIN, {201: schemas.Model, 202: Job}, schemas.TrainOptions, records=examples.TRAINING, headers=AS_JOB
    ),
)
def train_model(call: Call, name: str) -> bytes | Reply:
    """Fit a new version, and make it the active one."""
    table, options = call.records()
    return call.run(models.training(call.service.model_cache, call.limits, name, table, **options))


@endpoint(
    blueprint,
    "POST",
    f"{_MODEL}/score",
    Operation(Role.SCORING, {200: schemas.Scores}, schemas.ScoreOptions, records=examples.SCORING),
)
def score_records(call: Call, name: str) -> Document:
    """Score records, and flag the unlikely ones."""
    cache = call.service.model_cache
    table, options = call.records(
        expected=lambda: cache.get(name, call.options().get("version")).segments.pooled.fields
    )
    options.pop("fields", None)  # The model has chosen already.
    reply, tally = scoring.score(cache, call.service.drift, call.limits, name, table, **options)
    metrics.count_records("model", tally)
    return reply


@endpoint(
    blueprint,
    "POST",
    "/v1/curve",
    Operation(Role.SCORING, {200: schemas.Curve}, schemas.CurveOptions, records=examples.CURVE),
)
def fit_curve(call: Call) -> bytes:
    """Fit a density to one field, to draw it. Nothing is stored."""
    table, options = call.records()
    return call.service.fits.run(models.curve(call.limits, table, **options))


@endpoint(blueprint, "GET", "/v1/models", Operation(Role.SCORING, {200: schemas.ModelList}, Paging))
def list_models(call: Call) -> Document:
    """List the models."""
    return models.list_models(call.service.model_cache, call.page()[0])


@endpoint(blueprint, "GET", _MODEL, Operation(Role.SCORING, {200: schemas.Model}, schemas.VersionOption))
def get_model(call: Call, name: str) -> Document:
    """Read or export a model."""
    return models.export(call.service.model_cache, name, **call.options())


@endpoint(
    blueprint,
    "PUT",
    _MODEL,
    Operation(Role.ADMIN, {201: schemas.Model}, schemas.ImportOptions, document=(schemas.Model, examples.MODEL)),
)
def import_model(call: Call, name: str) -> Document:
    """Import an exported model as a new version that scores identically."""
    document = payload.json_object(call.environ, call.limits)
    return models.import_version(call.service.model_cache, call.limits, name, document, **call.options())


@endpoint(
    blueprint,
    "PATCH",
    _MODEL,
    Operation(Role.ADMIN, {200: schemas.Model}, document=(schemas.ModelChange, {"false_alarm_rate": 0.01})),
)
def change_model(call: Call, name: str) -> Document:
    """Roll back or forward, or change the false-alarm rate without refitting."""
    changes = {option: value for option, value in call.document_options().items() if value is not None}
    return models.change(call.service.model_cache, name, **changes)


@endpoint(blueprint, "DELETE", _MODEL, Operation(Role.ADMIN, {204: None}))
def delete_model(call: Call, name: str) -> None:
    """Delete a model with all its versions."""
    models.delete(call.service.model_cache, name)


@endpoint(blueprint, "GET", f"{_MODEL}/drift", Operation(Role.SCORING, {200: schemas.Drift}, schemas.VersionOption))
def get_drift(call: Call, name: str) -> Document:
    """Whether a model's recent traffic is still like its training records."""
    return call.service.drift.report(name, **call.options())


@endpoint(blueprint, "GET", f"{_MODEL}/versions", Operation(Role.SCORING, {200: schemas.VersionList}, Paging))
def list_versions(call: Call, name: str) -> Document:
    """List a model's versions."""
    return models.list_versions(call.service.model_cache, name, call.page()[0])


@endpoint(blueprint, "DELETE", f"{_MODEL}/versions/<int:version>", Operation(Role.ADMIN, {204: None}))
def delete_version(call: Call, name: str, version: int) -> None:
    """Delete a version that is not the active one."""
    models.delete(call.service.model_cache, name, version)
