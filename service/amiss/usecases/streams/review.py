"""Each stream's pages, incidents, alerts and verdicts in a range of time, such as the last week."""

import math
import time
from collections import Counter
from contextlib import suppress

from amiss.errors import NotFound
from amiss.records.pacing import in_pieces, paced
from amiss.records.times import iso_seconds, iso_time
from amiss.store.catalog import Page
from amiss.usecases.incidents.paging import WEEK
from amiss.usecases.replies import Document
from amiss.usecases.streams import scopes
from amiss.usecases.streams.routing import Streams

_KEYS_NAMED = 10


def review(
    streams: Streams, page: Page, since: float | None = None, until: float = math.inf, scope: str | None = None
) -> Document:
    """Of the alerts that opened in that time."""
    if since is None:
        since = (time.time() if math.isinf(until) else until) - WEEK
    names, cursor = streams.store.page(page)
    found = []
    for name in names:
        with suppress(NotFound):
            settings = streams.read(name).definition.settings
            if scope in (None, settings.scope):
                about = {"stream": name, "scope": settings.scope, "pages_per_week": settings.pages_per_week}
                found.append(about | _counts(streams, name, since, until))
    times = {"since": iso_time(since), "until": None if math.isinf(until) else iso_time(until)}
    return times | {"streams": found, "next": cursor}


def _counts(streams: Streams, name: str, since: float, until: float) -> Document:
    keys, given = Counter[str](), set[str]()
    verdicts = dict.fromkeys(("noise", "real", "normal", "none"), 0)
    for some in paced(streams.alerts.all_pages(name)):
        for alert in some:
            if since <= iso_seconds(alert["time"]) <= until:
                keys[alert["key"]] += 1
                verdicts[alert["verdict"] or "none"] += 1
                given.add(alert["incident"])
    pages: dict[str, bool] = {}
    for ids in in_pieces(given, 500):
        kept = scopes.find(streams, ids)
        pages |= [(kept[each].id, kept[each].pages) if each in kept else (each, False) for each in ids]
    return {
        "pages": sum(pages.values()),
        "incidents": len(pages),
        "alerts": keys.total(),
        "verdicts": verdicts,
        "keys": [{"key": key, "alerts": count} for key, count in keys.most_common(_KEYS_NAMED)],
    }
