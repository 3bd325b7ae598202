from typing import Any

from marshmallow import Schema

from amiss.web.schemas.common import Paging, given, next_page
from amiss.web.schemas.fields import NAME, Flag, Text, Whole
from amiss.web.schemas.stream_fields import Labels, Moment, ShortText
from amiss.web.schemas.streams import AlertField, AlertOfStream, Incident, IncidentPaging

_YEAR_9999 = 253_370_764_800


class _Date(Moment):
    """One that can be written out again."""

    def read(self, value: Any) -> float | None:
        seconds = super().read(value)
        return seconds if seconds is not None and 0 <= seconds < _YEAR_9999 else None


class ScopedRange(Paging):
    scope = Text("Only those of this scope.", pattern=NAME)
    since = _Date("Nothing from before this time: ISO 8601, or Unix seconds.")
    until = _Date("Nothing from after this time.")


class IncidentFilters(IncidentPaging, ScopedRange):
    page = Flag("Only those that page, or only the others.")


class ChangeFilters(Schema):
    since = _Date("ISO 8601, or Unix seconds. Unless given, 15 minutes before `until`, or before now.")
    until = _Date("Unless given, each key's latest record.")
    scope = Text("Only the streams of this scope.", pattern=NAME)
    stream = Text("Only this stream.", pattern=NAME)
    limit = Whole("The most keys to list.", most=200, default=20)


class Change(Schema):
    stream = given(str)
    key = given(str)
    score = given(float, "About how many standard deviations its farthest field was off; a resource counts fourfold.")
    fields = given([AlertField], "The most changed first, each with a value that was typical of its change.")


class Changes(Schema):
    since = given(str)
    until = given(str, nullable=True)
    changes = given([Change], "The likeliest cause first.")
    warnings = given([str], "One for each stream that could not be searched.")


class NewEvent(Schema):
    text = ShortText("What happened.", longest=1000)
    time = _Date("When: ISO 8601, or Unix seconds. Unless given, now.")
    labels = Labels("Anything else worth keeping with it.")
    scope = Text("Unless given, `default`.", pattern=NAME)


class Event(Schema):
    id = given(str)
    time = given(str)
    text = given(str)
    labels = given(dict)
    scope = given(str)


class EventList(Schema):
    events = given([Event], "Latest first.")
    next = next_page()


class Suspect(Schema):
    stream = given(str)
    key = given(str)
    time = given(str, "Of the record that opened its first alert in the incident.")
    kind = given(str)
    alert = given(str, "The id of its latest alert in the incident.")
    fields = given([AlertField], "As of its latest record while that alert is open, and else as when it opened.")
    summary = given(str, "In words, with units.")
    annotations = given(dict, "Of its stream and its rule, filled in.")


class IncidentDetail(Incident):
    suspects = given([Suspect], "Up to five, the likeliest cause first.")
    events = given([Event], "Of its scope, from half an hour before it until it closed, oldest first.")
    text = given(str, "The page, as a whole message.")


class Alerts(Schema):
    alerts = given([AlertOfStream])
    next = next_page()


class AlertingKey(Schema):
    key = given(str)
    alerts = given(int)


class StreamReview(Schema):
    stream = given(str)
    scope = given(str)
    pages_per_week = given(float, "Its setting.")
    pages = given(int, "Those of its incidents that paged.")
    incidents = given(int, "Those that its alerts are in.")
    alerts = given(int, "Those that opened in the time.")
    verdicts = given(dict, "How many of them have `noise`, `real`, `normal` and `none`.")
    keys = given([AlertingKey], "The ten that alerted most.")


class Review(Schema):
    since = given(str)
    until = given(str, nullable=True)
    streams = given([StreamReview], "In alphabetical order.")
    next = next_page()
