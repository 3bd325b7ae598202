"""Sends alerts to an Alertmanager: each change at once, and the whole picture again and again.

Alertmanager keeps alerts in memory only, and resolves one by itself when its `endsAt` passes. So the repeats are what
carries alerts over its restart, and what keeps them firing.
"""

import time
from contextlib import suppress

from amiss.errors import Conflict
from amiss.store.alerts import AlertStore
from amiss.store.claims import Claim
from amiss.store.outbox import Outbox, Progress, Status
from amiss.usecases.alertmanager.client import TIMEOUT_SECONDS, Alertmanager, Undelivered
from amiss.usecases.alertmanager.notices import notice
from amiss.usecases.replies import Document

REPEAT_SECONDS = 15
CLOSED_REPEATED_SECONDS = 300
LIFE_SECONDS = 600
"""An open alert fires this long after it was last sent, which carries it over a restart of Amiss."""
BRIEF_SECONDS = 5
"""An alert that closed before it was sent fires this long: one that arrives already resolved is shown to nobody."""
RETRY_SECONDS = 1

_CLAIM_SECONDS = 3 * TIMEOUT_SECONDS
_ALERTS_AT_A_TIME = 100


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
