"""Sends the pages in the outbox to the operator's webhook, in order. Each stays there until it has been taken."""

import html
import time
from urllib.parse import urlsplit

from amiss.store.deliveries import Deliveries
from amiss.usecases.incidents.incident import Incident
from amiss.usecases.posting import FAULT_SECONDS, TIMEOUT_SECONDS, Count, Receiver, Refused, Undelivered
from amiss.usecases.replies import Document
from amiss.usecases.streams import incidents, scopes
from amiss.usecases.streams.routing import Streams

RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 1, 10

_CLAIM_SECONDS = 3 * TIMEOUT_SECONDS
_OUTAGE, _REFUSAL = "webhook outage", "webhook refusal"


class Webhook:
    def __init__(self, streams: Streams, webhook_url: str, url: str, count: Count) -> None:
        """`url` is where people reach the console. A webhook's path is its secret, so only its host is ever shown."""
        self._streams, self._deliveries, self._url = streams, Deliveries(streams.redis), url
        host = urlsplit(webhook_url).netloc.rpartition("@")[2]
        self._receiver = Receiver(webhook_url, host, "Pages are not reaching the webhook", count)
        self._failures = 0

    def deliver(self) -> None:
        self._deliveries.note_webhook()
        if not self._deliveries.next_notification():
            return
        with self._streams.outbox.serving("webhook", _CLAIM_SECONDS) as claim:
            while claim.take() and (found := self._deliveries.next_notification()):
                stored, notification = found
                body = self._body(notification)
                # If this worker stalled over the text, another may have sent it meanwhile.
                if not claim.take() or self._deliveries.next_notification() != found:
                    return
                if not self._post(body):
                    # Under the claim, so that the other workers wait too.
                    time.sleep(min(RETRY_SECONDS * self._failures, _LONGEST_RETRY_SECONDS))
                    return
                self._deliveries.drop_notification(stored)

    def _body(self, notification: Document) -> Document:
        """As the incident stands now, but for its end: it may have opened again, and that is sent next."""
        incident, event = scopes.from_document(notification["incident"], Incident), notification["event"]
        if event != "end":
            incident = scopes.find(self._streams, [incident.id]).get(incident.id, incident)
        text, described = incidents.message(self._streams, event, incident, self._url)
        # Slack takes what stands in angle brackets as a command, such as to ping everyone.
        return {"id": notification["id"], "text": html.escape(text, quote=False), "event": event, "incident": described}

    def _post(self, body: Document) -> bool:
        """Whether it is done with."""
        try:
            self._receiver.post(body, headers={"Idempotency-Key": body["id"]})
        except Undelivered as fault:
            self._failures += 1
            self._deliveries.note_fault(_OUTAGE, str(fault), FAULT_SECONDS)
            return False
        except Refused as fault:
            self._deliveries.note_fault(_REFUSAL, str(fault), FAULT_SECONDS)
        self._failures = 0
        self._deliveries.clear_fault(_OUTAGE)
        return True
