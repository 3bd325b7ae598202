"""The incidents and pages that some replayed streams would have had, by the code that the service runs."""

import heapq
from collections.abc import Mapping
from itertools import repeat
from typing import TYPE_CHECKING

from msgspec.structs import replace

from amiss.records.times import iso_time
from amiss.usecases.incidents import wording
from amiss.usecases.incidents.correlator import Correlator
from amiss.usecases.incidents.incident import Incident
from amiss.usecases.incidents.suspects import suspects_of
from amiss.usecases.replies import Document

if TYPE_CHECKING:
    from amiss.usecases.backtest.replay import Replay


def incidents_of(replays: Mapping[str, "Replay"]) -> list[Document]:
    """Oldest first, and numbered from 1. Each of the streams' alerts gets that number as its `incident`."""
    correlator = Correlator()
    sources = {name: replace(replay.tracker.source, stream=name) for name, replay in replays.items()}
    timelines = (zip(repeat(name), replay.updates_in_order()) for name, replay in replays.items())
    for name, update in heapq.merge(*timelines, key=lambda each: each[1].time):
        # Two streams may give an alert the same id, since a replay has no clock.
        correlator.apply(sources[name], [replace(update, alert=f"{update.alert} {name}")])
    found = (each for each in correlator.grouping.incidents.values() if not each.rehearsed)
    in_order = sorted(found, key=lambda each: each.time)
    numbers = {each.id: number for number, each in enumerate(in_order, 1)}
    for name, replay in replays.items():
        for alert_id, alert in replay.alerts.items():
            incident = correlator.grouping.incident_of_alert(f"{alert_id} {name}")
            alert["incident"] = incident and numbers[incident.id]
    wordings = {name: wording.Wording(name, replay.definition) for name, replay in replays.items()}
    return [_described(each, numbers[each.id], replays, wordings) for each in in_order]


def _described(
    incident: Incident, number: int, replays: Mapping[str, "Replay"], wordings: Mapping[str, wording.Wording]
) -> Document:
    suspects = []
    for member in suspects_of(incident):
        # In the present tense, as the page would have had it.
        alert = replays[member.stream].alerts[member.alert.partition(" ")[0]] | {"reason": None}
        suspects.append(wording.suspect(member, alert, wordings[member.stream]))
        del suspects[-1]["alert"]
    times = {"time": incident.time, "paged_time": incident.paged_time, "closed_time": incident.closed_time}
    timed = all(replays[name].definition.timed for name in incident.parts)
    for suspect in () if timed else suspects:
        suspect["time"] = None
    return {
        "id": number,
        "state": "open" if incident.open_count else "closed",
        "scope": incident.scope,
        "streams": list(incident.parts),
        "page": incident.pages,
        "why": incident.why,
        "title": suspects[0]["summary"],
        **{name: iso_time(time) if timed and time is not None else None for name, time in times.items()},
        "severity": "critical" if incident.critical else "warning",
        "alert_count": incident.alert_count,
        "suspects": suspects,
    }
