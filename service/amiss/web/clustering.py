"""Clustering: ISODATA on a point set or a picture."""

from flask import Blueprint

from amiss.usecases import clustering
from amiss.web import examples
from amiss.web.auth import Role
from amiss.web.body import content_type_of
from amiss.web.endpoints import AS_JOB, Call, Operation, endpoint
from amiss.web.reply import Reply
from amiss.web.schemas import clustering as schemas
from amiss.web.schemas.common import Job

blueprint = Blueprint("clustering", __name__)
_PICTURES = ("image/png", "image/bmp")


@endpoint(
    blueprint,
    "POST",
    "/v1/cluster/isodata",
    Operation(
        Role.SCORING,
        {200: schemas.Clustering, 202: Job},
        schemas.PointOptions,
        records=examples.POINTS,
        binary=dict.fromkeys(_PICTURES, schemas.PictureOptions),
        headers=AS_JOB,
    ),
)
def cluster_points(call: Call) -> bytes | Reply:
    """Cluster points, or the dark pixels of a picture."""
    media_type, _ = content_type_of(call.environ)
    if media_type in (*_PICTURES, "image/x-ms-bmp"):
        return call.run(clustering.of_picture(call.limits, call.body(), **call.options(schemas.PictureOptions)))
    table, options = call.records()
    return call.run(clustering.of_records(call.limits, table, **options))
