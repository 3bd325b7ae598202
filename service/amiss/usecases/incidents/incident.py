"""An incident as it is kept. Its size is bounded, however many alerts it has: the alerts stay with their streams."""

from msgspec import Struct, field

from amiss.usecases.replies import Document

MOST_MEMBERS = 50
MOST_LABELS = 200
MOST_STREAMS = 1000


class Member(Struct, omit_defaults=True):
    """One key of an incident, with the worst that its alerts of one kind have shown."""

    stream: str
    key: str
    kind: str
    time: float
    alert: str
    """The latest. `field` and `reason` are of that one."""
    field: Document | None = None
    reason: str | None = None
    critical: bool = False
    surprise: float = 0.0
    lasted: float = 0.0
    has_died: bool = False
    earlier_alerts: int = 0
    """How often the key alerted in the weeks before."""
    weight: float = 0.0


class Part(Struct, omit_defaults=True):
    """One stream of an incident."""

    ids: list[str] = []
    """The ids that the incident had while this stream added to it. Its alerts are stored under these."""
    open_count: int = 0
    moments: tuple[float, float] | None = None
    """In a stream without times, those of its first and last alerts."""
    bar: float | None = None
    """The weight above which this stream has the incident page. None until it has an alert that is weighed."""


class Notified(Struct):
    """How things stood when people last heard of an incident."""

    time: float
    breadth: int
    surprise: float
    has_died: bool
    ended: bool = False


class Incident(Struct, omit_defaults=True):
    id: str
    scope: str
    time: float
    last_opening: float
    rehearsed: bool = False
    last_change: float = 0.0
    alert_count: int = 0
    open_count: int = 0
    parts: dict[str, Part] = {}
    openings: dict[int, int] = {}
    """By minute, how many of its alerts opened."""
    labels: set[str] = field(default_factory=set)
    merged: list[str] = []
    """The ids of the incidents that proved to be this one."""

    members: dict[str, Member] = {}
    others: int = 0
    """Keys beyond the members."""
    endings_of_others: set[str] = field(default_factory=set)
    """Why their alerts closed."""
    weight: float = 0.0
    critical: bool = False
    why: str = ""
    named: str | None = None
    """The member that `why` names, if it pages for one alone."""
    paged_time: float | None = None
    notified: Notified | None = None
    paged_as: dict[str, str] = {}
    """By its own id and any merged one, the id under which those alerts paged. A change would page again."""
    verdict: str | None = None

    @property
    def pages(self) -> bool:
        return self.paged_time is not None

    @property
    def breadth(self) -> int:
        return len(self.members) + self.others

    @property
    def closed_time(self) -> float | None:
        return None if self.open_count else self.last_change

    def group_of(self, incident_id: str) -> str:
        """The id that a pager knows for an alert that was given this one."""
        return self.paged_as.get(incident_id) or self.paged_as.get(self.id) or self.id

    def absorb(self, younger: "Incident") -> None:
        self.merged += [younger.id, *younger.merged]
        self.time = min(self.time, younger.time)
        self.last_opening = max(self.last_opening, younger.last_opening)
        self.last_change = max(self.last_change, younger.last_change)
        self.alert_count += younger.alert_count
        self.open_count += younger.open_count
        self.critical |= younger.critical
        for minute, count in younger.openings.items():
            self.openings[minute] = self.openings.get(minute, 0) + count
        self.labels.update(sorted(younger.labels)[: max(MOST_LABELS - len(self.labels), 0)])
        for stream, part in younger.parts.items():
            self.parts[stream] = _joined(self.parts[stream], part) if stream in self.parts else part
        self._absorb_members(younger)
        if younger.pages and not self.pages:
            self.paged_time, self.why, self.named = younger.paged_time, younger.why, younger.named
        if younger.notified:
            self.paged_as |= {each: younger.group_of(each) for each in (younger.id, *younger.merged)}
            self.paged_as.setdefault(self.id, younger.group_of(younger.id))
            if not self.notified or self.notified.ended:
                self.notified = younger.notified

    def _absorb_members(self, younger: "Incident") -> None:
        members = self.members | younger.members
        kept = sorted(members, key=lambda name: -members[name].weight)[:MOST_MEMBERS]
        self.members = {name: members[name] for name in kept}
        self.others += younger.others + len(members) - len(kept)
        self.weight += younger.weight
        self.endings_of_others |= younger.endings_of_others


def _joined(one: Part, other: Part) -> Part:
    moments = [*(one.moments or ()), *(other.moments or ())]
    return Part(
        list(dict.fromkeys(one.ids + other.ids)),
        one.open_count + other.open_count,
        (min(moments), max(moments)) if moments else None,
        other.bar if one.bar is None else one.bar,
    )
