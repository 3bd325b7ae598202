"""The incidents of all scopes, and what is learned from them. They share one Cluster slot, and change under one claim.

A stream lies in another slot. So its commit puts its updates in a journal of its own, and a cursor here says how far
that has been applied.

Every list of incidents is a prefix in one sorted set, in the order of text.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from amiss.settings import Limits
from amiss.store import formats
from amiss.store.claims import Claim
from amiss.store.connection import Connection
from amiss.store.lease import Write
from amiss.store.stream_keys import stream_keys

Document = dict[str, Any]

PREFIX = "amiss:{incidents}:"
NOTIFICATIONS, WEBHOOK = PREFIX + "notifications", PREFIX + "webhook"
_CLAIM, _DOCUMENTS, _INDEX, _PLACES = (PREFIX + part for part in ("claim", "documents", "index", "places"))
_SCOPES, _STREAMS, _CURSORS, _RELABELLED = (PREFIX + part for part in ("scopes", "streams", "cursors", "relabelled"))
_ALL, _OPEN, _PAGING, _BY_LAST_OPENING, _MERGED = "a", "o", "p", "w", "m"
_OF_STREAM, _OPEN_IN_STREAM, _CLOSED, _REHEARSED = "s", "t", "c", "r"

_CLAIM_SECONDS = 4
_MOST_NEAR, _LISTED_AT_A_TIME = 5000, 1000
_MOST_NOTIFICATIONS = 1000
_KEY_HISTORY_SECONDS, _CONFIRMED_SECONDS = 30 * 86_400, 3650 * 86_400
_BEFORE_1970 = 1e11

IS_JOURNALED: Write = ("meta", "journaled", 1)
"""A stream that lacks this has alerts from before incidents spanned streams."""


class Cursor(NamedTuple):
    entry: str = ""
    """The last of the stream's journal that has been applied."""
    until: float = 0
    """Every alert that opened up to this time, by the server's clock, has been judged."""


class Learned(NamedTuple):
    """What grouping and paging have learned: of its scope, itself and its keys."""

    cursor: Cursor
    scope: Document | None
    stream: Document | None
    keys: dict[str, Document]


class Listed(NamedTuple):
    cursor: str
    id: str
    closed_time: float | None
    pages: bool
    scope: str


def journal(entry: bytes) -> Write:
    return "journal", entry


def clear_journal(stream: str) -> Write:
    return "unlink", stream_keys(stream).journal


class IncidentStore:
    def __init__(self, redis: Connection, limits: Limits) -> None:
        self._redis, self._limits = redis, limits

    def read_journal(self, stream: str) -> tuple[bool, list[bytes]]:
        """Whether the stream keeps one, and its entries."""
        keys = stream_keys(stream)
        is_kept, entries = self._redis.calls([("HEXISTS", keys.meta, "journaled"), ("LRANGE", keys.journal, 0, -1)])
        return bool(is_kept), entries

    def claim(self) -> Claim:
        return Claim(self._redis, _CLAIM, _CLAIM_SECONDS)

    def find(self, ids: Iterable[str], near: Iterable[tuple[str, bool, float, float]] = ()) -> list[Document]:
        """The incidents that these ids lead to; and by scope and rehearsal, those whose last alert opened in a time."""
        ranges = [
            f"[{_BY_LAST_OPENING}{scope} {rehearsed:d}{edge}"
            for scope, rehearsed, since, until in near
            for edge in (f"{sortable(until)}~", sortable(since))
        ]
        args = [_MERGED, _MOST_NEAR, len(ranges), *ranges, *ids]
        return list(map(formats.unpack, self._redis.script("incidents_find", [_DOCUMENTS, _INDEX], args)))

    def of_stream(self, stream: str, most: int, only_open: bool = False) -> list[Document]:
        prefix = f"{_OPEN_IN_STREAM if only_open else _OF_STREAM}{stream} "
        places = self._redis.call("ZRANGEBYLEX", _INDEX, f"[{prefix}", f"({prefix}~", "LIMIT", 0, most)
        return self.find(place.decode().removeprefix(prefix) for place in places) if places else []

    def listed(self, cursor: str | None, until: float | None, only_open: bool, only_pages: bool) -> Iterator[Listed]:
        """Latest first. Those that began after `until` are left out."""
        prefix = _OPEN if only_open else _PAGING if only_pages else _ALL
        before = min(cursor or "~", "~" if until is None else f"{sortable(until)}~")
        while True:
            limit = "LIMIT", 0, _LISTED_AT_A_TIME
            places = self._redis.call("ZREVRANGEBYLEX", _INDEX, f"({prefix}{before}", f"[{prefix}", *limit)
            for place in places:
                before, closed, pages, scope = place.decode().removeprefix(prefix).split(" ")
                yield Listed(before, before.partition("-")[2], float(closed) if closed else None, pages == "1", scope)
            if len(places) < _LISTED_AT_A_TIME:
                return

    def learned(self, scope: str, stream: str, keys: Sequence[str] = ()) -> Learned:
        reads = [("HGET", _CURSORS, stream), ("HGET", _SCOPES, scope), ("HGET", _STREAMS, stream)]
        cursor, of_scope, of_stream, of_keys = self._redis.calls([*reads, ("HMGET", _keys_of(stream), *keys, "")])
        return Learned(
            _cursor(cursor),
            of_scope and formats.unpack(of_scope),
            of_stream and formats.unpack(of_stream),
            {key: formats.unpack(each.partition(b" ")[2]) for key, each in zip(keys, of_keys, strict=False) if each},
        )

    def cursor(self, stream: str) -> Cursor:
        return _cursor(self._redis.call("HGET", _CURSORS, stream))

    def relabelled(self) -> dict[str, int]:
        """By stream, when one of its incidents lately began to page, which changes its earlier alerts' labels."""
        found = self._redis.call("ZRANGE", _RELABELLED, 0, -1)
        scores = self._redis.call("ZMSCORE", _RELABELLED, *found) if found else []
        return {name.decode(): int(float(score or 0)) for name, score in zip(found, scores, strict=True)}

    def save(self, claim: Claim, writes: Iterable[Write]) -> bool:
        """All at once, or nothing if the claim has lapsed."""
        pruning = [("prune", prefix, self._limits.closed_incidents) for prefix in (_CLOSED, _REHEARSED)]
        values = [value for write in (*writes, *pruning) for value in (write[0], len(write) - 1, *write[1:])]
        keys = [_CLAIM, _DOCUMENTS, _INDEX, _PLACES]
        return bool(self._redis.script("incidents_save", keys, [claim.token, *values], patient=len(values) > 1000))


