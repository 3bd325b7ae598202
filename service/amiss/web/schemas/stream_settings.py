"""What changing a stream's settings would do, and the JSON Schema of a file of settings."""

from typing import Any

from marshmallow import Schema, fields

from amiss.web.schemas.common import given
from amiss.web.schemas.fields import NAME
from amiss.web.schemas.streams import MATCH, SETTINGS


class SettingChange(Schema):
    setting = given(str)
    old, new = (fields.Raw(required=True, allow_none=True) for _ in range(2))


class Loss(Schema):
    setting = given(str, "The cause, or null if the whole stream would have to go.", nullable=True)
    what = given(str, "What would be forgotten, in words.")


class Preview(Schema):
    etag = given(str, "Of the present settings, for `If-Match`. Null if there is no such stream yet.", nullable=True)
    changes = given([SettingChange])
    forgets = given([Loss])
    conflict = given(str, "Why a PUT would get a 409, if only a new stream can have these settings.", nullable=True)
    warnings = given([str], "Rules that can never apply.")


class MatchOption(Schema):
    match = MATCH


class Matches(Schema):
    matched = given(int)
    keys = given(int, "All that the stream has.")


def file_schema() -> dict[str, Any]:
    """For editors to check and complete a file of streams."""
    stream = {
        "type": ["object", "null"],
        "properties": {name: dict(option.metadata) for name, option in SETTINGS.items()},
        "additionalProperties": False,
    }
    streams = {
        "description": "Each stream's settings, by its name. What is left out has its default.",
        "type": "object",
        "propertyNames": {"pattern": f"^{NAME.pattern}$"},
        "additionalProperties": stream,
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Amiss streams",
        "type": "object",
        "properties": {"streams": streams},
        "patternProperties": {"^x-": {"description": "Ignored. It can hold YAML anchors."}},
        "required": ["streams"],
        "additionalProperties": False,
    }
