"""Events that people post, such as deploys, to be shown beside incidents."""

import math
import secrets
import time as clock

from amiss.records.times import iso_time
from amiss.store.alerts import first_page
from amiss.store.catalog import Page
from amiss.store.events import EventStore
from amiss.usecases.engine.definition import StreamSettings
from amiss.usecases.replies import Document


def add(
    store: EventStore, text: str, time: float | None = None, labels: Document | None = None, scope: str | None = None
) -> Document:
    time = round(clock.time() if time is None else time, 3)
    event = {"id": secrets.token_hex(8), "time": iso_time(time), "text": text}
    event |= {"labels": labels or {}, "scope": scope or StreamSettings.scope}  # type: ignore[dict-item]
    store.add(event, time)
    return event


def list_events(
    store: EventStore, page: Page, since: float = -math.inf, until: float = math.inf, scope: str | None = None
) -> Document:
    wanted = (each for each in store.between(since, until, page.cursor) if scope in (None, each[1]["scope"]))
    found, cursor = first_page(page.limit, wanted)
    return {"events": found, "next": cursor}
