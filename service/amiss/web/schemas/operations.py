from marshmallow import Schema

from amiss.web.schemas.common import given


class Liveness(Schema):
    status = given(str)


class RedisHealth(Schema):
    version = given(str, "Like the sizes, null if Redis does not tell.", nullable=True)
    mode = given(str, "`single` or `cluster`.")
    used_memory = given(int, "In bytes.", nullable=True)
    max_memory = given(int, "In bytes; 0 if there is no limit.", nullable=True)
    warnings = given([str], "Settings under which Redis can lose data.")


class Health(Schema):
    status = given(str, "`ok`, or `degraded` if there are `warnings`.")
    version = given(str)
    warnings = given([str], "Such as a stream that is blind, or why alerts are not reaching an Alertmanager.")
    redis = given(RedisHealth)
