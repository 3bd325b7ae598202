from marshmallow import Schema

from amiss.web.schemas.common import LearningOptions, each_record, given
from amiss.web.schemas.fields import Flag, Number, Whole, Word


class AlgorithmOptions(Schema):
    threshold = Number("Chooses the threshold algorithm: no point ends farther than this from its centre.", above=0)
    clusters = Whole("Chooses Ball and Hall's, aiming at this many. With neither, it finds the number itself.")
    min_size = Whole("Ball and Hall's: a smaller cluster dissolves.")
    max_spread = Number("Ball and Hall's: a cluster with a wider standard deviation splits.", above=0)
    min_distance = Number("Ball and Hall's: centres that are closer merge.", least=0)
    normalize = Word(
        "Distances in options are in the scaled units. Unset: `none`, or with no other option, found from the data.",
        "none",
        "minmax",
        "standard",
    )
    complement = Flag("Each point x in the unit cube becomes (x, 1 − x).", default=False)
    max_iterations = Whole("The most passes over the points.", most=1_000_000)
    seed = Whole("The same request and seed give the same answer.", least=0, default=0)


class PointOptions(AlgorithmOptions, LearningOptions):
    skip_incomplete = Flag("Give a point with a missing value a null label, and cluster the rest.", default=False)


class PictureOptions(AlgorithmOptions):
    sample = Whole("For a picture, how many dark pixels to draw: 1,000 unless given.")


class Cluster(Schema):
    center = given([float])
    size = given(int)
    min = given([float])
    max = given([float])
    radius = given(float, "The distance to the farthest member.")


class Clustering(Schema):
    """In the caller's units."""

    algorithm = given(str, "`threshold` or `split-merge`.")
    fields = given([str])
    ignored_fields = given([str])
    warnings = given([str])
    converged = given(bool)
    iterations = given(int)
    clusters = given([Cluster])
    labels = each_record(int, "Each point's place in `clusters`; null for a line that is no record.")
    points = given([[float]], "For a picture, the pixels that were drawn.", always=False)
