from marshmallow import Schema, fields

from amiss.web.schemas.common import each_record, given
from amiss.web.schemas.fields import Number
from amiss.web.schemas.stream_fields import Duration
from amiss.web.schemas.streams import KeyOption

HORIZON, LONGEST_HORIZON, LEVEL = 86_400, 14 * 86_400, 0.9


class ForecastOptions(KeyOption):
    horizon = Duration("Seconds from the key's latest record, up to two weeks. Default: a day.", Number(above=0))
    level = Number("The share of single records that the band should hold.", above=0, below=1, default=LEVEL)


class FieldForecast(Schema):
    """The lists have an item for each time, which is null while the field has too few values. Counters are rates."""

    expected = each_record(float, "")
    low = each_record(float, "")
    high = each_record(float, "")
    ceiling = given(float, always=False)
    floor = given(float, always=False)
    reaches_at = given(
        str,
        "If it has a limit: when its trend will reach it, or null if not within two weeks.",
        nullable=True,
        always=False,
    )


class Forecast(Schema):
    key = given(str)
    level = given(float)
    times = given([str], "Evenly spaced, after the key's latest record.")
    by_field = fields.Dict(keys=fields.String(), values=fields.Nested(FieldForecast), required=True, data_key="fields")
