"""A stream's alerts and incidents: the writes that a commit makes of them, and their lists."""

import heapq
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain, islice
from typing import Any, NamedTuple

from amiss.settings import Limits
from amiss.store import formats, outbox
from amiss.store.catalog import Page
from amiss.store.connection import Connection
from amiss.store.lease import Write
from amiss.store.stream_keys import stream_keys

Document = dict[str, Any]

ALERTS_OF_AN_INCIDENT = 10

_ID_DIGITS = 31
_PRUNED_EVERY = 250
# A receiver that is added later is sent every open alert anyway, so an outbox that nobody reads is kept short.
_UNREAD_OUTBOX_SLOTS = 100
_MOST_READ_AT_A_TIME, _INCIDENTS_AT_A_TIME = 1000, 100


class Summary(NamedTuple):
    """A stream's alerts that were given one incident."""

    id: str
    first: Document
    """Its earliest alert that is still kept."""
    alert_count: int
    open_count: int
    critical_count: int
    alerts: list[Document]
    """The worst."""


def store(alerts: Iterable[Document], limits: Limits, has_receivers: bool = True) -> Iterator[Write]:
    """Stores each, or replaces it. Those that are open, or were until now, also go to the outbox."""
    return _pruned(map(_stored, alerts), _pruning(limits, has_receivers))


def notify(alerts: Iterable[Document], limits: Limits, has_receivers: bool = True) -> Iterator[Write]:
    """Puts them in the outbox for Alertmanager, without storing them in their stream."""
    return _pruned((("notify", *_notification(alert)) for alert in alerts), _pruning(limits, has_receivers))


def extend_stretches(parts: Iterable[tuple[str, bytes]], limits: Limits) -> Iterator[Write]:
    """Each part comes with its alert's id. Past the limit, the alerts that closed first lose theirs."""
    return _pruned((("stretch", *part) for part in parts), ("prune_stretches", limits.chart_bytes))


def _pruning(limits: Limits, has_receivers: bool) -> Write:
    slots = 2 * limits.keys if has_receivers else min(2 * limits.keys, _UNREAD_OUTBOX_SLOTS)
    return "prune", limits.closed_alerts, slots, outbox.KEPT_SECONDS


def _pruned(writes: Iterator[Write], pruning: Write) -> Iterator[Write]:
    while some := list(islice(writes, _PRUNED_EVERY)):
        yield from some
        yield pruning


def _notification(alert: Document) -> tuple[Any, ...]:
    return alert["id"], alert["kind"], alert["state"], formats.pack(alert)


def _stored(alert: Document) -> Write:
    closing = round(datetime.fromisoformat(alert["closed_at"]).timestamp() * 1e6) if alert["closed_at"] else 0
    return "alert", *_notification(alert), alert["incident"], alert["severity"], rank_of(alert), f"{closing:016d}"


def rank_of(alert: Document) -> str:
    """As text, these sort by severity and then by surprise. Release 0.2.0 ranked a critical alert as a warning.

    >>> [rank_of({"severity": severity, "surprise": 2}) for severity in ("warning", "critical")]
    ['4000000000000000', 'c000000000000000']
    """
    surprise = abs(float(alert["surprise"] or 0))
    return struct.pack(">d", -surprise if alert["severity"] == "critical" else surprise).hex()