def store(incident: Document, now: float) -> Write:
    """`incident` is as `usecases/incidents/incident.py` has it, with its defaults left out."""
    name, scope, is_rehearsed = incident["id"], incident["scope"], incident.get("rehearsed", False)
    is_open, pages = incident.get("open_count", 0) > 0, "paged_time" in incident
    places = [f"{_BY_LAST_OPENING}{scope} {is_rehearsed:d}{sortable(incident['last_opening'])} {name}"]
    places += [f"{_OF_STREAM}{stream} {name}" for stream in incident["parts"]]
    places += [f"{_MERGED}{merged} {name}" for merged in incident.get("merged", ())]
    if is_rehearsed or not is_open:
        places.append(f"{_REHEARSED if is_rehearsed else _CLOSED}{sortable(now)} {name}")
    if not is_rehearsed:
        parts = incident["parts"].items()
        places += [f"{_OPEN_IN_STREAM}{stream} {name}" for stream, part in parts if part.get("open_count")]
        closed = "" if is_open else incident.get("last_change", 0)
        facts = f"{sortable(incident['time'])}-{name} {closed} {pages:d} {scope}"
        places += [prefix + facts for prefix in _ALL + _OPEN * is_open + _PAGING * pages]
    return "store", name, formats.pack(incident), "\n".join(places)


def remove(incident_id: str) -> Write:
    return "remove", incident_id


def note_learned(scope: str, stream: str, learned: Learned, now: float) -> Iterator[Write]:
    yield "call", "HSET", _CURSORS, stream, f"{learned.cursor.entry} {learned.cursor.until!r}"
    for key, name, document in ((_SCOPES, scope, learned.scope), (_STREAMS, stream, learned.stream)):
        if document is not None:
            yield "call", "HSET", key, name, formats.pack(document)
    for name, history in learned.keys.items():
        expiry = now + (_CONFIRMED_SECONDS if history.get("confirmed") else _KEY_HISTORY_SECONDS)
        yield "call", "HSET", _keys_of(stream), name, b"%d %b" % (expiry, formats.pack(history))
    if learned.keys:
        yield "expire_some", _keys_of(stream), min(3 * len(learned.keys), 1000), int(now)


def forget(stream: str) -> Iterator[Write]:
    yield from (("call", "HDEL", key, stream) for key in (_CURSORS, _STREAMS))
    yield "call", "UNLINK", _keys_of(stream)


def relabel(streams: Iterable[str]) -> Iterator[Write]:
    return (("relabel", _RELABELLED, stream) for stream in streams)


def notify(notification: Mapping[str, Any], has_webhook: bool) -> Write:
    """It is kept if this replica has a webhook, or if another has lately said that it does."""
    return "notify", NOTIFICATIONS, formats.pack(dict(notification)), _MOST_NOTIFICATIONS, int(has_webhook), WEBHOOK


def _keys_of(stream: str) -> str:
    """A hash by key: when the field may be dropped, and the key's history."""
    return f"{PREFIX}keys:{stream}"


def _cursor(stored: bytes | None) -> Cursor:
    entry, until = (stored or b" 0").decode().split(" ")
    return Cursor(entry, float(until))


def sortable(time: float) -> str:
    return f"{min(max(time + _BEFORE_1970, 0), 9e11):016.3f}"
