"""Sends alerts to an Alertmanager: each change at once, and the whole picture again and again.

Alertmanager keeps alerts in memory only, and resolves one by itself when its `endsAt` passes. So the repeats are what
carries alerts over its restart, and what keeps them firing.
"""

import hashlib
import http.client
import logging
import re
import time
from base64 import b64encode
from contextlib import closing, suppress
from typing import Protocol
from urllib.parse import quote, unquote, urlsplit

from amiss.errors import Conflict
from amiss.records.labels import iso_time
from amiss.records.prometheus.series import NAME
from amiss.store.alerts import AlertStore
from amiss.store.claims import Claim
from amiss.store.outbox import Outbox, Progress, Status
from amiss.usecases.replies import Document, to_json
from amiss.usecases.streams import alerts

REPEAT_SECONDS = 15
CLOSED_REPEATED_SECONDS = 300
LIFE_SECONDS = 600
"""An open alert fires this long after it was last sent, which carries it over a restart of Amiss."""
BRIEF_SECONDS = 5
"""An alert that closed before it was sent fires this long: one that arrives already resolved is shown to nobody."""
TIMEOUT_SECONDS = 4
RETRY_SECONDS = 1

_CLAIM_SECONDS = 3 * TIMEOUT_SECONDS
_ALERTS_AT_A_TIME = 100
_LOG_SECONDS = 60
_NEVER_ACCEPTED = (400, 413, 422)
_ALERT_NAMES = {alerts.ANOMALY: "AmissAnomaly", alerts.SILENCE: "AmissSilence"}

log = logging.getLogger(__name__)


class Undelivered(Exception):
    """Worth trying again."""


class Count(Protocol):
    def __call__(self, address: str, *, sent: int = 0, failures: int = 0) -> None: ...


class Alertmanager:
    def __init__(self, url: str, count: Count) -> None:
        self._url, self._count, self._quiet_until = urlsplit(url), count, 0.0
        self.address = self._url.netloc.rpartition("@")[2] + self._url.path
        """Without the user and password, so it may be shown."""
        self.id = hashlib.sha256(self.address.encode()).hexdigest()[:12]
        self._headers = {"Content-Type": "application/json"}
        if self._url.username is not None:
            credentials = f"{unquote(self._url.username)}:{unquote(self._url.password or '')}"
            self._headers["Authorization"] = f"Basic {b64encode(credentials.encode()).decode()}"
        count(self.address)

    def post(self, notices: list[Document]) -> None:
        try:
            status, text = self._request(to_json(notices))
        except (OSError, http.client.HTTPException) as error:
            self._report(f"it cannot be reached ({error!r}); trying again")
            raise Undelivered from error
        if 200 <= status < 300:
            self._count(self.address, sent=len(notices))
        elif status in _NEVER_ACCEPTED:
            self._report(f"it refused some with {status} ({text}); going on with the next")
        else:
            self._report(f"it answered {status} ({text}); trying again")
            raise Undelivered

    def _request(self, body: bytes) -> tuple[int, str]:
        kind = http.client.HTTPSConnection if self._url.scheme == "https" else http.client.HTTPConnection
        with closing(kind(self._url.netloc.rpartition("@")[2], timeout=TIMEOUT_SECONDS)) as connection:
            connection.request("POST", f"{self._url.path}/api/v2/alerts", body, self._headers)
            reply = connection.getresponse()
            return reply.status, reply.read(300).decode(errors="replace").strip()

    def _report(self, cause: str) -> None:
        self._count(self.address, failures=1)
        if time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + _LOG_SECONDS
            log.warning("Alerts were not delivered to the Alertmanager at %s: %s", self.address, cause)


