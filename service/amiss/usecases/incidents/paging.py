"""Which incidents are worth waking someone.

Each key adds weight to its incident: more if it is critical, far out and lasting, and less if it alerts often. A
stream's bar is the weight that only `pages_per_week` of its past incidents passed. Some things page at any weight.
"""

import math
from collections import defaultdict
from operator import attrgetter

from msgspec import Struct

from amiss.records.cells import quote
from amiss.usecases.engine.alerts import OUTLIER, SILENCE, SUPERSEDED
from amiss.usecases.incidents.incident import MOST_MEMBERS, Incident, Member
from amiss.usecases.incidents.outages import FALLEN
from amiss.usecases.incidents.updates import Change, Source, Update
from amiss.usecases.replies import Document

WEEK = 7 * 86_400
WEEKS_REMEMBERED = 2
CHECKS = (285, 1185, 3585)
"""The ages at which an alert is checked for still being anomalous: 5, 20 and 60 minutes, less a sender's jitter."""

_ALWAYS_PAGE = {"limit": "passed a limit", SILENCE: "has gone silent"}
_FARTHEST = 100
"""A surprise beyond this tells more of a narrow range than of a large fault."""
_OUTAGE_FACTOR = 4
_WEIGHT_OF_OTHERS, _WORST_LOOKED_AT = 1.0, 3
_MOST_RAISE = 2
"""A page counts as at most so many times the bar, so that a run of real outages does not hide the next."""
_FEWEST_KEPT, _ALERTS_KEPT_A_KEY = 100, 20


class KeyHistory(Struct, omit_defaults=True):
    alerts: list[float] = []
    """When the key alerted."""
    confirmed: dict[str, str] = {}
    """By the id of an alert that was judged real, its field and direction."""


class StreamHistory(Struct):
    since: float | None = None
    weights: dict[str, tuple[float, float]] = {}
    """By id, the time and the weight of the stream's heaviest recent incidents."""

    def bar(self, incident: Incident, pages_per_week: float) -> float:
        """0 while the stream has no more incidents than it may have pages."""
        time = incident.last_opening
        weeks = min(max((time - (self.since or time)) / WEEK, 1), WEEKS_REMEMBERED)
        allowed = max(round(pages_per_week * weeks), 1)
        past = [weight for at, weight in self.weights.values() if _is_recent(at, time)]
        return sorted(past)[-allowed] if len(past) >= allowed else 0.0

    def note(self, incident: Incident, weight: float, pages_per_week: float) -> None:
        self.since = min(self.since or incident.time, incident.time)
        self.weights[incident.id] = incident.time, weight
        kept = _FEWEST_KEPT + 2 * round(pages_per_week * WEEKS_REMEMBERED)
        if len(self.weights) > 2 * kept:
            start = incident.time - WEEKS_REMEMBERED * WEEK
            recent = [(name, each) for name, each in self.weights.items() if each[0] > start]
            self.weights = dict(sorted(recent, key=lambda each: -each[1][1])[:kept])