class AlertStore:
    def __init__(self, redis: Connection) -> None:
        self._redis = redis

    def get(self, stream: str, alert_id: str) -> tuple[Document | None, bytes]:
        """The alert, if it is kept, and its stretch."""
        keys = stream_keys(stream)
        alert, stretch = (self._redis.call("HGET", key, alert_id) for key in (keys.alerts, keys.stretches))
        return alert and formats.unpack(alert), stretch or b""

    def open_pages(self, stream: str, size: int = _MOST_READ_AT_A_TIME) -> Iterator[list[Document]]:
        return self._pages(stream, stream_keys(stream).open_alerts, size)

    def all_pages(self, stream: str) -> Iterator[list[Document]]:
        return self._pages(stream, stream_keys(stream).all_alerts, _MOST_READ_AT_A_TIME)

    def page(
        self,
        stream: str,
        page: Page,
        is_wanted: Callable[[Document], bool],
        state: str | None = None,
        key_digest: str | None = None,
        incidents: Sequence[str] | None = None,
    ) -> tuple[list[Document], str | None]:
        """Newest first. The last three only choose the shortest lists to look through; `is_wanted` decides."""
        keys = stream_keys(stream)
        if key_digest is not None:
            index, prefixes = keys.alerts_by_key, [key_digest]
        elif incidents is None:
            index = {None: keys.all_alerts, "open": keys.open_alerts, "closed": keys.alerts_by_closing}[state]
            prefixes = [""]
        elif state == "open":
            index, prefixes = keys.incident_facts, [f"{each}o" for each in incidents]
        else:
            index, prefixes = keys.alerts_by_incident, list(incidents)
        step = min(max(page.limit + 1, 100), _MOST_READ_AT_A_TIME)
        found = self._in_order(stream, index, prefixes, page.cursor, step)
        return first_page(page.limit, (each for each in found if is_wanted(each[1])))

    def worst_first(
        self, stream: str, incidents: Sequence[str], cursor: str | None, step: int
    ) -> Iterator[tuple[str, Document]]:
        """The alerts that were given these incidents, each with its place. Places compare across streams."""
        prefixes = [f"{each}r" for each in incidents]
        return self._in_order(stream, stream_keys(stream).incident_facts, prefixes, cursor, step)

    def incident_ids(self, stream: str, page: Page, state: str | None = None) -> Iterator[dict[str, str]]:
        """A few at a time, and by their places: the incidents that the stream's alerts were given, newest first."""
        keys = stream_keys(stream)
        index = {None: keys.incidents, "open": keys.open_incidents, "closed": keys.incidents_by_closing}[state]
        for places in self._places(index, "", page.cursor, min(page.limit + 1, _INCIDENTS_AT_A_TIME)):
            yield {place: place[-_ID_DIGITS:] for place in places}

    def summaries(self, stream: str, incidents: Sequence[str]) -> dict[str, Summary]:
        """Of those that still have alerts in the stream."""
        keys, found = stream_keys(stream), {}
        parts = [keys.alerts, keys.alerts_by_incident, keys.incident_facts]
        for start in range(0, len(incidents), _INCIDENTS_AT_A_TIME):
            some = incidents[start : start + _INCIDENTS_AT_A_TIME]
            read = self._redis.script("incident_read", parts, [ALERTS_OF_AN_INCIDENT, *some])
            for incident, (count, open_count, critical_count, documents) in zip(some, read, strict=True):
                if documents:
                    first, *worst = map(formats.unpack, documents)
                    found[incident] = Summary(incident, first, count, open_count, critical_count, worst)
        return found

    def documents(self, stream: str, places: Sequence[str]) -> list[Document | None]:
        """An id is a place too."""
        found = self._redis.call("HMGET", stream_keys(stream).alerts, *(place[-_ID_DIGITS:] for place in places))
        return [stored and formats.unpack(stored) for stored in found]

    def _in_order(
        self, stream: str, index: str, prefixes: Sequence[str], cursor: str | None, step: int
    ) -> Iterator[tuple[str, Document]]:
        lists = (chain.from_iterable(self._places(index, prefix, cursor, step)) for prefix in prefixes)
        places = heapq.merge(*lists, reverse=True)
        while some := list(islice(places, step)):
            yield from ((place, each) for place, each in zip(some, self.documents(stream, some), strict=True) if each)

    def _pages(self, stream: str, index: str, size: int) -> Iterator[list[Document]]:
        for ids in self._places(index, "", None, size):
            yield list(filter(None, self.documents(stream, ids)))

    def _places(self, index: str, prefix: str, cursor: str | None, step: int) -> Iterator[list[str]]:
        """What follows the prefix in the members that have it, last first. A place ends with an id."""
        before = cursor or "~"
        while True:
            members = self._redis.call("ZREVRANGEBYLEX", index, f"({prefix}{before}", f"[{prefix}", "LIMIT", 0, step)
            if places := [member.decode().removeprefix(prefix) for member in members]:
                yield places
            if len(places) < step:
                return
            before = places[-1]


def first_page(limit: int, found: Iterator[tuple[str, Any]]) -> tuple[list[Any], str | None]:
    """So many of the items that come with their places, and the cursor of the next page."""
    page = list(islice(found, limit + 1))
    return [item for _, item in page[:limit]], page[limit - 1][0] if len(page) > limit else None
