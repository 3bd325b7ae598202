"""Kinds of option that only streams have."""

import math
import re
from collections.abc import Mapping
from typing import Any

from amiss.errors import Unusable
from amiss.records.cells import quote
from amiss.records.times import iso_seconds, unix_seconds
from amiss.web.schemas.fields import Number, Object, Option

_MOST_LABELS, _LONGEST_LABELS = 64, 4096
_UNITS = {
    "s|secs?|seconds?": 1,
    "m|mins?|minutes?": 60,
    "h|hrs?|hours?": 3600,
    "d|days?": 86_400,
    "w|weeks?": 604_800,
}
_DURATION_PART = rf" *(\d+(?:\.\d+)?) *({'|'.join(_UNITS)})(?![a-z])"


class ShortText(Option):
    def __init__(self, description: str = "", *, longest: int) -> None:
        spec = {"type": "string", "minLength": 1, "maxLength": longest}
        super().__init__(description, f"text of 1 to {longest:,} characters", spec)

    def read(self, value: Any) -> str | None:
        return value if isinstance(value, str) and value.strip() and len(value) <= self.spec["maxLength"] else None


class Share(Option):
    def __init__(self) -> None:
        super().__init__("", "a share such as '20%'", {"type": "string", "pattern": "%$"})

    def read(self, value: Any) -> str | None:
        is_share = isinstance(value, str) and value.endswith("%") and Number(least=0).read(value[:-1]) is not None
        return value if is_share else None


class Duration(Option):
    """Seconds, or text with units. It is read as seconds.

    >>> [Duration("", Number()).read(text) for text in (90, "90", "1 day", "1h30m", "1.5 hours", "1 month", "5ms")]
    [90.0, 90.0, 86400.0, 5400.0, 5400.0, None, None]
    """

    def __init__(self, description: str, seconds: Option) -> None:
        self._seconds = seconds
        with_units = {"type": "string", "pattern": f"^({_DURATION_PART})+$", "maxLength": 64}
        within = " above 0" * ("exclusiveMinimum" in seconds.spec)
        if "maximum" in seconds.spec:
            within = f", whole and from {seconds.spec['minimum']} to {seconds.spec['maximum']:,}"
        wants = f"a time such as '5m' or '1 day', or a number of seconds{within}"
        super().__init__(description, wants, {"anyOf": [seconds.spec, with_units]})

    def read(self, value: Any) -> float | None:
        if isinstance(value, str) and len(value) <= 64 and re.fullmatch(f"({_DURATION_PART})+ *", value):
            value = sum(
                float(count) * next(seconds for names, seconds in _UNITS.items() if re.fullmatch(names, unit))
                for count, unit in re.findall(_DURATION_PART, value)
            )
        return self._seconds.read(value)


class Moment(Option):
    """It is read as Unix seconds."""

    def __init__(self, description: str) -> None:
        super().__init__(description, "a time, as 2027-01-31T22:00:00Z or Unix seconds", {"type": "string"})

    def read(self, value: Any) -> float | None:
        if (number := Number().read(value)) is not None:
            return float(unix_seconds(number))
        # The + of an offset that was typed into a URL arrives as a space.
        readings = map(iso_seconds, [value, "+".join(str(value).rsplit(" ", 1))])
        return next((seconds for seconds in readings if not math.isnan(seconds)), None)


class Labels(Option):
    def __init__(self, description: str) -> None:
        wants = f"an object of texts by name, {_MOST_LABELS} at most, with {_LONGEST_LABELS:,} characters in all"
        super().__init__(description, wants, {"type": "object", "additionalProperties": {"type": "string"}})

    def read(self, value: Any) -> dict[str, str] | None:
        labels = Object().read(value)
        if labels is None or len(labels) > _MOST_LABELS or "" in labels:
            return None
        are_texts = all(isinstance(text, str) for text in labels.values())
        return labels if are_texts and sum(map(len, [*labels, *labels.values()])) <= _LONGEST_LABELS else None


class Entries(Option):
    """A list of objects. A refusal names the entry and its part."""

    def __init__(self, name: str, description: str, parts: Mapping[str, Any], *required: str) -> None:
        self._setting, self._parts, self._needed = name, parts, required
        properties = {part: dict(option.metadata) for part, option in parts.items()}
        entry = {"type": "object", "properties": properties, "required": list(required), "additionalProperties": False}
        super().__init__(description, "a list of objects", {"type": "array", "items": entry})

    def read(self, value: Any) -> list[dict[str, Any]] | None:
        if not isinstance(value, list):
            return None
        return [self._entry(f"{self._setting}[{number}]", entry) for number, entry in enumerate(value)]

    def _entry(self, place: str, entry: Any) -> dict[str, Any]:
        if not isinstance(entry, dict):
            raise Unusable(f"{place} must be an object, not {quote(entry)}")
        read = {}
        for part, value in entry.items():
            if part not in self._parts:
                raise Unusable(f"{place} has the unknown part {quote(part)}; it may have {', '.join(self._parts)}")
            if value is not None:
                read[part] = self._parts[part].read(value)
                if read[part] is None:
                    raise Unusable(f"{place}.{part} must be {self._parts[part].wants}, not {quote(value)}")
        if missing := [part for part in self._needed if part not in read]:
            raise Unusable(f"{place} needs {missing[0]}")
        return read


class ReadOnly(Option):
    """A part of a reply that may be sent back with the settings."""

    def __init__(self) -> None:
        super().__init__("Changes nothing.", "anything", {"readOnly": True})

    def read(self, value: Any) -> Any:
        return value
