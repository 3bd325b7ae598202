from typing import Any

from marshmallow import Schema

from amiss.maths.densities import FAMILIES
from amiss.web.schemas.common import (
    BlamedField,
    LearningOptions,
    RecordError,
    RecordOptions,
    each_record,
    given,
    next_page,
    rate,
)
from amiss.web.schemas.fields import Either, Flag, Names, Number, Object, Option, Whole, Word

_RATE = "The share of new records like the training ones to flag."
_THRESHOLD = "A score to flag above, instead of a rate."


class ImportOptions(Schema):
    activate = Flag("With false the version is only stored, and can be scored by number.", default=True)


class TrainOptions(LearningOptions, ImportOptions):
    by = Names("Fields of text, such as the route. Each segment gets its own density and threshold.", fewest=1)
    family = Word("The kind of density; `auto` picks by held-out likelihood.", "auto", *FAMILIES, default="auto")
    false_alarm_rate = rate(f"{_RATE} 0.001 unless `threshold` is given.")
    threshold = Number(_THRESHOLD)
    robust = Flag("Leave anomalies out of the fit. True for `auto` and `mixture` unless given.")
    method = Word("Gamma: maximum likelihood (the default), or moments.", "mle", "moments")
    location = Either("Gamma: where the density starts (0 by default), or `fit`.", Number(), Word("", "fit"))
    components = Either("Mixture: how many, or `auto` (the default).", Whole(), Word("", "auto"))
    start = Object("Mixture: starting `weights`, `means` and `covariances`.")
    max_iterations = Whole("Mixture: the most EM steps.", most=100_000)
    tolerance = Number("Mixture: EM stops when the log-likelihood has less than this left to gain a record.", least=0)
    seed = Whole("The same records, options and seed give the same model.", least=0, default=0)


class _Numbers(Option):
    def __init__(self, description: str, most: int) -> None:
        spec = {"type": "array", "items": {"type": "number"}, "minItems": 1, "maxItems": most}
        super().__init__(description, f"a list of 1 to {most:,} numbers", spec)

    def read(self, value: Any) -> list[float | None] | None:
        given = value.split(",") if isinstance(value, str) else value
        if not isinstance(given, list) or not 0 < len(given) <= self.spec["maxItems"]:
            return None
        numbers = list(map(Number().read, given))
        return None if None in numbers else numbers


class CurveOptions(LearningOptions):
    family = Word("The kind of density.", "auto", *FAMILIES, default="auto")
    at = _Numbers("The values at which to give the density.", most=10_000)


class Curve(Schema):
    family = given(str)
    parameters = given(dict, "As in a model.")
    densities = given([given(float, nullable=True)], "One for each of `at`.")


class VersionOption(Schema):
    version = Whole("The active version unless given.")


class Cutoff(Schema):
    false_alarm_rate = rate(_RATE)
    threshold = Number(_THRESHOLD)


class ScoreOptions(VersionOption, Cutoff, RecordOptions):
    explain = Flag("Say which fields are to blame for each flag.", default=False)
    responsibilities = Flag("Give each mixture component's share of each record.", default=False)
    partial = Flag("Score an incomplete record on the fields that it has.", default=False)
    track = Flag("With false the records do not count as traffic, for drift.", default=True)


class ModelChange(Cutoff):
    """Give exactly one."""

    active = Whole("The version to roll back or forward to.")


class _Version(Schema):
    version = given(int)
    created = given(str)
    family = given(str)
    fields = given([str])
    threshold = given(float)
    false_alarm_rate = given(float)
    by = given([str], "The fields that tell its segments apart, if it has any.", always=False)


class Model(_Version):
    """A whole model. It is also the export."""

    name = given(str)
    format = given(int, "The number of this document's format.")
    parameters = given(dict, "The density, in the caller's units.")
    calibration = given(dict, "How scores become p-values.")
    selection = given(dict, "What `auto` compared, and why this density won.", always=False)
    training = given(dict, "`records`, `incomplete`, `set_aside`, `log_likelihood` and `converged`.", always=False)
    reference = given(dict, "The training records in brief, which drift is measured from.", always=False)
    segments = given([dict], "With `by`: each one's `key` and model. The rest is then the pooled model.", always=False)
    ignored_fields = given([str])
    warnings = given([str])
    active = given(int, "In the reply to a PATCH, the version that is now active.", always=False)


class VersionSummary(_Version):
    records = given(int, "How many it was trained on.", nullable=True)
    segments = given(int, "With `by`, how many have a model of their own.", always=False)


class ModelSummary(VersionSummary):
    """The active version or, if none is, the newest."""

    name = given(str)
    active = given(int, nullable=True)


class ModelList(Schema):
    models = given([ModelSummary])
    next = next_page()


class VersionList(Schema):
    active = given(int, nullable=True)
    versions = given([VersionSummary], "Oldest first.")
    next = next_page()


class Explanation(Schema):
    index = given(int)
    fields = given([BlamedField], "The most surprising first.")


class Scores(Schema):
    """A record that cannot be scored has null in each list, and an entry in `errors`."""

    model = given(str)
    version = given(int)
    threshold = given(float)
    scores = each_record(float, "Negative log-likelihoods, in nats, capped at 1e300.")
    flags = each_record(bool, "Whether the score is above the threshold.")
    p_values = each_record(float, "The chance that a normal record scores as high.")
    partial = given([int], "The records that were scored on some of the fields.")
    thresholds = each_record(float, "With segments, the threshold that judged the record.", always=False)
    pooled = given([int], "With segments, the records whose own is too small or new.", always=False)
    errors = given([RecordError])
    error_count = given(int, "How many records have errors, listed or not.", always=False)
    explanations = given([Explanation], "With `explain`, one for each flagged record.", always=False)
    responsibilities = each_record([float], "With `responsibilities`.", always=False)
    components = each_record(int, "With `responsibilities`, the likeliest component.", always=False)


class FieldShift(Schema):
    name = given(str)
    shift = given(float, "How far it is from its training records, about in standard deviations.")
    drifting = given(bool, "Whether its own values have changed by more than chance allows.")


class DriftingSegment(Schema):
    key = given(str, "Null for the records that the pooled model judged.", nullable=True)
    records = given(int)
    flag_rate = given(float)


class Drift(Schema):
    """Of the latest 20,000 records or so, over all replicas."""

    model = given(str)
    version = given(int)
    state = given(str, "`unknown` with under 200 records; then `steady` or `drifting`.")
    records = given(int)
    flag_rate = given(float, "The share of them that was flagged.", nullable=True)
    false_alarm_rate = given(float, "The share that should be.")
    fields = given([FieldShift], "The most shifted first.")
    segments = given([DriftingSegment], "Up to 20 that have too many rare records, those with the most flags first.")
