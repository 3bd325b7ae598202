"""Sends alerts to an Alertmanager: each change at once, and the whole picture again and again.

Alertmanager keeps alerts in memory only, and resolves one by itself when its `endsAt` passes. So the repeats are what
carries alerts over its restart, and what keeps them firing.

It also knows an alert only by its labels. When a key's severity, incident, paging or labels change, that is a new
alert there, and the earlier one has to be resolved. So what was sent is remembered until it has been.
"""

import math
import time
from contextlib import suppress
from itertools import takewhile

from cachetools import TTLCache

from amiss.errors import Conflict
from amiss.records.times import iso_seconds
from amiss.store.claims import Claim
from amiss.store.deliveries import Deliveries
from amiss.store.outbox import Progress, Status
from amiss.usecases.alertmanager.client import Alertmanager
from amiss.usecases.alertmanager.notices import Notices, replaced
from amiss.usecases.engine.alerts import FORGOTTEN
from amiss.usecases.posting import FAULT_SECONDS, TIMEOUT_SECONDS, Refused, Undelivered
from amiss.usecases.replies import Document
from amiss.usecases.streams.routing import Streams

REPEAT_SECONDS = 15
CLOSED_REPEATED_SECONDS = 300
LIFE_SECONDS = 600
"""An open alert fires this long after it was last sent, which carries it over a restart of Amiss."""
BRIEF_SECONDS = 5
"""An alert that closed before it was sent fires this long: one that arrives already resolved is shown to nobody."""
OVERLAP_SECONDS = 35
"""An alert fires this long beside its successor in another incident, whose first page waits out `group_wait`."""
RETRY_SECONDS = 1

_CLAIM_SECONDS = 3 * TIMEOUT_SECONDS
_ALERTS_AT_A_TIME = 100
_REPEATS_A_SECOND, _LONGEST_REPEAT_SECONDS = 200, 240
"""A storm is repeated less often, so that it leaves the worker to its feeding."""
_JUDGING_SECONDS = 10
"""A new alert waits at most this long for its incident to be judged, so that it is not sent under two labels."""