class Paging:
    def __init__(
        self, streams: dict[str, StreamHistory] | None = None, keys: dict[tuple[str, str], KeyHistory] | None = None
    ) -> None:
        self.streams = defaultdict(StreamHistory, streams or {})
        self.keys = defaultdict(KeyHistory, keys or {})
        self.changed_keys: set[tuple[str, str]] = set()

    def note_verdict(self, source: Source, update: Update) -> None:
        history = self._changing(source, update)
        history.confirmed.pop(update.alert, None)
        if update.outcome == "real":
            kept = [*history.confirmed.items(), (update.alert, _likeness(update))]
            history.confirmed = dict(kept[-_ALERTS_KEPT_A_KEY:])

    def apply(self, source: Source, run: list[Update], incident: Incident) -> list[str]:
        """For like updates. Gives the alerts that open in a storm which pages, and that are only counted."""
        for at, update in enumerate(run):
            if incident.pages and len(run) - at > 1:
                return self._count(source, run[at:], incident)
            self._apply(source, update, incident)
        return []

    def _count(self, source: Source, run: list[Update], incident: Incident) -> list[str]:
        """Only the members' keys, and the worst of the others, can still change the page."""
        keys = {member.key for member in incident.members.values() if member.stream == source.stream}
        own, others = [each for each in run if each.key in keys], [each for each in run if each.key not in keys]
        if run[0].change == Change.OPENED:
            others.sort(key=attrgetter("critical", "surprise"))
            own += [others.pop() for _ in others[:_WORST_LOOKED_AT]][::-1]
            incident.others += len(others)
            incident.weight += _WEIGHT_OF_OTHERS * len(others) * _is_weighed(run[0])
        if others:
            _note_other(incident, max(others, key=attrgetter("critical")))
        for update in own:
            self._apply(source, update, incident)
        return [each.alert for each in others] if run[0].change == Change.OPENED else []

    def _apply(self, source: Source, update: Update, incident: Incident) -> None:
        incident.critical |= update.critical
        member = self._member(source, update, incident)
        if member:
            self._weigh(source, update, incident, member)
        else:
            _note_other(incident, update)
        part, history = incident.parts[source.stream], self.streams[source.stream]
        if update.change == Change.OPENED and part.bar is None and _is_weighed(update):
            part.bar = history.bar(incident, source.pages_per_week)
        if not incident.pages:
            self._decide(source, update, incident)
        if part.bar is not None:
            if incident.id not in history.weights:
                for earlier in incident.merged:
                    history.weights.pop(earlier, None)
            most = _MOST_RAISE * part.bar if part.bar and not incident.rehearsed else math.inf
            history.note(incident, min(incident.weight, most), source.pages_per_week)

    def _member(self, source: Source, update: Update, incident: Incident) -> Member | None:
        """None for a key that is only counted."""
        name = _member_name(source, update)
        member = incident.members.get(name)
        if member or (update.change != Change.OPENED and (incident.pages or not update.outage)):
            return member
        if update.change != Change.OPENED:  # An outage must not hide in a crowd.
            incident.members.pop(_lightest(incident), None)
        elif len(incident.members) >= MOST_MEMBERS and not _make_room(incident, update):
            incident.others += 1
            incident.weight += _WEIGHT_OF_OTHERS * _is_weighed(update)
            return None
        history = self._changing(source, update)
        earlier = sum(_is_recent(time, update.time) for time in history.alerts)
        history.alerts = sorted([*history.alerts, update.time])[-_ALERTS_KEPT_A_KEY:]
        member = Member(source.stream, update.key, update.kind, update.time, update.alert, earlier_alerts=earlier)
        return incident.members.setdefault(name, member)

    def _weigh(self, source: Source, update: Update, incident: Incident, member: Member) -> None:
        if update.change == Change.OPENED:
            member.alert, member.reason = update.alert, None
            if update.kind == OUTLIER:  # It opens only when it has lasted for an hour.
                member.lasted = CHECKS[-1]
        elif update.change == Change.CLOSED and update.alert == member.alert:
            member.reason = update.outcome
        elif update.change == Change.LASTED:
            member.lasted = max(member.lasted, update.time - member.time)
        member.field = update.field or member.field
        member.critical |= update.critical
        member.surprise = max(member.surprise, update.surprise)
        member.has_died |= bool(update.outage)
        if _is_weighed(update):
            weight = weight_of(member)
            incident.weight += weight - member.weight
            member.weight = weight

    def _decide(self, source: Source, update: Update, incident: Incident) -> None:
        bars = [(part.bar, stream) for stream, part in incident.parts.items() if part.bar is not None]
        bar, stream = min(bars, default=(math.inf, ""))
        weighs = f"its weight, from {incident.breadth:,} series, is {incident.weight:.3g}"
        reason = self._reason_at_any_weight(source, update)
        if reason:
            incident.named = _member_name(source, update)
        elif not bar:
            reason = f"stream {stream} has so few incidents that all of them page"
        elif incident.weight > bar:
            reason = f"it stands out from the past incidents of stream {stream}: {weighs}, and the bar is {bar:.3g}"
        if reason:
            incident.paged_time, incident.why = update.time, f"It pages because {reason}."
        elif bars:
            incident.why = (
                f"It does not page, because it does not stand out from the past incidents of stream {stream}: "
                f"{weighs}, and the bar is {bar:.3g}."
            )
        else:
            incident.why = "It does not page, because the setting page is never for its series."

    def _reason_at_any_weight(self, source: Source, update: Update) -> str | None:
        if update.page == "never" or update.change == Change.CLOSED:
            return None
        if update.page == "always":
            return f"the setting page is always for {_named(source, update)}"
        if update.kind in _ALWAYS_PAGE:
            return f"{_named(source, update)} {_ALWAYS_PAGE[update.kind]}"
        history = self.keys.get((source.stream, update.key))
        if update.change == Change.OPENED and history and _likeness(update) in history.confirmed.values():
            return f"an alert like this one on {_named(source, update)} was judged real"
        # A key that has soared only weighs more, since bursts of any size are usual in some streams.
        if update.outage == FALLEN:
            return f"{_named(source, update)} has fallen to next to nothing, where it hardly ever is"
        return None

    def _changing(self, source: Source, update: Update) -> KeyHistory:
        self.changed_keys.add((source.stream, update.key))
        return self.keys[source.stream, update.key]


def weight_of(member: Member) -> float:
    """A brief warning just outside its range, on a key that never alerts, weighs 1.

    >>> weight_of(Member("s", "k", "anomaly", 0, "a", critical=True, surprise=100, lasted=3600, earlier_alerts=3))
    5.0
    """
    distance = 1 + math.log(min(max(member.surprise, 1), _FARTHEST), _FARTHEST)
    duration = 1 + sum(member.lasted >= age for age in CHECKS) / 2
    outage = _OUTAGE_FACTOR if member.has_died else 1
    return (1 + member.critical) * distance * duration * outage / math.sqrt(1 + member.earlier_alerts)


def _member_name(source: Source, update: Update) -> str:
    return f"{source.stream} {update.kind} {update.key}"


def _note_other(incident: Incident, update: Update) -> None:
    incident.critical |= update.critical
    if update.change == Change.CLOSED and update.outcome and update.outcome != SUPERSEDED:
        incident.endings_of_others.add(update.outcome)


def _make_room(incident: Incident, update: Update) -> bool:
    """In a large incident, a key that is far worse than any member so far takes the place of the lightest."""
    if not all(_is_far_worse(update, member) for member in incident.members.values()):
        return False
    del incident.members[_lightest(incident)]
    incident.others += 1
    return True


def _lightest(incident: Incident) -> str:
    return min(incident.members, key=lambda name: incident.members[name].weight, default="")


def _is_far_worse(update: Update, member: Member) -> bool:
    return (update.critical, update.surprise) > (member.critical, 2 * member.surprise)


def _is_weighed(update: Update) -> bool:
    return update.page == "auto" and update.kind not in _ALWAYS_PAGE


def _is_recent(time: float, now: float) -> bool:
    return now - WEEKS_REMEMBERED * WEEK <= time <= now


def _likeness(update: Update) -> str:
    field: Document = update.field or {}
    way = "down" if (field.get("value") or 0) < (field.get("expected") or 0) else "up"
    return f"{update.kind} {field.get('name', '')} {way}"


def _named(source: Source, update: Update) -> str:
    return f"{quote(update.key)} of stream {source.stream}" if update.key else f"stream {source.stream}"
