"""Where to look first. This is a guess from order and size, and never a finding of cause."""

import math
import re

from amiss.usecases.incidents.incident import Incident, Member
from amiss.usecases.incidents.paging import weight_of

_MOST_SUSPECTS, SUSPECTS_ON_A_PAGE = 5, 3

# A starved resource is more often the cause than the latencies and errors that follow it.
_RESOURCE = re.compile(r"cpu|mem|heap|disk|swap|throttl|connection|pool|queue|lock(?<!block)(?<!clock)", re.IGNORECASE)
_RESOURCE_BONUS = 1
_HEAD_START = 2
"""What is lost for each doubling of the minutes since the incident began, in doublings of weight."""


def is_resource(key: str, field: str) -> bool:
    """A series' one field is named by its key."""
    return bool(_RESOURCE.search(key.partition("{")[0] if field == "value" else field))


def suspects_of(incident: Incident) -> list[Member]:
    """The likeliest first: what began early, went far, is rare for its key, and is a resource."""

    def likelihood(member: Member) -> float:
        bonus = _RESOURCE_BONUS * is_resource(member.key, (member.field or {}).get("name", ""))
        minutes = max(member.time - incident.time, 0) / 60
        size = math.log2(weight_of(member)) + math.log10(1 + min(member.surprise, 1e4)) / 10
        return size + bonus - _HEAD_START * math.log2(1 + minutes)

    ranked = sorted(incident.members.values(), key=likelihood, reverse=True)
    # A page must give the value of the key that it is sent for.
    if (named := incident.members.get(incident.named or "")) and named in ranked[SUSPECTS_ON_A_PAGE:]:
        ranked.remove(named)
        ranked.insert(SUSPECTS_ON_A_PAGE - 1, named)
    return ranked[:_MOST_SUSPECTS]