class Notifier:
    """Serves one Alertmanager from the outboxes of all streams. `url` is where people reach the console."""

    def __init__(self, streams: Streams, alertmanager: Alertmanager, url: str) -> None:
        self._streams, self._outbox, self._deliveries = streams, streams.outbox, Deliveries(streams.redis)
        self._alertmanager, self._url = alertmanager, url
        self._wide_pages: TTLCache[object, str] = TTLCache(_ALERTS_AT_A_TIME, REPEAT_SECONDS)

    def deliver(self) -> None:
        receiver = self._alertmanager.id
        with self._outbox.serving(receiver, _CLAIM_SECONDS) as claim:
            try:
                relabelled = self._streams.incidents.relabelled()
                for stream in self._outbox.streams():
                    if not _is_due(self._outbox.status(stream, receiver), relabelled.get(stream, 0)):
                        continue
                    if not claim.take():
                        return
                    with suppress(Conflict):  # A newer Amiss wrote these alerts, and will send them.
                        self._deliver(stream, relabelled.get(stream, 0), claim)
            except Undelivered:
                time.sleep(RETRY_SECONDS)  # Under the claim, so that the other workers wait too.

    def _deliver(self, stream: str, relabelled: int, claim: Claim) -> None:
        now, _, _, (delivered, repeat_at, last_relabelled) = self._outbox.status(stream, self._alertmanager.id)
        repeating = now >= repeat_at or relabelled > last_relabelled
        judged_until = max(self._streams.incidents.cursor(stream).until + 0.001, now - _JUDGING_SECONDS)
        notices = Notices(self._streams, stream, self._url, self._wide_pages)

        def is_ready(alert: Document) -> bool:
            return iso_seconds(alert["opened_at"]) <= judged_until or alert["reason"] == FORGOTTEN

        repeat_at = math.inf if repeating else repeat_at
        position, sent = delivered, set[str]()
        start = min(delivered, _closed_repeated_from(now)) if repeating else delivered
        for page in self._outbox.pages_after(stream, start, _ALERTS_AT_A_TIME):
            news: list[tuple[Document, float | None]] = []
            ready = list(takewhile(lambda entry: is_ready(entry.alert), page))
            for entry in ready:
                unsent = entry.opening > delivered and entry.position > (now - LIFE_SECONDS) * 1e6
                firing_for = LIFE_SECONDS if entry.alert["state"] == "open" else BRIEF_SECONDS if unsent else None
                news.append((entry.alert, firing_for and now + firing_for))
            if ready:
                repeat_at = min(repeat_at, self._send(notices, news, now, claim))
                sent.update(entry.alert["id"] for entry in ready)
                position = max(position, ready[-1].position)
            if len(ready) < len(page):
                break
        # Alerts that have been open for long, or since before there was an Alertmanager to tell.
        for still_open in self._streams.alerts.open_pages(stream, _ALERTS_AT_A_TIME) if repeating else ():
            news = [(alert, now + LIFE_SECONDS) for alert in still_open if alert["id"] not in sent and is_ready(alert)]
            if news:
                sent.update(alert["id"] for alert, _ in news)
                repeat_at = min(repeat_at, self._send(notices, news, now, claim))
        if repeating:
            wait = min(max(REPEAT_SECONDS, len(sent) / _REPEATS_A_SECOND), _LONGEST_REPEAT_SECONDS)
            repeat_at = min(repeat_at, now + wait)
        self._outbox.note(
            stream, self._alertmanager.id, Progress(position, repeat_at, max(relabelled, last_relabelled))
        )

    def _send(self, maker: Notices, news: list[tuple[Document, float | None]], now: float, claim: Claim) -> float:
        """Sends each alert, firing until its time or else resolved, and ends what it replaces. Gives the next end."""
        stream, receiver, next_end = maker.stream, self._alertmanager.id, math.inf
        subjects = [f"{alert['kind']} {alert['key']}" for alert, _ in news]
        remembered = self._deliveries.firing(stream, receiver, subjects)
        notices, before_posting, after_posting = [], {}, {}
        made = maker.make(news, remembered)
        for subject, (alert, firing_until), earlier, current in zip(subjects, news, remembered, made, strict=True):
            others = [each for each in earlier if each["labels"] != current["labels"]]
            firing = [current] if alert["state"] == "open" else []
            overlap_end = iso_seconds(alert["opened_at"]) + OVERLAP_SECONDS
            overlapping = [each for each in others if firing and now < overlap_end and _apart(each, current)]
            ended = [each for each in others if each not in overlapping]
            # The new one goes first, so that the key is firing at every moment.
            notices += [current, *(replaced(each, current, now) for each in ended)]
            if firing and len(others) == len(earlier):
                before_posting[subject] = earlier + firing  # A post that seems to fail may still have arrived.
            is_successor = any(each["annotations"]["alert_id"] != alert["id"] for each in earlier)
            if ended or is_successor or (earlier and not firing):
                after_posting[subject] = overlapping + firing
            next_end = min(next_end, overlap_end if overlapping else firing_until or math.inf)
        if not claim.take():
            raise Undelivered  # This worker stalled, and another may since have sent newer news.
        self._deliveries.note_firing(stream, receiver, before_posting)
        self._post(notices)
        self._deliveries.note_firing(stream, receiver, after_posting)
        return next_end

    def _post(self, notices: list[Document]) -> None:
        outage, refusal = (f"{self._alertmanager.id} {fault}" for fault in ("outage", "refusal"))
        try:
            self._alertmanager.post(notices, len(notices))
        except Undelivered as fault:
            self._deliveries.note_fault(outage, str(fault), FAULT_SECONDS)
            raise
        except Refused as fault:
            self._deliveries.note_fault(refusal, str(fault), FAULT_SECONDS)
        self._deliveries.clear_fault(outage)


def _apart(one: Document, other: Document) -> bool:
    return bool(one["labels"]["incident"] != other["labels"]["incident"])


def _is_due(status: Status, relabelled: int) -> bool:
    worth_repeating = status.open_alerts > 0 or status.latest > _closed_repeated_from(status.now)
    may_repeat = status.now >= status.progress.repeat_at or relabelled > status.progress.relabelled
    return status.latest > status.progress.position or (may_repeat and worth_repeating)


def _closed_repeated_from(now: float) -> int:
    return int((now - CLOSED_REPEATED_SECONDS) * 1e6)