class Courier:
    """Serves one Alertmanager from the outboxes of all streams. `url` is where people reach the console."""

    def __init__(self, outbox: Outbox, store: AlertStore, alertmanager: Alertmanager, url: str) -> None:
        self._outbox, self._store, self._alertmanager, self._url = outbox, store, alertmanager, url

    def deliver(self) -> None:
        receiver = self._alertmanager.id
        with self._outbox.serving(receiver, _CLAIM_SECONDS) as claim:
            try:
                for stream in self._outbox.streams():
                    if not _is_due(self._outbox.status(stream, receiver)):
                        continue
                    if not claim.take():
                        return
                    with suppress(Conflict):  # A newer Amiss wrote these alerts, and will send them.
                        self._deliver(stream, claim)
            except Undelivered:
                time.sleep(RETRY_SECONDS)  # Under the claim, so that the other workers wait too.

    def _deliver(self, stream: str, claim: Claim) -> None:
        now, _, _, (delivered, repeat_at) = self._outbox.status(stream, self._alertmanager.id)
        repeating = now >= repeat_at
        position, sent, any_brief = delivered, set[str](), False
        start = min(delivered, _closed_repeated_from(now)) if repeating else delivered
        for page in self._outbox.pages_after(stream, start, _ALERTS_AT_A_TIME):
            notices = []
            for entry in page:
                brief = entry.opening > delivered and entry.position > (now - LIFE_SECONDS) * 1e6
                firing_for = BRIEF_SECONDS if brief else LIFE_SECONDS if entry.alert["state"] == "open" else None
                notices.append(notice(stream, entry.alert, self._url, firing_for and now + firing_for))
                any_brief |= brief
            self._post(notices, claim)
            sent.update(entry.alert["id"] for entry in page)
            position = max(position, page[-1].position)
        # Alerts that have been open for long, or since before there was an Alertmanager to tell.
        for still_open in self._store.open_pages(stream, _ALERTS_AT_A_TIME) if repeating else ():
            unsent = [alert for alert in still_open if alert["id"] not in sent]
            self._post([notice(stream, alert, self._url, now + LIFE_SECONDS) for alert in unsent], claim)
        repeat_at = now + REPEAT_SECONDS if repeating else repeat_at
        repeat_at = min(repeat_at, now + BRIEF_SECONDS) if any_brief else repeat_at
        self._outbox.note(stream, self._alertmanager.id, Progress(position, repeat_at))

    def _post(self, notices: list[Document], claim: Claim) -> None:
        if not claim.take():
            raise Undelivered  # This worker stalled, and another may since have sent newer news.
        if notices:
            self._alertmanager.post(notices)


def _is_due(status: Status) -> bool:
    worth_repeating = status.open_alerts > 0 or status.latest > _closed_repeated_from(status.now)
    return status.latest > status.progress.position or (status.now >= status.progress.repeat_at and worth_repeating)


def _closed_repeated_from(now: float) -> int:
    return int((now - CLOSED_REPEATED_SECONDS) * 1e6)


def notice(stream: str, alert: Document, url: str, firing_until: float | None) -> Document:
    """An alert in Alertmanager's form. Its labels are its identity there, so all that varies is an annotation."""
    chart = f"{url}/#/streams/{stream}?key={quote(alert['key'], safe='')}"
    summary = alerts.describe(alert)
    annotations = {
        "summary": summary,
        "description": f"{alert['key'] or 'The one key'} of stream {stream}, since {alert['time']}: {summary}.",
        "chart": chart,
        "alert_id": alert["id"],
    }
    annotations |= {name: f"{alert[name]:.4g}" for name in ("score", "p_value") if alert[name] is not None}
    annotations |= {"reason": alert["reason"]} if alert["reason"] else {}
    # Two commits may read the clock in one order and land in the other, and an end before the start is refused.
    end = iso_time(firing_until) if firing_until else max(alert["opened_at"], alert["closed_at"], key=_sortable)
    times = {"startsAt": alert["opened_at"], "endsAt": end}
    return {"labels": _labels(stream, alert), "annotations": annotations, **times, "generatorURL": chart}


def _sortable(time: str) -> str:
    return time.removesuffix("Z")


def _labels(stream: str, alert: Document) -> dict[str, str]:
    """A series' label whose name is taken gets `exported_` before it, as in Prometheus.

    >>> _labels("s", {"kind": "anomaly", "key": "k", "labels": {"__name__": "up", "key": "a", "k8s.pod": "b"}})
    {'alertname': 'AmissAnomaly', 'stream': 's', 'key': 'k', 'metric': 'up', 'exported_key': 'a', 'k8s_pod': 'b'}
    """
    labels = {"alertname": _ALERT_NAMES[alert["kind"]], "stream": stream, "key": alert["key"]}
    own = dict(alert.get("labels", {}))
    if NAME in own:
        labels["metric"] = own.pop(NAME)
    # Names that need no change go first, so that they keep them.
    for name in sorted(own, key=lambda name: name in labels or _valid_name(name) != name):
        free = _valid_name(name)
        while free in labels:
            free = f"exported_{free}"
        labels[free] = own[name]
    return labels


def _valid_name(name: str) -> str:
    return re.sub(r"\W|^(?=\d|$)", "_", name, flags=re.ASCII)
