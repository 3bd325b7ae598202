"""Takes updates through grouping and paging, and says which notifications are then due."""

from collections.abc import Iterable, Iterator
from typing import Literal

from amiss.usecases.incidents.grouping import Grouping
from amiss.usecases.incidents.incident import Incident, Notified
from amiss.usecases.incidents.paging import Paging
from amiss.usecases.incidents.updates import Change, Source, Update

Event = Literal["page", "worse", "end"]

_WORSE_SERIES, _MUCH_WORSE = 4, 10
_QUIET_SECONDS = 285
"""A fault that is still spreading does not notify again so soon, unless it is much worse."""
_FARTHEST = 1e4
_ADOPTED = "It pages because it was stored by an earlier release, in which every incident did."


class Correlator:
    def __init__(self, grouping: Grouping | None = None, paging: Paging | None = None) -> None:
        self.grouping, self.paging = grouping or Grouping(), paging or Paging()
        self.settled: list[str] = []
        """Alerts past the members' limit, in incidents that page. Nothing but their closing matters any more."""
        self._changed: dict[str, float] = {}
        """By id, the time of its latest update."""

    @property
    def changed(self) -> list[Incident]:
        return [self.grouping.incidents[each] for each in self._changed if each in self.grouping.incidents]

    def apply(self, source: Source, updates: Iterable[Update]) -> None:
        for incident, run in self.grouping.apply(source, updates):
            if run[0].change == Change.JUDGED:
                self.paging.note_verdict(source, run[0])
            elif incident:
                self.settled += self.paging.apply(source, run, incident)
                self._changed[incident.id] = run[-1].time

    def adopt(self, source: Source, updates: Iterable[Update]) -> None:
        """For alerts that an earlier release grouped and sent. They stay as they are, and page nobody again."""
        for update in updates:
            if update.change == Change.OPENED:
                self.grouping.open(source, [update], incident := self.grouping.given(source, update))
                incident.paged_time, incident.why = incident.time, _ADOPTED
                self.paging.apply(source, [update], incident)
                self._changed[incident.id] = update.time
            else:
                self.apply(source, [update])
        for _ in self.events():
            pass

    def events(self) -> Iterator[tuple[Event, Incident]]:
        """The notifications that are due for the incidents that page. They then count as sent."""
        for incident in self.changed:
            if incident.pages and not incident.rehearsed:
                yield from ((event, incident) for event in events_of(incident, self._changed[incident.id]))


def events_of(incident: Incident, time: float) -> Iterator[Event]:
    members = incident.members.values()
    surprise = min(max((member.surprise for member in members), default=0), _FARTHEST)
    now, last = Notified(time, incident.breadth, surprise, any(each.has_died for each in members)), incident.notified
    if last is None:
        incident.notified = last = now
        incident.paged_as[incident.id] = incident.id
        yield "page"
    elif incident.open_count and not last.ended and time <= last.time:
        last.breadth, last.surprise = (
            now.breadth,
            now.surprise,
        )  # Records of the same moment add no message.
    elif incident.open_count and (last.ended or _is_worse(now, last)):
        incident.notified = last = now
        yield "worse"
    if not incident.open_count and not last.ended:
        last.ended = True
        yield "end"


def _is_worse(now: Notified, last: Notified) -> bool:
    if now.breadth >= _MUCH_WORSE * last.breadth:
        return True
    return now.time >= last.time + _QUIET_SECONDS and (
        now.breadth >= _WORSE_SERIES * last.breadth
        or now.surprise >= _MUCH_WORSE * max(last.surprise, 1)
        or now.has_died > last.has_died
    )
