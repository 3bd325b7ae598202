"""Records: see how a file is read before you train on it."""

from flask import Blueprint

from amiss.usecases import reading
from amiss.usecases.replies import Document
from amiss.web import examples
from amiss.web.auth import Role
from amiss.web.endpoints import Call, Operation, endpoint
from amiss.web.schemas.common import Reading, ReadingOptions

blueprint = Blueprint("records", __name__)


@endpoint(
    blueprint,
    "POST",
    "/v1/records/read",
    Operation(Role.SCORING, {200: Reading}, ReadingOptions, records=examples.TRAINING),
)
def read_records(call: Call) -> Document:
    """The fields and numbers that training would take from this body."""
    table, options = call.records()
    return reading.read(call.limits, table, **options)
