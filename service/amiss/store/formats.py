"""Every stored document carries the number of its format."""

from typing import Any

import orjson

from amiss.errors import Conflict

FORMAT = 1
MODEL_FORMAT = 2
"""Of a model with segments, which an older release would take for its pooled model. Others are in format 1."""
DEFINITION_FORMAT = 2
"""Of a stream's definition. Format 1 is the same with fewer settings."""


def pack(document: dict[str, Any], format_number: int = FORMAT) -> bytes:
    return orjson.dumps({**document, "format": format_number})


def unpack(stored: bytes, newest: int = FORMAT) -> dict[str, Any]:
    document = orjson.loads(stored)
    if (found := document.pop("format")) > newest:
        raise Conflict(f"a newer Amiss stored this, in format {found}, and this one reads {newest}; upgrade it")
    return document
