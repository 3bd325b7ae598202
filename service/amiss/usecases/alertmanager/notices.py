"""Alerts in Alertmanager's form. The labels are an alert's identity there, so all that varies is an annotation."""

from collections.abc import MutableMapping, Sequence
from urllib.parse import quote

from amiss.records.prometheus.series import exported
from amiss.records.times import iso_time
from amiss.usecases.incidents.correlator import Event
from amiss.usecases.incidents.incident import Incident
from amiss.usecases.replies import Document
from amiss.usecases.streams import alerts, incidents, scopes
from amiss.usecases.streams.routing import Streams

_CLOCK_SLACK_SECONDS = 2
_MANY_STREAMS = 10
_MOST_WITH_CURRENT = 1000
"""In one delivery. A storm's other alerts keep the values that they opened with, and leave the owner to its feeding."""


class Notices:
    """Makes those of one delivery from one stream. `url` is where people reach the console."""

    def __init__(self, streams: Streams, stream: str, url: str, wide_pages: MutableMapping[object, str]) -> None:
        """`wide_pages` keeps for a while the texts of incidents in many streams, each of which would read them all."""
        self._streams, self.stream, self._url, self._wide_pages = streams, stream, url, wide_pages
        self._wording = incidents.wording_of(streams, stream)
        self._incidents: dict[str, Incident | None] = {}
        self._pages: dict[object, str] = {}
        self._with_current = 0

    def make(self, news: Sequence[tuple[Document, float | None]], sent: Sequence[list[Document]]) -> list[Document]:
        """Each alert fires until its time, or else is resolved. `sent` is what may be firing for its key."""
        listed = [alert for alert, _ in news]
        if unknown := {alert["incident"] for alert in listed} - self._incidents.keys():
            self._incidents |= dict.fromkeys(unknown) | scopes.find(self._streams, unknown)
        if self._with_current < _MOST_WITH_CURRENT:
            self._with_current += len(listed)
            alerts.add_current_if_quick(self._streams, {self.stream: listed}, also_adapted=True)
        return [self._notice(*each, earlier) for each, earlier in zip(news, sent, strict=True)]

    def _notice(self, alert: Document, firing_until: float | None, earlier: list[Document]) -> Document:
        chart = f"{self._url}/#/streams/{self.stream}?key={quote(alert['key'], safe='')}&alert={alert['id']}"
        summary, own = self._wording.describe(alert)
        labels, incident = self._labels(alert, earlier), self._incidents[alert["incident"]]
        annotations = {
            "summary": summary,
            "description": f"{summary}, since {alert['time']}.",
            **exported(own),
            "chart": chart,
            "incident_url": incidents.link(self._url, labels["incident"]),
            "alert_id": alert["id"],
        }
        annotations |= {name: f"{alert[name]:.4g}" for name in ("score", "p_value") if alert[name] is not None}
        annotations |= {"reason": alert["reason"]} if alert["reason"] else {}
        annotations |= {"why": incident.why} if incident else {}
        if incident and labels["page"] == "true":
            annotations["page"] = self._page(incident, alert)
        # Two commits may read the clock in one order and land in the other, and an end before the start is refused.
        end = iso_time(firing_until) if firing_until else max(alert["opened_at"], alert["closed_at"], key=_sortable)
        times = {"startsAt": alert["opened_at"], "endsAt": end}
        return {"labels": labels, "annotations": annotations, **times, "generatorURL": chart}

    def _labels(self, alert: Document, earlier: list[Document]) -> dict[str, str]:
        labels = {"alertname": f"Amiss{alert['kind'].title()}", "stream": self.stream}
        labels |= {name: alert[name] for name in ("key", "severity", "incident")} | {"page": "false"}
        incident = self._incidents[alert["incident"]]
        if incident and incident.pages and self._wording.page(alert["key"]) != "never":
            labels |= {"incident": incident.group_of(alert["incident"]), "page": "true"}
        # An alert that has paged ends as a page, though its incident or its stream be gone, or the setting changed.
        for each in earlier:
            if each["annotations"]["alert_id"] == alert["id"] and each["labels"].get("page") == "true":
                labels |= {name: each["labels"][name] for name in ("incident", "page")}
        return labels | exported(alert["labels"], taken=labels)

    def _page(self, incident: Incident, alert: Document) -> str:
        event: Event = "page" if incident.open_count else "end"
        texts = self._wide_pages if len(incident.parts) > _MANY_STREAMS else self._pages
        if not (text := texts.get((incident.id, event))):
            text = texts[incident.id, event] = incidents.message(self._streams, event, incident, self._url)[0]
        if not incident.others or any(each.alert == alert["id"] for each in incident.members.values()):
            return text
        # A storm would repeat the whole text thousands of times.
        first, *_, link = text.splitlines()
        return f"{first}\n{link}"


def replaced(earlier: Document, successor: Document, now: float) -> Document:
    """Resolves a notice whose key goes on under other labels."""
    reason, summary = "superseded", f"Goes on: {successor['annotations']['summary']}"
    if earlier["annotations"]["alert_id"] == successor["annotations"]["alert_id"]:
        reason = "paged" if earlier["labels"].get("page") != successor["labels"]["page"] else "raised"
    annotations = earlier["annotations"] | {"reason": reason}
    if "reason" not in successor["annotations"]:
        annotations |= dict.fromkeys(annotations.keys() & {"summary", "description", "page"}, summary)
    # Alertmanager ignores an end that is earlier than the last one, unless it has passed by its own clock.
    end = max(earlier["startsAt"], successor["startsAt"], iso_time(now - _CLOCK_SLACK_SECONDS), key=_sortable)
    return earlier | {"annotations": annotations, "endsAt": end}


def _sortable(time: str) -> str:
    return time.removesuffix("Z")
