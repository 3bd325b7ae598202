from marshmallow import Schema, fields

from amiss.web.schemas.common import each_record, given


class FieldAmongPeers(Schema):
    """The lists have an item for each time, which is null where there were no records. Counters are rates."""

    value = each_record(float, "The key's own.")
    median = each_record(float, "Of its peers.")
    low = each_record(float, "A tenth of its peers are below this.")
    high = each_record(float, "A tenth are above this.")


class KeyAmongPeers(Schema):
    key = given(str)
    peers = given(int, "How many had records in this time. Up to 30 of them are read.")
    times = given([str], "Evenly spaced, and 200 at most.")
    by_field = fields.Dict(
        keys=fields.String(), values=fields.Nested(FieldAmongPeers), required=True, data_key="fields"
    )
