"""Which alerts are one incident.

An alert joins an incident if it opens so soon after that incident's last alert that chance is a poor explanation. The
time allowed is therefore long in a quiet scope and short in a noisy one, and longer between alerts that share a rare
label. A burst far above the scope's usual rate is one incident, whatever its labels.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter

from amiss.records.labels import split_key
from amiss.usecases.engine.alerts import SUPERSEDED
from amiss.usecases.incidents.incident import MOST_LABELS, MOST_MEMBERS, MOST_STREAMS, Incident, Part
from amiss.usecases.incidents.updates import Change, Source, Update
from amiss.usecases.incidents.usual import Usual

LONGEST_GAP = 1800
"""Between an alert and an incident that it shares a label with, or that is already spreading."""
LONGEST_SPREAD = 7200
"""An incident takes no alert that opens later than this after its first, so none is endless."""

_GAP_BY_TIME_ALONE = 900
_SPREADING_ALERTS = 3
_CHANCE = 0.2
"""How many unrelated alerts may be expected in a gap."""
_SHORTEST_GAP = 60
"""Series are sampled in steps, so equal times say no more than this."""
_BURST_MINUTES, _BURST_DEVIATIONS = 5, 4


class Grouping:
    """It is handed the incidents that the updates may concern, and changes them in place."""

    def __init__(self, incidents: Iterable[Incident] = (), usual: dict[str, Usual] | None = None) -> None:
        self.incidents: dict[str, Incident] = {}
        """By id. Merged ones are left out."""
        self.usual = defaultdict(Usual, usual or {})
        """By scope."""
        self._merged_into: dict[str, str] = {}
        self._of_alert: dict[str, str] = {}
        self._by_time: defaultdict[tuple[str, bool, int], dict[str, None]] = defaultdict(dict)
        self._openings: Counter[tuple[str, bool, int]] = Counter()
        self._rates: dict[tuple[str, int], float] = {}
        self._superseded: dict[tuple[str, str], str] = {}
        for incident in incidents:
            self._add(incident)

    def find(self, incident_id: str | None) -> Incident | None:
        while incident_id in self._merged_into:
            incident_id = self._merged_into[incident_id]
        return self.incidents.get(incident_id or "")

    def incident_of(self, update: Update) -> Incident | None:
        return self.find(update.incident or self._of_alert.get(update.alert))

    def incident_of_alert(self, alert_id: str) -> Incident | None:
        """For one whose opening was applied here."""
        return self.find(self._of_alert.get(alert_id))

    def apply(self, source: Source, updates: Iterable[Update]) -> Iterator[tuple[Incident | None, list[Update]]]:
        """Applies them in order, and yields after each with its incident, if that is still kept.

        Once an incident is a storm, the like updates of one minute are applied and yielded together.
        """
        for _, alike in groupby(updates, _likeness):
            for update in alike:
                is_opening = update.change == Change.OPENED
                is_successor = (source.stream, update.key) in self._superseded
                incident = self._incident_for(source, update) if is_opening else self.incident_of(update)
                # Without an id, only an opening shows that the next ones belong to the same incident.
                is_storm = incident and incident.alert_count > MOST_MEMBERS and (update.incident or is_opening)
                run = [update, *alike] if is_storm and not is_successor else [update]  # noqa: B031
                if incident and is_opening:
                    self.open(source, run, incident)
                elif incident and source.stream not in incident.parts:
                    incident = None
                elif incident and update.change == Change.CLOSED:
                    self._close(source, run, incident)
                yield incident, run

    def given(self, source: Source, update: Update) -> Incident:
        """The incident that the alert was given or, if there is none, a new one."""
        return self.find(update.incident) or self._add(
            Incident(update.incident or update.alert, source.scope, update.time, update.time, update.rehearsed)
        )

    def open(self, source: Source, run: list[Update], incident: Incident) -> None:
        """The alerts of a `run` open in one minute."""
        first, count, last_time = run[0], len(run), run[-1].time
        minute = int(first.time // 60)
        self._of_alert |= dict.fromkeys(map(attrgetter("alert"), run), incident.id)
        incident.alert_count += count
        incident.open_count += count
        incident.openings[minute] = incident.openings.get(minute, 0) + count
        self._openings[source.scope, first.rehearsed, minute] += count
        incident.time, incident.last_opening = min(incident.time, first.time), max(incident.last_opening, last_time)
        incident.last_change = max(incident.last_change, last_time)
        part = incident.parts.setdefault(source.stream, Part())
        part.open_count += count
        if (stored_under := first.incident or incident.id) not in part.ids:
            part.ids.append(stored_under)
        if first.moment is not None:
            moments = (*(part.moments or ()), first.moment)
            part.moments = min(moments), max(moments)
        usual = self.usual[source.scope]
        usual.count(first.time, count)
        if incident.alert_count <= MOST_MEMBERS:  # A storm says nothing of which labels are common.
            labels = _labels(source, first)
            usual.count_names(source.stream, labels)
            incident.labels.update(labels[: max(MOST_LABELS - len(incident.labels), 0)])

    def _close(self, source: Source, run: list[Update], incident: Incident) -> None:
        part = incident.parts[source.stream]
        count = min(len(run), part.open_count)
        incident.open_count -= count
        part.open_count -= count
        incident.last_change = max(incident.last_change, run[-1].time)
        if run[0].outcome == SUPERSEDED:
            self._superseded |= {(source.stream, update.key): incident.id for update in run}

    def _incident_for(self, source: Source, update: Update) -> Incident:
        """An alert that was given an incident keeps it. If another stream began its like meanwhile, the two merge."""
        before = self.find(self._superseded.pop((source.stream, update.key), None))
        if before and not _may_take(before, source, update):
            before = None
        alike = [before] if before else list(self._alike(source, update))
        if update.incident or not alike:
            alike.append(self.given(source, update))
        oldest, *younger = sorted({each.id: each for each in alike}.values(), key=lambda each: (each.time, each.id))
        for each in younger:
            oldest.absorb(each)
            del self.incidents[each.id]
            self._merged_into[each.id] = oldest.id
        return oldest

    def _alike(self, source: Source, update: Update) -> Iterator[Incident]:
        usual, rate, labels = self.usual[source.scope], self._rate(source, update), set(_labels(source, update))
        minute, expected = int(update.time // 60), rate * _BURST_MINUTES * 60
        recent = sum(self._openings[source.scope, update.rehearsed, minute - back] for back in range(_BURST_MINUTES))
        is_burst = recent >= expected + _BURST_DEVIATIONS * math.sqrt(expected) + 2
        for incident in self._near(source, update):
            gap = _gap(incident, source, update)
            if gap > LONGEST_GAP or not _may_take(incident, source, update):
                continue
            shared = labels & incident.labels
            if not shared and incident.alert_count < _SPREADING_ALERTS and gap > _GAP_BY_TIME_ALONE:
                continue
            share = min([usual.share_as_quiet_as([source.stream, *incident.parts]), *map(usual.share_with, shared)])
            if rate * share * max(gap, _SHORTEST_GAP) <= _CHANCE or (is_burst and gap <= _BURST_MINUTES * 60):
                yield incident

    def _near(self, source: Source, update: Update) -> list[Incident]:
        period = int(update.time // LONGEST_SPREAD)
        periods = (self._by_time.get((source.scope, update.rehearsed, period + step), ()) for step in (-1, 0, 1))
        return [self.incidents[each] for ids in periods for each in ids if each in self.incidents]

    def _rate(self, source: Source, update: Update) -> float:
        if (hour := (source.scope, int(update.time // 3600))) not in self._rates:
            self._rates[hour] = self.usual[source.scope].rate(update.time)
        return self._rates[hour]

    def _add(self, incident: Incident) -> Incident:
        self.incidents[incident.id] = incident
        self._merged_into |= dict.fromkeys(incident.merged, incident.id)
        self._by_time[incident.scope, incident.rehearsed, int(incident.time // LONGEST_SPREAD)][incident.id] = None
        for minute, count in incident.openings.items():
            self._openings[incident.scope, incident.rehearsed, minute] += count
        return incident


def _likeness(each: Update) -> tuple[object, ...]:
    minutes = each.time // 60, each.moment and each.moment // 60
    return each.change, minutes, each.incident, each.rehearsed, each.kind, each.page, each.outcome


def _gap(incident: Incident, source: Source, update: Update) -> float:
    """Streams and keys need not arrive in order of time, so the incident may also have begun after the alert."""
    gap = max(incident.time - update.time, update.time - incident.last_opening, 0)
    if update.moment is not None and (part := incident.parts.get(source.stream)) and part.moments:
        return max(gap, part.moments[0] - update.moment, update.moment - part.moments[1])
    return gap


def _may_take(incident: Incident, source: Source, update: Update) -> bool:
    """What comes after an incident has ended is news, and must be able to page."""
    if len(incident.parts) >= MOST_STREAMS and source.stream not in incident.parts:
        return False
    age = update.time - incident.time
    if update.moment is not None and (part := incident.parts.get(source.stream)) and part.moments:
        age = max(age, update.moment - part.moments[0])
    return age <= LONGEST_SPREAD and (incident.open_count > 0 or update.time <= incident.last_change)


def _labels(source: Source, update: Update) -> list[str]:
    """A key's fields count as labels, so `host` links a posted record to a series."""
    own = dict(zip(source.key_fields, split_key(update.key, len(source.key_fields)), strict=False))
    own |= update.labels or {}
    return [f"{name}={value}"[:200] for name, value in own.items()]
