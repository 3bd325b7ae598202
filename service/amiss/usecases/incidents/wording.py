"""Alerts and pages in words. A page is read on a phone, so its first line says what is wrong, where, and how much."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from amiss.records.times import iso_seconds, iso_time
from amiss.usecases.engine import alerts
from amiss.usecases.engine.definition import Definition
from amiss.usecases.engine.rules import Rules
from amiss.usecases.incidents.incident import Incident, Member
from amiss.usecases.incidents.suspects import SUSPECTS_ON_A_PAGE
from amiss.usecases.replies import Document

_EVENTS_NAMED = 3
_LONGEST_KEY = 200
DELETED = "deleted"
_ENDINGS = {
    DELETED: "Its stream was deleted",
    alerts.ADAPTED: "Not recovered",
    alerts.SUPERSEDED: "Goes on, and worse, as a new incident",
    alerts.FORGOTTEN: "No longer reported, and not known to have recovered",
    alerts.RECONFIGURED: "Its settings were changed",
    alerts.NO_PEERS: "Has too few peers left to compare with, and is not known to have recovered",
    "normal": "Judged to be the new normal",
    "noise": "Judged to be noise",
}
"""An incident is said to have recovered only if all of its alerts did. Of these, the first that applies is used."""


class Described(NamedTuple):
    summary: str
    annotations: dict[str, str]


class Wording:
    """By one stream's settings. A stream that is gone has the defaults."""

    def __init__(self, stream: str, definition: Definition | None = None) -> None:
        self._stream, self._definition = stream, definition or Definition()
        self._rules = Rules(self._definition)

    def page(self, key: str) -> str:
        return self._rules.presentation(self._rules.policy_for(key)).page

    def describe(self, alert: Document) -> Described:
        key = alert["key"]
        units = self._rules.presentation(policy := self._rules.policy_for(key)).units
        shown = key if len(key) <= _LONGEST_KEY else f"{key[:_LONGEST_KEY]}…"
        if self._definition.holds_series and alert["fields"]:
            # A query's series often have no name, and then the stream's says what they measure.
            series = self._stream + shown.removesuffix("{}") if key.startswith("{") else shown
            summary = alerts.describe(alert, units, series)
        else:
            summary = f"{alerts.describe(alert, units)} ({f'{shown} in ' if key else ''}{self._stream})"
        return Described(summary, self._rules.annotations(key, policy))


def as_alert(member: Member) -> Document:
    """As much of its alert as the incident remembers."""
    fields = [member.field] if member.field else []
    return {"kind": member.kind, "key": member.key, "labels": {}, "fields": fields, "reason": member.reason}


def suspect(member: Member, alert: Document, wording: Wording) -> Document:
    about = {"stream": member.stream, "key": member.key, "time": iso_time(member.time), "kind": member.kind}
    fields = alert.get("current") or alert["fields"]
    return about | {"alert": member.alert, "fields": fields, **wording.describe(alert)._asdict()}


def ending_of(incident: Incident) -> tuple[str, Member | None]:
    """How it ended, and a member that ended so, unless it recovered."""
    for reason, words in _ENDINGS.items():
        member = next((each for each in incident.members.values() if each.reason == reason), None)
        if member or reason in incident.endings_of_others:
            return words, member
    return "Recovered", None


def page_text(described: Mapping, link: str, heading: str = "", is_over: bool = False) -> str:
    """`described` is the incident as the API gives it. A `heading` takes the place of its first line."""
    suspects, began = described["suspects"], described["time"]
    count, streams = described["alert_count"], described["streams"]
    lines = [heading or f"{described['severity'].title()}: {described['title']}"]
    lines.append(f"{count:,} alert{'s' * (count != 1)} in {_listed(streams)}, since {began[:10]} {began[11:16]} UTC.")
    if not is_over:
        lines.append(described["why"])
        if len(suspects) > 1:
            lines += [
                "Suspects:",
                *(f"{at}. {each['summary']}" for at, each in enumerate(suspects[:SUSPECTS_ON_A_PAGE], 1)),
            ]
        nearest = sorted(described["events"], key=lambda each: abs(iso_seconds(each["time"]) - iso_seconds(began)))
        lines += [
            f"At {each['time'][11:16]}: {' '.join(each['text'].split())[:200]}" for each in nearest[:_EVENTS_NAMED]
        ]
        runbooks = [url for each in suspects if (url := each["annotations"].get("runbook_url"))]
        lines += [f"Runbook: {url}" for url in runbooks[:1]]
    return "\n".join([*lines, link])


def _listed(streams: Sequence[str]) -> str:
    """
    >>> _listed(["a"]), _listed("abc"), _listed("abcdefg")
    ('stream a', 'streams a, b, c', 'streams a, b, c, d, e and 2 more')
    """
    more = f" and {len(streams) - 5:,} more" if len(streams) > 5 else ""
    return f"stream{'s' * (len(streams) != 1)} {', '.join(streams[:5])}{more}"
